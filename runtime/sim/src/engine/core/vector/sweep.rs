//! Many elements from memory to memory: timed in one step, and computed with the host's vector instructions.

use multiversion::multiversion;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::VectorOp::{self, *};
use tungsten_ir::kernel::BinaryOp::*;
use tungsten_ir::kernel::Scalar::{self, *};

use super::formula::Formula;
use super::window::{Lane, Position, Window};
use super::{OPERANDS, Plan};
use crate::engine::core::Cpu;
use crate::engine::core::code::specialize;
use crate::engine::core::memory::{read, write};
use crate::engine::time::Tick;

/// Rows of elements to compute.
pub struct Job {
    formula: Formula,
    rounding: Rounding,
    lanes: [Lane; OPERANDS],
    len: u32,
    rows: u32,
}

/// Computes a job in a PE's memory.
pub type Kernel = fn(&Job, &mut [u8]);

/// The elements computed side by side.
const BLOCK: usize = 16;

pub fn select(formula: Formula) -> Kernel {
    let Formula { op, ty } = formula.canonical();
    let special = specialize!(ty => TY: Scalar = [Xp, U32, Sp, Hp] {
        specialize!(op => OP: VectorOp = [
            Move, Binary(Add), Binary(Subtract), Binary(Multiply), Binary(Min), Binary(Max), MultiplyAdd, MultiplyThenAdd,
        ] { Some::<Kernel>(|job, bytes| in_blocks(|| Formula { op: OP, ty: TY }, job, bytes)) })
    });
    let bitwise = specialize!(ty => TY: Scalar = [Xp, U32] {
        specialize!(op => OP: VectorOp = [
            Binary(BitAnd), Binary(BitOr), Binary(BitXor), Binary(ShiftLeft), Binary(ShiftRight),
        ] { Some::<Kernel>(|job, bytes| in_blocks(|| Formula { op: OP, ty: TY }, job, bytes)) })
    });
    let float = specialize!(op => OP: VectorOp = [Binary(Divide), Convert(Xp), Convert(Hp)] {
        (ty == Sp).then_some::<Kernel>(|job, bytes| in_blocks(|| Formula { op: OP, ty: Sp }, job, bytes))
    });
    special.or(bitwise).or(float).unwrap_or(|job, bytes| {
        for row in 0..job.rows {
            one_by_one(job.formula, job, job.row(row), 0, bytes);
        }
    })
}

impl Job {
    #[inline(always)]
    fn row(&self, row: u32) -> [Lane; OPERANDS] {
        let mut lanes = self.lanes;
        for lane in &mut lanes {
            lane.at += lane.pitch * row as i32;
        }
        lanes
    }

    /// Whether every operand is dense or constant, and no element reads what one of its block writes
    /// before it.
    #[inline(always)]
    fn is_parallel(&self, formula: Formula) -> bool {
        let (to, words) = (self.lanes[0], formula.ty.words() as i32);
        let written = to.extent(self.len, self.rows);
        let mut is_parallel = to.stride == words;
        for index in 1..=formula.sources() {
            let (source, its_words) = (self.lanes[index], formula.words(index) as i32);
            let read = source.extent(self.len, self.rows);
            let is_apart =
                read.1 + i64::from(its_words) <= written.0 || written.1 + i64::from(words) <= read.0;
            let keeps_clear = (source.stride, source.pitch) == (words, to.pitch)
                && its_words == words
                && (source.at >= to.at || to.at - source.at >= words * BLOCK as i32);
            is_parallel &= keeps_clear || is_apart && (source.stride == 0 || source.stride == its_words);
        }
        is_parallel
    }
}

#[multiversion(targets("x86_64+avx2+fma+f16c+bmi2+avx512f+avx512bw+avx512vl", "x86_64+avx2+fma+f16c+bmi2"))]
fn in_blocks<F: Fn() -> Formula>(formula: F, job: &Job, bytes: &mut [u8]) {
    let formula = formula();
    let blocks = if job.len >= BLOCK as u32 && job.is_parallel(formula) { job.len / BLOCK as u32 } else { 0 };
    for row in 0..job.rows {
        let lanes = job.row(row);
        for block in 0..blocks {
            side_by_side(formula, job.rounding, &lanes, block * BLOCK as u32, bytes);
        }
        if blocks * (BLOCK as u32) < job.len {
            one_by_one(formula, job, lanes, blocks * BLOCK as u32, bytes);
        }
    }
}

#[inline(always)]
fn side_by_side(
    formula: Formula,
    rounding: Rounding,
    lanes: &[Lane; OPERANDS],
    first: u32,
    bytes: &mut [u8],
) {
    let words = formula.source().words();
    let mut sources = [[0u32; BLOCK]; OPERANDS - 1];
    for index in 0..formula.sources() {
        let lane = lanes[index + 1];
        if lane.stride == 0 {
            sources[index] = [read(bytes, lane.element(0), words) as u32; BLOCK];
        } else {
            let block = &bytes[2 * lane.element(first)..][..2 * BLOCK * words as usize];
            for (element, value) in sources[index].iter_mut().enumerate() {
                *value = read(block, element * words as usize, words) as u32;
            }
        }
    }
    let words = formula.ty.words();
    let block = &mut bytes[2 * lanes[0].element(first)..][..2 * BLOCK * words as usize];
    let [a, b, c] = sources;
    for element in 0..BLOCK {
        let value = formula.apply([a[element].into(), b[element].into(), c[element].into()], rounding);
        write(block, element * words as usize, words, value.unwrap_or(0));
    }
}

#[inline(always)]
fn one_by_one(formula: Formula, job: &Job, lanes: [Lane; OPERANDS], first: u32, bytes: &mut [u8]) {
    for element in first..job.len {
        let mut values = [0; OPERANDS - 1];
        for index in 0..formula.sources() {
            values[index] = read(bytes, lanes[index + 1].element(element), formula.source().words());
        }
        let value = formula.apply(values, job.rounding).unwrap_or(0);
        write(bytes, lanes[0].element(element), formula.ty.words(), value);
    }
}

impl Cpu<'_> {
    /// Runs the elements that lie in plain memory and start before `stop`, and returns how many.
    #[inline(always)]
    pub(super) fn sweep(
        &mut self,
        plan: &Plan,
        windows: &[Window; OPERANDS],
        position: &Position,
        stop: Tick,
    ) -> u32 {
        let mut len = windows.iter().fold(position.row, |len, window| len.min(window.len));
        if len == 0 || plan.formula.divides_integers() {
            return 0;
        }
        let mut rows = if windows.iter().all(|window| window.covers_rows) { position.rows } else { 1 };
        let phase = if position.done == 0 { 0 } else { position.done % plan.group };
        let time = stop - self.core.clock;
        if u64::from(len * rows + phase) * u64::from(plan.cycles) > u64::from(time) * u64::from(plan.group) {
            let room = time.div_ceil(plan.cycles) * plan.group - phase;
            (len, rows) = if room < len { (room, 1) } else { (len, rows.min(room / len)) };
        }
        let lanes = [windows[0].lane, windows[1].lane, windows[2].lane, windows[3].lane];
        (plan.sweep)(
            &Job { formula: plan.formula, rounding: self.memory.rounding, lanes, len, rows },
            self.memory.bytes,
        );
        self.core.clock += (len * rows + phase) / plan.group * plan.cycles;
        len * rows
    }
}
