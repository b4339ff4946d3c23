//! A walk over a dict that counts no references for the commonest entries. Under the stable ABI
//! each count is a call, and those calls took a quarter of the time of reading features.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::store::MAX_VALUE;

/// The value of an entry that needs no Python object.
pub enum Plain<'a> {
    /// An exact `str`.
    Text(&'a str),
    /// A `bool`, or an exact `float` that a feature may have.
    Number(f32),
}

/// A position in a dict.
pub struct Entries<'a, 'py> {
    dict: &'a Bound<'py, PyDict>,
    position: ffi::Py_ssize_t,
}

impl<'a, 'py> Entries<'a, 'py> {
    /// Before the first entry.
    pub fn new(dict: &'a Bound<'py, PyDict>) -> Self {
        Self { dict, position: 0 }
    }

    /// Gives `take` each entry with a plain value under a `str`, but for `False` unless
    /// `with_false`, and returns the first entry of another kind. `take` must not call into
    /// Python, which being `Send` all but ensures.
    #[inline(always)]
    pub fn next_other(
        &mut self,
        with_false: bool,
        mut take: impl FnMut(&str, Plain) + Send,
    ) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let (py, dict) = (self.dict.py(), self.dict.as_ptr());
        let (mut key, mut value) = (null_mut(), null_mut());
        // SAFETY: the GIL is held, as the module declares `gil_used`. `PyDict_Next` checks the
        // position, so the dict may change between calls. It keeps key and value alive until
        // Python code runs, which only a failure in `text` can cause, by starting the garbage
        // collector; the entry is fetched again after that.
        unsafe {
            let (yes, no) = (ffi::Py_True(), ffi::Py_False());
            loop {
                let before = self.position;
                if ffi::PyDict_Next(dict, &mut self.position, &mut key, &mut value) == 0 {
                    return None;
                } else if value == no && !with_false {
                    continue;
                }
                let plain = if value == yes || value == no {
                    Some(Plain::Number((value == yes).into()))
                } else if ffi::PyFloat_CheckExact(value) != 0 {
                    let number = ffi::PyFloat_AsDouble(value) as f32;
                    (number.abs() <= MAX_VALUE).then_some(Plain::Number(number))
                } else {
                    text(value).map(Plain::Text)
                };
                if let Some(plain) = plain
                    && let Some(key) = text(key)
                {
                    take(key, plain);
                    continue;
                }
                self.position = before;
                let is_there =
                    ffi::PyDict_Next(dict, &mut self.position, &mut key, &mut value) != 0;
                return is_there.then(|| {
                    (Bound::from_borrowed_ptr(py, key), Bound::from_borrowed_ptr(py, value))
                });
            }
        }
    }
}

/// The text of an exact `str` with no lone surrogate.
///
/// # Safety
/// The GIL must be held, and `object` must outlive the result.
#[inline(always)]
unsafe fn text<'a>(object: *mut ffi::PyObject) -> Option<&'a str> {
    // SAFETY: a string owns the valid UTF-8 that it gives.
    unsafe {
        if ffi::PyUnicode_CheckExact(object) == 0 {
            return None;
        }
        let mut length = 0;
        let start = ffi::PyUnicode_AsUTF8AndSize(object, &mut length);
        if start.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(str::from_utf8_unchecked(std::slice::from_raw_parts(start.cast(), length as usize)))
    }
}
