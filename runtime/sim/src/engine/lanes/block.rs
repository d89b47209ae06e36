//! A `parallel` block: its arms take turns in every lane, by the rule of [`core`](crate::engine::core)'s `turns`.
//!
//! The arms of a unit are visited in a circle. A lane joins the search after the arm that ran last in it, and takes
//! the first one that is ready when the unit can next start. So lanes share an arm's dispatches whenever they want it
//! in the same circuit, even at different times.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Op, Pc};

use super::brief::Circuit;
use super::code::{Action, Arm, Block};
use super::cost::Cost;
use super::group::{Cohort, Unit};
use super::row::{Mask, Row};
use super::scalar::Flow;
use super::visit::{Issuer, Visit};
use crate::engine::core::{Independence, Laps, after};
use crate::engine::time::NEVER;

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs a block's arms as far as they go, and returns the lanes in which its join can then start.
    #[inline(always)]
    pub(super) fn join(&mut self, block: &Block, pc: Pc, lanes: Mask) -> Mask {
        let fresh = lanes - self.group.joining;
        if fresh.any() {
            if block.is_tested && !self.are_units_independent(pc, fresh) {
                self.must_leave = true;
                return Mask::NONE;
            }
            self.start_arms(block, fresh);
        }
        let stopped = self.group.circuit.take().filter(|circuit| (circuit.pc, circuit.lanes) == (pc, lanes));
        let circuit =
            if fresh == lanes { Some(Circuit { pc, lanes, arm: 0, is_in_turn: false }) } else { stopped };
        if let (Some(brief), Some(circuit)) = (&block.brief, circuit)
            && self.run_brief_arms(brief, circuit)
        {
            return Mask::NONE;
        }
        for unit in [Unit::Send, Unit::Main] {
            let busy = lanes & self.unit(unit).busy;
            if busy.any() && !self.must_leave {
                self.run_unit(unit, &block.arms[unit as usize], busy);
            }
        }
        let ended = lanes - self.group.units[0].busy - self.group.units[1].busy;
        if !ended.any() {
            return ended;
        }
        let mut clock = self.clock(Unit::Main);
        if !block.arms[Unit::Send as usize].is_empty() {
            clock = clock.max(self.clock(Unit::Send));
            clock.store_in(ended, &mut self.unit(Unit::Main).clock.0);
        }
        let in_time = ended & clock.lt(self.limit);
        self.group.joining -= in_time;
        in_time
    }

    /// Whether the units of the block that joins at `pc` may run ahead of each other in all of `lanes`, which are about to start it.
    #[inline(never)]
    fn are_units_independent(&mut self, pc: Pc, mut lanes: Mask) -> bool {
        let duplex = self.scalars.codes[self.group.image].duplex(pc);
        let Some(Independence::If(test)) = duplex.map(|it| &it.independence) else { return true };
        while lanes.any() {
            let mut alike = lanes;
            let inputs = self.simd.vectorize(
                #[inline(always)]
                || {
                    test.inputs(
                        #[inline(always)]
                        |slot| self.memory.uniform(slot.0.into(), &mut alike),
                    )
                },
            );
            if !test.holds(self.image, inputs) {
                return false;
            }
            self.effort.add(Cost::VECTOR, 1, Mask::NONE);
            lanes -= alike;
        }
        true
    }

    #[inline(always)]
    fn start_arms(&mut self, block: &Block, lanes: Mask) {
        self.effort.add(Cost::INSTRUCTION, 1, lanes);
        self.group.joining |= lanes;
        self.group.sends_apart = (self.group.sends_apart - lanes) | lanes.only_if(block.sends_apart);
        for unit in Unit::BOTH {
            let arms = &block.arms[unit as usize];
            for (index, arm) in arms.iter().enumerate() {
                let state = &mut self.group.threads[arm.thread];
                state.live |= lanes;
                state.holds = if index + 1 == arms.len() { state.holds | lanes } else { state.holds - lanes };
                self.group.arms_at[arm.entry] |= lanes;
            }
            if !arms.is_empty() {
                self.unit(unit).busy |= lanes;
            }
        }
        if !block.arms[Unit::Send as usize].is_empty() {
            self.clock(Unit::Main).store_in(lanes, &mut self.unit(Unit::Send).clock.0);
        }
    }

    /// Runs `arms` until each of `lanes` has finished them, is in doubt, or has reached the window's end.
    #[inline(never)]
    fn run_unit(&mut self, unit: Unit, arms: &[Arm], lanes: Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                // Each lane is in one of these, until it drops out.
                let (mut at_holder, mut searching) =
                    (lanes - self.still_in_doubt(unit, arms, lanes), Mask::NONE);
                let (mut start, mut index) = (Row::splat(self.simd, 0), 0);
                while (at_holder | searching).any() && !self.must_leave {
                    let arm = &arms[index];
                    index = if index + 1 == arms.len() { 0 } else { index + 1 };
                    let state = &self.group.threads[arm.thread];
                    let (held, candidates) = ((at_holder | searching) & state.holds, searching & state.live);
                    if !(held | candidates).any() {
                        continue;
                    }

                    let (mut chosen, mut in_doubt) = (candidates - state.blocked(), Mask::NONE);
                    if chosen != candidates {
                        let (ready, unsure) = self.ready_by(arm, candidates - chosen, start);
                        (chosen, in_doubt) = (chosen | ready, unsure);
                    }
                    let going = chosen | (held & at_holder & self.unit(unit).in_turn);
                    let mut released = (held | chosen) - in_doubt;
                    (at_holder, searching) = (at_holder - held, searching - in_doubt - released);
                    if chosen.any() {
                        self.hand_over(unit, arms, arm, chosen, start);
                    }
                    if going.any() {
                        let in_turn =
                            self.take_turn(Issuer { unit, thread: arm.thread }, arm, going, going == chosen);
                        self.unit(unit).in_turn = (self.unit(unit).in_turn - going) | in_turn;
                        released -= in_turn;
                    }
                    if released.any() {
                        let (next, lanes) = self.next_start(unit, arms, released);
                        (start, searching) = (next.select(lanes, start), searching | lanes);
                    }
                }
            },
        );
    }

    /// Those of `lanes` that have stopped in the middle of a turn for lack of knowledge, and still lack it.
    #[inline(always)]
    fn still_in_doubt(&mut self, unit: Unit, arms: &[Arm], lanes: Mask) -> Mask {
        let (in_turn, mut in_doubt) = (lanes & self.unit(unit).in_turn, Mask::NONE);
        for arm in arms {
            let held = in_turn & self.group.threads[arm.thread].holds;
            for &pc in arm.transfers.iter().take_while(|_| held.any()) {
                let here = held & self.group.arms_at[pc];
                if here.any() {
                    in_doubt |= self.doubtful(unit, &self.code.steps[pc], here);
                }
            }
        }
        in_doubt
    }

    /// Those of `lanes`, in which `arm` waits, where it is ready by `start`; and those where that cannot be told.
    #[inline(always)]
    fn ready_by(&mut self, arm: &Arm, lanes: Mask, start: Row<S>) -> (Mask, Mask) {
        self.poll_arm(arm, lanes);
        let state = &self.group.threads[arm.thread];
        let in_time = lanes & self.load(&state.ready).le(start);
        let (ready, unsure) = (in_time & state.known, in_time - state.known);
        if unsure.any() {
            for &pc in &arm.transfers {
                self.note_doubt(arm.thread, &self.code.steps[pc], unsure & self.group.arms_at[pc]);
            }
        }
        (ready, unsure)
    }

    /// Brings `ready` up to date in those of `lanes` in which an arm waits.
    #[inline(always)]
    pub(super) fn poll_arm(&mut self, arm: &Arm, lanes: Mask) {
        for &pc in &arm.transfers {
            self.poll(arm.thread, &self.code.steps[pc], lanes & self.group.arms_at[pc]);
        }
    }

    /// Starts a turn of `arm` in `lanes`.
    #[inline(always)]
    fn hand_over(&mut self, unit: Unit, arms: &[Arm], arm: &Arm, lanes: Mask, start: Row<S>) {
        self.effort.add(Cost::TURN, 1, lanes);
        for other in arms {
            self.group.threads[other.thread].holds -= lanes;
        }
        let state = &mut self.group.threads[arm.thread];
        state.holds |= lanes;
        state.unblock(lanes);
        start.store_in(lanes, &mut self.unit(unit).clock.0);
        start.add(self.turn).store_in(lanes, &mut self.unit(unit).turn_end.0);
    }

    /// When the next turn can start in each of `lanes`, and those in which one may start in this window.
    #[inline(always)]
    fn next_start(&mut self, unit: Unit, arms: &[Arm], lanes: Mask) -> (Row<S>, Mask) {
        let (mut live, mut runnable) = (Mask::NONE, Mask::NONE);
        for arm in arms {
            let state = &self.group.threads[arm.thread];
            (live, runnable) = (live | state.live, runnable | (state.live - state.blocked()));
        }
        self.unit(unit).busy -= lanes - live;
        let (mut start, idle) = (self.clock(unit), (lanes & live) - runnable);
        if idle.any() {
            let mut first = Row::splat(self.simd, NEVER);
            for arm in arms {
                let waiting = idle & self.group.threads[arm.thread].live;
                if waiting.any() {
                    self.poll_arm(arm, waiting);
                    first =
                        first.min(self.load(&self.group.threads[arm.thread].ready)).select(waiting, first);
                }
            }
            first.store_in(idle, &mut self.unit(unit).idle_until.0);
            start = start.max(first).select(idle, start);
        }
        (start, lanes & live & start.lt(self.limit))
    }

    /// Runs an arm in `lanes` until their turns are over. Returns those that stop before that: they are in doubt, or
    /// have reached the window's end. If `is_new`, all the turns have just begun.
    #[inline(always)]
    fn take_turn(&mut self, issuer: Issuer, arm: &Arm, mut lanes: Mask, is_new: bool) -> Mask {
        let (code, Issuer { unit, thread }, all) = (self.code, issuer, lanes);
        let is_far = lanes & self.clock(unit).add(self.turn).le(self.limit) == lanes;
        // No lane can have used up its turn while this is positive.
        let mut allowance = if is_new && is_far { self.turn } else { 0 };
        let mut index = 0;
        while lanes.any() && !self.must_leave {
            let pc = arm.code[index];
            let (step, mut here) = (&code.steps[pc], lanes & self.group.arms_at[pc]);
            index = if index + 1 == arm.code.len() { 0 } else { index + 1 };
            if here.any() && allowance == 0 {
                lanes -= here - self.clock(unit).lt(self.stop(issuer));
                here &= lanes;
            }
            if !here.any() {
                continue;
            }
            allowance = if matches!(step.action, Action::Vector(_)) {
                0
            } else {
                allowance.saturating_sub(step.cost)
            };
            let (mut ended, mut onward, mut unusual) = (here, here, Mask::NONE);
            if step.is_pure {
                match self.compute(pc, step, here) {
                    Flow::Next => {}
                    Flow::Jump { target, taken } => {
                        self.group.arms_at[pc] -= here;
                        self.group.arms_at[target] |= taken;
                        self.group.arms_at[after(pc)] |= here - taken;
                        self.spend(unit, step.cost, here);
                        index = if taken.any() { index.min(code.steps[target].position) } else { index };
                        continue;
                    }
                    Flow::Unusual => (ended, onward, unusual) = (Mask::NONE, Mask::NONE, here),
                }
            } else if let Op::Exit = step.op {
                self.group.threads[thread].live -= here;
                (onward, lanes) = (Mask::NONE, lanes - here);
            } else {
                (ended, unusual) = self.perform(issuer, step, here);
                (onward, lanes) = (ended, lanes - (here - ended - unusual));
            }
            self.group.arms_at[pc] -= ended | unusual;
            if onward.any() {
                self.group.arms_at[after(pc)] |= onward;
            }
            self.spend(unit, step.cost, ended);
            if unusual.any() {
                self.one_by_one(issuer, Cohort { pc, laps: Laps::default(), lanes: unusual });
                allowance = 0;
            }
        }
        let state = &self.group.threads[thread];
        let unfinished = (all & state.live) - state.blocked();
        if !unfinished.any() {
            return unfinished;
        }
        unfinished & self.clock(unit).lt(self.load(&self.group.units[unit as usize].turn_end))
    }
}
