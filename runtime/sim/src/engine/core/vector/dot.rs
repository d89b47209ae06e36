//! Dot products with what neighbours send, [ahead of time](crate::engine::core::untimed).
//!
//! A stencil is a run of [short](super::short) instructions that each multiply a queue by weights and add to one sum, often
//! behind a test for the mesh's edge. Here the sum and the walk over the weights stay in the host's registers for the whole run.

use multiversion::multiversion;
use tungsten_compile::arithmetic;
use tungsten_compile::bytecode::{Descriptor, Op, Queue, Slot, VectorOp, WalkId};
use tungsten_ir::kernel::Scalar;

use super::short::{self, Locator, SHORT};
use crate::engine::channel::Cell;
use crate::engine::core::code::Step;
use crate::engine::core::{Cpu, Formula};
use crate::engine::decoupled::{self, PackedStep, Untimed};
use crate::engine::prefetch::prefetch;
use crate::engine::time::Tick;
use crate::wavelet::Kind;

/// The most products of a run. Each of them starts a shorter one, so their storage grows with the square.
const LONGEST: usize = 32;

const ZEROS: [Cell; SHORT as usize] = [[0; _]; _];

/// The instructions from one, for as long as they are products and their guards.
pub struct Dot {
    sum: Slot,
    /// Where the weights come from, unless each product names its own.
    walk: Option<WalkId>,
    /// The elements of each product, and of all.
    len: u32,
    total: u32,
    terms: Box<[Term]>,
}

/// A product, and the guard before it.
struct Term {
    guard: Option<Guard>,
    values: Values,
    /// The first word of its own weights, and their stride.
    weights: [u16; 2],
    step: PackedStep,
    cost: Tick,
}

/// A branch on two words, which ends the run if it is taken.
struct Guard {
    a: Slot,
    b: Slot,
    /// Whether it is taken if `a` is less, if it is equal and if it is greater: a bit for each.
    is_taken: u8,
    cost: Tick,
}

#[derive(Clone, Copy)]
enum Values {
    Queue(Queue),
    Stream(Slot),
}

/// What the products of a run have in common: their sum, their walk and their elements.
type Shape = (Slot, Option<WalkId>, u32);

impl Guard {
    fn of(step: &Step) -> Option<Guard> {
        let Op::Branch { op, ty: ty @ Scalar::Xp, when, a, b, .. } = step.op else { return None };
        let is_taken = (0..3).map(|a| u8::from(arithmetic::compare(op, ty, a, 1) == when) << a).sum();
        Some(Guard { a, b, is_taken, cost: step.cost })
    }
}

impl Term {
    /// The term at the start of `steps`, unless it could read its sum as anything else.
    fn of(steps: &[Step]) -> Option<(Term, Shape)> {
        let guard = Guard::of(steps.first()?);
        let step = steps.get(usize::from(guard.is_some()))?;
        let short = step.short.as_deref()?;
        let sum = short::sum(short.operands)
            .filter(|_| short.formula == Formula { op: VectorOp::MultiplyAdd, ty: Scalar::Sp })?;
        let is_apart = |slot: Slot| slot.0.wrapping_sub(sum.0) >= 2;
        guard.as_ref().is_none_or(|guard| is_apart(guard.a) && is_apart(guard.b)).then_some(())?;
        let values = |locator| match locator {
            Locator::Queue(queue) => Some(Values::Queue(queue)),
            Locator::Stream(slot) if is_apart(slot) => Some(Values::Stream(slot)),
            _ => None,
        };
        let [_, a, b, _] = short.operands;
        let (values, weights) = values(a).map(|it| (it, b)).or(values(b).map(|it| (it, a)))?;
        let (weights, walk) = match weights {
            Locator::Fixed(line) if !line.meets(sum, short.len) => {
                ([line.at as u16, line.stride as u16], None)
            }
            Locator::Walk(walk) => ([0; 2], Some(walk)),
            _ => return None,
        };
        let term = Term { guard, values, weights, step: short.step, cost: short.duration + step.cost };
        Some((term, (sum, walk, short.len)))
    }
}

impl Dot {
    /// The run at the start of `steps`, if it has a product.
    pub fn new(mut steps: &[Step]) -> Option<Dot> {
        let ((_, shape @ (sum, walk, len)), mut terms) = (Term::of(steps)?, Vec::new());
        while let Some((term, _)) =
            Term::of(steps).filter(|&(_, other)| other == shape && terms.len() < LONGEST)
        {
            steps = &steps[1 + usize::from(term.guard.is_some())..];
            terms.push(term);
        }
        Some(Dot { sum, walk, len, total: len * terms.len() as u32, terms: terms.into() })
    }
}

/// How far a run has come.
pub struct Advance {
    pub instructions: u32,
    pub clock: Tick,
    /// The queue of the next, if that has no wavelet.
    pub starved: Option<Queue>,
}

/// Runs the instructions of `dot` that start from `clock` and before `limit`, until one needs more thought.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub fn run(cpu: &mut Cpu<'_>, untimed: &mut Untimed<'_>, dot: &Dot, clock: Tick, limit: Tick) -> Advance {
    match (dot.len, dot.walk.is_some()) {
        (3, true) => run_with::<true>(cpu, untimed, dot, 3, clock, limit),
        (3, false) => run_with::<false>(cpu, untimed, dot, 3, clock, limit),
        (len, true) => run_with::<true>(cpu, untimed, dot, len, clock, limit),
        (len, false) => run_with::<false>(cpu, untimed, dot, len, clock, limit),
    }
}

#[inline(always)]
fn run_with<const WALKS: bool>(
    cpu: &mut Cpu<'_>,
    untimed: &mut Untimed<'_>,
    dot: &Dot,
    len: u32,
    clock: Tick,
    limit: Tick,
) -> Advance {
    let mut advance = Advance { instructions: 0, clock, starved: None };
    let walk = dot.walk.filter(|_| WALKS).map(|walk| &cpu.code.walks[walk]);
    let (mut next, mut spacing, mut left) = (0, 0, dot.total);
    if let Some(walk) = walk {
        let (strided, in_a_line) = walk.place(&cpu.memory);
        (next, spacing, left) = (strided.at as u16, strided.stride as u16, left.min(in_a_line));
        let (low, high) = strided.extent(left, 1);
        if !walk.is_plain(&cpu.memory, strided, left, 2) || (low - 1..high + 2).contains(&dot.sum.0.into()) {
            return advance;
        }
        // The core's next visit will want what follows, and by then these lines of the host's cache may be gone.
        for ahead in [96, 112] {
            prefetch(cpu.memory.bytes.as_ptr(), (2 * (strided.at + ahead * strided.stride)) as usize);
        }
    }
    let (first, mut sum) = (left, f32::from_bits(cpu.memory.get(dot.sum, 2) as u32));
    let (rings, inputs, tape) = (&*untimed.rings, &mut untimed.cursors.inputs, &mut *untimed.tape);
    for term in &dot.terms {
        if let Some(Guard { a, b, is_taken, cost }) = term.guard {
            let (a, b) = (cpu.memory.signed(a), cpu.memory.signed(b));
            if advance.clock >= limit || is_taken >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0 {
                break;
            }
            (advance.clock, advance.instructions) = (advance.clock + cost, advance.instructions + 1);
        }
        let values = match term.values {
            _ if advance.clock >= limit || WALKS && left < len => break,
            Values::Queue(queue) => Some(Descriptor::Queue(queue)),
            Values::Stream(slot) => Descriptor::decode(cpu.memory.word(slot)),
        };
        let cells = match values {
            Some(Descriptor::Queue(queue)) if let Some(cursor) = inputs.get_mut(usize::from(queue.0)) => {
                let Some(cells) = rings.next(*cursor, len, Kind::WORDS) else {
                    advance.starved =
                        Some(queue).filter(|_| rings.available(*cursor) == 0 && cursor.is_bound());
                    break;
                };
                cursor.next = cursor.next.wrapping_add(len);
                let input = decoupled::Step { input: cursor.fifo, ..Default::default() };
                tape.push(advance.clock, term.step.with(input));
                cells
            }
            Some(Descriptor::Walk(id)) if let Some(zeros) = cpu.zeros(id) => {
                zeros.skip(&mut cpu.memory, len);
                &ZEROS[..len as usize]
            }
            _ => break,
        };
        if !WALKS {
            [next, spacing] = term.weights;
        }
        for &cell in cells {
            sum = f32::from_le_bytes(cell).mul_add(f32::from_bits(cpu.memory.get(Slot(next), 2) as u32), sum);
            next = next.wrapping_add(spacing);
        }
        left -= len;
        (advance.clock, advance.instructions) = (advance.clock + term.cost, advance.instructions + 1);
    }
    if left < first {
        // A NaN stays one, so it is enough to make it the usual one now.
        cpu.memory.set(dot.sum, 2, arithmetic::from_float(Scalar::Sp, sum.into()));
        if let Some(walk) = walk {
            walk.advance(&mut cpu.memory, first - left);
        }
    }
    advance
}
