//! What the host can do to a paused simulator: memory, registers and ports.

use std::fmt;
use std::ops::Range;

use tungsten_compile::bytecode::Slot;
use tungsten_ir::fabric::Coord;

use crate::engine::core::Core;
use crate::engine::partition::{Partition, holder};
use crate::engine::time::NEVER;
use crate::engine::wiring;
use crate::ranks::{Question, Request};
use crate::simulator::Simulator;
use crate::state::HostPort;
use crate::wavelet::Wavelet;

/// No route crosses the layout's edge there in that direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoSuchPort;

impl fmt::Display for NoSuchPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no route crosses the layout's edge there")
    }
}

impl std::error::Error for NoSuchPort {}

/// The part of `range` that lies below `len`.
#[inline]
fn within(range: Range<usize>, len: usize) -> Range<usize> {
    let end = range.end.min(len);
    range.start.min(end)..end
}

impl Simulator {
    /// The position of the partition that would hold `at`.
    #[inline]
    fn home(&self, at: Coord) -> usize {
        holder(&self.partitions, at).min(self.partitions.len() - 1)
    }

    #[inline]
    pub(crate) fn partition(&self, at: Coord) -> &Partition {
        &self.partitions[self.home(at)]
    }

    #[inline]
    fn partition_mut(&mut self, at: Coord) -> &mut Partition {
        let home = self.home(at);
        &mut self.partitions[home]
    }

    #[inline]
    pub(crate) fn core(&self, at: Coord) -> Option<(&Partition, &Core)> {
        let partition = self.partition(at);
        Some((partition, &partition.cores[partition.core_at(at)?]))
    }

    #[inline]
    fn addressable(&self, at: Coord) -> Range<usize> {
        let bytes = |core: &Core| 2 * usize::from(self.program().images[core.image].addressable);
        self.core(at).map_or(0..0, |(_, core)| core.memory..core.memory + bytes(core))
    }

    /// A PE's addressable memory, as little-endian bytes. It is empty if the PE runs no code, or if another
    /// rank holds it: [`visit_memory`](Self::visit_memory) and [`write_memory`](Self::write_memory) reach those.
    #[inline]
    pub fn memory(&self, at: Coord) -> &[u8] {
        &self.partition(at).memory[self.addressable(at)]
    }

    /// The same, to change.
    #[inline]
    pub fn memory_mut(&mut self, at: Coord) -> &mut [u8] {
        let range = self.addressable(at);
        &mut self.partition_mut(at).memory[range]
    }

    /// Shows `each`, in order, some bytes of the memory of each PE, on whichever rank it is. The third of each
    /// part is passed along with them. A range is cut off where memory ends.
    #[inline]
    pub fn visit_memory<T>(
        &self,
        parts: impl IntoIterator<Item = (Coord, Range<usize>, T)>,
        mut each: impl FnMut(T, &[u8]),
    ) {
        let mut parts = parts.into_iter().peekable();
        while let Some((at, range, tag)) = parts.next() {
            if let Some(remote) = self.remote(at) {
                remote.visit_memory((at, range, tag), &mut parts, &mut each);
            } else {
                let memory = self.memory(at);
                each(tag, &memory[within(range, memory.len())]);
            }
        }
    }

    /// Sets a PE's memory from byte `start` on, on whichever rank it is. What does not fit is dropped.
    pub fn write_memory(&mut self, at: Coord, start: usize, bytes: &[u8]) {
        if let Some(remote) = self.remote(at) {
            return remote.tell(&Request::Write(at, start, bytes.to_vec()));
        }
        let memory = self.memory_mut(at);
        let range = within(start..start.saturating_add(bytes.len()), memory.len());
        memory[range.clone()].copy_from_slice(&bytes[..range.len()]);
    }

    /// The word in one of a PE's slots, which need not be addressable.
    pub fn slot(&self, at: Coord, slot: Slot) -> u16 {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::Slot(slot));
        }
        let Some((partition, core)) = self.core(at) else { return 0 };
        let words = partition.memory[partition.slots(core)].as_chunks().0;
        words.get(usize::from(slot.0)).map_or(0, |&word| u16::from_le_bytes(word))
    }

    /// What a kernel would read from the register at `address`.
    pub fn register(&self, at: Coord, address: u16) -> u16 {
        if let Some(remote) = self.remote(at) {
            return remote.ask(at, Question::Register(address));
        }
        let Some((partition, core)) = self.core(at) else { return 0 };
        let teardowns = core.teardowns.map(|id| &partition.net.teardowns[id]);
        core.register(self.program(), address, self.now, |color| {
            let tick = teardowns?.stopped[usize::from(color.0)];
            (tick < NEVER).then(|| partition.log.cycle(tick))
        })
    }

    /// Writes a register. A router's can be written only where the kernel writes them too.
    pub fn set_register(&mut self, at: Coord, address: u16, value: u16) {
        if let Some(remote) = self.remote(at) {
            return remote.tell(&Request::SetRegister(at, address, value));
        }
        let tick = self.tick(self.now);
        self.partition_mut(at).set_register(at, address, value, tick);
    }

    /// The routes that lead in across the layout's edge, in order.
    pub fn input_ports(&self) -> Vec<HostPort> {
        wiring::ports(self.program(), true).collect()
    }

    /// The routes that lead out across the layout's edge, in order.
    pub fn output_ports(&self) -> Vec<HostPort> {
        wiring::ports(self.program(), false).collect()
    }

    /// Queues wavelets at an input port. They enter one a cycle, as the fabric has room.
    pub fn feed(&mut self, port: HostPort, wavelets: &[Wavelet]) -> Result<(), NoSuchPort> {
        if let Some(remote) = self.remote(port.at) {
            return remote
                .call::<bool>(&Request::Feed(port, wavelets.to_vec()))
                .then_some(())
                .ok_or(NoSuchPort);
        }
        let now = self.tick(self.now);
        let partition = self.partition_mut(port.at);
        let router = partition.router_at(port.at).ok_or(NoSuchPort)?;
        partition.fabric.feed(router, port, wavelets, now, &mut partition.net).then_some(()).ok_or(NoSuchPort)
    }

    /// Takes what has left by an output port, each wavelet with its cycle.
    pub fn collect(&mut self, port: HostPort) -> Result<Vec<(u64, Wavelet)>, NoSuchPort> {
        if let Some(remote) = self.remote(port.at) {
            return remote.call::<Option<_>>(&Request::Collect(port)).ok_or(NoSuchPort);
        }
        match self.partition_mut(port.at).log.outflow.remove(&port) {
            Some(wavelets) => Ok(wavelets),
            None if wiring::ports_at(self.program(), port.at, false).any(|known| known == port) => {
                Ok(Vec::new())
            }
            None => Err(NoSuchPort),
        }
    }
}
