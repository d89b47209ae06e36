//! What stands between two tokens whose source text is not at hand.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

/// A token without parts.
pub struct Leaf {
    pub text: String,
    pub span: Span,
    /// Whether it is punctuation that touches the next.
    joint: bool,
}

impl Leaf {
    pub fn new(text: String, tree: &TokenTree) -> Self {
        let joint =
            matches!(tree, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint) && text.len() == 1;
        Self { text, span: tree.span(), joint }
    }

    pub fn delimiter(text: &str, span: Span) -> Self {
        Self { text: text.to_owned(), span, joint: false }
    }
}

type Values = LazyCell<HashSet<String>, Box<dyn FnOnce() -> HashSet<String>>>;

/// Spaces tokens by their positions where those make sense, and by their kind elsewhere.
pub struct Spacer {
    file: String,
    lines: RangeInclusive<usize>,
    /// The line being written.
    line: usize,
    previous: Option<Leaf>,
    values: Values,
}

impl Spacer {
    /// For `tokens`, which run from `first` to `last`.
    pub fn new(first: Span, last: Span, tokens: TokenStream) -> Self {
        let line = first.start().line;
        let values = Values::new(Box::new(|| values(tokens)));
        Self { file: first.file(), lines: line..=last.end().line, line, previous: None, values }
    }

    pub fn wrote(&mut self, text: &str) {
        self.line += text.matches('\n').count();
    }

    pub fn passed(&mut self, leaf: Leaf) {
        self.previous = Some(leaf);
    }

    /// The white space to write before `leaf`.
    pub fn before(&self, leaf: &Leaf) -> String {
        let start = leaf.span.start();
        if start.line > self.line && self.lines.contains(&start.line) && leaf.span.file() == self.file {
            return "\n".repeat(start.line - self.line) + &" ".repeat(start.column);
        }
        let Some(previous) = &self.previous else { return String::new() };
        let end = previous.span.end();
        let is_placed = |span: Span| span.start() < span.end();
        if is_placed(previous.span) && is_placed(leaf.span) && end.line == start.line && end <= start {
            return " ".repeat(start.column - end.column);
        }
        if self.touches(previous, leaf) { String::new() } else { " ".to_owned() }
    }

    fn touches(&self, previous: &Leaf, leaf: &Leaf) -> bool {
        let after_word = previous.text.starts_with(unicode_ident::is_xid_continue);
        match (previous.text.trim(), leaf.text.as_str()) {
            _ if previous.joint => true,
            ("" | "(" | "[" | "@" | "#" | "." | ":", _) | (_, ";" | "," | ":") => true,
            (_, ".") => after_word,
            // In Paint, `f(x)` is a call and `f (x)` is two values.
            (name, "(") => after_word && !self.values.contains(name),
            _ => false,
        }
    }
}

/// The words and numbers that somewhere stand without a `(` after them, and so are no functions.
fn values(tokens: TokenStream) -> HashSet<String> {
    let (mut values, mut streams) = (HashSet::new(), vec![tokens]);
    while let Some(stream) = streams.pop() {
        let trees: Vec<TokenTree> = stream.into_iter().collect();
        for (index, tree) in trees.iter().enumerate() {
            let is_called = matches!(trees.get(index + 1),
                Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
            let is_symbol =
                matches!(trees[..index].last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '\'');
            let is_key =
                matches!(trees.get(index + 1), Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
            match tree {
                TokenTree::Group(group) => streams.push(group.stream()),
                TokenTree::Ident(_) if is_called || is_symbol || is_key => {}
                _ => values.extend([tree.to_string()]),
            }
        }
    }
    values
}

/// Splits `text` after its leading white space and Rust comments.
pub fn split_trivia(text: &str) -> (&str, &str) {
    let (mut rest, mut depth) = (text, 0);
    loop {
        rest = if let Some(inside) = rest.strip_prefix("/*") {
            depth += 1;
            inside
        } else if depth > 0 && rest.starts_with("*/") {
            depth -= 1;
            &rest[2..]
        } else if depth == 0 && rest.starts_with("//") {
            rest.trim_start_matches(|c| c != '\n')
        } else if let Some(later) = rest.strip_prefix(|c: char| depth > 0 || c.is_whitespace()) {
            later
        } else {
            return text.split_at(text.len() - rest.len());
        };
    }
}
