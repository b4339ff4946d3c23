//! The weights of one CRF.

use crate::Result;
use crate::error::ensure;
use crate::lattice::rows::{Rows, padded};

/// The most labels that a model may have.
pub const MAX_LABELS: usize = 4096;
/// The largest magnitude of a weight.
const MAX_WEIGHT: f32 = 1e12;

/// State weights, shared transition weights, and some features' own transition weights (*edges*).
/// An absent weight is 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    labels: usize,
    /// `features × labels`, and padding.
    state: Vec<f32>,
    transitions: Vec<f32>,
    edge_features: Vec<u32>,
    /// `edge_features × labels²`, and padding.
    edges: Vec<f32>,
}

impl Weights {
    /// Checks and adopts `features × labels` state weights, `labels²` transition weights with a row
    /// for each earlier label, and `labels²` more for each of the ascending `edge_features`.
    pub fn new(
        labels: usize,
        mut state: Vec<f32>,
        transitions: Vec<f32>,
        edge_features: Vec<u32>,
        mut edges: Vec<f32>,
    ) -> Result<Self> {
        ensure!(
            (1..=MAX_LABELS).contains(&labels),
            "a model has 1 to {MAX_LABELS} labels, not {labels}"
        );
        let pairs = labels * labels;
        ensure!(
            state.len().is_multiple_of(labels)
                && transitions.len() == pairs
                && edges.len() == edge_features.len() * pairs,
            "the weights do not fit {labels} labels"
        );
        ensure!(
            edge_features.is_sorted_by(|a, b| a < b)
                && edge_features.last().is_none_or(|&last| (last as usize) < state.len() / labels),
            "the features with transition weights are out of order or of range"
        );
        for weights in [&state, &transitions, &edges] {
            let sound =
                weights.iter().fold(true, |sound, weight| sound & (weight.abs() <= MAX_WEIGHT));
            ensure!(sound, "weights must be finite and at most {MAX_WEIGHT:e} in size");
        }
        for (rows, width) in [(&mut state, labels), (&mut edges, pairs)] {
            rows.reserve_exact(padded(width));
            rows.resize(rows.len() + padded(width), 0.0);
        }
        Ok(Self { labels, state, transitions, edge_features, edges })
    }

    /// Zeros that [`Self::new`] can adopt without moving them.
    pub fn zero_rows(rows: usize, width: usize) -> Vec<f32> {
        let mut zeros = vec![0.0; rows * width + padded(width)];
        zeros.truncate(rows * width);
        zeros
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.state().len() / self.labels
    }

    /// `features × labels`.
    pub fn state(&self) -> &[f32] {
        &self.state[..self.state.len() - padded(self.labels)]
    }

    /// `labels × labels`, with a row for each earlier label.
    pub fn transitions(&self) -> &[f32] {
        &self.transitions
    }

    /// The features that have transition weights of their own.
    pub fn edge_features(&self) -> &[u32] {
        &self.edge_features
    }

    /// `edge_features × labels²`.
    pub fn edges(&self) -> &[f32] {
        &self.edges[..self.edge_features.len() * self.transitions.len()]
    }

    /// A feature's place among the edge features.
    pub fn edge_row(&self, feature: u32) -> Option<usize> {
        self.edge_features.binary_search(&feature).ok()
    }

    pub(super) fn state_rows(&self) -> Rows<'_> {
        Rows::packed(&self.state, self.labels)
    }

    pub(super) fn edge_rows(&self) -> Rows<'_> {
        Rows::packed(&self.edges, self.transitions.len())
    }
}
