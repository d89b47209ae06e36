//! The host threads that share the partitions.

use crate::engine::lanes::Scope;
use crate::engine::partition::Partition;
use crate::engine::time::Tick;

/// With less work than this beside the busiest partition's, a round is over before another thread has helped.
const WORTH_SHARING: u64 = 750;

/// A pool, unless one thread is enough or no more can be had.
pub struct Workers {
    pool: Option<rayon_core::ThreadPool>,
}

/// The workers while they run an epoch.
pub struct Pool {
    is_parallel: bool,
    /// Each partition's work when the last round began.
    work: Vec<u64>,
    rounds: usize,
}

impl Workers {
    pub fn new(threads: usize) -> Workers {
        let build = || rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().ok();
        Workers { pool: (threads > 1).then(build).flatten() }
    }

    /// Runs `work` on the pool, so that its rounds need not hand over from outside.
    pub fn session<T: Send>(&self, work: impl FnOnce(&mut Pool) -> T + Send) -> T {
        let mut pool = Pool { is_parallel: self.pool.is_some(), work: Vec::new(), rounds: 0 };
        match &self.pool {
            Some(threads) => threads.install(|| work(&mut pool)),
            None => work(&mut pool),
        }
    }
}

impl Pool {
    /// `make(0)`, `make(1)` and so on, made side by side.
    pub fn map<T: Send>(&self, count: usize, make: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut made: Vec<(usize, Option<T>)> = (0..count).map(|index| (index, None)).collect();
        self.each(&mut made, |(index, slot)| *slot = Some(make(*index)));
        made.into_iter().filter_map(|(_, item)| item).collect()
    }

    /// Does `work` to every item, of which there is one for each partition.
    pub fn each<T: Send>(&self, items: &mut [T], work: impl Fn(&mut T) + Sync) {
        each(self.is_parallel, items, &work);
    }

    /// The same, but on this thread unless the items beside the largest have a `size` of `worth_sharing` together.
    #[inline]
    pub fn each_by_size<T: Send>(
        &self,
        items: &mut [T],
        size: impl Fn(&T) -> usize,
        worth_sharing: usize,
        work: impl Fn(&mut T) + Sync,
    ) {
        let is_shared = self.is_parallel && {
            let sizes = items.iter().map(size);
            let (total, most) = sizes.fold((0, 0), |(total, most), size| (total + size, size.max(most)));
            total - most >= worth_sharing
        };
        each(is_shared, items, &work);
    }

    /// Advances every partition once.
    pub fn round(&mut self, partitions: &mut [Partition], gvt: Tick) {
        let scope = Scope::of(self.rounds);
        self.rounds += 1;
        let catches_up = scope == Scope::Whole && partitions.iter().any(|it| it.lanes.groups.is_some());
        let is_shared = self.is_parallel && (self.is_worth_sharing(partitions) || catches_up);
        each(is_shared, partitions, &|partition| partition.advance(gvt, scope));
    }

    /// Judges the next round by the last.
    fn is_worth_sharing(&mut self, partitions: &[Partition]) -> bool {
        let is_first = self.work.is_empty();
        self.work.resize(partitions.len(), 0);
        let (mut total, mut most) = (0, 0);
        for (before, partition) in self.work.iter_mut().zip(partitions) {
            let work = partition.log.work - std::mem::replace(before, partition.log.work);
            (total, most) = (total + work, most.max(work));
        }
        is_first || total - most >= WORTH_SHARING
    }
}

/// Work that no other thread is free to steal is done by this one, so a busy host costs little.
fn each<T: Send>(is_parallel: bool, items: &mut [T], work: &(impl Fn(&mut T) + Sync)) {
    if is_parallel && items.len() > 1 {
        let (left, right) = items.split_at_mut(items.len() / 2);
        rayon_core::join(|| each(true, left, work), || each(true, right, work));
    } else {
        items.iter_mut().for_each(work);
    }
}
