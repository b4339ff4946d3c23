//! Everything that can go wrong in the core.

/// The result of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the core gave up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data or a setting cannot be used; the text says why.
    #[error("{0}")]
    Invalid(String),
    /// The job would not fit in memory.
    #[error(
        "{what} needs {:.1} GB of memory, and {:.1} GB are free; use fewer labels, features or \
         members, or transition weights on fewer feature classes",
        *needed as f64 / 1e9,
        *available as f64 / 1e9
    )]
    Memory {
        /// What the memory is for.
        what: &'static str,
        /// Bytes that it takes.
        needed: u64,
        /// Bytes that are free.
        available: u64,
    },
    /// The constraints leave a sequence without any labelling.
    #[error("no labelling of sequence {0} meets the constraints; allow more labels or transitions")]
    Infeasible(usize),
    /// The caller asked for the work to stop.
    #[error("cancelled")]
    Cancelled,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+)).into()),
        }
    };
}
pub(crate) use ensure;
