//! Instructions whose every element is known at load, and which can usually run whole.
//!
//! On small tiles, finding an instruction's strip would take longer than running it.

use super::burst::{FEW, IssueTiming};
use super::window::Strip;
use super::{OPERANDS, Plan, Timed};
use crate::engine::core::{Cpu, Stall, specialize};
use crate::engine::time::Tick;

/// Runs an instruction from its start, given its opening strip. No element starts at or after the tick.
pub type Whole = fn(&mut Cpu<'_>, &Plan, &Strip, Tick) -> Result<(), Stall>;

/// The code for an instruction that is all in one strip, known at load, if there is any.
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

impl Cpu<'_> {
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
