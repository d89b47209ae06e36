//! What each operator computes. Constant folding and the simulator both call these.
//!
//! A value is the bits that it has in memory, zero-extended to 64. Everything is inlined, so that a caller
//! which fixes the operator and the type is left with one machine instruction.

use half::f16;
use tungsten_ir::kernel::{BinaryOp, Scalar, UnaryOp};

/// How a float becomes an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, and to the even one of two.
    #[default]
    NearestEven,
    /// Toward plus infinity.
    Up,
    /// Toward minus infinity.
    Down,
    /// Toward zero.
    TowardZero,
}

impl Rounding {
    /// The mode that the low two bits of the floating-point control register select.
    pub fn from_register(word: u16) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][usize::from(word & 3)]
    }
}

/// `bits` cut to the width of `ty`.
#[inline(always)]
pub fn wrap(ty: Scalar, bits: u64) -> u64 {
    bits & (u64::MAX >> (64 - ty.bits()))
}

/// The number that an integer's bits stand for. A `u64` above `i64::MAX` comes out negative.
#[inline(always)]
pub fn to_integer(ty: Scalar, bits: u64) -> i64 {
    if ty == Scalar::Xp { i64::from(bits as i16) } else { wrap(ty, bits) as i64 }
}

/// The number that any value's bits stand for.
#[inline(always)]
pub fn to_float(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Scalar::Hp | Scalar::Sp => single(ty, bits).into(),
        Scalar::U64 => bits as f64,
        _ => to_integer(ty, bits) as f64,
    }
}

/// The `hp` or `sp` nearest to `value`.
#[inline(always)]
pub fn from_float(ty: Scalar, value: f64) -> u64 {
    let nearest = value as f32;
    if ty == Scalar::Sp {
        return from_single(ty, nearest);
    }
    // Rounding to odd first keeps the second rounding from moving a value that the first made a tie.
    let is_exact = f64::from(nearest) == value || !nearest.is_finite();
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    from_single(ty, if is_exact { nearest } else { f32::from_bits(toward_zero | 1) })
}

#[inline(always)]
fn single(ty: Scalar, bits: u64) -> f32 {
    if ty == Scalar::Hp { f16::from_bits(bits as u16).to_f32() } else { f32::from_bits(bits as u32) }
}

/// Every NaN becomes the same one, since hosts and compilers differ in which payload they keep.
#[inline(always)]
fn from_single(ty: Scalar, value: f32) -> u64 {
    let value = if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value };
    if ty == Scalar::Hp { f16::from_f32(value).to_bits().into() } else { value.to_bits().into() }
}

/// `op a`
#[inline(always)]
pub fn unary(op: UnaryOp, ty: Scalar, a: u64) -> u64 {
    match op {
        UnaryOp::Negate if ty.is_float() => a ^ 1 << (ty.bits() - 1),
        UnaryOp::Negate => wrap(ty, a.wrapping_neg()),
        UnaryOp::Complement => wrap(ty, !a),
        UnaryOp::Not => compare(BinaryOp::Equal, ty, a, 0).into(),
    }
}

/// Whether the comparison `a op b` holds.
#[inline(always)]
pub fn compare(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> bool {
    #[inline(always)]
    fn holds<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> bool {
        match op {
            BinaryOp::Equal => a == b,
            BinaryOp::Less => a < b,
            BinaryOp::LessEqual => a <= b,
            BinaryOp::Greater => a > b,
            BinaryOp::GreaterEqual => a >= b,
            _ => a != b,
        }
    }
    match ty {
        Scalar::Hp | Scalar::Sp => holds(op, single(ty, a), single(ty, b)),
        Scalar::Xp => holds(op, a as i16, b as i16),
        _ => holds(op, wrap(ty, a), wrap(ty, b)),
    }
}

/// `a op b`, or nothing for an integer division by zero. A shift's count is read as unsigned, and one
/// of the type's width or more shifts every bit out.
#[inline(always)]
pub fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    use BinaryOp::*;
    let is_true = |value| compare(NotEqual, ty, value, 0);
    Some(match op {
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => compare(op, ty, a, b).into(),
        And => (is_true(a) && is_true(b)).into(),
        Or => (is_true(a) || is_true(b)).into(),
        // A NaN loses to a number, and of two zeros the first is kept.
        Min | Max => {
            let beats = compare(if op == Min { Less } else { Greater }, ty, b, a);
            wrap(ty, if beats || compare(NotEqual, ty, a, a) { b } else { a })
        }
        // `sp` has over twice the digits of `hp`, so rounding an `hp` result twice is harmless.
        Add if ty.is_float() => from_single(ty, single(ty, a) + single(ty, b)),
        Subtract if ty.is_float() => from_single(ty, single(ty, a) - single(ty, b)),
        Multiply if ty.is_float() => from_single(ty, single(ty, a) * single(ty, b)),
        Divide if ty.is_float() => from_single(ty, single(ty, a) / single(ty, b)),
        Remainder if ty.is_float() => from_single(ty, single(ty, a) % single(ty, b)),
        Add => wrap(ty, a.wrapping_add(b)),
        Subtract => wrap(ty, a.wrapping_sub(b)),
        Multiply => wrap(ty, a.wrapping_mul(b)),
        Divide if ty == Scalar::Xp => wrap(ty, to_integer(ty, a).checked_div(to_integer(ty, b))? as u64),
        Remainder if ty == Scalar::Xp => wrap(ty, to_integer(ty, a).checked_rem(to_integer(ty, b))? as u64),
        Divide => wrap(ty, a).checked_div(wrap(ty, b))?,
        Remainder => wrap(ty, a).checked_rem(wrap(ty, b))?,
        BitAnd => wrap(ty, a & b),
        BitOr => wrap(ty, a | b),
        BitXor => wrap(ty, a ^ b),
        ShiftLeft => wrap(ty, a.unbounded_shl(b.min(64) as u32)),
        ShiftRight if ty == Scalar::Xp => wrap(ty, (to_integer(ty, a) >> b.min(63)) as u64),
        ShiftRight => wrap(ty, a).unbounded_shr(b.min(64) as u32),
    })
}

/// `a * b + c`, with one rounding.
#[inline(always)]
pub fn multiply_add(ty: Scalar, a: u64, b: u64, c: u64) -> u64 {
    match ty {
        Scalar::Sp => from_single(ty, single(ty, a).mul_add(single(ty, b), single(ty, c))),
        // A double either holds the result exactly, or drops only bits too small to break a tie.
        Scalar::Hp => from_float(ty, to_float(ty, a) * to_float(ty, b) + to_float(ty, c)),
        _ => wrap(ty, a.wrapping_mul(b).wrapping_add(c)),
    }
}

/// `(ty) a`, where `a` has the type `from`. A float that does not fit an integer type gives the nearest
/// value that does, and a NaN gives 0.
#[inline(always)]
pub fn convert(ty: Scalar, from: Scalar, a: u64, rounding: Rounding) -> u64 {
    match (from.is_float(), ty.is_float()) {
        (false, false) => wrap(ty, to_integer(from, a) as u64),
        (false, true) if from == Scalar::U64 => from_single(ty, a as f32),
        (false, true) => from_single(ty, to_integer(from, a) as f32),
        (true, true) => from_single(ty, single(from, a)),
        (true, false) => {
            let value = single(from, a);
            let whole = match rounding {
                Rounding::NearestEven => value.round_ties_even(),
                Rounding::Up => value.ceil(),
                Rounding::Down => value.floor(),
                Rounding::TowardZero => value.trunc(),
            };
            if ty == Scalar::Xp {
                (whole as i16 as u16).into()
            } else {
                (whole as u64).min(wrap(ty, u64::MAX))
            }
        }
    }
}

/// A value as a user would write it.
pub fn show(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Hp | Scalar::Sp => format!("{:?}", single(ty, bits)),
        Scalar::Wv => format!("{bits:#010x}"),
        Scalar::U64 => bits.to_string(),
        _ => to_integer(ty, bits).to_string(),
    }
}
