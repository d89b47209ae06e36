//! Whole programs, loaded from text and run.

mod collectives;
mod checker;
mod data;
mod findings;
mod host;
mod language;
mod mutations;
mod lowering;
mod plural;
mod seeing;
mod support;
