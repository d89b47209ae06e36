//! Single wavelets through rings, and waiting for queues.

use fearless_simd::Simd;
use tungsten_compile::bytecode::Queue;

use super::code::{Action, LaneStep, Transfer};
use super::cost::Cost;
use super::group::Unit;
use super::rings::{End, Link, Port};
use super::row::{Mask, Row};
use super::visit::{Issuer, Visit};

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs an instruction that can stop before its end, but does not count its final cycles. Returns the lanes in
    /// which it ended, and those that must run it on the scalar interpreter.
    #[inline(always)]
    pub(super) fn perform(&mut self, issuer: Issuer, step: &LaneStep, lanes: Mask) -> (Mask, Mask) {
        let (ended, unusual) = match &step.action {
            // A lane in doubt comes back here at every visit.
            Action::Vector(_) if self.is_unknown(step, lanes) => (Mask::NONE, Mask::NONE),
            Action::Vector(vector) => self.vector(issuer, step, vector, lanes),
            &Action::Transfer(transfer) => {
                let moved = self.move_one(issuer, transfer, lanes);
                self.effort.add(Cost::WAVELET, u64::from(moved.any()), moved);
                (moved, Mask::NONE)
            }
            Action::OneByOne => (Mask::NONE, lanes),
            _ => (Mask::NONE, Mask::NONE),
        };
        let stopped = lanes - ended - unusual - self.group.threads[issuer.thread].blocked();
        if stopped.any() && step.queues != [None; 2] && !self.must_leave {
            self.wait(issuer, step, stopped);
        }
        (ended, unusual)
    }

    /// Whether all of `lanes` use one link at which nothing is known for them.
    #[inline(always)]
    fn is_unknown(&self, step: &LaneStep, lanes: Mask) -> bool {
        let Some((end, queue)) = step.first_queue else { return false };
        let Some(link) = self.group.common_link(end, queue, lanes) else { return false };
        lanes & self.rings.is_unknown(self.simd, &link.ring, end) == lanes
    }

    /// Those of `lanes`, in which an arm is about to run `step`, where its first queue may or may not be ready. The group
    /// awaits their peers.
    #[inline(always)]
    pub(super) fn doubtful(&mut self, unit: Unit, step: &LaneStep, lanes: Mask) -> Mask {
        let Some((end, queue)) = step.first_queue else { return Mask::NONE };
        let (clock, mut doubtful) = (self.clock(unit), Mask::NONE);
        for link in self.group.links(end, queue).iter().filter(|link| (link.lanes & lanes).any()) {
            let unknown = lanes & link.lanes & self.rings.is_unknown(self.simd, &link.ring, end);
            if unknown.any() {
                let bound = self.rings.bound(self.simd, link, end, self.gvt);
                let unsure = unknown & bound.le(clock) & clock.lt(self.limit);
                self.awaited.0 |= if unsure.any() { link.neighbours.0 } else { 0 };
                doubtful |= unsure;
            }
        }
        self.in_doubt |= doubtful;
        doubtful
    }

    /// Whether an input queue has only ever held `kinds`. If not, the lanes are given up.
    #[inline(always)]
    pub(super) fn carries_only(&mut self, queue: Queue, kinds: u8, lanes: Mask) -> bool {
        for link in self.group.links(End::Receiver, queue) {
            self.must_leave |= (link.lanes & lanes).any() && self.rings.kinds[link.ring.number] & !kinds != 0;
        }
        !self.must_leave
    }

    /// Runs a send or a receive in each of `lanes` where its queue's state is known, and returns those in which it moved.
    #[inline(never)]
    pub(super) fn move_one(&mut self, issuer: Issuer, transfer: Transfer, lanes: Mask) -> Mask {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let Transfer { end, queue, accepts, .. } = transfer;
                let (mut clock, mut moved) = (self.clock(issuer.unit), Mask::NONE);
                if end == End::Receiver && !self.carries_only(queue, accepts, lanes) {
                    return moved;
                }
                for index in 0..self.group.links(end, queue).len() {
                    let Link { ring, lanes: linked, .. } = self.group.links(end, queue)[index];
                    let mut rest = lanes & linked;
                    if rest.any() {
                        rest -= self.rings.is_unknown(self.simd, &ring, end);
                    }
                    while rest.any() {
                        let mut alike = rest;
                        let place = self.rings.next_place(self.simd, &ring, end, &mut alike);
                        let port = Port { ring, first: place };
                        moved |= self.move_alike(issuer.thread, transfer, end, port, &mut clock, alike);
                        rest -= alike;
                    }
                }
                clock.store(&mut self.unit(issuer.unit).clock.0);
                moved
            },
        )
    }

    /// The same for lanes of one link that have all moved as many wavelets, as is usual. None of them moves until all can
    /// be known. Gives nothing if they are not so alike.
    #[inline(always)]
    pub(super) fn move_together(
        &mut self,
        issuer: Issuer,
        transfer: Transfer,
        clock: &mut Row<S>,
        lanes: Mask,
    ) -> Option<Mask> {
        match transfer.end {
            End::Receiver => self.move_together_at(End::Receiver, issuer, transfer, clock, lanes),
            End::Sender => self.move_together_at(End::Sender, issuer, transfer, clock, lanes),
        }
    }

    #[inline(always)]
    fn move_together_at(
        &mut self,
        end: End,
        issuer: Issuer,
        transfer: Transfer,
        clock: &mut Row<S>,
        lanes: Mask,
    ) -> Option<Mask> {
        let &Link { ring, .. } = self.group.common_link(end, transfer.queue, lanes)?;
        (end == End::Sender || self.rings.kinds[ring.number] & !transfer.accepts == 0).then_some(())?;
        match self.rings.common_place(self.simd, &ring, end, lanes) {
            Some(first) => {
                Some(self.move_alike(issuer.thread, transfer, end, Port { ring, first }, clock, lanes))
            }
            None => (lanes & self.rings.is_unknown(self.simd, &ring, end)).any().then_some(Mask::NONE),
        }
    }

    /// The same for lanes whose wavelet passes one known place. The main thread can wait for it. An arm is made to wait
    /// instead. The transfer's `end` is given again, so that it can be a constant.
    #[inline(always)]
    fn move_alike(
        &mut self,
        thread: usize,
        transfer @ Transfer { slot, kind, late, .. }: Transfer,
        end: End,
        Port { ref ring, first: place }: Port,
        clock: &mut Row<S>,
        mut lanes: Mask,
    ) -> Mask {
        let (simd, rings) = (self.simd, &mut *self.rings);
        let ready = rings.ticks(simd, ring, place);
        let early = lanes - ready.le(*clock);
        if early.any() {
            if end == End::Sender && ring.is_short() {
                (self.must_leave, self.has_overflowed, lanes) = (true, true, lanes - early);
            } else if thread == 0 {
                let start = ready.add(late).select(early, *clock);
                lanes &= start.lt(self.limit);
                *clock = start.select(lanes, *clock);
            } else {
                let state = &mut self.group.threads[thread];
                ready.add(late).store_in(early, &mut state.ready.0);
                state.waiting[end as usize] |= early;
                (state.known, lanes) = (state.known | early, lanes - early);
            }
            if !lanes.any() {
                return lanes;
            }
        }
        rings.pass(simd, ring, end, place, lanes);
        if end == End::Receiver {
            self.memory.set(slot.0.into(), transfer.words(), rings.row(simd, ring.data(place)), lanes);
        } else {
            self.memory
                .get(slot.0.into(), transfer.words())
                .store_in(lanes, rings.cells_mut(ring.data(place)));
            rings.kinds[ring.number] |= 1 << kind as u8;
        }
        rings.stamp(ring, end, place, kind, *clock, lanes);
        lanes
    }

    /// Makes `lanes`, in which a transfer has stopped, wait for the first of its queues that is not ready.
    ///
    /// An arm that waits loses its turn, so it waits only if the queue is certain not to be ready now.
    #[inline(never)]
    pub(super) fn wait(&mut self, issuer: Issuer, step: &LaneStep, mut lanes: Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                lanes &= self.clock(issuer.unit).lt(self.stop(issuer));
                for end in End::BOTH {
                    let Some(queue) = step.queues[end as usize].filter(|_| lanes.any()) else { continue };
                    let (ticks, known) =
                        self.rings.readiness(self.simd, self.group.links(end, queue), end, lanes, self.gvt);
                    let clock = self.clock(issuer.unit);
                    let (mut waiting, mut in_doubt) = (lanes - ticks.le(clock), lanes - known);
                    if end == End::Sender && self.overflows(queue, waiting | in_doubt) {
                        return;
                    } else if issuer.thread > 0 {
                        in_doubt -= waiting;
                    } else {
                        // It waits out a wavelet that is on its way before it looks for room.
                        let ready = ticks.add(step.late).select(waiting & known, ticks).max(clock);
                        let in_time = lanes & ready.lt(self.limit);
                        ready.store_in(in_time & known, &mut self.unit(Unit::Main).clock.0);
                        ready.store_in(lanes, &mut self.unit(Unit::Main).idle_until.0);
                        (waiting, in_doubt) = (lanes - (in_time & known), in_doubt & in_time);
                    }
                    let state = &mut self.group.threads[issuer.thread];
                    state.waiting[end as usize] |= waiting;
                    state.known = (state.known - waiting) | (known & waiting);
                    ticks.add(step.late).select(known, ticks).store_in(waiting, &mut state.ready.0);
                    self.effort.add(Cost::POLL, 2, Mask::NONE);
                    self.await_peers(end, queue, in_doubt);
                    lanes -= waiting | in_doubt;
                }
            },
        );
    }

    /// Whether an output queue's ring is short in any of `lanes`, which lack room in it. If so, the lanes are given up.
    #[inline(always)]
    fn overflows(&mut self, queue: Queue, lanes: Mask) -> bool {
        for link in self.group.links(End::Sender, queue) {
            self.has_overflowed |= link.ring.is_short() && (link.lanes & lanes).any();
        }
        self.must_leave |= self.has_overflowed;
        self.has_overflowed
    }

    /// Brings a thread's `ready` up to date in those of `lanes` in which it waits at `step`.
    #[inline(always)]
    pub(super) fn poll(&mut self, thread: usize, step: &LaneStep, lanes: Mask) {
        let state = &self.group.threads[thread];
        let unknown = (lanes & state.blocked()) - state.known;
        if unknown.any() {
            self.poll_unknown(thread, step, unknown);
        }
    }

    #[inline(never)]
    fn poll_unknown(&mut self, thread: usize, step: &LaneStep, lanes: Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for end in End::BOTH {
                    let lanes = lanes & self.group.threads[thread].waiting[end as usize];
                    let Some(queue) = step.queues[end as usize].filter(|_| lanes.any()) else { continue };
                    let (ticks, known) =
                        self.rings.readiness(self.simd, self.group.links(end, queue), end, lanes, self.gvt);
                    let late = if thread == 0 { known - ticks.le(self.clock(Unit::Main)) } else { known };
                    let state = &mut self.group.threads[thread];
                    ticks.add(step.late).select(late, ticks).store_in(lanes, &mut state.ready.0);
                    state.known |= known;
                    self.effort.add(Cost::POLL, 1, Mask::NONE);
                }
            },
        );
    }

    /// Notes that `lanes`, in which a thread waits at `step`, cannot go on until more is known.
    #[inline(always)]
    pub(super) fn note_doubt(&mut self, thread: usize, step: &LaneStep, lanes: Mask) {
        for end in End::BOTH {
            if let Some(queue) = step.queues[end as usize] {
                self.await_peers(end, queue, lanes & self.group.threads[thread].waiting[end as usize]);
            }
        }
    }

    #[inline(always)]
    pub(super) fn await_peers(&mut self, end: End, queue: Queue, lanes: Mask) {
        self.in_doubt |= lanes;
        for link in self.group.links(end, queue).iter().filter(|link| (link.lanes & lanes).any()) {
            self.awaited.0 |= link.neighbours.0;
        }
    }
}
