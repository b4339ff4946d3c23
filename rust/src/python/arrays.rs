//! NumPy arrays in and out.

use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn};
use pyo3::prelude::*;

/// A copy of anything that NumPy can turn into an array of `T`, flattened in row order.
#[derive(Default)]
pub struct Flat<T>(pub Vec<T>);

impl<'py, T: Element + Copy> FromPyObject<'_, 'py> for Flat<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let is_ready =
            |array: &Borrowed<PyArrayDyn<T>>| array.is_c_contiguous() && array.is_aligned();
        if let Some(array) = object.cast::<PyArrayDyn<T>>().ok().filter(is_ready) {
            return Ok(Self(array.to_vec()?));
        }
        let array =
            py.import("numpy")?.call_method1("require", (object, numpy::dtype::<T>(py), "CAE"))?;
        Ok(Self(array.cast::<PyArrayDyn<T>>()?.to_vec()?))
    }
}

/// The vector inside, if there is one.
pub fn inner<T>(flat: Option<Flat<T>>) -> Option<Vec<T>> {
    flat.map(|flat| flat.0)
}

/// Offsets or counts, as the signed integers that NumPy indexes with.
pub fn signed<'py>(py: Python<'py>, numbers: &[usize]) -> Bound<'py, PyArray1<i64>> {
    PyArray1::from_iter(py, numbers.iter().map(|&number| number as i64))
}

/// An array of the given shape that takes over `values`.
pub fn shaped<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    PyArray1::from_vec(py, values).reshape(shape)
}
