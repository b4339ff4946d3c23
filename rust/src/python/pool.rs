//! The likelihood and the weights of a pool.

use std::sync::Arc;

use pyo3::prelude::*;

use super::arrays::{Flat, inner};
use super::model::Model;
use super::store::Store;
use super::train::Targets;
use super::watch::watch;
use crate::Result;
use crate::ensemble::Pool;
use crate::model::Constraints;
use crate::parallel::Control;
use crate::train::{Job, Settings};

/// Read from the attributes of `polycrf.ensemble.weighing.Evidence`.
#[derive(FromPyObject)]
pub struct Evidence {
    store: Py<Store>,
    targets: Targets,
    sequence_weights: Option<Flat<f32>>,
    heard: Option<Flat<bool>>,
    threads: Option<usize>,
}

fn with_pool<T: Send>(
    py: Python<'_>,
    (experts, evidence): (Vec<Bound<'_, Model>>, Evidence),
    tick: impl Fn(Python<'_>, usize) -> PyResult<()> + Sync,
    work: impl FnOnce(&Pool, &Control) -> Result<T> + Send,
) -> PyResult<T> {
    let models: Vec<_> = experts.iter().map(|model| model.get().0.clone()).collect();
    let (store, targets) = (evidence.store.get().store.clone(), evidence.targets.into());
    let job = Job {
        sequence_weights: inner(evidence.sequence_weights),
        ..Job::new(store, Arc::new(targets), Settings::default())
    };
    let heard = inner(evidence.heard).unwrap_or_default();
    watch(py, evidence.threads, tick, |control| {
        work(&Pool::new(&job, &models, &heard, &Constraints::default())?, control)
    })
}

#[pyfunction]
pub fn pool_loss(
    py: Python<'_>,
    experts: Vec<Bound<'_, Model>>,
    evidence: Evidence,
    weights: Flat<f64>,
) -> PyResult<(f64, Vec<f64>)> {
    let evaluate = |pool: &Pool, control: &Control| pool.evaluate(&weights.0, control);
    with_pool(py, (experts, evidence), |_, _| Ok(()), evaluate)
}

#[pyfunction]
pub fn fit_pool(
    py: Python<'_>,
    experts: Vec<Bound<'_, Model>>,
    evidence: Evidence,
    prior: f64,
    tick: Py<PyAny>,
) -> PyResult<Vec<f64>> {
    let tick = |py: Python<'_>, done| tick.call1(py, (done,)).map(drop);
    with_pool(py, (experts, evidence), tick, |pool, control| pool.fit(prior, control))
}
