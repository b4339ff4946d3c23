//! L-BFGS (Nocedal 1980), and OWL-QN (Andrew and Gao 2007) under an L1 penalty.
//!
//! The vectors are as costly as the gradient, so an iteration reads them only twice. The direction
//! is a combination of the gradient `g` and the remembered steps `s_i` and gradient changes `y_i`;
//! the two-loop recursion finds its coefficients from their dot products alone. One pass takes
//! those products, and one forms the combination and the next point. `s_i` and `y_i` only shape
//! the direction, so they are kept in 16 bits, with a scale for each chunk.
//!
//! Under L1, `g` is the pseudo-gradient, and no parameter crosses zero within a step. While the
//! objective falls fast, a step also drops its parts that lead uphill, as in the paper, which saves
//! hundreds of iterations on text. Near the optimum that only slows it, and so it ends.

use std::collections::VecDeque;

use super::job::Settings;
use super::problem::Penalty;
use super::{Iteration, Stop};
use crate::lattice::LANES;
use crate::lattice::rows::Aligned;
use crate::lattice::vectors::{self, combine, compress, dot, dots};
use crate::{Result, parallel};

/// The parameters in a task: not a power of 2, so that vectors do not share cache sets.
const CHUNK: usize = 130 * LANES;
/// A step must bring this share of the decrease that the slope promises.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_TRIALS: usize = 20;
/// The objective falls fast until so many iterations lower it by less than this share.
const FAST_FALL: (usize, f64) = (10, 1e-3);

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
struct Vectors {
    floats: Aligned,
    scales: Vec<f32>,
    memories: usize,
    /// The floats for each parameter.
    count: usize,
    has_l1: bool,
}

impl Vectors {
    fn new(penalty: &Penalty, memories: usize) -> Self {
        let has_l1 = !penalty.l1.is_empty();
        let count = memories + if has_l1 { 5 } else { 3 };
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

    /// Writes the point at `step` along `direction` to `x`, and gives its penalty and the decrease
    /// that the slope promises there.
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

    /// Moves to `x`, where the loss has the gradient `raw`, and remembers the step in `newest`.
    /// Gives `[x·x, g·g]`, and for each of `memories` `[s·y_new, s·g]` and `[y·y_new, y·g]`.
    fn accept(
        &mut self,
        x: &[f32],
        raw: &[f32],
        newest: usize,
        memories: &[usize],
    ) -> Vec<[f64; 2]> {
        let length = x.len();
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

/// A search direction, as coefficients.
#[derive(Clone)]
struct Direction {
    /// Whether its parts that lead uphill are dropped.
    downhill: bool,
    gradient: f64,
    /// A memory, and the coefficients of its `s` and its `y`.
    memories: Vec<(usize, f64, f64)>,
}

/// How far the search along one direction has come.
#[derive(Clone)]
struct Search {
    direction: Direction,
    step: f64,
    trials: usize,
}

/// A point that awaits its loss. This lets several optimisers share one evaluation.
pub(super) struct Trial {
    search: Search,
    penalty: f64,
    /// The change that the slope promises.
    promised: f64,
}

/// The optimiser's state.
pub struct Lbfgs {
    vectors: Vectors,
    /// The point being tried, and the loss's gradient there.
    x: Aligned,
    raw_gradient: Aligned,
    objective: f64,
    /// The objective at the start and after each iteration.
    objectives: Vec<f64>,
    /// The search to go on with, if its last trial failed.
    search: Option<Search>,
    /// Whether every parameter must move downhill.
    downhill: bool,
    /// `[‖x‖, ‖g‖]`.
    norms: [f64; 2],
    /// The memories in use, oldest first.
    order: VecDeque<usize>,
    /// `s_i · y_j`, for `i` no newer than `j`.
    sy: Vec<Vec<f64>>,
    /// `y_i · y_j`.
    yy: Vec<Vec<f64>>,
    /// `[s_i · g, y_i · g]`.
    with_gradient: Vec<[f64; 2]>,
}

/// Gives the loss at a point and writes its gradient.
pub trait Loss: FnMut(&[f32], &mut [f32]) -> Result<f64> {}
impl<F: FnMut(&[f32], &mut [f32]) -> Result<f64>> Loss for F {}

impl Lbfgs {
    /// Starts at `x`, whose length is a multiple of [`LANES`].
    pub fn new(
        x: Aligned,
        penalty: Penalty,
        memories: usize,
        loss: &mut impl Loss,
    ) -> Result<Self> {
        let mut lbfgs = Self {
            vectors: Vectors::new(&penalty, memories),
            raw_gradient: Aligned::zeros(x.len()),
            x,
            objective: 0.0,
            objectives: Vec::new(),
            search: None,
            downhill: !penalty.l1.is_empty(),
            norms: [0.0; 2],
            order: VecDeque::new(),
            sy: vec![vec![0.0; memories]; memories],
            yy: vec![vec![0.0; memories]; memories],
            with_gradient: vec![[0.0; 2]; memories],
        };
        drop(penalty);
        let penalty: f64 = lbfgs
            .vectors
            .chunks()
            .zip(lbfgs.x.chunks(CHUNK))
            .map(|(chunk, x)| chunk.penalty(x))
            .sum();
        lbfgs.objective = loss(&lbfgs.x, &mut lbfgs.raw_gradient)? + penalty;
        lbfgs.accept();
        lbfgs.order.clear();
        Ok(lbfgs)
    }

    /// Iterates until a rule of `settings` is met or `observe` gives false, and gives the point.
    pub fn minimize(
        mut self,
        settings: &Settings,
        loss: &mut impl Loss,
        mut observe: impl FnMut(Iteration, &[f32]) -> Result<bool>,
    ) -> Result<(Aligned, Iteration, Stop)> {
        let stop = loop {
            if let Some(stop) = self.rule_met(settings) {
                break stop;
            } else if !self.step(loss)? {
                break Stop::Precision;
            } else if !observe(self.iteration(), &self.x)? {
                break Stop::Asked;
            }
        };
        let last = self.iteration();
        Ok((self.x, last, stop))
    }

    fn iteration(&self) -> Iteration {
        Iteration { number: self.objectives.len() - 1, objective: self.objective }
    }

    /// Whether the last `period` iterations lowered the objective by less than this `share`.
    fn has_slowed(&self, (period, share): (usize, f64)) -> bool {
        let earlier = self.iteration().number.checked_sub(period).filter(|_| period > 0);
        earlier.is_some_and(|at| self.objectives[at] - self.objective < share * self.objective)
    }

    /// Why to stop at the accepted point, if at all.
    pub(super) fn rule_met(&self, settings: &Settings) -> Option<Stop> {
        let number = self.iteration().number;
        if self.norms[1] <= settings.epsilon * self.norms[0].max(1.0)
            || self.has_slowed((settings.period, settings.delta))
        {
            return Some(Stop::Converged);
        }
        settings.max_iterations.filter(|&most| number >= most).map(|_| Stop::MaxIterations)
    }

    /// Takes one step, and gives false if even the steepest descent finds nothing lower.
    pub fn step(&mut self, loss: &mut impl Loss) -> Result<bool> {
        while let Some(trial) = self.propose() {
            let value = loss(&self.x, &mut self.raw_gradient)?;
            if self.judge(trial, value) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The point being tried, and where the loss's gradient there goes.
    pub(super) fn point(&mut self) -> (&[f32], &mut [f32]) {
        (&self.x, &mut self.raw_gradient)
    }

    /// Moves on to the next point to try, or back to the accepted one if there is none.
    pub(super) fn propose(&mut self) -> Option<Trial> {
        loop {
            let fresh = || Search { direction: self.direction(), step: 1.0, trials: 0 };
            let search = self.search.clone().unwrap_or_else(fresh);
            let tasks = self.vectors.chunks().zip(self.x.chunks_mut(CHUNK));
            let parts = parallel::map(tasks, |(chunk, x)| {
                chunk.try_step(&search.direction, search.step, x)
            });
            let [penalty, promised] =
                parts.into_iter().fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]);
            self.search = None;
            let is_futile = promised.abs() <= 1e-9 * self.objective.abs();
            if search.trials < MAX_TRIALS && !is_futile {
                return Some(Trial { search, penalty, promised });
            } else if self.order.is_empty() {
                self.x
                    .chunks_mut(CHUNK)
                    .zip(self.vectors.chunks())
                    .for_each(|(x, chunk)| x.copy_from_slice(chunk.point));
                return None;
            }
            self.order.clear();
        }
    }

    /// Accepts the point if the objective fell enough, or backtracks to the minimum of a parabola.
    pub(super) fn judge(&mut self, Trial { search, penalty, promised }: Trial, loss: f64) -> bool {
        let change = loss + penalty - self.objective;
        if promised < 0.0 && change <= SUFFICIENT_DECREASE * promised {
            self.objective = loss + penalty;
            self.accept();
            return true;
        }
        let shrink = promised / (2.0 * (promised - change));
        let step = search.step * if shrink.is_nan() { 0.1 } else { shrink.clamp(0.1, 0.5) };
        self.search = Some(Search { step, trials: search.trials + 1, ..search });
        false
    }

    /// The two-loop recursion, on coefficients. With no memory it is a step of length 1 downhill.
    fn direction(&self) -> Direction {
        let Some(&newest) = self.order.back() else {
            return Direction {
                downhill: self.downhill,
                gradient: -1.0 / self.norms[1],
                memories: Vec::new(),
            };
        };
        let order: Vec<usize> = self.order.iter().copied().collect();
        let mut alpha = vec![0.0; self.sy.len()];
        for (age, &i) in order.iter().enumerate().rev() {
            let newer: f64 = order[age + 1..].iter().map(|&j| alpha[j] * self.sy[i][j]).sum();
            alpha[i] = (self.with_gradient[i][0] - newer) / self.sy[i][i];
        }
        let gamma = self.sy[newest][newest] / self.yy[newest][newest];
        let mut of_s = vec![0.0; self.sy.len()];
        for (age, &i) in order.iter().enumerate() {
            let all: f64 = order.iter().map(|&j| alpha[j] * self.yy[i][j]).sum();
            let older: f64 = order[..age].iter().map(|&j| of_s[j] * self.sy[j][i]).sum();
            of_s[i] = alpha[i] - (gamma * (self.with_gradient[i][1] - all) + older) / self.sy[i][i];
        }
        Direction {
            downhill: self.downhill,
            gradient: -gamma,
            memories: order.iter().map(|&i| (i, -of_s[i], gamma * alpha[i])).collect(),
        }
    }

    fn accept(&mut self) {
        self.objectives.push(self.objective);
        self.downhill &= !self.has_slowed(FAST_FALL);
        let free = (0..self.sy.len()).find(|memory| !self.order.contains(memory));
        let newest = free.or_else(|| self.order.pop_front()).expect("there is at least one memory");
        self.order.push_back(newest);
        let memories = &*self.order.make_contiguous();
        let tasks =
            self.vectors.chunks().zip(self.x.chunks(CHUNK)).zip(self.raw_gradient.chunks(CHUNK));
        let mut products = vec![[0.0; 2]; 1 + 2 * memories.len()];
        for part in
            parallel::map(tasks, |((mut chunk, x), raw)| chunk.accept(x, raw, newest, memories))
        {
            products
                .as_flattened_mut()
                .iter_mut()
                .zip(part.as_flattened())
                .for_each(|(sum, part)| *sum += part);
        }
        self.norms = products[0].map(f64::sqrt);
        for (&i, [of_s, of_y]) in memories.iter().zip(products[1..].as_chunks().0) {
            self.sy[i][newest] = of_s[0];
            (self.yy[i][newest], self.yy[newest][i]) = (of_y[0], of_y[0]);
            self.with_gradient[i] = [of_s[1], of_y[1]];
        }
        // Partial labels make the loss non-convex, and then a step can show no positive curvature.
        if self.sy[newest][newest] <= 0.0 || self.yy[newest][newest] <= 0.0 {
            self.order.pop_back();
        }
    }
}
