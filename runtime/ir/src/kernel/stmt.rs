//! Statements.

use super::{
    BinaryOp, Call, Endpoint, Expr, FilterId, IndexId, Init, LockId, Name, Place, SocketId, StreamId, VarId,
    WalkId,
};
use crate::Span;

/// Statements that run in order, and the scope of the locals among them.
pub type Block = Vec<Stmt>;

/// A statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    /// What it does.
    pub kind: StmtKind,
    /// Its text.
    pub span: Span,
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// Starts a local's life, or runs a global's initialiser that is not constant.
    Declare(VarId, Option<Init>),
    /// Stores a value of the place's type.
    Assign(Place, Expr),
    /// `place op= value`, computed in the value's type (for a shift, the place's) and converted back.
    /// Adding a product of floats rounds once.
    Update(Place, BinaryOp, Expr),
    /// Copies the second aggregate over the first.
    Copy(Place, Place),
    /// `array.base = address`, an `xp`.
    SetBase(VarId, Expr),
    /// Writes to a socket, a FIFO or a walk. The last two get a value of their own type.
    Send(Endpoint, Expr),
    /// `s[] <- control(word)`, with a `u32` or a `wv`.
    Control(SocketId, Expr),
    /// `s[] <- wavelet(a, b)`: one data wavelet of bit fields, the first lowest.
    Packed(SocketId, Vec<Expr>),
    /// `s[] <- handler(a, b)`. The layout finds the handler, and the arguments convert to its types.
    Message(SocketId, Name, Vec<Expr>),
    /// `flip s[]`
    Flip(SocketId),
    /// A call whose result, if any, is dropped.
    Call(Call),
    /// A value computed for its effects, such as a receive.
    Discard(Expr),
    /// `{ ... }`, `serial { ... }` or `main { ... }`.
    Block(Block),
    /// A condition of any type, what runs if it is not zero, and what runs otherwise.
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    /// `while (condition)`, or `forever` without one.
    While(Option<Expr>, Box<Stmt>),
    /// A loop over a range.
    For(Box<For>),
    /// `∀i place = ∑ term`
    Sum(Box<Sum>),
    /// Leaves the nearest loop, or the dispatch of the handler that it stands in.
    Break,
    /// Starts the nearest loop's next round, or ends the handler that it stands in.
    Continue,
    /// Leaves the function, with a value of its result's type.
    Return(Option<Expr>),
    /// Arms that run at the same time.
    Parallel(Vec<Stmt>),
    /// Runs a handler for each message on a socket.
    Dispatch(Box<Dispatch>),
    /// `signal lock`
    Signal(LockId),
    /// `wait lock`
    Wait(LockId),
    /// `reset walk`
    Reset(WalkId),
    /// `walk.len = n`: how many elements one use takes. It does not move the walk.
    SetLength(WalkId, Expr),
    /// `stream = descriptor`, a `u64`.
    Bind(StreamId, Expr),
    /// Puts the transfers inside on a microthread (`true`) or on the main thread.
    Microthread(bool, Box<Stmt>),
    /// `print(...)`, which costs no cycles.
    Print(Vec<Piece>),
    /// `assert(condition, ...)`, which costs no cycles.
    Assert(Expr, Vec<Piece>),
}

/// `index in [start, end)`. The bounds are integers, read once as the loop starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    /// The counter.
    pub index: IndexId,
    /// Its first value.
    pub start: Expr,
    /// One past its last value; none for `∞`.
    pub end: Option<Expr>,
}

/// A loop over a range. A bare `until empty` transfer is an endless one.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    /// The range.
    pub range: Range,
    /// Whether it was written `parallel i in ...`.
    pub parallel: bool,
    /// What ends it early.
    pub until: Option<Until>,
    /// What it repeats.
    pub body: Stmt,
}

/// What ends a loop early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Until {
    /// A control wavelet at the head of a socket that the body reads. It stays there.
    Control,
    /// A FIFO that the body reads being empty.
    Empty,
}

/// A sum in the core's accumulator, with one rounding for each product added.
#[derive(Clone, Debug, PartialEq)]
pub struct Sum {
    /// The loops summed over, outermost first.
    pub ranges: Vec<Range>,
    /// Where the result goes. It does not depend on `ranges`.
    pub target: Place,
    /// What is added, in the target's type.
    pub term: Expr,
    /// `[[dot.state(on)]]`: the accumulator is not cleared first.
    pub continues: bool,
    /// False under `[[dot.load(off)]]`: the result stays in the accumulator.
    pub stores: bool,
}

/// `[forever] dispatch(socket) { ... }`
#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    /// Where messages arrive.
    pub socket: SocketId,
    /// Whether it handles every message, or one.
    pub forever: bool,
    /// Its handlers, from all contexts.
    pub handlers: Vec<Handler>,
}

/// One handler of a [`Dispatch`].
#[derive(Clone, Debug, PartialEq)]
pub struct Handler {
    /// [`Handler::WAVELET`] for data wavelets, or the name of a message.
    pub name: Name,
    /// Its scalar arguments.
    pub arguments: Vec<VarId>,
    /// `with f(i)`: the filter, and the argument that a range filter tests.
    pub filter: Option<(FilterId, Option<VarId>)>,
    /// What it runs.
    pub body: Block,
}

impl Handler {
    /// The name of the handler for data wavelets.
    pub const WAVELET: &str = "wavelet";
}

/// A part of what `print` or a failed `assert` shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// Text.
    Text(String),
    /// A value, which reads no endpoint and calls no function.
    Value(Expr),
}
