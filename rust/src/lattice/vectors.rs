//! Arithmetic on the optimiser's long vectors. Slices have one length, a multiple of [`LANES`].

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i32x16};

use super::simd::{LANES, with_simd};

/// A vector this small is zero; the products of its scale would be denormal.
const NEGLIGIBLE: f32 = 1e-20;

#[inline(always)]
fn widen<S: Simd>(simd: S, shorts: &[i16; LANES]) -> f32x16<S> {
    let (low, high) = i16x16::load_array_ref(simd, shorts).widen();
    low.combine(high).to_float()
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
            for (sums, vector) in sums.iter_mut().zip([widen(simd, first), widen(simd, second)]) {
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
