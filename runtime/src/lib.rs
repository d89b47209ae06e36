//! Write Tungsten kernels and Paint layouts in Rust, and run them on a simulated wafer.
//!
//! A [`Design`] is a layout with its kernels and parameters. Loading it gives a [`Sim`], whose
//! variables the host reads and writes through [`Symbol`]s, and whose runs end in a [`Report`].

pub mod build;
pub mod data;
pub mod debug;
mod design;
pub mod element;
mod error;
#[doc(hidden)]
pub mod generated;
mod lone;
#[cfg(feature = "macros")]
mod macros;
mod options;
pub mod plural;
mod report;
mod sim;
mod symbol;
pub mod timer;
pub mod view;

pub use design::Design;
pub use element::Element;
pub use error::{Error, Result};
pub use half::{self, f16};
pub use lone::check_kernel;
pub use ndarray;
pub use options::Options;
pub use report::{Printed, Report};
pub use sim::{AsPort, Axis, Sim, Variable};
pub use symbol::{AsLocalSymbol, AsSymbol, Symbol};
pub use tungsten_check::{self as check, Checked, Levels, Verdict};
pub use tungsten_ir as ir;
pub use tungsten_ir::fabric::Coord;
pub use tungsten_ir::kernel::Direction;
pub use tungsten_ir::machine::Arch;
pub use tungsten_ir::{Code, Diagnostic, Level};
pub use tungsten_sim::findings::Outcome;
pub use tungsten_sim::state::HostPort;
pub use tungsten_sim::{Progress, Schedule, Wavelet, ranks};
