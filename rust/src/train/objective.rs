//! The negative log-likelihood of a whole problem and its gradient, on all threads.
//!
//! Weights become bundles' scores. A *shard*, which is a run of batches, turns those into its slots'
//! scores, has the lattice replace them by their gradient, and sums that by bundle while it is still
//! in the cache. The shards' sums are then added, and carried back to the weights. Each row is
//! summed by one task, in a fixed order.

use std::ops::Range;

use super::batch::Workspace;
use super::problem::Problem;
use super::term::Term;
use crate::Result;
use crate::lattice::rows::{self, Aligned, Rows, padded};
use crate::parallel::{self, Control, Spares};
use crate::store::Sparse;

/// The most slots in a shard, unless one batch has more.
const SHARD_SLOTS: usize = 8192;
/// Small data is still cut into about this many shards.
const FEWEST_SHARDS: usize = 16;

struct Shard {
    batches: Range<usize>,
    slots: Range<usize>,
    /// For each term: the bundles that the shard uses, by its own slots.
    bundle_slots: Vec<Sparse>,
}

/// What one term needs.
struct Buffers {
    /// `columns × width`, where the parameters are not simply that.
    weights: Option<Aligned>,
    /// Scores on the way there, and their gradient on the way back.
    bundles: Aligned,
    /// Each shard's part of that gradient, for the bundles that it uses.
    parts: Aligned,
    /// Bundle by row of `parts`.
    bundle_parts: Sparse,
}

/// A problem with the buffers to evaluate it.
pub struct Objective<'a> {
    problem: &'a Problem<'a>,
    buffers: Vec<Buffers>,
    shards: Vec<Shard>,
    /// Each with the rows of a shard's slots, for each term.
    workspaces: Spares<(Workspace, [Aligned; 2])>,
    scratch: Spares<Aligned>,
}

/// Gives each shard its matrix for `term`, and returns the matrix that adds their results.
fn divide(term: &Term, shards: &mut [Shard], control: &Control) -> Result<Sparse> {
    // A number for each bundle, which is 0 between shards.
    let spares = Spares::<Vec<u32>>::default();
    let used = parallel::map(shards, |shard| {
        spares.lend(|counts| {
            control.check()?;
            counts.resize(term.bundles.rows(), 0);
            let entries =
                term.slots.offsets()[shard.slots.start]..term.slots.offsets()[shard.slots.end];
            let mut used = Vec::new();
            for &bundle in &term.slots.columns()[entries] {
                if counts[bundle as usize] == 0 {
                    used.push(bundle);
                }
                counts[bundle as usize] += 1;
            }
            // Rows of equal length stand together, which lets the processor predict where each ends.
            let mut keys: Vec<u64> = used
                .iter()
                .map(|&bundle| u64::from(counts[bundle as usize].min(8)) << 32 | u64::from(bundle))
                .collect();
            keys.sort_unstable();
            let used: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
            let moved = counts;
            (0..).zip(&used).for_each(|(own, &bundle)| moved[bundle as usize] = own);
            let slots = shard.slots.start as u32..shard.slots.end as u32;
            let own =
                term.slots.select(slots, |bundle, value| Some((moved[bundle as usize], value)));
            shard.bundle_slots.push(own.transposed(used.len()));
            used.iter().for_each(|&bundle| moved[bundle as usize] = 0);
            Ok(used)
        })
    });
    let used = used.into_iter().collect::<Result<Vec<_>>>()?;
    let mut part_bundles = Sparse::default();
    used.into_iter().flatten().for_each(|bundle| part_bundles.push_row([(bundle, 1.0)]));
    Ok(part_bundles.transposed(term.bundles.rows()))
}

impl<'a> Objective<'a> {
    /// Cuts the problem into shards, and allocates the buffers.
    pub fn new(problem: &'a Problem<'a>, control: &Control) -> Result<Self> {
        Self::divided(problem, |term, shards| divide(term, shards, control))
    }

    /// The loss at the parameters `x`, without the penalty or the buffers that a gradient needs.
    pub fn loss(problem: &'a Problem<'a>, x: &[f32], control: &Control) -> Result<f64> {
        let mut objective = Self::divided(problem, |_, shards| {
            shards.iter_mut().for_each(|shard| shard.bundle_slots.push(Sparse::default()));
            Ok(Sparse::default())
        })?;
        Ok(objective.solve_shards(x, control)?.0)
    }

    /// `divide` does for each term what the function of that name does.
    fn divided(
        problem: &'a Problem<'a>,
        divide: impl Fn(&Term, &mut [Shard]) -> Result<Sparse>,
    ) -> Result<Self> {
        let total = problem.terms[0].slots.rows();
        let offsets: Vec<usize> =
            problem.batches.iter().map(|batch| batch.first_slot).chain([total]).collect();
        let runs = parallel::runs(&offsets, SHARD_SLOTS.min(total / FEWEST_SHARDS)).into_iter();
        let shard = |batches: Range<usize>| Shard {
            slots: offsets[batches.start]..offsets[batches.end],
            batches,
            bundle_slots: Vec::new(),
        };
        let mut shards: Vec<Shard> = runs.map(shard).collect();
        let buffers = problem.terms.iter().map(|term| {
            let weights = (term.places.is_some() || term.base.is_some()).then(|| {
                let mut weights =
                    Aligned::zeros(term.columns.len() * term.width + padded(term.width));
                weights
                    .iter_mut()
                    .zip(term.base.iter().flatten())
                    .for_each(|(weight, base)| *weight = *base);
                weights
            });
            let bundle_parts = divide(term, &mut shards)?;
            Ok(Buffers {
                weights,
                bundles: Aligned::zeros(term.bundles.rows() * padded(term.width)),
                parts: Aligned::zeros(bundle_parts.columns().len() * padded(term.width)),
                bundle_parts,
            })
        });
        let buffers = buffers.collect::<Result<_>>()?;
        Ok(Self {
            problem,
            buffers,
            shards,
            workspaces: Spares::default(),
            scratch: Spares::default(),
        })
    }

    /// Gives the loss at the parameters `x`, without the penalty, and writes its gradient.
    pub fn evaluate(&mut self, x: &[f32], gradient: &mut [f32], control: &Control) -> Result<f64> {
        let problem = self.problem;
        let (loss, pair_gradient) = self.solve_shards(x, control)?;
        for ((term, range), buffers) in problem.parts().zip(&mut self.buffers) {
            carry_back(term, buffers, &mut gradient[range.clone()], &self.scratch);
            term.carry_back_dense(&buffers.bundles, &mut gradient[range]);
        }
        for (gradient, &pair) in gradient[problem.pair_range()].iter_mut().zip(&problem.pairs) {
            *gradient = pair_gradient[pair] as f32;
        }
        Ok(loss)
    }

    /// Gives the loss and its gradient by the shared transitions, and fills each term's `parts`.
    fn solve_shards(&mut self, x: &[f32], control: &Control) -> Result<(f64, Vec<f64>)> {
        let problem = self.problem;
        for ((term, range), buffers) in problem.parts().zip(&mut self.buffers) {
            score_bundles(term, &x[range.start..], buffers);
        }
        let potentials = problem.potentials(&x[problem.pair_range()]);
        let pairs = problem.job.targets.labels.pow(2);
        let mut bundles = Vec::new();
        let mut parts: Vec<[&mut [f32]; 2]> =
            self.shards.iter().map(|_| Default::default()).collect();
        for (at, (term, buffers)) in problem.terms.iter().zip(&mut self.buffers).enumerate() {
            bundles.push(Rows::padded(&buffers.bundles, term.width));
            let lengths =
                self.shards.iter().map(|shard| shard.bundle_slots[at].rows() * padded(term.width));
            parts
                .iter_mut()
                .zip(parallel::split(&mut buffers.parts, lengths))
                .for_each(|(parts, part)| parts[at] = part);
        }
        let results = parallel::map(self.shards.iter().zip(parts), |(shard, parts)| {
            self.workspaces.lend(|(workspace, slot_rows)| {
                let (mut loss, mut pair_gradient) = (0.0, vec![0.0; pairs]);
                for batch in &problem.batches[shard.batches.clone()] {
                    control.check()?;
                    let slots = batch.first_slot..batch.first_slot + batch.block.slots();
                    let mut own: [&mut [f32]; 2] = Default::default();
                    for (at, (term, all)) in problem.terms.iter().zip(&mut *slot_rows).enumerate() {
                        let pitch = padded(term.width);
                        let all = all.scratch(shard.slots.len() * pitch);
                        own[at] = &mut all[(slots.start - shard.slots.start) * pitch..]
                            [..slots.len() * pitch];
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
                for (at, (term, matrix)) in
                    problem.terms.iter().zip(&shard.bundle_slots).enumerate()
                {
                    rows::multiply(
                        matrix,
                        0..matrix.rows(),
                        Rows::padded(&slot_rows[at], term.width),
                        parts[at],
                    );
                }
                Ok((loss, pair_gradient))
            })
        });
        parallel::sum_losses(results, pairs)
    }
}

/// Writes the scores of a term's bundles. `x` starts with the term's parameters.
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
    term.score_bundles(buffers.weights.as_deref().unwrap_or(x), &mut buffers.bundles);
}

/// From the shards' parts of the gradient to that by the term's parameters.
fn carry_back(term: &Term, buffers: &mut Buffers, gradient: &mut [f32], scratch: &Spares<Aligned>) {
    let width = term.width;
    rows::multiply_all(
        &buffers.bundle_parts,
        Rows::padded(&buffers.parts, width),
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
