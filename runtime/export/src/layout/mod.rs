//! The layout as text.
//!
//! Where it can, export prints the layout's `graph`, which keeps the author's structure, names and parameters.
//! `positions` and `numbers` first evaluate what the vendor's Paint could not. Some layouts say things that
//! only placement can work out, such as automatic routes; for those, `placed` prints the result of placement.

mod graph;
mod numbers;
mod placed;
mod positions;

use std::collections::{HashMap, HashSet};

use tungsten_compile::Program;
use tungsten_ir::Span;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Number, Parameters};
use tungsten_syntax::format::Language;
use tungsten_syntax::tokens::continues_name;

use crate::Exported;
use crate::comments::{Anchor, Attached, Comments, anchor, joined};

/// A call is broken into lines of about this many characters.
const LINE_WIDTH: usize = 100;

/// An exported kernel, as a `code` must name it.
pub struct Callee<'k> {
    pub kernel: &'k Kernel,
    pub stem: String,
    /// The exported name of each parameter and socket.
    pub bindings: HashMap<String, String>,
}

/// The kernels by their names in the original layout.
pub type Callees<'k> = HashMap<&'k str, Callee<'k>>;

/// A layout, and what it was compiled with and to.
pub struct Original<'a> {
    pub layout: &'a Layout,
    pub parameters: &'a Parameters,
    pub program: &'a Program,
    pub callees: Callees<'a>,
}

/// The text, which defines its own parameters.
pub fn write(original: &Original<'_>) -> Exported<String> {
    Ok(joined(match positions::pin(original)? {
        Some(pinned) => graph::write(&pinned, original.parameters, &original.callees)?,
        None => placed::write(original.program, &original.callees),
    }))
}

/// The comments of the author's text. Each belongs to the first of `spans` on its line.
struct LineComments {
    comments: Comments,
    printed: HashSet<Anchor>,
}

impl LineComments {
    fn new<'s>(spans: impl Iterator<Item = &'s Span>) -> Self {
        let mut lines = HashSet::new();
        let line = |span: &Span| (anchor(span).0, span.before().rfind('\n'));
        let first = spans.filter(|span| !span.in_library() && lines.insert(line(span)));
        Self { comments: Comments::new(Language::Paint, first), printed: HashSet::new() }
    }

    /// The comments at `span` and at the top of its file, unless they have been taken.
    fn take(&mut self, span: &Span) -> Attached {
        let mut attached = Attached { above: self.comments.take_header(&span.source), ..Attached::default() };
        if self.printed.insert(anchor(span)) {
            attached.append(self.comments.at(span));
        }
        attached
    }
}

/// The name in `name = value` or `name : value`, if `span` starts that value and `mark` is the `=` or the `:`.
fn assigned_name(span: &Span, mark: char) -> Option<&str> {
    let text = span.before().trim_end().strip_suffix(mark)?.trim_end();
    Some(&text[text.trim_end_matches(continues_name).len()..]).filter(|name| !name.is_empty())
}

/// `'name`, or `"name"` if that is needed.
fn symbol(name: &str) -> String {
    if name.chars().all(|c| continues_name(c) || c == '.') {
        format!("'{name}")
    } else {
        format!("\"{name}\"")
    }
}

/// A number as an argument, where a `-` before it would subtract.
fn literal(value: Number) -> String {
    let text = value.to_string();
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// `words` in square brackets.
fn bracketed(mut words: Vec<String>) -> Vec<String> {
    if words.is_empty() {
        words.push(String::new());
    }
    words[0].insert(0, '[');
    words.last_mut().into_iter().for_each(|last| last.push(']'));
    words
}

/// `head(words)`, on as many lines as it needs.
fn call_lines(head: &str, words: &[String]) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), format!("{head}("));
    for (position, word) in words.iter().enumerate() {
        if position > 0 && line.len() + word.len() > LINE_WIDTH {
            lines.push(std::mem::replace(&mut line, "   ".to_owned()));
        }
        line += if position > 0 { " " } else { "" };
        line += word;
    }
    lines.push(line + ")");
    lines
}
