//! Places globals in memory and gives them their values at load.

use std::collections::HashMap;
use std::ops::Range;

use tungsten_ir::diagnostic::count;
use tungsten_ir::eval::{self, Constants};
use tungsten_ir::kernel::{Expr, Kernel, Name, Placement, Storage, VarId};
use tungsten_ir::machine::{Machine, registers};
use tungsten_ir::{Code, Diagnostic, Level};

use crate::bytecode::Address;
use crate::image::{Shape, Symbol};
use crate::lower::Lowered;
use crate::lower::cost::{CodeSize, rates};
use crate::lower::memory::shapes;

/// One past the last register.
const ADDRESS_SPACE: u32 = 0x8000;
/// How many variables a `memory-overflow` names.
const HOLDERS_SHOWN: usize = 12;

/// The variables whose addresses never change.
pub struct Globals {
    pub symbols: Vec<(VarId, Symbol)>,
    pub space: AddressSpace,
}

/// Addressable memory, and what holds it.
#[derive(Clone)]
pub struct AddressSpace {
    capacity: u32,
    /// The gaps, in order.
    free: Vec<Range<u32>>,
    /// One past the highest word in use.
    pub end: u32,
    pub holders: Vec<(Name, u32)>,
}

impl Globals {
    pub fn new(kernel: &Kernel, constants: &Constants, machine: &Machine) -> Lowered<Globals> {
        let mut shapes = Vec::new();
        // A variable gets the room and the alignment that its aliases need too.
        let mut needs: HashMap<VarId, (u32, u32)> = HashMap::new();
        for (id, var) in kernel.vars.iter().filter(|(_, var)| var.storage == Storage::Global) {
            let shape = shapes::shape(kernel, constants, &var.name, &var.ty)?;
            let (words, align) = needs.entry(aliased(kernel, id)).or_insert((0, 1));
            (*words, *align) = (shape.words().max(*words), shapes::alignment(&shape).max(*align));
            shapes.push((id, shape));
        }

        let capacity = machine.memory_words;
        let free = vec![Range { start: 0, end: capacity }];
        let mut space = AddressSpace { capacity, free, end: 0, holders: Vec::new() };
        let mut addresses = HashMap::new();
        for (id, var) in kernel.vars.iter() {
            let Placement::Address(address) = &var.placement else { continue };
            let words = match needs.get(&id) {
                Some(&(words, _)) => words,
                // A local may stand in dead code. If not, its declaration reports the error.
                None => shapes::shape(kernel, constants, &var.name, &var.ty).map_or(0, |shape| shape.words()),
            };
            match fixed_address(constants, address, &var.name, words) {
                Ok(address) => {
                    addresses.insert(id, u32::from(address));
                    space.reserve(&var.name, address.into(), words);
                }
                Err(error) if var.storage == Storage::Global => return Err(error),
                Err(_) => {}
            }
        }

        let movable: Vec<VarId> =
            kernel.vars.ids().filter(|id| needs.contains_key(id) && !addresses.contains_key(id)).collect();
        space.holders.extend(movable.iter().map(|&id| (kernel.vars[id].name.clone(), needs[&id].0)));
        for id in movable {
            let (var, (words, align)) = (&kernel.vars[id], needs[&id]);
            let (modulus, remainder) = match &var.placement {
                Placement::Bank(bank) => {
                    let banks = u32::from(rates::MEMORY_BANKS);
                    (banks, constants.natural(bank, "a bank", banks - 1)?)
                }
                _ => (align, 0),
            };
            let address = space.allocate(words, modulus, remainder);
            addresses.insert(id, address.ok_or_else(|| space.overflow(kernel))?);
        }

        let symbol = |(id, shape): (VarId, Shape)| {
            let address = Address(addresses[&aliased(kernel, id)] as u16);
            let var = &kernel.vars[id];
            (id, Symbol { name: var.name.clone(), address, shape, read_only: var.read_only, base: None })
        };
        Ok(Globals { symbols: shapes.into_iter().map(symbol).collect(), space })
    }

    /// Applies constant initialisers to `memory`, and returns those of registers.
    pub fn initialise(
        &self,
        kernel: &Kernel,
        constants: &Constants,
        memory: &mut [u16],
    ) -> Lowered<Vec<(u16, u16)>> {
        let mut presets = Vec::new();
        for (id, symbol) in &self.symbols {
            let Some(init) = &kernel.vars[*id].init else { continue };
            let mut contents = vec![0; symbol.shape.words() as usize];
            for filled in shapes::flatten(&symbol.shape, init)? {
                let value = eval::convert(filled.ty, filled.value.ty, constants.require(filled.value)?);
                let words = split(eval::to_bits(filled.ty, value), filled.ty.words());
                contents[filled.offset as usize..].iter_mut().zip(words).for_each(|(to, word)| *to = word);
            }
            let Address(address) = symbol.address;
            if address >= registers::FIRST {
                presets.extend((address..).zip(contents));
            } else if !contents.is_empty() {
                memory[address.into()..][..contents.len()].copy_from_slice(&contents);
            }
        }
        Ok(presets)
    }
}

/// The words of a value, lowest first.
pub fn split(bits: u64, words: u32) -> impl Iterator<Item = u16> {
    (0..words).map(move |word| (bits >> (16 * word)) as u16)
}

/// The variable whose memory `var` uses.
pub fn aliased(kernel: &Kernel, var: VarId) -> VarId {
    let target = |&var: &VarId| kernel.vars[var].alias_of();
    std::iter::successors(Some(var), target).take(kernel.vars.len()).last().unwrap_or(var)
}

/// The value of `address(...)`, for a variable that must lie all in memory or all among the registers.
pub fn fixed_address(constants: &Constants, address: &Expr, name: &Name, words: u32) -> Lowered<u16> {
    let start = constants.natural(address, "an address", ADDRESS_SPACE - 1)?;
    let (end, what) = match start < registers::FIRST.into() {
        true => (registers::FIRST.into(), "memory"),
        false => (ADDRESS_SPACE, "the registers"),
    };
    if start.saturating_add(words) > end {
        let error = Diagnostic::error(Code::MemoryOverflow, format!("`{name}` runs past the end of {what}"));
        let label = format!("{words} words from {start:#06x}, where {} are left", end - start);
        return Err(error.label(&address.span, label).into());
    }
    Ok(start as u16)
}

impl AddressSpace {
    fn reserve(&mut self, name: &Name, start: u32, words: u32) {
        if start < self.capacity {
            self.holders.push((name.clone(), words));
            self.take(start..start + words);
        }
    }

    fn take(&mut self, taken: Range<u32>) {
        self.end = self.end.max(taken.end);
        let around =
            |gap: &Range<u32>| [gap.start..gap.end.min(taken.start), gap.start.max(taken.end)..gap.end];
        self.free = self.free.iter().flat_map(around).filter(|gap| !gap.is_empty()).collect();
    }

    /// The first place for `words` words whose address leaves `remainder` when divided by `modulus`.
    pub fn allocate(&mut self, words: u32, modulus: u32, remainder: u32) -> Option<u32> {
        if words == 0 {
            return Some(0);
        }
        let start = self.free.iter().find_map(|gap| {
            let start = gap.start + (remainder + modulus - gap.start % modulus) % modulus;
            (start.saturating_add(words) <= gap.end).then_some(start)
        })?;
        self.take(start..start + words);
        Some(start)
    }

    /// The error for holders that do not all fit.
    pub fn overflow(&self, kernel: &Kernel) -> Box<Diagnostic> {
        let total: u64 = self.holders.iter().map(|(_, words)| u64::from(*words)).sum();
        let (name, capacity) = (&kernel.name.text, self.capacity);
        let message = format!("`{name}` needs {total} words of memory, and a PE has {capacity}");
        let mut error = self.label_holders(Diagnostic::error(Code::MemoryOverflow, message));
        if total <= capacity.into() {
            error = error.note("alignment, banks and fixed addresses leave no gap that is large enough");
        }
        error.into()
    }

    /// Reports code that does not fit in what the variables leave. Its size is an estimate and the simulator
    /// can run it all the same, so this starts as a warning, which counts as an error unless it is allowed.
    pub fn check_code(&self, kernel: &Kernel, code: CodeSize) -> Option<Diagnostic> {
        let (name, capacity, code) = (&kernel.name.text, self.capacity, code.words());
        let data = capacity - self.free.iter().map(|gap| gap.end - gap.start).sum::<u32>();
        let total = data.saturating_add(code);
        (total > capacity).then(|| {
            let message = format!("`{name}` needs about {total} words of memory, and a PE has {capacity}");
            let error = self.label_holders(Diagnostic::new(Level::Warning, Code::MemoryOverflow, message));
            let error = if self.holders.is_empty() { error.label(&kernel.name.span, "") } else { error };
            error
                .note(format!("its variables take {data} words, and its code an estimated {code}"))
                .help("to run it regardless of the estimate, allow `memory-overflow`")
        })
    }

    /// Points at the largest variables.
    fn label_holders(&self, mut error: Diagnostic) -> Diagnostic {
        let mut holders: Vec<&(Name, u32)> = self.holders.iter().collect();
        holders.sort_by_key(|(_, words)| std::cmp::Reverse(*words));
        let (shown, rest) = holders.split_at(holders.len().min(HOLDERS_SHOWN));
        for (name, words) in shown {
            error = error.label(&name.span, count((*words).into(), "word"));
        }
        if rest.is_empty() {
            return error;
        }
        let words: u64 = rest.iter().map(|(_, words)| u64::from(*words)).sum();
        error.note(format!("{} smaller variables hold {words} words", rest.len()))
    }
}
