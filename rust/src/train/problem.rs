//! A job, compiled for an optimiser: its batches, its parameters and their penalties.

use std::ops::Range;

use super::batch::{Batch, batches};
use super::design::Design;
use super::job::{Algorithm, Job, NO_LABELS, Settings};
use super::lbfgs::Lbfgs;
use super::term::Term;
use crate::error::ensure;
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::{Chain, LANES, Lattice, Potentials};
use crate::model::Weights;
use crate::parallel::Control;
use crate::{NONE, Result, memory, random};

/// The penalty `Σ l1 |x| + Σ l2 x²`, with a coefficient for each parameter.
pub struct Penalty {
    /// Empty without an L1 penalty.
    pub l1: Vec<f32>,
    /// As long as the parameters.
    pub l2: Vec<f32>,
}

impl Penalty {
    /// For the parameters of `terms`, and `more` that are each one weight.
    pub(super) fn new<'t>(
        settings: &Settings,
        terms: impl IntoIterator<Item = &'t Term>,
        more: usize,
    ) -> Self {
        let (c1, c2) = (settings.c1 as f32, settings.c2 as f32);
        let (mut l1, mut l2) = (Vec::new(), Vec::new());
        for term in terms {
            l2.reserve(term.parameters() + more);
            // The cap keeps the square finite.
            term.per_parameter(&mut l2, |column| c2 / column.magnitude.min(1e12).powi(2));
            if c1 > 0.0 {
                term.per_parameter(&mut l1, |column| c1 * column.scale());
            }
        }
        l2.resize(l2.len() + more, c2);
        l1.resize(if c1 > 0.0 { l2.len() } else { 0 }, c1);
        Self { l1, l2 }
    }
}

/// The parameters are those of each term, then the shared transitions, then zeros that let the
/// kernels read whole vectors.
pub struct Problem<'a> {
    pub(super) job: &'a Job,
    pub(super) batches: Vec<Batch>,
    /// The state term, and the edge term if any feature has transition weights.
    pub(super) terms: Vec<Term>,
    /// The pairs of labels that have a shared weight.
    pub(super) pairs: Vec<usize>,
    edge_features: Vec<u32>,
}

impl<'a> Problem<'a> {
    /// Checks and compiles a job.
    pub fn new(job: &'a Job, control: &Control) -> Result<Self> {
        job.check()?;
        memory::require_floats("the model", job.model_floats())?;
        let (settings, targets, labels) = (&job.settings, &*job.targets, job.targets.labels);
        let (batches, mut tokens) = match settings.algorithm {
            Algorithm::Lbfgs => batches(job, 64, false),
            Algorithm::Adagrad => batches(job, 16, true),
        };
        ensure!(!batches.is_empty(), "{NO_LABELS}");
        let batch_of_step: Vec<&Batch> = batches
            .iter()
            .flat_map(|batch| std::iter::repeat_n(batch, batch.block.steps()))
            .collect();
        let locate = |slot: usize| {
            (batch_of_step[slot / LANES], slot - batch_of_step[slot / LANES].first_slot)
        };

        let state = Design::new(&job.store, &tokens, |feature| job.uses(feature), control)?;
        let edge_features = job.features_with_edges();
        let edges = job.edge_features.as_ref().filter(|_| !edge_features.is_empty()).map(|flags| {
            for (batch, piece) in
                batches.iter().flat_map(|batch| batch.block.pieces.iter().map(move |p| (batch, p)))
            {
                tokens[batch.first_slot + piece.slot(0)] = NONE;
            }
            Design::new(&job.store, &tokens, |feature| flags[feature] && job.uses(feature), control)
        });
        let edges = edges.transpose()?;
        require_memory(job, &batches, &state, edges.as_ref())?;

        let state_labels = job.state_labels.clone().unwrap_or_else(|| vec![true; labels]);
        let label_pairs = job.label_pairs.clone().unwrap_or_else(|| vec![true; labels * labels]);
        let mut terms = vec![Term::new(state, &state_labels, settings, |slot, counts| {
            let (batch, slot) = locate(slot);
            batch.observe_label(targets, slot, counts);
        })];
        control.check()?;
        let observe_pair = |slot, counts: &mut [f32]| {
            let (batch, slot) = locate(slot);
            batch.observe_pair(targets, slot, counts);
        };
        terms.extend(edges.map(|design| Term::new(design, &label_pairs, settings, observe_pair)));

        let mut pairs: Vec<usize> =
            (0..labels * labels).filter(|&pair| label_pairs[pair]).collect();
        if !settings.all_possible_transitions || settings.min_freq > 0.0 {
            let mut counts = vec![0.0; labels * labels];
            (0..tokens.len()).for_each(|slot| observe_pair(slot, &mut counts));
            pairs.retain(|&pair| counts[pair] > 0.0 && counts[pair] >= settings.min_freq as f32);
        }
        let mut problem = Self { job, batches, terms, pairs, edge_features };
        if let Some(anchor) = problem.anchor() {
            let bases = problem.merge(anchor);
            problem.terms.iter_mut().zip(bases).for_each(|(term, base)| term.base = Some(base));
        }
        Ok(problem)
    }

    fn anchor(&self) -> Option<&'a Weights> {
        self.job.start.as_deref().filter(|_| self.job.anchored)
    }

    /// Each term's `columns × width` weights that score as `weights` do.
    fn merge(&self, weights: &Weights) -> Vec<Vec<f32>> {
        let state = self.terms[0].merge((0..).zip(weights.state().chunks_exact(weights.labels())));
        let edges = self.terms.get(1).map(|term| {
            term.merge(
                weights
                    .edge_features()
                    .iter()
                    .copied()
                    .zip(weights.edges().chunks_exact(term.width)),
            )
        });
        [state].into_iter().chain(edges).collect()
    }

    /// Each term with the range of its parameters.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&Term, Range<usize>)> {
        self.terms.iter().scan(0, |end, term| {
            *end += term.parameters();
            Some((term, *end - term.parameters()..*end))
        })
    }

    /// The range of the shared transitions' parameters.
    pub(super) fn pair_range(&self) -> Range<usize> {
        let start = self.terms.iter().map(Term::parameters).sum();
        start..start + self.pairs.len()
    }

    /// The length of a vector of parameters, padding included.
    pub fn parameters(&self) -> usize {
        let overhang =
            self.terms.iter().map(|term| padded(term.width) - term.width).max().unwrap_or(0);
        (self.pair_range().end + overhang + 1).next_multiple_of(LANES)
    }

    /// The parameters that training starts from.
    pub fn start(&self) -> Aligned {
        let mut x = Aligned::zeros(self.parameters());
        if let Some(start) = self.job.start.as_deref().filter(|_| !self.job.anchored) {
            for ((term, range), merged) in self.parts().zip(self.merge(start)) {
                x[range]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(parameter, x)| *x = merged[term.place(parameter)]);
            }
            x[self.pair_range()]
                .iter_mut()
                .zip(&self.pairs)
                .for_each(|(x, &pair)| *x = start.transitions()[pair]);
        }
        let spread = self.job.settings.random_start as f32;
        if spread > 0.0 {
            for (index, x) in (0..).zip(&mut x[..self.pair_range().end]) {
                *x += spread * (2.0 * random::uniform(self.job.seed, index) - 1.0);
            }
        }
        x
    }

    /// The penalties on the parameters that equal `c1` and `c2` on the features' weights.
    pub fn penalty(&self) -> Penalty {
        Penalty::new(&self.job.settings, &self.terms, self.parameters() - self.pair_range().start)
    }

    /// The `labels²` shared transition weights, from their parameters.
    fn transitions(&self, parameters: &[f32]) -> Vec<f32> {
        let zeros = || vec![0.0; self.job.targets.labels.pow(2)];
        let mut transitions =
            self.anchor().map_or_else(zeros, |anchor| anchor.transitions().to_vec());
        self.pairs.iter().zip(parameters).for_each(|(&pair, weight)| transitions[pair] += weight);
        transitions
    }

    /// The shared potentials, from their parameters.
    pub(super) fn potentials(&self, parameters: &[f32]) -> Potentials {
        Potentials::new(Chain::new(self.job.targets.labels, &self.transitions(parameters)))
    }

    /// The model that the parameters `x` stand for.
    pub fn weights(&self, x: &[f32]) -> Result<Weights> {
        let labels = self.job.targets.labels;
        let mut state = Weights::zero_rows(self.job.store.features(), labels);
        let mut edges = Weights::zero_rows(self.edge_features.len(), labels * labels);
        if let Some(anchor) = self.anchor() {
            let rows = state.chunks_exact_mut(labels).zip(anchor.state().chunks_exact(labels));
            for (_, (row, base)) in rows.enumerate().filter(|(feature, _)| self.job.uses(*feature))
            {
                row.copy_from_slice(base);
            }
            for (row, &feature) in edges.chunks_exact_mut(labels * labels).zip(&self.edge_features)
            {
                if let Some(at) = anchor.edge_row(feature) {
                    row.copy_from_slice(&anchor.edges()[at * row.len()..][..row.len()]);
                }
            }
        }
        let mut parts = self.parts();
        if let Some((term, range)) = parts.next() {
            term.spread(&x[range], (0..).zip(state.chunks_exact_mut(term.width)));
        }
        if let Some((term, range)) = parts.next() {
            term.spread(
                &x[range],
                self.edge_features.iter().copied().zip(edges.chunks_exact_mut(term.width)),
            );
        }
        Weights::new(
            labels,
            state,
            self.transitions(&x[self.pair_range()]),
            self.edge_features.clone(),
            edges,
        )
    }
}

/// Fails unless the buffers of training fit beside the model.
fn require_memory(
    job: &Job,
    batches: &[Batch],
    state: &Design,
    edges: Option<&Design>,
) -> Result<()> {
    let (settings, labels) = (&job.settings, job.targets.labels);
    let longest = batches.iter().map(|batch| batch.block.slots()).max().unwrap_or(0);
    let mut floats =
        job.model_floats() + (longest * Lattice::floats_per_slot(labels, edges.is_some())) as f64;
    // Two more floats hold a parameter's place, where some weights are absent.
    let per_parameter = (Lbfgs::floats_per_parameter(settings) + 2) as f64;
    floats += (labels * labels) as f64 * per_parameter;
    for (design, width) in
        [(state, labels)].into_iter().chain(edges.map(|design| (design, labels * labels)))
    {
        let weights = design.columns.len() as f64 * width as f64;
        let entries = design.slots.columns().len() + design.bundles.columns().len();
        // A column is seen with no more outcomes than it has tokens.
        let parameters =
            if settings.all_possible_states { weights } else { weights.min(2.0 * entries as f64) };
        let rows = (design.slots.rows() + design.bundles.rows()) as f64 * padded(width) as f64;
        floats += weights + rows + parameters * per_parameter;
    }
    memory::require_floats("training", floats)
}
