//! One number of any type.

use std::cmp::Ordering;
use std::fmt;

use half::f16;
use tungsten_ir::kernel::Scalar;

use super::decimal::Decimal;
use crate::element::bits_of;

/// A number from a PE or from a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// An integer of any width and sign.
    Integer(i128),
    /// An `hp` or an `sp`.
    Single(f32),
    /// A float of up to 64 bits, from a file.
    Double(f64),
}

impl Value {
    /// The `ty` in `bytes`.
    #[inline]
    pub(crate) fn decode(ty: Scalar, bytes: &[u8]) -> Value {
        let bits = bits_of(bytes);
        match ty {
            Scalar::Xp => Value::Integer((bits as i16).into()),
            Scalar::Hp => Value::Single(f16::from_bits(bits as u16).to_f32()),
            Scalar::Sp => Value::Single(f32::from_bits(bits as u32)),
            _ => Value::Integer(bits.into()),
        }
    }

    /// Reads `12`, `-0x1f`, `0.5`, `1e-3`, `inf` or `nan`, without rounding twice on its way to a `ty`.
    #[inline]
    pub(super) fn parse(text: &str, ty: Scalar) -> Option<Value> {
        if ty == Scalar::Sp
            && let Some(single) = text.parse().ok().filter(|single: &f32| single.is_finite())
        {
            return Some(Value::Single(single));
        }
        if !ty.is_float()
            && let Ok(integer) = text.parse::<i64>()
        {
            return Some(Value::Integer(integer.into()));
        }
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if let Some(digits) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
            let magnitude = i128::from(u64::from_str_radix(digits, 16).ok()?);
            return Some(Value::Integer(if text.starts_with('-') { -magnitude } else { magnitude }));
        }
        let double: f64 = text.parse().ok()?;
        Some(match ty {
            _ if unsigned.starts_with(char::is_alphabetic) => Value::Double(double),
            // Digits that overflow are a number that does not fit, not an infinity.
            _ if double.is_infinite() => Value::Double(f64::MAX.copysign(double)),
            Scalar::Hp => Value::Double(away_from_tie(double, text)),
            _ if double.fract() == 0.0 && !ty.is_float() => whole(double, text),
            _ => Value::Double(double),
        })
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Value::Integer(integer) => integer as f64,
            Value::Single(single) => single.into(),
            Value::Double(double) => double,
        }
    }

    /// Appends it to `bytes` as a `ty`, unless that would change it by more than a float's rounding.
    #[inline]
    pub(super) fn push(self, ty: Scalar, bytes: &mut Vec<u8>) -> Result<(), Unfit> {
        let fits = |rounded: f32| {
            if rounded.is_infinite() && self.to_f64().is_finite() { Err(Unfit::Range) } else { Ok(()) }
        };
        match ty {
            Scalar::Sp => {
                let single =
                    if let Value::Integer(integer) = self { integer as f32 } else { self.to_f64() as f32 };
                bytes.extend(single.to_le_bytes());
                fits(single)
            }
            Scalar::Hp => {
                let half = nearest_half(self.to_f64());
                bytes.extend(half.to_le_bytes());
                fits(half.to_f32())
            }
            _ => {
                let integer = self.integer()?;
                match ty.words() {
                    1 => bytes.extend((integer as u16).to_le_bytes()),
                    2 => bytes.extend((integer as u32).to_le_bytes()),
                    _ => bytes.extend((integer as u64).to_le_bytes()),
                }
                if ty.range().contains(&integer) { Ok(()) } else { Err(Unfit::Range) }
            }
        }
    }

    #[inline]
    fn integer(self) -> Result<i128, Unfit> {
        match self {
            Value::Integer(integer) => Ok(integer),
            float if float.to_f64().fract() == 0.0 => Ok(float.to_f64() as i128),
            _ => Err(Unfit::Fraction),
        }
    }
}

/// Rounds once. `f16::from_f64` may go by way of an `f32`, which can turn a value near a tie into one; an
/// `f32` that is rounded to odd never lands on a tie.
#[inline]
fn nearest_half(double: f64) -> f16 {
    let near = double as f32;
    let odd = match f64::from(near).abs().partial_cmp(&double.abs()) {
        Some(Ordering::Less) => near.to_bits() | 1,
        Some(Ordering::Greater) => (near.to_bits() - 1) | 1,
        Some(Ordering::Equal) | None => near.to_bits(),
    };
    f16::from_f32(f32::from_bits(odd))
}

/// `double`, the nearest to `text`; or, if that is halfway between two `hp` values and the text is not, its
/// neighbour on the text's side.
#[inline]
fn away_from_tie(double: f64, text: &str) -> f64 {
    let magnitude = double.abs();
    let (below, above) = (magnitude.next_down(), magnitude.next_up());
    // A tie has at most 12 significant bits, and no more than 30 decimal digits.
    if double.to_bits() << 23 != 0 || double == 0.0 || nearest_half(below) == nearest_half(above) {
        return double;
    }
    let tie = Decimal::parse(&format!("{magnitude:.30e}"));
    match Decimal::parse(text).zip(tie).map(|(written, tie)| written.compare(&tie)) {
        Some(Ordering::Less) => below.copysign(double),
        Some(Ordering::Greater) => above.copysign(double),
        Some(Ordering::Equal) | None => double,
    }
}

/// The number in `text`, whose nearest `double` is whole. It may have more digits than that holds.
fn whole(double: f64, text: &str) -> Value {
    match Decimal::parse(text) {
        // Any fraction gets the same refusal, which quotes the text.
        Some(exact) if exact.has_fraction() => Value::Double(0.5),
        Some(exact) if let Some(magnitude) = exact.integer() => {
            Value::Integer(if double < 0.0 { -magnitude } else { magnitude })
        }
        _ => Value::Double(double),
    }
}

/// The shortest text that reads back as the same number.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Integer(integer) => match i64::try_from(*integer) {
                Ok(narrow) => narrow.fmt(f),
                Err(_) => integer.fmt(f),
            },
            Value::Single(single) => fmt::Debug::fmt(single, f),
            Value::Double(double) => fmt::Debug::fmt(double, f),
        }
    }
}

/// Why a value is not one of some type.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unfit {
    Range,
    Fraction,
}

impl Unfit {
    /// What to say after the value.
    pub fn cause(self, name: &str, ty: Scalar) -> String {
        let bounds = match (self, ty) {
            (Unfit::Fraction, _) => {
                return format!("is not a whole number, and `{name}` holds `{ty}` values");
            }
            (_, Scalar::Hp) => format!("up to {}", f16::MAX),
            (_, Scalar::Sp) => format!("up to {:e}", f32::MAX),
            _ => format!("from {} to {}", ty.range().start(), ty.range().end()),
        };
        format!("does not fit: `{name}` holds `{ty}` values, {bounds}")
    }
}
