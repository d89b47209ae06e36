//! How the buffers of one router take turns on a link.

use std::hint::select_unpredictable;

use super::buffer::{Mode, RouterBuffer};
use crate::engine::time::{NEVER, Tick};

/// The round-robin arbiter of one output. Buffers are named by their place in the router, which follows the
/// order of their colors, and a set of them has a bit for each.
#[derive(Clone, Copy, Debug)]
pub struct Arbiter {
    /// The buffers whose oldest wavelet wants this output.
    pub requests: u32,
    /// Those that want it too, but were refused on the other side.
    pub blocked: u32,
    /// One past the tick in which it was last used.
    pub free_at: Tick,
    /// The buffer that used it last.
    holder: u8,
    /// How many more wavelets the holder may send, if it leaves no gap.
    turn: u8,
    /// For each bank, the buffer whose message is passing, which keeps the bank's other buffers out.
    owners: [u8; 2],
}

impl Default for Arbiter {
    fn default() -> Self {
        Arbiter { requests: 0, blocked: 0, free_at: 0, holder: 31, turn: 0, owners: [Self::NO_OWNER; 2] }
    }
}

impl Arbiter {
    const NO_OWNER: u8 = u8::MAX;

    #[inline(always)]
    fn is_mid_turn(&self, tick: Tick) -> bool {
        (self.turn > 0) & (self.free_at == tick)
    }

    /// Whether a request from `place` would go first in cycle `tick`, whatever other requests come.
    #[inline(always)]
    pub fn is_held_by(&self, place: u8, tick: Tick) -> bool {
        self.is_mid_turn(tick) & (place == self.holder)
    }

    /// The buffer that used it last, and how many more wavelets that may send from cycle `tick`.
    pub fn turn(&self, tick: Tick) -> (u8, u8) {
        (self.holder, if self.is_mid_turn(tick) { self.turn } else { 0 })
    }

    /// Restores a [`turn`](Self::turn). With none left the link is free from tick 0, since at rest the clock may go back before `tick`.
    pub fn set_turn(&mut self, holder: u8, left: u8, tick: Tick) {
        (self.holder, self.turn, self.free_at) = (holder, left, if left > 0 { tick } else { 0 });
    }

    /// Whether no buffer but the one at `place` has a claim on cycle `tick`.
    pub fn is_left_to(&self, place: u8, tick: Tick) -> bool {
        let is_in_other_turn = self.is_mid_turn(tick) && self.holder != place;
        self.requests & !(1 << place) == 0 && !is_in_other_turn && !self.is_reserved()
    }

    /// Hands it to the [express](super::express) buffer at `place` from cycle `tick`, and returns what is left of its turn.
    pub fn reserve(&mut self, place: u8, tick: Tick) -> u8 {
        let (_, left) = self.turn(tick);
        self.withdraw(place);
        self.free_at = NEVER;
        left
    }

    #[inline(always)]
    pub fn is_reserved(&self) -> bool {
        self.free_at == NEVER
    }

    /// Takes it back. That buffer is its `user` if it has sent anything.
    pub fn release(&mut self, user: Option<u8>, left: u8, tick: Tick) {
        self.set_turn(user.unwrap_or(self.holder), left, tick);
    }

    /// The request that goes first in cycle `tick`. There must be one.
    #[inline(always)]
    pub fn first(&self, tick: Tick) -> u8 {
        let from = u32::from(self.holder) + u32::from(!self.is_mid_turn(tick));
        ((self.requests.rotate_right(from).trailing_zeros() + from) % 32) as u8
    }

    /// Gives cycle `tick` to the buffer at `place`. A new turn is `turn` wavelets long.
    #[inline(always)]
    pub fn grant(&mut self, place: u8, tick: Tick, turn: u8) {
        self.count_turn(place, tick, turn);
        self.requests &= !(1 << place);
    }

    /// The same, but leaves its request.
    #[inline(always)]
    pub fn count_turn(&mut self, place: u8, tick: Tick, turn: u8) {
        self.turn = if self.is_held_by(place, tick) { self.turn } else { turn } - 1;
        (self.holder, self.free_at) = (place, tick + 1);
    }

    /// Sets a request aside until [`unblock`](Self::unblock).
    #[inline(always)]
    pub fn block(&mut self, place: u8) {
        self.requests &= !(1 << place);
        self.blocked |= 1 << place;
    }

    /// Adds requests, and says whether there were none before and are some now.
    #[inline(always)]
    pub fn request(&mut self, places: u32) -> bool {
        let was_idle = self.requests == 0;
        self.requests |= places;
        was_idle & (places != 0)
    }

    /// Renews the blocked requests that are `among` these, with the same answer.
    #[inline(always)]
    pub fn unblock(&mut self, among: u32) -> bool {
        let renewed = self.blocked & among;
        self.blocked &= !among;
        self.request(renewed)
    }

    /// Whether another buffer's message holds the output for this buffer's bank.
    #[inline(always)]
    pub fn locks_out(&self, buffer: &RouterBuffer) -> bool {
        buffer.is_at_header() & (self.owners[buffer.bank()] != Self::NO_OWNER)
    }

    /// Locks the output as a header takes it, and unlocks it with the message's last wavelet.
    #[inline(always)]
    pub fn pass_lock(&mut self, buffer: &RouterBuffer) {
        if buffer.mode == Mode::Addressed {
            let is_last = buffer.remaining_after() == 0;
            self.owners[buffer.bank()] = select_unpredictable(is_last, Self::NO_OWNER, buffer.place);
            self.unblock(select_unpredictable(is_last, u32::MAX, 0));
        }
    }

    /// Forgets a request.
    pub fn withdraw(&mut self, place: u8) {
        self.requests &= !(1 << place);
        self.blocked &= !(1 << place);
    }
}
