//! The spelling of Tungsten's tokens, and the spaces between them.

use super::lines::Piece;
use super::{Formatted, Spelling};
use crate::Text;
use crate::tungsten::lexer::Kind;
use crate::tungsten::outline::{Role, outline};

struct Word {
    piece: Piece,
    kind: Kind,
    role: Role,
}

pub fn pieces(text: &Text, spelling: Option<Spelling>) -> Formatted<Vec<Piece>> {
    let mut words: Vec<Word> = Vec::new();
    let (mut end, mut dropped_breaks) = (0, 0);
    for (token, mark) in outline(text)? {
        let (written, kind, role) = (token.text(&text.source), token.kind, mark.role);
        let mut piece = Piece::new(written, &text.source.text[end..token.start as usize]);
        end = token.end as usize;
        piece.breaks = piece.breaks.max(std::mem::take(&mut dropped_breaks));
        if spelling == Some(Spelling::Ascii) && written == "∞" {
            dropped_breaks = piece.breaks;
            continue;
        }
        let last = words.iter().rfind(|word| !word.piece.is_comment);
        let is_endless = role == Role::RangeEnd && last.is_some_and(|last| last.role == Role::RangeMiddle);
        if spelling == Some(Spelling::Unicode) && is_endless {
            let infinity = Piece { breaks: std::mem::take(&mut piece.breaks), ..Piece::new("∞", "") };
            words.push(Word { piece: infinity, kind: Kind::Symbol("∞"), role: Role::Plain });
        }
        if let Some(respelled) = spelling.and_then(|spelling| respell(kind, role, spelling)) {
            respelled.clone_into(&mut piece.text);
        }
        piece.is_comment = kind == Kind::Comment;
        piece.is_flush = role == Role::Else || written == "{" && role == Role::Plain;
        (piece.starts_statement, piece.ends_statements) = (mark.starts_statement, mark.ends_statements);
        words.push(Word { piece, kind, role });
    }
    for position in 1..words.len() {
        let (left, right) = (&words[position - 1], &words[position]);
        words[position].piece.spaced = wants_space(left, right) || would_merge(left, right);
    }
    Ok(words.into_iter().map(|word| word.piece).collect())
}

fn respell(kind: Kind, role: Role, spelling: Spelling) -> Option<&'static str> {
    let (ascii, unicode) = match (role, kind) {
        (Role::Forall, _) => ("forall", "∀"),
        (Role::In, _) => ("in", "∈"),
        (Role::Sum, _) => ("sumof", "∑"),
        (Role::RangeMiddle, _) => ("..", ","),
        (Role::RangeEnd, _) => ("]", ")"),
        (_, Kind::Symbol("<-")) => ("<-", "←"),
        (_, Kind::Symbol("<+-")) => ("<+-", "←\u{31f}"),
        _ => return None,
    };
    Some(if spelling == Spelling::Ascii { ascii } else { unicode })
}

fn wants_space(left: &Word, right: &Word) -> bool {
    let (before, after) = (left.piece.text.as_str(), right.piece.text.as_str());
    if left.piece.is_comment || right.piece.is_comment {
        return !matches!(before, "(" | "[") && !matches!(after, ")" | "]" | "," | ";");
    }
    match (left.role, right.role) {
        (Role::Prefix | Role::Joint, _) | (_, Role::Postfix | Role::Joint) => false,
        _ if matches!(before, "(" | "[" | "." | ".." | "∀") || (before, after) == ("{", "}") => false,
        _ if matches!(after, ")" | "]" | "," | "..") => false,
        _ if after == ";" => right.piece.starts_statement,
        (_, Role::Apart) => true,
        _ => before == "," || !matches!(after, "(" | "[" | "."),
    }
}

/// Whether the two would be read as other tokens without a space, as `- -x` would.
fn would_merge(left: &Word, right: &Word) -> bool {
    let (before, after) = (left.piece.text.as_str(), right.piece.text.as_str());
    let doubles = |sign| before.ends_with(sign) && after.starts_with(sign);
    ['+', '-', '&', '.'].into_iter().any(doubles)
        || left.kind == Kind::Number && after == "."
        || before == "." && right.kind == Kind::Number
}
