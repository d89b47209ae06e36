//! A cycle-level simulator of a wafer-scale mesh.

mod options;
pub mod state;
mod wavelet;

pub use options::{Buffering, Options, Progress, Schedule};
pub use wavelet::{Command, Header, Kind, Wavelet};
