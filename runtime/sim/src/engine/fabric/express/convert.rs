//! Moves the state of a stretch from its buffers and arbiters into planes and back, at the start of a cycle.
//!
//! A stretch may close after the simulation's last move, and at rest the clock goes back to that move. So closing must leave no timestamp
//! of its own cycle: ready wavelets and free links get tick 0, and requests are made at once instead of being scheduled.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};

use super::{Block, Run, RunId};
use crate::engine::fabric::buffer::{Entrance, Location, Mode};
use crate::engine::fabric::step::Cycle;
use crate::engine::fabric::{BufferId, Fabric, Link};
use crate::engine::mask::Mask;
use crate::engine::planes::{Occupancy, WORDS};
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// Opening and closing a buffer takes about as long as this many stepped hops.
const CONVERSION_HOPS: u64 = 12;

impl Run {
    /// Forgets its rivals, and leaves out twice as many attempts as last time.
    fn back_off(&mut self) {
        (self.contested, self.rest) = (Mask::NONE, 1 << self.failures.min(16));
        self.failures += 1;
    }
}

/// The first and the last of the most consecutive members of `set`, if it has any.
fn longest_stretch(set: Mask) -> Option<(usize, usize)> {
    let shrunk = std::iter::successors(Some(set), |set| Some(Mask(set.0 & set.0 >> 1)));
    let (more, firsts) = shrunk.take_while(|firsts| firsts.any()).enumerate().last()?;
    Some((firsts.first(), firsts.first() + more))
}

impl Fabric {
    /// Whether a buffer has only data to pass on by `port`, and that link to itself in cycle `tick`.
    fn is_clear(&self, id: BufferId, port: Port, tick: Tick) -> bool {
        let buffer = &self.buffers[id];
        let entrance = self.buffers[buffer.next[port as usize]].entrance;
        self.arbiters[buffer.router].0[port as usize].is_left_to(buffer.place, tick)
            && buffer.mode == Mode::Painted
            && entrance == Entrance::new(port.opposite(), buffer.color)
            && self.contents(id).all(|(wavelet, _)| wavelet.kind != Kind::Control)
    }

    /// Opens the longest stretch of a run that has had no rival of late, if it is long enough.
    fn open(&mut self, run: &mut Run, block: &mut Block, word: usize, tick: Tick, shortest: usize) {
        let mut clear = Mask::NONE;
        for (bit, &(id, port)) in run.buffers.iter().enumerate() {
            clear |= Mask::one(bit).only_if(self.is_clear(id, port, tick));
        }
        let found =
            longest_stretch(clear - run.contested).filter(|(first, last)| last - first + 1 >= shortest);
        let Some((first, last)) = found else { return run.back_off() };
        let stretch = &mut run.stretch;
        for place in (first..=last).rev() {
            let ((id, port), bit) = (run.buffers[place], 64 * word + place);
            let occupancy = Occupancy::of(self.contents(id).map(|(_, ready)| ready), tick);
            stretch.wavelets.extend(self.contents(id).map(|(wavelet, _)| wavelet));
            block.fifo.fill(bit, occupancy, self.delays.hop.into());
            let buffer = &mut self.buffers[id];
            block.full.set(bit, buffer.len == self.depth);
            block.turns.set(bit, self.arbiters[buffer.router].0[port as usize].reserve(buffer.place, tick));
            (buffer.location, buffer.wanted) = (Location::Express, Ports::NONE);
        }
        let (id, port) = run.buffers[last];
        let buffer = &self.buffers[id];
        stretch.exit = (buffer.next[port as usize], Entrance::new(port.opposite(), buffer.color));
        (stretch.first, stretch.last, stretch.head) = (first, last, run.buffers[first].0);
        (stretch.used, stretch.hops, stretch.last_move) = (Mask::NONE, 0, tick);
        block.open |= Mask::one(word);
    }

    /// Closes a run's stretch, and lists the buffers whose oldest wavelet can leave in cycle `tick` in `scratch.arrived`.
    fn close(&mut self, run: RunId, tick: Tick) {
        let ((index, word), expresses) = (run.position(), &mut self.expresses);
        let (block, run) = (&mut expresses.blocks[index], &mut expresses.runs[run]);
        let (stretch, delay) = (&mut run.stretch, Tick::from(self.delays.hop));
        for place in (stretch.first..=stretch.last).rev() {
            let ((id, port), bit) = (run.buffers[place], 64 * word + place);
            let buffer = &mut self.buffers[id];
            (buffer.location, buffer.len) = (Location::Interior, 0);
            let entering = block.fifo.pushed.get(bit).then_some(tick + delay);
            for ready in block.fifo.occupancy(bit).ready_ticks(tick).chain(entering) {
                let wavelet = stretch.wavelets.pop_front().expect("the planes count its wavelets");
                buffer.push(wavelet, if ready > tick { ready } else { 0 });
            }
            match buffer.oldest_ready() {
                _ if buffer.len == 0 => {}
                ready if ready <= tick => self.scratch.arrived.push(id),
                ready => self.arrivals.add(ready, id),
            }
            let user = stretch.used.contains(place).then_some(buffer.place);
            self.arbiters[buffer.router].0[port as usize].release(user, block.turns.get(bit), tick);
            block.fifo.fill(bit, Occupancy { len: 0, young: [false; 2] }, delay);
        }
        (block.fifo.pushed.0[word], block.full.0[word]) = (0, 0);
        block.open -= Mask::one(word);
        if !block.open.any() {
            expresses.awake.retain(|&other| other != index);
        }
        if stretch.hops >= CONVERSION_HOPS * (stretch.last - stretch.first + 1) as u64 {
            (run.contested, run.failures) = (Mask::NONE, 0);
        } else {
            run.rest = run.failures;
            run.failures += 1;
        }
    }
}

impl Cycle<'_> {
    /// Tries to open the runs that wavelets are passing, for the next cycle.
    #[inline(never)]
    pub(super) fn open_expresses(&mut self) {
        let (fabric, mut has_opened) = (&mut *self.fabric, false);
        let mut expresses = std::mem::take(&mut fabric.expresses);
        for id in expresses.runs.ids() {
            let ((index, word), run) = (id.position(), &mut expresses.runs[id]);
            let block = &mut expresses.blocks[index];
            let (was_awake, is_used) = (block.open.any(), |&(id, _): &_| fabric.buffers[id].len > 0);
            if block.open.contains(word) || !run.buffers.iter().step_by(16).any(is_used) {
                continue;
            } else if run.rest > 0 {
                run.rest -= 1;
                continue;
            }
            fabric.open(run, block, word, self.tick + 1, expresses.shortest);
            has_opened |= block.open.contains(word);
            expresses.awake.extend((block.open.any() && !was_awake).then_some(index));
        }
        fabric.expresses = expresses;
        if has_opened {
            fabric.arrivals.retain(|&id| fabric.buffers[id].location != Location::Express);
        }
    }

    /// Closes the stretches in which nothing has moved from the tick `since`, for the next cycle.
    #[inline(never)]
    pub(super) fn close_expresses(&mut self, since: Tick) {
        let (fabric, next) = (&mut *self.fabric, self.tick + 1);
        let expresses = &fabric.expresses;
        let open = |&index: &usize| {
            expresses.blocks[index].open.iter().map(move |word| RunId::new(WORDS * index + word))
        };
        let still = expresses
            .awake
            .iter()
            .flat_map(open)
            .filter(|&run| expresses.runs[run].stretch.last_move < since);
        still.collect::<Vec<_>>().into_iter().for_each(|run| fabric.close(run, next));
        self.request_links();
    }

    /// Routes the wavelets that closing has listed.
    fn request_links(&mut self) {
        std::mem::take(&mut self.fabric.scratch.arrived).into_iter().for_each(|id| self.route(id));
    }

    /// Closes a run's stretch while links are being given, and lets its wavelets take theirs.
    #[cold]
    pub(super) fn interrupt(&mut self, run: RunId) {
        self.fabric.close(run, self.tick);
        let first = self.fabric.requested.len();
        self.request_links();
        self.fabric.requested.split_off(first).into_iter().for_each(|link| self.arbitrate(link));
    }

    /// Closes the stretch that has reserved a `link`, which a rival wants.
    #[cold]
    pub(in crate::engine::fabric) fn reclaim(&mut self, Link { router, port, .. }: Link) {
        let Fabric { routers, buffers, expresses, .. } = self.fabric;
        let has_it =
            |&id: &BufferId| buffers[id].location == Location::Express && buffers[id].outputs.contains(port);
        let id = routers[router].buffers().map(|(_, id)| id).find(has_it).expect("a buffer has reserved it");
        let run = expresses.run_of(id);
        let place = expresses.runs[run].buffers.iter().position(|&(other, _)| other == id);
        self.interrupt(run);
        self.fabric.expresses.runs[run].contested |= place.map_or(Mask::NONE, Mask::one);
    }
}
