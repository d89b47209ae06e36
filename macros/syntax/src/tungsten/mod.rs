//! The Tungsten front end: text to tokens to a syntax tree to the typed [`Kernel`].

mod ast;
mod check;
pub(crate) mod lexer;
mod library_calls;
pub mod limits;
pub(crate) mod outline;
mod parser;
mod program;

use std::collections::HashSet;

use tungsten_ir::holes::Hole;
use tungsten_ir::kernel::{Kernel, Name, Scalar};
use tungsten_ir::{Code, Diagnostic, Span};

use self::ast::StmtKind;
use self::parser::{Parser, SharedState};
use self::program::{ARCH_HEADER, Program};
use crate::rust::Generic;
use crate::{Loader, Text};

/// Parses and checks a kernel, with the modules that it imports.
///
/// Diagnostics come in the order of the text. Where there are errors, the kernel holds the declarations
/// that could be understood, and must not be run.
pub fn kernel(name: Name, text: &Text, loader: &mut dyn Loader) -> (Kernel, Vec<Diagnostic>) {
    let (instance, diagnostics) = instance(name, text, loader, &[], &[]);
    (instance.kernel, diagnostics)
}

/// A kernel that was written in Rust, for one type of each type parameter.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Its IR, with a placeholder for each of `constants`.
    pub kernel: Kernel,
    /// What it takes from Rust.
    pub constants: Vec<RustConstant>,
}

/// A `const { ... }` or a const generic, and what a kernel takes it for.
#[derive(Clone, Debug)]
pub struct RustConstant {
    /// Its text.
    pub span: Span,
    /// Where its value goes.
    pub hole: Hole,
    /// Its type, or that of its scalars.
    pub element: Scalar,
    /// An array's dimensions, each with its length unless that is open or depends on a parameter.
    pub lengths: Vec<Option<u64>>,
}

/// As [`kernel`], for a text that may use Rust constants and `generics`. `types` has one entry for each of
/// those, which is none for a const generic.
pub fn instance(
    name: Name,
    text: &Text,
    loader: &mut dyn Loader,
    generics: &[Generic],
    types: &[Option<Scalar>],
) -> (Instance, Vec<Diagnostic>) {
    let generics = generics.iter().map(|generic| &generic.name).zip(types.iter().copied());
    let mut program = Program::parse(text, loader, generics);
    let (instance, found) = check::kernel(&name, &program);
    let mut diagnostics = std::mem::take(&mut program.shared.diagnostics);
    diagnostics.extend(found);
    if !program.is_from_image {
        diagnostics.extend(library_calls::concurrent(&instance.kernel));
    }
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
    diagnostics.sort_by_cached_key(|diagnostic| {
        diagnostic.span().map(|span| (program.unit_of(&span.source), span.start))
    });
    if diagnostics.len() > limits::DIAGNOSTICS {
        diagnostics.sort_by_key(|diagnostic| diagnostic.level);
        let level = diagnostics[limits::DIAGNOSTICS].level;
        diagnostics.truncate(limits::DIAGNOSTICS);
        let message = format!("only the first {} diagnostics of `{name}` are shown", limits::DIAGNOSTICS);
        diagnostics.push(Diagnostic::new(level, Code::Limit, message));
    }
    (instance, diagnostics)
}

/// How the error starts for a receive whose type other transfers on its socket might give.
const UNTYPED_RECEIVE: &str = "nothing here says what type";

/// Whether a diagnostic of a module that is checked alone is a mistake whichever kernel imports it. The
/// importer may declare names, signal locks, and transfer on the module's sockets. It also repeats warnings.
pub fn holds_for_any_importer(found: &Diagnostic) -> bool {
    let may_be_mended = matches!(found.code, Code::UnknownName | Code::LockRule | Code::FilterRule)
        || found.message.starts_with(UNTYPED_RECEIVE);
    found.is_error() && !may_be_mended
}

/// The modules that `text` imports directly, each once, without the built-in `arch_hdr`.
pub fn imports(text: &Text) -> Vec<Name> {
    let mut parser = Parser::new(text, SharedState::default());
    let mut seen = HashSet::from([ARCH_HEADER.to_owned()]);
    std::iter::from_fn(|| parser.item())
        .filter_map(|item| if let StmtKind::Import(name) = item.stmt.kind { Some(name) } else { None })
        .filter(|name| seen.insert(name.text.clone()))
        .collect()
}
