//! One linear part of the scores: the state weights, or the features' transition weights.

use super::dense::Dense;
use super::design::{Column, Design};
use super::job::Settings;
use crate::lattice::rows::{self, Aligned, Rows, padded};
use crate::store::Sparse;
use crate::{NONE, parallel};

/// Counts for a value of zero, so that a weight exists wherever its feature was seen.
const SEEN: f32 = 1e-12;

/// A design with `width` weights for each column, of which some may be absent.
pub struct Term {
    /// `labels`, or `labels²`.
    pub width: usize,
    /// Slot by bundle.
    pub slots: Sparse,
    /// Bundle by column, scaled.
    pub bundles: Sparse,
    /// The transpose of `bundles`.
    pub column_bundles: Sparse,
    /// The bundles that are vectors.
    pub dense: Vec<Dense>,
    /// The columns.
    pub columns: Vec<Column>,
    column_of: Vec<u32>,
    /// Each parameter's place in the `columns × width` weights, ascending, unless all are present.
    pub places: Option<Vec<usize>>,
    /// `columns × width` fixed weights that the parameters are added to.
    pub base: Option<Vec<f32>>,
}

impl Term {
    /// A term with weights for the `outcomes`, labels or pairs, that are true. Where the settings
    /// ask for it, `observe` adds what was seen at a slot to a row of counts.
    pub fn new(
        design: Design,
        outcomes: &[bool],
        settings: &Settings,
        observe: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Self {
        let Design { slots, bundles, dense, columns, column_of } = design;
        let width = outcomes.len();
        let places = if !settings.all_possible_states || settings.min_freq > 0.0 {
            let sizes = bundles.filter_map(|column, value| Some((column, value.abs().max(SEEN))));
            let sizes = sizes.transposed(columns.len());
            Some(observed(
                &slots,
                bundles.rows(),
                (&sizes, &dense),
                outcomes,
                settings.min_freq as f32,
                observe,
            ))
        } else if outcomes.contains(&false) {
            Some((0..columns.len() * width).filter(|place| outcomes[place % width]).collect())
        } else {
            None
        };
        let bundles = bundles.filter_map(|column, value| {
            (value != 0.0).then(|| (column, value * columns[column as usize].scale()))
        });
        let column_bundles = bundles.transposed(columns.len());
        Self {
            width,
            slots,
            bundles,
            column_bundles,
            dense,
            columns,
            column_of,
            places,
            base: None,
        }
    }

    /// The number of parameters.
    pub fn parameters(&self) -> usize {
        self.places.as_ref().map_or(self.columns.len() * self.width, Vec::len)
    }

    /// The first parameter at or after the start of a column.
    pub fn first_parameter(&self, column: usize) -> usize {
        let place = column * self.width;
        self.places.as_ref().map_or(place, |places| places.partition_point(|&other| other < place))
    }

    /// A parameter's place in the `columns × width` weights.
    #[inline]
    pub fn place(&self, parameter: usize) -> usize {
        self.places.as_ref().map_or(parameter, |places| places[parameter])
    }

    /// Writes every bundle's padded row of scores, from `columns × width` weights.
    pub fn score_bundles(&self, weights: &[f32], bundles: &mut [f32]) {
        let width = self.width;
        rows::multiply_all(&self.bundles, Rows::packed(weights, width), bundles, padded(width));
        for dense in &self.dense {
            dense.score(&self.columns, (weights, width), width, bundles);
        }
    }

    /// Adds the gradient that comes through vectors, from that by the `bundles`' scores.
    pub fn carry_back_dense(&self, bundles: &[f32], gradient: &mut [f32]) {
        for dense in &self.dense {
            dense.carry_back(&self.columns, self.width, bundles, |at, scale, own| {
                let column = dense.columns[at] as usize;
                for parameter in self.first_parameter(column)..self.first_parameter(column + 1) {
                    gradient[parameter] += scale * own[self.place(parameter) - column * self.width];
                }
            });
        }
    }

    /// Appends `value(column)` to `out` for each parameter.
    pub fn per_parameter(&self, out: &mut Vec<f32>, value: impl Fn(Column) -> f32) {
        match &self.places {
            Some(places) => {
                out.extend(places.iter().map(|place| value(self.columns[place / self.width])))
            }
            None => self
                .columns
                .iter()
                .for_each(|&column| out.resize(out.len() + self.width, value(column))),
        }
    }

    /// The `columns × width` weights that score as the given features' own rows do.
    pub fn merge<'a>(&self, rows: impl Iterator<Item = (u32, &'a [f32])>) -> Vec<f32> {
        let mut merged = vec![0.0; self.columns.len() * self.width];
        for (feature, row) in rows {
            let column = self.column_of[feature as usize] as usize;
            if column != NONE as usize {
                let scale = self.columns[column].scale();
                merged[column * self.width..]
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, weight)| *sum += weight / scale);
            }
        }
        merged
    }

    /// Adds each feature's share of the parameters to its row.
    pub fn spread<'a>(&self, parameters: &[f32], rows: impl Iterator<Item = (u32, &'a mut [f32])>) {
        let expanded = self.places.as_ref().map(|places| {
            let mut expanded = vec![0.0; self.columns.len() * self.width];
            places.iter().zip(parameters).for_each(|(&place, &weight)| expanded[place] = weight);
            expanded
        });
        let merged = expanded.as_deref().unwrap_or(parameters);
        for (feature, row) in rows {
            let column = self.column_of[feature as usize] as usize;
            if column != NONE as usize {
                let share = self.columns[column].share();
                row.iter_mut()
                    .zip(&merged[column * self.width..])
                    .for_each(|(sum, weight)| *sum += share * weight);
            }
        }
    }
}

/// The places at which a column was seen with an outcome, and often enough.
fn observed(
    slots: &Sparse,
    bundles: usize,
    (column_sizes, dense): (&Sparse, &[Dense]),
    outcomes: &[bool],
    min_freq: f32,
    observe: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<usize> {
    let (width, pitch) = (outcomes.len(), padded(outcomes.len()));
    let mut counts = Aligned::zeros(bundles * pitch);
    for slot in 0..slots.rows() {
        slots
            .columns_of(slot)
            .iter()
            .for_each(|&bundle| observe(slot, &mut counts[bundle as usize * pitch..]));
    }
    let mut of_vectors: Vec<_> =
        dense.iter().flat_map(|dense| dense.sizes(&counts, width, SEEN)).collect();
    of_vectors.sort_by_key(|&(place, _)| place);
    let places = parallel::map(rows::tasks(column_sizes, width), |columns| {
        let mut sums = vec![0.0; columns.len() * width];
        rows::multiply(column_sizes, columns.clone(), Rows::padded(&counts, width), &mut sums);
        let [first, end] = [columns.start, columns.end]
            .map(|column| of_vectors.partition_point(|&(place, _)| place < column * width));
        for &(place, sum) in &of_vectors[first..end] {
            sums[place - columns.start * width] += sum;
        }
        let places = (columns.start * width..).zip(sums).zip(outcomes.iter().cycle());
        let present =
            places.filter(|&((_, sum), &allowed)| allowed && sum > 0.0 && sum >= min_freq);
        present.map(|((place, _), _)| place).collect::<Vec<_>>()
    });
    places.concat()
}
