//! Expressions and places.

use super::{ConstId, FifoId, FunctionId, IndexId, ParamId, Scalar, SocketId, StreamId, VarId, WalkId};
use crate::Span;

/// A typed expression. Operands are evaluated from left to right.
///
/// One made only of literals, parameters and constants is *constant*. An integer one is computed in 64 bits,
/// and is cut to its type only by a conversion or where it meets a run-time value.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// The type of the result.
    pub ty: Scalar,
    /// Its text.
    pub span: Span,
}

impl Expr {
    /// The same number as a `ty`.
    #[must_use]
    pub fn converted(self, ty: Scalar) -> Expr {
        if self.ty == ty {
            self
        } else {
            Expr { span: self.span.clone(), kind: ExprKind::Convert(Box::new(self)), ty }
        }
    }
}

/// What an expression computes.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// An integer literal of an integer type.
    Int(i64),
    /// A finite literal of a float type.
    Float(f64),
    /// A parameter.
    Param(ParamId),
    /// A constant.
    Const(ConstId),
    /// The counter of an enclosing loop.
    Index(IndexId),
    /// The value in a scalar place.
    Load(Place),
    /// The next value of a source, read as this expression's type. A FIFO or a walk gives its own type.
    Receive(Endpoint),
    /// An operator on one value. `!` gives an `xp`; the others keep the type.
    Unary(UnaryOp, Box<Expr>),
    /// An operator on two values; see [`BinaryOp`] for the types.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`. Only one side is evaluated. The condition has any type.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The same number in this expression's type.
    Convert(Box<Expr>),
    /// The same bits in this expression's type, which has as many words.
    Bitcast(Box<Expr>),
    /// `{low, high}`, a `wv` from the bits of two one-word values.
    Halves(Box<Expr>, Box<Expr>),
    /// A call of a function that returns a value.
    Call(Call),
    /// `array.base`, the word address of a place, as an `xp`.
    Base(Place),
    /// A socket or a walk as a `u64` that can be bound to a stream.
    Descriptor(Endpoint),
}

/// Something read or written as `name[]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// A socket.
    Socket(SocketId),
    /// A FIFO.
    Fifo(FifoId),
    /// A walk.
    Walk(WalkId),
    /// A stream, which can only be read.
    Stream(StreamId),
}

/// An operator on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `~`
    Complement,
    /// `!`
    Not,
}

impl UnaryOp {
    /// How it is written.
    pub fn symbol(self) -> &'static str {
        ["-", "~", "!"][self as usize]
    }
}

/// An operator on two values.
///
/// Both sides have one type, which is the result's too, except that a comparison gives an `xp` 0 or 1,
/// a shift's count may be any integer, and `&&` and `||` take any two types and give an `xp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is C's operator of that name")]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
}

impl BinaryOp {
    /// The operators that stand between their operands, from the loosest to the tightest, as in C.
    const LEVELS: [&[BinaryOp]; 10] = [
        &[Self::Or],
        &[Self::And],
        &[Self::BitOr],
        &[Self::BitXor],
        &[Self::BitAnd],
        &[Self::Equal, Self::NotEqual],
        &[Self::Less, Self::LessEqual, Self::Greater, Self::GreaterEqual],
        &[Self::ShiftLeft, Self::ShiftRight],
        &[Self::Add, Self::Subtract],
        &[Self::Multiply, Self::Divide, Self::Remainder],
    ];

    /// Each operator but `min` and `max`, and how tightly it binds, from 1 to 10.
    pub fn infix() -> impl Iterator<Item = (BinaryOp, u8)> {
        Self::LEVELS.into_iter().zip(1..).flat_map(|(ops, level)| ops.iter().map(move |&op| (op, level)))
    }

    /// Whether it is one of the six comparisons.
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    /// Whether it works on bits and not on numbers: `&`, `|`, `^` and the shifts.
    pub fn is_bitwise(self) -> bool {
        use BinaryOp::*;
        matches!(self, BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight)
    }

    /// Whether it is `<<` or `>>`.
    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::ShiftLeft | BinaryOp::ShiftRight)
    }

    /// Whether it is `&&` or `||`.
    pub fn is_logical(self) -> bool {
        matches!(self, BinaryOp::And | BinaryOp::Or)
    }

    /// How it is written.
    pub fn symbol(self) -> &'static str {
        [
            "+", "-", "*", "/", "%", "min", "max", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">",
            ">=", "&&", "||",
        ][self as usize]
    }
}

/// A call.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What is called.
    pub function: FunctionId,
    /// One for each of its formals.
    pub arguments: Vec<Argument>,
}

/// An argument, as a caller passes it.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A scalar of the formal's type.
    Value(Expr),
    /// An aggregate. One element may stand for an array of length 1.
    Reference(Place),
    /// `array[start..end]`, as its first element and its length. That is an `xp` without side effects, whose
    /// value must be known once the call is inlined.
    Slice(Place, Expr),
    /// A socket.
    Socket(SocketId),
}

impl Argument {
    /// What is passed by reference: of a slice, its first element.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Argument::Reference(place) | Argument::Slice(place, _) => Some(place),
            Argument::Value(_) | Argument::Socket(_) => None,
        }
    }
}

/// A variable, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The variable.
    pub var: VarId,
    /// The way from it to the part.
    pub path: Vec<Step>,
    /// Its text.
    pub span: Span,
}

impl Place {
    /// All of `var`.
    pub fn whole(var: VarId, span: &Span) -> Place {
        Place { var, path: Vec::new(), span: span.clone() }
    }
}

/// One step into an aggregate.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `[index]`, of any integer type.
    Index(Expr),
    /// The member at this position among its record's fields.
    Field(usize),
}
