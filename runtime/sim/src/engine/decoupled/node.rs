//! One buffer of a [tree](super::trees), as the general engine holds it.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Port, Ports};

use super::rings::RingId;
use super::timing::FifoIndex;
use super::wires::PeId;
use crate::engine::channel::ChannelId;
use crate::engine::fabric::BufferId;
use crate::engine::partition::Partition;
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::{Kind, Wavelet};

/// Where the general engine keeps a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Output(ChannelId),
    Router(BufferId),
    Input(ChannelId),
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub partition: u32,
    pub place: Place,
    pub pe: PeId,
    pub fifo: FifoIndex,
    /// The ring of its tree, in its root's partition.
    pub source: RingId,
    /// If it is a queue: that ring, or its mirror in this partition.
    pub ring: RingId,
    /// The earlier node of its forest that feeds it, and the port by which wavelets leave that.
    pub parent: Option<(u32, Port)>,
    /// The ports by which its wavelets should leave and cannot.
    pub dead_ends: Ports,
}

impl Node {
    /// Its wavelets, oldest first, each with a tick from which it can leave.
    pub fn contents(&self, Partition { net, fabric, .. }: &Partition, contents: &mut Vec<(Wavelet, Tick)>) {
        contents.clear();
        match self.place {
            Place::Router(id) => contents.extend(fabric.contents(id)),
            Place::Input(id) | Place::Output(id) => contents
                .extend((0..).map_while(|before| net.peek(id, before)).map(|it| (it.wavelet(), it.tick()))),
        }
    }

    /// Whether all its wavelets are whole ones that no router acts on.
    pub fn holds_data(&self, Partition { net, fabric, .. }: &Partition) -> bool {
        const DATA: u8 = Kind::WORDS | Kind::PAIRS;
        let is_data = |wavelet: Wavelet| DATA >> wavelet.kind as u8 & 1 != 0;
        match self.place {
            Place::Router(id) => fabric.contents(id).all(|(wavelet, _)| is_data(wavelet)),
            Place::Input(id) | Place::Output(id) => {
                net.channels[id].holds_only(DATA) || net.wavelets(id).all(is_data)
            }
        }
    }

    /// Starts to fetch its buffer, or if that `is_fetched` its wavelets.
    #[inline]
    pub fn prefetch(&self, Partition { net, fabric, .. }: &Partition, is_fetched: bool) {
        match self.place {
            Place::Router(id) => fabric.prefetch_buffer(id),
            Place::Input(id) | Place::Output(id) if is_fetched => net.prefetch_oldest(id),
            Place::Input(id) | Place::Output(id) => prefetch(net.channels.as_slice().as_ptr(), id.index()),
        }
    }

    /// Whether its oldest wavelet has already left by `port`.
    pub fn has_served(&self, partition: &Partition, port: Port) -> bool {
        matches!(self.place, Place::Router(id) if partition.fabric.served(id).contains(port))
    }
}
