//! A visit to every [`Span`] of a kernel or a layout, in an order that depends only on its structure.
//!
//! Generated code builds the IR first and gives it its source positions afterwards, from a list that
//! was made in this order.

use crate::kernel::{
    Argument, Array, Call, Const, Dispatch, Expr, ExprKind, Field, Fifo, Filter, FilterKind, For, Function,
    Handler, Init, Kernel, Lock, LoopIndex, Name, Param, Piece, Place, Placement, Range, Record, Socket,
    Step, Stmt, StmtKind, Stream, Sum, Type, Var, Walk,
};
use crate::layout::{self, Binding, ColorOp, Layout, Node, NumberId, NumberOp, RegionOp};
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

impl<T: Spans> Spans for Box<T> {
    fn each_span(&mut self, visit: &mut dyn FnMut(&mut Span)) {
        T::each_span(self, visit);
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
    Expr { expr => [expr.span, expr.kind], }
    ExprKind {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Param(_) | ExprKind::Const(_) | ExprKind::Index(_)
        | ExprKind::Receive(_) | ExprKind::Descriptor(_) => [],
        ExprKind::Load(place) | ExprKind::Base(place) => [place],
        ExprKind::Unary(_, value) | ExprKind::Convert(value) | ExprKind::Bitcast(value) => [value],
        ExprKind::Binary(_, left, right) | ExprKind::Halves(left, right) => [left, right],
        ExprKind::Select(condition, then, otherwise) => [condition, then, otherwise],
        ExprKind::Call(call) => [call],
    }
    Call { call => [call.arguments], }
    Argument {
        Argument::Value(value) => [value],
        Argument::Reference(place) => [place],
        Argument::Socket(_) => [],
    }
    Place { place => [place.span, place.path], }
    Step {
        Step::Index(index) => [index],
        Step::Field(_) => [],
    }
    Stmt { stmt => [stmt.span, stmt.kind], }
    StmtKind {
        StmtKind::Declare(_, init) => [init],
        StmtKind::Assign(place, value) | StmtKind::Update(place, _, value) => [place, value],
        StmtKind::Copy(to, from) => [to, from],
        StmtKind::SetBase(_, value) | StmtKind::Send(_, value) | StmtKind::Control(_, value)
        | StmtKind::Discard(value) | StmtKind::SetLength(_, value) | StmtKind::Bind(_, value) => [value],
        StmtKind::Packed(_, fields) => [fields],
        StmtKind::Message(_, handler, arguments) => [handler, arguments],
        StmtKind::Call(call) => [call],
        StmtKind::Block(block) | StmtKind::Parallel(block) => [block],
        StmtKind::If(condition, then, otherwise) => [condition, then, otherwise],
        StmtKind::While(condition, body) => [condition, body],
        StmtKind::For(repeat) => [repeat],
        StmtKind::Sum(sum) => [sum],
        StmtKind::Return(value) => [value],
        StmtKind::Dispatch(dispatch) => [dispatch],
        StmtKind::Microthread(_, body) => [body],
        StmtKind::Print(pieces) => [pieces],
        StmtKind::Assert(condition, pieces) => [condition, pieces],
        StmtKind::Flip(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Signal(_) | StmtKind::Wait(_)
        | StmtKind::Reset(_) => [],
    }
    Range { range => [range.start, range.end], }
    For { repeat => [repeat.range, repeat.body], }
    Sum { sum => [sum.ranges, sum.target, sum.term], }
    Dispatch { dispatch => [dispatch.handlers], }
    Handler { handler => [handler.name, handler.body], }
    Piece {
        Piece::Value(value) => [value],
        Piece::Text(_) => [],
    }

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
        RegionOp::Transport { from, to, name } => [from, to, name],
        _ => [],
    }
}
