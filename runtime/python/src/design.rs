//! `Design`, and the functions that load and check one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tungsten::ir::diagnostic::closest;
use tungsten::ir::layout::Number;
use tungsten::view::Picture;
use tungsten::{Arch, Code, Diagnostic, Options};
use tungsten_cli::Image;

use crate::interrupt::abandonable;
use crate::options::{Keywords, naming};
use crate::results::{self, Object, OrRaise};
use crate::sim::Sim;

/// A layout, its kernels and values for its parameters, parsed once to be loaded any number of times.
#[pyclass(module = "tungsten", frozen)]
#[derive(Clone)]
pub struct Design {
    design: tungsten::Design,
    arch: Arch,
    /// Reading an image moves its file's position, so loads take turns.
    image: Option<Arc<Mutex<Image>>>,
}

#[pymethods]
impl Design {
    /// Reads a `.paint` file, and what it names beside it or in the folders `lib`.
    ///
    /// It also opens an image or a core from the toolset, whose values are then loaded with it.
    #[staticmethod]
    #[pyo3(signature = (path, /, *, lib = Vec::new()), text_signature = "(path, /, *, lib=())")]
    fn from_file(py: Python<'_>, path: PathBuf, lib: Vec<PathBuf>) -> PyResult<Self> {
        let open = move || -> tungsten::Result<Self> {
            let Some(image) = Image::open_if_image(&path)? else {
                return tungsten::Design::from_file_with(&path, &lib).map(Self::from);
            };
            Ok(Design { design: image.design()?, arch: image.arch(), image: Some(Arc::new(image.into())) })
        };
        abandonable(py, open)?.or_raise(py)
    }

    /// Parses the text of a layout. `files` maps the names that it uses, such as `"worker.w"`, to their texts.
    #[staticmethod]
    #[pyo3(signature = (layout, files = None))]
    fn from_sources(
        py: Python<'_>,
        layout: String,
        files: Option<BTreeMap<String, String>>,
    ) -> PyResult<Self> {
        let parse = move || {
            let files = files.iter().flatten().map(|(name, text)| (name.as_str(), text.as_str()));
            tungsten::Design::from_sources(&layout, files)
        };
        abandonable(py, parse)?.map(Self::from).or_raise(py)
    }

    /// A copy in which these parameters of the layout have values.
    #[pyo3(signature = (**parameters))]
    fn set(&self, py: Python<'_>, parameters: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        self.clone().with_parameters(py, Keywords::new(py, parameters)?)
    }

    /// The names of the layout's parameters.
    #[getter]
    fn parameters(&self) -> Vec<String> {
        self.design.layout().params.values().map(|param| param.name.text.clone()).collect()
    }

    /// A picture of the routes: all of them, or one color's, in the whole layout or in `(x, y, width, height)`.
    #[pyo3(signature = (*, color = None, area = None))]
    fn picture<'py>(
        &self,
        py: Python<'py>,
        color: Option<&str>,
        area: Option<[u16; 4]>,
    ) -> PyResult<Object<'py>> {
        let (design, options) = (self.design.clone(), Options::default().arch(self.arch));
        let (program, _) = abandonable(py, move || design.compile(&options))?.or_raise(py)?;
        results::picture(py, Picture::of(&program), color, area)
    }

    /// Writes the design into `folder` as files for the vendor's tools, and returns its warnings.
    ///
    /// An earlier export there is replaced, unless it has been edited. `arch`, `allow`, `deny` and the parameters
    /// are as for `load`.
    #[pyo3(signature = (folder, /, **keywords))]
    fn export<'py>(
        &self,
        py: Python<'py>,
        folder: PathBuf,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let mut keywords = Keywords::new(py, keywords)?;
        let options = keywords.common_options(self.arch)?;
        let design = self.clone().with_parameters(py, keywords)?.design;
        results::diagnostics(py, &py.detach(|| design.export_with(folder, options)).or_raise(py)?)
    }

    fn __repr__(&self) -> String {
        let values = self.design.parameters().iter().map(|(name, value)| format!(" {name}={value}"));
        format!("<tungsten.Design {}{}>", self.design.layout().name.text, values.collect::<String>())
    }
}

impl From<tungsten::Design> for Design {
    fn from(design: tungsten::Design) -> Self {
        Design { design, arch: Arch::default(), image: None }
    }
}

impl Design {
    /// The first argument of `load` and `check`: a `Design`, or the path of one.
    fn of(program: &Object<'_>, keywords: &mut Keywords<'_>) -> PyResult<Self> {
        if let Ok(design) = program.cast::<Design>() {
            return Ok(design.get().clone());
        }
        let path: PathBuf = program.extract()?;
        if path.as_os_str().as_encoded_bytes().contains(&b'\n') {
            return Err(PyTypeError::new_err(
                "expected a path; for a layout's text, use `Design.from_sources`",
            ));
        }
        Self::from_file(program.py(), path, keywords.libraries()?)
    }

    /// Places the design, with the values of its image if it came from one.
    fn load(&self, options: Options) -> tungsten::Result<tungsten::Sim> {
        let mut sim = self.design.load_with(options)?;
        if let Some(image) = &self.image {
            image.lock().unwrap_or_else(PoisonError::into_inner).restore(&mut sim)?;
        }
        Ok(sim)
    }

    /// Sets a parameter for each keyword that is left. One that the layout lacks may be a misspelt option.
    fn with_parameters(mut self, py: Python<'_>, keywords: Keywords<'_>) -> PyResult<Self> {
        let (parameters, options) = (self.parameters(), keywords.known);
        for (name, value) in keywords.left {
            let name: String = name.extract()?;
            if !parameters.contains(&name) {
                let message = format!("`{}` has no parameter `{name}`", self.design.layout().name.text);
                let help = match closest(&name, parameters.iter().map(String::as_str).chain(options)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None if parameters.is_empty() => "it has none".to_owned(),
                    None => format!("it has {}", parameters.join(", ")),
                };
                return Err(Diagnostic::error(Code::UnknownBinding, message).help(help)).or_raise(py);
            }
            let value = number(&value).map_err(|error| naming(py, &name, error))?;
            self.design = self.design.set(name, value);
        }
        Ok(self)
    }
}

fn number(value: &Object<'_>) -> PyResult<Number> {
    if value.hasattr("__index__")? {
        value.extract().map(Number::Int)
    } else {
        value.extract().map(Number::Float)
    }
}

/// Places a program on a simulated wafer, ready to run.
///
/// `program` is a `Design`, or the path of a layout or an image. Keywords other than these are the layout's
/// parameters, as in `load("bench.paint", N=8)`:
///
/// lib: more folders with kernels, modules and includes.
/// arch: "wse3" or "wse2".
/// allow, deny: codes of diagnostics to silence, or to make errors.
/// cycles: the cycle that no run goes past.
/// threads: host threads; by default, as many as pay.
/// schedule: "fast" or "lockstep". Results do not depend on it.
/// jitter: a seed from which to delay PEs and stall links at random.
/// max_memory: the bytes that the loaded program may take.
/// keep_prints: how many printed lines a report holds.
/// profile, page: whether to record what `Sim.profile` and `Sim.page` show.
/// trace: the file for `Sim.save_trace`.
/// area, window: the PEs `(x, y, width, height)` and cycles `(start, stop)` that a page or a trace follows.
#[pyfunction]
#[pyo3(signature = (program, /, **keywords))]
pub fn load(py: Python<'_>, program: &Object<'_>, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Sim> {
    let mut keywords = Keywords::new(py, keywords)?;
    let design = Design::of(program, &mut keywords)?;
    let options = keywords.common_options(design.arch)?;
    let options = keywords.add_run_options(options)?;
    let design = design.with_parameters(py, keywords)?;
    let loaded = design.design.clone();
    Ok(Sim::new(abandonable(py, move || design.load(options))?.or_raise(py)?, loaded))
}

/// Looks for deadlocks and other protocol errors, and raises `Error` if it finds one.
///
/// `program`, `lib`, `arch`, `allow`, `deny` and the parameters are as for `load`. After `steps` steps the
/// verdict is "undecided". An image is checked with its values; to give others, use `Sim.check`.
#[pyfunction]
#[pyo3(signature = (program, /, **keywords))]
pub fn check<'py>(
    py: Python<'py>,
    program: &Object<'py>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    let mut keywords = Keywords::new(py, keywords)?;
    let design = Design::of(program, &mut keywords)?;
    let options = keywords.common_options(design.arch)?;
    let options = keywords.take("steps")?.into_iter().fold(options, Options::check_steps);
    let design = design.with_parameters(py, keywords)?;
    let check = move || match design.image {
        Some(_) => design.design.check_given(&design.load(options)?),
        None => design.design.check_with(options),
    };
    results::checked(py, &abandonable(py, check)?.or_raise(py)?)
}
