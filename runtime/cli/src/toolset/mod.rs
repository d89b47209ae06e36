//! `tungsten toolset`: the commands and make rules that existing Tungsten Makefiles expect.

mod events;
pub mod image;
mod rows;
pub mod test;
pub mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tungsten::data::replace_file;
use tungsten::{Code, Diagnostic, Error, Result};

use crate::terminal::{self, Status};

const MAKEFILES: [(&str, &str, &str); 2] =
    [("FLUTEMK", "flute.mk", include_str!("flute.mk")), ("TESTMK", "test.mk", include_str!("test.mk"))];

/// The vendor's Python modules that we stand in for. They are namespace packages, so that they hide no other
/// part of an installed `cerebras`.
const PYTHON_MODULES: [(&str, &str); 2] = [
    ("cerebras/geometry/geometry.py", include_str!("python/cerebras/geometry/geometry.py")),
    (
        "cerebras/sdk/runtime/sdkruntimepybind.py",
        include_str!("python/cerebras/sdk/runtime/sdkruntimepybind.py"),
    ),
];

/// Set up the commands and make rules that existing Tungsten Makefiles expect
#[derive(clap::Args)]
#[command(
    after_help = "Use it as: eval \"$(tungsten toolset DIR)\", then `make TEST=row` in a program's folder."
)]
pub struct Args {
    /// Where to write flute.mk, test.mk, the commands and the Python modules
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,

    /// What the links point to in place of this process's executable.
    #[arg(skip)]
    pub script: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<Status> {
    let folder = std::path::absolute(&args.folder).map_err(|cause| io_error("use", &args.folder, &cause))?;
    let usable = |text: &&str| !text.contains(|c: char| c.is_whitespace() || ":$#*?[%\\".contains(c));
    let Some(text) = folder.to_str().filter(usable) else {
        let message = format!("make cannot include files from `{}`", folder.display());
        return Err(file_error(message)
            .help("choose a folder with no space and none of `:$#*?[%\\` in its path")
            .into());
    };
    let commands = folder.join("bin");
    fs::create_dir_all(&commands).map_err(|cause| io_error("create", &commands, &cause))?;
    for (_, name, rules) in MAKEFILES {
        replace_file(&folder.join(name), |file| file.write_all(rules.as_bytes()))?;
    }
    for (name, text) in PYTHON_MODULES {
        let path = folder.join("python").join(name);
        let package = path.parent().unwrap_or(&folder);
        fs::create_dir_all(package).map_err(|cause| io_error("create", package, &cause))?;
        replace_file(&path, |file| file.write_all(text.as_bytes()))?;
    }
    let program = args.script.map_or_else(env::current_exe, Ok).and_then(fs::canonicalize);
    let program = program.map_err(|cause| io_error("find", Path::new("tungsten"), &cause))?;
    for name in tools::linked().chain(["tungsten"]) {
        let path = commands.join(name);
        link(&program, &path).map_err(|cause| io_error("create", &path, &cause))?;
    }

    let quoted = text.trim_end_matches('/').replace('\'', r"'\''");
    terminal::answer(|out| {
        writeln!(out, "export PATH='{quoted}/bin':\"$PATH\";")?;
        writeln!(out, "export PYTHONPATH='{quoted}/python'\"${{PYTHONPATH:+:$PYTHONPATH}}\";")?;
        MAKEFILES
            .iter()
            .try_for_each(|(variable, name, _)| writeln!(out, "export {variable}='{quoted}/{name}';"))
    })
}

/// The command line, with a call through a link such as `miset ...` spelled as `tungsten tool miset ...`.
pub fn expand_link(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let called = arguments.first().and_then(|program| Path::new(program).file_stem());
    if let Some(tool) = tools::linked().find(|&tool| called.is_some_and(|called| called == tool)) {
        arguments.splice(..1, ["tungsten", "tool", tool].map(OsString::from));
    }
    arguments
}

/// Replaces an earlier link, and no other file.
fn link(program: &Path, path: &Path) -> io::Result<()> {
    if fs::canonicalize(path).is_ok_and(|target| target == program) {
        return Ok(());
    }
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, path);
    #[cfg(not(unix))]
    return fs::hard_link(program, path.with_extension(env::consts::EXE_EXTENSION));
}

fn file_error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::DataFile, message)
}

fn io_error(verb: &str, path: &Path, cause: &io::Error) -> Error {
    file_error(format!("cannot {verb} `{}`: {cause}", path.display())).into()
}
