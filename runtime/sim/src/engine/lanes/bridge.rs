//! Channels with one end in a lane, and the other on the scalar engine or in another partition.
//!
//! Such a channel exists both in a ring and as a [`Channel`]. Each end writes only
//! its own copy, and what it wrote is copied over around every round of the lanes.

use super::rings::{End, Ring, Rings};
use super::{GroupId, Groups};
use crate::engine::channel::{Channel, ChannelId, Stamp};
use crate::engine::net::Net;
use crate::engine::time::Tick;

#[derive(Clone)]
pub struct Bridge {
    pub channel: ChannelId,
    pub group: GroupId,
    /// The end that is in the lane.
    pub end: End,
    pub ring: Ring,
    pub lane: usize,
    /// Whether the other end is a core of this partition.
    pub has_core: bool,
    /// The cell of the other end's horizon.
    pub peer_horizon: usize,
    /// How many wavelets the ring knows the other end to have moved.
    pub imported: u64,
    /// The lane's position as the channel knows it.
    pub exported: u32,
    /// The last horizon that was sent to another partition.
    pub promised: Tick,
}

/// How many wavelets `end` has moved, and how many places after each lies the one that moving it stamps.
pub fn moves(channel: &Channel, end: End) -> (u64, u64) {
    if end == End::Receiver { (channel.taken, channel.capacity.into()) } else { (channel.pushed, 0) }
}

/// Copies the place of wavelet number `n` from a channel to its ring.
fn place_in(net: &Net, id: ChannelId, rings: &mut Rings, ring: &Ring, lane: usize, n: u64) {
    let (channel, place) = (&net.channels[id], ring.position(n) & ring.mask);
    let stamp = net.cells[channel.stamp(counterpart(channel, ring, n))];
    *rings.cell(ring.stamp(place) + lane) = u32::from_le_bytes(stamp);
    *rings.cell(ring.data(place) + lane) = u32::from_le_bytes(net.cells[channel.data(n)]);
    if (channel.taken..channel.pushed).contains(&n) {
        rings.kinds[ring.number] |= 1 << Stamp::read(stamp).kind() as u8;
    }
}

/// Copies it the other way.
fn place_out(net: &mut Net, id: ChannelId, rings: &Rings, ring: &Ring, lane: usize, n: u64) {
    let (channel, place) = (&net.channels[id], ring.position(n) & ring.mask);
    net.cells[channel.stamp(counterpart(channel, ring, n))] =
        rings.get(ring.stamp(place) + lane).to_le_bytes();
    net.cells[channel.data(n)] = rings.get(ring.data(place) + lane).to_le_bytes();
}

/// The wavelet whose place in the channel has the stamp that the ring has for number `n`. The room that a wavelet frees is for an
/// earlier one in a short ring.
fn counterpart(channel: &Channel, ring: &Ring, n: u64) -> u64 {
    if n < channel.pushed { n } else { n + u64::from(ring.omitted) }
}

/// Copies a whole channel to its ring.
pub fn copy_in(net: &Net, id: ChannelId, rings: &mut Rings, ring: &Ring, lane: usize) {
    let channel = &net.channels[id];
    for end in End::BOTH {
        *rings.cell(ring.positions(end) + lane) = ring.position(moves(channel, end).0);
    }
    (channel.taken..).take(ring.capacity as usize).for_each(|n| place_in(net, id, rings, ring, lane, n));
}

/// Copies it back. One that is empty and `is_closed` to new wavelets needs only its counts.
pub fn copy_out(net: &mut Net, id: ChannelId, rings: &Rings, ring: &Ring, lane: usize, is_closed: bool) {
    let channel = &mut net.channels[id];
    for (count, end) in [(&mut channel.pushed, End::Sender), (&mut channel.taken, End::Receiver)] {
        *count += u64::from(ring.distance(ring.position(*count), rings.get(ring.positions(end) + lane)));
    }
    channel.alike = 0;
    if channel.pushed > 0 && !(is_closed && channel.len() == 0) {
        for n in (channel.pushed..).take(ring.omitted as usize) {
            net.cells[channel.stamp(n)] = Stamp::default().cell();
        }
        (channel.taken..).take(ring.capacity as usize).for_each(|n| place_out(net, id, rings, ring, lane, n));
    }
}

impl Groups {
    /// Brings the rings up to date with what the other ends have done and promised.
    pub(super) fn import(&mut self, net: &Net) {
        for &mut Bridge { channel: id, group, end, ref ring, lane, peer_horizon, ref mut imported, .. } in
            &mut self.bridges
        {
            let channel = &net.channels[id];
            let (count, reach) = moves(channel, end.other());
            if count > *imported {
                *self.rings.cell(ring.positions(end.other()) + lane) = ring.position(count);
                (std::mem::replace(imported, count)..count)
                    .for_each(|n| place_in(net, id, &mut self.rings, ring, lane, n + reach));
                self.statuses[group].due = None;
                self.dirty.insert(group);
            }
            let peer = if end == End::Receiver { channel.producer } else { channel.consumer };
            if peer.core().is_some() {
                *self.rings.cell(peer_horizon) = net.scheduler.bound(peer, 0).tick;
            }
        }
    }

    /// The horizon of the lane at the end of the partition's mirror number `mirror`, if it is news.
    ///
    /// Only a round that made progress has any. Lanes that wait for each other would otherwise trade promises for ever.
    pub fn take_promise(&mut self, mirror: usize) -> Option<Tick> {
        let bridge = &mut self.bridges[self.mirrored[mirror].filter(|_| self.idle_rounds == 0)?];
        let horizon =
            self.rings.get(self.rings.horizon(bridge.end, self.groups[bridge.group].slot + bridge.lane));
        (horizon > std::mem::replace(&mut bridge.promised, horizon)).then_some(horizon)
    }

    /// Notes the horizon of the other end of a mirror. It counts from the next import, which brings all that came before it.
    pub fn hear_promise(&mut self, mirror: usize, horizon: Tick) {
        if let Some(&Bridge { group, peer_horizon, .. }) =
            self.mirrored[mirror].map(|index| &self.bridges[index])
        {
            *self.rings.cell(peer_horizon) = horizon;
            self.dirty.insert(group);
            self.has_news = true;
        }
    }

    /// Tells the other ends what the lanes have done, none of which is felt before the cycle after GVT.
    pub(super) fn export(&mut self, net: &mut Net) {
        let felt = net.scheduler.gvt + 1;
        for &mut Bridge { channel: id, group, end, ref ring, lane, ref mut exported, .. } in &mut self.bridges
        {
            let own =
                if end == End::Receiver { net.channels[id].consumer } else { net.channels[id].producer };
            let horizons =
                End::BOTH.map(|end| self.rings.get(self.rings.horizon(end, self.groups[group].slot + lane)));
            net.scheduler.promise(own, horizons[0].min(horizons[1]));
            let position = self.rings.get(ring.positions(end) + lane);
            if position != *exported {
                let (count, reach) = moves(&net.channels[id], end);
                let new = ring.distance(std::mem::replace(exported, position), position);
                (count..count + u64::from(new))
                    .for_each(|n| place_out(net, id, &self.rings, ring, lane, n + reach));
                if end == End::Receiver { net.popped(id, new, felt) } else { net.pushed(id, new, felt) }
            }
        }
    }
}
