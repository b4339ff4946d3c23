//! Feature names, interned to consecutive numbers.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::Result;
use crate::error::ensure;

/// The names of features. Each name begins with the name of its class.
#[derive(Clone, Default)]
pub struct Vocabulary {
    /// All names, end to end.
    text: String,
    /// Where each name ends in `text`.
    ends: Vec<usize>,
    /// How many bytes of each name are its class.
    class_lengths: Vec<u32>,
    numbers: HashTable<u32>,
}

#[inline]
fn hash(name: &[u8]) -> u64 {
    FixedState::default().hash_one(name)
}

#[inline]
fn bytes_of<'a>(text: &'a str, ends: &[usize], feature: u32) -> &'a [u8] {
    let start = if feature == 0 { 0 } else { ends[feature as usize - 1] };
    &text.as_bytes()[start..ends[feature as usize]]
}

impl Vocabulary {
    /// Checks and rebuilds what [`Self::parts`] gave.
    pub fn from_parts(text: &str, lengths: &[u32], class_lengths: &[u32]) -> Result<Self> {
        ensure!(lengths.len() == class_lengths.len(), "feature names and classes differ in number");
        let mut vocabulary =
            Self { numbers: HashTable::with_capacity(lengths.len()), ..Self::default() };
        let mut rest = text;
        for (&length, &class_length) in lengths.iter().zip(class_lengths) {
            ensure!(rest.is_char_boundary(length as usize), "a feature name is cut");
            let name;
            (name, rest) = rest.split_at(length as usize);
            ensure!(name.is_char_boundary(class_length as usize), "a class name is cut");
            let expected = vocabulary.len() as u32;
            let feature = vocabulary.intern(name, || class_length as usize);
            ensure!(feature == expected, "the feature {name:?} is listed twice");
        }
        Ok(vocabulary)
    }

    /// All names end to end, the length of each, and the length of each one's class, in bytes.
    pub fn parts(&self) -> (&str, Vec<u32>, &[u32]) {
        let lengths = self.names().map(|name| name.len() as u32).collect();
        (&self.text, lengths, &self.class_lengths)
    }

    /// The number of features.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no feature.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The name of a feature.
    pub fn name(&self, feature: u32) -> &str {
        let end = self.ends[feature as usize];
        &self.text[end - bytes_of(&self.text, &self.ends, feature).len()..end]
    }

    /// The class of a feature.
    pub fn class(&self, feature: u32) -> &str {
        &self.name(feature)[..self.class_lengths[feature as usize] as usize]
    }

    /// Every name, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|feature| self.name(feature))
    }

    /// The number of a known feature.
    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        let name = name.as_bytes();
        self.numbers.find(hash(name), |&at| bytes_of(&self.text, &self.ends, at) == name).copied()
    }

    /// [`Self::find`] for each of `names`, in stages whose cache misses overlap.
    pub fn find_each(&self, names: &[&str]) -> Vec<Option<u32>> {
        let hashes: Vec<u64> = names.iter().map(|name| hash(name.as_bytes())).collect();
        let first_match = |hash| self.numbers.find(hash, |_| true).copied();
        let mut found: Vec<_> = hashes.into_iter().map(first_match).collect();
        let bytes =
            |at: &Option<u32>| at.map_or(&[][..], |at| bytes_of(&self.text, &self.ends, at));
        let known: Vec<&[u8]> = found.iter().map(bytes).collect();
        // Reading a byte of each brings the names into the cache.
        std::hint::black_box(known.iter().fold(0, |all, name| all ^ name.last().unwrap_or(&0)));
        for ((found, known), name) in found.iter_mut().zip(known).zip(names) {
            if found.is_some() && known != name.as_bytes() {
                *found = self.find(name);
            }
        }
        found
    }

    /// The number of a feature, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str, class_length: impl FnOnce() -> usize) -> u32 {
        self.find(name).unwrap_or_else(|| self.add(name, class_length()))
    }

    fn add(&mut self, name: &str, class_length: usize) -> u32 {
        let feature = self.len() as u32;
        self.text.push_str(name);
        self.ends.push(self.text.len());
        self.class_lengths.push(class_length as u32);
        let rehash = |&at: &u32| hash(bytes_of(&self.text, &self.ends, at));
        self.numbers.insert_unique(hash(name.as_bytes()), feature, rehash);
        feature
    }

    /// The names of the classes in order of first appearance, and each feature's class among them.
    pub fn classes(&self) -> (Self, Vec<u32>) {
        let mut classes = Self::default();
        let class_of = (0..self.len() as u32).map(|at| classes.intern(self.class(at), || 0));
        let class_of = class_of.collect();
        (classes, class_of)
    }
}

/// The length of the class in a name that came without one: all before the first `(`, `=` or `:`.
pub fn class_length(name: &str) -> usize {
    name.find(['(', '=', ':']).filter(|&length| length > 0).unwrap_or(name.len())
}
