//! The start-up and the rate of a vector instruction, from where its operands lie.

use tungsten_ir::kernel::{BinaryOp, Scalar, Storage, VarId};

use crate::bytecode::{Operand, Rate, Slot, Vector, VectorOp};
use crate::lower::cost::rates::{MEMORY_BANKS, OPPOSITE, Unit};
use crate::lower::cost::{self, Addressing, DescriptorClass, rates};
use crate::lower::environment::Value;
use crate::lower::memory::location::{AliasClass, Base};
use crate::lower::pass::Lowering;
use crate::lower::remarks::RemarkKind;

/// How an operand moves from one element to the next.
#[derive(Clone)]
pub enum Pattern {
    /// It stays in one place.
    Scalar(Addressing),
    /// A constant with these bits.
    Constant(u64),
    Array(Array),
    Queue,
    /// A FIFO, a walk or a stream.
    Cursor,
}

/// An operand in memory.
#[derive(Clone)]
pub struct Array {
    pub base: Base,
    /// The words of one element.
    pub words: u32,
    /// For each loop, outermost first, the words from one element to the next.
    pub strides: Vec<Value>,
    /// The variable by whose name the code reaches it, and the storage behind that.
    pub var: VarId,
    pub alias_class: AliasClass,
}

impl Array {
    /// The stride of the loop that is `depth` levels out from the innermost, if it is known.
    fn stride(&self, depth: usize) -> Option<u16> {
        match self.strides.iter().rev().nth(depth) {
            Some(Value::Known(stride)) => Some(*stride as u16),
            Some(_) => None,
            None => Some(0),
        }
    }

    fn is_still(&self) -> bool {
        self.stride(0) == Some(0)
    }

    fn is_contiguous(&self) -> bool {
        self.stride(0).is_some_and(|stride| u32::from(stride) == self.words)
    }

    /// Whether it moves by a multiple of `words`.
    fn moves_by(&self, words: u16) -> bool {
        self.stride(0).is_some_and(|stride| stride != 0 && stride.is_multiple_of(words))
    }
}

/// What decides an instruction's rate.
pub struct Workload<'a> {
    pub op: VectorOp,
    pub ty: Scalar,
    /// Whether it multiplies or adds `hp` values into `sp` ones.
    pub widens: bool,
    /// Whether several elements may go at once, which they may not if it can stop after any one.
    pub packs: bool,

    /// Outermost first.
    pub lengths: &'a [Value],
    pub to: &'a Pattern,
    pub sources: &'a [Pattern],
}

/// An instruction's rate.
pub enum Timing {
    Fixed(Rate),
    /// `then` if the sources at these two addresses start `distance` banks apart, which only the run shows.
    ByBanks {
        bases: [Base; 2],
        distance: u16,
        then: Rate,
        otherwise: Rate,
    },
}

impl Workload<'_> {
    fn unit(&self) -> Unit {
        let is_power_of_two = |source: &Pattern| {
            let fraction = if self.ty == Scalar::Hp { 0x3ff } else { 0x7f_ffff };
            matches!(source, Pattern::Constant(bits) if *bits != 0 && bits & fraction == 0)
        };
        let factors =
            if self.op == VectorOp::Binary(BinaryOp::Divide) { &self.sources[1..] } else { self.sources };
        if self.widens {
            Unit::Adder
        } else {
            Unit::of(self.op, self.ty, factors.iter().any(is_power_of_two))
        }
    }

    fn words(&self) -> u32 {
        if let VectorOp::Convert(from) = self.op {
            from.words().max(self.ty.words())
        } else {
            self.ty.words()
        }
    }

    fn operands(&self) -> impl Iterator<Item = &Pattern> {
        self.sources.iter().chain([self.to])
    }

    /// The sources that read a new element of memory each time.
    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.sources.iter().filter_map(|source| match source {
            Pattern::Array(array) if !array.is_still() => Some(array),
            _ => None,
        })
    }

    /// The first two of those.
    fn pair(&self) -> Option<[&Array; 2]> {
        let mut arrays = self.arrays();
        Some([arrays.next()?, arrays.next()?])
    }

    fn has_queue(&self) -> bool {
        self.operands().any(|operand| matches!(operand, Pattern::Queue | Pattern::Cursor))
    }

    /// Whether each element goes to the same place as the last.
    fn reduces(&self) -> bool {
        match self.to {
            Pattern::Array(array) => array.is_still(),
            to => matches!(to, Pattern::Scalar(_)),
        }
    }

    fn accumulates_in_memory(&self) -> bool {
        let in_register = matches!(self.to, Pattern::Scalar(Addressing::Register));
        let computes = self.ty.is_float() && self.op != VectorOp::Move;
        computes && self.reduces() && !in_register && !self.lengths.is_empty()
    }

    /// The accesses of one element that queue at one bank. Reads do at strides of 8 words, writes at 16.
    fn serial_accesses(&self) -> u8 {
        let writes = matches!(self.to, Pattern::Array(array) if array.moves_by(2 * MEMORY_BANKS));
        self.arrays().filter(|array| array.moves_by(MEMORY_BANKS)).count() as u8 + u8::from(writes)
    }

    /// The rate, given the `best` that the unit and the banks allow.
    fn limit(&self, best: Rate) -> Rate {
        let is_strided = |operand: &Pattern| match operand {
            Pattern::Array(array) => !array.is_contiguous() && !array.is_still(),
            other => matches!(other, Pattern::Cursor),
        };
        let slowest = |a: Rate, b: Rate| if a.is_slower_than(b) { a } else { b };
        if self.accumulates_in_memory() {
            let rate = slowest(best, rates::ACCUMULATE_IN_MEMORY);
            if self.has_queue() || !self.packs { rate.one_by_one() } else { rate }
        } else if !self.packs || self.reduces() || self.operands().any(is_strided) {
            slowest(best.one_by_one(), rates::rate(1, self.serial_accesses()))
        } else if !self.has_queue() {
            best
        } else if self.words() == 1 && !best.is_slower_than(rates::rate(2, 1)) {
            rates::rate(2, 1)
        } else {
            best.one_by_one()
        }
    }

    /// The rate of a nest whose rows take the cycles of `rates` in turn.
    ///
    /// A row ends with a whole cycle, and one that reads two arrays several elements at a time takes one more
    /// to start. A row therefore becomes one group of the [`Rate`], unless it is too long for that to matter.
    fn by_rows(&self, rates: &[Rate]) -> Rate {
        let count = rates.len() as u32;
        let is_uniform = rates.iter().all(|rate| *rate == rates[0]);
        let (row, restart) = match self.lengths {
            _ if self.has_queue() || !self.packs => return rates[0],
            [_, .., Value::Known(row @ 1..=255)] => {
                (*row as u32, u32::from(self.pair().is_some() && rates::SERIAL.is_slower_than(rates[0])))
            }
            _ if is_uniform => return rates[0],
            _ => (count, 0),
        };
        let group = |row: u32, restart: u32| {
            let cycles = rates.iter().map(|rate| rate.cycles_for(row)).sum::<u32>().div_ceil(count) + restart;
            Some(rates::rate(row as u8, cycles.try_into().ok()?))
        };
        match group(row, restart) {
            // Grouping by rows would not change the total, and the smaller groups let other threads in
            // sooner.
            Some(rate) if is_uniform && !rate.is_slower_than(rates[0]) => rates[0],
            Some(rate) => rate,
            None if is_uniform => rates[0],
            None => group(count, 0).unwrap_or(rates[0]),
        }
    }
}

impl Lowering<'_> {
    /// Finds an instruction's rate, and remarks on what lowers it.
    pub fn timing(&mut self, work: &Workload) -> Timing {
        let (arch, unit, span) = (self.unit.machine.arch, work.unit(), self.span.clone());
        if work.accumulates_in_memory() {
            self.remark(&span, RemarkKind::AccumulatesInMemory);
        } else if work.serial_accesses() > 1 {
            self.remark(&span, RemarkKind::Stride);
        }
        let Some([a, b]) = work.pair() else {
            return Timing::Fixed(work.by_rows(&[work.limit(unit.peak(arch, work.words()))]));
        };
        let at =
            |distance: u16| work.limit(unit.with_two_sources(arch, work.words(), distance % MEMORY_BANKS));
        let drift = |depth| Some(a.stride(depth)?.wrapping_sub(b.stride(depth)?) % MEMORY_BANKS);
        if at(0) == at(OPPOSITE) || drift(0) != Some(0) {
            return Timing::Fixed(work.by_rows(&[at(OPPOSITE)]));
        }

        // From row to row the distance changes by the difference of the outer strides.
        let start = match (a.base, b.base) {
            (Base::Memory(a), Base::Memory(b)) => Some(a.wrapping_sub(b) % MEMORY_BANKS),
            _ => None,
        };
        let step = drift(1).unwrap_or(0);
        if start.is_none() && step == 0 {
            self.remark_on_banks([a, b], None);
            let distance = if at(0) == at(2) { OPPOSITE } else { 0 };
            let [then, otherwise] = [at(distance), at(2)].map(|rate| work.by_rows(&[rate]));
            return Timing::ByBanks { bases: [a.base, b.base], distance, then, otherwise };
        }
        let rates: Vec<Rate> = (0..MEMORY_BANKS).map(|row| at(start.unwrap_or(0) + row * step)).collect();
        if rates.iter().any(|rate| *rate != at(OPPOSITE)) {
            self.remark_on_banks([a, b], start.filter(|_| step == 0));
        }
        Timing::Fixed(work.by_rows(&rates))
    }

    /// Reports a conflict between two sources that are `distance` banks apart, if that is always so.
    fn remark_on_banks(&mut self, arrays: [&Array; 2], distance: Option<u16>) {
        let (kernel, symbols) = (self.unit.kernel, &self.unit.globals.symbols);
        let vars = arrays
            .map(|array| if let AliasClass::Variable(root) = array.alias_class { root } else { array.var });
        let bank = |side: usize| {
            let symbol = symbols.iter().find(|(var, _)| *var == vars[side])?;
            Some(symbol.1.address.0 % MEMORY_BANKS)
        };
        // With run-time subscripts, assume the distance between the arrays' starts: rows are often multiples
        // of 8 words.
        let starts = || Some(bank(0)?.wrapping_sub(bank(1)?) % MEMORY_BANKS).filter(|&starts| starts == 0);
        // Moving the later array leaves the earlier one where it is.
        let later = usize::from(vars[1] > vars[0]);
        let is_movable = vars[0] != vars[1]
            && matches!(arrays[later].alias_class, AliasClass::Variable(_))
            && vars.iter().all(|&var| kernel.vars[var].storage == Storage::Global);
        let remedy =
            distance.or_else(starts).zip(bank(later)).filter(|_| is_movable).map(|(distance, bank)| {
                let shift = if later == 1 { distance + OPPOSITE } else { MEMORY_BANKS + OPPOSITE - distance };
                (kernel.vars[vars[later]].name.text.clone(), (bank + shift) % MEMORY_BANKS)
            });
        let arrays = [vars[1 - later], vars[later]].map(|var| kernel.vars[var].name.text.clone());
        let conflict = RemarkKind::BankConflict { arrays, certain: distance.is_some(), remedy };
        self.remark(&self.span.clone(), conflict);
    }

    /// Charges for the descriptors of `vector` that are not in their registers, and for those of which a
    /// field has `changed`. FIFOs, walks and streams keep theirs loaded.
    pub fn charge_start(&mut self, vector: &Vector, changed: bool) {
        let is_described = |operand: &&Operand| matches!(operand, Operand::Memory { .. } | Operand::Queue(_));
        let sources = vector.sources.iter().filter(is_described).rev();
        let classes = [DescriptorClass::SecondSource, DescriptorClass::FirstSource];
        let destination = [&vector.to].into_iter().filter(is_described).zip([DescriptorClass::Destination]);
        let lengths: &[Slot] = &vector.lengths;
        let meter = &mut self.model.meter;
        let operands = destination.chain(sources.zip(classes));
        let loads =
            operands.filter(|(operand, class)| !meter.is_resident(*class, operand, lengths)).count() as u32;
        meter.add_instructions(1);
        self.charge(cost::DESCRIPTOR * loads + cost::DESCRIPTOR_STALL * u32::from(changed || loads > 0));
    }
}
