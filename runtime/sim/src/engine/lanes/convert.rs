//! Moves cores from the scalar engine into lanes and back. Both can stop between any two instructions or wavelets,
//! and hold the same state there.

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{Op, Pc, Queue, ThreadId, Threads};
use tungsten_ir::{Id, Table};

use super::bridge::{copy_in, copy_out};
use super::code::{Action, Block, LaneCode, LaneStep};
use super::group::{Cohort, Group, LaneThread, Unit};
use super::plan::Members;
use super::rings::{End, Ring, Rings};
use super::row::Mask;
use super::{GroupId, Groups, memory};
use crate::engine::channel::ChannelId;
use crate::engine::core::{Code, Core, CoreId, IssueUnit, Thread, Wait};
use crate::engine::net::Net;
use crate::engine::partition::Partition;
use crate::engine::prefetch::{prefetch, prefetch_all};
use crate::engine::time::Tick;

fn lane_code(code: &Code) -> &LaneCode {
    code.lanes.as_ref().expect("only code for lanes is grouped")
}

impl LaneThread {
    fn adopt(&mut self, lane: usize, thread: &Thread) {
        let alone = Mask::one(lane);
        (self.done.0[lane], self.live) = (thread.done, self.live | alone);
        self.begun |= alone.only_if(thread.done > 0);
        self.waiting[End::Receiver as usize] |= alone.only_if(matches!(thread.wait, Wait::Input { .. }));
        self.waiting[End::Sender as usize] |= alone.only_if(matches!(thread.wait, Wait::Output { .. }));
    }

    /// The thread of one lane, which is at `pc` and has waited `since` if it waits.
    fn release(&self, lane: usize, code: &LaneCode, pc: Pc, since: Tick) -> Thread {
        let step = &code.steps[pc];
        let awaited =
            |end: End| step.queues[end as usize].filter(|_| self.waiting[end as usize].contains(lane));
        let wait = match (awaited(End::Receiver), awaited(End::Sender)) {
            (Some(queue), _) => {
                let halves = match &step.action {
                    Action::Vector(vector) => vector.source_words as u8,
                    Action::Transfer(transfer) => transfer.words() as u8,
                    _ => 2,
                };
                Wait::Input { queue, halves, late: step.late as u8, batch: 1 }
            }
            (_, Some(queue)) => Wait::Output { queue, batch: 1 },
            (None, None) => Wait::Nothing,
        };
        Thread { done: self.done.0[lane], since, wait, ..Thread::at(pc) }
    }
}

impl Group {
    fn new(members: &Members, threads: usize, code: &LaneCode) -> Group {
        Group {
            units: Default::default(),
            threads: vec![LaneThread::default(); threads],
            cohorts: Vec::new(),
            arms_at: vec![Mask::NONE; code.steps.len() + 1].into(),
            outcomes: vec![Default::default(); code.steps.len()].into(),
            joining: Mask::NONE,
            circuit: None,
            sends_apart: Mask::NONE,
            halted: [Mask::NONE; 2],
            image: members.image,
            members: members.lanes,
            cores: members.cores.clone(),
            slot: members.slot,
            memory: members.memory.clone(),
            links: Default::default(),
            neighbours: Vec::new(),
        }
    }

    pub(super) fn lanes(&self) -> impl Iterator<Item = (usize, CoreId)> + use<> {
        self.members.iter().zip(self.cores.clone())
    }

    fn adopt(&mut self, lane: usize, code: &LaneCode, core: &Core, threads: &[Thread]) {
        let (alone, units) = (Mask::one(lane), [core.unit, core.other_unit]);
        for (state, unit) in self.units.iter_mut().zip(units) {
            (state.clock.0[lane], state.turn_end.0[lane]) = (unit.clock, unit.turn_end);
        }
        if core.live == 0 {
            return;
        }
        self.threads[0].adopt(lane, &threads[0]);
        self.park(Cohort { pc: threads[0].pc, laps: core.laps, lanes: alone });
        let (Action::Join(block), Wait::Join(_)) = (&code.steps[threads[0].pc].action, threads[0].wait)
        else {
            return;
        };
        self.joining |= alone;
        for ((state, unit), arms) in self.units.iter_mut().zip(units).zip(&block.arms) {
            // The search for the next turn starts after the same arm.
            let holder = arms.iter().rfind(|arm| arm.thread <= unit.holder.0.into()).or(arms.last());
            for arm in arms {
                let (thread, is_holder) =
                    (&threads[arm.thread], holder.is_some_and(|it| it.thread == arm.thread));
                self.threads[arm.thread].holds |= alone.only_if(is_holder);
                if core.live >> arm.thread & 1 != 0 {
                    self.threads[arm.thread].adopt(lane, thread);
                    self.arms_at[thread.pc] |= alone;
                    let is_running = arm.thread == unit.holder.0.into() && thread.wait == Wait::Nothing;
                    state.in_turn |= alone.only_if(is_running && unit.clock < unit.turn_end);
                    state.busy |= alone;
                }
            }
        }
    }

    fn release(&self, lane: usize, code: &Code, core: &mut Core, threads: &mut [Thread]) {
        let mut units = self.units.each_ref().map(|state| {
            let clock = state.clock.0[lane];
            let turn_end = if state.in_turn.contains(lane) { state.turn_end.0[lane] } else { clock };
            IssueUnit { clock, turn_end, holder: ThreadId(0), contending: 0 }
        });
        (core.live, core.duplex) = (0, None);
        if let Some(&Cohort { pc, laps, .. }) = self.cohorts.iter().find(|cohort| cohort.lanes.contains(lane))
        {
            let step = &lane_code(code).steps[pc];
            threads[0] = self.threads[0].release(lane, lane_code(code), pc, units[0].clock);
            (core.live, core.laps) = (1, laps);
            match (&step.action, step.op) {
                (Action::Join(block), Op::Join(Threads(arms))) if !self.joining.contains(lane) => {
                    block.arms.iter().flatten().for_each(|arm| threads[arm.thread] = Thread::at(arm.entry));
                    (core.live, units[0].turn_end) = (1 | arms, units[0].clock + code.turn);
                    units[0].contending = core.live;
                }
                (Action::Join(block), Op::Join(arms)) => {
                    threads[0].wait = Wait::Join(arms);
                    self.release_arms(lane, lane_code(code), block, &mut units, threads);
                    core.live |= units[0].contending | units[1].contending;
                    core.duplex =
                        (core.live != 1 && !block.arms[Unit::Send as usize].is_empty()).then_some(true);
                    units[0].contending |= u32::from(core.live == 1);
                }
                _ => units[0].contending = 1,
            }
        }
        for (unit, halted) in units.iter_mut().zip(self.halted) {
            unit.contending *= u32::from(!halted.contains(lane));
        }
        [core.unit, core.other_unit] = units;
    }

    fn release_arms(
        &self,
        lane: usize,
        code: &LaneCode,
        block: &Block,
        units: &mut [IssueUnit; 2],
        threads: &mut [Thread],
    ) {
        for (unit, arms) in units.iter_mut().zip(&block.arms) {
            for arm in arms {
                let state = &self.threads[arm.thread];
                if state.holds.contains(lane) {
                    unit.holder = ThreadId(arm.thread as u8);
                }
                if let Some(&pc) = arm.code.iter().find(|&&pc| self.arms_at[pc].contains(lane)) {
                    // An arm waits only for what is later than its clock, so any earlier tick will do.
                    threads[arm.thread] = state.release(lane, code, pc, 0);
                    unit.contending |= 1 << arm.thread;
                }
            }
        }
    }
}

impl Partition {
    /// Whether every member of a group is in a state that lanes can hold.
    pub(super) fn can_enter_lanes(&self) -> bool {
        self.lane_plan.groups.values().flat_map(|group| &group.cores).all(|&id| {
            let (core, code) = (&self.cores[id], &self.codes[self.cores[id].image]);
            let has_half_known = |&queue: &Queue| {
                let is_begun = self.half_moved(id).any(|(_, [input, _])| input == Some(queue));
                self.net.channels[core.input(queue)].half_taken == is_begun
            };
            let is_between_groups = |number: usize| {
                let thread = &self.threads[core.threads as usize + number];
                let Op::Vector(id) = code.steps[thread.pc].op else { return true };
                thread.done.is_multiple_of(code.vectors[id].group)
            };
            core.rounding == Rounding::default()
                && !core.has_halted
                && core.duplex != Some(false)
                && code.inputs.iter().all(has_half_known)
                && Mask(core.live.into()).iter().all(is_between_groups)
        })
    }

    /// The threads of a core that are in the middle of a wavelet of a [split](super::code::LaneVector::is_split) instruction, by their
    /// places among the partition's, with its queues.
    fn half_moved(&self, id: CoreId) -> impl Iterator<Item = (usize, [Option<Queue>; 2])> {
        let (core, threads) = (&self.cores[id], &self.threads);
        let numbers = Mask(core.live.into()).iter().map(|number| core.threads as usize + number);
        numbers.filter(|&number| threads[number].done % 2 == 1).filter_map(|number| {
            let step = &lane_code(&self.codes[core.image]).steps[threads[number].pc];
            step.is_split().then_some((number, step.queues))
        })
    }

    /// Hands over what is kept of such wavelets. In lanes, a half that is to be sent waits in its place in the ring, and an odd
    /// count of elements says that one has been taken.
    fn convert_halves(&mut self, Groups { groups, rings, .. }: &mut Groups, is_entering: bool) {
        for group in groups.values() {
            if !lane_code(&self.codes[group.image]).steps.values().any(LaneStep::is_split) {
                continue;
            }
            for (lane, id) in group.lanes() {
                for (thread, [input, output]) in self.half_moved(id).collect::<Vec<_>>() {
                    if let Some(queue) = input {
                        self.net.channels[self.cores[id].input(queue)].half_taken = !is_entering;
                    }
                    let Some(ring) = output.map(|queue| group.link(End::Sender, queue, lane).ring) else {
                        continue;
                    };
                    let place = rings.get(ring.positions(End::Sender) + lane) & ring.mask;
                    let (cell, held) = (rings.cell(ring.data(place) + lane), &mut self.threads[thread].held);
                    if is_entering { *cell = (*held).into() } else { *held = *cell as u16 }
                }
            }
        }
    }

    /// Starts to fetch what a pass over the groups will want after `group`: the channels of the next, and the cores of the
    /// one after that.
    pub(super) fn prefetch_after(&self, group: GroupId) {
        let cores = |ahead: usize| {
            let members = self.lane_plan.groups.as_slice().get(group.index() + ahead);
            members.into_iter().flat_map(|members| &members.cores).map(|&id| &self.cores[id])
        };
        cores(2).for_each(|core| prefetch_all(std::slice::from_ref(core)));
        for core in cores(1) {
            for &queue in &self.codes[core.image].inputs {
                prefetch(self.net.channels.as_slice().as_ptr(), core.input(queue).index());
            }
        }
    }

    /// Moves the members of all groups into lanes. None has anything left to do before `now`.
    pub(super) fn enter_lanes(&mut self, now: Tick) -> Groups {
        let (ids, mut spare) = (self.lane_plan.groups.ids(), Vec::new());
        let group = |id: GroupId| {
            self.prefetch_after(id);
            let (images, members) = (&self.topology.program.images, &self.lane_plan.groups[id]);
            let code = lane_code(&self.codes[members.image]);
            let mut group = Group::new(members, images[members.image].threads.max(1).into(), code);
            memory::interleave(&mut self.memory[group.memory.clone()], group.members, &mut spare);
            for (lane, id) in group.lanes() {
                self.net.scheduler.suspend(id.actor());
                group.adopt(lane, code, &self.cores[id], &self.threads[self.cores[id].threads as usize..]);
                // Nothing wakes a lane: its group looks for itself.
                let (core, code) = (&self.cores[id], &self.codes[members.image]);
                code.inputs.iter().for_each(|&queue| self.net.channels[core.input(queue)].awaited = 0);
                code.outputs.iter().for_each(|&queue| self.net.channels[core.output(queue)].room_awaited = 0);
            }
            group
        };
        let groups: Table<GroupId, Group> = ids.map(group).collect();
        let mut lanes = self.link(groups, now);
        self.each_ring(&mut lanes, |net, rings, id, ring, lane| {
            if net.channels[id].pushed > 0 {
                copy_in(net, id, rings, ring, lane);
            }
        });
        self.convert_halves(&mut lanes, true);
        lanes
    }

    /// Shows `each` every channel that has a lane in a ring, once.
    fn each_ring(
        &mut self,
        lanes: &mut Groups,
        mut each: impl FnMut(&mut Net, &mut Rings, ChannelId, &Ring, usize),
    ) {
        for (id, group) in lanes.groups.iter() {
            self.prefetch_after(id);
            for (number, links) in group.links[End::Receiver as usize].iter().enumerate() {
                for link in links {
                    for lane in link.lanes.iter() {
                        let id = self.cores[group.core(lane)].input(Queue(number as u8));
                        each(&mut self.net, &mut lanes.rings, id, &link.ring, lane);
                    }
                }
            }
        }
        for bridge in lanes.bridges.iter().filter(|bridge| bridge.end == End::Sender) {
            each(&mut self.net, &mut lanes.rings, bridge.channel, &bridge.ring, bridge.lane);
        }
    }

    /// Hands every core back to the scalar engine.
    pub(super) fn leave_lanes(&mut self, mut lanes: Groups) {
        // Whatever another partition has sent since the last round is in the scalar channels only.
        lanes.import(&self.net);
        let (mut spare, gvt) = (Vec::new(), self.net.scheduler.gvt);
        for (id, group) in lanes.groups.iter() {
            self.prefetch_after(id);
            memory::deinterleave(&mut self.memory[group.memory.clone()], group.members, &mut spare);
            for (lane, id) in group.lanes() {
                let core = &mut self.cores[id];
                let threads = &mut self.threads[core.threads as usize..];
                group.release(lane, &self.codes[group.image], core, threads);
                self.log.latest = self.log.latest.max(core.unit.clock).max(core.other_unit.clock);
                if core.live != 0 {
                    self.net.scheduler.wake(id.actor(), gvt);
                }
            }
        }
        self.convert_halves(&mut lanes, false);
        let has_ended: Table<CoreId, bool> = self.cores.values().map(|core| core.live == 0).collect();
        self.each_ring(&mut lanes, |net, rings, id, ring, lane| {
            let is_closed = net.channels[id].producer.core().is_some_and(|core| has_ended[core]);
            copy_out(net, id, rings, ring, lane, is_closed);
        });
    }
}
