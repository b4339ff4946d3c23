//! Small random problems, and their answers by listing every labelling in double precision.

use std::sync::Arc;

use polycrf::model::Weights;
use polycrf::random::{below, uniform};
use polycrf::store::{Sparse, Store};
use polycrf::train::{Job, Settings, Targets};
use proptest::test_runner::{Config, RngSeed};

/// The last two features always occur together, so that training merges them.
pub const FEATURES: usize = 7;

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Draws numbers one after another.
pub struct Dice(u64, u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed, 0)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        below(self.0, self.1, bound)
    }

    pub fn within(&mut self, size: f32) -> f32 {
        self.1 += 1;
        size * (2.0 * uniform(self.0, self.1) - 1.0)
    }

    pub fn floats(&mut self, count: usize, size: f32) -> Vec<f32> {
        (0..count).map(|_| self.within(size)).collect()
    }

    /// Sequences, some empty, that are short enough to list every path of.
    pub fn store(&mut self, labels: usize, sequences: usize) -> Store {
        let mut bundles = Sparse::default();
        for bundle in 0..6 {
            for _ in 0..self.below(4) {
                let value = [1.0, 1.0, 0.0, -0.5, 2.0][self.below(5)];
                bundles.push(self.below(FEATURES - 2) as u32, value);
            }
            bundles.push_row(
                (FEATURES as u32 - 2..FEATURES as u32).filter(|_| bundle < 2).map(|at| (at, 1.0)),
            );
        }
        let longest = (1..6).take_while(|&length| labels.pow(length) <= 400).count().max(2);
        let (mut offsets, mut tokens) = (vec![0], Sparse::default());
        for sequence in 0..sequences {
            for _ in 0..if sequence == 0 { longest } else { self.below(longest + 1) } {
                let count = self.below(3);
                tokens.push_row((0..count).map(|_| (self.below(6) as u32, 1.0)));
            }
            offsets.push(tokens.rows());
        }
        Store::new(offsets, tokens, bundles, FEATURES).unwrap()
    }

    pub fn weights(&mut self, labels: usize, size: f32, with_edges: bool) -> Weights {
        let edge_features = if with_edges { vec![1, 3, 6] } else { vec![] };
        let edges = self.floats(edge_features.len() * labels * labels, size);
        let (state, transitions) =
            (self.floats(FEATURES * labels, size), self.floats(labels * labels, size));
        Weights::new(labels, state, transitions, edge_features, edges).unwrap()
    }

    /// With `partial`, some tokens are unknown and some are one of two labels.
    pub fn targets(&mut self, labels: usize, tokens: usize, partial: bool) -> Targets {
        let choices = if partial { labels + 2 } else { labels };
        let ids =
            (0..tokens).map(|token| self.below(if token == 0 { labels } else { choices }) as u32);
        let sets = (0..2 * labels).map(|at| at <= labels || at == 2 * labels - 1);
        Targets { labels, ids: ids.collect(), sets: sets.collect() }
    }

    pub fn job(&mut self, labels: usize, sequences: usize, partial: bool, with_edges: bool) -> Job {
        let store = self.store(labels, sequences);
        let targets = self.targets(labels, store.tokens().rows(), partial);
        let mut job = Job::new(Arc::new(store), Arc::new(targets), Settings::default());
        let weights = (0..sequences)
            .map(|sequence| if sequence == 0 { 1.0 } else { self.below(4) as f32 / 2.0 });
        job.sequence_weights = Some(weights.collect());
        job.edge_features =
            with_edges.then(|| (0..FEATURES).map(|at| [1, 3, 6].contains(&at)).collect());
        job
    }
}

/// Every labelling of a sequence, with its score.
pub fn paths(weights: &Weights, store: &Store, sequence: usize) -> Vec<(Vec<usize>, f64)> {
    let labels = weights.labels();
    let mut paths = vec![(Vec::new(), 0.0)];
    for token in store.sequence(sequence) {
        let extend = |(path, score): &(Vec<usize>, f64), label: usize| {
            let pair = path.last().map(|before| before * labels + label);
            let mut score = score + pair.map_or(0.0, |pair| f64::from(weights.transitions()[pair]));
            for (feature, value) in store.features_of(token) {
                let mut weight = f64::from(weights.state()[feature as usize * labels + label]);
                if let (Some(pair), Some(row)) = (pair, weights.edge_row(feature)) {
                    weight += f64::from(weights.edges()[row * labels * labels + pair]);
                }
                score += f64::from(value) * weight;
            }
            ([&path[..], &[label]].concat(), score)
        };
        paths = paths
            .iter()
            .flat_map(|path| (0..labels).map(move |label| extend(path, label)))
            .collect();
    }
    paths
}

pub fn log_sum(scores: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = scores.clone().fold(f64::MIN, f64::max);
    largest + scores.map(|score| (score - largest).exp()).sum::<f64>().ln()
}

/// Whether the targets allow a labelling of a sequence that starts at the token `first`.
pub fn fits(targets: &Targets, first: usize, path: &[usize]) -> bool {
    path.iter()
        .zip(&targets.ids[first..])
        .all(|(label, &id)| targets.allowed(id).any(|other| other == *label))
}

/// A job's negative log-likelihood.
pub fn loss(job: &Job, weights: &Weights) -> f64 {
    let (targets, labels) = (&job.targets, job.targets.labels);
    let of_sequence = |sequence: usize| {
        let first = job.store.offsets()[sequence];
        let mut paths = paths(weights, &job.store, sequence);
        for (path, score) in &mut paths {
            for (label, &id) in path.iter().zip(&targets.ids[first..]) {
                let cost =
                    job.costs.as_ref().and_then(|costs| costs.get(id as usize * labels + label));
                *score += f64::from(*cost.unwrap_or(&0.0));
            }
        }
        let allowed = paths.iter().filter(|(path, _)| fits(targets, first, path));
        let weight = job.sequence_weights.as_ref().map_or(1.0, |weights| weights[sequence]);
        f64::from(weight)
            * (log_sum(paths.iter().map(|path| path.1)) - log_sum(allowed.map(|path| path.1)))
    };
    (0..job.store.sequences()).map(of_sequence).sum()
}

/// All weights in one list.
pub fn flat(weights: &Weights) -> Vec<f32> {
    [weights.state(), weights.transitions(), weights.edges()].concat()
}

/// The inverse of [`flat`].
pub fn unflat(like: &Weights, all: &[f32]) -> Weights {
    let (state, rest) = all.split_at(like.state().len());
    let (transitions, edges) = rest.split_at(like.transitions().len());
    Weights::new(
        like.labels(),
        state.into(),
        transitions.into(),
        like.edge_features().into(),
        edges.into(),
    )
    .unwrap()
}
