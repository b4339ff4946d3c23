//! Dense rows of scores, and the product of a sparse matrix with them.
//!
//! That one product turns weights into bundles' scores and those into tokens' scores, and with the
//! transposed matrices carries gradients back.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, f32x16};

pub use super::aligned::Aligned;
use super::simd::{LANES, prefetch, with_simd};
use crate::parallel;
use crate::store::Sparse;

/// The most vectors of one row that are summed in registers at a time.
const PANEL: usize = 4;
/// How many entries ahead a source row is fetched into the cache.
const LOOKAHEAD: usize = 64;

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
    let product = Product { matrix, out_pitch: out.len() / rows.len(), rows, source };
    macro_rules! run {
        ($vector:ident, $count:expr) => {
            with_simd!(simd => product.run::<_, $vector<_>, $count>(simd, out))
        };
    }
    match source.width {
        0..=4 => run!(f32x4, 1),
        5..=8 => run!(f32x8, 1),
        width => match panel(width) {
            1 => run!(f32x16, 1),
            2 => run!(f32x16, 2),
            3 => run!(f32x16, 3),
            _ => run!(f32x16, PANEL),
        },
    }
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

struct Product<'a> {
    matrix: &'a Sparse,
    rows: Range<usize>,
    source: Rows<'a>,
    out_pitch: usize,
}

impl Product<'_> {
    /// Works in panels of `K` vectors `V`.
    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>, const K: usize>(
        &self,
        simd: S,
        out: &mut [f32],
    ) {
        if self.matrix.values().is_empty() {
            self.sum_rows::<S, V, K, false>(simd, out);
        } else {
            self.sum_rows::<S, V, K, true>(simd, out);
        }
    }

    #[inline(always)]
    fn sum_rows<S: Simd, V: SimdFloat<S, Element = f32>, const K: usize, const VALUED: bool>(
        &self,
        simd: S,
        out: &mut [f32],
    ) {
        let Rows { floats, width, pitch } = self.source;
        let (span, pitch) = (K * V::LEN, pitch as u32 as usize);
        // Only panels of three or four vectors come more than once in a row.
        let panels = if K < 3 { 1 } else { width.div_ceil(span) };
        let offsets = &self.matrix.offsets()[self.rows.start..=self.rows.end];
        let columns = self.matrix.columns();
        let values = if VALUED { &self.matrix.values()[..columns.len()] } else { &[] };
        let (mut start, mut row_place) = (offsets[0], 0);
        for &end in &offsets[1..] {
            for first in (0..panels).map(|panel| panel * span) {
                // A source has no rows when no feature of the data is known.
                let floats = floats.get(first..).unwrap_or_default();
                let mut sums = [V::splat(simd, 0.0); K];
                for (entry, &column) in (start..).zip(&columns[start..end]) {
                    if V::LEN == LANES
                        && let Some(&later) = columns.get(entry + LOOKAHEAD)
                    {
                        (0..K).for_each(|k| prefetch(floats, later as usize * pitch + k * LANES));
                    }
                    let at = column as usize * pitch;
                    let floats = &floats[at..at + span];
                    for (k, sum) in sums.iter_mut().enumerate() {
                        let part = V::from_slice(simd, &floats[k * V::LEN..][..V::LEN]);
                        *sum = if VALUED { part.mul_add(values[entry], *sum) } else { part + *sum };
                    }
                }
                // In packed rows a whole vector spills into the next row, which is written later.
                for (k, sum) in sums.iter().enumerate() {
                    let at = row_place + first + k * V::LEN;
                    match out.get_mut(at..at + V::LEN) {
                        Some(place) => sum.store_slice(place),
                        None => store_what_fits(sum.to_array().as_ref(), out, at),
                    }
                }
            }
            (start, row_place) = (end, row_place + self.out_pitch);
        }
    }
}

#[cold]
fn store_what_fits(floats: &[f32], out: &mut [f32], at: usize) {
    out.iter_mut().skip(at).zip(floats).for_each(|(place, &float)| *place = float);
}
