//! The best labelling of one sequence.
//!
//! `δ_t(j) = state_t(j) + max_i (δ_{t-1}(i) + T(i, j))`. No back pointers are kept: the way back
//! finds the best `i` again, for one `j` a token.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::chain::Chain;
use super::rows::padded;
use super::simd::with_simd;

/// The best score is taken off `δ` this often, so that a long sequence loses no precision.
const STEPS_BETWEEN_SHIFTS: usize = 16;

/// Writes the best labels to `path`, and gives whether any labelling has a finite score. Of equal
/// labellings the lower labels win.
///
/// `state` has a padded row for each token, and is overwritten. `edges` is empty, or has a padded
/// row of `labels²` scores for each token, which are added to the chain's.
pub fn best_path(chain: &Chain, state: &mut [f32], edges: &[f32], path: &mut [u16]) -> bool {
    let (labels, pitch) = (chain.labels, padded(chain.labels));
    let Some(last) = path.len().checked_sub(1) else { return true };
    let state = &mut state[..path.len() * pitch];
    with_simd!(simd => match pitch {
        4 => ascend::<_, f32x4<_>>(simd, chain, state, edges),
        8 => ascend::<_, f32x8<_>>(simd, chain, state, edges),
        _ => ascend::<_, f32x16<_>>(simd, chain, state, edges),
    });
    let (mut label, best) = first_best(state[last * pitch..][..labels].iter().copied());
    path[last] = label as u16;
    let edge_pitch = padded(labels * labels);
    for t in (0..last).rev() {
        let into = chain.scores[label..].iter().step_by(pitch);
        let scores = state[t * pitch..][..labels].iter().zip(into);
        label = if edges.is_empty() {
            first_best(scores.map(|(delta, shared)| delta + shared)).0
        } else {
            let own = edges[(t + 1) * edge_pitch + label..].iter().step_by(labels);
            first_best(scores.zip(own).map(|((delta, shared), own)| delta + (shared + own))).0
        };
        path[t] = label as u16;
    }
    best > f32::NEG_INFINITY
}

#[inline]
pub(super) fn first_best(scores: impl Iterator<Item = f32>) -> (usize, f32) {
    let keep_better =
        |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    scores.enumerate().fold((0, f32::NEG_INFINITY), keep_better)
}

#[inline(always)]
fn ascend<S: Simd, V: SimdFloat<S, Element = f32>>(
    simd: S,
    chain: &Chain,
    state: &mut [f32],
    edges: &[f32],
) {
    let (labels, pitch) = (chain.labels, padded(chain.labels));
    let mut own = if edges.is_empty() { Vec::new() } else { chain.scores.clone() };
    for t in 1..state.len() / pitch {
        let (before, delta) = state[(t - 1) * pitch..][..2 * pitch].split_at_mut(pitch);
        let before = &mut before[..labels];
        if t % STEPS_BETWEEN_SHIFTS == 0 {
            let best = before.iter().copied().fold(f32::MIN, f32::max);
            before.iter_mut().for_each(|score| *score -= best);
        }
        for (from, row) in own.chunks_exact_mut(pitch).enumerate() {
            let edges = &edges[t * padded(labels * labels) + from * labels..];
            for ((score, shared), edge) in row.iter_mut().zip(chain.after(from)).zip(edges) {
                *score = shared + edge;
            }
        }
        let transitions = if edges.is_empty() { &chain.scores } else { &own };
        for (panel, delta) in delta.chunks_exact_mut(V::LEN).enumerate() {
            let mut best = V::splat(simd, f32::NEG_INFINITY);
            for (from, &score) in before.iter().enumerate() {
                let at = from * pitch + panel * V::LEN;
                best = best.max(V::from_slice(simd, &transitions[at..at + V::LEN]) + score);
            }
            (best + V::from_slice(simd, delta)).store_slice(delta);
        }
    }
}
