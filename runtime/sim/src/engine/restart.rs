//! Returns a partition to its state at load, apart from its variables.

use tungsten_compile::program::ImageId;
use tungsten_ir::Table;

use super::partition::Partition;
use super::residency::Residency;

/// Stretches of a PE's memory, each as its offset in bytes and its contents.
pub type Stretches = Vec<(usize, Vec<u8>)>;

impl Partition {
    /// Becomes `fresh`, which holds the same band and has never run. In memory only `transient` is written.
    pub fn restart(&mut self, fresh: &Partition, transient: &Table<ImageId, Stretches>) {
        self.net.clone_from(&fresh.net);
        self.fabric.clone_from(&fresh.fabric);
        self.cores.clone_from(&fresh.cores);
        self.threads.clone_from(&fresh.threads);
        self.rewrites.clone_from(&fresh.rewrites);
        self.mirrors.clone_from(&fresh.mirrors);
        self.log.restart();
        self.lanes.restart();
        self.residency = Residency::default();
        for core in self.cores.values() {
            for (offset, bytes) in &transient[core.image] {
                self.memory[core.memory + offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
    }
}
