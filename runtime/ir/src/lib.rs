//! What every stage shares: the typed IR of kernels and layouts with its meaning, source positions,
//! diagnostics, and the tables that describe each machine. Nothing here parses, lowers or runs anything.

pub mod affine;
pub mod arithmetic;
pub mod diagnostic;
pub mod effects;
pub mod eval;
pub mod fabric;
pub mod flow;
pub mod holes;
pub mod kernel;
pub mod layout;
pub mod machine;
pub mod overflow;
pub mod source;
pub mod spans;
pub mod table;
mod typing;
pub mod variables;
pub mod verify;
pub mod visit;

pub use diagnostic::{Code, Diagnostic, Label, Level, error_at};
pub use source::{Source, Span};
pub use table::{Id, Table};
