//! A tool's command line: `key=value` words and bare flags.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use tungsten::ir::diagnostic::closest;
use tungsten::{Code, Diagnostic, Error, Level, Result};

use super::Tool;
use crate::terminal;

/// Arguments of the vendor's tools that have no effect here, unless a tool's usage lists them. The number
/// is how many values follow, as in `toolname w carbide`.
const IGNORED: &[(&str, usize)] = &[
    ("annotate", 0),
    ("arch", 0),
    ("entrymap", 0),
    ("h", 0),
    ("json", 0),
    ("lib", 0),
    ("map", 0),
    ("note", 0),
    ("threads", 0),
    ("toolflag", 2),
    ("toolname", 2),
    ("verbose", 0),
    ("w", 0),
];

/// How a usage shows a file that is given without a key. It is also the key that finds the file.
pub const OPERAND: &str = "FILE";

/// The keys and values that a tool was given, in order. A flag has an empty value.
pub struct Arguments {
    usage: &'static str,
    pairs: Vec<(String, String)>,
}

impl Arguments {
    pub fn parse(tool: &Tool, words: Vec<String>) -> Result<Arguments> {
        let mut pairs = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            if !word.starts_with('-') && tool.keys().any(|known| known == OPERAND) {
                pairs.push((OPERAND.to_owned(), word));
            } else if word == "set" {
                pairs.push((word, words.next().unwrap_or_default()));
            } else if tool.keys().any(|known| known == key) {
                pairs.push((key.to_owned(), value.to_owned()));
            } else if let Some((_, values)) = IGNORED.iter().find(|(name, _)| *name == key) {
                words.by_ref().take(values.saturating_sub(usize::from(word.contains('=')))).for_each(drop);
            } else if !word.is_empty() {
                report_unknown(tool, &word, key)?;
            }
        }
        Ok(Arguments { usage: tool.usage, pairs })
    }

    pub fn has(&self, key: &str) -> bool {
        self.pairs.iter().any(|(known, _)| known == key)
    }

    /// Every value of `key`. An empty one, as from an unset make variable, counts as none.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        let given = self.pairs.iter().filter(move |(known, value)| known == key && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    /// The last value of `key`, so that a Makefile's options can override its defaults.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn required(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| self.usage_error(format!("`{key}=` is missing")))
    }

    pub fn path(&self, key: &str) -> Result<&Path> {
        self.required(key).map(Path::new)
    }

    /// The one file given as `key`.
    pub fn only_path(&self, key: &str) -> Result<&Path> {
        if self.all(key).any(|value| Some(value) != self.get(key)) {
            let error = Diagnostic::error(Code::Unsupported, "several images cannot be linked into one");
            return Err(error.help("join their layouts in Paint, with `include` and `union`").into());
        }
        self.path(key)
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>> {
        setting(key, self.get(key))
    }

    pub fn usage_error(&self, message: String) -> Error {
        argument_error(message).help(format!("usage: {}", self.usage)).into()
    }
}

/// A near miss of a known key is a typo, and an error. Any other word may be a vendor option that we have
/// not met, so it stops only the tools whose results it could change.
fn report_unknown(tool: &Tool, word: &str, key: &str) -> Result<()> {
    let unknown = argument_error(format!("`{}` does not know `{word}`", tool.name()));
    if let Some(near) = closest(key, tool.keys().chain(IGNORED.iter().map(|(name, _)| *name))) {
        return Err(unknown.help(format!("did you mean `{near}`?")).into());
    }
    let unknown = unknown.help(format!("usage: {}", tool.usage));
    if tool.strict {
        return Err(unknown.into());
    }
    terminal::complain([&Diagnostic { level: Level::Warning, ..unknown }]);
    Ok(())
}

/// The value of a setting called `name`, unless it is absent or empty.
pub fn setting<T: FromStr<Err: Display>>(name: &str, value: Option<&str>) -> Result<Option<T>> {
    let Some(value) = value.map(str::trim).filter(|value| !value.is_empty()) else { return Ok(None) };
    let unusable = |cause| argument_error(format!("cannot use `{name}={value}`: {cause}")).into();
    value.parse().map(Some).map_err(unusable)
}

fn argument_error(message: String) -> Diagnostic {
    Diagnostic::error(Code::Syntax, message)
}
