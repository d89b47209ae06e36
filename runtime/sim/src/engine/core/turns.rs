//! Which thread gets the core next, and when.

use tungsten_compile::bytecode::ThreadId;

use super::{Cpu, Stall, THREADS, Wait};
use crate::engine::agenda::ActorId;
use crate::engine::channel::Channel;
use crate::engine::net::Net;
use crate::engine::prefetch::prefetch;
use crate::engine::time::{Bound, Chance, Hope, NEVER, Pause, Tick};

/// A claim on the core, ordered by cycle and then by place in the round. Place 0 continues a turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim(u64);

impl Claim {
    const NONE: Claim = Claim::new(NEVER, 0);

    #[inline(always)]
    const fn new(tick: Tick, place: u32) -> Claim {
        Claim((tick as u64) << 32 | place as u64)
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
        let pause = loop {
            if let Err(pause) = self.choose() {
                break pause;
            }
            let stall = if self.log.is_traced() { self.execute_traced() } else { self.execute::<false>() };
            match stall {
                Stall::Wait(wait) => {
                    let since = self.core.clock;
                    let thread = self.thread();
                    (thread.wait, thread.since) = (wait, since);
                }
                Stall::Yield | Stall::Halt => {}
                Stall::Early => break Pause::until(self.core.clock),
            }
        };
        self.log.latest = self.log.latest.max(self.core.clock);
        pause
    }

    /// Threads that take turns touch every queue, so their cache misses may as well overlap.
    #[inline(always)]
    fn prefetch_queues(&self) {
        let Net { channels, cells, .. } = &*self.net;
        let fetch = |channel: &Channel, next: u64| {
            prefetch(cells, channel.stamp(next));
            prefetch(cells, channel.data(next));
        };
        for &queue in &self.code.outputs {
            let channel = &channels[self.core.output(queue)];
            fetch(channel, channel.pushed);
        }
        for &queue in &self.code.inputs {
            let channel = &channels[self.core.input(queue)];
            fetch(channel, channel.taken);
        }
    }

    /// The cycle at which the holder must give way, or stop for the epoch.
    #[inline(always)]
    pub(super) fn stop(&self) -> Tick {
        if self.is_alone() { self.net.agenda.limit } else { self.net.agenda.limit.min(self.core.turn_end) }
    }

    /// Whether no other thread could want the core.
    #[inline(always)]
    pub(super) fn is_alone(&self) -> bool {
        self.core.contending & self.core.contending.wrapping_sub(1) == 0
    }

    /// Hands the core to the thread with the best claim, unless one that is not known yet could beat it.
    #[inline(always)]
    fn choose(&mut self) -> Result<(), Pause> {
        let (clock, holder) = (self.core.clock, u32::from(self.core.holder.0));
        let mut best = Claim::NONE;
        let mut doubt = (Claim::NONE, Bound { tick: NEVER, peer: ActorId::ABSENT, delay: 0 });
        if self.is_alone() {
            return self.resume();
        }
        if clock < self.core.turn_end && self.core.contending >> holder & 1 != 0 {
            match self.chance(holder) {
                Chance::At(tick) if tick <= clock => best = Claim::new(clock, 0),
                Chance::Unknown(bound) if bound.tick <= clock => doubt = (Claim::new(clock, 0), bound),
                _ => {}
            }
        }
        let mut others = self.core.contending.rotate_right(holder + 1);
        while others != 0 && best.tick() > clock {
            let place = others.trailing_zeros() + 1;
            others &= others - 1;
            match self.chance((holder + place) % 32) {
                Chance::At(tick) => best = best.min(Claim::new(tick.max(clock), place)),
                Chance::Unknown(bound) => {
                    let claim = Claim::new(bound.tick.max(clock), place);
                    if claim < doubt.0 {
                        doubt = (claim, bound);
                    }
                }
            }
        }
        let (due, (doubt, bound)) = (best.tick(), doubt);
        if doubt < best || due >= self.net.agenda.limit {
            let needed = due + u32::from(doubt.place() < best.place());
            let hope = if doubt < best && due < NEVER { bound.reaching(needed) } else { Hope::NONE };
            return Err(Pause { due, horizon: due.min(doubt.tick()), hope });
        }
        if best.place() != 0 {
            self.core.holder = ThreadId(((holder + best.place()) % 32) as u8);
            self.core.clock = due;
            self.core.turn_end = due + self.code.turn;
        }
        self.thread().wait = Wait::Nothing;
        Ok(())
    }

    /// The same with no rival, where there is nothing to choose.
    #[inline(always)]
    fn resume(&mut self) -> Result<(), Pause> {
        if self.core.contending == 0 {
            return Err(Pause::IDLE);
        }
        let thread = self.core.contending.trailing_zeros();
        match self.chance(thread).after(self.core.clock) {
            Chance::Unknown(bound) => Err(Pause::asleep(bound.tick)),
            Chance::At(due) if due >= self.net.agenda.limit => Err(Pause::until(due)),
            Chance::At(due) => {
                (self.core.holder, self.core.clock) = (ThreadId(thread as u8), due);
                self.thread().wait = Wait::Nothing;
                Ok(())
            }
        }
    }

    /// When a thread can go on. If that is not known, the core is woken when it is.
    #[inline(always)]
    fn chance(&mut self, thread: u32) -> Chance {
        let thread = &self.threads[thread as usize % THREADS];
        let now_if = |possible| if possible { Chance::At(0) } else { Chance::NEVER };
        match thread.wait {
            Wait::Nothing => Chance::At(0),
            Wait::Input { queue, halves, late, batch } => {
                let since = thread.since;
                match self.awaited(queue, halves, batch) {
                    Chance::At(tick) if tick > since => Chance::At(tick + Tick::from(late)),
                    chance => chance,
                }
            }
            Wait::Output(queue) => {
                let channel = self.core.output(queue);
                let chance = self.net.room(channel);
                if let Chance::Unknown(_) = chance {
                    self.net.channels[channel].producer_waits = true;
                }
                chance
            }
            Wait::Message(_) | Wait::Teardown | Wait::Pipeline if self.core.pipeline_held => Chance::NEVER,
            Wait::Message(queue) => self.awaited(queue, 2, 1),
            Wait::Teardown => self.next_teardown(),
            Wait::Pipeline | Wait::Join(_) => Chance::At(0),
            Wait::FifoValue(fifo) => now_if(self.fifo_len(fifo) > 0),
            Wait::FifoRoom(fifo) => now_if(self.fifo_len(fifo) < self.image.fifos[fifo].capacity),
            Wait::Flag(flag) => now_if(self.memory.word(flag) != 0),
        }
    }

    /// When the teardown handler has something to handle.
    pub(super) fn next_teardown(&self) -> Chance {
        let teardowns = self.core.junction.and_then(|id| self.junctions[id].teardowns.as_deref());
        match teardowns.and_then(|teardowns| teardowns.unhandled.as_ref()?.front()) {
            Some(&tick) => Chance::At(tick),
            None => Chance::Unknown(self.net.agenda.bound(ActorId::UNKNOWN, 1)),
        }
    }
}
