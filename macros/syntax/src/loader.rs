//! How `import` and `include` find their text.

use std::sync::Arc;

use tungsten_ir::{Diagnostic, Source, Span};

/// Where a text was written, which decides its comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// In a file or a string.
    File,
    /// Between a macro's braces, so comments are Rust's.
    Inline,
}

/// Something to parse.
#[derive(Clone, Debug)]
pub struct Text {
    /// The characters and their name.
    pub source: Arc<Source>,
    /// Where they were written.
    pub dialect: Dialect,
}

/// Finds the texts that other texts name.
pub trait Loader {
    /// The text at `path`, as asked for at `by`: `import a.b;` asks for `a/b.w`, and `include` for the
    /// path that it quotes. Asking twice for one text gives the same `Arc`.
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic>;
}
