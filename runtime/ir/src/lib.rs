//! What every stage shares: the typed IR of kernels and layouts, source positions, diagnostics, and
//! the tables that describe each machine. Nothing here parses, lowers or runs anything.

pub mod diagnostic;
pub mod fabric;
pub mod kernel;
pub mod layout;
pub mod machine;
pub mod source;
pub mod spans;
pub mod table;

pub use diagnostic::{Code, Diagnostic, Label, Level};
pub use source::{Source, Span};
pub use table::{Id, Table};
