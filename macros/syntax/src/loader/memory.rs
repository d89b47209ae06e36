//! Texts that are already in memory.

use std::collections::BTreeMap;

use tungsten_ir::{Diagnostic, Span};

use super::{Loader, Text, file_text, not_found, standard};

/// A loader of texts by their exact names, and of the standard library.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    texts: BTreeMap<String, Text>,
}

impl Memory {
    /// A loader of files, each given as its name and its text.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self {
            texts: files.into_iter().map(|(name, text)| (name.to_owned(), file_text(name, text))).collect(),
        }
    }

    /// Serves `text` as `name`, such as `worker.w`.
    pub fn insert(&mut self, name: impl Into<String>, text: Text) {
        self.texts.insert(name.into(), text);
    }

    /// The text called `name`.
    pub fn get(&self, name: &str) -> Option<Text> {
        self.texts.get(name).cloned()
    }
}

impl Loader for Memory {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        standard::load(path, by).or_else(|| self.get(path)).ok_or_else(|| not_found(path, by))
    }
}
