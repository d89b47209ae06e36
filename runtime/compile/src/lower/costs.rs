//! What instructions cost: one table per machine. The book's timing page says how each was fitted.

use tungsten_ir::kernel::{BinaryOp, Scalar};
use tungsten_ir::machine::Arch;

use crate::bytecode::{Rate, VectorOp};

/// Cycles, by cause.
#[derive(Debug)]
pub(super) struct Costs {
    /// A move, a conversion or an operator on up to 32 bits. Its operands may be in memory.
    pub operation: u32,
    /// A quotient or a remainder, which the core computes by iteration.
    pub divide: u32,
    /// Using a subscript that is more than loop counters and constants.
    pub subscript: u32,
    /// A comparison and the jump that depends on it.
    pub branch: u32,
    /// A jump.
    pub jump: u32,
    /// Counting one round of a scalar loop and jumping back.
    pub loop_step: u32,
    /// Entering and leaving a function that is not `inline`.
    pub call: u32,
    /// Passing one argument to such a function.
    pub argument: u32,
    /// A scalar send or receive.
    pub transfer: u8,
    /// Restarting the core after a scalar receive found its queue empty.
    pub late_receive: u8,
    /// Starting one microthread.
    pub fork: u32,
    /// Starting a task: a handler, or the code after a `parallel` block.
    pub task_start: u32,
    /// Loading the descriptor of one memory operand of a vector instruction.
    pub descriptor: u32,
    /// The further wait before a vector instruction can use descriptors that were just loaded.
    pub vector_setup: u32,
    /// From a store through a walk until another walk can read that array: the pipeline must drain, since
    /// neither's address is known in advance.
    pub walk_hazard: u32,
    /// The rates over contiguous one-word elements.
    pub narrow: Rates,
    /// The rates over contiguous two-word elements.
    pub wide: Rates,
}

/// The speed of vector instructions.
#[derive(Debug)]
pub(super) struct Rates {
    pub copy: Rate,
    /// Also the other operators that need no multiplier.
    pub add: Rate,
    pub multiply: Rate,
}

/// Consecutive words lie in consecutive banks.
pub(super) const MEMORY_BANKS: u32 = 8;

/// One element a cycle.
pub(super) const SERIAL: Rate = rate(1, 1);

const fn rate(elements: u8, cycles: u8) -> Rate {
    Rate { elements, cycles }
}

const WSE3: Costs = Costs {
    operation: 1,
    divide: 16,
    subscript: 1,
    branch: 2,
    jump: 1,
    loop_step: 2,
    call: 3,
    argument: 1,
    transfer: 1,
    late_receive: 5,
    fork: 1,
    task_start: 4,
    descriptor: 1,
    vector_setup: 4,
    walk_hazard: 22,
    narrow: Rates { copy: rate(7, 1), add: rate(7, 2), multiply: rate(7, 2) },
    wide: Rates { copy: rate(4, 1), add: rate(2, 1), multiply: SERIAL },
};

const WSE2: Costs = Costs {
    narrow: Rates { copy: rate(4, 1), add: rate(2, 1), multiply: rate(2, 1) },
    wide: Rates { copy: rate(2, 1), add: SERIAL, multiply: SERIAL },
    ..WSE3
};

impl Costs {
    pub fn of(arch: Arch) -> &'static Costs {
        match arch {
            Arch::Wse3 => &WSE3,
            Arch::Wse2 => &WSE2,
        }
    }

    /// A scalar operator. A `u64` takes two passes.
    pub fn binary(&self, op: BinaryOp, ty: Scalar) -> u32 {
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
        ty.words().div_ceil(2) * if divides { self.divide } else { self.operation }
    }

    /// A vector instruction whose operands allow any number of elements at once.
    pub fn rate(&self, op: VectorOp, ty: Scalar) -> Rate {
        let rates = if ty.words() == 1 { &self.narrow } else { &self.wide };
        match op {
            VectorOp::Move => rates.copy,
            VectorOp::Convert(_) => SERIAL,
            VectorOp::Binary(BinaryOp::Divide | BinaryOp::Remainder) => rate(1, self.divide as u8),
            VectorOp::Binary(BinaryOp::Multiply) | VectorOp::MultiplyAdd | VectorOp::MultiplyThenAdd => {
                rates.multiply
            }
            VectorOp::Unary(_) | VectorOp::Binary(_) => rates.add,
        }
    }

    /// Copying or clearing an aggregate: a move for each 32 bits, or a vector instruction if that is faster.
    pub fn block_move(&self, words: u32) -> u32 {
        let moves = words.div_ceil(2);
        let Rate { elements, cycles } = self.wide.copy;
        let streamed = moves.div_ceil(elements.into()) * u32::from(cycles);
        (moves * self.operation).min(self.vector_start(2) + streamed)
    }

    /// The start-up of a vector instruction. Sockets, FIFOs and walks keep their descriptors loaded.
    pub fn vector_start(&self, descriptors: u32) -> u32 {
        if descriptors == 0 { 0 } else { self.vector_setup + descriptors * self.descriptor }
    }
}
