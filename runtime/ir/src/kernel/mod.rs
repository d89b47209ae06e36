//! The typed IR of a Tungsten kernel.
//!
//! Declarations live in tables and are named by typed IDs; code is a tree. Names are resolved, every
//! expression has a type, and every conversion is explicit. Parameters have no values yet, so array
//! lengths are still expressions. Imported modules are already merged in.

mod expr;
mod listing;
mod stmt;
mod types;

pub use expr::*;
pub use stmt::*;
pub use types::*;

use crate::{Span, Table, id};

id! {
    /// A [`Param`].
    pub ParamId;
    /// A [`Const`].
    pub ConstId;
    /// A [`Var`].
    pub VarId;
    /// A [`LoopIndex`].
    pub IndexId;
    /// A [`Record`].
    pub RecordId;
    /// A [`Socket`].
    pub SocketId;
    /// A [`Fifo`].
    pub FifoId;
    /// A [`Filter`].
    pub FilterId;
    /// A [`Lock`].
    pub LockId;
    /// A [`Walk`].
    pub WalkId;
    /// A [`Stream`].
    pub StreamId;
    /// A [`Function`].
    pub FunctionId;
}

/// A name, and where it was written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// The name.
    pub text: String,
    /// Its place.
    pub span: Span,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.text)
    }
}

/// The program of one PE.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// What layouts call it.
    pub name: Name,
    /// Values that the layout binds.
    pub params: Table<ParamId, Param>,
    /// Scalar constants. Each refers only to parameters and earlier constants.
    pub consts: Table<ConstId, Const>,
    /// Structs and unions.
    pub records: Table<RecordId, Record>,
    /// Globals, locals and arguments.
    pub vars: Table<VarId, Var>,
    /// One entry for each loop, even where loops share a named range.
    pub indices: Table<IndexId, LoopIndex>,
    /// Sockets, in order of declaration.
    pub sockets: Table<SocketId, Socket>,
    /// FIFOs.
    pub fifos: Table<FifoId, Fifo>,
    /// Filters.
    pub filters: Table<FilterId, Filter>,
    /// Locks.
    pub locks: Table<LockId, Lock>,
    /// Walks.
    pub walks: Table<WalkId, Walk>,
    /// Streams.
    pub streams: Table<StreamId, Stream>,
    /// Functions. No function reaches itself.
    pub functions: Table<FunctionId, Function>,
    /// What the main thread runs.
    pub body: Block,
    /// The teardown handler.
    pub teardown: Option<Stmt>,
}

impl Kernel {
    /// A kernel that declares and does nothing.
    pub fn new(name: Name) -> Self {
        Self { name, ..Self::default() }
    }
}

/// `xp param N = 4;`
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    /// Its name.
    pub name: Name,
    /// Its type, which a bound value must fit.
    pub ty: Scalar,
    /// A constant expression, used when the layout binds nothing.
    pub default: Option<Expr>,
}

/// `xp const M = 2 * N;`
#[derive(Clone, Debug, PartialEq)]
pub struct Const {
    /// Its name.
    pub name: Name,
    /// A constant expression of the declared type.
    pub value: Expr,
}

/// A variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    /// Its name.
    pub name: Name,
    /// Its type.
    pub ty: Type,
    /// How long it lives.
    pub storage: Storage,
    /// Where it lives.
    pub placement: Placement,
    /// A global's constant initialiser, applied at load. Other initialisers are statements.
    pub init: Option<Init>,
    /// Whether it was declared `const` (an aggregate, or a scalar known only at run time).
    pub read_only: bool,
}

impl Var {
    /// One that may be anywhere, and has no initialiser.
    pub fn new(name: Name, ty: Type, storage: Storage) -> Self {
        Self { name, ty, storage, placement: Placement::Free, init: None, read_only: false }
    }

    /// The variable whose memory it was declared to share.
    pub fn alias_of(&self) -> Option<VarId> {
        if let Placement::Alias(target) = self.placement { Some(target) } else { None }
    }
}

/// How long a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// For the whole run. The host reads and writes it.
    Global,
    /// From its [`StmtKind::Declare`] to the end of that block.
    Local,
    /// An argument of a function or a handler. Scalars are copies; aggregates are references.
    Argument,
}

/// Where a variable lives.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// Anywhere.
    Free,
    /// `address(constant)`.
    Address(Expr),
    /// `address(&x)`.
    Alias(VarId),
    /// `bank(constant)`.
    Bank(Expr),
}

/// An initialiser. A list shorter than its aggregate is padded with zeros. As in C, a list may leave
/// out inner braces, and a union's list fills its first member.
#[derive(Clone, Debug, PartialEq)]
pub enum Init {
    /// One scalar, converted to the type of the element that it fills.
    Value(Expr),
    /// `{a, b, ...}`
    List(Vec<Init>, Span),
}

/// The counter of one loop. It is an `xp`.
#[derive(Clone, Debug, PartialEq)]
pub struct LoopIndex {
    /// Its name.
    pub name: Name,
}

/// An end point of a color.
#[derive(Clone, Debug, PartialEq)]
pub struct Socket {
    /// Its name.
    pub name: Name,
    /// The declared type, if any.
    pub ty: Option<Scalar>,
    /// `[[dir=...]]`. A socket declared so gets its queue even if no statement names it.
    pub direction: Option<Direction>,
    /// The input queue that the program chose, as a constant expression.
    pub input_queue: Option<Expr>,
    /// The output queue that the program chose, as a constant expression.
    pub output_queue: Option<Expr>,
    /// Whether this is a function's argument, which stands for the caller's socket.
    pub is_argument: bool,
}

impl Socket {
    /// The queue that the program chose for `direction`.
    pub fn queue(&self, direction: Direction) -> Option<&Expr> {
        if direction == Direction::In { &self.input_queue } else { &self.output_queue }.as_ref()
    }
}

/// Which way wavelets pass a socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// To the core.
    In,
    /// From the core.
    Out,
}

/// `sp fifo ff = {.mem=buffer};`
#[derive(Clone, Debug, PartialEq)]
pub struct Fifo {
    /// Its name.
    pub name: Name,
    /// The type of its values.
    pub ty: Scalar,
    /// The array that holds them.
    pub memory: VarId,
}

/// A filter on what a router delivers to the core.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// Its name.
    pub name: Name,
    /// What it passes.
    pub kind: FilterKind,
    /// The socket that it gates, from `.socket` or a dispatch. Without one it sits on color 0.
    pub socket: Option<SocketId>,
}

/// What a filter passes. All fields are constant expressions.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of the source")]
pub enum FilterKind {
    /// Data wavelets whose index is in `min..max`.
    Range { min: Expr, max: Expr },
    /// `max_pass + 1` of every `limit + 1` data wavelets.
    Counter { limit: Expr, max_pass: Option<Expr>, state: Option<Expr> },
}

/// `lock ready;`
#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    /// Its name.
    pub name: Name,
}

/// `iterator w = ∀a ∀b x[affine];`, a walk over an array that keeps its place between uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// Its name.
    pub name: Name,
    /// Its loops, outermost first.
    pub ranges: Vec<Range>,
    /// The scalar element visited.
    pub element: Place,
}

/// `stream e;`, a source bound at run time to a socket or a walk.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// Its name.
    pub name: Name,
}

/// A function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its name.
    pub name: Name,
    /// Its arguments.
    pub formals: Vec<Formal>,
    /// The type of its result, declared or inferred.
    pub returns: Option<Scalar>,
    /// Whether it was declared `inline`, which saves the cycles of a call.
    pub inline: bool,
    /// Its statements.
    pub body: Block,
}

impl Function {
    /// Whether `name` is declared in its text.
    pub fn encloses(&self, name: &Name) -> bool {
        self.body.last().is_some_and(|last| self.name.span.to(&last.span).contains(&name.span))
    }
}

/// An argument, as a function declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formal {
    /// A variable with [`Storage::Argument`].
    Var(VarId),
    /// `socket s`, a socket with [`Socket::is_argument`].
    Socket(SocketId),
}
