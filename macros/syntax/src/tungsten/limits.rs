//! What the front end refuses with a `limit` error.

use tungsten_ir::{Code, Diagnostic, Span};

/// The most bytes in one file or macro body.
pub const SOURCE_BYTES: usize = 4 << 20;
/// The most bytes in a name.
pub const NAME_BYTES: usize = 255;
/// How deeply statements, expressions and calls may nest, all counted together. Each operator of a chain
/// such as `a + b + c` is a level, and so is each `else if`. Every later stage recurses this deep.
pub const NESTING: usize = 256;
/// How deeply arrays, structs and unions may nest.
pub const TYPE_NESTING: usize = 32;
/// The most bytes in the bounds of named ranges, counted once for each loop over them.
pub const RANGE_BYTES: usize = SOURCE_BYTES;
/// The longest chain of modules that import each other.
pub const IMPORT_DEPTH: usize = 32;
/// The most diagnostics reported for one kernel.
pub const DIAGNOSTICS: usize = 100;

pub(super) fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("the program nests more than {NESTING} levels deep"))
        .label(span, "the limit is reached here")
        .note("each block, call, `else if` and operator of a chain is a level")
        .help("split it into several statements")
}
