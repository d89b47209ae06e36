//! Which thread gets the core next, and when.

use tungsten_compile::bytecode::ThreadId;

use super::{Cpu, Stall, THREADS, Wait};
use crate::engine::scheduler::ActorId;
use crate::engine::time::{Bound, NEVER, Pause, Readiness, Tick, WakeCondition};

/// A claim on the core, ordered by cycle and then by place in the round. Place 0 continues a turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request(u64);

impl Request {
    const NONE: Request = Request::new(NEVER, 0);

    #[inline(always)]
    const fn new(tick: Tick, place: u32) -> Request {
        Request((tick as u64) << 32 | place as u64)
    }

    #[inline(always)]
    fn tick(self) -> Tick {
        (self.0 >> 32) as Tick
    }

    #[inline(always)]
    fn place(self) -> u32 {
        self.0 as u32
    }
}

impl Cpu<'_> {
    /// Runs the core for as long as it is known what it does.
    #[inline(always)]
    pub fn run(&mut self) -> Pause {
        if !self.is_alone() {
            self.prefetch_queues();
        }
        if self.core.duplex.is_none() {
            let pause = self.run_inline(self.net.scheduler.limit);
            if self.core.duplex.is_none() {
                return pause;
            }
        }
        self.run_from_duplex()
    }

    #[inline(never)]
    fn run_from_duplex(&mut self) -> Pause {
        loop {
            let pause = match self.core.duplex {
                Some(is_independent) => self.run_duplex(is_independent),
                None => Some(self.run_until(self.net.scheduler.limit)).filter(|_| self.core.duplex.is_none()),
            };
            if let Some(pause) = pause {
                return pause;
            }
        }
    }

    /// Runs the current unit, starting nothing at or after `limit`. It also stops where a duplex block begins.
    #[inline(never)]
    pub(super) fn run_until(&mut self, limit: Tick) -> Pause {
        self.run_inline(limit)
    }

    /// The same without a call, which would be a fifth of the time of a visit that moves one wavelet.
    #[inline(always)]
    fn run_inline(&mut self, limit: Tick) -> Pause {
        self.limit = limit;
        let was_duplex = self.core.duplex.is_some();
        let pause = loop {
            if let Err(pause) = self.choose() {
                break pause;
            }
            let stall = if self.log.is_traced() { self.execute_traced() } else { self.execute::<false>() };
            match stall {
                Stall::Wait(wait) => {
                    let since = self.core.unit.clock;
                    let thread = self.thread();
                    (thread.wait, thread.since) = (wait, since);
                    if self.core.duplex.is_some() != was_duplex {
                        break Pause::until(since);
                    }
                }
                Stall::Yield | Stall::Halt => {}
                Stall::Early => break Pause::until(self.core.unit.clock),
            }
        };
        self.log.latest = self.log.latest.max(self.core.unit.clock);
        pause
    }

    /// Threads that take turns touch every queue, so their cache misses may as well overlap.
    #[inline(always)]
    fn prefetch_queues(&self) {
        self.code.outputs.iter().for_each(|&queue| self.net.prefetch_room(self.core.output(queue)));
        self.code.inputs.iter().for_each(|&queue| self.net.prefetch_oldest(self.core.input(queue)));
    }

    /// The cycle at which the holder must give way, or stop for the epoch.
    #[inline(always)]
    pub(super) fn stop(&self) -> Tick {
        if self.is_alone() { self.limit } else { self.limit.min(self.core.unit.turn_end) }
    }

    /// Whether no other thread could want the core.
    #[inline(always)]
    pub(super) fn is_alone(&self) -> bool {
        self.core.unit.contending & self.core.unit.contending.wrapping_sub(1) == 0
    }

    /// Hands the core to the thread with the best claim, unless one that is not known yet could beat it.
    #[inline(always)]
    fn choose(&mut self) -> Result<(), Pause> {
        let (clock, holder) = (self.core.unit.clock, u32::from(self.core.unit.holder.0));
        let mut best = Request::NONE;
        let mut doubt = (Request::NONE, Bound { tick: NEVER, peer: ActorId::ABSENT, delay: 0 });
        if self.is_alone() {
            return self.resume();
        }
        if clock < self.core.unit.turn_end && self.core.unit.contending >> holder & 1 != 0 {
            match self.readiness(holder) {
                Readiness::At(tick) if tick <= clock => best = Request::new(clock, 0),
                Readiness::Unknown(bound) if bound.tick <= clock => doubt = (Request::new(clock, 0), bound),
                _ => {}
            }
        }
        let mut others = self.core.unit.contending.rotate_right(holder + 1);
        while others != 0 && best.tick() > clock {
            let place = others.trailing_zeros() + 1;
            others &= others - 1;
            match self.readiness((holder + place) % 32) {
                Readiness::At(tick) => best = best.min(Request::new(tick.max(clock), place)),
                Readiness::Unknown(bound) => {
                    let claim = Request::new(bound.tick.max(clock), place);
                    if claim < doubt.0 {
                        doubt = (claim, bound);
                    }
                }
            }
        }
        let (due, (doubt, bound)) = (best.tick(), doubt);
        if doubt < best || due >= self.limit {
            let needed = due + u32::from(doubt.place() < best.place());
            let condition =
                if doubt < best && due < NEVER { bound.reaching(needed) } else { WakeCondition::NONE };
            return Err(Pause { due, horizon: due.min(doubt.tick()), condition });
        }
        if best.place() != 0 {
            self.core.unit.holder = ThreadId(((holder + best.place()) % 32) as u8);
            self.core.unit.clock = due;
            self.core.unit.turn_end = due + self.code.turn;
        }
        self.thread().wait = Wait::Nothing;
        Ok(())
    }

    /// The same with no rival, where there is nothing to choose.
    #[inline(always)]
    fn resume(&mut self) -> Result<(), Pause> {
        if self.core.unit.contending == 0 {
            return Err(Pause::IDLE);
        }
        let thread = self.core.unit.contending.trailing_zeros();
        match self.readiness(thread).after(self.core.unit.clock) {
            Readiness::Unknown(bound) => Err(Pause::asleep(bound.tick)),
            Readiness::At(due) if due >= self.limit => Err(Pause::until(due)),
            Readiness::At(due) => {
                (self.core.unit.holder, self.core.unit.clock) = (ThreadId(thread as u8), due);
                self.thread().wait = Wait::Nothing;
                Ok(())
            }
        }
    }

    /// When a thread can go on. If that is not known, the core is woken when it is.
    #[inline(always)]
    fn readiness(&mut self, thread: u32) -> Readiness {
        let thread = &self.threads[thread as usize % THREADS];
        let now_if = |possible| if possible { Readiness::At(0) } else { Readiness::NEVER };
        match thread.wait {
            Wait::Nothing => Readiness::At(0),
            Wait::Input { queue, halves, late, batch } => {
                let since = thread.since;
                match self.awaited(queue, halves, batch) {
                    Readiness::At(tick) if tick > since => Readiness::At(tick + Tick::from(late)),
                    readiness => readiness,
                }
            }
            Wait::Output { queue, batch } => {
                let channel = self.core.output(queue);
                let readiness = self.net.room(channel);
                if let Readiness::Unknown(_) = readiness {
                    self.net.await_room(channel, batch);
                }
                readiness
            }
            Wait::Message(_) | Wait::Teardown | Wait::Pipeline if self.core.pipeline_held => Readiness::NEVER,
            Wait::Message(queue) => self.awaited(queue, 2, 1),
            Wait::Teardown => self.next_teardown(),
            Wait::Pipeline | Wait::Join(_) => Readiness::At(0),
            Wait::FifoValue(fifo) => now_if(self.fifo_len(fifo) > 0),
            Wait::FifoRoom(fifo) => now_if(self.fifo_len(fifo) < self.image.fifos[fifo].capacity),
            Wait::Flag(flag) => now_if(self.memory.word(flag) != 0),
        }
    }

    /// When the teardown handler has something to handle.
    pub(super) fn next_teardown(&self) -> Readiness {
        let teardowns = self.core.teardowns.map(|id| &self.net.teardowns[id]);
        match teardowns.and_then(|teardowns| teardowns.unhandled.as_ref()?.front()) {
            Some(&tick) => Readiness::At(tick),
            None => Readiness::Unknown(self.net.scheduler.bound(ActorId::UNKNOWN, 1)),
        }
    }
}
