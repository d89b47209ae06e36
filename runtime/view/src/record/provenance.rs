//! Mirrors a router buffer or a queue, recording which send or receive determined each wavelet's arrival
//! time. The critical path is traced back through these records.

use std::collections::VecDeque;

use tungsten_ir::fabric::{Color, Port};
use tungsten_sim::state::Buffer;

use super::path::Action;

/// The most queues of each direction.
const QUEUES: usize = u16::BITS as usize;

/// The cycle from which a wavelet, a free slot or an open switch is available, and the action that made it so.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub from: u64,
    pub origin: Action,
}

#[derive(Default)]
pub struct Provenance {
    /// First the slots that were freed and may be filled again, then the wavelets that wait.
    stamps: VecDeque<Stamp>,
    freed: u32,
    /// Whether the oldest wavelet has left by some port.
    is_leaving: bool,
    /// When a wavelet may follow the last that left.
    exit: Stamp,
    /// When the input switch last moved. Its origin is that of the last command to enter.
    pub opened: Stamp,
}

impl Provenance {
    /// The oldest wavelet.
    pub fn head(&self) -> Option<Stamp> {
        self.stamps.get(self.freed as usize).copied()
    }

    /// The first room that comes after `cycle`.
    pub fn room_after(&self, cycle: u64) -> Option<Stamp> {
        self.stamps.iter().take(self.freed as usize).copied().find(|slot| slot.from > cycle)
    }

    /// Forgets the slots that were free before `cycle`, and returns the action that a wavelet entering in
    /// `cycle` had to wait for: the one that opened the switch or freed its slot, if either came just in time.
    pub fn obstacle(&mut self, cycle: u64, depth: usize) -> Option<Action> {
        while self.freed > 0 && self.stamps[0].from < cycle {
            self.stamps.pop_front();
            self.freed -= 1;
        }
        let room = self.room_after(0).filter(|_| self.stamps.len() >= depth);
        [self.opened].into_iter().chain(room).find(|stamp| stamp.from == cycle).map(|stamp| stamp.origin)
    }

    pub fn push(&mut self, wavelet: Stamp) {
        self.stamps.push_back(wavelet);
    }

    /// The oldest wavelet leaves by one port. Returns the action that determined the cycle: the downstream
    /// `obstacle` or the previous wavelet's if either held it back, and otherwise its own.
    pub fn leave(&mut self, cycle: u64, obstacle: Option<Action>) -> Action {
        let own = self.head().unwrap_or_default();
        let predecessor = (self.exit.from == cycle).then_some(self.exit.origin);
        let origin = obstacle.or(predecessor).filter(|_| own.from < cycle).unwrap_or(own.origin);
        if cycle >= self.exit.from {
            self.exit = Stamp { from: cycle + 1, origin };
        }
        self.is_leaving = true;
        origin
    }

    /// Frees the oldest wavelet's slot. The room is credited to the receive that has `taken` the wavelet,
    /// or else to the action that let it leave.
    pub fn free(&mut self, cycle: u64, taken: Option<Action>) {
        let left = std::mem::take(&mut self.is_leaving).then_some(self.exit.origin);
        if let Some(head) = self.stamps.get_mut(self.freed as usize) {
            *head = Stamp { from: cycle + 1, origin: taken.or(left).unwrap_or(head.origin) };
            self.freed += 1;
        }
    }

    /// Reads the stamps that its next event will need.
    pub fn touch(&self) -> u64 {
        self.stamps.front().zip(self.stamps.back()).map_or(0, |(front, back)| front.from ^ back.from)
            ^ self.opened.from
    }
}

/// The provenances of the buffers that one PE has used.
pub struct Provenances {
    used: Vec<Provenance>,
    /// Where each buffer's is in `used`, or past its end.
    places: [u8; Color::COUNT + 2 * QUEUES + Port::LINKS.len()],
}

impl Default for Provenances {
    fn default() -> Self {
        Provenances { used: Vec::new(), places: [u8::MAX; _] }
    }
}

impl Provenances {
    /// A buffer's index in `places`. The colors of a host port share one, since the host's wavelets have no stamps.
    fn key(buffer: Buffer) -> usize {
        match buffer {
            Buffer::Router(color) => color.0.into(),
            Buffer::Input(queue) => Color::COUNT + usize::from(queue.0),
            Buffer::Output(queue) => Color::COUNT + QUEUES + usize::from(queue.0),
            Buffer::Host(side, _) => Color::COUNT + 2 * QUEUES + side as usize,
        }
    }

    pub fn get(&self, buffer: Buffer) -> Option<&Provenance> {
        self.used.get(usize::from(self.places[Self::key(buffer)]))
    }

    /// A buffer's provenance, which is empty at its first use.
    pub fn entry(&mut self, buffer: Buffer) -> &mut Provenance {
        let place = &mut self.places[Self::key(buffer)];
        if *place == u8::MAX {
            *place = self.used.len() as u8;
            self.used.reserve_exact(1);
            self.used.push(Provenance::default());
        }
        &mut self.used[usize::from(*place)]
    }

    pub fn origins(&mut self) -> impl Iterator<Item = &mut Action> {
        let stamps =
            self.used.iter_mut().flat_map(|it| it.stamps.iter_mut().chain([&mut it.exit, &mut it.opened]));
        stamps.map(|stamp| &mut stamp.origin)
    }
}
