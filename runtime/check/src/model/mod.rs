//! The machine without time, on data that may be unknown.
//!
//! The model runs the same bytecode as the simulator, through the same queues and switches. Threads and
//! buffers are its actors. An actor goes on by itself as long as its next step commutes with all that the
//! others could do, because then one order stands for every order, as in a Kahn network. Any other step is
//! deferred, and the [search](crate::search) chooses among those.

mod bursts;
mod channel;
mod compaction;
mod cone;
mod dependence;
mod fabric;
mod fingerprint;
mod instructions;
mod knowledge;
mod load;
mod memory;
mod messages;
mod queues;
mod receiver;
mod routes;
mod snapshot;
mod terms;
mod value;
mod vector;
mod wiring;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use channel::{Channel, ChannelId, Runs};
pub(crate) use cone::Cone;
use fabric::FilterState;
use knowledge::{Knowledge, KnowledgeSets};
pub(crate) use load::{Initial, initial_values, representatives};
use memory::Journal;
use routes::Routes;
pub(crate) use terms::{History, Origin, Question, Source};
use terms::{Infeasible, Terms};
use tungsten_compile::bytecode::{Op, Pc, Queue, ThreadId, Threads};
use tungsten_compile::image::Image;
use tungsten_ir::fabric::{Color, Coord, Port, Ports};
use tungsten_ir::{Id, Table};
use tungsten_sim::Buffering;
use tungsten_sim::state::{Buffer, Event, Need};
pub(crate) use value::Interval;
use value::Word;
use wiring::Pe;
pub(crate) use wiring::Wiring;

use crate::slice::{Resources, Slice};

/// How many terms there may be, at least, before those that are no longer used are dropped.
const FEWEST_TERMS: usize = 1 << 12;

/// Something that takes steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Actor {
    /// A buffer, as far as it passes wavelets through one port. Queues and host ports have only `Core`.
    Move(Pe, Buffer, Port),
    Thread(Pe, ThreadId),
}

/// How addressed messages from several senders are dealt with. Each is tried when the one before fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Messages {
    /// Assumes that no two buffers ever pass messages to the same one, so there is nothing to choose.
    Exclusive,
    /// Delivers them in one order, and shows that each receiver treats all orders alike.
    Counted,
    /// Tries every order.
    Interleaved,
}

/// A value that the model needs as a number and has too many cases for.
#[derive(Clone)]
pub(crate) struct Obstacle {
    /// What the value is, such as "a control wavelet".
    pub role: &'static str,
    pub history: Option<Rc<History>>,
}

/// A decision that a path has taken about unknown data.
#[derive(Clone)]
pub(crate) struct Condition {
    pub history: Rc<History>,
    pub range: Interval,
    /// The instruction that asked, unless it was an assertion.
    pub asker: Option<(Coord, Pc)>,
}

/// Why an instruction has not run. It has had no effect, unless it faulted or is suspended.
enum Stall {
    Wait(Need),
    Contested(Claim),
    Ask(Question),
    Suspend(Obstacle),
    /// A round of a loop that may never end is over.
    Round,
    Fault,
    /// The model has run out of steps, or has terms to drop.
    Interrupt,
}

/// What a thread's next step conflicts on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Claim {
    with_threads: Resources,
    with_wavelets: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Ended,
    Ready,
    Waiting(Need),
    /// It could go on, but waits for the search.
    Deferred,
    Faulted,
}

#[derive(Clone, Copy)]
struct Thread {
    pc: Pc,
    status: Status,
    /// The elements of its vector instruction that are done.
    done: u32,
    /// A 16-bit value that waits for the next to share its wavelet.
    held: Word,
    knowledge: Knowledge,
    /// The queue on which it last sent a part of a message, if it has waited for nothing else since.
    streak: Option<Queue>,
}

impl Thread {
    fn ended() -> Thread {
        Thread::at(Pc::new(0), Status::Ended, Knowledge::NONE)
    }

    fn at(pc: Pc, status: Status, knowledge: Knowledge) -> Thread {
        Thread { pc, status, done: 0, held: Word::ZERO, knowledge, streak: None }
    }
}

/// The threads of a set, in order.
fn members(Threads(mut bits): Threads) -> impl Iterator<Item = ThreadId> {
    std::iter::from_fn(move || {
        let lowest = ThreadId(bits.trailing_zeros() as u8);
        bits &= bits.checked_sub(1)?;
        Some(lowest)
    })
}

#[derive(Clone, Copy, Default)]
struct Core {
    /// The thread that has the pipeline.
    holder: Option<ThreadId>,
    /// The teardowns that its handler has yet to run for.
    teardowns: u16,
    is_scheduled: bool,
}

/// All that differs between two paths.
#[derive(Clone, Default)]
pub(crate) struct State {
    words: Vec<Word>,
    threads: Vec<Thread>,
    cores: Table<Pe, Core>,
    channels: Table<ChannelId, Channel>,
    runs: Runs,
    filters: BTreeMap<ChannelId, FilterState>,
    terms: Terms,
    /// What a sender must know for its message to belong to the next exchange.
    barrier: Option<Knowledge>,
    /// The faults and mismatches that fail this path: the first at each instruction of each PE.
    errors: BTreeMap<(Coord, Option<Pc>), Event>,
    /// The actors whose next step conflicts with one that another might take first.
    pub contested: BTreeMap<Actor, Claim>,
    /// The threads whose way depends on unknown data, and whether each had been granted the step in which it asked.
    pub asking: BTreeMap<Actor, bool>,
    /// The threads that have had an answer and not yet acted on it. Were it forgotten now, they would ask again from
    /// the same state, and the search would lose the paths beyond it.
    answered: BTreeSet<Actor>,
    /// The work that this path has done. It is no part of the fingerprint.
    pub progress: u64,
    /// The actors that may be able to move.
    agenda: Vec<Task>,
    /// The threads that have finished a round of a loop that may never end.
    pub paused: Vec<Actor>,
    /// Under [`Messages::Counted`], the output queues that hold messages.
    pub sending: BTreeSet<Actor>,
    pub suspended: Vec<(Actor, Obstacle)>,
    /// Whether some order of events was left out, because a suspended actor would have had to go first.
    pub is_partial: bool,
}

impl State {
    pub fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Whether this is a state of the program, and not the empty one that is left when that is moved away.
    pub fn is_loaded(&self) -> bool {
        !self.cores.is_empty()
    }

    /// Every actor that waits for the search.
    pub fn deferred(&self) -> impl Iterator<Item = Actor> {
        let State { paused, asking, sending, contested, .. } = self;
        paused.iter().chain(asking.keys()).chain(sending).chain(contested.keys()).copied()
    }
}

#[derive(Clone, Copy)]
enum Task {
    Core(Pe),
    Buffer(Pe, Buffer, ChannelId),
}

/// The thread that is running.
#[derive(Clone, Copy)]
struct Context<'a> {
    pe: Pe,
    id: ThreadId,
    /// Its position in [`State::threads`], and that of its PE's first word.
    thread: usize,
    words: usize,
    image: &'a Image,
    slice: &'a Slice,
}

pub(crate) struct Model<'a> {
    pub wiring: &'a Wiring<'a>,
    pub state: State,
    buffering: Buffering,
    flat_addressing: bool,
    pub messages: Messages,
    /// Whether the assumption behind `messages`, or behind a cone, has turned out to be false.
    pub is_refuted: bool,
    /// Whether a decision about an element of an array has been forgotten.
    pub has_forgotten: bool,
    /// The work done, and the most that may be.
    pub steps: u64,
    pub most_steps: u64,
    /// The decisions of the current path.
    pub conditions: Vec<Condition>,
    /// What is stamped on actors as they move. The search advances it, and it never goes back.
    pub time: u32,
    thread_stamps: Vec<u32>,
    channel_stamps: Table<ChannelId, u32>,
    /// The events that fail no path, over all paths.
    warnings: BTreeMap<(Coord, Option<Pc>), Event>,
    /// The actor that may take one contested step.
    grant: Option<Actor>,
    most_terms: usize,
    /// Under [`Messages::Exclusive`], the one buffer that has passed messages to each.
    feeders: HashMap<ChannelId, Color>,
    routes: Routes,
    knowledge: KnowledgeSets,
    /// While a receiver handles a message under [`Messages::Counted`], the words that it touches.
    journal: Option<Journal>,
}

impl<'a> Model<'a> {
    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        self.steps > self.most_steps
    }

    /// Takes every step that involves no choice.
    pub fn settle(&mut self) {
        while !self.is_exhausted()
            && !self.is_refuted
            && let Some(task) = self.state.agenda.pop()
        {
            match task {
                Task::Core(pe) => self.run_core(pe),
                Task::Buffer(pe, buffer, id) => self.run_buffer(pe, buffer, id),
            }
            if self.state.terms.len() > self.most_terms {
                self.compact();
            }
        }
    }

    /// Lets `actor` take its contested step. The others then find out again whether theirs is contested.
    pub fn grant(&mut self, actors: &[Actor]) {
        for actor in std::mem::take(&mut self.state.contested).into_keys() {
            self.release(actor);
        }
        for &actor in actors {
            self.grant = Some(actor);
            match actor {
                Actor::Thread(pe, id) => _ = self.run_thread(&self.context(pe, id)),
                Actor::Move(pe, buffer, _) => self.run_buffer(pe, buffer, self.wiring.queue(pe, buffer)),
            }
        }
        self.grant = None;
    }

    /// Lets every paused thread start its next round.
    pub fn resume(&mut self) {
        std::mem::take(&mut self.state.paused).into_iter().rev().for_each(|actor| self.release(actor));
    }

    /// What a thread that is asking needs to know. There is nothing if it has since become able to go on.
    pub fn question(&mut self, actor: Actor) -> Option<Question> {
        let Actor::Thread(pe, id) = actor else { return None };
        let cx = self.context(pe, id);
        self.grant = self.state.asking[&actor].then_some(actor);
        let result = self.step(&cx);
        self.grant = None;
        if let Err(Stall::Ask(question)) = result {
            return Some(question);
        }
        self.state.asking.remove(&actor);
        self.release(actor);
        if let Err(stall) = result {
            self.park(&cx, stall);
        }
        None
    }

    /// Decides that the term of `question` lies in `range`. Returns whether it can.
    pub fn answer(&mut self, asker: Actor, question: Question, range: Interval) -> bool {
        self.state.answered.insert(asker);
        let history = Rc::clone(self.state.terms.history(question.term));
        self.conditions.push(Condition { history, range, asker: self.position(asker) });
        self.steps += self.state.terms.len() as u64 / 4;
        if let Err(Infeasible) = self.state.terms.narrow(question.term, range) {
            return false;
        }
        self.release_askers();
        true
    }

    fn release_askers(&mut self) {
        std::mem::take(&mut self.state.asking).into_keys().rev().for_each(|actor| self.release(actor));
    }

    /// Goes back to an earlier state.
    pub fn restore(&mut self, state: State) {
        self.state = state;
        self.reset_term_limit();
    }

    /// The PE and the next instruction of a thread.
    pub fn position(&self, actor: Actor) -> Option<(Coord, Pc)> {
        let Actor::Thread(pe, id) = actor else { return None };
        Some((self.wiring.coord(pe), self.thread(pe, id).pc))
    }

    /// Whether `actor` has moved, on any path, since the time was `since`.
    pub fn has_moved(&self, actor: Actor, since: u32) -> bool {
        match actor {
            Actor::Thread(pe, id) => self.thread_stamps[self.thread_index(pe, id)] >= since,
            Actor::Move(pe, buffer, _) => self.channel_stamps[self.wiring.queue(pe, buffer)] >= since,
        }
    }

    /// Every thread that has started and not ended.
    pub fn threads(&self) -> impl Iterator<Item = Actor> {
        self.wiring.places.ids().flat_map(|pe| self.threads_of(pe).map(move |(id, _)| Actor::Thread(pe, id)))
    }

    /// The threads of `pe`, by their numbers.
    fn all_threads(&self, pe: Pe) -> &[Thread] {
        let first = self.thread_index(pe, ThreadId(0));
        &self.state.threads[first..first + self.wiring.plan(pe).threads as usize]
    }

    fn threads_of(&self, pe: Pe) -> impl Iterator<Item = (ThreadId, &Thread)> {
        let all = (0..).map(ThreadId).zip(self.all_threads(pe));
        all.filter(|(_, thread)| !matches!(thread.status, Status::Ended))
    }

    #[inline(always)]
    fn thread_index(&self, pe: Pe, id: ThreadId) -> usize {
        self.wiring.places[pe].threads as usize + id.0 as usize
    }

    #[inline(always)]
    fn thread(&self, pe: Pe, id: ThreadId) -> &Thread {
        &self.state.threads[self.thread_index(pe, id)]
    }

    fn context(&self, pe: Pe, id: ThreadId) -> Context<'a> {
        let (image, slice) = self.wiring.plan(pe).code.expect("only a PE with code has threads");
        let words = self.wiring.places[pe].words;
        Context { pe, id, thread: self.thread_index(pe, id), words, image, slice }
    }

    fn reset_term_limit(&mut self) {
        self.most_terms = FEWEST_TERMS.max(2 * self.state.terms.len()).max(self.state.words.len() / 4);
    }

    /// Makes a deferred actor try its step again.
    fn release(&mut self, actor: Actor) {
        match actor {
            Actor::Thread(pe, id) => {
                let index = self.thread_index(pe, id);
                self.state.threads[index].status = Status::Ready;
                self.schedule_core(pe);
            }
            Actor::Move(pe, buffer, port) => {
                let deferred: &mut Ports = &mut self.state.channels[self.wiring.queue(pe, buffer)].deferred;
                *deferred = deferred.without(port);
                self.schedule_buffer(pe, buffer);
            }
        }
    }

    fn schedule_core(&mut self, pe: Pe) {
        if !std::mem::replace(&mut self.state.cores[pe].is_scheduled, true) {
            self.state.agenda.push(Task::Core(pe));
        }
    }

    fn schedule_buffer(&mut self, pe: Pe, buffer: Buffer) {
        if let Some(id) = self.wiring.channel(pe, buffer) {
            self.schedule_channel(pe, buffer, id);
        }
    }

    fn schedule_channel(&mut self, pe: Pe, buffer: Buffer, id: ChannelId) {
        let channel = &mut self.state.channels[id];
        if !channel.is_scheduled && (channel.len > 0 || matches!(buffer, Buffer::Host(..))) {
            channel.is_scheduled = true;
            self.state.agenda.push(Task::Buffer(pe, buffer, id));
        }
    }

    /// Wakes the threads of `pe` that wait for `need`.
    fn wake(&mut self, pe: Pe, need: Need) {
        let first = self.thread_index(pe, ThreadId(0));
        for index in first..first + self.wiring.plan(pe).threads as usize {
            if self.state.threads[index].status == Status::Waiting(need) {
                self.state.threads[index].status = Status::Ready;
                self.schedule_core(pe);
            }
        }
    }

    /// Runs the threads of a PE until none can go on. One that waits for a FIFO, a lock or the pipeline tries again
    /// whenever any has moved.
    fn run_core(&mut self, pe: Pe) {
        self.state.cores[pe].is_scheduled = false;
        let count = self.wiring.plan(pe).threads;
        let (mut id, mut idle) = (0, 0);
        while idle < count {
            let may_move = match self.thread(pe, ThreadId(id)).status {
                Status::Ready => true,
                Status::Waiting(need) => !matches!(need, Need::Input(_) | Need::Output(_) | Need::Threads(_)),
                Status::Ended | Status::Deferred | Status::Faulted => false,
            };
            idle = if may_move && self.run_thread(&self.context(pe, ThreadId(id))) { 1 } else { idle + 1 };
            id = (id + 1) % count;
        }
    }

    /// Runs a thread until it stalls, and returns whether it did anything.
    fn run_thread(&mut self, cx: &Context<'a>) -> bool {
        let before = self.steps;
        self.state.threads[cx.thread].status = Status::Ready;
        loop {
            let (pc, is_granted) = (self.state.threads[cx.thread].pc, self.grant.is_some());
            match self.step(cx) {
                Err(stall @ Stall::Ask(_)) if is_granted => {
                    self.park(cx, stall);
                    self.state.asking.insert(Actor::Thread(cx.pe, cx.id), true);
                }
                Err(stall) => self.park(cx, stall),
                Ok(()) if matches!(cx.image.code[pc].op, Op::Exit) => {}
                Ok(()) if cx.slice.steps[pc].next_round != Some(self.state.threads[cx.thread].pc) => continue,
                Ok(()) => self.park(cx, Stall::Round),
            }
            return self.steps > before;
        }
    }

    fn park(&mut self, cx: &Context, stall: Stall) {
        let actor = Actor::Thread(cx.pe, cx.id);
        self.state.threads[cx.thread].status = match stall {
            Stall::Wait(need) => Status::Waiting(need),
            Stall::Fault => Status::Faulted,
            Stall::Interrupt => Status::Ready,
            _ => Status::Deferred,
        };
        match stall {
            Stall::Wait(_) | Stall::Fault => _ = self.state.answered.remove(&actor),
            Stall::Interrupt => self.schedule_core(cx.pe),
            Stall::Contested(claim) => _ = self.state.contested.insert(actor, claim),
            Stall::Ask(_) => _ = self.state.asking.insert(actor, false),
            Stall::Suspend(obstacle) => self.state.suspended.push((actor, obstacle)),
            Stall::Round => self.state.paused.push(actor),
        }
    }

    /// Notes that the running thread has done `work`.
    fn count(&mut self, cx: &Context, work: u32) {
        self.steps += work as u64;
        self.state.progress += 1;
        if !self.state.answered.is_empty() {
            self.state.answered.remove(&Actor::Thread(cx.pe, cx.id));
        }
        self.thread_stamps[cx.thread] = self.time;
    }
}
