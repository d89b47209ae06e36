//! How partitions meet.
//!
//! A channel that crosses a boundary has a mirror in each partition that touches it. Between rounds each
//! sends the others the berths that it filled or freed. Within a round only one partition fills a channel,
//! since the right to do so passes with a wavelet, and only one empties it, so updates never conflict.
//! The only promise that crosses a boundary is the floor.

use std::collections::HashMap;
use std::ops::Range;

use super::agenda::ActorId;
use super::channel::{Berth, ChannelId};
use super::gate::{Source, Switch};
use super::partition::Partition;
use super::time::Tick;
use super::wiring::Stage;

/// One partition's copy of a channel.
struct Mirror {
    tail: Stage,
    channel: ChannelId,
    /// The wavelets pushed, the wavelets taken and the gate's passages that the other copies know of.
    known: [u64; 3],
    /// The other copies: a partition, and a position among its mirrors.
    peers: Vec<(usize, usize)>,
}

/// The channels of a partition that others share.
#[derive(Default)]
pub struct Mirrors {
    all: Vec<Mirror>,
    by_tail: HashMap<Stage, usize>,
}

impl Mirrors {
    pub fn add(&mut self, tail: Stage, channel: ChannelId) -> usize {
        *self.by_tail.entry(tail).or_insert_with(|| {
            self.all.push(Mirror { tail, channel, known: [0; 3], peers: Vec::new() });
            self.all.len() - 1
        })
    }

    pub fn channel(&self, tail: Stage) -> Option<ChannelId> {
        self.by_tail.get(&tail).map(|&index| self.all[index].channel)
    }
}

/// What one partition did to a shared channel in a round.
struct Update {
    to: (usize, usize),
    pushed: Range<u64>,
    taken: Range<u64>,
    /// Where the berths that it wrote start in the parcel.
    berths: usize,
    gate: Option<Passage>,
}

/// A gate after wavelets have passed it.
#[derive(Clone, Copy)]
struct Passage {
    count: u64,
    switch: Option<Switch<Option<Source>>>,
    open_from: Tick,
}

/// All the updates of a round. It is kept only to reuse its storage.
#[derive(Default)]
pub struct Parcel {
    updates: Vec<Update>,
    berths: Vec<Berth>,
}

/// The numbers of the wavelets whose berths were written by these pushes and these pops.
fn written(pushed: &Range<u64>, taken: &Range<u64>, capacity: u32) -> impl Iterator<Item = u64> + use<> {
    let latest = |range: &Range<u64>| range.start.max(range.end.saturating_sub(capacity.into()))..range.end;
    latest(pushed).chain(latest(taken).map(move |n| n + u64::from(capacity)))
}

/// Tells every copy of each shared channel where the others are.
pub fn introduce(partitions: &mut [Partition]) {
    let mut copies: HashMap<Stage, Vec<(usize, usize)>> = HashMap::new();
    for (number, partition) in partitions.iter().enumerate() {
        for (index, mirror) in partition.mirrors.all.iter().enumerate() {
            copies.entry(mirror.tail).or_default().push((number, index));
        }
    }
    let mut copies: Vec<_> = copies.into_iter().collect();
    copies.sort_unstable();
    for (tail, mut copies) in copies {
        let home = partitions.partition_point(|partition| partition.rows.end <= tail.at.y);
        let Some(channel) = partitions[home].channel_ending_at(tail) else { continue };
        partitions[home].net.channels[channel].producer = ActorId::UNKNOWN;
        copies.push((home, partitions[home].mirrors.add(tail, channel)));
        for &(number, index) in &copies {
            let peers = copies.iter().copied().filter(|peer| peer.0 != number);
            partitions[number].mirrors.all[index].peers = peers.collect();
        }
    }
}

/// Brings every copy up to date.
pub fn exchange(partitions: &mut [Partition], parcel: &mut Parcel) {
    parcel.updates.clear();
    parcel.berths.clear();
    for number in 0..partitions.len() {
        partitions[number].pack(parcel);
        for (tick, rewrite) in std::mem::take(&mut partitions[number].rewrites.fresh) {
            for (other, partition) in partitions.iter_mut().enumerate() {
                if other != number
                    && (partition.rows.start.saturating_sub(1)..=partition.rows.end).contains(&rewrite.at.y)
                {
                    partition.rewrites.hear(tick, rewrite);
                }
            }
        }
    }
    for update in &parcel.updates {
        partitions[update.to.0].unpack(update, &parcel.berths[update.berths..]);
    }
}

impl Partition {
    fn pack(&mut self, parcel: &mut Parcel) {
        for mirror in &mut self.mirrors.all {
            let channel = &self.net.channels[mirror.channel];
            let gate = channel.gate.map(|gate| &self.net.gates[gate]);
            let now = [channel.pushed, channel.taken, gate.map_or(0, |gate| gate.passages)];
            let known = std::mem::replace(&mut mirror.known, now);
            if now == known {
                continue;
            }
            let (pushed, taken, berths) = (known[0]..now[0], known[1]..now[1], parcel.berths.len());
            parcel
                .berths
                .extend(written(&pushed, &taken, channel.capacity).map(|n| self.net.berth(channel, n)));
            let gate = gate.filter(|_| now[2] != known[2]);
            let gate = gate.map(|gate| Passage {
                count: gate.passages,
                switch: gate.switch,
                open_from: gate.open_from,
            });
            let update = |&to| Update { to, pushed: pushed.clone(), taken: taken.clone(), berths, gate };
            parcel.updates.extend(mirror.peers.iter().map(update));
        }
    }

    fn unpack(&mut self, update: &Update, berths: &[Berth]) {
        let (mirror, net) = (&mut self.mirrors.all[update.to.1], &mut self.net);
        let (id, Update { pushed, taken, .. }) = (mirror.channel, update);
        for (n, &berth) in written(pushed, taken, net.channels[id].capacity).zip(berths) {
            net.set_berth(id, n, berth);
        }
        // Whatever was done in the last round is felt after its floor.
        let felt = net.agenda.floor + 1;
        if let Some((passage, gate)) = update.gate.zip(net.channels[id].gate) {
            let gate = &mut net.gates[gate];
            (gate.passages, gate.switch, gate.open_from) = (passage.count, passage.switch, passage.open_from);
            mirror.known[2] = passage.count;
            net.wake_producers(id, felt);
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
