//! The module `polycrf._core`: convert, release the GIL, call, map the error.

mod arrays;
mod decode;
mod ensemble;
mod entries;
mod items;
mod lists;
mod matrices;
mod model;
mod pool;
mod sequences;
mod store;
mod train;
mod watch;
mod words;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError};
use pyo3::prelude::*;

use crate::Error;

pyo3::import_exception!(polycrf.errors, InputError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) | Error::Infeasible(_) => InputError::new_err(error.to_string()),
            Error::Memory { .. } => PyMemoryError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

// `entries` relies on the GIL, so a free-threaded Python must switch it on for this module.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_LABELS", crate::model::MAX_LABELS)?;
    module.add("KNOCKED_OUT", crate::model::KNOCKED_OUT)?;
    module.add_class::<ensemble::Counter>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<store::Builder>()?;
    module.add_class::<store::Store>()?;
    module.add_class::<store::Template>()?;
    module.add_class::<store::Vocabulary>()?;
    module.add_function(wrap_pyfunction!(decode::best_paths, module)?)?;
    module.add_function(wrap_pyfunction!(decode::best_paths_of, module)?)?;
    module.add_function(wrap_pyfunction!(decode::log_partitions, module)?)?;
    module.add_function(wrap_pyfunction!(decode::marginals, module)?)?;
    module.add_function(wrap_pyfunction!(decode::n_best_paths, module)?)?;
    module.add_function(wrap_pyfunction!(decode::span_probabilities, module)?)?;
    module.add_function(wrap_pyfunction!(ensemble::features_on, module)?)?;
    module.add_function(wrap_pyfunction!(ensemble::take_sequences, module)?)?;
    module.add_function(wrap_pyfunction!(ensemble::thin_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(ensemble::tokens_with, module)?)?;
    module.add_function(wrap_pyfunction!(pool::fit_pool, module)?)?;
    module.add_function(wrap_pyfunction!(pool::pool_loss, module)?)?;
    module.add_function(wrap_pyfunction!(sequences::read_sequences, module)?)?;
    module.add_function(wrap_pyfunction!(lists::label_dicts, module)?)?;
    module.add_function(wrap_pyfunction!(lists::label_lists, module)?)?;
    module.add_function(wrap_pyfunction!(lists::label_sequence, module)?)?;
    module.add_function(wrap_pyfunction!(train::bag, module)?)?;
    module.add_function(wrap_pyfunction!(train::require_floats, module)?)?;
    module.add_function(wrap_pyfunction!(train::fit_columns, module)?)?;
    module.add_function(wrap_pyfunction!(train::fit_each, module)?)?;
    module.add_function(wrap_pyfunction!(words::word_cases, module)?)?;
    module.add_function(wrap_pyfunction!(words::word_keys, module)?)?;
    Ok(())
}
