//! How partitions meet.
//!
//! A plain channel between two partitions has a copy in each. Between rounds the producer's side sends the places
//! that it filled, and the consumer's side those that it freed, so updates never conflict. Stepped routers trade
//! what [their border](super::fabric::Crossing) needs. Apart from GVT, only lanes make promises across a boundary.
//!
//! A partition of another rank gets the same, in one message for each round and pair of ranks, and a second if
//! there are stepped routers at any border.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::band::touches;
use super::channel::{ChannelId, TimedWavelet};
use super::fabric::{Crossing, Snapshot};
use super::partition::{Partition, holder};
use super::time::Tick;
use super::wiring::Stage;
use crate::ranks::{Ranks, wire};
use crate::state::Buffer;
use crate::workers::Pool;

/// So many register writes take as long as handing them to another thread.
const REWRITES_WORTH_SHARING: usize = 64;

/// Where a mirror is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Address {
    rank: usize,
    partition: usize,
    mirror: usize,
}

/// One partition's copy of a channel.
#[derive(Clone)]
struct Mirror {
    tail: Stage,
    channel: ChannelId,
    /// The wavelets pushed and the wavelets taken that the other copy knows of.
    known: [u64; 2],
    peer: Address,
}

/// The channels of a partition that others share.
#[derive(Clone, Default)]
pub struct Mirrors(Vec<Mirror>);

impl Mirrors {
    pub fn channels(&self) -> impl Iterator<Item = ChannelId> {
        self.0.iter().map(|mirror| mirror.channel)
    }

    /// Adds the copy of the channel that ends at `tail`.
    pub fn add(&mut self, tail: Stage, channel: ChannelId) {
        self.0.push(Mirror { tail, channel, known: [0; 2], peer: Address::default() });
    }
}

/// What one partition did to a shared channel in a round.
#[derive(Serialize, Deserialize)]
struct Update {
    to: Address,
    pushed: Range<u64>,
    taken: Range<u64>,
    /// Its end's new horizon, if that is in lanes.
    horizon: Option<Tick>,
    /// Where the places that it wrote are in the parcel.
    places: Range<usize>,
}

/// All the updates of a round. It is kept to reuse its storage.
#[derive(Default)]
pub struct Parcel {
    updates: Vec<Update>,
    places: Vec<TimedWavelet>,
    crossings: Vec<Crossing>,
    snapshots: Vec<Snapshot>,
    /// The ranks that share a channel or a boundary with this one, in order.
    neighbours: Vec<usize>,
    /// Whether any partition, on any rank, has stepped routers next to another.
    has_borders: bool,
}

/// The numbers of the wavelets whose places were written by these pushes and these pops.
fn written(pushed: &Range<u64>, taken: &Range<u64>, capacity: u32) -> impl Iterator<Item = u64> + use<> {
    let latest = |range: &Range<u64>| range.start.max(range.end.saturating_sub(capacity.into()))..range.end;
    latest(pushed).chain(latest(taken).map(move |n| n + u64::from(capacity)))
}

/// Makes the consumer's copy of each shared channel, and tells both copies where the other is.
pub fn introduce(partitions: &mut [Partition], ranks: Option<&Ranks>) -> Parcel {
    let rank = ranks.map_or(0, |ranks| ranks.own);
    let mut producers = Vec::new();
    for (number, partition) in partitions.iter().enumerate() {
        let mirrors = partition.mirrors.0.iter().enumerate();
        producers
            .extend(mirrors.map(|(mirror, copy)| (copy.tail, Address { rank, partition: number, mirror })));
    }
    if let Some(ranks) = ranks {
        producers = ranks.deliver(producers, |(tail, _)| ranks.holder(tail.at.y).unwrap_or(rank));
    }
    let mut introductions: Vec<(Address, Address)> = Vec::new();
    for (tail, producer) in producers {
        let number = holder(partitions, tail.at);
        let partition = &mut partitions[number];
        let (Some(core), Buffer::Input(queue)) = (partition.core_at(tail.at), tail.buffer) else { continue };
        let consumer = Address { rank, partition: number, mirror: partition.mirrors.0.len() };
        partition.mirrors.add(tail, partition.cores[core].input(queue));
        introductions.extend([(producer, consumer), (consumer, producer)]);
    }

    let mut neighbours = BTreeSet::new();
    let mut has_borders = partitions.iter().any(|partition| partition.fabric.has_border());
    if let Some(ranks) = ranks {
        introductions = ranks.deliver(introductions, |(copy, _)| copy.rank);
        let band = Some(&ranks.bands[rank]).filter(|band| !band.is_empty());
        let beside = band.into_iter().flat_map(|band| [band.start.wrapping_sub(1), band.end]);
        neighbours.extend(beside.filter_map(|y| ranks.holder(y)));
        has_borders = ranks.latest([has_borders.into()]) != [0];
    }
    for (copy, peer) in introductions {
        neighbours.extend(Some(peer.rank).filter(|&other| other != rank));
        partitions[copy.partition].mirrors.0[copy.mirror].peer = peer;
    }
    Parcel { neighbours: neighbours.into_iter().collect(), has_borders, ..Parcel::default() }
}

/// Brings every copy up to date, and carries out the register writes that hold from the next cycle.
pub fn exchange(pool: &Pool, partitions: &mut [Partition], parcel: &mut Parcel, ranks: Option<&Ranks>) {
    for partition in partitions.iter_mut() {
        partition.pack(parcel);
        partition.fabric.take_crossings(&mut parcel.crossings);
    }
    if let Some(ranks) = ranks {
        parcel.trade(ranks);
    }
    for update in parcel.updates.drain(..) {
        partitions[update.to.partition].unpack(&update, &parcel.places[update.places.clone()]);
    }
    parcel.places.clear();
    for crossing in parcel.crossings.drain(..) {
        let partition = &mut partitions[holder(partitions, crossing.at)];
        if let Some(router) = partition.router_at(crossing.at) {
            partition.fabric.receive(router, crossing, &mut partition.net, &mut partition.log);
        }
    }
    let rewrites = |partition: &Partition| partition.rewrites.count(partition.net.scheduler.gvt);
    pool.each_by_size(partitions, rewrites, REWRITES_WORTH_SHARING, Partition::apply_rewrites);
    if parcel.has_borders {
        update_ghosts(partitions, parcel, ranks);
    }
}

fn update_ghosts(partitions: &mut [Partition], parcel: &mut Parcel, ranks: Option<&Ranks>) {
    partitions.iter_mut().for_each(|partition| partition.fabric.take_snapshots(&mut parcel.snapshots));
    if let Some(ranks) = ranks {
        let message = |&rank: &usize| {
            let snapshots =
                parcel.snapshots.iter().filter(|snapshot| touches(&ranks.bands[rank], snapshot.at.y));
            (rank, wire::encode(&snapshots.collect::<Vec<_>>()))
        };
        let outgoing: Vec<_> = parcel.neighbours.iter().map(message).collect();
        let incoming = ranks.peers.trade(&outgoing, &parcel.neighbours);
        parcel.snapshots.extend(incoming.iter().flat_map(|bytes| wire::decode::<Vec<Snapshot>>(bytes)));
    }
    for snapshot in parcel.snapshots.drain(..) {
        let beside = partitions.iter_mut().filter(|other| other.band.is_beside(snapshot.at));
        beside.for_each(|partition| partition.fabric.update_ghost(&snapshot));
    }
}

impl Parcel {
    /// Swaps what is for other ranks for what those have for this one.
    fn trade(&mut self, ranks: &Ranks) {
        let begin = |&rank: &usize| {
            let crossings =
                self.crossings.extract_if(.., |crossing| ranks.bands[rank].contains(&crossing.at.y));
            (rank, wire::encode(&crossings.collect::<Vec<_>>()))
        };
        let mut outgoing: Vec<_> = self.neighbours.iter().map(begin).collect();
        for update in self.updates.extract_if(.., |update| update.to.rank != ranks.own) {
            let out = &mut outgoing[self.neighbours.partition_point(|&rank| rank < update.to.rank)].1;
            wire::put(&update, out);
            self.places[update.places].iter().for_each(|place| wire::put(place, out));
        }
        for message in ranks.peers.trade(&outgoing, &self.neighbours) {
            let mut bytes = message.as_slice();
            self.crossings.append(&mut wire::take(&mut bytes));
            while !bytes.is_empty() {
                let (update, first) = (wire::take::<Update>(&mut bytes), self.places.len());
                self.places.extend(update.places.clone().map(|_| wire::take::<TimedWavelet>(&mut bytes)));
                self.updates.push(Update { places: first..self.places.len(), ..update });
            }
        }
    }
}

impl Partition {
    fn pack(&mut self, parcel: &mut Parcel) {
        for (index, mirror) in self.mirrors.0.iter_mut().enumerate() {
            let channel = &self.net.channels[mirror.channel];
            let now = [channel.pushed, channel.taken];
            let known = std::mem::replace(&mut mirror.known, now);
            let horizon = self.lanes.groups.as_mut().and_then(|lanes| lanes.take_promise(index));
            if now != known || horizon.is_some() {
                let (pushed, taken, first) = (known[0]..now[0], known[1]..now[1], parcel.places.len());
                parcel
                    .places
                    .extend(written(&pushed, &taken, channel.capacity).map(|n| self.net.timed(channel, n)));
                parcel.updates.push(Update {
                    to: mirror.peer,
                    pushed,
                    taken,
                    horizon,
                    places: first..parcel.places.len(),
                });
            }
        }
    }

    fn unpack(&mut self, update: &Update, places: &[TimedWavelet]) {
        let (mirror, net) = (&mut self.mirrors.0[update.to.mirror], &mut self.net);
        let (id, Update { pushed, taken, .. }) = (mirror.channel, update);
        for (n, &place) in written(pushed, taken, net.channels[id].capacity).zip(places) {
            net.set_timed(id, n, place);
        }
        // Whatever was done in the last round is felt after its GVT.
        let felt = net.scheduler.gvt + 1;
        if let Some(lanes) = &mut self.lanes.groups {
            update.horizon.into_iter().for_each(|horizon| lanes.hear_promise(update.to.mirror, horizon));
            if !places.is_empty() {
                lanes.hear(felt);
            }
        }
        if !pushed.is_empty() {
            mirror.known[0] = pushed.end;
            net.pushed(id, (pushed.end - pushed.start) as u32, felt);
        }
        if !taken.is_empty() {
            mirror.known[1] = taken.end;
            net.popped(id, (taken.end - taken.start) as u32, felt);
        }
    }
}
