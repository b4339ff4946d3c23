//! The keys and letter cases of words.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::words::{Case, key};

#[pyfunction]
pub fn word_keys<'py>(py: Python<'py>, words: Vec<Bound<PyString>>) -> Bound<'py, PyArray1<u64>> {
    PyArray1::from_iter(py, words.iter().map(|word| key(&word.to_string_lossy())))
}

#[pyfunction]
pub fn word_cases<'py>(py: Python<'py>, words: Vec<Bound<PyString>>) -> Bound<'py, PyArray1<u8>> {
    PyArray1::from_iter(py, words.iter().map(|word| Case::of(&word.to_string_lossy()) as u8))
}
