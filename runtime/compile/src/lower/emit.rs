//! Emitting instructions, charging for them, and keeping values in slots.

use tungsten_ir::Span;
use tungsten_ir::kernel::{BinaryOp, Scalar};

use crate::bytecode::{Op, Slot};
use crate::image::Site;
use crate::lower::assembler::Label;
use crate::lower::cost::{self, Cost};
use crate::lower::environment::Value;
use crate::lower::memory::frames::Mark;
use crate::lower::pass::Lowering;

impl Lowering<'_> {
    /// Runs `lower` in a scope of its own for locals and temporaries.
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = lower(self);
        self.frames.release(mark);
        result
    }

    pub fn mark(&self) -> Mark {
        self.frames.mark(self.context.thread)
    }

    pub fn temporary(&mut self, words: u32) -> Slot {
        self.frames.temporary(self.context.thread, words)
    }

    /// Emits an instruction of the current statement. It takes the cycles that were charged for it.
    pub fn emit(&mut self, op: Op) {
        self.emit_at(op, &self.span.clone());
    }

    /// Emits an instruction that may wait or fault at `span`.
    pub fn emit_at(&mut self, op: Op, span: &Span) {
        self.emit_timed(op, cost::FREE, span);
    }

    /// Emits an instruction that takes its cycles even inside an `assert`: a transfer, or a loop's jump.
    pub fn emit_timed(&mut self, op: Op, cost: Cost, span: &Span) {
        self.count(cost);
        let own = cost.cycles().min(u8::MAX.into());
        self.code.charge(cost.cycles() - own, &self.site(span));
        let index = match op {
            Op::Locate { element, .. } | Op::Load { element, .. } | Op::Store { element, .. } => {
                self.whole_indices.get(&element.index).copied().flatten()
            }
            _ => None,
        };
        self.code.emit(op, own as u8, &Site { index, ..self.site(span) });
    }

    fn count(&mut self, cost: Cost) {
        if self.code.is_reachable() {
            self.model.cycles += u64::from(cost.cycles());
            self.model.meter.add_instructions(cost.instructions);
        }
    }

    fn site(&self, origin: &Span) -> Site {
        let span = self.library_call.as_ref().unwrap_or(origin).clone();
        Site { span, origin: origin.clone(), endless: self.context.endless, index: None }
    }

    /// Accounts for machine code at this point, unless the code being lowered is free.
    pub fn charge(&mut self, cost: Cost) {
        if !self.context.free && cost != cost::FREE {
            self.count(cost);
            self.code.charge(cost.cycles(), &self.site(&self.span));
        }
    }

    /// Charges for loading those operands that are constants too wide for an instruction.
    pub fn charge_immediates<const N: usize>(&mut self, operands: [Value; N]) {
        for operand in operands {
            if let Value::Known(bits) = operand {
                self.charge(cost::immediate(bits));
            }
        }
    }

    pub fn jump(&mut self, label: Label) {
        let target = self.code.target(label);
        self.emit(Op::Jump { target });
    }

    /// Goes to `label` if `a op b` comes out as `when`.
    pub fn branch(&mut self, op: BinaryOp, ty: Scalar, [a, b]: [Value; 2], when: bool, label: Label) {
        if let (Value::Known(a), Value::Known(b)) = (a, b) {
            if crate::arithmetic::compare(op, ty, a, b) == when {
                self.jump(label);
            }
            return;
        }
        let (a, b, target) = (self.slot(a, ty), self.slot(b, ty), self.code.target(label));
        self.emit(Op::Branch { op, ty, when, a, b, target });
    }

    /// The slot of a value, which is a shared one for a known value.
    pub fn slot(&mut self, value: Value, ty: Scalar) -> Slot {
        match value {
            Value::Known(bits) => self.frames.constant(bits, ty.words()),
            Value::Stable(slot) | Value::Variable(slot) => slot,
        }
    }

    /// Goes to `label` if two words are equal, or if they differ.
    pub fn branch_if_equal(&mut self, words: [Value; 2], when: bool, label: Label) {
        self.branch(BinaryOp::Equal, Scalar::U16, words, when, label);
    }

    /// The slot of a one-word value.
    pub fn word(&mut self, value: Value) -> Slot {
        self.slot(value, Scalar::U16)
    }

    /// Makes `to` hold a value, at no cost.
    pub fn copy(&mut self, to: Slot, value: Value, ty: Scalar) {
        if !matches!(value, Value::Stable(from) | Value::Variable(from) if from == to) {
            let from = self.slot(value, ty);
            self.emit(Op::Move { words: ty.words() as u8, to, from });
        }
    }

    /// The value in a new temporary.
    pub fn duplicate(&mut self, value: Value, ty: Scalar) -> Slot {
        let to = self.temporary(ty.words());
        self.copy(to, value, ty);
        to
    }

    /// The value, where no store can change it.
    pub fn stable(&mut self, value: Value, ty: Scalar) -> Value {
        if let Value::Variable(_) = value { Value::Stable(self.duplicate(value, ty)) } else { value }
    }
}
