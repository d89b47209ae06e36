//! What the formatter needs from the parser.

use tungsten_ir::Diagnostic;

use super::lexer::{self, Kind};
use super::{Errors, parser};
use crate::Text;
use crate::tokens::Token;

/// Every token, comments included, unless the text has syntax errors.
pub(crate) fn outline(text: &Text) -> Result<Vec<Token>, Vec<Diagnostic>> {
    let mut errors = Errors::default();
    parser::parse(text, &mut errors);
    let (code, comments) = lexer::tokens(text, &mut errors);
    let code = code
        .into_iter()
        .filter(|it| it.kind != Kind::End)
        .map(|it| Token { span: it.span, is_comment: false });
    let mut all =
        Vec::from_iter(code.chain(comments.into_iter().map(|span| Token { span, is_comment: true })));
    all.sort_by_key(|token| token.span.start);
    errors.or(all)
}
