//! Every ID in a kernel's code names an entry of that kernel, and every place a part of its variable.
//!
//! Only the builder can break this, with a handle that another kernel or another record gave out.

use crate::effects::Effect;
use crate::kernel::{Argument, Endpoint, ExprKind, Kernel, StmtKind, Type};
use crate::visit::Node;
use crate::{Code, Diagnostic, Id, Table, error_at};

pub fn check(kernel: &Kernel) -> Vec<Diagnostic> {
    let values = kernel.consts.values().map(|constant| &constant.value);
    let lengths = kernel.vars.values().flat_map(|var| var.ty.dimensions()).flat_map(|array| &array.len);
    let declared = values.chain(lengths).flat_map(|expr| Node::Expr(expr).descendants());
    let dangling = Node::all(kernel).chain(declared).find(|&node| !is_resolved(kernel, node));
    let message = format!("`{}` does not declare what this names", kernel.name);
    let note = "a handle belongs to the builder that made it, and a field to its own record";
    Vec::from_iter(dangling.map(|node| error_at(Code::UnknownName, node.span(), message).note(note)))
}

fn has<I: Id, T>(table: &Table<I, T>, id: I) -> bool {
    id.index() < table.len()
}

fn is_resolved(kernel: &Kernel, node: Node<'_>) -> bool {
    let names = match node {
        Node::Place(place) => kernel.type_of(place).is_some(),
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Param(id) => has(&kernel.params, *id),
            ExprKind::Const(id) => has(&kernel.consts, *id),
            ExprKind::Index(id) => has(&kernel.indices, *id),
            ExprKind::Load(place) => kernel.type_of(place) == Some(&Type::Scalar(expr.ty)),
            _ => true,
        },
        Node::Stmt(stmt) => match &stmt.kind {
            StmtKind::For(each) => has(&kernel.indices, each.range.index),
            StmtKind::Sum(sum) => sum.ranges.iter().all(|range| has(&kernel.indices, range.index)),
            StmtKind::Dispatch(dispatch) => dispatch.handlers.iter().all(|handler| {
                handler.arguments.iter().all(|&var| has(&kernel.vars, var))
                    && handler.filter.is_none_or(|(filter, _)| has(&kernel.filters, filter))
            }),
            _ => true,
        },
    };
    names && node.effects().all(|effect| has_target(kernel, effect))
}

fn has_target(kernel: &Kernel, effect: Effect<'_>) -> bool {
    match effect {
        Effect::Declare(var) | Effect::Rebase(var) => has(&kernel.vars, var),
        Effect::Receive(endpoint) | Effect::Send(endpoint) | Effect::Describe(endpoint) => match endpoint {
            Endpoint::Socket(socket) => has(&kernel.sockets, socket),
            Endpoint::Fifo(fifo) => has(&kernel.fifos, fifo),
            Endpoint::Walk(walk) => has(&kernel.walks, walk),
            Endpoint::Stream(stream) => has(&kernel.streams, stream),
        },
        Effect::Dispatch(socket) => has(&kernel.sockets, socket),
        Effect::Bind(stream) => has(&kernel.streams, stream),
        Effect::Seek(walk) => has(&kernel.walks, walk),
        Effect::Signal(lock) | Effect::Wait(lock) => has(&kernel.locks, lock),
        Effect::Call(call) => {
            let is_foreign = |it: &Argument| matches!(*it, Argument::Socket(id) if !has(&kernel.sockets, id));
            has(&kernel.functions, call.function) && !call.arguments.iter().any(is_foreign)
        }
        // Their places are nodes of their own.
        Effect::Read(_) | Effect::Write(_) | Effect::Address(_) => true,
        Effect::Branch
        | Effect::Fork
        | Effect::Jump
        | Effect::Accumulate
        | Effect::Print
        | Effect::Assert => true,
    }
}
