//! A model's weights and edits.

use std::sync::Arc;

use numpy::{PyArray1, PyArrayDyn};
use pyo3::prelude::*;

use super::arrays::{Flat, shaped};
use crate::model::{self, Edit, Weights};

type Floats<'py> = Bound<'py, PyArrayDyn<f32>>;

#[pyclass(frozen, module = "polycrf._core")]
pub struct Model(pub model::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(
        state: Flat<f32>,
        transitions: Flat<f32>,
        edge_features: Flat<u32>,
        edges: Flat<f32>,
    ) -> PyResult<Self> {
        let labels = transitions.0.len().isqrt();
        Ok(Self(Weights::new(labels, state.0, transitions.0, edge_features.0, edges.0)?.into()))
    }

    fn __getnewargs__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Floats<'py>, Floats<'py>, Bound<'py, PyArray1<u32>>, Floats<'py>)> {
        Ok((self.state(py)?, self.transitions(py)?, self.edge_features(py), self.edges(py)?))
    }

    #[getter]
    fn labels(&self) -> usize {
        self.0.base().labels()
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.base().features()
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        shaped(py, self.0.weights()?.state().to_vec(), &[self.features(), self.labels()])
    }

    fn transitions<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        shaped(py, self.0.transitions().into(), &[self.labels(); 2])
    }

    fn edge_features<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.0.base().edge_features())
    }

    fn edges<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        let shape = [self.0.base().edge_features().len(), self.labels(), self.labels()];
        shaped(
            py,
            if shape[0] == 0 { Vec::new() } else { self.0.weights()?.edges().to_vec() },
            &shape,
        )
    }

    fn edited(
        &self,
        share: f32,
        factor: f32,
        value: f32,
        whole_features: bool,
        seed: u64,
    ) -> PyResult<Self> {
        Ok(Self(self.0.edited(Edit { share, factor, value, whole_features, seed })?))
    }

    #[getter]
    fn edits(&self) -> Vec<(f32, f32, f32, bool, u64)> {
        self.0
            .edits()
            .iter()
            .map(|edit| (edit.share, edit.factor, edit.value, edit.whole_features, edit.seed))
            .collect()
    }

    fn unedited(&self) -> Self {
        Self(self.0.unedited())
    }

    #[getter]
    fn base_id(&self) -> usize {
        Arc::as_ptr(self.0.base()) as usize
    }
}
