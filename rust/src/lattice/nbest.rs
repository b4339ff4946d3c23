//! The `n` best labellings of one sequence.
//!
//! Every labelling but the best is a *detour* from a better one: it agrees with that after some
//! token, has another label there, and before it takes the best way to that label. What a detour
//! loses can be read from Viterbi's `δ`, so each further labelling costs `tokens × labels`.

use std::collections::BTreeSet;

use super::chain::Chain;
use super::rows::padded;
use super::viterbi::{best_path, first_best};

/// Ordered by loss: the bits of floats that are not negative rise as the floats do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    loss_bits: u64,
    parent: usize,
    token: usize,
    label: usize,
}

/// Up to `n` labellings that have a finite score, with that score, from the best down. The
/// arguments are those of [`best_path`], whose labelling comes first.
pub fn best_labellings(
    chain: &Chain,
    state: &[f32],
    edges: &[f32],
    n: usize,
) -> Vec<(Vec<u16>, f64)> {
    let (labels, pitch) = (chain.labels, padded(chain.labels));
    let (mut delta, mut best) = (state.to_vec(), vec![0; state.len() / pitch]);
    if n == 0 || !best_path(chain, &mut delta, edges, &mut best) {
        return Vec::new();
    }
    // The score of going from `label` at `token` to the label that `path` has next.
    let onward = |path: &[u16], token: usize, label: usize| {
        path.get(token + 1).map_or(0.0, |&next| {
            let pair = label * labels + usize::from(next);
            let own = edges.get((token + 1) * padded(labels * labels) + pair);
            chain.after(label)[usize::from(next)] + own.unwrap_or(&0.0)
        })
    };
    let through = |path: &[u16], token: usize, label: usize| {
        delta[token * pitch + label] + onward(path, token, label)
    };
    let parts = best.iter().enumerate().map(|(token, &label)| {
        f64::from(state[token * pitch + usize::from(label)])
            + f64::from(onward(&best, token, label.into()))
    });
    let (top, mut free) = (parts.sum::<f64>(), best.len());
    let (mut found, mut waiting) = (vec![(best, top)], BTreeSet::new());
    let mut loss = 0.0;
    while found.len() < n {
        let (parent, room) = (found.len() - 1, n - found.len());
        let path = &found[parent].0;
        for token in 0..free {
            let taken = usize::from(path[token]);
            let kept = f64::from(through(path, token, taken));
            for label in (0..labels).filter(|&label| label != taken) {
                let loss = loss + (kept - f64::from(through(path, token, label)));
                let detour = Detour { loss_bits: loss.to_bits(), parent, token, label };
                if loss.is_finite() && (waiting.len() < room || waiting.last() > Some(&detour)) {
                    waiting.insert(detour);
                    if waiting.len() > room {
                        waiting.pop_last();
                    }
                }
            }
        }
        let Some(detour) = waiting.pop_first() else { break };
        let mut path = found[detour.parent].0.clone();
        path[detour.token] = detour.label as u16;
        for token in (0..detour.token).rev() {
            path[token] =
                first_best((0..labels).map(|label| through(&path, token, label))).0 as u16;
        }
        (loss, free) = (f64::from_bits(detour.loss_bits), detour.token);
        found.push((path, top - loss));
    }
    found
}
