//! Blocks whose arms are *brief*: each moves at most one wavelet, and ends well within a turn.
//!
//! Such arms take their first turns in order in every lane, so nothing has to be searched for. They follow the rule
//! of [`block`](super::block), keep the same state, and leave to it whatever is not known or is near the window's end.

mod code;

pub use code::Brief;
use code::{BriefArm, BriefStep, Jump, Kind};
use fearless_simd::Simd;
use tungsten_compile::bytecode::Pc;

use super::code::Transfer;
use super::cost::Cost;
use super::group::Unit;
use super::row::{Mask, Row};
use super::visit::{Issuer, Policy, Visit};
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
    /// Runs the arms of a block. Says whether the lanes had better stop here, because a neighbour will soon make known
    /// what they need.
    #[inline(never)]
    pub(super) fn run_brief_arms(&mut self, Brief { arms, longest }: &Brief, circuit: Circuit) -> bool {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let (lanes, mut clock) = (circuit.lanes, self.clock(Unit::Main));
                if !self.is_far(clock, *longest, lanes) {
                    return false;
                }
                let mut is_in_turn = circuit.is_in_turn;
                for (index, arm) in arms.iter().enumerate().skip(circuit.arm) {
                    let going = lanes & self.unit(Unit::Main).in_turn;
                    let unknown = match std::mem::take(&mut is_in_turn) {
                        true => self.run_brief(arm, true, &mut clock, going),
                        false => self.run_brief(arm, false, &mut clock, lanes),
                    };
                    if unknown.any() {
                        let unit = &mut self.group.units[Unit::Main as usize];
                        clock.store(&mut unit.clock.0);
                        // The arm ends within its turn, however long ago that began.
                        clock.add(self.turn).store_in(lanes, &mut unit.turn_end.0);
                        self.leave_circuit(arms, arm, lanes, unknown);
                        let is_patient =
                            arm.transfer.is_some_and(|(_, it)| self.awaits_neighbour(it, unknown));
                        self.group.circuit =
                            is_patient.then_some(Circuit { arm: index, is_in_turn: true, ..circuit });
                        return is_patient;
                    }
                }
                self.finish_brief_arms(arms, *longest, &mut clock, lanes);
                clock.store(&mut self.unit(Unit::Main).clock.0);
                self.leave_circuit(arms, &arms[arms.len() - 1], lanes, Mask::NONE);
                false
            },
        )
    }

    #[inline(always)]
    fn is_far(&self, ticks: Row<S>, longest: Tick, lanes: Mask) -> bool {
        lanes & ticks.lt(self.limit.saturating_sub(longest)) == lanes
    }

    /// Runs an arm in `lanes`, from its entry or else `from_transfer`, until it has ended or waits. Returns those that have
    /// stopped short of that, because its queue's state is not known.
    #[inline(always)]
    fn run_brief(&mut self, arm: &BriefArm, from_transfer: bool, clock: &mut Row<S>, lanes: Mask) -> Mask {
        let first = arm.transfer.filter(|_| from_transfer).map_or(0, |(index, _)| index);
        self.group.arms_at[if from_transfer { arm.steps[first].pc } else { arm.entry }] -= lanes;
        let (mut here, mut stopped) = (lanes, Mask::NONE);
        for &BriefStep { pc, cost, is_target, kind } in &arm.steps[first..] {
            if is_target {
                here |= lanes & self.group.arms_at[pc];
                self.group.arms_at[pc] -= lanes;
            }
            if !here.any() {
                continue;
            }
            let jump = match kind {
                Kind::Straight => {
                    self.run_straight(std::slice::from_ref(&self.code.steps[pc]), here);
                    None
                }
                Kind::Transfer(transfer) => {
                    // No arm is thread 0. Saying so lets the host's compiler drop the main thread's way to wait.
                    let issuer = Issuer { unit: Unit::Main, thread: arm.thread.max(1) };
                    let moved = self.move_together(issuer, transfer, clock, here).unwrap_or_else(|| {
                        clock.store(&mut self.unit(Unit::Main).clock.0);
                        self.move_one(issuer, transfer, here)
                    });
                    (stopped, here) = (here - moved, moved);
                    self.group.arms_at[pc] |= stopped;
                    None
                }
                Kind::Branch(jump) => Some((jump, self.taken(pc, here))),
                Kind::Jump(jump) => Some((jump, here)),
            };
            *clock = clock.add(cost).select(here, *clock);
            if let Some((Jump { target, cost }, taken)) = jump.filter(|(_, taken)| taken.any()) {
                (*clock, here) = (clock.add(cost).select(taken, *clock), here - taken);
                if let Some(target) = target {
                    self.group.arms_at[target] |= taken;
                }
            }
        }
        let state = &mut self.group.threads[arm.thread];
        state.live -= lanes - stopped;
        let unknown = stopped - state.blocked();
        self.effort.add(Cost::BRIEF_TURN, 1, lanes - unknown);
        unknown
    }

    /// Records that `arm` ran last in `lanes`, and is still `in_turn` in some.
    #[inline(always)]
    fn leave_circuit(&mut self, arms: &[BriefArm], arm: &BriefArm, lanes: Mask, in_turn: Mask) {
        let mut live = Mask::NONE;
        for other in arms {
            let state = &mut self.group.threads[other.thread];
            (state.holds, live) = (state.holds - lanes, live | state.live);
        }
        self.group.threads[arm.thread].holds |= lanes;
        let unit = self.unit(Unit::Main);
        (unit.in_turn, unit.busy) = ((unit.in_turn - lanes) | in_turn, unit.busy - (lanes - live));
    }

    /// Whether all of `lanes`, in which the queue of a transfer is in doubt, have peers in lanes that can still act in this
    /// window. If so, the group awaits those.
    #[inline(always)]
    fn awaits_neighbour(&mut self, Transfer { end, queue, .. }: Transfer, lanes: Mask) -> bool {
        let mut in_doubt = Mask::NONE;
        for link in self.group.links(end, queue).iter().filter(|link| (link.lanes & lanes).any()) {
            let unknown = lanes & link.lanes & self.rings.is_unknown(self.simd, &link.ring, end);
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

    /// Gives their second turns to the arms that wait after the first circuit, unless one may not end in this window. All
    /// know how long they wait.
    #[inline(always)]
    fn finish_brief_arms(&mut self, arms: &[BriefArm], longest: Tick, clock: &mut Row<S>, lanes: Mask) {
        let mut left = Mask::NONE;
        for (index, arm) in arms.iter().enumerate() {
            let state = &self.group.threads[arm.thread];
            if (state.live & lanes).any() {
                if !self.is_far(self.load(&state.ready), longest, state.live & lanes) {
                    return;
                }
                left |= Mask::one(index);
            }
        }
        let mut next = 0;
        while left.any() {
            let mut first = Row::splat(self.simd, NEVER);
            for index in left.iter() {
                let state = &self.group.threads[arms[index].thread];
                first = first.min(self.load(&state.ready)).select(state.live, first);
            }
            let start = clock.max(first);
            let (index, chosen) = loop {
                let index = (next + Mask(left.0.rotate_right(next as u32)).first()) % 64;
                let state = &self.group.threads[arms[index].thread];
                let chosen = state.live & lanes & self.load(&state.ready).le(start);
                next = index + 1;
                if chosen.any() {
                    break (index, chosen);
                }
            };
            let arm = &arms[index];
            self.group.threads[arm.thread].unblock(chosen);
            *clock = start.select(chosen, *clock);
            self.run_brief(arm, true, clock, chosen);
            left -= Mask::one(index).only_if(!(self.group.threads[arm.thread].live & lanes).any());
        }
    }
}
