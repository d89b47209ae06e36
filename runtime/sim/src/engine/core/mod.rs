//! Cores: threads that take turns running bytecode.

mod code;
mod disjoint;
mod duplex;
mod execute;
mod flow;
mod footprint;
mod memory;
mod registers;
mod scalar;
mod transfer;
mod turns;
mod untimed;
mod vector;

use std::collections::VecDeque;

pub use code::Code;
pub(crate) use code::specialize;
pub use duplex::Independence;
pub use flow::{Laps, Place, is_out_of_line, reachable};
pub use footprint::{Constants, Invariants, read_slots};
pub use memory::{Memory, REACH};
pub use registers::Registers;
pub use scalar::run_any;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{FifoId, Pc, Queue, Slot, ThreadId, Threads};
use tungsten_compile::image::Image;
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::fabric::{Color, Coord};
use tungsten_ir::{Id, Table, id};
pub use vector::{Formula, Plan, SHORT, elements};

use super::channel::ChannelId;
use super::fabric::Rewrites;
use super::log::Log;
use super::net::Net;
use super::scheduler::ActorId;
use super::time::Tick;
use crate::state::{EventKind, Fault, Need, OutOfBounds};

id! {
    /// A [`Core`].
    pub CoreId;
    /// One router's [`Teardowns`].
    pub TeardownsId;
}

impl CoreId {
    #[inline(always)]
    pub fn actor(self) -> ActorId {
        ActorId::new(self.index() + ActorId::RESERVED)
    }

    #[inline(always)]
    pub fn of(actor: ActorId) -> CoreId {
        CoreId::new(actor.index() - ActorId::RESERVED)
    }
}

impl ActorId {
    /// The core that it is, unless it is reserved.
    #[inline]
    pub fn core(self) -> Option<CoreId> {
        self.index().checked_sub(ActorId::RESERVED).map(CoreId::new)
    }
}

/// The teardown wavelets that have crossed a router.
#[derive(Clone, Debug)]
pub struct Teardowns {
    pub core: ActorId,
    /// When the handler may start, for each that it has not handled. Without a handler, none are kept.
    pub unhandled: Option<VecDeque<Tick>>,
    /// From when each color has been stopped, by the last one on it.
    pub stopped: [Tick; Color::COUNT],
}

/// The most queues that a core has in each direction.
pub const QUEUES: usize = 8;
/// The most threads that it has.
pub const THREADS: usize = ThreadId::LIMIT as usize;

/// The part of a core that threads take turns on.
#[derive(Clone, Copy, Debug)]
pub struct IssueUnit {
    /// When its next instruction can start.
    pub clock: Tick,
    /// When the holder's turn is over.
    pub turn_end: Tick,
    /// The thread that ran last.
    pub holder: ThreadId,
    /// Its threads that do not wait in a join. None, once it has halted.
    pub contending: u32,
}

/// One core, apart from its memory and threads.
#[derive(Clone, Debug)]
pub struct Core {
    pub at: Coord,
    pub image: ImageId,
    /// Where its memory starts in the partition's.
    pub memory: usize,
    /// Where its threads start among the partition's.
    pub threads: u32,
    /// The unit that is running, or between runs the main one.
    pub unit: IssueUnit,
    /// The other. It has threads only in a [`duplex`] block.
    pub other_unit: IssueUnit,
    /// In such a block, whether the units may run ahead of each other.
    pub duplex: Option<bool>,
    /// The threads that have started and not ended.
    pub live: u32,
    pub laps: Laps,
    pub has_halted: bool,
    /// Whether it is at both ends of a plain channel.
    pub sends_to_itself: bool,
    pub pipeline_held: bool,
    pub rounding: Rounding,
    /// Its queues' channels. Those of unused queues mean nothing.
    pub inputs: [ChannelId; QUEUES],
    pub outputs: [ChannelId; QUEUES],
    /// What it can learn of its router, if it may rewrite or watch that.
    pub teardowns: Option<TeardownsId>,
    /// The registers, once any has been written.
    pub registers: Option<Box<Registers>>,
}

impl Core {
    #[inline(always)]
    pub fn input(&self, queue: Queue) -> ChannelId {
        self.inputs[usize::from(queue.0) % QUEUES]
    }

    #[inline(always)]
    pub fn output(&self, queue: Queue) -> ChannelId {
        self.outputs[usize::from(queue.0) % QUEUES]
    }
}

/// A thread. All zeros is one at the first instruction.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
pub struct Thread {
    pub pc: Pc,
    /// The elements that its vector instruction has done.
    pub done: u32,
    /// When it began to wait.
    pub since: Tick,
    /// A one-word result that waits for a second to travel with.
    pub held: u16,
    pub wait: Wait,
}

impl Thread {
    pub fn at(pc: Pc) -> Thread {
        Thread { pc, done: 0, since: 0, held: 0, wait: Wait::Nothing }
    }
}

/// What a thread's next instruction was found to lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Zeroable)]
#[repr(u8)]
pub enum Wait {
    Nothing,
    /// One or two halves; it resumes `late` cycles after they come. The host saves work by
    /// waking it only for `batch` wavelets.
    Input {
        queue: Queue,
        halves: u8,
        late: u8,
        batch: u8,
    },
    /// Room, likewise for `batch` wavelets.
    Output {
        queue: Queue,
        batch: u8,
    },
    /// A whole wavelet and the pipeline.
    Message(Queue),
    FifoValue(FifoId),
    FifoRoom(FifoId),
    Join(Threads),
    Flag(Slot),
    Pipeline,
    /// A teardown and the pipeline.
    Teardown,
}

impl Wait {
    /// This wait as users see it; `has_message` says whether a queue holds a whole wavelet.
    pub fn need(self, has_message: impl FnOnce(Queue) -> bool) -> Option<Need> {
        Some(match self {
            Wait::Nothing => return None,
            Wait::Message(queue) if has_message(queue) => Need::Pipeline,
            Wait::Input { queue, .. } | Wait::Message(queue) => Need::Input(queue),
            Wait::Output { queue, .. } => Need::Output(queue),
            Wait::FifoValue(fifo) => Need::FifoValue(fifo),
            Wait::FifoRoom(fifo) => Need::FifoRoom(fifo),
            Wait::Join(threads) => Need::Threads(threads),
            Wait::Flag(_) => Need::Signal,
            Wait::Pipeline => Need::Pipeline,
            Wait::Teardown => Need::Teardown,
        })
    }
}

/// Why an instruction did not complete.
#[derive(Clone, Copy, Debug)]
pub enum Stall {
    /// Its thread must wait.
    Wait(Wait),
    /// The turn or the epoch is over, or the thread has ended.
    Yield,
    /// The core is ahead of the simulation, and must not run it until that has caught up.
    Early,
    /// It faulted.
    Halt,
}

/// What all the cores of a partition share.
pub struct Shared<'a> {
    pub program: &'a Program,
    pub codes: &'a Table<ImageId, Code>,
    pub net: &'a mut Net,
    pub log: &'a mut Log,
    pub rewrites: &'a mut Rewrites,
}

/// A core with everything that it can touch.
pub struct Cpu<'a> {
    pub core: &'a mut Core,
    /// Its threads, and as with its memory whatever follows them.
    pub threads: &'a mut [Thread; THREADS],
    pub memory: Memory<'a>,
    pub code: &'a Code,
    pub image: &'a Image,
    pub program: &'a Program,
    pub net: &'a mut Net,
    pub log: &'a mut Log,
    pub rewrites: &'a mut Rewrites,
    /// No instruction starts at or after this.
    pub limit: Tick,
}

impl<'a> Cpu<'a> {
    /// `threads` are the partition's, and `memory` starts with the core's own.
    #[inline(always)]
    pub fn new(
        core: &'a mut Core,
        threads: &'a mut [Thread],
        memory: &'a mut [u8],
        shared: Shared<'a>,
    ) -> Self {
        let Shared { program, codes, net, log, rewrites } = shared;
        let image = &program.images[core.image];
        Cpu {
            threads: threads[core.threads as usize..]
                .first_chunk_mut()
                .expect("spare threads follow the last"),
            memory: Memory {
                bytes: memory.first_chunk_mut().expect("spare memory follows the last"),
                addressable: image.addressable,
                rounding: core.rounding,
                at: core.at,
            },
            code: &codes[core.image],
            image,
            program,
            core,
            net,
            log,
            rewrites,
            limit: 0,
        }
    }

    /// The thread that holds the core.
    #[inline(always)]
    fn thread(&mut self) -> &mut Thread {
        &mut self.threads[usize::from(self.core.unit.holder.0) % THREADS]
    }

    #[cold]
    fn fault(&mut self, fault: Fault) -> Stall {
        let pc = self.thread().pc;
        self.log.record(self.core.unit.clock, self.core.at, Some(pc), EventKind::Fault(fault));
        (self.core.unit.contending, self.core.has_halted) = (0, true);
        Stall::Halt
    }

    #[cold]
    fn note(&mut self, what: EventKind) {
        let pc = self.thread().pc;
        self.log.record_once(self.core.unit.clock, self.core.at, pc, what);
    }

    /// Faults, unless addressing is flat.
    #[cold]
    fn out_of_bounds(&mut self, access: OutOfBounds) -> Result<(), Stall> {
        if !self.code.flat_addressing {
            return Err(self.fault(Fault::OutOfBounds(access)));
        }
        self.note(EventKind::OutOfBounds(access));
        Ok(())
    }
}

/// The instruction after `pc`.
#[inline(always)]
pub fn after(pc: Pc) -> Pc {
    Pc::new(pc.index() + 1)
}
