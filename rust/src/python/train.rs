//! Training, with Python callbacks that make jobs and take results.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{Flat, inner};
use super::model::Model;
use super::store::Store;
use super::watch::watch;
use crate::train::{self, Algorithm, Stop};
use crate::{Error, Result, ensemble, memory};

// These three are read from the attributes of their namesakes in `polycrf.crf`.

#[derive(FromPyObject)]
pub struct Targets {
    count: usize,
    ids: Flat<u32>,
    sets: Option<Flat<bool>>,
}

#[derive(FromPyObject)]
struct Settings {
    algorithm: String,
    c1: f64,
    c2: f64,
    max_iterations: Option<usize>,
    num_memories: usize,
    epsilon: f64,
    period: usize,
    delta: f64,
    all_possible_states: bool,
    all_possible_transitions: bool,
    min_freq: f64,
    random_start: f64,
    learning_rate: f64,
}

#[derive(FromPyObject)]
pub struct Job {
    store: Py<Store>,
    targets: Targets,
    settings: Settings,
    sequence_weights: Option<Flat<f32>>,
    features: Option<Flat<bool>>,
    edge_features: Option<Flat<bool>>,
    state_labels: Option<Flat<bool>>,
    label_pairs: Option<Flat<bool>>,
    costs: Option<Flat<f32>>,
    start: Option<Py<Model>>,
    anchored: bool,
    seed: u64,
    observer: Option<Py<PyAny>>,
    snapshot_every: usize,
}

impl From<Targets> for train::Targets {
    fn from(targets: Targets) -> Self {
        Self {
            labels: targets.count,
            ids: targets.ids.0,
            sets: inner(targets.sets).unwrap_or_default(),
        }
    }
}

impl TryFrom<Settings> for train::Settings {
    type Error = Error;

    fn try_from(settings: Settings) -> Result<Self> {
        Ok(Self {
            algorithm: match settings.algorithm.as_str() {
                "lbfgs" => Algorithm::Lbfgs,
                "adagrad" => Algorithm::Adagrad,
                other => return Err(Error::Invalid(format!("there is no algorithm {other:?}"))),
            },
            c1: settings.c1,
            c2: settings.c2,
            max_iterations: settings.max_iterations,
            num_memories: settings.num_memories,
            epsilon: settings.epsilon,
            period: settings.period,
            delta: settings.delta,
            all_possible_states: settings.all_possible_states,
            all_possible_transitions: settings.all_possible_transitions,
            min_freq: settings.min_freq,
            random_start: settings.random_start,
            learning_rate: settings.learning_rate,
        })
    }
}

impl TryFrom<Job> for train::Job {
    type Error = Error;

    fn try_from(given: Job) -> Result<Self> {
        Ok(Self {
            store: given.store.get().store.clone(),
            targets: Arc::new(given.targets.into()),
            settings: given.settings.try_into()?,
            sequence_weights: inner(given.sequence_weights),
            features: inner(given.features),
            edge_features: inner(given.edge_features),
            state_labels: inner(given.state_labels),
            label_pairs: inner(given.label_pairs),
            costs: inner(given.costs),
            start: given.start.map(|start| start.get().0.weights()).transpose()?,
            anchored: given.anchored,
            seed: given.seed,
        })
    }
}

/// Calls into Python from worker threads, and keeps the first exception for the caller.
#[derive(Default)]
struct Callbacks(OnceLock<PyErr>);

impl Callbacks {
    fn call<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            call(py).map_err(|error| {
                self.0.get_or_init(|| error);
                Error::Cancelled
            })
        })
    }
}

/// Trains the job `make(i)` for each `i` below `count`, and hands the result to `take`.
#[pyfunction]
#[pyo3(signature = (count, make, take, tick, threads=None))]
pub fn fit_each(
    py: Python<'_>,
    count: usize,
    make: Py<PyAny>,
    take: Py<PyAny>,
    tick: Py<PyAny>,
    threads: Option<usize>,
) -> PyResult<()> {
    let (callbacks, iterations) = (Callbacks::default(), AtomicUsize::new(0));
    let tick = |py: Python<'_>, done| tick.call1(py, (done, iterations.load(Relaxed))).map(drop);
    let result = watch(py, threads, tick, |control| {
        ensemble::train_each(count, control, |member| {
            let mut given: Job = callbacks.call(|py| make.bind(py).call1((member,))?.extract())?;
            let (observer, snapshot_every) = (given.observer.take(), given.snapshot_every);
            let job = given.try_into()?;
            let fit = train::fit(&job, control, |iteration, snapshot| {
                iterations.fetch_add(1, Relaxed);
                let Some(observer) = &observer else { return Ok(true) };
                let model =
                    iteration.number.is_multiple_of(snapshot_every).then(snapshot).transpose()?;
                let arguments = (
                    iteration.number,
                    iteration.objective,
                    model.map(|weights| Model(weights.into())),
                );
                callbacks.call(|py| Ok(!observer.bind(py).call1(arguments)?.is_truthy()?))
            })?;
            let stop = match fit.stop {
                Stop::Converged => "converged",
                Stop::Precision => "precision",
                Stop::MaxIterations => "max_iterations",
                Stop::Asked => "asked",
            };
            let arguments =
                (member, Model(fit.weights.into()), fit.last.objective, fit.last.number, stop);
            callbacks.call(|py| take.call1(py, arguments).map(drop))?;
            control.advance();
            Ok(())
        })
    });
    callbacks.0.into_inner().map_or(result, Err)
}

#[pyfunction]
pub fn bag(
    py: Python<'_>,
    sequences: usize,
    draws: usize,
    replace: bool,
    seed: u64,
) -> PyResult<Bound<'_, PyArray1<f32>>> {
    Ok(PyArray1::from_vec(py, ensemble::bag(sequences, draws, replace, seed)?))
}

#[pyfunction]
#[pyo3(signature = (job, code, tick, threads=None))]
pub fn fit_columns(
    py: Python<'_>,
    job: Job,
    code: Flat<bool>,
    tick: Py<PyAny>,
    threads: Option<usize>,
) -> PyResult<Option<(Vec<Model>, bool)>> {
    let job = job.try_into()?;
    let tick = |py: Python<'_>, done| tick.call1(py, (done,)).map(drop);
    let all = watch(py, threads, tick, |control| ensemble::train_columns(&job, &code.0, control))?;
    Ok(all.map(|all| {
        (all.models.into_iter().map(|weights| Model(weights.into())).collect(), all.is_cut_short)
    }))
}

#[pyfunction]
pub fn require_floats(floats: f64) -> PyResult<()> {
    Ok(memory::require_floats("the model", floats)?)
}
