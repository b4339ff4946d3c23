//! The recursions on sixteen sequences at once, one in each lane.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::{
    BETA_FLOOR, BETA_UNIT, Block, LANES, LIFT, Lanes, Lattice, PER_PAIR, Piece, Potentials,
    RISK_LIMIT, UNIT, edge_potentials, exponentiate, padded, rows_to_lanes,
};
use crate::lattice::matrix::{times_own, times_shared};

/// What the recursions keep of one step, besides its vectors.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    /// `c_t / UNIT`.
    scale: Lanes,
    /// `Σ_j α_t(j)`, with no unit.
    total: Lanes,
    /// The largest `c · β` from here to the end of the sequence.
    risk: Lanes,
    /// All that was taken out of the potentials since the start of the sequence, as a logarithm.
    shift: [f64; LANES],
}

impl Lattice {
    /// `ln Z` of a piece in one lane, unless the floor could show.
    pub(super) fn log_partition(&self, piece: &Piece) -> Option<f64> {
        let last = &self.steps[piece.step + piece.length - 1];
        (self.steps[piece.step].risk.0[piece.lane] < RISK_LIMIT)
            .then(|| last.shift[piece.lane] + f64::from(last.total.0[piece.lane]).ln())
    }

    #[inline(always)]
    pub(super) fn forward<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        potentials: &Potentials,
        state: &[f32],
        edges: &[f32],
    ) {
        let (labels, pitch) = (self.labels, self.pitch);
        let at_start = f32x16::splat(simd, UNIT * UNIT);
        let mut shift = [0.0; LANES];
        for (t, rows) in state.chunks_exact(LANES * padded(labels)).take(block.steps()).enumerate()
        {
            let emissions = &mut self.u[t * pitch..][..pitch];
            rows_to_lanes(simd, rows, labels, emissions);
            let state_shift = exponentiate(simd, &mut emissions[..labels], 1.0).to_array();

            let (earlier, alpha) = self.alpha[..(t + 1) * pitch].split_at_mut(t * pitch);
            let mut edge_shift = [potentials.shift as f32; LANES];
            if t > 0 && edges.is_empty() {
                times_shared(
                    simd,
                    &earlier[(t - 1) * pitch..][..labels],
                    &potentials.forward,
                    alpha,
                );
            } else if t > 0 {
                let own = &mut self.edges[t * self.edge_pitch..][..self.edge_pitch];
                edge_shift = edge_potentials(simd, potentials, edges, t, own).to_array();
                times_own(simd, &earlier[(t - 1) * pitch..][..labels], own, (labels, 1), alpha);
            }

            let links = &block.links[t];
            let linked = links.load(simd).simd_eq(1.0);
            let mut total = f32x16::splat(simd, 0.0);
            for (alpha, emission) in alpha[..labels].iter_mut().zip(&*emissions) {
                let mass =
                    (linked.select(alpha.load(simd), at_start) * emission.load(simd)).max(1.0);
                alpha.store(mass);
                total += mass;
            }
            // A float is 2^(exponent - 127) times a number in [1, 2); the total becomes UNIT times that.
            let exponent = total.bitcast::<u32x16<S>>() >> 23;
            let scale: f32x16<S> = ((u32x16::splat(simd, 254 + 55) - exponent) << 23).bitcast();
            for alpha in &mut alpha[..labels] {
                alpha.store(alpha.load(simd) * scale);
            }
            let exponent = exponent.to_array();
            for lane in 0..LANES {
                shift[lane] = f64::from(links.0[lane])
                    * (shift[lane] + f64::from(edge_shift[lane]))
                    + f64::from(state_shift[lane])
                    + f64::from(exponent[lane] as i32 - 127 - 110) * LN_2;
            }
            let step = &mut self.steps[t];
            step.scale.store(scale);
            step.total.store(total * scale * (1.0 / UNIT));
            step.shift = shift;
        }
    }

    #[inline(always)]
    pub(super) fn backward<S: Simd>(&mut self, simd: S, block: &Block, potentials: &Potentials) {
        let (labels, pitch) = (self.labels, self.pitch);
        let zero = f32x16::splat(simd, 0.0);
        let (beta, next_u) = self.beta[..2 * pitch].split_at_mut(pitch);
        let next_u = &mut next_u[..labels];
        let mut risk = zero;
        for t in (0..block.steps()).rev() {
            let alpha = &self.alpha[t * pitch..][..labels];
            if t + 1 < block.steps() && self.edge_pitch == 0 {
                times_shared(simd, next_u, &potentials.backward, beta);
            } else if t + 1 < block.steps() {
                let own = &mut self.edges[(t + 1) * self.edge_pitch..][..labels * labels];
                times_own(simd, next_u, own, (1, labels), beta);
                let weighted_u = &self.u[(t + 1) * pitch..][..labels];
                for (row, alpha) in own.chunks_exact_mut(labels).zip(alpha) {
                    for (pair, u) in row.iter_mut().zip(weighted_u) {
                        let prefix = (alpha.load(simd) * pair.load(simd)).max(1.0);
                        pair.store((prefix * u.load(simd)).max(1.0) * PER_PAIR);
                    }
                }
            }

            let step = &mut self.steps[t];
            let continues = block.links[t + 1].load(simd).simd_eq(1.0);
            let at_end = f32x16::splat(simd, BETA_UNIT) / step.total.load(simd);
            let scale = step.scale.load(simd);
            let suffix_floor = f32x16::splat(simd, BETA_FLOOR / UNIT) / scale;
            let weight = block.weights[t].load(simd);
            let link_weight = weight * block.links[t].load(simd) * LIFT;
            let marginal_weight = weight * (1.0 / (UNIT * BETA_UNIT));
            let (u, marginals) =
                (&mut self.u[t * pitch..][..labels], &mut self.marginals[t * pitch..][..labels]);
            let mut largest = zero;
            for label in 0..labels {
                let beta = continues.select(beta[label].load(simd), at_end).max(BETA_FLOOR);
                largest = largest.max(beta);
                marginals[label].store((alpha[label].load(simd) * beta).max(1.0) * marginal_weight);
                let suffix = (u[label].load(simd) * beta).max(suffix_floor) * scale;
                next_u[label].store(suffix);
                u[label].store(suffix * link_weight);
            }
            risk = continues.select(risk, zero).max(largest * scale * weight.max(1.0));
            step.risk.store(risk);
        }
        self.edges[..self.edge_pitch].fill(Lanes::default());
    }
}
