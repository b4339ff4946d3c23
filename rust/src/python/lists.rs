//! Predictions as the lists and dicts that `CRF` gives.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::arrays::Flat;
use super::decode::nanoseconds;
use super::model::Model;
use super::sequences::read;
use super::store::{Store, Vocabulary, names};
use super::watch::run;
use crate::error::ensure;
use crate::model::{Constraints, Scorer, best_paths};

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

/// The best `labels` for one sequence of `tokens`, in one call and with no array in between.
#[pyfunction]
pub fn label_sequence<'py>(
    model: &Model,
    vocabulary: &Vocabulary,
    labels: &Bound<'py, PyTuple>,
    widths: &Bound<'py, PyDict>,
    tokens: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, model) = (labels.py(), &model.0);
    let (store, _) =
        read([Ok(tokens)], names(Some(vocabulary), false), Some(widths), None, Some(1))?;
    let path = run(py, Some(1), nanoseconds(model, &store), |control| {
        best_paths(&Scorer::new(model, &store, &Constraints::default())?, control)
    })?;
    let chosen = path.into_iter().map(|label| labels.get_item(label.into()));
    PyList::new(py, chosen.collect::<PyResult<Vec<_>>>()?)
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
