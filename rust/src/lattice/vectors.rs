//! Arithmetic on the optimiser's long vectors. Slices have one length, a multiple of [`LANES`].

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i32x16};

use super::simd::{LANES, with_simd};

/// A smaller number is zero; its square would be denormal.
const NEGLIGIBLE: f32 = 1e-18;

#[inline(always)]
fn widen<S: Simd>(simd: S, shorts: &[i16; LANES]) -> f32x16<S> {
    let (low, high) = i16x16::load_array_ref(simd, shorts).widen();
    low.combine(high).to_float()
}

#[inline(always)]
fn load<S: Simd>(simd: S, floats: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &floats[at..at + LANES])
}

/// Turns the step in `x` into the point that it leads to from `point`. With `in_orthant`, a
/// parameter stops at zero, and leaves zero only down the `slope`. With `downhill`, none moves up
/// the slope. Gives `slope · (x - point)`.
pub fn take_step(
    x: &mut [f32],
    point: &[f32],
    slope: &[f32],
    [in_orthant, downhill]: [bool; 2],
) -> f64 {
    with_simd!(simd => {
        let zero = f32x16::splat(simd, 0.0);
        let mut promised = zero;
        for at in (0..x.len()).step_by(LANES) {
            let (point, slope) = (load(simd, point, at), load(simd, slope, at));
            let mut step = load(simd, x, at);
            if downhill {
                step = (step * slope).simd_lt(0.0).select(step, zero);
            }
            let mut next = point + step;
            if in_orthant {
                let orthant = point.simd_eq(0.0).select(-slope, point);
                next = (next * orthant).simd_gt(0.0).select(next, zero);
            }
            promised = (next - point).mul_add(slope, promised);
            next.store_slice(&mut x[at..at + LANES]);
        }
        promised.reduce_sum().into()
    })
}

/// `Σ l1 |x| + Σ l2 x²`; `l1` may be empty.
pub fn penalty(x: &[f32], l1: &[f32], l2: &[f32]) -> f64 {
    with_simd!(simd => {
        let mut sum = f32x16::splat(simd, 0.0);
        for at in (0..x.len()).step_by(LANES) {
            let size = load(simd, x, at).abs();
            let per_unit = load(simd, l2, at) * size;
            sum = size.mul_add(if l1.is_empty() { per_unit } else { per_unit + load(simd, l1, at) }, sum);
        }
        sum.reduce_sum().into()
    })
}

/// Moves `point` to `x`, and `gradient` to `raw + 2 l2 x`, and writes the changes to `s` and `y`.
/// With `skip_zeros`, a parameter that stays at zero has no part in `y`.
pub fn advance(
    [x, raw, l2]: [&[f32]; 3],
    [point, gradient, s, y]: [&mut [f32]; 4],
    skip_zeros: bool,
) {
    with_simd!(simd => {
        let zero = f32x16::splat(simd, 0.0);
        for at in (0..x.len()).step_by(LANES) {
            let (next, last) = (load(simd, x, at), load(simd, point, at));
            let smooth = (load(simd, l2, at) * 2.0).mul_add(next, load(simd, raw, at));
            let smooth = smooth.abs().simd_lt(NEGLIGIBLE).select(zero, smooth);
            let mut change = smooth - load(simd, gradient, at);
            if skip_zeros {
                change = (next.abs() + last.abs()).simd_eq(0.0).select(zero, change);
            }
            (next - last).store_slice(&mut s[at..at + LANES]);
            change.store_slice(&mut y[at..at + LANES]);
            next.store_slice(&mut point[at..at + LANES]);
            smooth.store_slice(&mut gradient[at..at + LANES]);
        }
    });
}

/// Writes the smallest subgradient of an objective with this smooth `gradient` and `Σ l1 |x|`.
pub fn pseudo_gradient(out: &mut [f32], x: &[f32], gradient: &[f32], l1: &[f32]) {
    with_simd!(simd => for at in (0..out.len()).step_by(LANES) {
        let (x, smooth, l1) = (load(simd, x, at), load(simd, gradient, at), load(simd, l1, at));
        let at_zero = (smooth + l1).min(0.0) + (smooth - l1).max(0.0);
        x.simd_eq(0.0).select(at_zero, smooth + l1.copysign(x)).store_slice(&mut out[at..at + LANES]);
    });
}

/// `a · b`.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    with_simd!(simd => {
        let (mut sum, mut other) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
            (sum, other) = (other, f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sum));
        }
        f64::from((sum + other).reduce_sum())
    })
}

/// `[v · a, v · b]` for each of two vectors `v`.
pub fn dots(vectors: [&[i16]; 2], a: &[i16], b: &[f32]) -> [[f64; 2]; 2] {
    with_simd!(simd => {
        let mut sums = [[f32x16::splat(simd, 0.0); 2]; 2];
        let pairs = vectors[0].as_chunks().0.iter().zip(vectors[1].as_chunks().0);
        for ((first, second), (a, b)) in pairs.zip(a.as_chunks().0.iter().zip(b.as_chunks().0)) {
            let (a, b) = (widen(simd, a), f32x16::load_array_ref(simd, b));
            for (sums, vector) in sums.iter_mut().zip(&[widen(simd, first), widen(simd, second)]) {
                *sums = [vector.mul_add(a, sums[0]), vector.mul_add(b, sums[1])];
            }
        }
        let mut products = [[0.0; 2]; 2];
        for (product, sum) in products.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *product = sum.reduce_sum().into();
        }
        products
    })
}

/// `sum = Σ coefficient · vector`, over `first` and `terms`.
pub fn combine(sum: &mut [f32], first: (f32, &[f32]), terms: &[(f32, &[i16])]) {
    with_simd!(simd => {
        for (at, (sum, floats)) in sum.as_chunks_mut().0.iter_mut().zip(first.1.as_chunks().0).enumerate() {
            let mut total = f32x16::load_array_ref(simd, floats) * first.0;
            for &(coefficient, vector) in terms {
                total = widen(simd, &vector.as_chunks().0[at]).mul_add(coefficient, total);
            }
            total.store_array(sum);
        }
    });
}

/// Rounds `floats` to 16-bit multiples of a scale, and gives the scale.
pub fn compress(floats: &[f32], shorts: &mut [i16]) -> f32 {
    with_simd!(simd => {
        let mut largest = f32x16::splat(simd, NEGLIGIBLE);
        for floats in floats.as_chunks().0 {
            largest = largest.max(f32x16::load_array_ref(simd, floats).abs());
        }
        let scale = largest.reduce_max() / f32::from(i16::MAX);
        for (floats, shorts) in floats.as_chunks().0.iter().zip(shorts.as_chunks_mut().0) {
            let rounded = (f32x16::load_array_ref(simd, floats) * scale.recip()).round_ties_even();
            let (low, high) = rounded.to_int::<i32x16<_>>().split();
            low.saturating_narrow(high).store_array(shorts);
        }
        scale
    })
}
