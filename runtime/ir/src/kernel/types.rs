//! Types.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Expr, Name, RecordId};

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// Signed, 16 bits.
    Xp,
    /// Unsigned, 16 bits.
    U16,
    /// Unsigned, 32 bits.
    U32,
    /// Unsigned, 64 bits.
    U64,
    /// IEEE binary16.
    Hp,
    /// IEEE binary32.
    Sp,
    /// A raw wavelet. It computes like a `u32`.
    Wv,
    /// `u1` to `u31`, but not `u16`. It wraps at its own width, and is stored in one or two words.
    Bits(u8),
}

impl Scalar {
    /// The bits that carry its value.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Xp | Scalar::U16 | Scalar::Hp => 16,
            Scalar::U32 | Scalar::Sp | Scalar::Wv => 32,
            Scalar::U64 => 64,
            Scalar::Bits(bits) => bits.into(),
        }
    }

    /// The 16-bit words that it takes in memory.
    #[inline]
    pub fn words(self) -> u32 {
        self.bits().div_ceil(16)
    }

    /// The numbers that an integer type holds.
    pub fn range(self) -> RangeInclusive<i128> {
        if self == Scalar::Xp { -0x8000..=0x7fff } else { 0..=(1 << self.bits()) - 1 }
    }

    /// Whether it is `hp` or `sp`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Hp | Scalar::Sp)
    }

    /// The type that an operator on the two computes in: float beats integer, wider beats narrower,
    /// and unsigned wins a tie.
    #[must_use]
    pub fn common(self, other: Scalar) -> Scalar {
        let rank = |ty: Scalar| (ty.is_float(), ty.bits(), ty != Scalar::Xp && ty != Scalar::Wv);
        if rank(other) > rank(self) { other } else { self }
    }

    /// The type that Tungsten calls `name`.
    pub fn from_name(name: &str) -> Option<Scalar> {
        Some(match name {
            "xp" => Scalar::Xp,
            "u16" => Scalar::U16,
            "u32" => Scalar::U32,
            "u64" => Scalar::U64,
            "hp" => Scalar::Hp,
            "sp" => Scalar::Sp,
            "wv" => Scalar::Wv,
            _ => {
                let digits = name.strip_prefix('u').filter(|digits| !digits.starts_with(['0', '+']))?;
                Scalar::Bits(digits.parse().ok().filter(|&bits| bits < 32)?)
            }
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Xp => f.write_str("xp"),
            Scalar::Hp => f.write_str("hp"),
            Scalar::Sp => f.write_str("sp"),
            Scalar::Wv => f.write_str("wv"),
            unsigned => write!(f, "u{}", unsigned.bits()),
        }
    }
}

/// The type of a variable or a member.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// One value.
    Scalar(Scalar),
    /// One dimension of an array; further ones are in `element`.
    Array(Box<Array>),
    /// A struct or a union.
    Record(RecordId),
}

impl Type {
    /// An array whose dimension has no name.
    pub fn array(len: Option<Expr>, element: Type) -> Type {
        Type::Array(Box::new(Array { dimension: None, len, element }))
    }
}

/// One dimension of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The dimension's name, if it was given one.
    pub dimension: Option<String>,
    /// A constant expression. An argument may leave it out, and then takes its caller's.
    pub len: Option<Expr>,
    /// What it holds.
    pub element: Type,
}

/// A struct or a union. Values of two words or more start at even addresses.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its tag or `typedef` name, if it has one.
    pub name: Option<Name>,
    /// Whether its members overlap.
    pub is_union: bool,
    /// Its members.
    pub fields: Vec<Field>,
}

impl Record {
    /// `struct` or `union`.
    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }
}

/// A member of a [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name. An anonymous struct or union has none, and lends its members to its parent.
    pub name: Option<Name>,
    /// Its type.
    pub ty: Type,
}
