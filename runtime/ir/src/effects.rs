//! What each statement and expression does besides giving a value.
//!
//! [`Node::effects`] matches every kind of node without a wildcard. A pass that reads it, and matches
//! [`Effect`] without one, therefore cannot overlook a new construct.

use crate::kernel::{
    Argument, Call, Endpoint, Expr, ExprKind, LockId, Place, SocketId, Stmt, StmtKind, StreamId, VarId,
    WalkId,
};
use crate::visit::{Node, NodeMut};

/// One thing that a node does itself. Its children have their own effects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect<'a> {
    /// Starts a local's life, or runs a global's initialiser.
    Declare(VarId),
    /// Reads memory.
    Read(&'a Place),
    /// Writes memory.
    Write(&'a Place),
    /// Takes an address, through which other code can then reach the place.
    Address(&'a Place),
    /// Points an array at other memory.
    Rebase(VarId),
    /// Takes a value from an endpoint. Only a walk never waits.
    Receive(Endpoint),
    /// Gives a value, a control wavelet or a message to an endpoint. Only a walk never waits.
    Send(Endpoint),
    /// Waits for messages on a socket, and runs a handler for each.
    Dispatch(SocketId),
    /// Makes a descriptor, through which a stream can then read the endpoint.
    Describe(Endpoint),
    /// Changes what a stream reads.
    Bind(StreamId),
    /// Changes a walk's position or length.
    Seek(WalkId),
    /// Signals a lock.
    Signal(LockId),
    /// Waits for a lock.
    Wait(LockId),
    /// Runs a function, which may read and write what is passed by reference.
    Call(&'a Call),
    /// Runs its children conditionally or repeatedly.
    Branch,
    /// Runs its children at the same time as each other.
    Fork,
    /// `break`, `continue` or `return`.
    Jump,
    /// Uses the core's accumulator.
    Accumulate,
    /// Shows text to the host.
    Print,
    /// Ends the run if a condition fails.
    Assert,
}

impl Effect<'_> {
    /// Whether it moves a wavelet, or a value of a FIFO or a stream, and so may have to wait.
    pub fn is_transfer(self) -> bool {
        matches!(self, Effect::Receive(other) | Effect::Send(other) if !matches!(other, Endpoint::Walk(_)))
    }
}

impl<'a> Node<'a> {
    /// What this node does itself, in order, once its operands have been evaluated.
    pub fn effects(self) -> impl Iterator<Item = Effect<'a>> {
        let effects = match self {
            Node::Stmt(stmt) => stmt_effects(&stmt.kind),
            Node::Expr(expr) => [expr_effect(&expr.kind), None],
            Node::Place(_) => [None, None],
        };
        effects.into_iter().flatten()
    }

    /// The effects of this node and of all below it. Calls are not followed.
    pub fn all_effects(self) -> impl Iterator<Item = Effect<'a>> {
        self.descendants().flat_map(Node::effects)
    }

    /// The call that this node makes.
    pub fn call(self) -> Option<&'a Call> {
        self.effects().find_map(|effect| if let Effect::Call(call) = effect { Some(call) } else { None })
    }

    /// Whether there is a call at or below this node.
    pub fn calls(self) -> bool {
        self.all_effects().any(|effect| matches!(effect, Effect::Call(_)))
    }

    /// Whether anything at or below this node names `var`.
    pub fn names(self, var: VarId) -> bool {
        let names = |node| matches!(node, Node::Place(place) if place.var == var);
        self.descendants()
            .any(|node| names(node) || node.effects().any(|effect| effect == Effect::Rebase(var)))
    }

    /// The place that this node stores to.
    pub fn stored(self) -> Option<&'a Place> {
        self.effects().find_map(|effect| if let Effect::Write(place) = effect { Some(place) } else { None })
    }
}

impl<'a> NodeMut<'a> {
    /// The sockets that this node itself names, to replace them.
    pub fn sockets(self) -> Vec<&'a mut SocketId> {
        match self {
            NodeMut::Expr(Expr { kind: ExprKind::Call(call), .. })
            | NodeMut::Stmt(Stmt { kind: StmtKind::Call(call), .. }) => (call.arguments.iter_mut())
                .filter_map(
                    |argument| if let Argument::Socket(socket) = argument { Some(socket) } else { None },
                )
                .collect(),
            NodeMut::Expr(Expr {
                kind:
                    ExprKind::Receive(Endpoint::Socket(socket)) | ExprKind::Descriptor(Endpoint::Socket(socket)),
                ..
            }) => vec![socket],
            NodeMut::Stmt(stmt) => match &mut stmt.kind {
                StmtKind::Send(Endpoint::Socket(socket), _)
                | StmtKind::Control(socket, _)
                | StmtKind::Packed(socket, _)
                | StmtKind::Message(socket, ..)
                | StmtKind::Flip(socket) => vec![socket],
                StmtKind::Dispatch(dispatch) => vec![&mut dispatch.socket],
                StmtKind::Send(Endpoint::Fifo(_) | Endpoint::Walk(_) | Endpoint::Stream(_), _)
                | StmtKind::Declare(..)
                | StmtKind::Assign(..)
                | StmtKind::Update(..)
                | StmtKind::Copy(..)
                | StmtKind::SetBase(..)
                | StmtKind::Call(_)
                | StmtKind::Discard(_)
                | StmtKind::Block(_)
                | StmtKind::If(..)
                | StmtKind::While(..)
                | StmtKind::For(_)
                | StmtKind::Sum(_)
                | StmtKind::Break
                | StmtKind::Continue
                | StmtKind::Return(_)
                | StmtKind::Parallel(_)
                | StmtKind::Signal(_)
                | StmtKind::Wait(_)
                | StmtKind::Reset(_)
                | StmtKind::SetLength(..)
                | StmtKind::Bind(..)
                | StmtKind::Microthread(..)
                | StmtKind::Print(_)
                | StmtKind::Assert(..) => Vec::new(),
            },
            NodeMut::Expr(_) | NodeMut::Place(_) => Vec::new(),
        }
    }
}

impl Expr {
    /// The first part that receives or calls, and so must be evaluated exactly once.
    pub fn side_effect(&self) -> Option<&Expr> {
        Node::Expr(self).find(|kind| matches!(expr_effect(kind), Some(Effect::Receive(_) | Effect::Call(_))))
    }

    /// The first part whose value is known only at run time.
    pub fn run_time_part(&self) -> Option<&Expr> {
        Node::Expr(self).find(|kind| matches!(kind, ExprKind::Index(_)) || expr_effect(kind).is_some())
    }

    /// Whether it is made only of literals, parameters and constants.
    pub fn is_constant(&self) -> bool {
        self.run_time_part().is_none()
    }
}

fn stmt_effects(kind: &StmtKind) -> [Option<Effect<'_>>; 2] {
    let one = |effect| [Some(effect), None];
    match kind {
        StmtKind::Declare(var, _) => one(Effect::Declare(*var)),
        StmtKind::Assign(place, _) => one(Effect::Write(place)),
        StmtKind::Update(place, ..) => [Some(Effect::Read(place)), Some(Effect::Write(place))],
        StmtKind::Copy(to, from) => [Some(Effect::Read(from)), Some(Effect::Write(to))],
        StmtKind::Sum(sum) => [Some(Effect::Accumulate), sum.stores.then_some(Effect::Write(&sum.target))],
        StmtKind::SetBase(var, _) => one(Effect::Rebase(*var)),
        StmtKind::Send(to, _) => one(Effect::Send(*to)),
        StmtKind::Control(socket, _)
        | StmtKind::Packed(socket, _)
        | StmtKind::Message(socket, ..)
        | StmtKind::Flip(socket) => one(Effect::Send(Endpoint::Socket(*socket))),
        StmtKind::Dispatch(dispatch) => [Some(Effect::Dispatch(dispatch.socket)), Some(Effect::Branch)],
        StmtKind::Call(call) => one(Effect::Call(call)),
        StmtKind::For(each) => [Some(Effect::Branch), each.parallel.then_some(Effect::Fork)],
        StmtKind::If(..) | StmtKind::While(..) => one(Effect::Branch),
        StmtKind::Parallel(_) => one(Effect::Fork),
        StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => one(Effect::Jump),
        StmtKind::Signal(lock) => one(Effect::Signal(*lock)),
        StmtKind::Wait(lock) => one(Effect::Wait(*lock)),
        StmtKind::Reset(walk) | StmtKind::SetLength(walk, _) => one(Effect::Seek(*walk)),
        StmtKind::Bind(stream, _) => one(Effect::Bind(*stream)),
        StmtKind::Print(_) => one(Effect::Print),
        StmtKind::Assert(..) => one(Effect::Assert),
        StmtKind::Block(_) | StmtKind::Discard(_) | StmtKind::Microthread(..) => [None, None],
    }
}

fn expr_effect(kind: &ExprKind) -> Option<Effect<'_>> {
    match kind {
        ExprKind::Load(place) => Some(Effect::Read(place)),
        ExprKind::Base(place) => Some(Effect::Address(place)),
        ExprKind::Receive(from) => Some(Effect::Receive(*from)),
        ExprKind::Descriptor(of) => Some(Effect::Describe(*of)),
        ExprKind::Call(call) => Some(Effect::Call(call)),
        ExprKind::Int(_)
        | ExprKind::Float(_)
        | ExprKind::Param(_)
        | ExprKind::Const(_)
        | ExprKind::Index(_)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Select(..)
        | ExprKind::Convert(_)
        | ExprKind::Bitcast(_)
        | ExprKind::Halves(..) => None,
    }
}
