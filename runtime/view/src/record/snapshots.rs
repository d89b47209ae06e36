//! The history of the followed PEs' variables, and of the routes and queues that their kernels rewrite.
//!
//! The simulator does not report writes, so it is paused and compared with the last sample. The run is
//! sampled in every cycle at first. The budgets for changes and for work are divided into shares, and the
//! interval between samples doubles each time that a share is used up.

use std::collections::HashMap;
use std::ops::Range;

use tungsten_compile::bytecode::{Op, Pc};
use tungsten_compile::image::{Image, Symbol};
use tungsten_compile::program::{Bounds, Program};
use tungsten_ir::fabric::{Color, Coord, Route};
use tungsten_sim::Simulator;
use tungsten_sim::state::Buffer;

/// The words kept of all the followed PEs together, and the most of one variable.
pub const MOST_WORDS: usize = 1 << 18;
const MOST_OF_A_VARIABLE: usize = 1024;
/// The changes, and the work in words compared, after which samples become half as frequent.
const CHANGES_PER_SHARE: usize = 100_000;
const WORK_PER_SHARE: usize = 1 << 28;
/// The work of asking for one PE's routes.
const ROUTE_WORK: usize = 1 << 13;
/// After this many shares the history ends.
const MOST_SHARES: u32 = 6;
/// A pause costs the whole layout its run-ahead, so a large one starts with longer strides.
const PES_PER_STRIDE: usize = 1 << 13;

/// The variables that lie in memory, each with the bytes of at most its first `most` words.
pub fn kept(image: &Image, most: usize) -> impl Iterator<Item = (&Symbol, Range<usize>)> {
    image.symbols.iter().filter_map(move |symbol| {
        let (start, words) = (usize::from(symbol.address.0), symbol.shape.words() as usize);
        (start + words <= image.addressable.into())
            .then(|| (symbol, 2 * start..2 * (start + words.min(most))))
    })
}

/// How many words of each variable fit, if `room` words are to hold those of so many PEs.
pub fn words_that_fit(program: &Program, pes: usize, room: usize) -> usize {
    let each = room / pes.max(1);
    let size = |image, most| kept(image, most).map(|(_, bytes)| bytes.len() / 2).sum::<usize>();
    let fits = |&most: &usize| program.images.values().all(|image| size(image, most) <= each);
    (1..=MOST_OF_A_VARIABLE.ilog2()).rev().map(|power| 1 << power).find(fits).unwrap_or(0)
}

/// The [`kept`] bytes of a PE, one variable after another.
pub fn read(simulator: &Simulator, at: Coord, most: usize) -> Vec<u8> {
    let (mut bytes, memory) = (Vec::new(), simulator.memory(at));
    let variables = simulator.program().image(at).into_iter().flat_map(|image| kept(image, most));
    variables.for_each(|(_, range)| bytes.extend_from_slice(&memory[range]));
    bytes
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word))
}

/// The color that each queue of a PE is bound to now.
pub fn bindings(simulator: &Simulator, at: Coord) -> Vec<(Buffer, Color)> {
    let Some(image) = simulator.program().image(at) else { return Vec::new() };
    let input = |queue| Some((Buffer::Input(queue), simulator.input_queue(at, queue)?.color));
    let output = |queue| Some((Buffer::Output(queue), simulator.output_queue(at, queue)?.color));
    let inputs = image.inputs.iter().filter_map(|one| input(one.queue));
    inputs.chain(image.outputs.iter().filter_map(|one| output(one.queue))).collect()
}

/// A word that has a new value at the start of `cycle`.
pub struct Change {
    pub cycle: u64,
    /// The PE's place in the area, and the word's among those kept.
    pub pe: usize,
    pub word: usize,
    pub value: u16,
}

/// A route that is new at the start of `cycle`.
pub struct Rewrite {
    pub cycle: u64,
    pub pe: usize,
    pub color: Color,
    pub route: Route,
}

/// A queue that has a new color at the start of `cycle`.
pub struct Rebind {
    pub cycle: u64,
    pub pe: usize,
    pub queue: Buffer,
    pub color: Color,
}

#[derive(Clone, Default)]
struct Followed {
    bindings: Vec<(Buffer, Color)>,
    bytes: Vec<u8>,
    has_run: bool,
    may_have_rerouted: bool,
}

#[derive(Default)]
pub struct Snapshots {
    pub area: Bounds,
    pub window: Range<u64>,
    /// The words kept of each variable.
    pub most: usize,
    /// Each PE's bytes at the first sample.
    pub first: Vec<Vec<u8>>,
    pub changes: Vec<Change>,
    pub rewrites: Vec<Rewrite>,
    pub rebinds: Vec<Rebind>,
    /// The cycles between samples, from each cycle at which that changed.
    pub strides: Vec<(u64, u64)>,
    pes: Vec<Followed>,
    routes: HashMap<(usize, Color), Route>,
    work: usize,
}

impl Snapshots {
    pub fn new(program: &Program, area: Bounds, window: Range<u64>) -> Self {
        let stride = (program.bounds.area() / PES_PER_STRIDE).next_power_of_two() as u64;
        Self {
            area,
            most: words_that_fit(program, area.area(), MOST_WORDS),
            strides: vec![(window.start, stride)],
            window,
            pes: vec![Followed::default(); area.area()],
            ..Self::default()
        }
    }

    /// Notes that a PE ran the instruction at `pc`.
    pub fn touch(&mut self, at: Coord, image: &Image, pc: Pc) {
        let Some(index) = self.area.index(at) else { return };
        let pe = &mut self.pes[index];
        pe.has_run = true;
        pe.may_have_rerouted |=
            image.reconfigures && matches!(image.code[pc].op, Op::Store { .. } | Op::Vector(_));
    }

    pub fn touch_all(&mut self) {
        self.pes.iter_mut().for_each(|pe| (pe.has_run, pe.may_have_rerouted) = (true, true));
    }

    pub fn next_sample(&self, now: u64) -> u64 {
        let (from, stride) = self.strides[self.strides.len() - 1];
        match now {
            _ if now >= self.window.end => u64::MAX,
            _ if now < from => from,
            _ => from + ((now - from) / stride + 1) * stride,
        }
    }

    pub fn sample(&mut self, simulator: &Simulator) {
        let cycle = simulator.cycles();
        if !self.window.contains(&cycle) {
            return;
        }
        if self.first.is_empty() {
            self.first = self.area.coords().map(|at| read(simulator, at, self.most)).collect();
            self.pes.iter_mut().zip(&self.first).for_each(|(pe, bytes)| pe.bytes.clone_from(bytes));
        }
        for (pe, at) in self.area.coords().enumerate() {
            if std::mem::take(&mut self.pes[pe].has_run) {
                self.compare_variables(read(simulator, at, self.most), cycle, pe);
            }
            if std::mem::take(&mut self.pes[pe].may_have_rerouted) {
                self.compare_routes(simulator, at, pe);
            }
        }
        let shares = (self.changes.len() + self.rebinds.len() + 8 * self.rewrites.len()) / CHANGES_PER_SHARE
            + self.work / WORK_PER_SHARE;
        if shares >= MOST_SHARES as usize {
            self.window.end = cycle + 1;
        } else if shares >= self.strides.len() {
            self.strides.push((cycle, 2 * self.strides[self.strides.len() - 1].1));
        }
    }

    fn compare_variables(&mut self, new: Vec<u8>, cycle: u64, pe: usize) {
        const BLOCK: usize = 32;
        let old = std::mem::replace(&mut self.pes[pe].bytes, new);
        self.work += old.len() / 2 + BLOCK;
        let blocks = old.chunks(2 * BLOCK).zip(self.pes[pe].bytes.chunks(2 * BLOCK)).enumerate();
        for (block, (old, new)) in blocks.filter(|(_, (old, new))| old != new) {
            let pairs = (block * BLOCK..).zip(words(old).zip(words(new)));
            let changed = pairs.filter(|(_, (old, new))| old != new);
            self.changes.extend(changed.map(|(word, (_, value))| Change { cycle, pe, word, value }));
        }
    }

    fn compare_routes(&mut self, simulator: &Simulator, at: Coord, pe: usize) {
        let (program, cycle) = (simulator.program(), simulator.cycles());
        if !program.image(at).is_some_and(|image| image.reconfigures) {
            return;
        }
        self.work += ROUTE_WORK;
        let old = std::mem::replace(&mut self.pes[pe].bindings, bindings(simulator, at));
        let new = self.pes[pe].bindings.iter().filter(|binding| !old.contains(binding));
        self.rebinds.extend(new.map(|&(queue, color)| Rebind { cycle, pe, queue, color }));
        for color in Color::all() {
            let route = simulator.switch(at, color).map(|switch| switch.route).unwrap_or_default();
            let painted = || Some(program.class(at)?.route(color)?.route.clone());
            let known = self.routes.entry((pe, color)).or_insert_with(|| painted().unwrap_or_default());
            if *known != route {
                known.clone_from(&route);
                self.rewrites.push(Rewrite { cycle, pe, color, route });
            }
        }
    }
}
