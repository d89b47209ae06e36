//! Whole programs, loaded from text and run.

mod host;
mod support;
