//! The same recursions on one long sequence that is wound over all lanes.
//!
//! Potentials are still made sixteen at a time. The recursions go token by token, in double
//! precision and without units, and leave their results where those of the lanes would be. So a
//! token's slot has its `u`, and the slot one step before that has the `α` of the token before it.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use super::{
    BETA_FLOOR, BETA_UNIT, Block, LANES, LIFT, Lanes, Lattice, Potentials, RISK_LIMIT, UNIT,
    edge_potentials, exponentiate, padded, rows_to_lanes,
};
use crate::lattice::matrix::times_doubles;

const WIDE_UNIT: f64 = UNIT as f64;
const ALPHA_FLOOR: f64 = 1.0 / (WIDE_UNIT * WIDE_UNIT);
const SUFFIX_FLOOR: f64 = (BETA_FLOOR / BETA_UNIT) as f64;
/// What the lanes' `u` and risk are multiples of.
const U_UNIT: f64 = BETA_UNIT as f64 / WIDE_UNIT;
/// Smaller probabilities are raised to this, so that no weight makes them denormal.
const LEAST_PROBABILITY: f64 = 1.0 / (WIDE_UNIT * BETA_UNIT as f64);

impl Lattice {
    /// Gives `ln Z`, unless the floor could show.
    #[inline(always)]
    pub(super) fn solve_wound<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        potentials: &Potentials,
        state: &[f32],
        edges: &[f32],
    ) -> Option<f64> {
        let (labels, pitch, length) = (self.labels, self.pitch, block.pieces[0].length);
        let mut shift = 0.0;
        for t in 1..block.steps() {
            let emissions = &mut self.u[t * pitch..][..pitch];
            rows_to_lanes(simd, &state[t * LANES * padded(labels)..], labels, emissions);
            let state_shift = exponentiate(simd, &mut emissions[..labels], 1.0).to_array();
            let mut edge_shift = [potentials.shift as f32; LANES];
            if !edges.is_empty() {
                let own = &mut self.edges[t * self.edge_pitch..][..self.edge_pitch];
                edge_shift = edge_potentials(simd, potentials, edges, t, own).to_array();
            }
            for lane in 0..LANES.min(length - (t - 1) * LANES) {
                let is_linked = block.is_linked(t * LANES + lane);
                shift += f64::from(state_shift[lane])
                    + if is_linked { f64::from(edge_shift[lane]) } else { 0.0 };
            }
        }
        for slot in (0..LANES).chain(LANES + length..block.slots()) {
            self.clear_links(slot);
            let marginals = &mut self.marginals[slot / LANES * pitch..][..labels];
            marginals.iter_mut().for_each(|marginal| marginal.0[slot % LANES] = 0.0);
        }
        let (exponents, total) = self.wound_forward(length, &potentials.forward);
        self.wound_backward(block, &potentials.backward, &exponents, total)?;
        self.clear_links(LANES);
        let exponent: i64 = exponents.iter().copied().map(i64::from).sum();
        Some(shift + exponent as f64 * LN_2 + total.ln())
    }

    /// Leaves a slot out of the counts of pairs.
    fn clear_links(&mut self, slot: usize) {
        for (lanes, pitch) in [(&mut self.u, self.pitch), (&mut self.edges, self.edge_pitch)] {
            let own = &mut lanes[slot / LANES * pitch..][..pitch];
            own.iter_mut().for_each(|lanes| lanes.0[slot % LANES] = 0.0);
        }
    }

    /// Padded rows of shared potentials, as rows for [`times_doubles`].
    fn widened(&self, potentials: &[f32]) -> Vec<f64> {
        let rows = potentials.chunks_exact(padded(self.labels));
        rows.flat_map(|row| &row[..self.pitch]).map(|&own| f64::from(own) / WIDE_UNIT).collect()
    }

    /// Where tokens have edges, writes a slot's to `matrix`. `strides` are those of its rows and
    /// its columns among the edges.
    #[inline(always)]
    fn read_edges(&self, slot: usize, strides: (usize, usize), matrix: &mut [f64]) {
        if self.edge_pitch > 0 {
            let own = &self.edges[slot / LANES * self.edge_pitch..];
            for (i, row) in matrix.chunks_exact_mut(self.pitch).enumerate() {
                for (j, out) in row[..self.labels].iter_mut().enumerate() {
                    *out =
                        f64::from(own[i * strides.0 + j * strides.1].0[slot % LANES]) / WIDE_UNIT;
                }
            }
        }
    }

    /// Gives each token's `-log2 c`, and the sum of the last `α`.
    #[inline(always)]
    fn wound_forward(&mut self, length: usize, shared: &[f32]) -> (Vec<i16>, f64) {
        let (labels, pitch, mut matrix) = (self.labels, self.pitch, self.widened(shared));
        let (mut alpha, mut mass) = (vec![0.0; labels], vec![1.0; pitch]);
        let mut exponents = Vec::with_capacity(length);
        for position in 0..length {
            let slot = LANES + position;
            if position > 0 {
                self.read_edges(slot, (labels, 1), &mut matrix);
                times_doubles(&alpha, &matrix, &mut mass);
            }
            let mut total = 0.0;
            for ((alpha, mass), emission) in
                alpha.iter_mut().zip(&mass).zip(&self.u[slot / LANES * pitch..])
            {
                *alpha = mass * f64::from(emission.0[slot % LANES]);
                total += *alpha;
            }
            let exponent = (total.to_bits() >> 52) as i16 - 1023;
            let (scale, next) = (inverse_power(exponent), position + 1);
            for (alpha, kept) in alpha.iter_mut().zip(&mut self.alpha[next / LANES * pitch..]) {
                *alpha = (*alpha * scale).max(ALPHA_FLOOR);
                kept.0[next % LANES] = (*alpha * WIDE_UNIT) as f32;
            }
            exponents.push(exponent);
        }
        (exponents, alpha.iter().sum())
    }

    /// Gives up where the floor could show.
    #[inline(always)]
    fn wound_backward(
        &mut self,
        block: &Block,
        shared: &[f32],
        exponents: &[i16],
        total: f64,
    ) -> Option<()> {
        let (labels, pitch, mut matrix) = (self.labels, self.pitch, self.widened(shared));
        let weight = f64::from(block.pieces[0].weight);
        let limit = f64::from(RISK_LIMIT) / U_UNIT / weight.max(1.0);
        let (mut beta, mut u) = (vec![1.0 / total; pitch], vec![0.0; labels]);
        let alpha_before = |all: &[Lanes], position: usize, label: usize| {
            f64::from(all[position / LANES * pitch + label].0[position % LANES]) / WIDE_UNIT
        };
        for (position, &exponent) in exponents.iter().enumerate().rev() {
            let (slot, scale) = (LANES + position, inverse_power(exponent));
            let (first, lane) = (slot / LANES * pitch, slot % LANES);
            for (label, (u, beta)) in u.iter_mut().zip(&beta).enumerate() {
                let beta = beta.max(SUFFIX_FLOOR);
                if beta * scale >= limit {
                    return None;
                }
                let marginal = alpha_before(&self.alpha, position + 1, label) * beta;
                self.marginals[first + label].0[lane] =
                    (marginal.max(LEAST_PROBABILITY) * weight) as f32;
                let kept = &mut self.u[first + label].0[lane];
                *u = (scale * f64::from(*kept) * beta).max(SUFFIX_FLOOR);
                *kept = (*u * weight * (U_UNIT * f64::from(LIFT))) as f32;
            }
            self.read_edges(slot, (1, labels), &mut matrix);
            times_doubles(&u, &matrix, &mut beta);
            let own = &mut self.edges[slot / LANES * self.edge_pitch..][..self.edge_pitch];
            for (from, row) in own.chunks_exact_mut(labels).take(labels).enumerate() {
                let alpha = alpha_before(&self.alpha, position, from);
                for (to, pair) in row.iter_mut().enumerate() {
                    let probability = alpha * matrix[to * pitch + from] * u[to];
                    pair.0[lane] = (probability.max(LEAST_PROBABILITY) * weight) as f32;
                }
            }
        }
        Some(())
    }
}

/// `2^-exponent`.
#[inline(always)]
fn inverse_power(exponent: i16) -> f64 {
    f64::from_bits(((1023 - exponent) as u64) << 52)
}
