//! The engine against an oracle that lists every path.

mod decoding;
mod oracle;
mod training;
