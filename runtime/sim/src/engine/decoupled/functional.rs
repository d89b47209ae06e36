//! The functional model: which core runs ahead next, how far, and how it comes back.
//!
//! A core's *position* is the time on its untimed clock that the timing model has reached. Every core runs until it is
//! `lead` cycles past its position, or needs a value that has not been sent. Nothing that is missing from the tapes can
//! then happen within `lead` true cycles, because waiting only makes things later.

use std::ops::Range;

use tungsten_compile::bytecode::{Pc, ThreadId};
use tungsten_ir::{Id, Table};

use super::rings::{Cursor, Rings};
use super::tape::Tape;
use super::timing::{Obstacle, Timing};
use super::undo::Checkpoint;
use super::wires::PeId;
use crate::engine::core::{CoreId, Cpu, QUEUES, Stall, Wait};
use crate::engine::mask::Mask;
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
    pub partition: usize,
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
}

impl Member {
    pub fn new(partition: usize, core: CoreId, cursors: Cursors) -> Member {
        Member {
            partition,
            core,
            cursors,
            counted: cursors.counts(),
            checkpoints: None,
            round: 0,
            limit: 0,
            variables: 0..0,
            next_waiter: None,
            note: None,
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

/// A set of PEs.
#[derive(Clone)]
struct PeSet {
    words: Vec<Mask>,
    len: usize,
}

impl PeSet {
    #[inline]
    fn insert(&mut self, pe: PeId) {
        let word = &mut self.words[pe.index() / 64];
        self.len += usize::from(!word.contains(pe.index() % 64));
        *word |= Mask::one(pe.index() % 64);
    }

    /// Takes the first in `range`.
    #[inline]
    fn take_first(&mut self, range: Range<usize>) -> Option<PeId> {
        let (mut word, mut among) = (range.start / 64, Mask(u64::MAX << (range.start % 64)));
        while !(*self.words.get(word).filter(|_| 64 * word < range.end)? & among).any() {
            (word, among) = (word + 1, Mask(u64::MAX));
        }
        let bit = (self.words[word] & among).first();
        (64 * word + bit < range.end).then_some(())?;
        (self.words[word], self.len) = (self.words[word] - Mask::one(bit), self.len - 1);
        Some(PeId::new(64 * word + bit))
    }
}

/// The order in which runnable cores are visited: line by line, and after each new line back over the earlier ones for
/// as long as those can go on. That is time skewing, which visits a core several times while it is in the host's cache.
struct Sweep {
    /// The PEs of a line.
    width: usize,
    /// The first PE of the newest line.
    frontier: usize,
    /// What is left of the present line.
    rest: Range<usize>,
}

impl Sweep {
    #[inline]
    fn next(&mut self, runnable: &mut PeSet) -> Option<PeId> {
        while runnable.len > 0 {
            if let Some(pe) = runnable.take_first(self.rest.clone()) {
                self.rest.start = pe.index() + 1;
                return Some(pe);
            }
            let first = self.rest.end - self.width;
            let has_run = self.rest.start > first;
            let first = if has_run && first > 0 {
                first - self.width
            } else {
                // After the last line, the new one is the first that can go on.
                let end = 64 * runnable.words.len();
                let next = runnable
                    .take_first(self.frontier + self.width..end)
                    .or_else(|| runnable.take_first(0..end))?;
                runnable.insert(next);
                self.frontier = next.index() / self.width * self.width;
                self.frontier
            };
            self.rest = first..first + self.width;
        }
        None
    }
}

pub struct Functional {
    pub members: Table<PeId, Option<Member>>,
    /// For whole blocks.
    pub tapes: Table<PeId, Tape>,
    pub rings: Rings,
    pub lead: Tick,
    width: usize,
    /// Counts the rounds from 1.
    round: u32,
    /// The cores that can go on, and those that can once the timing model has.
    runnable: PeSet,
    limited: PeSet,
}

impl Functional {
    pub fn new(members: Table<PeId, Option<Member>>, rings: Rings, lead: Tick, width: usize) -> Functional {
        let none = PeSet { words: vec![Mask::NONE; members.len().div_ceil(64)], len: 0 };
        let tapes = vec![Tape::default(); members.len().next_multiple_of(SLOTS)].into();
        Functional { members, tapes, rings, lead, width, round: 1, runnable: none.clone(), limited: none }
    }

    /// Lets a core run ahead from its present state, which holds at the start of `tick` and cannot be rolled back.
    pub fn start(&mut self, partitions: &mut [Partition], pe: PeId, tick: Tick) {
        let Some(member) = &mut self.members[pe] else { return };
        let cpu = partitions[member.partition].cpu(member.core);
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
        for (word, limited) in self.limited.words.iter_mut().enumerate() {
            std::mem::take(limited).iter().for_each(|bit| self.runnable.insert(PeId::new(64 * word + bit)));
        }
    }

    /// Runs cores until none can go on.
    #[inline]
    pub fn run(&mut self, partitions: &mut [Partition], timing: &mut Timing) {
        if self.runnable.len > 0 {
            self.sweep(partitions, timing);
        }
    }

    /// A visit is short and finds little in the host's cache. So cores are taken a few visits early, and each step of
    /// their way fetches what the last one has made known.
    fn sweep(&mut self, partitions: &mut [Partition], timing: &mut Timing) {
        let (mut order, mut line) =
            (Sweep { width: self.width, frontier: 0, rest: 0..self.width }, [None; 3]);
        loop {
            line = [line[1], line[2], order.next(&mut self.runnable)];
            if let Some(pe) = line[2] {
                prefetch_all(std::slice::from_ref(&self.members[pe]));
                prefetch_all(std::slice::from_ref(&self.tapes[pe]));
            } else if line == [None; 3] {
                return;
            }
            if let Some((pe, member)) = line[1].and_then(|pe| Some((pe, self.members[pe].as_ref()?))) {
                prefetch_all(std::slice::from_ref(&partitions[member.partition].cores[member.core]));
                prefetch_all(&partitions[member.partition].memory[member.variables.clone()]);
                self.tapes[pe].prefetch();
                member
                    .cursors
                    .inputs
                    .iter()
                    .chain(&member.cursors.outputs[..2])
                    .for_each(|&cursor| self.rings.prefetch(cursor));
            }
            if let Some(pe) = line[0] {
                self.visit(partitions, timing, pe);
            }
        }
    }

    #[inline(never)]
    fn visit(&mut self, partitions: &mut [Partition], timing: &mut Timing, pe: PeId) {
        let Some(member) = &mut self.members[pe] else { return };
        let Some([newer, older]) = member.checkpoints.as_deref_mut() else { return };
        let (mut cpu, tape) = (partitions[member.partition].cpu(member.core), &mut self.tapes[pe]);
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
            Stall::Yield => self.limited.words[pe.index() / 64] |= Mask::one(pe.index() % 64),
            _ => tape.needs_time = true,
        }
        let outputs = member.cursors.outputs;
        for queue in &cpu.code.outputs {
            self.publish(outputs[usize::from(queue.0) % QUEUES]);
        }
    }

    /// Shows receivers what an output queue has been given.
    #[inline(always)]
    fn publish(&mut self, output: Cursor) {
        let ring = &mut self.rings.rings[output.ring];
        if std::mem::replace(&mut ring.end, output.next) == output.next {
            return;
        }
        let mut waiter = ring.waiter.take();
        while let Some(pe) = waiter {
            self.runnable.insert(pe);
            waiter = self.members[pe].as_ref().and_then(|member| member.next_waiter);
        }
    }

    /// Records the warning that belongs to the wavelet which a core has moved in `tick`.
    pub fn record_note(&mut self, partitions: &mut [Partition], pe: PeId, tick: Tick) {
        if let Some(member) = &mut self.members[pe]
            && let Some((pc, access)) = member.note.take()
        {
            let partition = &mut partitions[member.partition];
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
        partitions: &mut [Partition],
        timing: &mut Timing,
        pe: PeId,
        tick: Tick,
    ) -> bool {
        let Some(member) = &mut self.members[pe] else { return true };
        let partition = &mut partitions[member.partition];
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
        self.start(partitions, pe, tick);
        can_go_on
    }

    /// Rolls a core back to the start of `tick`, and hands it to the scheduler. Returns the cycle from which it has had
    /// the wavelet that it is late for, if it is.
    pub fn stop(
        &mut self,
        partitions: &mut [Partition],
        timing: &Timing,
        pe: PeId,
        tick: Tick,
    ) -> Option<Tick> {
        let member = self.members[pe].as_mut()?;
        let [mut newer, older] = *member.checkpoints.take()?;
        let (partition, tape) = (&mut partitions[member.partition], &mut self.tapes[pe]);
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
        match (obstacle, wait) {
            (Some(Obstacle::Late(cycles)), Wait::Input { late, .. }) => {
                Some(tick + cycles - Tick::from(late))
            }
            _ => None,
        }
    }
}
