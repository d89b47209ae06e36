//! Moves wavelets from buffer to buffer.

use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::Filter;
use tungsten_ir::fabric::{Color, Port, Ports};
use tungsten_ir::machine::registers::Register;
use tungsten_sim::state::{Buffer, Event, EventKind, Fault, Need};
use tungsten_sim::{Buffering, Command, Header, Kind, queue_color};

use super::channel::{ChannelId, Token};
use super::value::Word;
use super::{Actor, Claim, Messages, Model, Obstacle, Pe};

/// Where a port leads.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Nowhere,
    /// The host, or the floor of a router that drops the wavelet.
    Sink,
    /// A buffer, and whether it is of the partner color.
    Buffer(Pe, Buffer, ChannelId, bool),
}

/// Why a buffer takes no wavelet.
pub(super) enum Refusal {
    /// Its switch is turned away, or torn down.
    Closed,
    /// The message of this buffer is entering it.
    Locked(Color),
    Full,
    /// Its filter would have to read a value that is not known.
    Undecidable,
}

/// A filter, and what it remembers.
#[derive(Clone, Copy)]
pub(super) struct FilterState {
    filter: Filter,
    /// The halves counted in this period.
    pub count: u64,
    /// A half that waits for the rest of its 32 bits.
    pub held: Option<Word>,
}

impl FilterState {
    pub fn new(filter: Filter) -> Self {
        let start = if let Filter::Counter { start, .. } = filter { start } else { 0 };
        FilterState { filter, count: 2 * u64::from(start), held: None }
    }

    /// Lets `token` arrive, and returns what passes; or nothing at all if that is not known.
    fn sift(&mut self, token: Token) -> Option<Option<Token>> {
        let is_half = token.kind == Kind::Half;
        match self.filter {
            _ if token.kind == Kind::Control => Some(Some(token)),
            Filter::Counter { period, passes, .. } => {
                let (period, count) = (2 * u64::from(period.max(1)), self.count);
                let passes = |half: u64| (count + half) % period < 2 * u64::from(passes);
                let half = |low| Some(Token { low, high: Word::ZERO, kind: Kind::Half, ..token });
                self.count = (count + u64::from(token.halves())) % period;
                Some(match (passes(0), !is_half && passes(1)) {
                    (true, true) => Some(token),
                    (true, false) => half(token.low),
                    (false, true) => half(token.high),
                    (false, false) => None,
                })
            }
            Filter::Range { shift, bits, min, max } => {
                let whole = match self.held.take() {
                    None if is_half => {
                        self.held = Some(token.low);
                        return Some(None);
                    }
                    None => token,
                    Some(low) => {
                        self.held = (!is_half).then_some(token.high);
                        Token { low, high: token.low, kind: Kind::Pair, ..token }
                    }
                };
                let low = if shift < 16 { whole.low.known()? } else { 0 };
                let high = if shift + bits > 16 { whole.high.known()? } else { 0 };
                let field = (u64::from(low) | u64::from(high) << 16) >> shift & ((1 << bits) - 1);
                Some((min..max).contains(&(field as u32)).then_some(whole))
            }
        }
    }
}

impl Model<'_> {
    /// The wavelets that a buffer holds.
    #[inline(always)]
    pub(super) fn depth(&self, pe: Pe, buffer: Buffer) -> u32 {
        match self.buffering {
            Buffering::Minimal => 1,
            Buffering::Real => self.wiring.depth(pe, buffer),
        }
    }

    #[inline(always)]
    pub(super) fn color(&self, id: ChannelId) -> Color {
        self.state.channels[id].color
    }

    pub fn color_of(&self, pe: Pe, buffer: Buffer) -> Option<Color> {
        Some(self.color(self.wiring.channel(pe, buffer)?))
    }

    /// The oldest wavelet of a buffer, and how many like it follow.
    pub(super) fn oldest(&self, buffer: Buffer, id: ChannelId) -> Option<(Token, u32)> {
        let channel = &self.state.channels[id];
        let Buffer::Host(..) = buffer else { return self.state.runs.oldest(channel) };
        self.wiring.fed(id).get(channel.wavelets as usize).map(|&wavelet| (Token::of(wavelet), 1))
    }

    /// The ports by which `token`, the oldest wavelet, has yet to leave. Dropping it counts as a move to `Core`.
    pub(super) fn pending(&self, pe: Pe, buffer: Buffer, id: ChannelId, token: Token) -> Ports {
        let channel = &self.state.channels[id];
        let wanted = match buffer {
            Buffer::Router(color) if self.wiring.plan(pe).bank(color).is_none() => self.outputs(id, token),
            Buffer::Router(_) if channel.remaining == 0 => {
                Ports::NONE.with(Header(token.wavelet().data).heading(self.wiring.coord(pe)))
            }
            Buffer::Router(_) => Ports::NONE.with(channel.heading),
            Buffer::Host(..) | Buffer::Output(_) | Buffer::Input(_) => Ports::NONE,
        };
        let is_dropped = wanted.is_empty() && channel.served.is_empty();
        let wanted = if is_dropped { Ports::NONE.with(Port::Core) } else { wanted };
        Ports::from_bits(wanted.bits() & !channel.served.bits())
    }

    fn outputs(&self, id: ChannelId, token: Token) -> Ports {
        let switch = self.switch(id);
        let outputs = switch.position(switch.output).outputs;
        let skips_core = matches!(token.kind, Kind::Control) && token.wavelet().skips_core();
        if skips_core { outputs.without(Port::Core) } else { outputs }
    }

    /// Where `token` goes when it leaves a buffer by `port`, and the port by which it enters there.
    pub(super) fn target(
        &self,
        pe: Pe,
        buffer: Buffer,
        id: ChannelId,
        port: Port,
        token: Token,
    ) -> (Target, Port) {
        let (wiring, color) = (self.wiring, self.color(id));
        let at = |pe, buffer, swaps| match wiring.channel(pe, buffer) {
            Some(id) => Target::Buffer(pe, buffer, id, swaps),
            None => Target::Nowhere,
        };
        let entering = |pe: Pe, port: Port| match wiring.plan(pe).entered.get(color.0 as usize) {
            Some(ports) if let Some(own) = ports[port as usize] => {
                at(pe, Buffer::Router(own), own.0 != color.0)
            }
            _ => Target::Nowhere,
        };
        let bank = wiring.plan(pe).bank(color);
        let target = match (buffer, bank) {
            (Buffer::Host(side, _), _) => {
                let swaps = wiring.plan(pe).entered[usize::from(color.0)][side as usize] != Some(color);
                return (at(pe, Buffer::Router(color), swaps), side);
            }
            (Buffer::Output(_), _) => entering(pe, Port::Core),
            (Buffer::Input(_), _) => Target::Nowhere,
            (Buffer::Router(_), None) if !self.outputs(id, token).contains(port) => Target::Sink,
            (Buffer::Router(_), _) if matches!(port, Port::Core) => {
                let queue = self.input_queue_of(pe, bank.map_or(color, |bank| bank.color(Port::Core)));
                queue.map_or(Target::Nowhere, |queue| at(pe, Buffer::Input(queue), false))
            }
            (Buffer::Router(_), None) => {
                wiring.neighbour(pe, port).map_or(Target::Sink, |next| entering(next, port.opposite()))
            }
            (Buffer::Router(_), Some(bank)) => match wiring.neighbour(pe, port) {
                Some(next) if wiring.plan(next).bank(color) == Some(bank) => {
                    at(next, Buffer::Router(bank.color(port.opposite())), false)
                }
                _ => Target::Nowhere,
            },
        };
        (target, port.opposite())
    }

    /// The lowest input queue that names `color`.
    pub(super) fn input_queue_of(&self, pe: Pe, color: Color) -> Option<Queue> {
        let plan = self.wiring.plan(pe);
        if !plan.is_volatile {
            return plan.queues.get(color.0 as usize).copied().flatten();
        }
        plan.inputs().find(|&queue| self.color(self.wiring.queue(pe, Buffer::Input(queue))) == color)
    }

    /// How many of `token`, coming by `entry` from a buffer of `color`, would be taken now.
    pub(super) fn room(
        &self,
        target: Target,
        entry: Port,
        color: Color,
        token: Token,
    ) -> Result<u32, Refusal> {
        let (pe, buffer, id, swaps) = match target {
            Target::Nowhere => return Err(Refusal::Closed),
            Target::Sink => return Ok(u32::MAX),
            Target::Buffer(pe, buffer, id, swaps) => (pe, buffer, id, swaps),
        };
        let (channel, depth) = (&self.state.channels[id], self.depth(pe, buffer));
        if let Some(owner) = channel.owner
            && owner != color
        {
            return Err(Refusal::Locked(owner));
        }
        let room = match buffer {
            Buffer::Router(own) => {
                let (switch, side) = (self.switch(id), self.switch(id).input);
                let position = switch.position(side);
                let is_open = !side.torn_down && position.input == Some(entry) && position.swaps == swaps;
                if !is_open && self.wiring.plan(pe).bank(own).is_none() {
                    return Err(Refusal::Closed);
                }
                if let Kind::Flip = token.kind { 1 } else { depth - channel.len as u32 }
            }
            _ => {
                let room = |token: Token| (2 * depth).saturating_sub(channel.halves as u32) / token.halves();
                match self.state.filters.get(&id).copied() {
                    Some(mut filter) => {
                        filter.sift(token).ok_or(Refusal::Undecidable)?.map_or(1, room).min(1)
                    }
                    None => room(token),
                }
            }
        };
        if room > 0 { Ok(room) } else { Err(Refusal::Full) }
    }

    /// Moves a buffer's wavelets on for as long as there is room and no choice.
    pub(super) fn run_buffer(&mut self, pe: Pe, buffer: Buffer, id: ChannelId) {
        self.state.channels[id].is_scheduled = false;
        let color = self.color(id);
        let is_on_bank = self.wiring.plan(pe).bank(color).is_some();
        let is_addressed = is_on_bank && matches!(buffer, Buffer::Router(_));
        while let Some((token, run)) = self.oldest(buffer, id) {
            let channel = self.state.channels[id];
            if self.switch(id).output.torn_down || self.is_exhausted() {
                return;
            }
            if is_on_bank && self.messages == Messages::Counted {
                return self.defer(Actor::Move(pe, buffer, Port::Core), id, |state, actor| {
                    _ = state.sending.insert(actor)
                });
            }
            if is_addressed && channel.remaining == 0 && !self.check_header(pe, color, id, token) {
                return;
            }
            // A whole run moves at once only if every output takes it at once.
            let is_plain = channel.served.is_empty()
                && !is_addressed
                && !matches!(token.kind, Kind::Control | Kind::Flip);
            let (mut count, mut is_complete) = (if is_plain { run } else { 1 }, true);
            let (mut moves, mut len) = ([(Port::Core, Target::Nowhere); 5], 0);
            for port in self.pending(pe, buffer, id, token).iter() {
                match self.clearance(pe, buffer, id, port, token) {
                    Some((target, room)) => {
                        (moves[len], len, count) = ((port, target), len + 1, count.min(room))
                    }
                    None => (is_complete, count) = (false, 1),
                }
            }
            for &(port, target) in &moves[..len] {
                self.pass(id, (port, target), is_addressed.then_some(color), token, count);
            }
            if !is_complete {
                return;
            }
            self.retire(pe, buffer, id, token, count);
        }
    }

    /// Where the oldest wavelet may go now through `port`, and how many like it.
    fn clearance(
        &mut self,
        pe: Pe,
        buffer: Buffer,
        id: ChannelId,
        port: Port,
        token: Token,
    ) -> Option<(Target, u32)> {
        if self.state.channels[id].deferred.contains(port) {
            return None;
        }
        let (actor, color) = (Actor::Move(pe, buffer, port), self.color(id));
        let (target, entry) = self.target(pe, buffer, id, port, token);
        let is_addressed = matches!(buffer, Buffer::Router(_)) && self.wiring.plan(pe).bank(color).is_some();
        if let (true, Messages::Exclusive, Target::Buffer(.., next, _)) =
            (is_addressed, self.messages, target)
        {
            self.is_refuted |= *self.feeders.entry(next).or_insert(color) != color;
        }
        let is_popped = matches!(token.kind, Kind::Control) && self.pops(id, port, token);
        let room = match self.room(target, entry, color, token) {
            Err(Refusal::Undecidable) => {
                return self.suspend(actor, id, "a value that a filter tests", token);
            }
            Ok(_) if is_popped && token.data().is_none() => {
                return self.suspend(actor, id, "a control wavelet", token);
            }
            Err(Refusal::Full) if let Target::Buffer(.., next, _) = target => {
                self.state.channels[next].is_awaited = true;
                return None;
            }
            result => result.ok()?,
        };
        if self.grant == Some(actor) {
            self.grant = None;
            return Some((target, 1));
        }
        let is_volatile = |pe| self.wiring.plan(pe).is_volatile;
        let may_have_rivals = is_addressed
            || is_volatile(pe)
            || matches!(target, Target::Buffer(next, ..) if is_volatile(next));
        if may_have_rivals && !self.rivals_of_move(pe, buffer, id, port, target).is_empty() {
            self.defer(actor, id, |state, actor| _ = state.contested.insert(actor, Claim::default()));
            return None;
        }
        Some((target, room))
    }

    fn pops(&self, id: ChannelId, port: Port, token: Token) -> bool {
        port != Port::Core && self.switch(id).forwarded(token.wavelet()) != token.wavelet()
    }

    fn defer(&mut self, actor: Actor, id: ChannelId, list: impl FnOnce(&mut super::State, Actor)) {
        let Actor::Move(.., port) = actor else { return };
        self.state.channels[id].deferred = self.state.channels[id].deferred.with(port);
        list(&mut self.state, actor);
    }

    fn suspend<T>(&mut self, actor: Actor, id: ChannelId, role: &'static str, token: Token) -> Option<T> {
        let term = token.low.as_part().or(token.high.as_part());
        let history = term.map(|(term, _)| self.state.terms.history(term).clone());
        self.defer(actor, id, |state, actor| state.suspended.push((actor, Obstacle { role, history })));
        None
    }

    /// Whether a header can be obeyed.
    fn check_header(&mut self, pe: Pe, color: Color, id: ChannelId, token: Token) -> bool {
        match token.data().map(Header) {
            Some(header) if header.is_long() => {
                self.note_in_router(pe, EventKind::Fault(Fault::LongHeader(color, header)));
                self.change_switch(id, |switch| switch.output.torn_down = true);
            }
            Some(_) => return true,
            None if !self.state.channels[id].deferred.is_empty() => {}
            None => {
                let actor = Actor::Move(pe, Buffer::Router(color), Port::Core);
                self.suspend::<()>(actor, id, "the header of a message", token);
            }
        }
        false
    }

    fn note_in_router(&mut self, pe: Pe, what: EventKind) {
        let at = self.wiring.coord(pe);
        self.state.errors.entry((at, None)).or_insert(Event { cycle: 0, at, pc: None, what });
    }

    /// Gives `count` of `token` to the target of one port. `addressed` is the color of a bank's buffer.
    fn pass(
        &mut self,
        from: ChannelId,
        (port, target): (Port, Target),
        addressed: Option<Color>,
        mut token: Token,
        count: u32,
    ) {
        self.steps += 1;
        self.state.progress += 1;
        self.channel_stamps[from] = self.time;
        self.state.channels[from].served = self.state.channels[from].served.with(port);
        let Target::Buffer(pe, buffer, id, _) = target else { return };
        let mut command = if let Kind::Flip = token.kind { Command::Advance } else { Command::Nothing };
        if let Kind::Control = token.kind {
            if self.pops(from, port, token) {
                token = Token { knowledge: token.knowledge, ..Token::of(token.wavelet().popped()) };
            }
            command = token.wavelet().command();
        }
        let remaining = self.state.channels[from].remaining;
        let channel = &mut self.state.channels[id];
        let mut has_reopened = false;
        if let Some(color) = addressed {
            let follows = if remaining == 0 { Header(token.wavelet().data).length() } else { remaining - 1 };
            (channel.owner, has_reopened) = ((follows > 0).then_some(color), follows == 0);
        } else if let (Buffer::Router(_), false) = (buffer, matches!(command, Command::Nothing)) {
            self.change_switch(id, |switch| switch.input = switch.obeying(switch.input, command));
            has_reopened = true;
        }
        let passed = match self.state.filters.get_mut(&id) {
            Some(filter) => filter.sift(token).flatten(),
            None => (!matches!(token.kind, Kind::Flip)).then_some(token),
        };
        if let Some(token) = passed {
            self.state.runs.push(&mut self.state.channels[id], token, count);
            match buffer {
                Buffer::Input(queue) => self.wake(pe, Need::Input(queue)),
                _ => self.schedule_channel(pe, buffer, id),
            }
        }
        if has_reopened {
            if let Buffer::Router(color) = buffer {
                self.watch_border(pe, color);
            }
            self.wake_feeders(pe, buffer, id);
        }
    }

    /// Drops wavelets that every output has.
    pub(super) fn retire(&mut self, pe: Pe, buffer: Buffer, id: ChannelId, token: Token, count: u32) {
        self.channel_stamps[id] = self.time;
        let channel = &mut self.state.channels[id];
        channel.served = Ports::NONE;
        self.state.runs.pop(channel, count);
        match buffer {
            Buffer::Host(..) => channel.wavelets += count,
            Buffer::Router(color) if self.wiring.plan(pe).bank(color).is_some() => {
                let (header, at) = (Header(token.wavelet().data), self.wiring.coord(pe));
                if channel.remaining > 0 {
                    channel.remaining -= 1;
                } else {
                    (channel.heading, channel.remaining) = (header.heading(at), header.length());
                    if channel.heading == Port::Core && header.destination() != at {
                        self.note_in_router(pe, EventKind::Misdelivered(color, header));
                    }
                }
            }
            Buffer::Router(_) if matches!(token.kind, Kind::Control) => {
                let command = token.wavelet().command();
                self.change_switch(id, |switch| switch.output = switch.obeying(switch.output, command));
                let has_handler =
                    self.wiring.plan(pe).code.is_some_and(|(image, _)| image.teardown.is_some());
                if command == Command::Teardown && has_handler {
                    self.state.cores[pe].teardowns = self.state.cores[pe].teardowns.saturating_add(1);
                    self.wake(pe, Need::Teardown);
                }
            }
            Buffer::Router(_) | Buffer::Output(_) | Buffer::Input(_) => {}
        }
        self.make_room(pe, buffer, id);
    }

    /// Wakes whoever waits for the room that a buffer has just gained.
    pub(super) fn make_room(&mut self, pe: Pe, buffer: Buffer, id: ChannelId) {
        if let Buffer::Output(queue) = buffer {
            self.wake(pe, Need::Output(queue));
        } else if std::mem::take(&mut self.state.channels[id].is_awaited) {
            self.wake_feeders(pe, buffer, id);
        }
    }

    /// Shows `each` the buffers that could pass a wavelet to this one as its switch stands, with their ports.
    pub(super) fn for_each_feeder(
        &self,
        pe: Pe,
        buffer: Buffer,
        id: ChannelId,
        mut each: impl FnMut(Pe, Buffer, Port),
    ) {
        let (plan, color) = (self.wiring.plan(pe), self.color(id));
        let switch = self.switch(id);
        let (entry, arriving) = match (buffer, plan.bank(color)) {
            (Buffer::Host(..) | Buffer::Output(_), _) => return,
            (Buffer::Input(_), None) => return each(pe, Buffer::Router(color), Port::Core),
            (Buffer::Input(_), Some(bank)) => {
                return Port::ALL
                    .into_iter()
                    .for_each(|from| each(pe, Buffer::Router(bank.color(from)), Port::Core));
            }
            (Buffer::Router(_), Some(bank)) => {
                let entry = Port::LINKS.into_iter().find(|&port| bank.color(port) == color);
                if let Some((entry, before)) =
                    entry.and_then(|entry| Some((entry, self.wiring.neighbour(pe, entry)?)))
                {
                    // A message travels along its row first, and never turns back.
                    let is_vertical = |port| matches!(port, Port::Up | Port::Down);
                    let turns =
                        |&from: &Port| from != entry.opposite() && (is_vertical(entry) || !is_vertical(from));
                    let all = Port::ALL.into_iter().filter(turns);
                    return all
                        .for_each(|from| each(before, Buffer::Router(bank.color(from)), entry.opposite()));
                }
                (entry.is_none().then_some(Port::Core), color)
            }
            (Buffer::Router(_), None) => {
                let position = switch.position(switch.input);
                (if switch.input.torn_down { None } else { position.input }, position.arriving(color))
            }
        };
        match entry {
            None => {}
            Some(Port::Core) => {
                let queues = plan.outputs().map(Buffer::Output);
                let own = queues.filter(|&queue| self.color(self.wiring.queue(pe, queue)) == arriving);
                own.for_each(|queue| each(pe, queue, Port::Core));
            }
            Some(side) => match self.wiring.neighbour(pe, side) {
                Some(before) => each(before, Buffer::Router(arriving), side.opposite()),
                None => each(pe, Buffer::Host(side, color), Port::Core),
            },
        }
    }

    /// Wakes the buffers that may have waited for this one to take a wavelet.
    fn wake_feeders(&mut self, pe: Pe, buffer: Buffer, id: ChannelId) {
        let (mut feeders, mut len) = ([(pe, buffer); 8], 0);
        self.for_each_feeder(pe, buffer, id, |pe, buffer, _| (feeders[len], len) = ((pe, buffer), len + 1));
        while len > 0 {
            len -= 1;
            self.schedule_buffer(feeders[len].0, feeders[len].1);
        }
    }

    /// The buffer that a register configures, if the PE has it.
    pub(super) fn configured(&self, pe: Pe, register: Register) -> Option<(Buffer, ChannelId)> {
        let buffer = match register {
            Register::InputQueue(queue) => Buffer::Input(Queue(queue)),
            Register::OutputQueue(queue) => Buffer::Output(Queue(queue)),
            _ => {
                Buffer::Router(register.color().filter(|&color| self.wiring.plan(pe).bank(color).is_none())?)
            }
        };
        Some((buffer, self.wiring.channel(pe, buffer)?))
    }

    /// Writes one of a router's registers.
    pub(super) fn configure(&mut self, pe: Pe, register: Register, value: u16) {
        let Some((buffer, id)) = self.configured(pe, register) else { return };
        if let Buffer::Router(color) = buffer {
            self.state.channels[id].route = self.routes.id(self.route(id).rewritten(register, value));
            self.watch_border(pe, color);
        } else {
            let channel = &mut self.state.channels[id];
            (channel.register, channel.color) = (value, queue_color(register, value));
        }
        if let Buffer::Input(_) = buffer {
            Color::all().for_each(|color| self.schedule_buffer(pe, Buffer::Router(color)));
        } else {
            self.schedule_channel(pe, buffer, id);
            self.wake_feeders(pe, buffer, id);
        }
    }
}
