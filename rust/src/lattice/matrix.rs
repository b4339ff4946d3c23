//! Small matrix routines on vectors of lanes.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use super::rows::padded;
use super::simd::{LANES, Lanes};

/// Turns sixteen padded rows of `width` into one vector for each column, four columns at a time.
#[inline(always)]
pub(super) fn rows_to_lanes<S: Simd>(simd: S, rows: &[f32], width: usize, lanes: &mut [Lanes]) {
    let pitch = padded(width) / 4;
    let quads = &rows.as_chunks::<4>().0[..LANES * pitch];
    for (quad, columns) in lanes.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut groups = [f32x16::splat(simd, 0.0); 4];
        for (group, vector) in groups.iter_mut().enumerate() {
            let at = 4 * group * pitch + quad;
            let a = f32x4::load_array_ref(simd, &quads[at]);
            let b = f32x4::load_array_ref(simd, &quads[at + pitch]);
            let c = f32x4::load_array_ref(simd, &quads[at + 2 * pitch]);
            let d = f32x4::load_array_ref(simd, &quads[at + 3 * pitch]);
            *vector = a.combine(b).combine(c.combine(d));
        }
        let (even_low, odd_low) = groups[0].deinterleave(groups[1]);
        let (even_high, odd_high) = groups[2].deinterleave(groups[3]);
        let (first, third) = even_low.deinterleave(even_high);
        let (second, fourth) = odd_low.deinterleave(odd_high);
        columns[0].store(first);
        columns[1].store(second);
        columns[2].store(third);
        columns[3].store(fourth);
    }
}

/// The inverse of [`rows_to_lanes`].
#[inline(always)]
pub(super) fn lanes_to_rows<S: Simd>(simd: S, lanes: &[Lanes], width: usize, rows: &mut [f32]) {
    let pitch = padded(width) / 4;
    let quads = &mut rows.as_chunks_mut::<4>().0[..LANES * pitch];
    for (quad, columns) in lanes.as_chunks::<4>().0.iter().enumerate() {
        let (even_low, even_high) = columns[0].load(simd).interleave(columns[2].load(simd));
        let (odd_low, odd_high) = columns[1].load(simd).interleave(columns[3].load(simd));
        let (first, second) = even_low.interleave(odd_low);
        let (third, fourth) = even_high.interleave(odd_high);
        for (group, vector) in [first, second, third, fourth].iter().enumerate() {
            let at = 4 * group * pitch + quad;
            let (low, high) = vector.split();
            let ((a, b), (c, d)) = (low.split(), high.split());
            a.store_array(&mut quads[at]);
            b.store_array(&mut quads[at + pitch]);
            c.store_array(&mut quads[at + 2 * pitch]);
            d.store_array(&mut quads[at + 3 * pitch]);
        }
    }
}

/// Whether there are 32 registers of sixteen floats, so that large tiles do not spill.
#[inline(always)]
pub(super) fn is_wide<S: Simd>() -> bool {
    S::f32s::LEN == LANES
}

/// `out[j] = Σ_i vector[i] · matrix[i][j]`, with one padded `matrix` for all lanes.
/// The length of `out` is a multiple of 4.
#[inline(always)]
pub(super) fn times_shared<S: Simd>(simd: S, vector: &[Lanes], matrix: &[f32], out: &mut [Lanes]) {
    let pitch = padded(vector.len());
    let mut done = 0;
    if is_wide::<S>() {
        for tile in out.as_chunks_mut::<12>().0 {
            times_tile(simd, vector, &matrix[done..], pitch, tile);
            done += 12;
        }
    }
    for tile in out[done..].as_chunks_mut::<4>().0 {
        times_tile(simd, vector, &matrix[done..], pitch, tile);
        done += 4;
    }
}

#[inline(always)]
fn times_tile<S: Simd, const K: usize>(
    simd: S,
    vector: &[Lanes],
    matrix: &[f32],
    pitch: usize,
    out: &mut [Lanes; K],
) {
    let mut sums = [f32x16::splat(simd, 0.0); K];
    for (i, factor) in vector.iter().enumerate() {
        let (factor, row) = (factor.load(simd), &matrix[i * pitch..i * pitch + K]);
        for k in 0..K {
            sums[k] = factor.mul_add(row[k], sums[k]);
        }
    }
    for k in 0..K {
        out[k].store(sums[k]);
    }
}

/// `out[j] = Σ_i vector[i] · matrix[i · pitches.0 + j · pitches.1]`, with a matrix in each lane.
#[inline(always)]
pub(super) fn times_own<S: Simd>(
    simd: S,
    vector: &[Lanes],
    matrix: &[Lanes],
    pitches: (usize, usize),
    out: &mut [Lanes],
) {
    for (j, out) in out[..vector.len()].iter_mut().enumerate() {
        let mut sum = f32x16::splat(simd, 0.0);
        for (i, factor) in vector.iter().enumerate() {
            sum = factor.load(simd).mul_add(matrix[i * pitches.0 + j * pitches.1].load(simd), sum);
        }
        out.store(sum);
    }
}

/// `out[i][j] = Σ_t Σ_lanes left[t][i] · right[t][j]`. A step has `pitch` vectors, a multiple of
/// 4, and `out` is `pitch × pitch`.
#[inline(always)]
pub(super) fn outer_sums<S: Simd>(
    simd: S,
    left: &[Lanes],
    right: &[Lanes],
    pitch: usize,
    out: &mut [f64],
) {
    // Stretches of steps keep the operands in cache and the sums short.
    let stretch = 128 * pitch;
    for (left, right) in left.chunks(stretch).zip(right.chunks(stretch)) {
        if is_wide::<S>() {
            outer_tiles::<S, 4>(simd, left, right, pitch, out);
        } else {
            outer_tiles::<S, 2>(simd, left, right, pitch, out);
        }
    }
}

#[inline(always)]
fn outer_tiles<S: Simd, const K: usize>(
    simd: S,
    left: &[Lanes],
    right: &[Lanes],
    pitch: usize,
    out: &mut [f64],
) {
    for i in (0..pitch).step_by(K) {
        for j in (0..pitch).step_by(K) {
            let mut sums = [[f32x16::splat(simd, 0.0); K]; K];
            for (left, right) in left.chunks_exact(pitch).zip(right.chunks_exact(pitch)) {
                let (left, right) = (&left[i..i + K], &right[j..j + K]);
                for a in 0..K {
                    for b in 0..K {
                        sums[a][b] = left[a].load(simd).mul_add(right[b].load(simd), sums[a][b]);
                    }
                }
            }
            for a in 0..K {
                for b in 0..K {
                    out[(i + a) * pitch + j + b] += f64::from(sums[a][b].reduce_sum());
                }
            }
        }
    }
}

/// `out = vector × matrix`, whose rows are as long as `out`: a multiple of 4.
#[inline(always)]
pub(super) fn times_doubles(vector: &[f64], matrix: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    for (&factor, row) in vector.iter().zip(matrix.chunks_exact(out.len())) {
        for (out, row) in out.as_chunks_mut::<4>().0.iter_mut().zip(row.as_chunks::<4>().0) {
            *out = std::array::from_fn(|at| out[at] + factor * row[at]);
        }
    }
}
