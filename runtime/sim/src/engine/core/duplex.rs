//! Sending and receiving in the same cycle.
//!
//! A core that can do both has two issue units. The second is used in a `parallel` block whose arms only transfer,
//! when no other thread is live: the arms that only send vectors run on it, and take turns there by the same rule
//! as the others do on the first. Each unit has its own clock.

use tungsten_compile::bytecode::{Op, Operand, Pc, Threads};
use tungsten_compile::image::Image;
use tungsten_ir::Id;

use super::disjoint::DisjointTest;
use super::footprint::{Constants, Footprint};
use super::{Cpu, IssueUnit, reachable};
use crate::engine::time::{Pause, Tick};

/// How a block's arms are divided between the units.
pub struct Duplex {
    /// The arms that run on the send unit.
    pub senders: Threads,
    pub independence: Independence,
}

/// Whether neither unit touches a word that the other writes, so that either may run ahead of the other.
pub enum Independence {
    Always,
    /// That is tested each time the block starts.
    If(Box<DisjointTest>),
    Never,
}

/// What one arm does.
struct Arm {
    entry: Pc,
    code: Vec<Pc>,
    /// A bit for each output queue that it writes.
    outputs: u32,
    sends_vectors: bool,
    receives: bool,
}

impl Arm {
    /// The arm that starts at `entry`, unless it does more than transfer.
    fn at(image: &Image, entry: Pc) -> Option<Arm> {
        let (mut arm, mut loops) = (
            Arm { entry, code: reachable(image, entry), outputs: 0, sends_vectors: false, receives: false },
            false,
        );
        for &pc in &arm.code {
            match image.code[pc].op {
                Op::Loop { .. } => loops = true,
                Op::Receive { .. } | Op::IfControl { .. } => arm.receives = true,
                Op::Send { queue, .. } | Op::SendControl { queue, .. } | Op::Flip { queue } => {
                    arm.outputs |= 1 << queue.0
                }
                Op::Vector(id) => {
                    let vector = &image.vectors[id];
                    let is_fifo = |operand: &Operand| matches!(operand, Operand::Fifo(_));
                    let receives = vector
                        .sources
                        .iter()
                        .any(|from| matches!(from, Operand::Queue(_) | Operand::Stream(_)));
                    let output = if let Operand::Queue(queue) = vector.to { 1 << queue.0 } else { 0 };
                    if vector.sources.iter().chain([&vector.to]).any(is_fifo) || !receives && output == 0 {
                        return None;
                    }
                    (arm.outputs, arm.receives) = (arm.outputs | output, arm.receives | receives);
                    arm.sends_vectors |= output != 0;
                }
                Op::Nop
                | Op::Exit
                | Op::Trap(_)
                | Op::Jump { .. }
                | Op::Branch { .. }
                | Op::Move { .. }
                | Op::Clear { .. }
                | Op::Unary { .. }
                | Op::Binary { .. }
                | Op::MultiplyAdd { .. }
                | Op::Convert { .. }
                | Op::Locate { .. }
                | Op::Load { .. }
                | Op::Store { .. }
                | Op::Print(_) => {}
                Op::IfEmpty { .. }
                | Op::Fork(_)
                | Op::Join(_)
                | Op::Wait { .. }
                | Op::Acquire
                | Op::Release
                | Op::AwaitMessage { .. }
                | Op::AwaitTeardown => return None,
            }
        }
        (arm.receives || arm.outputs != 0 || !loops).then_some(arm)
    }
}

impl Duplex {
    /// How the block is divided whose join is at `pc`, if it uses both units.
    pub fn of(image: &Image, constants: &Constants<'_>, pc: Pc, flat_addressing: bool) -> Option<Duplex> {
        let before = image.code.as_slice().get(pc.index().checked_sub(1)?)?;
        let (Op::Fork(fork), Op::Join(joined)) = (before.op, image.code[pc].op) else { return None };
        let arms = image.forks[fork]
            .arms
            .iter()
            .map(|&(thread, entry)| Some((1u32 << thread.0, Arm::at(image, entry)?)));
        let (senders, others): (Vec<_>, Vec<_>) = arms
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .partition(|(_, arm)| arm.sends_vectors && !arm.receives);
        let threads = |arms: &[(u32, Arm)]| arms.iter().fold(0, |all, (thread, _)| all | thread);
        let outputs = |arms: &[(u32, Arm)]| arms.iter().fold(0, |all, (_, arm)| all | arm.outputs);
        let footprint = |arms: &[(u32, Arm)]| {
            Footprint::of(
                constants,
                arms.iter().flat_map(|(_, arm)| arm.code.iter().copied()),
                flat_addressing,
            )
        };
        let is_duplex = !senders.is_empty()
            && others.iter().any(|(_, arm)| arm.receives)
            && outputs(&senders) & outputs(&others) == 0
            && threads(&senders) | threads(&others) == joined.0;
        is_duplex.then_some(())?;
        let independence = if footprint(&senders).conflicts_with(&footprint(&others)) {
            let sides = [&senders, &others].map(|arms| arms.iter().map(|(_, arm)| arm.entry).collect());
            match DisjointTest::new(image, constants, sides, flat_addressing) {
                Some(test) if !test.is_constant() => Independence::If(Box::new(test)),
                Some(test) if test.holds(image, Default::default()) => Independence::Always,
                _ => Independence::Never,
            }
        } else {
            Independence::Always
        };
        Some(Duplex { senders: Threads(threads(&senders)), independence })
    }
}

impl Cpu<'_> {
    /// Hands the senders of the block that the main thread has just forked to the send unit.
    pub(super) fn divide(&mut self, duplex: &Duplex) {
        let is_independent = match &duplex.independence {
            _ if self.log.is_traced() => false,
            Independence::Always => true,
            Independence::If(test) => test.holds(self.image, test.inputs(|slot| self.memory.word(slot))),
            Independence::Never => false,
        };
        let core = &mut *self.core;
        core.unit.turn_end = core.unit.clock;
        core.other_unit = IssueUnit { contending: duplex.senders.0, ..core.unit };
        core.unit.contending &= !duplex.senders.0;
        core.duplex = Some(is_independent);
    }

    fn run_sender(&mut self, limit: Tick) -> Pause {
        if self.core.other_unit.contending == 0 {
            return Pause::IDLE;
        }
        std::mem::swap(&mut self.core.unit, &mut self.core.other_unit);
        let pause = self.run_until(limit);
        std::mem::swap(&mut self.core.unit, &mut self.core.other_unit);
        pause
    }

    /// Runs both units as far as they can go. Returns nothing if the block has ended.
    #[inline(never)]
    pub(super) fn run_duplex(&mut self, is_independent: bool) -> Option<Pause> {
        let limit = self.net.scheduler.limit;
        let pause = if is_independent {
            loop {
                let (sender, before) = (self.run_sender(limit), self.core.unit.clock);
                let main = self.run_until(limit);
                // A running core is not woken, so it must notice for itself when it has made room for its own sends.
                if !self.core.sends_to_itself || self.core.unit.clock == before {
                    break sender.and(main);
                }
            }
        } else {
            // Neither passes the other's horizon. Within a cycle the send unit comes first.
            let mut main = self.run_until(0);
            loop {
                let sender = self.run_sender(limit.min(main.horizon + 1));
                let before = std::mem::replace(&mut main, self.run_until(limit.min(sender.horizon)));
                if main.horizon <= before.horizon {
                    break sender.and(main);
                }
            }
        };
        if self.core.live != 1 {
            return Some(pause);
        }
        let core = &mut *self.core;
        core.unit.clock = core.unit.clock.max(core.other_unit.clock);
        (core.unit.contending, core.duplex) = (1, None);
        None
    }
}
