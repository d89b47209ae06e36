//! Rust tokens as the text that the parsers read, with a way back from text to tokens.
//!
//! Each group is copied from its own source text, comments included, for as long as that text matches
//! its tokens. Where it does not, as in a `macro_rules!` repetition or an editor that keeps no text,
//! `spacing` decides what stands between two tokens.

mod spacing;
#[cfg(test)]
mod tests;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use tungsten_ir::Source;
use tungsten_syntax::{Dialect, Text};

use self::spacing::{Leaf, Spacer, split_trivia};

/// Deeper groups are left empty. The parsers refuse far shallower ones.
const MAX_DEPTH: usize = 512;

/// A token's place in a text, and in the Rust file.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub offset: u32,
    pub span: Span,
}

/// A text, with an anchor for each of its tokens if it was made of tokens.
#[derive(Clone, Debug)]
pub struct Anchored {
    pub text: Text,
    pub anchors: Vec<Anchor>,
    /// The offset and the braces of each `const { ... }`, if the text is this macro call's own.
    pub constants: Vec<(u32, Group)>,
}

impl From<Text> for Anchored {
    fn from(text: Text) -> Self {
        Self { text, anchors: Vec::new(), constants: Vec::new() }
    }
}

impl Anchored {
    /// The text between a group's delimiters.
    pub fn inside(group: &Group) -> Self {
        let mut writer = Writer::new(group.span_open(), group.span_close(), group.stream());
        writer.out.push(' ');
        writer.contents(group, 0);
        writer.finish()
    }

    /// The text of tokens that no group encloses.
    pub fn loose(tokens: TokenStream) -> Self {
        let span = |tree: Option<TokenTree>| tree.map_or_else(Span::call_site, |tree| tree.span());
        let (first, last) = (tokens.clone().into_iter().next(), tokens.clone().into_iter().last());
        let mut writer = Writer::new(span(first), span(last), tokens.clone());
        writer.stream(tokens, None, 0);
        writer.finish()
    }

    /// The first and the last token that the bytes `start..end` touch.
    pub fn tokens(&self, start: u32, end: u32) -> Option<(Span, Span)> {
        let last_before = |end: u32| self.anchors.partition_point(|at| at.offset < end).saturating_sub(1);
        let (first, last) = (last_before(start + 1), last_before(end));
        Some((self.anchors.get(first)?.span, self.anchors[last.max(first)].span))
    }

    /// The first place where `word` stands by itself, or else the start of the text.
    pub fn find(&self, word: &str) -> tungsten_ir::Span {
        let source = &self.text.source;
        let is_word = |&offset: &usize| {
            let (before, after) = (&source.text[..offset], &source.text[offset + word.len()..]);
            !before.ends_with(unicode_ident::is_xid_continue)
                && !after.starts_with(unicode_ident::is_xid_continue)
        };
        match source.text.match_indices(word).map(|(offset, _)| offset).find(is_word) {
            Some(offset) => tungsten_ir::Span::new(source, offset as u32, (offset + word.len()) as u32),
            None => tungsten_ir::Span::new(source, 0, 0),
        }
    }
}

struct Writer {
    out: String,
    anchors: Vec<Anchor>,
    constants: Vec<(u32, Group)>,
    /// The offset of the last token, if that is `const`.
    after_const: Option<u32>,
    spacer: Spacer,
    first: Span,
}

impl Writer {
    fn new(first: Span, last: Span, tokens: TokenStream) -> Self {
        let out = " ".repeat(first.start().column);
        let spacer = Spacer::new(first, last, tokens);
        Self { out, anchors: Vec::new(), constants: Vec::new(), after_const: None, spacer, first }
    }

    fn finish(self) -> Anchored {
        let first_line = self.first.start().line.max(1) as u32;
        let source = Source::part(self.first.file(), first_line, self.out);
        let text = Text { source, dialect: Dialect::Inline };
        Anchored { text, anchors: self.anchors, constants: self.constants }
    }

    /// Writes what is between a group's delimiters.
    fn contents(&mut self, group: &Group, depth: usize) {
        let text = source_of(group);
        let original = text.as_deref().map(|text| &text[1..text.len() - 1]);
        if depth < MAX_DEPTH
            && let Some(rest) = self.stream(group.stream(), original, depth)
        {
            self.gap(split_trivia(rest).0);
        }
    }

    /// Writes `tokens`, and gives what is left of `original` if it matched them all.
    fn stream<'a>(
        &mut self,
        tokens: TokenStream,
        mut original: Option<&'a str>,
        depth: usize,
    ) -> Option<&'a str> {
        let trees: Vec<TokenTree> = tokens.into_iter().collect();
        let mut trees = trees.as_slice();
        while let [tree, later @ ..] = after_doc_comments(trees) {
            trees = later;
            let mut text = match tree {
                TokenTree::Group(group) => source_of(group).unwrap_or_default(),
                leaf => leaf.to_string(),
            };
            if let ("'", [name @ TokenTree::Ident(_), later @ ..]) = (text.as_str(), trees) {
                text += &name.to_string();
                trees = later;
            }
            let matched = original.map(split_trivia).and_then(|(gap, rest)| Some((gap, after(rest, &text)?)));
            original = matched.map(|(_, rest)| rest);
            let gap = matched.map(|(gap, _)| gap);
            match tree {
                TokenTree::Group(group) => self.group(group, gap, depth),
                leaf => self.leaf(Leaf::new(text, leaf), gap),
            }
        }
        original
    }

    fn group(&mut self, group: &Group, gap: Option<&str>, depth: usize) {
        let (open, close) = match group.delimiter() {
            Delimiter::Brace => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::Parenthesis => ("(", ")"),
            // A `macro_rules!` fragment. An `$e:expr` stays one operand.
            Delimiter::None if is_compound_expression(group) => (" (", ")"),
            Delimiter::None => ("", ""),
        };
        let (constant, outer) = (self.after_const.filter(|_| open == "{"), self.constants.len());
        self.leaf(Leaf::delimiter(open, group.span_open()), gap);
        self.contents(group, depth + 1);
        if let Some(offset) = constant {
            // A `const { ... }` nested in this one is part of the same Rust expression, and gets no hole of
            // its own.
            self.constants.truncate(outer);
            self.constants.push((offset, group.clone()));
        }
        self.leaf(Leaf::delimiter(close, group.span_close()), Some(""));
    }

    fn gap(&mut self, gap: &str) {
        self.spacer.wrote(gap);
        self.out += gap;
    }

    fn leaf(&mut self, leaf: Leaf, gap: Option<&str>) {
        match gap {
            Some(gap) => self.gap(gap),
            None => self.gap(&self.spacer.before(&leaf)),
        }
        if !leaf.text.is_empty() {
            let offset = self.out.len() as u32;
            self.anchors.push(Anchor { offset, span: leaf.span });
            self.after_const = (leaf.text == "const").then_some(offset);
        }
        self.gap(&leaf.text);
        self.spacer.passed(leaf);
    }
}

/// A group's text with its delimiters, if that is known.
fn source_of(group: &Group) -> Option<String> {
    let (open, close) = match group.delimiter() {
        Delimiter::Brace => ('{', '}'),
        Delimiter::Bracket => ('[', ']'),
        Delimiter::Parenthesis => ('(', ')'),
        Delimiter::None => return None,
    };
    group.span().source_text().filter(|text| text.starts_with(open) && text.ends_with(close))
}

/// What follows `text`, or the `$name` that it replaced, at the start of `original`.
fn after<'a>(original: &'a str, text: &str) -> Option<&'a str> {
    match original.strip_prefix('$') {
        Some(name) => {
            let rest = name.trim_start_matches(unicode_ident::is_xid_continue);
            (rest.len() < name.len()).then_some(rest)
        }
        None => original.strip_prefix(text).filter(|_| !text.is_empty()),
    }
}

/// Rust turns `/// text` into `#[doc = "text"]`, but here it is a comment.
fn after_doc_comments(mut trees: &[TokenTree]) -> &[TokenTree] {
    loop {
        let (attribute, later) = match trees {
            [TokenTree::Punct(hash), TokenTree::Punct(_), TokenTree::Group(attribute), later @ ..]
            | [TokenTree::Punct(hash), TokenTree::Group(attribute), later @ ..]
                if hash.as_char() == '#' =>
            {
                (attribute, later)
            }
            _ => return trees,
        };
        match attribute.stream().into_iter().next() {
            Some(TokenTree::Ident(word)) if word == "doc" => trees = later,
            _ => return trees,
        }
    }
}

fn is_compound_expression(group: &Group) -> bool {
    matches!(syn::parse2(group.stream()), Ok(syn::Expr::Binary(_) | syn::Expr::Unary(_)))
}
