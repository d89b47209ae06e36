//! Addresses beyond memory: the timer, the PE's coordinates, and the router's configuration.

use std::ops::Range;

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{Pc, Queue};
use tungsten_compile::program::Program;
use tungsten_ir::fabric::Color;
use tungsten_ir::machine::registers::Register;
use tungsten_ir::machine::wse2;

use super::{Core, Cpu, QUEUES, Stall};
use crate::engine::fabric::{self, Rewrite};
use crate::engine::time::{NEVER, Tick};
use crate::state::{Fault, OutOfBounds};

const TIMER_COUNTS: u16 = 4;

/// What has been written to a core's registers.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// The timer's value; while it counts, less the cycle.
    timer: u64,
    timer_control: u16,
    /// What a kernel reads as the upper words: the timer as it was when its low word was last read.
    latched: u64,
    /// Other registers: the address, the value, and the cycle from which it has held. The highest address is first, since
    /// kernels use those beyond the router's as memory.
    written: Vec<(u16, u16, u64)>,
    /// The colors of the input queues that have been rebound, as far as the router has heard.
    pub input_colors: [Option<Color>; QUEUES],
}

impl Registers {
    fn counted(&self, cycle: u64) -> u64 {
        if self.timer_control & TIMER_COUNTS == 0 { 0 } else { cycle }
    }

    fn timer(&self, cycle: u64) -> u64 {
        self.timer.wrapping_add(self.counted(cycle))
    }

    fn set_timer(&mut self, value: u64, cycle: u64) {
        self.timer = value.wrapping_sub(self.counted(cycle));
    }
}

impl Core {
    /// What was last written to a register other than the timer's, and the cycle from which that has held.
    #[inline(always)]
    pub(super) fn written(&self, address: u16) -> Option<(u16, u64)> {
        let mut written = self.registers.as_deref()?.written.iter();
        written.find(|entry| entry.0 == address).map(|&(_, value, since)| (value, since))
    }

    /// Whether nothing but 0 has been written to the registers at `addresses`.
    #[inline(always)]
    pub(super) fn are_zero(&self, addresses: &Range<u16>) -> bool {
        let written = self.registers.as_deref().map_or(&[][..], |registers| &registers.written);
        let mut from = written.iter().take_while(|entry| entry.0 >= addresses.start);
        from.all(|&(address, value, _)| value == 0 || address >= addresses.end)
    }

    /// A register's value in `cycle`. `stopped` gives the cycle from which a teardown has stopped a color.
    pub fn register(
        &self,
        program: &Program,
        address: u16,
        cycle: u64,
        stopped: impl Fn(Color) -> Option<u64>,
    ) -> u16 {
        let registers = self.registers.as_deref();
        let Some(register) = Register::at(program.machine.arch, address) else { return 0 };
        match register {
            Register::Row => self.at.y,
            Register::Column => self.at.x,
            Register::Timer(word) => {
                registers.map_or(0, |registers| (registers.timer(cycle) >> (16 * word)) as u16)
            }
            Register::TimerControl => registers.map_or(0, |registers| registers.timer_control),
            _ => {
                let painted = || (fabric::at_load(program, self.at, register), 0);
                let (value, since) = self.written(address).unwrap_or_else(painted);
                let is_stopped = |color| stopped(color).is_some_and(|from| since < from && from <= cycle);
                value
                    | register
                        .teardown_bit()
                        .filter(|_| register.color().is_some_and(is_stopped))
                        .unwrap_or(0)
            }
        }
    }

    /// The color that the kernel last wrote to a queue's register.
    pub fn rebound(&self, program: &Program, register: Register) -> Option<Color> {
        let mut written = self.registers.as_deref()?.written.iter();
        let entry = written.find(|entry| Register::at(program.machine.arch, entry.0) == Some(register))?;
        Some(fabric::queue_color(register, entry.1))
    }

    /// Writes a register in `cycle`. The router hears of it separately.
    pub fn set_register(&mut self, register: Register, address: u16, value: u16, cycle: u64) {
        let registers = self.registers.get_or_insert_default();
        let timer = registers.timer(cycle);
        match register {
            Register::Timer(word) => {
                let with_word = |all: u64| all & !(0xffff << (16 * word)) | u64::from(value) << (16 * word);
                registers.latched = with_word(registers.latched);
                return registers.set_timer(with_word(timer), cycle);
            }
            Register::TimerControl => {
                registers.timer_control = value;
                return registers.set_timer(timer, cycle);
            }
            Register::FloatControl => self.rounding = Rounding::from_register(value),
            _ => {}
        }
        match registers.written.binary_search_by(|entry| address.cmp(&entry.0)) {
            Ok(index) => registers.written[index] = (address, value, cycle + 1),
            Err(index) => registers.written.insert(index, (address, value, cycle + 1)),
        }
    }
}

impl Cpu<'_> {
    /// Stalls if the words at `address` show what the router has done, and it may not have caught up.
    pub(super) fn require_present(&self, address: u16, words: u32) -> Result<(), Stall> {
        if self.core.teardowns.is_none() || self.core.unit.clock <= self.net.scheduler.gvt {
            return Ok(());
        }
        let register = |word| Register::at(self.program.machine.arch, address.wrapping_add(word));
        let shows_router =
            (0..words as u16).any(|word| register(word).and_then(Register::teardown_bit).is_some());
        if shows_router { Err(Stall::Early) } else { Ok(()) }
    }

    /// Reads words from anywhere.
    pub(super) fn load(&mut self, address: u16, words: u32) -> Result<u64, Stall> {
        self.require_present(address, words)?;
        (0..words).try_fold(0, |value, word| {
            let address = address.wrapping_add(word as u16);
            let bits = match self.memory.slot_at(address, 1) {
                Some(slot) => self.memory.word(slot),
                None => self.read_register(address)?,
            };
            Ok(value | u64::from(bits) << (16 * word))
        })
    }

    /// Writes words anywhere.
    pub(super) fn store(&mut self, address: u16, words: u32, value: u64) -> Result<(), Stall> {
        for word in 0..words {
            let (address, bits) = (address.wrapping_add(word as u16), (value >> (16 * word)) as u16);
            match self.memory.slot_at(address, 1) {
                Some(slot) => self.memory.set_word(slot, bits),
                None => self.write_register(address, bits)?,
            }
        }
        Ok(())
    }

    fn read_register(&mut self, address: u16) -> Result<u16, Stall> {
        let Some(register) = Register::at(self.program.machine.arch, address) else {
            return self.out_of_bounds(OutOfBounds::Address(address)).map(|()| 0);
        };
        if let (Register::Timer(word), Some(registers)) = (register, self.core.registers.as_deref_mut()) {
            if word == 0 {
                registers.latched = registers.timer(self.log.cycle(self.core.unit.clock));
            }
            return Ok((registers.latched >> (16 * word)) as u16);
        }
        let teardowns = self.core.teardowns.map(|id| &self.net.teardowns[id]);
        let stopped = |color: Color| {
            let tick: Tick = teardowns?.stopped[usize::from(color.0)];
            (tick < NEVER).then(|| self.log.cycle(tick))
        };
        Ok(self.core.register(self.program, address, self.log.cycle(self.core.unit.clock), stopped))
    }

    /// [`Rewrite::rebinding`], if this write changes a queue's color.
    fn rebinding(&mut self, register: Register, address: u16, value: u16) -> Option<(Pc, u64)> {
        let moved = match register {
            Register::InputQueue(queue) => self.net.channels[self.core.input(Queue(queue))].taken,
            Register::OutputQueue(queue) => self.net.channels[self.core.output(Queue(queue))].pushed,
            _ => return None,
        };
        let old = self.core.register(self.program, address, 0, |_| None);
        let changes = fabric::queue_color(register, old) != fabric::queue_color(register, value);
        changes.then(|| (self.thread().pc, moved))
    }

    fn write_register(&mut self, address: u16, value: u16) -> Result<(), Stall> {
        let Some(register) = Register::at(self.program.machine.arch, address) else {
            return self.out_of_bounds(OutOfBounds::Address(address));
        };
        if register.is_routing() {
            if !self.image.reconfigures {
                return Err(self.fault(Fault::Reconfigured(address)));
            }
            if matches!(register, Register::Wse2Route(_)) && wse2::inputs(value).iter().count() > 1 {
                return Err(self.fault(Fault::SeveralInputs(address)));
            }
            let rebinding = self.rebinding(register, address, value);
            self.rewrites.add(self.core.unit.clock, Rewrite { at: self.core.at, register, value, rebinding });
        }
        self.core.set_register(register, address, value, self.log.cycle(self.core.unit.clock));
        self.memory.rounding = self.core.rounding;
        Ok(())
    }
}
