//! Routers, as nodes that each empty one buffer.

mod contest;
mod link;
mod step;
mod stream;

use std::collections::VecDeque;

pub use link::{Junction, JunctionId};
pub use step::Routing;
use tungsten_ir::fabric::{Color, Coord, Pop, Port, Ports};
use tungsten_ir::id;

use super::agenda::ActorId;
use super::channel::ChannelId;
use super::gate::Switch;
use super::time::Tick;
use crate::state::Buffer;
use crate::wavelet::{Command, Header, Kind, Wavelet};

id! {
    /// A [`Node`].
    pub NodeId;
    /// What the host has fed to one port.
    pub InflowId;
}

/// The wavelets that the host has fed to a port and the fabric has not yet taken.
pub type Inflow = VecDeque<Wavelet>;

/// What lies beyond one of a node's ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlet {
    /// Nothing that would ever accept its wavelets.
    Nowhere,
    /// The host, which accepts everything.
    Host,
    /// A buffer or a queue; and whether it is of the partner color.
    Channel(ChannelId, bool),
}

/// What kind of buffer a node empties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A painted color's.
    Painted,
    /// One of a bank's, with the way and the remaining length of the message that is passing.
    Addressed { heading: Port, remaining: u8, misdelivered: bool },
    /// An output queue, and how many of its core's come before it. Its one port is `Core`.
    Ramp { siblings: u8 },
    /// A host port. Its one port leads into the layout.
    Inlet(InflowId),
}

/// Moves wavelets from one buffer to the next ones.
#[derive(Clone, Debug)]
pub struct Node {
    pub actor: ActorId,
    pub at: Coord,
    pub buffer: Buffer,
    pub color: Color,
    pub role: Role,
    pub input: ChannelId,
    pub outlets: [Outlet; 5],
    /// The output switch.
    pub switch: Switch<Ports>,
    pub pop: Pop,
    /// The state that it shares with the rest of its router, if any.
    pub junction: Option<JunctionId>,
    /// The ports on which it has rivals.
    pub contested: Ports,
    /// Whether its kernel may rewrite it, so that it does not act ahead of the floor.
    pub volatile: bool,
    /// The ports by which the oldest wavelet has left already.
    pub served: Ports,
    /// When it last did so.
    pub served_at: Tick,
    /// The oldest wavelet does not leave before this.
    pub free_at: Tick,
}

impl Node {
    /// The ports by which `head`, the oldest wavelet, has yet to leave.
    #[inline(always)]
    pub fn pending(&self, head: Wavelet) -> Ports {
        let wanted = match self.role {
            Role::Painted if head.skips_core() => self.switch.current().without(Port::Core),
            Role::Addressed { remaining: 0, .. } => Ports::NONE.with(Header(head.data).heading(self.at)),
            Role::Addressed { heading, .. } => Ports::NONE.with(heading),
            _ => self.switch.current(),
        };
        Ports::from_bits(wanted.bits() & !self.served.bits())
    }

    /// Where the next wavelet will probably go, without looking at it.
    #[inline(always)]
    pub fn likely_ports(&self) -> Ports {
        if let Role::Addressed { heading, .. } = self.role {
            Ports::NONE.with(heading)
        } else {
            self.switch.current()
        }
    }

    /// `head` as the next router gets it.
    #[inline(always)]
    fn forwarded(&self, head: Wavelet) -> Wavelet {
        if head.kind != Kind::Control {
            return head;
        }
        let pops = match (self.pop, head.command()) {
            (Pop::Never, _) | (_, Command::Reset | Command::Teardown) => false,
            (Pop::Always, _) => true,
            (_, Command::Advance) => self.switch.can_advance(),
            (pop, Command::Nothing) => pop == Pop::AdvanceOrNop,
        };
        if pops { head.popped() } else { head }
    }
}
