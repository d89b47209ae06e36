//! A tool's arguments.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use tungsten::ir::diagnostic::closest;
use tungsten::{Code, Diagnostic, Error, Level, Result};

use super::Tool;
use crate::terminal;

/// Words that tune the vendor's tools and mean nothing here, each with the number of words that it takes.
const TUNING: &[(&str, usize)] = &[("verbose", 0), ("toolflag", 2), ("threads", 0), ("arch", 0), ("lib", 0)];

/// `key=value` words and bare flags, in order.
pub struct Words {
    usage: &'static str,
    words: Vec<(String, String)>,
}

impl Words {
    pub fn parse(tool: &Tool, given: Vec<String>) -> Result<Words> {
        let known = || {
            tool.usage
                .split(' ')
                .skip(1)
                .filter_map(|word| word.trim_start_matches('[').split(['=', ']']).next())
        };
        let mut words = Vec::new();
        let mut given = given.into_iter();
        while let Some(word) = given.next() {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            if word == "set" {
                words.push((word, given.next().unwrap_or_default()));
            } else if known().any(|known| known == key) {
                words.push((key.to_owned(), value.to_owned()));
            } else if let Some((_, takes)) = TUNING.iter().find(|(name, _)| *name == key) {
                given.by_ref().take(takes.saturating_sub(usize::from(word.contains('=')))).for_each(drop);
            } else if !word.is_empty() {
                let help = closest(key, known()).map_or_else(
                    || format!("usage: {}", tool.usage),
                    |near| format!("did you mean `{near}`?"),
                );
                let unknown = misuse(format!("`{}` does not know `{word}`", tool.name())).help(help);
                if tool.strict {
                    return Err(unknown.into());
                }
                terminal::complain([&Diagnostic { level: Level::Warning, ..unknown }]);
            }
        }
        Ok(Words { usage: tool.usage, words })
    }

    pub fn has(&self, key: &str) -> bool {
        self.words.iter().any(|(known, _)| known == key)
    }

    /// Every value of `key`. An empty one, as from an unset variable, counts as none.
    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.words
            .iter()
            .filter(move |(known, value)| known == key && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    /// The last value of `key`, so that a Makefile's options can override its defaults.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn need(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| self.wrong(format!("`{key}=` is missing")))
    }

    pub fn path(&self, key: &str) -> Result<&Path> {
        self.need(key).map(Path::new)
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

    pub fn wrong(&self, message: String) -> Error {
        misuse(message).help(format!("usage: {}", self.usage)).into()
    }
}

/// The value of a setting called `name`, unless it is absent or empty.
pub fn setting<T: FromStr<Err: Display>>(name: &str, value: Option<&str>) -> Result<Option<T>> {
    let Some(value) = value.map(str::trim).filter(|value| !value.is_empty()) else { return Ok(None) };
    value.parse().map(Some).map_err(|cause| misuse(format!("cannot use `{name}={value}`: {cause}")).into())
}

fn misuse(message: String) -> Diagnostic {
    Diagnostic::error(Code::Syntax, message)
}
