//! What can be seen of a paused simulator. It is the same on every schedule.

use serde::{Deserialize, Serialize};
use tungsten_compile::bytecode::{FifoId, Pc, Queue, ThreadId, Threads, Trap};
use tungsten_ir::fabric::{Color, Coord, Port, Ports, Route};
use tungsten_ir::kernel::Scalar;

use crate::wavelet::{Header, Kind, Wavelet};

/// Why a run returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Nothing can move.
    Rest,
    /// The cycle asked for was reached.
    Limit,
    /// Some [`Event`] is a fault.
    Fault,
    /// The progress callback asked to stop.
    Interrupted,
}

/// A route across the edge of the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostPort {
    /// The PE at the edge.
    pub at: Coord,
    /// Its port that faces outward.
    pub side: Port,
    /// The color of the route in that PE.
    pub color: Color,
}

/// A thread that has started and not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadState {
    /// Its number.
    pub thread: ThreadId,
    /// Its next instruction.
    pub pc: Pc,
    /// What that instruction was last found to need.
    pub waits_for: Option<Need>,
    /// In a vector instruction: the elements done, and how many there are unless it is endless.
    pub progress: Option<(u32, Option<u32>)>,
}

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Need {
    /// A value in an input queue.
    Input(Queue),
    /// Room in an output queue.
    Output(Queue),
    /// A value in a FIFO.
    FifoValue(FifoId),
    /// Room in a FIFO.
    FifoRoom(FifoId),
    /// The end of these threads.
    Threads(Threads),
    /// A lock's signal, or the end of a dispatch.
    Signal,
    /// The pipeline, which another thread holds.
    Pipeline,
    /// A teardown wavelet.
    Teardown,
}

/// A place where wavelets wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Buffer {
    /// The host's side of an input port of this PE.
    Host(Port, Color),
    /// An output queue.
    Output(Queue),
    /// The router's buffer for a color.
    Router(Color),
    /// An input queue.
    Input(Queue),
}

/// A buffer that is not empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backlog {
    /// The PE.
    pub at: Coord,
    /// The buffer.
    pub buffer: Buffer,
    /// Its contents, oldest first.
    pub wavelets: Vec<Wavelet>,
    /// The ports by which the oldest has yet to leave the router, if this is a router's buffer.
    pub pending: Ports,
}

/// One color in one router, as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SwitchState {
    /// Its positions, with any that the kernel has written.
    pub route: Route,
    /// The position of the input switch.
    pub input: u8,
    /// The position of the output switch.
    pub output: u8,
    /// Whether the color is stopped until its route is rewritten.
    pub torn_down: bool,
}

/// A queue of a core, as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueState {
    /// The color that it is bound to.
    pub color: Color,
    /// The wavelets that the core has put into it, or taken from it.
    pub wavelets: u64,
    /// How many of those put into it held one 16-bit value. Input queues do not count them.
    pub lone_halves: u32,
}

/// Something worth telling the user. Events sort by cycle, then by PE.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Event {
    /// When.
    pub cycle: u64,
    /// Where.
    pub at: Coord,
    /// The instruction responsible, unless it was the router.
    pub pc: Option<Pc>,
    /// What.
    pub what: EventKind,
}

/// What an [`Event`] reports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum EventKind {
    /// The PE halted, and the run ended with that epoch.
    Fault(Fault),
    /// Flat addressing let an access pass. Only the first at each instruction of each PE is kept.
    OutOfBounds(OutOfBounds),
    /// A receive cut the stream differently from the send. Only the first at each instruction of each
    /// PE is kept.
    WidthMismatch {
        /// The queue read.
        queue: Queue,
        /// What the wavelet held.
        sent: Kind,
        /// What was read.
        read: Reading,
    },
    /// A message reached this core although its header names another row. Only the first from each
    /// buffer is kept.
    Misdelivered(Color, Header),
    /// A kernel changed the color of a queue that was not empty. Only the first at each instruction of each PE
    /// is kept.
    Rebound {
        /// The queue.
        queue: Buffer,
        /// The wavelets in it.
        held: u64,
        /// Its new color.
        color: Color,
    },
    /// A `print`.
    Print(String),
}

/// The width and sort of a received value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    /// 16 bits.
    Half,
    /// A 32-bit integer.
    Integer,
    /// An `sp`.
    Float,
    /// A `wv`, which fits anything.
    Raw,
}

impl Reading {
    /// How a value of type `ty` is read.
    #[inline]
    pub fn of(ty: Scalar) -> Reading {
        match ty {
            Scalar::Sp => Reading::Float,
            Scalar::Wv => Reading::Raw,
            _ if ty.words() == 1 => Reading::Half,
            _ => Reading::Integer,
        }
    }
}

/// An access outside its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum OutOfBounds {
    /// An index that is not below the length.
    Index {
        /// The index, as the source computed it.
        index: i64,
        /// The length.
        len: u16,
    },
    /// An address that is neither memory in use nor a register, or that a walk's array does not cover.
    Address(u16),
    /// A step past the end of a walk.
    WalkEnd,
}

/// Why a PE halted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    /// An access outside its array.
    OutOfBounds(OutOfBounds),
    /// An integer division by zero.
    DivideByZero,
    /// The code trapped; with an assertion's text, or the wavelet that has no handler.
    Trap(Trap, String),
    /// A stream was read that names no socket or walk.
    UnboundStream,
    /// A router or queue register at this address was written by way of a view.
    Reconfigured(u16),
    /// A write gave the WSE-2 route register at this address more than one input.
    SeveralInputs(u16),
    /// A header on this color has bit 5 set.
    LongHeader(Color, Header),
}
