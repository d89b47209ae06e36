//! The bodies of kernels, modules and layouts inside a Rust file.

use std::ops::Range;
use std::sync::Arc;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use tungsten_ir::{Source, Span};

use super::lines::INDENT;
use super::{Formatted, Margin, Splitter, lay_out, newline_of, paint, tungsten};
use crate::{Dialect, Text, syntax};

struct Body {
    split: Splitter,
    /// Where `kernel`, `module` or `layout` is.
    keyword: usize,
    /// The bytes between the braces.
    inside: Range<usize>,
    /// The place of its `{`, with the line from 1 and the column from 0.
    opening: proc_macro2::LineColumn,
}

pub fn format(source: &Arc<Source>) -> Formatted<String> {
    let file = source.text.as_str();
    if !file.contains("tungsten") && !file.contains("paint") {
        return Ok(file.to_owned());
    }
    let (mut formatted, mut errors, mut copied) = (String::new(), Vec::new(), 0);
    for body in bodies(source)? {
        formatted += &file[copied..body.inside.start];
        copied = body.inside.end;
        match format_body(source, &body) {
            Ok(text) => formatted += &text,
            Err(found) => errors.extend(found),
        }
    }
    if errors.is_empty() { Ok(formatted + &file[copied..]) } else { Err(errors) }
}

fn format_body(source: &Source, body: &Body) -> Formatted<String> {
    let line = source.text[..body.keyword].rsplit('\n').next().unwrap_or_default();
    let outer = &line[..line.len() - line.trim_start().len()];
    let written = &source.text[body.inside.clone()];
    let text = " ".repeat(body.opening.column + 1) + written;
    let part = Source::part(&source.name, body.opening.line as u32, text);
    let text = Text { source: part, dialect: Dialect::Inline };
    let newline = newline_of(&source.text);
    let lines = lay_out(&text, body.split, None, Margin { indent: &format!("{outer}{INDENT}"), newline })?;
    Ok(match lines.trim() {
        "" => String::new(),
        only if !written.contains('\n') => format!(" {only} "),
        _ => format!("{newline}{lines}{outer}"),
    })
}

/// In the order of the file.
fn bodies(source: &Arc<Source>) -> Formatted<Vec<Body>> {
    let tokens = source.text.parse::<TokenStream>().map_err(|error| {
        let at = error.span().byte_range().start as u32;
        let message = "this is not made of Rust's tokens, or its brackets do not match";
        syntax(&Span::new(source, at, at), message).help("inside Rust, write `forall`, `<-` and `[0..N]`")
    })?;
    let (mut bodies, mut streams) = (Vec::new(), vec![tokens]);
    while let Some(stream) = streams.pop() {
        let trees = Vec::from_iter(stream);
        for (position, tree) in trees.iter().enumerate() {
            let TokenTree::Group(group) = tree else { continue };
            match &trees[..position] {
                [.., TokenTree::Ident(name), TokenTree::Punct(bang)]
                    if bang.as_char() == '!' && (name == "tungsten" || name == "paint") =>
                {
                    items(group, if name == "paint" { paint::pieces } else { tungsten::pieces }, &mut bodies);
                }
                // A macro's definition holds templates, not programs.
                [.., TokenTree::Ident(name), _, TokenTree::Ident(_)] if name == "macro_rules" => {}
                _ => streams.push(group.stream()),
            }
        }
    }
    bodies.sort_by_key(|body| body.keyword);
    Ok(bodies)
}

fn items(invocation: &Group, split: Splitter, bodies: &mut Vec<Body>) {
    let (mut keyword, mut is_equals) = (None, false);
    for tree in invocation.stream() {
        let follows_equals = is_equals;
        is_equals = matches!(&tree, TokenTree::Punct(mark) if mark.as_char() == '=');
        match tree {
            TokenTree::Ident(word) if word == "kernel" || word == "module" || word == "layout" => {
                keyword.get_or_insert(word.span().byte_range().start);
            }
            TokenTree::Punct(mark) if mark.as_char() == ';' => keyword = None,
            // Braces after `= build`, or in the default of a const generic, hold Rust.
            TokenTree::Ident(word) if word == "build" && follows_equals => keyword = None,
            TokenTree::Group(_) if follows_equals => {}
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let (bytes, opening) = (group.span().byte_range(), group.span().start());
                let inside = bytes.start + 1..bytes.end - 1;
                bodies.extend(keyword.take().map(|keyword| Body { split, keyword, inside, opening }));
            }
            _ => {}
        }
    }
}
