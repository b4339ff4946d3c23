//! Features from Python objects, in the forms that python-crfsuite takes, and from arrays.

use std::fmt::Write;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{
    PyBytes, PyDict, PyFrozenSet, PyInt, PyIterator, PyList, PyMapping, PySet, PyString, PyTuple,
};

use super::InputError;
use super::entries::{Entries, Plain};
use super::matrices::{as_numbers, as_sparse, with_floats};
use crate::store::{Builder, Feeder, MAX_VALUE, Sparse, unsound_value};

/// How deep dicts may nest.
const MAX_DEPTH: usize = 32;
/// The name of a vector, or of a matrix's rows, that came without one.
const UNNAMED: &str = "x";

/// What is wrong with an item, before its place is known.
pub enum Fault {
    /// The item cannot be features.
    Item(String),
    /// The user's own code failed.
    Python(PyErr),
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<crate::Error> for Fault {
    fn from(error: crate::Error) -> Self {
        Self::Item(error.to_string())
    }
}

impl Fault {
    /// The exception for a fault at `place`.
    pub fn at(self, place: String) -> PyErr {
        match self {
            Self::Item(message) => InputError::new_err(format!("{place}: {message}")),
            Self::Python(error) => error,
        }
    }
}

/// The name of an object's class.
pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string())
}

/// The length of the class in a key that has a number: the key, or the `CLASS` of `CLASS(value)`.
#[inline(always)]
fn class_of_number(key: &str) -> usize {
    let has_value = key.ends_with(')') && !key.ends_with("()");
    has_value.then(|| key.find('(')).flatten().filter(|&length| length > 0).unwrap_or(key.len())
}

/// Appends a `str` or `bytes` to `name`.
#[inline(always)]
fn push_text(name: &mut String, object: &Bound<'_, PyAny>) -> Result<(), Fault> {
    match object.cast_exact::<PyString>().ok().and_then(|text| text.to_str().ok()) {
        Some(text) => name.push_str(text),
        None => push_rare_text(name, object)?,
    }
    Ok(())
}

#[cold]
fn push_rare_text(name: &mut String, object: &Bound<'_, PyAny>) -> Result<(), Fault> {
    if let Ok(text) = object.cast::<PyString>() {
        name.push_str(&text.to_string_lossy());
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        // Bytes that are not UTF-8 become `\xe9`, so that names which differ in them stay apart.
        for chunk in bytes.as_bytes().utf8_chunks() {
            name.push_str(chunk.valid());
            name.extend(chunk.invalid().escape_ascii().map(char::from));
        }
    } else {
        return Err(Fault::Item(format!(
            "a feature's name must be a string, not {}; give a vector as a NumPy array",
            type_name(object)
        )));
    }
    Ok(())
}

/// Adds items to a builder as bundles, the last of them at [`Self::flush`].
pub struct Items<'a> {
    feeder: Feeder<'a>,
    /// The start of the names that are being put together.
    name: String,
    /// Whether a value of zero counts as seen. It changes no score.
    pub keeps_zeros: bool,
    /// The length that the vectors or sparse rows of each name have.
    pub widths: Option<&'a Bound<'a, PyDict>>,
}

impl<'a> Items<'a> {
    /// Adds to `builder`, with at most so many `threads`.
    pub fn new(builder: &'a mut Builder, threads: Option<usize>) -> Self {
        Self {
            feeder: Feeder::new(builder, threads),
            name: String::new(),
            keeps_zeros: true,
            widths: None,
        }
    }

    /// Adds one token's dict, list of names or vector as a bundle.
    pub fn add(&mut self, item: &Bound<'_, PyAny>) -> Result<(), Fault> {
        self.name.clear();
        if let Ok(list) = item.cast_exact::<PyList>() {
            list.iter().try_for_each(|name| self.add_name(&name, None))?;
        } else if let Some(dict) = as_dict(item)? {
            self.add_dict(&dict, None, 0)?;
        } else if !item.is_instance_of::<PyTuple>() && self.add_unnamed(item)? {
        } else if let Some(names) = as_iterator(item)? {
            names.into_iter().try_for_each(|name| self.add_name(&name?, None))?;
        } else {
            let found = type_name(item);
            return Err(Fault::Item(format!(
                "a token's features must be a dict, a list of names or a NumPy vector, not {found}"
            )));
        }
        Ok(self.feeder.end_bundle()?)
    }

    /// Hands all that has been added to the builder.
    pub fn flush(&mut self) {
        self.feeder.flushed();
    }

    /// Adds a token that is one row of a dense matrix.
    pub fn add_dense_row(&mut self, vector: &[f32]) -> Result<(), Fault> {
        UNNAMED.clone_into(&mut self.name);
        self.add_vector(vector)?;
        Ok(self.feeder.end_bundle()?)
    }

    /// Adds a token that is one row of a sparse matrix.
    pub fn add_sparse_row(&mut self, matrix: &(Sparse, usize), row: usize) -> Result<(), Fault> {
        UNNAMED.clone_into(&mut self.name);
        self.add_entries(matrix, row, UNNAMED.len())?;
        Ok(self.feeder.end_bundle()?)
    }

    fn add_unnamed(&mut self, item: &Bound<'_, PyAny>) -> Result<bool, Fault> {
        if as_numbers(item, 1).is_some_and(|array| array.is_empty()) {
            return Ok(true); // NumPy makes floats of an empty list of names.
        }
        self.name.push_str(UNNAMED);
        let is_array = self.add_array(item, UNNAMED.len())?;
        self.name.clear();
        Ok(is_array)
    }

    /// Adds the name so far, followed by `last`. Its class is the first `class` bytes, if known.
    #[inline(always)]
    fn add_name(&mut self, last: &Bound<'_, PyAny>, class: Option<usize>) -> Result<(), Fault> {
        if !self.name.is_empty() {
            self.feeder.pending.text.push_str(&self.name);
        }
        push_text(&mut self.feeder.pending.text, last)?;
        self.feeder.pending.end_feature(class, 1.0);
        Ok(())
    }

    fn add_dict(
        &mut self,
        dict: &Bound<'_, PyDict>,
        class: Option<usize>,
        depth: usize,
    ) -> Result<(), Fault> {
        if depth == MAX_DEPTH {
            return Err(Fault::Item(format!("features may nest {MAX_DEPTH} dicts deep at most")));
        }
        let (prefix, mut entries) = (self.name.len(), Entries::new(dict));
        while let Some((key, value)) = entries.next_other(self.keeps_zeros, |key, value| {
            if prefix > 0 {
                self.feeder.pending.text.push_str(&self.name);
            }
            self.feeder.pending.text.push_str(key);
            let (own_class, value) = match value {
                Plain::Number(number) => (class_of_number(key), number),
                Plain::Text(text) => {
                    self.feeder.pending.text.push(':');
                    self.feeder.pending.text.push_str(text);
                    (key.len(), 1.0)
                }
            };
            self.feeder.pending.end_feature(class.or(Some(own_class)), value);
        }) {
            push_text(&mut self.name, &key)?;
            self.add_other(&value, class.unwrap_or(self.name.len()), depth)?;
            self.name.truncate(prefix);
        }
        Ok(())
    }

    /// Adds a value of a rarer type under the name so far.
    fn add_other(
        &mut self,
        value: &Bound<'_, PyAny>,
        class: usize,
        depth: usize,
    ) -> Result<(), Fault> {
        self.name.push(':');
        if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            return self.add_name(value, Some(class));
        } else if let Ok(dict) = value.cast::<PyDict>() {
            return self.add_dict(dict, Some(class), depth + 1);
        } else if value.is_instance_of::<PyList>() || is_set(value) {
            let names = in_fixed_order(value)?;
            return names.iter().try_for_each(|name| self.add_name(&name, Some(class)));
        }
        self.name.pop();
        if !value.is_instance_of::<PyInt>() && self.add_array(value, class)? {
            return Ok(());
        }
        let is_shaped = value.cast::<PyUntypedArray>().is_ok_and(|array| array.ndim() > 0);
        let number = value.extract().ok().filter(|_| !is_shaped).ok_or_else(|| {
            let (name, found) = (&self.name, type_name(value));
            Fault::Item(format!(
                "feature {name:?} must be a number, string, list, set, dict or one-dimensional \
                 array of numbers, not {found}"
            ))
        })?;
        self.add_number(number, if depth == 0 { class_of_number(&self.name) } else { class })
    }

    /// Adds a NumPy vector or a sparse row under the name so far, and gives whether it was one.
    fn add_array(&mut self, value: &Bound<'_, PyAny>, class: usize) -> Result<bool, Fault> {
        if let Some(array) = as_numbers(value, 1) {
            with_floats(array, |vector| self.add_vector(vector))??;
        } else if let Some(matrix) = as_sparse(value)?.filter(|(rows, _)| rows.rows() == 1) {
            self.add_entries(&matrix, 0, class)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn add_vector(&mut self, vector: &[f32]) -> Result<(), Fault> {
        self.check_width(vector.len())?;
        Ok(self.feeder.flushed().add_vector(&self.name, vector)?)
    }

    fn add_entries(
        &mut self,
        (matrix, width): &(Sparse, usize),
        row: usize,
        class: usize,
    ) -> Result<(), Fault> {
        if row == 0 {
            self.check_width(*width)?;
        }
        let prefix = self.name.len();
        for (column, value) in matrix.row(row) {
            write!(self.name, ":{column}").expect("a string has room");
            self.add_number(value.into(), class)?;
            self.name.truncate(prefix);
        }
        Ok(())
    }

    fn check_width(&self, width: usize) -> Result<(), Fault> {
        let Some(widths) = self.widths else { return Ok(()) };
        match widths.get_item(&self.name)?.map(|known| known.extract::<usize>()).transpose()? {
            None => Ok(widths.set_item(&self.name, width)?),
            Some(known) if known == width => Ok(()),
            Some(known) => Err(Fault::Item(format!(
                "the vector {:?} has {width} values here, and had {known} before",
                self.name
            ))),
        }
    }

    #[inline(always)]
    fn add_number(&mut self, number: f64, class: usize) -> Result<(), Fault> {
        if number.is_nan() || number.abs() > f64::from(MAX_VALUE) {
            return Err(unsound_value(&self.name, number).into());
        } else if number != 0.0 || self.keeps_zeros {
            self.feeder.pending.text.push_str(&self.name);
            self.feeder.pending.end_feature(Some(class), number as f32);
        }
        Ok(())
    }
}

fn is_set(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>()
}

fn as_dict<'py>(item: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyDict>>> {
    if let Ok(dict) = item.cast::<PyDict>() {
        return Ok(Some(dict.clone()));
    }
    let Ok(mapping) = item.cast::<PyMapping>() else { return Ok(None) };
    let dict = PyDict::new(item.py());
    dict.update(mapping)?;
    Ok(Some(dict))
}

/// The members of anything iterable but text, which would come apart into characters.
pub fn as_iterator<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyIterator>>> {
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        return Ok(None);
    }
    match if is_set(object) { in_fixed_order(object)?.try_iter() } else { object.try_iter() } {
        Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => Ok(None),
        members => members.map(Some),
    }
}

/// A list as it is, and a set sorted, since a set's order differs from run to run.
fn in_fixed_order<'py>(names: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    if let Ok(list) = names.cast::<PyList>() {
        return Ok(list.clone());
    }
    let list = PyList::new(names.py(), names.try_iter()?.collect::<PyResult<Vec<_>>>()?)?;
    if list.iter().all(|name| name.is_instance_of::<PyString>()) {
        list.sort()?;
    }
    Ok(list)
}
