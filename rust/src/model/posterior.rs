//! Probabilities of labels and of spans.

use super::scores::Scorer;
use crate::error::ensure;
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::{Block, Lattice, Potentials, pack};
use crate::parallel::{self, Control, Spares};
use crate::{Error, Result, memory};

#[derive(Default)]
struct Workspace {
    lattice: Lattice,
    sequence: [Aligned; 2],
    block: [Aligned; 2],
}

/// Runs forward-backward on the given sequences, and lets `read` look at each block's lattice.
fn solve<T: Send>(
    scorer: &Scorer,
    sequences: impl Iterator<Item = usize>,
    control: &Control,
    read: impl Fn(&Block, &Lattice, &Potentials) -> T + Sync,
) -> Result<Vec<(Block, T)>> {
    let labels = scorer.labels();
    let blocks =
        pack(scorer.store, &sequences.map(|sequence| (sequence, 1.0)).collect::<Vec<_>>(), 64);
    let (pitch, edge_pitch) =
        (padded(labels), if scorer.has_edges() { padded(labels * labels) } else { 0 });
    let per_slot = pitch + edge_pitch + Lattice::floats_per_slot(labels, scorer.has_edges());
    let slots = blocks.iter().map(Block::slots).max().unwrap_or(0);
    memory::require_floats("the longest sequence", slots as f64 * per_slot as f64)?;

    let potentials = Potentials::new(scorer.chain.clone());
    let workspaces = Spares::<Workspace>::default();
    let results = parallel::map(blocks, |block| {
        control.check()?;
        workspaces.lend(|Workspace { lattice, sequence, block: [state, edges] }| {
            let (state, edges) =
                (state.scratch(block.slots() * pitch), edges.scratch(block.slots() * edge_pitch));
            for piece in &block.pieces {
                let (own_state, own_edges) = scorer.sequence(piece.sequence, sequence);
                for (rows, own, pitch) in
                    [(&mut *state, own_state, pitch), (&mut *edges, own_edges, edge_pitch)]
                {
                    for (position, row) in own.chunks_exact(pitch.max(1)).enumerate() {
                        rows[piece.slot(position) * pitch..][..pitch].copy_from_slice(row);
                    }
                }
            }
            lattice.solve(&block, &potentials, state, edges);
            if let Some(index) = lattice.log_partitions().iter().position(|log| !log.is_finite()) {
                return Err(Error::Infeasible(block.pieces[index].sequence));
            } else if let Some(index) = lattice.imprecise_piece() {
                return Err(Error::Invalid(format!(
                    "the scores of sequence {} are too large to give probabilities; scale its \
                     features' values as they were in training",
                    block.pieces[index].sequence
                )));
            }
            let result = read(&block, lattice, &potentials);
            Ok((block, result))
        })
    });
    results.into_iter().collect()
}

/// The `tokens × labels` marginal probabilities, and each sequence's `ln Z`.
pub fn marginals(scorer: &Scorer, control: &Control) -> Result<(Vec<f32>, Vec<f64>)> {
    let (store, labels) = (scorer.store, scorer.labels());
    memory::require_floats("the marginals", 2.0 * store.tokens().rows() as f64 * labels as f64)?;
    let blocks = solve(scorer, 0..store.sequences(), control, |block, lattice, _| {
        let mut rows: Vec<f32> = Vec::new();
        for piece in &block.pieces {
            for position in 0..piece.length {
                let row = (0..labels).map(|label| lattice.marginal(piece, position, label));
                // Rounding drifts along a long sequence, alike for all labels.
                let total: f32 = row.clone().sum();
                rows.extend(row.map(|probability| probability / total));
            }
        }
        (rows, lattice.log_partitions().to_vec())
    })?;
    let mut marginals = vec![0.0; store.tokens().rows() * labels];
    let mut log_partitions = vec![0.0; store.sequences()];
    for (block, (mut rows, logs)) in blocks {
        let parts =
            parallel::split(&mut rows, block.pieces.iter().map(|piece| piece.length * labels));
        for ((piece, rows), log) in block.pieces.iter().zip(parts).zip(logs) {
            marginals[store.offsets()[piece.sequence] * labels..][..rows.len()]
                .copy_from_slice(rows);
            log_partitions[piece.sequence] = log;
        }
    }
    Ok((marginals, log_partitions))
}

/// Each sequence's `ln Z`.
pub fn log_partitions(scorer: &Scorer, control: &Control) -> Result<Vec<f64>> {
    let mut all = vec![0.0; scorer.store.sequences()];
    let read = |_: &Block, lattice: &Lattice, _: &Potentials| lattice.log_partitions().to_vec();
    for (block, logs) in solve(scorer, 0..all.len(), control, read)? {
        block.pieces.iter().zip(logs).for_each(|(piece, log)| all[piece.sequence] = log);
    }
    Ok(all)
}

/// Tokens of one sequence, counted over the whole store.
pub type Span = std::ops::Range<usize>;

/// For each span, the probability that its tokens have the labels that `path` gives them, and that
/// no pair of labels in `joins` (`labels²`, or empty) ties it to a neighbouring token.
///
/// The labels are a Markov chain, so that is a product of pair marginals over single marginals.
pub fn span_probabilities(
    scorer: &Scorer,
    path: &[u16],
    spans: &[Span],
    joins: &[bool],
    control: &Control,
) -> Result<Vec<f32>> {
    let (offsets, labels) = (scorer.store.offsets(), scorer.labels());
    ensure!(
        path.len() == scorer.store.tokens().rows()
            && path.iter().all(|&label| usize::from(label) < labels),
        "the labels do not fit the tokens and the model"
    );
    ensure!(
        joins.is_empty() || joins.len() == labels * labels,
        "the joins do not fit {labels} labels"
    );
    let mut by_sequence = Vec::with_capacity(spans.len());
    for (index, span) in spans.iter().enumerate() {
        let next = offsets.partition_point(|&offset| offset <= span.start);
        let fits = offsets.get(next).is_some_and(|&end| !span.is_empty() && span.end <= end);
        ensure!(fits, "the span {span:?} is empty or not within one sequence");
        by_sequence.push((next - 1, index));
    }
    by_sequence.sort_unstable();
    let sequences = by_sequence.chunk_by(|a, b| a.0 == b.0).map(|group| group[0].0);
    let blocks = solve(scorer, sequences, control, |block, lattice, potentials| {
        let mut found = Vec::new();
        for (index, piece) in block.pieces.iter().enumerate() {
            let path = &path[offsets[piece.sequence]..];
            let label = |position: usize| usize::from(path[position]);
            let marginal = |position| lattice.marginal(piece, position, label(position));
            let pair =
                |position, labels| lattice.pair((block, index), potentials, position, labels);
            let joined = |position: usize, pairs: &dyn Fn(usize) -> (usize, usize)| -> f32 {
                let pairs = (0..labels)
                    .map(pairs)
                    .filter(|(from, to)| joins.get(from * labels + to) == Some(&true));
                pairs
                    .filter(|_| (1..piece.length).contains(&position))
                    .map(|labels| pair(position, labels))
                    .sum()
            };
            let own = &by_sequence[by_sequence.partition_point(|entry| entry.0 < piece.sequence)..];
            for &(_, span) in own.iter().take_while(|entry| entry.0 == piece.sequence) {
                let (first, last) = (
                    spans[span].start - offsets[piece.sequence],
                    spans[span].end - 1 - offsets[piece.sequence],
                );
                let mut probability =
                    marginal(first) - joined(first, &|other| (other, label(first)));
                for position in first..last {
                    probability *= pair(position + 1, (label(position), label(position + 1)))
                        / marginal(position);
                }
                probability *=
                    1.0 - joined(last + 1, &|other| (label(last), other)) / marginal(last);
                found.push((span, if probability > 0.0 { probability.min(1.0) } else { 0.0 }));
            }
        }
        found
    })?;
    let mut probabilities = vec![0.0; spans.len()];
    for (span, probability) in blocks.into_iter().flat_map(|(_, found)| found) {
        probabilities[span] = probability;
    }
    Ok(probabilities)
}
