//! Fetches PEs into the host's cache shortly before they run.
//!
//! Where cores run ahead, work crosses the mesh in waves, and a PE's run also moves wavelets to its neighbours. So a PE that
//! returns to the cache fetches those in its column. Among stepped routers, a few scattered cores are due in each cycle, and they are
//! all fetched before the first runs.

use tungsten_ir::fabric::Port;
use tungsten_ir::{Id, Table};

use super::channel::ChannelId;
use super::core::{Core, CoreId};
use super::partition::Partition;
use super::prefetch::{Extent, PREFETCHED, prefetch_all};
use super::scheduler::{ActorId, Scheduler};

/// After this many runs of others, a PE has left the cache.
const EVICTING_RUNS: u32 = 1024;
/// Fetching a PE pays if it then runs this often, and fetching its arrays too if it runs this often.
const WORTHWHILE_RUNS: u8 = 2;
const WORTH_ARRAYS: u8 = 6;
/// Nothing is fetched until the cores have run this often on average, which those in lanes never do.
const FIRST_RUNS: usize = 3;

/// This many PEs stay in the cache.
const CACHED_PES: usize = 256;

/// An estimate of whether a PE is in the cache, and of how much it is used while it is.
#[derive(Clone, Copy)]
struct Usage {
    /// The count of all runs when it last ran, and when it was last fetched.
    last_run: u32,
    last_fetch: u32,
    /// Its own runs, halved at each eviction.
    runs: u8,
    /// The cores below and above it, or else itself.
    column: [CoreId; 2],
}

/// All that a PE's run may touch of it. The last is its arrays.
type Extents = [Extent; 13];

#[derive(Default)]
pub struct Residency {
    /// Both are empty if nothing is to be fetched.
    usages: Table<CoreId, Usage>,
    extents: Table<CoreId, Extents>,
    /// How many times any core has run. It wraps.
    runs: u32,
    is_stepped: bool,
}

impl Residency {
    fn of(partition: &Partition) -> Residency {
        let routed = partition.cores.values().filter(|core| partition.router_at(core.at).is_some()).count();
        let unused = |(id, core): (CoreId, &Core)| {
            let next = |port| core.at.step(port).and_then(|at| partition.core_at(at)).unwrap_or(id);
            Usage { last_run: 0, last_fetch: 0, runs: 0, column: [Port::Down, Port::Up].map(next) }
        };
        Residency {
            usages: partition.cores.iter().map(unused).collect(),
            extents: partition.cores.values().map(|core| partition.extents(core)).collect(),
            runs: 0,
            is_stepped: !partition.fabric.is_self_timed() && 2 * routed > partition.cores.len(),
        }
    }

    /// Fetches the first cores that are due, as a round begins.
    #[inline(always)]
    fn fetch_due(&mut self, scheduler: &mut Scheduler) {
        let mut list = [ActorId::UNKNOWN; _];
        let cores = scheduler.first_due(&mut list).iter().map(|&actor| CoreId::of(actor));
        cores.clone().for_each(|core| prefetch_all(std::slice::from_ref(&self.extents[core])));
        for core in cores {
            if self.runs.wrapping_sub(self.usages[core].last_run) > EVICTING_RUNS {
                self.fetch(core, false);
            }
        }
    }

    /// Notes that a core is about to run.
    #[inline(always)]
    pub fn count_run(&mut self, core: CoreId) {
        self.runs = self.runs.wrapping_add(1);
        let Some(own) = self.usages.as_mut_slice().get_mut(core.index()) else { return };
        let has_left =
            self.runs.wrapping_sub(std::mem::replace(&mut own.last_run, self.runs)) > EVICTING_RUNS;
        let runs = own.runs;
        own.runs = (runs >> u8::from(has_left)).saturating_add(1);
        if has_left && !self.is_stepped && runs >= WORTHWHILE_RUNS {
            self.fetch_around(core, runs >= WORTH_ARRAYS);
        }
    }

    #[inline(never)]
    fn fetch_around(&mut self, core: CoreId, with_arrays: bool) {
        if self.runs.wrapping_sub(self.usages[core].last_fetch) > EVICTING_RUNS {
            self.fetch(core, with_arrays);
        }
        for side in 0..2 {
            let next = self.usages[core].column[side];
            let Usage { last_run, last_fetch, column, .. } = self.usages[next];
            if self.runs.wrapping_sub(last_run).min(self.runs.wrapping_sub(last_fetch)) > EVICTING_RUNS {
                self.fetch(next, with_arrays);
                prefetch_all(std::slice::from_ref(&self.extents[column[side]]));
            }
        }
    }

    #[inline(always)]
    fn fetch(&mut self, core: CoreId, with_arrays: bool) {
        self.usages[core].last_fetch = self.runs;
        let [rest @ .., arrays] = &self.extents[core];
        rest.iter().chain(with_arrays.then_some(arrays)).for_each(|extent| extent.prefetch());
    }
}

impl Partition {
    /// Starts a round of the scheduler.
    #[inline(always)]
    pub(super) fn fetch_for_round(&mut self) {
        let cores = self.cores.len();
        if self.residency.is_stepped {
            self.residency.fetch_due(&mut self.net.scheduler);
        } else if cores > CACHED_PES
            && self.residency.usages.is_empty()
            && self.residency.runs as usize > FIRST_RUNS * cores
        {
            self.residency = Residency::of(self);
        }
    }

    fn extents(&self, core: &Core) -> Extents {
        let memory = &self.memory[self.slots(core)];
        let (arrays, variables) = memory.split_at(memory.len().saturating_sub(PREFETCHED));
        let threads = self.topology.program.images[core.image].threads.max(1);
        // A core's queues were made one after another, but for outputs that belong to their receivers.
        let [[inputs, input_rings], [outputs, output_rings]] = [&core.inputs, &core.outputs].map(|ids| {
            let is_own = |id: &ChannelId| {
                *id != ChannelId::unbound()
                    && (core.inputs.contains(id) || !self.net.channels[*id].is_plain())
            };
            let ids = ids.iter().copied().filter(is_own);
            let Some((first, last)) = ids.clone().min().zip(ids.max()) else { return [Extent::default(); 2] };
            let channels = &self.net.channels.as_slice()[first.index()..=last.index()];
            let (first, last) = (&self.net.channels[first], &self.net.channels[last]);
            [
                Extent::of(channels),
                Extent::of(&self.net.cells[first.ring as usize..=last.data(last.mask.into())]),
            ]
        });
        let router = self
            .router_at(core.at)
            .filter(|_| self.fabric.is_self_timed())
            .map(|router| self.fabric.extents(router));
        let [router, buffers, stamps, switches, feeders] = router.unwrap_or_default();
        [
            Extent::of(std::slice::from_ref(core)),
            Extent::of(&self.threads[core.threads as usize..][..threads.into()]),
            inputs,
            input_rings,
            Extent::of(variables),
            outputs,
            output_rings,
            feeders,
            buffers,
            stamps,
            switches,
            router,
            Extent::of(arrays),
        ]
    }
}
