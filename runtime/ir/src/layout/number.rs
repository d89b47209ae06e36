//! Paint's arithmetic.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::{Name, NumberId, ParamId, Select};

/// The values of a layout's parameters, by name.
pub type Parameters = BTreeMap<String, Number>;

/// The value of a parameter or of an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
}

macro_rules! numbers {
    ($($value:ident: $($ty:ty),* => $number:expr;)*) => {$($(
        impl From<$ty> for Number {
            fn from($value: $ty) -> Self {
                $number
            }
        }
    )*)*};
}

numbers! {
    value: bool, i8, u8, i16, u16, i32, u32 => Number::Int(value.into());
    value: i64 => Number::Int(value);
    // Larger values saturate. No size or parameter accepts `i64::MAX`, so they are still refused.
    value: isize, usize, u64 => Number::Int(value.try_into().unwrap_or(i64::MAX));
    value: f32 => Number::Float(value.into());
    value: f64 => Number::Float(value);
}

impl Number {
    /// Whether it holds as a condition.
    pub fn is_true(self) -> bool {
        self.to_f64() != 0.0
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl FromStr for Number {
    type Err = String;

    /// Reads `12`, `-3`, `0x1f`, `0.5` or `1e-3`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |hex| (16, hex));
        if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
            let value = i64::from_str_radix(&format!("{sign}{digits}"), radix);
            return value.map(Number::Int).map_err(|_| format!("`{text}` does not fit in 64 bits"));
        }
        let float = text.parse().ok().filter(|value: &f64| value.is_finite());
        float.map(Number::Float).ok_or_else(|| format!("`{text}` is not a number"))
    }
}

/// The declared type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    /// `i64`.
    Int,
    /// `f64`.
    Float,
}

/// How a number is made.
#[derive(Clone, Debug, PartialEq)]
pub enum NumberOp {
    /// A literal.
    Literal(Number),
    /// A parameter.
    Param(ParamId),
    /// `-a`.
    Negate(NumberId),
    /// `a op b`. It computes in floats if either side is one.
    Binary(Operator, NumberId, NumberId),
    /// `setif`.
    Select(Select<NumberId>),
    /// `range(lo hi)`: an index, which has a value in the bindings of an `arrayplace` along it.
    Range(NumberId, NumberId),
    /// `@name`: in the bindings of `code`, the value that an enclosing `arrayplace` gives `name`.
    /// Unless one does, `@left` and `@bottom` are where the bound region starts in the finished layout.
    Placed(Name),
}

impl NumberOp {
    /// The numbers that this one is computed from.
    pub fn operands(&self) -> Vec<NumberId> {
        match *self {
            NumberOp::Literal(_) | NumberOp::Param(_) | NumberOp::Placed(_) => Vec::new(),
            NumberOp::Negate(operand) => vec![operand],
            NumberOp::Binary(_, left, right) | NumberOp::Range(left, right) => vec![left, right],
            NumberOp::Select(select) => vec![select.condition, select.then, select.otherwise],
        }
    }
}

/// A binary operator. Comparisons and logic give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "`symbol` spells each one")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// `/`: rounds down if both sides are integers.
    Divide,
    /// `//` and `idiv`: always rounds down to an integer.
    DivideDown,
    /// `%` and `mod`: has the divisor's sign.
    Modulo,
    Min,
    Max,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
}

impl Operator {
    /// How Paint writes it.
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%", "min", "max", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]
            [self as usize]
    }
}
