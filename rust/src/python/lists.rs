//! Predictions as the lists and dicts that `CRF` gives.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::arrays::Flat;
use super::store::Store;
use crate::error::ensure;

fn by_sequence<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    store: &Store,
    of_token: impl Fn(usize) -> PyResult<T>,
) -> PyResult<Vec<Bound<'py, PyList>>> {
    let lists = (0..store.store.sequences()).map(|sequence| {
        py.check_signals()?;
        let tokens = store.store.sequence(sequence).map(&of_token);
        PyList::new(py, tokens.collect::<PyResult<Vec<T>>>()?)
    });
    lists.collect()
}

/// For each sequence of `store`, the `labels` that `path` chooses.
#[pyfunction]
pub fn label_lists<'py>(
    labels: &Bound<'py, PyTuple>,
    path: Flat<u16>,
    store: &Store,
) -> PyResult<Vec<Bound<'py, PyList>>> {
    ensure!(path.0.len() == store.store.tokens().rows(), "the labels do not fit the tokens");
    by_sequence(labels.py(), store, |token| labels.get_item(path.0[token].into()))
}

/// For each sequence of `store`, a dict of `labels` and their `marginals` for each token.
#[pyfunction]
pub fn label_dicts<'py>(
    labels: &Bound<'py, PyTuple>,
    marginals: Flat<f32>,
    store: &Store,
) -> PyResult<Vec<Bound<'py, PyList>>> {
    let (py, labels): (_, Vec<_>) = (labels.py(), labels.iter().collect());
    ensure!(
        marginals.0.len() == store.store.tokens().rows() * labels.len(),
        "the marginals do not fit the tokens"
    );
    // A copy has its full size and its keys at once.
    let blank = PyDict::new(py);
    labels.iter().try_for_each(|label| blank.set_item(label, py.None()))?;
    by_sequence(py, store, |token| {
        let dict = blank.copy()?;
        for (label, &probability) in labels.iter().zip(&marginals.0[token * labels.len()..]) {
            dict.set_item(label, probability)?;
        }
        Ok(dict)
    })
}
