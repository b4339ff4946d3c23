//! Features from Python objects, in the forms that python-crfsuite takes.

use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyList, PyMapping, PySet, PyString,
};

use super::InputError;
use super::store::{Store, Vocabulary, names};
use crate::store::{Builder, MAX_VALUE, class_length};

/// How deep dicts may nest.
const MAX_DEPTH: usize = 32;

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

impl Fault {
    /// The exception for a fault at `place`.
    pub fn at(self, place: String) -> PyErr {
        match self {
            Self::Item(message) => InputError::new_err(format!("{place}: {message}")),
            Self::Python(error) => error,
        }
    }
}

fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string())
}

/// Appends a `str` or `bytes` to `name`, and gives whether it was one.
#[inline]
fn push_text(name: &mut String, object: &Bound<'_, PyAny>) -> bool {
    if let Ok(text) = object.cast::<PyString>() {
        name.push_str(&text.to_string_lossy());
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        name.push_str(&String::from_utf8_lossy(bytes.as_bytes()));
    } else {
        return false;
    }
    true
}

/// Adds items to a builder as bundles.
pub struct Items<'a> {
    builder: &'a mut Builder,
    /// The name being put together.
    name: String,
}

impl<'a> Items<'a> {
    /// Adds to `builder`.
    pub fn new(builder: &'a mut Builder) -> Self {
        Self { builder, name: String::new() }
    }

    /// Adds one token's dict, or list of names, as a bundle.
    pub fn add(&mut self, item: &Bound<'_, PyAny>) -> Result<(), Fault> {
        self.name.clear();
        if let Ok(list) = item.cast::<PyList>() {
            list.iter().try_for_each(|name| self.add_name(&name, None))?;
        } else if let Some(dict) = as_dict(item)? {
            self.add_dict(&dict, None, 0)?;
        } else if let Some(names) = as_iterator(item) {
            names.into_iter().try_for_each(|name| self.add_name(&name?, None))?;
        } else {
            let found = type_name(item);
            return Err(Fault::Item(format!(
                "a token's features must be a dict or a list of names, not {found}"
            )));
        }
        self.builder.end_bundle();
        Ok(())
    }

    /// Adds the name so far, followed by `last`. Its class is the first `class` bytes, if known.
    #[inline]
    fn add_name(&mut self, last: &Bound<'_, PyAny>, class: Option<usize>) -> Result<(), Fault> {
        let prefix = self.name.len();
        if !push_text(&mut self.name, last) {
            return Err(Fault::Item(format!(
                "a feature's name must be a string, not {}",
                type_name(last)
            )));
        }
        self.builder.add(&self.name, || class.unwrap_or_else(|| class_length(&self.name)), 1.0);
        self.name.truncate(prefix);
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
        let prefix = self.name.len();
        for (key, value) in dict {
            if !push_text(&mut self.name, &key) {
                return Err(Fault::Item(format!(
                    "a feature's name must be a string, not {}",
                    type_name(&key)
                )));
            }
            self.add_value(&value, class.unwrap_or(self.name.len()), depth)?;
            self.name.truncate(prefix);
        }
        Ok(())
    }

    #[inline]
    fn add_value(
        &mut self,
        value: &Bound<'_, PyAny>,
        class: usize,
        depth: usize,
    ) -> Result<(), Fault> {
        if let Ok(flag) = value.cast_exact::<PyBool>() {
            return self.add_number(flag.is_true().into(), class);
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            return self.add_number(float.value(), class);
        }
        self.name.push(':');
        if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            self.add_name(value, Some(class))
        } else if let Ok(dict) = value.cast::<PyDict>() {
            self.add_dict(dict, Some(class), depth + 1)
        } else if value.is_instance_of::<PyList>()
            || value.is_instance_of::<PySet>()
            || value.is_instance_of::<PyFrozenSet>()
        {
            in_fixed_order(value)?.iter().try_for_each(|name| self.add_name(&name, Some(class)))
        } else {
            self.name.pop();
            let number = value.extract().map_err(|_| {
                let (name, found) = (&self.name, type_name(value));
                Fault::Item(format!(
                    "feature {name:?} must be a number, string, list, set or dict, not {found}"
                ))
            })?;
            self.add_number(number, class)
        }
    }

    #[inline]
    fn add_number(&mut self, number: f64, class: usize) -> Result<(), Fault> {
        if number.is_nan() || number.abs() > f64::from(MAX_VALUE) {
            return Err(Fault::Item(format!(
                "feature {:?} is {number:e}; it must be finite and at most {MAX_VALUE:e} in size, so scale it or leave it out",
                self.name
            )));
        }
        self.builder.add(&self.name, || class, number as f32);
        Ok(())
    }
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
fn as_iterator<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, pyo3::types::PyIterator>> {
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        None
    } else if object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>() {
        in_fixed_order(object).and_then(|names| names.try_iter()).ok()
    } else {
        object.try_iter().ok()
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

/// Interns sequences of tokens' features as they stream by.
#[pyfunction]
#[pyo3(signature = (sequences, vocabulary=None, grow=false))]
pub fn read_sequences(
    sequences: &Bound<'_, PyAny>,
    vocabulary: Option<&Vocabulary>,
    grow: bool,
) -> PyResult<Store> {
    let not_a_list = |what: &str, of: &str, found: &Bound<'_, PyAny>| {
        InputError::new_err(format!("{what} must be a list of {of}, not {}", type_name(found)))
    };
    let mut builder = Builder::new(names(vocabulary, grow));
    let mut items = Items::new(&mut builder);
    let (mut offsets, mut count) = (vec![0], 0);
    for (index, sequence) in
        as_iterator(sequences).ok_or_else(|| not_a_list("X", "sequences", sequences))?.enumerate()
    {
        let sequence = sequence?;
        let tokens = as_iterator(&sequence).filter(|_| !sequence.is_instance_of::<PyDict>());
        let tokens = tokens.ok_or_else(|| {
            not_a_list(&format!("sequence {index}"), "tokens' features", &sequence)
        })?;
        for (position, item) in tokens.enumerate() {
            items
                .add(&item?)
                .map_err(|fault| fault.at(format!("sequence {index}, token {position}")))?;
            count += 1;
            if count % 4096 == 0 {
                // Lets other threads run, and Ctrl-C through.
                sequences.py().detach(|| ());
                sequences.py().check_signals()?;
            }
        }
        offsets.push(count);
    }
    builder.end_layer((0..count as i32).collect())?;
    let (mut store, names) = builder.finish(offsets)?;
    if vocabulary.is_none() || grow {
        // Training reads the features hundreds of times, which repays the search for bundles.
        let nanoseconds = 10 * store.bundles().columns().len();
        store = super::watch::run(sequences.py(), None, nanoseconds, |control| {
            store.rebundled(control)
        })?;
    }
    Ok((store, names).into())
}
