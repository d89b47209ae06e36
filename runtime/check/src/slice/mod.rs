//! Slices a program's bytecode down to its communication and whatever steers it.
//!
//! The slice changes no code. It tells the model which words to store, which instructions to compute, and
//! which loops to skip. Whatever is not stored or computed is unknown there, so a slice that keeps too little
//! can cost a proof but cannot make a false one. Only the footprints of [`accesses`] have to be complete.

mod accesses;
mod cells;
mod cfg;
mod conflicts;
mod pointers;
mod relevance;
mod transfers;

use std::ops::Range;

pub(crate) use accesses::{cursor, is_bounds_check, may_tear_down, source_type};
use cells::CellSet;
pub(crate) use cfg::thread_jumps;
pub(crate) use conflicts::{Resource, Resources};
pub(crate) use pointers::UNCHECKED;
use relevance::Relevance;
use transfers::Transfers;
use tungsten_compile::Program;
use tungsten_compile::bytecode::{Op, Pc, Queue, Slot, ThreadId};
use tungsten_compile::image::{Filter, Image, Symbol};
use tungsten_compile::program::ImageId;
use tungsten_ir::fabric::{Color, Colors, Port};
use tungsten_ir::kernel::Kernel;
use tungsten_ir::machine::registers::Register;
use tungsten_ir::{Id, Table};

/// Consecutive slots or addresses.
pub(crate) type Words = Range<u32>;

/// The longest variable that is stored although it steers nothing, so that assertions can be checked.
const SCALAR_WORDS: usize = 4;

pub(crate) fn words(first: Slot, count: u32) -> Words {
    first.0.into()..u32::from(first.0) + count
}

/// The threads that run from load, and where they start.
pub(crate) fn entries(image: &Image) -> impl Iterator<Item = (ThreadId, Pc)> {
    [(ThreadId(0), Pc::new(0))].into_iter().chain(image.teardown)
}

/// The words of a global, in memory or among the registers.
fn words_of(symbol: &Symbol) -> Words {
    words(Slot(symbol.address.0), symbol.shape.words())
}

/// The same, unless it lies among the registers.
pub(crate) fn memory_of(image: &Image, symbol: &Symbol) -> Option<Words> {
    (symbol.address.0 < image.addressable).then(|| words_of(symbol))
}

/// How much of what steers communication is computed. Each is tried if the one before leaves the verdict open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Floating-point loops and vector arithmetic give unknown results. That is enough for a solver whose PEs
    /// agree on a residual, and makes its rounds alike. What a branch has learnt of an array's element is
    /// forgotten, so that the ways through a loop over the array merge. Arrays of floats that threads share are unknown.
    #[default]
    Coarse,
    /// All arithmetic is done, and nothing is forgotten.
    Exact,
    /// Within loops too, a branch on data that only computes is followed both ways, as in a count of the elements
    /// that pass a test. Elements are forgotten as under `Coarse`.
    Branching,
}

/// How the model computes an instruction's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// As a term, if an operand is not known.
    Symbolic,
    /// Only if every operand is known.
    Concrete,
    /// Never.
    Opaque,
}

/// What the model does at a branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Branching {
    /// Follows it, both ways if need be.
    Follow,
    /// Goes to this side, where an assertion holds, unless that is known to fail.
    Assume(Pc),
    /// Follows it if its way is known, and otherwise skips.
    FollowOrSkip(Skip),
    Skip(Skip),
}

/// A jump over code, after which all that the code may write is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Skip {
    pub to: Pc,
    /// Positions among the stored words.
    pub clobbers: Vec<Words>,
}

/// How the model runs one instruction.
pub(crate) struct Step {
    pub mode: Mode,
    pub branching: Branching,
    /// Whether any of its operands steers communication.
    pub is_relevant: bool,
    /// Whether a fault in it is a fault in a transfer, which must be ruled out for all data.
    pub guards_transfer: bool,
    pub may_be_moved: bool,
    pub communicates: bool,
    pub moves_cursors: bool,
    /// The successor by which it starts another round of a loop that may never end.
    pub next_round: Option<Pc>,
    /// The positions among the stored words of all that it may write, walks apart.
    pub clobbers: Vec<Words>,
    /// What it conflicts on.
    pub claim: Resources,
    /// What its thread, and those that it starts, may use from here on.
    pub future: Resources,
}

impl Step {
    /// How its subscript and its base are computed.
    pub fn address_mode(&self) -> Mode {
        if self.guards_transfer { Mode::Symbolic } else { self.mode }
    }
}

/// Where the model keeps a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// In the image, since it never changes.
    Constant,
    /// At this position among the PE's stored words.
    Stored(u16),
    Nowhere,
}

/// The slice of one image.
#[derive(Default)]
pub(crate) struct Slice {
    pub steps: Table<Pc, Step>,
    pub homes: Vec<Home>,
    /// The slot of each stored word, in order.
    pub stored: Vec<Slot>,
    /// The input queues whose values matter, one bit each.
    wanted_inputs: u8,
    /// Whether the kernel may change how floats round to integers.
    pub sets_rounding: bool,
    /// The colors on which it may send a teardown.
    pub torn_colors: Colors,
    /// Whether two FIFOs may lie in the same memory.
    pub fifos_overlap: bool,
    /// Whether [`Precision::Exact`] would compute more.
    pub is_approximate: bool,
    /// Whether [`Precision::Branching`] would.
    pub skips_decisions: bool,
    precision: Precision,
    /// Each stored cell, and its positions.
    stored_cells: Vec<(usize, Words)>,
    /// The cells that are live before or during each instruction.
    live: Table<Pc, CellSet>,
    /// The stored words that are live at load.
    live_at_load: Vec<Words>,
    /// Those that the kernel may write.
    written: Vec<Words>,
    /// Those of them that it may write through a subscript.
    indexed: Vec<Words>,
}

/// Slices every image of `program`, which was compiled from `kernels`.
pub(crate) fn slice(
    program: &Program,
    kernels: &[&Kernel],
    flat_addressing: bool,
    precision: Precision,
) -> Table<ImageId, Slice> {
    let transfers = Transfers::new(kernels);
    let analyse = |image| {
        Relevance::new(image, program.machine.arch, flat_addressing, precision, |pc| {
            transfers.contain(&image.sites[pc].origin)
        })
    };
    let mut images: Vec<Relevance> = program.images.values().map(analyse).collect();

    // Routers read the headers on a bank, and a range filter reads what it gates.
    let banks =
        program.classes.values().flat_map(|class| &class.banks).map(|(bank, _)| bank.color(Port::Core));
    let inputs = program.images.values().flat_map(|image| &image.inputs);
    let filtered = inputs.filter(|input| matches!(input.filter, Some(Filter::Range { .. })));
    let mut wanted: Colors = banks.chain(filtered.map(|input| input.color)).collect();
    let swapped = program.swapped_colors();
    loop {
        let partners = wanted.iter().filter(|&color| swapped.contains(color)).map(Color::partner);
        let sent: Colors = wanted.iter().chain(partners).collect();
        let received = images.iter_mut().fold(sent.0, |all, image| all | image.solve(sent).0);
        if received == sent.0 {
            return images.iter().map(|image| Slice::new(image, program, precision)).collect();
        }
        wanted = Colors(received);
    }
}

impl Slice {
    fn new(relevance: &Relevance, program: &Program, precision: Precision) -> Slice {
        let Relevance { cfg, accesses, cells, facts, .. } = relevance;
        let image = cfg.image;
        let live: Table<Pc, CellSet> =
            image.code.ids().map(|pc| &relevance.live[pc] | &relevance.live_after(pc)).collect();
        let (mut ever_live, mut written, mut scalars) = (cells.none(), cells.none(), cells.none());
        for (pc, access) in accesses.iter() {
            ever_live.union_with(&live[pc]);
            cells.add(&mut written, access.all_writes().chain(&access.enqueues));
            cells.add(&mut scalars, access.kills.iter().filter(|words| words.len() <= SCALAR_WORDS));
        }
        written.union_with(&relevance.synchronising);
        // A shared word that is not live has no claim, so its value could depend on the order of threads.
        scalars.difference_with(&relevance.shared);

        let (mut homes, mut stored, mut stored_cells) =
            (vec![Home::Nowhere; image.memory.len()], Vec::new(), Vec::new());
        for cell in 0..cells.len() {
            let slots = cells.words(cell).start as usize..homes.len().min(cells.words(cell).end as usize);
            if relevance.is_constant(&written, cell) {
                slots.for_each(|slot| homes[slot] = Home::Constant);
            } else if ever_live.contains(cell) || scalars.contains(cell) {
                stored_cells.push((cell, stored.len() as u32..(stored.len() + slots.len()) as u32));
                for slot in slots {
                    homes[slot] = Home::Stored(stored.len() as u16);
                    stored.push(Slot(slot as u16));
                }
            }
        }

        let wanted = image.code.ids().filter(|&pc| facts[pc].is_exact).flat_map(|pc| &accesses[pc].receives);
        let memories = || image.fifos.values().map(|fifo| words(fifo.memory, 2 * u32::from(fifo.capacity)));
        let starts_in = |outer: Words| memories().filter(|one| outer.contains(&one.start)).count();
        // The host can write a register that has a name.
        let named = image.symbols.iter().filter(|symbol| memory_of(image, symbol).is_none());
        let named = named.flat_map(words_of);
        let mut preset =
            image.presets.iter().map(|&(address, _)| address).chain(named.map(|word| word as u16));
        let torn = accesses.values().filter_map(|access| access.tears_down);
        let mut enqueued = accesses.values().filter_map(|access| access.enqueues.clone());
        let is_rounding =
            |address| Register::at(program.machine.arch, address) == Some(Register::FloatControl);
        let mut slice = Slice {
            homes,
            stored,
            wanted_inputs: wanted.fold(0, |all, queue| all | 1 << queue.0),
            sets_rounding: accesses.values().any(|access| access.sets_rounding) || preset.any(is_rounding),
            fifos_overlap: enqueued.any(|one| starts_in(one) > 1),
            torn_colors: torn.flat_map(|queue| relevance.colors(Resource::Output(queue)).iter()).collect(),
            is_approximate: relevance.is_approximate,
            precision,
            stored_cells,
            live,
            ..Slice::default()
        };
        let at_load = entries(image).flat_map(|(_, pc)| relevance.live[pc].ones());
        slice.live_at_load = slice.positions(&Vec::from_iter(at_load.map(|cell| cells.words(cell))));
        slice.written = slice.positions(accesses.values().flat_map(|access| &access.writes));
        let stores = accesses.iter().filter(|&(pc, _)| matches!(image.code[pc].op, Op::Store { .. }));
        slice.indexed = slice.positions(stores.flat_map(|(_, access)| &access.writes));
        slice.steps = slice.plan(relevance);
        let may_skip = |pc| matches!(slice.steps[pc].branching, Branching::FollowOrSkip(_));
        slice.skips_decisions = facts.iter().any(|(pc, facts)| facts.decides && may_skip(pc));
        slice
    }

    fn plan(&self, relevance: &Relevance) -> Table<Pc, Step> {
        let Relevance { cfg, accesses, cells, facts, .. } = relevance;
        let mut contested = &relevance.shared & &relevance.pinned;
        contested.difference_with(&relevance.synchronising);
        let own = accesses.values().map(|access| {
            let mut resources = access.resources;
            for (number, cell) in contested.ones().enumerate() {
                let touches = |words: &Words| cells.of(words).contains(&cell);
                if access.all_writes().chain(&access.dequeues).chain(&access.enqueues).any(touches) {
                    resources.write(Resource::Cell(number));
                } else if access.all_reads().any(touches) {
                    resources.read(Resource::Cell(number));
                }
            }
            resources
        });
        let (claims, futures) = conflicts::claims_and_futures(cfg, accesses, &own.collect());
        let step = |(pc, facts): (Pc, &relevance::Facts)| {
            // Of two sides that transfer alike only one is run, so what that computes says nothing.
            let stands_in =
                |&branch: &Pc| relevance.facts[branch].is_symmetric && !relevance.facts[branch].decides;
            let mode = match () {
                () if facts.is_exact || facts.decides => Mode::Symbolic,
                () if facts.is_opaque || facts.controllers.iter().any(stands_in) => Mode::Opaque,
                () => Mode::Concrete,
            };
            Step {
                mode,
                branching: self.branching(relevance, pc, &contested),
                is_relevant: mode == Mode::Symbolic
                    || facts.moves_cursors
                    || !accesses[pc].steering.is_empty(),
                guards_transfer: accesses[pc].guards_transfer,
                may_be_moved: accesses[pc].may_be_moved,
                communicates: accesses[pc].communicates,
                moves_cursors: facts.moves_cursors,
                next_round: cfg.next_round[pc],
                clobbers: self.positions(&accesses[pc].writes),
                claim: claims[pc],
                future: futures[pc],
            }
        };
        facts.iter().map(step).collect()
    }

    fn branching(&self, relevance: &Relevance, pc: Pc, contested: &CellSet) -> Branching {
        let (facts, op) = (&relevance.facts[pc], relevance.cfg.image.code[pc].op);
        let Some(region) = &facts.region else {
            let passing = relevance.cfg.passing_side(pc).filter(|_| matches!(op, Op::Branch { .. }));
            return passing.map_or(Branching::Follow, Branching::Assume);
        };
        let skip = |to| {
            let writes = region.members.iter().flat_map(|&member| relevance.accesses[member].all_writes());
            Skip { to, clobbers: self.positions(writes) }
        };
        let is_costly = self.precision != Precision::Branching
            && facts.controllers.iter().any(|&branch| relevance.is_loop(branch));
        match () {
            () if facts.is_symmetric && facts.decides => Branching::Follow,
            () if facts.is_symmetric => Branching::FollowOrSkip(skip(Pc::new(pc.index() + 1))),
            () if !facts.decides && relevance.is_loop(pc) => Branching::Skip(skip(region.exit)),
            // Following both ways keeps PEs that decide on the same value in step. In a loop it costs too much.
            () if facts.decides && (!is_costly || relevance.writes_any(region, contested)) => {
                Branching::Follow
            }
            () => Branching::FollowOrSkip(skip(region.exit)),
        }
    }

    /// The positions of those of `slots` that are stored.
    pub fn positions_of(&self, slots: &Words) -> Words {
        let position = |end: u32| self.stored.partition_point(|slot| u32::from(slot.0) < end) as u32;
        position(slots.start)..position(slots.end)
    }

    fn positions<'a>(&self, all: impl IntoIterator<Item = &'a Words>) -> Vec<Words> {
        let mut positions: Vec<Words> =
            all.into_iter().map(|slots| self.positions_of(slots)).filter(|words| !words.is_empty()).collect();
        positions.sort_unstable_by_key(|words| words.start);
        positions.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
            touches
        });
        positions
    }

    /// The positions of the stored words that no thread at any of `pcs` can need.
    pub fn dead(&self, pcs: &[Pc]) -> impl Iterator<Item = Words> {
        let is_dead = |cell: usize| pcs.iter().all(|&pc| !self.live[pc].contains(cell));
        let cells = self.stored_cells.iter().filter(move |(cell, _)| is_dead(*cell));
        cells.map(|(_, positions)| positions.clone())
    }

    /// The positions of the arrays of whose elements the model forgets what it has decided.
    pub fn forgetful_arrays(&self) -> impl Iterator<Item = &Words> {
        let cells = self.stored_cells.iter().map(|(_, positions)| positions);
        cells.filter(|positions| self.precision != Precision::Exact && positions.len() > SCALAR_WORDS)
    }

    pub fn is_live(&self, pc: Pc, slot: Slot) -> bool {
        let Some(&Home::Stored(position)) = self.homes.get(usize::from(slot.0)) else { return false };
        let index = self.stored_cells.partition_point(|(_, positions)| positions.end <= position.into());
        self.live[pc].contains(self.stored_cells[index].0)
    }

    /// Whether what any word of `slots` holds at load may steer communication.
    pub fn needs_at_load(&self, slots: &Words) -> bool {
        self.overlaps(&self.live_at_load, slots)
    }

    /// Whether the kernel may write any stored word of `slots`.
    pub fn writes(&self, slots: &Words) -> bool {
        self.overlaps(&self.written, slots)
    }

    /// Whether `slots` are a table: the kernel may fill it, but stores nothing there through a subscript.
    pub fn is_table(&self, slots: &Words) -> bool {
        !self.overlaps(&self.indexed, slots)
    }

    fn overlaps(&self, all: &[Words], slots: &Words) -> bool {
        let positions = self.positions_of(slots);
        all.iter().any(|one| one.start < positions.end && positions.start < one.end)
    }

    pub fn wants_values_of(&self, input: Queue) -> bool {
        self.wanted_inputs >> input.0 & 1 != 0
    }
}
