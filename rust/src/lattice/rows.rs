//! Dense rows of scores, and the product of a sparse matrix with them.
//!
//! That one product turns weights into bundles' scores and those into tokens' scores, and with the
//! transposed matrices carries gradients back.

use std::ops::{Deref, DerefMut, Range};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

use super::simd::{LANES, with_simd};
use crate::parallel;
use crate::store::Sparse;

/// The most vectors of one row that are summed in registers at a time.
const PANEL: usize = 4;

/// How many floats the kernels read for a row of `width`. Those past `width` mean nothing.
pub fn padded(width: usize) -> usize {
    match width {
        0..=4 => 4,
        5..=8 => 8,
        _ => width.next_multiple_of(LANES * panel(width)),
    }
}

fn panel(width: usize) -> usize {
    let vectors = width.div_ceil(LANES);
    vectors.div_ceil(vectors.div_ceil(PANEL))
}

/// Floats that start on a cache line.
#[derive(Default)]
pub struct Aligned {
    floats: Vec<f32>,
    used: Range<usize>,
}

impl Aligned {
    /// This many zeros.
    pub fn zeros(length: usize) -> Self {
        let floats = vec![0.0; length + LANES];
        let start = floats.as_ptr().align_offset(64).min(LANES);
        Self { floats, used: start..start + length }
    }

    /// The first `length` floats, whatever they hold, after making room for them.
    pub fn scratch(&mut self, length: usize) -> &mut [f32] {
        if self.len() < length {
            *self = Self::zeros(length);
        }
        &mut self[..length]
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.floats[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.floats[self.used.clone()]
    }
}

/// Rows of `width` floats, `pitch` apart. [`padded`]`(width)` floats can be read from each.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    floats: &'a [f32],
    width: usize,
    pitch: usize,
}

impl<'a> Rows<'a> {
    /// Rows that are each padded.
    pub fn padded(floats: &'a [f32], width: usize) -> Self {
        Self { floats, width, pitch: padded(width) }
    }

    /// Rows end to end, with padding after the last one only.
    pub fn packed(floats: &'a [f32], width: usize) -> Self {
        Self { floats, width, pitch: width }
    }

    /// The floats of a row that mean something.
    pub fn width(&self) -> usize {
        self.width
    }
}

/// Writes the given rows of `matrix × source` to `out`, spread evenly over it.
pub fn multiply(matrix: &Sparse, rows: Range<usize>, source: Rows, out: &mut [f32]) {
    if rows.is_empty() {
        return;
    }
    with_simd!(simd => match (padded(source.width), panel(source.width)) {
        (4, _) => product::<_, f32x4<_>, 1>(simd, matrix, rows, source, out),
        (8, _) => product::<_, f32x8<_>, 1>(simd, matrix, rows, source, out),
        (_, 1) => product::<_, f32x16<_>, 1>(simd, matrix, rows, source, out),
        (_, 2) => product::<_, f32x16<_>, 2>(simd, matrix, rows, source, out),
        (_, 3) => product::<_, f32x16<_>, 3>(simd, matrix, rows, source, out),
        _ => product::<_, f32x16<_>, PANEL>(simd, matrix, rows, source, out),
    });
}

/// Runs of a matrix's rows that are each worth a task, when its source has this `width`.
pub fn tasks(matrix: &Sparse, width: usize) -> Vec<Range<usize>> {
    parallel::runs(matrix.offsets(), (1 << 19) / padded(width).max(LANES))
}

/// All of `matrix × source`, on all threads, in rows that are `pitch` apart.
pub fn multiply_all(matrix: &Sparse, source: Rows, out: &mut [f32], pitch: usize) {
    let tasks = tasks(matrix, source.width);
    let parts = parallel::split(out, tasks.iter().map(|rows| rows.len() * pitch));
    parallel::map(tasks.iter().zip(parts), |(rows, out)| {
        multiply(matrix, rows.clone(), source, out)
    });
}

#[inline(always)]
fn product<S: Simd, V: SimdFloat<S, Element = f32>, const K: usize>(
    simd: S,
    matrix: &Sparse,
    rows: Range<usize>,
    source: Rows,
    out: &mut [f32],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let out_pitch = out.len() / rows.len();
            let span = K * V::LEN;
            let (columns, values) = (matrix.columns(), matrix.values());
            for (row, ends) in matrix.offsets()[rows.start..=rows.end].windows(2).enumerate() {
                let entries = ends[0]..ends[1];
                let mut first = 0;
                while first < source.width {
                    let mut sums = [V::splat(simd, 0.0); K];
                    if values.is_empty() {
                        for &column in &columns[entries.clone()] {
                            let at = column as usize * source.pitch + first;
                            let floats = &source.floats[at..at + span];
                            for (k, sum) in sums.iter_mut().enumerate() {
                                *sum += V::from_slice(simd, &floats[k * V::LEN..][..V::LEN]);
                            }
                        }
                    } else {
                        let values = &values[entries.clone()];
                        for (&column, &value) in columns[entries.clone()].iter().zip(values) {
                            let at = column as usize * source.pitch + first;
                            let floats = &source.floats[at..at + span];
                            for (k, sum) in sums.iter_mut().enumerate() {
                                let part = V::from_slice(simd, &floats[k * V::LEN..][..V::LEN]);
                                *sum = part.mul_add(value, *sum);
                            }
                        }
                    }
                    // In packed rows a whole vector spills into the next row, which is written later.
                    for (k, sum) in sums.into_iter().enumerate() {
                        let at = row * out_pitch + first + k * V::LEN;
                        match out.get_mut(at..at + V::LEN) {
                            Some(place) => sum.store_slice(place),
                            None => store_what_fits(sum.to_array().as_ref(), out, at),
                        }
                    }
                    first += span;
                }
            }
        },
    );
}

#[cold]
fn store_what_fits(floats: &[f32], out: &mut [f32], at: usize) {
    out.iter_mut().skip(at).zip(floats).for_each(|(place, &float)| *place = float);
}
