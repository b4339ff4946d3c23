//! Vocabularies, stores and their builder.

use std::sync::Arc;

use numpy::{PyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use super::arrays::{Flat, signed};
use super::items::Items;
use super::matrices::{self, with_floats};
use super::watch::run;
use crate::error::ensure;
use crate::store::{self, Names, Sparse};
use crate::{Error, words};

#[pyclass(frozen, module = "polycrf._core")]
pub struct Vocabulary(pub Arc<store::Vocabulary>);

type VocabularyParts<'py> =
    (Bound<'py, PyBytes>, Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<u32>>);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(
        py: Python<'_>,
        text: &[u8],
        lengths: Flat<u32>,
        class_lengths: Flat<u32>,
    ) -> PyResult<Self> {
        let text = str::from_utf8(text)
            .map_err(|_| Error::Invalid("feature names are not UTF-8".into()))?;
        Ok(Self(Arc::new(
            py.detach(|| store::Vocabulary::from_parts(text, &lengths.0, &class_lengths.0))?,
        )))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> VocabularyParts<'py> {
        self.parts(py)
    }

    fn parts<'py>(&self, py: Python<'py>) -> VocabularyParts<'py> {
        let (text, lengths, class_lengths) = self.0.parts();
        (
            PyBytes::new(py, text.as_bytes()),
            PyArray1::from_vec(py, lengths),
            PyArray1::from_slice(py, class_lengths),
        )
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[pyo3(signature = (features=None))]
    fn names(&self, features: Option<Flat<u32>>) -> PyResult<Vec<&str>> {
        let Some(Flat(features)) = features else { return Ok(self.0.names().collect()) };
        ensure!(
            features.iter().all(|&feature| (feature as usize) < self.0.len()),
            "a feature is out of range"
        );
        Ok(features.into_iter().map(|feature| self.0.name(feature)).collect())
    }

    fn find(&self, name: &str) -> Option<u32> {
        self.0.find(name)
    }

    fn find_all<'py>(&self, py: Python<'py>, other: &Self) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, other.0.names().map(|name| self.0.find(name).map_or(-1, i64::from)))
    }

    fn classes<'py>(&self, py: Python<'py>) -> (Vec<String>, Bound<'py, PyArray1<u32>>) {
        let (classes, class_of) = self.0.classes();
        (classes.names().map(String::from).collect(), PyArray1::from_vec(py, class_of))
    }

    fn take(&self, features: Flat<u32>) -> PyResult<Self> {
        let mut taken = store::Vocabulary::default();
        for (expected, feature) in (0..).zip(features.0) {
            ensure!((feature as usize) < self.0.len(), "a feature is out of range");
            let number = taken.intern(self.0.name(feature), || self.0.class(feature).len());
            ensure!(number == expected, "a feature is taken twice");
        }
        Ok(Self(Arc::new(taken)))
    }
}

/// A new vocabulary, or the given one, which is copied if it is to `grow`.
pub fn names(vocabulary: Option<&Vocabulary>, grow: bool) -> Names {
    match vocabulary {
        None => Names::Growing(store::Vocabulary::default()),
        Some(vocabulary) if grow => Names::Growing((*vocabulary.0).clone()),
        Some(vocabulary) => Names::Fixed(vocabulary.0.clone()),
    }
}

#[pyclass(frozen, module = "polycrf._core")]
pub struct Store {
    pub store: Arc<store::Store>,
    pub vocabulary: Arc<store::Vocabulary>,
}

impl From<(store::Store, Arc<store::Vocabulary>)> for Store {
    fn from((store, vocabulary): (store::Store, Arc<store::Vocabulary>)) -> Self {
        Self { store: Arc::new(store), vocabulary }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct StoreArrays {
    offsets: Flat<usize>,
    token_offsets: Flat<usize>,
    token_bundles: Flat<u32>,
    bundle_offsets: Flat<usize>,
    bundle_features: Flat<u32>,
    bundle_values: Flat<f32>,
}

#[pymethods]
impl Store {
    #[new]
    fn new(vocabulary: &Vocabulary, arrays: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (vectors, arrays) = (matrices::read_vectors(arrays)?, arrays.extract::<StoreArrays>()?);
        let features = vocabulary.0.len();
        let bundles = Sparse::from_parts(
            arrays.bundle_offsets.0,
            arrays.bundle_features.0,
            arrays.bundle_values.0,
            features,
        )?;
        let tokens = Sparse::from_parts(
            arrays.token_offsets.0,
            arrays.token_bundles.0,
            Vec::new(),
            bundles.rows(),
        )?;
        let store = store::Store::new(arrays.offsets.0, tokens, bundles, features)?;
        Ok((store.with_vectors(vectors)?, vocabulary.0.clone()).into())
    }

    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (arrays, tokens, bundles) =
            (PyDict::new(py), self.store.tokens(), self.store.bundles());
        arrays.set_item("offsets", self.offsets(py))?;
        arrays.set_item("token_offsets", signed(py, tokens.offsets()))?;
        arrays.set_item("token_bundles", PyArray1::from_slice(py, tokens.columns()))?;
        arrays.set_item("bundle_offsets", signed(py, bundles.offsets()))?;
        arrays.set_item("bundle_features", PyArray1::from_slice(py, bundles.columns()))?;
        arrays.set_item("bundle_values", PyArray1::from_slice(py, bundles.values()))?;
        matrices::write_vectors(self.store.vectors(), &arrays)?;
        Ok(arrays)
    }

    #[getter]
    fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.vocabulary.clone())
    }

    #[getter]
    fn offsets<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        signed(py, self.store.offsets())
    }

    #[getter]
    fn sequences(&self) -> usize {
        self.store.sequences()
    }

    #[getter]
    fn tokens(&self) -> usize {
        self.store.tokens().rows()
    }

    fn aligned(&self, py: Python<'_>, vocabulary: &Vocabulary) -> Self {
        if Arc::ptr_eq(&self.vocabulary, &vocabulary.0) {
            return Self { store: self.store.clone(), vocabulary: self.vocabulary.clone() };
        }
        (py.detach(|| self.store.aligned(&self.vocabulary, &vocabulary.0)), vocabulary.0.clone())
            .into()
    }

    fn features(&self, start: usize, end: usize) -> PyResult<Vec<Vec<(&str, f32)>>> {
        ensure!(end <= self.tokens(), "token {end} is out of range");
        let named = |token| {
            self.store.features_of(token).map(|(at, value)| (self.vocabulary.name(at), value))
        };
        Ok((start..end).map(|token| named(token).collect()).collect())
    }
}

#[pyclass(frozen, module = "polycrf._core")]
pub struct Template(words::Template);

#[pymethods]
impl Template {
    #[new]
    fn new(name: String, kind: &str, arguments: Vec<String>) -> PyResult<Self> {
        Ok(Self(words::Template::new(name, kind, arguments)?))
    }
}

#[pyclass(module = "polycrf._core")]
pub struct Builder(store::Builder);

#[pymethods]
impl Builder {
    #[new]
    #[pyo3(signature = (vocabulary=None, grow=false))]
    fn new(vocabulary: Option<&Vocabulary>, grow: bool) -> Self {
        Self(store::Builder::new(names(vocabulary, grow)))
    }

    fn add_words(
        &mut self,
        py: Python<'_>,
        words: Vec<Bound<'_, PyString>>,
        templates: Vec<Bound<'_, Template>>,
        choices: Flat<i32>,
        prefix: &str,
    ) -> PyResult<()> {
        self.0.set_prefix(prefix);
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        let templates: Vec<_> = templates.iter().map(|template| &template.get().0).collect();
        run(py, Some(1), words.len() * templates.len() / 4, |control| {
            words::add_words(&mut self.0, words.iter().map(AsRef::as_ref), &templates, control)?;
            self.0.end_layer(choices.0)
        })
    }

    fn add_items(
        &mut self,
        source: &str,
        items: &Bound<'_, PyAny>,
        choices: Flat<i32>,
        prefix: &str,
    ) -> PyResult<()> {
        self.0.set_prefix(prefix);
        let mut bundles = Items::new(&mut self.0, Some(1));
        for item in items.try_iter()? {
            bundles.add(&item?).map_err(|fault| fault.at(source.into()))?;
        }
        bundles.flush();
        Ok(self.0.end_layer(choices.0)?)
    }

    fn push_filter(&mut self, classes: Vec<String>, names: Vec<String>) {
        self.0.push_filter(classes, names);
    }

    fn pop_filter(&mut self) {
        self.0.pop_filter();
    }

    fn add_vectors(
        &mut self,
        name: &str,
        table: &Bound<'_, PyUntypedArray>,
        choices: Flat<i32>,
        prefix: &str,
    ) -> PyResult<()> {
        ensure!(table.ndim() == 2, "the vectors {name:?} must be a table with a row for each");
        self.0.set_prefix(prefix);
        let width = table.shape()[1];
        Ok(with_floats(table, |vectors| self.0.add_table(name, (vectors, width), &choices.0))??)
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn finish(&mut self, py: Python<'_>, offsets: Flat<usize>) -> PyResult<Store> {
        let builder = std::mem::replace(&mut self.0, store::Builder::new(names(None, false)));
        Ok(py.detach(|| builder.finish(offsets.0))?.into())
    }
}
