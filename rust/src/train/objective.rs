//! The negative log-likelihood of a whole problem and its gradient, on all threads.
//!
//! Weights become bundles' scores, those become slots' scores, the lattice replaces these by their
//! gradient, and the transposed matrices carry it back. Each row is summed by one task, in a fixed
//! order.

use std::ops::Range;

use super::batch::Workspace;
use super::problem::Problem;
use super::term::Term;
use crate::Result;
use crate::lattice::rows::{self, Aligned, Rows, padded};
use crate::parallel::{self, Control, Spares};

/// About how many slots make a task.
const TASK_SLOTS: usize = 2048;

/// One term's rows: scores on the way there, and their gradient on the way back.
struct Buffers {
    /// `columns × width`, where the parameters are not simply that.
    weights: Option<Aligned>,
    bundles: Aligned,
    slots: Aligned,
}

/// A problem with the buffers to evaluate it.
pub struct Objective<'a> {
    problem: &'a Problem<'a>,
    buffers: Vec<Buffers>,
    /// Runs of batches, with their number of slots.
    tasks: Vec<(Range<usize>, usize)>,
    workspaces: Spares<Workspace>,
    scratch: Spares<Aligned>,
}

impl<'a> Objective<'a> {
    /// Allocates the buffers.
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let buffers = problem.terms.iter().map(|term| Buffers {
            weights: (term.places.is_some() || term.base.is_some()).then(|| {
                let mut weights =
                    Aligned::zeros(term.columns.len() * term.width + padded(term.width));
                weights
                    .iter_mut()
                    .zip(term.base.iter().flatten())
                    .for_each(|(weight, base)| *weight = *base);
                weights
            }),
            bundles: Aligned::zeros(term.bundles.rows() * padded(term.width)),
            slots: Aligned::zeros(term.slots.rows() * padded(term.width)),
        });
        let mut offsets: Vec<usize> =
            problem.batches.iter().map(|batch| batch.first_slot).collect();
        offsets.push(problem.terms[0].slots.rows());
        let tasks = parallel::runs(&offsets, TASK_SLOTS).into_iter();
        Self {
            problem,
            buffers: buffers.collect(),
            tasks: tasks.map(|run| (run.clone(), offsets[run.end] - offsets[run.start])).collect(),
            workspaces: Spares::default(),
            scratch: Spares::default(),
        }
    }

    /// Gives the loss at the parameters `x`, without the penalty, and writes its gradient.
    pub fn evaluate(&mut self, x: &[f32], gradient: &mut [f32], control: &Control) -> Result<f64> {
        let problem = self.problem;
        for ((term, range), buffers) in problem.parts().zip(&mut self.buffers) {
            score_bundles(term, &x[range.start..], buffers);
        }
        let (loss, pair_gradient) = self.solve_batches(&x[problem.pair_range()], control)?;
        for ((term, range), buffers) in problem.parts().zip(&mut self.buffers) {
            carry_back(term, buffers, &mut gradient[range], &self.scratch);
        }
        for (gradient, &pair) in gradient[problem.pair_range()].iter_mut().zip(&problem.pairs) {
            *gradient = pair_gradient[pair] as f32;
        }
        Ok(loss)
    }

    fn solve_batches(&mut self, transitions: &[f32], control: &Control) -> Result<(f64, Vec<f64>)> {
        let problem = self.problem;
        let potentials = problem.potentials(transitions);
        let pairs = problem.job.targets.labels.pow(2);
        let mut bundles = Vec::new();
        let mut task_rows: Vec<[&mut [f32]; 2]> =
            self.tasks.iter().map(|_| Default::default()).collect();
        for (at, (term, buffers)) in problem.terms.iter().zip(&mut self.buffers).enumerate() {
            bundles.push(Rows::padded(&buffers.bundles, term.width));
            let lengths = self.tasks.iter().map(|(_, slots)| slots * padded(term.width));
            task_rows
                .iter_mut()
                .zip(parallel::split(&mut buffers.slots, lengths))
                .for_each(|(rows, part)| rows[at] = part);
        }
        let results =
            parallel::map(self.tasks.iter().zip(task_rows), |((run, _), mut task_rows)| {
                control.check()?;
                let (mut loss, mut pair_gradient) = (0.0, vec![0.0; pairs]);
                self.workspaces.lend(|workspace| {
                    for batch in &problem.batches[run.clone()] {
                        let slots = batch.first_slot..batch.first_slot + batch.block.slots();
                        let mut own: [&mut [f32]; 2] = Default::default();
                        for (at, term) in problem.terms.iter().enumerate() {
                            let length = slots.len() * padded(term.width);
                            (own[at], task_rows[at]) =
                                std::mem::take(&mut task_rows[at]).split_at_mut(length);
                            rows::multiply(&term.slots, slots.clone(), bundles[at], own[at]);
                        }
                        loss += batch.loss(
                            problem.job,
                            &potentials,
                            own.into(),
                            &mut pair_gradient,
                            workspace,
                        );
                    }
                });
                Ok((loss, pair_gradient))
            });
        results.into_iter().try_fold((0.0, vec![0.0; pairs]), |(total, mut totals), result| {
            let (loss, pair_gradient) = result?;
            totals.iter_mut().zip(pair_gradient).for_each(|(total, part)| *total += part);
            Ok((total + loss, totals))
        })
    }
}

/// `x` starts with the term's parameters.
fn score_bundles(term: &Term, x: &[f32], buffers: &mut Buffers) {
    if let Some(weights) = &mut buffers.weights {
        let columns_per_task = (1usize << 16).div_ceil(term.width);
        let parts =
            weights[..term.columns.len() * term.width].chunks_mut(columns_per_task * term.width);
        parallel::map((0..).step_by(columns_per_task).zip(parts), |(first, weights)| {
            let end = first + weights.len() / term.width;
            let parameters = term.first_parameter(first)..term.first_parameter(end);
            for (parameter, x) in parameters.clone().zip(&x[parameters]) {
                let place = term.place(parameter);
                weights[place - first * term.width] =
                    x + term.base.as_ref().map_or(0.0, |base| base[place]);
            }
        });
    }
    let weights = Rows::packed(buffers.weights.as_deref().unwrap_or(x), term.width);
    rows::multiply_all(&term.bundles, weights, &mut buffers.bundles, padded(term.width));
}

/// From the gradient by the slots' scores to that by the term's parameters.
fn carry_back(term: &Term, buffers: &mut Buffers, gradient: &mut [f32], scratch: &Spares<Aligned>) {
    let width = term.width;
    rows::multiply_all(
        &term.bundle_slots,
        Rows::padded(&buffers.slots, width),
        &mut buffers.bundles,
        padded(width),
    );
    let bundles = Rows::padded(&buffers.bundles, width);
    let Some(places) = &term.places else {
        return rows::multiply_all(&term.column_bundles, bundles, gradient, width);
    };
    let tasks = rows::tasks(&term.column_bundles, width);
    let lengths = tasks
        .iter()
        .map(|columns| term.first_parameter(columns.end) - term.first_parameter(columns.start));
    parallel::map(tasks.iter().zip(parallel::split(gradient, lengths)), |(columns, gradient)| {
        scratch.lend(|scratch| {
            let all = scratch.scratch(columns.len() * width);
            rows::multiply(&term.column_bundles, columns.clone(), bundles, all);
            for (gradient, place) in
                gradient.iter_mut().zip(&places[term.first_parameter(columns.start)..])
            {
                *gradient = all[place - columns.start * width];
            }
        });
    });
}
