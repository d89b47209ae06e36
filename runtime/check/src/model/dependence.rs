//! Partial-order reduction: which deferred steps must be tried in more than one order.
//!
//! A stubborn set is closed under two rules. With an actor that can move, it has all whose future steps may
//! conflict with that move. With an actor that cannot, it has some of whom one must move first. Whatever the
//! others do, they can then neither disable nor affect its enabled members, so trying only those loses no final
//! state. Where it has one enabled member, that order is forced.

use std::collections::{BTreeMap, BTreeSet};

use tungsten_compile::bytecode::{ThreadId, Threads};
use tungsten_ir::fabric::Port;
use tungsten_sim::state::{Buffer, Need};

use super::channel::ChannelId;
use super::fabric::{Refusal, Target};
use super::{Actor, Claim, Context, Messages, Model, Pe, Stall, Status, Thread, members};
use crate::slice::{Resource, Resources, Step};

impl Model<'_> {
    /// Defers the running thread's step if it conflicts with one that another thread may take.
    pub(super) fn claim(&mut self, cx: &Context, step: &Step) -> Result<(), Stall> {
        if step.claim.is_empty() { Ok(()) } else { self.claim_with(cx, step, Resources::default()) }
    }

    /// The same for a step that touches these `registers`, of all that it might have.
    pub(super) fn claim_with(
        &mut self,
        cx: &Context,
        step: &Step,
        registers: Resources,
    ) -> Result<(), Stall> {
        self.contest(cx, step.claim.without_router().union(registers), registers)
    }

    pub(super) fn contest(
        &mut self,
        cx: &Context,
        with_threads: Resources,
        with_wavelets: Resources,
    ) -> Result<(), Stall> {
        if with_wavelets.is_empty() && !self.has_rival(cx, with_threads) {
            self.grant = None;
            return Ok(());
        }
        self.state.threads[cx.thread].streak = None;
        match self.grant.take() {
            Some(actor) if actor == Actor::Thread(cx.pe, cx.id) => Ok(()),
            _ => Err(Stall::Contested(Claim { with_threads, with_wavelets })),
        }
    }

    pub(super) fn has_rival(&self, cx: &Context, claim: Resources) -> bool {
        cx.image.threads > 1 && !claim.is_empty() && self.rival_threads(cx.pe, cx.id, claim) != 0
    }

    /// The other threads of `pe` that may conflict with `claim` before thread `id` has ended, one bit each.
    fn rival_threads(&self, pe: Pe, id: ThreadId, claim: Resources) -> u32 {
        let threads = self.all_threads(pe);
        let mut rivals = 0;
        let mut behind = 1 << id.0;
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            rivals = 0;
            let mut other = 0;
            while other < threads.len() {
                match threads[other].status {
                    Status::Ended => {}
                    _ if behind >> other & 1 != 0 => {}
                    Status::Waiting(Need::Threads(arms)) if arms.0 & behind != 0 => {
                        (behind, has_grown) = (behind | 1 << other, true)
                    }
                    _ => rivals |= (self.future(pe, &threads[other]).conflicts(claim) as u32) << other,
                }
                other += 1;
            }
            has_grown &= rivals != 0;
        }
        rivals
    }

    fn future(&self, pe: Pe, thread: &Thread) -> Resources {
        match (self.wiring.plan(pe).code, thread.status) {
            (None, _) | (_, Status::Faulted) => Resources::default(),
            (Some((_, slice)), _) => slice.steps[thread.pc].future,
        }
    }

    /// Adds the threads of `pe` whose futures are `wanted`.
    fn add_threads(&self, pe: Pe, actors: &mut Vec<Actor>, wanted: impl Fn(Resources) -> bool) {
        let threads = self.threads_of(pe).filter(|(_, thread)| wanted(self.future(pe, thread)));
        actors.extend(threads.map(|(id, _)| Actor::Thread(pe, id)));
    }

    /// Adds the threads that may change where a buffer's wavelets go, or which it takes.
    fn add_configurers(&self, pe: Pe, buffer: Buffer, port: Option<Port>, actors: &mut Vec<Actor>) {
        if !self.wiring.plan(pe).is_volatile {
            return;
        }
        let recolors = |future: Resources| {
            self.wiring.plan(pe).outputs().any(|queue| future.writes(Resource::OutputColor(queue)))
        };
        self.add_threads(pe, actors, |future| match buffer {
            Buffer::Router(color) => {
                future.writes(Resource::Route(color))
                    || port == Some(Port::Core) && future.writes(Resource::InputColors)
            }
            Buffer::Input(_) => future.writes(Resource::InputColors),
            Buffer::Output(_) => recolors(future),
            Buffer::Host(..) => false,
        });
    }

    /// Those whose future steps may conflict with a move that can be made now.
    pub(super) fn rivals_of_move(
        &self,
        pe: Pe,
        buffer: Buffer,
        id: ChannelId,
        port: Port,
        target: Target,
    ) -> Vec<Actor> {
        let mut rivals = Vec::new();
        self.add_configurers(pe, buffer, Some(port), &mut rivals);
        let Target::Buffer(next, entered, next_id, _) = target else { return rivals };
        self.add_configurers(next, entered, None, &mut rivals);
        let is_header = self.messages == Messages::Interleaved
            && self.state.channels[id].remaining == 0
            && self.wiring.plan(pe).bank(self.color(id)).is_some();
        if is_header || matches!(buffer, Buffer::Output(_)) {
            self.for_each_feeder(next, entered, next_id, |pe, other, port| {
                rivals.extend((other != buffer).then_some(Actor::Move(pe, other, port)))
            });
        }
        rivals
    }

    fn add_feeders(&self, pe: Pe, buffer: Buffer, id: ChannelId, actors: &mut Vec<Actor>) {
        self.for_each_feeder(pe, buffer, id, |pe, buffer, port| actors.push(Actor::Move(pe, buffer, port)));
        self.add_configurers(pe, buffer, None, actors);
        match buffer {
            Buffer::Output(queue) => {
                self.add_threads(pe, actors, |future| future.uses(Resource::Output(queue)))
            }
            // Any output queue may be given this color.
            Buffer::Router(_) if let Some(queue) = self.wiring.plan(pe).outputs().next() => {
                let switch = self.switch(id);
                let takes_from_core = switch.position(switch.input).input == Some(Port::Core);
                if takes_from_core || self.wiring.plan(pe).bank(self.color(id)).is_some() {
                    self.add_configurers(pe, Buffer::Output(queue), None, actors);
                }
            }
            Buffer::Router(_) | Buffer::Input(_) | Buffer::Host(..) => {}
        }
    }

    /// Adds every move by which a buffer could next pass a wavelet on.
    fn add_departures(&self, pe: Pe, buffer: Buffer, actors: &mut Vec<Actor>) {
        let oldest = self.wiring.channel(pe, buffer).and_then(|id| Some((id, self.oldest(buffer, id)?.0)));
        match oldest {
            Some((id, token)) => actors
                .extend(self.pending(pe, buffer, id, token).iter().map(|port| Actor::Move(pe, buffer, port))),
            None => actors.push(Actor::Move(pe, buffer, Port::Core)),
        }
    }

    fn is_enabled(&self, actor: Actor) -> bool {
        match actor {
            Actor::Thread(pe, id) => matches!(self.thread(pe, id).status, Status::Deferred | Status::Ready),
            Actor::Move(pe, buffer, port) => self
                .wiring
                .channel(pe, buffer)
                .is_some_and(|id| self.state.channels[id].deferred.contains(port)),
        }
    }

    /// Adds those whose future steps may conflict with the next step of an enabled actor.
    fn add_rivals(&self, actor: Actor, actors: &mut Vec<Actor>) {
        let Some(claim) = self.state.contested.get(&actor) else { return };
        let (pe, id) = match actor {
            Actor::Thread(pe, id) => (pe, id),
            Actor::Move(pe, buffer, port) => {
                let id = self.wiring.queue(pe, buffer);
                let Some((token, _)) = self.oldest(buffer, id) else { return };
                let (target, _) = self.target(pe, buffer, id, port, token);
                return actors.extend(self.rivals_of_move(pe, buffer, id, port, target));
            }
        };
        let rivals = self.rival_threads(pe, id, claim.with_threads);
        actors.extend(members(Threads(rivals)).map(|id| Actor::Thread(pe, id)));
        let (plan, claim) = (self.wiring.plan(pe), claim.with_wavelets);
        for &buffer in plan.buffers.iter().filter(|_| !claim.is_empty()) {
            let id = self.wiring.queue(pe, buffer);
            let mut arrivals = |pe, buffer, port| actors.push(Actor::Move(pe, buffer, port));
            match buffer {
                Buffer::Router(color) if claim.writes(Resource::Route(color)) => {
                    self.for_each_feeder(pe, buffer, id, arrivals);
                    self.add_departures(pe, buffer, actors);
                }
                Buffer::Input(_) if claim.writes(Resource::InputColors) => {
                    self.for_each_feeder(pe, buffer, id, arrivals)
                }
                Buffer::Output(queue) if claim.writes(Resource::OutputColor(queue)) => {
                    arrivals(pe, buffer, Port::Core)
                }
                Buffer::Router(_) | Buffer::Input(_) | Buffer::Output(_) | Buffer::Host(..) => {}
            }
        }
    }

    /// Adds actors of whom one must move before `actor`, which is not enabled, can. Where it needs several to
    /// move, any of them will do, and one that `is_preferred` is taken.
    fn add_enablers(&self, actor: Actor, actors: &mut Vec<Actor>, is_preferred: impl Fn(Actor) -> bool) {
        let (pe, id) = match actor {
            Actor::Move(pe, buffer, port) => {
                return self.add_enablers_of_move(pe, buffer, port, actors, is_preferred);
            }
            Actor::Thread(pe, id) => (pe, id),
        };
        let Status::Waiting(need) = self.thread(pe, id).status else { return };
        let holder =
            self.state.cores[pe].holder.filter(|&holder| self.thread(pe, holder).status != Status::Ended);
        let holder = holder.map(|holder| Actor::Thread(pe, holder)).filter(|&holder| holder != actor);
        let needs_pipeline = self.future_acquires(pe, id);
        match need {
            _ if needs_pipeline && holder.is_some_and(&is_preferred) => actors.extend(holder),
            Need::Pipeline if holder.is_some() => actors.extend(holder),
            Need::Pipeline | Need::Signal => self.add_threads(pe, actors, |_| true),
            Need::Input(queue) => {
                let buffer = Buffer::Input(queue);
                self.add_feeders(pe, buffer, self.wiring.queue(pe, buffer), actors);
            }
            Need::Output(queue) => actors.push(Actor::Move(pe, Buffer::Output(queue), Port::Core)),
            Need::FifoValue(fifo) => {
                self.add_threads(pe, actors, |future| future.uses(Resource::FifoBack(fifo)))
            }
            Need::FifoRoom(fifo) => {
                self.add_threads(pe, actors, |future| future.uses(Resource::FifoFront(fifo)))
            }
            Need::Threads(arms) => {
                let is_running = |&id: &ThreadId| self.thread(pe, id).status != Status::Ended;
                let arms = || members(arms).filter(is_running).map(|id| Actor::Thread(pe, id));
                actors.extend(arms().find(|&arm| is_preferred(arm)).or(arms().next()));
            }
            Need::Teardown => {
                let buffers = self.wiring.torn_colors.iter().map(Buffer::Router);
                actors.extend(buffers.map(|buffer| Actor::Move(pe, buffer, Port::Core)));
            }
        }
    }

    /// Whether a thread's next instruction takes the pipeline.
    fn future_acquires(&self, pe: Pe, id: ThreadId) -> bool {
        let code = self.wiring.plan(pe).code;
        code.is_some_and(|(_, slice)| slice.steps[self.thread(pe, id).pc].claim.uses(Resource::Pipeline))
    }

    fn add_enablers_of_move(
        &self,
        pe: Pe,
        buffer: Buffer,
        port: Port,
        actors: &mut Vec<Actor>,
        is_preferred: impl Fn(Actor) -> bool,
    ) {
        let Some(id) = self.wiring.channel(pe, buffer) else { return };
        if let Buffer::Input(queue) = buffer {
            return self.add_threads(pe, actors, |future| future.uses(Resource::Input(queue)));
        }
        if self.switch(id).output.torn_down {
            return self.add_configurers(pe, buffer, None, actors);
        }
        let Some((token, _)) = self.oldest(buffer, id) else {
            return self.add_feeders(pe, buffer, id, actors);
        };
        self.add_configurers(pe, buffer, Some(port), actors);
        // A wavelet leaves only when all its ports have taken it.
        let one_departure = |pe, buffer, actors: &mut Vec<Actor>| {
            let mut all = Vec::new();
            self.add_departures(pe, buffer, &mut all);
            actors.extend(all.iter().copied().find(|&one| is_preferred(one)).or(all.first().copied()));
            self.add_configurers(pe, buffer, None, actors);
        };
        if !self.pending(pe, buffer, id, token).contains(port) {
            return one_departure(pe, buffer, actors);
        }
        let (target, entry) = self.target(pe, buffer, id, port, token);
        let Target::Buffer(next, entered, next_id, _) = target else { return };
        match self.room(target, entry, self.color(id), token) {
            Err(Refusal::Closed) => self.add_feeders(next, entered, next_id, actors),
            Err(Refusal::Locked(owner)) => actors.push(Actor::Move(pe, Buffer::Router(owner), port)),
            Err(Refusal::Full) => one_departure(next, entered, actors),
            // The buffer is suspended at its header.
            Err(Refusal::Undecidable) | Ok(_) => actors.push(Actor::Move(pe, buffer, Port::Core)),
        }
    }

    /// The enabled members of a stubborn set around `seed`, which comes first. It stops at `most`.
    pub fn stubborn_set(&mut self, seed: Actor, most: usize) -> Vec<Actor> {
        let (mut members, mut pending, mut enabled) = (BTreeSet::from([seed]), vec![seed], Vec::new());
        let mut next = Vec::new();
        while let Some(actor) = pending.pop().filter(|_| enabled.len() < most) {
            if self.is_enabled(actor) {
                enabled.push(actor);
                self.add_rivals(actor, &mut next);
            } else {
                self.add_enablers(actor, &mut next, |actor| members.contains(&actor));
            }
            pending.extend(next.drain(..).filter(|&actor| members.insert(actor)));
        }
        self.steps += 2 * members.len() as u64;
        enabled
    }

    /// The contested actors that no other can precede in a conflict.
    pub fn forced(&mut self) -> Vec<Actor> {
        let mut forced: Vec<Actor> = self.state.contested.keys().copied().collect();
        forced.retain(|&actor| !self.is_exhausted() && self.stubborn_set(actor, 2).len() == 1);
        forced
    }

    /// The threads that wait for something that a finished program would not, and the buffers that are not empty.
    pub fn blocked(&self) -> impl Iterator<Item = Actor> {
        let is_stuck = |&actor: &Actor| {
            let Actor::Thread(pe, id) = actor else { return false };
            let (cx, thread) = (self.context(pe, id), self.thread(pe, id));
            matches!(thread.status, Status::Waiting(_))
                && tungsten_findings::is_stuck(cx.image, &self.thread_state(&cx))
        };
        let buffers = self.wiring.buffers().filter_map(|(pe, buffer)| {
            let id = self.wiring.channel(pe, buffer)?;
            let port = self.pending(pe, buffer, id, self.oldest(buffer, id)?.0).iter().next()?;
            Some(Actor::Move(pe, buffer, port))
        });
        self.threads().filter(is_stuck).chain(buffers)
    }

    /// Whether some thread or wavelet is blocked for good, whatever is chosen from here on.
    pub fn is_doomed(&mut self) -> bool {
        let blocked: Vec<Actor> = self.blocked().collect();
        let mut waiters: BTreeMap<Actor, Vec<Actor>> =
            blocked.iter().map(|&actor| (actor, Vec::new())).collect();
        let (mut pending, mut may_move, mut next) = (blocked.clone(), Vec::new(), Vec::new());
        while let Some(actor) = pending.pop() {
            // The host may feed more at any time.
            let is_port = matches!(actor, Actor::Move(pe, buffer @ Buffer::Host(..), _)
                if self.wiring.channel(pe, buffer).is_none_or(|id| self.oldest(buffer, id).is_none()));
            if is_port || self.is_enabled(actor) {
                may_move.push(actor);
                continue;
            }
            self.add_enablers(actor, &mut next, |_| false);
            for enabler in next.drain(..) {
                pending.extend((!waiters.contains_key(&enabler)).then_some(enabler));
                waiters.entry(enabler).or_default().push(actor);
            }
        }
        self.steps += 3 * waiters.len() as u64;
        while let Some(actor) = may_move.pop() {
            may_move.extend(waiters.remove(&actor).into_iter().flatten());
        }
        blocked.iter().any(|actor| waiters.contains_key(actor))
    }
}
