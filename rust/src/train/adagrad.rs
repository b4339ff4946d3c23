//! Averaged AdaGrad (Duchi, Hazan and Singer 2011), one batch at a time.
//!
//! Only the columns that a batch uses are updated. Each update bears an equal share of its column's
//! penalty, as a proximal step. The result is the mean of the weights at the end of each epoch after
//! the first third.

use super::batch::Workspace;
use super::local::{Locals, apply};
use super::problem::Problem;
use super::{Iteration, Objective, Stop};
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::simd::vectorized;
use crate::parallel::Control;
use crate::{Result, random};

const EPOCHS: usize = 12;
/// How much of the batches' own matrices is kept from one epoch to the next.
const KEPT_BYTES: usize = 600 << 20;

/// A table of weights in padded rows, with what AdaGrad keeps for each.
struct Learner<'a> {
    width: usize,
    weights: Aligned,
    /// The summed squares of the gradient; infinite for an absent weight, which then never moves.
    squares: Aligned,
    /// What the penalty pulls towards, or nothing for zero.
    base: Vec<f32>,
    /// Each row's `[l1, l2]` for one update.
    penalties: Vec<[f32; 2]>,
    /// Each parameter's place in unpadded rows, unless all are present.
    places: Option<&'a [usize]>,
}

impl<'a> Learner<'a> {
    /// `updates` says how many batches use each row.
    fn new(
        width: usize,
        places: Option<&'a [usize]>,
        base: Option<&[f32]>,
        updates: &[u32],
        [x, l1, l2]: [&[f32]; 3],
    ) -> Self {
        let pitch = padded(width);
        let mut weights = Aligned::zeros(updates.len() * pitch);
        for (row, base) in weights.chunks_mut(pitch).zip(base.unwrap_or_default().chunks(width)) {
            row[..width].copy_from_slice(base);
        }
        let base = base.map_or_else(Vec::new, |_| weights.to_vec());
        let mut squares = Aligned::zeros(weights.len());
        squares.fill(f32::INFINITY);
        let mut penalties = vec![[0.0; 2]; updates.len()];
        for_each_place(places, updates.len(), width, |parameter, row, place| {
            weights[place] += x[parameter];
            squares[place] = 1e-3;
            penalties[row] =
                [l1, l2].map(|all| all.get(parameter).unwrap_or(&0.0) / updates[row].max(1) as f32);
        });
        Self { width, weights, squares, base, penalties, places }
    }

    /// Updates the given rows from a padded row of gradient each.
    fn update(&mut self, rows: &[u32], gradient: &[f32], learning_rate: f32) {
        let pitch = padded(self.width);
        let zeros = vec![0.0; pitch];
        vectorized(
            #[inline(always)]
            || {
                for (&row, gradient) in rows.iter().zip(gradient.chunks_exact(pitch)) {
                    let [l1, l2] = self.penalties[row as usize];
                    let at = row as usize * pitch..(row as usize + 1) * pitch;
                    let base = self.base.get(at.clone()).unwrap_or(&zeros).as_chunks::<4>().0;
                    let weights = self.weights[at.clone()].as_chunks_mut::<4>().0.iter_mut();
                    let squares = self.squares[at].as_chunks_mut::<4>().0;
                    let quads = weights.zip(squares).zip(base).zip(gradient.as_chunks::<4>().0);
                    for (((weights, squares), base), gradient) in quads.take(self.width.div_ceil(4))
                    {
                        let sums: [f32; 4] =
                            std::array::from_fn(|i| squares[i] + gradient[i] * gradient[i]);
                        *weights = std::array::from_fn(|i| {
                            let rate = learning_rate / sums[i].sqrt();
                            let moved = weights[i] - base[i] - rate * gradient[i];
                            base[i]
                                + ((moved.abs() - rate * l1).max(0.0) / (1.0 + 2.0 * rate * l2))
                                    .copysign(moved)
                        });
                        *squares = sums;
                    }
                }
            },
        );
    }

    /// Gives `take` the number and the value of each parameter.
    fn read(&self, mut take: impl FnMut(usize, f32)) {
        for_each_place(self.places, self.penalties.len(), self.width, |parameter, _, place| {
            take(parameter, self.weights[place] - self.base.get(place).unwrap_or(&0.0));
        });
    }
}

/// Gives `visit` each parameter's number, its row, and its place in padded rows.
#[inline]
fn for_each_place(
    places: Option<&[usize]>,
    rows: usize,
    width: usize,
    mut visit: impl FnMut(usize, usize, usize),
) {
    let (pitch, mut row) = (padded(width), 0);
    for parameter in 0..places.map_or(rows * width, <[usize]>::len) {
        let place = places.map_or(parameter, |places| places[parameter]);
        while place >= (row + 1) * width {
            row += 1;
        }
        visit(parameter, row, place + row * (pitch - width));
    }
}

/// Trains for the epochs that the settings ask for, or until `observe` gives false. The objective
/// that `observe` sees is the epoch's running loss, without the penalty.
pub fn minimize(
    problem: &Problem,
    control: &Control,
    mut observe: impl FnMut(Iteration, &[f32]) -> Result<bool>,
) -> Result<(Aligned, Iteration, Stop)> {
    let (job, penalty, mut x) = (problem.job, problem.penalty(), problem.start());
    let (locals, updates) = Locals::new(problem, KEPT_BYTES, control)?;
    let from = |first: usize| {
        [&x[first..], penalty.l1.get(first..).unwrap_or_default(), &penalty.l2[first..]]
    };
    let mut learners = Vec::new();
    for ((term, range), updates) in problem.parts().zip(updates) {
        learners.push(Learner::new(
            term.width,
            term.places.as_deref(),
            term.base.as_deref(),
            &updates,
            from(range.start),
        ));
    }
    let pairs = job.targets.labels.pow(2);
    let (places, batches) = (Some(&problem.pairs[..]), problem.batches.len());
    let mut shared =
        Learner::new(pairs, places, None, &[batches as u32], from(problem.pair_range().start));
    drop(penalty);

    let (epochs, rate) =
        (job.settings.max_iterations.unwrap_or(EPOCHS), job.settings.learning_rate as f32);
    let mut workspace = Workspace::default();
    let [mut bundle_rows, mut column_rows] = Default::default();
    let mut slot_rows: [Aligned; 2] = Default::default();
    let mut order: Vec<usize> = (0..batches).collect();
    let (mut number, mut stop) = (0, Stop::Converged);
    while number < epochs && stop != Stop::Asked {
        random::shuffle(random::bits(job.seed, number as u64), &mut order);
        let mut objective = 0.0;
        locals.for_each(&order, control, |index, locals| {
            let mut rows: [&mut [f32]; 2] = Default::default();
            let parts = || locals.iter().zip(&problem.terms);
            for ((((local, term), learner), buffer), rows) in
                parts().zip(&learners).zip(&mut slot_rows).zip(&mut rows)
            {
                let bundles = local.score(term, &learner.weights, &mut bundle_rows);
                *rows = apply(&local.slots[0], bundles, learner.width, buffer);
            }
            let mut transitions = Vec::with_capacity(problem.pairs.len());
            shared.read(|_, weight| transitions.push(weight));
            let potentials = problem.potentials(&transitions);
            let mut pair_gradient = vec![0.0; padded(pairs)];
            let [state, edges] = rows;
            let batch = &problem.batches[index];
            objective += batch.loss(
                job,
                &potentials,
                (state, edges),
                &mut pair_gradient[..pairs],
                &mut workspace,
            );
            for (((local, term), learner), rows) in parts().zip(&mut learners).zip([state, edges]) {
                let bundles = apply(&local.slots[1], rows, learner.width, &mut bundle_rows);
                learner.update(
                    &local.columns,
                    local.carry_back(term, bundles, &mut column_rows),
                    rate,
                );
            }
            shared.update(
                &[0],
                &pair_gradient.iter().map(|&sum| sum as f32).collect::<Vec<_>>(),
                rate,
            );
        })?;
        number += 1;
        let share = 1.0 / number.saturating_sub(epochs / 3).max(1) as f32;
        let ranges = problem.parts().map(|(_, range)| range).chain([problem.pair_range()]);
        for (learner, range) in learners.iter().chain([&shared]).zip(ranges) {
            let mean = &mut x[range];
            learner.read(|at, latest| mean[at] += share * (latest - mean[at]));
        }
        if !observe(Iteration { number, objective }, &x)? {
            stop = Stop::Asked;
        }
    }
    drop((locals, learners));
    let (loss, penalty) = (Objective::loss(problem, &x, control)?, problem.penalty());
    let l1 = x.iter().zip(&penalty.l1).map(|(x, l1)| f64::from(l1 * x.abs()));
    let l2 = x.iter().zip(&penalty.l2).map(|(x, l2)| f64::from(l2 * x * x));
    let objective = loss + l1.chain(l2).sum::<f64>();
    Ok((x, Iteration { number, objective }, stop))
}
