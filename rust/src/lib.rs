//! Linear-chain conditional random fields and ensembles of them.
//!
//! A [`store::Store`] holds the features of token sequences, [`train::fit`] makes a
//! [`model::Model`] from it, and [`lattice`] does the arithmetic of both training and decoding.

pub mod ensemble;
mod error;
pub mod lattice;
pub mod memory;
pub mod model;
pub mod parallel;
#[cfg(feature = "python")]
mod python;
pub mod random;
pub mod store;
pub mod train;
pub mod words;

pub use error::{Error, Result};

/// Stands for "no index" in arrays of `u32`.
pub const NONE: u32 = u32::MAX;
