//! The features of token sequences.
//!
//! Most features of a token depend on one word alone. They are stored once, as a *bundle*, and a
//! token lists a few bundles: the token-by-feature matrix is the product `tokens × bundles`.
//! Beside them a token may have [`Vectors`], which are dense.

mod builder;
mod feeder;
mod pending;
mod rebundle;
mod sparse;
mod vectors;
mod vocabulary;

pub use builder::{Builder, Names};
pub use feeder::Feeder;
pub use pending::Pending;
pub use sparse::Sparse;
pub(crate) use sparse::are_offsets;
pub use vectors::{Table, Vectors};
pub use vocabulary::{Vocabulary, class_length};

use crate::error::ensure;
use crate::{Error, NONE, Result};

/// The largest magnitude of a feature's value. Scores then stay far below `f32::MAX`.
pub const MAX_VALUE: f32 = 1e20;

/// The most tokens in a store. Their slots in training, empty ones included, then fit a `u32`.
const MAX_TOKENS: usize = NONE as usize / 32;

/// The error for a value that is not finite, or is larger than [`MAX_VALUE`].
pub fn unsound_value(name: &str, value: f64) -> Error {
    Error::Invalid(format!(
        "feature {name:?} is {value:e}; it must be finite and at most {MAX_VALUE:e} in size, so \
         scale it or leave it out"
    ))
}

/// Sequences of tokens with their features. It holds no labels, and samples of it copy nothing.
#[derive(Clone, Debug)]
pub struct Store {
    offsets: Vec<usize>,
    tokens: Sparse,
    bundles: Sparse,
    vectors: Vec<Vectors>,
    features: usize,
}

impl Store {
    /// `offsets` are where each sequence starts and the last one ends; `tokens` is token by
    /// bundle, and `bundles` is bundle by feature.
    pub fn new(
        offsets: Vec<usize>,
        tokens: Sparse,
        bundles: Sparse,
        features: usize,
    ) -> Result<Self> {
        ensure!(are_offsets(&offsets, tokens.rows()), "the sequences do not cover the tokens");
        ensure!(
            tokens.rows() <= MAX_TOKENS,
            "{} tokens are more than the limit of {MAX_TOKENS}",
            tokens.rows()
        );
        ensure!(
            tokens.values().is_empty()
                && tokens.columns().iter().all(|&bundle| (bundle as usize) < bundles.rows())
                && bundles.columns().iter().all(|&feature| (feature as usize) < features),
            "a token has an unknown feature"
        );
        ensure!(
            bundles.values().iter().all(|value| value.abs() <= MAX_VALUE),
            "feature values must be finite and at most {MAX_VALUE:e} in size"
        );
        Ok(Self { offsets, tokens, bundles, vectors: Vec::new(), features })
    }

    /// The store with these vectors as well.
    pub fn with_vectors(mut self, vectors: Vec<Vectors>) -> Result<Self> {
        vectors.iter().try_for_each(|own| own.check(self.tokens.rows(), self.features))?;
        self.vectors.extend(vectors);
        Ok(self)
    }

    /// The first token of each sequence, and the number of tokens.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The number of sequences.
    pub fn sequences(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The tokens of one sequence.
    pub fn sequence(&self, sequence: usize) -> std::ops::Range<usize> {
        self.offsets[sequence]..self.offsets[sequence + 1]
    }

    /// The bundles of each token.
    pub fn tokens(&self) -> &Sparse {
        &self.tokens
    }

    /// The features of each bundle.
    pub fn bundles(&self) -> &Sparse {
        &self.bundles
    }

    /// The dense features.
    pub fn vectors(&self) -> &[Vectors] {
        &self.vectors
    }

    /// The number of features in the vocabulary that numbers them.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The features of one token, with their values.
    pub fn features_of(&self, token: usize) -> impl Iterator<Item = (u32, f32)> {
        let dense = self.vectors.iter().flat_map(move |vectors| vectors.features_of(token));
        self.bundled_features_of(token).chain(dense)
    }

    /// The same without its vectors.
    pub fn bundled_features_of(&self, token: usize) -> impl Iterator<Item = (u32, f32)> {
        self.tokens.columns_of(token).iter().flat_map(|&bundle| self.bundles.row(bundle as usize))
    }

    /// The same tokens, numbered by another vocabulary. Features that it lacks are dropped.
    pub fn aligned(&self, own: &Vocabulary, other: &Vocabulary) -> Self {
        let moved: Vec<u32> = own.names().map(|name| other.find(name).unwrap_or(NONE)).collect();
        Self {
            offsets: self.offsets.clone(),
            tokens: self.tokens.clone(),
            bundles: self.bundles.renumbered(&moved),
            vectors: self.vectors.iter().map(|vectors| vectors.renumbered(&moved)).collect(),
            features: other.len(),
        }
    }
}
