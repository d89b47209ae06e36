//! The engine: a conservative parallel discrete-event simulator.
//!
//! Each [core] keeps its own clock, and runs until it needs something that is not known yet. Cores meet through
//! timestamped [channel]s. Waiting on one needs no more than its timestamps. Choosing between threads also needs to
//! know that no rival becomes ready sooner, which the [`scheduler`] can tell from the neighbours' horizons.
//!
//! A way from core to core on which no router has a choice is a single channel. All other routers belong to the
//! [`fabric`], which is stepped cycle by cycle at global virtual time. Cores that run the same code on such
//! channels share the interpreter's dispatches, in [`lanes`]. While routes stand still and each core runs one thread,
//! values and time are [`decoupled`] instead, and the routers are stepped as bit planes.

pub mod band;
pub mod calendar;
pub mod channel;
pub mod core;
pub mod decoupled;
pub mod end;
pub mod exchange;
pub mod fabric;
pub mod lanes;
pub mod log;
pub mod mask;
pub mod net;
pub mod pages;
pub mod partition;
pub mod planes;
pub mod prefetch;
pub mod residency;
pub mod scheduler;
pub mod simd;
pub mod snapshot;
pub mod time;
pub mod transit;
pub mod wiring;
