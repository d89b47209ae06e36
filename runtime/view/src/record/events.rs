//! Turns the simulator's trace of the followed PEs into events in order of time.
//!
//! The trace is ordered only within each core and buffer, so events are held until the simulator has caught
//! up with their cycle. They are then sorted, and those that change no state are dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::bytecode::{Op, Pc, ThreadId};
use tungsten_compile::program::{Bounds, ImageId, Program};
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_sim::state::{Buffer, Need};
use tungsten_sim::trace::TraceEvent;
use tungsten_sim::{Header, Wavelet};

use super::counters::Cause;
use crate::lines::{LineId, Lines};

/// The most PEs times cycles whose events wait to be put in order.
const MOST_UNSORTED: u64 = 1 << 18;

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadStatus {
    Running,
    Sending,
    Receiving,
    /// It waits for another thread of its PE.
    Blocked,
    /// It could run, but another thread has the core.
    Ready,
    Ended,
}

impl ThreadStatus {
    pub fn name(self) -> &'static str {
        match self {
            ThreadStatus::Running => "running",
            ThreadStatus::Sending => "sending",
            ThreadStatus::Receiving => "receiving",
            ThreadStatus::Blocked => "blocked",
            ThreadStatus::Ready => "ready",
            ThreadStatus::Ended => "ended",
        }
    }

    pub fn waiting_for(need: Need) -> ThreadStatus {
        match Cause::of(need) {
            Some(Cause::Sending) => ThreadStatus::Sending,
            Some(_) => ThreadStatus::Receiving,
            None => ThreadStatus::Blocked,
        }
    }
}

/// A state that holds from the event's cycle on, or a wavelet's move in that cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Thread { thread: ThreadId, status: ThreadStatus, line: LineId },
    Fill { buffer: Buffer, wavelets: i32 },
    Switch { color: Color, is_input: bool, position: u8 },
    Move(Move),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub color: Color,
    /// The port by which the wavelet leaves the router, or none if it enters the router from the core.
    pub port: Option<Port>,
    /// The buffer that it enters, unless something consumes it. Across a link, that is the neighbour's.
    pub into: Option<Buffer>,
    pub wavelet: Wavelet,
    /// Whether it starts an addressed message.
    pub is_header: bool,
}

/// The thread, buffer or switch whose state an event changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Thread(ThreadId),
    Buffer(Buffer),
    Switch(Color, bool),
}

impl EventKind {
    fn subject(self) -> Option<Subject> {
        match self {
            EventKind::Thread { thread, .. } => Some(Subject::Thread(thread)),
            EventKind::Fill { buffer, .. } => Some(Subject::Buffer(buffer)),
            EventKind::Switch { color, is_input, .. } => Some(Subject::Switch(color, is_input)),
            EventKind::Move(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub cycle: u64,
    pub at: Coord,
    pub kind: EventKind,
}

/// A subject's latest state, and the last one that was emitted.
struct State {
    latest: EventKind,
    emitted: Option<EventKind>,
}

pub struct Recorder {
    program: Arc<Program>,
    lines: Arc<Lines>,
    area: Bounds,
    pub window: Range<u64>,
    /// Events that are not yet in order. Here a fill counts the wavelets added, not the total.
    unsorted: Vec<Event>,
    states: BTreeMap<(Coord, Subject), State>,
    /// The threads that a fork has started, and that have not ended.
    forked: BTreeSet<(Coord, ThreadId)>,
    /// For each buffer that carries addressed messages, the wavelets still to leave of the current one.
    message_rests: BTreeMap<(Coord, Buffer), u8>,
    has_begun: bool,
}

impl Recorder {
    pub fn new(program: &Arc<Program>, lines: &Arc<Lines>, area: Bounds, window: Range<u64>) -> Self {
        Self {
            program: Arc::clone(program),
            lines: Arc::clone(lines),
            area,
            window,
            unsorted: Vec::new(),
            states: BTreeMap::new(),
            forked: BTreeSet::new(),
            message_rests: BTreeMap::new(),
            has_begun: false,
        }
    }

    pub fn next_pause(&self, now: u64) -> u64 {
        if now < self.window.end {
            now + (MOST_UNSORTED / self.area.area().max(1) as u64).max(1)
        } else {
            u64::MAX
        }
    }

    pub fn record(&mut self, cycle: u64, at: Coord, image: Option<ImageId>, event: TraceEvent) {
        if cycle >= self.window.end {
            return;
        }
        if let TraceEvent::Moved { from, port, into: Some(buffer), .. } = event {
            let beyond = at.step(port).filter(|_| matches!(from, Buffer::Router(_))).unwrap_or(at);
            self.note(cycle, beyond, EventKind::Fill { buffer, wavelets: 1 });
        }
        if self.area.index(at).is_none() {
            return;
        }
        let kind = match (event, image) {
            (TraceEvent::Ran { thread, pc, cycles }, Some(image)) => {
                return self.ran(cycle..cycle + u64::from(cycles), at, thread, image, pc);
            }
            (TraceEvent::Waited { thread, pc, need }, Some(image)) => EventKind::Thread {
                thread,
                status: ThreadStatus::waiting_for(need),
                line: self.lines.at(image, pc),
            },
            (TraceEvent::Sent { queue, .. }, _) => {
                EventKind::Fill { buffer: Buffer::Output(queue), wavelets: 1 }
            }
            (TraceEvent::Took { queue }, _) => EventKind::Fill { buffer: Buffer::Input(queue), wavelets: -1 },
            (TraceEvent::Freed { buffer: Buffer::Host(..) }, _) => return,
            (TraceEvent::Moved { from: Buffer::Host(..), .. }, _) => return,
            (TraceEvent::Freed { buffer }, _) => EventKind::Fill { buffer, wavelets: -1 },
            (TraceEvent::Moved { from, color, port, wavelet, into }, _) => {
                let port = matches!(from, Buffer::Router(_)).then_some(port);
                let is_header = self.starts_message(at, from, color, wavelet);
                EventKind::Move(Move { color, port, into, wavelet, is_header })
            }
            (TraceEvent::Switched { color, is_input, position }, _) => {
                EventKind::Switch { color, is_input, position }
            }
            (TraceEvent::Ran { .. } | TraceEvent::Waited { .. }, None) => return,
        };
        self.note(cycle, at, kind);
    }

    /// Whether a wavelet that leaves `from` is a message's header. Nothing marks one, so this counts off
    /// each message's length, as the router does.
    fn starts_message(&mut self, at: Coord, from: Buffer, color: Color, wavelet: Wavelet) -> bool {
        if self.program.class(at).and_then(|class| class.bank(color)).is_none() {
            return false;
        }
        let rest = self.message_rests.entry((at, from)).or_default();
        let is_header = *rest == 0;
        *rest = if is_header { Header(wavelet.data).length() } else { *rest - 1 };
        is_header
    }

    fn ran(&mut self, cycles: Range<u64>, at: Coord, thread: ThreadId, image: ImageId, pc: Pc) {
        let (program, line) = (Arc::clone(&self.program), self.lines.at(image, pc));
        let mut status = ThreadStatus::Ready;
        match program.images[image].code[pc].op {
            Op::Exit => {
                self.forked.remove(&(at, thread));
                status = ThreadStatus::Ended;
            }
            Op::Fork(fork) => {
                for &(arm, start) in &program.images[image].forks[fork].arms {
                    if self.forked.insert((at, arm)) {
                        let line = self.lines.at(image, start);
                        self.note(cycles.start, at, EventKind::Thread { thread: arm, status, line });
                    }
                }
            }
            _ => {}
        }
        self.note(cycles.start, at, EventKind::Thread { thread, status: ThreadStatus::Running, line });
        self.note(cycles.end, at, EventKind::Thread { thread, status, line });
    }

    fn note(&mut self, cycle: u64, at: Coord, kind: EventKind) {
        if self.area.index(at).is_some() {
            self.unsorted.push(Event { cycle, at, kind });
        }
    }

    /// Emits the window's events before the cycle `now`. Of several changes to one subject in one cycle,
    /// only the last is emitted.
    pub fn drain(&mut self, now: u64, mut emit: impl FnMut(Event)) {
        let mut events = std::mem::take(&mut self.unsorted);
        events.sort_by_key(|event| event.cycle);
        let known = events.partition_point(|event| event.cycle < now);
        for batch in events[..known].chunk_by(|a, b| a.cycle == b.cycle) {
            let cycle = batch[0].cycle;
            self.begin(cycle, &mut emit);
            batch.iter().for_each(|&event| self.apply(event));
            for &event in batch.iter().filter(|_| self.window.contains(&cycle)) {
                match event.kind.subject().and_then(|subject| self.states.get_mut(&(event.at, subject))) {
                    Some(state) => state.emit(cycle, event.at, &mut emit),
                    None => emit(event),
                }
            }
        }
        self.begin(now, &mut emit);
        events.drain(..known);
        self.unsorted = events;
    }

    /// Once `cycle` is in the window, emits every subject's state as the window opened.
    fn begin(&mut self, cycle: u64, emit: &mut impl FnMut(Event)) {
        if !self.has_begun && cycle >= self.window.start {
            self.has_begun = true;
            self.states.iter_mut().for_each(|((at, _), state)| state.emit(self.window.start, *at, emit));
        }
    }

    fn apply(&mut self, Event { at, kind, .. }: Event) {
        let Some(subject) = kind.subject() else { return };
        let update = |state: &mut State| match (&mut state.latest, kind) {
            (EventKind::Fill { wavelets, .. }, EventKind::Fill { wavelets: more, .. }) => *wavelets += more,
            (latest, _) => *latest = kind,
        };
        self.states.entry((at, subject)).and_modify(update).or_insert(State { latest: kind, emitted: None });
    }
}

impl State {
    fn emit(&mut self, cycle: u64, at: Coord, emit: &mut impl FnMut(Event)) {
        if self.emitted.replace(self.latest) != Some(self.latest) {
            emit(Event { cycle, at, kind: self.latest });
        }
    }
}
