//! Paint, the language of layouts.
//!
//! `lexer` and `parser` turn text into the tree of `ast`. `inline` then runs that tree symbolically,
//! with `builtins`, and records every operation as a node of the layout's graph.

mod arguments;
mod ast;
mod builtins;
mod derived;
mod inline;
mod lexer;
pub(crate) mod outline;
mod parser;
mod rule;
mod value;

use std::path::Path;

use tungsten_ir::layout::{Layout, Name, Param};
use tungsten_ir::{Diagnostic, Span};

use self::inline::{FreeNames, Inliner};
use crate::{Loader, Text};

/// How deep brackets and `define`s may nest in one text.
pub const MAX_NESTING: usize = 64;
/// How deep expressions, calls and includes may nest once they are inlined.
pub const MAX_INLINED_DEPTH: usize = 128;
/// How many expressions and statements a layout may have once it is inlined.
pub const MAX_INLINED_SIZE: usize = 1_000_000;
/// How many errors are reported for one layout.
const MAX_ERRORS: usize = 50;

/// Parses and checks a layout whose free names are its parameters. It is named after its file.
pub fn layout(text: &Text, loader: &mut dyn Loader) -> (Layout, Vec<Diagnostic>) {
    let stem = Path::new(&text.source.name).file_stem().unwrap_or_default();
    let name = Name { text: stem.to_string_lossy().into_owned(), span: Span::new(&text.source, 0, 0) };
    Inliner::new(Layout::new(name), FreeNames::Parameters, loader).run(text)
}

/// Parses and checks a layout that has exactly these parameters, so any other free name is an error.
pub fn declared_layout(
    name: Name,
    params: Vec<Param>,
    text: &Text,
    loader: &mut dyn Loader,
) -> (Layout, Vec<Diagnostic>) {
    let layout = Layout { params: params.into(), ..Layout::new(name) };
    Inliner::new(layout, FreeNames::Errors, loader).run(text)
}

/// The errors of one layout. A `define` that is inlined many times reports each mistake once.
#[derive(Default)]
struct Errors(Vec<Diagnostic>);

impl Errors {
    fn report(&mut self, error: Diagnostic) -> Reported {
        let same = |known: &Diagnostic| {
            known.message == error.message && known.labels.first() == error.labels.first()
        };
        if self.0.len() < MAX_ERRORS && !self.0.iter().any(same) {
            self.0.push(error);
        }
        Reported
    }
}

/// Stands for an error that the user has been told about.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;
