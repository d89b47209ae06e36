//! The routers that are not inside a plain channel, stepped together one cycle at a time.
//!
//! A cycle costs only what moves in it. Every buffer that is not empty is in exactly one of these states:
//!
//! - Its oldest wavelet is still on its way in, and the buffer is in the `arrivals` calendar.
//! - It requests the links by which that wavelet has yet to leave, and those are listed in `requested`.
//! - It is blocked at a link, and whatever makes room on the other side renews the request.
//!
//! [`step`] holds the rules. It changes nothing that another router could see until the cycle's last phase,
//! so the order in which the lists are worked through has no effect on the result.
//!
//! Buffers that are [self-timed](self_timed) are outside all this, unless their wavelet is for one that is not. So are those in an
//! [express] channel.

mod arbiter;
mod batch;
mod border;
mod buffer;
mod build;
mod express;
mod feeder;
mod handover;
mod inspect;
mod intake;
mod reconfigure;
mod self_timed;
mod step;
mod switch;
mod trace;

use arbiter::Arbiter;
pub use border::{Crossing, Snapshot};
use buffer::RouterBuffer;
pub use build::FabricBuilder;
use feeder::Feeder;
pub use handover::{Outlet, Turn};
pub use intake::{Intake, IntakeId};
pub use reconfigure::{Rewrite, Rewrites, at_load, queue_color};
pub use self_timed::Mover;
use self_timed::Stamps;
pub use switch::Switch;
use tungsten_ir::fabric::{Color, Colors, Coord, Port};
use tungsten_ir::machine::Delays;
use tungsten_ir::{Id, Table, id};

use super::calendar::Calendar;
use super::core::TeardownsId;
use super::net::Net;
use super::prefetch::Extent;
use super::time::{NEVER, Tick, rebase};
use crate::jitter::Jitter;
use crate::wavelet::Command;

id! {
    /// A [`Router`].
    pub RouterId;
    /// A router's buffer for one color.
    pub BufferId;
    /// A [`Feeder`].
    pub FeederId;
}

/// A link out of a router, with the router's first buffer so that stepping it need not look at the router.
#[derive(Clone, Copy, Debug)]
struct Link {
    router: RouterId,
    first: BufferId,
    port: Port,
    /// The place of a buffer that is likely to be its only request, and where the link leads from that. This spares a
    /// [stream](batch::stream) two loads that each depend on the last.
    place: u8,
    to: BufferId,
}

impl Link {
    #[inline(always)]
    fn new(router: RouterId, first: BufferId, port: Port) -> Link {
        Link { router, first, port, place: 0, to: BufferId::new(RouterBuffer::HOST) }
    }
}

/// The arbiters of a router's four links, which share a cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Arbiters([Arbiter; 4]);

/// What a router needs apart from its buffers and its links' arbiters.
#[derive(Clone, Debug)]
struct Router {
    at: Coord,
    /// The colors that have buffers. Those are numbered in the same order, from `first`.
    colors: Colors,
    first: BufferId,
    /// The routers of this partition that its links lead to.
    neighbours: [RouterId; 4],
    first_feeder: FeederId,
    feeders: u8,
    /// Decides between addressed messages for the core. Painted colors do not take turns there, and only
    /// wait in it while their queue is full.
    ramp: Arbiter,
    teardowns: Option<TeardownsId>,
}

impl Router {
    /// Stands for a neighbour that does not exist or is in another partition.
    const NONE: usize = u32::MAX as usize;

    fn buffer(&self, color: Color) -> Option<BufferId> {
        let before = (self.colors.0 & ((1 << color.0) - 1)).count_ones() as usize;
        self.colors.contains(color).then(|| BufferId::new(self.first.index() + before))
    }

    fn buffers(&self) -> impl Iterator<Item = (Color, BufferId)> + use<> {
        self.colors.iter().zip((self.first.index()..).map(BufferId::new))
    }

    fn feeders(&self) -> impl Iterator<Item = FeederId> + use<> {
        (self.first_feeder.index()..).take(self.feeders.into()).map(FeederId::new)
    }
}

/// Something that the routers must do in a later cycle, other than route a wavelet that arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RampEvent {
    /// A feeder has a wavelet for its router.
    Inject(FeederId),
    /// An input queue has room for a buffer's wavelet.
    Deliver(BufferId),
    /// A self-timed wavelet has reached a new window, or its cycle to be stepped.
    Resume(Mover),
    /// The self-timed buffer behind a link admits a wavelet.
    Renew(RouterId, Port),
}

/// The stepped routers of one partition.
#[derive(Clone)]
pub struct Fabric {
    routers: Table<RouterId, Router>,
    arbiters: Table<RouterId, Arbiters>,
    buffers: Table<BufferId, RouterBuffer>,
    switches: Table<BufferId, Switch>,
    /// Empty if no buffer is self-timed.
    stamps: Table<BufferId, Stamps>,
    feeders: Table<FeederId, Feeder>,
    border: border::Border,
    expresses: express::Expresses,
    /// The buffers whose oldest wavelet can leave from a tick on. No delay reaches past its ring.
    arrivals: Calendar<BufferId, 4>,
    /// The links that have requests, and the routers that have addressed wavelets for their cores.
    requested: Vec<Link>,
    requested_ramps: Vec<RouterId>,
    scratch: Scratch,
    batches: batch::Batches,
    has_banks: bool,
    /// The wavelets that a buffer holds.
    depth: u8,
    delays: Delays,
    jitter: Option<Jitter>,
}

/// Lists that are empty between cycles, and are kept for their storage.
#[derive(Clone, Default)]
struct Scratch {
    events: Vec<RampEvent>,
    arrived: Vec<BufferId>,
    deliveries: Vec<BufferId>,
    links: Vec<Link>,
    ramps: Vec<RouterId>,
    /// The buffers whose oldest wavelet has left by all its ports in this cycle.
    finished: Vec<BufferId>,
    /// Those among them whose room is awaited.
    reopened: Vec<BufferId>,
    /// The buffers that were full, and have dropped a wavelet before the last phase.
    drained: Vec<BufferId>,
    /// The commands that have entered buffers in this cycle.
    commands: Vec<(BufferId, Command)>,
}

impl Fabric {
    /// The next tick in which there is something to look at.
    #[inline]
    pub fn due(&self, net: &Net) -> Tick {
        let is_busy =
            !self.requested.is_empty() || !self.requested_ramps.is_empty() || self.expresses.is_any_open();
        if is_busy { self.arrivals.now() } else { self.arrivals.due().min(net.ramps.due()) }
    }

    /// The same, unless that tick is `limit` or later and all that is left is to find wavelets blocked. A run
    /// is at rest as soon as nothing more will move.
    #[inline]
    pub fn outlook(&self, net: &Net, limit: Tick) -> Tick {
        let due = self.due(net);
        if (limit..NEVER).contains(&due) && !self.will_move(net) { NEVER } else { due }
    }

    /// Whether any buffer is self-timed.
    pub fn is_self_timed(&self) -> bool {
        !self.stamps.is_empty()
    }

    /// A router with its buffers, stamps, switches and feeders, in a fabric that is self-timed.
    pub fn extents(&self, id: RouterId) -> [Extent; 5] {
        let router = &self.routers[id];
        let buffers = router.first.index()..router.first.index() + router.colors.0.count_ones() as usize;
        [
            Extent::of(std::slice::from_ref(router)),
            Extent::of(&self.buffers.as_slice()[buffers.clone()]),
            Extent::of(&self.stamps.as_slice()[buffers.clone()]),
            Extent::of(&self.switches.as_slice()[buffers]),
            Extent::of(&self.feeders.as_slice()[router.first_feeder.index()..][..router.feeders.into()]),
        ]
    }

    /// Goes on from `now`, and counts ticks from an origin that is `by` later.
    pub fn shift(&mut self, now: Tick, by: Tick) {
        self.arrivals.shift(now, by);
        if by == 0 {
            return;
        }
        let links = self.arbiters.values_mut().flat_map(|arbiters| &mut arbiters.0);
        let arbiters = links.chain(self.routers.values_mut().map(|router| &mut router.ramp));
        let feeders = self.feeders.values_mut().map(|feeder| &mut feeder.free_at);
        let buffers = self.buffers.values_mut().flat_map(|buffer| &mut buffer.ready);
        arbiters
            .map(|arbiter| &mut arbiter.free_at)
            .chain(feeders)
            .chain(buffers)
            .chain(self.stamps.values_mut().flat_map(Stamps::ticks))
            .for_each(|tick| rebase(tick, by));
        if let Some(jitter) = &mut self.jitter {
            jitter.rebase(by);
        }
    }
}
