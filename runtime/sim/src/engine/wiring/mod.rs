//! From a placed program to actors and channels.

mod build;
mod halves;
mod plan;
mod reach;
mod topology;

pub use build::build;
pub use halves::HalfQueues;
pub use topology::{Stage, Target, Topology, ports, ports_at};
