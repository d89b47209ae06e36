//! Lexers, parsers and type checkers for Tungsten and Paint: text in, typed IR out.

pub mod extensions;
pub mod format;
pub mod loader;
pub mod paint;
pub mod rust;
pub mod tokens;
pub mod tungsten;

pub use loader::{Dialect, Files, Loader, Memory, Sources, Text, sources};
use tungsten_ir::{Code, Diagnostic, Span, error_at};

fn syntax(span: &Span, message: impl Into<String>) -> Diagnostic {
    error_at(Code::Syntax, span, message)
}
