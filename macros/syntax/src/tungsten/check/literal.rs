//! Literals that have no type yet: their arithmetic, and the types that they fit.

use tungsten_ir::kernel::*;
use tungsten_ir::{Diagnostic, Span, arithmetic};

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

    /// As a value of type `ty`, which must hold it. A literal that is written as a [pattern](is_pattern)
    /// only has to fit the type's bits.
    pub fn typed(self, ty: Scalar, span: &Span) -> Result<Expr, Diagnostic> {
        let expr = self.bits(ty, span)?;
        match self {
            _ if ty.is_float() || ty == Scalar::Wv || is_pattern(span) => Ok(expr),
            _ if ty.range().contains(&self.whole()) => Ok(expr),
            _ => {
                let bits = format!("for its bits, write `{:#x}`", arithmetic::wrap(ty, self.whole() as u64));
                let mut error = self.out_of_range(ty, span);
                error.help = Some(error.help.map_or(bits.clone(), |wider| format!("{wider}; {bits}")));
                Err(error)
            }
        }
    }

    /// As the bits of a `ty`. An integer may use all of them, with or without a sign.
    pub fn bits(self, ty: Scalar, span: &Span) -> Result<Expr, Diagnostic> {
        if ty.is_float() {
            let nearest = arithmetic::to_float(ty, arithmetic::from_float(ty, self.float()));
            let (largest, smallest) =
                if ty == Scalar::Hp { ("65504", "about 6e-8") } else { ("about 3.4e38", "about 1.4e-45") };
            return match nearest {
                _ if nearest.is_infinite() => {
                    Err(does_not_fit(span, ty).note(format!("the largest `{ty}` is {largest}")))
                }
                0.0 if self.float() != 0.0 => {
                    Err(does_not_fit(span, ty).note(format!("the smallest `{ty}` above zero is {smallest}")))
                }
                _ => Ok(self.uncut(ty, span)),
            };
        }
        if self.float().fract() != 0.0 {
            return Err(does_not_fit(span, ty).note("it is not a whole number"));
        }
        let (value, size) = (self.whole(), 1i128 << ty.bits());
        if !(-size / 2..size).contains(&value) {
            return Err(self.out_of_range(ty, span));
        }
        let value = if ty == Scalar::Xp { (value as i16).into() } else { value.rem_euclid(size) };
        Ok(Number::Int(value).uncut(ty, span))
    }

    /// The nearest integer.
    pub fn whole(self) -> i128 {
        self.integer().unwrap_or_else(|| self.float().round_ties_even() as i128)
    }

    pub fn out_of_range(self, ty: Scalar, span: &Span) -> Diagnostic {
        let (range, wider) = (ty.range(), self.default_type());
        let error = does_not_fit(span, ty).note(format!("`{ty}` holds {} to {}", range.start(), range.end()));
        match self {
            Number::Int(value @ 0..) if wider.bits() > ty.bits() => {
                error.help(format!("to compute in `{wider}`, write `{value}:{wider}`"))
            }
            _ => error,
        }
    }
}

/// Whether the literal at `span` stands for bits and not for a number: it has a hexadecimal or binary part,
/// or a bit operator.
pub fn is_pattern(span: &Span) -> bool {
    let text = span.text().to_ascii_lowercase();
    ["0x", "0b", "~", "&", "|", "^", "<<"].iter().any(|mark| text.contains(mark))
}

/// Whether `op` depends on its operands' signs, so that even a pattern must not turn negative for it.
pub fn needs_sign(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Less | LessEqual | Greater | GreaterEqual | Min | Max | Divide | Remainder)
}

/// Whether only the bits of a literal matter to `op` on a run-time value of type `ty`. Adding a negative
/// number to an unsigned value subtracts, so that counts too.
pub fn takes_bits(op: BinaryOp, ty: Scalar) -> bool {
    op.is_bitwise() || ty != Scalar::Xp && matches!(op, BinaryOp::Add | BinaryOp::Subtract)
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
    let (x, y) = (left.float(), right.float());
    let truth = match (op, left, right) {
        (BinaryOp::And, ..) => x != 0.0 && y != 0.0,
        (BinaryOp::Or, ..) => x != 0.0 || y != 0.0,
        (_, Number::Int(a), Number::Int(b)) if op.is_comparison() => arithmetic::holds(op, a, b),
        _ if op.is_comparison() => arithmetic::holds(op, x, y),
        (_, Number::Int(a), Number::Int(b)) => return fold_integers(op, a, b),
        _ => return fold_floats(op, x, y),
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
