//! What one element of a vector instruction computes.

use tungsten_compile::arithmetic::{self, Rounding};
use tungsten_compile::bytecode::VectorOp;
use tungsten_ir::kernel::{BinaryOp, Scalar};

/// An operation and the type of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Formula {
    pub op: VectorOp,
    pub ty: Scalar,
}

impl Formula {
    /// The type of its sources.
    #[inline(always)]
    pub fn source(self) -> Scalar {
        if let VectorOp::Convert(from) = self.op { from } else { self.ty }
    }

    #[inline(always)]
    pub fn sources(self) -> usize {
        match self.op {
            VectorOp::Move | VectorOp::Convert(_) | VectorOp::Unary(_) => 1,
            VectorOp::Binary(_) => 2,
            VectorOp::MultiplyAdd | VectorOp::MultiplyThenAdd => 3,
        }
    }

    /// The words of the operand at `index`, where 0 is the destination.
    #[inline(always)]
    pub fn words(self, index: usize) -> u32 {
        if index == 0 { self.ty.words() } else { self.source().words() }
    }

    /// Whether every operand is one word.
    #[inline(always)]
    pub fn is_narrow(self) -> bool {
        self.ty.words() == 1 && self.source().words() == 1
    }

    /// The result, or nothing for a division by zero.
    #[inline(always)]
    pub fn apply(self, [a, b, c]: [u64; 3], rounding: Rounding) -> Option<u64> {
        let ty = self.ty;
        Some(match self.op {
            VectorOp::Move => arithmetic::wrap(ty, a),
            VectorOp::Convert(from) => arithmetic::convert(ty, from, a, rounding),
            VectorOp::Unary(op) => arithmetic::unary(op, ty, a),
            VectorOp::Binary(op) => arithmetic::binary(op, ty, a, b)?,
            VectorOp::MultiplyAdd => arithmetic::multiply_add(ty, a, b, c),
            VectorOp::MultiplyThenAdd => {
                arithmetic::binary(BinaryOp::Add, ty, arithmetic::binary(BinaryOp::Multiply, ty, a, b)?, c)?
            }
        })
    }

    /// Whether it can fault.
    pub fn divides_integers(self) -> bool {
        !self.ty.is_float() && matches!(self.op, VectorOp::Binary(BinaryOp::Divide | BinaryOp::Remainder))
    }

    /// A formula that gives the same bits, so that fewer need code of their own.
    #[must_use]
    pub fn canonical(self) -> Formula {
        use BinaryOp::*;
        let ignores_sign = match self.op {
            VectorOp::Move => !matches!(self.ty, Scalar::Bits(_)),
            VectorOp::Binary(Add | Subtract | Multiply | BitAnd | BitOr | BitXor | ShiftLeft)
            | VectorOp::MultiplyAdd
            | VectorOp::MultiplyThenAdd => matches!(self.ty, Scalar::U16 | Scalar::Wv),
            _ => false,
        };
        let ty = if self.ty.words() == 1 { Scalar::Xp } else { Scalar::U32 };
        if ignores_sign { Formula { ty, ..self } } else { self }
    }
}
