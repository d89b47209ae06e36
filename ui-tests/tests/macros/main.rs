//! The macros and the builder, from a crate that depends on them.

mod builder;
mod forms;
mod rebuild;
mod types;
mod ui;

#[expect(dead_code, reason = "its `main`")]
#[path = "../../../runtime/cli/src/new/program.rs"]
mod new_crate;
