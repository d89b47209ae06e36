//! Paint, the language of layouts.

use std::path::Path;

use tungsten_ir::layout::{Layout, Name, Param};
use tungsten_ir::{Code, Diagnostic, Span};

use crate::{Loader, Text};

/// Parses and checks a layout whose free names are its parameters. It is named after its file.
pub fn layout(text: &Text, _loader: &mut dyn Loader) -> (Layout, Vec<Diagnostic>) {
    let stem = Path::new(&text.source.name).file_stem().unwrap_or_default();
    let name = Name { text: stem.to_string_lossy().into_owned(), span: Span::new(&text.source, 0, 0) };
    (Layout::new(name), vec![Diagnostic::error(Code::Unsupported, "Paint cannot be parsed yet")])
}

/// Parses and checks a layout that has exactly these parameters, so any other free name is an error.
pub fn declared_layout(
    name: Name,
    _params: Vec<Param>,
    _text: &Text,
    _loader: &mut dyn Loader,
) -> (Layout, Vec<Diagnostic>) {
    (Layout::new(name), vec![Diagnostic::error(Code::Unsupported, "Paint cannot be parsed yet")])
}
