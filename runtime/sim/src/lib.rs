//! A cycle-level simulator of a wafer-scale mesh.

mod engine;
mod host;
mod inspect;
mod jitter;
mod options;
mod pace;
pub mod ranks;
mod simulator;
pub mod state;
pub mod trace;
mod wavelet;
mod workers;

pub use engine::fabric::{Switch, at_load as register_at_load, queue_color};
pub use host::NoSuchPort;
pub use options::{Buffering, FastPath, Options, Progress, Schedule};
pub use simulator::{EPOCH, Simulator};
pub use wavelet::{Command, Header, Kind, Wavelet};
