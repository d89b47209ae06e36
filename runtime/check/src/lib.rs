//! Finds protocol errors in Tungsten and Paint programs before they run.
//!
//! The program's bytecode is sliced down to its communication and whatever steers it. A model of the machine runs
//! that slice on unknown data and without time, and a search tries every case of the data and every order of events
//! that can matter. What goes wrong on only some paths is then replayed on the simulator, to find a witness.

mod inputs;
mod ledger;
mod levels;
mod lone;
mod model;
mod protocol;
mod races;
mod reasons;
mod replay;
mod search;
mod slice;
mod witness;

use std::fmt;
use std::sync::Arc;

pub use inputs::Inputs;
pub use ledger::{Ledger, Party, Stream, Unit};
pub use levels::Levels;
pub use lone::lone_kernel;
use reasons::undecided;
use tungsten_compile::{Program, check_bindings, compile, extent};
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Parameters};
use tungsten_ir::machine::Arch;
use tungsten_ir::{Code, Diagnostic};
pub use witness::Witness;

/// How much work a check may do before its verdict is [`Verdict::Undecided`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most PEs that are placed.
    pub tiles: usize,
    /// The most steps, each about the work of one instruction or one move of wavelets.
    pub steps: u64,
}

impl Budget {
    /// For a macro, which runs unoptimised while its user waits.
    pub const MACRO: Budget = Budget { tiles: 4096, steps: 900_000 };
    /// For the command and the host API.
    pub const HOST: Budget = Budget { tiles: 1 << 21, steps: 1 << 28 };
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
    /// No data and no timing gives a protocol error, if the computation between transfers ends without a fault.
    Proved,
    /// Neither of the others could be shown, and a note says why. Warnings give the errors that some runs have.
    Undecided,
    /// Every run goes wrong.
    Rejected,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Verdict::Proved => "proved",
            Verdict::Undecided => "undecided",
            Verdict::Rejected => "rejected",
        })
    }
}

/// The result of a check.
#[derive(Clone, Debug)]
pub struct Checked {
    /// What it concludes.
    pub verdict: Verdict,
    /// What it found, at the levels that the user chose, errors first.
    pub diagnostics: Vec<Diagnostic>,
    /// The variables that steer communication and were taken to hold their initial values, as `kernel.variable`.
    /// The verdict says nothing about a run in which the host has set one.
    pub assumptions: Vec<String>,
    /// What brings out the warnings of an undecided verdict, if a run was found that has them.
    pub witness: Option<Witness>,
    /// How much of the budget was used.
    pub steps: u64,
}

/// The diagnostics, then the verdict.
impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}\n"))?;
        f.write_str(&self.conclusion())
    }
}

impl Checked {
    /// The verdict that `found` amounts to once `levels` are applied.
    pub fn from_findings(mut found: Vec<Diagnostic>, levels: &Levels) -> Checked {
        let is_undecided = found.iter().any(|one| one.code == Code::Undecided);
        let allowed = found.iter().find(|one| one.is_error() && levels.allows(one.code)).map(|one| one.code);
        if let (Some(code), false) = (allowed, is_undecided) {
            found.push(undecided(format!("the program has a `{code}` error, which is allowed")));
        }
        let mut diagnostics = levels.grade(found);
        diagnostics.sort_by_key(|diagnostic| diagnostic.level);
        let verdict = match diagnostics.first() {
            Some(first) if first.is_error() => Verdict::Rejected,
            _ if is_undecided || allowed.is_some() => Verdict::Undecided,
            _ => Verdict::Proved,
        };
        Checked::new(verdict, diagnostics)
    }

    /// A verdict that rests on no assumption.
    pub fn new(verdict: Verdict, diagnostics: Vec<Diagnostic>) -> Checked {
        Checked { verdict, diagnostics, assumptions: Vec::new(), witness: None, steps: 0 }
    }

    /// The verdict, and the initial values that it rests on.
    pub fn conclusion(&self) -> String {
        let names = tungsten_findings::listed(self.assumptions.iter().map(|name| format!("`{name}`")), "and");
        match self.assumptions.len() {
            0 => self.verdict.to_string(),
            1 => format!("{}, given the initial value of {names}", self.verdict),
            _ => format!("{}, given the initial values of {names}", self.verdict),
        }
    }
}

/// Places `layout` and looks for protocol errors.
pub fn check(layout: &Layout, kernels: &[&Kernel], parameters: &Parameters, options: &Options) -> Checked {
    check_with_ledger(layout, kernels, parameters, options, None)
}

/// Looks for protocol errors in a `program` that was compiled from `kernels`, when it runs on `inputs`.
pub fn check_given(
    program: &Arc<Program>,
    kernels: &[&Kernel],
    inputs: &Inputs,
    options: &Options,
    ledger: Option<&mut Ledger>,
) -> Checked {
    protocol::check(program, kernels, inputs, options, Vec::new(), ledger)
}

/// As [`check`], and fills any `ledger` with the program's streams, unless it could not be placed.
pub fn check_with_ledger(
    layout: &Layout,
    kernels: &[&Kernel],
    parameters: &Parameters,
    options: &Options,
    ledger: Option<&mut Ledger>,
) -> Checked {
    let placed = extent(layout, parameters).and_then(|bounds| {
        let (tiles, most) = (bounds.area(), options.budget.tiles);
        if tiles > most {
            let note = undecided(format!("the layout has {tiles} PEs, and no more than {most} are checked"));
            let note = note.help(
                "check it at a smaller size, or with `tungsten check` or `check()`, which take a wafer",
            );
            return Err(check_bindings(layout, kernels).into_iter().chain([note]).collect());
        }
        compile(layout, kernels, parameters, tungsten_compile::Options { arch: options.arch })
    });
    match placed {
        Ok((program, warnings)) => {
            protocol::check(&Arc::new(program), kernels, &Inputs::default(), options, warnings, ledger)
        }
        Err(found) => Checked::from_findings(found, &options.levels),
    }
}
