//! Dense features: a table of vectors, and the row of it that each token has.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::MAX_VALUE;
use crate::error::ensure;
use crate::lattice::LANES;
use crate::{NONE, Result};

/// Vectors of one width, each padded with zeros to whole lanes.
#[derive(Clone, Debug)]
pub struct Table {
    width: usize,
    floats: Vec<f32>,
}

impl Table {
    /// The table of these vectors, end to end.
    pub fn new(name: &str, width: usize, vectors: &[f32]) -> Result<Self> {
        ensure!(width > 0, "the vector {name:?} is empty");
        let mut table = Self { width, floats: Vec::new() };
        table.floats.reserve_exact(vectors.len() / width * table.pitch());
        vectors.chunks_exact(width).try_for_each(|vector| table.push(name, vector))?;
        Ok(table)
    }

    fn push(&mut self, name: &str, vector: &[f32]) -> Result<()> {
        let is_sound = |value: &f32| value.abs() <= MAX_VALUE;
        if !vector.iter().fold(true, |sound, value| sound & is_sound(value)) {
            let at = vector.iter().take_while(|value| is_sound(value)).count();
            return Err(super::unsound_value(&format!("{name}:{at}"), vector[at].into()));
        }
        self.floats.extend_from_slice(vector);
        self.floats.resize(self.floats.len().next_multiple_of(LANES), 0.0);
        Ok(())
    }

    /// The length of a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The length of a vector with its padding.
    #[inline]
    pub fn pitch(&self) -> usize {
        self.width.next_multiple_of(LANES)
    }

    /// The number of vectors.
    pub fn rows(&self) -> usize {
        self.floats.len() / self.pitch()
    }

    /// One vector.
    #[inline]
    pub fn row(&self, row: u32) -> &[f32] {
        &self.padded_row(row)[..self.width]
    }

    /// One vector with its padding.
    #[inline]
    pub fn padded_row(&self, row: u32) -> &[f32] {
        &self.floats[row as usize * self.pitch()..][..self.pitch()]
    }

    /// Every vector, in order.
    pub fn vectors(&self) -> impl Iterator<Item = &[f32]> {
        (0..self.rows() as u32).map(|row| self.row(row))
    }
}

/// One vector for each token. Several of these may share a table, as a word's neighbours do.
#[derive(Clone, Debug)]
pub struct Vectors {
    /// The distinct vectors.
    pub table: Arc<Table>,
    /// The feature that each of the table's columns is, or [`NONE`].
    pub features: Vec<u32>,
    /// Each token's row in the table, or [`NONE`].
    pub rows: Arc<[u32]>,
}

impl Vectors {
    pub(super) fn check(&self, tokens: usize, features: usize) -> Result<()> {
        let within =
            |all: &[u32], end: usize| all.iter().all(|&at| at == NONE || (at as usize) < end);
        ensure!(
            self.rows.len() == tokens,
            "got vectors for {} of {tokens} tokens",
            self.rows.len()
        );
        ensure!(
            within(&self.rows, self.table.rows()),
            "a token chooses beyond the {} rows of its table of vectors",
            self.table.rows()
        );
        ensure!(
            self.features.len() == self.table.width && within(&self.features, features),
            "a vector has an unknown feature"
        );
        Ok(())
    }

    /// One token's features, with their values.
    pub fn features_of(&self, token: usize) -> impl Iterator<Item = (u32, f32)> {
        let row = self.rows[token];
        let values = if row == NONE { &[] } else { self.table.row(row) };
        let entries = self.features.iter().copied().zip(values.iter().copied());
        entries.filter(|&(feature, _)| feature != NONE)
    }

    /// The vectors of these tokens, in a table of only the rows that they have.
    pub fn take(&self, tokens: impl Iterator<Item = usize>) -> Self {
        let mut table = Table { width: self.table.width, floats: Vec::new() };
        let mut moved = vec![NONE; self.table.rows()];
        let rows = tokens.map(|token| {
            let row = self.rows[token];
            let Some(to) = moved.get_mut(row as usize) else { return NONE };
            if *to == NONE {
                *to = table.rows() as u32;
                table.floats.extend_from_slice(self.table.padded_row(row));
            }
            *to
        });
        let rows = rows.collect();
        Self { table: Arc::new(table), features: self.features.clone(), rows }
    }

    /// The same vectors, with feature `f` numbered `moved[f]`.
    pub(super) fn renumbered(&self, moved: &[u32]) -> Self {
        let to = |&feature: &u32| moved.get(feature as usize).copied().unwrap_or(NONE);
        Self { features: self.features.iter().map(to).collect(), ..self.clone() }
    }
}

/// The vectors of one name as they come with items. Equal ones are stored once.
#[derive(Clone)]
pub(super) struct Gathered {
    pub name: String,
    pub table: Table,
    /// Each item's row, or [`NONE`]; it ends with the last item that has one.
    pub rows: Vec<u32>,
    /// The hash and the number of each row.
    index: HashTable<(u64, u32)>,
}

impl Gathered {
    pub fn new(name: &str, width: usize) -> Result<Self> {
        let table = Table::new(name, width, &[])?;
        Ok(Self { name: name.into(), table, rows: Vec::new(), index: HashTable::new() })
    }

    pub fn add(&mut self, item: usize, vector: &[f32]) -> Result<()> {
        let (name, width) = (&self.name, self.table.width);
        ensure!(
            vector.len() == width,
            "the vector {name:?} has {} values here and {width} elsewhere",
            vector.len()
        );
        ensure!(self.rows.len() <= item, "there are two vectors named {name:?}");
        let mut hasher = FixedState::default().build_hasher();
        for run in vector.chunks(64) {
            let mut bytes = [[0; 4]; 64];
            bytes.iter_mut().zip(run).for_each(|(bytes, value)| *bytes = value.to_ne_bytes());
            hasher.write(bytes[..run.len()].as_flattened());
        }
        let hash = hasher.finish();
        let known = self.index.find(hash, |&(h, row)| h == hash && self.table.row(row) == vector);
        let row = known.map_or(self.table.rows() as u32, |&(_, row)| row);
        if known.is_none() {
            self.table.push(name, vector)?;
            self.index.insert_unique(hash, (hash, row), |&(hash, _)| hash);
        }
        self.rows.resize(item, NONE);
        self.rows.push(row);
        Ok(())
    }
}
