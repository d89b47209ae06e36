//! The values of many elements, computed with the host's vector instructions.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::VectorOp::{self, *};
use tungsten_ir::kernel::BinaryOp::*;
use tungsten_ir::kernel::Scalar::{self, *};

use super::formula::Formula;
use super::window::{Strided, Strip};
use super::{OPERANDS, Plan};
use crate::engine::core::code::specialize;
use crate::engine::core::memory::{Memory, REACH, read, write};

/// Computes a strip, given the PE's memory and the rings in which its queues' operands lie.
type Kernel = fn(&Plan, &Strip, &mut Memory<'_>, &mut [u8]);

/// The code for one formula.
#[derive(Clone, Copy)]
pub struct Kernels {
    /// For short rows, where every host instruction before the first element counts.
    short: Kernel,
    long: Kernel,
    /// The same for a strip that is known to be [parallel](Strip::is_parallel).
    parallel: Kernel,
    /// The one for the instruction's opening strip.
    pub opening: Kernel,
}

impl Kernels {
    #[inline(always)]
    fn for_shape(&self, strip: &Strip) -> Kernel {
        if strip.is_short() { self.short } else { self.long }
    }

    pub(super) fn open_with(&mut self, formula: Formula, strip: &Strip) {
        self.opening =
            if !strip.is_short() && strip.is_parallel(formula) { self.parallel } else { self.short };
    }
}

/// The most elements that are computed side by side.
const BLOCK: usize = 16;

impl Plan {
    #[inline(always)]
    pub(super) fn compute(&self, strip: &Strip, memory: &mut Memory<'_>, rings: &mut [u8]) {
        self.compute.for_shape(strip)(self, strip, memory, rings);
    }
}

pub fn select(formula: Formula) -> Kernels {
    let Formula { op, ty } = formula.canonical();
    macro_rules! among {
        ($types:tt, $ops:tt) => {
            specialize!(ty => TY: Scalar = $types { specialize!(op => OP: VectorOp = $ops {
                let short: Kernel = |_, strip, memory, rings| in_order(|| Formula { op: OP, ty: TY }, strip, memory, rings);
                Some(Kernels {
                    short,
                    long: |plan, strip, memory, rings| match strip.is_parallel(Formula { op: OP, ty: TY }) {
                        true => (plan.compute.parallel)(plan, strip, memory, rings),
                        false => (plan.compute.short)(plan, strip, memory, rings),
                    },
                    parallel: |_, strip, memory, rings| in_blocks(|| Formula { op: OP, ty: TY }, strip, memory, rings),
                    opening: short,
                })
            }) })
        };
    }
    let any: Kernel = |plan, strip, memory, rings| any_formula(plan.formula, strip, memory, rings);
    among!([Xp, U32], [Move, Binary(BitAnd), Binary(BitOr), Binary(BitXor)])
        .or(among!(
            [Xp, U32, Sp, Hp],
            [Binary(Add), Binary(Subtract), Binary(Multiply), Binary(Max), MultiplyAdd]
        ))
        .or(among!([Sp], [Binary(Min), Binary(Divide), MultiplyThenAdd]))
        .unwrap_or(Kernels { short: any, long: any, parallel: any, opening: any })
}

impl Strip {
    #[inline(always)]
    fn is_short(&self) -> bool {
        self.len < BLOCK as u32 / 4 || self.len * self.rows < BLOCK as u32 / 2
    }

    #[inline(always)]
    fn row(&self, row: u32) -> [Strided; OPERANDS] {
        let mut operands = self.operands;
        for strided in &mut operands {
            strided.at += strided.pitch * row as i32;
        }
        operands
    }

    /// Whether every operand is dense or constant, and no element reads what another of its block writes
    /// before it.
    #[inline(always)]
    fn is_parallel(&self, formula: Formula) -> bool {
        let (to, words) = (self.operands[0], formula.ty.words() as i32);
        let mut is_parallel = to.stride == words;
        for index in 1..formula.sources() + 1 {
            let source = self.operands[index];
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

/// It also serves x86-64 hosts without AVX2. They are too rare to be worth compiling each formula a second time.
#[inline(never)]
fn any_formula(formula: Formula, strip: &Strip, memory: &mut Memory<'_>, rings: &mut [u8]) {
    Spaces::new(strip, memory, rings).rows(formula, strip);
}

#[multiversion(targets("x86_64+avx2+fma+bmi2"))]
fn in_order<F: Fn() -> Formula>(formula: F, strip: &Strip, memory: &mut Memory<'_>, rings: &mut [u8]) {
    if target_cfg_f!(all(target_arch = "x86_64", not(target_feature = "avx2"))) {
        return any_formula(formula(), strip, memory, rings);
    }
    Spaces::new(strip, memory, rings).rows(formula(), strip);
}

#[multiversion(targets("x86_64+avx2+fma+bmi2"))]
fn in_blocks<F: Fn() -> Formula>(formula: F, strip: &Strip, memory: &mut Memory<'_>, rings: &mut [u8]) {
    if target_cfg_f!(all(target_arch = "x86_64", not(target_feature = "avx2"))) {
        return any_formula(formula(), strip, memory, rings);
    }
    let (formula, len) = (formula(), strip.len);
    let mut spaces = Spaces::new(strip, memory, rings);
    // Small tiles have rows so short that choosing among the blocks would take longer than computing them.
    if len == BLOCK as u32 / 4 {
        for row in 0..strip.rows {
            spaces.side_by_side::<{ BLOCK / 4 }>(formula, &strip.row(row), 0);
        }
        return;
    }
    for row in 0..strip.rows {
        let (operands, mut done) = (strip.row(row), 0);
        while done + BLOCK as u32 <= len {
            spaces.side_by_side::<BLOCK>(formula, &operands, done);
            done += BLOCK as u32;
        }
        if done + BLOCK as u32 / 2 <= len {
            spaces.side_by_side::<{ BLOCK / 2 }>(formula, &operands, done);
            done += BLOCK as u32 / 2;
        }
        if done + BLOCK as u32 / 4 <= len {
            spaces.side_by_side::<{ BLOCK / 4 }>(formula, &operands, done);
            done += BLOCK as u32 / 4;
        }
        if done < len {
            spaces.one_by_one(
                formula,
                operands.map(|strided| Strided { at: strided.element(done) as i32, ..strided }),
                len - done,
            );
        }
    }
}

/// The two places where operands lie.
struct Spaces<'a> {
    memory: &'a mut [u8; REACH],
    rings: &'a mut [u8],
    /// One bit for each operand that lies in the rings.
    queues: u8,
    rounding: Rounding,
}

impl<'a> Spaces<'a> {
    #[inline(always)]
    fn new(strip: &Strip, memory: &'a mut Memory<'_>, rings: &'a mut [u8]) -> Self {
        Spaces { memory: memory.bytes, rings, queues: strip.queues, rounding: memory.rounding }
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
    fn side_by_side<const N: usize>(&mut self, formula: Formula, operands: &[Strided; OPERANDS], first: u32) {
        let (words, rounding) = (formula.ty.words(), self.rounding);
        let block = |strided: Strided| {
            let start = 2 * (strided.at as u32 + first * words) as usize;
            start..start + 2 * N * words as usize
        };
        let mut sources = [[0; N]; OPERANDS - 1];
        for (index, values) in sources.iter_mut().enumerate() {
            if index >= formula.sources() {
                break;
            }
            let (strided, bytes) = (operands[index + 1], self.source(index + 1));
            if strided.stride == 0 {
                *values = [read(bytes, strided.element(0), words) as u32; N];
            } else {
                let bytes = &bytes[block(strided)];
                for (element, value) in values.iter_mut().enumerate() {
                    *value = read(bytes, element * words as usize, words) as u32;
                }
            }
        }
        let ([a, b, c], bytes) = (sources, &mut self.destination()[block(operands[0])]);
        for element in 0..N {
            let value = formula.apply([a[element].into(), b[element].into(), c[element].into()], rounding);
            write(bytes, element * words as usize, words, value.unwrap_or(0));
        }
    }

    #[inline(always)]
    fn rows(&mut self, formula: Formula, strip: &Strip) {
        self.one_by_one(formula, strip.operands, strip.len);
        for row in 1..strip.rows {
            self.one_by_one(formula, strip.row(row), strip.len);
        }
    }

    /// Addresses in memory are cut to 16 bits, which they fit, so that they need no check.
    #[inline(always)]
    fn one_by_one(&mut self, formula: Formula, mut operands: [Strided; OPERANDS], len: u32) {
        let (words, result_words) = (formula.source().words(), formula.ty.words());
        for _ in 0..len {
            let mut values = [0; OPERANDS - 1];
            for index in 1..formula.sources() + 1 {
                values[index - 1] = match self.queues >> index & 1 {
                    0 => read(self.memory, usize::from(operands[index].at as u16), words),
                    _ => read(self.rings, operands[index].element(0), words),
                };
                operands[index].at += operands[index].stride;
            }
            let value = formula.apply(values, self.rounding).unwrap_or(0);
            match self.queues & 1 {
                0 => write(self.memory, usize::from(operands[0].at as u16), result_words, value),
                _ => write(self.rings, operands[0].element(0), result_words, value),
            }
            operands[0].at += operands[0].stride;
        }
    }
}
