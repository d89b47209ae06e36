//! `Sim`: a loaded program.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tungsten::data::Wanted;
use tungsten::ir::kernel::Scalar;
use tungsten::{Code, Diagnostic, Direction, Report, Variable, Wavelet};
use tungsten_sim::Kind;

use crate::arrays::{self, Input};
use crate::interrupt::PendingError;
use crate::options;
use crate::results::{self, Object, OrRaise};

/// A program on a simulated wafer. Write its variables, run it, and read them back.
///
/// `sim["region.variable"]` is a copy of the variable, indexed by row, column and then its own dimensions.
/// Assigning to it converts the values as a `.npy` file's would be: floats round to the nearest, and any other
/// change of a value, or a shape that does not fit, raises `Error`.
#[pyclass(module = "tungsten", mapping)]
pub struct Sim {
    sim: tungsten::Sim,
    design: tungsten::Design,
    pending: PendingError,
}

impl Sim {
    pub fn new(mut sim: tungsten::Sim, design: tungsten::Design) -> Self {
        let pending = PendingError::default();
        let errors = pending.clone();
        // Python's `print`, so that the lines reach a notebook's cell and keep their order with the script's.
        sim.on_print(move |line| {
            errors.call(|py| py.import("builtins")?.call_method1("print", (line.to_string(),)).map(drop));
        });
        Sim { sim, design, pending }
    }

    /// Simulates without the interpreter's lock.
    fn simulate<'py>(
        &mut self,
        py: Python<'py>,
        run: impl FnOnce(&mut tungsten::Sim, &PendingError) -> tungsten::Result<Report> + Send,
    ) -> PyResult<Object<'py>> {
        let result = py.detach(|| run(&mut self.sim, &self.pending));
        self.pending.raise()?;
        results::report(py, &result.or_raise(py)?)
    }

    /// The type that the caller chose for a port, or else the one that the kernels use.
    fn port_type(
        &self,
        py: Python<'_>,
        direction: Direction,
        port: &str,
        dtype: Option<Object<'_>>,
    ) -> PyResult<Scalar> {
        let ports = self.sim.ports(direction, port).or_raise(py)?;
        let chosen = dtype.map(|dtype| arrays::port_type(&dtype)).transpose()?;
        let message = format!("the kernels do not settle what type `{port}` carries");
        let unsettled =
            || Diagnostic::error(Code::HostAccess, message).help("name it, as in `dtype=numpy.float32`");
        chosen.or_else(|| self.sim.port_type(direction, ports[0])).ok_or_else(unsettled).or_raise(py)
    }
}

#[pymethods]
impl Sim {
    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let variable = self.sim.variable(name).or_raise(py)?;
        let (ty, axes) = variable.as_numbers();
        arrays::filled(py, ty, &axes, |bytes| self.sim.read_into(&variable, bytes).or_raise(py))
    }

    fn __setitem__(&mut self, py: Python<'_>, name: &str, values: &Object<'_>) -> PyResult<()> {
        self.sim.write_array(name, &Input::new(values)?.raw()?).or_raise(py)
    }

    fn __contains__(&self, name: &str) -> bool {
        self.sim.variable(name).is_ok()
    }

    /// The full name of every variable, sorted.
    #[getter]
    fn variables(&self) -> Vec<String> {
        Variable::names(self.sim.program())
    }

    fn _ipython_key_completions_(&self) -> Vec<String> {
        self.variables()
    }

    /// Cuts one array into a piece for each PE of a variable's region.
    ///
    /// `split` is "blocks", or "rows" or "columns" to give each row or column of PEs one piece, or a pair of the
    /// dimensions that rows and columns cut, where `None` copies. `halo` is how many more elements the variable
    /// has at both ends of each dimension that is cut. `only` picks one of the PEs that would hold copies.
    #[pyo3(signature = (name, values, split = None, *, halo = 0, only = None))]
    fn scatter(
        &mut self,
        name: &str,
        values: &Object<'_>,
        split: Option<Object<'_>>,
        halo: usize,
        only: Option<usize>,
    ) -> PyResult<()> {
        let tiling = options::tiling(split, halo, only)?;
        self.sim.scatter_array(name, &Input::new(values)?.raw()?, tiling).or_raise(values.py())
    }

    /// The reverse of `scatter`. Unless `only` picks one, copies that differ raise `Error`.
    #[pyo3(signature = (name, split = None, *, halo = 0, only = None))]
    fn gather<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        split: Option<Object<'_>>,
        halo: usize,
        only: Option<usize>,
    ) -> PyResult<Object<'py>> {
        let tiling = options::tiling(split, halo, only)?;
        let (ty, _) = self.sim.variable(name).or_raise(py)?.as_numbers();
        let axes = self.sim.split_axes(name, tiling).or_raise(py)?;
        arrays::filled(py, ty, &axes, |bytes| self.sim.gather_into(name, tiling, bytes).or_raise(py))
    }

    /// Looks for protocol errors in the run that would follow, and raises `Error` if it finds one.
    ///
    /// The verdict is for the values written and fed so far, for any other data and for any timing. Call it before
    /// the first run.
    fn check<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        let Sim { sim, design, .. } = self;
        results::checked(py, &py.detach(move || design.check_given(sim)).or_raise(py)?)
    }

    /// Runs every kernel from its start, keeps the globals, and reports that launch alone. See `run`.
    #[pyo3(signature = (until = None))]
    fn launch<'py>(&mut self, py: Python<'py>, until: Option<u64>) -> PyResult<Object<'py>> {
        self.simulate(py, |sim, pending| {
            sim.restart();
            sim.run_with(until, pending.watch())
        })
    }

    /// Runs on until nothing can move, or pauses at the cycle `until`, counted from load or the last launch.
    ///
    /// A deadlock or a fault raises `Error`, after which variables can still be read. Other threads run
    /// meanwhile. After Ctrl-C, `standing` shows where every PE is, and `run` goes on from there.
    #[pyo3(signature = (until = None))]
    fn run<'py>(&mut self, py: Python<'py>, until: Option<u64>) -> PyResult<Object<'py>> {
        self.simulate(py, |sim, pending| sim.run_with(until, pending.watch()))
    }

    /// Returns to cycle 0, with the variables as the kernels declare them and nothing in flight.
    fn reset(&mut self, py: Python<'_>) {
        py.detach(|| self.sim.reset());
    }

    /// Queues values at an input port: a `Port`, a color's name or number, or `"color@x,y"`.
    ///
    /// Several ports get equal shares, in order. The values are converted to `dtype`, by default the type that
    /// the kernels receive. With `control`, each is the payload of a control wavelet.
    #[pyo3(signature = (port, values, *, dtype = None, control = false))]
    fn feed(
        &mut self,
        port: &Object<'_>,
        values: &Object<'_>,
        dtype: Option<Object<'_>>,
        control: bool,
    ) -> PyResult<()> {
        let (py, name) = (port.py(), &*port.str()?.to_string());
        let ty = if control { Scalar::U32 } else { self.port_type(py, Direction::In, name, dtype)? };
        let data = Input::new(values)?.raw()?.to_data(Wanted { name, ty, axes: None }).or_raise(py)?;
        if !control {
            return self.sim.feed_data(name, &data).or_raise(py);
        }
        let wavelets =
            data.bytes().as_chunks().0.iter().map(|&word| Wavelet::control(u32::from_le_bytes(word)));
        self.sim.feed_wavelets(name, &wavelets.collect::<Vec<_>>()).or_raise(py)
    }

    /// Takes the values that have left by an output port. Control wavelets stay for `collect_wavelets`.
    ///
    /// If `port` names several ports, the result has a row for each. `dtype` is by default the type that the
    /// kernels send.
    #[pyo3(signature = (port, *, dtype = None))]
    fn collect<'py>(&mut self, port: &Object<'py>, dtype: Option<Object<'_>>) -> PyResult<Object<'py>> {
        let (py, name) = (port.py(), &*port.str()?.to_string());
        let ty = self.port_type(py, Direction::Out, name, dtype)?;
        let data = self.sim.collect_data(name, ty).or_raise(py)?;
        let rows = arrays::from_data(py, &data)?;
        if data.axes()[0].len == 1 { rows.get_item(0) } else { Ok(rows) }
    }

    /// Takes whole wavelets from an output port, control wavelets among them, with the cycles when they left.
    fn collect_wavelets<'py>(&mut self, port: &Object<'py>) -> PyResult<Object<'py>> {
        let py = port.py();
        let wavelets = self.sim.collect_wavelets(&*port.str()?.to_string()).or_raise(py)?;
        let are_control = wavelets.iter().map(|(_, one)| matches!(one.kind, Kind::Control | Kind::Flip));
        results::class(py, "Wavelets")?.call1((
            PyArray1::from_iter(py, wavelets.iter().map(|(cycle, _)| *cycle)),
            PyArray1::from_iter(py, wavelets.iter().map(|(_, wavelet)| wavelet.data)),
            PyArray1::from_iter(py, are_control),
        ))
    }

    /// The routes that enter the layout across its edge.
    #[getter]
    fn input_ports<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        results::ports(py, &self.sim.simulator().input_ports())
    }

    /// The routes that leave the layout across its edge.
    #[getter]
    fn output_ports<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        results::ports(py, &self.sim.simulator().output_ports())
    }

    /// The last cycle in which anything happened.
    #[getter]
    fn cycles(&self) -> u64 {
        self.sim.cycles()
    }

    /// What was noticed while loading. Every report repeats it.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        results::diagnostics(py, self.sim.warnings())
    }

    /// Where every PE stands: each source line with the PEs that are at it, and what they wait for.
    fn standing<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        results::diagnostic(py, &self.sim.standing())
    }

    /// A picture of the routes: all of them, or one color's, in the whole layout or in `(x, y, width, height)`.
    #[pyo3(signature = (*, color = None, area = None))]
    fn picture<'py>(
        &self,
        py: Python<'py>,
        color: Option<&str>,
        area: Option<[u16; 4]>,
    ) -> PyResult<Object<'py>> {
        results::picture(py, self.sim.picture(), color, area)
    }

    /// A page that shows how every PE stands. After `load(page=True)` it also plays the run so far.
    #[pyo3(signature = (title = None))]
    fn page<'py>(&self, py: Python<'py>, title: Option<&str>) -> PyResult<Object<'py>> {
        results::class(py, "Page")?
            .call1((py.detach(|| self.sim.page(title.unwrap_or(&self.design.layout().name.text))),))
    }

    /// Where the cycles so far went. It needs `load(profile=True)`.
    fn profile<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let profile = py.detach(|| self.sim.profile()).or_raise(py)?;
        let data = py.import("json")?.call_method1("loads", (profile.to_json().to_string(),))?;
        results::class(py, "Profile")?.call1((data, profile.to_string()))
    }

    /// Writes the run so far, for Perfetto, to the file that `load(trace=...)` named.
    fn save_trace(&mut self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.sim.save_trace()).or_raise(py)
    }

    fn __repr__(&self) -> String {
        let (name, bounds) = (&self.design.layout().name, self.sim.program().bounds);
        format!("<tungsten.Sim {name}: {} x {} PEs at cycle {}>", bounds.width, bounds.height, self.cycles())
    }
}
