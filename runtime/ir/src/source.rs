//! Source text, and positions in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A file, or the part of a Rust file that a macro holds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The path shown in messages.
    pub name: String,
    /// The text. A macro's part is indented as in its file, so that columns agree.
    pub text: String,
    /// The number, from 1, that the text's first line has in the file.
    pub first_line: u32,
    /// The position of each line feed in the text, so that finding a line does not read all those before it.
    line_ends: Vec<u32>,
}

impl Source {
    /// A whole file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::part(name, 1, text)
    }

    /// The part of a file that starts on the line `first_line`.
    pub fn part(name: impl Into<String>, first_line: u32, text: impl Into<String>) -> Arc<Self> {
        let text: String = text.into();
        let line_ends = text.match_indices('\n').map(|(at, _)| at as u32).collect();
        Arc::new(Self { name: name.into(), text, first_line, line_ends })
    }
}

/// A range of bytes in a [`Source`]. It keeps its source alive, so IR from different macros, files
/// and crates can meet without a shared map. The default is in no file, for code that nobody wrote.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Span {
    /// The text.
    pub source: Arc<Source>,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes `start..end` of `source`.
    pub fn new(source: &Arc<Source>, start: u32, end: u32) -> Self {
        Self { source: Arc::clone(source), start, end }
    }

    /// From the start of this span to the end of `last`, if they share a source.
    #[must_use]
    pub fn to(&self, last: &Span) -> Span {
        if Arc::ptr_eq(&self.source, &last.source) {
            Span::new(&self.source, self.start.min(last.start), self.end.max(last.end))
        } else {
            self.clone()
        }
    }

    /// Whether `inner` starts within this span.
    pub fn contains(&self, inner: &Span) -> bool {
        (self.start..self.end).contains(&inner.start) && self.source == inner.source
    }

    /// The text covered.
    pub fn text(&self) -> &str {
        self.source.text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    /// Whether this is in a file of the standard library.
    pub fn in_library(&self) -> bool {
        self.source.name.starts_with("std/")
    }

    /// The line of the start, from 1.
    pub fn line(&self) -> u32 {
        self.source.first_line + self.source.line_ends.partition_point(|&end| end < self.start) as u32
    }

    /// The column of the start, from 1, in characters.
    pub fn column(&self) -> u32 {
        self.before().chars().rev().take_while(|&c| c != '\n').count() as u32 + 1
    }

    /// All of the source's text before it.
    pub fn before(&self) -> &str {
        self.source.text.get(..self.start as usize).unwrap_or_default()
    }
}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.start, self.end).hash(state);
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
