//! The keyword arguments of `load` and `check`: first the options, and whatever is left is a parameter.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use tungsten::view::Watch;
use tungsten::{Arch, Code, Options, Schedule, Split, Tiling};

use crate::results::Object;

/// The keywords that have not been taken yet.
pub struct Keywords<'py> {
    pub left: Bound<'py, PyDict>,
    /// The names that were asked for, to suggest in place of a misspelt one.
    pub known: Vec<&'static str>,
}

impl<'py> Keywords<'py> {
    pub fn new(py: Python<'py>, keywords: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        let left = keywords.map_or_else(|| Ok(PyDict::new(py)), |given| given.copy())?;
        Ok(Keywords { left, known: Vec::new() })
    }

    /// Removes a keyword and converts it. `None` counts as not given.
    pub fn take_with<T>(
        &mut self,
        name: &'static str,
        convert: impl FnOnce(Object<'py>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        self.known.push(name);
        let py = self.left.py();
        let value = self.left.call_method1("pop", (name, py.None()))?;
        (!value.is_none()).then(|| convert(value).map_err(|error| naming(py, name, error))).transpose()
    }

    pub fn take<T: FromPyObjectOwned<'py>>(&mut self, name: &'static str) -> PyResult<Option<T>> {
        self.take_with(name, |value| value.extract::<T>().map_err(Into::into))
    }

    /// A keyword that holds one string or path, or any number of them.
    fn take_each<T>(
        &mut self,
        name: &'static str,
        convert: impl Fn(Object<'py>) -> PyResult<T>,
    ) -> PyResult<Vec<T>> {
        let items = self.take_with(name, |value| {
            if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
                return Ok(vec![convert(value)?]);
            }
            value.try_iter()?.map(|item| convert(item?)).collect()
        })?;
        Ok(items.unwrap_or_default())
    }

    pub fn libraries(&mut self) -> PyResult<Vec<PathBuf>> {
        self.take_each("lib", |folder| folder.extract())
    }

    /// The options that a load and a check share. `default_arch` is an image's own.
    pub fn common_options(&mut self, default_arch: Arch) -> PyResult<Options> {
        let options = Options::default().arch(self.take_with("arch", parsed)?.unwrap_or(default_arch));
        let options = self.take_each("allow", parsed::<Code>)?.into_iter().fold(options, Options::allow);
        Ok(self.take_each("deny", parsed::<Code>)?.into_iter().fold(options, Options::deny))
    }

    pub fn add_run_options(&mut self, options: Options) -> PyResult<Options> {
        let options = self.take("cycles")?.into_iter().fold(options, Options::cycles);
        let options = self.take("threads")?.into_iter().fold(options, Options::threads);
        let options = self.take("keep_prints")?.into_iter().fold(options, Options::keep_prints);
        let options = self.take("jitter")?.into_iter().fold(options, Options::jitter);
        let options = self.take("max_memory")?.into_iter().fold(options, Options::max_memory);
        let options = self.take_with("schedule", schedule)?.into_iter().fold(options, Options::schedule);
        let watch = self.watch()?;
        Ok(if watch == Watch::default() { options } else { options.watch(watch) })
    }

    fn watch(&mut self) -> PyResult<Watch> {
        let watch = self.take::<PathBuf>("trace")?.into_iter().fold(Watch::default(), Watch::trace);
        let watch = if self.take("page")? == Some(true) { watch.page() } else { watch };
        let watch = if self.take("profile")? == Some(true) { watch.profile() } else { watch };
        let area: Option<[u16; 4]> = self.take("area")?;
        let watch = area.into_iter().fold(watch, |watch, [x, y, w, h]| watch.area(x, y, w, h));
        Ok(self.take("window")?.map(|[from, to]: [u64; 2]| from..to).into_iter().fold(watch, Watch::window))
    }
}

/// An error of the same type that says which argument it is about.
pub fn naming(py: Python<'_>, name: &str, error: PyErr) -> PyErr {
    PyErr::from_type(error.get_type(py), format!("`{name}`: {}", error.value(py)))
}

/// The arguments of `scatter` and `gather`. The default split is blocks.
pub fn tiling(split: Option<Object<'_>>, halo: usize, only: Option<usize>) -> PyResult<Tiling> {
    let split = match split {
        None => Split::Blocks,
        Some(name) if name.is_instance_of::<PyString>() => parsed(name)?,
        Some(pair) => pair.extract().map(|(rows, columns)| Split::Along { rows, columns })?,
    };
    Ok(only.into_iter().fold(split.halo(halo), Tiling::only))
}

fn parsed<T: FromStr<Err: Display>>(value: Object<'_>) -> PyResult<T> {
    value.extract::<String>()?.parse().map_err(|cause: T::Err| PyValueError::new_err(cause.to_string()))
}

fn schedule(value: Object<'_>) -> PyResult<Schedule> {
    match value.extract::<String>()?.as_str() {
        "fast" => Ok(Schedule::Fast),
        "lockstep" => Ok(Schedule::Lockstep),
        other => Err(PyValueError::new_err(format!("`{other}` is neither `fast` nor `lockstep`"))),
    }
}
