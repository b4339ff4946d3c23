//! Averaged AdaGrad (Duchi, Hazan and Singer 2011), one batch at a time.
//!
//! Only the columns that a batch uses are updated. Each update bears an equal share of its column's
//! penalty, as a proximal step. The result is the mean of the weights at the end of each epoch after
//! the first third.

use super::batch::Workspace;
use super::dense::Dense;
use super::problem::Problem;
use super::term::Term;
use super::{Iteration, Objective, Stop};
use crate::lattice::rows::{Aligned, Rows, multiply, padded};
use crate::lattice::simd::vectorized;
use crate::parallel::{self, Control};
use crate::store::Sparse;
use crate::{NONE, Result, random};

const EPOCHS: usize = 12;

/// The part of a term that one batch uses.
struct Local {
    /// Slot by the batch's own bundles, and its transpose.
    slots: [Sparse; 2],
    /// The batch's own bundles by the term's columns.
    bundles: Sparse,
    /// The columns that the batch uses, and the matrix of those by its own bundles.
    columns: (Vec<u32>, Sparse),
    /// The batch's own vectors, and the place of their columns among those that it uses.
    dense: Vec<(Dense, Vec<usize>)>,
}

impl Local {
    fn new(term: &Term, slots: std::ops::Range<usize>) -> Self {
        let (mut slots, mut used_bundles) = term.slots.compacted(slots);
        if !term.dense.is_empty() {
            // In their old order, the bundles of one table are side by side.
            let unsorted = used_bundles.clone();
            used_bundles.sort_unstable();
            let place = |bundle: &u32| used_bundles.partition_point(|other| other < bundle) as u32;
            slots = slots.renumbered(&unsorted.iter().map(place).collect::<Vec<_>>());
        }
        let dense: Vec<_> = term.dense.iter().map(|dense| dense.within(&used_bundles)).collect();
        let bundles = term.bundles.select(used_bundles, |column, value| Some((column, value)));
        let (compact, mut columns) = bundles.compacted(0..bundles.rows());
        let mut places = foldhash::HashMap::default();
        if !dense.is_empty() {
            places.extend(columns.iter().copied().zip(0..).chain([(NONE, 0)]));
        }
        let dense = dense.into_iter().map(|dense| {
            let own = dense.columns.iter().map(|&column| {
                *places.entry(column).or_insert_with(|| {
                    columns.push(column);
                    columns.len() - 1
                })
            });
            let own = own.collect();
            (dense, own)
        });
        let dense = dense.collect();
        let (bundle_slots, column_bundles) =
            (slots.transposed(bundles.rows()), compact.transposed(columns.len()));
        Self { slots: [slots, bundle_slots], bundles, columns: (columns, column_bundles), dense }
    }

    /// The scores of the batch's own bundles.
    fn score<'a>(&self, term: &Term, weights: &[f32], buffer: &'a mut Aligned) -> &'a [f32] {
        let bundles = apply(&self.bundles, weights, term.width, buffer);
        for (dense, _) in &self.dense {
            dense.score(&term.columns, (weights, padded(term.width)), term.width, bundles);
        }
        bundles
    }

    /// The gradient by the weights of the batch's columns, from that by its `bundles`' scores.
    fn carry_back<'a>(&self, term: &Term, bundles: &[f32], buffer: &'a mut Aligned) -> &'a [f32] {
        let gradient = apply(&self.columns.1, bundles, term.width, buffer);
        for (dense, places) in &self.dense {
            dense.carry_back(&term.columns, term.width, bundles, |at, scale, own| {
                let sums = gradient[places[at] * padded(term.width)..].iter_mut();
                sums.zip(own).for_each(|(sum, own)| *sum += scale * own);
            });
        }
        gradient
    }
}

/// A table of weights in padded rows, with what AdaGrad keeps for each.
struct Learner {
    width: usize,
    weights: Aligned,
    /// The summed squares of the gradient; infinite for an absent weight, which then never moves.
    squares: Aligned,
    /// What the penalty pulls towards, or nothing for zero.
    base: Vec<f32>,
    /// Each row's `[l1, l2]` for one update.
    penalties: Vec<[f32; 2]>,
    /// Each parameter's place in `weights`.
    places: Vec<usize>,
}

impl Learner {
    /// `places` are in unpadded rows, and `updates` says how many batches use each row.
    fn new(
        width: usize,
        places: impl Iterator<Item = usize>,
        base: Option<&[f32]>,
        updates: &[u32],
        [x, l1, l2]: [&[f32]; 3],
    ) -> Self {
        let pitch = padded(width);
        let mut weights = Aligned::zeros(updates.len() * pitch);
        for (row, base) in weights.chunks_mut(pitch).zip(base.unwrap_or_default().chunks(width)) {
            row[..width].copy_from_slice(base);
        }
        let base = base.map_or_else(Vec::new, |_| weights.to_vec());
        let mut squares = Aligned::zeros(weights.len());
        squares.fill(f32::INFINITY);
        let mut penalties = vec![[0.0; 2]; updates.len()];
        let places = places.enumerate().map(|(parameter, place)| {
            let (row, place) = (place / width, place / width * pitch + place % width);
            weights[place] += x[parameter];
            squares[place] = 1e-3;
            penalties[row] =
                [l1, l2].map(|all| all.get(parameter).unwrap_or(&0.0) / updates[row].max(1) as f32);
            place
        });
        let places = places.collect();
        Self { width, weights, squares, base, penalties, places }
    }

    /// Updates the given rows from a padded row of gradient each.
    fn update(&mut self, rows: &[u32], gradient: &[f32], learning_rate: f32) {
        let pitch = padded(self.width);
        let zeros = vec![0.0; pitch];
        vectorized(
            #[inline(always)]
            || {
                for (&row, gradient) in rows.iter().zip(gradient.chunks_exact(pitch)) {
                    let [l1, l2] = self.penalties[row as usize];
                    let at = row as usize * pitch..(row as usize + 1) * pitch;
                    let base = self.base.get(at.clone()).unwrap_or(&zeros).as_chunks::<4>().0;
                    let weights = self.weights[at.clone()].as_chunks_mut::<4>().0.iter_mut();
                    let squares = self.squares[at].as_chunks_mut::<4>().0;
                    let quads = weights.zip(squares).zip(base).zip(gradient.as_chunks::<4>().0);
                    for (((weights, squares), base), gradient) in quads.take(self.width.div_ceil(4))
                    {
                        let sums: [f32; 4] =
                            std::array::from_fn(|i| squares[i] + gradient[i] * gradient[i]);
                        *weights = std::array::from_fn(|i| {
                            let rate = learning_rate / sums[i].sqrt();
                            let moved = weights[i] - base[i] - rate * gradient[i];
                            base[i]
                                + ((moved.abs() - rate * l1).max(0.0) / (1.0 + 2.0 * rate * l2))
                                    .copysign(moved)
                        });
                        *squares = sums;
                    }
                }
            },
        );
    }

    fn parameters(&self) -> impl Iterator<Item = f32> {
        self.places.iter().map(|&place| self.weights[place] - self.base.get(place).unwrap_or(&0.0))
    }
}

/// Trains for the epochs that the settings ask for, or until `observe` gives false. The objective
/// that `observe` sees is the epoch's running loss, without the penalty.
pub fn minimize(
    problem: &Problem,
    control: &Control,
    mut observe: impl FnMut(Iteration, &[f32]) -> Result<bool>,
) -> Result<(Aligned, Iteration, Stop)> {
    let (job, penalty, mut x) = (problem.job, problem.penalty(), problem.start());
    let locals = parallel::map(&problem.batches, |batch| {
        let slots = batch.first_slot..batch.first_slot + batch.block.slots();
        problem.terms.iter().map(|term| Local::new(term, slots.clone())).collect::<Vec<_>>()
    });
    let from = |first: usize| {
        [&x[first..], penalty.l1.get(first..).unwrap_or_default(), &penalty.l2[first..]]
    };
    let mut learners = Vec::new();
    for (at, (term, range)) in problem.parts().enumerate() {
        let mut updates = vec![0; term.columns.len()];
        locals
            .iter()
            .flat_map(|local| &local[at].columns.0)
            .for_each(|&column| updates[column as usize] += 1);
        let places = (0..range.len()).map(|parameter| term.place(parameter));
        learners.push(Learner::new(
            term.width,
            places,
            term.base.as_deref(),
            &updates,
            from(range.start),
        ));
    }
    let pairs = job.targets.labels.pow(2);
    let places = problem.pairs.iter().copied();
    let mut shared =
        Learner::new(pairs, places, None, &[locals.len() as u32], from(problem.pair_range().start));

    let (epochs, rate) =
        (job.settings.max_iterations.unwrap_or(EPOCHS), job.settings.learning_rate as f32);
    let mut workspace = Workspace::default();
    let [mut bundle_rows, mut column_rows] = Default::default();
    let mut slot_rows: [Aligned; 2] = Default::default();
    let mut order: Vec<usize> = (0..locals.len()).collect();
    let (mut number, mut stop) = (0, Stop::Converged);
    while number < epochs && stop != Stop::Asked {
        random::shuffle(random::bits(job.seed, number as u64), &mut order);
        let mut objective = 0.0;
        for &index in &order {
            control.check()?;
            let mut rows: [&mut [f32]; 2] = Default::default();
            let parts = || locals[index].iter().zip(&problem.terms);
            for ((((local, term), learner), buffer), rows) in
                parts().zip(&learners).zip(&mut slot_rows).zip(&mut rows)
            {
                let bundles = local.score(term, &learner.weights, &mut bundle_rows);
                *rows = apply(&local.slots[0], bundles, learner.width, buffer);
            }
            let potentials = problem.potentials(&shared.parameters().collect::<Vec<_>>());
            let mut pair_gradient = vec![0.0; padded(pairs)];
            let [state, edges] = rows;
            let batch = &problem.batches[index];
            objective += batch.loss(
                job,
                &potentials,
                (state, edges),
                &mut pair_gradient[..pairs],
                &mut workspace,
            );
            for (((local, term), learner), rows) in parts().zip(&mut learners).zip([state, edges]) {
                let bundles = apply(&local.slots[1], rows, learner.width, &mut bundle_rows);
                learner.update(
                    &local.columns.0,
                    local.carry_back(term, bundles, &mut column_rows),
                    rate,
                );
            }
            shared.update(
                &[0],
                &pair_gradient.iter().map(|&sum| sum as f32).collect::<Vec<_>>(),
                rate,
            );
        }
        number += 1;
        let share = 1.0 / number.saturating_sub(epochs / 3).max(1) as f32;
        let latest = learners.iter().chain([&shared]).flat_map(Learner::parameters);
        latest.enumerate().for_each(|(at, latest)| x[at] += share * (latest - x[at]));
        if !observe(Iteration { number, objective }, &x)? {
            stop = Stop::Asked;
        }
    }
    drop((locals, learners));
    let loss = Objective::new(problem).evaluate(&x, &mut vec![0.0; x.len()], control)?;
    let l1 = x.iter().zip(&penalty.l1).map(|(x, l1)| f64::from(l1 * x.abs()));
    let l2 = x.iter().zip(&penalty.l2).map(|(x, l2)| f64::from(l2 * x * x));
    let objective = loss + l1.chain(l2).sum::<f64>();
    Ok((x, Iteration { number, objective }, stop))
}

/// `matrix × source`, in `buffer`.
fn apply<'a>(
    matrix: &Sparse,
    source: &[f32],
    width: usize,
    buffer: &'a mut Aligned,
) -> &'a mut [f32] {
    let out = buffer.scratch(matrix.rows() * padded(width));
    multiply(matrix, 0..matrix.rows(), Rows::padded(source, width), out);
    out
}
