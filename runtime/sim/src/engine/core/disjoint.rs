//! Whether two sets of arms keep to different words, where that depends on addresses that are computed at run time.
//!
//! Halos and double buffers send from one part of an array while they receive into another. The parts follow from a few words that
//! the arms only read, such as an offset and a length. Constants are propagated from those words through the arms, once for each
//! set of their values.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::RwLock;

use tungsten_compile::arithmetic::Rounding;
use tungsten_compile::bytecode::{Op, Operand, Pc, Slot};
use tungsten_compile::image::Image;
use tungsten_ir::fabric::Coord;

use super::footprint::{Constants, Footprint, read_slots};
use super::memory::{Memory, REACH};
use super::scalar::{self, Flow};
use super::{after, reachable};

/// The most steps for which an arm is followed, and the most answers that are kept. Beyond either, the answer is no.
const MOST_STEPS: usize = 512;
const MOST_ANSWERS: usize = 4096;
/// The most words on which an answer may depend.
const MOST_INPUTS: usize = 12;

/// The values of a test's inputs, and zeros after them.
pub type Inputs = [u16; MOST_INPUTS];

/// The words whose values are known at some point of an arm.
type Known = BTreeMap<Slot, u16>;

pub struct DisjointTest {
    /// The entries of the arms on each side.
    sides: [Vec<Pc>; 2],
    /// The words from which their addresses follow, and which none of them writes by name.
    inputs: Vec<Slot>,
    /// The words on the way from those to the addresses. Each is written by one arm, and no address reaches it.
    private: BTreeSet<Slot>,
    flat_addressing: bool,
    answers: RwLock<HashMap<Inputs, bool>>,
}

fn words(slots: impl IntoIterator<Item = (Slot, u32)>) -> impl Iterator<Item = Slot> {
    slots.into_iter().flat_map(|(first, words)| (0..words as u16).map(move |word| Slot(first.0 + word)))
}

/// The slots that say which words `op` reaches through addresses.
fn address_slots(image: &Image, op: Op) -> Vec<Slot> {
    match op {
        Op::Load { element, .. } | Op::Store { element, .. } => vec![element.base, element.index],
        Op::Vector(id) => {
            let vector = &image.vectors[id];
            let mut slots = vector.lengths.clone();
            for operand in vector.sources.iter().chain([&vector.to]) {
                if let Operand::Memory { base, strides } = operand {
                    slots.extend(strides.iter().chain([base]));
                }
            }
            slots
        }
        _ => Vec::new(),
    }
}

/// Whether the words that `op` reads by name decide all that it does.
fn is_foldable(op: Op) -> bool {
    match op {
        // Its rounding is in a register.
        Op::Convert { from, .. } => !from.is_float(),
        Op::Move { .. }
        | Op::Clear { .. }
        | Op::Unary { .. }
        | Op::Binary { .. }
        | Op::MultiplyAdd { .. }
        | Op::Locate { .. }
        | Op::Branch { .. }
        | Op::Loop { .. } => true,
        _ => false,
    }
}

impl DisjointTest {
    /// The test for the arms with these entries, unless their addresses depend on too much, or on words that may change meanwhile.
    pub fn new(
        image: &Image,
        constants: &Constants<'_>,
        sides: [Vec<Pc>; 2],
        flat_addressing: bool,
    ) -> Option<Self> {
        let code = |&entry: &Pc| reachable(image, entry).into_iter().map(|pc| image.code[pc].op).collect();
        let arms: Vec<Vec<Op>> = sides.iter().flatten().map(code).collect();
        let ops = arms.iter().flatten().copied();
        let mut needed: BTreeSet<_> = ops.clone().flat_map(|op| address_slots(image, op)).collect();
        let writes = |op: Op, word: Slot| words(image.destination(op)).any(|written| written == word);
        let (mut unvisited, mut inputs, mut private) =
            (Vec::from_iter(needed.clone()), Vec::new(), BTreeSet::new());
        while let Some(word) = unvisited.pop() {
            match arms.iter().filter(|arm| arm.iter().any(|&op| writes(op, word))).count() {
                0 => inputs.extend(constants.get(word).is_none().then_some(word)),
                1 if word.0 >= image.addressable => _ = private.insert(word),
                _ => return None,
            }
            let writers = ops.clone().filter(|&op| is_foldable(op) && writes(op, word));
            unvisited
                .extend(writers.flat_map(|op| words(read_slots(image, op))).filter(|&it| needed.insert(it)));
        }
        let test = DisjointTest { sides, inputs, private, flat_addressing, answers: RwLock::default() };
        (test.inputs.len() <= MOST_INPUTS).then_some(test)
    }

    /// Whether it always gives the same answer.
    pub fn is_constant(&self) -> bool {
        self.inputs.is_empty()
    }

    /// Its inputs, from the words that `read` gives.
    #[inline(always)]
    pub fn inputs(&self, mut read: impl FnMut(Slot) -> u16) -> Inputs {
        let mut inputs = Inputs::default();
        for (value, &slot) in inputs.iter_mut().zip(&self.inputs) {
            *value = read(slot);
        }
        inputs
    }

    /// Whether neither side can touch a word that the other writes, if the arms start with these `inputs`.
    #[inline(never)]
    pub fn holds(&self, image: &Image, inputs: Inputs) -> bool {
        let answers = self.answers.read().expect("nothing panics with the lock");
        if let Some(answer) =
            answers.get(&inputs).copied().or((answers.len() >= MOST_ANSWERS).then_some(false))
        {
            return answer;
        }
        drop(answers);
        let answer = self.decide(image, self.inputs.iter().copied().zip(inputs).collect()) == Some(true);
        self.answers.write().expect("nothing panics with the lock").insert(inputs, answer);
        answer
    }

    fn decide(&self, image: &Image, known: Known) -> Option<bool> {
        let (constants, mut bytes) = (Constants::new(image), vec![0; REACH]);
        let (bytes, rounding) = (bytes.first_chunk_mut()?, Rounding::default());
        let mut scratch = Memory { bytes, addressable: image.addressable, rounding, at: Coord::default() };
        let mut footprints = [Footprint::none(image), Footprint::none(image)];
        for (entries, footprint) in self.sides.iter().zip(&mut footprints) {
            for &entry in entries {
                let (mut unvisited, mut seen) = (vec![(entry, known.clone())], BTreeSet::new());
                while let Some((pc, mut known)) = unvisited.pop() {
                    if seen.insert((pc, known.clone())) {
                        footprint.add(
                            &constants,
                            pc,
                            &|slot| known.get(&slot).copied(),
                            self.flat_addressing,
                        );
                        let next = self.step(&constants, image, pc, &mut known, &mut scratch);
                        unvisited.extend(next.into_iter().map(|pc| (pc, known.clone())));
                    }
                    (seen.len() <= MOST_STEPS).then_some(())?;
                }
            }
        }
        let is_kept = |&input: &Slot| footprints.iter().all(|footprint| !footprint.writes.contains(input));
        Some(self.inputs.iter().all(is_kept) && !footprints[0].conflicts_with(&footprints[1]))
    }

    /// Runs the instruction at `pc` on what is `known`, and returns those that can follow it.
    fn step(
        &self,
        constants: &Constants<'_>,
        image: &Image,
        pc: Pc,
        known: &mut Known,
        scratch: &mut Memory<'_>,
    ) -> Vec<Pc> {
        let op = image.code[pc].op;
        let load = |word: Slot| {
            let value = known.get(&word).copied().or_else(|| constants.get(word));
            value.map(|value| scratch.set_word(word, value)).is_some()
        };
        let is_known = is_foldable(op) && words(read_slots(image, op)).all(load);
        let flow = if is_known { scalar::run_any(&op, scratch) } else { Flow::Unusual };
        for word in words(image.destination(op)) {
            match flow {
                Flow::Next | Flow::Jump(_) if self.private.contains(&word) => {
                    known.insert(word, scratch.word(word))
                }
                _ => known.remove(&word),
            };
        }
        match flow {
            Flow::Next => vec![after(pc)],
            Flow::Jump(target) => vec![target],
            Flow::Unusual => image.successors(pc).collect(),
        }
    }
}
