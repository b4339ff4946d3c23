//! The products of a table of vectors with weights and, transposed, with gradients.
//!
//! A vector's values lie in the lanes, so that two labels waste no more than a hundred do. Both
//! products work on tiles of [`OUTCOMES`] labels, whose sums stay in registers.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::matrix::is_wide;
use super::rows::{Aligned, padded};
use super::simd::{LANES, prefetch, with_simd};
use crate::parallel;
use crate::store::Table;

/// The labels, or pairs of labels, in a tile.
const OUTCOMES: usize = 3;
/// The rows that the transposed product keeps in cache while it passes over them for each tile.
const STRETCH: usize = 24;

#[inline(always)]
fn wide<S: Simd>(_: S) -> bool {
    is_wide::<S>()
}

/// Starts to fetch the same lanes of a later row. A large table comes from memory on each pass,
/// mostly in its own order, but tiles read it in too many places for the processor to foresee.
#[inline(always)]
fn fetch_later_row(vector: &[[f32; LANES]], step: usize, rows_ahead: usize) {
    prefetch(vector.as_flattened(), (step + rows_ahead * vector.len()) * LANES);
}

fn rows_per_task(table: &Table) -> usize {
    ((1 << 18) / table.pitch()).max(256)
}

/// Writes `table[rows] × weights` to the padded rows of `out`, on all threads. `weights` fills in
/// the `width` weights of one of the table's columns, which start as zeros.
pub fn multiply(
    (table, rows): (&Table, &[u32]),
    width: usize,
    mut weights: impl FnMut(usize, &mut [f32]),
    out: &mut [f32],
) {
    let pitch = table.pitch();
    let mut transposed = Aligned::zeros(width.next_multiple_of(OUTCOMES) * pitch);
    let mut own = vec![0.0; width];
    for column in 0..table.width() {
        own.fill(0.0);
        weights(column, &mut own);
        transposed[column..].iter_mut().step_by(pitch).zip(&own).for_each(|(to, own)| *to = *own);
    }
    let size = rows_per_task(table);
    parallel::map(rows.chunks(size).zip(out.chunks_mut(size * padded(width))), |(rows, out)| {
        with_simd!(simd => match wide(simd) {
            true => forth::<_, 4>(simd, table, rows, &transposed, width, out),
            false => forth::<_, 2>(simd, table, rows, &transposed, width, out),
        });
    });
}

#[inline(always)]
fn forth<S: Simd, const R: usize>(
    simd: S,
    table: &Table,
    rows: &[u32],
    weights: &[f32],
    width: usize,
    out: &mut [f32],
) {
    let (steps, out_pitch) = (table.pitch() / LANES, padded(width));
    let weights = weights.as_chunks::<LANES>().0;
    for (rows, out) in rows.chunks(R).zip(out.chunks_mut(R * out_pitch)) {
        // A last tile that is short repeats a row.
        let vectors: [_; R] = std::array::from_fn(|r| {
            &table.padded_row(rows[r.min(rows.len() - 1)]).as_chunks::<LANES>().0[..steps]
        });
        for first in (0..width).step_by(OUTCOMES) {
            let weights: [_; OUTCOMES] =
                std::array::from_fn(|k| &weights[(first + k) * steps..][..steps]);
            let mut sums = [[f32x16::splat(simd, 0.0); OUTCOMES]; R];
            for step in 0..steps {
                for r in 0..R {
                    if first == 0 {
                        fetch_later_row(vectors[r], step, 2 * R);
                    }
                    let values = f32x16::load_array_ref(simd, &vectors[r][step]);
                    for k in 0..OUTCOMES {
                        let weights = f32x16::load_array_ref(simd, &weights[k][step]);
                        sums[r][k] = values.mul_add(weights, sums[r][k]);
                    }
                }
            }
            for (sums, out) in sums.into_iter().zip(out.chunks_mut(out_pitch)).take(rows.len()) {
                for (sum, out) in sums.into_iter().zip(&mut out[first..width]) {
                    *out = sum.reduce_sum();
                }
            }
        }
    }
}

/// Works out `table[rows]ᵀ × source` on all threads, for padded rows of `width` in `source`, and
/// hands `take` the result for each of the table's columns.
pub fn multiply_transposed(
    (table, rows): (&Table, &[u32]),
    width: usize,
    source: &[f32],
    mut take: impl FnMut(usize, &[f32]),
) {
    // A task's sums take no more room than its rows do.
    let (pitch, size) = (table.pitch(), rows_per_task(table).max(4 * width));
    let length = width.next_multiple_of(OUTCOMES) * pitch;
    let tasks = rows.chunks(size).zip(source.chunks(size * padded(width)));
    let parts = parallel::map(tasks, |(rows, source)| {
        let mut sums = Aligned::zeros(length);
        for (rows, source) in rows.chunks(STRETCH).zip(source.chunks(STRETCH * padded(width))) {
            let mut vectors = [&[][..]; STRETCH];
            for (vector, &row) in vectors.iter_mut().zip(rows) {
                *vector = table.padded_row(row).as_chunks::<LANES>().0;
            }
            let vectors = &vectors[..rows.len()];
            with_simd!(simd => {
                let done = match wide(simd) {
                    true => back::<_, 4>(simd, vectors, 0, source, width, &mut sums),
                    false => back::<_, 2>(simd, vectors, 0, source, width, &mut sums),
                };
                back::<_, 1>(simd, vectors, done, source, width, &mut sums);
            });
        }
        sums
    });
    let mut totals = vec![0.0; length];
    for part in parts {
        totals.iter_mut().zip(&*part).for_each(|(total, part)| *total += f64::from(*part));
    }
    let mut own = vec![0.0; width];
    for column in 0..table.width() {
        let totals = totals[column..].iter().step_by(pitch);
        own.iter_mut().zip(totals).for_each(|(own, total)| *own = *total as f32);
        take(column, &own);
    }
}

/// Adds to `sums` in tiles of `V` sets of lanes from `done` on, and gives how far whole tiles went.
#[inline(always)]
fn back<S: Simd, const V: usize>(
    simd: S,
    vectors: &[&[[f32; LANES]]],
    mut done: usize,
    source: &[f32],
    width: usize,
    sums: &mut [f32],
) -> usize {
    let (steps, sums) = (vectors[0].len(), sums.as_chunks_mut::<LANES>().0);
    while done + V <= steps {
        for first in (0..width).step_by(OUTCOMES) {
            // A last tile that is short repeats an outcome.
            let outcomes: [_; OUTCOMES] = std::array::from_fn(|k| (first + k).min(width - 1));
            let mut tile = [[f32x16::splat(simd, 0.0); V]; OUTCOMES];
            for (vector, factors) in vectors.iter().zip(source.chunks_exact(padded(width))) {
                if first == 0 {
                    (done..done + V).for_each(|step| fetch_later_row(vector, step, STRETCH));
                }
                let vector = &vector[done..done + V];
                for (tile, outcome) in tile.iter_mut().zip(outcomes) {
                    for (sum, values) in tile.iter_mut().zip(vector) {
                        *sum = f32x16::load_array_ref(simd, values).mul_add(factors[outcome], *sum);
                    }
                }
            }
            for (k, tile) in tile.into_iter().enumerate() {
                for (part, sum) in tile.into_iter().zip(&mut sums[(first + k) * steps + done..]) {
                    (part + f32x16::load_array_ref(simd, sum)).store_array(sum);
                }
            }
        }
        done += V;
    }
    done
}
