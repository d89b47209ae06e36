//! The phases of a cycle for *ordinary* wavelets: data that changes nothing on its way and meets no obstacle.
//!
//! These are nearly all the wavelets of a run, and the time goes into the number of host instructions for each. So
//! every phase is a short loop without calls, which leaves what it cannot do in its list for the general rules of
//! [`step`](super::step). The order within a phase has no effect on the result.

use std::hint::{cold_path, select_unpredictable};

use multiversion::multiversion;
use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};

use super::buffer::{Entrance, Location, Mode, RouterBuffer};
use super::{BufferId, Fabric, Link};
use crate::engine::channel::Stamp;
use crate::engine::net::Net;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::{Header, Kind};

/// The entries of a list that are dealt with while a prefetch is on its way.
const ENTRIES_PER_STAGE: usize = 6;

/// The entry of a list that is `stages` of prefetching ahead of `index`. Where one cache miss leads to another, each
/// is a stage of its own.
#[inline(always)]
fn ahead<T: Copy>(list: &[T], index: usize, stages: usize) -> T {
    list[(index + stages * ENTRIES_PER_STAGE).min(list.len() - 1)]
}

/// How many links are looked up before they are dealt with.
const CHUNK: usize = 64;

/// Appends to a vector without a call or a branch.
struct Appender<'a, T> {
    items: &'a mut [T],
    len: usize,
}

impl<T: Copy> Appender<'_, T> {
    #[inline(always)]
    fn push_if(&mut self, condition: bool, item: T) {
        self.items[self.len] = item;
        self.len += usize::from(condition);
    }
}

/// Storage for an [`Appender`], which is only ever grown.
#[derive(Clone)]
pub struct Batch<T>(Vec<T>);

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Batch(Vec::new())
    }
}

impl<T: Copy> Batch<T> {
    /// Starts a list of at most `most` items.
    #[inline(always)]
    fn start(&mut self, most: usize, filler: T) -> Appender<'_, T> {
        if self.0.len() <= most {
            self.0.resize(2 * most + 1, filler);
        }
        Appender { items: &mut self.0, len: 0 }
    }
}

impl<T> Appender<'_, T> {
    #[inline(always)]
    fn items(&self) -> &[T] {
        &self.items[..self.len]
    }
}

/// The storage of the lists that the loops fill.
#[derive(Clone, Default)]
pub struct Batches {
    links: Batch<Link>,
    buffers: [Batch<BufferId>; 3],
}

/// Deals with the links that the wavelets which have `arrived` want, and lists those for the core in `deliveries`.
/// Returns how many hops needed no arbitration.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn route(
    fabric: &mut Fabric,
    arrived: &mut Vec<BufferId>,
    deliveries: &mut Vec<BufferId>,
    net: &Net,
    tick: Tick,
) -> usize {
    let Some(&filler) = arrived.first() else { return 0 };
    let (buffers, arbiters) = (fabric.buffers.as_mut_slice(), fabric.arbiters.as_mut_slice());
    let link = Link::new(Id::new(0), filler, Port::Left);
    let mut requested = fabric.batches.links.start(4 * arrived.len(), link);
    let [mut delivered, mut finished, mut entered] =
        fabric.batches.buffers.each_mut().map(|batch| batch.start(4 * arrived.len(), filler));
    let (depth, turn, ready) = (fabric.depth, fabric.delays.link_turn, tick + Tick::from(fabric.delays.hop));
    let (list, mut left, mut moved) = (arrived.as_mut_slice(), 0, 0);
    for index in 0..list.len() {
        let id = list[index];
        prefetch(buffers.as_ptr(), ahead(list, index, 2).index());
        let coming = &buffers[ahead(list, index, 1).index()];
        prefetch(arbiters.as_ptr(), coming.router.index());
        if coming.mode == Mode::Addressed {
            prefetch(fabric.routers.as_slice().as_ptr(), coming.router.index());
        }
        if !coming.outputs.bits().is_power_of_two() {
            prefetch(
                buffers.as_ptr(),
                coming.next[coming.outputs.bits().trailing_zeros() as usize % 4].index(),
            );
        }
        let buffer = &mut buffers[id.index()];
        let (mut ports, mut is_usual) =
            (buffer.outputs, (buffer.mode == Mode::Painted) & buffer.served.is_empty());
        if buffer.mode == Mode::Addressed {
            let (header, is_at_header) = (Header(buffer.peek(0).data), buffer.is_at_header());
            let heading = Ports::NONE.with(header.heading(fabric.routers[buffer.router].at));
            ports = select_unpredictable(is_at_header, heading, ports);
            is_usual = !(is_at_header & header.is_long()) & !ports.contains(Port::Core);
            if !is_usual {
                prefetch(net.channels.as_slice().as_ptr(), buffer.queue.index());
            }
        }
        // A wavelet for one link only asks for it, and `cross` then keeps the stream going.
        if let Some(port) = ports.only_link().filter(|_| is_usual) {
            let (router, first) = (buffer.router, BufferId::new(id.index() - usize::from(buffer.place)));
            let is_new = arbiters[router.index()].0[port as usize % 4].request(1 << buffer.place);
            requested.push_if(
                is_new,
                Link { router, first, port, place: buffer.place, to: buffer.next[port as usize % 4] },
            );
            buffer.wanted = ports;
            continue;
        }
        let to_core = ports.contains(Port::Core);
        if !is_usual | !buffer.is_ordinary() | ports.is_empty() {
            (list[left], left) = (id, left + 1);
            continue;
        }
        buffer.wanted = ports;
        delivered.push_if(to_core, id);
        prefetch(net.channels.as_slice().as_ptr(), buffer.queue.index());
        let (wavelet, &mut RouterBuffer { router, place, color, next, .. }) = (buffer.peek(0), buffer);
        for port in ports.links() {
            let (arbiter, to) = (&mut arbiters[router.index()].0[port as usize % 4], next[port as usize % 4]);
            let next = &mut buffers[to.index()];
            let is_interior = next.location == Location::Interior;
            if is_interior & !next.has_room_by(Entrance::new(port.opposite(), color), depth) {
                next.waiters = next.waiters.with(port.opposite());
                arbiter.block(place);
            } else if is_interior & arbiter.is_held_by(place, tick) {
                next.push(wavelet, ready);
                entered.push_if(next.len == 1, to);
                arbiter.grant(place, tick, turn);
                finished.push_if(buffers[id.index()].serve(port), id);
                moved += 1;
            } else {
                let first = BufferId::new(id.index() - usize::from(place));
                requested.push_if(arbiter.request(1 << place), Link::new(router, first, port));
            }
        }
    }
    arrived.truncate(left);
    fabric.requested.extend_from_slice(requested.items());
    deliveries.extend_from_slice(delivered.items());
    fabric.scratch.finished.extend_from_slice(finished.items());
    fabric.arrivals.add_all(ready, entered.items());
    moved
}

/// Moves wavelets into input queues that have room and no intake.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn deliver(fabric: &mut Fabric, deliveries: &mut Vec<BufferId>, net: &mut Net, tick: Tick) {
    let Some(&filler) = deliveries.first() else { return };
    let (buffers, channels, cells) =
        (fabric.buffers.as_mut_slice(), net.channels.as_mut_slice(), net.cells.as_mut_slice());
    let [mut finished, mut awaited, ..] =
        fabric.batches.buffers.each_mut().map(|batch| batch.start(deliveries.len(), filler));
    let (list, ready, mut left) = (deliveries.as_mut_slice(), tick + Tick::from(fabric.delays.ramp_down), 0);
    for index in 0..list.len() {
        let id = list[index];
        prefetch(buffers.as_ptr(), ahead(list, index, 3).index());
        prefetch(channels.as_ptr(), buffers[ahead(list, index, 2).index()].queue.index());
        let coming = &channels[buffers[ahead(list, index, 1).index()].queue.index()];
        prefetch(cells.as_ptr(), coming.stamp(coming.pushed));
        prefetch(cells.as_ptr(), coming.data(coming.pushed));
        let buffer = &mut buffers[id.index()];
        let channel = &mut channels[buffer.queue.index()];
        let (stamp, data) = (channel.stamp(channel.pushed), channel.data(channel.pushed));
        if channel.intake.is_some()
            | (channel.len() >= channel.capacity)
            | (Stamp::read(cells[stamp]).tick() > tick)
        {
            (list[left], left) = (id, left + 1);
            continue;
        }
        let wavelet = buffer.peek(0);
        (cells[stamp], cells[data]) = (Stamp::new(ready, wavelet.kind).cell(), wavelet.data.to_le_bytes());
        channel.count_pushed(1, wavelet.kind);
        finished.push_if(buffer.serve(Port::Core), id);
        awaited.push_if(channel.is_news(channel.awaited, channel.len(), 1), id);
    }
    deliveries.truncate(left);
    fabric.scratch.finished.extend_from_slice(finished.items());
    awaited.items().iter().for_each(|&id| net.notify_receiver(buffers[id.index()].queue, ready));
}

/// Moves the wavelets that *stream*: painted data with one link to take, no rival for it and room behind it. Returns how many.
///
/// It does part of what [`cross`] does, in half the host's instructions. It is a pass of its own, so it pays only
/// while the list's routers fit the host's cache, and there are no messages.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn stream(fabric: &mut Fabric, links: &mut Vec<Link>, tick: Tick) -> usize {
    let Some(&filler) = links.first() else { return 0 };
    let (buffers, arbiters) = (fabric.buffers.as_mut_slice(), fabric.arbiters.as_mut_slice());
    let (depth, turn, ready) = (fabric.depth, fabric.delays.link_turn, tick + Tick::from(fabric.delays.hop));
    let mut left = fabric.batches.links.start(links.len(), filler);
    let [mut entered, mut drained, mut stopped] =
        fabric.batches.buffers.each_mut().map(|batch| batch.start(links.len(), filler.first));
    let (list, mut kept) = (links.as_mut_slice(), 0);
    for index in 0..list.len() {
        if let Some(coming) = list.get(index + ENTRIES_PER_STAGE) {
            prefetch(buffers.as_ptr(), coming.to.index());
            prefetch(arbiters.as_ptr(), coming.router.index());
        }
        let Link { router, first, port, place, to } = list[index];
        let arbiter = &mut arbiters[router.index()].0[port as usize % 4];
        let from = BufferId::new(first.index() + usize::from(place));
        if arbiter.requests == 1 << (place % 32)
            && arbiter.free_at <= tick
            && let Ok([buffer, next]) = buffers.get_disjoint_mut([from.index(), to.index()])
            && buffer.wanted == Ports::NONE.with(port)
            && (buffer.location, next.location) == (Location::Interior, Location::Interior)
            && buffer.peek(0).kind != Kind::Control
            && next.has_room_by(Entrance::new(port.opposite(), buffer.color), depth)
        {
            next.push(buffer.peek(0), ready);
            if next.len == 1 {
                cold_path();
                entered.push_if(true, to);
            }
            arbiter.count_turn(place, tick, turn);
            if buffer.len >= depth {
                cold_path();
                buffer.was_full = true;
                drained.push_if(true, from);
            }
            buffer.shift();
            if buffer.is_followed(tick) {
                list[kept] = list[index];
                kept += 1;
            } else {
                cold_path();
                (buffer.wanted, arbiter.requests) = (Ports::NONE, 0);
                stopped.push_if(buffer.len > 0, from);
            }
        } else {
            cold_path();
            left.push_if(true, list[index]);
        }
    }
    let moved = list.len() - left.items().len();
    fabric.requested.extend_from_slice(&list[..kept]);
    links.clear();
    links.extend_from_slice(left.items());
    fabric.scratch.drained.extend_from_slice(drained.items());
    fabric.arrivals.add_all(ready, entered.items());
    stopped.items().iter().for_each(|&id| fabric.arrivals.add(buffers[id.index()].oldest_ready(), id));
    moved
}

/// Deals with the first request for each link, unless it is a command or leaves the partition. Returns how many moved.
///
/// A wavelet that has no other port to leave by is dropped at once, and the next asks for the same link. A stream then
/// needs this loop alone.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn cross(fabric: &mut Fabric, links: &mut Vec<Link>, tick: Tick) -> usize {
    let Some(&filler) = links.first() else { return 0 };
    let (buffers, arbiters) = (fabric.buffers.as_mut_slice(), fabric.arbiters.as_mut_slice());
    let mut requested = fabric.batches.links.start(links.len(), filler);
    let [mut entered, mut drained, mut stopped] =
        fabric.batches.buffers.each_mut().map(|batch| batch.start(links.len(), filler.first));
    let (depth, turn, ready) = (fabric.depth, fabric.delays.link_turn, tick + Tick::from(fabric.delays.hop));
    let (list, mut left, mut moved) = (links.as_mut_slice(), 0, 0);
    let mut ways = [(0, filler.first); CHUNK];
    for index in 0..list.len() {
        // Three cache misses lead to each other. In loops without branches, those of many links overlap.
        if index % CHUNK == 0 {
            for link in list[index..].iter().skip(CHUNK).take(CHUNK) {
                prefetch(arbiters.as_ptr(), link.router.index());
            }
            for ((place, _), link) in ways.iter_mut().zip(&list[index..]) {
                *place = arbiters[link.router.index()].0[link.port as usize % 4].first(tick);
                prefetch(buffers.as_ptr(), link.first.index() + usize::from(*place));
            }
            for ((place, to), link) in ways.iter_mut().zip(&list[index..]) {
                let from = buffers.get(link.first.index() + usize::from(*place)).unwrap_or(&buffers[0]);
                *to = from.next[link.port as usize % 4];
                prefetch(buffers.as_ptr(), to.index());
            }
        }
        let (link, (place, to)) = (list[index], ways[index % CHUNK]);
        let arbiter = &mut arbiters[link.router.index()].0[link.port as usize % 4];
        if (arbiter.requests >> (place % 32) & 1 == 0) | (arbiter.free_at > tick) {
            // It may be in the list twice, and its first request have been refused.
            let is_used = arbiter.free_at == tick + 1;
            (list[left], left) = (link, left + usize::from((arbiter.requests != 0) & !is_used));
            requested.push_if((arbiter.requests != 0) & is_used, link);
            continue;
        }
        let (from, entry) = (BufferId::new(link.first.index() + usize::from(place)), link.port.opposite());
        let Ok([buffer, next]) = buffers.get_disjoint_mut([from.index(), to.index()]) else { unreachable!() };
        let wavelet = buffer.peek(0);
        if (wavelet.kind == Kind::Control) | (next.location != Location::Interior) {
            (list[left], left) = (link, left + 1);
            continue;
        }
        let is_locked_out = arbiter.locks_out(buffer);
        if is_locked_out | !next.has_room_by(Entrance::new(entry, buffer.color), depth) {
            next.waiters = select_unpredictable(is_locked_out, next.waiters, next.waiters.with(entry));
            arbiter.block(place);
            (list[left], left) = (link, left + usize::from(arbiter.requests != 0));
            continue;
        }
        next.push(wavelet, ready);
        entered.push_if(next.len == 1, to);
        arbiter.grant(place, tick, turn);
        arbiter.pass_lock(buffer);
        moved += 1;
        if (buffer.wanted == Ports::NONE.with(link.port)) & (buffer.location == Location::Interior) {
            buffer.was_full = buffer.len >= depth;
            drained.push_if(buffer.was_full, from);
            buffer.follow_message();
            buffer.pop();
            let follows = buffer.is_followed(tick) & (buffer.remaining > 0);
            buffer.wanted = select_unpredictable(follows, buffer.outputs, Ports::NONE);
            arbiter.requests |= u32::from(follows) << place;
            stopped.push_if((buffer.len > 0) & !follows, from);
        } else if buffer.serve(link.port) {
            fabric.scratch.finished.push(from);
        }
        requested.push_if(arbiter.requests != 0, Link { place, to, ..link });
    }
    links.truncate(left);
    fabric.requested.extend_from_slice(requested.items());
    fabric.scratch.drained.extend_from_slice(drained.items());
    fabric.arrivals.add_all(ready, entered.items());
    stopped.items().iter().for_each(|&id| fabric.arrivals.add(buffers[id.index()].oldest_ready(), id));
    moved
}

/// Lets the room of the buffers that were `drained` be used. Lists in `reopened` those whose room somebody waits for.
pub fn release(fabric: &mut Fabric, reopened: &mut Vec<BufferId>) {
    let Some(&filler) = fabric.scratch.drained.first() else { return };
    let mut awaited = fabric.batches.buffers[0].start(fabric.scratch.drained.len(), filler);
    for id in fabric.scratch.drained.drain(..) {
        let buffer = &mut fabric.buffers[id];
        buffer.was_full = false;
        awaited.push_if(buffer.is_room_awaited(), id);
        prefetch(fabric.routers.as_slice().as_ptr(), buffer.router.index());
    }
    reopened.extend_from_slice(awaited.items());
}

/// Drops the wavelets that have `finished`. Lists in `reopened` the buffers whose room somebody waits for.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn retire(fabric: &mut Fabric, finished: &mut Vec<BufferId>, reopened: &mut Vec<BufferId>, tick: Tick) {
    let Some(&filler) = finished.first() else { return };
    let buffers = fabric.buffers.as_mut_slice();
    let [mut next, mut later, mut awaited] =
        fabric.batches.buffers.each_mut().map(|batch| batch.start(finished.len(), filler));
    let (list, mut left) = (finished.as_mut_slice(), 0);
    for index in 0..list.len() {
        let id = list[index];
        prefetch(buffers.as_ptr(), ahead(list, index, 2).index());
        let buffer = &mut buffers[id.index()];
        if !buffer.is_ordinary() | (buffer.location != Location::Interior) {
            (list[left], left) = (id, left + 1);
            continue;
        }
        awaited.push_if(buffer.is_room_awaited(), id);
        buffer.follow_message();
        buffer.pop();
        let is_ready = buffer.oldest_ready() <= tick + 1;
        next.push_if((buffer.len > 0) & is_ready, id);
        later.push_if((buffer.len > 0) & !is_ready, id);
    }
    finished.truncate(left);
    reopened.extend_from_slice(awaited.items());
    fabric.arrivals.add_all(tick + 1, next.items());
    later.items().iter().for_each(|&id| fabric.arrivals.add(buffers[id.index()].oldest_ready(), id));
}
