//! Samples of a store's sequences and features (report 5.1.1).

use crate::error::ensure;
use crate::store::{Sparse, Store, Vectors};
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

impl Keep {
    /// Says of each of `count` features in turn whether it is kept.
    fn chooser(self, count: usize, seed: u64) -> impl FnMut() -> bool {
        let mut wanted = match self {
            Self::Count(wanted) => wanted,
            Self::Share(share) => ((share * count as f32).round() as usize).max(1),
            Self::Probability(_) => count,
        };
        let mut at = 0;
        move || {
            // Taking each with the chance `wanted / left` makes all subsets equally likely.
            let is_kept = match self {
                Self::Probability(chance) => random::uniform(seed, at as u64) < chance,
                _ => random::below(seed, at as u64, count - at) < wanted,
            };
            at += 1;
            wanted -= usize::from(is_kept);
            is_kept
        }
    }
}

/// The store in which each flagged token keeps a random part of its flagged features, and the other
/// tokens keep none. A vector counts as one feature, and stays in its table.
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
    let flagged = |&at: &u32| if features.get(at as usize) == Some(&true) { at } else { NONE };
    let mut layers: Vec<(Vectors, Vec<u32>)> = Vec::new();
    for whole in store.vectors() {
        let features: Vec<u32> = whole.features.iter().map(flagged).collect();
        if features.iter().any(|&at| at != NONE) {
            layers.push((Vectors { features, ..whole.clone() }, vec![NONE; tokens.len()]));
        }
    }
    let (mut own, mut bundles, mut entries) = (Sparse::default(), Sparse::default(), Vec::new());
    for (token, &is_flagged) in tokens.iter().enumerate() {
        if is_flagged {
            entries.clear();
            entries
                .extend(store.bundled_features_of(token).filter(|&(at, _)| features[at as usize]));
            let has_vector = |whole: &Vectors| whole.rows[token] != NONE;
            let count =
                entries.len() + layers.iter().filter(|(whole, _)| has_vector(whole)).count();
            let mut is_kept = keep.chooser(count, random::bits(seed, bundles.rows() as u64));
            for &(feature, value) in entries.iter().filter(|_| is_kept()) {
                bundles.push(feature, value);
            }
            for (whole, rows) in &mut layers {
                if has_vector(whole) && is_kept() {
                    rows[token] = whole.rows[token];
                }
            }
            own.push(bundles.rows() as u32, 1.0);
            bundles.end_row();
        }
        own.end_row();
    }
    let vectors = layers.into_iter().map(|(whole, rows)| Vectors { rows: rows.into(), ..whole });
    Store::new(store.offsets().to_vec(), own, bundles, store.features())?
        .with_vectors(vectors.collect())
}
