//! Samples of a store, and counts of votes.

use numpy::{PyArray1, PyArrayDyn};
use pyo3::prelude::*;

use super::arrays::{Flat, shaped};
use super::decode::{Constraints, constraints};
use super::store::Store;
use crate::Error;
use crate::ensemble::{self, Keep, Rule};

type Flags<'py> = Bound<'py, PyArray1<bool>>;

#[pyclass(module = "polycrf._core")]
pub struct Counter(ensemble::Counter);

#[pymethods]
impl Counter {
    #[new]
    #[pyo3(signature = (labels, offsets, allowed=None, seed=None, handicap=None))]
    fn new(
        labels: usize,
        offsets: Flat<usize>,
        allowed: Option<Constraints>,
        seed: Option<u64>,
        handicap: Option<(usize, f64)>,
    ) -> PyResult<Self> {
        let rule = Rule { seed, handicap };
        Ok(Self(ensemble::Counter::new(labels, offsets.0, constraints(allowed), rule)?))
    }

    fn add(&mut self, py: Python<'_>, ballot: Flat<i16>) -> PyResult<()> {
        Ok(py.detach(|| self.0.add(&ballot.0))?)
    }

    fn winners<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i16>>> {
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.winners())?))
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<u32>>> {
        let (counts, labels) = (self.0.counts(), self.0.labels());
        shaped(py, counts.to_vec(), &[counts.len() / labels, labels])
    }

    fn settled<'py>(&mut self, py: Python<'py>, remaining: u32) -> Flags<'py> {
        PyArray1::from_vec(py, py.detach(|| self.0.settled(remaining)))
    }
}

#[pyfunction]
pub fn take_sequences(py: Python<'_>, store: &Store, sequences: Flat<usize>) -> PyResult<Store> {
    let taken = py.detach(|| ensemble::take_sequences(&store.store, &sequences.0))?;
    Ok((taken, store.vocabulary.clone()).into())
}

#[pyfunction]
pub fn tokens_with<'py>(
    py: Python<'py>,
    store: &Store,
    features: Flat<bool>,
) -> PyResult<Flags<'py>> {
    Ok(PyArray1::from_vec(py, py.detach(|| ensemble::tokens_with(&store.store, &features.0))?))
}

#[pyfunction]
pub fn features_on<'py>(
    py: Python<'py>,
    store: &Store,
    tokens: Flat<bool>,
) -> PyResult<Flags<'py>> {
    Ok(PyArray1::from_vec(py, py.detach(|| ensemble::features_on(&store.store, &tokens.0))?))
}

#[pyfunction]
pub fn thin_tokens(
    store: &Bound<'_, Store>,
    tokens: Flat<bool>,
    features: Flat<bool>,
    rule: &str,
    amount: f32,
    seed: u64,
) -> PyResult<Store> {
    let keep = match rule {
        "count" => Keep::Count(amount as usize),
        "share" => Keep::Share(amount),
        "probability" => Keep::Probability(amount),
        _ => return Err(Error::Invalid(format!("there is no rule {rule:?}")).into()),
    };
    let (py, store) = (store.py(), store.get());
    let thinned =
        py.detach(|| ensemble::thin_tokens(&store.store, &tokens.0, &features.0, keep, seed))?;
    Ok((thinned, store.vocabulary.clone()).into())
}
