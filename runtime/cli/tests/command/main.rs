//! The `tungsten` command, run as users run it.

mod collectives;
mod explain;
mod fmt;
mod listing;
mod new;
mod run;
mod scratch;
mod toolset;
mod transcripts;
mod view;
