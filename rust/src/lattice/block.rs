//! Sequences packed side by side into lanes.

use std::collections::BTreeMap;

use super::simd::{LANES, Lanes};
use crate::NONE;
use crate::store::Store;

/// One sequence's place in a block.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The sequence, in its store.
    pub sequence: usize,
    /// Its lane.
    pub lane: usize,
    /// The step of its first token.
    pub step: usize,
    /// Its number of tokens, at least 1.
    pub length: usize,
    /// How much it counts.
    pub weight: f32,
}

impl Piece {
    /// The slot of the sequence's token at `position`.
    #[inline]
    pub fn slot(&self, position: usize) -> usize {
        (self.step + position) * LANES + self.lane
    }
}

/// Sixteen lanes, each with sequences end to end. Slot `step * LANES + lane` holds one token.
#[derive(Debug)]
pub struct Block {
    /// The sequences.
    pub pieces: Vec<Piece>,
    /// Per step: 1 where the slot continues the sequence of the step before, else 0. One more
    /// step of zeros follows the last.
    pub(super) links: Vec<Lanes>,
    /// Per step: the weight of the slot's sequence, and 0 in an empty slot.
    pub(super) weights: Vec<Lanes>,
}

impl Block {
    fn new(pieces: Vec<Piece>, steps: usize) -> Self {
        let mut links = vec![Lanes::default(); steps + 1];
        let mut weights = vec![Lanes::default(); steps];
        for piece in &pieces {
            for step in piece.step..piece.step + piece.length {
                links[step].0[piece.lane] = f32::from(step > piece.step);
                weights[step].0[piece.lane] = piece.weight;
            }
        }
        Self { pieces, links, weights }
    }

    /// The length of the lanes.
    pub fn steps(&self) -> usize {
        self.weights.len()
    }

    /// The number of slots, empty ones included.
    pub fn slots(&self) -> usize {
        self.steps() * LANES
    }

    /// The weight of a slot's sequence.
    #[inline]
    pub fn weight(&self, slot: usize) -> f32 {
        self.weights()[slot]
    }

    /// The weight of each slot.
    pub fn weights(&self) -> &[f32] {
        bytemuck::cast_slice(&self.weights)
    }

    /// Whether a slot continues the sequence of the slot [`LANES`] before it.
    #[inline]
    pub fn is_linked(&self, slot: usize) -> bool {
        self.links[slot / LANES].0[slot % LANES] != 0.0
    }

    /// The token in each slot, or [`NONE`].
    pub fn tokens(&self, store: &Store) -> Vec<u32> {
        let mut tokens = vec![NONE; self.slots()];
        for piece in &self.pieces {
            for (position, token) in store.sequence(piece.sequence).enumerate() {
                tokens[piece.slot(position)] = token as u32;
            }
        }
        tokens
    }
}

/// Packs weighted sequences into blocks of about `steps` steps, or as many as the longest needs.
/// Each lane takes the longest sequence that still fits, so few slots stay empty.
pub fn pack(store: &Store, sequences: &[(usize, f32)], steps: usize) -> Vec<Block> {
    let mut by_length: BTreeMap<usize, Vec<(usize, f32)>> = BTreeMap::new();
    let mut tokens_left = 0;
    for &(sequence, weight) in sequences.iter().rev() {
        let length = store.sequence(sequence).len();
        if length > 0 {
            by_length.entry(length).or_default().push((sequence, weight));
            tokens_left += length;
        }
    }
    let mut blocks = Vec::new();
    while let Some((&longest, _)) = by_length.last_key_value() {
        let capacity = longest.max(steps.min(tokens_left.div_ceil(LANES)));
        let mut pieces = Vec::new();
        for lane in 0..LANES {
            let mut step = 0;
            while let Some((&length, waiting)) = by_length.range_mut(..=capacity - step).next_back()
            {
                let (sequence, weight) = waiting.pop().expect("empty lists are removed");
                if waiting.is_empty() {
                    by_length.remove(&length);
                }
                pieces.push(Piece { sequence, lane, step, length, weight });
                step += length;
                tokens_left -= length;
            }
        }
        blocks.push(Block::new(pieces, capacity));
    }
    blocks
}
