//! The globals that a run left. They are stored by name, so a core outlives any one layout of memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Read, Write};
use std::ops::Range;

use tungsten::ir::machine::registers;
use tungsten::ir::{Id, Table};
use tungsten::{Coord, Sim};
use tungsten_compile::Program;
use tungsten_compile::image::Symbol;
use tungsten_compile::program::ImageId;

use super::format::{Global, Kernel, Memory, Payload};

/// The bytes of the number by which a PE names its kernel.
const INDEX: usize = size_of::<u32>();

/// Every global of every PE, ready to be written.
pub fn save(sim: &Sim) -> Memory<Payload<'_>> {
    let program = sim.program();
    let (mut kernels, mut known, mut indices) =
        (Vec::new(), HashMap::new(), Table::<ImageId, u32>::default());
    for image in program.images.values() {
        let kernel =
            Kernel { name: image.kernel.text.clone(), globals: image.symbols.iter().map(global).collect() };
        indices.push(*known.entry(kernel).or_insert_with_key(|kernel| {
            kernels.push(kernel.clone());
            kernels.len() as u32 - 1
        }));
    }
    let sizes: Table<ImageId, usize> =
        program.images.values().map(|image| image.symbols.iter().map(size).sum()).collect();
    let len = cores(program).map(|(_, image)| (INDEX + sizes[image]) as u64).sum();
    let write = move |out: &mut dyn Write| {
        let mut bytes = Vec::new();
        cores(program).try_for_each(|(at, image)| {
            bytes.clear();
            bytes.extend(indices[image].to_le_bytes());
            let memory = sim.simulator().memory(at);
            for symbol in &program.images[image].symbols {
                let start = bytes.len();
                bytes.extend_from_slice(&memory[in_memory(symbol, memory)]);
                bytes.resize(start + size(symbol), 0);
                for (offset, register) in in_registers(symbol) {
                    let word = sim.simulator().register(at, register).to_le_bytes();
                    bytes[start + offset..][..2].copy_from_slice(&word);
                }
            }
            out.write_all(&bytes)
        })
    };
    Memory { kernels, values: Payload { len, write: Box::new(write) } }
}

/// Puts each stored global wherever `sim` keeps the one of that name.
pub fn restore(sim: &mut Sim, kernels: &[Kernel], mut values: impl Read) -> io::Result<()> {
    let program = sim.program().clone();
    let (mut plans, mut bytes) = (HashMap::new(), Vec::new());
    for (at, image) in cores(&program) {
        let mut index = [0; INDEX];
        values.read_exact(&mut index)?;
        let plan = match plans.entry((index, image.index())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let image = &program.images[image];
                let stored = kernels.get(u32::from_le_bytes(index) as usize);
                let stored = stored.filter(|kernel| kernel.name == image.kernel.text);
                let stored = stored.ok_or_else(|| mismatch(format!("the kernel at {at}")))?;
                new.insert(RestorePlan::new(stored, &image.symbols)?)
            }
        };
        bytes.clear();
        if values.by_ref().take(plan.bytes as u64).read_to_end(&mut bytes)? < plan.bytes {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        plan.apply(sim, at, &bytes);
    }
    if values.read(&mut [0])? == 0 { Ok(()) } else { Err(mismatch("the number of PEs".into())) }
}

/// Where one PE's stored bytes go.
struct RestorePlan<'a> {
    bytes: usize,
    /// Each global that the kernel still has, with the offset of its stored value.
    moves: Vec<(usize, &'a Symbol)>,
}

impl<'a> RestorePlan<'a> {
    fn new(stored: &Kernel, symbols: &'a [Symbol]) -> io::Result<Self> {
        let by_name: HashMap<_, _> = symbols.iter().map(|symbol| (&symbol.name.text, symbol)).collect();
        let mut plan = RestorePlan { bytes: 0, moves: Vec::new() };
        for one in &stored.globals {
            if let Some(&symbol) = by_name.get(&one.name) {
                if global(symbol) != *one {
                    return Err(mismatch(format!("the shape of `{}.{}`", stored.name, one.name)));
                }
                plan.moves.push((plan.bytes, symbol));
            }
            let size = one.shape.iter().fold(2, |size: usize, &len| size.saturating_mul(len as usize));
            plan.bytes = plan.bytes.saturating_add(size);
        }
        Ok(plan)
    }

    fn apply(&self, sim: &mut Sim, at: Coord, bytes: &[u8]) {
        let memory = sim.simulator_mut().memory_mut(at);
        for &(start, symbol) in &self.moves {
            let range = in_memory(symbol, memory);
            memory[range.clone()].copy_from_slice(&bytes[start..][..range.len()]);
        }
        for &(start, symbol) in &self.moves {
            for (offset, register) in in_registers(symbol) {
                let word = u16::from_le_bytes([bytes[start + offset], bytes[start + offset + 1]]);
                sim.simulator_mut().set_register(at, register, word);
            }
        }
    }
}

fn mismatch(what: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("its values and its sources disagree on {what}"))
}

/// The PEs that have a kernel, row by row.
fn cores(program: &Program) -> impl Iterator<Item = (Coord, ImageId)> {
    program.bounds.coords().filter_map(|at| Some((at, program.image_id(at)?)))
}

fn global(symbol: &Symbol) -> Global {
    let (dimensions, inner) = symbol.shape.dimensions();
    let shape = dimensions.into_iter().map(|(_, len)| len).chain([inner.words()]).collect();
    Global { name: symbol.name.text.clone(), shape }
}

fn size(symbol: &Symbol) -> usize {
    2 * symbol.shape.words() as usize
}

/// The bytes of `memory` that hold the start of `symbol`. A fixed address may put the rest beyond it.
fn in_memory(symbol: &Symbol, memory: &[u8]) -> Range<usize> {
    let start = 2 * usize::from(symbol.address.0);
    start.min(memory.len())..(start + size(symbol)).min(memory.len())
}

/// The registers that `symbol` names, each with its offset in the symbol's bytes.
fn in_registers(symbol: &Symbol) -> impl Iterator<Item = (usize, u16)> {
    let first = symbol.address.0;
    let offsets =
        (first.max(registers::FIRST)..=u16::MAX).map(move |word| (2 * usize::from(word - first), word));
    offsets.take_while(|&(offset, _)| offset < size(symbol))
}
