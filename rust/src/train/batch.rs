//! The negative log-likelihood of one block of sequences, and its gradient by their scores.

use super::job::{Job, Targets};
use crate::lattice::rows::{Aligned, padded};
use crate::lattice::{Block, LANES, Lattice, Potentials, pack};
use crate::{NONE, random};

/// A block with its labels.
pub struct Batch {
    /// The sequences.
    pub block: Block,
    /// The place of the block's first slot among all slots.
    pub first_slot: usize,
    /// The target of each slot; 0 in an empty one.
    targets: Vec<u32>,
    /// Where each slot's target is in the block's rows of scores.
    places: Vec<usize>,
    /// The weighted count of each pair of labels that occurs, unless some labels are not known.
    pairs: Option<Vec<(u32, f64)>>,
}

/// The buffers of one thread.
#[derive(Default)]
pub struct Workspace {
    lattice: Lattice,
    state: Aligned,
    edges: Aligned,
}

/// Packs a job's sequences into batches of about `steps` steps, and gives the token in each slot.
/// Sequences that say nothing of their labels are left out. Unless they are `shuffled`, repeated
/// sequences are merged.
pub fn batches(job: &Job, steps: usize, shuffled: bool) -> (Vec<Batch>, Vec<u32>) {
    let (store, targets) = (&*job.store, &*job.targets);
    let (mut known, mut partial) = (Vec::new(), Vec::new());
    for sequence in 0..store.sequences() {
        let weight = job.weight(sequence);
        let mut sets = targets.ids[store.sequence(sequence)].iter().map(|&id| targets.set(id));
        if weight > 0.0 && sets.clone().all(|set| set.is_none()) {
            known.push((sequence, weight));
        } else if weight > 0.0 && sets.any(|set| set.is_none_or(|set| set.contains(&false))) {
            partial.push((sequence, weight));
        }
    }
    let (mut batches, mut all_tokens) = (Vec::new(), Vec::new());
    for (mut sequences, is_known) in [(known, true), (partial, false)] {
        if shuffled {
            random::shuffle(job.seed, &mut sequences);
        } else {
            merge_repeats(job, &mut sequences);
        }
        for block in pack(store, &sequences, steps) {
            let tokens = block.tokens(store);
            let ids = tokens
                .iter()
                .map(|&token| if token == NONE { 0 } else { targets.ids[token as usize] });
            let ids: Vec<u32> = ids.collect();
            let pitch = padded(targets.labels);
            let places =
                ids.iter().enumerate().map(|(slot, &id)| slot * pitch + id as usize).collect();
            let mut batch =
                Batch { block, first_slot: all_tokens.len(), targets: ids, places, pairs: None };
            batch.pairs = is_known.then(|| batch.count_pairs(targets.labels));
            all_tokens.extend(tokens);
            batches.push(batch);
        }
    }
    (batches, all_tokens)
}

/// Adds the weight of each repeated sequence to its first occurrence, and drops the repeat.
fn merge_repeats(job: &Job, sequences: &mut Vec<(usize, f32)>) {
    let (store, bundles) = (&*job.store, job.store.tokens());
    let mut firsts = foldhash::HashMap::default();
    let mut merged: Vec<(usize, f64)> = Vec::new();
    for &(sequence, weight) in sequences.iter() {
        let weight = f64::from(weight);
        let tokens = store.sequence(sequence);
        let entries = bundles.offsets()[tokens.start]..bundles.offsets()[tokens.end];
        let vectors: Vec<_> = store.vectors().iter().map(|own| &own.rows[tokens.clone()]).collect();
        let key = (&bundles.columns()[entries], vectors, &job.targets.ids[tokens]);
        let first = *firsts.entry(key).or_insert(merged.len());
        let lengths =
            |sequence| store.sequence(sequence).map(|token| bundles.columns_of(token).len());
        match merged.get_mut(first) {
            Some((first, total)) if lengths(*first).eq(lengths(sequence)) => *total += weight,
            _ => merged.push((sequence, weight)),
        }
    }
    *sequences = merged.into_iter().map(|(sequence, total)| (sequence, total as f32)).collect();
}

impl Batch {
    /// The target of the token before that in a linked slot.
    fn target_before(&self, slot: usize) -> u32 {
        self.targets[slot - self.block.stride()]
    }

    /// Each slot that continues a sequence, with the index of its pair of known labels.
    fn known_pairs(&self, labels: usize) -> impl Iterator<Item = (usize, usize)> {
        let linked = (LANES..self.targets.len()).filter(|&slot| self.block.is_linked(slot));
        linked.map(move |slot| {
            (slot, self.target_before(slot) as usize * labels + self.targets[slot] as usize)
        })
    }

    fn count_pairs(&self, labels: usize) -> Vec<(u32, f64)> {
        let mut counts = vec![0.0; labels * labels];
        self.known_pairs(labels)
            .for_each(|(slot, pair)| counts[pair] += f64::from(self.block.weight(slot)));
        (0..).zip(counts).filter(|&(_, count)| count > 0.0).collect()
    }

    /// Adds a slot's weight to each label that it may have.
    pub fn observe_label(&self, targets: &Targets, slot: usize, counts: &mut [f32]) {
        targets
            .allowed(self.targets[slot])
            .for_each(|label| counts[label] += self.block.weight(slot));
    }

    /// Adds a slot's weight to each pair of labels that may lead into it.
    pub fn observe_pair(&self, targets: &Targets, slot: usize, counts: &mut [f32]) {
        if self.block.is_linked(slot) {
            for from in targets.allowed(self.target_before(slot)) {
                self.observe_label(targets, slot, &mut counts[from * targets.labels..]);
            }
        }
    }

    /// Gives the loss, replaces the slots' rows of scores by its gradient, and adds the gradient
    /// by the shared transition scores to `pair_gradient`.
    pub fn loss(
        &self,
        job: &Job,
        potentials: &Potentials,
        (state, edges): (&mut [f32], &mut [f32]),
        pair_gradient: &mut [f64],
        workspace: &mut Workspace,
    ) -> f64 {
        let (block, labels) = (&self.block, job.targets.labels);
        let (pitch, edge_pitch) = (padded(labels), padded(labels * labels));
        if let Some(costs) = &job.costs {
            for (row, &target) in state.chunks_exact_mut(pitch).zip(&self.targets) {
                let costs = costs.chunks_exact(labels).nth(target as usize).unwrap_or_default();
                row.iter_mut().zip(costs).for_each(|(score, cost)| *score += cost);
            }
        }
        let Some(pairs) = &self.pairs else {
            return self.partial_loss(
                &job.targets,
                potentials,
                (state, edges),
                pair_gradient,
                workspace,
            );
        };

        let mut score = 0.0;
        for (places, weights) in
            self.places.as_chunks::<4>().0.iter().zip(block.weights().as_chunks::<4>().0)
        {
            let term = |at: usize| f64::from(weights[at]) * f64::from(state[places[at]]);
            score += (term(0) + term(1)) + (term(2) + term(3));
        }
        for &(pair, count) in pairs {
            pair_gradient[pair as usize] -= count;
            if edges.is_empty() {
                score += count
                    * potentials.rounded_score(pair as usize / labels, pair as usize % labels);
            }
        }
        if !edges.is_empty() {
            for (slot, pair) in self.known_pairs(labels) {
                let shared = potentials.chain.after(self.target_before(slot) as usize)
                    [self.targets[slot] as usize];
                score += f64::from(block.weight(slot))
                    * f64::from(edges[slot * edge_pitch + pair] + shared);
            }
        }

        let log_partition =
            self.expect(&mut workspace.lattice, potentials, (state, edges), 1.0, pair_gradient);
        self.places.iter().zip(block.weights()).for_each(|(&place, weight)| state[place] -= weight);
        if !edges.is_empty() {
            self.known_pairs(labels)
                .for_each(|(slot, pair)| edges[slot * edge_pitch + pair] -= block.weight(slot));
        }
        log_partition - score
    }

    /// `ln Z` less the `ln Z` of the labellings that the targets allow.
    fn partial_loss(
        &self,
        targets: &Targets,
        potentials: &Potentials,
        (state, edges): (&mut [f32], &mut [f32]),
        pair_gradient: &mut [f64],
        workspace: &mut Workspace,
    ) -> f64 {
        let pitch = padded(targets.labels);
        let (allowed_state, allowed_edges) =
            (workspace.state.scratch(state.len()), workspace.edges.scratch(edges.len()));
        allowed_state.fill(f32::NEG_INFINITY);
        allowed_edges.copy_from_slice(edges);
        for (slot, &target) in self.targets.iter().enumerate() {
            for at in targets.allowed(target).map(|label| slot * pitch + label) {
                allowed_state[at] = state[at];
            }
        }
        let lattice = &mut workspace.lattice;
        let all = self.expect(lattice, potentials, (state, edges), 1.0, pair_gradient);
        let allowed =
            self.expect(lattice, potentials, (allowed_state, allowed_edges), -1.0, pair_gradient);
        for (gradient, allowed) in [(state, allowed_state), (edges, allowed_edges)] {
            gradient.iter_mut().zip(allowed).for_each(|(gradient, allowed)| *gradient -= *allowed);
        }
        all - allowed
    }

    /// Replaces scores by weighted marginals, and gives the weighted sum of `ln Z`.
    fn expect(
        &self,
        lattice: &mut Lattice,
        potentials: &Potentials,
        (state, edges): (&mut [f32], &mut [f32]),
        sign: f64,
        pair_gradient: &mut [f64],
    ) -> f64 {
        lattice.solve(&self.block, potentials, state, edges);
        lattice.write_marginals(&self.block, state, edges);
        lattice.add_pair_counts(&self.block, potentials, sign, pair_gradient);
        let pieces = self.block.pieces.iter().zip(lattice.log_partitions());
        pieces.map(|(piece, log_partition)| f64::from(piece.weight) * log_partition).sum()
    }
}
