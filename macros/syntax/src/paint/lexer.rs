//! Paint's tokens.

use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::Errors;
use crate::tungsten::lexer::{continues_name, is_space, starts_name};
use crate::{Dialect, Text, rust};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    /// `'name` or `"name"`.
    Symbol,
    /// `const { ... }`, in inline text.
    Rust,
    Punctuation(&'static str),
    /// Text that has been reported.
    Invalid,
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
    pub starts_line: bool,
}

impl Token {
    pub fn is(&self, punctuation: &str) -> bool {
        matches!(self.kind, Kind::Punctuation(text) if text == punctuation)
    }
}

/// Longer marks come before their prefixes.
const PUNCTUATION: &[&str] = &[
    "//", "<=", ">=", "==", "!=", "&&", "||", "(", ")", "[", "]", "{", "}", "+", "-", "*", "/", "%", "<",
    ">", "=", "!", ":", ";", ",", "|", "@",
];

/// Splits `text` into tokens, the last of which is [`Kind::End`], and comments.
pub(super) fn tokens(text: &Text, errors: &mut Errors) -> (Vec<Token>, Vec<Span>) {
    let mut lexer = Lexer { text, at: 0, tokens: Vec::new(), comments: Vec::new(), errors };
    let mut last_end = 0;
    loop {
        lexer.skip_blanks();
        let start = lexer.at;
        let kind = lexer.token();
        let starts_line = last_end == 0 || text.source.text[last_end..start].contains('\n');
        if kind == Kind::End {
            lexer.tokens.push(Token { kind, span: lexer.span(last_end, last_end), starts_line: true });
            return (lexer.tokens, lexer.comments);
        }
        lexer.tokens.push(Token { kind, span: lexer.span(start, lexer.at), starts_line });
        last_end = lexer.at;
    }
}

struct Lexer<'a> {
    text: &'a Text,
    at: usize,
    tokens: Vec<Token>,
    comments: Vec<Span>,
    errors: &'a mut Errors,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text.source.text[self.at..]
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span::new(&self.text.source, start as u32, end as u32)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) {
        self.at += self.rest().find(|c| !wanted(c)).unwrap_or(self.rest().len());
    }

    fn invalid(&mut self, start: usize, message: impl Into<String>, help: Option<&str>) -> Kind {
        let error = error_at(Code::Syntax, &self.span(start, self.at), message);
        self.errors.report(Diagnostic { help: help.map(str::to_owned), ..error });
        Kind::Invalid
    }

    fn skip_blanks(&mut self) {
        let inline = self.text.dialect == Dialect::Inline;
        loop {
            self.take_while(is_space);
            let start = self.at;
            if self.rest().starts_with("(*") {
                self.skip_comment("(*", "*)");
            } else if inline && self.rest().starts_with("/*") {
                self.skip_comment("/*", "*/");
            } else if inline && self.rest().starts_with("//") {
                self.skip_line_comment();
            } else {
                return;
            }
            self.comments.push(self.span(start, self.at));
        }
    }

    /// Comments nest.
    fn skip_comment(&mut self, open: &str, close: &str) {
        let opening = self.span(self.at, self.at + open.len());
        let mut depth = 0;
        while let Some(c) = self.rest().chars().next() {
            if self.rest().starts_with(open) {
                depth += 1;
                self.at += open.len();
            } else if self.rest().starts_with(close) {
                depth -= 1;
                self.at += close.len();
                if depth == 0 {
                    return;
                }
            } else {
                self.at += c.len_utf8();
            }
        }
        let error = error_at(Code::Syntax, &opening, "this comment is never closed");
        self.errors.report(error.help(format!("comments nest, so each `{open}` needs its own `{close}`")));
        self.tokens.push(Token { kind: Kind::Invalid, span: opening, starts_line: true });
    }

    /// Rust would drop the `//2` of `N//2` without a word.
    fn skip_line_comment(&mut self) {
        let start = self.at;
        self.at += 2;
        let operand =
            self.tokens.last().filter(|last| matches!(last.kind, Kind::Name | Kind::Number) || last.is(")"));
        let gap = operand.map(|operand| &self.text.source.text[operand.span.end as usize..start]);
        let comment = self.rest().lines().next().unwrap_or_default();
        let word = comment.trim();
        let is_number = comment.starts_with(|c: char| c.is_ascii_digit())
            || !word.is_empty() && word.chars().all(|c| c.is_ascii_digit());
        // Parameters are written in capitals, which the words of a comment seldom are.
        let is_parameter = !word.contains(char::is_lowercase) && word.starts_with(starts_name);
        let is_divisor = is_number || is_parameter && self.tokens.iter().any(|it| it.span.text() == word);
        if gap.is_some_and(|gap| gap.is_empty() || is_divisor && !gap.contains('\n')) {
            let help = "write `/` to divide; a comment needs spaces around its `//`, and more than a number or a name";
            self.invalid(start, "inside Rust, `//` starts a comment and does not divide", Some(help));
        }
        self.take_while(|c| c != '\n');
    }

    fn token(&mut self) -> Kind {
        let (start, rest) = (self.at, self.rest());
        let Some(first) = rest.chars().next() else { return Kind::End };
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        if let Some(length) = rust::constant_length(rest).filter(|_| self.text.dialect == Dialect::Inline) {
            self.at += length;
            return Kind::Rust;
        }
        if let Some(mark) = PUNCTUATION.iter().find(|mark| rest.starts_with(**mark)) {
            self.at += mark.len();
            return Kind::Punctuation(mark);
        }
        self.at += first.len_utf8();
        match first {
            '\'' => {
                self.take_while(|c| continues_name(c) || c == '-' || c == '.');
                if self.at > start + 1 {
                    Kind::Symbol
                } else {
                    self.invalid(start, "expected a name after `'`", None)
                }
            }
            '"' => {
                self.take_while(|c| c != '"' && c != '\n');
                if !self.rest().starts_with('"') {
                    return self.invalid(start, "this string is never closed", None);
                }
                self.at += 1;
                if self.at > start + 2 {
                    Kind::Symbol
                } else {
                    self.invalid(start, "a name cannot be empty", None)
                }
            }
            _ if starts_name(first) => self.name(),
            _ => {
                let help = match first {
                    '‘' | '’' | '“' | '”' | '`' => {
                        Some("symbols are written `'name` or `\"name\"`, with plain quotes")
                    }
                    '−' | '–' => Some("the minus sign is `-`"),
                    '$' => Some("a symbol is written `'name`, and a variable or a parameter has no sign"),
                    '#' => Some("comments are written `(* like this *)`"),
                    _ => None,
                };
                let message =
                    format!("unexpected character `{}` (U+{:04X})", first.escape_debug(), first as u32);
                self.invalid(start, message, help)
            }
        }
    }

    /// In inline text, a name may be a Rust path such as `tiles::Layer`.
    fn name(&mut self) -> Kind {
        loop {
            self.take_while(continues_name);
            let next = self.rest().strip_prefix("::").or(self.rest().strip_prefix('.'));
            match next.filter(|next| self.text.dialect == Dialect::Inline && next.starts_with(starts_name)) {
                Some(next) => self.at += self.rest().len() - next.len(),
                None => return Kind::Name,
            }
        }
    }

    /// Takes any letters too, so that `2x` is one bad number rather than two arguments.
    fn number(&mut self) -> Kind {
        let start = self.at;
        self.take_while(|c| continues_name(c) || c == '.');
        let so_far = &self.text.source.text[start..self.at];
        if so_far.ends_with(['e', 'E']) && !so_far.starts_with("0x") && self.rest().starts_with(['+', '-']) {
            self.at += 1;
            self.take_while(continues_name);
        }
        Kind::Number
    }
}
