//! The spaces between Paint's tokens. They separate arguments, so `f(X+1 0)` is not opened up.

use super::lines::Piece;
use super::{Formatted, Spelling};
use crate::Text;
use crate::paint::outline::outline;
use crate::tokens::Token;

pub fn pieces(text: &Text, _: Option<Spelling>) -> Formatted<Vec<Piece>> {
    let mut pieces = Vec::new();
    let (mut end, mut squares) = (0, 0);
    for Token { span, is_comment } in outline(text)? {
        let mut piece = Piece::new(span.text(), &span.before()[end..]);
        end = span.end as usize;
        squares += i32::from(piece.text == "[") - i32::from(piece.text == "]");
        if is_comment {
            (piece.is_comment, piece.spaced) = (true, true);
        } else if let Some(previous) = pieces.last() {
            piece.spaced = space_between(previous, &piece, squares > 0).unwrap_or(piece.spaced);
        }
        pieces.push(piece);
    }
    Ok(pieces)
}

/// None where the author's choice stands.
fn space_between(left: &Piece, right: &Piece, in_square: bool) -> Option<bool> {
    let either = |marks: &[&str]| marks.contains(&left.text.as_str()) || marks.contains(&right.text.as_str());
    if matches!(left.text.as_str(), "(" | "[") || matches!(right.text.as_str(), ")" | "]") {
        Some(false)
    } else if left.is_comment || either(&["{", "}", ";"]) {
        Some(true)
    } else {
        either(&["=", ":"]).then_some(!in_square)
    }
}
