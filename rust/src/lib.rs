//! Linear-chain conditional random fields and ensembles of them.

#[cfg(feature = "python")]
mod python;
