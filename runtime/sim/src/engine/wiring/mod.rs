//! From a placed program to actors and channels.

mod build;
mod plan;
mod reach;
mod topology;

pub use build::build;
pub use topology::{Stage, Target, Topology, ports, ports_at};
