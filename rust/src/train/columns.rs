//! The binary CRFs of a code, sixteen at a time, on one compiled copy of the data.
//!
//! Each column has a lane and an optimiser of its own, and one pass over the data gives all sixteen
//! their loss and gradient. Only the difference `d` between a feature's two weights counts, and the
//! optimum splits it evenly, which makes their L2 penalty `c2 · d² / 2`.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::design::Design;
use super::job::NO_LABELS;
use super::lockstep::minimize_each;
use super::term::Term;
use super::{Algorithm, Job, Lbfgs, Penalty, Settings};
use crate::error::ensure;
use crate::lattice::LANES;
use crate::lattice::binary::{BinaryChains, BinaryLattice, PairTable, Totals};
use crate::lattice::rows::{self, Aligned, Rows};
use crate::lattice::simd::Lanes;
use crate::model::Weights;
use crate::parallel::{self, Control, Spares};
use crate::store::Sparse;
use crate::{Result, memory};

/// About how many tokens make a task.
const TASK_TOKENS: usize = 2048;

/// A job on many labels, compiled for training binary CRFs. Its slots are the used tokens in order.
pub struct Columns<'a> {
    job: &'a Job,
    term: Term,
    bundle_slots: Sparse,
    /// Column by bundle, with 1 wherever a feature is listed; only if unseen weights are absent.
    listed: Option<Sparse>,
    labels: Vec<u32>,
    /// The first slot of each used sequence, and the number of slots.
    offsets: Vec<usize>,
    weights: Vec<f32>,
    tasks: Vec<Range<usize>>,
}

/// Trained binary CRFs.
#[derive(Clone, Default)]
pub struct Binaries {
    /// One for each column.
    pub models: Vec<Weights>,
    /// Whether the iterations ran out for any.
    pub is_cut_short: bool,
}

/// The rows of one group, as scores on the way there and as their gradient on the way back.
struct Buffers {
    bundles: Aligned,
    slots: Aligned,
    lattices: Spares<BinaryLattice>,
}

impl<'a> Columns<'a> {
    /// Whether a job's columns can train together. Others train one by one, as any CRF does.
    pub fn suit(job: &Job) -> bool {
        let settings = &job.settings;
        settings.algorithm == Algorithm::Lbfgs
            && settings.min_freq == 0.0
            && settings.random_start == 0.0
            && job.features_with_edges().is_empty()
            && job.targets.ids.iter().all(|&id| (id as usize) < job.targets.labels)
    }

    /// Compiles a checked job that [suits](Self::suit).
    pub fn new(job: &'a Job, control: &Control) -> Result<Self> {
        let store = &*job.store;
        let (mut tokens, mut offsets, mut weights) = (Vec::new(), vec![0], Vec::new());
        for sequence in 0..store.sequences() {
            let weight = job.weight(sequence);
            if weight > 0.0 && !store.sequence(sequence).is_empty() {
                tokens.extend(store.sequence(sequence).map(|token| token as u32));
                offsets.push(tokens.len());
                weights.push(weight);
            }
        }
        ensure!(!tokens.is_empty(), "{NO_LABELS}");
        let design = Design::new(store, &tokens, |feature| job.uses(feature), control)?;
        let listed = (!job.settings.all_possible_states).then(|| {
            design.bundles.filter_map(|at, _| Some((at, 1.0))).transposed(design.columns.len())
        });
        let term = Term::new(design, &[true; LANES], &Settings::default(), |_, _| ());
        Ok(Self {
            job,
            bundle_slots: term.slots.transposed(term.bundles.rows()),
            term,
            listed,
            labels: tokens.iter().map(|&token| job.targets.ids[token as usize]).collect(),
            tasks: parallel::runs(&offsets, TASK_TOKENS),
            offsets,
            weights,
        })
    }

    /// Trains sixteen CRFs. `bits` has a row for each label, with 0 or 1 in each lane.
    pub fn fit(&self, bits: &[Lanes], control: &Control) -> Result<Binaries> {
        let (term, settings) = (&self.term, &self.job.settings);
        let (states, rows) = (term.parameters(), term.bundles.rows() + self.labels.len());
        // The lanes have a point, a gradient and two penalties beside those of the optimisers.
        let floats = states * (Lbfgs::floats_per_parameter(settings) + 4) + rows * LANES;
        memory::require_floats(
            "training",
            (floats + 3 * LANES * self.job.store.features()) as f64,
        )?;
        let mut buffers = Buffers {
            bundles: Aligned::zeros(term.bundles.rows() * LANES),
            slots: Aligned::zeros(self.labels.len() * LANES),
            lattices: Spares::default(),
        };
        let (seen, penalty) = (self.count_pairs(bits), self.penalty(bits, &mut buffers));
        let (x, is_cut_short) = minimize_each(&penalty, settings, |x, gradient| {
            self.evaluate((bits, &seen), x, gradient, &mut buffers, control)
        })?;

        let features = self.job.store.features();
        let mut differences = vec![0.0; features * LANES];
        term.spread(&x[..states], (0..).zip(differences.chunks_exact_mut(LANES)));
        let mut tables: Vec<_> = (0..LANES).map(|_| Weights::zero_rows(features, 2)).collect();
        for (feature, row) in differences.chunks_exact(LANES).enumerate() {
            for (table, difference) in tables.iter_mut().zip(row) {
                table[2 * feature..][..2].copy_from_slice(&[-0.5 * difference, 0.5 * difference]);
            }
        }
        let models = tables.into_iter().enumerate().map(|(lane, state)| {
            let transitions = x[states + lane..].iter().step_by(LANES).copied().collect();
            Weights::new(2, state, transitions, Vec::new(), Vec::new())
        });
        Ok(Binaries { models: models.collect::<Result<_>>()?, is_cut_short })
    }

    /// The weighted count of each pair of bits in the data.
    fn count_pairs(&self, bits: &[Lanes]) -> PairTable {
        let mut counts = PairTable::default();
        for (ends, &weight) in self.offsets.windows(2).zip(&self.weights) {
            for pair in self.labels[ends[0]..ends[1]].windows(2) {
                let (earlier, later) = (&bits[pair[0] as usize].0, &bits[pair[1] as usize].0);
                for lane in 0..LANES {
                    counts[(2.0 * earlier[lane] + later[lane]) as usize][lane] += f64::from(weight);
                }
            }
        }
        counts
    }

    fn penalty(&self, bits: &[Lanes], buffers: &mut Buffers) -> Penalty {
        let mut penalty = Penalty::new(&self.job.settings, [&self.term], 4 * LANES);
        let states = &mut penalty.l2[..self.term.parameters()];
        states.iter_mut().for_each(|l2| *l2 *= 0.5);
        let Some(listed) = &self.listed else { return penalty };
        // A feature that was seen with one bit only has one weight, which bears all of `d`.
        let mut counts = Aligned::zeros(states.len());
        for bit in [0.0, 1.0] {
            let slots: &mut [Lanes] = cast_slice_mut(&mut buffers.slots);
            for (row, &label) in slots.iter_mut().zip(&self.labels) {
                row.0 = bits[label as usize].0.map(|own| f32::from(own == bit));
            }
            self.carry_back(listed, buffers, &mut counts);
            for dense in &self.term.dense {
                for (place, size) in dense.sizes(&buffers.bundles, LANES, 1.0) {
                    counts[place] += size;
                }
            }
            let unseen = states.iter_mut().zip(&*counts).filter(|(_, count)| **count == 0.0);
            unseen.for_each(|(l2, _)| *l2 *= 2.0);
        }
        penalty
    }

    /// Sums the slots' rows by bundle, and those by the rows of `matrix`.
    fn carry_back(&self, matrix: &Sparse, buffers: &mut Buffers, out: &mut [f32]) {
        let slots = Rows::padded(&buffers.slots, LANES);
        rows::multiply_all(&self.bundle_slots, slots, &mut buffers.bundles, LANES);
        rows::multiply_all(matrix, Rows::padded(&buffers.bundles, LANES), out, LANES);
    }

    /// Each lane's loss, and the gradient. The transitions are the last parameters.
    fn evaluate(
        &self,
        (bits, seen): (&[Lanes], &PairTable),
        x: &[f32],
        gradient: &mut [f32],
        buffers: &mut Buffers,
        control: &Control,
    ) -> Result<[f64; LANES]> {
        let (term, offsets) = (&self.term, &self.offsets);
        let chains = BinaryChains::new(&x[term.parameters()..]);
        term.score_bundles(x, &mut buffers.bundles);
        let lengths = self.tasks.iter().map(|run| (offsets[run.end] - offsets[run.start]) * LANES);
        let tasks = self.tasks.iter().zip(parallel::split(&mut buffers.slots, lengths));
        let parts = parallel::map(tasks, |(run, scores)| {
            control.check()?;
            let slots = offsets[run.start]..offsets[run.end];
            rows::multiply(&term.slots, slots, Rows::padded(&buffers.bundles, LANES), scores);
            let lengths = run.clone().map(|at| offsets[at + 1] - offsets[at]);
            let mut totals = Totals::default();
            buffers.lattices.lend(|lattice| {
                for (at, rows) in run.clone().zip(parallel::split(cast_slice_mut(scores), lengths))
                {
                    let targets = (bits, &self.labels[offsets[at]..offsets[at + 1]]);
                    lattice.solve(&chains, targets, self.weights[at], rows, &mut totals);
                }
            });
            Ok(totals)
        });
        let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
        let (by_state, by_pair) = gradient.split_at_mut(term.parameters());
        self.carry_back(&term.column_bundles, buffers, by_state);
        term.carry_back_dense(&buffers.bundles, by_state);

        let mut loss: [f64; LANES] =
            std::array::from_fn(|lane| parts.iter().map(|part| part.losses[lane]).sum());
        for (at, (gradient, &seen)) in by_pair.iter_mut().zip(seen.as_flattened()).enumerate() {
            loss[at % LANES] += seen * chains.costs.as_flattened()[at];
            let expected: f64 = parts.iter().map(|part| part.pairs.as_flattened()[at]).sum();
            let exists = seen > 0.0 || self.job.settings.all_possible_transitions;
            *gradient = if exists { (expected - seen) as f32 } else { 0.0 };
        }
        Ok(loss)
    }
}
