//! Where every core's cycles went, and what every link carried.
//!
//! A core computes while any thread holds it. A gap is charged to the transfer that ends it, and a cycle in which the core both
//! sends and receives to the instruction that began first.

use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::bytecode::{Pc, ThreadId};
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::Table;
use tungsten_ir::fabric::{Colors, Coord, Port};
use tungsten_sim::Simulator;
use tungsten_sim::state::{Buffer, Need};
use tungsten_sim::trace::TraceEvent;

use super::heat::Heat;
use crate::lines::{LineId, Lines, image_of};

/// What a cycle of a core is spent on, unless it is idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Computing,
    Sending,
    Receiving,
}

impl Cause {
    pub const ALL: [Cause; 3] = [Cause::Computing, Cause::Sending, Cause::Receiving];
    pub const COUNT: usize = Self::ALL.len();

    pub fn name(self) -> &'static str {
        match self {
            Cause::Computing => "computing",
            Cause::Sending => "sending",
            Cause::Receiving => "receiving",
        }
    }

    /// The cause of a wait for the fabric. Other waits are for another thread of the same core.
    pub fn of(need: Need) -> Option<Cause> {
        match need {
            Need::Output(_) => Some(Cause::Sending),
            Need::Input(_) | Need::Teardown => Some(Cause::Receiving),
            Need::FifoValue(_) | Need::FifoRoom(_) | Need::Threads(_) | Need::Signal | Need::Pipeline => None,
        }
    }
}

/// The counters of one PE.
#[derive(Clone, Default)]
pub struct PeCounters {
    /// Cycles by [`Cause`].
    pub spent: [u64; Cause::COUNT],
    /// The wavelets that left by each link, and their colors.
    pub links: [(u64, Colors); 4],
    /// The cycles in which the core has been busy without a gap, up to its last instruction.
    stretch: Range<u64>,
    last_line: Option<LineId>,
    /// The threads that wait for the fabric, and those among them that wait to send.
    waiting: u32,
    sending: u32,
}

/// The counters of one source line.
#[derive(Clone, Default)]
pub struct LineCounters {
    /// Cycles by [`Cause`], summed over the PEs.
    pub spent: [u64; Cause::COUNT],
    /// One bit for each PE that spent any, row by row. It grows on demand.
    pes: Vec<u64>,
}

impl LineCounters {
    fn spend(&mut self, pe: usize, cause: Cause, cycles: u64) {
        self.spent[cause as usize] += cycles;
        if self.pes.len() <= pe / 64 {
            self.pes.resize(pe / 64 + 1, 0);
        }
        self.pes[pe / 64] |= u64::from(cycles > 0) << (pe % 64);
    }

    /// The number of PEs that spent cycles here.
    pub fn pe_count(&self) -> u64 {
        self.pes.iter().map(|bits| u64::from(bits.count_ones())).sum()
    }

    /// The index of the first of them.
    pub fn first_pe(&self) -> Option<usize> {
        let word = self.pes.iter().position(|&bits| bits != 0)?;
        Some(64 * word + self.pes[word].trailing_zeros() as usize)
    }
}

#[derive(Clone)]
pub struct CycleCounters {
    lines: Arc<Lines>,
    /// By PE, row by row.
    pub pes: Vec<PeCounters>,
    pub by_line: Table<LineId, LineCounters>,
    pub heat: Option<Heat>,
}

impl CycleCounters {
    pub fn new(program: &Program, lines: &Arc<Lines>, has_heat: bool) -> Self {
        Self {
            lines: Arc::clone(lines),
            pes: vec![PeCounters::default(); program.bounds.area()],
            by_line: lines.lines.ids().map(|_| Default::default()).collect(),
            heat: has_heat.then(|| Heat::new(program.bounds)),
        }
    }

    pub fn record(&mut self, cycle: u64, at: Coord, index: usize, image: Option<ImageId>, event: TraceEvent) {
        match (event, image) {
            (TraceEvent::Ran { thread, pc, cycles }, Some(image)) => {
                let line = self.resume(cycle, at, index, thread, (image, pc));
                let pe = &mut self.pes[index];
                let cycles = (cycle + u64::from(cycles)).saturating_sub(pe.stretch.end);
                pe.stretch.end += cycles;
                pe.last_line = if cycles > 0 { Some(line) } else { pe.last_line };
                pe.spent[Cause::Computing as usize] += cycles;
                self.by_line[line].spend(index, Cause::Computing, cycles);
            }
            (TraceEvent::Waited { thread, pc, need }, Some(image)) => {
                self.resume(cycle, at, index, thread, (image, pc));
                // A handler that waits for the pipeline may yet have to wait for its next message.
                let cause = Cause::of(need).or((need == Need::Pipeline).then_some(Cause::Receiving));
                let pe = &mut self.pes[index];
                pe.waiting |= u32::from(cause.is_some()) << thread.0;
                pe.sending |= u32::from(cause == Some(Cause::Sending)) << thread.0;
            }
            (TraceEvent::Moved { from: Buffer::Router(_), color, port, .. }, _) if port != Port::Core => {
                let (wavelets, colors) = &mut self.pes[index].links[port as usize];
                *wavelets += 1;
                colors.insert(color);
                if let Some(heat) = &mut self.heat {
                    heat.hop(at, port, cycle);
                }
            }
            _ => {}
        }
    }

    /// Ends a thread's wait, and with it any gap in the core's work. Returns the thread's line.
    fn resume(
        &mut self,
        cycle: u64,
        at: Coord,
        index: usize,
        thread: ThreadId,
        site: (ImageId, Pc),
    ) -> LineId {
        let (pe, line, bit) = (&mut self.pes[index], self.lines.at(site.0, site.1), 1 << thread.0);
        let cause = if pe.sending & bit != 0 { Cause::Sending } else { Cause::Receiving };
        let wait = (pe.waiting & bit != 0).then_some((cause, line));
        pe.waiting &= !bit;
        pe.sending &= !bit;
        if cycle > pe.stretch.end {
            self.end_gap(cycle, at, index, wait);
        }
        line
    }

    /// Closes the core's busy stretch, and charges the gap from its end until `cycle` to `wait`.
    fn end_gap(&mut self, cycle: u64, at: Coord, index: usize, wait: Option<(Cause, LineId)>) {
        let pe = &mut self.pes[index];
        let stretch = std::mem::replace(&mut pe.stretch, cycle..cycle);
        if let Some((cause, line)) = wait {
            pe.spent[cause as usize] += cycle - stretch.end;
            self.by_line[line].spend(index, cause, cycle - stretch.end);
        }
        if let Some(heat) = &mut self.heat {
            wait.into_iter().for_each(|(cause, _)| heat.spend(at, cause, stretch.end..cycle));
            heat.spend(at, Cause::Computing, stretch);
        }
    }

    /// These counters as if the run ended where `simulator` stands. A last wait for input inside an endless
    /// construct is idle time.
    pub fn closed(&self, simulator: &Simulator) -> CycleCounters {
        let (mut counters, program, end) = (self.clone(), simulator.program(), simulator.cycles());
        for (index, at) in program.bounds.coords().enumerate() {
            let Some(image) = image_of(program, index) else { continue };
            let pe = &mut counters.pes[index];
            if let Some(line) = pe.last_line.filter(|_| pe.stretch.end > end) {
                let excess = pe.stretch.end - end;
                pe.stretch.end = end;
                pe.spent[Cause::Computing as usize] -= excess;
                counters.by_line[line].spent[Cause::Computing as usize] -= excess;
            }
            let waits = simulator.threads(at).into_iter().filter_map(|thread| {
                let cause = Cause::of(thread.waits_for.filter(|&need| need != Need::Teardown)?)?;
                let is_idle = cause == Cause::Receiving && program.images[image].sites[thread.pc].endless;
                (!is_idle).then(|| (cause, self.lines.at(image, thread.pc)))
            });
            counters.end_gap(end, at, index, waits.min());
        }
        counters
    }
}
