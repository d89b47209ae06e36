//! Whole programs, loaded from text and run.

mod checker;
mod collectives;
mod data;
mod findings;
mod host;
mod language;
mod lowering;
mod mutations;
mod plural;
mod seeing;
mod support;
