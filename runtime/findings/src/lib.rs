//! From the facts of a paused machine to an outcome and diagnostics.
//!
//! Everything here takes time in proportion to the number of PEs, and after a clean run it only looks
//! at each once.

mod blocking;
mod deadlock;
mod endless;
mod error;
mod events;
mod leftovers;
mod machine_state;
mod obstacle;
mod outcome;
mod report;
mod standing;
mod state_view;
mod transfers;
mod wait_for;
mod waits;
mod words;

use std::collections::HashSet;

use blocking::{ChainCache, Channel, End};
use endless::Rounds;
pub use error::{Error, Result};
pub use events::half_wavelet;
use leftovers::Stranded;
pub use machine_state::MachineState;
pub use outcome::Outcome;
pub use report::{Printed, Report};
pub use standing::standing;
use state_view::StateView;
pub use transfers::{Transfer, transfers, transfers_at};
use tungsten_compile::bytecode::ThreadId;
use tungsten_ir::diagnostic::Stage;
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Level};
pub use wait_for::{Wait, WaitForCycle, wait_for_cycle};
use waits::{Waiters, Waker};
pub use waits::{activity, is_stuck};
pub use words::{Groups, PeGroup, color_name, count, it_has, listed, route_span, tile_name, who};

use tungsten_sim::state::{HostPort, Stop};

/// How a run ended, and what is wrong with it.
#[derive(Clone, Debug)]
pub struct Findings {
    /// How it ended.
    pub outcome: Outcome,
    /// What is wrong, at the levels that a check gives, causes before their effects.
    pub mistakes: Vec<Diagnostic>,
}

impl Findings {
    /// The mistakes as a run reports them. It does what the hardware would, so a mistake in the
    /// protocol is only a warning unless it ended the run.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.mistakes.iter().cloned().map(|mistake| {
            let ended_it = match mistake.code {
                Code::Deadlock | Code::MpHalfWavelet => true,
                Code::DanglingRoute | Code::MpGap => self.outcome == Outcome::Deadlock,
                code => code.stage() != Stage::Protocol,
            };
            if ended_it { mistake } else { Diagnostic { level: Level::Warning, ..mistake } }
        })
    }
}

/// Judges a machine whose last run returned `stop`.
pub fn examine(machine: &dyn MachineState, stop: Stop) -> Findings {
    let outcome = match stop {
        Stop::Rest => return at_rest(&StateView::new(machine)),
        Stop::Limit => Outcome::CycleLimit,
        Stop::Fault => Outcome::Fault,
        Stop::Interrupted => Outcome::Interrupted,
    };
    Findings { outcome, mistakes: events::explain(&StateView::without_backlogs(machine)) }
}

/// The host ports that threads at rest wait for.
pub fn awaited_ports(machine: &dyn MachineState) -> Vec<HostPort> {
    let view = StateView::new(machine);
    let waiters = Waiters::find(&view, &mut ChainCache::new(&view));
    let ports = waiters.0.iter().filter_map(|waiter| match waiter.chain()?.end {
        End::Host(Channel { at, color }, side) => Some(HostPort { at, side, color }),
        _ => None,
    });
    ports.collect()
}

/// For up to `most` PEs whose main threads are stuck in a receive: the PE, then the others on the route back to its sender.
pub fn starved_routes(machine: &dyn MachineState, most: usize) -> Vec<Vec<Coord>> {
    let view = StateView::new(machine);
    let waiters = Waiters::find(&view, &mut ChainCache::new(&view));
    let stuck = waiters.0.iter().filter(|waiter| waiter.stuck && waiter.thread.thread == ThreadId(0));
    let routes = stuck.filter_map(|waiter| match waiter.transfer? {
        (Direction::In, own, _) => view.route_from_sender(own),
        (Direction::Out, ..) => None,
    });
    routes.take(most).collect()
}

fn at_rest(view: &StateView) -> Findings {
    let (mut mistakes, rounds) = (events::explain(view), Rounds::new(view.program));
    if view.backlogs.is_empty() && waits::all_idle(view, &rounds) {
        return Findings { outcome: Outcome::Finished, mistakes };
    }

    let mut chains = ChainCache::new(view);
    let mut waiters = Waiters::find(view, &mut chains);
    let may_resume = rounds.mark_deadlocks(view, &mut waiters);
    let stuck = (0..may_resume.len()).filter(|&index| waiters.0[index].stuck);
    let deadlocked: Vec<usize> = stuck.clone().filter(|&index| !may_resume[index]).collect();
    let outcome = match stuck.count() {
        0 => Outcome::Finished,
        _ if deadlocked.is_empty() => Outcome::Waiting,
        _ => Outcome::Deadlock,
    };

    let blamed: HashSet<Channel> =
        deadlocked.iter().filter_map(|&index| Some(waiters.0[index].chain()?.end.channel())).collect();
    let any_may_resume = may_resume.contains(&true);
    let may_yet_move = |stranded: &Stranded| {
        let may_wake = |waker| match waker {
            Waker::Core(at) => waiters.of(at).any(|index| may_resume[index]),
            Waker::Sender(_) => any_may_resume,
        };
        matches!(stranded.chain.end, End::Host(..))
            || any_may_resume && waits::wakers(view, stranded.chain).any(may_wake)
    };
    let stranded = leftovers::stranded(view, &mut chains).into_iter().filter(|stranded| {
        !may_yet_move(stranded)
            && (deadlocked.is_empty() || leftovers::adds_to_a_deadlock(view, stranded, &blamed))
    });
    mistakes.extend(leftovers::explain(view, stranded));
    mistakes.extend((!deadlocked.is_empty()).then(|| deadlock::explain(view, &waiters, &deadlocked)));
    if deadlocked.is_empty() && !waiters.0.iter().any(|waiter| waiter.is_suspended) {
        mistakes.extend(endless::unfinished_receives(view, &waiters));
    }
    Findings { outcome, mistakes }
}
