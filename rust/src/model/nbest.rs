//! The `n` best labellings of every sequence, with their probabilities.

use super::posterior::log_partitions;
use super::scores::Scorer;
use crate::lattice::nbest::best_labellings;
use crate::parallel::{self, Control};
use crate::{Result, memory};

/// `n × tokens` labels and `n × sequences` log-probabilities, from the best down. A sequence with
/// fewer labellings repeats its best, at minus infinity.
pub fn n_best_paths(scorer: &Scorer, n: usize, control: &Control) -> Result<(Vec<u16>, Vec<f64>)> {
    let (offsets, sequences) = (scorer.store.offsets(), scorer.store.sequences());
    let tokens = offsets[sequences];
    memory::require_floats("so many paths", n as f64 * (tokens + 16 * sequences) as f64)?;
    let log_partitions = log_partitions(scorer, control)?;
    let runs = parallel::runs(offsets, (1usize << 16).div_ceil(n.max(1) * scorer.labels()));
    let found = parallel::map(runs, |run| {
        let mut buffers = Default::default();
        run.map(|sequence| {
            control.check()?;
            let (state, edges) = scorer.sequence(sequence, &mut buffers);
            Ok(best_labellings(&scorer.chain, state, edges, n))
        })
        .collect::<Result<Vec<_>>>()
    });
    let (mut paths, mut logs) = (vec![0; n * tokens], vec![f64::NEG_INFINITY; n * sequences]);
    let found = found.into_iter().collect::<Result<Vec<_>>>()?;
    for (sequence, found) in found.into_iter().flatten().enumerate() {
        for rank in 0..n {
            if let Some((path, _)) = found.get(rank).or(found.first()) {
                paths[rank * tokens + offsets[sequence]..][..path.len()].copy_from_slice(path);
            }
        }
        for (rank, (_, score)) in found.iter().enumerate() {
            logs[rank * sequences + sequence] = (score - log_partitions[sequence]).min(0.0);
        }
    }
    Ok((paths, logs))
}
