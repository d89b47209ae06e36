//! Moves a variable's bytes between the host and the PEs, wherever in memory or the registers they lie.

use std::ops::Range;
use std::sync::Arc;

use tungsten_compile::program::Program;
use tungsten_ir::fabric::Coord;
use tungsten_ir::machine::registers;

use super::access::does_not_fit;
use super::place::Place;
use super::{Sim, Variable, refusal};
use crate::Result;
use crate::element::Misfit;

/// The byte address of the first register.
const REGISTERS: usize = 2 * registers::FIRST as usize;

impl Sim {
    /// Shows `each` every PE of the variable's grid, row by row, with its bytes if it has the variable.
    pub(crate) fn visit(&self, variable: &Variable, each: impl FnMut(Coord, Option<&[u8]>)) {
        self.visit_places(variable.tiles(self.program()), each);
    }

    pub(super) fn visit_places<'a>(
        &self,
        places: impl Iterator<Item = (Coord, Option<&'a Place>)>,
        mut each: impl FnMut(Coord, Option<&[u8]>),
    ) {
        let parts = places.map(|(at, place)| {
            let start = place.map_or(0, |place| place.start_on(&self.simulator, at));
            (at, start..start + place.map_or(0, |place| place.extent), (at, place, start))
        });
        let mut scratch = Vec::new();
        self.simulator.visit_memory(parts, |(at, place, start), extent| {
            let Some(place) = place else { return each(at, None) };
            if place.is_dense() && extent.len() == place.size {
                return each(at, Some(extent));
            }
            scratch.clear();
            place.each_run(&mut |run| match extent.get(run.clone()) {
                Some(bytes) => scratch.extend_from_slice(bytes),
                None => scratch.extend(run.step_by(2).flat_map(|offset| match start + offset {
                    address @ REGISTERS.. => self.simulator.register(at, (address / 2) as u16).to_le_bytes(),
                    _ => extent.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default(),
                })),
            });
            each(at, Some(&scratch));
        });
    }

    /// All the variable's bytes. A PE of its grid that lacks it gives zeros.
    pub(crate) fn bytes_of(&self, variable: &Variable) -> Vec<u8> {
        let size = variable.place().size;
        let mut all = Vec::with_capacity(variable.area() * size);
        self.visit(variable, |_, bytes| match bytes {
            Some(bytes) => all.extend_from_slice(bytes),
            None => all.resize(all.len() + size, 0),
        });
        all
    }

    /// The reverse of [`bytes_of`](Self::bytes_of).
    pub(super) fn set_bytes(&mut self, variable: &Variable, bytes: &[u8]) -> Result<()> {
        variable.check_write(self.program(), bytes)?;
        self.store_all(variable, bytes.chunks(variable.place().size.max(1)), copy)
    }

    /// Puts back the bytes that an image holds for a variable. They were judged when the image was written, so
    /// only their number is checked.
    #[doc(hidden)]
    pub fn restore_bytes(&mut self, variable: &Variable, bytes: &[u8]) -> Result<()> {
        let size = variable.place().size;
        if bytes.len() != variable.area() * size {
            return Err(refusal(format!("`{}` does not take {} bytes", variable.name(), bytes.len())).into());
        }
        let program = Arc::clone(self.program());
        for ((at, place), share) in variable.tiles(&program).zip(bytes.chunks(size.max(1))) {
            if let Some(place) = place {
                self.store(at, place, share);
            }
        }
        Ok(())
    }

    /// Lets `fill` set the variable's bytes on each PE of its grid, row by row, from that PE's share.
    pub(super) fn store_all<S: Copy>(
        &mut self,
        variable: &Variable,
        shares: impl Iterator<Item = S>,
        fill: impl Fn(S, &mut [u8]) -> Result<(), Misfit>,
    ) -> Result<()> {
        let whole = variable.place().size.max(1);
        self.store_in_runs(variable, whole, shares, |share, _, bytes| fill(share, bytes))
    }

    /// The same, `run` bytes at a time. `fill` also gets the index of the run on its PE.
    pub(super) fn store_in_runs<S: Copy>(
        &mut self,
        variable: &Variable,
        run: usize,
        shares: impl Iterator<Item = S>,
        fill: impl Fn(S, usize, &mut [u8]) -> Result<(), Misfit>,
    ) -> Result<()> {
        let program = Arc::clone(self.program());
        variable.places.iter().try_for_each(|place| writable(variable.name(), place))?;
        let offsets = variable.place().run_offsets(run).filter(|offsets| {
            variable.places[1..].iter().all(|place| place.run_offsets(run).as_ref() == Some(offsets))
        });
        let mut scratch = Vec::new();
        for ((at, place), share) in variable.tiles(&program).zip(shares) {
            let Some(place) = place else { continue };
            let filled = if let Some(offsets) = &offsets
                && let extent = self.extent_to_write(at, place)
                && let Some(memory) = self.simulator.memory_mut(at).get_mut(extent)
            {
                (offsets.iter().enumerate())
                    .try_for_each(|(index, &offset)| fill(share, index, &mut memory[offset..][..run]))
            } else {
                // A run has gaps, or the bytes are registers or on another rank.
                scratch.resize(place.size, 0);
                let mut runs = scratch.chunks_exact_mut(run).enumerate();
                runs.try_for_each(|(index, to)| fill(share, index, to))
                    .map(|()| self.store(at, place, &scratch))
            };
            filled.map_err(|misfit| does_not_fit(variable.name(), place, misfit))?;
        }
        Ok(())
    }

    /// The addresses from the first byte of `place` to its last, which are noted as written by the host.
    #[inline]
    fn extent_to_write(&mut self, at: Coord, place: &Place) -> Range<usize> {
        let start = place.start_on(&self.simulator, at);
        self.input.has_written |= start < REGISTERS;
        self.note_written(at, start, place.extent);
        start..start + place.extent
    }

    /// Sets every byte of `place` on one PE.
    pub(super) fn store(&mut self, at: Coord, place: &Place, mut bytes: &[u8]) {
        let start = self.extent_to_write(at, place).start;
        place.each_run(&mut |run| {
            let (first, run) = (start + run.start, bytes.split_off(..run.len()).unwrap_or_default());
            let (in_memory, in_registers) = run.split_at(REGISTERS.saturating_sub(first).min(run.len()));
            self.simulator.write_memory(at, first, in_memory);
            for (address, &word) in ((first + in_memory.len()) / 2..).zip(in_registers.as_chunks().0) {
                let (address, value) = (address as u16, u16::from_le_bytes(word));
                self.simulator.set_register(at, address, value);
                self.input.registers.insert((at, address), value);
                self.input.has_set_register = true;
            }
        });
    }
}

impl Variable {
    /// Refuses `bytes` for the whole of its grid if the program would not get all of them.
    ///
    /// A PE that lacks the variable may be given zeros, which is how it reads, or a copy of what every PE gets.
    #[doc(hidden)]
    pub fn check_write(&self, program: &Program, bytes: &[u8]) -> Result<()> {
        self.places.iter().try_for_each(|place| writable(self.name(), place))?;
        let shares = bytes.chunks(self.place().size.max(1));
        if self.is_full || shares.clone().all(|share| bytes.starts_with(share)) {
            return Ok(());
        }
        let lost = (self.tiles(program).zip(shares).enumerate())
            .find(|(_, ((_, place), share))| place.is_none() && share.iter().any(|&byte| byte != 0));
        let Some((index, ((at, _), _))) = lost else { return Ok(()) };
        let (name, y, x) = (self.name(), index / self.columns().len(), index % self.columns().len());
        let message = format!("cannot write `{name}`: the PE at {at} lacks it, and would lose its values");
        let help = format!("put zeros at [y={y}, x={x}], and wherever else the region has a hole");
        Err(self.place().refusal(message).help(help).into())
    }
}

pub(super) fn copy(from: &[u8], to: &mut [u8]) -> Result<(), Misfit> {
    to.copy_from_slice(from);
    Ok(())
}

/// The compiler may build a constant's values into the code, which would then ignore a write.
pub(super) fn writable(name: &str, place: &Place) -> Result<()> {
    if !place.read_only {
        return Ok(());
    }
    let error = place.refusal(format!("cannot write `{name}`: it is `const`"));
    Err(error.help("declare it without `const`; its initialiser then holds until the host writes it").into())
}
