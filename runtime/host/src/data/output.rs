//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::mistake;
use crate::{Error, Result};

/// Replaces the file at `path` with what `write` writes. If anything fails, the old file is untouched.
///
/// A link is followed, and a device or a pipe is written to directly.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let replaced = Destination::open(path).and_then(|destination| match destination {
        Destination::Device => fill(&File::options().write(true).open(path)?),
        Destination::Beside(draft, target) => {
            fill(draft.as_file())?;
            draft.as_file().sync_data()?;
            Ok(draft.persist(target).map(drop)?)
        }
    });
    replaced.map_err(|cause| unwritable(path, &cause))
}

/// Fails now if [`replace_file`] could not start on `path`, so that no long run is wasted.
pub fn check_destination(path: &Path) -> Result<()> {
    Destination::open(path).map(drop).map_err(|cause| unwritable(path, &cause))
}

/// Refuses to put a page or a trace in place of a program's source.
pub fn check_is_no_source(path: &Path) -> Result<()> {
    let is_source = path.extension().is_some_and(|it| it == "w" || it == "paint" || it == "rs");
    if is_source && path.exists() {
        Err(unwritable(path, &io::Error::other("it is a source file")))
    } else {
        Ok(())
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    mistake(format!("cannot write `{}`: {cause}", path.display())).into()
}

enum Destination {
    Device,
    /// A draft, and the file in its folder that it is to become.
    Beside(NamedTempFile, PathBuf),
}

impl Destination {
    fn open(path: &Path) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        match &old {
            Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(old) if !old.is_file() => return Ok(Destination::Device),
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        // Made by hand so that it gets a new file's usual permissions, and errors name no draft.
        let draft =
            tempfile::Builder::new().prefix(".tungsten-").make_in(folder, |draft| File::create_new(draft))?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Destination::Beside(draft, target))
    }
}
