//! Forward-backward on a block of sequences.
//!
//! With emissions `E_t(j) = exp(state_t(j) - max_t)` and transition potentials `T`:
//!
//! ```text
//! α_t(j) = c_t E_t(j) Σ_i α_{t-1}(i) T(i, j)       c_t: the power of 2 that puts Σ α_t in [1, 2)
//! u_t(j) = c_t E_t(j) β_t(j)                       β_t(i) = Σ_j T(i, j) u_{t+1}(j)
//! P(y_t = j) = α_t(j) β_t(j)                       P(y_{t-1} = i, y_t = j) = α_{t-1}(i) T(i, j) u_t(j)
//! ```
//!
//! Every factor has a floor, which rules out underflow and slow denormals, and is stored times a
//! power of 2 that makes room for 110 binary orders above that floor. The mass that the floor adds
//! at a token has a probability of about `2^-110 · c_t · β_t(j)` at most. A sequence in which that
//! could show is done again by [`Exact`].

mod lanes;
mod wound;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::block::{Block, Piece};
use super::chain::{LOG_FLOOR, Potentials, UNIT, power_of_two};
use super::exact::Exact;
use super::matrix::{lanes_to_rows, outer_sums, rows_to_lanes};
use super::rows::padded;
use super::simd::{LANES, Lanes, SHORT_SUM, exp, with_simd};
use lanes::Step;

/// Stands for 1 in `β`, whose floor is `2^-40`. `u` has the unit `BETA_UNIT / UNIT` and that floor.
const BETA_UNIT: f32 = power_of_two(25);
const BETA_FLOOR: f32 = BETA_UNIT * power_of_two(-40);
/// A further factor on the weighted `u`, which keeps its product with `α` in range.
const LIFT: f32 = power_of_two(14);
/// What turns a product of `α`, `T` and the weighted `u` into a probability.
const PER_PAIR: f32 = 1.0 / (UNIT * BETA_UNIT * LIFT);
/// The largest weighted `c_t · β_t(j)`, in its units, at which no sum overflows and the floor costs
/// far less than the rounding of a float.
const RISK_LIMIT: f32 = power_of_two(74) * BETA_UNIT / UNIT;

/// A reusable workspace that holds the results for one block.
///
/// Scores come, and probabilities go, in padded rows, one for each slot: `labels` wide for states,
/// and `labels²` wide for *edges*, which are transition scores of a token's own.
#[derive(Default)]
pub struct Lattice {
    labels: usize,
    /// The vectors of one step in the next three arrays: `labels`, rounded up to 4.
    pitch: usize,
    alpha: Vec<Lanes>,
    /// `E_t` after the forward pass. After the backward pass, `u_t` times the slot's weight.
    u: Vec<Lanes>,
    /// The marginals times the slot's weight.
    marginals: Vec<Lanes>,
    /// The vectors of one step in `edges`: `labels²` rounded up to 4, or 0 without edges.
    edge_pitch: usize,
    /// Each token's own `T` after the forward pass, and weighted pair marginals at the end.
    edges: Vec<Lanes>,
    steps: Vec<Step>,
    /// One step's `β`.
    beta: Vec<Lanes>,
    /// `pitch × pitch`.
    pair_sums: Vec<f64>,
    log_partitions: Vec<f64>,
    /// Pieces that took the exact path, in order.
    redone: Vec<(usize, Exact)>,
}

fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) {
    buffer.resize(length.max(buffer.len()), T::default());
}

/// Replaces scores by their floored potentials, and gives what was taken off them.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, scores: &mut [Lanes], unit: f32) -> f32x16<S> {
    let mut largest = f32x16::splat(simd, f32::MIN);
    for score in scores.iter() {
        largest = largest.max(score.load(simd));
    }
    for score in scores {
        score.store(exp(simd, (score.load(simd) - largest).max(LOG_FLOOR)) * unit);
    }
    largest
}

/// Writes the potentials of the `edges` of step `t` to `own`, and gives what was taken off them.
#[inline(always)]
fn edge_potentials<S: Simd>(
    simd: S,
    potentials: &Potentials,
    edges: &[f32],
    t: usize,
    own: &mut [Lanes],
) -> f32x16<S> {
    let (labels, pairs) = (potentials.chain.labels, potentials.chain.labels.pow(2));
    rows_to_lanes(simd, &edges[t * LANES * padded(pairs)..], pairs, own);
    for (from, row) in own[..pairs].chunks_exact_mut(labels).enumerate() {
        for (score, &shared) in row.iter_mut().zip(potentials.chain.after(from)) {
            score.store(score.load(simd) + shared);
        }
    }
    exponentiate(simd, &mut own[..pairs], UNIT)
}

impl Lattice {
    /// The floats that a workspace takes for each slot.
    pub fn floats_per_slot(labels: usize, with_edges: bool) -> usize {
        3 * (labels + 3) + 5 + if with_edges { labels * labels + 3 } else { 0 }
    }

    /// Runs the recursions. `edges` is empty, or is added to the chain's scores.
    pub fn solve(&mut self, block: &Block, potentials: &Potentials, state: &[f32], edges: &[f32]) {
        let labels = potentials.chain.labels;
        self.labels = labels;
        self.pitch = labels.next_multiple_of(4);
        self.edge_pitch = if edges.is_empty() { 0 } else { (labels * labels).next_multiple_of(4) };
        for buffer in [&mut self.alpha, &mut self.u, &mut self.marginals] {
            grow(buffer, block.steps() * self.pitch);
        }
        grow(&mut self.edges, block.steps() * self.edge_pitch);
        let mut wound = None;
        if block.stride() == 1 {
            wound = with_simd!(simd => self.solve_wound(simd, block, potentials, state, edges));
        } else {
            grow(&mut self.steps, block.steps());
            grow(&mut self.beta, 2 * self.pitch);
            with_simd!(simd => self.forward(simd, block, potentials, state, edges));
            with_simd!(simd => self.backward(simd, block, potentials));
        }

        self.log_partitions.clear();
        self.redone.clear();
        for (index, piece) in block.pieces.iter().enumerate() {
            let found = if piece.stride == 1 { wound } else { self.log_partition(piece) };
            let log_partition = found.unwrap_or_else(|| {
                let exact = self.redo(piece, potentials, state, edges);
                let log_partition = exact.log_partition;
                self.redone.push((index, exact));
                log_partition
            });
            self.log_partitions.push(log_partition);
        }
    }

    /// Solves one piece exactly, and puts its marginals in place of the lanes' own.
    #[cold]
    fn redo(
        &mut self,
        piece: &Piece,
        potentials: &Potentials,
        state: &[f32],
        edges: &[f32],
    ) -> Exact {
        let labels = self.labels;
        let slots = (0..piece.length).map(|position| piece.slot(position));
        let state = slots.clone().flat_map(|slot| &state[slot * padded(labels)..][..labels]);
        let pairs = if edges.is_empty() { 0 } else { labels * labels };
        let edges = slots.flat_map(|slot| {
            (0..pairs).map(move |pair| {
                edges[slot * padded(pairs) + pair]
                    + potentials.chain.after(pair / labels)[pair % labels]
            })
        });
        let exact = Exact::new(
            potentials,
            state.map(|&s| s.into()).collect(),
            edges.map(f64::from).collect(),
        );
        for position in 0..piece.length {
            let (t, lane) = piece.place(position);
            for label in 0..labels {
                self.u[t * self.pitch + label].0[lane] = 0.0;
                self.marginals[t * self.pitch + label].0[lane] =
                    piece.weight * exact.marginal(position, label) as f32;
            }
            for pair in 0..pairs {
                let probability =
                    (position > 0).then(|| exact.pair(position, pair / labels, pair % labels));
                self.edges[t * self.edge_pitch + pair].0[lane] =
                    piece.weight * probability.unwrap_or(0.0) as f32;
            }
        }
        exact
    }

    /// `ln Z` of each piece; minus infinity where every labelling is forbidden.
    pub fn log_partitions(&self) -> &[f64] {
        &self.log_partitions
    }

    /// The first piece whose scores are too large for its probabilities to be trusted.
    pub fn imprecise_piece(&self) -> Option<usize> {
        self.redone.iter().find(|(_, exact)| exact.is_imprecise()).map(|&(index, _)| index)
    }

    /// A label's probability at a token of a piece, times the piece's weight.
    #[inline]
    pub fn marginal(&self, piece: &Piece, position: usize, label: usize) -> f32 {
        let (t, lane) = piece.place(position);
        self.marginals[t * self.pitch + label].0[lane]
    }

    /// The probability of the labels `(from, to)` at `position - 1` and `position` of the block's
    /// piece `index`, times the piece's weight.
    pub fn pair(
        &self,
        (block, index): (&Block, usize),
        potentials: &Potentials,
        position: usize,
        (from, to): (usize, usize),
    ) -> f32 {
        let piece = &block.pieces[index];
        let (t, lane) = piece.place(position);
        if self.edge_pitch > 0 {
            self.edges[t * self.edge_pitch + from * self.labels + to].0[lane]
        } else if let Ok(at) = self.redone.binary_search_by_key(&index, |redone| redone.0) {
            piece.weight * self.redone[at].1.pair(position, from, to) as f32
        } else {
            self.alpha[(t - 1) * self.pitch + from].0[lane]
                * potentials.forward[from * padded(self.labels) + to]
                * self.u[t * self.pitch + to].0[lane]
                * PER_PAIR
        }
    }

    /// Writes weighted marginals over the rows that [`Self::solve`] read.
    pub fn write_marginals(&self, block: &Block, state: &mut [f32], edges: &mut [f32]) {
        let pairs = self.labels * self.labels;
        for (lanes, pitch, width, rows) in [
            (&self.marginals, self.pitch, self.labels, state),
            (&self.edges, self.edge_pitch, pairs, edges),
        ] {
            let steps = rows.chunks_exact_mut(LANES * padded(width)).take(block.steps());
            with_simd!(simd => for (t, rows) in steps.enumerate() {
                lanes_to_rows(simd, &lanes[t * pitch..][..pitch], width, rows);
            });
        }
    }

    /// Adds `factor` times the weighted, expected count of each pair of labels to `totals`.
    pub fn add_pair_counts(
        &mut self,
        block: &Block,
        potentials: &Potentials,
        factor: f64,
        totals: &mut [f64],
    ) {
        let (labels, pitch, steps) = (self.labels, self.pitch, block.steps());
        if self.edge_pitch > 0 {
            with_simd!(simd => for (pair, total) in totals.iter_mut().enumerate() {
                for first in (1..steps).step_by(SHORT_SUM) {
                    let mut sum = f32x16::splat(simd, 0.0);
                    for t in first..steps.min(first + SHORT_SUM) {
                        sum += self.edges[t * self.edge_pitch + pair].load(simd);
                    }
                    *total += factor * f64::from(sum.reduce_sum());
                }
            });
            return;
        }
        self.pair_sums.clear();
        self.pair_sums.resize(pitch * pitch, 0.0);
        let (alpha, u) = (&self.alpha[..(steps - 1) * pitch], &self.u[pitch..steps * pitch]);
        with_simd!(simd => outer_sums(simd, alpha, u, pitch, &mut self.pair_sums));
        for (from, totals) in totals.chunks_exact_mut(labels).enumerate() {
            let shared = &potentials.forward[from * padded(labels)..];
            for ((total, sum), &potential) in
                totals.iter_mut().zip(&self.pair_sums[from * pitch..]).zip(shared)
            {
                *total += factor * sum * f64::from(potential) * f64::from(PER_PAIR);
            }
        }
        for (index, exact) in &self.redone {
            let piece = &block.pieces[*index];
            for position in 1..piece.length {
                for from in (0..labels).filter(|&from| exact.marginal(position - 1, from) > 0.0) {
                    for (to, total) in totals[from * labels..][..labels].iter_mut().enumerate() {
                        *total += factor * f64::from(piece.weight) * exact.pair(position, from, to);
                    }
                }
            }
        }
    }
}
