//! Literals that have no type yet: their arithmetic, and the types that they fit.

use std::ops::RangeInclusive;

use tungsten_ir::kernel::*;
use tungsten_ir::{Diagnostic, Span};

use super::type_error;
use crate::tungsten::ast::Number;

impl Number {
    pub fn integer(self) -> Option<i128> {
        if let Number::Int(value) = self { Some(value) } else { None }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Number::Float(_))
    }

    fn float(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// The type that it takes where nothing asks for another.
    pub fn default_type(self) -> Scalar {
        match self {
            Number::Float(_) => Scalar::Sp,
            Number::Int(..=0x7fff) => Scalar::Xp,
            Number::Int(..=0xffff_ffff) => Scalar::U32,
            Number::Int(_) => Scalar::U64,
        }
    }

    /// As a constant of type `ty` that keeps all of its 64 bits.
    pub fn uncut(self, ty: Scalar, span: &Span) -> Expr {
        let kind = match self {
            Number::Int(value) if !ty.is_float() => ExprKind::Int(value as i64),
            _ => ExprKind::Float(self.float()),
        };
        Expr { kind, ty, span: span.clone() }
    }

    /// As a value of type `ty`. An integer may use all of the type's bits, with or without a sign.
    pub fn typed(self, ty: Scalar, span: &Span) -> Result<Expr, Diagnostic> {
        let value = match self {
            _ if ty.is_float() => {
                // Anything below these rounds to the largest finite value.
                let overflow = if ty == Scalar::Hp { 65520.0 } else { 2f64.powi(128) - 2f64.powi(103) };
                return (self.float().abs() < overflow).then(|| self.uncut(ty, span)).ok_or_else(|| {
                    let largest = if ty == Scalar::Hp { "65504" } else { "about 3.4e38" };
                    does_not_fit(span, ty).note(format!("the largest `{ty}` is {largest}"))
                });
            }
            Number::Int(value) => value,
            Number::Float(value) if value.fract() == 0.0 => value as i128,
            Number::Float(_) => return Err(does_not_fit(span, ty).note("it is not a whole number")),
        };
        let size = 1i128 << ty.bits();
        if !(-size / 2..size).contains(&value) {
            let range = range_of(ty);
            let error =
                does_not_fit(span, ty).note(format!("`{ty}` holds {} to {}", range.start(), range.end()));
            let wider = self.default_type();
            let helps = wider.bits() > ty.bits();
            return Err(if helps {
                error.help(format!("to compute in `{wider}`, write `{value}:{wider}`"))
            } else {
                error
            });
        }
        let value = if ty == Scalar::Xp { (value as i16).into() } else { value.rem_euclid(size) };
        Ok(Number::Int(value).uncut(ty, span))
    }
}

/// The numbers that an integer type holds.
pub fn range_of(ty: Scalar) -> RangeInclusive<i128> {
    if ty == Scalar::Xp { -0x8000..=0x7fff } else { 0..=(1 << ty.bits()) - 1 }
}

pub fn does_not_fit(span: &Span, ty: Scalar) -> Diagnostic {
    type_error(span, format!("`{}` does not fit in `{ty}`", span.text()))
}

pub fn fold_unary(op: UnaryOp, operand: Number) -> Option<Number> {
    match (op, operand) {
        (UnaryOp::Negate, Number::Float(value)) => Some(Number::Float(-value)),
        (UnaryOp::Negate, Number::Int(value)) => within_64_bits(-value),
        (UnaryOp::Complement, _) => within_64_bits(!operand.integer()?),
        (UnaryOp::Not, _) => Some(Number::Int((operand.float() == 0.0).into())),
    }
}

/// `left op right`, unless that is no finite number of 64 bits.
pub fn fold(op: BinaryOp, left: Number, right: Number) -> Option<Number> {
    use BinaryOp::*;
    let order = match (left, right) {
        (Number::Int(a), Number::Int(b)) => a.cmp(&b),
        _ => left.float().partial_cmp(&right.float())?,
    };
    let truth = match op {
        Equal => order.is_eq(),
        NotEqual => order.is_ne(),
        Less => order.is_lt(),
        LessEqual => order.is_le(),
        Greater => order.is_gt(),
        GreaterEqual => order.is_ge(),
        And => left.float() != 0.0 && right.float() != 0.0,
        Or => left.float() != 0.0 || right.float() != 0.0,
        _ => {
            return match (left, right) {
                (Number::Int(a), Number::Int(b)) => fold_integers(op, a, b),
                _ => fold_floats(op, left.float(), right.float()),
            };
        }
    };
    Some(Number::Int(truth.into()))
}

fn fold_integers(op: BinaryOp, a: i128, b: i128) -> Option<Number> {
    use BinaryOp::*;
    let shift = || u32::try_from(b).ok().filter(|&count| count < 64);
    within_64_bits(match op {
        Add => a + b,
        Subtract => a - b,
        Multiply => a.checked_mul(b)?,
        Divide => a.checked_div(b)?,
        Remainder => a.checked_rem(b)?,
        Min => a.min(b),
        Max => a.max(b),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        ShiftLeft => a << shift()?,
        ShiftRight => a >> shift()?,
        _ => return None,
    })
}

fn fold_floats(op: BinaryOp, a: f64, b: f64) -> Option<Number> {
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        _ => return None,
    };
    value.is_finite().then_some(Number::Float(value))
}

fn within_64_bits(value: i128) -> Option<Number> {
    (i64::MIN.into()..=u64::MAX.into()).contains(&value).then_some(Number::Int(value))
}
