//! Traversal of a kernel's code, without recursion.

use tungsten_ir::kernel::{
    Argument, Call, Expr, ExprKind, Init, Kernel, Piece, Place, Range, Step, Stmt, StmtKind,
};

/// A statement, an expression or a place.
#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
    Place(&'a Place),
}

impl<'a> Node<'a> {
    /// Every node of a kernel's main thread, teardown handler, functions and walks.
    pub fn all(kernel: &'a Kernel) -> impl Iterator<Item = Node<'a>> {
        let functions = kernel.functions.values().flat_map(|function| &function.body);
        let statements = kernel.body.iter().chain(&kernel.teardown).chain(functions).map(Node::Stmt);
        let walks = kernel.walks.values().map(|walk| Node::Place(&walk.element));
        statements.chain(walks).flat_map(Node::descendants)
    }

    /// This node and all below it, in source order. Calls are not followed.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        self.pruned(|node, below| node.push_children(below))
    }

    /// This node and those that `children` adds below each one.
    pub fn pruned(
        self,
        mut children: impl FnMut(Node<'a>, &mut Vec<Node<'a>>),
    ) -> impl Iterator<Item = Node<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            let first = pending.len();
            children(node, &mut pending);
            pending[first..].reverse();
            Some(node)
        })
    }

    /// What this node computes, if it is an expression.
    pub fn expr(self) -> Option<&'a ExprKind> {
        if let Node::Expr(expr) = self { Some(&expr.kind) } else { None }
    }

    /// What this node does, if it is a statement.
    pub fn stmt(self) -> Option<&'a StmtKind> {
        if let Node::Stmt(stmt) = self { Some(&stmt.kind) } else { None }
    }

    /// The call that this node makes.
    pub fn call(self) -> Option<&'a Call> {
        match (self.expr(), self.stmt()) {
            (Some(ExprKind::Call(call)), _) | (_, Some(StmtKind::Call(call))) => Some(call),
            _ => None,
        }
    }

    /// The place that this node stores to.
    pub fn stored(self) -> Option<&'a Place> {
        match self.stmt()? {
            StmtKind::Assign(place, _) | StmtKind::Update(place, ..) | StmtKind::Copy(place, _) => {
                Some(place)
            }
            StmtKind::Sum(sum) => Some(&sum.target),
            _ => None,
        }
    }

    /// Whether there is a call at or below this node.
    pub fn calls(self) -> bool {
        self.descendants().any(|node| node.call().is_some())
    }

    /// Adds the nodes directly below this one.
    pub fn push_children(self, out: &mut Vec<Node<'a>>) {
        match self {
            Node::Stmt(stmt) => push_parts(stmt, out),
            Node::Place(place) => out.extend(indices(place).map(Node::Expr)),
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Load(place) | ExprKind::Base(place) => out.push(Node::Place(place)),
                ExprKind::Unary(_, a) | ExprKind::Convert(a) | ExprKind::Bitcast(a) => {
                    out.push(Node::Expr(a))
                }
                ExprKind::Binary(_, a, b) | ExprKind::Halves(a, b) => {
                    out.extend([a, b].map(|e| Node::Expr(e)))
                }
                ExprKind::Select(a, b, c) => out.extend([a, b, c].map(|e| Node::Expr(e))),
                ExprKind::Call(call) => push_arguments(call, out),
                ExprKind::Int(_)
                | ExprKind::Float(_)
                | ExprKind::Param(_)
                | ExprKind::Const(_)
                | ExprKind::Index(_)
                | ExprKind::Receive(_)
                | ExprKind::Descriptor(_) => {}
            },
        }
    }
}

/// The subscripts of a place, outermost first.
pub(super) fn indices(place: &Place) -> impl Iterator<Item = &Expr> {
    place.path.iter().filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
}

/// The start of a range, and its end if it has one.
pub(super) fn bounds(range: &Range) -> impl Iterator<Item = &Expr> {
    std::iter::once(&range.start).chain(&range.end)
}

/// The scalars of an initialiser, in order.
pub(super) fn leaves(init: &Init) -> impl Iterator<Item = &Expr> {
    let mut pending = vec![init];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Init::Value(value) => return Some(value),
                Init::List(items, _) => pending.extend(items.iter().rev()),
            }
        }
    })
}

fn push_arguments<'a>(call: &'a Call, out: &mut Vec<Node<'a>>) {
    out.extend(call.arguments.iter().filter_map(|argument| match argument {
        Argument::Value(value) => Some(Node::Expr(value)),
        Argument::Reference(place) => Some(Node::Place(place)),
        Argument::Socket(_) => None,
    }));
}

fn push_pieces<'a>(pieces: &'a [Piece], out: &mut Vec<Node<'a>>) {
    out.extend(pieces.iter().filter_map(|piece| match piece {
        Piece::Value(value) => Some(Node::Expr(value)),
        Piece::Text(_) => None,
    }));
}

fn push_parts<'a>(stmt: &'a Stmt, out: &mut Vec<Node<'a>>) {
    match &stmt.kind {
        StmtKind::Declare(_, init) => out.extend(init.iter().flat_map(leaves).map(Node::Expr)),
        StmtKind::Assign(place, value) | StmtKind::Update(place, _, value) => {
            out.extend([Node::Place(place), Node::Expr(value)]);
        }
        StmtKind::Copy(to, from) => out.extend([to, from].map(Node::Place)),
        StmtKind::SetBase(_, value)
        | StmtKind::Send(_, value)
        | StmtKind::Control(_, value)
        | StmtKind::Discard(value)
        | StmtKind::SetLength(_, value)
        | StmtKind::Bind(_, value) => out.push(Node::Expr(value)),
        StmtKind::Packed(_, values) | StmtKind::Message(_, _, values) => {
            out.extend(values.iter().map(Node::Expr))
        }
        StmtKind::Call(call) => push_arguments(call, out),
        StmtKind::Block(body) | StmtKind::Parallel(body) => out.extend(body.iter().map(Node::Stmt)),
        StmtKind::If(condition, then, otherwise) => {
            out.extend([Node::Expr(condition), Node::Stmt(then)]);
            out.extend(otherwise.as_deref().map(Node::Stmt));
        }
        StmtKind::While(condition, body) => {
            out.extend(condition.iter().map(Node::Expr));
            out.push(Node::Stmt(body));
        }
        StmtKind::For(each) => {
            out.extend(bounds(&each.range).map(Node::Expr));
            out.push(Node::Stmt(&each.body));
        }
        StmtKind::Sum(sum) => {
            out.extend(sum.ranges.iter().flat_map(bounds).map(Node::Expr));
            out.extend([Node::Expr(&sum.term), Node::Place(&sum.target)]);
        }
        StmtKind::Return(value) => out.extend(value.iter().map(Node::Expr)),
        StmtKind::Dispatch(dispatch) => {
            out.extend(dispatch.handlers.iter().flat_map(|handler| &handler.body).map(Node::Stmt));
        }
        StmtKind::Microthread(_, body) => out.push(Node::Stmt(body)),
        StmtKind::Print(pieces) => push_pieces(pieces, out),
        StmtKind::Assert(condition, pieces) => {
            out.push(Node::Expr(condition));
            push_pieces(pieces, out);
        }
        StmtKind::Flip(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Signal(_)
        | StmtKind::Wait(_)
        | StmtKind::Reset(_) => {}
    }
}
