//! What models say of a store.

use numpy::{PyArray1, PyArrayDyn};
use pyo3::prelude::*;

use super::arrays::{Flat, inner, shaped};
use super::model::Model;
use super::store::Store;
use super::train::Targets;
use super::watch::run;
use crate::ensemble;
use crate::error::ensure;
use crate::model::{self, Scorer};

/// Read from the attributes of `polycrf.crf.Constraints`.
#[derive(FromPyObject)]
pub struct Constraints {
    first: Option<Flat<bool>>,
    pairs: Option<Flat<bool>>,
    last: Option<Flat<bool>>,
    tokens: Option<Targets>,
}

pub fn constraints(given: Option<Constraints>) -> model::Constraints {
    given.map_or_else(Default::default, |given| model::Constraints {
        first: inner(given.first).unwrap_or_default(),
        pairs: inner(given.pairs).unwrap_or_default(),
        last: inner(given.last).unwrap_or_default(),
        tokens: given.tokens.map(Into::into),
    })
}

/// About how long one pass of a model over a store takes.
pub fn nanoseconds(model: &model::Model, store: &crate::store::Store) -> usize {
    let labels = model.base().labels();
    let dense: usize = store.vectors().iter().map(|own| own.table.rows() * own.table.pitch()).sum();
    store.tokens().rows() * (20 + labels * labels / 16)
        + store.bundles().columns().len()
        + dense * labels / 16
}

#[pyfunction]
#[pyo3(signature = (models, store, allowed=None, threads=None))]
pub fn best_paths<'py>(
    py: Python<'py>,
    models: Vec<Bound<'py, Model>>,
    store: &Store,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<u16>>> {
    let models: Vec<_> = models.iter().map(|model| model.get().0.clone()).collect();
    let (store, allowed) = (&*store.store, constraints(allowed));
    let time = models.iter().map(|model| nanoseconds(model, store)).sum();
    let paths = run(py, threads, time, |control| {
        ensemble::predict_each(&models, store, &allowed, control)
    })?;
    shaped(py, paths, &[models.len(), store.tokens().rows()])
}

#[pyfunction]
#[pyo3(signature = (scores, labels, offsets, allowed=None, threads=None))]
pub fn best_paths_of<'py>(
    py: Python<'py>,
    scores: Flat<f32>,
    labels: usize,
    offsets: Flat<usize>,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<u16>>> {
    let allowed = constraints(allowed);
    let paths = run(py, threads, 4 * scores.0.len(), |control| {
        model::best_paths_of(&scores.0, labels, &offsets.0, &allowed, control)
    })?;
    Ok(PyArray1::from_vec(py, paths))
}

type Marginals<'py> = (Bound<'py, PyArrayDyn<f32>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
#[pyo3(signature = (model, store, allowed=None, threads=None))]
pub fn marginals<'py>(
    py: Python<'py>,
    model: &Model,
    store: &Store,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Marginals<'py>> {
    let (model, store, allowed) = (&model.0, &*store.store, constraints(allowed));
    let (marginals, log_partitions) = run(py, threads, 2 * nanoseconds(model, store), |control| {
        model::marginals(&Scorer::new(model, store, &allowed)?, control)
    })?;
    let shape = [store.tokens().rows(), model.base().labels()];
    Ok((shaped(py, marginals, &shape)?, PyArray1::from_vec(py, log_partitions)))
}

#[pyfunction]
#[pyo3(signature = (model, store, allowed=None, threads=None))]
pub fn log_partitions<'py>(
    py: Python<'py>,
    model: &Model,
    store: &Store,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (model, store, allowed) = (&model.0, &*store.store, constraints(allowed));
    let logs = run(py, threads, 2 * nanoseconds(model, store), |control| {
        model::log_partitions(&Scorer::new(model, store, &allowed)?, control)
    })?;
    Ok(PyArray1::from_vec(py, logs))
}

type Ranked<'py> = (Bound<'py, PyArrayDyn<u16>>, Bound<'py, PyArrayDyn<f64>>);

#[pyfunction]
#[pyo3(signature = (model, store, n, allowed=None, threads=None))]
pub fn n_best_paths<'py>(
    py: Python<'py>,
    model: &Model,
    store: &Store,
    n: usize,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Ranked<'py>> {
    let (model, store, allowed) = (&model.0, &*store.store, constraints(allowed));
    let time = nanoseconds(model, store).saturating_mul(n.saturating_add(2));
    let (paths, logs) = run(py, threads, time, |control| {
        model::n_best_paths(&Scorer::new(model, store, &allowed)?, n, control)
    })?;
    Ok((
        shaped(py, paths, &[n, store.tokens().rows()])?,
        shaped(py, logs, &[n, store.sequences()])?,
    ))
}

/// Read from the attributes of `polycrf.crf.SpanQuery`.
#[derive(FromPyObject)]
pub struct SpanQuery {
    path: Flat<u16>,
    starts: Flat<usize>,
    ends: Flat<usize>,
    joins: Option<Flat<bool>>,
}

#[pyfunction]
#[pyo3(signature = (model, store, query, allowed=None, threads=None))]
pub fn span_probabilities<'py>(
    py: Python<'py>,
    model: &Model,
    store: &Store,
    query: SpanQuery,
    allowed: Option<Constraints>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    ensure!(query.starts.0.len() == query.ends.0.len(), "spans need as many ends as starts");
    let (model, store, allowed) = (&model.0, &*store.store, constraints(allowed));
    let spans: Vec<_> =
        query.starts.0.into_iter().zip(query.ends.0).map(|(start, end)| start..end).collect();
    let joins = inner(query.joins).unwrap_or_default();
    let probabilities = run(py, threads, nanoseconds(model, store), |control| {
        model::span_probabilities(
            &Scorer::new(model, store, &allowed)?,
            &query.path.0,
            &spans,
            &joins,
            control,
        )
    })?;
    Ok(PyArray1::from_vec(py, probabilities))
}
