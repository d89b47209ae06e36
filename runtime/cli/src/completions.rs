//! `tungsten completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::terminal::{self, Status};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn main(args: Args) -> tungsten::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Command::command(), "tungsten", &mut script);
    terminal::answer(|out| out.write_all(&script))
}
