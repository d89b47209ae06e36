//! The type checker: resolves names, types expressions, and then has `ir::verify` apply the other rules.
//!
//! A function here returns `None` once it has reported an error, and its callers add no other.

mod assign;
mod call;
mod declare;
mod dispatch;
mod endpoints;
mod expr;
mod filters;
mod function;
mod generic;
mod globals;
mod hints;
mod inference;
mod init;
mod literal;
mod loops;
mod operators;
mod place;
mod print;
mod reference;
mod reporter;
mod rust;
mod scope;
mod signs;
mod sizes;
mod stmt;
mod sums;
mod transfer;
mod types;

use std::mem;

use tungsten_ir::diagnostic::count;
use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Diagnostic, Span, Table, error_at, verify};

use self::function::{Functions, Returns};
use self::globals::{Globals, Progress};
use self::hints::Accumulator;
use self::inference::EndpointTypes;
use self::loops::{NamedRanges, RangeId};
use self::reporter::Reporter;
use self::scope::{Environment, Locals};
use self::sizes::Length;
use self::types::RecordFacts;
use super::program::Program;
use super::{Instance, RustConstant, ast, limits};

/// The most rounds of checking. In each, a type can spread from one socket to the next.
const INFERENCE_ROUNDS: usize = 8;

pub fn kernel(name: &Name, program: &Program) -> (Instance, Vec<Diagnostic>) {
    let mut checker = TypeChecker::run(name, program, EndpointTypes::default());
    for _ in 0..INFERENCE_ROUNDS {
        let Some(endpoints) = checker.endpoints.next_round() else { break };
        checker = TypeChecker::run(name, program, endpoints);
    }
    let TypeChecker { mut kernel, constants, rust_constants, globals, reporter, .. } = checker;
    let mut diagnostics = reporter.diagnostics;
    let is_whole = !diagnostics.iter().chain(&program.shared.diagnostics).any(Diagnostic::is_error);
    diagnostics.extend(verify::verify_parsed(&kernel, &constants, is_whole));
    globals.rename_clashes(&mut kernel);
    (Instance { kernel, constants: rust_constants }, diagnostics)
}

/// Builds `kernel` from `program`. Each file of this module adds the methods for one construct, and defines the
/// part of the state that belongs to it.
struct TypeChecker<'a> {
    program: &'a Program,
    kernel: Kernel,
    reporter: Reporter,
    globals: Globals<'a>,
    frame: Frame<'a>,
    /// How deeply the construct being checked is nested.
    depth: usize,
    ranges: NamedRanges<'a>,
    functions: Functions<'a>,
    records: Table<RecordId, RecordFacts>,
    endpoints: EndpointTypes,
    /// The constants that depend on no parameter. Mistakes in other sizes are found when the kernel is placed.
    constants: Constants,
    rust_constants: Vec<RustConstant>,
}

/// The state of checking one top-level item.
#[derive(Default)]
struct Frame<'a> {
    locals: Locals<'a>,
    environment: Environment,
    /// Set if the nearest loop, arm or handler is a loop over a range: the `until` that it has so far.
    loop_until: Option<Option<Until>>,
    /// The named ranges being looped over.
    looping: Vec<(RangeId, IndexId)>,
    /// Whether this is the `let` of a range, whose bounds may name ranges that are looped over only later.
    in_let: bool,
    /// Whether the statement being checked is directly under a loop that `∑` can sum over.
    summing: bool,
    accumulator: Accumulator,
    /// Set inside a function.
    returns: Option<Returns>,
    /// The lengths of its arguments that the function has asked for.
    lengths: Vec<Length>,
    /// The greatest depth reached, which gives a function its height.
    deepest: usize,
}

impl<'a> TypeChecker<'a> {
    fn run(name: &Name, program: &'a Program, endpoints: EndpointTypes) -> Self {
        let mut checker = TypeChecker {
            program,
            kernel: Kernel::new(name.clone()),
            reporter: Reporter::default(),
            globals: Globals::new(program),
            frame: Frame::default(),
            depth: 0,
            ranges: NamedRanges::default(),
            functions: Functions::default(),
            records: Table::default(),
            endpoints,
            constants: Constants::default(),
            rust_constants: Vec::new(),
        };
        // Sockets take queues in order of declaration, so a forward use must not reorder them.
        for (position, item) in program.items.iter().enumerate() {
            if matches!(&item.stmt.kind, ast::StmtKind::Declaration(it) if it.class == ast::Class::Socket) {
                checker.item(position);
            }
        }
        let mut body = Block::new();
        for position in (0..program.items.len()).filter(|&position| !program.items[position].on_demand) {
            checker.item(position);
            if let Progress::Done(block) = &mut checker.globals.progress[position] {
                body.append(block);
            }
        }
        checker.main_is_called();
        checker.detach_endless_transfers(&mut body);
        checker.kernel.body = checker.wrap_if_it_returns(body);
        let teardown = Block::from_iter(checker.kernel.teardown.take());
        checker.kernel.teardown = checker.wrap_if_it_returns(teardown).pop();
        checker
    }

    fn item(&mut self, position: usize) {
        if !matches!(self.globals.progress[position], Progress::Waiting) {
            return;
        }
        self.globals.progress[position] = Progress::Running;
        let mut block = Block::new();
        let stmt = &self.program.items[position].stmt;
        self.in_new_frame(position, |checker| checker.statement(stmt, &mut block));
        self.globals.progress[position] = Progress::Done(block);
    }

    /// Runs `check` where only top-level names are visible, as they are from the item at `position`.
    fn in_new_frame<T>(&mut self, position: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        let fresh = Frame { environment: Environment::of_item(position), ..Frame::default() };
        let outer = Box::new(mem::replace(&mut self.frame, fresh));
        let result = check(self);
        self.frame = *outer;
        result
    }

    fn deeper<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        self.frame.deepest = self.frame.deepest.max(self.depth);
        let result = check(self);
        self.depth -= 1;
        result
    }

    /// Checks that a construct `height` levels deep can stand here within the nesting limit.
    fn check_height(&mut self, height: usize, span: &Span) -> Option<()> {
        if self.depth + height > limits::NESTING {
            let repeats = self.reporter.diagnostics.iter().any(|known| known.code == Code::Limit);
            return if repeats { None } else { self.fail(limits::too_deep(span)) };
        }
        self.frame.deepest = self.frame.deepest.max(self.depth + height);
        Some(())
    }
}

fn type_error(span: &Span, message: impl Into<String>) -> Diagnostic {
    error_at(Code::Type, span, message)
}

fn unsupported(span: &Span, what: &str) -> Diagnostic {
    error_at(Code::Unsupported, span, format!("{what} is not supported"))
}

/// Adds the likeliest of a few `choices` as help, or else all of them.
fn suggest(error: Diagnostic, written: &str, choices: &[&str]) -> Diagnostic {
    let help =
        (1..=12).contains(&choices.len()).then(|| format!("the choices are `{}`", choices.join("`, `")));
    Diagnostic { help, ..error }.suggest(written, choices.iter().copied())
}

/// Like collecting into an `Option`, but goes on after a failure so that every error is reported.
fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}
