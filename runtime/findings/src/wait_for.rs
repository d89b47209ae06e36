//! The waits at the root of a deadlock, as data for a picture.

use tungsten_ir::fabric::Coord;

use super::blocking::ChainCache;
use super::endless::Rounds;
use super::state_view::StateView;
use super::waits::Waiters;
use super::{MachineState, deadlock};

/// The waits that a `deadlock` diagnostic blames.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitForCycle {
    /// In a cycle, each waits for the next. Otherwise there is one, which waits for no stuck thread.
    pub waits: Vec<Wait>,
    /// Whether they form a cycle.
    pub is_cycle: bool,
}

/// One thread of a [`WaitForCycle`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Its PE.
    pub at: Coord,
    /// The PE that would have to act, or where the route gives out.
    pub on: Coord,
    /// What it is doing, in words.
    pub activity: String,
}

/// The root of the deadlock of a machine at rest, if it is in one.
pub fn wait_for_cycle(machine: &dyn MachineState) -> Option<WaitForCycle> {
    let view = StateView::new(machine);
    let mut waiters = Waiters::find(&view, &mut ChainCache::new(&view));
    let may_resume = Rounds::new(view.program).mark_deadlocks(&view, &mut waiters);
    let deadlocked = (0..may_resume.len()).find(|&index| waiters.0[index].stuck && !may_resume[index])?;
    let (root, is_cycle) = deadlock::root(&view, &waiters, deadlocked);
    let waits = root.into_iter().map(|index| &waiters.0[index]).map(|waiter| Wait {
        at: waiter.at,
        on: waiter.chain().map_or(waiter.at, |chain| chain.end.channel().at),
        activity: waiter.activity(&view),
    });
    Some(WaitForCycle { waits: waits.collect(), is_cycle })
}
