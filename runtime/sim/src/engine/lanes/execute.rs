//! The interpreter's loop for the main threads of one cohort.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Op, Pc};
use tungsten_ir::Id;

use super::code::{Action, LaneStep, Straight};
use super::cost::Cost;
use super::group::{Cohort, Unit};
use super::row::Mask;
use super::scalar::Flow;
use super::visit::{Issuer, Unsupported, Visit};
use crate::engine::core::after;
use crate::engine::time::Tick;

/// A cohort while it is executed.
struct Run {
    cohort: Cohort,
    /// The cycles that have yet to be added to the lanes' clocks.
    owed: Tick,
    /// While it owes less than this, no lane has reached the window's end.
    allowance: Tick,
    /// The rank of the next place at which other lanes wait to join it.
    rendezvous: u32,
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs a cohort until some of its lanes must stop, or it catches up with lanes that are not `ignored`. Parks all
    /// its lanes, and returns those that must stop.
    #[inline(always)]
    pub(super) fn execute(&mut self, cohort: Cohort, ignored: Mask) -> Result<Cohort, Unsupported> {
        let others = self.group.cohorts.iter().filter(|other| (other.lanes - ignored).any());
        let rank = |other: &Cohort| match other.laps == cohort.laps {
            true => self.code.steps[other.pc].place.rank,
            false => u32::MAX - 1,
        };
        let mut run =
            Run { cohort, owed: 0, allowance: 0, rendezvous: others.map(rank).min().unwrap_or(u32::MAX) };
        let stopped = self.interpret(&mut run);
        self.settle(&mut run);
        self.group.park(run.cohort);
        self.group.park(stopped);
        if self.must_leave { Err(Unsupported) } else { Ok(stopped) }
    }

    /// Takes the lanes that must stop out of `run`, and returns them.
    #[inline(always)]
    fn interpret(&mut self, run: &mut Run) -> Cohort {
        let code = self.code;
        loop {
            let here = run.cohort;
            if run.owed >= run.allowance {
                self.settle(run);
                let clock = self.clock(Unit::Main);
                let latest = clock.greatest(here.lanes);
                run.allowance = self.limit.saturating_sub(latest).max(1);
                if latest >= self.limit {
                    // At a join the send unit may have time left, even if the main one has none.
                    let late = here.lanes - clock.lt(self.limit) - self.group.joining;
                    if late.any() {
                        run.cohort.lanes -= late;
                        return Cohort { lanes: late, ..here };
                    }
                }
            }
            let stopped = self.step(run, &code.steps[here.pc]);
            let Cohort { pc, laps, lanes } = run.cohort;
            let has_company = run.rendezvous < u32::MAX;
            let has_caught_up =
                has_company && (laps != here.laps || code.steps[pc].place.rank >= run.rendezvous);
            if stopped.any() || !lanes.any() || has_caught_up || self.must_leave {
                return Cohort { lanes: stopped, ..here };
            }
        }
    }

    /// Brings the lanes' clocks up to date.
    #[inline(always)]
    fn settle(&mut self, run: &mut Run) {
        self.spend(Unit::Main, run.owed, run.cohort.lanes);
        (run.allowance, run.owed) = (run.allowance.saturating_sub(run.owed), 0);
    }

    /// Runs one instruction, and returns the lanes in which it could not end.
    #[inline(always)]
    fn step(&mut self, run: &mut Run, step: &LaneStep) -> Mask {
        let Cohort { pc, lanes, .. } = run.cohort;
        let Straight { len, cost } = step.straight;
        if len > 0 && run.owed + cost < run.allowance && step.place.rank + 2 * len as u32 <= run.rendezvous {
            self.run_straight(&self.code.steps.as_slice()[pc.index()..][..len], lanes);
            self.effort.add(Cost::STRAIGHT, len as u64, lanes);
            (run.cohort.pc, run.owed) = (Pc::new(pc.index() + len), run.owed + cost);
            return Mask::NONE;
        } else if step.is_pure {
            match self.compute(pc, step, lanes) {
                Flow::Next => (run.cohort.pc, run.owed) = (after(pc), run.owed + step.cost),
                Flow::Jump { target, taken } => self.branch(run, step, target, taken),
                Flow::Unusual => self.part_ways(run, lanes),
            }
            return Mask::NONE;
        }
        if let Action::Transfer(transfer) = step.action
            && let mut clock = self.clock(Unit::Main).add(run.owed)
            && let Some(moved) = self.move_together(Issuer::MAIN, transfer, &mut clock, lanes)
            && moved.any()
        {
            clock.store_in(lanes, &mut self.unit(Unit::Main).clock.0);
            self.group.threads[0].unblock(lanes);
            self.effort.add(Cost::WAVELET, 1, moved);
            (run.cohort.pc, run.cohort.lanes, run.owed) = (after(pc), moved, step.cost);
            run.allowance = self.limit.saturating_sub(clock.greatest(moved));
            if moved != lanes {
                self.wait(Issuer::MAIN, step, lanes - moved);
            }
            return lanes - moved;
        }
        self.settle(run);
        run.allowance = 0;
        let (ended, unusual) = match (&step.action, step.op) {
            (Action::Join(block), _) => (self.join(block, pc, lanes), Mask::NONE),
            (_, Op::Exit) => {
                self.effort.add(Cost::INSTRUCTION, 1, lanes);
                self.spend(Unit::Main, step.cost, lanes);
                self.group.threads[0].live -= lanes;
                run.cohort.lanes = Mask::NONE;
                return Mask::NONE;
            }
            _ => {
                self.group.threads[0].unblock(lanes);
                self.perform(Issuer::MAIN, step, lanes)
            }
        };
        if unusual.any() {
            self.part_ways(run, unusual);
        }
        (run.cohort.pc, run.cohort.lanes, run.owed) = (after(pc), ended, step.cost);
        lanes - ended - unusual
    }

    /// Runs the next instruction in each of `lanes` on the scalar interpreter, and parks them where that takes them.
    #[inline(always)]
    fn part_ways(&mut self, run: &mut Run, lanes: Mask) {
        self.settle(run);
        run.cohort.lanes -= lanes;
        self.one_by_one(Issuer::MAIN, Cohort { lanes, ..run.cohort });
        run.rendezvous = 0;
    }

    /// Sends the `taken` lanes to `target`, and goes on with those that are then behind.
    #[inline(always)]
    fn branch(&mut self, run: &mut Run, step: &LaneStep, target: Pc, taken: Mask) {
        let Cohort { pc, laps, lanes } = run.cohort;
        let way = |pc, is_taken, lanes| Cohort {
            pc,
            laps: step.place.closes.map_or(laps, |depth| laps.after(depth, is_taken)),
            lanes,
        };
        let (mut first, mut second) = (way(target, true, taken), way(after(pc), false, lanes - taken));
        run.owed += step.cost;
        if first.lanes.any() && second.lanes.any() {
            self.settle(run);
            let rank = |cohort: &Cohort| self.code.steps[cohort.pc].place.rank;
            if rank(&second) < rank(&first) {
                std::mem::swap(&mut first, &mut second);
            }
            run.rendezvous = run.rendezvous.min(rank(&second));
            self.group.park(second);
        } else if second.lanes.any() {
            first = second;
        }
        run.cohort = first;
    }
}
