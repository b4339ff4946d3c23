//! Counting the members' votes.

use crate::error::ensure;
use crate::store::are_offsets;
use crate::{Result, random};

/// The most that chance adds to a label's votes.
const TIE_BREAK: f32 = 1.0 / 64.0;

/// The `tokens × labels` votes of `members × tokens` labels, each with a small random part that
/// breaks ties. That part depends on the token's sequence alone, not on what is tagged beside it.
pub fn count_votes(paths: &[u16], labels: usize, offsets: &[usize], seed: u64) -> Result<Vec<f32>> {
    let tokens = offsets.last().copied().unwrap_or(0);
    ensure!(
        labels > 0
            && are_offsets(offsets, tokens)
            && paths.len().is_multiple_of(tokens)
            && paths.iter().fold(0, |most, &label| label.max(most)) < labels as u16,
        "the votes do not fit the tokens and labels"
    );
    let mut votes = Vec::with_capacity(tokens * labels);
    for length in offsets.windows(2).map(|ends| ends[1] - ends[0]) {
        let seed = random::bits(seed, length as u64);
        votes.extend((0..(length * labels) as u64).map(|at| TIE_BREAK * random::uniform(seed, at)));
    }
    for path in paths.chunks_exact(tokens.max(1)) {
        votes
            .chunks_exact_mut(labels)
            .zip(path)
            .for_each(|(votes, &label)| votes[usize::from(label)] += 1.0);
    }
    Ok(votes)
}
