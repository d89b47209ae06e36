//! `tungsten listing`

use tungsten::{Coord, Placed, Result};

use crate::program::ProgramArgs;
use crate::terminal::{self, Status};
use crate::values;

/// Show what each statement became and costs, and why a loop is not a vector instruction
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    images: ImageArgs,
}

pub fn main(args: Args) -> Result<Status> {
    args.images.show(Placed::listing)
}

/// The arguments that choose among a layout's lowered kernels.
#[derive(clap::Args)]
pub struct ImageArgs {
    #[command(flatten)]
    program: ProgramArgs,

    /// Show only this kernel
    #[arg(long, value_name = "NAME", conflicts_with = "at")]
    kernel: Option<String>,

    /// Show only what the PE in this column and row runs
    #[arg(long, value_name = "X,Y", value_parser = values::coordinates)]
    at: Option<Coord>,
}

impl ImageArgs {
    /// Prints what `describe` says of the chosen images.
    pub fn show(&self, describe: impl Fn(&Placed) -> String) -> Result<Status> {
        let placed = self.program.design()?.place_with(&self.program.options())?;
        terminal::complain(placed.warnings());
        let placed = self.kernel.iter().try_fold(placed, |placed, name| placed.kernel(name))?;
        let placed = self.at.iter().try_fold(placed, |placed, at| placed.at((at.x, at.y)))?;
        terminal::answer(|out| out.write_all(describe(&placed).as_bytes()))
    }
}
