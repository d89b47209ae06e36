//! The model's state in the machine's own terms, for [`tungsten_findings`] to explain.

use tungsten_compile::Program;
use tungsten_compile::bytecode::{Queue, Slot, ThreadId};
use tungsten_findings::MachineState;
use tungsten_ir::fabric::{Color, Coord, Port, Ports, Position, Route};
use tungsten_ir::kernel::{Direction, Scalar};
use tungsten_sim::state::{Backlog, Buffer, Event, QueueState, SwitchState, ThreadState};

use super::channel::{Channel, Run};
use super::value::Value;
use super::{Actor, Context, Model, Status};
use crate::slice::Home;

pub(crate) struct Snapshot<'a> {
    model: &'a Model<'a>,
    events: Vec<Event>,
    /// In a program that never rests: the time since which the actors that go on for ever have moved.
    running_since: Option<u32>,
}

impl Model<'_> {
    pub fn snapshot(&self, running_since: Option<u32>) -> Snapshot<'_> {
        let events = self.state.errors.values().chain(self.warnings.values()).cloned().collect();
        Snapshot { model: self, events, running_since }
    }

    pub(super) fn thread_state(&self, cx: &Context) -> ThreadState {
        let thread = &self.state.threads[cx.thread];
        let length = |&slot: &Slot| match cx.slice.homes[usize::from(slot.0)] {
            Home::Constant => (cx.image.memory[usize::from(slot.0)] as i16).max(0) as u32,
            Home::Nowhere => 0,
            Home::Stored(position) => {
                let word = self.state.words[cx.words + usize::from(position)];
                let value = word
                    .as_part()
                    .map_or(Value::Known(word.known().unwrap_or(0).into()), |(term, _)| Value::Term(term));
                self.state.terms.range(value, Scalar::Xp).least.max(0) as u32
            }
        };
        let progress = cx.image.vector_at(thread.pc).map(|vector| {
            let total = vector.lengths.iter().map(length).fold(1, u32::saturating_mul);
            (thread.done, (!vector.endless).then_some(total))
        });
        let waits_for = if let Status::Waiting(need) = thread.status { Some(need) } else { None };
        ThreadState { thread: cx.id, pc: thread.pc, waits_for, progress }
    }
}

impl Snapshot<'_> {
    fn is_running(&self, actor: Actor) -> bool {
        self.running_since.is_some_and(|since| self.model.has_moved(actor, since))
    }
}

impl MachineState for Snapshot<'_> {
    fn program(&self) -> &Program {
        self.model.wiring.program
    }

    fn threads(&self, at: Coord) -> Vec<ThreadState> {
        let model = self.model;
        let Some(pe) = model.wiring.pe(at) else { return Vec::new() };
        model.threads_of(pe).map(|(id, _)| model.thread_state(&model.context(pe, id))).collect()
    }

    fn backlogs(&self) -> Vec<Backlog> {
        let (model, wiring) = (self.model, self.model.wiring);
        let backlog = |((pe, buffer), id)| {
            let ((token, _), channel) = (model.oldest(buffer, id)?, &model.state.channels[id]);
            let unrolled = |run: &Run| std::iter::repeat_n(run.token.wavelet(), run.count as usize);
            let wavelets = match buffer {
                Buffer::Host(..) => wiring.fed(id)[channel.wavelets as usize..].to_vec(),
                _ => model.state.runs.of(channel).flat_map(unrolled).collect(),
            };
            let is_router = matches!(buffer, Buffer::Router(_));
            let pending = if is_router { model.pending(pe, buffer, id, token) } else { Ports::NONE };
            let is_left = !self.is_running(Actor::Move(pe, buffer, Port::Core));
            is_left.then_some(Backlog { at: wiring.coord(pe), buffer, wavelets, pending })
        };
        let mut backlogs: Vec<Backlog> =
            wiring.buffers().zip(model.state.channels.ids()).filter_map(backlog).collect();
        backlogs.sort_unstable_by_key(|backlog| (backlog.at, backlog.buffer));
        backlogs
    }

    fn switch(&self, at: Coord, color: Color) -> Option<SwitchState> {
        let wiring = self.model.wiring;
        let pe = wiring.pe(at).filter(|&pe| wiring.plan(pe).bank(color).is_none())?;
        let switch = self.model.switch(wiring.channel(pe, Buffer::Router(color))?);
        let (painted, torn_down) =
            (wiring.plan(pe).class.route(color), switch.input.torn_down || switch.output.torn_down);
        let (positions, start) =
            (switch.positions[..switch.count().into()].to_vec(), painted.map_or(0, |one| one.route.start));
        let is_blank = painted.is_none() && !torn_down && positions == [Position::default()];
        let route = Route { positions, start, pop: switch.pop, ring: switch.ring };
        let (input, output) = (switch.input.position, switch.output.position);
        (!is_blank).then_some(SwitchState { route, input, output, torn_down })
    }

    fn queue(&self, at: Coord, direction: Direction, queue: Queue) -> Option<QueueState> {
        let buffer = if direction == Direction::In { Buffer::Input(queue) } else { Buffer::Output(queue) };
        let id = self.model.wiring.channel(self.model.wiring.pe(at)?, buffer)?;
        let Channel { color, wavelets, lone_halves, .. } = self.model.state.channels[id];
        Some(QueueState { color, wavelets: wavelets.into(), lone_halves })
    }

    fn events(&self) -> &[Event] {
        &self.events
    }

    fn counts_cycles(&self) -> bool {
        false
    }

    fn is_suspended(&self, at: Coord, thread: ThreadId) -> bool {
        let Some(pe) = self.model.wiring.pe(at) else { return false };
        matches!(self.model.thread(pe, thread).status, Status::Deferred | Status::Faulted)
            || self.is_running(Actor::Thread(pe, thread))
    }
}
