//! What explanations read from a paused machine.

use tungsten_compile::Program;
use tungsten_compile::bytecode::{Queue, ThreadId};
use tungsten_ir::fabric::{Color, Coord};
use tungsten_ir::kernel::Direction;
use tungsten_sim::Simulator;
use tungsten_sim::state::{Backlog, Event, QueueState, SwitchState, ThreadState};

/// A paused machine: the [`Simulator`], whose methods of the same names describe these, or the checker's
/// model of it. So a mistake reads the same whether a run or a check found it.
pub trait MachineState {
    /// The program loaded.
    fn program(&self) -> &Program;
    /// A PE's threads that have started and not ended.
    fn threads(&self, at: Coord) -> Vec<ThreadState>;
    /// Every buffer that is not empty, sorted by PE and buffer.
    fn backlogs(&self) -> Vec<Backlog>;
    /// A color's switches, unless it is unpainted or a bank's.
    fn switch(&self, at: Coord, color: Color) -> Option<SwitchState>;
    /// An input or an output queue, if it is in use.
    fn queue(&self, at: Coord, direction: Direction, queue: Queue) -> Option<QueueState>;
    /// The faults and mismatches so far.
    fn events(&self) -> &[Event];

    /// Whether the cycles of events mean anything.
    fn counts_cycles(&self) -> bool {
        true
    }

    /// Whether a thread was stopped from outside, and might go on to do anything. Only the mistakes that
    /// hold whatever it does are reported.
    fn is_suspended(&self, _at: Coord, _thread: ThreadId) -> bool {
        false
    }
}

impl MachineState for Simulator {
    fn program(&self) -> &Program {
        self.program()
    }

    fn threads(&self, at: Coord) -> Vec<ThreadState> {
        self.threads(at)
    }

    fn backlogs(&self) -> Vec<Backlog> {
        self.backlogs()
    }

    fn switch(&self, at: Coord, color: Color) -> Option<SwitchState> {
        self.switch(at, color)
    }

    fn queue(&self, at: Coord, direction: Direction, queue: Queue) -> Option<QueueState> {
        match direction {
            Direction::In => self.input_queue(at, queue),
            Direction::Out => self.output_queue(at, queue),
        }
    }

    fn events(&self) -> &[Event] {
        self.events()
    }
}
