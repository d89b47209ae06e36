//! Ordering an `xp` against an unsigned value.
//!
//! The two meet in the unsigned type, where a negative number would pass for a large one. So the `xp` is first
//! clamped, in a way that keeps the answer and evaluates each operand once, in its place.

use tungsten_ir::Span;
use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, Scalar};

/// Whether `op` orders these two, of which one is an `xp` that would lose its sign.
pub fn is_mixed_order(op: BinaryOp, left: &Expr, right: &Expr) -> bool {
    use BinaryOp::*;
    let common = left.ty.common(right.ty);
    matches!(op, Less | LessEqual | Greater | GreaterEqual | Min | Max)
        && (left.ty == Scalar::Xp || right.ty == Scalar::Xp)
        && common != Scalar::Xp
        && !common.is_float()
}

/// `left op right` by their values, for operands that pass [`is_mixed_order`].
pub fn order_by_value(op: BinaryOp, left: Expr, right: Expr, span: &Span) -> Expr {
    use BinaryOp::*;
    let (ty, is_signed_left) = (left.ty.common(right.ty), left.ty == Scalar::Xp);
    let (signed, unsigned) = if is_signed_left { (left, right) } else { (right, left) };
    let join = |op: BinaryOp, signed: Expr, unsigned: Expr| {
        let ty = if op.is_comparison() { Scalar::Xp } else { signed.ty };
        let (left, right) = if is_signed_left { (signed, unsigned) } else { (unsigned, signed) };
        Expr { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span: span.clone() }
    };
    let unsigned = unsigned.converted(ty);
    match (op, is_signed_left) {
        // A constant may exceed an `xp`, and costs nothing to evaluate twice.
        (Min, _) if signed.is_constant() => {
            let [above, below] = [Max, Min].map(|part| with_literal(part, signed.clone(), 0).converted(ty));
            let kind = ExprKind::Binary(Add, Box::new(join(Min, above, unsigned)), Box::new(below));
            Expr { kind, ty, span: span.clone() }
        }
        (Min, _) => {
            let small = with_literal(Min, unsigned, i16::MAX.into()).converted(Scalar::Xp);
            join(Min, signed, small).converted(ty)
        }
        // `s < u` is `s + 1 <= u`, and `s >= u` is `s + 1 > u`. At run time the sum needs all 16 bits.
        (Less | GreaterEqual, true) | (Greater | LessEqual, false) => {
            let next = with_literal(Add, with_literal(Max, signed, -1), 1);
            let next = if next.is_constant() { next } else { next.converted(Scalar::U16) };
            let op = match op {
                Less => LessEqual,
                LessEqual => Less,
                Greater => GreaterEqual,
                _ => Greater,
            };
            join(op, next.converted(ty), unsigned)
        }
        // For the rest, every negative number does as 0 does.
        _ => join(op, with_literal(Max, signed, 0).converted(ty), unsigned),
    }
}

fn with_literal(op: BinaryOp, left: Expr, value: i64) -> Expr {
    let (ty, span) = (left.ty, left.span.clone());
    let right = Expr { kind: ExprKind::Int(value), ty, span: span.clone() };
    Expr { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span }
}
