//! The best labelling of every sequence.

use super::scores::{Constraints, Scorer};
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::viterbi::best_path;
use crate::parallel::{self, Control};
use crate::{Error, Result};

/// The best label of each token.
pub fn best_paths(scorer: &Scorer, control: &Control) -> Result<Vec<u16>> {
    each_path(scorer.store.offsets(), scorer.labels(), control, |sequence, buffers, path| {
        let (state, edges) = scorer.sequence(sequence, buffers);
        best_path(&scorer.chain, state, edges, path)
    })
}

/// The labels with the highest sum of `tokens × labels` scores, such as votes, that the constraints
/// allow.
pub fn best_paths_of(
    scores: &[f32],
    labels: usize,
    offsets: &[usize],
    constraints: &Constraints,
    control: &Control,
) -> Result<Vec<u16>> {
    let chain = constraints.level_chain(labels, offsets, scores.len() / labels.max(1))?;
    each_path(offsets, labels, control, |sequence, [buffer, _], path| {
        let tokens = offsets[sequence]..offsets[sequence + 1];
        let state = buffer.scratch(tokens.len() * padded(labels));
        for (row, scores) in state
            .chunks_exact_mut(padded(labels))
            .zip(scores[tokens.start * labels..].chunks(labels))
        {
            row[..labels].copy_from_slice(scores);
        }
        constraints.apply(labels, tokens, state);
        best_path(&chain, state, &[], path)
    })
}

fn each_path(
    offsets: &[usize],
    labels: usize,
    control: &Control,
    decode: impl Fn(usize, &mut [Aligned; 2], &mut [u16]) -> bool + Sync,
) -> Result<Vec<u16>> {
    let mut paths = vec![0; offsets[offsets.len() - 1]];
    let runs = parallel::runs(offsets, (1usize << 15).div_ceil(labels));
    let parts =
        parallel::split(&mut paths, runs.iter().map(|run| offsets[run.end] - offsets[run.start]));
    let results = parallel::map(runs.iter().zip(parts), |(run, paths)| {
        control.check()?;
        let mut buffers = Default::default();
        let lengths = run.clone().map(|sequence| offsets[sequence + 1] - offsets[sequence]);
        for (sequence, path) in run.clone().zip(parallel::split(paths, lengths)) {
            if !decode(sequence, &mut buffers, path) {
                return Err(Error::Infeasible(sequence));
            }
        }
        Ok(())
    });
    results.into_iter().collect::<Result<()>>()?;
    Ok(paths)
}
