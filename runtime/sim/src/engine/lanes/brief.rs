//! Blocks whose arms are *brief*: each moves at most one wavelet, and ends well within a turn.
//!
//! Such arms take their first turns in order in every lane, so nothing has to be searched for. They follow the rule
//! of [`block`](super::block), keep the same state, and leave to it whatever is not known or is near the window's end.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Op, Pc};

use super::code::{Arm, Block};
use super::cost::Cost;
use super::group::Unit;
use super::rings::End;
use super::row::{Mask, Row};
use super::scalar::Flow;
use super::visit::{Issuer, Policy, Visit};
use crate::engine::core::after;
use crate::engine::time::{NEVER, Tick};

/// Lanes that are all at the same arm in the first circuit of the block that joins at `pc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Circuit {
    pub pc: Pc,
    pub lanes: Mask,
    pub arm: usize,
    /// Whether that arm's turn has begun.
    pub is_in_turn: bool,
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs the arms of a block that takes at most `longest` cycles apart from waits. Says whether the lanes had better
    /// stop here, because a neighbour will soon make known what they need.
    #[inline(never)]
    pub(super) fn run_brief_arms(&mut self, block: &Block, longest: Tick, circuit: Circuit) -> bool {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let (arms, lanes) = (&block.arms[Unit::Main as usize], circuit.lanes);
                if !self.is_far(self.clock(Unit::Main), longest, lanes) {
                    return false;
                }
                for (index, arm) in arms.iter().enumerate().skip(circuit.arm) {
                    let start = self.clock(Unit::Main);
                    let Some(pc) = self.run_brief(arm, 0, lanes - self.group.threads[arm.thread].blocked())
                    else {
                        continue;
                    };
                    if index > circuit.arm || !circuit.is_in_turn {
                        start.add(self.turn).store_in(lanes, &mut self.unit(Unit::Main).turn_end.0);
                    }
                    let waiting = (lanes & self.group.arms_at[pc]) - self.group.threads[arm.thread].blocked();
                    self.leave_circuit(arms, arm, lanes, waiting);
                    let is_patient = self.awaits_neighbour(pc, waiting);
                    self.group.circuit =
                        is_patient.then_some(Circuit { arm: index, is_in_turn: true, ..circuit });
                    return is_patient;
                }
                self.finish_brief_arms(arms, longest, lanes);
                false
            },
        )
    }

    #[inline(always)]
    fn is_far(&self, ticks: Row<S>, longest: Tick, lanes: Mask) -> bool {
        lanes & ticks.add(longest).lt(self.limit) == lanes
    }

    /// Runs an arm from its instruction number `first` until it has ended or waits in all of `lanes`. Returns its
    /// transfer if some have stopped short of that, because its queue's state is not known.
    #[inline(always)]
    fn run_brief(&mut self, arm: &Arm, first: usize, lanes: Mask) -> Option<Pc> {
        let (code, issuer) = (self.code, Issuer { unit: Unit::Main, thread: arm.thread });
        let mut stopped = None;
        for &pc in &arm.code[first..] {
            let (step, mut here) = (&code.steps[pc], lanes & self.group.arms_at[pc]);
            if !here.any() {
                continue;
            }
            let (mut target, mut taken) = (pc, Mask::NONE);
            if step.is_pure {
                if let Flow::Jump { target: to, taken: lanes } = self.compute(step, here) {
                    (target, taken) = (to, lanes);
                }
            } else if let Op::Exit = step.op {
                self.group.threads[arm.thread].live -= here;
                self.group.arms_at[pc] -= here;
                self.spend(Unit::Main, step.cost, here);
                continue;
            } else {
                let moved = self.move_one::<true>(issuer, step, here);
                self.effort.add(Cost::BRIEF_TURN, 1, moved);
                if (here - moved - self.group.threads[arm.thread].blocked()).any() {
                    stopped = Some(pc);
                }
                here = moved;
            }
            self.group.arms_at[pc] -= here;
            self.group.arms_at[target] |= taken;
            self.group.arms_at[after(pc)] |= here - taken;
            self.spend(Unit::Main, step.cost, here);
        }
        stopped
    }

    /// Records that `arm` ran last in `lanes`, and is still `in_turn` in some.
    #[inline(always)]
    fn leave_circuit(&mut self, arms: &[Arm], arm: &Arm, lanes: Mask, in_turn: Mask) {
        let mut live = Mask::NONE;
        for other in arms {
            let state = &mut self.group.threads[other.thread];
            (state.holds, live) = (state.holds - lanes, live | state.live);
        }
        self.group.threads[arm.thread].holds |= lanes;
        let unit = self.unit(Unit::Main);
        (unit.in_turn, unit.busy) = ((unit.in_turn - lanes) | in_turn, unit.busy - (lanes - live));
    }

    /// Whether all of `lanes` whose queue at `pc` is in doubt have peers in lanes that can still act in this window.
    /// If so, the group awaits those.
    #[inline(always)]
    fn awaits_neighbour(&mut self, pc: Pc, lanes: Mask) -> bool {
        let end = if self.code.steps[pc].queues[End::Sender as usize].is_some() {
            End::Sender
        } else {
            End::Receiver
        };
        let Some(queue) = self.code.steps[pc].queues[end as usize] else { return false };
        let mut in_doubt = Mask::NONE;
        for link in self.group.links(end, queue) {
            let unknown = lanes & link.lanes & self.rings.known(self.simd, &link.ring, end).eq(0);
            let can_act = match link.peers {
                Some(peers) if link.neighbours.0 != 0 => self.rings.row(self.simd, peers).lt(self.limit),
                _ => Mask::NONE,
            };
            if (unknown - can_act).any() {
                return false;
            }
            in_doubt |= unknown;
        }
        let is_patient = self.is_patient && self.policy == Policy::Together && !self.must_leave;
        self.await_peers(end, queue, in_doubt.only_if(is_patient));
        is_patient
    }

    /// Gives their second turns to the arms that wait after the first circuit. All know how long.
    #[inline(always)]
    fn finish_brief_arms(&mut self, arms: &[Arm], longest: Tick, lanes: Mask) {
        let mut is_far = true;
        for state in arms.iter().map(|arm| &self.group.threads[arm.thread]) {
            if (state.live & lanes).any() {
                is_far &= self.is_far(self.load(&state.ready), longest, state.live & lanes);
            }
        }
        let (mut first, mut waiting) = self.first_ready(arms, lanes);
        while is_far && waiting.any() {
            for arm in arms {
                let state = &self.group.threads[arm.thread];
                if !(state.live & waiting).any() {
                    continue;
                }
                let start = self.clock(Unit::Main).max(first);
                let chosen = state.live & waiting & self.load(&state.ready).le(start);
                if !chosen.any() {
                    continue;
                }
                self.group.threads[arm.thread].unblock(chosen);
                start.store_in(chosen, &mut self.unit(Unit::Main).clock.0);
                self.run_brief(arm, self.code.steps[arm.transfers[0]].position, chosen);
                (first, waiting) = self.first_ready(arms, lanes);
            }
        }
        self.leave_circuit(arms, &arms[arms.len() - 1], lanes, Mask::NONE);
    }

    /// When the first of the arms that are left is ready, and those of `lanes` that have any.
    #[inline(always)]
    fn first_ready(&self, arms: &[Arm], lanes: Mask) -> (Row<S>, Mask) {
        let (mut first, mut waiting) = (Row::splat(self.simd, NEVER), Mask::NONE);
        for arm in arms {
            let state = &self.group.threads[arm.thread];
            if (state.live & lanes).any() {
                (first, waiting) =
                    (first.min(self.load(&state.ready)).select(state.live, first), waiting | state.live);
            }
        }
        (first, waiting & lanes)
    }
}
