//! Makes sure, before any work is done, that no file which the command writes replaces one that it needs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tungsten::{Code, Diagnostic, Result, data};

/// The files that one command reads and writes, each with its role as messages name it.
#[derive(Default)]
pub struct Files(HashMap<PathBuf, String>);

impl Files {
    /// Starts with the program's sources.
    pub fn new(sources: &[PathBuf]) -> Self {
        let mut files = Self::default();
        sources.iter().for_each(|source| files.input(source, "a source of the program".into()));
        files
    }

    pub fn input(&mut self, path: &Path, role: String) {
        self.0.extend(identity(path).map(|file| (file, role)));
    }

    /// Fails if `option` cannot write `path`, or if that has another role.
    pub fn output(&mut self, path: &Path, option: &str) -> Result<()> {
        data::check_destination(path)?;
        let taken = identity(path).and_then(|file| self.0.insert(file, format!("the output of `{option}`")));
        let Some(role) = taken else { return Ok(()) };
        let message = format!("`{option}` would replace `{}`, which is {role}", path.display());
        Err(Diagnostic::error(Code::DataFile, message).help("choose another name").into())
    }
}

/// One name for a file, however the path reaches it and whether or not it exists yet. A device or a pipe has
/// none, since writing to it replaces nothing.
fn identity(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return path.canonicalize().ok().filter(|file| file.is_file());
    }
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
