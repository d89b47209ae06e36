//! How the colors of one router take turns on its links.

use std::collections::VecDeque;

use tungsten_ir::fabric::{Color, Colors, Port};
use tungsten_ir::{Id, id};

use super::NodeId;
use crate::engine::agenda::ActorId;
use crate::engine::time::{NEVER, Tick, rebase};

id! {
    /// A [`Junction`].
    pub JunctionId;
}

/// One output of a router.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The colors that may want it.
    pub users: Colors,
    /// It carries nothing before this.
    pub free_at: Tick,
    /// The color that used it last.
    holder: Color,
    /// How many more wavelets the holder may send, if it leaves no gap.
    turn: u8,
}

impl Link {
    /// Where `color` stands in the queue for cycle `tick`; the lowest goes first.
    #[inline(always)]
    pub fn rank(&self, color: Color, tick: Tick) -> u8 {
        match color.0.wrapping_sub(self.holder.0) % 32 {
            0 if self.turn == 0 || tick != self.free_at => 32,
            distance => distance,
        }
    }

    /// Gives cycle `tick` to `color`, whose turn is `turn` wavelets long.
    #[inline(always)]
    pub fn grant(&mut self, color: Color, tick: Tick, turn: u8) {
        self.turn = if self.rank(color, tick) == 0 { self.turn } else { turn } - 1;
        self.holder = color;
        self.free_at = tick + 1;
    }
}

/// What the nodes of one router share.
#[derive(Clone, Debug)]
pub struct Junction {
    pub links: [Link; 5],
    /// The colors that have nodes.
    colors: Colors,
    /// The first of those nodes. The others follow it, in order.
    first: NodeId,
    first_actor: ActorId,
    /// What a kernel that rewrites or watches this router can learn of it.
    pub teardowns: Option<Box<Teardowns>>,
}

/// The teardown wavelets that have crossed a router.
#[derive(Clone, Debug)]
pub struct Teardowns {
    pub core: ActorId,
    /// When the handler may start, for each that it has not handled. Without a handler, none are kept.
    pub unhandled: Option<VecDeque<Tick>>,
    /// From when each color has been stopped, by the last one on it.
    pub stopped: [Tick; Color::COUNT],
}

impl Junction {
    pub fn new(users: [Colors; 5], colors: Colors, first: NodeId, first_actor: ActorId) -> Junction {
        let link = |users| Link { users, free_at: 0, holder: Color(31), turn: 0 };
        Junction { links: users.map(link), colors, first, first_actor, teardowns: None }
    }

    /// Keeps a record of teardowns for `core`.
    pub fn watch(&mut self, core: ActorId, has_handler: bool) {
        let unhandled = has_handler.then(VecDeque::new);
        self.teardowns = Some(Box::new(Teardowns { core, unhandled, stopped: [NEVER; Color::COUNT] }));
    }

    /// The node of `color`, and its actor.
    #[inline(always)]
    pub fn node(&self, color: Color) -> (NodeId, ActorId) {
        let before = (self.colors.0 & ((1 << color.0) - 1)).count_ones() as usize;
        (NodeId::new(self.first.index() + before), ActorId::new(self.first_actor.index() + before))
    }

    /// The colors other than `color` that may want `port`.
    #[inline(always)]
    pub fn rivals(&self, port: Port, color: Color) -> impl Iterator<Item = Color> + use<> {
        let mut bits = self.links[port as usize].users.0 & !(1 << color.0);
        std::iter::from_fn(move || {
            let rival = (bits != 0).then(|| Color(bits.trailing_zeros() as u8))?;
            bits &= bits - 1;
            Some(rival)
        })
    }

    /// Moves the origin of time.
    pub fn rebase(&mut self, by: Tick) {
        self.links.iter_mut().for_each(|link| rebase(&mut link.free_at, by));
        if let Some(Teardowns { unhandled, stopped, .. }) = self.teardowns.as_deref_mut() {
            unhandled.iter_mut().flatten().chain(stopped).for_each(|tick| rebase(tick, by));
        }
    }
}
