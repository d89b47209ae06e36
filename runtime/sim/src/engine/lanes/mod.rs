//! Cores in lanes: one dispatch runs an instruction for up to 64 PEs.
//!
//! A [group](group::Group) is a run of PEs with the same code, whose queues are mostly plain channels. Its memory, clocks
//! and channels are stored as rows, with the lanes side by side, and every instruction runs under a mask. Lanes that
//! branch apart run as separate cohorts until they meet again. Nothing is guessed: each lane follows the rules of the scalar engine, by the same timestamps and horizons.
//!
//! The scalar engine's state is the one that everything else sees. A partition [converts](convert) its groups when
//! that should pay, and converts them back when a run returns, when too few lanes share each dispatch, or when one comes
//! to something that lanes cannot do.

mod block;
mod bridge;
mod brief;
mod code;
mod convert;
mod cost;
mod cursor;
mod dirty;
mod elements;
mod execute;
mod group;
mod kernels;
mod link;
mod memory;
mod one_by_one;
mod plan;
mod rings;
mod row;
mod scalar;
mod slots;
mod transfer;
mod vector;
mod visit;

use bridge::Bridge;
pub use code::LaneCode;
use cost::{Cost, Effort};
use dirty::Dirty;
pub use dirty::Scope;
use fearless_simd::Simd;
use group::{Group, Neighbours};
use memory::LaneMemory;
use one_by_one::Scalars;
pub use plan::LanePlan;
use rings::Rings;
use row::{Aligned, Mask};
pub use slots::{Pattern, Slots};
use tungsten_compile::image::Image;
use tungsten_ir::{Table, id};
use visit::{Policy, Visit};

use super::core::{Code, CoreId};
use super::partition::Partition;
use super::simd::with_simd;
use super::time::{NEVER, Tick};

id! {
    /// A [`Group`].
    pub GroupId;
}

/// The nanoseconds of one step of the scalar engine, roughly.
pub const STEP: u64 = 4;

/// What another partition does in a round is known after it, and our answer to that a round later.
const PATIENT_ROUNDS: u32 = 2;

/// The code for lanes of an image, if it and the host allow them.
pub fn compile(image: &Image, code: &Code) -> Option<LaneCode> {
    with_simd!(simd => LaneCode::new(simd, image, code)).filter(|_| cfg!(target_endian = "little"))
}

/// What a group's last visit found.
#[derive(Clone, Copy, Default)]
struct Status {
    /// The groups that can let it go on.
    awaited: Neighbours,
    /// When it acts next if nothing new reaches it, unless something has changed since that was worked out.
    due: Option<Tick>,
}

/// The groups of a partition while they are in lanes.
#[derive(Clone)]
pub struct Groups {
    groups: Table<GroupId, Group>,
    statuses: Table<GroupId, Status>,
    rings: Rings,
    /// The partition's cores that are in no group.
    others: Vec<CoreId>,
    bridges: Vec<Bridge>,
    /// For each of the partition's mirrors, its place among the bridges.
    mirrored: Vec<Option<usize>>,
    dirty: Dirty,
    /// The earliest that any is due.
    due: Tick,
    /// Whether a window has opened or another partition has sent something since the last round.
    has_news: bool,
    /// The rounds in a row that have made no progress.
    idle_rounds: u32,
    effort: Effort,
    must_leave: bool,
    has_overflowed: bool,
    /// Whether lanes may wait for their neighbours without asking their horizons. Groups that wait for each other end that
    /// for the window.
    is_patient: bool,
    /// How far what is spent may exceed what is saved before the lanes are given up.
    patience: u64,
    spare_rows: Box<[Aligned; 4]>,
    spare_memory: Vec<u8>,
}

impl Groups {
    fn new(
        groups: Table<GroupId, Group>,
        rings: Rings,
        others: Vec<CoreId>,
        bridges: Vec<Bridge>,
        mirrored: Vec<Option<usize>>,
    ) -> Groups {
        let mut near: Table<GroupId, bool> = vec![mirrored.iter().all(Option::is_none); groups.len()].into();
        let mut line: Vec<_> = mirrored.iter().flatten().map(|&bridge| bridges[bridge].group).collect();
        // Each step of a core that is not in lanes takes a round too.
        line.extend(bridges.iter().filter(|bridge| bridge.has_core).map(|bridge| bridge.group));
        for _ in 0..Scope::DEPTH {
            line.retain(|&group| !std::mem::replace(&mut near[group], true));
            line = line.iter().flat_map(|&group| &groups[group].neighbours).map(|&(id, _)| id).collect();
        }
        Groups {
            statuses: vec![Status::default(); groups.len()].into(),
            dirty: Dirty::new(&near),
            groups,
            rings,
            others,
            bridges,
            mirrored,
            due: 0,
            has_news: true,
            idle_rounds: 0,
            effort: Effort::default(),
            must_leave: false,
            has_overflowed: false,
            is_patient: true,
            patience: u64::MAX,
            spare_rows: Box::default(),
            spare_memory: Vec::new(),
        }
    }

    /// When a group is next due, and whether one may be able to go on sooner.
    #[inline]
    pub fn outlook(&self) -> (Tick, bool) {
        (self.due, self.has_news)
    }

    /// The nanoseconds spent on the last window.
    pub fn spent(&self) -> u64 {
        self.effort.spent
    }

    /// Notes that a bridged channel may have changed, to be felt from `tick`.
    pub fn hear(&mut self, tick: Tick) {
        (self.due, self.has_news) = (self.due.min(tick), true);
    }

    fn is_worth_keeping(&self) -> bool {
        !self.must_leave && self.effort.spent.saturating_sub(self.effort.saved) <= self.patience
    }
}

/// Whether a partition's groups are in lanes, and when they next should be.
///
/// Converting costs time, so it is done only once as much has been spent running since the last attempt. Each
/// attempt that fails makes the next wait four times as long.
#[derive(Clone, Default)]
pub struct LaneState {
    pub groups: Option<Groups>,
    /// The steps that converting both ways takes.
    cost: u64,
    failures: u32,
    /// The partition's work when the groups were last converted. Loading counts as enough for the first time.
    since: Option<u64>,
    /// Whether a short ring has overflowed. None is made after that.
    has_overflowed: bool,
}

impl LaneState {
    pub fn new(plan: &LanePlan) -> LaneState {
        let cost = plan
            .groups
            .values()
            .map(|group| 150 * group.lanes.count() + group.memory.len() as u64 / 16)
            .sum();
        LaneState { cost, ..LaneState::default() }
    }

    /// Starts to count work from 0 again.
    pub fn restart(&mut self) {
        self.since = Some(0);
    }
}

impl Partition {
    /// Opens a window that starts at `start`, in lanes if that should pay.
    pub fn open_lanes(&mut self, start: Tick) {
        let LaneState { cost, failures, since, .. } = self.lanes;
        let is_paid_for = since.is_none_or(|since| self.log.work - since >= cost << (2 * failures).min(20));
        let is_wanted = !self.lane_plan.groups.is_empty() && (is_paid_for || self.lane_plan.is_forced);
        if self.lanes.groups.is_none() && is_wanted {
            self.lanes.since = Some(self.log.work);
            self.lanes.groups = self.can_enter_lanes().then(|| self.enter_lanes(start));
        }
        if let Some(lanes) = &mut self.lanes.groups {
            lanes.groups.ids().for_each(|group| lanes.dirty.insert(group));
            // What earlier windows saved is no reason to keep lanes that have stopped paying.
            (lanes.effort, lanes.is_patient) = (Effort::default(), true);
            lanes.patience = if self.lane_plan.is_forced { u64::MAX } else { STEP * cost };
            lanes.hear(start);
        }
    }

    /// Whether no core can ever fault.
    pub fn is_faultless(&self) -> bool {
        let is_safe = |id: CoreId| self.pcs(id).all(|pc| self.codes[self.cores[id].image].is_faultless[pc]);
        let Some(lanes) = &self.lanes.groups else { return self.cores.ids().all(is_safe) };
        let is_group_safe =
            |group: &Group| group.cohorts.iter().all(|it| self.codes[group.image].is_faultless[it.pc]);
        lanes.others.iter().copied().all(is_safe) && lanes.groups.values().all(is_group_safe)
    }

    /// Hands all cores to the scalar engine.
    pub fn close_lanes(&mut self) {
        if let Some(lanes) = self.lanes.groups.take() {
            self.leave_lanes(lanes);
        }
    }

    /// Lets every group in `scope` go as far as it can.
    #[inline(never)]
    pub(super) fn run_lanes(&mut self, scope: Scope) {
        let Some(mut lanes) = self.lanes.groups.take() else { return };
        let before = lanes.effort;
        lanes.dirty.open(if lanes.idle_rounds > PATIENT_ROUNDS { Scope::Whole } else { scope });
        lanes.import(&self.net);
        lanes.effort.add(Cost::BRIDGE, (lanes.bridges.len() + lanes.groups.len() / 4) as u64, Mask::NONE);
        with_simd!(simd => {
            self.round_of_lanes(simd, &mut lanes);
            Some(())
        });
        lanes.export(&mut self.net);
        lanes.has_news = lanes.dirty.deferred().next().is_some();
        lanes.idle_rounds =
            if lanes.effort.saved > before.saved { 0 } else { lanes.idle_rounds.saturating_add(1) };
        self.log.work += (lanes.effort.spent - before.spent) / STEP;
        if lanes.is_worth_keeping() {
            self.lanes.groups = Some(lanes);
        } else if lanes.has_overflowed {
            self.leave_lanes(lanes);
            (self.lanes.has_overflowed, self.lanes.since) = (true, None);
            self.open_lanes(self.net.scheduler.gvt);
        } else {
            (self.lanes.failures, self.lanes.since) = (self.lanes.failures + 1, Some(self.log.work));
            self.leave_lanes(lanes);
        }
    }

    /// Visits the dirty groups. While any then holds GVT back, it tries each policy in turn.
    fn round_of_lanes<S: Simd>(&mut self, simd: S, lanes: &mut Groups) {
        let (gvt, limit) = (self.net.scheduler.gvt, self.net.scheduler.limit);
        let (mut policy, before) = (Policy::Together, lanes.effort.saved);
        while lanes.is_worth_keeping() {
            if let Some(group) = lanes.dirty.pop() {
                let Group { units: [main, _], members, .. } = &lanes.groups[group];
                lanes.dirty.count(group, main.clock.0[members.first()]);
                self.visit(simd, lanes, group, Some(Policy::Together));
                continue;
            }
            lanes.due = NEVER;
            for group in lanes.groups.ids() {
                if lanes.statuses[group].due.is_none() {
                    self.visit(simd, lanes, group, None);
                }
                lanes.due = lanes.due.min(lanes.statuses[group].due.unwrap_or(gvt));
            }
            if lanes.due > gvt || gvt == limit {
                return;
            } else if lanes
                .dirty
                .deferred()
                .any(|group| lanes.statuses[group].due.is_none_or(|due| due <= gvt))
            {
                lanes.dirty.open(Scope::Whole);
                continue;
            } else if lanes.dirty.deferred().next().is_some() {
                return;
            }
            let may_hear_more = lanes.effort.saved > before || lanes.idle_rounds < PATIENT_ROUNDS;
            if policy == Policy::Together && !lanes.mirrored.is_empty() && may_hear_more {
                return;
            }
            lanes.is_patient = false;
            let latest = if policy == Policy::SameLap { limit - 1 } else { gvt };
            for group in lanes.groups.ids() {
                if lanes.statuses[group].due.is_none_or(|due| due <= latest) && lanes.is_worth_keeping() {
                    self.visit(simd, lanes, group, Some(policy));
                }
            }
            policy = if policy == Policy::Together { Policy::SameLap } else { Policy::Free };
        }
    }

    /// Runs a group under `policy`, or without one only finds when it is due.
    #[inline(never)]
    fn visit<S: Simd>(&mut self, simd: S, lanes: &mut Groups, id: GroupId, policy: Option<Policy>) {
        let Partition { topology, codes, cores, threads, net, log, rewrites, .. } = self;
        let (group, program) = (&mut lanes.groups[id], &*topology.program);
        let (code, image) = (&codes[group.image], &program.images[group.image]);
        let (gvt, limit) = (net.scheduler.gvt, net.scheduler.limit);
        let mut visit = Visit {
            simd,
            memory: LaneMemory { simd, rows: memory::rows(&mut self.memory[group.memory.clone()]) },
            group,
            rings: &mut lanes.rings,
            code: code.lanes.as_ref().expect("only code for lanes is grouped"),
            image,
            scalars: &mut Scalars {
                program,
                codes,
                cores,
                threads,
                net,
                log,
                rewrites,
                spare: &mut lanes.spare_memory,
            },
            spare: &mut lanes.spare_rows,
            policy: policy.unwrap_or(Policy::Together),
            is_patient: lanes.is_patient,
            gvt,
            limit,
            turn: code.turn,
            effort: lanes.effort,
            in_doubt: Mask::NONE,
            awaited: lanes.statuses[id].awaited,
            must_leave: false,
            has_overflowed: false,
        };
        let (has_news, due) = simd.vectorize(
            #[inline(always)]
            || if policy.is_some() { (visit.run(), None) } else { (false, Some(visit.due())) },
        );
        (lanes.effort, lanes.must_leave, lanes.has_overflowed) =
            (visit.effort, visit.must_leave, visit.has_overflowed);
        lanes.statuses[id] = Status { awaited: visit.awaited, due };
        for &(neighbour, name) in lanes.groups[id].neighbours.iter().skip(1).filter(|_| has_news) {
            lanes.statuses[neighbour].due = None;
            if lanes.statuses[neighbour].awaited.meets(name) {
                lanes.dirty.insert(neighbour);
            }
        }
    }
}
