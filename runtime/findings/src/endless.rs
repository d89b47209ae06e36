//! When a wait inside an endless loop is idleness, and when it is a mistake.
//!
//! A thread that waits for input at the start of a round has run out of work. But threads that wait for each
//! other in a cycle, which no host port can break, are deadlocked if one of them is part-way through a round,
//! or if none has ever received anything where it waits.

use std::cell::OnceCell;
use std::collections::HashMap;

use tungsten_compile::Program;
use tungsten_compile::bytecode::{FifoId, Op, Operand, Pc, Queue};
use tungsten_compile::image::Image;
use tungsten_compile::program::ImageId;
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Id, Table};
use tungsten_sim::state::{Need, ThreadState};

use super::blocking::End;
use super::state_view::StateView;
use super::transfers::{transfers_at, uses};
use super::waits::{Waiter, Waiters};
use super::words::{Groups, color_name, count, titled};

/// Where in its loop an idle thread waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    BeforeFirstRound,
    PartWay,
    BetweenRounds,
}

/// For each image, on demand: the instructions at which a round of an endless loop can first wait.
pub(super) struct Rounds(Table<ImageId, OnceCell<Table<Pc, bool>>>);

impl Rounds {
    pub fn new(program: &Program) -> Rounds {
        Rounds(program.images.ids().map(|_| OnceCell::new()).collect())
    }

    pub fn position(&self, view: &StateView, at: Coord, thread: &ThreadState) -> Position {
        let image = view.program.image_id(at);
        let (Some(image), Some(Need::Input(queue))) = (image, thread.waits_for) else {
            return Position::BetweenRounds;
        };
        let starts = self.0[image].get_or_init(|| round_starts(&view.program.images[image]));
        if !starts[thread.pc] || values_taken(thread).is_some() {
            Position::PartWay
        } else if view.machine.queue(at, Direction::In, queue).is_some_and(|queue| queue.wavelets == 0) {
            Position::BeforeFirstRound
        } else {
            Position::BetweenRounds
        }
    }

    /// Marks as stuck the idle threads that are in a deadlocked cycle. Returns [`Waiters::may_resume`].
    pub fn mark_deadlocks(&self, view: &StateView, waiters: &mut Waiters) -> Vec<bool> {
        let (may_resume, mut reach) = (waiters.may_resume(view), HashMap::new());
        let all = 0..waiters.0.len();
        let mut senders = |index: usize| match waiters.0[index].stuck || may_resume[index] {
            true => Vec::new(),
            false => senders(view, waiters, &waiters.0[index], &mut reach),
        };
        let senders: Vec<Vec<usize>> = all.clone().map(&mut senders).collect();
        let position = |index: usize| self.position(view, waiters.0[index].at, &waiters.0[index].thread);
        // A thread that waits for a FIFO passes on what another thread of its PE receives.
        let has_worked = |index: usize| {
            waiters.0[index].transfer.is_some() && position(index) != Position::BeforeFirstRound
        };

        let (mut visited_from, mut deadlocked) = (vec![None; all.len()], Vec::new());
        for start in all {
            let (mut path, mut next) = (Vec::new(), Some(start));
            while let Some(index) = next.filter(|&index| visited_from[index].is_none()) {
                visited_from[index] = Some(start);
                path.push(index);
                next = senders[index].first().copied();
            }
            let Some(entry) = path.iter().position(|&index| Some(index) == next) else { continue };
            let cycle = &path[entry..];
            if cycle.iter().any(|&index| position(index) == Position::PartWay)
                || !cycle.iter().flat_map(|&index| &senders[index]).any(|&index| has_worked(index))
            {
                deadlocked.extend_from_slice(cycle);
            }
        }
        deadlocked.into_iter().for_each(|index| waiters.0[index].stuck = true);
        may_resume
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sink {
    Queue(Queue),
    Fifo(FifoId),
}

/// The threads whose code could still give `waiter` what it waits for. `reach` caches that question.
fn senders(
    view: &StateView,
    waiters: &Waiters,
    waiter: &Waiter,
    reach: &mut HashMap<(ImageId, Pc, Sink), bool>,
) -> Vec<usize> {
    let (at, wanted) = match (waiter.transfer, waiter.thread.waits_for) {
        (Some((Direction::In, _, chain)), _) if let End::Core(channel, Direction::Out) = chain.end => {
            let Some((queue, _)) = view.queue_on(channel, Direction::Out) else { return Vec::new() };
            (channel.at, Sink::Queue(queue))
        }
        (None, Some(Need::FifoValue(fifo))) => (waiter.at, Sink::Fifo(fifo)),
        _ => return Vec::new(),
    };
    let Some(id) = view.program.image_id(at) else { return Vec::new() };
    let image = &view.program.images[id];
    let mut gives = |pc: Pc| *reach.entry((id, pc, wanted)).or_insert_with(|| reaches(image, pc, wanted));
    // A thread that waits for its arms goes on only when they do.
    let blocking = |index: usize| match waiters.0[index].thread.waits_for {
        Some(Need::Threads(arms)) => waiters.of(at).find(|&arm| {
            arms.0 >> waiters.0[arm].thread.thread.0 & 1 != 0 && waiters.0[arm].transfer.is_some()
        }),
        _ => Some(index),
    };
    waiters.of(at).filter(|&index| gives(waiters.0[index].thread.pc)).filter_map(blocking).collect()
}

/// Whether a thread at `start` can come to an instruction that writes `wanted`.
fn reaches(image: &Image, start: Pc, wanted: Sink) -> bool {
    image.reach([start], |_| true).into_iter().any(|pc| match wanted {
        Sink::Fifo(fifo) => image.vector_at(pc).is_some_and(|vector| vector.to == Operand::Fifo(fifo)),
        Sink::Queue(queue) => uses(image, pc, Direction::Out, queue),
    })
}

/// The instructions that can be reached from the head of an endless loop without moving a wavelet.
fn round_starts(image: &Image) -> Table<Pc, bool> {
    let is_whole_loop = |pc: &Pc| match image.code[*pc].op {
        Op::Vector(vector) => image.vectors[vector].endless,
        op => matches!(op, Op::AwaitMessage { .. }),
    };
    let outside = image.code.ids().filter(|&pc| !image.sites[pc].endless);
    let entries = outside.flat_map(|pc| image.successors(pc).chain(image.forked(pc)));
    let heads = entries.chain([Pc::new(0)]).chain(image.code.ids().filter(is_whole_loop));
    let passes = |pc| matches!(image.code[pc].op, Op::IfControl { .. }) || transfers_at(image, pc).is_empty();
    let mut starts: Table<Pc, bool> = image.code.ids().map(|_| false).collect();
    image.reach(heads, passes).into_iter().for_each(|pc| starts[pc] = true);
    starts
}

/// How many elements a finite vector instruction has taken, if it has started.
fn values_taken(thread: &ThreadState) -> Option<u32> {
    let (done, total) = thread.progress?;
    (done > 0 && total.is_some()).then_some(done)
}

/// The values that an idle thread took in a vector receive which it never finished. Nothing after that
/// receive has seen them.
pub(super) fn unfinished_receives(view: &StateView, waiters: &Waiters) -> Vec<Diagnostic> {
    let mut groups = Groups::default();
    for waiter in waiters.0.iter().filter(|waiter| !waiter.stuck) {
        if let Some((Direction::In, own, _)) = waiter.transfer
            && let Some(done) = values_taken(&waiter.thread)
            && let Some(site) = view.site(waiter.at, waiter.thread.pc)
        {
            groups.add(view.program, site, waiter.at, || (waiter, own.color, done, site));
        }
    }
    let explained = groups.into_vec().into_iter().map(|(pes, (waiter, color, done, site))| {
        let (pe, color) = (titled(view.program, waiter.at), color_name(view.program, color));
        let values = count(done.into(), "value");
        let headline = format!("{pe} leaves {values} on {color} in an unfinished receive");
        Diagnostic::error(Code::Unreceived, headline)
            .label(site, pes.here(view.program, waiter.at, &waiter.activity(view)))
            .help("send whole rounds of what the endless loop receives")
    });
    explained.collect()
}
