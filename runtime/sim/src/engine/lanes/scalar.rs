//! Instructions that touch nothing but memory, for a row.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Element, Op, Pc, Slot};
use tungsten_ir::kernel::{BinaryOp, Scalar};
use tungsten_ir::machine::registers;

use super::code::{Action, Compute, LaneStep};
use super::cost::Cost;
use super::group::Outcome;
use super::row::{Aligned, Mask, Row};
use super::visit::Visit;
use crate::engine::core::{Memory, REACH, run_any};

/// What follows an instruction.
pub enum Flow {
    Next,
    /// The `taken` lanes go to `target`, and the others on.
    Jump {
        target: Pc,
        taken: Mask,
    },
    /// It has done nothing, because in some lane it faults or reaches beyond memory.
    Unusual,
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs the [pure](LaneStep::is_pure) instruction at `pc`, but does not count its cycles.
    #[inline(always)]
    pub(super) fn compute(&mut self, pc: Pc, step: &LaneStep, lanes: Mask) -> Flow {
        self.effort.add(Cost::INSTRUCTION, 1, lanes);
        match step.op {
            Op::Branch { target, .. } => Flow::Jump { target, taken: self.taken(pc, lanes) },
            Op::Jump { target } => Flow::Jump { target, taken: lanes },
            _ if step.straight.len > 0 => {
                self.run_straight(std::slice::from_ref(step), lanes);
                Flow::Next
            }
            _ => self.compute_checked(step, lanes),
        }
    }

    /// Those of `lanes` that take the branch at `pc`.
    #[inline(always)]
    pub(super) fn taken(&mut self, pc: Pc, lanes: Mask) -> Mask {
        let Outcome { known, taken } = self.group.outcomes[pc];
        if lanes & known == lanes { lanes & taken } else { self.decide(pc, lanes) }
    }

    #[inline(never)]
    fn decide(&mut self, pc: Pc, lanes: Mask) -> Mask {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let step = &self.code.steps[pc];
                let (Op::Branch { op, ty, when, a, b, .. }, Action::Compute(compute)) =
                    (step.op, &step.action)
                else {
                    unreachable!("a branch in lanes has a kernel")
                };
                let holds = match ty {
                    Scalar::Xp | Scalar::U16 => self.compare(op, ty == Scalar::Xp, a.0.into(), b.0.into()),
                    _ => Mask::ALL - self.evaluate(compute).eq(0),
                };
                let taken = if when { lanes & holds } else { lanes - holds };
                if step.is_invariant {
                    let outcome = &mut self.group.outcomes[pc];
                    (outcome.known, outcome.taken) = (outcome.known | lanes, outcome.taken | taken);
                }
                taken
            },
        )
    }

    /// Runs [straight](super::code::Straight) instructions.
    #[inline(never)]
    pub(super) fn run_straight(&mut self, steps: &[LaneStep], lanes: Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                // The rows hold nothing in the lanes of no member, and a store without a mask is faster.
                let lanes = if lanes == self.group.members { Mask::ALL } else { lanes };
                for step in steps {
                    match (&step.action, step.op) {
                        (Action::Compute(compute), _) if compute.is_aligned => {
                            let (rows, row) = (&mut *self.memory.rows, |slot: Slot| usize::from(slot.0 / 2));
                            let [a, b, c] = compute.sources;
                            let sources = [&rows[row(a)], &rows[row(b)], &rows[row(c)]];
                            let result = compute.kernel.run(self.simd, sources, &mut self.spare[0]);
                            match lanes {
                                Mask::ALL => result.store(&mut rows[row(compute.to)]),
                                _ => result.store_in(lanes, &mut rows[row(compute.to)]),
                            }
                        }
                        (Action::Compute(compute), _) => self.assign(compute, lanes),
                        (_, Op::Move { words, to, from }) => {
                            self.copy(to.0.into(), from.0.into(), words.into(), lanes)
                        }
                        (_, Op::Clear { to, words }) => self.memory.clear(to.0.into(), words.into(), lanes),
                        _ => {}
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn evaluate(&mut self, compute: &Compute) -> Row<S> {
        let ([a, b, c, result], [first, second, third]) = (&mut *self.spare, compute.sources);
        let a = self.memory.cells(first.0.into(), compute.words, a);
        let b = if compute.count > 1 { self.memory.cells(second.0.into(), compute.words, b) } else { a };
        let c = if compute.count > 2 { self.memory.cells(third.0.into(), compute.words, c) } else { a };
        compute.kernel.run(self.simd, [a, b, c], result)
    }

    #[inline(always)]
    fn assign(&mut self, compute: &Compute, lanes: Mask) {
        let result = self.evaluate(compute);
        self.memory.set(compute.to.0.into(), compute.result_words, result, lanes);
    }

    /// The lanes in which the words `a` and `b` compare as `op` says.
    #[inline(always)]
    fn compare(&self, op: BinaryOp, is_signed: bool, a: usize, b: usize) -> Mask {
        let bias = u32::from(is_signed) << 15;
        let (a, b) = (self.memory.get(a, 1).xor(bias), self.memory.get(b, 1).xor(bias));
        match op {
            BinaryOp::Less => a.lt(b),
            BinaryOp::LessEqual => a.le(b),
            BinaryOp::Greater => b.lt(a),
            BinaryOp::GreaterEqual => b.le(a),
            BinaryOp::Equal => a.eq(b),
            _ => Mask::ALL - a.eq(b),
        }
    }

    /// Runs an instruction that tests an index or a divisor, or is wide.
    #[inline(never)]
    fn compute_checked(&mut self, step: &LaneStep, lanes: Mask) -> Flow {
        let (op, slot) = (&step.op, |slot: Slot| usize::from(slot.0));
        self.simd.vectorize(
            #[inline(always)]
            || {
                match *op {
                    _ if let Action::Wide(sources) = &step.action => self.compute_wide(op, sources, lanes),
                    Op::Binary { ty, b, .. } => {
                        if (lanes & self.memory.get(slot(b), ty.words()).eq(0)).any() {
                            return Flow::Unusual;
                        }
                        self.run_straight(std::slice::from_ref(step), lanes);
                    }
                    Op::Locate { to, element } => {
                        let Some(address) = self.locate(element, lanes) else { return Flow::Unusual };
                        self.memory.set(slot(to), 1, address, lanes);
                    }
                    Op::Load { words, to: value, element } | Op::Store { words, from: value, element } => {
                        let is_load = matches!(op, Op::Load { .. });
                        if self.access(slot(value), element, words.into(), is_load, lanes).is_none() {
                            return Flow::Unusual;
                        }
                    }
                    Op::Loop { index, end, target } => {
                        let next = self.memory.get(slot(index), 1).add(1).and(0xffff);
                        self.memory.set(slot(index), 1, next, lanes);
                        let is_below = self.compare(BinaryOp::Less, true, slot(index), slot(end));
                        return Flow::Jump { target, taken: lanes & is_below };
                    }
                    _ => return Flow::Unusual,
                }
                Flow::Next
            },
        )
    }

    #[inline(always)]
    fn compute_wide(&mut self, op: &Op, sources: &[(Slot, u32)], mut lanes: Mask) {
        self.scalars.spare.resize(REACH, 0);
        let bytes = self.scalars.spare.first_chunk_mut().expect("it has that length");
        let mut scratch =
            Memory { bytes, addressable: 0, rounding: Default::default(), at: Default::default() };
        let (to, words) = self.image.destination(*op).expect("arithmetic has a result");
        while lanes.any() {
            let mut alike = lanes;
            for &(first, words) in sources {
                for word in first.0..first.0 + words as u16 {
                    scratch.set_word(Slot(word), self.memory.uniform(word.into(), &mut alike));
                }
            }
            run_any(op, &mut scratch);
            for word in to.0..to.0 + words as u16 {
                self.memory.set(
                    word.into(),
                    1,
                    Row::splat(self.simd, scratch.word(Slot(word)).into()),
                    alike,
                );
            }
            self.effort.add(Cost::INSTRUCTION, 3, Mask::NONE);
            lanes -= alike;
        }
    }

    #[inline(always)]
    fn copy(&mut self, to: usize, from: usize, words: u32, lanes: Mask) {
        let low = self.memory.get(from, words.min(2));
        if words > 2 {
            let high = self.memory.get(from + 2, 2);
            self.memory.set(to + 2, 2, high, lanes);
        }
        self.memory.set(to, words.min(2), low, lanes);
    }

    /// An element's address, if it is in bounds in all of `lanes`.
    #[inline(always)]
    fn locate(&self, element: Element, lanes: Mask) -> Option<Row<S>> {
        let (base, index) =
            (self.memory.get(element.base.0.into(), 1), self.memory.get(element.index.0.into(), 1));
        let address = base.add(index.mul(u32::from(element.stride))).and(0xffff);
        if lanes & index.lt(u32::from(element.len)) == lanes { Some(address) } else { None }
    }

    /// Loads an element into the slot `value`, or stores it from there, if it is memory or a coordinate in all of
    /// `lanes`.
    #[inline(always)]
    fn access(
        &mut self,
        value: usize,
        element: Element,
        words: u32,
        is_load: bool,
        lanes: Mask,
    ) -> Option<()> {
        let (addresses, mut alike) = (self.locate(element, lanes)?, lanes);
        let address = addresses.uniform(&mut alike);
        if lanes & addresses.add(words).le(u32::from(self.image.addressable)) != lanes {
            let is_coordinate =
                is_load && words == 1 && matches!(address as u16, registers::ROW | registers::COLUMN);
            (is_coordinate && alike == lanes).then_some(())?;
            for lane in lanes.iter() {
                let at = self.scalars.cores[self.group.core(lane)].at;
                self.memory.set_word(value, lane, if address as u16 == registers::ROW { at.y } else { at.x });
            }
        } else if alike == lanes {
            let (to, from) = if is_load { (value, address as usize) } else { (address as usize, value) };
            self.copy(to, from, words, lanes);
        } else {
            let mut cells = Aligned::default();
            addresses.store(&mut cells.0);
            for lane in lanes.iter() {
                let (to, from) =
                    if is_load { (value, cells.0[lane] as usize) } else { (cells.0[lane] as usize, value) };
                let mut moved = [0; 4];
                (0..words as usize).for_each(|word| moved[word] = self.memory.word(from + word, lane));
                (0..words as usize).for_each(|word| self.memory.set_word(to + word, lane, moved[word]));
            }
            self.effort.add(Cost::GATHER, lanes.count(), Mask::NONE);
        }
        Some(())
    }
}
