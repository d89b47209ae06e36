//! `tungsten new`

use std::path::{self, Path, PathBuf};
use std::{fs, io};

use tungsten::{Code, Diagnostic};

use crate::terminal::{self, Status};

/// Make a Rust crate with a kernel, a layout and a test
///
/// It depends on the sources that this command was built from, if they are still there, and otherwise on
/// the published crate.
#[derive(clap::Args)]
pub struct Args {
    /// The new folder, whose name the crate takes
    #[arg(value_name = "NAME", value_parser = crate_folder)]
    folder: PathBuf,
    /// Depend on this git repository of Tungsten for Rust
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// Depend on this checkout of Tungsten for Rust
    #[arg(long, value_name = "DIR", conflicts_with = "git", value_parser = library_in)]
    path: Option<PathBuf>,
}

pub fn main(args: Args) -> tungsten::Result<Status> {
    let folder = &args.folder;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let manifest = format!(include_str!("manifest.toml"), name = quoted(&name), source = source(&args));
    let files = [
        ("Cargo.toml", &*manifest),
        (".gitignore", "/target\n"),
        ("src/main.rs", include_str!("program.rs")),
    ];
    create(folder, &files).map_err(|cause| {
        Diagnostic::error(Code::DataFile, format!("cannot create `{}`: {cause}", folder.display()))
    })?;
    terminal::answer(|out| {
        writeln!(out, "Created `{}`. Try `cargo run` or `cargo test` there.", folder.display())
    })
}

/// Makes a folder that did not exist, with all of `files` or not at all.
fn create(folder: &Path, files: &[(&str, &str)]) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::create_dir(folder)?;
    let written = fs::create_dir(folder.join("src"))
        .and_then(|()| files.iter().try_for_each(|(path, text)| fs::write(folder.join(path), text)));
    written.inspect_err(|_| _ = fs::remove_dir_all(folder))
}

/// The key and value that tell cargo where the library is.
fn source(args: &Args) -> String {
    let built_from = || library_in(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2)?.to_str()?).ok();
    match (&args.git, args.path.clone().or_else(built_from)) {
        (Some(url), _) => format!("git = {}", quoted(url)),
        (None, Some(library)) => format!("path = {}", quoted(&library.to_string_lossy())),
        (None, None) => format!("version = {}", quoted(env!("CARGO_PKG_VERSION"))),
    }
}

/// A TOML string, which JSON's escapes also make.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn library_in(checkout: &str) -> Result<PathBuf, String> {
    let library = path::absolute(checkout).map_err(|cause| cause.to_string())?.join("runtime");
    let manifest = fs::read_to_string(library.join("Cargo.toml")).unwrap_or_default();
    if manifest.contains("\"tungsten-wse\"") {
        Ok(library)
    } else {
        Err("it is no checkout of Tungsten for Rust".into())
    }
}

fn crate_folder(text: &str) -> Result<PathBuf, String> {
    // The first two are the library's; cargo keeps folders called like the others beside its binaries.
    const TAKEN: [&str; 6] = ["tungsten", "tungsten-wse", "build", "deps", "examples", "incremental"];
    let name = Path::new(text).file_name().unwrap_or_default().to_string_lossy();
    if !name.starts_with(char::is_alphabetic)
        || name.contains(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
    {
        return Err("a crate's name starts with a letter, and holds only letters, digits, `-` and `_`".into());
    }
    if TAKEN.contains(&&*name) { Err(format!("a crate cannot be called `{name}`")) } else { Ok(text.into()) }
}
