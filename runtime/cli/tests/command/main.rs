//! The `tungsten` command, run as users run it.

mod explain;
mod run;
mod scratch;
mod toolset;
