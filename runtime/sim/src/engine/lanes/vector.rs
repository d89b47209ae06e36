//! Vector instructions in lanes: how far each lane gets, and when.
//!
//! Lanes may be at different elements, since turns and windows cut them at different times. Each element is run for
//! the lanes that have reached it and have not stopped.

use std::ops::Range;

use fearless_simd::Simd;
use tungsten_compile::bytecode::Queue;

use super::code::{LaneStep, LaneVector};
use super::cost::Cost;
use super::cursor::Cursor;
use super::elements::Ports;
use super::rings::{End, Port};
use super::row::{Aligned, Mask, Row};
use super::visit::{Issuer, Visit};
use crate::wavelet::Kind;

impl<S: Simd> Visit<'_, '_, S> {
    /// Runs the instruction as far as it goes in each of `lanes`. Returns those in which it ended, and those in which
    /// it reaches beyond memory.
    #[inline(never)]
    pub(super) fn vector(
        &mut self,
        issuer: Issuer,
        step: &LaneStep,
        vector: &LaneVector,
        lanes: Mask,
    ) -> (Mask, Mask) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let kinds = if vector.source_words == 1 { Kind::PAIRS } else { Kind::WORDS };
                if step.queues[End::Receiver as usize]
                    .is_some_and(|queue| !self.carries_only(queue, kinds, lanes))
                {
                    return (Mask::NONE, Mask::NONE);
                }
                let transfers = step.queues != [None; 2];
                let (mut rest, mut ended, mut unusual) = (lanes, Mask::NONE, Mask::NONE);
                while rest.any() {
                    let mut lanes = rest;
                    let mut cursor = match vector.constant {
                        Some(constant) => constant,
                        None => Cursor::new(
                            &self.image.vectors[vector.id],
                            self.image,
                            #[inline(always)]
                            |slot| self.memory.uniform(slot.0.into(), &mut lanes),
                        ),
                    };
                    if transfers && (!cursor.is_plain || cursor.total & (vector.per_wavelet() - 1) != 0) {
                        self.must_leave = true;
                    } else if !cursor.is_plain {
                        unusual |= lanes;
                    } else if cursor.total == 0 {
                        ended |= lanes;
                    } else if transfers {
                        ended |= self.transfer(issuer, step, vector, &mut cursor, &mut lanes);
                    } else {
                        ended |= self.sweep(issuer, vector, &mut cursor, lanes);
                    }
                    rest -= lanes;
                }
                let state = &mut self.group.threads[issuer.thread];
                if (state.begun & ended).any() {
                    Row::splat(self.simd, 0).store_in(ended, &mut state.done.0);
                    state.begun -= ended;
                }
                self.effort.add(Cost::VECTOR, 1, ended);
                (ended, unusual)
            },
        )
    }

    /// Notes that the instruction has done `done` elements in `lanes`, unless it has ended in all.
    #[inline(always)]
    fn note_progress(&mut self, issuer: Issuer, done: Row<S>, lanes: Mask, ended: Mask) {
        if (lanes - ended).any() {
            let state = &mut self.group.threads[issuer.thread];
            done.store_in(lanes, &mut state.done.0);
            state.begun |= lanes;
        }
    }

    /// Runs the elements that start in time, of an instruction without a queue. Returns the lanes in which it ended.
    #[inline(always)]
    fn sweep(&mut self, issuer: Issuer, vector: &LaneVector, cursor: &mut Cursor, lanes: Mask) -> Mask {
        let first = self.load(&self.group.threads[issuer.thread].done);
        let end = self.time_sweep(issuer, vector, cursor.total, lanes);
        let (moving, ended) = (lanes & first.lt(end), lanes & end.eq(cursor.total));
        if !moving.any() {
            return ended;
        }
        self.note_progress(issuer, end, moving, ended);
        let (mut rest, mut from) = (moving, first.least(moving));
        while rest.any() {
            let going = rest & first.le(from);
            let until = end.select(going, first).least(rest);
            if going.any() {
                self.compute_range(vector, cursor, &[None; 2], from..until, going);
            }
            (from, rest) = (until, rest - end.le(until));
        }
        ended
    }

    /// The ring of `queue` in the first of `lanes`, which are narrowed to those that move the same wavelet through
    /// the same place. `done` counts the wavelets that the instruction has moved.
    #[inline(always)]
    fn port(&self, end: End, queue: Option<Queue>, done: Row<S>, lanes: &mut Mask) -> Option<Port> {
        let link = self.group.links(end, queue?).iter().find(|link| link.lanes.contains(lanes.first()))?;
        *lanes &= link.lanes;
        let (ring, lane) = (link.ring, lanes.first());
        let offsets = self.rings.row(self.simd, ring.positions(end)).and(ring.mask).sub(done);
        let offset = offsets.get(lane);
        if *lanes & offsets.eq(offset) != *lanes {
            // A lane whose place has wrapped round the ring once more, or once less, is alike too.
            let laps = offsets.sub(offset).add(ring.capacity);
            *lanes &= laps.eq(0) | laps.eq(ring.capacity) | laps.eq(2 * ring.capacity);
        }
        Some(Port { ring, first: (offset as i32).rem_euclid(ring.capacity as i32) as u32 })
    }

    /// Moves the clocks past the elements, of `total` without a queue, that start in time. Returns where they end.
    #[inline(always)]
    fn time_sweep(&mut self, issuer: Issuer, vector: &LaneVector, total: u32, lanes: Mask) -> Row<S> {
        let (group, cycles) = (vector.group, vector.cycles);
        let (clock, stop, state) =
            (self.clock(issuer.unit), self.stop(issuer), &self.group.threads[issuer.thread]);
        let time = total.div_ceil(group).saturating_mul(cycles).min(1 << 30);
        if !(state.begun & lanes).any() && lanes & clock.add(time - cycles).lt(stop) == lanes {
            self.spend(issuer.unit, time, lanes);
            return Row::splat(self.simd, total);
        }
        let (mut stops, mut ends) = (Aligned::default(), state.done);
        stop.store(&mut stops.0);
        let clocks = &mut self.unit(issuer.unit).clock.0;
        for lane in lanes.iter() {
            let groups =
                (stops.0[lane] - clocks[lane]).div_ceil(cycles).min((total - ends.0[lane]).div_ceil(group));
            clocks[lane] += groups * cycles;
            ends.0[lane] = total.min(ends.0[lane].saturating_add(groups * group));
        }
        self.effort.add(Cost::GATHER, lanes.count(), Mask::NONE);
        self.load(&ends)
    }

    /// Moves the groups that are known to move in time, in the first of `lanes` and those like it, to which they are
    /// narrowed. Returns those in which the instruction ended.
    #[inline(always)]
    fn transfer(
        &mut self,
        issuer: Issuer,
        step: &LaneStep,
        vector: &LaneVector,
        cursor: &mut Cursor,
        lanes: &mut Mask,
    ) -> Mask {
        let (simd, in_pairs, split) = (self.simd, vector.group - 1, u32::from(vector.is_split));
        let first = self.load(&self.group.threads[issuer.thread].done).shr(in_pairs);
        let passed = first.shr(split);
        let input = self.port(End::Receiver, step.queues[End::Receiver as usize], passed, lanes);
        let output = self.port(End::Sender, step.queues[End::Sender as usize], passed, lanes);
        let (lanes, total, ports) = (*lanes, cursor.total >> in_pairs, &[input, output]);
        let clock = self.clock(issuer.unit);
        let mut end = first.add(self.stop(issuer).max(clock).sub(clock)).min(total);
        for (port, side) in ports.iter().zip(End::BOTH) {
            if let Some(Port { ring, .. }) = port {
                end = end.min(passed.add(self.rings.known(simd, ring, side)).shl(split));
            }
        }
        let able = lanes & first.lt(end);
        if !able.any() {
            return able;
        }
        end = self.transfer_rows(issuer, vector, cursor, ports, [first, end], able);
        let (moved, ended) = (able & first.lt(end), able & end.eq(total));
        if !moved.any() {
            return moved;
        }
        for (port, side) in ports.iter().zip(End::BOTH) {
            if let Some(Port { ring, .. }) = port {
                self.rings.advance(simd, ring, side, end.shr(split).sub(passed), moved);
            }
        }
        if let Some(Port { ring, .. }) = output {
            self.rings.kinds[ring.number] |= 1 << vector.sends as u8;
        }
        self.note_progress(issuer, end.shl(in_pairs), moved, ended);
        ended
    }

    /// Moves each lane's groups from `first` up to `end`, for as long as they are in time. Returns where that is.
    #[inline(always)]
    fn transfer_rows(
        &mut self,
        issuer: Issuer,
        vector: &LaneVector,
        cursor: &mut Cursor,
        ports: &Ports,
        [first, mut end]: [Row<S>; 2],
        lanes: Mask,
    ) -> Row<S> {
        let (mut clock, stop) = (self.clock(issuer.unit), self.stop(issuer));
        let (mut rest, mut from) = (lanes, first.least(lanes));
        // Each pass runs the groups up to the next at which a lane starts, runs out of what is known, or is late.
        while rest.any() {
            let going = rest & first.le(from);
            let mut until = end.select(going, first).least(rest);
            if going.any() {
                let late;
                (until, late) =
                    self.time_range(issuer, vector, ports, from..until, (&mut clock, stop), going);
                if until > from {
                    self.compute_range(vector, cursor, ports, from..until, going);
                }
                end = Row::splat(self.simd, until).select(late, end);
            }
            (from, rest) = (until, rest - end.le(until));
        }
        clock.store(&mut self.unit(issuer.unit).clock.0);
        end
    }

    /// Stamps the wavelets of the `groups` that all of `lanes` move in time. Returns the first that they do not, and those that it is late for.
    #[inline(always)]
    fn time_range(
        &mut self,
        issuer: Issuer,
        vector: &LaneVector,
        ports: &Ports,
        groups: Range<u32>,
        (clock, stop): (&mut Row<S>, Row<S>),
        lanes: Mask,
    ) -> (u32, Mask) {
        // Stamps rise by at least one a wavelet, so if the last is in time at that pace, none is waited for.
        let (more, cycles, split) = (groups.len() as u32 - 1, vector.cycles, u32::from(vector.is_split));
        let (first, last) = (groups.start >> split, (groups.end - 1) >> split);
        let (paced, is_in_turn) = (clock.add(last - first), clock.add(more * cycles).lt(stop));
        if lanes & is_in_turn & self.ready(ports, last, paced).eq(paced) == lanes {
            // A wavelet moves with its last group.
            let pace = (clock.add((split & !groups.start) * cycles), cycles << split);
            for (port, side) in ports.iter().zip(End::BOTH) {
                if let Some(port) = port {
                    self.rings.stamp_steadily(
                        port,
                        side,
                        first..groups.end >> split,
                        vector.sends,
                        pace,
                        lanes,
                    );
                }
            }
            *clock = clock.add((more + 1) * cycles).select(lanes, *clock);
            return (groups.end, Mask::NONE);
        }
        for group in groups.clone() {
            let (wavelet, moves) = (group >> split, group & split == split);
            let ticks = self.ready(ports, wavelet, *clock);
            // Only the main thread has no rival that could use the cycles for which it waits.
            let deadline = if issuer.thread == 0 { stop } else { stop.min(clock.add(1)) };
            let mut late = lanes - ticks.lt(deadline);
            if ports[1].is_some_and(|port| port.ring.is_short()) {
                late |= lanes - ticks.eq(self.ready(&[ports[0], None], wavelet, *clock));
            }
            if late.any() {
                return (group, late);
            }
            if let (Some(port), true) = (&ports[0], moves) {
                self.rings.stamp(&port.ring, End::Receiver, port.place(wavelet), Kind::Raw, ticks, lanes);
            }
            if let (Some(port), true) = (&ports[1], moves) {
                self.rings.stamp(&port.ring, End::Sender, port.place(wavelet), vector.sends, ticks, lanes);
            }
            *clock = ticks.add(cycles).select(lanes, *clock);
        }
        (groups.end, Mask::NONE)
    }

    /// When the instruction's `wavelet` can move, from `clock` on.
    #[inline(always)]
    fn ready(&self, [input, output]: &Ports, wavelet: u32, mut clock: Row<S>) -> Row<S> {
        if let Some(port) = input {
            clock = clock.max(self.rings.ticks(self.simd, &port.ring, port.place(wavelet)));
        }
        if let Some(port) = output {
            clock = clock.max(self.rings.ticks(self.simd, &port.ring, port.place(wavelet)));
        }
        clock
    }
}
