//! The tungsten command: check and run Tungsten and Paint programs.

mod check;
mod collectives;
mod completions;
mod explain;
mod fmt;
mod json;
mod listing;
mod map;
mod new;
mod program;
mod progress;
mod run;
mod terminal;
mod timing;
mod toolset;
mod values;
mod view;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use terminal::Status;
use toolset::{test, tools};

/// Each subcommand is a module with clap's `Args`, whose doc comment is its help, and a
/// `fn main(Args) -> tungsten::Result<Status>`.
macro_rules! subcommands {
    ($($variant:ident => $module:ident,)*) => {
        /// Check and run Tungsten kernels and Paint layouts on a simulated wafer.
        #[derive(Parser)]
        #[command(name = "tungsten", version, about, long_about = None)]
        enum Command {
            $($variant(Box<$module::Args>),)*
        }

        impl Command {
            fn execute(self) -> tungsten::Result<Status> {
                match self { $(Command::$variant(args) => $module::main(*args),)* }
            }
        }
    };
}

subcommands! {
    Run => run,
    Check => check,
    View => view,
    Explain => explain,
    Listing => listing,
    Map => map,
    Timing => timing,
    New => new,
    Test => test,
    Toolset => toolset,
    Tool => tools,
    Collectives => collectives,
    Fmt => fmt,
    Completions => completions,
}

fn main() -> ExitCode {
    let status = Command::parse_from(toolset::arguments()).execute().unwrap_or_else(|error| {
        terminal::complain(error.diagnostics());
        Status::Failure
    });
    ExitCode::from(status as u8)
}
