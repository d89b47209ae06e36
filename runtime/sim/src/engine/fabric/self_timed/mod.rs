//! Buffers that share no link with a rival, and so need not wait for GVT.
//!
//! Such a buffer admits one entrance at a time, which only its own wavelets can change. So the order of its wavelets does
//! not depend on timing, switches and multicasts included, and each moves at the latest of a few timestamps. It is moved as
//! soon as those are known, while its sender is still in the host's cache.
//!
//! No move is made at or after the window's end, so between windows these buffers hold what stepped ones would. A wavelet
//! that must enter a stepped buffer is stepped itself, by the rules of [`step`](super::step).

mod moves;
mod stamps;

use moves::Moves;
pub use stamps::Stamps;
use tungsten_ir::Id;
use tungsten_ir::fabric::Ports;

use super::buffer::{Location, RouterBuffer};
use super::step::Cycle;
use super::{BufferId, Fabric, FeederId};
use crate::engine::log::Log;
use crate::engine::net::Net;
use crate::wavelet::Wavelet;

/// Something self-timed that may be able to move a wavelet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mover {
    Feeder(FeederId),
    Buffer(BufferId),
}

/// Whether a self-timed buffer's wavelet enters a stepped buffer if it leaves by `ports`.
#[inline(always)]
fn must_step(buffers: &[RouterBuffer], buffer: &RouterBuffer, ports: Ports) -> bool {
    ports.links().any(|port| buffers[buffer.next[port as usize % 4].index()].location != Location::SelfTimed)
}

impl Fabric {
    /// Makes every self-timed move that is known and lies in the window. Says whether anything had been woken.
    #[inline(always)]
    pub fn settle(&mut self, net: &mut Net, log: &mut Log) -> bool {
        let is_woken = !net.movers.is_empty();
        if is_woken {
            moves::settle(self, net, log);
        }
        is_woken
    }
}

impl Cycle<'_> {
    /// Takes up a mover that has waited for this cycle.
    pub(super) fn resume(&mut self, mover: Mover) {
        if let Mover::Buffer(id) = mover {
            let (buffers, buffer) = (self.fabric.buffers.as_slice(), &self.fabric.buffers[id]);
            let is_due = buffer.len > 0 && self.fabric.stamps[id].oldest() <= self.tick;
            let ports = buffer.unserved(buffer.painted_route());
            if !buffer.wanted.is_empty() {
                return;
            } else if is_due && must_step(buffers, buffer, ports) {
                self.fabric.buffers[id].wanted = ports;
                return self.fabric.scratch.arrived.push(id);
            }
        }
        self.net.movers.push(mover);
    }

    /// Lets a stepped wavelet into a self-timed buffer.
    pub(super) fn enter_self_timed(&mut self, id: BufferId, wavelet: Wavelet) {
        let delay = self.fabric.delays.hop;
        Moves::new(self.fabric, self.net, self.log).enter(id, wavelet, self.tick, delay);
    }

    /// Drops the oldest wavelet of a self-timed buffer, which has been stepped.
    pub(super) fn retire_self_timed(&mut self, id: BufferId) {
        Moves::new(self.fabric, self.net, self.log).vacate(id, [self.tick]);
        self.net.movers.push(Mover::Buffer(id));
    }
}
