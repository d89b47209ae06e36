//! The arguments that name a program, which most subcommands share.

use std::path::PathBuf;

use clap::ValueHint;
use tungsten::ir::layout::Number;
use tungsten::{Arch, Code, Design, Options, Result};

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// The layout; its kernels are found beside it
    #[arg(value_name = "LAYOUT.paint", value_hint = ValueHint::FilePath)]
    pub path: PathBuf,

    /// Give a parameter of the layout a value
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parameter)]
    pub parameters: Vec<(String, Number)>,

    /// Also look for kernels, modules and includes in this folder
    #[arg(long = "lib", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub libraries: Vec<PathBuf>,

    /// The machine: wse3 (also sdr) or wse2 (also fyn)
    #[arg(long, default_value_t)]
    pub arch: Arch,

    /// Silence a diagnostic; with `out-of-bounds`, an index past an array reaches its neighbours in memory
    #[arg(long, value_name = "CODE")]
    pub allow: Vec<Code>,

    /// Make a warning an error
    #[arg(long, value_name = "CODE")]
    pub deny: Vec<Code>,
}

impl ProgramArgs {
    /// Reads the sources.
    pub fn design(&self) -> Result<Design> {
        let design = Design::from_file_with(&self.path, &self.libraries)?;
        Ok(self.parameters.iter().fold(design, |design, (name, value)| design.set(name, *value)))
    }

    pub fn options(&self) -> Options {
        let options =
            self.allow.iter().fold(Options::default().arch(self.arch), |options, &code| options.allow(code));
        self.deny.iter().fold(options, |options, &code| options.deny(code))
    }
}

/// Splits `NAME=VALUE` at its first `=`.
pub fn assignment(text: &str) -> Result<(&str, &str), String> {
    let parts = text.split_once('=').map(|(name, value)| (name.trim(), value));
    parts
        .filter(|(name, value)| !name.is_empty() && !value.is_empty())
        .ok_or_else(|| "expected a name, `=` and a value".into())
}

fn parameter(text: &str) -> Result<(String, Number), String> {
    let (name, value) = assignment(text)?;
    Ok((name.to_owned(), value.trim().parse()?))
}
