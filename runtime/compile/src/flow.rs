//! Where the bytecode's control and results go.

use tungsten_ir::Id;
use tungsten_ir::kernel::UnaryOp;

use crate::bytecode::{Op, Operand, Pc, Slot, Vector};
use crate::image::Image;

impl Image {
    /// Where the thread that runs the instruction at `pc` can go next: the following instruction first,
    /// then a jump's target.
    pub fn successors(&self, pc: Pc) -> impl Iterator<Item = Pc> + use<> {
        let next = Pc::new(pc.index() + 1);
        let (falls_through, target) = match self.code[pc].op {
            Op::Jump { target } => (false, Some(target)),
            Op::Branch { target, .. }
            | Op::Loop { target, .. }
            | Op::IfControl { target, .. }
            | Op::IfEmpty { target, .. } => (true, Some(target)),
            Op::Exit | Op::Trap(_) => (false, None),
            Op::Vector(vector) => {
                let vector = &self.vectors[vector];
                (!vector.endless || vector.until.is_some(), None)
            }
            Op::Nop
            | Op::Move { .. }
            | Op::Clear { .. }
            | Op::Unary { .. }
            | Op::Binary { .. }
            | Op::MultiplyAdd { .. }
            | Op::Convert { .. }
            | Op::Locate { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Receive { .. }
            | Op::Send { .. }
            | Op::SendControl { .. }
            | Op::Flip { .. }
            | Op::Fork(_)
            | Op::Join(_)
            | Op::Wait { .. }
            | Op::Acquire
            | Op::Release
            | Op::AwaitMessage { .. }
            | Op::AwaitTeardown
            | Op::Print(_) => (true, None),
        };
        (falls_through && next.index() < self.code.len()).then_some(next).into_iter().chain(target)
    }

    /// The first instructions of the threads that the instruction at `pc` starts.
    pub fn forked(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let arms = if let Op::Fork(fork) = self.code[pc].op { &self.forks[fork].arms[..] } else { &[] };
        arms.iter().map(|&(_, entry)| entry)
    }

    /// What can follow `starts` in any thread, going on only from the instructions that `passes`.
    pub fn reach(&self, starts: impl IntoIterator<Item = Pc>, passes: impl Fn(Pc) -> bool) -> Vec<Pc> {
        let (mut pending, mut seen, mut reached) =
            (Vec::from_iter(starts), vec![false; self.code.len()], Vec::new());
        while let Some(pc) = pending.pop() {
            if !std::mem::replace(&mut seen[pc.index()], true) {
                reached.push(pc);
                if passes(pc) {
                    pending.extend(self.successors(pc).chain(self.forked(pc)));
                }
            }
        }
        reached
    }

    /// The operands of the instruction at `pc`, if it is a vector instruction.
    pub fn vector_at(&self, pc: Pc) -> Option<&Vector> {
        if let Op::Vector(vector) = self.code[pc].op { Some(&self.vectors[vector]) } else { None }
    }

    /// The slot that `op` writes by name, and how many words.
    pub fn destination(&self, op: Op) -> Option<(Slot, u32)> {
        Some(match op {
            Op::Move { to, words, .. } | Op::Load { to, words, .. } => (to, words.into()),
            Op::Clear { to, words } => (to, words.into()),
            Op::Unary { op, ty, to, .. } => (to, if op == UnaryOp::Not { 1 } else { ty.words() }),
            Op::Binary { op, ty, to, .. } => (to, if op.is_comparison() { 1 } else { ty.words() }),
            Op::MultiplyAdd { ty, to, .. } | Op::Convert { ty, to, .. } | Op::Receive { ty, to, .. } => {
                (to, ty.words())
            }
            Op::Locate { to, .. } | Op::Loop { index: to, .. } | Op::Wait { flag: to } => (to, 1),
            Op::Vector(vector) => match self.vectors[vector].to {
                Operand::Scalar(to) => (to, self.vectors[vector].ty.words()),
                Operand::Memory { .. }
                | Operand::Queue(_)
                | Operand::Fifo(_)
                | Operand::Walk(_)
                | Operand::Stream(_) => return None,
            },
            Op::Nop
            | Op::Store { .. }
            | Op::Jump { .. }
            | Op::Branch { .. }
            | Op::Send { .. }
            | Op::SendControl { .. }
            | Op::Flip { .. }
            | Op::IfControl { .. }
            | Op::IfEmpty { .. }
            | Op::Fork(_)
            | Op::Join(_)
            | Op::Exit
            | Op::Acquire
            | Op::Release
            | Op::AwaitMessage { .. }
            | Op::AwaitTeardown
            | Op::Print(_)
            | Op::Trap(_) => return None,
        })
    }
}
