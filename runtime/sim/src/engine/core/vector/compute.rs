//! The values of many elements, computed with the host's vector instructions.

use multiversion::multiversion;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::VectorOp::{self, *};
use tungsten_ir::kernel::BinaryOp::*;
use tungsten_ir::kernel::Scalar::{self, *};

use super::formula::Formula;
use super::window::{Lane, Strip};
use super::{OPERANDS, Plan};
use crate::engine::core::code::specialize;
use crate::engine::core::memory::{Memory, read, write};

/// Computes a strip, given the PE's memory and the rings in which its queues' lanes lie.
pub type Kernel = fn(&Plan, &Strip, &mut Memory<'_>, &mut [u8]);

/// The most elements that are computed side by side.
const BLOCK: usize = 16;

pub fn select(formula: Formula) -> Kernel {
    let Formula { op, ty } = formula.canonical();
    macro_rules! among {
        ($types:tt, $ops:tt) => {
            specialize!(ty => TY: Scalar = $types { specialize!(op => OP: VectorOp = $ops {
                Some::<Kernel>(|_, strip, memory, rings| in_blocks(|| Formula { op: OP, ty: TY }, strip, memory, rings))
            }) })
        };
    }
    among!([Xp, U32], [Move, Binary(BitAnd), Binary(BitOr), Binary(BitXor)])
        .or(among!(
            [Xp, U32, Sp, Hp],
            [Binary(Add), Binary(Subtract), Binary(Multiply), Binary(Max), MultiplyAdd]
        ))
        .or(among!([Sp], [Binary(Min), Binary(Divide), MultiplyThenAdd]))
        .unwrap_or(|plan, strip, memory, rings| {
            let mut spaces = Spaces::new(strip, memory, rings);
            for row in 0..strip.rows {
                spaces.one_by_one(plan.formula, &strip.row(row), 0, strip.len);
            }
        })
}

impl Strip {
    #[inline(always)]
    fn row(&self, row: u32) -> [Lane; OPERANDS] {
        let mut lanes = self.lanes;
        for lane in &mut lanes {
            lane.at += lane.pitch * row as i32;
        }
        lanes
    }

    /// Whether every operand is dense or constant, and no element reads what another of its block writes
    /// before it.
    #[inline(always)]
    fn is_parallel(&self, formula: Formula) -> bool {
        let (to, words) = (self.lanes[0], formula.ty.words() as i32);
        let mut is_parallel = to.stride == words;
        for index in 1..formula.sources() + 1 {
            let source = self.lanes[index];
            let keeps_clear = || {
                (source.stride, source.pitch) == (words, to.pitch)
                    && (source.at >= to.at || to.at - source.at >= words * BLOCK as i32)
            };
            let is_apart = || {
                let (read, written) = (source.extent(self.len, self.rows), to.extent(self.len, self.rows));
                read.1 + i64::from(words) <= written.0 || written.1 + i64::from(words) <= read.0
            };
            is_parallel &= (source.stride == words || source.stride == 0)
                && (self.queues & (1 | 1 << index) != 0 || keeps_clear() || is_apart());
        }
        is_parallel
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi2"))]
fn in_blocks<F: Fn() -> Formula>(formula: F, strip: &Strip, memory: &mut Memory<'_>, rings: &mut [u8]) {
    let (formula, len) = (formula(), strip.len);
    let mut spaces = Spaces::new(strip, memory, rings);
    let in_blocks = if len >= BLOCK as u32 / 2 && strip.is_parallel(formula) { len } else { 0 };
    for row in 0..strip.rows {
        let (lanes, mut done) = (strip.row(row), 0);
        while done + BLOCK as u32 <= in_blocks {
            spaces.side_by_side::<BLOCK>(formula, &lanes, done);
            done += BLOCK as u32;
        }
        if done + BLOCK as u32 / 2 <= in_blocks {
            spaces.side_by_side::<{ BLOCK / 2 }>(formula, &lanes, done);
            done += BLOCK as u32 / 2;
        }
        spaces.one_by_one(formula, &lanes, done, len);
    }
}

/// The two places where operands lie.
struct Spaces<'a> {
    memory: &'a mut [u8],
    rings: &'a mut [u8],
    /// One bit for each operand that lies in the rings.
    queues: u8,
    rounding: Rounding,
}

impl<'a> Spaces<'a> {
    #[inline(always)]
    fn new(strip: &Strip, memory: &'a mut Memory<'_>, rings: &'a mut [u8]) -> Self {
        Spaces { memory: &mut memory.bytes[..], rings, queues: strip.queues, rounding: memory.rounding }
    }

    #[inline(always)]
    fn source(&self, index: usize) -> &[u8] {
        if self.queues >> index & 1 == 0 { self.memory } else { self.rings }
    }

    #[inline(always)]
    fn destination(&mut self) -> &mut [u8] {
        if self.queues & 1 == 0 { self.memory } else { self.rings }
    }

    /// Computes `N` elements from `first`. All operands have one width.
    #[inline(always)]
    fn side_by_side<const N: usize>(&mut self, formula: Formula, lanes: &[Lane; OPERANDS], first: u32) {
        let (words, rounding) = (formula.ty.words(), self.rounding);
        let block = |lane: Lane| {
            let start = 2 * (lane.at as u32 + first * words) as usize;
            start..start + 2 * N * words as usize
        };
        let mut sources = [[0; N]; OPERANDS - 1];
        for (index, values) in sources.iter_mut().enumerate() {
            if index >= formula.sources() {
                break;
            }
            let (lane, bytes) = (lanes[index + 1], self.source(index + 1));
            if lane.stride == 0 {
                *values = [read(bytes, lane.element(0), words) as u32; N];
            } else {
                let bytes = &bytes[block(lane)];
                for (element, value) in values.iter_mut().enumerate() {
                    *value = read(bytes, element * words as usize, words) as u32;
                }
            }
        }
        let ([a, b, c], bytes) = (sources, &mut self.destination()[block(lanes[0])]);
        for element in 0..N {
            let value = formula.apply([a[element].into(), b[element].into(), c[element].into()], rounding);
            write(bytes, element * words as usize, words, value.unwrap_or(0));
        }
    }

    #[inline(always)]
    fn one_by_one(&mut self, formula: Formula, lanes: &[Lane; OPERANDS], first: u32, end: u32) {
        for element in first..end {
            let mut values = [0; OPERANDS - 1];
            for index in 0..formula.sources() {
                values[index] =
                    read(self.source(index + 1), lanes[index + 1].element(element), formula.source().words());
            }
            let value = formula.apply(values, self.rounding).unwrap_or(0);
            write(self.destination(), lanes[0].element(element), formula.ty.words(), value);
        }
    }
}
