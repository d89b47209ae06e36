//! Up to 64 PEs that run the same code.

use std::ops::Range;

use tungsten_compile::bytecode::{Pc, Queue};
use tungsten_compile::program::ImageId;
use tungsten_ir::Table;

use super::GroupId;
use super::brief::Circuit;
use super::rings::{End, Link};
use super::row::{Aligned, Mask};
use crate::engine::core::{CoreId, Laps, QUEUES};

/// The lanes whose main threads are at the same place.
#[derive(Clone, Copy, Debug)]
pub struct Cohort {
    pub pc: Pc,
    pub laps: Laps,
    pub lanes: Mask,
}

/// What is known of an [invariant](super::code::LaneStep::is_invariant) branch.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub known: Mask,
    pub taken: Mask,
}

/// One thread in every lane.
#[derive(Clone, Default)]
pub struct LaneThread {
    /// The elements that its vector instruction has done, which is 0 outside `begun`.
    pub done: Aligned,
    /// Where it waits: when it can go on, or outside `known` a bound on that.
    pub ready: Aligned,
    pub begun: Mask,
    pub known: Mask,
    pub live: Mask,
    /// For each [`End`], the lanes in which its next instruction has found that queue not ready.
    pub waiting: [Mask; 2],
    /// The lanes in which it was the last to run on its unit.
    pub holds: Mask,
}

impl LaneThread {
    #[inline(always)]
    pub fn blocked(&self) -> Mask {
        self.waiting[0] | self.waiting[1]
    }

    #[inline(always)]
    pub fn unblock(&mut self, lanes: Mask) {
        (self.waiting[0], self.waiting[1]) = (self.waiting[0] - lanes, self.waiting[1] - lanes);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Main,
    Send,
}

impl Unit {
    pub const BOTH: [Unit; 2] = [Unit::Main, Unit::Send];
}

/// One issue unit in every lane.
#[derive(Clone, Default)]
pub struct LaneUnit {
    pub clock: Aligned,
    pub turn_end: Aligned,
    /// Nothing starts before this, or before the clock if that is later.
    pub idle_until: Aligned,
    /// The lanes in which an arm has stopped in the middle of its turn.
    pub in_turn: Mask,
    /// The lanes in which it has live arms.
    pub busy: Mask,
}

/// Some of the groups with which a group shares channels: a bit for each place in [`Group::neighbours`], where the
/// last bit stands for all further places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Neighbours(pub u32);

impl Neighbours {
    /// The group itself, which is the first of its neighbours.
    pub const OWN: Neighbours = Neighbours(1);

    pub fn at(place: usize) -> Neighbours {
        Neighbours(1 << place.min(31))
    }

    #[inline(always)]
    pub fn meets(self, other: Neighbours) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone)]
pub struct Group {
    pub units: [LaneUnit; 2],
    pub threads: Vec<LaneThread>,
    /// No two overlap, or could be one. They hold the live main threads, but for those that are being executed.
    pub cohorts: Vec<Cohort>,
    /// For each instruction of an arm, the lanes in which the arm is there.
    pub arms_at: Table<Pc, Mask>,
    pub outcomes: Table<Pc, Outcome>,
    /// The lanes whose main thread has begun to wait at a join.
    pub joining: Mask,
    /// Those of them that have stopped together among brief arms.
    pub circuit: Option<Circuit>,
    /// Those of them whose block sends nothing on the main unit.
    pub sends_apart: Mask,
    /// For each unit, the lanes in which it has faulted. There are none while the group runs on.
    pub halted: [Mask; 2],
    pub image: ImageId,
    pub members: Mask,
    /// The members' cores, in order.
    pub cores: Vec<CoreId>,
    /// The slot of lane 0.
    pub slot: usize,
    /// The bytes of the partition's memory that are reserved for it.
    pub memory: Range<usize>,
    /// The links of each queue, for each [`End`].
    pub links: [[Vec<Link>; QUEUES]; 2],
    /// The groups with which it shares channels, each with its own name for this one.
    pub neighbours: Vec<(GroupId, Neighbours)>,
}

impl Group {
    #[inline(always)]
    pub fn links(&self, end: End, queue: Queue) -> &[Link] {
        &self.links[end as usize][usize::from(queue.0) % QUEUES]
    }

    /// The one that has all of `lanes`.
    #[inline(always)]
    pub fn common_link(&self, end: End, queue: Queue, lanes: Mask) -> Option<&Link> {
        self.links(end, queue).iter().find(|link| link.lanes & lanes == lanes)
    }

    pub fn core(&self, lane: usize) -> CoreId {
        self.cores[(self.members & Mask((1 << lane) - 1)).count() as usize]
    }

    #[inline(always)]
    pub fn park(&mut self, new: Cohort) {
        if !new.lanes.any() {
            return;
        }
        match self.cohorts.iter_mut().find(|old| (old.pc, old.laps) == (new.pc, new.laps)) {
            Some(old) => old.lanes |= new.lanes,
            None => self.cohorts.push(new),
        }
    }

    /// Takes the cohort at `index`, but for the lanes that are `left`.
    #[inline(always)]
    pub fn take(&mut self, index: usize, left: Mask) -> Cohort {
        let cohort = self.cohorts[index];
        self.cohorts[index].lanes &= left;
        if !self.cohorts[index].lanes.any() {
            self.cohorts.swap_remove(index);
        }
        Cohort { lanes: cohort.lanes - left, ..cohort }
    }
}
