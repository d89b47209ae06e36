//! One visit to a group: the order in which its lanes run, and what it then tells the others.

use fearless_simd::Simd;
use tungsten_compile::image::Image;

use super::code::{Action, LaneCode};
use super::cost::{Cost, Effort};
use super::group::{Cohort, Group, LaneUnit, Neighbours, Unit};
use super::memory::LaneMemory;
use super::one_by_one::Scalars;
use super::rings::{End, Rings};
use super::row::{Aligned, Mask, Row};
use crate::engine::time::{NEVER, Tick};

/// How far lanes may get ahead of each other. Any order gives the same result, but lanes that drift apart no longer
/// share dispatches, so each policy is used only when the one before it makes no progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The whole group stops as soon as the lanes that are furthest behind need something that is not known.
    Together,
    /// Lanes go on as they can, but none starts a lap that another has yet to reach.
    SameLap,
    Free,
}

/// A lane has come to something that only the scalar engine can do.
pub struct Unsupported;

/// A thread, and the unit that it runs on. Thread 0 is the main thread.
#[derive(Clone, Copy)]
pub struct Issuer {
    pub unit: Unit,
    pub thread: usize,
}

impl Issuer {
    pub const MAIN: Issuer = Issuer { unit: Unit::Main, thread: 0 };
}

/// A group with everything that it can touch.
pub struct Visit<'a, 'b, S: Simd> {
    pub simd: S,
    pub group: &'a mut Group,
    pub memory: LaneMemory<'a, S>,
    pub rings: &'a mut Rings,
    pub code: &'a LaneCode,
    pub image: &'a Image,
    pub scalars: &'a mut Scalars<'b>,
    /// Rows for operands that do not lie in memory as a kernel wants them, and for its result.
    pub spare: &'a mut [Aligned; 4],
    pub policy: Policy,
    /// Whether lanes may stop for a neighbour even if its horizon would let them go on.
    pub is_patient: bool,
    pub gvt: Tick,
    /// No instruction starts at or after this.
    pub limit: Tick,
    /// The length of a thread's turn.
    pub turn: Tick,
    pub effort: Effort,
    /// The lanes that have stopped for lack of knowledge, and might yet run in this window.
    pub in_doubt: Mask,
    /// The groups that could settle that.
    pub awaited: Neighbours,
    /// Set with any lane that is [`Unsupported`]. The visit then ends at the next instruction.
    pub must_leave: bool,
    /// Whether the reason is a short ring.
    pub has_overflowed: bool,
}

impl<S: Simd> Visit<'_, '_, S> {
    #[inline(always)]
    pub fn load(&self, cells: &Aligned) -> Row<S> {
        Row::load(self.simd, &cells.0)
    }

    #[inline(always)]
    pub fn unit(&mut self, unit: Unit) -> &mut LaneUnit {
        &mut self.group.units[unit as usize]
    }

    #[inline(always)]
    pub fn clock(&self, unit: Unit) -> Row<S> {
        self.load(&self.group.units[unit as usize].clock)
    }

    /// Adds `cycles` to the clocks of `lanes`.
    #[inline(always)]
    pub fn spend(&mut self, unit: Unit, cycles: Tick, lanes: Mask) {
        if cycles > 0 {
            self.clock(unit).add(cycles).store_in(lanes, &mut self.unit(unit).clock.0);
        }
    }

    /// The earliest that a unit can start anything.
    #[inline(always)]
    pub fn earliest(&self, unit: Unit) -> Row<S> {
        self.clock(unit).max(self.load(&self.group.units[unit as usize].idle_until))
    }

    /// The cycle in each lane at which a thread must give way, or stop for the window. Arms run only while the main
    /// thread waits for them, so it has no rivals.
    #[inline(always)]
    pub fn stop(&self, issuer: Issuer) -> Row<S> {
        match issuer.thread {
            0 => Row::splat(self.simd, self.limit),
            _ => self.load(&self.group.units[issuer.unit as usize].turn_end).min(self.limit),
        }
    }

    /// Runs the group as far as its policy lets it, and says whether its neighbours have anything new to learn.
    #[inline(always)]
    pub fn run(&mut self) -> bool {
        let mut has_news = false;
        loop {
            let before = self.effort.saved;
            self.effort.add(Cost::VISIT, 1, Mask::NONE);
            (self.in_doubt, self.awaited) = (Mask::NONE, Neighbours::default());
            self.must_leave |= self.pass().is_err();
            let has_changed = self.publish() | (self.effort.saved > before);
            has_news |= has_changed;
            // What it has done itself may have settled its doubts.
            if !has_changed || !self.awaited.meets(Neighbours::OWN) || self.must_leave {
                return has_news;
            }
        }
    }

    /// Runs the main threads, those furthest behind first.
    #[inline(always)]
    fn pass(&mut self) -> Result<(), Unsupported> {
        let (mut stopped, mut held) = (Mask::NONE, None);
        loop {
            let progress = |cohort: &Cohort| self.code.steps[cohort.pc].place.progress(cohort.laps);
            let mut cohorts =
                self.group.cohorts.iter().enumerate().filter(|(_, it)| (it.lanes - stopped).any());
            let behind = match self.group.cohorts.len() {
                1 => cohorts.next(),
                _ => cohorts.min_by_key(|(_, cohort)| progress(cohort)),
            };
            let Some((index, cohort)) = behind else { return Ok(()) };
            if held.is_some_and(|held| progress(cohort).is_laps_ahead_of(held)) {
                stopped |= cohort.lanes;
                continue;
            }
            let cohort = self.group.take(index, stopped);
            let last = self.execute(cohort, stopped)?;
            stopped |= last.lanes;
            if (self.in_doubt & last.lanes).any() {
                let progress = self.code.steps[last.pc].place.progress(last.laps);
                match self.policy {
                    Policy::Together => return Ok(()),
                    Policy::SameLap if held.is_none_or(|held| !progress.is_in_loop_of(held)) => {
                        held = Some(progress)
                    }
                    Policy::SameLap | Policy::Free => {}
                }
            }
        }
    }

    /// Raises the lanes' horizons, and says whether one has newly reached the window's end.
    #[inline(always)]
    fn publish(&mut self) -> bool {
        let [main, send] = &self.group.units;
        let (main_earliest, send_earliest) = (self.earliest(Unit::Main), self.earliest(Unit::Send));
        // While one unit has arms left, the other cannot act before the block has ended, unless it has arms too.
        let both = main_earliest.max(send_earliest);
        let receives = both.select(send.busy - main.busy, main_earliest);
        let sends = send_earliest
            .select(send.busy & self.group.sends_apart, receives.min(send_earliest.select(send.busy, NEVER)));
        let (members, live, mut has_reached_limit) = (self.group.members, self.group.threads[0].live, false);
        for (end, horizon) in [(End::Receiver, receives), (End::Sender, sends)] {
            let (cell, horizon) = (self.rings.horizon(end, self.group.slot), horizon.select(live, NEVER));
            let before = self.rings.row(self.simd, cell);
            horizon.max(before).store_in(members, self.rings.cells_mut(cell));
            has_reached_limit |= (members & (before.lt(self.limit) - horizon.lt(self.limit))).any();
        }
        has_reached_limit
    }

    /// When a lane acts next if nothing new reaches the group.
    #[inline(always)]
    pub fn due(&mut self) -> Tick {
        let (code, mut due) = (self.code, NEVER);
        self.effort.add(Cost::VISIT, 1, Mask::NONE);
        for index in 0..self.group.cohorts.len() {
            let Cohort { pc, mut lanes, .. } = self.group.cohorts[index];
            if let Action::Join(block) = &code.steps[pc].action {
                for unit in Unit::BOTH {
                    for arm in &block.arms[unit as usize] {
                        let live = lanes & self.group.threads[arm.thread].live;
                        self.poll_arm(arm, live);
                        due = due.min(self.thread_due(Issuer { unit, thread: arm.thread }, live));
                    }
                }
                lanes -= self.group.units[0].busy | self.group.units[1].busy;
            } else {
                self.poll(0, &code.steps[pc], lanes);
            }
            due = due.min(self.thread_due(Issuer::MAIN, lanes));
        }
        due
    }

    /// The same for one thread, which has been polled.
    #[inline(always)]
    fn thread_due(&self, issuer: Issuer, lanes: Mask) -> Tick {
        let (state, clock) = (&self.group.threads[issuer.thread], self.clock(issuer.unit));
        let ticks = self.load(&state.ready).max(clock).select(state.blocked(), clock);
        ticks.least(lanes - (state.blocked() - state.known))
    }
}
