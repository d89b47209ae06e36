//! The `tungsten` command, run as users run it.

mod toolset;
