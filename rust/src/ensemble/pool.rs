//! The likelihood of a logarithmic opinion pool, and the weights that maximise it.
//!
//! A pool's scores are `Σ_α w_α s_α`, where `s_α` are the experts' scores. The loss is that of any
//! CRF, and its derivative by `w_α` is the product of `s_α` with its gradient by the scores.

use crate::error::ensure;
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::{Chain, LANES, Piece, Potentials};
use crate::model::{Constraints, Model, Scorer};
use crate::parallel::{self, Control, Spares};
use crate::train::batch::{self, Batch, batches};
use crate::train::{Job, Lbfgs, Penalty, Settings};
use crate::{Result, memory};

struct Expert<'a> {
    scorer: Scorer<'a>,
    transitions: Vec<f32>,
}

#[derive(Default)]
struct Workspace {
    batch: batch::Workspace,
    block: [Aligned; 2],
    sequence: [Aligned; 2],
}

/// Experts, and labelled sequences to judge their pool on.
pub struct Pool<'a> {
    job: &'a Job,
    experts: Vec<Expert<'a>>,
    /// `sequences × experts`, or empty for all.
    heard: &'a [bool],
    batches: Vec<Batch>,
    workspaces: Spares<Workspace>,
}

impl<'a> Pool<'a> {
    /// Only the job's store, targets and sequence weights matter.
    ///
    /// Unless `heard` is empty, it says for each sequence which experts have a say on it, and their
    /// weights are scaled to sum to 1 there. That judges each bag on the sequences that it lacks.
    pub fn new(
        job: &'a Job,
        models: &[Model],
        heard: &'a [bool],
        unconstrained: &'a Constraints,
    ) -> Result<Self> {
        job.check()?;
        let (store, labels) = (&*job.store, job.targets.labels);
        ensure!(
            !models.is_empty() && models.iter().all(|model| model.base().labels() == labels),
            "a pool needs experts that all have the data's {labels} labels"
        );
        ensure!(
            heard.is_empty() || heard.len() == store.sequences() * models.len(),
            "the bags do not fit the sequences and the experts"
        );
        // Shuffling also keeps repeated sequences from being merged, as their panels may differ.
        let (batches, _) = batches(job, 64, !heard.is_empty());
        ensure!(!batches.is_empty(), "there is no labelled token to weigh the experts on");
        let has_edges = models.iter().any(|model| !model.base().edge_features().is_empty());
        let width = |edges: bool| (padded(labels) + usize::from(edges) * labels * labels) as f64;
        let longest = batches.iter().map(|batch| batch.block.slots()).max().unwrap_or(0);
        memory::require_floats(
            "weighing the experts",
            (models.len() * store.bundles().rows()) as f64 * width(has_edges)
                + (5 * longest) as f64 * width(has_edges || !heard.is_empty()),
        )?;
        let experts = parallel::map(models, |model| {
            let scorer = Scorer::new(model, store, unconstrained)?;
            Ok(Expert { scorer, transitions: model.transitions().into() })
        });
        let experts = experts.into_iter().collect::<Result<_>>()?;
        Ok(Self { job, experts, heard, batches, workspaces: Spares::default() })
    }

    /// The negative log-likelihood under these weights, and its gradient by them.
    pub fn evaluate(&self, weights: &[f64], control: &Control) -> Result<(f64, Vec<f64>)> {
        let (count, labels) = (self.experts.len(), self.job.targets.labels);
        ensure!(weights.len() == count, "got {} weights for {count} experts", weights.len());
        let mut shared = vec![0.0; labels * labels];
        if self.heard.is_empty() {
            for (expert, &weight) in self.experts.iter().zip(weights) {
                add_scaled(&mut shared, weight as f32, &expert.transitions);
            }
        }
        let potentials = Potentials::new(Chain::new(labels, &shared));
        let parts = parallel::map(&self.batches, |batch| {
            control.check()?;
            Ok(self.workspaces.lend(|workspace| self.solve(batch, weights, &potentials, workspace)))
        });
        parallel::sum_losses(parts, count)
    }

    /// The experts that have a say on a piece, and the sum that their weights are divided by.
    fn panel(&self, piece: &Piece, weights: &[f64]) -> (Vec<usize>, f64) {
        let all = 0..weights.len();
        if self.heard.is_empty() {
            return (all.collect(), 1.0);
        }
        let heard = &self.heard[piece.sequence * weights.len()..];
        let panel: Vec<usize> = all.filter(|&expert| heard[expert]).collect();
        let total: f64 = panel.iter().map(|&expert| weights[expert]).sum();
        (panel, total.max(f64::MIN_POSITIVE))
    }

    /// One batch's part of the loss and of the gradient.
    fn solve(
        &self,
        batch: &Batch,
        weights: &[f64],
        potentials: &Potentials,
        Workspace { batch: workspace, block: [state, edges], sequence }: &mut Workspace,
    ) -> (f64, Vec<f64>) {
        let (block, labels) = (&batch.block, self.job.targets.labels);
        // Where the panel differs between sequences, so do the transitions: they go in the edges.
        let varies = !self.heard.is_empty();
        let has_edges = varies || self.experts.iter().any(|expert| expert.scorer.has_edges());
        let pairs = if has_edges { labels * labels } else { 0 };
        let state = state.scratch(block.slots() * padded(labels));
        let edges = edges.scratch(if has_edges { block.slots() * padded(pairs) } else { 0 });
        state.fill(0.0);
        edges.fill(0.0);
        let panels: Vec<_> = block.pieces.iter().map(|piece| self.panel(piece, weights)).collect();
        for (piece, (panel, total)) in block.pieces.iter().zip(&panels) {
            let mut transitions = vec![0.0; pairs];
            for &at in panel {
                let (expert, share) = (&self.experts[at], (weights[at] / total) as f32);
                let (own_state, own_edges) = expert.scorer.sequence(piece.sequence, sequence);
                for (slot, row) in rows_of(piece, own_state, labels) {
                    add_scaled(&mut state[slot..], share, row);
                }
                for (slot, row) in rows_of(piece, own_edges, pairs) {
                    add_scaled(&mut edges[slot..], share, row);
                }
                add_scaled(&mut transitions, share, &expert.transitions);
            }
            for position in (1..piece.length).filter(|_| varies) {
                add_scaled(&mut edges[piece.slot(position) * padded(pairs)..], 1.0, &transitions);
            }
        }

        let mut by_pair = vec![0.0; labels * labels];
        let loss = batch.loss(self.job, potentials, (state, edges), &mut by_pair, workspace);

        let mut gradient = vec![0.0; weights.len()];
        if !varies {
            for (gradient, expert) in gradient.iter_mut().zip(&self.experts) {
                *gradient = dot(&by_pair, &expert.transitions);
            }
        }
        for (piece, (panel, total)) in block.pieces.iter().zip(&panels) {
            let mut by_pair = vec![0.0f64; pairs];
            for position in (1..piece.length).filter(|_| varies) {
                let row = &edges[piece.slot(position) * padded(pairs)..];
                by_pair.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
            }
            let mut mean = 0.0;
            for &at in panel {
                let expert = &self.experts[at];
                let (own_state, own_edges) = expert.scorer.sequence(piece.sequence, sequence);
                let of_state = rows_of(piece, own_state, labels);
                let of_edges = rows_of(piece, own_edges, pairs).skip(1);
                let slope = of_state.map(|(slot, row)| dot(&state[slot..], row)).sum::<f64>()
                    + of_edges.map(|(slot, row)| dot(&edges[slot..], row)).sum::<f64>()
                    + dot(&by_pair, &expert.transitions);
                gradient[at] += slope / total;
                mean += slope * weights[at] / total;
            }
            // A weight that rises takes from the shares of the whole panel.
            panel.iter().filter(|_| varies).for_each(|&at| gradient[at] -= mean / total);
        }
        (loss, gradient)
    }

    /// The weights, which sum to 1, with the least loss `- prior · Σ ln(K w)` for `K` experts.
    ///
    /// That is a Dirichlet prior. L-BFGS runs on `x` with `w = x² / Σ x²`, from equal weights.
    /// Under a softmax, a step too far would leave a weight with no gradient to come back by.
    pub fn fit(&self, prior: f64, control: &Control) -> Result<Vec<f64>> {
        let count = self.experts.len();
        let mut loss = |x: &[f32], gradient: &mut [f32]| {
            let (weights, total) = squared_shares(&x[..count]);
            let (mut loss, mut slopes) = self.evaluate(&weights, control)?;
            for (slope, weight) in slopes.iter_mut().zip(&weights) {
                loss -= prior * (count as f64 * weight).ln();
                *slope -= prior / weight;
            }
            let mean: f64 = weights.iter().zip(&slopes).map(|(weight, slope)| weight * slope).sum();
            for ((gradient, &x), slope) in gradient.iter_mut().zip(x).zip(slopes) {
                *gradient = (2.0 * f64::from(x) * (slope - mean) / total) as f32;
            }
            Ok(loss)
        };
        let mut start = Aligned::zeros(count.next_multiple_of(LANES));
        start[..count].fill(2.0);
        let penalty = Penalty { l1: Vec::new(), l2: vec![0.0; start.len()] };
        let settings = Settings { period: 3, max_iterations: Some(200), ..Settings::default() };
        let lbfgs = Lbfgs::new(start, penalty, 10, &mut loss)?;
        let (x, _, _) = lbfgs.minimize(&settings, &mut loss, |_, _| {
            control.advance();
            Ok(true)
        })?;
        Ok(squared_shares(&x[..count]).0)
    }
}

/// Each of a piece's padded rows, cut to `width`, with where its slot's row starts in a block.
fn rows_of<'r>(
    piece: &'r Piece,
    rows: &'r [f32],
    width: usize,
) -> impl Iterator<Item = (usize, &'r [f32])> {
    let (pitch, rows) = (padded(width), rows.chunks_exact(padded(width)).enumerate());
    rows.map(move |(position, row)| (piece.slot(position) * pitch, &row[..width]))
}

fn add_scaled(sums: &mut [f32], factor: f32, row: &[f32]) {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
}

fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&left, &right)| left.into() * f64::from(right)).sum()
}

/// Each square's share of their sum, and that sum. No share is 0, so that each has a logarithm.
fn squared_shares(x: &[f32]) -> (Vec<f64>, f64) {
    let squares = x.iter().map(|&x| f64::from(x).powi(2).max(1e-30));
    let total: f64 = squares.clone().sum();
    (squares.map(|square| square / total).collect(), total)
}
