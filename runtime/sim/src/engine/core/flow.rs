//! Where each instruction stands in the flow of control, so that PEs which have drifted apart can be lined up.

use std::collections::BTreeSet;

use tungsten_compile::bytecode::{Op, Operand, Pc, VectorId, VectorOp};
use tungsten_compile::image::Image;
use tungsten_ir::machine::registers;
use tungsten_ir::{Id, Table};

use super::{Constants, Formula, Plan};

/// How often a main thread has gone round the outermost loop that communicates, and those inside it. It has no
/// effect on the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Laps([u32; 2]);

impl Laps {
    /// The laps after the end of a loop at `depth`, which goes round again if `repeats`.
    #[inline]
    #[must_use]
    pub fn after(self, depth: Depth, repeats: bool) -> Laps {
        let count = |laps: u32| if repeats { laps.wrapping_add(1) } else { 0 };
        match depth {
            Depth::Outer => Laps([count(self.0[0]), 0]),
            Depth::Inner => Laps([self.0[0], count(self.0[1])]),
            Depth::Deeper => Laps([self.0[0], self.0[1].wrapping_add(1)]),
        }
    }
}

/// How many loops that communicate lie around one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Outer,
    Inner,
    Deeper,
}

/// How far a main thread has come. The least is furthest behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Progress {
    outer_loop: u32,
    outer_laps: u32,
    inner_loop: u32,
    inner_laps: u32,
    rank: u32,
}

impl Progress {
    #[inline]
    pub fn is_in_loop_of(self, other: Progress) -> bool {
        self.outer_loop == other.outer_loop
    }

    #[inline]
    pub fn is_laps_ahead_of(self, other: Progress) -> bool {
        self.is_in_loop_of(other) && self.outer_laps > other.outer_laps
    }
}

/// One instruction's place.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its order in the source. That is the order of the code, but for jumps that were moved out of line.
    pub rank: u32,
    /// The ranks at which the outermost two loops around it begin, or else its own.
    loops: [u32; 2],
    /// The depth of the main thread's communicating loop that it closes.
    pub closes: Option<Depth>,
}

impl Place {
    #[inline]
    pub fn progress(&self, Laps([outer_laps, inner_laps]): Laps) -> Progress {
        Progress {
            outer_loop: self.loops[0],
            outer_laps,
            inner_loop: self.loops[1],
            inner_laps,
            rank: self.rank,
        }
    }
}

/// The instructions that can follow the one at `pc` in its thread.
fn successors(image: &Image, pc: Pc) -> impl Iterator<Item = Pc> + use<> {
    let (next, target) = match image.code[pc].op {
        Op::Exit | Op::Trap(_) => (None, None),
        Op::Jump { target } => (None, Some(target)),
        Op::Branch { target, .. }
        | Op::Loop { target, .. }
        | Op::IfControl { target, .. }
        | Op::IfEmpty { target, .. } => (Some(super::after(pc)), Some(target)),
        _ => (Some(super::after(pc)), None),
    };
    next.into_iter().chain(target)
}

/// The instructions that a thread can come to from `entry`.
pub fn reachable(image: &Image, entry: Pc) -> Vec<Pc> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![entry]);
    while let Some(pc) = unvisited.pop() {
        if found.insert(pc) {
            unvisited.extend(successors(image, pc));
        }
    }
    found.into_iter().collect()
}

/// How many instructions come before the first that communicates, or that a later one can jump back to.
pub fn prologue(image: &Image) -> usize {
    let first = image.code.values().position(|instr| communicates(image, instr.op));
    let mut len = first.unwrap_or(0);
    for pc in image.code.ids().rev() {
        if pc.index() >= len {
            len = successors(image, pc).map(Id::index).fold(len, usize::min);
        }
    }
    len
}

/// Whether `op` may use a queue, or start threads that could.
fn communicates(image: &Image, op: Op) -> bool {
    match op {
        Op::Send { .. }
        | Op::SendControl { .. }
        | Op::Flip { .. }
        | Op::Receive { .. }
        | Op::IfControl { .. }
        | Op::AwaitMessage { .. }
        | Op::Fork(_) => true,
        Op::Vector(id) => {
            let vector = &image.vectors[id];
            vector
                .sources
                .iter()
                .chain([&vector.to])
                .any(|operand| matches!(operand, Operand::Queue(_) | Operand::Stream(_)))
        }
        _ => false,
    }
}

/// For each instruction, whether nothing that communicates can follow it.
pub fn silence(image: &Image) -> Table<Pc, bool> {
    never_reaches(image, |pc| communicates(image, image.code[pc].op))
}

/// For each instruction, whether no fault can follow it, in its thread or in one that it starts or waits for.
pub fn faultlessness(
    image: &Image,
    constants: &Constants<'_>,
    vectors: &Table<VectorId, Plan>,
) -> Table<Pc, bool> {
    let address = |element| constants.address(element);
    let is_memory =
        |address: u16, words: u8| u32::from(address) + u32::from(words) <= image.addressable.into();
    let is_safe = |op| match op {
        Op::Binary { op, ty, b, .. } => {
            !Formula { op: VectorOp::Binary(op), ty }.divides_integers()
                || constants.get(b).is_some_and(|low| low != 0)
        }
        Op::Locate { element, .. } => address(element).is_some(),
        Op::Load { element, words, .. } => address(element)
            .is_some_and(|at| is_memory(at, words) || words == 1 && (registers::FIRST..0x8000).contains(&at)),
        Op::Store { element, words, .. } => address(element).is_some_and(|at| is_memory(at, words)),
        Op::Vector(id) => vectors[id].is_faultless(),
        Op::Trap(_) => false,
        _ => true,
    };
    let mut arms =
        image.forks.values().flat_map(|fork| &fork.arms).flat_map(|&(_, entry)| reachable(image, entry));
    let are_arms_safe = arms.all(|pc| is_safe(image.code[pc].op));
    never_reaches(image, |pc| !are_arms_safe || !is_safe(image.code[pc].op))
}

/// For each instruction, whether neither it nor any that can follow it passes `test`.
fn never_reaches(image: &Image, test: impl Fn(Pc) -> bool) -> Table<Pc, bool> {
    let mut predecessors: Table<Pc, Vec<Pc>> = vec![Vec::new(); image.code.len() + 1].into();
    image.code.ids().for_each(|pc| successors(image, pc).for_each(|next| predecessors[next].push(pc)));
    let mut is_clear: Table<Pc, bool> = vec![true; image.code.len()].into();
    let mut unvisited: Vec<Pc> = image.code.ids().filter(|&pc| test(pc)).collect();
    while let Some(pc) = unvisited.pop() {
        if std::mem::replace(&mut is_clear[pc], false) {
            unvisited.append(&mut predecessors[pc]);
        }
    }
    is_clear
}

/// Whether only jumps lead to `pc`.
pub fn is_out_of_line(image: &Image, pc: Pc) -> bool {
    let before = pc.index().checked_sub(1).map(|before| image.code[Pc::new(before)].op);
    matches!(before, Some(Op::Jump { .. } | Op::Exit | Op::Trap(_)))
}

pub fn places(image: &Image) -> Table<Pc, Place> {
    let code = image.code.as_slice();
    let out_of_line = |pc: usize| match code[pc].op {
        Op::Jump { target } if is_out_of_line(image, Pc::new(pc)) => Some(target.index()),
        _ => None,
    };
    let rank = |pc: usize| out_of_line(pc).map_or(2 * pc + 1, |target| 2 * target) as u32;
    let mut places: Vec<_> =
        (0..code.len()).map(|pc| Place { rank: rank(pc), loops: [rank(pc); 2], closes: None }).collect();

    let arms = image.forks.values().flat_map(|fork| &fork.arms);
    let main_end = arms.map(|(_, entry)| entry.index()).min().unwrap_or(code.len());
    let transfers: Vec<usize> = (0..main_end).filter(|&pc| communicates(image, code[pc].op)).collect();
    // Loops by their first and last instructions. Going backwards, each comes before those inside it.
    let mut around: Vec<usize> = Vec::new();
    for last in (0..main_end).rev().filter(|&pc| out_of_line(pc).is_none()) {
        let (Op::Loop { target, .. } | Op::Branch { target, .. } | Op::Jump { target }) = code[last].op
        else {
            continue;
        };
        let first = out_of_line(target.index()).unwrap_or(target.index());
        if transfers.get(transfers.partition_point(|&pc| pc < first)).is_none_or(|&pc| pc > last) {
            continue;
        }
        around.retain(|&outer| outer < first);
        places[last].closes = Some([Depth::Outer, Depth::Inner, Depth::Deeper][around.len().min(2)]);
        if around.len() < 2 {
            places[first..=last].iter_mut().for_each(|place| place.loops[around.len()] = 2 * first as u32);
        }
        around.push(first);
    }
    for pc in 0..code.len() {
        if let Some(target) = out_of_line(pc) {
            places[pc].loops = places[target].loops.map(|first| first.min(rank(pc)));
        }
    }
    places.into()
}
