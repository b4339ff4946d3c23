//! The transition scores that all tokens share, laid out for the kernels.

use std::sync::OnceLock;

use super::exact::Doubles;
use super::rows::padded;

/// `2^exponent`.
pub(super) const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((127 + exponent) as u32) << 23)
}

/// Stands for 1 in a potential or a forward vector. They then lie between `1 / UNIT` and `UNIT`,
/// so that their products span nearly the whole range of a float and are never denormal.
pub(super) const UNIT: f32 = power_of_two(55);
/// The logarithm of the floor, `1 / UNIT²`: the least share of the largest that anything may have.
pub(super) const LOG_FLOOR: f32 = -110.0 * std::f32::consts::LN_2;

/// The score of each pair of a label and the next. Minus infinity forbids a pair.
#[derive(Clone, Debug)]
pub struct Chain {
    pub(super) labels: usize,
    /// `labels × padded(labels)`, padded with minus infinity.
    pub(super) scores: Vec<f32>,
}

impl Chain {
    /// From `labels × labels` scores, with a row for each earlier label.
    pub fn new(labels: usize, transitions: &[f32]) -> Self {
        let mut scores = vec![f32::NEG_INFINITY; labels * padded(labels)];
        for (row, given) in scores.chunks_mut(padded(labels)).zip(transitions.chunks(labels)) {
            row[..labels].copy_from_slice(given);
        }
        Self { labels, scores }
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The scores of the labels that may follow `from`.
    #[inline]
    pub fn after(&self, from: usize) -> &[f32] {
        &self.scores[from * padded(self.labels)..][..self.labels]
    }
}

/// A chain with its scores exponentiated, for forward-backward.
pub struct Potentials {
    /// The scores.
    pub chain: Chain,
    /// The largest score. A potential is `UNIT · exp(score - shift)`, and at least `1 / UNIT`.
    pub(super) shift: f64,
    /// `labels × padded(labels)`, with a row for each earlier label.
    pub(super) forward: Vec<f32>,
    /// The transpose of `forward`.
    pub(super) backward: Vec<f32>,
    /// Made when a sequence first takes the exact path.
    pub(super) doubles: OnceLock<Doubles>,
}

impl Potentials {
    /// Exponentiates `chain`.
    pub fn new(chain: Chain) -> Self {
        let (labels, pitch) = (chain.labels, padded(chain.labels));
        let shift = f64::from(chain.scores.iter().copied().fold(f32::MIN, f32::max));
        let mut forward = vec![0.0; labels * pitch];
        let mut backward = forward.clone();
        for from in 0..labels {
            for (to, &score) in chain.after(from).iter().enumerate() {
                let potential = (f64::from(score) - shift).exp();
                let floored = ((potential * f64::from(UNIT)) as f32).max(1.0 / UNIT);
                (forward[from * pitch + to], backward[to * pitch + from]) = (floored, floored);
            }
        }
        Self { chain, shift, forward, backward, doubles: OnceLock::new() }
    }

    /// A pair's score with the rounding error of its potential. Taken from the log-partition, it
    /// cancels that error, which would otherwise add up over all tokens and mislead a line search.
    pub fn rounded_score(&self, from: usize, to: usize) -> f64 {
        let potential = self.forward[from * padded(self.chain.labels) + to];
        if potential > 1.0 / UNIT {
            self.shift + f64::from(potential / UNIT).ln()
        } else {
            self.chain.after(from)[to].into()
        }
    }
}
