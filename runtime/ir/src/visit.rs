//! The one traversal of a kernel's code, shared ([`Node`]) and mutable ([`NodeMut`]).
//!
//! Children come in the order in which they are evaluated: a target's subscripts before the value that is
//! stored there, a condition before its branches. Calls are not followed.

use std::collections::HashMap;
use std::ops::Index;
use std::ptr;

use crate::kernel::{
    Argument, Call, Expr, ExprKind, For, Init, Kernel, Piece, Place, Range, Step, Stmt, StmtKind, Sum, Walk,
};
use crate::{Id, Span, Table, id};

/// Declares a node type and its traversal, for shared or for mutable references.
macro_rules! nodes {
    ($(#[$meta:meta])* $Node:ident, $iter:ident, $values:ident $(, $mut:tt)?) => {
        $(#[$meta])*
        #[derive(Debug)]
        #[expect(missing_docs, reason = "each variant is named for its type")]
        pub enum $Node<'a> {
            Stmt(&'a $($mut)? Stmt),
            Expr(&'a $($mut)? Expr),
            Place(&'a $($mut)? Place),
        }

        impl<'a> $Node<'a> {
            /// The top-level nodes of a kernel's main thread, teardown handler, functions and walks.
            pub fn roots(kernel: &'a $($mut)? Kernel) -> impl Iterator<Item = Self> {
                let functions = kernel.functions.$values().flat_map(|function| function.body.$iter());
                let statements = kernel.body.$iter().chain(kernel.teardown.$iter()).chain(functions);
                let walks = kernel.walks.$values().flat_map(|Walk { ranges, element, .. }| {
                    ranges.$iter().flat_map(Self::bounds).chain([Self::Place(element)])
                });
                statements.map(Self::Stmt).chain(walks)
            }

            /// The start of a range, and its end if it has one.
            pub fn bounds(range: &'a $($mut)? Range) -> impl Iterator<Item = Self> {
                [&$($mut)? range.start].into_iter().chain(range.end.$iter()).map(Self::Expr)
            }

            /// The nodes directly below this one.
            pub fn children(self) -> Vec<Self> {
                let mut children = Vec::new();
                self.push_children(&mut children);
                children
            }

            /// Appends the nodes directly below this one.
            pub fn push_children(self, out: &mut Vec<Self>) {
                self.split(out, &mut |_| {});
            }

            /// Appends this node's children to `out`, and passes the spans that it holds itself to `span`.
            pub(crate) fn split(self, out: &mut Vec<Self>, span: &mut impl FnMut(&'a $($mut)? Span)) {
                match self {
                    Self::Stmt(stmt) => {
                        span(&$($mut)? stmt.span);
                        Self::split_stmt(&$($mut)? stmt.kind, out, span);
                    }
                    Self::Expr(expr) => {
                        span(&$($mut)? expr.span);
                        Self::split_expr(&$($mut)? expr.kind, out);
                    }
                    Self::Place(place) => {
                        span(&$($mut)? place.span);
                        out.extend(place.path.$iter().filter_map(|step| match step {
                            Step::Index(index) => Some(Self::Expr(index)),
                            Step::Field(_) => None,
                        }));
                    }
                }
            }

            fn split_stmt(
                kind: &'a $($mut)? StmtKind,
                out: &mut Vec<Self>,
                span: &mut impl FnMut(&'a $($mut)? Span),
            ) {
                match kind {
                    StmtKind::Declare(_, init) => init.$iter().for_each(|init| Self::split_init(init, out, span)),
                    StmtKind::Assign(place, value) | StmtKind::Update(place, _, value) => {
                        out.extend([Self::Place(place), Self::Expr(value)]);
                    }
                    StmtKind::Copy(to, from) => out.extend([to, from].map(Self::Place)),
                    StmtKind::SetBase(_, value)
                    | StmtKind::Send(_, value)
                    | StmtKind::Control(_, value)
                    | StmtKind::Discard(value)
                    | StmtKind::SetLength(_, value)
                    | StmtKind::Bind(_, value) => out.push(Self::Expr(value)),
                    StmtKind::Packed(_, fields) => out.extend(fields.$iter().map(Self::Expr)),
                    StmtKind::Message(_, handler, arguments) => {
                        span(&$($mut)? handler.span);
                        out.extend(arguments.$iter().map(Self::Expr));
                    }
                    StmtKind::Call(call) => Self::split_call(call, out),
                    StmtKind::Block(body) | StmtKind::Parallel(body) => out.extend(body.$iter().map(Self::Stmt)),
                    StmtKind::If(condition, then, otherwise) => {
                        out.extend([Self::Expr(condition), Self::Stmt(then)]);
                        out.extend(otherwise.$iter().map(|stmt| Self::Stmt(stmt)));
                    }
                    StmtKind::While(condition, body) => {
                        out.extend(condition.$iter().map(Self::Expr).chain([Self::Stmt(body)]));
                    }
                    StmtKind::For(each) => {
                        let For { range, body, .. } = &$($mut)? **each;
                        out.extend(Self::bounds(range).chain([Self::Stmt(body)]));
                    }
                    StmtKind::Sum(sum) => {
                        let Sum { ranges, term, target, .. } = &$($mut)? **sum;
                        out.extend(ranges.$iter().flat_map(Self::bounds));
                        out.extend([Self::Expr(term), Self::Place(target)]);
                    }
                    StmtKind::Return(value) => out.extend(value.$iter().map(Self::Expr)),
                    StmtKind::Dispatch(dispatch) => {
                        for handler in dispatch.handlers.$iter() {
                            span(&$($mut)? handler.name.span);
                            out.extend(handler.body.$iter().map(Self::Stmt));
                        }
                    }
                    StmtKind::Microthread(_, body) => out.push(Self::Stmt(body)),
                    StmtKind::Print(pieces) => out.extend(pieces.$iter().filter_map(Self::piece)),
                    StmtKind::Assert(condition, pieces) => {
                        out.push(Self::Expr(condition));
                        out.extend(pieces.$iter().filter_map(Self::piece));
                    }
                    StmtKind::Flip(_)
                    | StmtKind::Break
                    | StmtKind::Continue
                    | StmtKind::Signal(_)
                    | StmtKind::Wait(_)
                    | StmtKind::Reset(_) => {}
                }
            }

            fn split_expr(kind: &'a $($mut)? ExprKind, out: &mut Vec<Self>) {
                match kind {
                    ExprKind::Load(place) | ExprKind::Base(place) => out.push(Self::Place(place)),
                    ExprKind::Unary(_, a) | ExprKind::Convert(a) | ExprKind::Bitcast(a) => out.push(Self::Expr(a)),
                    ExprKind::Binary(_, a, b) | ExprKind::Halves(a, b) => out.extend([Self::Expr(a), Self::Expr(b)]),
                    ExprKind::Select(a, b, c) => out.extend([Self::Expr(a), Self::Expr(b), Self::Expr(c)]),
                    ExprKind::Call(call) => Self::split_call(call, out),
                    ExprKind::Int(_)
                    | ExprKind::Float(_)
                    | ExprKind::Param(_)
                    | ExprKind::Const(_)
                    | ExprKind::Index(_)
                    | ExprKind::Receive(_)
                    | ExprKind::Descriptor(_) => {}
                }
            }

            pub(crate) fn split_init(
                init: &'a $($mut)? Init,
                out: &mut Vec<Self>,
                span: &mut impl FnMut(&'a $($mut)? Span),
            ) {
                match init {
                    Init::Value(value) => out.push(Self::Expr(value)),
                    Init::List(items, braces) => {
                        span(braces);
                        items.$iter().for_each(|item| Self::split_init(item, out, span));
                    }
                }
            }

            fn split_call(call: &'a $($mut)? Call, out: &mut Vec<Self>) {
                for argument in call.arguments.$iter() {
                    match argument {
                        Argument::Value(value) => out.push(Self::Expr(value)),
                        Argument::Reference(place) => out.push(Self::Place(place)),
                        Argument::Slice(first, len) => out.extend([Self::Place(first), Self::Expr(len)]),
                        Argument::Socket(_) => {}
                    }
                }
            }

            fn piece(piece: &'a $($mut)? Piece) -> Option<Self> {
                match piece {
                    Piece::Value(value) => Some(Self::Expr(value)),
                    Piece::Text(_) => None,
                }
            }
        }
    };
}

nodes! {
    /// A statement, an expression or a place.
    #[derive(Clone, Copy)]
    Node, iter, values
}

nodes! {
    /// A statement, an expression or a place, to change.
    NodeMut, iter_mut, values_mut, mut
}

impl<'a> Node<'a> {
    /// Every node at or below the [`roots`](Self::roots), in the order of their [`NodeId`]s.
    pub fn all(kernel: &'a Kernel) -> impl Iterator<Item = Node<'a>> {
        Node::roots(kernel).flat_map(Node::descendants)
    }

    /// Every node at or below these statements.
    pub fn within(block: &'a [Stmt]) -> impl Iterator<Item = Node<'a>> {
        block.iter().flat_map(|stmt| Node::Stmt(stmt).descendants())
    }

    /// This node and all below it, each before its children. It does not recurse.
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

    /// This node and those below it, as far down as each one above `opens`.
    pub fn down_through(self, opens: impl Fn(Node<'a>) -> bool) -> impl Iterator<Item = Node<'a>> {
        self.pruned(move |node, below| {
            if opens(node) {
                node.push_children(below)
            }
        })
    }

    /// What each expression at or below this node computes.
    pub fn exprs(self) -> impl Iterator<Item = &'a ExprKind> {
        self.descendants().filter_map(Node::expr)
    }

    /// What this node computes, if it is an expression.
    pub fn expr(self) -> Option<&'a ExprKind> {
        if let Node::Expr(expr) = self { Some(&expr.kind) } else { None }
    }

    /// What this node does, if it is a statement.
    pub fn stmt(self) -> Option<&'a StmtKind> {
        if let Node::Stmt(stmt) = self { Some(&stmt.kind) } else { None }
    }

    /// Its text.
    pub fn span(self) -> &'a Span {
        let (Node::Stmt(Stmt { span, .. }) | Node::Expr(Expr { span, .. }) | Node::Place(Place { span, .. })) =
            self;
        span
    }

    /// The outermost, leftmost expression at or below this node that is `wanted`.
    pub fn find(self, wanted: impl Fn(&ExprKind) -> bool) -> Option<&'a Expr> {
        self.descendants().find_map(|node| match node {
            Node::Expr(expr) if wanted(&expr.kind) => Some(expr),
            _ => None,
        })
    }
}

impl NodeMut<'_> {
    /// The same node for a shorter time, so that it can be used again afterwards.
    pub fn reborrow(&mut self) -> NodeMut<'_> {
        match self {
            NodeMut::Stmt(stmt) => NodeMut::Stmt(stmt),
            NodeMut::Expr(expr) => NodeMut::Expr(expr),
            NodeMut::Place(place) => NodeMut::Place(place),
        }
    }

    /// Calls `change` on every node at or below this one, each after its children. What `change` puts in
    /// a node's place is not visited.
    pub fn rewrite(mut self, change: &mut impl FnMut(NodeMut<'_>)) {
        self.reborrow().children().into_iter().for_each(|child| child.rewrite(change));
        change(self);
    }
}

id! {
    /// A node's position in [`Node::all`]. It depends only on the kernel's structure, so it also names the
    /// same node in a clone.
    pub NodeId;
}

/// The nodes of one kernel and their IDs, for tables that an analysis keeps beside the tree.
#[derive(Debug)]
pub struct NodeIds<'k> {
    nodes: Table<NodeId, Node<'k>>,
    /// The kernel is borrowed for as long as this lives, so its nodes cannot move.
    by_address: HashMap<usize, NodeId>,
}

/// Each node holds a span of its own, so the address of that tells it from all others.
fn address(node: Node<'_>) -> usize {
    ptr::from_ref(node.span()).addr()
}

impl<'k> NodeIds<'k> {
    /// Numbers the nodes of `kernel`.
    pub fn new(kernel: &'k Kernel) -> Self {
        let nodes: Table<NodeId, Node<'k>> = Node::all(kernel).collect();
        Self { by_address: nodes.iter().map(|(id, &node)| (address(node), id)).collect(), nodes }
    }

    /// The ID of `node`.
    ///
    /// # Panics
    ///
    /// If it is not in the code of this kernel.
    pub fn of(&self, node: Node<'k>) -> NodeId {
        self.by_address[&address(node)]
    }
}

impl<'k> Index<NodeId> for NodeIds<'k> {
    type Output = Node<'k>;

    fn index(&self, id: NodeId) -> &Node<'k> {
        &self.nodes[id]
    }
}

/// Like [`NodeMut::rewrite`] over all of a kernel's code, with the ID that each node had beforehand.
pub fn rewrite(kernel: &mut Kernel, mut change: impl FnMut(NodeId, NodeMut<'_>)) {
    fn visit(mut node: NodeMut<'_>, next: &mut usize, change: &mut impl FnMut(NodeId, NodeMut<'_>)) {
        let id = NodeId::new(*next);
        *next += 1;
        node.reborrow().children().into_iter().for_each(|child| visit(child, next, change));
        change(id, node);
    }

    let mut next = 0;
    NodeMut::roots(kernel).for_each(|root| visit(root, &mut next, &mut change));
}

/// The subscripts of a place, outermost first.
pub fn indices(place: &Place) -> impl Iterator<Item = &Expr> {
    place.path.iter().filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
}

/// The start of a range, and its end if it has one.
pub fn bounds(range: &Range) -> impl Iterator<Item = &Expr> {
    std::iter::once(&range.start).chain(&range.end)
}

/// The scalars of an initialiser, in order.
pub fn leaves(init: &Init) -> impl Iterator<Item = &Expr> {
    let mut values = Vec::new();
    Node::split_init(init, &mut values, &mut |_| {});
    values.into_iter().filter_map(|node| if let Node::Expr(value) = node { Some(value) } else { None })
}
