//! The arithmetic of linear chains, and the only place with vector instructions.
//!
//! Forward-backward runs on sixteen sequences at once, one in each lane, so that one kernel is
//! fast at two labels and at a hundred. Viterbi runs on one sequence, with labels in the lanes.

mod aligned;
pub mod binary;
mod block;
mod chain;
pub mod dense;
mod exact;
mod forward_backward;
mod matrix;
pub mod nbest;
pub mod rows;
pub mod simd;
pub mod vectors;
pub mod viterbi;

pub use block::{Block, Piece, pack};
pub use chain::{Chain, Potentials};
pub use forward_backward::Lattice;
pub use simd::LANES;
