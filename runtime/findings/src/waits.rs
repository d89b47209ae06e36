//! The threads that have not ended, and what each waits for.

use std::ops::Range;

use tungsten_compile::bytecode::Op;
use tungsten_compile::image::Image;
use tungsten_ir::fabric::{Bank, Color, Coord, Port};
use tungsten_ir::kernel::Direction;

use super::MachineState;
use super::blocking::{BlockingChain, ChainCache, Channel, End};
use super::endless::{Position, Rounds};
use super::state_view::StateView;
use super::transfers::uses;
use super::words::{color_name, count};
use tungsten_sim::state::{Need, ThreadState};

/// Whether a thread at rest waits for something that a finished program would not wait for.
/// A join is as stuck as the threads that it waits for, which speak for themselves.
pub fn is_stuck(image: &Image, thread: &ThreadState) -> bool {
    let endless = image.sites[thread.pc].endless;
    match thread.waits_for {
        Some(Need::Output(_) | Need::FifoRoom(_)) => true,
        Some(Need::Threads(_) | Need::Teardown) => false,
        Some(Need::Pipeline) => !endless && image.code[thread.pc].op != Op::AwaitTeardown,
        Some(Need::Input(_) | Need::FifoValue(_) | Need::Signal) | None => !endless,
    }
}

/// Every thread that has started and not ended, by PE.
pub(super) fn threads(machine: &dyn MachineState) -> impl Iterator<Item = (Coord, &Image, ThreadState)> {
    let program = machine.program();
    let cores = program.bounds.coords().filter_map(|at| Some((at, program.image(at)?)));
    cores.flat_map(|(at, image)| machine.threads(at).into_iter().map(move |thread| (at, image, thread)))
}

/// Whether every thread that remains is certainly idle, which takes no look at the fabric.
pub(super) fn all_idle(view: &StateView, rounds: &Rounds) -> bool {
    threads(view.machine).all(|(at, image, thread)| {
        !is_stuck(image, &thread)
            && !view.machine.is_suspended(at, thread.thread)
            && rounds.position(view, at, &thread) == Position::BetweenRounds
    })
}

/// The way and the color of the transfer that a thread waits in.
pub(super) fn awaited(
    machine: &dyn MachineState,
    at: Coord,
    thread: &ThreadState,
) -> Option<(Direction, Color)> {
    match thread.waits_for? {
        Need::Input(queue) => Some((Direction::In, machine.queue(at, Direction::In, queue)?.color)),
        Need::Output(queue) => Some((Direction::Out, machine.queue(at, Direction::Out, queue)?.color)),
        _ => None,
    }
}

/// What a thread is doing, in words that follow its PE's name, such as "has sent 64 of 512 values".
pub fn activity(machine: &dyn MachineState, at: Coord, thread: &ThreadState) -> String {
    let program = machine.program();
    let fifo = |fifo| program.image(at).map_or("", |image| image.fifos[fifo].name.as_str());
    let (state, done, waits) = match thread.waits_for {
        Some(Need::Input(queue)) => (machine.queue(at, Direction::In, queue), "received", "receive"),
        Some(Need::Output(queue)) => (machine.queue(at, Direction::Out, queue), "sent", "send"),
        Some(Need::FifoValue(id)) => return format!("waits for a value in the FIFO `{}`", fifo(id)),
        Some(Need::FifoRoom(id)) => return format!("waits for room in the FIFO `{}`", fifo(id)),
        Some(Need::Threads(_)) => return "waits for its arms to end".into(),
        Some(Need::Signal) => return "waits for another of its threads".into(),
        Some(Need::Pipeline) => return "waits for the core, which another of its threads holds".into(),
        Some(Need::Teardown) => return "waits for a teardown".into(),
        None => return "is running".into(),
    };
    let Some(state) = state else { return format!("waits to {waits}") };
    let color = color_name(program, state.color);
    match thread.progress {
        Some((elements, Some(all))) if all > 1 => {
            // The first of a pair of 16-bit values has not left the core yet.
            let is_paired = program.image(at).is_some_and(|image| sends_pairs(image, thread));
            format!("has {done} {} of {all} values on {color}", elements & !u32::from(is_paired))
        }
        _ if state.wavelets == 0 => format!("waits to {waits} on {color}"),
        _ => format!("waits to {waits} on {color}, after {}", count(state.wavelets, "wavelet")),
    }
}

fn sends_pairs(image: &Image, thread: &ThreadState) -> bool {
    matches!(thread.waits_for, Some(Need::Output(_)))
        && image.vector_at(thread.pc).is_some_and(|vector| vector.ty.words() == 1 && vector.until.is_none())
}

/// A thread at rest.
pub(super) struct Waiter {
    pub at: Coord,
    pub thread: ThreadState,
    /// Whether it keeps the run from being finished.
    pub stuck: bool,
    /// See [`MachineState::is_suspended`].
    pub is_suspended: bool,
    /// Unless it waits for its own PE: which way, on what color, and why nothing moves there.
    pub transfer: Option<(Direction, Channel, BlockingChain)>,
}

impl Waiter {
    pub fn chain(&self) -> Option<BlockingChain> {
        self.transfer.map(|(.., chain)| chain)
    }

    pub fn activity(&self, view: &StateView) -> String {
        activity(view.machine, self.at, &self.thread)
    }

    fn wakers(&self, view: &StateView) -> impl Iterator<Item = Waker> + use<> {
        let own = if self.transfer.is_some() { rewriter(view, self.at) } else { Some(Waker::Core(self.at)) };
        self.chain().map(|chain| wakers(view, chain)).into_iter().flatten().chain(own)
    }
}

/// Every thread at rest, by PE.
pub(super) struct Waiters(pub Vec<Waiter>);

impl Waiters {
    pub fn find(view: &StateView, chains: &mut ChainCache) -> Self {
        let waiters = threads(view.machine).map(|(at, image, thread)| {
            let transfer = awaited(view.machine, at, &thread).map(|(direction, color)| {
                let own = Channel { at, color };
                let first = match direction {
                    Direction::In => view.upstream(own, Port::Core, color),
                    Direction::Out => view.downstream(own, Port::Core),
                };
                (direction, own, chains.follow(first))
            });
            let is_suspended = view.machine.is_suspended(at, thread.thread);
            Waiter { at, stuck: is_suspended || is_stuck(image, &thread), is_suspended, thread, transfer }
        });
        Self(waiters.collect())
    }

    /// The positions of the threads of one PE.
    pub fn of(&self, at: Coord) -> Range<usize> {
        let start = self.0.partition_point(|waiter| waiter.at < at);
        start..start + self.0[start..].iter().take_while(|waiter| waiter.at == at).count()
    }

    /// The stuck thread that `waiter` waits for, if that is what it waits for.
    pub fn blocker(&self, view: &StateView, waiter: &Waiter) -> Option<usize> {
        let Some(chain) = waiter.chain() else {
            return self.of(waiter.at).find(|&other| self.0[other].stuck && self.0[other].transfer.is_some());
        };
        let End::Core(channel, direction) = chain.end else { return None };
        let ((queue, _), image) = (view.queue_on(channel, direction)?, view.program.image(channel.at)?);
        let uses = |other: &Waiter| uses(image, other.thread.pc, direction, queue);
        let stuck = self.of(channel.at).filter(|&other| self.0[other].stuck);
        let several = stuck.clone().nth(1).is_some();
        stuck.min_by_key(|&other| (several && !uses(&self.0[other]), self.0[other].transfer.is_none()))
    }

    /// For each thread, whether the host or a suspended thread might let it go on.
    pub fn may_resume(&self, view: &StateView) -> Vec<bool> {
        let is_fed = |waiter: &Waiter| {
            waiter.is_suspended || matches!(waiter.chain(), Some(BlockingChain { end: End::Host(..), .. }))
        };
        let mut may_resume: Vec<bool> = self.0.iter().map(is_fed).collect();
        let mut woken: Vec<usize> = (0..self.0.len()).filter(|&index| may_resume[index]).collect();
        if woken.is_empty() {
            return may_resume;
        }
        let all = self.0.iter().enumerate();
        let mut needs: Vec<(Waker, usize)> =
            all.flat_map(|(index, waiter)| waiter.wakers(view).map(move |waker| (waker, index))).collect();
        needs.sort_unstable();
        let mut served = vec![false; needs.len()];
        while let Some(index) = woken.pop() {
            let at = self.0[index].at;
            let banks = view.program.class(at).into_iter().flat_map(|class| &class.banks);
            let core = |bank: Bank| Channel { at, color: bank.color(Port::Core) };
            let sends = |&bank: &Bank| view.queue_on(core(bank), Direction::Out).is_some();
            let banks = banks.map(|(bank, _)| *bank).filter(sends).map(|bank| Waker::Sender(bank.0));
            for waker in banks.chain([Waker::Core(at)]) {
                let start = needs.partition_point(|(other, _)| *other < waker);
                if needs.get(start).is_none_or(|need| need.0 != waker)
                    || std::mem::replace(&mut served[start], true)
                {
                    continue;
                }
                for &(_, waiter) in needs[start..].iter().take_while(|(other, _)| *other == waker) {
                    if !std::mem::replace(&mut may_resume[waiter], true) {
                        woken.push(waiter);
                    }
                }
            }
        }
        may_resume
    }
}

/// A core that could end a wait if it ran again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Waker {
    Core(Coord),
    /// Any core that sends on this bank.
    Sender(u8),
}

/// The core at `at`, if it may rewrite its router.
fn rewriter(view: &StateView, at: Coord) -> Option<Waker> {
    view.program.image(at)?.reconfigures.then_some(Waker::Core(at))
}

/// The cores that could unblock a chain.
pub(super) fn wakers(
    view: &StateView,
    BlockingChain { closed, end }: BlockingChain,
) -> impl Iterator<Item = Waker> + use<> {
    let at_the_end = match end {
        End::Core(channel, _) | End::TornDown(channel) => Some(Waker::Core(channel.at)),
        End::Messages(_, bank) | End::Reserved(_, bank) => Some(Waker::Sender(bank.0)),
        End::Refused(channel, port) | End::Unfed(channel, port) => {
            channel.at.step(port).and_then(|at| rewriter(view, at))
        }
        End::Host(..) | End::Gap(..) | End::NoInput(_) | End::Ring(_) => None,
    };
    let at_the_switch = closed.and_then(|closed| rewriter(view, closed.channel.at));
    [at_the_end, at_the_switch, rewriter(view, end.channel().at)].into_iter().flatten()
}
