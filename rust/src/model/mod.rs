//! Trained models, their edits, and what they say of a store.

mod decode;
mod edit;
mod nbest;
mod posterior;
mod scores;
mod weights;

use std::borrow::Cow;
use std::sync::Arc;

pub use decode::{best_paths, best_paths_of};
pub use edit::{Edit, KNOCKED_OUT};
pub use nbest::n_best_paths;
pub use posterior::{Span, log_partitions, marginals, span_probabilities};
pub use scores::{Constraints, Scorer};
pub use weights::{MAX_LABELS, Weights};

use crate::Result;
use edit::Row;

/// Weights, which models may share, and the edits that are made to them on use.
#[derive(Clone, Debug)]
pub struct Model {
    base: Arc<Weights>,
    edits: Vec<Edit>,
}

impl From<Weights> for Model {
    fn from(weights: Weights) -> Self {
        Self { base: Arc::new(weights), edits: Vec::new() }
    }
}

impl Model {
    /// The weights before any edit.
    pub fn base(&self) -> &Arc<Weights> {
        &self.base
    }

    /// The edits, in order.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// This model without its edits. No weight is copied.
    pub fn unedited(&self) -> Self {
        Self { base: self.base.clone(), edits: Vec::new() }
    }

    /// This model with one more edit. No weight is copied.
    pub fn edited(&self, edit: Edit) -> Result<Self> {
        Ok(Self { base: self.base.clone(), edits: [&self.edits[..], &[edit.checked()?]].concat() })
    }

    #[inline(always)]
    fn edit(&self, row: Row, weights: &mut [f32]) {
        self.edits.iter().for_each(|edit| edit.apply(row, weights));
    }

    /// The shared transition weights, edited.
    pub fn transitions(&self) -> Cow<'_, [f32]> {
        let mut transitions = Cow::from(self.base.transitions());
        if !self.edits.is_empty() {
            self.edit(Row::Transitions, transitions.to_mut());
        }
        transitions
    }

    /// The weights with every edit made.
    pub fn weights(&self) -> Result<Arc<Weights>> {
        if self.edits.is_empty() {
            return Ok(self.base.clone());
        }
        let (base, labels) = (&self.base, self.base.labels());
        let (mut state, mut edges) = (base.state().to_vec(), base.edges().to_vec());
        for (feature, row) in (0..).zip(state.chunks_exact_mut(labels)) {
            self.edit(Row::State(feature), row);
        }
        for (&feature, row) in
            base.edge_features().iter().zip(edges.chunks_exact_mut(labels * labels))
        {
            self.edit(Row::Edges(feature), row);
        }
        Weights::new(labels, state, self.transitions().into(), base.edge_features().to_vec(), edges)
            .map(Arc::new)
    }
}
