//! Lays the channels of the groups' members out in rings.

use std::collections::{BTreeMap, HashMap};

use tungsten_compile::bytecode::Queue;
use tungsten_ir::Table;

use super::bridge::{Bridge, moves};
use super::group::{Group, Neighbours};
use super::rings::{End, Link, Ring, Rings};
use super::row::{LANES, Mask};
use super::{GroupId, Groups};
use crate::engine::channel::{Channel, ChannelId};
use crate::engine::core::{Core, CoreId, Wait};
use crate::engine::partition::Partition;
use crate::engine::time::Tick;

/// One queue of one lane.
struct Endpoint<'a> {
    lane: usize,
    queue: Queue,
    id: ChannelId,
    channel: &'a Channel,
    /// The core at the other end, if it is in this partition.
    peer: Option<CoreId>,
    /// [`Link::peers`] for a link that holds it.
    peers: Option<usize>,
}

impl Group {
    /// Adds an endpoint to the link with this ring, which is made if there is none. Its peer is in `peer_group`.
    fn attach(&mut self, end: End, point: &Endpoint<'_>, ring: Ring, peer_group: Option<GroupId>) {
        let links = &mut self.links[end as usize][usize::from(point.queue.0)];
        let index = links
            .iter()
            .position(|link| (link.ring, link.peers) == (ring, point.peers))
            .unwrap_or(links.len());
        if index == links.len() {
            links.push(Link {
                lanes: Mask::NONE,
                ring,
                peers: point.peers,
                neighbours: Neighbours::default(),
            });
        }
        links[index].lanes |= Mask::one(point.lane);
        if let Some(other) = peer_group {
            let place =
                self.neighbours.iter().position(|&(id, _)| id == other).unwrap_or(self.neighbours.len());
            if place == self.neighbours.len() {
                self.neighbours.push((other, Neighbours::default()));
            }
            links[index].neighbours.0 |= Neighbours::at(place).0;
        }
    }

    /// The link of a lane's queue.
    pub(super) fn link(&self, end: End, queue: Queue, lane: usize) -> &Link {
        self.links(end, queue).iter().find(|link| link.lanes.contains(lane)).expect("every queue has a link")
    }
}

/// Gives cells to the links at one `end` that have none. Those that are alike share a ring if one group reaches
/// them both. Shorter rows lie closer together, which the host fetches faster.
fn allocate(groups: &mut Table<GroupId, Group>, rings: &mut Rings, end: End) {
    let mut alike: BTreeMap<_, Vec<(usize, GroupId, usize, Mask)>> = BTreeMap::new();
    for (id, group) in groups.iter() {
        for (queue, links) in group.links[end as usize].iter().enumerate() {
            for (index, link) in links.iter().enumerate().filter(|(_, link)| link.ring.pitch == 0) {
                let shift = link.peers.map(|peers| peers.wrapping_sub(group.slot));
                alike
                    .entry((group.image, queue, link.ring, shift))
                    .or_default()
                    .push((group.slot, id, index, link.lanes));
            }
        }
    }
    for ((_, queue, shape, shift), links) in alike {
        let peer_group = |slot: usize| slot.wrapping_add(shift.unwrap_or(0)) / LANES;
        let runs = links.chunk_by(|a, b| peer_group(a.0 + a.3.last()) == peer_group(b.0 + b.3.first()));
        for run in runs {
            let slots = run[run.len() - 1].0 - run[0].0 + LANES;
            // Peers that are not cores of this partition have no slots, so their horizons get a row of their own.
            let (ring, outside) = (rings.add(shape, slots), shift.is_none().then(|| rings.add_row(slots)));
            for &(slot, id, index, _) in run {
                let (link, offset) = (&mut groups[id].links[end as usize][queue][index], slot - run[0].0);
                link.ring = Ring { first: ring.first + offset, ..ring };
                link.peers = link.peers.or(outside.map(|row| row + offset));
            }
        }
    }
}

impl Partition {
    /// The group's queues at one `end`. Their peers' horizons start at the cell `horizons`.
    fn endpoints(
        &self,
        group: &Group,
        end: End,
        horizons: usize,
    ) -> impl Iterator<Item = Endpoint<'_>> + use<'_> {
        let code = &self.codes[group.image];
        let queues = if end == End::Receiver { &code.inputs } else { &code.outputs };
        group.lanes().flat_map(move |(lane, core)| {
            queues.iter().map(move |&queue| {
                let core = &self.cores[core];
                let id = if end == End::Receiver { core.input(queue) } else { core.output(queue) };
                let channel = &self.net.channels[id];
                let peer = if end == End::Receiver { channel.producer } else { channel.consumer }.core();
                let peers = peer.map(|peer| horizons + self.lane_plan.slots.of(self.cores[peer].at) - lane);
                Endpoint { lane, queue, id, channel, peer, peers }
            })
        })
    }

    /// The ring for a channel from `sender`, which is in lanes. It is short if the sender also hears from its receiver, and so cannot get
    /// far ahead.
    fn ring_from(&self, sender: &Core, channel: &Channel, now: Tick) -> Ring {
        let (whole, code) = (Ring::shaped_like(channel), &self.codes[sender.image]);
        let most = code.lanes.as_ref().and_then(|code| code.transfers).map_or(0, |it| it.most_sent);
        // One round's wavelets may still be there when the next round's come.
        let short = whole.shortened(most.saturating_add(1).saturating_mul(2));
        let is_answer = |&queue: &Queue| self.net.channels[sender.input(queue)].producer == channel.consumer;
        // Its wavelets must fit, and the room that it lacks must be there already, with no thread still waiting for that.
        let fits = || {
            let last_omitted = self.net.stamp(channel, channel.pushed + u64::from(short.omitted) - 1);
            let waits = |number: usize| {
                matches!(self.threads[sender.threads as usize + number].wait, Wait::Output { .. })
            };
            channel.len() <= short.capacity
                && last_omitted.tick() <= now
                && !Mask(sender.live.into()).iter().any(waits)
        };
        let may_be_short =
            short.is_short() && !self.lanes.has_overflowed && code.inputs.iter().any(is_answer);
        if may_be_short && (channel.pushed == 0 || fits()) { short } else { whole }
    }

    /// Gives every queue of the groups a link, from `now` on. A channel lies in its receiver's ring if that is in lanes.
    pub(super) fn link(&self, mut groups: Table<GroupId, Group>, now: Tick) -> Groups {
        let mut homes: Table<CoreId, Option<(GroupId, u8)>> = vec![None; self.cores.len()].into();
        for id in groups.ids() {
            groups[id].neighbours.push((id, Neighbours::OWN));
            groups[id].lanes().for_each(|(lane, core)| homes[core] = Some((id, lane as u8)));
        }
        let (mut rings, mut bridges) = (Rings::new(self.lane_plan.slots.count()), Vec::new());
        for end in End::BOTH {
            let mut bridged = Vec::new();
            for id in groups.ids() {
                self.prefetch_after(id);
                for point in self.endpoints(&groups[id], end, rings.horizon(end.other(), 0)) {
                    let home = point.peer.and_then(|peer| Some((&self.cores[peer], homes[peer]?)));
                    let ring = match home {
                        Some((peer, (receiver, lane))) if end == End::Sender => {
                            let queue = peer
                                .inputs
                                .iter()
                                .position(|&input| input == point.id)
                                .expect("it is an input");
                            let ring =
                                groups[receiver].link(End::Receiver, Queue(queue as u8), lane.into()).ring;
                            Ring { first: ring.first + usize::from(lane) - point.lane, ..ring }
                        }
                        Some((sender, _)) => self.ring_from(sender, point.channel, now),
                        None => Ring::shaped_like(point.channel),
                    };
                    groups[id].attach(end, &point, ring, home.map(|(_, (group, _))| group));
                    if home.is_none() {
                        bridged.push((id, point));
                    }
                }
            }
            allocate(&mut groups, &mut rings, end);
            bridges.extend(bridged.into_iter().map(
                |(group, Endpoint { lane, queue, id, channel, peer, .. })| {
                    let &Link { ring, peers, .. } = groups[group].link(end, queue, lane);
                    let peer_horizon = peers.expect("it has been allocated") + lane;
                    let (imported, exported) =
                        (moves(channel, end.other()).0, ring.position(moves(channel, end).0));
                    Bridge {
                        channel: id,
                        group,
                        end,
                        ring,
                        lane,
                        has_core: peer.is_some(),
                        peer_horizon,
                        imported,
                        exported,
                        promised: 0,
                    }
                },
            ));
        }
        for id in groups.ids() {
            for place in 1..groups[id].neighbours.len() {
                let theirs = &groups[groups[id].neighbours[place].0].neighbours;
                let name = theirs.iter().position(|&(other, _)| other == id).map(Neighbours::at);
                groups[id].neighbours[place].1 = name.expect("both ends of a channel know each other");
            }
        }
        rings.allocate();
        let by_channel: HashMap<_, _> = bridges.iter().map(|bridge| bridge.channel).zip(0..).collect();
        let mirrored = self.mirrors.channels().map(|id| by_channel.get(&id).copied()).collect();
        let others = homes.iter().filter_map(|(id, home)| home.is_none().then_some(id)).collect();
        Groups::new(groups, rings, others, bridges, mirrored)
    }
}
