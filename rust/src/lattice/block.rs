//! Sequences packed side by side into lanes.

use std::collections::BTreeMap;

use super::simd::{LANES, Lanes};
use crate::NONE;
use crate::store::Store;

/// A sequence of this many tokens is wound over all lanes, if others cannot fill a quarter of them.
const LONG: usize = 1024;

/// One sequence's place in a block.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The sequence, in its store.
    pub sequence: usize,
    /// Its lane.
    pub lane: usize,
    /// The step of its first token.
    pub step: usize,
    /// The slots from one token to the next: [`LANES`], or 1 if it is wound over all lanes.
    pub stride: usize,
    /// Its number of tokens, at least 1.
    pub length: usize,
    /// How much it counts.
    pub weight: f32,
}

impl Piece {
    /// The slot of the sequence's token at `position`.
    #[inline]
    pub fn slot(&self, position: usize) -> usize {
        self.step * LANES + self.lane + position * self.stride
    }

    /// The step and the lane of that slot.
    #[inline]
    pub(super) fn place(&self, position: usize) -> (usize, usize) {
        (self.slot(position) / LANES, self.slot(position) % LANES)
    }
}

/// Sixteen lanes, each with sequences end to end. Slot `step * LANES + lane` holds one token.
///
/// A long sequence may instead have a block to itself, and take every slot from the second step on.
#[derive(Debug)]
pub struct Block {
    /// The sequences.
    pub pieces: Vec<Piece>,
    /// Per step: 1 where the slot holds a token that is not its sequence's first, else 0. One more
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
            for position in 0..piece.length {
                let (step, lane) = piece.place(position);
                links[step].0[lane] = f32::from(position > 0);
                weights[step].0[lane] = piece.weight;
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

    /// The slots from one token to the next.
    #[inline]
    pub fn stride(&self) -> usize {
        self.pieces[0].stride
    }

    /// Whether a slot continues the sequence of the slot a [stride](Self::stride) before it.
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

type ByLength = BTreeMap<usize, Vec<(usize, f32)>>;

/// Removes the longest sequence that has at most `room` tokens, and gives its length, its number
/// and its weight.
fn take(by_length: &mut ByLength, room: usize) -> Option<(usize, usize, f32)> {
    let (&length, waiting) = by_length.range_mut(..=room).next_back()?;
    let (sequence, weight) = waiting.pop().expect("empty lists are removed");
    if waiting.is_empty() {
        by_length.remove(&length);
    }
    Some((length, sequence, weight))
}

/// Packs weighted sequences into blocks of about `steps` steps, or as many as the longest needs.
/// Each lane takes the longest sequence that still fits, so few slots stay empty.
pub fn pack(store: &Store, sequences: &[(usize, f32)], steps: usize) -> Vec<Block> {
    let mut by_length = ByLength::new();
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
        if longest >= LONG && tokens_left < longest * LANES / 4 {
            let (length, sequence, weight) = take(&mut by_length, longest).expect("it is there");
            let piece = Piece { sequence, lane: 0, step: 1, stride: 1, length, weight };
            blocks.push(Block::new(vec![piece], 1 + length.div_ceil(LANES)));
            tokens_left -= length;
            continue;
        }
        let capacity = longest.max(steps.min(tokens_left.div_ceil(LANES)));
        let mut pieces = Vec::new();
        for lane in 0..LANES {
            let mut step = 0;
            while let Some((length, sequence, weight)) = take(&mut by_length, capacity - step) {
                pieces.push(Piece { sequence, lane, step, stride: LANES, length, weight });
                step += length;
                tokens_left -= length;
            }
        }
        blocks.push(Block::new(pieces, capacity));
    }
    blocks
}
