//! Unit tests of one kernel or one function, on one PE and without a layout.

mod arguments;
mod call;
mod layout;

use std::path::{Path, PathBuf};

pub use arguments::{Argument, Arguments, Returned};
use tungsten_ir::Diagnostic;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Number, Parameters};
use tungsten_syntax::{Files, Memory};

use crate::design::without_errors;
use crate::standalone::parse_kernel;
use crate::{Design, Options, Outcome, Result, Sim};

/// One kernel on one PE. Each of its sockets is a host port of the same name.
///
/// ```
/// use tungsten::{Harness, tungsten};
///
/// tungsten! {
///     kernel squares {
///         xp param N = 1;
///         sp socket numbers, results;
///         function square(sp x) -> sp { return x * x; }
///         forall i in [0..N] results[] <- (square(numbers[]));
///     }
/// }
///
/// let mut sim = Harness::new(&squares::KERNEL).set("N", 2).load()?;
/// sim.feed("numbers", &[3f32, 4.0]).and_then(|()| sim.run())?;
/// assert_eq!(sim.collect::<f32>("results")?, [9.0, 16.0]);
///
/// assert_eq!(Harness::new(&squares::KERNEL).call::<f32>("square", (1.5f32,))?, 2.25);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Harness {
    kernel: Kernel,
    parameters: Parameters,
    options: Options,
}

impl Harness {
    /// A harness for a kernel's IR, such as the `KERNEL` that `tungsten!` defines.
    pub fn new(kernel: &Kernel) -> Self {
        Self { kernel: kernel.clone(), parameters: Parameters::new(), options: Options::default() }
    }

    /// Reads a `.w` file, and looks for its modules beside it and then in `libraries`.
    pub fn from_file(path: impl AsRef<Path>, libraries: &[PathBuf]) -> Result<Self> {
        let mut files = Files::new(libraries);
        let (kernel, found) = parse_kernel(&files.open(path)?, &mut files);
        without_errors(found).map(|_| Self::new(&kernel))
    }

    /// Parses the text of a kernel, which messages call `kernel.w`.
    pub fn from_source(text: &str) -> Result<Self> {
        const NAME: &str = "kernel.w";
        let mut texts = Memory::new([(NAME, text)]);
        let (kernel, found) = parse_kernel(&texts.get(NAME).expect("it was just added"), &mut texts);
        without_errors(found).map(|_| Self::new(&kernel))
    }

    /// Gives one of the kernel's parameters a value.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<Number>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Chooses the machine, a cycle limit and the like.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The kernel in its layout of one PE.
    pub fn design(&self) -> Result<Design> {
        layout::design(&self.kernel, &self.parameters, &self.options)
    }

    /// Loads the kernel, ready to be fed and run.
    pub fn load(&self) -> Result<Sim> {
        self.design()?.load_with(self.options.clone())
    }

    /// Calls one of the kernel's functions in place of its statements, and gives the result.
    ///
    /// `arguments` is a tuple. An array is passed by reference, and one passed as `&mut` gets what the
    /// function left in it.
    pub fn call<R: Returned>(&self, function: &str, mut arguments: impl Arguments) -> Result<R> {
        let mut arguments = arguments.list();
        let (mut sim, variables) = self.load_with_arguments(function, &arguments)?;
        let mut report = sim.run()?;
        if report.outcome != Outcome::Finished {
            let help = "`load_call` gives a `Sim`, whose ports can be fed";
            let help = (report.outcome == Outcome::Waiting).then(|| help.into());
            report.diagnostics.push(Diagnostic { help, ..sim.standing() });
            return Err(report.into());
        }
        arguments.iter_mut().zip(&variables).try_for_each(|(argument, name)| argument.update(&sim, name))?;
        R::read(&sim, function)
    }

    /// Loads a [`call`](Self::call) of a function that uses sockets. Arguments that are sockets are left out
    /// of the tuple, and become ports of their names. The result is the variable `return`.
    pub fn load_call(&self, function: &str, mut arguments: impl Arguments) -> Result<Sim> {
        Ok(self.load_with_arguments(function, &arguments.list())?.0)
    }

    /// Also gives the names of the variables that hold the arguments.
    fn load_with_arguments(
        &self,
        function: &str,
        arguments: &[&mut dyn Argument],
    ) -> Result<(Sim, Vec<String>)> {
        let lengths: Vec<_> = arguments.iter().map(|argument| argument.length()).collect();
        let (kernel, variables) = call::kernel(&self.kernel, function, &lengths)?;
        let mut sim =
            layout::design(&kernel, &self.parameters, &self.options)?.load_with(self.options.clone())?;
        arguments.iter().zip(&variables).try_for_each(|(argument, name)| argument.pass(&mut sim, name))?;
        Ok((sim, variables))
    }
}
