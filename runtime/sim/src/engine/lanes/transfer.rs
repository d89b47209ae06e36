//! Single wavelets through rings, and waiting for queues.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Op, Queue};

use super::code::{Action, LaneStep};
use super::cost::Cost;
use super::group::Unit;
use super::rings::{End, Link};
use super::row::{Mask, Row};
use super::visit::{Issuer, Visit};
use crate::engine::time::Tick;
use crate::wavelet::Kind;

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs an instruction that can stop before its end, but does not count its final cycles. Returns the lanes in
    /// which it ended, and those that must run it on the scalar interpreter.
    #[inline(always)]
    pub(super) fn perform(&mut self, issuer: Issuer, step: &LaneStep, lanes: Mask) -> (Mask, Mask) {
        let (ended, unusual) = match (&step.action, step.op) {
            (Action::Vector(vector), _) => self.vector(issuer, step, vector, lanes),
            (_, Op::Receive { .. } | Op::Send { .. }) => {
                (self.move_one::<false>(issuer, step, lanes), Mask::NONE)
            }
            (Action::OneByOne, _) => (Mask::NONE, lanes),
            _ => (Mask::NONE, Mask::NONE),
        };
        let stopped = lanes - ended - unusual - self.group.threads[issuer.thread].blocked();
        if stopped.any() && step.queues != [None; 2] && !self.must_leave {
            self.wait(issuer, step, stopped);
        }
        (ended, unusual)
    }

    /// Whether an input queue has only ever held `kinds`. If not, the lanes are given up.
    #[inline(always)]
    pub(super) fn carries_only(&mut self, queue: Queue, kinds: u8, lanes: Mask) -> bool {
        for link in self.group.links(End::Receiver, queue) {
            self.must_leave |= (link.lanes & lanes).any() && self.rings.kinds[link.ring.number] & !kinds != 0;
        }
        !self.must_leave
    }

    /// Runs a send or a receive in each of `lanes` that can, and returns those. The main thread can wait for it. An
    /// arm is made to wait instead, where it is known how long. If it must be `WHOLE`, nothing is done in a ring where
    /// that is not known in all lanes.
    #[inline(always)]
    pub(super) fn move_one<const WHOLE: bool>(
        &mut self,
        issuer: Issuer,
        step: &LaneStep,
        lanes: Mask,
    ) -> Mask {
        match step.op {
            Op::Receive { queue, to, late, .. } => self.move_through::<WHOLE>(
                issuer,
                End::Receiver,
                queue,
                to.0.into(),
                Kind::Raw,
                late.into(),
                lanes,
            ),
            Op::Send { queue, ty, from } => {
                self.move_through::<WHOLE>(issuer, End::Sender, queue, from.0.into(), Kind::of(ty), 0, lanes)
            }
            _ => Mask::NONE,
        }
    }

    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "it is inlined for each end")]
    fn move_through<const WHOLE: bool>(
        &mut self,
        issuer: Issuer,
        end: End,
        queue: Queue,
        slot: usize,
        kind: Kind,
        late: Tick,
        lanes: Mask,
    ) -> Mask {
        let (simd, clock, mut moved) = (self.simd, self.clock(issuer.unit), Mask::NONE);
        let group = &mut *self.group;
        for Link { ring, lanes: linked, .. } in &group.links[end as usize][usize::from(queue.0)] {
            let mut rest = lanes & *linked;
            if !rest.any() {
                continue;
            }
            let unknown = rest & self.rings.known(simd, ring, end).eq(0);
            if end == End::Receiver && self.rings.kinds[ring.number] & !Kind::WORDS != 0 {
                self.must_leave = true;
                break;
            } else if WHOLE && unknown.any() {
                continue;
            }
            rest -= unknown;
            while rest.any() {
                let mut lanes = rest;
                let place = self.rings.next_place(simd, ring, end, &mut lanes);
                let (ready, mut start) = (self.rings.ticks(simd, ring, place), clock);
                rest -= lanes;
                let early = lanes - ready.le(clock);
                if early.any() && issuer.thread == 0 {
                    start = ready.add(late).select(early, clock);
                    lanes &= start.lt(self.limit);
                    start.store_in(lanes, &mut group.units[Unit::Main as usize].clock.0);
                } else if early.any() {
                    let state = &mut group.threads[issuer.thread];
                    ready.add(late).store_in(early, &mut state.ready.0);
                    state.waiting[end as usize] |= early;
                    (state.known, lanes) = (state.known | early, lanes - early);
                }
                if !lanes.any() {
                    continue;
                }
                if end == End::Receiver {
                    self.memory.set(slot, 2, self.rings.row(simd, ring.data(place)), lanes);
                } else {
                    self.memory.get(slot, 2).store_in(lanes, self.rings.cells_mut(ring.data(place)));
                    self.rings.kinds[ring.number] |= 1 << kind as u8;
                }
                self.rings.stamp(ring, end, place, kind, start, lanes);
                self.rings.advance(simd, ring, end, Row::splat(simd, 1), lanes);
                self.rings.prefetch(ring, end, place + 1);
                self.effort.add(Cost::WAVELET, 1, lanes);
                moved |= lanes;
            }
        }
        moved
    }

    /// Makes `lanes`, in which a transfer has stopped, wait for the first of its queues that is not ready.
    ///
    /// An arm that waits loses its turn, so it waits only if the queue is certain not to be ready now.
    #[inline(never)]
    fn wait(&mut self, issuer: Issuer, step: &LaneStep, mut lanes: Mask) {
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
                    if issuer.thread > 0 {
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
