//! Random edits of weights (report 6.4.2 and A.1.2), kept as a seed and applied on use.

use crate::error::ensure;
use crate::{Result, random};

/// Stands for minus infinity. It outweighs any sum of trained weights, and unlike infinity it can
/// be multiplied by zero or a negative value, and leaves an order among paths that all use one.
pub const KNOCKED_OUT: f32 = -1e4;

/// Each non-zero weight, with probability `share`, becomes `weight · factor + value`.
///
/// A knockout has the factor 0, and a flipped sign the factor -1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit {
    /// The probability that a weight, or a feature, is chosen.
    pub share: f32,
    /// What a chosen weight is multiplied by.
    pub factor: f32,
    /// What is then added; at least [`KNOCKED_OUT`].
    pub value: f32,
    /// Whether all weights of a feature are chosen together. Shared transitions are then left alone.
    pub whole_features: bool,
    /// Decides which are chosen.
    pub seed: u64,
}

/// Which row of a model's weights is meant.
#[derive(Clone, Copy)]
pub(super) enum Row {
    Transitions,
    State(u32),
    Edges(u32),
}

impl Edit {
    pub(super) fn checked(self) -> Result<Self> {
        ensure!(
            (0.0..=1.0).contains(&self.share),
            "the share to edit must be from 0 to 1, not {}",
            self.share
        );
        ensure!(
            self.factor.abs() <= -KNOCKED_OUT,
            "the factor must be at most 10,000 in size, not {}",
            self.factor
        );
        ensure!(
            self.value <= -KNOCKED_OUT,
            "the new value must be from -inf to 10,000, not {}",
            self.value
        );
        Ok(Self { value: self.value.max(KNOCKED_OUT), ..self })
    }

    #[inline(always)]
    pub(super) fn apply(&self, row: Row, weights: &mut [f32]) {
        let (table, feature) = match row {
            Row::Transitions if self.whole_features => return,
            Row::Transitions => (0, 0),
            Row::State(feature) => (1, feature),
            Row::Edges(feature) => (2, feature),
        };
        // A weight's number is its feature, its table and its place in the row, side by side.
        let first = u64::from(feature) << 32;
        let (first, step) = if self.whole_features { (first, 0) } else { (first | table << 30, 1) };
        for (place, weight) in (0..).zip(weights) {
            let is_chosen = random::uniform(self.seed, first + place * step) < self.share;
            *weight = if is_chosen & (*weight != 0.0) {
                *weight * self.factor + self.value
            } else {
                *weight
            };
        }
    }
}
