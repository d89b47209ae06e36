//! The common case of a node: data wavelets, which change nothing on their way, through open gates.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};

use super::{NodeId, Outlet, Role, Routing};
use crate::engine::channel::ChannelId;
use crate::engine::end::End;
use crate::engine::log::Log;
use crate::engine::net::Net;
use crate::engine::time::{Chance, Pause, Tick};
use crate::wavelet::Kind;

/// An output that is open to the node.
#[derive(Clone, Copy)]
struct Way {
    port: Port,
    channel: ChannelId,
    /// Nothing leaves by it before this.
    from: Tick,
    sent: u32,
}

impl Routing {
    /// Does what [`Routing::run`] would for as long as nothing unusual comes up. Says whether the node has
    /// paused.
    #[inline(always)]
    pub(super) fn stream(&mut self, id: NodeId, net: &mut Net, log: &mut Log) -> bool {
        let node = &self.nodes[id];
        if !net.peek(node.input, 0).is_some_and(|head| head.stamp.is_any(Kind::DATA)) {
            return false;
        }
        let (ports, most) = match node.role {
            Role::Painted | Role::Ramp { .. } if !node.switch.torn_down => (node.switch.current(), u32::MAX),
            // A message's last wavelet opens its lock.
            Role::Addressed { heading, remaining: remaining @ 2.., .. } => {
                (Ports::NONE.with(heading), u32::from(remaining) - 1)
            }
            _ => return false,
        };
        match ports.bits().count_ones() {
            1 => self.stream_by::<1>(id, ports, most, net, log),
            2 => self.stream_by::<2>(id, ports, most, net, log),
            3 => self.stream_by::<3>(id, ports, most, net, log),
            _ => false,
        }
    }

    #[inline(never)]
    fn stream_by<const WAYS: usize>(
        &mut self,
        id: NodeId,
        ports: Ports,
        most: u32,
        net: &mut Net,
        log: &mut Log,
    ) -> bool {
        let pause = self.move_data::<WAYS>(id, ports, most, net, log);
        self.settle(id, pause, net)
    }

    /// Moves up to `most` data wavelets out by `ports`.
    #[inline(always)]
    fn move_data<const WAYS: usize>(
        &mut self,
        id: NodeId,
        ports: Ports,
        most: u32,
        net: &mut Net,
        log: &mut Log,
    ) -> Option<Pause> {
        let node = &self.nodes[id];
        let mut ways = [Way { port: Port::Core, channel: ChannelId::new(0), from: 0, sent: 0 }; WAYS];
        for (way, port) in ways.iter_mut().zip(ports.iter()) {
            let Outlet::Channel(channel, swaps) = node.outlets[port as usize] else { return None };
            *way = Way { port, channel, ..*way };
            if let Some(gate) = net.channels[channel].gate {
                let gate = &net.gates[gate];
                if gate.volatile || gate.intake.is_some() {
                    return None;
                }
                if !gate.admits((port.opposite(), swaps), node.color) {
                    return (WAYS == 1).then(|| {
                        net.await_room(channel, node.actor);
                        Pause::asleep(net.agenda.floor + 1)
                    });
                }
                way.from = gate.open_from;
            }
        }
        let (input, limit, contested) = (node.input, net.agenda.limit, node.contested);
        let (mut served, mut served_at, mut free_at) = (node.served, node.served_at, node.free_at);
        let is_ramp = matches!(node.role, Role::Ramp { .. });
        let climb = if is_ramp { self.climb() } else { 0 };
        let mut passed = 0;
        let pause = loop {
            if served.is_empty() && contested.bits() & ports.bits() == 0 {
                let count = rush(net, input, &mut ways, most - passed, climb, &mut free_at);
                (passed, served_at) = (passed + count, if count > 0 { free_at - 1 } else { served_at });
            }
            let Some(head) = net.peek(input, 0) else {
                break Some(Self::starved(&self.nodes[id], free_at, net));
            };
            if passed == most || !head.stamp.is_any(Kind::DATA) {
                break None;
            }
            let start = head.tick().max(free_at);
            let mut stuck = None::<Pause>;
            for way in &mut ways {
                if WAYS > 1 && served.contains(way.port) {
                    continue;
                }
                let departure = match net.room(way.channel).after(start.max(way.from)) {
                    Chance::Unknown(bound) => {
                        net.await_room(way.channel, self.nodes[id].actor);
                        Err(Pause::asleep(bound.tick))
                    }
                    Chance::At(tick) if contested.contains(way.port) => {
                        self.take_turn(id, way.port, tick, net)
                    }
                    Chance::At(tick) if tick >= limit => Err(Pause::until(tick)),
                    Chance::At(tick) => Ok(tick),
                };
                match departure {
                    Ok(tick) => {
                        net.push_berth(way.channel, head, tick + climb);
                        (way.from, way.sent) = (tick + 1, way.sent + 1);
                        (served, served_at) = (served.with(way.port), served_at.max(tick));
                    }
                    Err(pause) => stuck = Some(stuck.map_or(pause, |other| other.and(pause))),
                }
            }
            if stuck.is_some() {
                break stuck;
            }
            net.pop(input, served_at);
            (served, free_at, passed) = (Ports::NONE, served_at + 1, passed + 1);
        };
        let node = &mut self.nodes[id];
        (node.served, node.served_at, node.free_at) = (served, served_at, free_at);
        if let Role::Addressed { remaining, .. } = &mut node.role {
            *remaining -= passed as u8;
        }
        for way in ways.into_iter().filter(|way| way.sent > 0) {
            log.latest = log.latest.max(way.from);
            log.hops += if way.port == Port::Core { 0 } else { way.sent.into() };
            if let Some(gate) = net.channels[way.channel].gate {
                let gate = &mut net.gates[gate];
                (gate.open_from, gate.passages) = (way.from, gate.passages + u64::from(way.sent));
            }
        }
        log.work += u64::from(passed);
        pause
    }

    /// Takes a shared link for the first cycle from `tick` in which it is free, if no rival comes first.
    #[inline(always)]
    fn take_turn(&mut self, id: NodeId, port: Port, tick: Tick, net: &Net) -> Result<Tick, Pause> {
        let node = &self.nodes[id];
        let Some(junction) = node.junction else { return Ok(tick) };
        let tick = tick.max(self.junctions[junction].links[port as usize].free_at);
        if tick >= net.agenda.limit {
            return Err(Pause::until(tick));
        }
        if let Some(hope) = self.contest(node, &self.junctions[junction], port, tick, net) {
            return Err(Pause { hope, ..Pause::until(tick) });
        }
        self.junctions[junction].links[port as usize].grant(node.color, tick, self.delays.link_turn);
        Ok(tick)
    }
}

/// Moves up to `most` wavelets of one kind that every way is known to have room for, and returns how many.
#[inline(always)]
fn rush<const WAYS: usize>(
    net: &mut Net,
    input: ChannelId,
    ways: &mut [Way; WAYS],
    most: u32,
    climb: Tick,
    free_at: &mut Tick,
) -> u32 {
    let channel = &net.channels[input];
    let mut known = channel.len().min(most);
    if known < 2 || !channel.holds_only(Kind::DATA) {
        return 0;
    }
    let (kind, from, first) = (channel.newest, End::emptying(channel, Kind::DATA), *free_at);
    let mut ends = [End::default(); WAYS];
    for (end, way) in ends.iter_mut().zip(&*ways) {
        let channel = &net.channels[way.channel];
        (*end, known) = (End::filling(channel, kind), known.min(channel.capacity - channel.len()));
    }
    let (cells, limit, mut moved) = (&mut net.cells[..], net.agenda.limit, 0);
    let earliest = from.awaited(cells, 0).tick().max(first);
    while moved < known {
        let start = from.awaited(cells, moved).tick().max(*free_at);
        let ticks: [Tick; WAYS] =
            std::array::from_fn(|way| ends[way].awaited(cells, moved).tick().max(start).max(ways[way].from));
        let last = ticks.into_iter().fold(start, Tick::max);
        if last >= limit {
            break;
        }
        let data = cells[from.data(moved).0 as usize];
        for way in 0..WAYS {
            cells[ends[way].data(moved).0 as usize] = data;
            ends[way].stamp_move(cells, moved, ticks[way] + climb);
            ways[way].from = ticks[way] + 1;
        }
        from.stamp_move(cells, moved, last);
        (*free_at, moved) = (last + 1, moved + 1);
    }
    if moved > 0 {
        for (way, end) in ways.iter_mut().zip(ends) {
            way.sent += moved;
            net.pushed_alike(way.channel, moved, kind, earliest + end.delay());
        }
        net.popped(input, moved, earliest + from.delay());
    }
    moved
}
