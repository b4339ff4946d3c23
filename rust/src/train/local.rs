//! Each batch's own small matrices, by which AdaGrad touches only the weights that the batch uses.

use super::dense::Dense;
use super::problem::Problem;
use super::term::Term;
use crate::lattice::rows::{Aligned, Rows, multiply, padded};
use crate::parallel::{self, Control};
use crate::store::Sparse;
use crate::{NONE, Result};

/// How many batches have their matrices made at a time.
const TOGETHER: usize = 64;

/// For each batch, a [`Local`] for each term. They take several times the memory of the data, so
/// those of a large problem are made anew in each epoch.
pub struct Locals<'a> {
    problem: &'a Problem<'a>,
    /// Those of the first batches.
    kept: Vec<Vec<Local>>,
}

impl<'a> Locals<'a> {
    /// Keeps about `room` bytes. Also gives, for each term, how many batches use each column.
    pub fn new(
        problem: &'a Problem<'a>,
        room: usize,
        control: &Control,
    ) -> Result<(Self, Vec<Vec<u32>>)> {
        let mut uses: Vec<_> =
            problem.terms.iter().map(|term| vec![0; term.columns.len()]).collect();
        let (mut locals, mut bytes) = (Self { problem, kept: Vec::new() }, 0);
        for batches in (0..problem.batches.len()).collect::<Vec<_>>().chunks(TOGETHER) {
            control.check()?;
            for own in parallel::map(batches, |&batch| locals.make(batch)) {
                for (local, uses) in own.iter().zip(&mut uses) {
                    local.columns.iter().for_each(|&column| uses[column as usize] += 1);
                    bytes += local.bytes();
                }
                if bytes <= room {
                    locals.kept.push(own);
                }
            }
        }
        Ok((locals, uses))
    }

    fn make(&self, batch: usize) -> Vec<Local> {
        let batch = &self.problem.batches[batch];
        let slots = batch.first_slot..batch.first_slot + batch.block.slots();
        self.problem.terms.iter().map(|term| Local::new(term, slots.clone())).collect()
    }

    /// Gives `visit` each batch in this `order`, with its matrices.
    pub fn for_each(
        &self,
        order: &[usize],
        control: &Control,
        mut visit: impl FnMut(usize, &[Local]),
    ) -> Result<()> {
        for batches in order.chunks(TOGETHER) {
            let missing = batches.iter().filter(|&&batch| batch >= self.kept.len());
            let made = parallel::map(missing, |&batch| self.make(batch));
            let mut made = made.iter();
            for &batch in batches {
                control.check()?;
                visit(batch, self.kept.get(batch).or_else(|| made.next()).expect("one is made"));
            }
        }
        Ok(())
    }
}

/// The part of a term that one batch uses.
pub struct Local {
    /// Slot by the batch's own bundles, and its transpose.
    pub slots: [Sparse; 2],
    /// The batch's own bundles by the term's columns.
    bundles: Sparse,
    /// The term's columns that the batch uses.
    pub columns: Vec<u32>,
    /// Those columns by the batch's own bundles.
    column_bundles: Sparse,
    /// The batch's own vectors, and the place of their columns among those that it uses.
    dense: Vec<(Dense, Vec<usize>)>,
}

impl Local {
    fn new(term: &Term, slots: std::ops::Range<usize>) -> Self {
        let (mut slots, mut used_bundles) = term.slots.compacted(slots);
        if !term.dense.is_empty() {
            // In their old order, the bundles of one table are side by side.
            let unsorted = used_bundles.clone();
            used_bundles.sort_unstable();
            let place = |bundle: &u32| used_bundles.partition_point(|other| other < bundle) as u32;
            slots = slots.renumbered(&unsorted.iter().map(place).collect::<Vec<_>>());
        }
        let dense: Vec<_> = term.dense.iter().map(|dense| dense.within(&used_bundles)).collect();
        let bundles = term.bundles.select(used_bundles, |column, value| Some((column, value)));
        let (compact, mut columns) = bundles.compacted(0..bundles.rows());
        let mut places = foldhash::HashMap::default();
        if !dense.is_empty() {
            places.extend(columns.iter().copied().zip(0..).chain([(NONE, 0)]));
        }
        let dense = dense.into_iter().map(|dense| {
            let own = dense.columns.iter().map(|&column| {
                *places.entry(column).or_insert_with(|| {
                    columns.push(column);
                    columns.len() - 1
                })
            });
            let own = own.collect();
            (dense, own)
        });
        let dense = dense.collect();
        let (bundle_slots, column_bundles) =
            (slots.transposed(bundles.rows()), compact.transposed(columns.len()));
        Self { slots: [slots, bundle_slots], bundles, columns, column_bundles, dense }
    }

    /// About how much memory it takes.
    fn bytes(&self) -> usize {
        let matrices = self.slots.iter().chain([&self.bundles, &self.column_bundles]);
        let words = matrices.map(|own| 2 * own.rows() + own.columns().len() + own.values().len());
        let dense = self.dense.iter().map(|(dense, places)| dense.bundles() + 3 * places.len());
        4 * (words.chain(dense).sum::<usize>() + self.columns.len())
    }

    /// The scores of the batch's own bundles.
    pub fn score<'a>(&self, term: &Term, weights: &[f32], buffer: &'a mut Aligned) -> &'a [f32] {
        let bundles = apply(&self.bundles, weights, term.width, buffer);
        for (dense, _) in &self.dense {
            dense.score(&term.columns, (weights, padded(term.width)), term.width, bundles);
        }
        bundles
    }

    /// The gradient by the weights of the batch's columns, from that by its `bundles`' scores.
    pub fn carry_back<'a>(
        &self,
        term: &Term,
        bundles: &[f32],
        buffer: &'a mut Aligned,
    ) -> &'a [f32] {
        let gradient = apply(&self.column_bundles, bundles, term.width, buffer);
        for (dense, places) in &self.dense {
            dense.carry_back(&term.columns, term.width, bundles, |at, scale, own| {
                let sums = gradient[places[at] * padded(term.width)..].iter_mut();
                sums.zip(own).for_each(|(sum, own)| *sum += scale * own);
            });
        }
        gradient
    }
}

/// `matrix × source`, in `buffer`.
pub fn apply<'a>(
    matrix: &Sparse,
    source: &[f32],
    width: usize,
    buffer: &'a mut Aligned,
) -> &'a mut [f32] {
    let out = buffer.scratch(matrix.rows() * padded(width));
    multiply(matrix, 0..matrix.rows(), Rows::padded(source, width), out);
    out
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::random;
    use crate::store::Store;
    use crate::train::{Algorithm, Job, Settings, Targets};

    #[test]
    fn matrices_that_are_made_anew_equal_those_that_are_kept() {
        let (mut tokens, mut bundles) = (Sparse::default(), Sparse::default());
        (0..500).for_each(|word| bundles.push_row([(word, 1.0), (word / 7, 1.0)]));
        (0..20_000).for_each(|at| tokens.push_row([((random::bits(0, at) % 500) as u32, 1.0)]));
        let store = Store::new((0..=20_000).step_by(8).collect(), tokens, bundles, 500).unwrap();
        let settings = Settings { algorithm: Algorithm::Adagrad, ..Settings::default() };
        let job = Job::new(Arc::new(store), Arc::new(Targets::known(2, vec![0; 20_000])), settings);
        let control = Control::default();
        let problem = Problem::new(&job, &control).unwrap();
        let mut order: Vec<usize> = (0..problem.batches.len()).collect();
        random::shuffle(0, &mut order);
        let [some, all] = [100_000, usize::MAX].map(|room| {
            let (locals, uses) = Locals::new(&problem, room, &control).unwrap();
            let mut seen = Vec::new();
            let visit = |batch, own: &[Local]| {
                seen.push((batch, own[0].columns.clone(), own[0].column_bundles.clone()))
            };
            locals.for_each(&order, &control, visit).unwrap();
            (locals.kept.len(), (uses, seen))
        });
        assert!(0 < some.0 && some.0 < all.0);
        assert_eq!(some.1, all.1);
    }
}
