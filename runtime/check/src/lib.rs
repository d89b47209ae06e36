//! Finds protocol errors in Tungsten and Paint programs before they run.

mod levels;

pub use levels::Levels;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Parameters};
use tungsten_ir::machine::Arch;
use tungsten_ir::{Code, Diagnostic, Level};

/// How much work a check may do before its verdict is [`Verdict::Undecided`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most PEs that are placed.
    pub tiles: u64,
    /// The most steps of the simulator.
    pub steps: u64,
}

impl Budget {
    /// For a macro, which runs unoptimised while its user waits.
    pub const MACRO: Budget = Budget { tiles: 4096, steps: 1 << 20 };
    /// For the command and the host API.
    pub const HOST: Budget = Budget { tiles: 1 << 21, steps: 1 << 31 };
}

/// What a program is checked for, and how hard.
#[derive(Clone, Debug)]
pub struct Options {
    /// The machine.
    pub arch: Arch,
    /// What the user allows and denies.
    pub levels: Levels,
    /// How much work may be done.
    pub budget: Budget,
}

/// What a check concludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No run with these parameters has a protocol error.
    Proved,
    /// No error was found, and a note says why there may still be one.
    Undecided,
    /// There is an error.
    Rejected,
}

/// The result of a check.
#[derive(Clone, Debug)]
pub struct Checked {
    /// What it concludes.
    pub verdict: Verdict,
    /// What it found, at the levels that the user chose.
    pub diagnostics: Vec<Diagnostic>,
}

/// Places `layout` and looks for protocol errors.
pub fn check(layout: &Layout, kernels: &[&Kernel], parameters: &Parameters, options: &Options) -> Checked {
    let machine = tungsten_compile::Options { arch: options.arch };
    let (verdict, found) = match tungsten_compile::compile(layout, kernels, parameters, machine) {
        Ok((_, mut found)) => {
            found.push(Diagnostic::new(Level::Note, Code::Undecided, "only the layout was checked"));
            (Verdict::Undecided, found)
        }
        Err(found) => (Verdict::Rejected, found),
    };
    Checked { verdict, diagnostics: options.levels.grade(found) }
}
