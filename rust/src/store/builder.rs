//! Builds a store from named features.

use std::sync::Arc;

use foldhash::HashSet;

use super::vectors::Gathered;
use super::{Pending, Sparse, Store, Table, Vectors, Vocabulary, class_length};
use crate::error::ensure;
use crate::{NONE, Result};

/// The most names that the vectors in one layer's items may have.
const MAX_VECTORS: usize = 256;

/// Where features get their numbers.
#[derive(Clone)]
pub enum Names {
    /// In training: a new name is added.
    Growing(Vocabulary),
    /// In tagging: a name that the model lacks is dropped.
    Fixed(Arc<Vocabulary>),
}

/// The features that may be added: those of some classes, and some more by name.
#[derive(Clone)]
struct Filter {
    classes: HashSet<String>,
    names: HashSet<String>,
}

/// Collects bundles in *layers*. A layer gives each token at most one of its bundles.
#[derive(Clone)]
pub struct Builder {
    names: Names,
    bundles: Sparse,
    /// The layer's first bundle, and for each token a bundle counted from it, or a negative number.
    layers: Vec<(u32, Vec<i32>)>,
    layered: usize,
    /// What every name in the open layer begins with.
    prefix: String,
    filters: Vec<Filter>,
    /// The vectors that came with the open layer's bundles.
    gathered: Vec<Gathered>,
    vectors: Vec<Vectors>,
}

impl Builder {
    /// A builder with no layer.
    pub fn new(names: Names) -> Self {
        Self {
            names,
            bundles: Sparse::default(),
            layers: Vec::new(),
            layered: 0,
            prefix: String::new(),
            filters: Vec::new(),
            gathered: Vec::new(),
            vectors: Vec::new(),
        }
    }

    /// Puts `prefix` before every name until the layer ends.
    pub fn set_prefix(&mut self, prefix: &str) {
        prefix.clone_into(&mut self.prefix);
    }

    /// Drops every feature but those of these `classes` or `names`, until [`Self::pop_filter`].
    pub fn push_filter(&mut self, classes: Vec<String>, names: Vec<String>) {
        self.filters.push(Filter {
            classes: classes.into_iter().collect(),
            names: names.into_iter().collect(),
        });
    }

    /// Ends the newest filter.
    pub fn pop_filter(&mut self) {
        self.filters.pop();
    }

    /// Adds a feature to the open bundle.
    #[inline]
    pub fn add(&mut self, name: &str, class_length: impl Fn() -> usize, value: f32) {
        if let Some(feature) = self.number(name, class_length) {
            self.bundles.push(feature, value);
        }
    }

    /// Adds the `pending` features and ends of bundles, and clears them.
    pub fn add_pending(&mut self, pending: &mut Pending) {
        let names = pending.names();
        let is_plain = self.prefix.is_empty() && self.filters.is_empty();
        let drops_others = is_plain && matches!(self.names, Names::Fixed(_));
        let found = match &self.names {
            _ if !is_plain => vec![None; names.len()],
            Names::Growing(vocabulary) => vocabulary.find_each(&names),
            Names::Fixed(vocabulary) => vocabulary.find_each(&names),
        };
        let mut ends = pending.bundle_ends.iter().peekable();
        for (at, (feature, found)) in pending.features.iter().zip(found).enumerate() {
            while ends.next_if_eq(&&at).is_some() {
                self.end_bundle();
            }
            let class = || feature.class_length.unwrap_or_else(|| class_length(names[at]));
            match found {
                Some(number) => self.bundles.push(number, feature.value),
                None if drops_others => {}
                None => self.add(names[at], class, feature.value),
            }
        }
        ends.for_each(|_| self.end_bundle());
        pending.clear();
    }

    #[inline]
    fn number(&mut self, name: &str, class_length: impl Fn() -> usize) -> Option<u32> {
        let prefix = self.prefix.len();
        let name = if prefix == 0 {
            name
        } else {
            self.prefix.push_str(name);
            &self.prefix
        };
        let passes = self.filters.iter().all(|filter| {
            filter.classes.contains(&name[..prefix + class_length()]) || filter.names.contains(name)
        });
        let feature = match &mut self.names {
            _ if !passes => None,
            Names::Growing(vocabulary) => Some(vocabulary.intern(name, || prefix + class_length())),
            Names::Fixed(vocabulary) => vocabulary.find(name),
        };
        self.prefix.truncate(prefix);
        feature
    }

    /// Adds a vector to the open bundle. Its values are the features `name:0`, `name:1` and so on.
    pub fn add_vector(&mut self, name: &str, vector: &[f32]) -> Result<()> {
        let known = self.gathered.iter().position(|gathered| gathered.name == name);
        let at = known.unwrap_or(self.gathered.len());
        if known.is_none() {
            ensure!(at < MAX_VECTORS, "vectors may have {MAX_VECTORS} different names at most");
            self.gathered.push(Gathered::new(name, vector.len())?);
        }
        self.gathered[at].add(self.bundles.rows() - self.layered, vector)
    }

    /// A layer of its own, in which each token has the one of `vectors`, which are `width` long and
    /// end to end, that `choices` says, or none for a negative number.
    pub fn add_table(
        &mut self,
        name: &str,
        (vectors, width): (&[f32], usize),
        choices: &[i32],
    ) -> Result<()> {
        let mut tables = self.vectors.iter().map(|earlier| &earlier.table);
        let same =
            tables.find(|old| old.width() == width && old.vectors().eq(vectors.chunks(width)));
        let table =
            same.cloned().map_or_else(|| Table::new(name, width, vectors).map(Arc::new), Ok)?;
        let rows = choices.iter().map(|&choice| u32::try_from(choice).unwrap_or(NONE));
        self.push_vectors(name, table, rows.collect());
        self.prefix.clear();
        Ok(())
    }

    fn push_vectors(&mut self, name: &str, table: Arc<Table>, rows: Arc<[u32]>) {
        let number = |at| self.number(&format!("{name}:{at}"), || class_length(name));
        let features = (0..table.width()).map(number).map(|found| found.unwrap_or(NONE)).collect();
        self.vectors.push(Vectors { table, features, rows });
    }

    /// Closes the open bundle.
    #[inline]
    pub fn end_bundle(&mut self) {
        self.bundles.end_row();
    }

    /// Makes a layer of the bundles added since the last one. `choices` has each token's bundle
    /// among them, or a negative number for none.
    pub fn end_layer(&mut self, choices: Vec<i32>) -> Result<()> {
        let count = self.bundles.rows() - self.layered;
        ensure!(
            choices.iter().all(|&choice| i64::from(choice) < count as i64),
            "a token chooses beyond the {count} bundles of its layer"
        );
        for Gathered { name, table, rows, .. } in std::mem::take(&mut self.gathered) {
            let row = |&choice: &i32| rows.get(choice as usize).copied().unwrap_or(NONE);
            self.push_vectors(&name, Arc::new(table), choices.iter().map(row).collect());
        }
        self.layers.push((self.layered as u32, choices));
        self.layered = self.bundles.rows();
        self.prefix.clear();
        Ok(())
    }

    /// The store of the sequences that `offsets` delimit, and its vocabulary.
    pub fn finish(self, offsets: Vec<usize>) -> Result<(Store, Arc<Vocabulary>)> {
        let count = offsets.last().copied().unwrap_or(0);
        for (_, choices) in &self.layers {
            ensure!(choices.len() == count, "got features for {} of {count} tokens", choices.len());
        }
        let mut tokens = Sparse::default();
        for token in 0..count {
            tokens.push_row(self.layers.iter().filter_map(|(first, choices)| {
                u32::try_from(choices[token]).ok().map(|choice| (first + choice, 1.0))
            }));
        }
        let vocabulary = match self.names {
            Names::Growing(vocabulary) => Arc::new(vocabulary),
            Names::Fixed(vocabulary) => vocabulary,
        };
        let store = Store::new(offsets, tokens, self.bundles, vocabulary.len())?;
        Ok((store.with_vectors(self.vectors)?, vocabulary))
    }
}
