//! Which words an indexed access can reach, from the definitions that reach its pointer and its counter.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use tungsten_compile::bytecode::{Element, Op, Pc, Slot, Walk};
use tungsten_compile::image::Image;
use tungsten_ir::Id;

use super::cfg::Cfg;
use super::{SCALAR_WORDS, Words, words_of};

/// The `len` of an [`Element`] whose index is not checked.
pub(crate) const UNCHECKED: u16 = u16::MAX;
/// Every address.
const ANYWHERE: Words = 0..1 << 16;
/// How many subscripts a pointer is followed through, and how many copies between two of those.
const MOST_DEFINITIONS: u32 = 8;
const MOST_COPIES: usize = 32;
/// The most separate runs of words that one operand is described by.
const MOST_RUNS: i64 = 128;

/// The least and the greatest value of a word, read as an `xp`.
#[derive(Clone, Copy)]
struct Bounds {
    least: i64,
    most: i64,
    /// Whether it was copied, as the address of a moved array is. That may point into a shorter variable.
    is_copied: bool,
}

impl Bounds {
    fn exactly(value: i64) -> Bounds {
        Bounds { least: value, most: value, is_copied: false }
    }

    fn union(self, other: Bounds) -> Bounds {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Bounds { least, most, is_copied: self.is_copied || other.is_copied }
    }

    /// These bounds plus `stride` times any index from `first` to `last`.
    fn stepped(self, stride: i64, first: i64, last: i64) -> Bounds {
        let ends = [stride * first, stride * last];
        Bounds { least: self.least + ends[0].min(ends[1]), most: self.most + ends[0].max(ends[1]), ..self }
    }

    /// The words of a value of `words` at any of these addresses.
    fn covered(self, words: u32) -> Words {
        let ends = u32::try_from(self.least).ok().zip(u16::try_from(self.most).ok());
        ends.map_or(ANYWHERE, |(least, most)| least..u32::from(most) + words)
    }
}

pub(super) struct Pointers<'a> {
    cfg: &'a Cfg<'a>,
    /// The instructions that name each word as their destination. No indexed access reaches a word beyond addressable
    /// memory. The others are listed only if pointers are followed through variables.
    definitions: HashMap<u32, Vec<Pc>>,
    /// The addressable words that pointers have been followed through.
    followed: RefCell<BTreeSet<u32>>,
    /// Whether an access goes on outside its array, rather than fault.
    flat_addressing: bool,
}

/// The slots that an instruction names as its destination.
pub(super) fn destination(image: &Image, pc: Pc) -> Option<Words> {
    image.destination(image.code[pc].op).map(|(to, words)| super::words(to, words))
}

impl<'a> Pointers<'a> {
    /// If it goes `through_variables`, its answers hold only if no write [misleads](Self::is_misled_by) it.
    pub fn new(cfg: &'a Cfg<'a>, flat_addressing: bool, through_variables: bool) -> Self {
        let mut definitions: HashMap<u32, Vec<Pc>> = HashMap::new();
        for pc in cfg.code() {
            let written = destination(cfg.image, pc).unwrap_or_default();
            let is_followed = through_variables && written.len() <= SCALAR_WORDS;
            let first = if is_followed { 0 } else { cfg.image.addressable.into() };
            for word in written.start.max(first)..written.end {
                definitions.entry(word).or_default().push(pc);
            }
        }
        Pointers { cfg, definitions, followed: RefCell::default(), flat_addressing }
    }

    /// Whether writing `words` at `pc` changes a word that a pointer was followed through, in a way that was not followed.
    pub fn is_misled_by(&self, pc: Pc, words: &Words) -> bool {
        let followed = self.followed.borrow();
        !words.is_empty() && followed.range(words.clone()).any(|word| !self.definitions[word].contains(&pc))
    }

    /// The value of a slot that nothing can change, as an `xp`.
    pub fn constant(&self, slot: Slot) -> Option<i64> {
        let is_fixed = slot.0 >= self.cfg.image.addressable && !self.definitions.contains_key(&slot.0.into());
        is_fixed.then(|| self.at_load(slot))
    }

    fn at_load(&self, slot: Slot) -> i64 {
        self.cfg.image.memory.get(usize::from(slot.0)).map_or(0, |&word| (word as i16).into())
    }

    /// Whether the index of `element` is certainly in bounds at `pc`.
    pub fn is_in_bounds(&self, element: Element, pc: Pc) -> bool {
        let index = || self.bounds(element.index, pc, MOST_DEFINITIONS);
        element.len == UNCHECKED
            || index().is_some_and(|index| index.least >= 0 && index.most < element.len.into())
    }

    /// Whether the address in `base` may be that of a moved array.
    pub fn may_be_moved(&self, base: Slot, pc: Pc) -> bool {
        self.bounds(base, pc, MOST_DEFINITIONS).is_none_or(|bounds| bounds.is_copied)
    }

    /// The addresses that a load or a store of `words` may touch.
    pub fn element(&self, element: Element, words: u32, pc: Pc) -> Words {
        self.address(element, pc, MOST_DEFINITIONS).map_or(ANYWHERE, |address| address.covered(words))
    }

    /// The addresses that a vector instruction may touch through a memory operand, and whether it
    /// certainly touches them all.
    pub fn strided(
        &self,
        base: Slot,
        loops: impl Iterator<Item = (Slot, Slot)>,
        words: u32,
        pc: Pc,
    ) -> (Vec<Words>, bool) {
        let Some(first) = self.bounds(base, pc, MOST_DEFINITIONS) else { return (vec![ANYWHERE], false) };
        let constants = loops.map(|(length, stride)| self.constant(length).zip(self.constant(stride)));
        let Some(mut loops) = constants.collect::<Option<Vec<_>>>() else {
            return (vec![self.variables(first)], false);
        };
        // Loops that leave gaps give separate runs, so that the columns of a tile are told apart.
        let (mut runs, mut is_exact) = (vec![first], first.least == first.most);
        loops.sort_by_key(|(_, stride)| stride.abs());
        for (length, stride) in loops {
            let has_gaps = stride.abs() > runs[0].most - runs[0].least + i64::from(words);
            if has_gaps && (1..=MOST_RUNS / runs.len() as i64).contains(&length) {
                runs = (0..length)
                    .flat_map(|index| runs.iter().map(move |run| run.stepped(stride, index, index)))
                    .collect();
            } else {
                is_exact &= !has_gaps && length > 0;
                runs.iter_mut().for_each(|run| *run = run.stepped(stride, 0, (length - 1).max(0)));
            }
        }
        // From the last place where it may start, the operand would run on into variables that its checks keep it from.
        let within = if first.least == first.most { ANYWHERE } else { self.variables(first) };
        let clipped = |run: Words| run.start.max(within.start)..run.end.min(within.end);
        let runs = runs.into_iter().map(|run| clipped(run.covered(words)));
        (runs.filter(|run| !run.is_empty()).collect(), is_exact)
    }

    /// The addresses that a walk may touch.
    pub fn walk(&self, walk: &Walk) -> Words {
        self.sources(walk.array, None, MOST_DEFINITIONS)
            .filter(|_| !self.flat_addressing)
            .map_or(ANYWHERE, |array| array.covered(walk.array_words.into()))
    }

    /// The variables that an address may lie in. An access that passes its bounds checks stays in its own.
    fn variables(&self, address: Bounds) -> Words {
        let (image, first) = (self.cfg.image, address.covered(1));
        let globals = image.symbols.iter().map(words_of);
        let all = globals.chain(image.locals.iter().cloned());
        let around = all.filter(|one| one.start < first.end && first.start < one.end);
        let hull = around.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        hull.filter(|_| !address.is_copied && !self.flat_addressing).unwrap_or(ANYWHERE)
    }

    fn address(&self, element: Element, pc: Pc, depth: u32) -> Option<Bounds> {
        let (base, last) = (self.bounds(element.base, pc, depth)?, i64::from(element.len) - 1);
        let index = self.bounds(element.index, pc, depth);
        let (first, last) = match index {
            _ if element.len == UNCHECKED || self.flat_addressing => {
                index.map(|index| (index.least, index.most))?
            }
            Some(index) if index.least >= 0 => (index.least.min(last), index.most.min(last)),
            _ => (0, last),
        };
        Some(base.stepped((element.stride as i16).into(), first, last))
    }

    /// The values that the word in `slot` can have when the instruction at `pc` starts.
    fn bounds(&self, slot: Slot, pc: Pc, depth: u32) -> Option<Bounds> {
        self.constant(slot).map(Bounds::exactly).or_else(|| self.sources(slot, Some(pc), depth))
    }

    /// The values that the word in `slot` can have at `pc`, or without one at any time.
    ///
    /// Follows copies back to the values that they start from. A cycle of copies, as in a swap of two buffers, adds none.
    fn sources(&self, slot: Slot, pc: Option<Pc>, depth: u32) -> Option<Bounds> {
        let (mut uses, mut all) = (vec![(slot, pc, false)], None);
        let (mut copies, mut variables) = (Vec::new(), Vec::<u32>::new());
        while let Some((slot, pc, is_copied)) = uses.pop() {
            let mut add = |one: Bounds| {
                let one = Bounds { is_copied: is_copied || one.is_copied, ..one };
                all = Some(all.map_or(one, |all: Bounds| all.union(one)));
            };
            let is_variable = slot.0 < self.cfg.image.addressable;
            if is_variable && !is_copied {
                return None;
            }
            let definitions = self.definitions.get(&slot.0.into()).map_or(&[][..], Vec::as_slice);
            let reaching =
                pc.filter(|_| !definitions.is_empty()).and_then(|pc| self.reaching(definitions, pc));
            match (&reaching, is_variable) {
                // The host may have set it.
                (None, true) => return None,
                (None, false) => add(Bounds::exactly(self.at_load(slot))),
                (Some(_), true) => variables.push(slot.0.into()),
                (Some(_), false) => {}
            }
            for &definition in reaching.as_deref().unwrap_or(definitions) {
                match self.cfg.image.code[definition].op {
                    Op::Move { .. } if copies.contains(&(slot, definition)) => {}
                    Op::Move { to, from, .. } if copies.len() < MOST_COPIES => {
                        copies.push((slot, definition));
                        uses.push((Slot(from.0 + (slot.0 - to.0)), Some(definition), true));
                    }
                    _ => add(self.computed(definition, depth.checked_sub(1)?)?),
                }
            }
        }
        self.followed.borrow_mut().extend(variables);
        all
    }

    /// Which of a slot's `definitions` can be the last before `pc`, if control flow alone tells.
    fn reaching(&self, definitions: &[Pc], pc: Pc) -> Option<Vec<Pc>> {
        let (cfg, owner) = (self.cfg, self.cfg.thread[definitions[0]]);
        if definitions.iter().any(|&definition| cfg.thread[definition] != owner) {
            return None;
        }
        let (mut pending, mut seen, mut reaching) = (vec![pc], HashSet::new(), Vec::new());
        while let Some(later) = pending.pop() {
            // The search leaves the program only if the owner neither is this thread nor started it.
            if later.index() == 0 || cfg.image.teardown.is_some_and(|(_, entry)| entry == later) {
                return None;
            }
            for &earlier in &cfg.predecessors[later] {
                if cfg.thread[earlier] == owner && cfg.thread[later] != owner {
                    let fork = cfg.forks.iter().find(|fork| fork.fork == Some(earlier))?;
                    reaching.extend(fork.beside.iter().filter(|pc| definitions.contains(pc)));
                }
                if definitions.contains(&earlier) {
                    reaching.push(earlier);
                } else if seen.insert(earlier) {
                    pending.push(earlier);
                }
            }
        }
        Some(reaching)
    }

    /// The values that the instruction at `pc` can give.
    fn computed(&self, pc: Pc, depth: u32) -> Option<Bounds> {
        match self.cfg.image.code[pc].op {
            Op::Clear { .. } => Some(Bounds::exactly(0)),
            Op::Locate { element, .. } => self.address(element, pc, depth),
            // A counter is read only in its loop. It rises from its first value, which reaches there too.
            Op::Loop { end, .. } => {
                let last = self.bounds(end, pc, depth)?.most - 1;
                (last < i16::MAX.into()).then(|| Bounds::exactly(last))
            }
            _ => None,
        }
    }
}
