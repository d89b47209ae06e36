//! The machine's arithmetic, compiled for a whole row.

use fearless_simd::Simd;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::VectorOp::{self, *};
use tungsten_ir::kernel::BinaryOp::*;
use tungsten_ir::kernel::Scalar::{self, *};
use tungsten_ir::kernel::UnaryOp;

use super::row::{Aligned, Cells, LANES, Row};
use crate::engine::core::{Formula, specialize};

/// Computes a formula of at most 32 bits in every lane. A division by zero gives 0.
#[repr(u8)]
pub enum Kernel {
    // These cost less than a call would.
    Move,
    AddU32,
    AddSp,
    SubtractSp,
    MultiplySp,
    Call(Function),
}

type Function = Box<dyn Fn([&Cells; 3], &mut Cells) + Send + Sync>;

impl Kernel {
    pub fn new<S: Simd>(simd: S, formula: Formula) -> Kernel {
        let Formula { op, ty } = formula.canonical();
        match (op, ty) {
            (Move, U32 | Xp) => Kernel::Move,
            (Binary(Add), U32) => Kernel::AddU32,
            (Binary(Add), Sp) => Kernel::AddSp,
            (Binary(Subtract), Sp) => Kernel::SubtractSp,
            (Binary(Multiply), Sp) => Kernel::MultiplySp,
            _ => Kernel::Call(select(simd, Formula { op, ty })),
        }
    }

    /// Computes its `formula` in one lane.
    #[inline(always)]
    pub fn run_one(&self, formula: Formula, sources: [u32; 3]) -> u32 {
        match self {
            Kernel::Move => sources[0],
            Kernel::AddU32 => apply_one(Formula { op: Binary(Add), ty: U32 }, sources),
            Kernel::AddSp => apply_one(Formula { op: Binary(Add), ty: Sp }, sources),
            _ => apply_one(formula, sources),
        }
    }

    /// A call leaves its result in the `spare` row.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, sources: [&Cells; 3], spare: &mut Aligned) -> Row<S> {
        macro_rules! inline {
            ($op:ident, $ty:ident) => {{
                let mut result = Aligned::default();
                apply(Formula { op: Binary($op), ty: $ty }, sources, &mut result.0);
                Row::load(simd, &result.0)
            }};
        }
        match self {
            Kernel::Move => Row::load(simd, sources[0]),
            Kernel::AddU32 => inline!(Add, U32),
            Kernel::AddSp => inline!(Add, Sp),
            Kernel::SubtractSp => inline!(Subtract, Sp),
            Kernel::MultiplySp => inline!(Multiply, Sp),
            Kernel::Call(function) => {
                function(sources, &mut spare.0);
                Row::load(simd, &spare.0)
            }
        }
    }
}

/// The code for a formula that is [canonical](Formula::canonical).
fn select<S: Simd>(simd: S, formula @ Formula { op, ty }: Formula) -> Function {
    macro_rules! among {
        ($types:tt, $ops:tt) => {
            specialize!(ty => TY: Scalar = $types { specialize!(op => OP: VectorOp = $ops {
                Some(function(simd, || Formula { op: OP, ty: TY }))
            }) })
        };
    }
    among!(
        [Xp, U32, Sp, Hp],
        [Binary(Add), Binary(Subtract), Binary(Multiply), Binary(Min), Binary(Max), MultiplyAdd]
    )
    .or_else(|| among!([Xp, U32], [Binary(BitAnd), Binary(BitOr), Binary(BitXor), Binary(ShiftLeft)]))
    .or_else(|| among!([Xp, U16, U32], [Binary(ShiftRight), Binary(Divide), Binary(Remainder)]))
    .or_else(|| {
        among!(
            [Xp, Sp],
            [
                Binary(Equal),
                Binary(NotEqual),
                Binary(Less),
                Binary(LessEqual),
                Binary(Greater),
                Binary(GreaterEqual)
            ]
        )
    })
    .or_else(|| among!([Sp], [Binary(Divide), MultiplyThenAdd, Convert(Xp), Convert(Hp)]))
    .or_else(|| among!([Sp], [Unary(UnaryOp::Negate), Convert(U32)]))
    .or_else(|| among!([U32], [Convert(Xp)]))
    .or_else(|| among!([Xp], [Convert(Sp), Convert(U32)]))
    .or_else(|| among!([Hp], [Convert(Sp)]))
    .unwrap_or_else(|| Box::new(move |sources, result| apply(formula, sources, result)))
}

fn function<S: Simd>(simd: S, formula: impl Fn() -> Formula + Send + Sync + 'static) -> Function {
    Box::new(move |sources, result| {
        simd.vectorize(
            #[inline(always)]
            || apply(formula(), sources, result),
        );
    })
}

#[inline(always)]
fn apply_one(formula: Formula, [a, b, c]: [u32; 3]) -> u32 {
    formula.apply([a.into(), b.into(), c.into()], Rounding::NearestEven).unwrap_or(0) as u32
}

#[inline(always)]
fn apply(formula: Formula, [a, b, c]: [&Cells; 3], result: &mut Cells) {
    // A local result cannot overlap the sources, which the host's compiler must know to vectorise the loop.
    let mut values = [0; LANES];
    for lane in 0..LANES {
        values[lane] = apply_one(formula, [a[lane], b[lane], c[lane]]);
    }
    *result = values;
}
