//! Time, and what can be known about the future.

use super::scheduler::ActorId;

/// A cycle, counted from an origin that moves up now and then so that timestamps stay small.
pub type Tick = u32;

/// Later than anything that happens.
pub const NEVER: Tick = 1 << 30;

/// `tick` counted from an origin `by` cycles later. The distant past is all alike.
pub fn rebase(tick: &mut Tick, by: Tick) {
    if *tick < NEVER {
        *tick = tick.saturating_sub(by);
    }
}

/// When something will become possible.
#[derive(Clone, Copy, Debug)]
pub enum Readiness {
    /// In this cycle, and from then on.
    At(Tick),
    /// That depends on what another actor has yet to do.
    Unknown(Bound),
}

impl Readiness {
    /// Blocked on this core's own state, so no other actor can unblock it.
    pub const NEVER: Readiness = Readiness::Unknown(Bound { tick: NEVER, peer: ActorId::ABSENT, delay: 0 });

    /// Whether it is known to be possible at `tick`.
    #[inline]
    pub fn is_by(self, tick: Tick) -> bool {
        matches!(self, Readiness::At(from) if from <= tick)
    }

    /// This readiness, but no sooner than `start`.
    #[inline]
    #[must_use]
    pub fn after(self, start: Tick) -> Readiness {
        match self {
            Readiness::At(tick) => Readiness::At(tick.max(start)),
            Readiness::Unknown(bound) => Readiness::Unknown(Bound { tick: bound.tick.max(start), ..bound }),
        }
    }
}

/// A promise: not before `tick`, since it takes `delay` cycles after `peer` acts.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub tick: Tick,
    pub peer: ActorId,
    pub delay: Tick,
}

impl Bound {
    /// What the peer must promise for this bound to reach `tick`.
    #[inline]
    pub fn reaching(self, tick: Tick) -> WakeCondition {
        // The routers keep to GVT, which wakes the actor anyway.
        if matches!(self.peer, ActorId::FABRIC | ActorId::SELF_TIMED) {
            return WakeCondition::NONE;
        }
        WakeCondition { peer: self.peer, horizon: tick.saturating_sub(self.delay) }
    }
}

/// The horizon that a peer must reach for an actor to go on.
#[derive(Clone, Copy, Debug)]
pub struct WakeCondition {
    pub peer: ActorId,
    pub horizon: Tick,
}

impl WakeCondition {
    /// Only a wavelet, a freed place or GVT can help.
    pub const NONE: WakeCondition = WakeCondition { peer: ActorId::UNKNOWN, horizon: NEVER };
}

/// Where an actor stands when it can go no further.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// When it acts next if nothing new reaches it.
    pub due: Tick,
    /// Its promise: whatever reaches it, it does nothing before this.
    pub horizon: Tick,
    /// What would settle its choice at `due`.
    pub condition: WakeCondition,
}

impl Pause {
    /// Nothing to do, ever.
    pub const IDLE: Pause = Pause { due: NEVER, horizon: NEVER, condition: WakeCondition::NONE };

    /// It goes on at `due`, once GVT or the next window gets there.
    #[inline]
    pub fn until(due: Tick) -> Pause {
        Pause { due, horizon: due, condition: WakeCondition::NONE }
    }

    /// It waits for a peer, which cannot help before `horizon`.
    #[inline]
    pub fn asleep(horizon: Tick) -> Pause {
        Pause { horizon, ..Pause::IDLE }
    }

    /// The pause of an actor that waits for two things.
    #[inline]
    #[must_use]
    pub fn and(self, other: Pause) -> Pause {
        let first = if other.due < self.due { other } else { self };
        Pause { horizon: self.horizon.min(other.horizon), ..first }
    }
}
