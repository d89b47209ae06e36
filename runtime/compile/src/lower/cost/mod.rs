//! The cost model: what the vendor's compiler would emit for a kernel, and how long the core takes over it.
//!
//! Our bytecode is not that machine code. It inlines every function and keeps every value in memory, so
//! that it is quick to simulate. Lowering therefore prices each construct as the instructions that the
//! vendor's compiler makes of it, and attaches the cycles to the bytecode that does the same work. The
//! book's timing page gives the evidence for each constant.

mod access;
mod code_size;
mod outline;
pub mod rates;
mod registers;

use std::ops::{Add, Mul};

use tungsten_ir::kernel::{BinaryOp, Scalar};

pub use self::access::{Addressing, OpenLoop};
pub use self::code_size::{CodeMeter, CodeSize, DescriptorClass};
pub use self::outline::{LiveRangeId, Outline, RegionId, RegionKind};
pub use self::registers::Allocation;
use crate::lower::Remark;

/// The cost model's state during one pass.
#[derive(Default)]
pub struct CostModel {
    /// The loops, calls and live ranges that this pass has met.
    pub outline: Outline,
    /// What the first pass's outline led to. During the first pass it is empty.
    pub allocation: Allocation,
    /// The counted loops around the code being lowered, outermost first.
    pub loops: Vec<OpenLoop>,
    pub meter: CodeMeter,
    /// The cycles charged so far, on whatever path.
    pub cycles: u64,
    /// The loops over ranges that have been lowered, as vector instructions or not.
    pub counted_loops: u32,
    pub remarks: Vec<Remark>,
}

/// Machine instructions, which take a cycle each and room in memory, and further cycles in which none issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub instructions: u32,
    pub stalls: u32,
}

impl Cost {
    const fn new(instructions: u32, stalls: u32) -> Cost {
        Cost { instructions, stalls }
    }

    pub const fn instructions(count: u32) -> Cost {
        Cost::new(count, 0)
    }

    pub const fn stalls(cycles: u32) -> Cost {
        Cost::new(0, cycles)
    }

    pub const fn cycles(self) -> u32 {
        self.instructions + self.stalls
    }

    /// The same time, for instructions whose room is counted elsewhere.
    pub const fn time_only(self) -> Cost {
        Cost::stalls(self.cycles())
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost::new(self.instructions + other.instructions, self.stalls + other.stalls)
    }
}

impl Mul<u32> for Cost {
    type Output = Cost;

    fn mul(self, times: u32) -> Cost {
        Cost::new(self.instructions * times, self.stalls * times)
    }
}

pub const FREE: Cost = Cost::new(0, 0);
/// A move, a conversion or an operator on registers.
pub const OPERATION: Cost = Cost::instructions(1);
/// A load or a store, once its address is known.
pub const MEMORY: Cost = Cost::instructions(1);
/// A quotient or a remainder, which the core computes by iteration.
pub const DIVIDE: Cost = Cost::instructions(16);
/// A scalar send or receive.
pub const TRANSFER: Cost = Cost::instructions(1);
/// Restarting the core after a scalar receive found its queue empty.
pub const LATE_RECEIVE: u8 = 5;

/// Setting a predicate from a comparison.
pub const COMPARE: Cost = Cost::instructions(1);
/// A conditional jump that is not taken. It waits for its predicate.
pub const BRANCH: Cost = Cost::new(1, 2);
/// What that jump takes in addition when it is taken.
pub const TAKEN: Cost = Cost::stalls(2);
pub const JUMP: Cost = Cost::instructions(1);
/// A comparison and a move that depends on it.
pub const PREDICATED_MOVE: Cost = Cost::instructions(2);
/// A comparison as a 0 or 1 in a register: the comparison, a move and a predicated move.
pub const TRUTH_VALUE: Cost = Cost::instructions(3);

/// Loading a hardware loop's counter and its exit address.
pub const HARDWARE_LOOP_ENTRY: Cost = Cost::instructions(2);
/// Reading the counter, and jumping back.
pub const HARDWARE_LOOP_ROUND: Cost = Cost::instructions(2);
pub const HARDWARE_LOOP_EXIT: Cost = Cost::stalls(4);

/// Pushing the return address and jumping.
pub const CALL: Cost = Cost::instructions(3);
/// An indirect jump back.
pub const RETURN: Cost = Cost::new(1, 4);
/// Pushing one register on entry to a function, or popping it on return.
pub const SAVE: Cost = Cost::instructions(1);

/// Loading a descriptor register, or changing one field of it.
pub const DESCRIPTOR: Cost = Cost::instructions(1);
/// The wait before a descriptor or an index that has just changed can be used.
pub const DESCRIPTOR_STALL: Cost = Cost::stalls(1);
/// From a store through a walk until another walk can read that array: the read waits for the result to
/// pass through the core's pipeline and reach memory.
pub const WALK_HAZARD: u32 = 22;

/// Starting a microthread for a transfer.
pub const MICROTHREAD: Cost = Cost::instructions(1);
/// Starting a task: a handler, the scalar code of a `parallel` arm, or the code after the block.
pub const TASK_START: Cost = Cost::new(1, 3);

/// Starting and ending a `parallel` arm that has code around its transfers.
pub const ARM_WITH_CODE: Cost = Cost::new(3, 3);

/// Waiting for a third or later arm. The hardware joins only two, as one activates a task and one unblocks it,
/// so each further arm's end is counted by a task of its own.
pub const FURTHER_ARM: Cost = Cost::new(4, 3);

/// A scalar operator whose right operand is `constant`, if that is known. A `u64` takes two passes.
pub fn binary(op: BinaryOp, ty: Scalar, constant: Option<u64>) -> Cost {
    let is_shift = !ty.is_float() && constant.is_some_and(u64::is_power_of_two);
    let one_pass = match op {
        // A signed quotient rounds towards zero, which takes a correction around the shift.
        BinaryOp::Divide | BinaryOp::Remainder if is_shift && ty == Scalar::Xp => OPERATION * 4,
        BinaryOp::Divide | BinaryOp::Remainder if !is_shift => DIVIDE,
        BinaryOp::Min | BinaryOp::Max if !ty.is_float() => PREDICATED_MOVE,
        _ if op.is_comparison() => TRUTH_VALUE,
        _ => OPERATION,
    };
    one_pass * ty.words().div_ceil(2)
}

/// A constant as an operand. An instruction has room for 16 bits; wider constants are loaded from memory.
pub fn immediate(bits: u64) -> Cost {
    if bits > u16::MAX.into() { MEMORY } else { FREE }
}

/// Copying or clearing an aggregate: a move for each 32 bits, or a vector instruction if that is faster.
pub fn block_move(words: u32) -> Cost {
    let moves = words.div_ceil(2);
    let vector = DESCRIPTOR * 2 + DESCRIPTOR_STALL + OPERATION + Cost::stalls(moves / 4);
    std::cmp::min_by_key(MEMORY * moves, vector, |cost| cost.cycles())
}
