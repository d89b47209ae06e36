//! Uses of one thing by threads that run at the same time.

use std::collections::BTreeMap;
use std::ops::Range;

use tungsten_ir::Span;
use tungsten_ir::kernel::{FifoId, LockId, SocketId, VarId};

use super::extent::Extent;
use crate::parts::Key;

/// The most pairs of uses that are compared for one thing in one block.
const MOST_PAIRS: usize = 1 << 16;

/// Something that threads can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Shared {
    /// A variable, and which run of its declaration made it.
    Variable(VarId, usize),
    Input(SocketId),
    Output(SocketId),
    /// A FIFO's reading or writing end.
    Fifo(FifoId, bool),
    Signal(LockId),
    Wait(LockId),
}

/// An `if` around a use, whose way is not known.
#[derive(Clone, PartialEq)]
pub(super) struct Condition<'k> {
    pub text: &'k str,
    pub way: bool,
    /// Whether parameters settle it, so that it may never go this way.
    pub may_be_dead: bool,
}

#[derive(Clone)]
pub(crate) struct Use<'k> {
    pub what: Shared,
    pub changes: bool,
    pub key: Key,
    pub span: &'k Span,
    pub(super) extent: Extent,
    /// Outermost first.
    pub(super) conditions: Vec<Condition<'k>>,
    pub(super) in_handler: bool,
}

pub(crate) struct Conflict<'k> {
    /// The first one changes the thing.
    pub uses: [Use<'k>; 2],
    /// Whether they are arms of one block that must touch the same element.
    pub is_certain: bool,
}

/// The conflicts between `threads`, which are ranges of `uses`. They are arms if `depth` says how many
/// conditions their block stands in.
pub(super) fn between<'k>(
    uses: &[Use<'k>],
    threads: &[Range<usize>],
    depth: Option<usize>,
) -> Vec<Conflict<'k>> {
    let mut by_thing: BTreeMap<Shared, Vec<Moment>> = BTreeMap::new();
    for (thread, range) in threads.iter().enumerate() {
        range
            .clone()
            .for_each(|position| by_thing.entry(uses[position].what).or_default().push((thread, position)));
    }
    let mut handovers: Vec<(Moment, Moment)> = Vec::new();
    for (thing, signals) in &by_thing {
        let Shared::Signal(lock) = *thing else { continue };
        let waits = by_thing.get(&Shared::Wait(lock)).into_iter().flatten();
        handovers.extend(waits.flat_map(|&wait| signals.iter().map(move |&signal| (signal, wait))));
    }

    let mut conflicts = Vec::new();
    for moments in by_thing.values().filter(|moments| moments[0].0 != moments[moments.len() - 1].0) {
        let changers = moments.iter().filter(|moment| uses[moment.1].changes);
        for (&a, &b) in changers.flat_map(|a| moments.iter().map(move |b| (a, b))).take(MOST_PAIRS) {
            let (one, other) = (&uses[a.1], &uses[b.1]);
            let is_repeat = other.changes && b < a;
            if a.0 == b.0 || is_repeat || !one.extent.may_meet(&other.extent) {
                continue;
            }
            if !precedes(a, b, &handovers) && !precedes(b, a, &handovers) {
                let is_certain = depth.is_some_and(|depth| must_race(one, other, depth));
                conflicts.push(Conflict { uses: [one.clone(), other.clone()], is_certain });
            }
        }
    }
    conflicts
}

/// A thread, and a position among the uses.
type Moment = (usize, usize);

/// Whether some chain of locks puts `first` before `second`.
fn precedes(first: Moment, second: Moment, handovers: &[(Moment, Moment)]) -> bool {
    let follows = |later: Moment, earlier: Moment| later.0 == earlier.0 && later.1 >= earlier.1;
    let (mut reached, mut next) = (vec![first], 0);
    while let Some(&from) = reached.get(next) {
        next += 1;
        for &(signal, wait) in handovers {
            if follows(signal, from) && !reached.contains(&wait) {
                reached.push(wait);
            }
        }
    }
    reached.into_iter().any(|moment| follows(second, moment))
}

fn must_race<'k>(one: &Use<'k>, other: &Use<'k>, depth: usize) -> bool {
    let (ours, theirs) = (&one.conditions[depth..], &other.conditions[depth..]);
    // Handlers never interrupt each other, and conditions that differ may exclude each other.
    let implies = |inner: &[Condition<'k>], outer: &[Condition<'k>]| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.iter().all(|one| !one.may_be_dead))
    };
    let both_run = !one.in_handler && !other.in_handler && (implies(ours, theirs) || implies(theirs, ours));
    matches!(one.what, Shared::Variable(..)) && both_run && one.extent.must_meet(&other.extent)
}
