//! Bags of sequences (report 6.1.1). A bag is a count for each sequence.

use crate::error::ensure;
use crate::{Result, random};

/// How often each of `sequences` is among `draws` random ones.
pub fn bag(sequences: usize, draws: usize, replace: bool, seed: u64) -> Result<Vec<f32>> {
    let most = if replace { 1000 * sequences } else { sequences };
    ensure!(draws <= most, "cannot draw {draws} of {sequences} sequences; the limit is {most}");
    let mut counts = vec![0.0; sequences];
    if replace {
        (0..draws as u64).for_each(|draw| counts[random::below(seed, draw, sequences)] += 1.0);
    } else {
        counts[..draws].fill(1.0);
        random::shuffle(seed, &mut counts);
    }
    Ok(counts)
}
