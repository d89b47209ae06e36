//! Bytecode made ready to run in lanes.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Instr, Op, Operand, Pc, Queue, Slot, Threads, Vector, VectorOp};
use tungsten_compile::image::Image;
use tungsten_ir::kernel::{Scalar, UnaryOp};
use tungsten_ir::{Id, Table};

use super::kernels::{self, Kernel};
use crate::engine::core::{Code, Constants, Formula, Place, Plan, after, reachable};
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// A word that describes an operand.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    Constant(u16),
    Variable(Slot),
}

/// An operand of a vector instruction.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    Queue,
    /// Its strides are innermost first, and 0 beyond the instruction's loops.
    Memory {
        base: Word,
        strides: [Word; Vector::MAX_LOOPS],
        is_slot: bool,
    },
}

pub struct LaneVector {
    pub formula: Formula,
    pub kernel: Kernel,
    /// The destination, then the sources.
    pub operands: Vec<Access>,
    /// Innermost first.
    pub lengths: Vec<Word>,
    /// The elements of one group, which is one wavelet if there is a queue, and its cycles.
    pub group: u32,
    pub cycles: Tick,
    pub sends: Kind,
}

/// `to = kernel(sources)`, or a branch on that.
pub struct Compute {
    pub kernel: Kernel,
    pub formula: Formula,
    pub to: Slot,
    pub sources: [Slot; 3],
    /// How many of `sources` there are, and the words of each.
    pub count: usize,
    pub words: u32,
    pub result_words: u32,
    pub divides: bool,
}

/// One arm of a `parallel` block.
pub struct Arm {
    pub thread: usize,
    pub entry: Pc,
    /// Its instructions by rank, and those of them that can wait for a queue.
    pub code: Vec<Pc>,
    pub transfers: Vec<Pc>,
}

/// A `parallel` block: for each [`Unit`](super::group::Unit), the arms in the order of their turns.
pub struct Block {
    pub arms: [Vec<Arm>; 2],
    /// Whether no arm of the main unit sends.
    pub sends_apart: bool,
    /// If its arms are [brief](super::brief), the most cycles that they take together apart from waits.
    pub longest: Option<Tick>,
}

/// What lanes do for an instruction beyond what its [`Op`] says.
pub enum Action {
    /// The `Op` says it all.
    Plain,
    Compute(Compute),
    Vector(Box<LaneVector>),
    /// The arms start here, and not at the fork before it.
    Join(Block),
    /// Each lane runs it on the scalar interpreter.
    OneByOne,
}

pub struct LaneStep {
    pub op: Op,
    pub cost: Tick,
    pub place: Place,
    /// Where it is in its arm's code.
    pub position: usize,
    /// Its queue at each [`End`](super::rings::End).
    pub queues: [Option<Queue>; 2],
    /// The cycles that it loses if it has to wait.
    pub late: Tick,
    /// Whether it touches nothing but memory, and takes just its cost.
    pub is_pure: bool,
    pub action: Action,
}

/// One image's code for lanes.
pub struct LaneCode {
    pub steps: Table<Pc, LaneStep>,
}

fn queue(operand: &Operand) -> Option<Queue> {
    if let Operand::Queue(queue) = *operand { Some(queue) } else { None }
}

/// The input and the output queue of an instruction.
fn queues(image: &Image, op: Op) -> [Option<Queue>; 2] {
    match op {
        Op::Receive { queue, .. } => [Some(queue), None],
        Op::Send { queue, .. } => [None, Some(queue)],
        Op::Vector(id) => [image.vectors[id].sources.iter().find_map(queue), queue(&image.vectors[id].to)],
        _ => [None; 2],
    }
}

/// The block that `threads` are joined from at `pc`, if they are all that the instruction before forks, and fork no
/// others.
fn block(image: &Image, code: &Code, pc: Pc, threads: Threads) -> Option<Block> {
    let Op::Fork(fork) = image.code.as_slice().get(pc.index().checked_sub(1)?)?.op else { return None };
    let senders = match code.duplex(pc) {
        Some(duplex) => duplex.is_independent.then_some(duplex.senders.0)?,
        None => 0,
    };
    let (mut block, mut forked) = (Block { arms: Default::default(), sends_apart: true, longest: None }, 0);
    for &(thread, entry) in &image.forks[fork].arms {
        let mut pcs = reachable(image, entry);
        pcs.iter().all(|&pc| !matches!(image.code[pc].op, Op::Fork(_) | Op::Join(_))).then_some(())?;
        pcs.sort_by_key(|&pc| code.places[pc].rank);
        let transfers =
            pcs.iter().copied().filter(|&pc| queues(image, image.code[pc].op) != [None; 2]).collect();
        block.sends_apart &= senders >> thread.0 & 1 != 0
            || pcs.iter().all(|&pc| queues(image, image.code[pc].op)[1].is_none());
        let arm = Arm { thread: thread.0.into(), entry, code: pcs, transfers };
        block.arms[(senders >> thread.0 & 1) as usize].push(arm);
        forked |= 1 << thread.0;
    }
    block.arms.iter_mut().for_each(|arms| arms.sort_by_key(|arm| arm.thread));
    block.longest = longest(image, code, &block);
    (forked == threads.0 && forked != 0).then_some(block)
}

/// [`Block::longest`].
fn longest(image: &Image, code: &Code, Block { arms: [arms, senders], .. }: &Block) -> Option<Tick> {
    let is_brief = |pc: Pc| match image.code[pc].op {
        Op::Branch { ty, target, .. } => ty.words() <= 2 && code.places[target].rank > code.places[pc].rank,
        Op::Jump { target } => code.places[target].rank > code.places[pc].rank,
        Op::Binary { op, ty, .. } => {
            ty.words() <= 2 && !Formula { op: VectorOp::Binary(op), ty }.divides_integers()
        }
        Op::Unary { ty, .. } | Op::MultiplyAdd { ty, .. } => ty.words() <= 2,
        Op::Nop | Op::Move { .. } | Op::Send { .. } | Op::Receive { .. } | Op::Exit => true,
        _ => false,
    };
    let duration = |arm: &Arm| {
        let cycles: Tick = arm.code.iter().map(|&pc| Tick::from(image.code[pc].cost)).sum();
        (arm.code.iter().all(|&pc| is_brief(pc)) && arm.transfers.len() <= 1 && cycles < code.turn)
            .then_some(cycles)
    };
    // What is known of a queue must not change while an arm waits for it.
    let used: Vec<_> =
        arms.iter().flat_map(|arm| &arm.transfers).map(|&pc| queues(image, image.code[pc].op)).collect();
    let are_distinct = (1..used.len()).all(|index| !used[..index].contains(&used[index]));
    (senders.is_empty() && are_distinct).then_some(())?;
    arms.iter().map(duration).sum()
}

fn vector<S: Simd>(simd: S, vector: &Vector, plan: &Plan, constants: &Constants<'_>) -> Option<LaneVector> {
    let word = |slot: &Slot| constants.get(*slot).map_or(Word::Variable(*slot), Word::Constant);
    let access = |operand: &Operand| match operand {
        Operand::Queue(_) => Some(Access::Queue),
        Operand::Scalar(slot) => Some(Access::Memory {
            base: Word::Constant(slot.0),
            strides: [Word::Constant(0); _],
            is_slot: true,
        }),
        Operand::Memory { base, strides } => {
            let stride = |depth| strides.iter().rev().nth(depth).map_or(Word::Constant(0), word);
            Some(Access::Memory { base: word(base), strides: std::array::from_fn(stride), is_slot: false })
        }
        Operand::Fifo(_) | Operand::Walk(_) | Operand::Stream(_) => None,
    };
    let inputs = vector.sources.iter().filter_map(queue).count();
    let moves_wavelets = inputs == 0 && queue(&vector.to).is_none() || inputs <= 1 && plan.bursts;
    let is_regular = !vector.endless && vector.until.is_none() && !plan.formula.divides_integers();
    (moves_wavelets && is_regular && plan.formula.source().words() <= 2).then_some(())?;
    Some(LaneVector {
        formula: plan.formula,
        operands: [&vector.to].into_iter().chain(&vector.sources).map(access).collect::<Option<_>>()?,
        kernel: kernels::select(simd, plan.formula),
        lengths: vector.lengths.iter().rev().map(word).collect(),
        group: plan.group,
        cycles: plan.cycles,
        sends: plan.sends,
    })
}

impl LaneCode {
    /// The code for `image`, unless it waits for anything but whole wavelets and its own `parallel` blocks.
    pub fn new<S: Simd>(simd: S, image: &Image, code: &Code) -> Option<LaneCode> {
        let constants = Constants::new(image);
        let compute = |op: VectorOp, ty: Scalar, to: Slot, sources: &[Slot], result_words: u32| {
            let formula = Formula { op, ty };
            if ty.words().max(formula.source().words()) > 2 {
                return Action::OneByOne;
            }
            Action::Compute(Compute {
                kernel: kernels::select(simd, formula),
                formula,
                to,
                sources: std::array::from_fn(|index| sources[index % sources.len()]),
                count: sources.len(),
                words: formula.source().words(),
                result_words,
                divides: formula.divides_integers(),
            })
        };
        let action = |pc: Pc| {
            Some(match image.code[pc].op {
                Op::Unary { op, ty, to, a } => compute(
                    VectorOp::Unary(op),
                    ty,
                    to,
                    &[a],
                    if op == UnaryOp::Not { 1 } else { ty.words() },
                ),
                Op::Binary { op, ty, to, a, b } => compute(
                    VectorOp::Binary(op),
                    ty,
                    to,
                    &[a, b],
                    if op.is_comparison() { 1 } else { ty.words() },
                ),
                Op::Branch { op, ty, a, b, .. } => compute(VectorOp::Binary(op), ty, a, &[a, b], 0),
                Op::MultiplyAdd { ty, to, a, b, c } => {
                    compute(VectorOp::MultiplyAdd, ty, to, &[a, b, c], ty.words())
                }
                Op::Convert { ty, from, to, a } => compute(VectorOp::Convert(from), ty, to, &[a], ty.words()),
                Op::Receive { ty, .. } | Op::Send { ty, .. } => (ty.bits() == 32).then_some(Action::Plain)?,
                Op::Vector(id) => {
                    let whole = &image.vectors[id];
                    let waits = |operand: &Operand| {
                        matches!(operand, Operand::Queue(_) | Operand::Fifo(_) | Operand::Stream(_))
                    };
                    match vector(simd, whole, &code.vectors[id], &constants) {
                        Some(vector) => Action::Vector(Box::new(vector)),
                        None if whole.endless || whole.sources.iter().chain([&whole.to]).any(waits) => {
                            return None;
                        }
                        None => Action::OneByOne,
                    }
                }
                Op::Fork(_) => matches!(image.code[after(pc)].op, Op::Join(_)).then_some(Action::Plain)?,
                Op::Join(threads) => Action::Join(block(image, code, pc, threads)?),
                Op::Nop
                | Op::Move { .. }
                | Op::Clear { .. }
                | Op::Locate { .. }
                | Op::Load { .. }
                | Op::Store { .. }
                | Op::Jump { .. }
                | Op::Loop { .. }
                | Op::Exit => Action::Plain,
                Op::Print(_) | Op::Trap(_) => Action::OneByOne,
                Op::SendControl { .. }
                | Op::Flip { .. }
                | Op::IfControl { .. }
                | Op::IfEmpty { .. }
                | Op::Wait { .. }
                | Op::Acquire
                | Op::Release
                | Op::AwaitMessage { .. }
                | Op::AwaitTeardown => return None,
            })
        };
        let step = |(pc, &Instr { op, cost }): (Pc, &Instr)| {
            let (action, queues) = (action(pc)?, queues(image, op));
            let is_pure =
                matches!(action, Action::Plain | Action::Compute(_)) && queues == [None; 2] && op != Op::Exit;
            let late = if let Op::Receive { late, .. } = op { late.into() } else { 0 };
            Some(LaneStep {
                op,
                cost: cost.into(),
                place: code.places[pc],
                position: 0,
                queues,
                late,
                is_pure,
                action,
            })
        };
        let mut steps: Table<Pc, LaneStep> = image.code.iter().map(step).collect::<Option<_>>()?;
        let blocks = steps
            .values()
            .filter_map(|step| if let Action::Join(block) = &step.action { Some(block) } else { None });
        let arms = blocks.flat_map(|block| block.arms.iter().flatten());
        for (position, pc) in arms.flat_map(|arm| arm.code.iter().copied().enumerate()).collect::<Vec<_>>() {
            steps[pc].position = position;
        }
        Some(LaneCode { steps })
    }
}
