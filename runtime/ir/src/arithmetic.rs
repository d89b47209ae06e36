//! What each operator computes. Constant folding and the simulator both call these.
//!
//! A value is the bits that it has in memory, zero-extended to 64. Everything is inlined, so that a caller
//! which fixes the operator and the type is left with one machine instruction.

use half::f16;

use crate::kernel::{BinaryOp, Scalar, UnaryOp};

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

/// The number that is left when `value` is cut to the integer type `ty`.
#[inline(always)]
pub fn cut(ty: Scalar, value: i128) -> i128 {
    if ty == Scalar::Xp { (value as i16).into() } else { wrap(ty, value as u64).into() }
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
    let error = (value - f64::from(nearest)) as f32;
    if ty == Scalar::Hp { narrow_inexact(nearest, error).into() } else { from_single(ty, nearest) }
}

#[inline(always)]
fn single(ty: Scalar, bits: u64) -> f32 {
    if ty == Scalar::Hp { widen(bits as u16) } else { f32::from_bits(bits as u32) }
}

/// Every NaN becomes the same one, since hosts and compilers differ in which payload they keep.
#[inline(always)]
fn from_single(ty: Scalar, value: f32) -> u64 {
    match ty {
        Scalar::Hp => narrow(value).into(),
        _ => if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }.into(),
    }
}

/// The difference between the exponents' biases, in place in an `f32`.
const REBIAS: u32 = (127 - 15) << 23;

// `half` converts one value at a time, behind a test of the host. These two have neither calls nor branches,
// so loops over them become vector instructions.

#[inline(always)]
fn widen(half: u16) -> f32 {
    let (sign, magnitude) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff));
    let subnormal = (magnitude as i32 as f32 / 16_777_216.0).to_bits();
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
    f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { normal })
}

#[inline(always)]
fn narrow(value: f32) -> u16 {
    let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.abs());
    // At 0.5, the last bit of an `f32` is worth 2⁻²⁴, the step between subnormal `hp` values. Adding 0.5
    // therefore rounds to that step.
    let subnormal = (magnitude + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let bits = magnitude.to_bits();
    let normal = (bits.wrapping_sub(REBIAS).wrapping_add(0xfff + (bits >> 13 & 1)) >> 13).min(0x7c00);
    let finite = sign | if magnitude < f16::MIN_POSITIVE.to_f32_const() { subnormal } else { normal };
    (if value.is_nan() { 0x7e00 } else { finite }) as u16
}

/// The `hp` nearest to `near + error`, where `near` is the nearest `sp`. Rounding to odd first keeps the
/// second rounding from moving a value that the first made a tie.
#[inline(always)]
fn narrow_inexact(near: f32, error: f32) -> u16 {
    let is_inexact = error.abs() > 0.0 && near.is_finite();
    let toward_zero = near.to_bits().wrapping_sub((near.to_bits() ^ error.to_bits()) >> 31);
    narrow(if is_inexact { f32::from_bits(toward_zero | 1) } else { near })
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

/// Whether the comparison `a op b` holds between two numbers.
#[inline(always)]
pub fn holds<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> bool {
    match op {
        BinaryOp::Equal => a == b,
        BinaryOp::Less => a < b,
        BinaryOp::LessEqual => a <= b,
        BinaryOp::Greater => a > b,
        BinaryOp::GreaterEqual => a >= b,
        _ => a != b,
    }
}

/// The same between the bits of two values.
#[inline(always)]
pub fn compare(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> bool {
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
        Scalar::Hp => {
            // The product is exact, and Knuth's two-sum gives what the addition dropped.
            let (product, addend) = (single(ty, a) * single(ty, b), single(ty, c));
            let sum = product + addend;
            let added = sum - product;
            narrow_inexact(sum, (product - (sum - added)) + (addend - added)).into()
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn same(ours: u64, theirs: f16) -> bool {
        ours == u64::from(if theirs.is_nan() { f16::NAN } else { theirs }.to_bits())
    }

    #[test]
    fn every_half_widens_exactly_and_its_neighbourhood_narrows_as_ieee_says() {
        for bits in 0..=u16::MAX {
            let (wide, expected) = (widen(bits), f16::from_bits(bits).to_f32());
            assert!(wide.to_bits() == expected.to_bits() || wide.is_nan() && expected.is_nan(), "{bits:#x}");
            let tie = ((f64::from(wide) + f64::from(widen(bits.wrapping_add(1)))) / 2.0) as f32;
            for value in [wide, tie, tie.next_down(), tie.next_up(), wide * 1.0003, wide * 1e9] {
                assert!(same(narrow(value).into(), f16::from_f32(value)), "{value:e}");
            }
        }
    }

    #[test]
    fn a_half_multiply_add_rounds_once() {
        let half = |value: f64| from_float(Scalar::Hp, value);
        // 2049 lies halfway between two halves, and the addend is lost in a single-precision sum.
        let tiny = 2f64.powi(-24);
        for (addend, expected) in [(tiny, 2050.0), (0.0, 2048.0), (-tiny, 2048.0)] {
            assert_eq!(multiply_add(Scalar::Hp, half(3.0), half(683.0), half(addend)), half(expected));
            assert_eq!(multiply_add(Scalar::Hp, half(-3.0), half(683.0), half(-addend)), half(-expected));
            assert_eq!(half(2049.0 + addend), half(expected));
        }
    }
}
