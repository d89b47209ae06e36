//! Subscripts that move in equal steps: their slopes, and the values that they can take.

use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, IndexId, Range, Scalar, UnaryOp};
use tungsten_ir::layout::Number;

use crate::arithmetic;
use crate::lower::Lowered;
use crate::lower::lowering::{Binding, Lowering, Value};
use crate::lower::place::Dimension;
use crate::lower::visit::Node;

/// Whether `expr` uses any of `counters`.
pub(in crate::lower) fn mentions(expr: &Expr, counters: &[IndexId]) -> bool {
    Node::Expr(expr)
        .descendants()
        .any(|node| matches!(node.expr(), Some(ExprKind::Index(id)) if counters.contains(id)))
}

/// Whether `expr` is a sum of multiples of `counters`, and of a term without them, in 16-bit arithmetic.
pub(in crate::lower) fn is_affine(expr: &Expr, counters: &[IndexId]) -> bool {
    if !mentions(expr, counters) {
        return true;
    }
    let scales = |a: &Expr, factor: &Expr| !mentions(factor, counters) && is_affine(a, counters);
    matches!(expr.ty, Scalar::Xp | Scalar::U16)
        && match &expr.kind {
            ExprKind::Index(_) => true,
            ExprKind::Convert(a) | ExprKind::Unary(UnaryOp::Negate, a) => is_affine(a, counters),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => {
                is_affine(a, counters) && is_affine(b, counters)
            }
            ExprKind::Binary(BinaryOp::Multiply, a, b) => scales(a, b) || scales(b, a),
            ExprKind::Binary(BinaryOp::ShiftLeft, a, b) => scales(a, b),
            _ => false,
        }
}

impl Lowering<'_> {
    /// What an affine expression gains when `counter` gains 1.
    pub(super) fn slope(&mut self, expr: &Expr, counter: IndexId) -> Lowered<Value> {
        if !mentions(expr, &[counter]) {
            return Ok(Value::Known(0));
        }
        let (op, a, b) = match &expr.kind {
            ExprKind::Convert(a) => return self.slope(a, counter),
            ExprKind::Unary(_, a) => (BinaryOp::Subtract, Value::Known(0), self.slope(a, counter)?),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), a, b) => {
                (*op, self.slope(a, counter)?, self.slope(b, counter)?)
            }
            ExprKind::Binary(op, a, b) => {
                let (moving, factor) = if mentions(a, &[counter]) { (a, b) } else { (b, a) };
                (*op, self.slope(moving, counter)?, self.right_operand(*op, Scalar::Xp, factor)?)
            }
            _ => return Ok(Value::Known(1)),
        };
        Ok(self.binary(op, Scalar::Xp, a, b, None))
    }

    /// The words by which a place moves when `counter` gains 1.
    pub(in crate::lower) fn stride(&mut self, dimensions: &[Dimension], counter: IndexId) -> Lowered<Value> {
        let mut stride = Value::Known(0);
        for dimension in dimensions {
            let slope = self.slope(dimension.index, counter)?;
            stride = self.add_product(stride, slope, Value::Known(dimension.stride.into()), Scalar::Xp);
        }
        Ok(stride)
    }

    /// `sum + a * b`, in integers.
    pub(in crate::lower) fn add_product(&mut self, sum: Value, a: Value, b: Value, ty: Scalar) -> Value {
        let product = self.binary(BinaryOp::Multiply, ty, a, b, None);
        self.binary(BinaryOp::Add, ty, sum, product, None)
    }

    /// The least and greatest values of an integer expression, if they are known and nothing in it wraps.
    pub(in crate::lower) fn interval(&self, expr: &Expr) -> Option<(i64, i64)> {
        let (least, most) = match (self.unit.constants.get(expr), &expr.kind) {
            (Some(Number::Int(value)), _) => (value, value),
            _ if expr.ty.is_float() => return None,
            (_, ExprKind::Index(id)) => self.counters[*id].interval?,
            (_, ExprKind::Load(place)) => match self.vars[place.var] {
                Some(Binding::Value(ty, Value::Known(bits))) => [arithmetic::to_integer(ty, bits); 2].into(),
                _ => return None,
            },
            (_, ExprKind::Convert(a)) => self.interval(a)?,
            (_, ExprKind::Unary(UnaryOp::Negate, a)) => {
                self.interval(a).map(|(least, most)| (-most, -least))?
            }
            (_, ExprKind::Binary(op, a, b)) => {
                let ((a, b), (c, d)) = (self.interval(a)?, self.interval(b)?);
                match op {
                    BinaryOp::Add => (a + c, b + d),
                    BinaryOp::Subtract => (a - d, b - c),
                    BinaryOp::Multiply => {
                        let corners = [a * c, a * d, b * c, b * d];
                        (corners.into_iter().min()?, corners.into_iter().max()?)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        let floor = if expr.ty == Scalar::Xp { i16::MIN.into() } else { 0 };
        let ceiling = arithmetic::wrap(expr.ty, i16::MAX as u64) as i64;
        (floor <= least && most <= ceiling).then_some((least, most))
    }

    /// The values that a range's counter can take.
    pub(in crate::lower) fn range_interval(&self, range: &Range) -> Option<(i64, i64)> {
        let (least, end) = (self.interval(&range.start)?.0, self.interval(range.end.as_ref()?)?.1);
        Some((least, least.max(end - 1)))
    }

    /// Whether a subscript is certain to be in `0..len`.
    pub(in crate::lower) fn is_below(&self, index: &Expr, len: u16) -> bool {
        self.interval(index).is_some_and(|(least, most)| least >= 0 && most < len.into())
    }
}
