//! An image's control-flow graph: its threads, what runs beside what, and where branches rejoin.

use std::collections::BTreeSet;

use tungsten_compile::bytecode::{Op, Pc, ThreadId, Trap};
use tungsten_compile::image::Image;
use tungsten_ir::{Id, Table};

pub(super) struct Cfg<'a> {
    pub image: &'a Image,
    /// Within a thread; and for a thread's first instruction, each `Fork` that starts it.
    pub predecessors: Table<Pc, Vec<Pc>>,
    /// The thread that runs each instruction, if any can.
    pub thread: Table<Pc, Option<ThreadId>>,
    /// Whether an instruction leads straight to a failed assertion.
    pub fails: Table<Pc, bool>,
    /// The successor, if any, by which an instruction starts another round of a loop that has no counter.
    pub next_round: Table<Pc, Option<Pc>>,
    pub forks: Vec<Concurrent>,
}

/// The code that may run at the same time because of one `Fork`, or of the teardown handler.
pub(super) struct Concurrent {
    pub fork: Option<Pc>,
    /// All that each new thread can reach.
    pub arms: Vec<Vec<Pc>>,
    /// What the forking thread can reach before it joins them.
    pub beside: Vec<Pc>,
    /// The `Join`s at which it does.
    pub joins: Vec<Pc>,
}

/// The code between a branch and the one instruction at which all its ways meet again.
pub(super) struct Region {
    /// In order. The branch is among these if it is part of a loop in the region.
    pub members: Vec<Pc>,
    pub exit: Pc,
}

impl Region {
    pub fn contains(&self, pc: Pc) -> bool {
        self.members.binary_search(&pc).is_ok()
    }
}

impl<'a> Cfg<'a> {
    /// A failed assertion counts as one only if it `is_assumed` not to happen.
    pub fn new(image: &'a Image, is_assumed: impl Fn(Pc) -> bool) -> Self {
        let mut cfg = Cfg {
            image,
            predecessors: image.code.ids().map(|_| Vec::new()).collect(),
            thread: image.code.ids().map(|_| None).collect(),
            fails: image.code.ids().map(|_| false).collect(),
            next_round: back_edges(image),
            forks: Vec::new(),
        };
        let mut pending = Vec::from_iter(super::entries(image));
        while let Some((thread, pc)) = pending.pop() {
            if cfg.thread[pc].replace(thread).is_some() {
                continue;
            }
            let first = pending.len();
            pending.extend(image.successors(pc).map(|next| (thread, next)));
            if let Op::Fork(fork) = image.code[pc].op {
                pending.extend(&image.forks[fork].arms);
                cfg.forks.push(Concurrent::of_fork(image, pc, &image.forks[fork].arms));
            }
            pending[first..].iter().for_each(|&(_, next)| cfg.predecessors[next].push(pc));
        }
        if let Some((_, entry)) = image.teardown {
            let [handler, main] = [entry, Pc::new(0)].map(|start| image.reach([start], |_| true));
            cfg.forks.push(Concurrent { fork: None, arms: vec![handler], beside: main, joins: Vec::new() });
        }
        for (pc, instr) in image.code.iter().rev() {
            cfg.fails[pc] = match instr.op {
                Op::Trap(Trap::Assertion(_)) => is_assumed(pc),
                op => is_arithmetic(op) && image.successors(pc).any(|next| cfg.fails[next]),
            };
        }
        cfg
    }

    /// The instructions that some thread can reach.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = Pc> {
        self.image.code.ids().filter(|&pc| self.thread[pc].is_some())
    }

    /// Where a branch goes if an assertion holds, if it tests one.
    pub fn passing_side(&self, branch: Pc) -> Option<Pc> {
        let mut sides = self.image.successors(branch);
        match (sides.next()?, sides.next()?) {
            (one, other) if self.fails[one] == self.fails[other] => None,
            (one, other) => Some(if self.fails[one] { other } else { one }),
        }
    }

    /// The region of `branch`, if it has only instructions that are `allowed` and no loop without an exit.
    /// Failed assertions are left out.
    ///
    /// Lowering keeps structured code in source order, so the ways have met once a single instruction is
    /// left to visit and it lies beyond all that have been.
    pub fn region(&self, branch: Pc, allowed: impl Fn(Pc) -> bool) -> Option<Region> {
        let onward = |pc: Pc| self.image.successors(pc).filter(|&next| !self.fails[next]);
        let (mut frontier, mut members) = (BTreeSet::from_iter(onward(branch)), BTreeSet::new());
        loop {
            let pc = frontier.pop_first()?;
            if frontier.is_empty() && pc > branch && members.last().is_none_or(|&last| pc > last) {
                return Some(Region { members: members.into_iter().collect(), exit: pc });
            }
            if !allowed(pc) || self.closes_endless_loop(pc) {
                return None;
            }
            members.insert(pc);
            frontier.extend(onward(pc).filter(|next| !members.contains(next)));
        }
    }

    fn closes_endless_loop(&self, pc: Pc) -> bool {
        let Op::Jump { target } = self.image.code[pc].op else { return false };
        let body = (target.index()..=pc.index()).map(Pc::new);
        target <= pc
            && body.flat_map(|one| self.image.successors(one)).all(|next| next <= pc || self.fails[next])
    }

    pub fn repeats(&self, pc: Pc) -> bool {
        self.next_round[pc].is_some()
    }
}

impl Concurrent {
    fn of_fork(image: &Image, fork: Pc, arms: &[(ThreadId, Pc)]) -> Concurrent {
        let started = arms.iter().fold(0, |threads, (thread, _)| threads | 1 << thread.0);
        let is_join =
            |pc: Pc| matches!(image.code[pc].op, Op::Join(threads) if threads.0 & started == started);
        let after = image.reach(image.successors(fork), |pc| !is_join(pc));
        let (joins, beside) = after.into_iter().partition(|&pc| is_join(pc));
        let arms = arms.iter().map(|&(_, entry)| image.reach([entry], |_| true)).collect();
        Concurrent { fork: Some(fork), arms, beside, joins }
    }
}

/// The edges that close cycles in a depth-first search, apart from those of counted loops.
fn back_edges(image: &Image) -> Table<Pc, Option<Pc>> {
    let mut edges: Table<Pc, Option<Pc>> = image.code.ids().map(|_| None).collect();
    let (mut is_seen, mut is_open) = (vec![false; edges.len()], vec![false; edges.len()]);
    let entries = image.forks.values().flat_map(|fork| &fork.arms).chain(&image.teardown).map(|&(_, pc)| pc);
    for entry in [Pc::new(0)].into_iter().chain(entries) {
        let (mut path, mut next) = (Vec::new(), Some(entry));
        loop {
            if let Some(pc) = next.filter(|pc| !std::mem::replace(&mut is_seen[pc.index()], true)) {
                is_open[pc.index()] = true;
                path.push((pc, image.successors(pc)));
            }
            let Some((pc, onward)) = path.last_mut() else { break };
            next = onward.next();
            match next {
                Some(head) if is_open[head.index()] && !matches!(image.code[*pc].op, Op::Loop { .. }) => {
                    edges[*pc] = next
                }
                Some(_) => {}
                None => is_open[path.pop().map_or(0, |(pc, _)| pc.index())] = false,
            }
        }
    }
    edges
}

/// Sends each branch straight to where its jump leads, where that jump was put out of line to take time.
pub(crate) fn thread_jumps(image: &mut Image) {
    for pc in image.code.ids() {
        let Some(stub) = image.successors(pc).nth(1).filter(|&stub| stub > pc) else { continue };
        let is_out_of_line = image.successors(Pc::new(stub.index() - 1)).next() != Some(stub);
        if let (Op::Jump { target: end }, true) = (image.code[stub].op, is_out_of_line)
            && let Op::Branch { target, .. } | Op::Loop { target, .. } = &mut image.code[pc].op
        {
            *target = end;
        }
    }
}

/// Whether `op` only computes a value into a slot.
pub(super) fn is_arithmetic(op: Op) -> bool {
    matches!(
        op,
        Op::Nop
            | Op::Move { .. }
            | Op::Unary { .. }
            | Op::Binary { .. }
            | Op::MultiplyAdd { .. }
            | Op::Convert { .. }
            | Op::Locate { .. }
            | Op::Load { .. }
    )
}
