//! NumPy vectors and SciPy sparse matrices as features, and a store's vectors as arrays.

use std::sync::Arc;

use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{Flat, shaped};
use crate::error::ensure;
use crate::store::{Sparse, Table, Vectors};

/// The object as an array of numbers with this many dimensions, if it is one.
pub fn as_numbers<'a, 'py>(
    object: &'a Bound<'py, PyAny>,
    dimensions: usize,
) -> Option<&'a Bound<'py, PyUntypedArray>> {
    let array = object.cast::<PyUntypedArray>().ok()?;
    (array.ndim() == dimensions && b"fiub".contains(&array.dtype().kind())).then_some(array)
}

/// Lends `read` the values of an array in row order, without a copy if they are ready.
pub fn with_floats<R>(
    array: &Bound<'_, PyUntypedArray>,
    read: impl FnOnce(&[f32]) -> R,
) -> PyResult<R> {
    if array.is_c_contiguous() && array.is_aligned() {
        if let Ok(array) = array.cast::<PyArrayDyn<f32>>() {
            return Ok(read(array.try_readonly()?.as_slice()?));
        } else if let Ok(array) = array.cast::<PyArrayDyn<f64>>() {
            let array = array.try_readonly()?;
            let floats: Vec<_> = array.as_slice()?.iter().map(|&value| value as f32).collect();
            return Ok(read(&floats));
        }
    }
    Ok(read(&array.extract::<Flat<f32>>()?.0))
}

/// The rows and the width of a SciPy sparse matrix, if the object is one.
pub fn as_sparse(object: &Bound<'_, PyAny>) -> PyResult<Option<(Sparse, usize)>> {
    let py = object.py();
    let Some(convert) = object.getattr_opt(intern!(py, "tocsr"))? else { return Ok(None) };
    let matrix = convert.call0()?;
    let width = matrix.getattr(intern!(py, "shape"))?.get_item(-1)?.extract()?;
    let rows = Sparse::from_parts(
        matrix.getattr(intern!(py, "indptr"))?.extract::<Flat<usize>>()?.0,
        matrix.getattr(intern!(py, "indices"))?.extract::<Flat<u32>>()?.0,
        matrix.getattr(intern!(py, "data"))?.extract::<Flat<f32>>()?.0,
        width,
    )?;
    Ok(Some((rows, width)))
}

/// Adds copies of `vectors` to `arrays`, with -1 for no feature and no row. Each table is written
/// once, and is named by the number of the first vectors that have it.
pub fn write_vectors(vectors: &[Vectors], arrays: &Bound<'_, PyDict>) -> PyResult<()> {
    let py = arrays.py();
    let signed = |numbers: &[u32]| PyArray1::from_iter(py, numbers.iter().map(|&at| at as i32));
    for (at, Vectors { table, features, rows }) in vectors.iter().enumerate() {
        let owner = vectors.iter().take_while(|other| !Arc::ptr_eq(&other.table, table)).count();
        if owner == at {
            let floats = table.vectors().collect::<Vec<_>>().concat();
            let floats = shaped(py, floats, &[table.rows(), table.width()])?;
            arrays.set_item(format!("vectors/{at}/table"), floats)?;
        }
        arrays.set_item(format!("vectors/{at}/owner"), signed(&[owner as u32]))?;
        arrays.set_item(format!("vectors/{at}/features"), signed(features))?;
        arrays.set_item(format!("vectors/{at}/rows"), signed(rows))?;
    }
    Ok(())
}

/// The inverse of [`write_vectors`].
pub fn read_vectors(arrays: &Bound<'_, PyAny>) -> PyResult<Vec<Vectors>> {
    let mut vectors: Vec<Vectors> = Vec::new();
    while arrays.contains(format!("vectors/{}/owner", vectors.len()))? {
        let part = |name: &str| arrays.get_item(format!("vectors/{}/{name}", vectors.len()));
        let numbers = |name: &str| -> PyResult<Vec<u32>> {
            Ok(part(name)?.extract::<Flat<i32>>()?.0.into_iter().map(|at| at as u32).collect())
        };
        let (owner, features) = (numbers("owner")?, numbers("features")?);
        let table = match owner.first().and_then(|&owner| vectors.get(owner as usize)) {
            Some(owner) => owner.table.clone(),
            None => {
                let table = part("table")?.cast_into::<PyUntypedArray>()?;
                ensure!(table.shape().get(1..) == Some(&[features.len()]), "a table is misshapen");
                Arc::new(with_floats(&table, |floats| {
                    Table::new("vectors", features.len(), floats)
                })??)
            }
        };
        let rows = numbers("rows")?.into();
        vectors.push(Vectors { table, features, rows });
    }
    Ok(vectors)
}
