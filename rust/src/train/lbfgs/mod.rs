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
//! hundreds of iterations on text. Near the optimum that costs iterations, so later steps keep them.

mod curvature;
mod vectors;

use super::job::Settings;
use super::problem::Penalty;
use super::{Iteration, Stop};
use crate::Result;
use crate::lattice::rows::Aligned;
use curvature::{Curvature, Direction};
use vectors::Vectors;

/// A step must bring this share of the decrease that the slope promises.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_TRIALS: usize = 20;
/// The objective falls fast until so many iterations lower it by less than this share.
const FAST_FALL: (usize, f64) = (10, 1e-3);

/// How far the search along one direction has come.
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
    curvature: Curvature,
}

/// Gives the loss at a point and writes its gradient.
pub trait Loss: FnMut(&[f32], &mut [f32]) -> Result<f64> {}
impl<F: FnMut(&[f32], &mut [f32]) -> Result<f64>> Loss for F {}

impl Lbfgs {
    /// Starts at `x`, whose length is a multiple of [`LANES`](crate::lattice::LANES).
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
            curvature: Curvature::new(memories),
        };
        drop(penalty);
        lbfgs.objective =
            loss(&lbfgs.x, &mut lbfgs.raw_gradient)? + lbfgs.vectors.penalty(&lbfgs.x);
        lbfgs.accept();
        lbfgs.curvature.forget();
        Ok(lbfgs)
    }

    /// The floats that it takes for each parameter, with the penalty that it is made from.
    pub(super) fn floats_per_parameter(settings: &Settings) -> usize {
        let has_l1 = settings.c1 > 0.0;
        let (point_and_gradient, penalties) = (2, 1 + usize::from(has_l1));
        Vectors::floats_per_parameter(settings.num_memories, has_l1)
            + point_and_gradient
            + penalties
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
            let search = self.search.take().unwrap_or_else(|| Search {
                direction: self.curvature.direction(self.norms[1], self.downhill),
                step: 1.0,
                trials: 0,
            });
            let [penalty, promised] =
                self.vectors.try_step(&search.direction, search.step, &mut self.x);
            let is_futile = promised.abs() <= 1e-9 * self.objective.abs();
            if search.trials < MAX_TRIALS && !is_futile {
                return Some(Trial { search, penalty, promised });
            } else if self.curvature.is_empty() {
                self.vectors.write_point(&mut self.x);
                return None;
            }
            self.curvature.forget();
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

    fn accept(&mut self) {
        self.objectives.push(self.objective);
        self.downhill &= !self.has_slowed(FAST_FALL);
        let products = self.vectors.accept(&self.x, &self.raw_gradient, self.curvature.open());
        self.norms = products[0].map(f64::sqrt);
        self.curvature.record(products[1..].as_chunks().0);
    }
}
