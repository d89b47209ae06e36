//! `tungsten fmt`

use std::path::{Path, PathBuf};
use std::{fs, io};

use tungsten::data::replace_file;
use tungsten::ir::Source;
use tungsten::{Code, Diagnostic, Result};
use tungsten_syntax::format::{Language, Spelling, format};

use crate::terminal::{self, Status};

/// Format .w and .paint files, and the bodies of tungsten! and paint! in .rs files
#[derive(clap::Args)]
pub struct Args {
    /// Files, and folders to search (hidden folders and `target` are skipped)
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
    /// Convert .w files to one spelling
    #[arg(long)]
    spelling: Option<SpellingName>,
    /// Format standard input to standard output, as if it were a file of this name
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "check"])]
    stdin: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SpellingName {
    /// forall i in [0..N] a[i] <- 0;
    Ascii,
    /// ∀i ∈ [0, N) a[i] ← 0;
    Unicode,
}

pub fn main(args: Args) -> Result<Status> {
    if let Some(name) = &args.stdin {
        let text = io::read_to_string(io::stdin()).map_err(|cause| unreadable(name, &cause))?;
        let formatted = args.format(name, &text)?;
        return terminal::answer(|out| out.write_all(formatted.as_bytes()));
    }
    let mut files = Vec::new();
    for path in &args.paths {
        if path.is_dir() { search(path, &mut files)? } else { files.push(path.clone()) }
    }
    let mut status = Status::Success;
    for file in &files {
        match args.update(file) {
            Ok(true) if args.check => terminal::print(|out| writeln!(out, "{}", file.display()))?,
            Ok(_) => continue,
            Err(error) => terminal::complain(error.diagnostics()),
        }
        status = Status::Failure;
    }
    Ok(status)
}

impl Args {
    fn format(&self, path: &Path, text: &str) -> Result<String> {
        let language = Language::of(path).ok_or_else(|| {
            let message = format!("`{}` is not a .w, .paint or .rs file", path.display());
            Diagnostic::error(Code::SourceFile, message)
        })?;
        let spelling = self.spelling.map(|name| match name {
            SpellingName::Ascii => Spelling::Ascii,
            SpellingName::Unicode => Spelling::Unicode,
        });
        Ok(format(&Source::new(path.display().to_string(), text), language, spelling)?)
    }

    /// Whether the file was not formatted already.
    fn update(&self, path: &Path) -> Result<bool> {
        let text = fs::read_to_string(path).map_err(|cause| unreadable(path, &cause))?;
        let formatted = self.format(path, &text)?;
        if formatted != text && !self.check {
            replace_file(path, |out| out.write_all(formatted.as_bytes()))?;
        }
        Ok(formatted != text)
    }
}

/// Links are not followed, so the search stays inside the folder.
fn search(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let entries = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
    });
    let mut entries: Vec<_> = entries.map_err(|cause| unreadable(folder, &cause))?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, kind) in entries {
        let path = folder.join(&name);
        if kind.is_dir() && name != "target" && !name.as_encoded_bytes().starts_with(b".") {
            search(&path, files)?;
        } else if kind.is_file() && Language::of(&path).is_some() {
            files.push(path);
        }
    }
    Ok(())
}

fn unreadable(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::SourceFile, format!("cannot read `{}`: {cause}", path.display()))
}
