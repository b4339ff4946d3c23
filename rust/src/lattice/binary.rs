//! Forward-backward for sixteen two-label CRFs on one sequence, each CRF in a lane.
//!
//! With two labels a token needs one score `s`, by which 1 beats 0. Its emissions are `e^-|s|` for
//! the loser and 1 for the winner. The recursions are those of [`Lattice`](super::Lattice), with a
//! higher floor and no exact path. The floor only adds mass, so it never hides a loss.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::simd::{LANES, Lanes, SHORT_SUM, exp, with_simd};

/// No factor is smaller than this, so no product of two is denormal.
const FLOOR: f32 = 1.0 / (1u64 << 56) as f32;
const LOG_FLOOR: f32 = -56.0 * std::f32::consts::LN_2;

/// A number for each pair of bits, `2 · earlier + later`, in each lane.
pub type PairTable = [[f64; LANES]; 4];

/// The transition potentials of the sixteen CRFs.
pub struct BinaryChains {
    potentials: [Lanes; 4],
    /// What a true pair adds to the loss: the largest score less its own.
    pub costs: PairTable,
}

impl BinaryChains {
    /// From `4 × LANES` scores.
    pub fn new(scores: &[f32]) -> Self {
        let mut chains = Self { potentials: Default::default(), costs: Default::default() };
        for lane in 0..LANES {
            let own = [0, 1, 2, 3].map(|pair| f64::from(scores[pair * LANES + lane]));
            let largest = own.into_iter().fold(f64::MIN, f64::max);
            for (pair, score) in own.into_iter().enumerate() {
                let potential = ((score - largest).exp() as f32).max(FLOOR);
                chains.potentials[pair].0[lane] = potential;
                // The rounded potential's logarithm cancels its rounding error in the loss.
                chains.costs[pair][lane] =
                    if potential > FLOOR { -f64::from(potential).ln() } else { largest - score };
            }
        }
        chains
    }
}

/// Each lane's sums over some sequences.
#[derive(Default)]
pub struct Totals {
    /// The loss.
    pub losses: [f64; LANES],
    /// The expected count of each pair.
    pub pairs: PairTable,
}

/// A reusable workspace.
#[derive(Default)]
pub struct BinaryLattice {
    /// For each token `α(0)`, `α(1)`, and the two scaled emissions.
    steps: Vec<[Lanes; 4]>,
}

impl BinaryLattice {
    /// Replaces a sequence's rows of scores by the gradient of its loss, and adds its loss and
    /// expected counts to `totals`, all times `weight`. `bits` has a row for each of the `labels`.
    ///
    /// The loss that it adds leaves out the `costs` of the true pairs.
    pub fn solve(
        &mut self,
        chains: &BinaryChains,
        (bits, labels): (&[Lanes], &[u32]),
        weight: f32,
        rows: &mut [Lanes],
        totals: &mut Totals,
    ) {
        self.steps.resize(self.steps.len().max(rows.len()), Default::default());
        with_simd!(simd => {
            let (loss, total) = self.forward(simd, chains, (bits, labels), rows);
            self.backward(simd, chains, (bits, labels), (total, weight), rows, &mut totals.pairs);
            totals.losses.iter_mut().zip(loss).for_each(|(sum, loss)| *sum += f64::from(weight) * loss);
        })
    }

    /// Gives the loss, and the sum of the last `α`.
    #[inline(always)]
    fn forward<S: Simd>(
        &mut self,
        simd: S,
        chains: &BinaryChains,
        (bits, labels): (&[Lanes], &[u32]),
        rows: &[Lanes],
    ) -> ([f64; LANES], Lanes) {
        let [stay, rise, fall, hold] = &chains.potentials;
        let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
        let (mut into_0, mut into_1) = (one, one);
        let (mut margins, mut exponents, mut last) = ([0.0; LANES], u32x16::splat(simd, 0), one);
        let stretches = rows.chunks(SHORT_SUM).zip(labels.chunks(SHORT_SUM));
        for ((rows, labels), steps) in stretches.zip(self.steps.chunks_mut(SHORT_SUM)) {
            let mut margin = zero;
            for ((row, &label), step) in rows.iter().zip(labels).zip(steps) {
                let score = row.load(simd);
                margin += score.max(zero) - score * bits[label as usize].load(simd);
                let loser = exp(simd, score.min(zero - score).max(LOG_FLOOR));
                let is_1 = score.simd_gt(zero);
                let (emit_0, emit_1) = (is_1.select(loser, one), is_1.select(one, loser));
                let (mass_0, mass_1) = (into_0 * emit_0, into_1 * emit_1);
                let exponent = (mass_0 + mass_1).bitcast::<u32x16<S>>() >> 23;
                let scale: f32x16<S> = ((u32x16::splat(simd, 254) - exponent) << 23).bitcast();
                let (alpha_0, alpha_1) = ((mass_0 * scale).max(FLOOR), (mass_1 * scale).max(FLOOR));
                step[0].store(alpha_0);
                step[1].store(alpha_1);
                step[2].store(emit_0 * scale);
                step[3].store(emit_1 * scale);
                into_0 = alpha_0.mul_add(stay.load(simd), alpha_1 * fall.load(simd));
                into_1 = alpha_0.mul_add(rise.load(simd), alpha_1 * hold.load(simd));
                exponents += exponent - u32x16::splat(simd, 127);
                last = alpha_0 + alpha_1;
            }
            add_to_doubles(margin, &mut margins);
        }
        let mut total = Lanes::default();
        total.store(last);
        let exponents = exponents.to_array();
        let loss = |lane: usize| {
            let scaling = f64::from(exponents[lane] as i32) * LN_2;
            margins[lane] + scaling + f64::from(total.0[lane].ln())
        };
        (std::array::from_fn(loss), total)
    }

    /// Writes the gradient, and adds the expected counts of the pairs to `counts`.
    #[inline(always)]
    fn backward<S: Simd>(
        &self,
        simd: S,
        chains: &BinaryChains,
        (bits, labels): (&[Lanes], &[u32]),
        (total, weight): (Lanes, f32),
        rows: &mut [Lanes],
        counts: &mut PairTable,
    ) {
        let [stay, rise, fall, hold] = &chains.potentials;
        let zero = f32x16::splat(simd, 0.0);
        let at_end = f32x16::splat(simd, 1.0) / total.load(simd);
        let (mut beta_0, mut beta_1, mut u_0, mut u_1) = (at_end, at_end, zero, zero);
        let stretches = rows.chunks_mut(SHORT_SUM).zip(labels.chunks(SHORT_SUM));
        for ((rows, labels), steps) in stretches.zip(self.steps.chunks(SHORT_SUM)).rev() {
            let mut sums = [zero; 4];
            for ((row, &label), step) in rows.iter_mut().zip(labels).zip(steps).rev() {
                let (alpha_0, alpha_1) = (step[0].load(simd), step[1].load(simd));
                sums[0] = alpha_0.mul_add(u_0, sums[0]);
                sums[1] = alpha_0.mul_add(u_1, sums[1]);
                sums[2] = alpha_1.mul_add(u_0, sums[2]);
                sums[3] = alpha_1.mul_add(u_1, sums[3]);
                // P(1) - bit, with P(1) - 1 written as -P(0), which keeps its digits when it is small.
                let is_1 = bits[label as usize].load(simd).simd_gt(zero);
                row.store(is_1.select(zero - alpha_0 * beta_0, alpha_1 * beta_1) * weight);
                u_0 = (step[2].load(simd) * beta_0).max(FLOOR);
                u_1 = (step[3].load(simd) * beta_1).max(FLOOR);
                beta_0 = u_0.mul_add(stay.load(simd), u_1 * rise.load(simd)).max(FLOOR);
                beta_1 = u_0.mul_add(fall.load(simd), u_1 * hold.load(simd)).max(FLOOR);
            }
            for ((counts, potential), sum) in counts.iter_mut().zip(&chains.potentials).zip(sums) {
                add_to_doubles(potential.load(simd) * sum * weight, counts);
            }
        }
    }
}

#[inline(always)]
fn add_to_doubles<S: Simd>(floats: f32x16<S>, sums: &mut [f64; LANES]) {
    sums.iter_mut().zip(floats.to_array()).for_each(|(sum, float)| *sum += f64::from(float));
}
