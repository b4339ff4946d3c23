//! Vectors in training. Each distinct one is a bundle, whose row is dense.

use std::sync::Arc;

use super::design::Column;
use crate::NONE;
use crate::lattice::dense::{multiply, multiply_transposed};
use crate::lattice::rows::padded;
use crate::store::{Table, Vectors};

/// Consecutive bundles that are rows of a table. Their sparse rows are empty.
pub struct Dense {
    table: Arc<Table>,
    /// The design's column for each of the table's, or [`NONE`].
    pub columns: Vec<u32>,
    /// The first bundle.
    first: usize,
    /// Each bundle's row in the table, ascending.
    rows: Vec<u32>,
}

impl Dense {
    /// The vectors that these tokens have. Its columns are still the store's features.
    pub fn new(vectors: &Vectors, tokens: &[u32]) -> Self {
        let mut is_used = vec![false; vectors.table.rows()];
        let rows = tokens.iter().filter_map(|&token| vectors.rows.get(token as usize));
        rows.filter(|&&row| row != NONE).for_each(|&row| is_used[row as usize] = true);
        let rows = (0..).zip(is_used).filter_map(|(row, is_used)| is_used.then_some(row)).collect();
        Self { table: vectors.table.clone(), columns: vectors.features.clone(), first: 0, rows }
    }

    /// The number of bundles.
    pub fn bundles(&self) -> usize {
        self.rows.len()
    }

    /// The columns that are used, with the largest size of their values.
    pub fn largest(&self) -> impl Iterator<Item = (u32, f32)> {
        let mut largest = vec![0.0f32; self.table.width()];
        for &row in &self.rows {
            let values = largest.iter_mut().zip(self.table.row(row));
            values.for_each(|(largest, value)| *largest = largest.max(value.abs()));
        }
        self.columns.iter().copied().zip(largest).filter(|&(column, _)| column != NONE)
    }

    /// Numbers the features by `column_of` and the bundles from `first`, and gives the bundle of
    /// each of the table's rows.
    pub fn place(&mut self, column_of: &[u32], first: usize) -> Vec<u32> {
        for column in self.columns.iter_mut().filter(|column| **column != NONE) {
            *column = column_of[*column as usize];
        }
        self.first = first;
        let mut bundle_of = vec![NONE; self.table.rows()];
        (first as u32..)
            .zip(&self.rows)
            .for_each(|(bundle, &row)| bundle_of[row as usize] = bundle);
        bundle_of
    }

    /// The part that is among the ascending `bundles`, numbered by its place there.
    pub fn within(&self, bundles: &[u32]) -> Self {
        let [first, end] = [self.first, self.first + self.bundles()]
            .map(|edge| bundles.partition_point(|&bundle| (bundle as usize) < edge));
        let rows = bundles[first..end].iter().map(|&at| self.rows[at as usize - self.first]);
        Self {
            table: self.table.clone(),
            columns: self.columns.clone(),
            first,
            rows: rows.collect(),
        }
    }

    /// Writes these bundles' scores among the padded rows of `bundles`. The `width` weights of
    /// each of `columns` are `pitch` apart.
    pub fn score(
        &self,
        columns: &[Column],
        (weights, pitch): (&[f32], usize),
        width: usize,
        bundles: &mut [f32],
    ) {
        let scaled = |at: usize, out: &mut [f32]| {
            if let Some(column) = columns.get(self.columns[at] as usize) {
                let own = &weights[self.columns[at] as usize * pitch..];
                out.iter_mut().zip(own).for_each(|(out, weight)| *out = weight * column.scale());
            }
        };
        let out = &mut bundles[self.first * padded(width)..];
        multiply((&self.table, &self.rows), width, scaled, out);
    }

    /// From the gradient by all bundles' scores, gives `add` a place in `self.columns`, that
    /// column's scale, and the gradient by its weights before scaling.
    pub fn carry_back(
        &self,
        columns: &[Column],
        width: usize,
        bundles: &[f32],
        mut add: impl FnMut(usize, f32, &[f32]),
    ) {
        let source = &bundles[self.first * padded(width)..];
        multiply_transposed((&self.table, &self.rows), width, source, |at, gradient| {
            if let Some(column) = columns.get(self.columns[at] as usize) {
                add(at, column.scale(), gradient);
            }
        });
    }

    /// How much each used column was seen with each of `width` outcomes, by its place in the
    /// `columns × width` weights: `Σ count · max(|value|, least)` over the bundles' `counts`.
    pub fn sizes(&self, counts: &[f32], width: usize, least: f32) -> Vec<(usize, f32)> {
        let mut sums = vec![vec![0.0; self.columns.len()]; width];
        let counts = counts[self.first * padded(width)..].chunks_exact(padded(width));
        for (&row, counts) in self.rows.iter().zip(counts) {
            for (sums, count) in sums.iter_mut().zip(counts).filter(|(_, count)| **count > 0.0) {
                let values = sums.iter_mut().zip(self.table.row(row));
                values.for_each(|(sum, value)| *sum += count * value.abs().max(least));
            }
        }
        let places = sums.into_iter().enumerate().flat_map(|(outcome, sums)| {
            let used = self.columns.iter().zip(sums).filter(|&(&column, _)| column != NONE);
            used.map(move |(&column, sum)| (column as usize * width + outcome, sum))
        });
        places.collect()
    }
}
