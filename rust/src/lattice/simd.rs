//! The choice of vector instructions, and the few routines that everything else is made of.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u32x16};

/// The number of floats that are worked on at once, whatever the processor.
pub const LANES: usize = 16;

/// The most terms that a lane adds up in single precision, before its sum goes into a double.
pub(super) const SHORT_SUM: usize = 1024;

/// The best instructions of this processor, unless `POLYCRF_SIMD` is `avx2` or `baseline`.
pub(super) static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    match std::env::var("POLYCRF_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
});

/// Compiles an expression for each instruction set, and runs the chosen one.
macro_rules! with_simd {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(*$crate::lattice::simd::LEVEL, $simd => $work)
    };
}
pub(super) use with_simd;

/// Runs a plain loop with the widest instructions. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    with_simd!(_ => work())
}

/// One float for each lane, in one cache line.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

/// `e^x` for `x` in `[-87, 0]`, with a relative error under 3e-7, and exact at 0.
///
/// `x = n ln 2 + r` with `|r| ≤ ln 2 / 2`; `e^r` is its Taylor polynomial of degree 6.
#[inline(always)]
pub(super) fn exp<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    // Adding 1.5 · 2²³ rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first so short that its product with n is exact.
    const LN2_HIGH: f32 = 355.0 / 512.0;
    const LN2_LOW: f32 = (std::f64::consts::LN_2 - LN2_HIGH as f64) as f32;
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN2_LOW, n.mul_add(-LN2_HIGH, x));
    let mut polynomial = f32x16::splat(simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        polynomial = polynomial.mul_add(r, coefficient);
    }
    (polynomial.bitcast::<u32x16<S>>() + (rounded.bitcast::<u32x16<S>>() << 23)).bitcast()
}

/// Asks the processor to fetch `floats[index]` into its cache, if it knows how.
#[inline(always)]
pub(super) fn prefetch(floats: &[f32], index: usize) {
    let _address = floats.as_ptr().wrapping_add(index);
    // SAFETY: every x86-64 processor has this instruction. It is a hint that reads nothing and
    // cannot fault, whatever the address.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_keeps_its_error_bound() {
        for step in 0..87_000 {
            let x = step as f32 * -0.001;
            let ours = with_simd!(simd => exp(simd, f32x16::splat(simd, x))[0]);
            assert!((f64::from(ours) / f64::from(x).exp() - 1.0).abs() < 3e-7, "at {x}");
        }
    }
}
