//! Samples of a store's sequences and features (report 5.1.1).

use crate::error::ensure;
use crate::store::{Sparse, Store};
use crate::{NONE, Result, random};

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

/// These sequences alone, with only the bundles that they use.
pub fn take_sequences(store: &Store, sequences: &[usize]) -> Result<Store> {
    ensure!(sequences.iter().all(|&at| at < store.sequences()), "a sequence is out of range");
    let (mut offsets, mut tokens, mut used) = (vec![0], Sparse::default(), Vec::new());
    let mut moved = vec![NONE; store.bundles().rows()];
    for &sequence in sequences {
        for token in store.sequence(sequence) {
            tokens.push_row(store.tokens().columns_of(token).iter().map(|&bundle| {
                let to = &mut moved[bundle as usize];
                if *to == NONE {
                    *to = used.len() as u32;
                    used.push(bundle);
                }
                (*to, 1.0)
            }));
        }
        offsets.push(tokens.rows());
    }
    let bundles = store.bundles().select(used, |feature, value| Some((feature, value)));
    let taken = || sequences.iter().flat_map(|&sequence| store.sequence(sequence));
    let vectors = store.vectors().iter().map(|vectors| vectors.take(taken())).collect();
    Store::new(offsets, tokens, bundles, store.features())?.with_vectors(vectors)
}

/// Which tokens have one of the flagged features, with a value other than zero.
pub fn tokens_with(store: &Store, features: &[bool]) -> Result<Vec<bool>> {
    ensure!(features.len() == store.features(), "the flags do not fit the features");
    let flagged = |matrix: &Sparse, columns: &[bool]| -> Vec<bool> {
        let is_flagged = |(column, value): (u32, f32)| columns[column as usize] && value != 0.0;
        (0..matrix.rows()).map(|row| matrix.row(row).any(is_flagged)).collect()
    };
    let mut tokens = flagged(store.tokens(), &flagged(store.bundles(), features));
    for vectors in store.vectors() {
        if vectors.features.iter().any(|&at| features.get(at as usize) == Some(&true)) {
            for (token, flag) in tokens.iter_mut().enumerate() {
                *flag |=
                    vectors.features_of(token).any(|(at, x)| features[at as usize] && x != 0.0);
            }
        }
    }
    Ok(tokens)
}

/// Which features one of the flagged tokens has, with a value other than zero.
pub fn features_on(store: &Store, tokens: &[bool]) -> Result<Vec<bool>> {
    ensure!(tokens.len() == store.tokens().rows(), "the flags do not fit the tokens");
    let reached = |matrix: &Sparse, rows: &[bool], width: usize| {
        let mut columns = vec![false; width];
        let entries = (0..rows.len()).filter(|&row| rows[row]).flat_map(|row| matrix.row(row));
        entries.for_each(|(column, value)| columns[column as usize] |= value != 0.0);
        columns
    };
    let bundles = reached(store.tokens(), tokens, store.bundles().rows());
    let mut features = reached(store.bundles(), &bundles, store.features());
    for vectors in store.vectors() {
        for token in (0..tokens.len()).filter(|&token| tokens[token]) {
            if vectors.features.iter().all(|&at| features.get(at as usize) != Some(&false)) {
                break;
            }
            vectors.features_of(token).for_each(|(at, x)| features[at as usize] |= x != 0.0);
        }
    }
    Ok(features)
}

/// How many of its features a token keeps.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// So many, or all if it has fewer.
    Count(usize),
    /// This share, rounded, and at least one.
    Share(f32),
    /// Each with this probability.
    Probability(f32),
}

/// The store in which each flagged token keeps a random part of its flagged features, and the other
/// tokens keep none.
pub fn thin_tokens(
    store: &Store,
    tokens: &[bool],
    features: &[bool],
    keep: Keep,
    seed: u64,
) -> Result<Store> {
    ensure!(
        tokens.len() == store.tokens().rows() && features.len() == store.features(),
        "the flags do not fit the store"
    );
    let (mut own, mut bundles, mut entries) = (Sparse::default(), Sparse::default(), Vec::new());
    for (token, &is_flagged) in tokens.iter().enumerate() {
        if is_flagged {
            let seed = random::bits(seed, bundles.rows() as u64);
            entries.clear();
            entries.extend(store.features_of(token).filter(|&(at, _)| features[at as usize]));
            let count = entries.len();
            let mut wanted = match keep {
                Keep::Count(wanted) => wanted,
                Keep::Share(share) => ((share * count as f32).round() as usize).max(1),
                Keep::Probability(_) => count,
            };
            for (at, &(feature, value)) in entries.iter().enumerate() {
                // Taking each with the chance `wanted / left` makes all subsets equally likely.
                if match keep {
                    Keep::Probability(chance) => random::uniform(seed, at as u64) < chance,
                    _ => random::below(seed, at as u64, count - at) < wanted,
                } {
                    bundles.push(feature, value);
                    wanted -= 1;
                }
            }
            own.push(bundles.rows() as u32, 1.0);
            bundles.end_row();
        }
        own.end_row();
    }
    Store::new(store.offsets().to_vec(), own, bundles, store.features())
}
