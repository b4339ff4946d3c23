//! Finds bundles in features that came as a plain list for each token.
//!
//! A feature such as `word=the` implies others: those on every token that has it. Each token is cut
//! into the largest such groups, and equal groups become one bundle. What a feature implies is only
//! estimated, by intersecting Bloom filters; a wrong guess costs sharing, never correctness.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Sparse, Store};
use crate::lattice::simd::vectorized;
use crate::parallel::{self, Control};
use crate::{Result, random};

/// The most groups that a token is cut into, besides what is left over.
const MAX_GROUPS: usize = 8;
/// Tokens in a task, and in a round of tasks.
const TASK: usize = 2048;
const ROUND: usize = 16 * TASK;

/// A set of features, as two bits for each.
#[derive(Clone, Copy, Default)]
struct Filter([u64; 4]);

impl Filter {
    #[inline(always)]
    fn of(key: usize) -> Self {
        let [a, b, ..] = random::bits(0, key as u64).to_le_bytes();
        let bit =
            |place: u8, word: usize| u64::from(usize::from(place / 64) == word) << (place % 64);
        Self(std::array::from_fn(|word| bit(a, word) | bit(b, word)))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline(always)]
    fn size(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// A feature with the value 1, or with 0 as `False` gives. Other values are not grouped.
#[inline(always)]
fn key_of((feature, value): (u32, f32)) -> Option<usize> {
    (value == 1.0 || value == 0.0).then_some(2 * feature as usize + usize::from(value == 0.0))
}

/// What is on all of a key's tokens, and how many those are.
#[derive(Clone, Copy)]
struct Implied {
    filter: Filter,
    count: u32,
}

/// One feature of the token being cut.
struct Entry {
    feature: (u32, f32),
    own: Filter,
    implied: Filter,
    /// The share of a group's entries that sharing it saves.
    saving: f32,
}

/// Groups as bundles. Equal groups of zeros and ones are stored once.
#[derive(Default)]
struct Bundles {
    rows: Sparse,
    /// The hash and the number of each bundle that can be shared.
    numbers: HashTable<(u32, u32)>,
}

impl Bundles {
    /// The bundle that equals a row of `groups`, which is added if it is new.
    #[inline]
    fn number(&mut self, groups: &Sparse, group: usize) -> u32 {
        let new = self.rows.rows() as u32;
        if let Some(hash) = hash_of(groups, group) {
            let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
            let is_same = |&(other, bundle): &(u32, u32)| {
                other == hash && self.rows.row(bundle as usize).eq(groups.row(group))
            };
            if let Some(&(_, bundle)) = self.numbers.find(spread(hash), is_same) {
                return bundle;
            }
            self.numbers.insert_unique(spread(hash), (hash, new), |entry| spread(entry.0));
        }
        self.rows.push_row(groups.row(group));
        new
    }
}

/// A hash of a group's features and values, unless some value is neither 0 nor 1.
#[inline]
fn hash_of(groups: &Sparse, group: usize) -> Option<u32> {
    let mut hasher = FixedState::default().build_hasher();
    for feature in groups.row(group) {
        hasher.write_u32(key_of(feature)? as u32);
    }
    Some(hasher.finish() as u32)
}

impl Store {
    /// The same features of the same tokens, in bundles that many tokens share.
    pub fn rebundled(&self, control: &Control) -> Result<Self> {
        let count = self.tokens.rows();
        let mut implied =
            vec![Implied { filter: Filter([u64::MAX; 4]), count: 0 }; 2 * self.features];
        let mut keys = Vec::new();
        for first in (0..count).step_by(ROUND) {
            control.check()?;
            vectorized(
                #[inline(always)]
                || {
                    for token in first..count.min(first + ROUND) {
                        keys.clear();
                        self.bundled_features_of(token)
                            .for_each(|feature| keys.extend(key_of(feature)));
                        let present = keys
                            .iter()
                            .fold(Filter::default(), |all, &key| all.or(Filter::of(key)));
                        for &key in &keys {
                            let implied = &mut implied[key];
                            *implied = Implied {
                                filter: implied.filter.and(present),
                                count: implied.count + 1,
                            };
                        }
                    }
                },
            );
        }

        let (mut tokens, mut bundles) = (Sparse::default(), Bundles::default());
        for first in (0..count).step_by(ROUND) {
            control.check()?;
            let tasks = (first..count.min(first + ROUND)).step_by(TASK);
            for (groups, counts) in
                parallel::map(tasks, |first| self.cut(first..count.min(first + TASK), &implied))
            {
                let mut rows = 0..groups.rows();
                for count in counts {
                    for group in rows.by_ref().take(count) {
                        tokens.push(bundles.number(&groups, group), 1.0);
                    }
                    tokens.end_row();
                }
            }
        }
        Ok(Self {
            tokens,
            bundles: bundles.rows,
            offsets: self.offsets.clone(),
            vectors: self.vectors.clone(),
            features: self.features,
        })
    }

    /// The groups of these tokens as rows, and how many each token has.
    fn cut(&self, tokens: std::ops::Range<usize>, implied: &[Implied]) -> (Sparse, Vec<usize>) {
        let (mut groups, mut counts) = (Sparse::default(), Vec::new());
        let (mut entries, mut rest) = (Vec::new(), Vec::new());
        vectorized(
            #[inline(always)]
            || {
                for token in tokens {
                    let before = groups.rows();
                    self.bundled_features_of(token).for_each(|feature| match key_of(feature) {
                        Some(key) if implied[key].count > 1 => {
                            let Implied { filter, count } = implied[key];
                            let saving = 1.0 - 1.5 / count as f32;
                            entries.push(Entry {
                                feature,
                                own: Filter::of(key),
                                implied: filter,
                                saving,
                            });
                        }
                        _ => rest.push(feature),
                    });
                    while groups.rows() - before < MAX_GROUPS
                        && let Some(group) = best_group(&entries)
                    {
                        entries.retain(|entry| {
                            let is_inside = entry.own.and(group).0 == entry.own.0;
                            if is_inside {
                                groups.push(entry.feature.0, entry.feature.1);
                            }
                            !is_inside
                        });
                        groups.end_row();
                    }
                    if !(entries.is_empty() && rest.is_empty()) {
                        groups.push_row(
                            entries.drain(..).map(|entry| entry.feature).chain(rest.drain(..)),
                        );
                    }
                    counts.push(groups.rows() - before);
                }
            },
        );
        (groups, counts)
    }
}

/// The group that saves most, if any saves more than the one entry that it costs.
#[inline(always)]
fn best_group(entries: &[Entry]) -> Option<Filter> {
    let left = entries.iter().fold(Filter::default(), |all, entry| all.or(entry.own));
    let (mut best, mut most) = (None, 2.5);
    for entry in entries {
        let saved = entry.implied.and(left).size() as f32 * entry.saving;
        if saved > most {
            (best, most) = (Some(entry.implied), saved);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If they shared a hash, the search for equal groups would take quadratic time.
    #[test]
    fn groups_that_differ_in_zeros_and_ones_alone_have_different_hashes() {
        let mut groups = Sparse::default();
        for pattern in 0..256 {
            groups.push_row((0..8).map(|feature| (feature, (pattern >> feature & 1) as f32)));
        }
        let hashes: foldhash::HashSet<_> = (0..256).map(|row| hash_of(&groups, row)).collect();
        assert_eq!(hashes.len(), 256);
    }
}
