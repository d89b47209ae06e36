//! A kernel lowered for one set of bindings: its code, its memory at load, and its queues.

use std::fmt;
use std::ops::Range;

use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{Name, Scalar};
use tungsten_ir::{Span, Table};

use crate::bytecode::{
    Address, Fifo, FifoId, Fork, ForkId, Instr, Message, MessageId, Pc, Queue, Slot, ThreadId, Vector,
    VectorId, Walk, WalkId,
};

/// What every PE that runs one kernel with one set of bindings starts from.
#[derive(Clone, Debug)]
pub struct Image {
    /// The kernel's name.
    pub kernel: Name,
    /// The instructions. The main thread starts at the first, holding the pipeline.
    pub code: Table<Pc, Instr>,
    /// Where each instruction came from.
    pub sites: Table<Pc, Site>,
    /// The operands of `Op::Vector`.
    pub vectors: Table<VectorId, Vector>,
    /// The operands of `Op::Fork`.
    pub forks: Table<ForkId, Fork>,
    /// FIFOs.
    pub fifos: Table<FifoId, Fifo>,
    /// Walks.
    pub walks: Table<WalkId, Walk>,
    /// What `print` and `assert` show.
    pub messages: Table<MessageId, Message>,
    /// How many threads there are, the main one included: at most [`ThreadId::LIMIT`].
    pub threads: u8,
    /// The thread that runs the teardown handler, and where it starts at load.
    pub teardown: Option<(ThreadId, Pc)>,
    /// Every slot's contents at load: first the words that the program can address, then constants
    /// and temporaries. Each PE gets a copy, so it holds nothing that is not used.
    pub memory: Vec<u16>,
    /// How many of those words the program can address. Others below the registers read as 0.
    pub addressable: u16,
    /// Registers that initialisers preset, by address.
    pub presets: Vec<(u16, u16)>,
    /// Whether the kernel may write or preset a route, switch or queue register. Without this, doing so is a fault.
    pub reconfigures: bool,
    /// The input queues in use, in order of their numbers.
    pub inputs: Vec<InputQueue>,
    /// The output queues in use, in order of their numbers.
    pub outputs: Vec<OutputQueue>,
    /// The globals, in order of declaration.
    pub symbols: Vec<Symbol>,
    /// The addresses of each local that has memory. Those of different scopes may overlap.
    pub locals: Vec<std::ops::Range<u32>>,
    /// The handlers that have task IDs in this layout, with those IDs.
    pub tasks: Vec<(Name, u8)>,
    /// Why some of its lines are slow.
    pub remarks: Vec<crate::lower::Remark>,
    /// The memory that its machine code would take.
    pub code_size: crate::lower::CodeSize,
}

impl Image {
    /// The stretches of [`memory`](Self::memory) that a new launch restores: all but the globals and the slots
    /// that say where they are.
    pub fn transient(&self) -> Vec<Range<usize>> {
        let words = |first: u16, count: u32| usize::from(first)..usize::from(first) + count as usize;
        let globals = self.symbols.iter().filter(|symbol| symbol.address.0 < self.addressable);
        let globals = globals.map(|symbol| words(symbol.address.0, symbol.shape.words()));
        let bases = self.symbols.iter().filter_map(|symbol| Some(words(symbol.base?.0, 1)));
        let mut kept: Vec<_> = globals.chain(bases).collect();
        kept.sort_by_key(|words| words.start);
        kept.push(self.memory.len()..self.memory.len());
        let mut end = 0;
        let gaps = kept.into_iter().map(|words| {
            let gap = end..words.start;
            end = end.max(words.end);
            gap
        });
        gaps.filter(|gap| !gap.is_empty()).collect()
    }
}

/// Where an instruction came from.
#[derive(Clone, Debug)]
pub struct Site {
    /// The transfer, place or operator that could wait or fault; otherwise the statement.
    pub span: Span,
    /// The same place as it was written. It differs inside the standard library, where `span` is the
    /// user's call.
    pub origin: Span,
    /// Whether it stands in an endless construct, where waiting for input is not a deadlock.
    pub endless: bool,
    /// What its [`Element`](crate::bytecode::Element)'s index was in the source, unless that is an `xp`.
    pub index: Option<WholeIndex>,
}

/// A subscript before it was cut to the one word that an instruction checks, for a fault's message.
#[derive(Clone, Copy, Debug)]
pub enum WholeIndex {
    /// That word, without a sign.
    Unsigned,
    /// The wider integer in this slot.
    Wide(Scalar, Slot),
    /// A constant.
    Known(i64),
}

/// An input queue at load. Sockets that share a color share a queue, unless the program chose theirs.
#[derive(Clone, Debug)]
pub struct InputQueue {
    /// Its number.
    pub queue: Queue,
    /// Its color.
    pub color: Color,
    /// The wavelets that it holds, after any doubling.
    pub depth: u8,
    /// The sockets that read it.
    pub sockets: Vec<Name>,
    /// What stands between the router and it.
    pub filter: Option<Filter>,
}

/// An output queue at load. Sockets that share a color share a queue.
#[derive(Clone, Debug)]
pub struct OutputQueue {
    /// Its number.
    pub queue: Queue,
    /// Its color.
    pub color: Color,
    /// The wavelets that it holds.
    pub depth: u8,
    /// The sockets that write it.
    pub sockets: Vec<Name>,
    /// What the code may put in it, besides whole data wavelets and messages.
    pub traffic: Traffic,
}

/// The unusual things that a queue may carry, each with the first place that sends one. The simulator
/// takes short cuts where there are none, so none may be left out.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// A 16-bit value that may travel alone.
    pub lone_halves: Option<Span>,
    /// Any 16-bit value, alone or packed.
    pub narrow_values: Option<Span>,
    /// A `control(...)` word.
    pub commands: Option<Span>,
    /// A `flip`.
    pub flips: Option<Span>,
}

/// A filter on data wavelets. Control wavelets pass, and are not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// Passes a wavelet if a field of it, read as unsigned, is in `min..max`.
    Range {
        /// The field's lowest bit.
        shift: u8,
        /// The field's width.
        bits: u8,
        /// The least value passed.
        min: u32,
        /// The least value above them.
        max: u32,
    },
    /// Counts 32-bit wavelets from `start`, modulo `period`, and passes those counted below `passes`.
    Counter {
        /// The length of the cycle.
        period: u32,
        /// How many of each cycle pass.
        passes: u32,
        /// The count at load.
        start: u32,
    },
}

/// A global.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Its name.
    pub name: Name,
    /// Its first word: in memory, or among the registers.
    pub address: Address,
    /// Its type.
    pub shape: Shape,
    /// Whether it was declared `const`.
    pub read_only: bool,
    /// If the kernel assigns to its `.base`, the slot that holds its present address.
    pub base: Option<Slot>,
}

/// A type whose sizes are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One value.
    Scalar(Scalar),
    /// One dimension of an array.
    Array {
        /// The dimension's name: as declared, or `n0`, `n1` by position.
        dimension: String,
        /// Its length.
        len: u32,
        /// What it holds.
        element: Box<Shape>,
    },
    /// A struct or a union.
    Record {
        /// Its size, padding included.
        words: u32,
        /// Its members.
        members: Vec<Member>,
    },
}

impl Shape {
    /// Its size.
    pub fn words(&self) -> u32 {
        match self {
            Shape::Scalar(scalar) => scalar.words(),
            Shape::Array { len, element, .. } => len.saturating_mul(element.words()),
            Shape::Record { words, .. } => *words,
        }
    }

    /// The name and the length of each dimension, outermost first, and what they hold.
    pub fn dimensions(&self) -> (Vec<(&str, u32)>, &Shape) {
        let (mut dimensions, mut inner) = (Vec::new(), self);
        while let Shape::Array { dimension, len, element } = inner {
            dimensions.push((dimension.as_str(), *len));
            inner = element;
        }
        (dimensions, inner)
    }

    /// Shows `each` the path, the address and the type of every scalar in a value called `path` at `address`.
    pub fn for_each_scalar(&self, address: u32, path: &str, each: &mut dyn FnMut(&str, u32, Scalar)) {
        match self {
            Shape::Scalar(ty) => each(path, address, *ty),
            Shape::Array { len, element, .. } => (0..*len).for_each(|index| {
                element.for_each_scalar(address + index * element.words(), &format!("{path}[{index}]"), each);
            }),
            Shape::Record { members, .. } => members.iter().for_each(|Member { name, offset, shape }| {
                let path = name.as_ref().map_or_else(|| path.to_owned(), |name| format!("{path}.{name}"));
                shape.for_each_scalar(address + offset, &path, each);
            }),
        }
    }

    /// The names of a record's members, with those that anonymous members lend it.
    fn member_names(&self) -> Vec<&str> {
        let Shape::Record { members, .. } = self else { return Vec::new() };
        let names = members.iter().flat_map(|member| match &member.name {
            Some(name) => vec![name.as_str()],
            None => member.shape.member_names(),
        });
        names.collect()
    }
}

/// The type as a kernel would write it.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dimensions, inner) = self.dimensions();
        match inner {
            Shape::Scalar(scalar) => write!(f, "{scalar}")?,
            record => write!(f, "{{ {} }}", record.member_names().join(", "))?,
        }
        dimensions.iter().try_for_each(|(_, len)| write!(f, "[{len}]"))
    }
}

/// A member of a struct or a union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name, unless it is anonymous.
    pub name: Option<String>,
    /// The words before it.
    pub offset: u32,
    /// Its type.
    pub shape: Shape,
}
