//! Short vector instructions that run [ahead of time](crate::engine::core::untimed), whole or not at all.
//!
//! Stencils consist of these, and finding their strips would take several times as long as computing them. Whatever
//! is unusual is left untouched for the [general path](super::untimed).

use multiversion::multiversion;
use multiversion::target::target_cfg_f;
use tungsten_compile::bytecode::VectorOp::{self, Binary, Move, MultiplyAdd};
use tungsten_compile::bytecode::{Descriptor, Queue, Slot, WalkId};
use tungsten_ir::Id;
use tungsten_ir::kernel::BinaryOp::{Add, Multiply, Subtract};
use tungsten_ir::kernel::Scalar::{self, Sp, U32};

use super::walk::WalkPlan;
use super::window::Strided;
use super::{Access, Formula, OPERANDS, Plan};
use crate::engine::core::memory::{REACH, read, write};
use crate::engine::core::{Cpu, Memory, QUEUES, specialize};
use crate::engine::decoupled::{PackedStep, Step, Untimed};
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// The most elements. The core may pass its lead by as many.
pub const SHORT: u32 = 16;

/// Evenly spaced elements of two words. Its fields are whole words of the host, which keeps them in registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Line {
    pub at: isize,
    pub stride: isize,
    /// Whether `at` counts from the instruction's first cell in a ring, and not from the start of memory.
    is_in_ring: bool,
}

impl Line {
    const RING: Line = Line { at: 0, stride: 2, is_in_ring: true };

    #[inline(always)]
    fn of(strided: Strided) -> Line {
        Line { at: strided.at as isize, stride: strided.stride as isize, is_in_ring: false }
    }

    #[inline(always)]
    fn strided(self) -> Strided {
        Strided { at: self.at as i32, stride: self.stride as i32, pitch: 0 }
    }

    /// Whether its first `len` elements may overlap the value in `slot`.
    pub fn meets(self, slot: Slot, len: u32) -> bool {
        let (low, high) = self.strided().extent(len, 1);
        (low - 1..high + 2).contains(&slot.0.into())
    }

    /// The word of its next element. That fits 16 bits, and so needs no check.
    #[inline(always)]
    fn next(&mut self) -> usize {
        let at = self.at as u16;
        self.at += self.stride;
        at.into()
    }
}

/// How an operand is found.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Locator {
    Fixed(Line),
    Based { base: Slot, stride: i16 },
    Queue(Queue),
    Walk(WalkId),
    Stream(Slot),
}

/// Runs an instruction that starts at the given tick, if nothing is in the way.
type Kernel = fn(&mut Cpu<'_>, &mut Untimed<'_>, &Short, Tick) -> Attempt;

/// The slot to which every element adds, if there is one.
pub fn sum(operands: [Locator; OPERANDS]) -> Option<Slot> {
    match operands {
        [to @ Locator::Fixed(Line { at, stride: 0, .. }), .., last] if last == to => Some(Slot(at as u16)),
        _ => None,
    }
}

/// The queues that an instruction may use.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Traffic {
    None,
    Sends,
    Any,
}

/// The code for an instruction.
fn select(operands: [Locator; OPERANDS], formula: Formula, len: u32) -> Option<Kernel> {
    let receives = operands[1..].iter().any(|it| matches!(it, Locator::Queue(_) | Locator::Stream(_)));
    let traffic = match operands[0] {
        _ if receives => Traffic::Any,
        Locator::Queue(_) => Traffic::Sends,
        _ => Traffic::None,
    };
    // A length of 0 stands for any.
    macro_rules! among {
        ($run:ident, $is_sum:literal, $traffic:ident, $lens:tt, $types:tt, $ops:tt) => {
            specialize!(formula.ty => TY: Scalar = $types { specialize!(formula.op => OP: VectorOp = $ops {
                let known = if $lens.contains(&len) { len } else { 0 };
                specialize!(known => LEN: u32 = $lens {
                    Some::<Kernel>(|cpu, untimed, short, clock| {
                        let shape = || (Formula { op: OP, ty: TY }, $is_sum, Traffic::$traffic, LEN);
                        $run(shape, cpu, untimed, short, clock)
                    })
                })
            }) })
            .filter(|_| (!$is_sum || sum(operands).is_some()) && [traffic, Traffic::Any].contains(&Traffic::$traffic))
        };
    }
    among!(run_fused, true, None, [0, 2, 3], [Sp], [MultiplyAdd])
        .or(among!(run_fused, true, Any, [0, 3], [Sp], [MultiplyAdd]))
        .or(among!(run_fused, false, Any, [0, 1], [Sp], [MultiplyAdd]))
        .or(among!(run, false, Sends, [0, 1, 2, 3], [U32], [Move]))
        .or(among!(run, false, Any, [0, 1, 2, 3], [U32], [Move]))
        .or(among!(run, false, Any, [0], [U32], [Binary(Add), MultiplyAdd]))
        .or(among!(run, false, None, [1], [Sp], [Binary(Add), Binary(Subtract), Binary(Multiply)]))
        .or(among!(run, false, Any, [0, 1], [Sp], [Binary(Add), Binary(Subtract), Binary(Multiply)]))
}

/// Runs an instruction whose `shape` is a constant: its formula, whether it is a [sum], its traffic and its length.
#[inline(always)]
fn run(
    shape: impl Fn() -> (Formula, bool, Traffic, u32),
    cpu: &mut Cpu<'_>,
    untimed: &mut Untimed<'_>,
    short: &Short,
    clock: Tick,
) -> Attempt {
    let (formula, is_sum, traffic, len) = shape();
    let len = if len == 0 { short.len } else { len };
    cpu.run_short(untimed, short, (formula, is_sum, traffic, len), clock).unwrap_or(Attempt::Refused)
}

/// The same with the host's own multiply-add.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn run_fused<F: Fn() -> (Formula, bool, Traffic, u32)>(
    shape: F,
    cpu: &mut Cpu<'_>,
    untimed: &mut Untimed<'_>,
    short: &Short,
    clock: Tick,
) -> Attempt {
    // Such a host is never decoupled, and this saves compiling the code for it.
    if target_cfg_f!(all(target_arch = "x86_64", not(target_feature = "avx2"))) {
        return Attempt::Refused;
    }
    run(shape, cpu, untimed, short, clock)
}

/// An instruction of one loop, of a constant length of at most [`SHORT`] and on values of 32 bits.
pub struct Short {
    pub(super) operands: [Locator; OPERANDS],
    pub(super) formula: Formula,
    pub kernel: Kernel,
    pub(super) len: u32,
    pub duration: Tick,
    /// Its transfer, but for the queues.
    pub(super) step: PackedStep,
    sends: Kind,
    /// Whether it writes through an address.
    saves: bool,
}

impl Short {
    pub fn new(plan: &Plan) -> Option<Short> {
        let (strip, len) = plan.opening.filter(|&(strip, len)| strip.rows == 1 && len <= SHORT)?;
        (plan.bursts && plan.words[..2] == [2, 2] && plan.until.is_none()).then_some(())?;
        let mut operands = [Locator::Fixed(Line::default()); OPERANDS];
        for index in 0..plan.arity {
            operands[index] = match plan.operands[index] {
                Access::Queue(queue) => Locator::Queue(queue),
                Access::Walk(walk) => Locator::Walk(walk),
                Access::Stream(slot) if index > 0 => Locator::Stream(slot),
                Access::Destination => operands[0],
                _ if plan.unplaced >> index & 1 == 0 => Locator::Fixed(Line::of(strip.operands[index])),
                Access::Memory { base, .. } => {
                    Locator::Based { base, stride: strip.operands[index].stride as i16 }
                }
                _ => return None,
            };
        }
        Some(Short {
            operands,
            formula: plan.formula.canonical(),
            kernel: select(operands, plan.formula.canonical(), len)?,
            len,
            duration: len.div_ceil(plan.group) * plan.cycles,
            step: Step { wavelets: len as u8, cycles: plan.cycles as u8, ..Step::default() }.packed(),
            sends: plan.sends,
            saves: !matches!(plan.operands[0], Access::Scalar(_) | Access::Queue(_)),
        })
    }
}

/// What became of a short instruction.
pub enum Attempt {
    Done,
    /// It lacks only wavelets, and this queue has none.
    Starved(Queue),
    /// It has done nothing.
    Refused,
}

/// Where an instruction's operands lie.
struct Operands<'a, 'b> {
    memory: &'a mut Memory<'b>,
    rings: &'a mut [u8],
    /// The bytes of the rings at which its sources and its results start.
    from: usize,
    to: usize,
    lines: [Line; OPERANDS],
    len: u32,
}

impl Operands<'_, '_> {
    /// If it `is_sum`, each result is the next element's last source.
    #[inline(always)]
    fn compute(mut self, formula: Formula, is_sum: bool) {
        let mut value = if is_sum { read(self.memory.bytes, (self.lines[0].at as u16).into(), 2) } else { 0 };
        for _ in 0..self.len {
            let (ring, mut values) = (window(self.rings, self.from), [value; OPERANDS - 1]);
            for index in 1..OPERANDS - usize::from(is_sum) {
                if index <= formula.sources() {
                    let line = &mut self.lines[index];
                    let space = if line.is_in_ring { &*ring } else { &*self.memory.bytes };
                    values[index - 1] = read(space, line.next(), 2);
                }
            }
            value = formula.apply(values, self.memory.rounding).unwrap_or(0);
            let line = &mut self.lines[0];
            if is_sum {
                write(self.memory.bytes, (line.at as u16).into(), 2, value);
            } else {
                let ring = window(self.rings, self.to);
                write(if line.is_in_ring { ring } else { self.memory.bytes }, line.next(), 2, value);
            }
        }
    }
}

/// The bytes that a [`Line`] can reach from `start`.
#[inline(always)]
fn window(rings: &mut [u8], start: usize) -> &mut [u8; REACH] {
    rings[start..].first_chunk_mut().expect("spare cells follow the last ring")
}

/// The one source of an instruction that is not memory.
#[derive(Clone, Copy)]
enum Inlet<'a> {
    Queue(usize),
    Zeros(&'a WalkPlan),
}

impl<'a> Cpu<'a> {
    #[inline(always)]
    fn run_short(
        &mut self,
        untimed: &mut Untimed<'_>,
        short: &Short,
        (formula, is_sum, traffic, len): (Formula, bool, Traffic, u32),
        clock: Tick,
    ) -> Option<Attempt> {
        let (mut inlet, mut output, mut walks, mut lines) =
            (None, None, [None; OPERANDS], [Line::default(); OPERANDS]);
        // What cannot be is refused, which lets the host's compiler drop its code.
        let receives = traffic == Traffic::Any;
        lines[0] = match short.operands[0] {
            Locator::Queue(queue) if traffic != Traffic::None && !is_sum => {
                output = Some(usize::from(queue.0) % QUEUES);
                Line::RING
            }
            _ if traffic == Traffic::Sends => return None,
            Locator::Fixed(Line { at, stride, .. }) => Line { at, stride, is_in_ring: false },
            _ if is_sum => return None,
            ref locator => self.locate(locator, len, false, &mut None, &mut walks[0])?,
        };
        lines[1] = self.locate(&short.operands[1], len, receives, &mut inlet, &mut walks[1])?;
        if formula.sources() > 1 {
            lines[2] = self.locate(&short.operands[2], len, receives, &mut inlet, &mut walks[2])?;
        }
        if formula.sources() > 2 && !is_sum {
            lines[3] = self.locate(&short.operands[3], len, receives, &mut inlet, &mut walks[3])?;
        }

        let (mut step, mut from, mut to) = (Step::default(), 0, 0);
        if let Some(index) = output {
            let cursor = untimed.cursors.outputs[index];
            let (cell, in_a_row) = untimed.rings.place(cursor.ring, cursor.next);
            (in_a_row >= len).then_some(())?;
            (to, step.output) = (cell, cursor.fifo);
        }
        match inlet {
            None => {}
            Some(Inlet::Queue(index)) => {
                let queue = Queue(index as u8);
                let available = untimed.available(queue);
                let cursor = untimed.cursors.inputs.get_mut(index)?;
                let (cell, in_a_row) = untimed.rings.place(cursor.ring, cursor.next);
                if available < len || in_a_row < len || !untimed.rings.holds_only(cursor.ring, Kind::WORDS) {
                    return (available == 0 && cursor.is_bound()).then_some(Attempt::Starved(queue));
                }
                (from, step.input, cursor.next) = (cell, cursor.fifo, cursor.next.wrapping_add(len));
            }
            Some(Inlet::Zeros(walk)) => {
                untimed.rings.bytes()[..4 * SHORT as usize].fill(0);
                walk.skip(&mut self.memory, len);
            }
        }

        // From here on nothing can fail.
        if let Some(index) = output {
            let cursor = &mut untimed.cursors.outputs[index];
            untimed.rings.set_kinds(cursor.ring, to, len, short.sends);
            cursor.next = cursor.next.wrapping_add(len);
        }
        if output.is_some() || matches!(inlet, Some(Inlet::Queue(_))) {
            untimed.tape.push(clock, short.step.with(step));
        }
        let [first, second, third, fourth] = walks;
        self.advance_walk(first, len);
        self.advance_walk(second, len);
        self.advance_walk(third, len);
        self.advance_walk(fourth, len);
        if short.saves {
            let (low, high) = lines[0].strided().extent(len, 1);
            untimed.checkpoint.save(self.memory.bytes, low as u32..high as u32 + 2);
        }
        let (memory, rings) = (&mut self.memory, untimed.rings.bytes());
        Operands { memory, rings, from: 4 * from, to: 4 * to, lines, len }.compute(formula, is_sum);
        Some(Attempt::Done)
    }

    #[inline(always)]
    fn advance_walk(&mut self, walk: Option<&WalkPlan>, len: u32) {
        if let Some(walk) = walk {
            walk.advance(&mut self.memory, len);
        }
    }

    /// Where an operand's `len` elements lie. It is noted as the `inlet` if that is not in memory, of which there can
    /// be one if the instruction `receives`, and as the `walk` if it must be advanced.
    #[inline(always)]
    fn locate(
        &self,
        locator: &Locator,
        len: u32,
        receives: bool,
        inlet: &mut Option<Inlet<'a>>,
        walk: &mut Option<&'a WalkPlan>,
    ) -> Option<Line> {
        let mut through = |new| (receives && inlet.replace(new).is_none()).then_some(Line::RING);
        let id = match *locator {
            Locator::Fixed(Line { at, stride, .. }) => return Some(Line { at, stride, is_in_ring: false }),
            Locator::Based { base, stride } => {
                let strided = Strided { at: self.memory.word(base).into(), stride: stride.into(), pitch: 0 };
                return strided.is_within(len, 1, 2, self.memory.addressable).then_some(Line::of(strided));
            }
            Locator::Queue(queue) => return through(Inlet::Queue(queue.0.into())),
            Locator::Walk(id) => id,
            Locator::Stream(_) if !receives => return None,
            Locator::Stream(slot) => match Descriptor::decode(self.memory.word(slot))? {
                Descriptor::Queue(queue) => return through(Inlet::Queue(queue.0.into())),
                Descriptor::Walk(id) => id,
            },
        };
        let plan = self.code.walks.as_slice().get(id.index())?;
        let (strided, left) = plan.place(&self.memory);
        if left < len || !plan.is_plain(&self.memory, strided, len, 2) {
            return through(Inlet::Zeros(self.zeros(id)?));
        }
        // The core's next visit will want what follows, and by then this line of the host's cache may be gone.
        prefetch(self.memory.bytes.as_ptr(), 2 * strided.at as usize + 64);
        *walk = Some(plan);
        Some(Line::of(strided))
    }

    /// A walk that gives only zeros, from registers. Kernels put one in place of a queue at the mesh's edge.
    #[inline(always)]
    pub(super) fn zeros(&self, id: WalkId) -> Option<&'a WalkPlan> {
        let walk = self.code.walks.as_slice().get(id.index())?;
        self.core.are_zero(walk.registers.as_ref()?).then_some(walk)
    }
}
