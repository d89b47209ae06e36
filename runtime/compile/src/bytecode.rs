//! The register bytecode that cores run.
//!
//! Variables, constants and temporaries are all [`Slot`]s in the PE's memory, and functions are inlined,
//! so a thread is little more than a program counter. An instruction takes effect in the cycle in which
//! it starts and then holds the core for its cost. One that must wait has no effect until it can go on.
//!
//! Threads share the core in turns. Apart from that there is the *pipeline*, a lock that keeps handlers
//! from interrupting each other or the main thread. The main thread holds it at load.

use serde::{Deserialize, Serialize};
use tungsten_ir::kernel::{BinaryOp, Scalar, UnaryOp, Until};
use tungsten_ir::{Code, id};

id! {
    /// The place of an [`Instr`].
    #[derive(Serialize, Deserialize, bytemuck::Zeroable)]
    pub Pc;
    /// A [`Vector`].
    pub VectorId;
    /// A [`Fork`].
    pub ForkId;
    /// A [`Fifo`].
    #[derive(Serialize, Deserialize)]
    pub FifoId;
    /// A [`Walk`].
    pub WalkId;
    /// A [`Message`].
    #[derive(Serialize, Deserialize)]
    pub MessageId;
}

/// The first word of a value in the PE's memory. It need not be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(pub u16);

/// A word address as the program sees it: addressable memory, or a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u16);

/// The number of an input queue or an output queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Queue(pub u8);

/// The number of a thread. The main thread is 0, and turns go round in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ThreadId(pub u8);

impl ThreadId {
    /// The most threads that a core can keep.
    pub const LIMIT: u8 = 32;
}

/// A set of threads, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Threads(pub u32);

/// An operation and the cycles that it takes.
///
/// The cost may be 0, but not on a transfer, nor all the way round a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instr {
    /// What it does.
    pub op: Op,
    /// Its cycles. A vector instruction takes these after its last element.
    pub cost: u8,
}

/// An operation. [`crate::arithmetic`] defines what each computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's line explains its fields")]
pub enum Op {
    /// Only takes time.
    Nop,
    /// Copies one, two or four words.
    Move { words: u8, to: Slot, from: Slot },
    /// Zeroes words.
    Clear { to: Slot, words: u16 },
    /// `to = op a`. `!` stores an `xp`.
    Unary { op: UnaryOp, ty: Scalar, to: Slot, a: Slot },
    /// `to = a op b`, both of type `ty`, a shift's count too. A comparison stores an `xp`. Never `&&` or `||`.
    Binary { op: BinaryOp, ty: Scalar, to: Slot, a: Slot, b: Slot },
    /// `to = a * b + c`, with one rounding.
    MultiplyAdd { ty: Scalar, to: Slot, a: Slot, b: Slot, c: Slot },
    /// `to = (ty) a`, where `a` has the type `from`.
    Convert { ty: Scalar, from: Scalar, to: Slot, a: Slot },

    /// Stores an element's address in the one word at `to`.
    Locate { to: Slot, element: Element },
    /// Reads one, two or four words of memory or registers.
    Load { words: u8, to: Slot, element: Element },
    /// Writes one, two or four words of memory or registers.
    Store { words: u8, from: Slot, element: Element },

    /// Goes to `target`.
    Jump { target: Pc },
    /// Goes to `target` if the comparison `a op b` comes out as `when`.
    Branch { op: BinaryOp, ty: Scalar, when: bool, a: Slot, b: Slot, target: Pc },
    /// Adds 1 to the `xp` at `index`, and goes to `target` if it is then below the `xp` at `end`.
    Loop { index: Slot, end: Slot, target: Pc },

    /// Takes one value of one or two words. If it had to wait, it starts `late` cycles after the value comes.
    Receive { queue: Queue, ty: Scalar, to: Slot, late: u8 },
    /// Queues one value of one or two words. A one-word value travels alone.
    Send { queue: Queue, ty: Scalar, from: Slot },
    /// Queues two words as a control wavelet.
    SendControl { queue: Queue, from: Slot },
    /// Queues a flip.
    Flip { queue: Queue },
    /// Waits for a wavelet, leaves it in the queue, and goes to `target` if it is a control wavelet.
    IfControl { queue: Queue, target: Pc },
    /// Goes to `target` if the FIFO is empty.
    IfEmpty { fifo: FifoId, target: Pc },
    /// Runs the elements of a vector instruction. Its start-up is the cost of the instructions before it.
    Vector(VectorId),

    /// Starts threads. One that is still running is left as it is.
    Fork(ForkId),
    /// Waits until these threads have ended.
    Join(Threads),
    /// Ends this thread. It does not release the pipeline.
    Exit,
    /// Waits until the word at `flag` is not 0, and clears it.
    Wait { flag: Slot },
    /// Waits until the pipeline is free, and takes it.
    Acquire,
    /// Frees the pipeline, whoever took it.
    Release,
    /// Waits until the queue holds 32 bits or a control wavelet and the pipeline is free, and takes the
    /// pipeline. The wavelet stays in the queue.
    AwaitMessage { queue: Queue },
    /// Waits until a teardown wavelet has crossed this PE and the pipeline is free, and takes the pipeline.
    AwaitTeardown,

    /// Records a line for the host.
    Print(MessageId),
    /// Halts the PE.
    Trap(Trap),
}

/// The address `base + index * stride`, in wrapping 16-bit arithmetic. An index that is not below `len`,
/// read as unsigned, is out of bounds: a fault, or a warning under flat addressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// Holds an [`Address`].
    pub base: Slot,
    /// Holds one word.
    pub index: Slot,
    /// The words between elements.
    pub stride: u16,
    /// The number of elements.
    pub len: u16,
}

/// Why code halts its PE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trap {
    /// An `assert` failed.
    Assertion(MessageId),
    /// A 16-bit value was to be sent on a message-passing color.
    HalfWavelet,
    /// A dispatch has no handler for the wavelet held in the two words here.
    NoHandler(Slot),
}

/// Threads to start, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Fork {
    /// Each thread and its first instruction.
    pub arms: Vec<(ThreadId, Pc)>,
}

/// A loop nest as one instruction. The result is that of running its elements one by one, in order.
///
/// The slots that describe it must not change until it ends, since it may pause at any element. It
/// checks no array's bounds. No two of its sources read the same queue, FIFO, walk or stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    /// What each element computes.
    pub op: VectorOp,
    /// The type of the result, and of the sources unless it converts. At most two words.
    pub ty: Scalar,
    /// The slots that hold the loops' lengths as `xp`, outermost first, where a negative one means 0.
    /// With none there is one element. At most [`Vector::MAX_LOOPS`], of fewer than 2³² elements in all.
    pub lengths: Vec<Slot>,
    /// Whether it has no lengths and repeats its one element for ever, or until `until`.
    pub endless: bool,
    /// What ends it early, tested on every source of that kind before each element.
    pub until: Option<Until>,
    /// Where results go.
    pub to: Operand,
    /// What `op` reads, in order.
    pub sources: Vec<Operand>,
    /// How fast it goes.
    pub rate: Rate,
}

impl Vector {
    /// The deepest nest that one instruction covers.
    pub const MAX_LOOPS: usize = 4;
}

/// What a vector instruction computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    /// Its one source.
    Move,
    /// Its one source, which has this type.
    Convert(Scalar),
    /// `-` or `~` of its one source.
    Unary(UnaryOp),
    /// An operator on two sources, but no comparison, `&&` or `||`.
    Binary(BinaryOp),
    /// `a * b + c`, with one rounding.
    MultiplyAdd,
    /// `a * b + c`, with two.
    MultiplyThenAdd,
}

/// Elements start `elements` at a time, and each such group takes `cycles`, which is at least 1.
/// A group moves at most 32 bits through any queue or stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    /// The elements of one group.
    pub elements: u8,
    /// The cycles of one group.
    pub cycles: u8,
}

/// A source or the destination of a vector instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// The same slot for every element.
    Scalar(Slot),
    /// Memory or registers.
    Memory {
        /// Holds the first element's [`Address`].
        base: Slot,
        /// For each loop, holds the words from one element to the next, as an `xp`.
        strides: Vec<Slot>,
    },
    /// An input queue as a source, an output queue as the destination. One-word results travel in pairs,
    /// and an odd last one alone; but all travel alone if the instruction is `endless` or has an `until`.
    Queue(Queue),
    /// A FIFO.
    Fifo(FifoId),
    /// A walk.
    Walk(WalkId),
    /// The source that the [`Descriptor`] in this slot names.
    Stream(Slot),
}

/// A ring of values in addressable memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Fifo {
    /// Its name.
    pub name: String,
    /// The first value.
    pub memory: Slot,
    /// How many values it holds.
    pub capacity: u16,
    /// Two words, 0 at load: the position of the oldest value, and the number of values.
    pub state: Slot,
}

/// A loop nest over memory or registers that keeps its place between uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// Holds the first element's [`Address`].
    pub base: Slot,
    /// The slots that hold each finite loop's length and stride as `xp`, outermost first.
    pub loops: Vec<(Slot, Slot)>,
    /// Whether an endless loop surrounds them. If not, a step past the end is out of bounds, and under
    /// flat addressing starts again.
    pub endless: bool,
    /// Holds the first [`Address`] of the array walked; an element outside it is out of bounds.
    pub array: Slot,
    /// The size of that array.
    pub array_words: u16,
    /// One word for each loop's counter, then one that is set at the end. Zeroing them resets the walk.
    pub state: Slot,
}

/// What a stream is bound to, kept in the low word of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    /// An input queue.
    Queue(Queue),
    /// A walk.
    Walk(WalkId),
}

impl Descriptor {
    const FIRST_WALK: u16 = 0x100;

    /// Its word, which is never 0.
    pub fn encode(self) -> u16 {
        use tungsten_ir::Id;
        match self {
            Descriptor::Queue(queue) => 1 + u16::from(queue.0),
            Descriptor::Walk(walk) => Self::FIRST_WALK + walk.index() as u16,
        }
    }

    /// The descriptor in `word`. It may name a queue or a walk that does not exist.
    #[inline]
    pub fn decode(word: u16) -> Option<Descriptor> {
        use tungsten_ir::Id;
        match word {
            0 => None,
            1..Self::FIRST_WALK => Some(Descriptor::Queue(Queue((word - 1) as u8))),
            _ => Some(Descriptor::Walk(WalkId::new(usize::from(word - Self::FIRST_WALK)))),
        }
    }
}

/// What a `print` or a failed `assert` shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Its parts, in order.
    pub pieces: Vec<Piece>,
    /// The code of the fault, where the compiler added the assertion and the program did not ask for it.
    pub code: Option<Code>,
}

/// A part of a [`Message`].
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// Text.
    Text(String),
    /// The value in a slot.
    Value(Scalar, Slot),
}
