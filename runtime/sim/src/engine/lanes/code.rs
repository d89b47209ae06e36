//! Bytecode made ready to run in lanes.

use fearless_simd::Simd;
use tungsten_compile::bytecode::{Instr, Op, Operand, Pc, Queue, Slot, Threads, VectorId, VectorOp};
use tungsten_compile::image::Image;
use tungsten_ir::kernel::{Scalar, UnaryOp};
use tungsten_ir::{Id, Table};

use super::brief::Brief;
use super::cursor::Cursor;
use super::kernels::Kernel;
use super::rings::End;
use crate::engine::core::{
    Code, Constants, Formula, Independence, Invariants, Place, Plan, QUEUES, after, reachable, read_slots,
};
use crate::engine::time::Tick;
use crate::engine::wiring::HalfQueues;
use crate::wavelet::Kind;

pub struct LaneVector {
    pub id: VectorId,
    pub formula: Formula,
    pub kernel: Kernel,
    /// Its first element, if its shape is always the same.
    pub constant: Option<Cursor>,
    /// How many sources it has, and which is a queue, counted from 1.
    pub sources: usize,
    pub received: usize,
    pub source_words: u32,
    pub result_words: u32,
    /// The elements of one group, and its cycles.
    pub group: u32,
    pub cycles: Tick,
    /// As in [`Plan`]. If it is not, a wavelet is one group.
    pub is_split: bool,
    pub sends: Kind,
}

impl LaneVector {
    /// The elements of one wavelet.
    #[inline(always)]
    pub fn per_wavelet(&self) -> u32 {
        self.group << u32::from(self.is_split)
    }
}

/// `to = kernel(sources)`, or a branch on that.
pub struct Compute {
    pub kernel: Kernel,
    pub to: Slot,
    pub sources: [Slot; 3],
    /// How many of `sources` there are, and the words of each.
    pub count: usize,
    pub words: u32,
    pub result_words: u32,
    pub divides: bool,
    /// Whether it stores a result, and all its operands are whole rows.
    pub is_aligned: bool,
}

/// A send or a receive of one wavelet.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub end: End,
    pub queue: Queue,
    pub slot: Slot,
    /// What it sends, and a bit for each kind that it can receive.
    pub kind: Kind,
    pub accepts: u8,
    /// The cycles that it loses if it has to wait.
    pub late: Tick,
}

impl Transfer {
    /// The one that `op` is, if its value fills a wavelet or a lone half.
    pub fn of(op: Op) -> Option<Transfer> {
        let (end, queue, ty, slot, late) = match op {
            Op::Receive { queue, ty, to, late } => (End::Receiver, queue, ty, to, late.into()),
            Op::Send { queue, ty, from } => (End::Sender, queue, ty, from, 0),
            _ => return None,
        };
        let accepts = if ty.bits() == 16 { 1 << Kind::Half as u8 } else { Kind::WORDS };
        matches!(ty.bits(), 16 | 32).then_some(Transfer {
            end,
            queue,
            slot,
            kind: Kind::of(ty),
            accepts,
            late,
        })
    }

    #[inline(always)]
    pub fn words(self) -> u32 {
        if self.kind == Kind::Half { 1 } else { 2 }
    }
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
    /// Whether its units are independent only for some addresses.
    pub is_tested: bool,
    pub brief: Option<Brief>,
}

/// What lanes do for an instruction beyond what its [`Op`] says.
#[repr(u8)]
pub enum Action {
    /// The `Op` says it all.
    Plain,
    Compute(Compute),
    /// Arithmetic on four words, which reads these slots. It runs once for all the lanes in which they are the same.
    Wide(Vec<(Slot, u32)>),
    Transfer(Transfer),
    Vector(Box<LaneVector>),
    /// The arms start here, and not at the fork before it.
    Join(Block),
    /// Each lane runs it on the scalar interpreter.
    OneByOne,
}

/// The straight-line code from an instruction on: pure instructions that can neither jump nor fault.
#[derive(Clone, Copy, Default)]
pub struct Straight {
    pub len: usize,
    pub cost: Tick,
}

pub struct LaneStep {
    pub op: Op,
    pub cost: Tick,
    pub place: Place,
    /// Where it is in its arm's code.
    pub position: usize,
    /// Its queue at each [`End`].
    pub queues: [Option<Queue>; 2],
    /// The first of those, if it is certain to need that before it does anything.
    pub first_queue: Option<(End, Queue)>,
    /// The cycles that it loses if it has to wait.
    pub late: Tick,
    /// Whether it touches nothing but memory, and takes just its cost.
    pub is_pure: bool,
    /// Whether it is a branch that each lane takes either always or never.
    pub is_invariant: bool,
    pub straight: Straight,
    pub action: Action,
}

impl LaneStep {
    pub fn is_split(&self) -> bool {
        matches!(&self.action, Action::Vector(vector) if vector.is_split)
    }
}

/// Whether no arm could use a queue through which another has moved half a wavelet.
fn keeps_halves_apart(block: &Block, steps: &Table<Pc, LaneStep>) -> bool {
    let transfers =
        block.arms.iter().flatten().flat_map(|arm| arm.transfers.iter().map(|&pc| (arm.thread, &steps[pc])));
    transfers.clone().filter(|(_, step)| step.is_split()).all(|(thread, step)| {
        let shares = |other: &LaneStep| {
            step.queues.iter().zip(other.queues).any(|(own, it)| it.is_some() && *own == it)
        };
        transfers.clone().all(|(other, it)| other == thread || !shares(it))
    })
}

/// The transfers of an image's `parallel` blocks, or of all its code if it has no blocks.
#[derive(Clone, Copy)]
pub struct Transfers {
    /// The queue of the first.
    pub first: (End, Queue),
    /// The most wavelets that one may move.
    pub longest: u32,
    /// The most that all the image's sends to one queue move, if each runs once.
    pub most_sent: u32,
}

impl Transfers {
    fn of(steps: &[LaneStep], in_arms: &[Pc]) -> Option<Transfers> {
        let is_counted = |&(pc, _): &(usize, _)| in_arms.is_empty() || in_arms.contains(&Pc::new(pc));
        let transfers =
            steps.iter().enumerate().filter(|(_, step)| step.queues != [None; 2]).filter(is_counted);
        let wavelets = |step: &LaneStep| match &step.action {
            Action::Vector(vector) => vector.constant.map_or(u32::MAX, |it| it.total / vector.per_wavelet()),
            _ => 1,
        };
        let longest = transfers.clone().map(|(_, step)| wavelets(step)).max()?;
        let first = transfers.flat_map(|(_, step)| End::BOTH.into_iter().zip(step.queues));
        let first = first.filter_map(|(end, queue)| Some((end, queue?))).next()?;
        let sent = |queue: u8| {
            let sends = steps.iter().filter(|step| step.queues[End::Sender as usize] == Some(Queue(queue)));
            sends.map(wavelets).fold(0, u32::saturating_add)
        };
        Some(Transfers { first, longest, most_sent: (0..QUEUES as u8).map(sent).max()? })
    }
}

/// One image's code for lanes.
pub struct LaneCode {
    pub steps: Table<Pc, LaneStep>,
    pub transfers: Option<Transfers>,
}

fn queue(operand: &Operand) -> Option<Queue> {
    if let Operand::Queue(queue) = *operand { Some(queue) } else { None }
}

/// Whether `op` is arithmetic on four words that cannot fault.
fn is_wide(op: Op) -> bool {
    match op {
        Op::Binary { op, ty, .. } => {
            ty.words() > 2 && !Formula { op: VectorOp::Binary(op), ty }.divides_integers()
        }
        Op::Unary { ty, .. } | Op::MultiplyAdd { ty, .. } => ty.words() > 2,
        Op::Convert { ty, from, .. } => ty.words().max(from.words()) > 2,
        _ => false,
    }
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
        Some(duplex) => (!matches!(duplex.independence, Independence::Never)).then_some(duplex.senders.0)?,
        None => 0,
    };
    let is_tested = code.duplex(pc).is_some_and(|it| matches!(it.independence, Independence::If(_)));
    let (mut block, mut forked) =
        (Block { arms: Default::default(), sends_apart: true, is_tested, brief: None }, 0);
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
    block.brief = Brief::new(image, code, &block.arms);
    (forked == threads.0 && forked != 0).then_some(block)
}

fn vector<S: Simd>(
    simd: S,
    image: &Image,
    id: VectorId,
    plan: &Plan,
    constants: &Constants<'_>,
) -> Option<LaneVector> {
    let vector = &image.vectors[id];
    let is_direct =
        |operand: &Operand| !matches!(operand, Operand::Fifo(_) | Operand::Walk(_) | Operand::Stream(_));
    vector.sources.iter().chain([&vector.to]).all(is_direct).then_some(())?;
    let inputs = vector.sources.iter().filter_map(queue).count();
    let (sends, ty) = (queue(&vector.to).is_some(), plan.formula.ty);
    let moves_wavelets = inputs == 0 && !sends || inputs <= 1 && (plan.bursts || plan.is_split);
    let is_regular = !vector.endless && vector.until.is_none() && !plan.may_divide_by_zero;
    (moves_wavelets && is_regular && plan.formula.source().words().max(ty.words()) <= 2).then_some(())?;
    let mut is_constant = true;
    let first = Cursor::new(vector, image, |slot| {
        is_constant &= constants.get(slot).is_some();
        constants.get(slot).unwrap_or(0)
    });
    Some(LaneVector {
        id,
        formula: plan.formula.canonical(),
        kernel: Kernel::new(simd, plan.formula),
        constant: is_constant.then_some(first),
        sources: vector.sources.len(),
        received: vector
            .sources
            .iter()
            .position(|source| queue(source).is_some())
            .map_or(0, |index| index + 1),
        source_words: plan.formula.source().words(),
        result_words: plan.formula.ty.words(),
        group: plan.group,
        cycles: plan.cycles,
        is_split: plan.is_split,
        sends: plan.sends,
    })
}

impl LaneCode {
    /// The code for `image`, unless it waits for anything but wavelets of one size in each queue, and its own `parallel` blocks.
    pub fn new<S: Simd>(simd: S, image: &Image, code: &Code) -> Option<LaneCode> {
        let (constants, halves) = (Constants::new(image), HalfQueues::of(image));
        let invariants = Invariants::new(&constants, code.flat_addressing);
        let compute = |op: VectorOp, ty: Scalar, to: Slot, sources: &[Slot], result_words: u32| {
            let formula = Formula { op, ty };
            if ty.words().max(formula.source().words()) > 2 {
                return Action::OneByOne;
            }
            Action::Compute(Compute {
                kernel: Kernel::new(simd, formula),
                to,
                sources: std::array::from_fn(|index| sources[index % sources.len()]),
                count: sources.len(),
                words: formula.source().words(),
                result_words,
                divides: formula.divides_integers(),
                is_aligned: [formula.source().words(), result_words] == [2, 2]
                    && sources.iter().chain([&to]).all(|slot| slot.0 % 2 == 0),
            })
        };
        let action = |pc: Pc| {
            Some(match image.code[pc].op {
                op if is_wide(op) => Action::Wide(read_slots(image, op)),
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
                Op::Move { words: 2, to, from } => compute(VectorOp::Move, Scalar::U32, to, &[from], 2),
                Op::Receive { queue, ty, .. } if ty.words() == 1 && !halves.has_input(queue) => return None,
                Op::Send { queue, ty, .. } if ty.words() == 1 && !halves.has_output(queue) => return None,
                op @ (Op::Receive { .. } | Op::Send { .. }) => Action::Transfer(Transfer::of(op)?),
                Op::Vector(id) => {
                    let whole = &image.vectors[id];
                    let waits = |operand: &Operand| {
                        matches!(operand, Operand::Queue(_) | Operand::Fifo(_) | Operand::Stream(_))
                    };
                    match vector(simd, image, id, &code.vectors[id], &constants) {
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
                matches!(action, Action::Plain | Action::Compute(_) | Action::Wide(_)) && op != Op::Exit;
            let late = if let Op::Receive { late, .. } = op { late.into() } else { 0 };
            let has_wavelets = match &action {
                Action::Vector(vector) => vector.constant.is_some_and(|it| it.total > 0 && it.is_plain),
                _ => true,
            };
            let first_queue = End::BOTH.into_iter().find_map(|end| Some((end, queues[end as usize]?)));
            Some(LaneStep {
                op,
                cost: cost.into(),
                place: code.places[pc],
                position: 0,
                queues,
                first_queue: first_queue.filter(|_| has_wavelets),
                late,
                is_pure,
                is_invariant: invariants.is_invariant_branch(pc),
                straight: Straight::default(),
                action,
            })
        };
        let mut steps: Table<Pc, LaneStep> = image.code.iter().map(step).collect::<Option<_>>()?;
        let blocks = steps
            .values()
            .filter_map(|step| if let Action::Join(block) = &step.action { Some(block) } else { None });
        blocks.clone().all(|block| keeps_halves_apart(block, &steps)).then_some(())?;
        let arms = blocks.flat_map(|block| block.arms.iter().flatten());
        let in_arms: Vec<_> = arms.clone().flat_map(|arm| arm.transfers.iter().copied()).collect();
        let transfers = Transfers::of(steps.as_slice(), &in_arms);
        for (position, pc) in arms.flat_map(|arm| arm.code.iter().copied().enumerate()).collect::<Vec<_>>() {
            steps[pc].position = position;
        }
        let mut following = Straight::default();
        for step in steps.as_mut_slice().iter_mut().rev() {
            let is_straight = match (&step.action, step.op) {
                (Action::Compute(compute), _) => compute.result_words > 0 && !compute.divides,
                (_, op) => matches!(op, Op::Nop | Op::Move { .. } | Op::Clear { .. } | Op::Fork(_)),
            };
            if is_straight {
                step.straight = Straight { len: following.len + 1, cost: following.cost + step.cost };
            }
            following = step.straight;
        }
        Some(LaneCode { steps, transfers })
    }
}
