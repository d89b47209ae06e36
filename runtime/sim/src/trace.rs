//! A running account of everything that cores and routers do.

use std::any::Any;

use tungsten_compile::bytecode::{Pc, Queue, ThreadId};
use tungsten_ir::fabric::{Color, Coord, Port};

use crate::state::{Buffer, Need};
use crate::wavelet::Wavelet;

/// Hears what a [`Simulator`](crate::Simulator) does. It cannot change it.
///
/// The records of one core, or of one buffer, come in order of time (a [`TraceEvent::Ran`] when it is over), and a
/// wavelet's in the order of its journey.
/// Otherwise order is kept only between epochs: all before [`Tracer::caught_up`] precede all after.
pub trait Tracer: Any + Send + Sync {
    /// Something was done at `at` in `cycle`.
    fn record(&mut self, cycle: u64, at: Coord, event: TraceEvent);

    /// Everything before `cycle` has been recorded.
    fn caught_up(&mut self, _cycle: u64) {}
}

/// Something that a core or a router does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's line explains its fields")]
pub enum TraceEvent {
    /// A thread started an instruction, or a part of a vector instruction, that held the core for `cycles`.
    Ran { thread: ThreadId, pc: Pc, cycles: u32 },
    /// A thread's instruction lacked something. The wait lasts until the thread next runs, which may be
    /// in the same cycle.
    Waited { thread: ThreadId, pc: Pc, need: Need },
    /// The core put a wavelet into an output queue.
    Sent { queue: Queue, wavelet: Wavelet },
    /// The core took the last of the oldest wavelet from an input queue.
    Took { queue: Queue },
    /// The oldest wavelet of `from`, on `color`, left by `port`. It entered `into`, which is in the
    /// neighbour's router if `from` is a router's buffer and the port a link; or nothing, if a filter, a
    /// switch or the host consumed it.
    Moved { from: Buffer, color: Color, port: Port, wavelet: Wavelet, into: Option<Buffer> },
    /// The oldest wavelet of a buffer has gone to all its outputs, and its room is free.
    Freed { buffer: Buffer },
    /// A color's input switch, or else its output switch, is now in `position`.
    Switched { color: Color, is_input: bool, position: u8 },
}
