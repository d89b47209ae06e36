//! The one evaluator of constant expressions, for the type checker, lowering and the protocol checker.
//!
//! Integers are computed in 64 bits, and cut to their type by a conversion, by being given a name, or where
//! they meet a run-time value. Floats round at each operation as variables do, so that the two compare alike.

use crate::arithmetic::{self, Rounding};
use crate::kernel::{BinaryOp, Const, ConstId, Expr, ExprKind, Kernel, Name, ParamId, Scalar, UnaryOp};
use crate::layout::Number;
use crate::visit::Node;
use crate::{Code, Diagnostic, Id, Span, Table, error_at};

/// A value, or the reason why a constant expression has none.
pub type Evaluated<T> = Result<T, Box<Diagnostic>>;

/// The values of a kernel's parameters and constants under one set of bindings.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    params: Table<ParamId, Option<Number>>,
    /// A constant that cannot be computed is an error only where live code uses it.
    consts: Table<ConstId, Option<Evaluated<Number>>>,
}

impl Constants {
    /// The values of the constants that depend on no parameter.
    pub fn unbound(kernel: &Kernel) -> Constants {
        let mut constants = Constants::default();
        kernel.consts.values().for_each(|constant| constants.push(constant));
        constants
    }

    /// Adds the next constant of a kernel that is still being built.
    pub fn push(&mut self, Const { name, value }: &Const) {
        self.consts.push(self.is_ready(value).then(|| self.declared(name, value.ty, value)));
    }

    /// Adds one whose value comes from Rust, and is not known yet.
    pub fn push_unknown(&mut self) {
        self.consts.push(None);
    }

    /// Every value, for a kernel that is `placed` with these `params`, each with where it was given.
    pub fn new(
        kernel: &Kernel,
        params: &Table<ParamId, Option<(Number, Span)>>,
        placed: &Span,
    ) -> Result<Constants, Vec<Diagnostic>> {
        let mut constants = Constants {
            params: vec![None; kernel.params.len()].into(),
            consts: vec![None; kernel.consts.len()].into(),
        };
        let mut errors = Vec::new();
        for (id, param) in kernel.params.iter() {
            match (&params[id], &param.default) {
                (Some((value, span)), _) => match parameter(&param.name, param.ty, *value, span) {
                    Ok(value) => constants.params[id] = Some(value),
                    Err(error) => errors.push(*error),
                },
                (None, Some(_)) => {}
                (None, None) => errors.push(unbound(kernel, &param.name, placed)),
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        while constants.advance(kernel).map_err(|error| vec![*error])? {}
        match kernel.params.iter().find(|&(id, _)| constants.params[id].is_none()) {
            Some((_, param)) => Err(vec![unbound(kernel, &param.name, placed)]),
            None => Ok(constants),
        }
    }

    /// Computes the defaults and constants whose operands are ready, and says whether there were any.
    fn advance(&mut self, kernel: &Kernel) -> Evaluated<bool> {
        let mut advanced = false;
        for (id, param) in kernel.params.iter() {
            if let (None, Some(default)) = (self.params[id], &param.default)
                && self.is_ready(default)
            {
                self.params[id] = Some(self.declared(&param.name, param.ty, default)?);
                advanced = true;
            }
        }
        for (id, constant) in kernel.consts.iter() {
            if self.consts[id].is_none() && self.is_ready(&constant.value) {
                self.consts[id] = Some(self.declared(&constant.name, constant.value.ty, &constant.value));
                advanced = true;
            }
        }
        Ok(advanced)
    }

    fn is_ready(&self, expr: &Expr) -> bool {
        Node::Expr(expr).exprs().all(|kind| match *kind {
            ExprKind::Param(id) => self.param(id).is_some(),
            ExprKind::Const(id) => self.consts[id].is_some(),
            _ => true,
        })
    }

    /// The value of a name declared with type `ty`. A bit pattern may fill an `xp`; a sum or a product must fit.
    fn declared(&self, name: &Name, ty: Scalar, expr: &Expr) -> Evaluated<Number> {
        use BinaryOp::{Add, Multiply, Subtract};
        let value = self.require(expr)?;
        let kept = cut(ty, value);
        let is_pattern = match expr.kind {
            ExprKind::Binary(Add | Subtract | Multiply, ..) => false,
            _ => cut(Scalar::U16, value) == value,
        };
        if ty == Scalar::Xp && kept != value && !is_pattern {
            return Err(does_not_fit(&format!("`{name}`"), ty, value, &expr.span));
        }
        Ok(kept)
    }

    /// The value of a parameter, if it is bound.
    pub fn param(&self, id: ParamId) -> Option<Number> {
        *self.params.as_slice().get(id.index())?
    }

    /// The value of `expr`, if it is constant.
    pub fn get(&self, expr: &Expr) -> Option<Number> {
        Some(match &expr.kind {
            ExprKind::Int(value) => Number::Int(*value),
            ExprKind::Float(value) => Number::Float(*value),
            ExprKind::Param(id) => self.param(*id)?,
            ExprKind::Const(id) => *self.consts[*id].as_ref()?.as_ref().ok()?,
            ExprKind::Unary(op, a) => match (op, self.get(a)?) {
                (UnaryOp::Not, a) => Number::Int((!a.is_true()).into()),
                (_, Number::Float(a)) => Number::Float(-a),
                (UnaryOp::Negate, Number::Int(a)) => Number::Int(a.wrapping_neg()),
                (UnaryOp::Complement, Number::Int(a)) => Number::Int(!a),
            },
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let a = self.get(a)?.is_true();
                Number::Int(if a == (*op == BinaryOp::Or) { a } else { self.get(b)?.is_true() }.into())
            }
            ExprKind::Binary(op, a, b) => binary(*op, a.ty, self.get(a)?, self.get(b)?)?,
            ExprKind::Select(condition, a, b) => {
                self.get(if self.get(condition)?.is_true() { a } else { b })?
            }
            ExprKind::Convert(a) => convert(expr.ty, a.ty, self.get(a)?),
            ExprKind::Bitcast(a) => from_bits(expr.ty, self.bits(a)?),
            ExprKind::Halves(low, high) => from_bits(expr.ty, self.bits(low)? | self.bits(high)? << 16),
            ExprKind::Index(_)
            | ExprKind::Load(_)
            | ExprKind::Receive(_)
            | ExprKind::Call(_)
            | ExprKind::Base(_)
            | ExprKind::Descriptor(_) => return None,
        })
    }

    /// The value of `expr`, if it is a constant integer.
    pub fn integer(&self, expr: &Expr) -> Option<i128> {
        match self.get(expr)? {
            Number::Int(value) if expr.ty == Scalar::U64 => Some((value as u64).into()),
            Number::Int(value) => Some(value.into()),
            Number::Float(_) => None,
        }
    }

    /// The bits of `expr` in memory, if it is constant.
    pub fn bits(&self, expr: &Expr) -> Option<u64> {
        Some(to_bits(expr.ty, self.get(expr)?))
    }

    /// Whether `condition` holds, if that is settled before the kernel runs.
    pub fn truth(&self, condition: &Expr) -> Option<bool> {
        self.get(condition).map(Number::is_true)
    }

    /// The value of an expression that must be constant.
    pub fn require(&self, expr: &Expr) -> Evaluated<Number> {
        self.get(expr).ok_or_else(|| {
            let cause = Node::Expr(expr).exprs().find_map(|kind| match kind {
                ExprKind::Const(id) => self.consts[*id].clone()?.err(),
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, b) => {
                    let error =
                        Diagnostic::error(Code::DivideByZero, "a constant expression divides by zero");
                    (self.get(b) == Some(Number::Int(0))).then(|| error.label(&b.span, "this is 0").into())
                }
                _ => None,
            });
            cause.unwrap_or_else(|| error_at(Code::Type, &expr.span, "this must be a constant").into())
        })
    }

    /// The value of a constant integer, which `what` names and which must be in `0..=max`.
    pub fn natural(&self, expr: &Expr, what: &str, max: u32) -> Evaluated<u32> {
        let value = self.require(expr)?;
        match value {
            Number::Int(value) if (0..=i64::from(max)).contains(&value) => Ok(value as u32),
            _ => Err(Diagnostic::error(Code::Type, format!("{what} must be an integer from 0 to {max}"))
                .label(&expr.span, format!("this is {value}"))
                .into()),
        }
    }
}

fn unbound(kernel: &Kernel, name: &Name, placed: &Span) -> Diagnostic {
    let (kernel, text) = (&kernel.name.text, &name.text);
    Diagnostic::error(Code::Unbound, format!("the parameter `{text}` of `{kernel}` has no value"))
        .label(placed, "placed here")
        .label(&name.span, "declared here")
        .help(format!("add `{text}:VALUE` to the bindings, or give the parameter a default"))
}

fn parameter(name: &Name, ty: Scalar, value: Number, given: &Span) -> Evaluated<Number> {
    let kept = convert(ty, Scalar::Xp, value);
    let fits = match (value, kept) {
        (_, Number::Float(kept)) => kept.is_finite(),
        (Number::Float(_), Number::Int(_)) => kept.to_f64() == value.to_f64(),
        (Number::Int(_), Number::Int(_)) => kept == value,
    };
    if fits {
        return Ok(kept);
    }
    let error = does_not_fit(&format!("the parameter `{name}`"), ty, value, given);
    Err(error.label(&name.span, "declared here").into())
}

/// The error for a `value`, which `what` names, that is outside the range of `ty`.
pub fn does_not_fit(what: &str, ty: Scalar, value: Number, span: &Span) -> Box<Diagnostic> {
    error_at(Code::Type, span, format!("{what} is {value}, which does not fit in `{ty}`")).into()
}

/// A number cut to the bits of `ty`.
pub fn to_bits(ty: Scalar, value: Number) -> u64 {
    match value {
        Number::Int(value) if !ty.is_float() => arithmetic::wrap(ty, value as u64),
        _ if ty.is_float() => arithmetic::from_float(ty, value.to_f64()),
        _ => arithmetic::wrap(ty, value.to_f64() as u64),
    }
}

fn from_bits(ty: Scalar, bits: u64) -> Number {
    if ty.is_float() {
        Number::Float(arithmetic::to_float(ty, bits))
    } else {
        Number::Int(arithmetic::to_integer(ty, bits))
    }
}

fn cut(ty: Scalar, value: Number) -> Number {
    from_bits(ty, to_bits(ty, value))
}

/// An unsigned expression that went below zero has wrapped, though one may exceed its type's width.
fn magnitude(ty: Scalar, value: i64) -> i128 {
    if value < 0 && ty != Scalar::Xp { arithmetic::wrap(ty, value as u64).into() } else { value.into() }
}

/// A constant of type `from`, converted to `ty`.
pub fn convert(ty: Scalar, from: Scalar, value: Number) -> Number {
    match value {
        Number::Int(value) if ty.is_float() => cut(ty, Number::Float(magnitude(from, value) as f64)),
        Number::Int(value) => cut(ty, Number::Int(magnitude(from, value) as i64)),
        Number::Float(value) if from == Scalar::Hp && ty.is_float() => {
            cut(ty, Number::Float(rounded(from, value)))
        }
        Number::Float(_) if ty.is_float() => cut(ty, value),
        Number::Float(value) => {
            let [least, most] = [f32::NEG_INFINITY, f32::INFINITY].map(|end| {
                let bits = arithmetic::convert(ty, Scalar::Sp, end.to_bits().into(), Rounding::default());
                magnitude(ty, arithmetic::to_integer(ty, bits))
            });
            Number::Int((value.round_ties_even() as i128).clamp(least, most) as i64)
        }
    }
}

/// The nearest value of the float type `ty`. One that would overflow or vanish is kept, since a later
/// operation may bring it back into range.
fn rounded(ty: Scalar, value: f64) -> f64 {
    let nearest = cut(ty, Number::Float(value)).to_f64();
    if nearest.is_finite() && nearest != 0.0 { nearest } else { value }
}

fn binary(op: BinaryOp, ty: Scalar, a: Number, b: Number) -> Option<Number> {
    use BinaryOp::*;
    let (Number::Int(a), Number::Int(b)) = (a, b) else {
        let (a, b) = (rounded(ty, a.to_f64()), rounded(ty, b.to_f64()));
        let exact = match op {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Remainder => a % b,
            Min => a.min(b),
            Max => a.max(b),
            _ => return Some(compare(op, a, b)),
        };
        return Some(Number::Float(rounded(ty, exact)));
    };
    let count = (b as u64).min(64) as u32;
    let (x, y) = (magnitude(ty, a), magnitude(ty, b));
    Some(Number::Int(match op {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        Divide => x.checked_div(y)? as i64,
        Remainder => x.checked_rem(y)? as i64,
        Min => x.min(y) as i64,
        Max => x.max(y) as i64,
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        ShiftLeft => a.unbounded_shl(count),
        ShiftRight => (x >> count) as i64,
        _ => return Some(compare(op, x, y)),
    }))
}

fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> Number {
    Number::Int(arithmetic::holds(op, a, b).into())
}
