//! A program before it is placed.

use std::path::{Path, PathBuf};
use std::time::Instant;

use tungsten_check::{Budget, Checked, Ledger, Levels};
use tungsten_compile::program::Program;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Number, Parameters};
use tungsten_ir::verify::verify_all;
use tungsten_ir::{Code, Diagnostic};
use tungsten_syntax::format::Language;
use tungsten_syntax::{Files, Memory, Sources, Text, extensions};

use crate::{Options, Result, Sim, parameters};

/// A layout, its kernels, and values for its parameters: everything that can be loaded or checked.
///
/// `paint!` makes one from inline code. This makes one from text at run time:
///
/// ```
/// use tungsten::Design;
///
/// let layout = "name(code(rect(0 0 W 1) 'square [N:7]) 'row)";
/// let kernel = "xp param N; xp result; result <- N * N;";
/// let mut sim = Design::from_sources(layout, [("square.w", kernel)])?.set("W", 3).load()?;
/// sim.run()?;
/// assert_eq!(sim.read::<i16, _>("row.result")?, tungsten::ndarray::array![[49, 49, 49]]);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Design {
    layout: Layout,
    kernels: Vec<Kernel>,
    parameters: Parameters,
    levels: Levels,
    warnings: Vec<Diagnostic>,
    files: Vec<PathBuf>,
    /// The rules that kernels given as IR break. Nothing else looks at such a kernel.
    broken_rules: Vec<Diagnostic>,
    /// What was parsed, if the design was made from text at run time.
    texts: Vec<(Language, Text)>,
}

impl Design {
    /// A design from IR. The layout finds its kernels by name.
    pub fn new(layout: &Layout, kernels: &[&Kernel]) -> Self {
        Self {
            layout: layout.clone(),
            kernels: kernels.iter().copied().cloned().collect(),
            parameters: Parameters::new(),
            levels: Levels::default(),
            warnings: Vec::new(),
            files: Vec::new(),
            broken_rules: verify_all(kernels),
            texts: Vec::new(),
        }
    }

    /// Reads a `.paint` file, and the kernels and modules beside it.
    pub fn from_file(layout: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_with(layout, &[])
    }

    /// Reads a `.paint` file, and looks for what it names beside it and then in `libraries`.
    pub fn from_file_with(layout: impl AsRef<Path>, libraries: &[PathBuf]) -> Result<Self> {
        let mut files = Files::new(libraries);
        let text = files.open(&layout)?;
        refuse_other_languages(layout.as_ref())?;
        let design = Self::parsed(tungsten_syntax::sources(&text, &mut files))?;
        Ok(Self { files: files.paths_read().into(), ..design })
    }

    /// Parses the text of a layout, which messages call `layout.paint`. It finds what it names among
    /// `files`, each given as a name such as `worker.w` and a text.
    pub fn from_sources<'a>(
        layout: &'a str,
        files: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self> {
        const NAME: &str = "layout.paint";
        let mut texts = Memory::new(files.into_iter().chain([(NAME, layout)]));
        let layout = texts.get(NAME).expect("it was just added");
        Self::parsed(tungsten_syntax::sources(&layout, &mut texts))
    }

    fn parsed(Sources { layout, kernels, texts, diagnostics }: Sources) -> Result<Self> {
        Ok(Self { kernels, texts, warnings: without_errors(diagnostics)?, ..Self::new(&layout, &[]) })
    }

    /// Gives one of the layout's parameters a value, an `i64` or an `f64`. A name that it lacks is an error at load.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<Number>) -> Self {
        self.parameters.insert(name.into(), value.into());
        self
    }

    /// Sets the codes that this layout allows and denies. [`Options`] add to them.
    pub fn levels(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// The layout's IR.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The kernels' IR.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The files that it was read from, if any.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The values given so far.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Places the layout on a WSE-3, ready to run.
    pub fn load(&self) -> Result<Sim> {
        self.load_with(Options::default())
    }

    /// Places the layout as `options` say, ready to run. Protocol errors are not looked for.
    pub fn load_with(&self, mut options: Options) -> Result<Sim> {
        let started = Instant::now();
        let (program, warnings) = self.compile(&options)?;
        options.levels = self.levels.then(&options.levels);
        Sim::start(program.into(), options, warnings, started)
    }

    /// Places the layout and lowers its kernels, without making room for any PE. Warnings come second.
    #[doc(hidden)]
    pub fn compile(&self, options: &Options) -> Result<(Program, Vec<Diagnostic>)> {
        let kernels = self.verified_kernels()?;
        let machine = tungsten_compile::Options { arch: options.arch };
        match tungsten_compile::compile(&self.layout, &kernels, &self.parameters, machine) {
            Ok((program, found)) => Ok((program, without_errors(self.graded(found, options))?)),
            Err(found) => Err(self.graded(found, options).into()),
        }
    }

    /// Looks for protocol errors on a WSE-3, without running on data.
    pub fn check(&self) -> Result<Checked> {
        self.check_with(Options::default())
    }

    /// Looks for protocol errors, without running on data. `Ok` is proved or undecided.
    pub fn check_with(&self, options: Options) -> Result<Checked> {
        self.check_placed(&options, None)
    }

    /// As [`check_with`](Self::check_with), with a table of who sends how much to whom. The table is
    /// there after a protocol error too.
    pub fn check_with_ledger(&self, options: Options) -> (Result<Checked>, Ledger) {
        let mut ledger = Ledger::default();
        (self.check_placed(&options, Some(&mut ledger)), ledger)
    }

    fn check_placed(&self, options: &Options, ledger: Option<&mut Ledger>) -> Result<Checked> {
        let (kernels, settings) = (self.verified_kernels()?, self.settings(options));
        let mut checked =
            tungsten_check::check_with_ledger(&self.layout, &kernels, &self.parameters, &settings, ledger);
        checked.diagnostics.splice(..0, self.graded(Vec::new(), options));
        unless_rejected(checked)
    }

    /// Looks for protocol errors in the run that `sim` would make, which was loaded from this design and has not
    /// run yet. The verdict is for what has been written and fed to it, for any other data, and for any timing.
    pub fn check_given(&self, sim: &Sim) -> Result<Checked> {
        self.check_sim(sim, None)
    }

    /// As [`check_given`](Self::check_given), with the table of [`check_with_ledger`](Self::check_with_ledger).
    pub fn check_given_with_ledger(&self, sim: &Sim) -> (Result<Checked>, Ledger) {
        let mut ledger = Ledger::default();
        (self.check_sim(sim, Some(&mut ledger)), ledger)
    }

    fn check_sim(&self, sim: &Sim, ledger: Option<&mut Ledger>) -> Result<Checked> {
        if sim.cycles() > 0 {
            let error =
                Diagnostic::error(Code::HostAccess, "a check starts from load, but the program has run");
            return Err(error.help("check it after writing and feeding, and before the first run").into());
        }
        let (kernels, settings) = (self.kernels.iter().collect::<Vec<_>>(), self.settings(&sim.options));
        let mut checked =
            tungsten_check::check_given(sim.program(), &kernels, &sim.inputs(), &settings, ledger);
        checked.diagnostics.extend_from_slice(sim.warnings());
        unless_rejected(checked)
    }

    /// Who sends how much to whom on a WSE-3, as `tungsten check --ledger` shows it, unless the check fails.
    pub fn ledger(&self) -> Result<Ledger> {
        let (checked, ledger) = self.check_with_ledger(Options::default());
        checked.map(|_| ledger)
    }

    fn settings(&self, options: &Options) -> tungsten_check::Options {
        let budget = Budget { steps: options.check_steps.unwrap_or(Budget::HOST.steps), ..Budget::HOST };
        tungsten_check::Options { arch: options.arch, levels: self.levels.then(&options.levels), budget }
    }

    fn verified_kernels(&self) -> Result<Vec<&Kernel>> {
        without_errors(self.broken_rules.clone()).map(|_| self.kernels.iter().collect())
    }

    /// What was noticed in the sources and the parameters, then `found`, each at its chosen level.
    fn graded(&self, found: Vec<Diagnostic>, options: &Options) -> Vec<Diagnostic> {
        let levels = self.levels.then(&options.levels);
        let mut unknown = parameters::unknown_to_layout(&self.layout, &self.kernels, &self.parameters);
        unknown.retain(|error| !levels.allows(error.code));
        let extensions = levels.denies(Code::Extension).then(|| extensions::find(&self.texts, &self.kernels));
        let noticed = self.warnings.iter().cloned().chain(extensions.unwrap_or_default());
        [unknown, levels.grade_warnings(noticed.chain(found))].concat()
    }
}

/// Parsed as Paint, these would give many errors that do not name the mistake.
fn refuse_other_languages(path: &Path) -> Result<(), Diagnostic> {
    let (what, help) = match path.extension().and_then(|extension| extension.to_str()) {
        Some("rs") => (
            "Rust",
            "inline programs are built and run by cargo; a layout's `design()` has `check`, `listing` and `map`",
        ),
        Some("w") => {
            ("a kernel", "name the `.paint` file that places it; only `tungsten check` takes a kernel alone")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error(Code::SourceFile, format!("`{}` is {what}, not a Paint layout", path.display()))
        .help(help))
}

/// Puts errors first, and fails if there are any.
pub(crate) fn unless_rejected(mut checked: Checked) -> Result<Checked> {
    checked.diagnostics.sort_by_key(|diagnostic| diagnostic.level);
    Ok(Checked { diagnostics: without_errors(checked.diagnostics)?, ..checked })
}

pub(crate) fn without_errors(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>> {
    if diagnostics.iter().any(Diagnostic::is_error) { Err(diagnostics.into()) } else { Ok(diagnostics) }
}
