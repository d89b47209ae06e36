//! Text to tokens, in both spellings.

use std::sync::Arc;

use tungsten_ir::{Code, Diagnostic, Source, Span, error_at};

use super::limits;
use crate::{Dialect, Text, rust};

/// What a token is. Keywords are names: only the parser knows where one is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number,
    String,
    /// `const { ... }`, in inline text.
    Rust,
    /// Punctuation. Arrows are given in ASCII, however they were written.
    Symbol(&'static str),
    Comment,
    /// Text that has already been reported.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub starts_line: bool,
}

impl Token {
    pub fn text(self, source: &Source) -> &str {
        &source.text[self.start as usize..self.end as usize]
    }
}

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    ";", "[", "]", "(", ")", ",", "{", "}", "<+-", "<<=", ">>=", "<-", "->", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "++", "--", "..", "=", "+", "-", "*",
    "/", "%", "<", ">", "&", "|", "^", "~", "!", "?", ":", ".", "#", "∀", "∈", "∑", "∞",
];
const ARROWS: [(&str, &str); 2] = [("←\u{31f}", "<+-"), ("←", "<-")];

/// Every token, comments included, and then [`Kind::End`].
pub(crate) fn lex(text: &Text, diagnostics: &mut Vec<Diagnostic>) -> Vec<Token> {
    let mut lexer = Lexer { source: &text.source, dialect: text.dialect, at: 0, diagnostics };
    let mut tokens = Vec::new();
    if text.source.text.len() > limits::SOURCE_BYTES {
        let message = format!("`{}` is larger than {} MiB", text.source.name, limits::SOURCE_BYTES >> 20);
        let error = error_at(Code::Limit, &Span::new(&text.source, 0, 0), message);
        lexer.diagnostics.push(error.help("load large tables from the host"));
        return vec![Token { kind: Kind::End, start: 0, end: 0, starts_line: true }];
    }
    loop {
        let starts_line = lexer.take_while(is_space).contains(['\n', '\r']) || tokens.is_empty();
        let start = lexer.at as u32;
        let kind = lexer.token();
        tokens.push(Token { kind, start, end: lexer.at as u32, starts_line });
        if kind == Kind::End {
            return tokens;
        }
    }
}

struct Lexer<'a> {
    source: &'a Arc<Source>,
    dialect: Dialect,
    at: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let len = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn invalid(&mut self, start: usize, end: usize, error: Diagnostic) -> Kind {
        if self.diagnostics.len() <= limits::DIAGNOSTICS {
            self.diagnostics.push(error.label(&Span::new(self.source, start as u32, end as u32), ""));
        }
        Kind::Invalid
    }

    fn token(&mut self) -> Kind {
        let mut ahead = self.rest().chars();
        match (ahead.next(), ahead.next()) {
            (None, _) => Kind::End,
            (Some('/'), Some('/')) => {
                self.take_while(|c| c != '\n' && c != '\r');
                Kind::Comment
            }
            (Some('/'), Some('*')) => self.block_comment(),
            (Some('0'..='9'), _) | (Some('.'), Some('0'..='9')) => self.number(),
            (Some('"'), _) => self.string(),
            (Some(first), _) if starts_name(first) => self.name(),
            (Some(first), _) => self.symbol().unwrap_or_else(|| self.stray(first)),
        }
    }

    fn symbol(&mut self) -> Option<Kind> {
        let mut spellings = SYMBOLS.iter().map(|&symbol| (symbol, symbol)).chain(ARROWS);
        spellings.find(|(written, _)| self.eat(written)).map(|(_, symbol)| Kind::Symbol(symbol))
    }

    fn name(&mut self) -> Kind {
        if let Some(length) = rust::constant_length(self.rest()).filter(|_| self.dialect == Dialect::Inline) {
            self.at += length;
            return Kind::Rust;
        }
        let start = self.at;
        if self.take_while(continues_name).len() <= limits::NAME_BYTES {
            return Kind::Name;
        }
        let message = format!("this name is longer than {} bytes", limits::NAME_BYTES);
        self.invalid(start, self.at, Diagnostic::error(Code::Limit, message))
    }

    /// Takes all that could belong to a number; the parser finds its value.
    fn number(&mut self) -> Kind {
        let start = self.at;
        let hex = self.eat("0x") || self.eat("0X");
        loop {
            self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
            let in_exponent = !hex && self.source.text[start..self.at].ends_with(['e', 'E']);
            let goes_on = in_exponent && (self.eat("-") || self.eat("+"))
                || !self.rest().starts_with("..") && self.eat(".");
            if !goes_on {
                return Kind::Number;
            }
        }
    }

    fn string(&mut self) -> Kind {
        let start = self.at;
        self.at += 1;
        loop {
            self.take_while(|c| !matches!(c, '"' | '\\' | '\n'));
            if self.eat("\"") {
                return Kind::String;
            }
            if !(self.eat("\\\\") || self.eat("\\\"") || self.eat("\\")) {
                let error = Diagnostic::error(Code::Syntax, "this string has no closing `\"` on its line");
                return self.invalid(start, start + 1, error);
            }
        }
    }

    /// Comments nest in Rust, and not in files.
    fn block_comment(&mut self) -> Kind {
        let start = self.at;
        self.at += 2;
        let mut depth = 1;
        while depth > 0 {
            self.take_while(|c| c != '*' && c != '/');
            if self.eat("*/") {
                depth -= 1;
            } else if self.dialect == Dialect::Inline && self.eat("/*") {
                depth += 1;
            } else if !(self.eat("*") || self.eat("/")) {
                let error = Diagnostic::error(Code::Syntax, "this comment has no closing `*/`");
                return self.invalid(start, start + 2, error);
            }
        }
        Kind::Comment
    }

    fn stray(&mut self, found: char) -> Kind {
        let start = self.at;
        self.at += found.len_utf8();
        if found == '\'' {
            self.take_while(continues_name);
            self.eat("'");
        }
        let shown = if found.is_control() { String::new() } else { format!("`{found}` ") };
        let message = format!("the character {shown}(U+{:04X}) means nothing in Tungsten", u32::from(found));
        let help = lookalike(found).map(|meant| format!("did you mean `{meant}`?"));
        self.invalid(start, self.at, Diagnostic { help, ..Diagnostic::error(Code::Syntax, message) })
    }
}

pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Whether a name may start with `c`.
pub fn starts_name(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '_' | '∂' | '∇')
}

/// Whether a name may hold `c`: letters, digits, combining marks, primes, and sub- and superscripts.
pub fn continues_name(c: char) -> bool {
    starts_name(c)
        || c.is_numeric()
        || matches!(c,
            '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20ff}'
            | '′'..='‴' | '⁗' | '\u{2070}'..='\u{209f}')
}

fn lookalike(c: char) -> Option<&'static str> {
    Some(match c {
        '−' | '–' | '—' => "-",
        '×' | '·' | '∗' => "*",
        '÷' => "/",
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '→' => "->",
        '⟵' | '⇐' => "←",
        '∊' => "∈",
        '“' | '”' => "\"",
        '\u{37e}' | '；' => ";",
        _ => return None,
    })
}
