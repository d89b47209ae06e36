//! What the host has written and fed, as the checker takes it.

use std::collections::BTreeSet;

use tungsten_check::{Inputs, Witness};
use tungsten_compile::program::ClassId;
use tungsten_ir::fabric::Coord;

use super::Sim;
use crate::Result;

/// The bytes that the host has written, for each kind of PE. A write to one PE counts for all of its kind, whose
/// values are then those that they hold.
#[derive(Default)]
pub(super) struct Written {
    all: BTreeSet<(ClassId, usize, usize)>,
    /// Most writes repeat the last one on the next PE.
    last: Option<(ClassId, usize, usize)>,
}

impl Sim {
    #[inline]
    pub(super) fn note_written(&mut self, at: Coord, start: usize, len: usize) {
        let program = self.simulator.program();
        let Some(index) = program.bounds.index(at) else { return };
        let write = (program.tiles[index], start, start + len);
        if self.input.written.last.replace(write) != Some(write) {
            self.input.written.all.insert(write);
        }
    }

    pub(crate) fn inputs(&self) -> Inputs {
        let (program, mut inputs) = (self.program(), Inputs::default());
        let written = program.bounds.coords().zip(&program.tiles).flat_map(|(at, &class)| {
            let own = self.input.written.all.range((class, 0, 0)..=(class, usize::MAX, 0));
            own.map(move |&(_, start, end)| (at, start..end, (at, start)))
        });
        self.simulator.visit_memory(written, |(at, start), bytes| {
            let words = bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word));
            inputs.write(at, (start / 2) as u16, words.collect());
        });
        for (&(at, address), &value) in &self.input.registers {
            inputs.write(at, address, vec![value]);
        }
        self.input.fed.iter().for_each(|(port, wavelets)| inputs.feed(*port, wavelets));
        inputs
    }

    /// Writes the data of a check's witness. Write any data that the check was given afterwards, and load with the
    /// witness's `jitter` if it has one; the run then shows the mistake.
    pub fn write_witness(&mut self, witness: &Witness) -> Result<()> {
        self.input.has_written = true;
        witness.apply(&mut self.simulator).map_err(|error| (*error).into())
    }
}
