//! A sample's features, reduced to the fewest columns that give the same model.
//!
//! `k` features with the same values on the same tokens get equal weights at the optimum, so they
//! are trained as one column, scaled by `√k`, whose weight `u` gives each of them `u / √k`. That
//! leaves the L2 penalty as it is and multiplies the L1 penalty by `√k`. A column with large values
//! is also divided by their magnitude, and its penalties to match, so that it does not stall L-BFGS.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::dense::Dense;
use crate::parallel::Control;
use crate::store::{Sparse, Store};
use crate::{NONE, Result, random};

/// Values up to this size are left as they are.
const USUAL_SIZE: f32 = 8.0;
/// Rows longer than this are not told apart in sorting.
const LONG_ROW: u32 = 24;

/// One or more identical features.
#[derive(Clone, Copy)]
pub struct Column {
    /// How many features it stands for.
    pub size: u32,
    /// What their values are divided by; at least 1.
    pub magnitude: f32,
}

impl Column {
    /// The factor on the column's values.
    pub fn scale(self) -> f32 {
        (self.size as f32).sqrt() / self.magnitude
    }

    /// Each feature's weight, when the column's is 1.
    pub fn share(self) -> f32 {
        1.0 / ((self.size as f32).sqrt() * self.magnitude)
    }
}

/// The slot-by-column matrix of a sample, as the product `slots × bundles`.
pub struct Design {
    /// Slot by bundle.
    pub slots: Sparse,
    /// Bundle by column, with the features' own values, zeros included.
    pub bundles: Sparse,
    /// The bundles that are vectors, which come last.
    pub dense: Vec<Dense>,
    /// The columns.
    pub columns: Vec<Column>,
    /// The column of each of the store's features, or [`NONE`].
    pub column_of: Vec<u32>,
}

/// What is known of the tokens on which a bundle or a feature occurs.
#[derive(Clone, Copy, Default)]
struct Occurrences {
    /// A hash of the tokens and values, made by adding, so that bundles' hashes give features'.
    signature: u64,
    count: u32,
    largest: f32,
}

impl Design {
    /// For slots that hold these `tokens`, and the features that `keep` accepts.
    pub fn new(
        store: &Store,
        tokens: &[u32],
        keep: impl Fn(usize) -> bool,
        control: &Control,
    ) -> Result<Self> {
        let mut bundles = vec![Occurrences::default(); store.bundles().rows()];
        for &token in tokens.iter().filter(|&&token| token != NONE) {
            control.check()?;
            let hash = random::bits(0, token.into());
            for &bundle in store.tokens().columns_of(token as usize) {
                let bundle = &mut bundles[bundle as usize];
                bundle.signature = bundle.signature.wrapping_add(hash);
                bundle.count += 1;
            }
        }
        let used: Vec<u32> =
            (0..bundles.len() as u32).filter(|&at| bundles[at as usize].count > 0).collect();
        let mut features = vec![Occurrences::default(); store.features()];
        for &bundle in &used {
            control.check()?;
            let tokens = bundles[bundle as usize].signature;
            for (feature, value) in store.bundles().row(bundle as usize) {
                let feature = &mut features[feature as usize];
                let hash = tokens.wrapping_mul(random::bits(0, value.to_bits().into()) | 1);
                feature.signature = feature.signature.wrapping_add(hash);
                feature.count += 1;
                feature.largest = feature.largest.max(value.abs());
            }
        }
        let mut dense: Vec<_> =
            store.vectors().iter().map(|vectors| (Dense::new(vectors, tokens), vectors)).collect();
        dense.retain(|(dense, _)| {
            dense.bundles() > 0 && dense.columns.iter().any(|&at| at != NONE && keep(at as usize))
        });
        for (at, largest) in dense.iter().flat_map(|(dense, _)| dense.largest()) {
            // A signature of its own: a vector's values are never merged with other features.
            let feature = &mut features[at as usize];
            feature.signature = random::bits(1, at.into());
            feature.count += 1;
            feature.largest = feature.largest.max(largest);
        }

        // Rows of equal length stand together, which lets the processor predict where each ends.
        let mut order: Vec<usize> =
            (0..features.len()).filter(|&at| features[at].count > 0 && keep(at)).collect();
        order.sort_by_key(|&feature| Reverse(features[feature].count.min(LONG_ROW)));
        let mut columns: Vec<Column> = Vec::new();
        let mut column_of = vec![NONE; features.len()];
        let mut stands_for = vec![NONE; features.len()];
        let mut by_signature = HashMap::with_capacity_and_hasher(order.len(), Default::default());
        for &feature in order.iter().rev() {
            control.check()?;
            // The feature in the fewest bundles comes first here, and stands for the column.
            let Occurrences { signature, largest, .. } = features[feature];
            let column = *by_signature.entry(signature).or_insert_with(|| {
                stands_for[feature] = columns.len() as u32;
                columns.push(Column { size: 0, magnitude: (largest / USUAL_SIZE).max(1.0) });
                stands_for[feature]
            });
            columns[column as usize].size += 1;
            column_of[feature] = column;
        }

        let length = |bundle: u32| {
            let features = store.bundles().columns_of(bundle as usize).iter();
            features.filter(|&&feature| stands_for[feature as usize] != NONE).count() as u32
        };
        let mut order: Vec<(u32, u32)> =
            used.iter().map(|&bundle| (bundle, length(bundle))).collect();
        order.retain(|&(_, length)| length > 0);
        order.sort_by_key(|&(bundle, length)| {
            (bundles[bundle as usize].count.min(LONG_ROW), length.min(LONG_ROW))
        });
        let mut moved = vec![NONE; bundles.len()];
        for (to, &(bundle, _)) in order.iter().enumerate() {
            moved[bundle as usize] = to as u32;
        }
        control.check()?;
        let mut bundles = store.bundles().select(order.iter().map(|entry| entry.0), |at, value| {
            Some((stands_for[at as usize], value)).filter(|&(column, _)| column != NONE)
        });
        let mut layers = Vec::new();
        for (dense, vectors) in &mut dense {
            layers.push((&vectors.rows, dense.place(&column_of, bundles.rows())));
            (0..dense.bundles()).for_each(|_| bundles.end_row());
        }
        let mut slots = Sparse::default();
        for &token in tokens {
            control.check()?;
            if token != NONE {
                let named = store.tokens().columns_of(token as usize).iter();
                let vectors = layers.iter().filter_map(|(rows, bundle_of)| {
                    bundle_of.get(rows[token as usize] as usize).copied()
                });
                let named = named.map(|&bundle| moved[bundle as usize]).filter(|&to| to != NONE);
                named.chain(vectors).for_each(|bundle| slots.push(bundle, 1.0));
            }
            slots.end_row();
        }
        let dense = dense.into_iter().map(|(dense, _)| dense).collect();
        Ok(Self { slots, bundles, dense, columns, column_of })
    }
}
