//! Vector instructions that run [ahead of time](crate::engine::core::untimed).

use tungsten_ir::machine::registers::Register;

use super::window::{Behind, Position, Strided, Strip};
use super::{Access, Issue, OPERANDS, Outcome, Plan};
use crate::engine::core::memory::write;
use crate::engine::core::{Cpu, QUEUES, Stall, Wait};
use crate::engine::decoupled::{Step, Untimed};
use crate::engine::time::Tick;
use crate::state::{EventKind, OutOfBounds};
use crate::wavelet::Kind;

impl Issue for Untimed<'_> {
    #[inline(always)]
    fn run_strip(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        strip: &mut Strip,
        done: u32,
        stop: Tick,
    ) -> (u32, Option<Wait>) {
        self.run(cpu, plan, strip, strip.queues, done, stop, false)
    }

    /// Beyond what a strip can do, a walk may leave its array under flat addressing, and a source may be a register that only
    /// the kernel changes.
    #[inline(never)]
    fn run_element(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        position: &Position,
        _: u32,
        stop: Tick,
    ) -> Result<Outcome, Stall> {
        let (mut strip, mut queues) = (Strip { len: 1, rows: 1, queues: 0, ..Strip::new(plan) }, 0);
        let mut first_access = None;
        for index in (1..plan.arity).chain([0]) {
            let (window, words) =
                (cpu.window(plan, index, position).ok_or(Stall::Early)?, plan.formula.words(index));
            strip.operands[index] = window.strided;
            match window.behind {
                Behind::Queue(queue) => (strip.numbers[index], queues) = (queue, queues | 1 << index),
                _ if window.len > 0 => {}
                Behind::Fifo(_) => return Err(Stall::Early),
                Behind::Memory | Behind::Walk(_) => {
                    if let Behind::Walk(walk) = window.behind {
                        first_access = first_access.or(cpu.code.walks[walk].out_of_bounds(
                            &cpu.memory,
                            window.strided,
                            1,
                            words,
                        ));
                    }
                    if cpu.memory.slot_at(window.strided.at as u16, words).is_none() {
                        let value =
                            cpu.plain_registers(window.strided.at as u16, words).filter(|_| index > 0);
                        write(self.rings.bytes(), 2 * index, words, value.ok_or(Stall::Early)?);
                        (strip.operands[index].at, strip.queues) =
                            (2 * index as i32, strip.queues | 1 << index);
                    }
                }
            }
        }
        strip.queues |= queues;

        let pc = cpu.threads[0].pc;
        let is_news = |access: &OutOfBounds| {
            let is_reported = cpu.log.has_recorded(cpu.core.at, pc, &EventKind::OutOfBounds(*access));
            !cpu.code.flat_addressing
                || !self.is_replay() && !is_reported && self.note.as_ref().is_none_or(|note| note.0 != pc)
        };
        let note = first_access.filter(is_news);
        if note.is_some() && (!cpu.code.flat_addressing || queues == 0 || self.note.is_some()) {
            return Err(Stall::Early);
        }
        match self.run(cpu, plan, &mut strip, queues, position.done, stop, note.is_some()) {
            (0, wait) => return Err(wait.map_or(Stall::Early, Stall::Wait)),
            _ if let Some(access) = note => *self.note = Some((pc, access)),
            _ => {}
        }
        Ok(Outcome::Done)
    }
}

impl Untimed<'_> {
    /// Runs some elements of a strip, in which the operands in `queues` are queues.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "it is inlined into its two callers")]
    fn run(
        &mut self,
        cpu: &mut Cpu<'_>,
        plan: &Plan,
        strip: &mut Strip,
        queues: u8,
        done: u32,
        stop: Tick,
        is_noted: bool,
    ) -> (u32, Option<Wait>) {
        if queues == 0 {
            if !cpu.fit(plan, strip, done, stop) {
                return (0, None);
            }
            self.save_destination(cpu, plan, strip);
            plan.compute(strip, &mut cpu.memory, self.rings.bytes());
            return (cpu.spend(plan, strip, done), None);
        }
        if !plan.can_burst(queues, done) {
            return (0, None);
        }

        let (clock, in_pairs, source) =
            (cpu.core.unit.clock, plan.group - 1, (queues & !1).trailing_zeros() as usize % OPERANDS);
        let (receives, sends) = (queues > 1, queues & 1 != 0);
        let starved = Wait::Input { queue: strip.numbers[source], halves: 2 >> in_pairs, late: 0, batch: 1 };
        if clock >= self.replay_end {
            let is_starved = receives && !(sends && self.lacks_room);
            return (
                0,
                Some(if is_starved { starved } else { Wait::Output { queue: strip.numbers[0], batch: 1 } }),
            );
        }
        let (mut count, time) =
            ((strip.len >> in_pairs).min(u8::MAX.into()), stop.min(self.replay_end) - clock);
        if count * plan.cycles > time {
            count = time.div_ceil(plan.cycles);
        }
        let strided = |cell: usize| Strided { at: 2 * cell as i32, stride: 2 >> in_pairs, pitch: 0 };
        let (input, output) =
            (usize::from(strip.numbers[source].0) % QUEUES, usize::from(strip.numbers[0].0) % QUEUES);
        if receives {
            let (cursor, available) = (self.cursors.inputs[input], self.available(strip.numbers[source]));
            if available == 0 && count > 0 {
                return (0, Some(starved));
            }
            let ((cell, in_a_row), kinds) = (
                self.rings.place(cursor.ring, cursor.next),
                if in_pairs == 1 { Kind::PAIRS } else { Kind::WORDS },
            );
            count = self.rings.accepted(cursor.ring, cell, count.min(available).min(in_a_row), kinds);
            strip.operands[source] = strided(cell);
        }
        if count == 0 {
            return (0, None);
        }

        let mut step = Step { cycles: plan.cycles as u8, notes: is_noted.into(), ..Step::default() };
        if sends {
            let cursor = &mut self.cursors.outputs[output];
            let (cell, in_a_row) = self.rings.place(cursor.ring, cursor.next);
            count = count.min(in_a_row);
            self.rings.set_kinds(cursor.ring, cell, count, plan.sends);
            (strip.operands[0], step.output, cursor.next) =
                (strided(cell), cursor.fifo, cursor.next.wrapping_add(count));
        }
        if receives {
            let cursor = &mut self.cursors.inputs[input];
            (step.input, cursor.next) = (cursor.fifo, cursor.next.wrapping_add(count));
        }
        (strip.len, strip.rows, step.wavelets) = (count << in_pairs, 1, count as u8);
        self.save_destination(cpu, plan, strip);
        plan.compute(strip, &mut cpu.memory, self.rings.bytes());
        self.tape.push(clock, step.packed());
        cpu.core.unit.clock = clock + count * plan.cycles;
        (count << in_pairs, None)
    }

    #[inline(always)]
    fn save_destination(&mut self, cpu: &Cpu<'_>, plan: &Plan, strip: &Strip) {
        if !matches!(plan.operands[0], Access::Scalar(_) | Access::Queue(_)) {
            let (low, high) = strip.operands[0].extent(strip.len, strip.rows);
            self.checkpoint.save(cpu.memory.bytes, low as u32..high as u32 + u32::from(plan.words[0]));
        }
    }
}

impl Cpu<'_> {
    /// The value of `words` registers from `address`, if they hold what was written to them and nothing else.
    #[inline(always)]
    pub(super) fn plain_registers(&self, address: u16, words: u32) -> Option<u64> {
        (0..words).try_fold(0, |value, word| {
            let address = address.wrapping_add(word as u16);
            let is_plain = Register::at(self.program.machine.arch, address) == Some(Register::Plain);
            is_plain.then(|| {
                value | u64::from(self.core.written(address).map_or(0, |(bits, _)| bits)) << (16 * word)
            })
        })
    }

    pub(in crate::engine::core) fn uses_queue(&self, plan: &Plan) -> bool {
        (0..plan.arity).any(|index| matches!(self.behind(plan, index), Some(Behind::Queue(_))))
    }
}
