//! The tokens and comments of a text, for tools that work beside the parser.

use tungsten_ir::Span;

use crate::format::Language;
use crate::tungsten::lexer::{self, Kind};
pub use crate::tungsten::lexer::{continues_name, starts_name};
use crate::{Text, paint, tungsten};

/// A token or a comment.
#[derive(Clone, Debug)]
pub struct Token {
    /// Its text.
    pub span: Span,
    /// Whether it is a comment.
    pub is_comment: bool,
}

/// All of `text` but its blanks, unless it has syntax errors or is Rust.
pub fn tokens(text: &Text, language: Language) -> Option<Vec<Token>> {
    match language {
        Language::Tungsten => {
            let token = |(it, _): (lexer::Token, _)| Token {
                span: Span::new(&text.source, it.start, it.end),
                is_comment: it.kind == Kind::Comment,
            };
            Some(tungsten::outline::outline(text).ok()?.into_iter().map(token).collect())
        }
        Language::Paint => paint::outline::outline(text).ok(),
        Language::Rust => None,
    }
}
