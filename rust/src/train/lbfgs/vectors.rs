//! The long vectors of L-BFGS, and the two passes over them that an iteration makes.

use super::curvature::Direction;
use crate::lattice::LANES;
use crate::lattice::rows::Aligned;
use crate::lattice::vectors::{self, combine, compress, dot, dots};
use crate::parallel;
use crate::train::Penalty;

/// The parameters in a task: not a power of 2, so that vectors do not share cache sets.
const CHUNK: usize = 130 * LANES;

/// Every vector's part for one run of parameters.
struct Chunk<'a> {
    /// The accepted point.
    point: &'a mut [f32],
    /// The gradient there, with the L2 penalty.
    gradient: &'a mut [f32],
    l2: &'a mut [f32],
    /// Empty without L1, like the next.
    l1: &'a mut [f32],
    pseudo_gradient: &'a mut [f32],
    /// `s` and then `y`, for each memory.
    history: &'a mut [i16],
    /// What each vector of `history` is multiplied by.
    scales: &'a mut [f32],
}

/// All long vectors, chunk by chunk, so that a task works on one stretch of memory.
pub struct Vectors {
    floats: Aligned,
    scales: Vec<f32>,
    memories: usize,
    /// The floats for each parameter.
    count: usize,
    has_l1: bool,
}

impl Vectors {
    /// The length of all vectors together, for each parameter. A memory's `s` and `y` share a float.
    pub fn floats_per_parameter(memories: usize, has_l1: bool) -> usize {
        memories + if has_l1 { 5 } else { 3 }
    }

    pub fn new(penalty: &Penalty, memories: usize) -> Self {
        let has_l1 = !penalty.l1.is_empty();
        let count = Self::floats_per_parameter(memories, has_l1);
        let scales = vec![0.0; 2 * memories * penalty.l2.len().div_ceil(CHUNK)];
        let mut vectors = Self {
            floats: Aligned::zeros(count * penalty.l2.len()),
            scales,
            memories,
            count,
            has_l1,
        };
        parallel::map(vectors.chunks().enumerate(), |(at, chunk)| {
            for (part, whole) in [(chunk.l1, &penalty.l1), (chunk.l2, &penalty.l2)] {
                part.copy_from_slice(whole.chunks(CHUNK).nth(at).unwrap_or_default());
            }
        });
        vectors
    }

    /// The penalty at `x`.
    pub fn penalty(&mut self, x: &[f32]) -> f64 {
        self.chunks().zip(x.chunks(CHUNK)).map(|(chunk, x)| chunk.penalty(x)).sum()
    }

    /// Writes the accepted point to `x`.
    pub fn write_point(&mut self, x: &mut [f32]) {
        x.chunks_mut(CHUNK)
            .zip(self.chunks())
            .for_each(|(x, chunk)| x.copy_from_slice(chunk.point));
    }

    /// Writes the point at `step` along `direction` to `x`, and gives its penalty and the change
    /// that the slope promises there.
    pub fn try_step(&mut self, direction: &Direction, step: f64, x: &mut [f32]) -> [f64; 2] {
        let tasks = self.chunks().zip(x.chunks_mut(CHUNK));
        let parts = parallel::map(tasks, |(chunk, x)| chunk.try_step(direction, step, x));
        parts.into_iter().fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]])
    }

    /// Moves to `x`, where the loss has the gradient `raw`, and keeps the step in the last of
    /// `memories`. Gives `[x·x, g·g]`, and for each memory `[s·y_new, s·g]` and `[y·y_new, y·g]`.
    pub fn accept(&mut self, x: &[f32], raw: &[f32], memories: &[usize]) -> Vec<[f64; 2]> {
        let tasks = self.chunks().zip(x.chunks(CHUNK)).zip(raw.chunks(CHUNK));
        let mut products = vec![[0.0; 2]; 1 + 2 * memories.len()];
        for part in parallel::map(tasks, |((mut chunk, x), raw)| chunk.accept(x, raw, memories)) {
            let sums = products.as_flattened_mut().iter_mut();
            sums.zip(part.as_flattened()).for_each(|(sum, part)| *sum += part);
        }
        products
    }

    fn chunks(&mut self) -> impl Iterator<Item = Chunk<'_>> {
        self.floats
            .chunks_mut(self.count * CHUNK)
            .zip(self.scales.chunks_mut(2 * self.memories))
            .map(|(floats, scales)| {
                let length = floats.len() / self.count;
                let under_l1 = if self.has_l1 { length } else { 0 };
                let (point, rest) = floats.split_at_mut(length);
                let (gradient, rest) = rest.split_at_mut(length);
                let (l2, rest) = rest.split_at_mut(length);
                let (l1, rest) = rest.split_at_mut(under_l1);
                let (pseudo_gradient, history) = rest.split_at_mut(under_l1);
                Chunk {
                    point,
                    gradient,
                    l2,
                    l1,
                    pseudo_gradient,
                    history: bytemuck::cast_slice_mut(history),
                    scales,
                }
            })
    }
}

impl Chunk<'_> {
    fn slope(&self) -> &[f32] {
        if self.l1.is_empty() { self.gradient } else { self.pseudo_gradient }
    }

    /// A memory's `s` and `y`, each with its scale.
    fn memory(&self, memory: usize) -> [(f64, &[i16]); 2] {
        let length = self.point.len();
        [2 * memory, 2 * memory + 1]
            .map(|at| (self.scales[at].into(), &self.history[at * length..][..length]))
    }

    /// This chunk's part of [`Vectors::try_step`].
    fn try_step(&self, direction: &Direction, step: f64, x: &mut [f32]) -> [f64; 2] {
        let slope = self.slope();
        let terms = direction.memories.iter().flat_map(|&(memory, of_s, of_y)| {
            let [(s_scale, s), (y_scale, y)] = self.memory(memory);
            [((step * of_s * s_scale) as f32, s), ((step * of_y * y_scale) as f32, y)]
        });
        combine(x, ((step * direction.gradient) as f32, slope), &terms.collect::<Vec<_>>());
        let promised =
            vectors::take_step(x, self.point, slope, [!self.l1.is_empty(), direction.downhill]);
        [self.penalty(x), promised]
    }

    fn penalty(&self, x: &[f32]) -> f64 {
        vectors::penalty(x, self.l1, self.l2)
    }

    /// This chunk's part of [`Vectors::accept`].
    fn accept(&mut self, x: &[f32], raw: &[f32], memories: &[usize]) -> Vec<[f64; 2]> {
        let (length, newest) = (x.len(), memories[memories.len() - 1]);
        let (mut s, mut y) = ([0.0; CHUNK], [0.0; CHUNK]);
        let (s, y) = (&mut s[..length], &mut y[..length]);
        // A parameter that L1 holds at zero is outside the space being searched.
        vectors::advance([x, raw, self.l2], [self.point, self.gradient, s, y], !self.l1.is_empty());
        vectors::pseudo_gradient(self.pseudo_gradient, x, self.gradient, self.l1);
        for (at, vector) in [(2 * newest, s), (2 * newest + 1, y)] {
            self.scales[at] = compress(vector, &mut self.history[at * length..][..length]);
        }
        let (slope, [_, (new_scale, new_y)]) = (self.slope(), self.memory(newest));
        let mut products = Vec::with_capacity(1 + 2 * memories.len());
        products.push([dot(x, x), dot(slope, slope)]);
        for &memory in memories {
            let [(s_scale, s), (y_scale, y)] = self.memory(memory);
            for (scale, [with_new, with_slope]) in
                [s_scale, y_scale].into_iter().zip(dots([s, y], new_y, slope))
            {
                products.push([scale * new_scale * with_new, scale * with_slope]);
            }
        }
        products
    }
}
