//! The transition scores that all tokens share, laid out for the kernels.

use super::rows::padded;

/// No potential is smaller than this, so no product of two is denormal.
pub(super) const FLOOR: f32 = 1.0 / (1u64 << 56) as f32;
/// `ln FLOOR`.
pub(super) const LOG_FLOOR: f32 = -56.0 * std::f32::consts::LN_2;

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
    /// The largest score. A potential is `exp(score - shift)`, and at least [`FLOOR`].
    pub(super) shift: f64,
    /// `labels × padded(labels)`, with a row for each earlier label.
    pub(super) forward: Vec<f32>,
    /// The transpose of `forward`.
    pub(super) backward: Vec<f32>,
    /// `labels × labels` potentials with no floor, for the exact path.
    pub(super) precise: Vec<f64>,
}

impl Potentials {
    /// Exponentiates `chain`.
    pub fn new(chain: Chain) -> Self {
        let (labels, pitch) = (chain.labels, padded(chain.labels));
        let shift = f64::from(chain.scores.iter().copied().fold(f32::MIN, f32::max));
        let mut forward = vec![0.0; labels * pitch];
        let mut backward = forward.clone();
        let mut precise = Vec::with_capacity(labels * labels);
        for from in 0..labels {
            for (to, &score) in chain.after(from).iter().enumerate() {
                let potential = (f64::from(score) - shift).exp();
                precise.push(potential);
                forward[from * pitch + to] = (potential as f32).max(FLOOR);
                backward[to * pitch + from] = (potential as f32).max(FLOOR);
            }
        }
        Self { chain, shift, forward, backward, precise }
    }

    /// A pair's score with the rounding error of its potential. Taken from the log-partition, it
    /// cancels that error, which would otherwise add up over all tokens and mislead a line search.
    pub fn rounded_score(&self, from: usize, to: usize) -> f64 {
        let labels = self.chain.labels;
        let (precise, rounded) =
            (self.precise[from * labels + to], self.forward[from * padded(labels) + to]);
        let error = if rounded > FLOOR { f64::from(rounded) / precise - 1.0 } else { 0.0 };
        f64::from(self.chain.after(from)[to]) + error
    }
}
