//! One element of a vector instruction, whatever its operands.

use tungsten_compile::bytecode::Slot;
use tungsten_ir::kernel::Until;

use super::window::{Behind, Position, Window};
use super::{OPERANDS, Outcome, Plan};
use crate::engine::core::{Cpu, Stall, Wait};
use crate::state::Fault;
use crate::wavelet::{Kind, Wavelet};

impl Cpu<'_> {
    /// Runs the next element of `total`, or stalls before it has any effect.
    #[inline(never)]
    pub(super) fn element(&mut self, plan: &Plan, position: &Position, total: u32) -> Result<Outcome, Stall> {
        let (done, mut windows) = (position.done, [Window::NONE; OPERANDS]);
        for (index, window) in windows.iter_mut().enumerate().take(plan.arity) {
            *window = self.window(plan, index, position).ok_or_else(|| self.fault(Fault::UnboundStream))?;
        }
        let (to, sources) = (&windows[0], &windows[1..plan.arity]);
        let (ty, from) = (plan.formula.ty, plan.formula.source());
        for source in sources {
            match (source.behind, plan.until) {
                (Behind::Queue(queue), Some(Until::Control)) if self.is_control_next(queue)? => {
                    return Ok(Outcome::Ended);
                }
                (Behind::Fifo(_), Some(Until::Empty)) if source.len == 0 => return Ok(Outcome::Ended),
                _ => {}
            }
        }
        for source in sources {
            match source.behind {
                Behind::Queue(queue) => self.require_input(queue, from.words() as u8, 0)?,
                Behind::Fifo(fifo) if source.len == 0 => return Err(Stall::Wait(Wait::FifoValue(fifo))),
                _ if source.len == 0 => self.require_present(source.strided.at as u16, from.words())?,
                _ => {}
            }
        }
        let is_held = plan.packs && done.is_multiple_of(2) && done + 1 < total;
        match to.behind {
            Behind::Queue(queue) => self.require_room(queue)?,
            Behind::Fifo(fifo) if to.len == 0 => return Err(Stall::Wait(Wait::FifoRoom(fifo))),
            _ => {}
        }

        let mut values = [0; OPERANDS - 1];
        for (value, source) in values.iter_mut().zip(sources) {
            *value = match source.behind {
                Behind::Queue(queue) => self.take(queue, from),
                _ if source.len > 0 => self.memory.get(Slot(source.strided.at as u16), from.words()),
                _ => {
                    let address = self.unusual_address(source, from.words())?;
                    self.load(address, from.words())?
                }
            };
        }
        let Some(value) = plan.formula.apply(values, self.memory.rounding) else {
            return Err(self.fault(Fault::DivideByZero));
        };
        match to.behind {
            Behind::Queue(_) if is_held => self.thread().held = value as u16,
            Behind::Queue(queue) if plan.packs && !done.is_multiple_of(2) => {
                let data = u32::from(self.thread().held) | (value as u32) << 16;
                self.send(queue, Wavelet { data, kind: Kind::Pair })?;
            }
            Behind::Queue(queue) => self.send(queue, Wavelet { data: value as u32, kind: Kind::of(ty) })?,
            _ if to.len > 0 => self.memory.set(Slot(to.strided.at as u16), ty.words(), value),
            _ => {
                let address = self.unusual_address(to, ty.words())?;
                self.store(address, ty.words(), value)?;
            }
        }
        if plan.group == 1 || (done + 1).is_multiple_of(plan.group) {
            self.core.unit.clock += plan.cycles;
        }
        Ok(Outcome::Done)
    }

    /// The address of an element that is no plain slot, if it may be used.
    fn unusual_address(&mut self, window: &Window, words: u32) -> Result<u16, Stall> {
        if let Behind::Walk(walk) = window.behind
            && let Some(access) = self.code.walks[walk].out_of_bounds(&self.memory, window.strided, 1, words)
        {
            self.out_of_bounds(access)?;
        }
        Ok(window.strided.at as u16)
    }
}
