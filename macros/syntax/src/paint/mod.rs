//! Paint, the language of layouts.
//!
//! `lexer` and `parser` turn text into the tree of `ast`. `inline` then runs that tree symbolically,
//! with `builtins`, and records every operation as a node of the layout's graph. `compose` and
//! `generics` add what only inline text has: nested layouts, modules, types and Rust constants.

mod arguments;
mod ast;
mod builtins;
mod compose;
mod derived;
mod generics;
mod inline;
mod lexer;
mod module;
pub(crate) mod outline;
mod parser;
mod rule;
mod scope;
mod value;

use std::path::Path;

use tungsten_ir::diagnostic::Errors;
use tungsten_ir::layout::{Layout, Name, NumberType, Param};
use tungsten_ir::{Diagnostic, Span};

pub use self::compose::{Composition, PlacedKernel, Reference, ReferenceId, RustNumber};
use self::inline::{FreeNames, Inliner};
use self::value::Value;
use crate::rust::{Generic, GenericArgument};
use crate::{Loader, Text};

/// How deep brackets and `define`s may nest in one text.
pub const MAX_NESTING: usize = 64;
/// How deep expressions, calls and includes may nest once they are inlined.
pub const MAX_INLINED_DEPTH: usize = 128;
/// How many expressions and statements a layout may have once it is inlined.
pub const MAX_INLINED_SIZE: usize = 1_000_000;

/// Parses and checks a layout whose free names are its parameters. It is named after its file.
pub fn layout(text: &Text, loader: &mut dyn Loader) -> (Layout, Vec<Diagnostic>) {
    let stem = Path::new(&text.source.name).file_stem().unwrap_or_default();
    let name = Name { text: stem.to_string_lossy().into_owned(), span: Span::new(&text.source, 0, 0) };
    let (layout, _, diagnostics) = Inliner::new(Layout::new(name), FreeNames::Parameters, loader).run(text);
    (layout, diagnostics)
}

/// Parses and checks a layout that has exactly these parameters, so any other free name is an error.
/// Each const generic becomes one more parameter.
pub fn declared_layout(
    name: Name,
    generics: &[Generic],
    mut params: Vec<Param>,
    text: &Text,
    loader: &mut dyn Loader,
) -> (Layout, Composition, Vec<Diagnostic>) {
    let consts = generics.iter().filter(|generic| generic.bound.is_none());
    params.extend(consts.map(|generic| Param { name: generic.name.clone(), ty: Some(NumberType::Int) }));
    let mut inliner =
        Inliner::new(Layout { params: params.into(), ..Layout::new(name) }, FreeNames::Errors, loader);
    for (position, generic) in generics.iter().enumerate().filter(|(_, generic)| generic.bound.is_some()) {
        let ty = Value::Type(GenericArgument::Outer(position));
        inliner.scopes.innermost().values.insert(generic.name.text.clone(), Ok(ty));
    }
    inliner.composer.generics = generics.to_vec();
    inliner.run(text)
}

/// What a module of `define`s says before anything calls it.
#[derive(Clone, Debug)]
pub struct Module {
    /// The kernels that its `code`s name.
    pub kernels: Vec<Name>,
    /// As [`Composition::pending`].
    pub pending: Vec<Name>,
    /// Its syntax errors, and the mistakes outside its `define`s.
    pub diagnostics: Vec<Diagnostic>,
}

/// Parses a module of `define`s, and runs its top level.
pub fn module(name: Name, text: &Text, loader: &mut dyn Loader) -> Module {
    let mut inliner = Inliner::new(Layout::new(name), FreeNames::Errors, loader);
    let kernels = inliner.module(text);
    Module { kernels, pending: inliner.composer.found.pending, diagnostics: inliner.errors.0 }
}

/// Stands for an error that the user has been told about.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;
