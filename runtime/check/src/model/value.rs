//! Words and values that may be unknown, and the ranges of what is computed from them.

use tungsten_ir::arithmetic::{self, Rounding};
use tungsten_ir::kernel::{BinaryOp, Scalar, UnaryOp};
use tungsten_ir::{Id, id};

id! {
    /// A value that is not known but has an identity, so that all who hold it decide alike.
    pub(crate) TermId;
}

/// Sixteen bits of memory or of a wavelet: known, one word of a term, or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word(u32);

impl Word {
    pub const ZERO: Word = Word(0);
    /// A value that nothing else is known to equal.
    pub const UNKNOWN: Word = Word(u32::MAX);
    /// The same, in a variable that still holds what the host put there.
    pub const HOST: Word = Word(u32::MAX - 1);
    const FIRST_PART: u32 = 1 << 16;

    #[inline(always)]
    pub fn of(bits: u16) -> Word {
        Word(bits.into())
    }

    /// Word `index` of `term`, counted from the lowest.
    pub fn part(term: TermId, index: u32) -> Word {
        Word(Self::FIRST_PART + 4 * term.index() as u32 + index)
    }

    #[inline(always)]
    pub fn known(self) -> Option<u16> {
        if self.0 < Self::FIRST_PART { Some(self.0 as u16) } else { None }
    }

    pub fn is_anonymous(self) -> bool {
        self.0 >= Self::HOST.0
    }

    pub fn as_part(self) -> Option<(TermId, u32)> {
        if self.0 < Self::FIRST_PART || self.0 >= Self::HOST.0 {
            return None;
        }
        Some((TermId::new((self.0 - Self::FIRST_PART) as usize / 4), self.0 % 4))
    }
}

/// The words of a value, lowest first. Those beyond its type are zero.
pub(crate) type Bits = [Word; 4];

pub(crate) fn known_bits(bits: &Bits) -> Option<u64> {
    let [a, b, c, d] = *bits;
    if (a.0 | b.0 | c.0 | d.0) >= Word::FIRST_PART {
        return None;
    }
    Some(a.0 as u64 | (b.0 as u64) << 16 | (c.0 as u64) << 32 | (d.0 as u64) << 48)
}

pub(crate) fn bits_of(value: u64) -> Bits {
    [
        Word::of(value as u16),
        Word::of((value >> 16) as u16),
        Word::of((value >> 32) as u16),
        Word::of((value >> 48) as u16),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    /// The bits that it has in memory.
    Known(u64),
    Term(TermId),
    Unknown,
}

/// What a term computes from up to three operands. Each names the type of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Unary(UnaryOp, Scalar),
    Binary(BinaryOp, Scalar),
    MultiplyAdd(Scalar),
    /// The same number in the term's type, rounded to nearest.
    Convert(Scalar),
    /// The bits from this word on, in the term's type.
    Extract(Scalar, u8),
    /// The words of the first operand, then those of the second.
    Concatenate(Scalar),
}

impl Function {
    pub fn operand_type(self) -> Scalar {
        let (Function::Unary(_, ty)
        | Function::Binary(_, ty)
        | Function::MultiplyAdd(ty)
        | Function::Convert(ty)
        | Function::Extract(ty, _)
        | Function::Concatenate(ty)) = self;
        ty
    }

    /// The result, of type `ty`, or nothing for an integer division by zero.
    pub fn apply(self, ty: Scalar, [a, b, c]: [u64; 3]) -> Option<u64> {
        Some(match self {
            Function::Unary(op, ty) => arithmetic::unary(op, ty, a),
            Function::Binary(op, ty) => arithmetic::binary(op, ty, a, b)?,
            Function::MultiplyAdd(ty) => arithmetic::multiply_add(ty, a, b, c),
            Function::Convert(from) => arithmetic::convert(ty, from, a, Rounding::NearestEven),
            Function::Extract(_, word) => arithmetic::wrap(ty, a >> (16 * word)),
            Function::Concatenate(half) => a | b << half.bits(),
        })
    }

    /// A range that holds the result, of type `ty`, for all operands in theirs.
    pub fn range(self, ty: Scalar, [a, b, _]: [Interval; 3]) -> Interval {
        let exact = match self {
            Function::Extract(_, word) => Some(Interval::new(a.least >> (16 * word), a.most >> (16 * word))),
            Function::Concatenate(half) => {
                Some(Interval::new(a.least + (b.least << half.bits()), a.most + (b.most << half.bits())))
            }
            Function::Binary(op, of) if op.is_comparison() => {
                let outcome = if of.is_float() { None } else { compare(op, a, b) };
                Some(outcome.map_or(Interval::new(0, 1), |holds| Interval::exactly(holds.into())))
            }
            _ if ty.is_float() || self.operand_type().is_float() => None,
            Function::Convert(_) => Some(a),
            Function::Unary(UnaryOp::Negate, _) => Some(Interval::new(-a.most, -a.least)),
            Function::Unary(UnaryOp::Complement, _) => Some(Interval::new(!a.most, !a.least)),
            Function::Unary(UnaryOp::Not, _) => Some(Interval::new(0, 1)),
            Function::Binary(op, _) => binary_range(op, a, b),
            Function::MultiplyAdd(_) => None,
        };
        exact.and_then(|exact| exact.wrapped(ty)).unwrap_or(Interval::of_type(ty))
    }
}

/// The outcome of `<` or `==` between integers, if their ranges settle it.
fn compare(op: BinaryOp, a: Interval, b: Interval) -> Option<bool> {
    match op {
        BinaryOp::Less if a.most < b.least => Some(true),
        BinaryOp::Less if a.least >= b.most => Some(false),
        BinaryOp::Equal if a.most < b.least || b.most < a.least => Some(false),
        _ => None,
    }
}

/// The range of `a op b` before it wraps.
fn binary_range(op: BinaryOp, a: Interval, b: Interval) -> Option<Interval> {
    let product = |b: Interval| {
        let corners = [(a.least, b.least), (a.least, b.most), (a.most, b.least), (a.most, b.most)];
        let products: Vec<i128> =
            corners.into_iter().map(|(a, b)| a.checked_mul(b)).collect::<Option<_>>()?;
        Some(Interval::new(*products.iter().min()?, *products.iter().max()?))
    };
    let (count, divisor) = (b.only().filter(|count| (0..64).contains(count)), b.only().filter(|&b| b > 0));
    Some(match op {
        BinaryOp::Add => Interval::new(a.least + b.least, a.most + b.most),
        BinaryOp::Subtract => Interval::new(a.least - b.most, a.most - b.least),
        BinaryOp::Multiply => product(b)?,
        BinaryOp::ShiftLeft => product(Interval::exactly(1 << count?))?,
        BinaryOp::ShiftRight => Interval::new(a.least >> count?, a.most >> count?),
        BinaryOp::Divide => Interval::new(a.least / divisor?, a.most / divisor?),
        BinaryOp::Remainder => {
            Interval::new(a.least.min(0).max(1 - divisor?), a.most.max(0).min(divisor? - 1))
        }
        BinaryOp::Min => Interval::new(a.least.min(b.least), a.most.min(b.most)),
        BinaryOp::Max => Interval::new(a.least.max(b.least), a.most.max(b.most)),
        BinaryOp::BitAnd => {
            Interval::new(0, [a, b].into_iter().filter(|one| one.least >= 0).map(|one| one.most).min()?)
        }
        BinaryOp::BitOr | BinaryOp::BitXor if a.least >= 0 && b.least >= 0 => {
            let all_ones = (a.most.max(b.most) as u128 + 1).next_power_of_two() as i128 - 1;
            let least = if op == BinaryOp::BitOr { a.least.max(b.least) } else { 0 };
            Interval::new(least, all_ones.min(a.most + b.most))
        }
        _ => return None,
    })
}

/// The integers from `least` to `most`. For a float these are its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub least: i128,
    pub most: i128,
}

impl Interval {
    pub fn new(least: i128, most: i128) -> Interval {
        Interval { least, most }
    }

    pub fn exactly(number: i128) -> Interval {
        Interval::new(number, number)
    }

    pub fn of_type(ty: Scalar) -> Interval {
        let least = if ty == Scalar::Xp { i16::MIN.into() } else { 0 };
        Interval::new(least, least + (1 << ty.bits()) - 1)
    }

    /// The one number that `bits` stand for as a `ty`.
    pub fn of_bits(ty: Scalar, bits: u64) -> Interval {
        Interval::exactly(arithmetic::cut(ty, bits.into()))
    }

    pub fn at_least(least: i128) -> Interval {
        Interval::new(least, i128::MAX)
    }

    pub fn at_most(most: i128) -> Interval {
        Interval::new(i128::MIN, most)
    }

    pub fn only(self) -> Option<i128> {
        if self.least == self.most { Some(self.least) } else { None }
    }

    pub fn is_empty(self) -> bool {
        self.least > self.most
    }

    pub fn intersection(self, other: Interval) -> Interval {
        Interval::new(self.least.max(other.least), self.most.min(other.most))
    }

    pub fn shifted(self, by: i128) -> Interval {
        Interval::new(self.least + by, self.most + by)
    }

    /// The same numbers cut to `ty`, if they stay consecutive.
    pub fn wrapped(self, ty: Scalar) -> Option<Interval> {
        let all = Interval::of_type(ty);
        let least = (self.least - all.least).rem_euclid(1 << ty.bits()) + all.least;
        let most = least.checked_add(self.most.checked_sub(self.least)?)?;
        (most <= all.most).then_some(Interval::new(least, most))
    }
}
