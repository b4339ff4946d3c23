//! A sparse matrix in compressed rows.

use std::ops::Range;

use crate::error::ensure;
use crate::{NONE, Result};

/// Rows of `(column, value)` entries, in any order. Entries of one column add up.
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse {
    offsets: Vec<usize>,
    columns: Vec<u32>,
    /// Empty while every value is 1.
    values: Vec<f32>,
}

impl Default for Sparse {
    fn default() -> Self {
        Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }
}

impl Sparse {
    /// Checks and adopts stored arrays. Empty `values` mean that every value is 1.
    pub fn from_parts(
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f32>,
        width: usize,
    ) -> Result<Self> {
        ensure!(
            are_offsets(&offsets, columns.len()),
            "the rows of a matrix do not fit its entries"
        );
        ensure!(columns.iter().all(|&at| (at as usize) < width), "a matrix entry is out of range");
        ensure!(
            values.is_empty() || values.len() == columns.len(),
            "a matrix has {} entries and {} values",
            columns.len(),
            values.len()
        );
        Ok(Self { offsets, columns, values })
    }

    /// Adds an entry to the open row.
    #[inline]
    pub fn push(&mut self, column: u32, value: f32) {
        if value != 1.0 || !self.values.is_empty() {
            self.values.resize(self.columns.len(), 1.0);
            self.values.push(value);
        }
        self.columns.push(column);
    }

    /// Closes the open row.
    #[inline]
    pub fn end_row(&mut self) {
        self.offsets.push(self.columns.len());
    }

    /// Adds a whole row.
    #[inline]
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        entries.into_iter().for_each(|(column, value)| self.push(column, value));
        self.end_row();
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where each row's entries start, and where the last row's end.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The column of every entry.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The value of every entry, or nothing if all are 1.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The columns of one row's entries.
    #[inline]
    pub fn columns_of(&self, row: usize) -> &[u32] {
        &self.columns[self.offsets[row]..self.offsets[row + 1]]
    }

    /// One row's entries.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f32)> {
        (self.offsets[row]..self.offsets[row + 1])
            .map(|entry| (self.columns[entry], self.values.get(entry).copied().unwrap_or(1.0)))
    }

    /// The given rows, with each entry changed or dropped by `change`. [`NONE`] is an empty row.
    pub fn select(
        &self,
        rows: impl IntoIterator<Item = u32>,
        mut change: impl FnMut(u32, f32) -> Option<(u32, f32)>,
    ) -> Self {
        let mut selected = Self::default();
        for row in rows {
            if row != NONE {
                for (column, value) in self.row(row as usize) {
                    if let Some((column, value)) = change(column, value) {
                        selected.push(column, value);
                    }
                }
            }
            selected.end_row();
        }
        selected
    }

    /// Every row, with each entry changed or dropped by `change`.
    pub fn filter_map(&self, change: impl FnMut(u32, f32) -> Option<(u32, f32)>) -> Self {
        self.select(0..self.rows() as u32, change)
    }

    /// Every row, with column `c` moved to `moved[c]`, or dropped where that is [`NONE`].
    pub fn renumbered(&self, moved: &[u32]) -> Self {
        self.filter_map(|column, value| {
            moved.get(column as usize).filter(|&&to| to != NONE).map(|&to| (to, value))
        })
    }

    /// The given rows over only the columns that they use, and the old number of each new column.
    pub fn compacted(&self, rows: Range<usize>) -> (Self, Vec<u32>) {
        let mut moved = foldhash::HashMap::default();
        let mut used = Vec::new();
        let compact = self.select(rows.map(|row| row as u32), |column, value| {
            let to = moved.entry(column).or_insert_with(|| {
                used.push(column);
                used.len() as u32 - 1
            });
            Some((*to, value))
        });
        (compact, used)
    }

    /// The transpose of a matrix of `width` columns.
    pub fn transposed(&self, width: usize) -> Self {
        let mut offsets = vec![0; width + 2];
        for &column in &self.columns {
            offsets[column as usize + 2] += 1;
        }
        for column in 2..offsets.len() {
            offsets[column] += offsets[column - 1];
        }
        // `offsets[c + 1]` is where column c starts; filling the column moves it to its end.
        let mut columns = vec![0; self.columns.len()];
        let mut values = vec![0.0; self.values.len()];
        for row in 0..self.rows() {
            for (column, value) in self.row(row) {
                let next = &mut offsets[column as usize + 1];
                columns[*next] = row as u32;
                if let Some(place) = values.get_mut(*next) {
                    *place = value;
                }
                *next += 1;
            }
        }
        offsets.pop();
        Self { offsets, columns, values }
    }
}

/// Whether `offsets` ascend from 0 to `total`.
pub(crate) fn are_offsets(offsets: &[usize], total: usize) -> bool {
    offsets.first() == Some(&0) && offsets.last() == Some(&total) && offsets.is_sorted()
}
