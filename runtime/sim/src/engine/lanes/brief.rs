//! Blocks whose arms are *brief*: each moves at most one wavelet, and ends well within a turn.
//!
//! Such arms take their first turns in order in every lane, so nothing has to be searched for. They follow the rule
//! of [`block`](super::block), keep the same state, and leave to it whatever is not known or is near the window's end.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Op, Pc, VectorOp};
use tungsten_compile::image::Image;

use super::code::{Arm, Transfer};
use super::cost::Cost;
use super::group::Unit;
use super::row::{Mask, Row};
use super::visit::{Issuer, Policy, Visit};
use crate::engine::core::{Code, Formula, is_out_of_line};
use crate::engine::time::{NEVER, Tick};

/// The arms of such a block, in the order of their turns.
pub struct Brief {
    arms: Vec<BriefArm>,
    /// The most cycles that they take together, apart from waits.
    longest: Tick,
}

struct BriefArm {
    thread: usize,
    entry: Pc,
    /// Its instructions by rank, but for its end and for jumps that are folded into the branches that lead to them.
    steps: Vec<BriefStep>,
    /// Its transfer, and where that is among them.
    transfer: Option<(usize, Transfer)>,
}

#[derive(Clone, Copy)]
struct BriefStep {
    pc: Pc,
    cost: Tick,
    /// Whether a jump leads here. Lanes that have jumped wait in the group's `arms_at`.
    is_target: bool,
    kind: Kind,
}

#[derive(Clone, Copy)]
#[repr(u8)]
enum Kind {
    Straight,
    Transfer(Transfer),
    Branch(Jump),
    Jump(Jump),
}

#[derive(Clone, Copy)]
struct Jump {
    /// Nothing, if the arm ends there.
    target: Option<Pc>,
    /// The cycles that it adds.
    cost: Tick,
}

impl Brief {
    /// The arms of each unit, if they are brief and all on the main one.
    pub fn new(image: &Image, code: &Code, [arms, senders]: &[Vec<Arm>; 2]) -> Option<Brief> {
        let duration = |arm: &Arm| arm.code.iter().map(|&pc| Tick::from(image.code[pc].cost)).sum::<Tick>();
        let is_short = |arm: &Arm| arm.transfers.len() <= 1 && duration(arm) < code.turn;
        (senders.is_empty() && arms.iter().all(is_short)).then_some(())?;
        let brief: Vec<_> = arms.iter().map(|arm| BriefArm::new(image, code, arm)).collect::<Option<_>>()?;
        // What is known of a queue must not change while an arm waits for it.
        let used: Vec<_> =
            brief.iter().filter_map(|arm| arm.transfer).map(|(_, it)| (it.end, it.queue)).collect();
        let are_distinct = (1..used.len()).all(|index| !used[..index].contains(&used[index]));
        are_distinct.then(|| Brief { arms: brief, longest: arms.iter().map(duration).sum() })
    }
}

impl BriefArm {
    fn new(image: &Image, code: &Code, arm: &Arm) -> Option<BriefArm> {
        let jump = |mut from: Pc, mut to: Pc| {
            let mut cost = 0;
            while code.places[to].rank > code.places[from].rank {
                match image.code[to].op {
                    Op::Jump { target } => {
                        (cost, from, to) = (cost + Tick::from(image.code[to].cost), to, target)
                    }
                    op => return Some(Jump { target: (op != Op::Exit).then_some(to), cost }),
                }
            }
            None
        };
        let (&last, body) = arm.code.split_last()?;
        (image.code[last].op == Op::Exit && image.code[last].cost == 0).then_some(())?;
        let mut steps: Vec<BriefStep> = Vec::new();
        for &pc in body {
            let kind = match image.code[pc].op {
                Op::Branch { ty, target, .. } if ty.words() <= 2 => Kind::Branch(jump(pc, target)?),
                Op::Jump { .. } if pc != arm.entry && is_out_of_line(image, pc) => continue,
                Op::Jump { target } => Kind::Jump(jump(pc, target)?),
                Op::Binary { op, ty, .. }
                    if (Formula { op: VectorOp::Binary(op), ty }).divides_integers() =>
                {
                    return None;
                }
                Op::Binary { ty, .. } | Op::Unary { ty, .. } | Op::MultiplyAdd { ty, .. }
                    if ty.words() <= 2 =>
                {
                    Kind::Straight
                }
                Op::Nop | Op::Move { .. } => Kind::Straight,
                op => Kind::Transfer(Transfer::of(op)?),
            };
            let leads_here = |step: &BriefStep| matches!(step.kind, Kind::Branch(jump) | Kind::Jump(jump) if jump.target == Some(pc));
            steps.push(BriefStep {
                pc,
                cost: image.code[pc].cost.into(),
                is_target: steps.iter().any(leads_here),
                kind,
            });
        }
        let transfer = steps.iter().enumerate().find_map(|(index, step)| match step.kind {
            Kind::Transfer(transfer) => Some((index, transfer)),
            _ => None,
        });
        Some(BriefArm { thread: arm.thread, entry: arm.entry, steps, transfer })
    }
}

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
                    let issuer = Issuer { unit: Unit::Main, thread: arm.thread.max(1) };
                    stopped = here
                        - self.move_together(issuer, transfer, clock, here).unwrap_or_else(|| {
                            clock.store(&mut self.unit(Unit::Main).clock.0);
                            self.move_one(issuer, transfer, here)
                        });
                    here -= stopped;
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
