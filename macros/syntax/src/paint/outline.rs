//! What the formatter needs from the parser.

use std::ops::Range;

use tungsten_ir::Diagnostic;

use super::lexer::{self, Kind};
use super::{Errors, parser};
use crate::Text;

/// The bytes of every token, unless the text has syntax errors. Between them are blanks and comments.
pub(crate) fn outline(text: &Text) -> Result<Vec<Range<usize>>, Vec<Diagnostic>> {
    let mut errors = Errors::default();
    parser::parse(text, &mut errors);
    if !errors.0.is_empty() {
        return Err(errors.0);
    }
    let tokens = lexer::tokens(text, &mut errors).into_iter().filter(|token| token.kind != Kind::End);
    Ok(tokens.map(|token| token.span.start as usize..token.span.end as usize).collect())
}
