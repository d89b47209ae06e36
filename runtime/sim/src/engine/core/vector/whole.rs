//! Instructions whose every element is known at load.
//!
//! On small tiles and in short bursts, finding an instruction's strip would take longer than running it.

use std::ops::Range;

use super::burst::{Ends, FEW, IssueTiming};
use super::window::Strip;
use super::{OPERANDS, Plan, Timed};
use crate::engine::core::{Cpu, Stall, specialize};
use crate::engine::time::Tick;

/// Runs an instruction, given its opening strip. No element starts at or after the tick.
pub type Whole = fn(&mut Cpu<'_>, &Plan, &Strip, Tick) -> Result<(), Stall>;

/// The code that runs an instruction from its start, if it is all in one strip that is known at load.
pub fn select(plan: &Plan) -> Option<Whole> {
    let (strip, total) = plan.opening.filter(|_| plan.is_faultless() && plan.until.is_none())?;
    if strip.queues == 0 {
        return Some(|cpu, plan, strip, stop| cpu.sweep_whole(plan, strip, stop));
    }
    let is_short = total <= 2 * FEW && plan.words[0] == 2 && plan.can_burst(strip.queues, 0);
    // A length of 0 stands for any.
    let len = if matches!(total, 1 | 4) { total } else { 0 };
    specialize!(len => LEN: u32 = [0, 1, 4] {
        Some::<Whole>(match (strip.queues > 1, strip.queues & 1 != 0) {
            (true, false) => |cpu, plan, strip, stop| cpu.short_burst::<true, false, LEN>(plan, strip, stop),
            (true, true) => |cpu, plan, strip, stop| cpu.short_burst::<true, true, LEN>(plan, strip, stop),
            (false, _) => |cpu, plan, strip, stop| cpu.short_burst::<false, true, LEN>(plan, strip, stop),
        })
    })
    .filter(|_| is_short)
}

/// The code for a transfer of one row between a queue and memory, which can take it up at any element.
pub fn select_resumable(plan: &Plan) -> Option<Whole> {
    let (strip, _) = plan.opening.filter(|_| plan.is_faultless() && plan.until.is_none())?;
    let is_steady = plan.cycles == 1 && plan.words[0] == 2 && plan.can_burst(strip.queues, 0);
    (is_steady && strip.rows == 1).then_some(())?;
    match (strip.queues > 1, strip.queues & 1 != 0) {
        (true, false) => Some(|cpu, plan, strip, stop| cpu.long_burst::<true, false>(plan, strip, stop)),
        (false, true) => Some(|cpu, plan, strip, stop| cpu.long_burst::<false, true>(plan, strip, stop)),
        _ => None,
    }
}

impl Cpu<'_> {
    /// Goes on with a transfer of one `row`. Threads that trade long vectors come back to them every few wavelets.
    #[inline(always)]
    fn long_burst<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        plan: &Plan,
        row: &Strip,
        stop: Tick,
    ) -> Result<(), Stall> {
        let operand = row.queues.trailing_zeros() as usize % OPERANDS;
        let (queues, done) = ([row.numbers[operand]; 2], self.thread().done);
        let ((ends, known, is_alike), left) = (self.ends::<RECEIVES, SENDS>(plan, queues, 0), row.len - done);
        if !is_alike {
            return self.vector(&mut Timed, plan, stop);
        }
        let mut timing =
            IssueTiming { clock: self.core.unit.clock, cycles: 1, is_alone: self.is_alone(), stop };
        let mut moved = ends.pace_run(&mut self.net.cells, known.min(left), &mut timing);
        if timing.is_alone {
            moved = ends.pace(&mut self.net.cells, moved, known.min(left), &mut timing);
        }
        self.log.work += 1 + u64::from(moved / 8);
        if moved > 0 {
            self.compute_row(plan, row, ends, operand, done..done + moved);
            self.count_moves(plan, queues, ends, moved, timing.clock);
        }
        self.thread().done = if moved == left { 0 } else { done + moved };
        if moved == left {
            Ok(())
        } else if timing.clock >= stop {
            Err(Stall::Yield)
        } else if let Some(wait) = self.obstacle::<RECEIVES, SENDS>(plan, queues, 0, left - moved) {
            Err(Stall::Wait(wait))
        } else {
            self.vector(&mut Timed, plan, stop)
        }
    }

    /// Computes some of its `elements`, in stretches that do not wrap round the ring in which its `operand` lies.
    #[inline(always)]
    fn compute_row<const RECEIVES: bool, const SENDS: bool>(
        &mut self,
        plan: &Plan,
        row: &Strip,
        ends: Ends<RECEIVES, SENDS>,
        operand: usize,
        elements: Range<u32>,
    ) {
        let (in_memory, mut next) = (row.operands[usize::from(SENDS)], elements.start);
        while next < elements.end {
            let (cell, in_a_row) = ends.data(next - elements.start);
            let len = in_a_row.min(elements.end - next);
            if plan.copies_words && in_memory.stride == 2 {
                let ring = self.net.cells[cell as usize..][..len as usize].as_flattened_mut();
                let memory = &mut self.memory.bytes[2 * in_memory.element(next)..][..ring.len()];
                if SENDS { ring.copy_from_slice(memory) } else { memory.copy_from_slice(ring) }
            } else {
                let mut strip = *row;
                strip.skip(next);
                (strip.len, strip.operands[operand].at) = (len, (2 * cell) as i32);
                (plan.compute.opening)(plan, &strip, &mut self.memory, self.net.cells.as_flattened_mut());
            }
            next += len;
        }
    }

    /// Runs an instruction without queues.
    #[inline(always)]
    fn sweep_whole(&mut self, plan: &Plan, strip: &Strip, stop: Tick) -> Result<(), Stall> {
        if plan.duration > stop - self.core.unit.clock {
            return self.vector(&mut Timed, plan, stop);
        }
        self.core.unit.clock += plan.duration;
        self.log.work += 1 + u64::from(strip.len * strip.rows / 8);
        (plan.compute.opening)(plan, strip, &mut self.memory, &mut []);
        Ok(())
    }

    /// Runs an instruction of `LEN` whole words, whose place is known at load, from its start. This is
    /// a burst with nothing left to find out, and most transfers in an exchange of small halos are such.
    #[inline(always)]
    fn short_burst<const RECEIVES: bool, const SENDS: bool, const LEN: u32>(
        &mut self,
        plan: &Plan,
        strip: &Strip,
        stop: Tick,
    ) -> Result<(), Stall> {
        let source = (strip.queues & !1).trailing_zeros() as usize % OPERANDS;
        let (queues, len) =
            ([strip.numbers[source], strip.numbers[0]], if LEN == 0 { strip.len * strip.rows } else { LEN });
        let (ends, known, _) = self.ends::<RECEIVES, SENDS>(plan, queues, 0);
        let mut timing =
            IssueTiming { clock: self.core.unit.clock, cycles: plan.cycles, is_alone: self.is_alone(), stop };
        let moved = if known >= len { ends.pace(&mut self.net.cells, 0, len, &mut timing) } else { 0 };
        self.log.work += 1;
        if moved == len {
            if plan.copies_words && RECEIVES != SENDS {
                self.copy_words(strip, ends, len);
            } else {
                self.compute_values(plan, &mut { *strip }, ends, source, strip.len, len);
            }
            self.count_moves(plan, queues, ends, len, timing.clock);
            return Ok(());
        } else if moved == 0
            && let Some(wait) = self.obstacle::<RECEIVES, SENDS>(plan, queues, 0, len)
        {
            return Err(Stall::Wait(wait));
        }
        std::hint::cold_path();
        if moved > 0 {
            self.compute_values(plan, &mut { *strip }, ends, source, strip.len, moved);
            self.count_moves(plan, queues, ends, moved, timing.clock);
            self.thread().done = moved;
        }
        self.vector(&mut Timed, plan, stop)
    }
}
