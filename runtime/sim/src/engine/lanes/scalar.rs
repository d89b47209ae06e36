//! Instructions that touch nothing but memory, for a row.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Element, Op, Pc, Slot};
use tungsten_ir::kernel::{BinaryOp, Scalar};
use tungsten_ir::machine::registers;

use super::code::{Action, LaneStep};
use super::cost::Cost;
use super::kernels;
use super::row::{Aligned, Mask, Row};
use super::visit::Visit;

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
    /// Runs a [pure](LaneStep::is_pure) instruction, but does not count its cycles.
    #[inline(always)]
    pub(super) fn compute(&mut self, step: &LaneStep, lanes: Mask) -> Flow {
        let slot = |slot: Slot| usize::from(slot.0);
        self.effort.add(Cost::INSTRUCTION, 1, lanes);
        match (&step.action, step.op) {
            (Action::Compute(compute), op) => {
                let (sources, words) = (compute.sources.map(slot), compute.words);
                if compute.divides && (lanes & self.memory.get(sources[1], words).eq(0)).any() {
                    return Flow::Unusual;
                }
                if let Op::Branch { op, ty: ty @ (Scalar::Xp | Scalar::U16), when, target, .. } = op {
                    let holds = self.compare(op, ty == Scalar::Xp, sources[0], sources[1]);
                    return Flow::Jump { target, taken: if when { lanes & holds } else { lanes - holds } };
                }
                let [a, b, c, result] = &mut *self.spare;
                let a = self.memory.cells(sources[0], words, a);
                let b = if compute.count > 1 { self.memory.cells(sources[1], words, b) } else { a };
                let c = if compute.count > 2 { self.memory.cells(sources[2], words, c) } else { a };
                let result = kernels::run(self.simd, compute.formula, &compute.kernel, [a, b, c], result);
                if let Op::Branch { when, target, .. } = op {
                    let fails = result.eq(0);
                    return Flow::Jump { target, taken: if when { lanes - fails } else { lanes & fails } };
                }
                self.memory.set(slot(compute.to), compute.result_words, result, lanes);
            }
            (_, Op::Nop | Op::Fork(_)) => {}
            (_, Op::Jump { target }) => return Flow::Jump { target, taken: lanes },
            _ => return self.move_or_loop(&step.op, lanes),
        }
        Flow::Next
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

    #[inline(never)]
    fn move_or_loop(&mut self, op: &Op, lanes: Mask) -> Flow {
        let slot = |slot: Slot| usize::from(slot.0);
        self.simd.vectorize(
            #[inline(always)]
            || {
                match *op {
                    Op::Move { words, to, from } => self.copy(slot(to), slot(from), words.into(), lanes),
                    Op::Clear { to, words } => {
                        let (mut word, end) = (slot(to), slot(to) + usize::from(words));
                        while word < end {
                            let words = if word % 2 == 0 && word + 1 < end { 2 } else { 1 };
                            self.memory.set(word, words, Row::splat(self.simd, 0), lanes);
                            word += words as usize;
                        }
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
