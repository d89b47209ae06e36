//! One simulation spread over several processes, which are called ranks.
//!
//! Each rank compiles the same program and holds one band of its rows. Rank 0 has the host: its
//! [`Simulator`](crate::Simulator), from [`spread`](crate::Simulator::spread), answers for every PE by
//! asking the others, which [`serve`] it. Within an epoch all are equals, and talk only to those with which
//! they share a channel or a boundary.

mod handshake;
mod remote;
mod requests;
mod serve;
pub(crate) mod wire;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub use handshake::handshake;
use remote::Client;
pub(crate) use requests::{Question, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use serve::{dismiss, serve};
use tungsten_compile::program::Bounds;

use crate::engine::time::Tick;

/// The rank that has the host.
const LEADER: usize = 0;

/// How the ranks reach one another. It is used by one thread at a time, though not always the same one.
///
/// Nothing here returns an error: when a rank is lost, the transport must end them all.
pub trait Peers: fmt::Debug + Send + Sync {
    /// This rank's number, from 0.
    fn rank(&self) -> usize;

    /// How many ranks there are.
    fn size(&self) -> usize;

    /// Sends each message to its rank, and meanwhile receives one from each of `senders`. Messages between
    /// two ranks keep their order.
    fn trade(&self, outgoing: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>>;

    /// Waits for every rank, and replaces each value by the least that any has in its place.
    fn minimize(&self, values: &mut [u32]);
}

/// The rows, or columns, that part `part` of `parts` holds. If there are too few, the last parts get none.
pub(crate) fn share(rows: &Range<u16>, part: usize, parts: usize) -> Range<u16> {
    let parts = parts.min(rows.len()).max(1);
    let first = |part: usize| rows.start + (rows.len() * part.min(parts) / parts) as u16;
    first(part)..first(part + 1)
}

/// The rows of a layout that each of `ranks` ranks holds.
pub fn bands(bounds: Bounds, ranks: usize) -> Vec<Range<u16>> {
    let rows = bounds.origin.y..bounds.origin.y + bounds.height;
    (0..ranks).map(|rank| share(&rows, rank, ranks)).collect()
}

/// One rank's view of them all.
pub(crate) struct Ranks {
    pub peers: Arc<dyn Peers>,
    pub own: usize,
    pub bands: Vec<Range<u16>>,
    client: Mutex<Client>,
}

impl Ranks {
    pub fn new(peers: Arc<dyn Peers>, bounds: Bounds) -> Ranks {
        let client = Mutex::new(Client::new(peers.size()));
        Ranks { own: peers.rank(), bands: bands(bounds, peers.size()), peers, client }
    }

    /// The rank that holds row `y`, if it is in the layout.
    pub fn holder(&self, y: u16) -> Option<usize> {
        let rank = self.bands.partition_point(|band| band.end <= y);
        self.bands.get(rank)?.contains(&y).then_some(rank)
    }

    fn others(&self) -> Vec<usize> {
        (0..self.bands.len()).filter(|&rank| rank != self.own).collect()
    }

    /// The ranks that serve this one.
    fn followers(&self) -> Vec<usize> {
        if self.own == LEADER { self.others() } else { Vec::new() }
    }

    /// Sends each item to its rank, and returns what all the ranks have for this one.
    pub fn deliver<T: Serialize + DeserializeOwned>(
        &self,
        items: Vec<T>,
        rank: impl Fn(&T) -> usize,
    ) -> Vec<T> {
        let mut outboxes: Vec<Vec<T>> = self.bands.iter().map(|_| Vec::new()).collect();
        items.into_iter().for_each(|item| outboxes[rank(&item)].push(item));
        let others = self.others();
        let outgoing: Vec<_> = others.iter().map(|&rank| (rank, wire::encode(&outboxes[rank]))).collect();
        let incoming = self.peers.trade(&outgoing, &others);
        let incoming = incoming.iter().flat_map(|bytes| wire::decode::<Vec<T>>(bytes));
        outboxes.swap_remove(self.own).into_iter().chain(incoming).collect()
    }

    /// Hands every rank's `value` to the leader, in their order. The others get nothing.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        if self.own != LEADER {
            self.peers.trade(&[(LEADER, wire::encode(&value))], &[]);
            return Vec::new();
        }
        let incoming = self.peers.trade(&[], &self.others());
        std::iter::once(value).chain(incoming.iter().map(|bytes| wire::decode(bytes))).collect()
    }

    /// The earliest tick in which anything is due on any rank, and whether any is dirty.
    pub fn outlook(&self, (due, is_dirty): (Tick, bool)) -> (Tick, bool) {
        let mut values = [due, u32::from(!is_dirty)];
        self.peers.minimize(&mut values);
        (values[0], values[1] == 0)
    }

    /// The latest of each tick on any rank.
    pub fn latest<const N: usize>(&self, ticks: [Tick; N]) -> [Tick; N] {
        let mut inverted = ticks.map(|tick| !tick);
        self.peers.minimize(&mut inverted);
        inverted.map(|tick| !tick)
    }
}
