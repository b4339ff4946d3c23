//! What to train on, and how.

use std::sync::Arc;

use crate::Result;
use crate::error::ensure;
use crate::model::{MAX_LABELS, Weights};
use crate::store::Store;

pub(super) const NO_LABELS: &str = "there is nothing to train on: the data has no labelled token";

/// The labels that training aims at.
#[derive(Clone, Debug)]
pub struct Targets {
    /// The number of labels.
    pub labels: usize,
    /// For each token its label, or `labels + k` if its label is any one of set `k`.
    pub ids: Vec<u32>,
    /// `sets × labels`.
    pub sets: Vec<bool>,
}

impl Targets {
    /// Targets in which every token's label is known.
    pub fn known(labels: usize, ids: Vec<u32>) -> Self {
        Self { labels, ids, sets: Vec::new() }
    }

    /// The labels that `id` allows, unless it is a single label.
    #[inline]
    pub fn set(&self, id: u32) -> Option<&[bool]> {
        let set = (id as usize).checked_sub(self.labels)?;
        Some(&self.sets[set * self.labels..][..self.labels])
    }

    /// The labels that `id` allows.
    pub fn allowed(&self, id: u32) -> impl Iterator<Item = usize> + Clone {
        let set = self.set(id);
        let range = if set.is_some() { 0..self.labels } else { id as usize..id as usize + 1 };
        range.filter(move |&label| set.is_none_or(|set| set[label]))
    }

    /// Fails unless these are sound targets for so many tokens.
    pub fn check(&self, tokens: usize) -> Result<()> {
        let labels = self.labels;
        ensure!(labels > 0, "{NO_LABELS}");
        ensure!(labels <= MAX_LABELS, "{labels} labels are more than the limit of {MAX_LABELS}");
        ensure!(self.ids.len() == tokens, "got {} labels for {tokens} tokens", self.ids.len());
        let ids = labels + self.sets.len() / labels;
        ensure!(self.ids.iter().all(|&id| (id as usize) < ids), "a label is out of range");
        let allows_some = |set: &[bool]| set.len() == labels && set.contains(&true);
        ensure!(self.sets.chunks(labels).all(allows_some), "a set of labels is empty");
        Ok(())
    }
}

/// The optimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// L-BFGS, or OWL-QN where `c1 > 0`.
    Lbfgs,
    /// Averaged AdaGrad: quicker, and only near the optimum.
    Adagrad,
}

/// How to train. The objective is the summed negative log-likelihood `+ c1 Σ|w| + c2 Σw²`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The optimiser.
    pub algorithm: Algorithm,
    /// The L1 penalty.
    pub c1: f64,
    /// The L2 penalty.
    pub c2: f64,
    /// The most L-BFGS iterations, or the number of AdaGrad epochs.
    pub max_iterations: Option<usize>,
    /// The steps that L-BFGS remembers.
    pub num_memories: usize,
    /// L-BFGS stops once `‖gradient‖ / max(1, ‖weights‖)` is this small.
    pub epsilon: f64,
    /// The iterations over which `delta` is measured; 0 turns that rule off.
    pub period: usize,
    /// L-BFGS stops once the objective fell by less than this share in `period` iterations.
    pub delta: f64,
    /// Whether a feature has weights for labels that it was never seen with.
    pub all_possible_states: bool,
    /// Whether a pair of labels that was never seen has a weight.
    pub all_possible_transitions: bool,
    /// A weight exists only if the sizes of its feature's values, with its label, sum to this.
    pub min_freq: f64,
    /// Weights start uniformly within this distance of zero.
    pub random_start: f64,
    /// AdaGrad's step.
    pub learning_rate: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Lbfgs,
            c1: 0.0,
            c2: 1.0,
            max_iterations: None,
            num_memories: 6,
            epsilon: 1e-5,
            period: 10,
            delta: 1e-5,
            all_possible_states: true,
            all_possible_transitions: true,
            min_freq: 0.0,
            random_start: 0.0,
            learning_rate: 0.2,
        }
    }
}

impl Settings {
    /// Fails on a setting that makes no sense.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [
            ("c1", self.c1),
            ("c2", self.c2),
            ("epsilon", self.epsilon),
            ("delta", self.delta),
            ("min_freq", self.min_freq),
            ("random_start", self.random_start),
            ("learning_rate", self.learning_rate),
        ] {
            ensure!((0.0..=1e12).contains(&value), "{name} must be from 0 to 1e12, not {value}");
        }
        ensure!((1..=1000).contains(&self.num_memories), "num_memories must be from 1 to 1000");
        Ok(())
    }
}

/// One CRF to train: a view of a store. `None` leaves nothing out.
#[derive(Clone)]
pub struct Job {
    /// The features.
    pub store: Arc<Store>,
    /// The labels.
    pub targets: Arc<Targets>,
    /// How to train.
    pub settings: Settings,
    /// How much each sequence counts; a bag is its counts.
    pub sequence_weights: Option<Vec<f32>>,
    /// Which features are used.
    pub features: Option<Vec<bool>>,
    /// Which features have `labels²` transition weights beside their state weights; `None` is none.
    pub edge_features: Option<Vec<bool>>,
    /// Which labels have state weights.
    pub state_labels: Option<Vec<bool>>,
    /// Which of the `labels²` pairs have transition weights.
    pub label_pairs: Option<Vec<bool>>,
    /// `labels²` margins, a row for each true label, by which it should beat each other label.
    pub costs: Option<Vec<f32>>,
    /// Weights to start from, over the same features and labels.
    pub start: Option<Arc<Weights>>,
    /// Whether the penalties pull towards `start` rather than towards zero.
    pub anchored: bool,
    /// Decides a random start and AdaGrad's order.
    pub seed: u64,
}

impl Job {
    /// A job on all of a store.
    pub fn new(store: Arc<Store>, targets: Arc<Targets>, settings: Settings) -> Self {
        Self {
            store,
            targets,
            settings,
            sequence_weights: None,
            features: None,
            edge_features: None,
            state_labels: None,
            label_pairs: None,
            costs: None,
            start: None,
            anchored: false,
            seed: 0,
        }
    }

    /// Fails unless all parts fit together.
    pub fn check(&self) -> Result<()> {
        self.settings.check()?;
        self.targets.check(self.store.tokens().rows())?;
        let (labels, features) = (self.targets.labels, self.store.features());
        for (name, given, expected) in [
            (
                "sequence weights",
                self.sequence_weights.as_ref().map(Vec::len),
                self.store.sequences(),
            ),
            ("feature choices", self.features.as_ref().map(Vec::len), features),
            ("feature choices", self.edge_features.as_ref().map(Vec::len), features),
            ("label choices", self.state_labels.as_ref().map(Vec::len), labels),
            ("label pairs", self.label_pairs.as_ref().map(Vec::len), labels * labels),
            ("label costs", self.costs.as_ref().map(Vec::len), labels * labels),
            ("features to start from", self.start.as_ref().map(|start| start.features()), features),
            ("labels to start from", self.start.as_ref().map(|start| start.labels()), labels),
        ] {
            let given = given.unwrap_or(expected);
            ensure!(given == expected, "got {given} {name} where {expected} are needed");
        }
        for (sequence, weight) in self.sequence_weights.iter().flatten().enumerate() {
            ensure!(
                (0.0..=1e9).contains(weight),
                "the weight of sequence {sequence} must be from 0 to 1e9, not {weight}"
            );
        }
        let mut costs = self.costs.iter().flatten();
        ensure!(costs.all(|cost| cost.is_finite()), "label costs must be finite");
        Ok(())
    }

    /// How much a sequence counts.
    pub fn weight(&self, sequence: usize) -> f32 {
        self.sequence_weights.as_ref().map_or(1.0, |weights| weights[sequence])
    }

    /// Whether a feature has state weights.
    pub fn uses(&self, feature: usize) -> bool {
        self.features.as_ref().is_none_or(|used| used[feature])
    }

    /// The features that have transition weights, in order.
    pub fn features_with_edges(&self) -> Vec<u32> {
        let flags = self.edge_features.iter().flatten().enumerate();
        flags.filter(|&(at, &flag)| flag && self.uses(at)).map(|(at, _)| at as u32).collect()
    }

    /// The floats in the trained model.
    pub fn model_floats(&self) -> f64 {
        let labels = self.targets.labels as f64;
        (self.store.features() as f64 + labels * self.features_with_edges().len() as f64) * labels
    }
}
