//! Random numbers as a pure function of a seed and an index.
//!
//! Model files store seeds in place of what was drawn from them, so these functions are part of
//! the file format and never change.

/// The `index`th 64-bit number of the stream `seed`: SplitMix64, started at a scrambled seed.
#[inline]
pub fn bits(seed: u64, index: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    scramble(scramble(seed).wrapping_add(GOLDEN_RATIO.wrapping_mul(index.wrapping_add(1))))
}

#[inline]
fn scramble(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// Uniform on `[0, 1)`.
#[inline]
pub fn uniform(seed: u64, index: u64) -> f32 {
    (bits(seed, index) >> 40) as f32 / (1 << 24) as f32
}

/// Uniform on `0..bound`.
#[inline]
pub fn below(seed: u64, index: u64, bound: usize) -> usize {
    ((u128::from(bits(seed, index)) * bound as u128) >> 64) as usize
}

/// Puts `items` in random order.
pub fn shuffle<T>(seed: u64, items: &mut [T]) {
    for last in (1..items.len()).rev() {
        items.swap(last, below(seed, last as u64, last + 1));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn seed_zero_is_the_published_splitmix64_stream() {
        assert_eq!(super::bits(0, 0), 0xe220_a839_7b1d_cdaf);
        assert_eq!(super::bits(0, 1), 0x6e78_9e6a_a1b9_65f4);
    }
}
