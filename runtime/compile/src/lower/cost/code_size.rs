//! Estimates the memory that a kernel's machine code takes, and hands out descriptor registers.

use std::collections::HashSet;

use tungsten_ir::kernel::FunctionId;

use crate::bytecode::{Operand, Slot};

const INSTRUCTION_WORDS: u32 = 2;
const DESCRIPTOR_WORDS: u32 = 4;
const TASK_WORDS: u32 = 8;
/// The descriptor registers of each class that are filled at load time and never change. A class has 16,
/// and the rest serve hardware loops and the descriptors that are kept in memory.
const RESIDENT: usize = 12;

/// An estimate of the words that a kernel needs besides its variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeSize {
    /// Those of its machine instructions.
    pub instructions: u32,
    /// Those of the descriptors that find no register of their own.
    pub descriptors: u32,
    /// Those of its task table.
    pub tasks: u32,
}

impl CodeSize {
    /// All of them.
    pub fn words(self) -> u32 {
        self.instructions.saturating_add(self.descriptors).saturating_add(self.tasks)
    }
}

/// Each operand of an instruction has its own set of descriptor registers.
#[derive(Clone, Copy)]
pub enum DescriptorClass {
    Destination,
    FirstSource,
    SecondSource,
}

#[derive(Default)]
pub struct CodeMeter {
    /// So far, without the task table.
    pub size: CodeSize,
    /// For each class, the operands that have a register, with their lengths.
    resident: [Vec<(Operand, Vec<Slot>)>; 3],
    /// The functions whose code has been counted.
    counted: HashSet<FunctionId>,
}

impl CodeMeter {
    pub fn add_instructions(&mut self, count: u32) {
        self.size.instructions = self.size.instructions.saturating_add(count * INSTRUCTION_WORDS);
    }

    /// Counts descriptors that are kept in memory.
    pub fn add_descriptors(&mut self, count: u32) {
        self.size.descriptors += count * DESCRIPTOR_WORDS;
    }

    /// Whether an operand has a descriptor register to itself. They go to the first operands that ask.
    pub fn is_resident(&mut self, class: DescriptorClass, operand: &Operand, lengths: &[Slot]) -> bool {
        let resident = &mut self.resident[class as usize];
        if resident.iter().any(|held| held.0 == *operand && held.1 == lengths) {
            return true;
        }
        let has_room = resident.len() < RESIDENT;
        if has_room {
            resident.push((operand.clone(), lengths.to_vec()));
        } else {
            self.add_descriptors(1);
        }
        has_room
    }

    /// Ends a call of a function that is not `inline`. All calls share one copy of its code, so after the
    /// first the size goes back to what it was `before` the body.
    pub fn share_body(&mut self, function: FunctionId, before: CodeSize) {
        if !self.counted.insert(function) {
            self.size = before;
        }
    }

    pub fn finish(&self, tasks: u32) -> CodeSize {
        CodeSize { tasks: tasks * TASK_WORDS, ..self.size }
    }
}
