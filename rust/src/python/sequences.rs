//! A store from the `X` of `CRF`.

use std::sync::Arc;

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::InputError;
use super::arrays::{Flat, inner};
use super::items::{Fault, Items, as_iterator, type_name};
use super::matrices::{as_numbers, as_sparse, with_floats};
use super::store::{Store, Vocabulary, names};
use super::watch::run;
use crate::store::{self, Builder, Names};

/// Other threads, and Ctrl-C, get a turn after this many tokens.
const TOKENS_IN_A_TURN: usize = 4096;

struct Reader<'a> {
    items: Items<'a>,
    /// Where each sequence starts; the last is the one being read.
    offsets: Vec<usize>,
    tokens: usize,
}

fn not_a_list(what: &str, of: &str, found: &Bound<'_, PyAny>) -> PyErr {
    InputError::new_err(format!("{what} must be a list of {of}, not {}", type_name(found)))
}

impl Reader<'_> {
    fn read_sequence(&mut self, sequence: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = sequence.py();
        if let Ok(list) = sequence.cast_exact::<PyList>() {
            list.iter().try_for_each(|item| self.read_token(py, |items| items.add(&item)))
        } else if let Some(array) = as_numbers(sequence, 2) {
            let (rows, width) = (array.shape()[0], array.shape()[1]);
            with_floats(array, |floats| {
                let mut rows = (0..rows).map(|row| &floats[row * width..][..width]);
                rows.try_for_each(|row| self.read_token(py, |items| items.add_dense_row(row)))
            })?
        } else if let Some(matrix) = as_sparse(sequence)? {
            (0..matrix.0.rows())
                .try_for_each(|row| self.read_token(py, |items| items.add_sparse_row(&matrix, row)))
        } else if type_name(sequence) == "ItemSequence" {
            // python-crfsuite's own container cannot be iterated over.
            self.read_sequence(&sequence.call_method0("items")?)
        } else {
            let tokens = as_iterator(sequence)?.filter(|_| !sequence.is_instance_of::<PyDict>());
            let place = || format!("sequence {}", self.offsets.len() - 1);
            for item in tokens.ok_or_else(|| not_a_list(&place(), "tokens' features", sequence))? {
                let item = item?;
                self.read_token(py, |items| items.add(&item))?;
            }
            Ok(())
        }
    }

    #[inline(always)]
    fn read_token(
        &mut self,
        py: Python<'_>,
        add: impl FnOnce(&mut Items) -> Result<(), Fault>,
    ) -> PyResult<()> {
        add(&mut self.items).map_err(|fault| {
            let sequence = self.offsets.len() - 1;
            fault.at(format!("sequence {sequence}, token {}", self.tokens - self.offsets[sequence]))
        })?;
        self.tokens += 1;
        if self.tokens.is_multiple_of(TOKENS_IN_A_TURN) {
            py.detach(|| ());
            py.check_signals()?;
        }
        Ok(())
    }
}

/// Interns sequences of tokens' features as they stream by.
#[pyfunction]
#[pyo3(signature = (sequences, vocabulary=None, grow=false, widths=None, offsets=None, threads=None))]
pub fn read_sequences(
    sequences: &Bound<'_, PyAny>,
    vocabulary: Option<&Vocabulary>,
    grow: bool,
    widths: Option<&Bound<'_, PyDict>>,
    offsets: Option<Flat<usize>>,
    threads: Option<usize>,
) -> PyResult<Store> {
    let py = sequences.py();
    let sequences =
        as_iterator(sequences)?.ok_or_else(|| not_a_list("X", "sequences", sequences))?;
    let (mut store, names) =
        read(sequences, names(vocabulary, grow), widths, inner(offsets), threads)?;
    if vocabulary.is_none() || grow {
        // Training reads the features hundreds of times, which repays the search for bundles.
        let nanoseconds = 10 * store.bundles().columns().len();
        store = run(py, threads, nanoseconds, |control| store.rebundled(control))?;
    }
    Ok((store, names).into())
}

/// The store of `sequences`, cut anew at `offsets` if those are given, and its vocabulary.
pub fn read<'py>(
    sequences: impl IntoIterator<Item = PyResult<Bound<'py, PyAny>>>,
    names: Names,
    widths: Option<&Bound<'_, PyDict>>,
    offsets: Option<Vec<usize>>,
    threads: Option<usize>,
) -> PyResult<(store::Store, Arc<store::Vocabulary>)> {
    let is_for_training = matches!(names, Names::Growing(_));
    let mut builder = Builder::new(names);
    let mut items = Items::new(&mut builder, threads);
    (items.keeps_zeros, items.widths) = (is_for_training, widths);
    let mut reader = Reader { items, offsets: Vec::with_capacity(2), tokens: 0 };
    reader.offsets.push(0);
    for sequence in sequences {
        reader.read_sequence(&sequence?)?;
        reader.offsets.push(reader.tokens);
    }
    reader.items.flush();
    let (count, offsets) = (reader.tokens, offsets.unwrap_or(reader.offsets));
    builder.end_layer((0..count as i32).collect())?;
    Ok(builder.finish(offsets)?)
}
