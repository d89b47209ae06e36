//! The functional model: which core runs ahead next, how far, and how it comes back.
//!
//! A core's *position* is the time on its untimed clock that the timing model has reached. Every core runs until it is
//! `lead` cycles past its position, or needs a value that has not been sent. Nothing that is missing from the tapes can
//! then happen within `lead` true cycles, because waiting only makes things later.

use std::ops::Range;

use tungsten_compile::bytecode::{Pc, ThreadId};
use tungsten_ir::Table;

use super::rings::{Cursor, RingId, Rings};
use super::sweep::{PeSet, Sweep};
use super::tape::Tape;
use super::timing::{Obstacle, Timing};
use super::undo::Checkpoint;
use super::wires::PeId;
use crate::engine::channel::ChannelId;
use crate::engine::core::{CoreId, Cpu, QUEUES, Stall, Wait};
use crate::engine::partition::Partition;
use crate::engine::planes::SLOTS;
use crate::engine::prefetch::{PREFETCHED, prefetch_all};
use crate::engine::time::{NEVER, Tick};
use crate::state::{EventKind, OutOfBounds};

#[derive(Clone, Copy, Default)]
pub struct Cursors {
    pub inputs: [Cursor; QUEUES],
    pub outputs: [Cursor; QUEUES],
}

/// The numbers of the next wavelets of all queues.
pub type Counts = [[u32; QUEUES]; 2];

impl Cursors {
    #[inline(always)]
    fn counts(&self) -> Counts {
        [&self.inputs, &self.outputs].map(|cursors| std::array::from_fn(|queue| cursors[queue].next))
    }

    fn rewind(&mut self, counts: &Counts) {
        let cursors = self.inputs.iter_mut().chain(&mut self.outputs);
        cursors.zip(counts.as_flattened()).for_each(|(cursor, &count)| cursor.next = count);
    }
}

/// A core whose queues are in the timing model.
pub struct Member {
    pub core: CoreId,
    pub cursors: Cursors,
    /// The cursors as they were when the core's channels last counted its wavelets.
    counted: Counts,
    /// The newer one and the older one, which is before its position. There are none once it has been left to the
    /// scheduler, because it can never transfer again.
    checkpoints: Option<Box<[Checkpoint; 2]>>,
    /// The round in which it was last visited, and how far it may run in that.
    round: u32,
    limit: Tick,
    /// The part of the partition's memory that is worth fetching before a visit.
    variables: Range<usize>,
    /// The next core that waits for the same ring.
    next_waiter: Option<PeId>,
    /// A warning whose cycle is not known yet.
    note: Option<(Pc, OutOfBounds)>,
    /// If it was stopped while it was late for a wavelet: the queue, and the tick from which that has been there.
    pub arrival: Option<(ChannelId, Tick)>,
}

impl Member {
    pub fn new(core: CoreId, cursors: Cursors) -> Member {
        Member {
            core,
            cursors,
            counted: cursors.counts(),
            checkpoints: None,
            round: 0,
            limit: 0,
            variables: 0..0,
            next_waiter: None,
            note: None,
            arrival: None,
        }
    }

    /// Adds the wavelets that the core has sent and taken to the counts of its channels.
    fn count(&mut self, partition: &mut Partition) {
        let (core, channels) = (&partition.cores[self.core], &mut partition.net.channels);
        let [taken, pushed] = std::mem::replace(&mut self.counted, self.cursors.counts());
        for queue in 0..QUEUES {
            channels[core.inputs[queue]].taken +=
                u64::from(self.counted[0][queue].wrapping_sub(taken[queue]));
            channels[core.outputs[queue]].pushed +=
                u64::from(self.counted[1][queue].wrapping_sub(pushed[queue]));
        }
    }
}

/// What a core that runs ahead has in place of its queues.
pub struct Untimed<'a> {
    pub rings: &'a mut Rings,
    pub cursors: &'a mut Cursors,
    pub tape: &'a mut Tape,
    pub checkpoint: &'a mut Checkpoint,
    pub note: &'a mut Option<(Pc, OutOfBounds)>,
    /// When it repeats what it did before: the position at which transfers stop. Until then every value is there.
    pub replay_end: Tick,
    /// Whether the transfer at that position lacks room, and not a wavelet.
    pub lacks_room: bool,
}

impl Untimed<'_> {
    #[inline(always)]
    pub fn is_replay(&self) -> bool {
        self.replay_end < NEVER
    }
}

/// The model of one partition.
pub struct Functional {
    pub members: Table<PeId, Option<Member>>,
    /// For whole blocks.
    pub tapes: Table<PeId, Tape>,
    pub rings: Rings,
    pub lead: Tick,
    order: Sweep,
    /// Counts the rounds from 1.
    round: u32,
    /// The cores that can go on, and those that can once the timing model has.
    runnable: PeSet,
    limited: PeSet,
}

impl Functional {
    pub fn new(members: Table<PeId, Option<Member>>, rings: Rings, lead: Tick, width: usize) -> Functional {
        let (none, order) = (PeSet::none(members.len()), Sweep::new(width));
        let tapes = vec![Tape::default(); members.len().next_multiple_of(SLOTS)].into();
        Functional { members, tapes, rings, lead, order, round: 1, runnable: none.clone(), limited: none }
    }

    /// Lets a core run ahead from its present state, which holds at the start of `tick` and cannot be rolled back.
    pub fn start(&mut self, partition: &mut Partition, pe: PeId, tick: Tick) {
        let Some(member) = &mut self.members[pe] else { return };
        let cpu = partition.cpu(member.core);
        let mut checkpoint = Checkpoint::new(cpu.core.unit.clock, cpu.threads[0], member.cursors.counts());
        let older = checkpoint.clone();
        cpu.save_variables(&mut checkpoint);
        let bytes = 2 * cpu.image.memory.len();
        member.variables = cpu.core.memory + bytes.saturating_sub(PREFETCHED)..cpu.core.memory + bytes;
        (member.checkpoints, member.round) = (Some(Box::new([checkpoint, older])), 0);
        self.tapes[pe].reset(tick);
        self.runnable.insert(pe);
    }

    /// Starts a round, in which the cores that had used up their lead go on.
    pub fn extend(&mut self) {
        self.round = self.round.checked_add(1).unwrap_or(1);
        self.runnable.append(&mut self.limited);
        self.order.restart();
    }

    /// How many cores can go on.
    #[inline]
    pub fn runnable(&self) -> usize {
        self.runnable.len()
    }

    /// Runs cores until none can go on, or it has made `most` visits.
    ///
    /// A visit is short and finds little in the host's cache. So cores are taken a few visits early, and each step of
    /// their way fetches what the last one has made known.
    pub fn run(&mut self, partition: &mut Partition, timing: &mut Timing, mut most: usize) {
        let mut line = [None; 3];
        loop {
            line = [line[1], line[2], if most > 0 { self.order.next(&mut self.runnable) } else { None }];
            most = most.saturating_sub(1);
            if let Some(pe) = line[2] {
                prefetch_all(std::slice::from_ref(&self.members[pe]));
                prefetch_all(std::slice::from_ref(&self.tapes[pe]));
            } else if line == [None; 3] {
                return;
            }
            if let Some((pe, member)) = line[1].and_then(|pe| Some((pe, self.members[pe].as_ref()?))) {
                prefetch_all(std::slice::from_ref(&partition.cores[member.core]));
                prefetch_all(&partition.memory[member.variables.clone()]);
                self.tapes[pe].prefetch();
                member.checkpoints.iter().for_each(|both| prefetch_all(&both[..1]));
                member.cursors.inputs.iter().for_each(|&cursor| self.rings.prefetch(cursor));
                member.cursors.outputs[..2].iter().for_each(|&cursor| self.rings.prefetch_room(cursor));
            }
            if let Some(pe) = line[0] {
                self.visit(partition, timing, pe);
            }
        }
    }

    #[inline(never)]
    fn visit(&mut self, partition: &mut Partition, timing: &mut Timing, pe: PeId) {
        let Some(member) = &mut self.members[pe] else { return };
        let Some([newer, older]) = member.checkpoints.as_deref_mut() else { return };
        newer.prefetch();
        let (mut cpu, tape) = (partition.cpu(member.core), &mut self.tapes[pe]);
        if std::mem::replace(&mut member.round, self.round) != self.round {
            let position = tape.compact() - timing.remaining(pe);
            member.limit = position + self.lead;
            if newer.clock < position {
                std::mem::swap(newer, older);
                newer.clear();
                (newer.clock, newer.thread, newer.counts) =
                    (cpu.core.unit.clock, cpu.threads[0], member.cursors.counts());
                cpu.save_variables(newer);
            }
        }
        let (rings, cursors, note) = (&mut self.rings, &mut member.cursors, &mut member.note);
        let mut untimed =
            Untimed { rings, cursors, tape, checkpoint: newer, note, replay_end: NEVER, lacks_room: false };
        let stall = cpu.run_untimed(&mut untimed, member.limit);
        tape.flush(cpu.core.unit.clock);
        timing.announce(pe);
        match stall {
            Stall::Wait(Wait::Input { queue, .. }) => {
                let ring = &mut self.rings.rings[member.cursors.inputs[usize::from(queue.0)].ring];
                member.next_waiter = ring.waiter.replace(pe);
            }
            Stall::Yield => self.limited.insert(pe),
            _ => tape.needs_time = true,
        }
        let outputs = member.cursors.outputs;
        for queue in &cpu.code.outputs {
            let output = outputs[usize::from(queue.0) % QUEUES];
            self.publish(output.ring, output.next);
        }
    }

    /// Brings a `mirror` up to date with a ring of another partition.
    #[inline]
    pub fn import(&mut self, mirror: RingId, source: &Rings, ring: RingId) {
        let (mut next, end) = (self.rings.rings[mirror].end, source.rings[ring].end);
        while next != end {
            self.rings.set(mirror, next, source.get(ring, next));
            next = next.wrapping_add(1);
        }
        self.publish(mirror, end);
    }

    /// Shows receivers the wavelets of a ring before number `end`.
    #[inline(always)]
    fn publish(&mut self, ring: RingId, end: u32) {
        let ring = &mut self.rings.rings[ring];
        if std::mem::replace(&mut ring.end, end) == end {
            return;
        }
        let mut waiter = ring.waiter.take();
        while let Some(pe) = waiter {
            self.runnable.insert(pe);
            waiter = self.members[pe].as_ref().and_then(|member| member.next_waiter);
        }
    }

    /// Records the warning that belongs to the wavelet which a core has moved in `tick`.
    pub fn record_note(&mut self, partition: &mut Partition, pe: PeId, tick: Tick) {
        if let Some(member) = &mut self.members[pe]
            && let Some((pc, access)) = member.note.take()
        {
            partition.log.record_once(
                tick,
                partition.cores[member.core].at,
                pc,
                EventKind::OutOfBounds(access),
            );
        }
    }

    /// Runs the instruction that a core could not run ahead of time, now that `tick` has caught up with it. Says whether
    /// the simulation can stay decoupled.
    pub fn synchronize(
        &mut self,
        partition: &mut Partition,
        timing: &mut Timing,
        pe: PeId,
        tick: Tick,
    ) -> bool {
        let Some(member) = &mut self.members[pe] else { return true };
        if partition.is_silent(member.core) {
            member.count(partition);
            member.checkpoints = None;
            timing.dismiss(pe);
            partition.cores[member.core].unit.clock = tick;
            partition.net.scheduler.wake(member.core.actor(), tick);
            return true;
        }
        if !partition.cpu(member.core).is_next_local() {
            return false;
        }
        member.count(partition);
        partition.net.scheduler.advance(tick);
        let (limit, mut cpu) = (partition.net.scheduler.limit, partition.cpu(member.core));
        let place = |cpu: &Cpu<'_>| (cpu.threads[0].pc, cpu.threads[0].done, cpu.core.unit.clock);
        cpu.core.unit.clock = tick;
        cpu.core.unit.turn_end = NEVER;
        let before = place(&cpu);
        cpu.execute_one(limit);
        let can_go_on = place(&cpu) != before && !cpu.core.has_halted;
        self.start(partition, pe, tick);
        can_go_on
    }

    /// Rolls a core back to the start of `tick`, and hands it to the scheduler.
    pub fn stop(&mut self, partition: &mut Partition, timing: &Timing, pe: PeId, tick: Tick) {
        let Some(member) = &mut self.members[pe] else { return };
        let Some([mut newer, older]) = member.checkpoints.take().map(|both| *both) else { return };
        let tape = &mut self.tapes[pe];
        let (position, obstacle) = (tape.compact() - timing.remaining(pe), timing.obstacle(pe));
        let mut cpu = partition.cpu(member.core);
        newer.restore(cpu.memory.bytes);
        older.restore(cpu.memory.bytes);
        (cpu.core.unit.clock, cpu.threads[0]) = (older.clock, older.thread);
        member.cursors.rewind(&older.counts);

        tape.reset(older.clock);
        let (rings, cursors, note) = (&mut self.rings, &mut member.cursors, &mut member.note);
        let lacks_room = obstacle == Some(Obstacle::Room);
        let mut untimed =
            Untimed { rings, cursors, tape, checkpoint: &mut newer, note, replay_end: position, lacks_room };
        // A core that waits has also run the instructions of no cost before its transfer.
        let stall = cpu.run_untimed(&mut untimed, position + Tick::from(obstacle.is_some()));
        cpu.core.unit.clock = tick + (cpu.core.unit.clock - position);
        (cpu.core.unit.holder, cpu.core.unit.turn_end) = (ThreadId(0), 0);
        let wait = if let Stall::Wait(wait) = stall { wait } else { Wait::Nothing };
        (cpu.threads[0].wait, cpu.threads[0].since) = (wait, 0);
        member.count(partition);
        partition.net.scheduler.wake(member.core.actor(), tick);
        if let (Some(Obstacle::Late(cycles)), Wait::Input { queue, late, .. }) = (obstacle, wait) {
            member.arrival =
                Some((partition.cores[member.core].input(queue), tick + cycles - Tick::from(late)));
        }
    }
}
