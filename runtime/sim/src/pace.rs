//! How many epochs run as one.
//!
//! Whatever runs ahead is held back at the end of each epoch, which only a fault needs. So many run as one if no instruction that is
//! left can fault. Otherwise they may still, from snapshots. After a fault the run returns to those, and goes on epoch by epoch.

use crate::engine::partition::Partition;
use crate::options::FastPath;

/// The most epochs that run as one, and roughly the nanoseconds that they may take.
const MOST_EPOCHS: u64 = 64;
const LONGEST: u64 = 200_000_000;
/// The most bytes of snapshots.
const MOST_BYTES: u64 = 1 << 28;
/// The end of an epoch takes about as long as copying this many bytes, and this many more for each core.
const BYTES_PER_END: u64 = 8000;
const BYTES_PER_CORE: u64 = 400;

/// What to run next.
pub struct Stride {
    pub epochs: u64,
    pub needs_snapshots: bool,
}

impl Stride {
    pub const ONE_EPOCH: Stride = Stride { epochs: 1, needs_snapshots: false };
}

pub struct Pace {
    /// The epochs of the last stride, and the work when it began.
    epochs: u64,
    work: u64,
    /// How many it might have had, and how many all strides have had.
    ceiling: u64,
    elapsed: u64,
    snapshots: FastPath,
}

impl Pace {
    pub fn new(work: u64, snapshots: FastPath) -> Pace {
        Pace { epochs: 1, work, ceiling: 1, elapsed: 0, snapshots }
    }

    pub fn expect_fault(&mut self) {
        self.snapshots = FastPath::Never;
    }

    /// The next stride, now that the partitions have done `work` in all.
    pub fn next(&mut self, partitions: &[Partition], work: u64, is_decoupled: bool) -> Stride {
        let share = (work - std::mem::replace(&mut self.work, work)) / partitions.len().max(1) as u64;
        let efforts = partitions.iter().map(|partition| partition.effort_ahead(share));
        let per_epoch = efforts.sum::<Option<u64>>().map(|spent| (spent / self.epochs).max(1));
        self.ceiling =
            per_epoch.map_or(1, |each| (LONGEST / each).clamp(1, MOST_EPOCHS.min(4 * self.ceiling)));
        let needs_snapshots = self.ceiling > 1 && !partitions.iter().all(Partition::is_faultless);
        let bytes: u64 = partitions.iter().map(Partition::snapshot_bytes).sum();
        let cores = partitions.iter().map(|partition| partition.cores.len() as u64).sum::<u64>();
        // The run may end at any time, so it must also have lost as much already as they cost.
        let saved = self.ceiling.min(self.elapsed) * (BYTES_PER_END + BYTES_PER_CORE * cores);
        let pays = bytes <= MOST_BYTES.min(saved);
        let may_take_them = match self.snapshots {
            FastPath::Auto => pays && !is_decoupled,
            FastPath::Always(_) => !is_decoupled,
            FastPath::Never => false,
        };
        let stride = match needs_snapshots && !may_take_them {
            true => Stride::ONE_EPOCH,
            false => Stride { epochs: self.ceiling, needs_snapshots },
        };
        (self.epochs, self.elapsed) = (stride.epochs, self.elapsed + stride.epochs);
        stride
    }
}
