//! Questions about checked expressions and statements.

use tungsten_ir::kernel::*;

use super::Checker;
use super::literal;
use crate::tungsten::ast::Number;

pub fn indices(place: &Place) -> impl Iterator<Item = &Expr> {
    place.path.iter().filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
}

pub fn bounds(range: &Range) -> impl Iterator<Item = &Expr> {
    [&range.start].into_iter().chain(&range.end)
}

fn arguments(call: &Call) -> Vec<&Expr> {
    let parts = call.arguments.iter().flat_map(|argument| match argument {
        Argument::Value(value) => vec![value],
        Argument::Reference(place) => indices(place).collect(),
        Argument::Socket(_) => Vec::new(),
    });
    parts.collect()
}

fn operands(expr: &Expr) -> Vec<&Expr> {
    use ExprKind::*;
    match &expr.kind {
        Int(_) | Float(_) | Param(_) | Const(_) | Index(_) | Receive(_) | Descriptor(_) => Vec::new(),
        Load(place) | Base(place) => indices(place).collect(),
        Unary(_, a) | Convert(a) | Bitcast(a) => vec![a],
        Binary(_, a, b) | Halves(a, b) => vec![a, b],
        Select(a, b, c) => vec![a, b, c],
        Call(call) => arguments(call),
    }
}

/// The outermost, leftmost part of `expr` that is `wanted`.
pub fn find<'e>(expr: &'e Expr, wanted: &dyn Fn(&ExprKind) -> bool) -> Option<&'e Expr> {
    if wanted(&expr.kind) {
        Some(expr)
    } else {
        operands(expr).into_iter().find_map(|part| find(part, wanted))
    }
}

/// A part that is known only at run time.
pub fn run_time_part(expr: &Expr) -> Option<&Expr> {
    use ExprKind::*;
    find(expr, &|kind| matches!(kind, Index(_) | Load(_) | Receive(_) | Call(_) | Base(_) | Descriptor(_)))
}

pub fn is_constant(expr: &Expr) -> bool {
    run_time_part(expr).is_none()
}

/// A part that receives or calls.
pub fn effect(expr: &Expr) -> Option<&Expr> {
    find(expr, &|kind| matches!(kind, ExprKind::Receive(_) | ExprKind::Call(_)))
}

pub fn mentions(expr: &Expr, loops: &[IndexId]) -> bool {
    find(expr, &|kind| matches!(kind, ExprKind::Index(index) if loops.contains(index))).is_some()
}

pub fn values(init: &Init) -> Vec<&Expr> {
    match init {
        Init::Value(value) => vec![value],
        Init::List(items, _) => items.iter().flat_map(values).collect(),
    }
}

/// The expressions that `stmt` itself evaluates, without those of the statements inside it.
pub fn own_expressions(stmt: &Stmt) -> Vec<&Expr> {
    use StmtKind::*;
    match &stmt.kind {
        Declare(_, init) => init.iter().flat_map(values).collect(),
        Assign(place, value) | Update(place, _, value) => indices(place).chain([value]).collect(),
        Copy(to, from) => indices(to).chain(indices(from)).collect(),
        SetBase(_, value)
        | Send(_, value)
        | Control(_, value)
        | Discard(value)
        | SetLength(_, value)
        | Bind(_, value)
        | If(value, ..) => vec![value],
        Packed(_, values) | Message(_, _, values) => values.iter().collect(),
        While(value, _) | Return(value) => value.iter().collect(),
        Call(call) => arguments(call),
        For(it) => bounds(&it.range).collect(),
        Sum(sum) => {
            sum.ranges.iter().flat_map(bounds).chain(indices(&sum.target)).chain([&sum.term]).collect()
        }
        Flip(_) | Block(_) | Break | Continue | Parallel(_) | Dispatch(_) | Signal(_) | Wait(_)
        | Reset(_) | Microthread(..) | Print(_) | Assert(..) => Vec::new(),
    }
}

/// The statements directly inside `stmt`.
pub fn children(stmt: &Stmt) -> Vec<&Stmt> {
    match &stmt.kind {
        StmtKind::Block(block) | StmtKind::Parallel(block) => block.iter().collect(),
        StmtKind::If(_, then, otherwise) => [&**then].into_iter().chain(otherwise.as_deref()).collect(),
        StmtKind::While(_, body) | StmtKind::Microthread(_, body) => vec![body],
        StmtKind::For(it) => vec![&it.body],
        StmtKind::Dispatch(dispatch) => dispatch.handlers.iter().flat_map(|handler| &handler.body).collect(),
        _ => Vec::new(),
    }
}

/// Whether `stmt`, or a statement inside it, receives from an endpoint that is `wanted`.
pub fn receives(stmt: &Stmt, wanted: fn(Endpoint) -> bool) -> bool {
    let is_receive = |kind: &ExprKind| matches!(kind, &ExprKind::Receive(from) if wanted(from));
    own_expressions(stmt).into_iter().any(|expr| find(expr, &is_receive).is_some())
        || children(stmt).into_iter().any(|child| receives(child, wanted))
}

/// The functions that `expr` calls, in the order in which they run.
pub fn callees(expr: &Expr, found: &mut Vec<FunctionId>) {
    operands(expr).into_iter().for_each(|part| callees(part, found));
    if let ExprKind::Call(call) = &expr.kind {
        found.push(call.function);
    }
}

impl Checker<'_> {
    /// The value of simple integer arithmetic on literals and constants. It lets mistakes in sizes be
    /// reported here; those that depend on a parameter are found when the kernel is placed.
    pub(super) fn known_value(&self, expr: &Expr) -> Option<i128> {
        match &expr.kind {
            &ExprKind::Int(value) if expr.ty != Scalar::U64 => Some(value.into()),
            ExprKind::Const(id) => self.known.get(id).copied(),
            ExprKind::Unary(UnaryOp::Negate, operand) => Some(-self.known_value(operand)?),
            ExprKind::Binary(op, left, right) => {
                let (left, right) =
                    (Number::Int(self.known_value(left)?), Number::Int(self.known_value(right)?));
                literal::fold(*op, left, right)?.integer()
            }
            _ => None,
        }
    }
}
