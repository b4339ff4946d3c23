//! Buffers for the kernels.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::simd::{LANES, Lanes};

/// The bytes in a huge page.
const HUGE_PAGE: usize = 2 << 20;

enum Memory {
    Heap(Vec<Lanes>),
    Mapped(MmapMut),
}

/// Floats that start on a cache line. Large buffers are read at random, and lie on huge pages where
/// the system has them, which saves most address translations.
pub struct Aligned {
    memory: Memory,
    length: usize,
}

impl Default for Aligned {
    fn default() -> Self {
        Self::zeros(0)
    }
}

impl Aligned {
    /// This many zeros.
    pub fn zeros(length: usize) -> Self {
        let bytes = length * size_of::<f32>();
        let mapped =
            (2 * bytes >= HUGE_PAGE).then(|| MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE)));
        let memory = match mapped {
            Some(Ok(map)) => {
                // This is only advice: without it the buffer works all the same.
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                Memory::Mapped(map)
            }
            _ => Memory::Heap(vec![Lanes::default(); length.div_ceil(LANES)]),
        };
        Self { memory, length }
    }

    /// The first `length` floats, whatever they hold, after making room for them.
    pub fn scratch(&mut self, length: usize) -> &mut [f32] {
        if self.length < length {
            *self = Self::zeros(length);
        }
        &mut self[..length]
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        match &self.memory {
            Memory::Heap(lanes) => &bytemuck::cast_slice(lanes)[..self.length],
            Memory::Mapped(bytes) => &bytemuck::cast_slice(bytes)[..self.length],
        }
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        match &mut self.memory {
            Memory::Heap(lanes) => &mut bytemuck::cast_slice_mut(lanes)[..self.length],
            Memory::Mapped(bytes) => &mut bytemuck::cast_slice_mut(bytes)[..self.length],
        }
    }
}
