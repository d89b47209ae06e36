//! Many elements through queues, for as long as whole wavelets and room are known to be there in time.

use std::cell::Cell;

use multiversion::multiversion;
use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::VectorOp::{self, *};
use tungsten_ir::kernel::BinaryOp::*;
use tungsten_ir::kernel::Scalar::{self, *};

use super::formula::Formula;
use super::window::{Lane, Position, Window};
use super::{OPERANDS, Plan};
use crate::engine::channel::Berth;
use crate::engine::core::Cpu;
use crate::engine::core::code::specialize;
use crate::engine::core::memory::{read, write};
use crate::engine::time::{NEVER, Tick};
use crate::wavelet::{Kind, Wavelet};

/// One end of a channel.
#[derive(Clone, Copy, Default)]
struct End {
    ring: u32,
    mask: u32,
    /// The number of the next wavelet.
    next: u32,
    capacity: u32,
    /// Until the other end feels what this one does.
    delay: Tick,
}

/// Wavelets to move.
pub struct Job {
    formula: Formula,
    rounding: Rounding,
    /// One bit for each operand that is a queue.
    queues: u8,
    lanes: [Lane; OPERANDS],
    ends: [End; OPERANDS],
    wavelets: u32,
    sends: Kind,
    clock: Tick,
    cycles: Tick,
    /// How long the thread may wait for a wavelet without losing the core.
    patience: Tick,
    stop: Tick,
}

/// Moves a job's wavelets, and returns how many it did and the clock after them.
type Kernel = fn(&Job, &mut [u8], &mut [Berth]) -> (u32, Tick);

/// The code for an instruction, given which operands are queues.
pub struct Kernels {
    queues: u8,
    special: Kernel,
}

const GENERAL: Kernel = |job, bytes, berths| flow(|| (job.formula, job.queues), job, bytes, berths);

impl Kernels {
    pub fn select(formula: Formula, queues: u8) -> Kernels {
        let Formula { op, ty } = formula.canonical();
        macro_rules! among {
            ($types:tt, $ops:tt, $masks:tt) => {
                specialize!(ty => TY: Scalar = $types { specialize!(op => OP: VectorOp = $ops {
                    specialize!(queues => QUEUES: u8 = $masks {
                        Some::<Kernel>(|job, bytes, berths| {
                            flow(|| (Formula { op: OP, ty: TY }, QUEUES), job, bytes, berths)
                        })
                    })
                }) })
            };
        }
        let special = among!([Xp, U32], [Move], [1, 2, 3])
            .or(among!([Xp, U32, Sp, Hp], [Binary(Add)], [1, 2, 3, 4, 5]))
            .or(among!([Sp], [Binary(Multiply), Binary(Min), Binary(Max)], [1, 2, 3, 4, 5]))
            .or(among!([Sp, Hp], [MultiplyAdd], [2, 4, 9]));
        Kernels { queues, special: special.unwrap_or(GENERAL) }
    }
}

#[multiversion(targets("x86_64+avx2+fma+f16c+bmi2"))]
fn flow<F: Fn() -> (Formula, u8)>(
    shape: F,
    job: &Job,
    bytes: &mut [u8],
    berths: &mut [Berth],
) -> (u32, Tick) {
    let (formula, queues) = shape();
    let is_queue = |index: usize| index <= formula.sources() && queues >> index & 1 != 0;
    let berths = Cell::from_mut(berths).as_slice_of_cells();
    let ring = |index: usize| match job.ends[index] {
        End { ring, mask, .. } if is_queue(index) => &berths[ring as usize..][..=mask as usize],
        _ => &[],
    };
    let rings = [ring(0), ring(1), ring(2), ring(3)];
    let berth = |index: usize, n: u32| {
        &rings[index][(job.ends[index].next.wrapping_add(n) & job.ends[index].mask) as usize]
    };
    let (words, per_wavelet, accepts) =
        if formula.is_narrow() { (1, 2, Kind::PAIRS) } else { (2, 1, Kind::WORDS) };

    let mut clock = job.clock;
    for n in 0..job.wavelets {
        let mut heads = [Berth::default(); OPERANDS];
        let (mut tick, mut is_usual) = (clock, true);
        for (index, head) in heads.iter_mut().enumerate() {
            if is_queue(index) {
                *head = berth(index, n).get();
                tick = tick.max(head.tick());
                is_usual &= index == 0 || head.is_any(accepts);
            }
        }
        if !is_usual || tick >= job.stop || tick - clock > job.patience {
            return (n, clock);
        }
        let mut data = 0;
        for part in 0..per_wavelet {
            let element = n * per_wavelet + part;
            let mut values = [0; OPERANDS - 1];
            for index in 1..=formula.sources() {
                values[index - 1] = match is_queue(index) {
                    true if words == 1 => u64::from((heads[index].data >> (16 * part)) as u16),
                    true => heads[index].data.into(),
                    false => read(bytes, job.lanes[index].element(element), words),
                };
            }
            let value = formula.apply(values, job.rounding).unwrap_or(0);
            data |= (value as u32) << (16 * part);
            if !is_queue(0) {
                write(bytes, job.lanes[0].element(element), words, value);
            }
        }
        for index in 1..=formula.sources() {
            if is_queue(index) {
                berth(index, n + job.ends[index].capacity).set(Berth::empty(tick + job.ends[index].delay));
            }
        }
        if is_queue(0) {
            berth(0, n).set(Berth::full(Wavelet { data, kind: job.sends }, tick + job.ends[0].delay));
        }
        clock = tick + job.cycles;
    }
    (job.wavelets, clock)
}

impl Cpu<'_> {
    /// Runs the elements that need no decision, and returns how many.
    #[inline(always)]
    pub(super) fn burst(
        &mut self,
        plan: &Plan,
        windows: &[Window; OPERANDS],
        position: &Position,
        queues: u8,
        stop: Tick,
    ) -> u32 {
        let formula = plan.formula;
        let in_pairs = formula.is_narrow();
        let is_regular = match in_pairs {
            true => plan.group == 2 && position.done.is_multiple_of(2),
            false => formula.ty.words() == formula.source().words(),
        };
        if !is_regular || formula.divides_integers() {
            return 0;
        }
        let mut wavelets =
            windows.iter().fold(position.row, |len, window| len.min(window.len)) >> u32::from(in_pairs);
        let mut ends = [End::default(); OPERANDS];
        let channel_of = |cpu: &Self, index: usize| {
            windows[index]
                .queue()
                .map(|queue| if index == 0 { cpu.core.output(queue) } else { cpu.core.input(queue) })
        };
        for (index, end) in ends.iter_mut().enumerate().take(plan.arity) {
            let Some(id) = channel_of(self, index) else { continue };
            let channel = &self.net.channels[id];
            let (next, known, delay) = match index {
                0 => (channel.pushed, channel.capacity - channel.len(), channel.latency),
                _ => {
                    (channel.taken, if channel.half_taken { 0 } else { channel.len() }, channel.credit_delay)
                }
            };
            *end = End {
                ring: channel.ring,
                mask: channel.mask,
                next: next as u32,
                capacity: channel.capacity,
                delay,
            };
            wavelets = wavelets.min(known);
        }
        if wavelets == 0 {
            return 0;
        }
        let clock = self.core.clock;
        let job = Job {
            formula,
            rounding: self.memory.rounding,
            queues,
            lanes: [windows[0].lane, windows[1].lane, windows[2].lane, windows[3].lane],
            ends,
            wavelets,
            sends: if in_pairs { Kind::Pair } else { Kind::of(formula.ty) },
            clock,
            cycles: plan.cycles,
            patience: if self.is_alone() { NEVER } else { 0 },
            stop,
        };
        let kernel = if queues == plan.burst.queues { plan.burst.special } else { GENERAL };
        let moved;
        (moved, self.core.clock) = kernel(&job, self.memory.bytes, &mut self.net.berths);
        if moved > 0 {
            for (index, end) in ends.iter().enumerate().take(plan.arity) {
                match channel_of(self, index) {
                    Some(id) if index == 0 => self.net.pushed(id, moved, clock + end.delay),
                    Some(id) => self.net.popped(id, moved, clock + end.delay),
                    None => {}
                }
            }
        }
        moved << u32::from(in_pairs)
    }
}
