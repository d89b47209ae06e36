//! How `import` and `include` find their text.

mod files;
mod memory;
mod sources;
pub(crate) mod standard;

use std::sync::Arc;

pub use files::Files;
pub use memory::Memory;
pub use sources::{Sources, sources};
use tungsten_ir::diagnostic::closest;
use tungsten_ir::kernel::Name;
use tungsten_ir::{Code, Diagnostic, Source, Span, error_at};

use crate::rust::Lookup;

/// Where a text was written, which decides its comments and a few rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// In a file or a string.
    File,
    /// Between a macro's braces, so comments are Rust's.
    Inline,
    /// In a file that an image holds. It has been built before, perhaps under a release with fewer rules, and
    /// must still open: a literal only has to fit its type's bits, and library calls may overlap.
    Image,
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

    /// The Rust item that `name` means where it was written. Only the macros' loader has any.
    fn item(&self, _name: &Name) -> Lookup {
        Lookup::NotRust
    }
}

/// The error for a `path` that no loader has.
fn not_found(path: &str, by: &Span) -> Diagnostic {
    let error = error_at(Code::SourceFile, by, format!("cannot find `{path}`"));
    match closest(path, standard::paths()) {
        Some(near) => error.help(format!("the standard library has `{near}`")),
        None => error,
    }
}

/// A file's text, without the byte order mark that some editors write.
fn file_text(name: impl Into<String>, text: &str) -> Text {
    Text { source: Source::new(name, text.strip_prefix('\u{feff}').unwrap_or(text)), dialect: Dialect::File }
}
