//! Copies of a partition's state between two epochs, to which it can return.

use tungsten_compile::program::ImageId;
use tungsten_ir::Table;

use super::channel::Channel;
use super::core::{Core, CoreId, Thread};
use super::exchange::Mirrors;
use super::fabric::{Fabric, Rewrites};
use super::lanes::LaneState;
use super::log::Mark;
use super::net::Net;
use super::partition::Partition;
use super::residency::Residency;

/// Stretches of a PE's memory, each as its offset in bytes and its contents.
pub type Stretches = Vec<(usize, Vec<u8>)>;

/// All that a run changes, apart from memory, lanes and the log.
#[derive(Clone)]
pub struct Machinery {
    net: Net,
    fabric: Fabric,
    cores: Table<CoreId, Core>,
    threads: Vec<Thread>,
    rewrites: Rewrites,
    mirrors: Mirrors,
}

impl From<Partition> for Machinery {
    fn from(Partition { net, fabric, cores, threads, rewrites, mirrors, .. }: Partition) -> Machinery {
        Machinery { net, fabric, cores, threads, rewrites, mirrors }
    }
}

pub struct Snapshot {
    machinery: Machinery,
    memory: Vec<u8>,
    lanes: LaneState,
    log: Mark,
}

impl Partition {
    fn replace(&mut self, Machinery { net, fabric, cores, threads, rewrites, mirrors }: Machinery) {
        (self.net, self.fabric, self.cores) = (net, fabric, cores);
        (self.threads, self.rewrites, self.mirrors) = (threads, rewrites, mirrors);
    }

    /// Returns to the state `at_load`. In memory only `transient` is written.
    pub fn restart(&mut self, at_load: Machinery, transient: &Table<ImageId, Stretches>) {
        self.replace(at_load);
        self.log.restart();
        self.lanes.restart();
        self.residency = Residency::default();
        for core in self.cores.values() {
            for (offset, bytes) in &transient[core.image] {
                self.memory[core.memory + offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
    }

    /// Roughly the size of a snapshot. Lanes have a second copy of each channel's ring, and a router's buffer is about two channels.
    pub fn snapshot_bytes(&self) -> u64 {
        let channels =
            self.net.channels.len() * size_of::<Channel>() + 2 * size_of_val(self.net.cells.as_slice());
        let routers = 2 * size_of::<Channel>() * self.fabric.buffer_count();
        let cores = size_of_val(self.cores.as_slice()) + size_of_val(self.threads.as_slice());
        (self.memory.len() + channels + routers + cores) as u64
    }

    pub fn snapshot(&self) -> Snapshot {
        let machinery = Machinery {
            net: self.net.clone(),
            fabric: self.fabric.clone(),
            cores: self.cores.clone(),
            threads: self.threads.clone(),
            rewrites: self.rewrites.clone(),
            mirrors: self.mirrors.clone(),
        };
        Snapshot { machinery, memory: self.memory.clone(), lanes: self.lanes.clone(), log: self.log.mark() }
    }

    /// Returns to a snapshot that was taken in cycle `now`.
    pub fn restore(&mut self, Snapshot { machinery, memory, lanes, log }: Snapshot, now: u64) {
        self.replace(machinery);
        // Where the rows of lanes start depends on the memory's address, which must therefore stay.
        self.memory.copy_from_slice(&memory);
        self.lanes = lanes;
        self.log.rewind(log, now);
    }
}
