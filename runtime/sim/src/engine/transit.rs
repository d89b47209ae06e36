//! Where the wavelets inside a collapsed channel are.
//!
//! Nothing moves them from buffer to buffer, but their timestamps say when they would have. A wavelet
//! enters a buffer when it has had time to get there and the wavelet that many places ahead has made room.

use super::channel::ChannelId;
use super::net::Net;
use super::time::Tick;
use super::wiring::{Stage, Topology};

/// Where one wavelet is.
pub struct Whereabouts {
    pub stage: Stage,
    /// The links that it has crossed inside the channel.
    pub hops: u32,
    /// When it got there, unless that is the channel's first buffer.
    pub arrived: Option<Tick>,
}

/// Where each wavelet of the channel that ends at `tail` is before tick `now`, oldest first.
pub fn locate(topology: &Topology, net: &Net, tail: Stage, id: ChannelId, now: Tick) -> Vec<Whereabouts> {
    let channel = &net.channels[id];
    let mut stages = topology.stages(tail).take(channel.credit_delay as usize).peekable();
    let mut stage = stages.next().unwrap_or(tail);
    // For the buffers from `stage` to the end: their room, their delay, and how many come before them.
    let upstream = topology.stages(tail).take(channel.credit_delay as usize).skip(1);
    let mut room = channel.capacity - upstream.map(|stage| topology.depth(stage)).sum::<u32>();
    let mut delay = 0;
    let (mut before, mut hops) = (channel.credit_delay - 1, channel.hops());
    let mut found = Vec::with_capacity(channel.len() as usize);
    for n in channel.taken..channel.pushed {
        let arrived = loop {
            let Some(&previous) = stages.peek() else { break None };
            let own_delay = topology.delay(stage.buffer, Some(previous.buffer));
            if n - channel.taken < room.into() {
                let travelled = net.stamp(channel, n).tick().saturating_sub(delay + own_delay);
                // A stamp that a later wavelet has overwritten was too early to hold this one up.
                let freeing = n + u64::from(channel.capacity - room);
                let freed = if freeing >= channel.pushed { net.stamp(channel, freeing).tick() } else { 0 };
                let arrived = travelled.max(freed.saturating_sub(before));
                if arrived < now {
                    break Some(arrived);
                }
            }
            room += topology.depth(previous);
            delay += own_delay;
            before -= 1;
            hops -= u32::from(previous.at != stage.at);
            stage = previous;
            stages.next();
        };
        found.push(Whereabouts { stage, hops, arrived });
    }
    found
}
