//! Many elements at once, for as long as nothing has to be decided.

use tungsten_compile::bytecode::{Queue, Slot};

use super::window::{Strided, Strip};
use super::{OPERANDS, Plan};
use crate::engine::channel::{Cell, Channel};
use crate::engine::core::{Cpu, Wait};
use crate::engine::end::End;
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// Fewer wavelets than this are timed one by one.
pub const FEW: u32 = 6;

/// When a thread may move wavelets.
#[derive(Clone, Copy)]
pub struct IssueTiming {
    pub clock: Tick,
    /// From one wavelet to the next.
    pub cycles: Tick,
    /// Whether it can wait for one without losing the core.
    pub is_alone: bool,
    /// None moves at or after this.
    pub stop: Tick,
}

/// The queues of a burst.
#[derive(Clone, Copy)]
pub struct Ends<const RECEIVES: bool, const SENDS: bool> {
    from: End,
    to: End,
}

impl<const RECEIVES: bool, const SENDS: bool> Ends<RECEIVES, SENDS> {
    /// When the wavelet `ahead` places after the first, and the room for it, are there.
    #[inline(always)]
    fn ready(self, cells: &[Cell], ahead: u32) -> Tick {
        let tick = |is_used, end: End| if is_used { end.awaited(cells, ahead).tick() } else { 0 };
        tick(RECEIVES, self.from).max(tick(SENDS, self.to))
    }

    /// The cell of that wavelet, if there is only one queue, and how many lie in a row from there.
    #[inline(always)]
    pub(super) fn data(self, ahead: u32) -> (u32, u32) {
        if RECEIVES { self.from.data(ahead) } else { self.to.data(ahead) }
    }

    /// Stamps moves from `first` up to `known`, for as long as they are in time. Returns how many there are then, and
    /// moves the clock past them.
    #[inline(always)]
    pub(super) fn pace(self, cells: &mut [Cell], first: u32, known: u32, timing: &mut IssueTiming) -> u32 {
        for moved in first..known {
            let tick = timing.clock.max(self.ready(cells, moved));
            let is_refused = RECEIVES && !self.from.awaited(cells, moved).is_any(self.from.accepts);
            if is_refused || tick >= timing.stop || tick > timing.clock && !timing.is_alone {
                return moved;
            }
            if RECEIVES {
                self.from.stamp_move(cells, moved, tick);
            }
            if SENDS {
                self.to.stamp_move(cells, moved, tick);
            }
            timing.clock = tick + timing.cycles;
        }
        known
    }

    /// The same from the start, for a run of moves in consecutive cycles, of wavelets that are all accepted.
    ///
    /// No channel takes in or gives up more than a wavelet a cycle, so its stamps rise at least as fast as the run's
    /// clock. If the last wavelet of a run is in time, all of them are.
    #[inline(always)]
    pub(super) fn pace_run(self, cells: &mut [Cell], known: u32, timing: &mut IssueTiming) -> u32 {
        let start = if timing.is_alone { timing.clock.max(self.ready(cells, 0)) } else { timing.clock };
        let (mut early, mut late) = (0, known.min(timing.stop.saturating_sub(start)));
        if late > 0 && self.ready(cells, late - 1) < start + late {
            early = late;
        }
        while early < late {
            let middle = (early + late) / 2;
            if self.ready(cells, middle) <= start + middle { early = middle + 1 } else { late = middle }
        }
        if early > 0 {
            if RECEIVES {
                self.from.stamp_run(cells, early, start);
            }
            if SENDS {
                self.to.stamp_run(cells, early, start);
            }
            timing.clock = start + early;
        }
        early
    }
}

impl Cpu<'_> {
    /// Cuts a strip without queues to the elements that start before `stop`, and says whether they can run at once.
    #[inline(always)]
    pub(super) fn fit(&self, plan: &Plan, strip: &mut Strip, done: u32, stop: Tick) -> bool {
        let phase = if done == 0 { 0 } else { done % plan.group };
        let (len, rows, time) = (strip.len, strip.rows, stop - self.core.unit.clock);
        if u64::from(len * rows + phase) * u64::from(plan.cycles) > u64::from(time) * u64::from(plan.group) {
            let room = time.div_ceil(plan.cycles) * plan.group - phase;
            (strip.len, strip.rows) = if room < len { (room, 1) } else { (len, rows.min(room / len)) };
        }
        !plan.may_divide_by_zero
    }

    /// Moves the clock past such a strip, and returns its elements.
    #[inline(always)]
    pub(super) fn spend(&mut self, plan: &Plan, strip: &Strip, done: u32) -> u32 {
        let phase = if done == 0 { 0 } else { done % plan.group };
        self.core.unit.clock += (strip.len * strip.rows + phase) / plan.group * plan.cycles;
        strip.len * strip.rows
    }

    /// Runs elements of a strip while whole wavelets and room are known to be there in time. Returns how many, and
    /// what the next must wait for if that is plain to see.
    #[inline(always)]
    pub(super) fn burst(
        &mut self,
        plan: &Plan,
        strip: &mut Strip,
        done: u32,
        stop: Tick,
    ) -> (u32, Option<Wait>) {
        let sources = strip.queues & !1;
        if !(plan.can_burst(strip.queues, done) || plan.can_burst_split(strip.queues, done))
            || self.log.is_traced()
        {
            return (0, None);
        }
        match (sources != 0, strip.queues & 1 != 0) {
            (true, false) => self.burst_through::<true, false>(plan, strip, stop),
            (true, true) => self.burst_through::<true, true>(plan, strip, stop),
            (false, _) => self.burst_through::<false, true>(plan, strip, stop),
        }
    }

    #[inline(never)]
    fn burst_through<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        plan: &Plan,
        strip: &mut Strip,
        stop: Tick,
    ) -> (u32, Option<Wait>) {
        let (in_pairs, source) = (plan.in_pairs(), (strip.queues & !1).trailing_zeros() as usize % OPERANDS);
        let queues = [strip.numbers[source], strip.numbers[0]];
        // A row of an odd length ends in half a wavelet.
        let (row, rows) = (strip.len >> in_pairs, if strip.len & in_pairs == 0 { strip.rows } else { 1 });
        let (ends, known, is_alike) = self.ends::<RECEIVES, SENDS>(plan, queues, in_pairs);
        let (wanted, known) = (row * rows, known.min(row * rows));

        let (start, is_alone, cells) = (self.core.unit.clock, self.is_alone(), self.net.cells.as_mut_slice());
        let lag = if plan.is_split { plan.cycles } else { 0 };
        let ends = Ends::<RECEIVES, SENDS> { from: ends.from.lagging(lag), to: ends.to.lagging(lag) };
        let mut timing =
            IssueTiming { clock: start, cycles: plan.cycles + lag, is_alone, stop: stop.saturating_sub(lag) };
        let run = if known >= FEW && is_alike && timing.cycles == 1 {
            ends.pace_run(cells, known, &mut timing)
        } else {
            0
        };
        let (moved, clock) = (ends.pace(cells, run, known, &mut timing), timing.clock);
        if moved > 0 {
            if plan.copies_words && RECEIVES != SENDS && moved <= 2 * FEW {
                self.copy_words(strip, ends, moved);
            } else {
                self.compute_values(plan, strip, ends, source, row, moved);
            }
            self.count_moves(plan, queues, ends, moved, clock);
        }
        let has_stopped = moved == wanted || clock >= stop || plan.until.is_some();
        let wait = if has_stopped {
            None
        } else {
            self.obstacle::<RECEIVES, SENDS>(plan, queues, in_pairs, wanted - moved)
        };
        (moved << in_pairs, wait)
    }

    /// The ends of an input and an output queue, how many wavelets are known to pass both, and whether it is plain to see
    /// that those are all accepted.
    #[inline(always)]
    pub(super) fn ends<const RECEIVES: bool, const SENDS: bool>(
        &self,
        plan: &Plan,
        [input, output]: [Queue; 2],
        in_pairs: u32,
    ) -> (Ends<RECEIVES, SENDS>, u32, bool) {
        let mut ends = Ends { from: End::default(), to: End::default() };
        let (mut known, mut is_alike) = (u32::MAX, true);
        if RECEIVES {
            let (channel, accepts) = (
                &self.net.channels[self.core.input(input)],
                if in_pairs == 1 { Kind::PAIRS } else { Kind::WORDS },
            );
            (ends.from, is_alike) = (End::emptying(channel, accepts), channel.holds_only(accepts));
            known = if channel.half_taken { 0 } else { channel.len() };
        }
        if SENDS {
            let channel = &self.net.channels[self.core.output(output)];
            (ends.to, known) =
                (End::filling(channel, plan.sends), known.min(channel.capacity - channel.len()));
        }
        (ends, known, is_alike)
    }

    /// Counts the wavelets of a burst that ends at `clock`.
    #[inline(always)]
    pub(super) fn count_moves<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        plan: &Plan,
        [input, output]: [Queue; 2],
        ends: Ends<RECEIVES, SENDS>,
        moved: u32,
        clock: Tick,
    ) {
        let start = std::mem::replace(&mut self.core.unit.clock, clock);
        if RECEIVES {
            self.net.popped(self.core.input(input), moved, start + ends.from.delay());
        }
        if SENDS {
            self.net.pushed_alike(self.core.output(output), moved, plan.sends, start + ends.to.delay());
        }
    }

    /// What the next of the `left` wavelets must wait for, if for anything.
    #[inline(always)]
    pub(super) fn obstacle<const RECEIVES: bool, const SENDS: bool>(
        &self,
        plan: &Plan,
        queues: [Queue; 2],
        in_pairs: u32,
        left: u32,
    ) -> Option<Wait> {
        let (input, output) = (self.core.input(queues[0]), self.core.output(queues[1]));
        let (clock, halves) = (self.core.unit.clock, 2 >> in_pairs);
        // Until it has all the rest, a transfer between one queue and memory is noticed by nothing else.
        let batch =
            |channel: &Channel, is_batched: bool| match is_batched && RECEIVES != SENDS && !plan.uses_fifo {
                true => left.min(channel.capacity >> u32::from(channel.intake.is_some())).min(u8::MAX.into())
                    as u8,
                false => 1,
            };
        if RECEIVES && !self.net.readable(input, halves).is_by(clock) {
            let channel = &self.net.channels[input];
            let batch = batch(channel, self.is_alone() && self.core.duplex.is_none() || !channel.is_plain());
            Some(Wait::Input { queue: queues[0], halves, late: 0, batch })
        } else if SENDS && !self.net.room(output).is_by(clock) {
            let channel = &self.net.channels[output];
            Some(Wait::Output { queue: queues[1], batch: batch(channel, !channel.is_plain()) })
        } else {
            None
        }
    }

    /// Copies `count` wavelets between a queue and memory.
    #[inline(always)]
    pub(super) fn copy_words<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        strip: &Strip,
        ends: Ends<RECEIVES, SENDS>,
        count: u32,
    ) {
        let (cells, Strided { mut at, stride, pitch }) =
            (self.net.cells.as_mut_slice(), strip.operands[usize::from(SENDS)]);
        let mut row_end = strip.len;
        for index in 0..count {
            if index == row_end {
                (at, row_end) = (at + pitch - stride * strip.len as i32, row_end + strip.len);
            }
            let slot = Slot((at + stride * index as i32) as u16);
            if RECEIVES {
                self.memory.set(slot, 2, u32::from_le_bytes(cells[ends.from.data(index).0 as usize]).into());
            } else {
                cells[ends.to.data(index).0 as usize] = (self.memory.get(slot, 2) as u32).to_le_bytes();
            }
        }
    }

    /// Computes the elements of `count` wavelets, in stretches that lie in one row of `row` wavelets and do not wrap
    /// round a ring.
    #[inline(always)]
    pub(super) fn compute_values<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        plan: &Plan,
        strip: &mut Strip,
        ends: Ends<RECEIVES, SENDS>,
        source: usize,
        row: u32,
        count: u32,
    ) {
        let (in_pairs, mut computed, mut column) = (plan.in_pairs(), 0, 0);
        loop {
            let mut stretch = (count - computed).min(row - column);
            for (is_used, end, operand) in [(RECEIVES, ends.from, source), (SENDS, ends.to, 0)] {
                if is_used {
                    let (cell, in_a_row) = end.data(computed);
                    strip.operands[operand] =
                        Strided { at: (2 * cell) as i32, stride: 2 >> in_pairs, pitch: 0 };
                    stretch = stretch.min(in_a_row);
                }
            }
            (strip.len, strip.rows) = (stretch << in_pairs, 1);
            plan.compute(strip, &mut self.memory, self.net.cells.as_flattened_mut());
            (computed, column) = (computed + stretch, column + stretch);
            if computed == count {
                return;
            }
            for strided in &mut strip.operands {
                strided.at += strided.stride * strip.len as i32;
                strided.at +=
                    if column == row { strided.pitch - strided.stride * (row << in_pairs) as i32 } else { 0 };
            }
            column = if column == row { 0 } else { column };
        }
    }
}
