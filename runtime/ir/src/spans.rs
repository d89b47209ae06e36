//! A visit to every [`Span`] of a kernel or a layout, in an order that depends only on its structure.
//!
//! Generated code builds the IR first and gives it its source positions afterwards, from a list that
//! was made in this order.

use crate::kernel::{
    Array, Const, Expr, Field, Fifo, Filter, FilterKind, Function, Init, Kernel, Lock, LoopIndex, Name,
    Param, Place, Placement, Range, Record, Socket, Stmt, Stream, Type, Var, Walk,
};
use crate::layout::{self, Binding, ColorOp, Layout, Node, NumberId, NumberOp, RegionOp};
use crate::visit::NodeMut;
use crate::{Id, Span, Table};

/// A part of the IR that holds spans.
pub trait Spans {
    /// Calls `visit` on each of them.
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span));
}

impl Spans for Span {
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        visit(self);
    }
}

impl<T: Spans> Spans for Option<T> {
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        self.iter_mut().for_each(|item| item.each_span(visit));
    }
}

impl<T: Spans> Spans for Vec<T> {
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        self.iter_mut().for_each(|item| item.each_span(visit));
    }
}

impl<I: Id, T: Spans> Spans for Table<I, T> {
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        self.values_mut().for_each(|item| item.each_span(visit));
    }
}

impl<Op: Spans> Spans for Node<Op> {
    /// A node outside any `define` counts as called at its own text.
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        let mut call = self.called_at.take().unwrap_or_else(|| self.span.clone());
        visit(&mut self.span);
        visit(&mut call);
        self.called_at = (call != self.span).then_some(call);
        self.op.each_span(visit);
    }
}

macro_rules! node_spans {
    ($($node:ident),*) => {$(
        impl Spans for $node {
            fn each_span(&mut self, mut visit: &mut dyn FnMut(&mut Span)) {
                let mut pending = vec![NodeMut::$node(self)];
                while let Some(node) = pending.pop() {
                    node.split(&mut pending, &mut visit);
                }
            }
        }
    )*};
}

node_spans!(Stmt, Expr, Place);

/// For each type, patterns and the parts of them that hold spans.
macro_rules! spans {
    ($($ty:ty { $($pattern:pat => [$($part:expr),*],)* })*) => {$(
        impl Spans for $ty {
            #[allow(unused_variables, reason = "some types hold no span")]
            fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
                match self {
                    $($pattern => { $($part.each_span(visit);)* })*
                }
            }
        }
    )*};
}

spans! {
    Name { name => [name.span], }
    Kernel {
        Kernel {
            name, params, consts, records, vars, indices, sockets, fifos, filters, locks, walks, streams,
            functions, body, teardown,
        } => [
            name, params, consts, records, vars, indices, sockets, fifos, filters, locks, walks, streams,
            functions, body, teardown
        ],
    }
    Param { param => [param.name, param.default], }
    Const { constant => [constant.name, constant.value], }
    Record { record => [record.name, record.fields], }
    Field { field => [field.name, field.ty], }
    Var { var => [var.name, var.ty, var.placement, var.init], }
    LoopIndex { index => [index.name], }
    Socket { socket => [socket.name, socket.input_queue, socket.output_queue], }
    Fifo { fifo => [fifo.name], }
    Filter { filter => [filter.name, filter.kind], }
    Lock { lock => [lock.name], }
    Walk { walk => [walk.name, walk.ranges, walk.element], }
    Stream { stream => [stream.name], }
    Function { function => [function.name, function.body], }
    Array { array => [array.len, array.element], }
    Type {
        Type::Array(array) => [array],
        Type::Scalar(_) | Type::Record(_) => [],
    }
    Placement {
        Placement::Address(at) | Placement::Bank(at) => [at],
        Placement::Free | Placement::Alias(_) => [],
    }
    Init {
        Init::Value(value) => [value],
        Init::List(items, span) => [span, items],
    }
    FilterKind {
        FilterKind::Range { min, max } => [min, max],
        FilterKind::Counter { limit, max_pass, state } => [limit, max_pass, state],
    }
    Range { range => [range.start, range.end], }

    Layout {
        Layout { name, params, numbers, banks, colors, regions, root: _ } => [
            name, params, numbers, banks, colors, regions
        ],
    }
    layout::Param { param => [param.name], }
    NumberId { _ => [], }
    ColorOp { _ => [], }
    Binding { binding => [binding.name], }
    (Name, NumberId) { (name, _) => [name], }
    NumberOp {
        NumberOp::Placed(name) => [name],
        _ => [],
    }
    RegionOp {
        RegionOp::Rect { dimensions, .. } => [dimensions],
        RegionOp::Code { kernel, bindings, .. } => [kernel, bindings],
        RegionOp::Name { name, .. } | RegionOp::Terminal { name, .. } => [name],
        RegionOp::StackRep { dimension, .. } => [dimension],
        RegionOp::Rep { dimension, .. } => [dimension],
        RegionOp::ArrayPlace { values, .. } => [values],
        RegionOp::Connect { sender, receiver, .. } => [sender, receiver],
        RegionOp::Transport { from, to, name } => [from, to, name],
        _ => [],
    }
}
