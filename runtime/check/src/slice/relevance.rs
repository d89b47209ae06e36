//! Which values steer communication: strong liveness, with control dependence.
//!
//! A cell is live only if a relevant instruction may read it, and an instruction is relevant only if it
//! communicates, writes a live cell, or decides whether a relevant one runs.

use std::collections::BTreeMap;

use tungsten_compile::bytecode::{Op, Operand, Pc, ThreadId};
use tungsten_compile::image::Image;
use tungsten_ir::fabric::Colors;
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::Register;
use tungsten_ir::{Id, Table};

use super::accesses::{Access, Finder, is_added_check};
use super::cells::{CellSet, Cells};
use super::cfg::{Cfg, Region, is_arithmetic};
use super::conflicts::{Resource, Resources, shared_cells};
use super::pointers::Pointers;
use super::{Precision, SCALAR_WORDS, Words, words, words_of};

/// What is known of one instruction. The flags only ever rise.
#[derive(Default)]
pub(super) struct Facts {
    /// For a branch that need not be followed: what it controls.
    pub region: Option<Region>,
    /// Whether the two sides of that region make the same transfers. Other regions make none.
    pub is_symmetric: bool,
    /// The branches whose regions hold this instruction.
    pub controllers: Vec<Pc>,
    /// Whether its result is taken to be unknown, however much it matters.
    pub is_opaque: bool,
    /// Whether its result matters.
    pub is_exact: bool,
    /// Whether it matters where its walks end up.
    pub moves_cursors: bool,
    /// Whether it matters which way this branch goes.
    pub decides: bool,
}

pub(super) struct Relevance<'a> {
    pub cfg: Cfg<'a>,
    pub accesses: Table<Pc, Access>,
    pub cells: Cells,
    pub facts: Table<Pc, Facts>,
    /// The cells that are live before each instruction.
    pub live: Table<Pc, CellSet>,
    /// The cells that threads use at the same time.
    pub shared: CellSet,
    /// The flags of locks and the counters of FIFOs, whose users commute.
    pub synchronising: CellSet,
    /// The cells that count as live everywhere, because another thread may read them at any time.
    pub pinned: CellSet,
    /// Whether an opaque instruction's result would have mattered.
    pub is_approximate: bool,
    /// The shared cells that are taken to be unknown, so that the order of their users does not matter.
    dropped: CellSet,
    /// The registers that the kernel, its initialisers or the host may write.
    configured: Resources,
    /// The shared cells and the memory of FIFOs.
    escaping: CellSet,
    /// For a thread's `Exit`, the `Join`s that wait for it.
    joins: Table<Pc, Vec<Pc>>,
}

impl<'a> Relevance<'a> {
    pub fn new(
        image: &'a Image,
        arch: Arch,
        flat_addressing: bool,
        precision: Precision,
        in_transfer: impl Fn(Pc) -> bool,
    ) -> Self {
        let cfg = Cfg::new(image, |pc| !(is_added_check(image, pc) && in_transfer(pc)));
        let footprints = |through_variables| {
            let pointers = Pointers::new(&cfg, flat_addressing, through_variables);
            let finder = Finder { image, arch, pointers: &pointers };
            let access = |pc| {
                if cfg.thread[pc].is_some() { finder.access(pc, in_transfer(pc)) } else { Access::default() }
            };
            (image.code.ids().map(access).collect::<Table<Pc, Access>>(), pointers)
        };
        // The first write to go astray would be one of these footprints, so if none is, they are all right.
        let (mut accesses, mut pointers) = footprints(true);
        let misleads = |(pc, access): (Pc, &Access)| {
            access.all_writes().chain(&access.enqueues).any(|words| pointers.is_misled_by(pc, words))
        };
        if accesses.iter().any(misleads) {
            (accesses, pointers) = footprints(false);
        }

        let flag = |op| if let Op::Wait { flag } = op { Some(words(flag, 1)) } else { None };
        let flags = image.code.values().filter_map(|instr| flag(instr.op));
        let counters: Vec<Words> =
            flags.chain(image.fifos.values().map(|fifo| words(fifo.state, 2))).collect();
        let globals: Vec<Words> =
            image.symbols.iter().filter_map(|symbol| super::memory_of(image, symbol)).collect();
        let queued = || accesses.values().flat_map(|access| access.dequeues.iter().chain(&access.enqueues));
        let named = accesses.values().flat_map(|access| access.all_reads().chain(access.all_writes()));
        let beyond = image.addressable.into()..image.memory.len() as u32;
        let cells = Cells::new(named.chain(queued()).chain(&counters).chain(&globals).chain([&beyond]));

        let shared = shared_cells(&cfg, &accesses, &cells);
        let (mut synchronising, mut escaping) = (cells.none(), shared.clone());
        cells.add(&mut synchronising, &counters);
        cells.add(&mut escaping, queued());
        for access in accesses.values_mut() {
            access.communicates |= cells.meets(&synchronising, &access.writes);
        }
        let lengths = |pc| {
            let slots = image.vector_at(pc).into_iter().flat_map(|vector| &vector.lengths);
            slots.map(|&slot| pointers.constant(slot)).collect()
        };
        let lengths: Table<Pc, Option<Vec<i64>>> = image.code.ids().map(lengths).collect();
        let mut configured =
            accesses.values().fold(Resources::default(), |all, access| all.union(access.resources));
        let addresses = image.symbols.iter().flat_map(words_of);
        let registers =
            addresses.filter(|_| image.reconfigures).filter_map(|address| Register::at(arch, address as u16));
        registers.filter_map(Resource::of).for_each(|resource| configured.write(resource));
        let mut relevance = Relevance {
            configured,
            facts: image.code.ids().map(|_| Facts::default()).collect(),
            live: image.code.ids().map(|_| cells.none()).collect(),
            pinned: synchronising.clone(),
            is_approximate: false,
            dropped: cells.none(),
            joins: joins(&cfg),
            cfg,
            accesses,
            cells,
            shared,
            synchronising,
            escaping,
        };
        relevance.find_regions(&lengths);
        if precision == Precision::Coarse {
            relevance.drop_shared_floats();
            relevance.drop_float_arithmetic();
        }
        relevance
    }

    fn find_regions(&mut self, lengths: &Table<Pc, Option<Vec<i64>>>) {
        let is_local = |pc| !self.accesses[pc].communicates && !self.accesses[pc].guards_transfer;
        let is_branch = |&pc: &Pc| matches!(self.cfg.image.code[pc].op, Op::Branch { .. } | Op::Loop { .. });
        let branches = self.cfg.code().filter(is_branch).filter(|&pc| self.cfg.passing_side(pc).is_none());
        let locals: BTreeMap<Pc, _> =
            branches.map(|branch| (branch, self.cfg.region(branch, is_local))).collect();
        let stuck: Vec<Pc> = locals.keys().copied().filter(|&test| self.is_stuck(test, &locals)).collect();
        for (branch, local) in locals {
            let local = local
                .filter(|region| !self.may_spin(region) && !stuck.iter().any(|&test| region.contains(test)));
            let is_symmetric = local.is_none();
            let region = local.or_else(|| self.symmetric_region(branch, lengths));
            for &member in region.iter().flat_map(|region| &region.members) {
                self.facts[member].controllers.push(branch);
            }
            let facts = &mut self.facts[branch];
            (facts.decides, facts.is_symmetric) = (region.is_none(), is_symmetric && region.is_some());
            facts.region = region;
        }
    }

    /// Whether `test` leaves a loop that changes nothing which it or the loop's other exits test. Such a loop ends
    /// in its first round or never, so it must not be skipped.
    fn is_stuck(&self, test: Pc, regions: &BTreeMap<Pc, Option<Region>>) -> bool {
        let around = |pc: &Pc| regions.get(pc)?.as_ref().filter(|region| region.contains(test));
        let Some(body) = around(&test) else { return false };
        let mut exits = body.members.iter().filter(|&pc| around(pc).is_some());
        exits.all(|&exit| !self.writes_any(body, &self.tested(exit)))
    }

    /// The cells from which the straight code before a branch computes its operands.
    fn tested(&self, branch: Pc) -> CellSet {
        let (mut tested, mut pc) = (self.cells.none(), branch);
        self.cells.add(&mut tested, &self.accesses[branch].reads);
        while let [earlier] = self.cfg.predecessors[pc][..]
            && is_arithmetic(self.cfg.image.code[earlier].op)
        {
            let access = &self.accesses[earlier];
            if self.cells.meets(&tested, &access.kills) {
                self.cells.remove(&mut tested, &access.kills);
                self.cells.add(&mut tested, &access.reads);
            }
            pc = earlier;
        }
        tested
    }

    /// Whether a region has a loop that may be waiting for another thread, rather than computing.
    fn may_spin(&self, region: &Region) -> bool {
        region.members.iter().any(|&pc| self.cfg.repeats(pc))
            && region.members.iter().any(|&pc| self.cells.meets(&self.shared, self.accesses[pc].all_reads()))
    }

    /// The region of a branch whose two sides are straight code that cannot fault and makes the same transfers.
    fn symmetric_region(&self, branch: Pc, lengths: &Table<Pc, Option<Vec<i64>>>) -> Option<Region> {
        let image = self.cfg.image;
        let is_straight = |pc: Pc| {
            let is_simple = match image.code[pc].op {
                Op::Send { .. } | Op::Receive { .. } | Op::Store { .. } | Op::Clear { .. } => true,
                Op::Jump { target } => target > pc,
                Op::Vector(vector) => {
                    let vector = &image.vectors[vector];
                    let is_plain = |operand: &Operand| {
                        matches!(operand, Operand::Scalar(_) | Operand::Memory { .. } | Operand::Queue(_))
                    };
                    let is_finite = lengths[pc].is_some() && !vector.endless && vector.until.is_none();
                    is_finite && vector.sources.iter().chain([&vector.to]).all(is_plain)
                }
                op => is_arithmetic(op),
            };
            let access = &self.accesses[pc];
            let is_placed = access.steering.iter().all(|slot| slot.start >= image.addressable.into());
            is_simple && is_placed && !access.guards_transfer && !access.needs_values
        };
        let region = self.cfg.region(branch, is_straight)?;
        let transfers = |first: Pc| {
            let side = std::iter::successors(Some(first), |&pc| image.successors(pc).next());
            let side = side.take_while(|&pc| pc != region.exit);
            let transfers = side.filter(|&pc| self.accesses[pc].communicates).map(|pc| {
                let queues = tungsten_findings::transfers_at(image, pc).into_iter();
                (queues.map(|one| (one.direction, one.queue, one.ty)).collect::<Vec<_>>(), &lengths[pc])
            });
            transfers.collect::<Vec<_>>()
        };
        let sides: Vec<_> = image.successors(branch).map(transfers).collect();
        let fails = region.members.iter().flat_map(|&pc| image.successors(pc)).any(|pc| self.cfg.fails[pc]);
        (!fails && sides.len() == 2 && sides[0] == sides[1]).then_some(region)
    }

    /// Drops the arrays of floats that a vector instruction writes while another thread uses them. Arms often work on
    /// different parts of one, which only their subscripts tell apart.
    fn drop_shared_floats(&mut self) {
        let image = self.cfg.image;
        for (pc, access) in self.accesses.iter() {
            if image.vector_at(pc).is_some_and(|vector| vector.ty.is_float()) && !access.may_be_moved {
                self.cells
                    .add(&mut self.dropped, access.writes.iter().filter(|words| words.len() > SCALAR_WORDS));
            }
        }
        self.dropped.intersect_with(&self.shared);
        self.dropped.difference_with(&self.synchronising);
    }

    /// Makes opaque the floating-point arithmetic of vector instructions and of loops without transfers.
    fn drop_float_arithmetic(&mut self) {
        for pc in self.cfg.image.code.ids() {
            let (access, is_vector) =
                (&self.accesses[pc], matches!(self.cfg.image.code[pc].op, Op::Vector(_)));
            self.facts[pc].is_opaque |= is_vector
                && access.has_float_arithmetic
                && !access.needs_values
                && !self.cells.meets(&self.shared, &access.writes);
            let Some(region) = self.facts[pc].region.as_ref().filter(|_| self.is_loop(pc)) else { continue };
            if region.members.iter().any(|&pc| self.accesses[pc].has_float_arithmetic)
                && !self.writes_any(region, &self.shared)
            {
                region.members.clone().into_iter().for_each(|member| self.facts[member].is_opaque = true);
            }
        }
    }

    /// Whether the branch at `pc` is part of a loop that does not communicate.
    pub fn is_loop(&self, pc: Pc) -> bool {
        self.facts[pc].controllers.contains(&pc)
    }

    pub fn writes_any(&self, region: &Region, cells: &CellSet) -> bool {
        region.members.iter().any(|&pc| self.cells.meets(cells, self.accesses[pc].all_writes()))
    }

    /// Runs to a fixed point, given that the values on `wanted` matter to someone. Returns the colors whose
    /// values matter here.
    pub fn solve(&mut self, wanted: Colors) -> Colors {
        let mut is_dirty = vec![true; self.live.len()];
        let code: Vec<Pc> = self.cfg.code().rev().collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let pinned = self.pinned.count_ones(..);
            for &pc in &code {
                if std::mem::take(&mut is_dirty[pc.index()]) {
                    has_changed = true;
                    self.update(pc, wanted, &mut is_dirty);
                }
            }
            if self.pinned.count_ones(..) > pinned {
                is_dirty.fill(true);
            }
        }
        let exact = code.iter().filter(|&&pc| self.facts[pc].is_exact && !self.takes_control_wavelet(pc));
        let queues = exact.flat_map(|&pc| &self.accesses[pc].receives);
        queues.flat_map(|&queue| self.colors(Resource::Input(queue)).iter()).collect()
    }

    /// Whether the instruction at `pc` receives the control wavelet that starts a handler.
    fn takes_control_wavelet(&self, pc: Pc) -> bool {
        let finds_control =
            |&test: &Pc| matches!(self.cfg.image.code[test].op, Op::IfControl { target, .. } if target == pc);
        matches!(self.cfg.predecessors[pc][..], [only] if finds_control(&only))
            && matches!(self.cfg.image.code[pc].op, Op::Receive { .. })
    }

    /// The colors that a queue may have.
    pub fn colors(&self, queue: Resource) -> Colors {
        let image = self.cfg.image;
        match queue {
            Resource::Output(queue) if !self.configured.writes(Resource::OutputColor(queue)) => {
                image.outputs.iter().filter(|it| it.queue == queue).map(|it| it.color).collect()
            }
            Resource::Input(queue) if !self.configured.writes(Resource::InputColors) => {
                image.inputs.iter().filter(|it| it.queue == queue).map(|it| it.color).collect()
            }
            _ => Colors::ALL,
        }
    }

    /// The cells that are live after `pc`, in its own thread and in those that it starts or lets go on.
    pub fn live_after(&self, pc: Pc) -> CellSet {
        let image = self.cfg.image;
        let mut live = self.pinned.clone();
        for next in image.successors(pc).chain(image.forked(pc)).chain(self.joins[pc].iter().copied()) {
            live.union_with(&self.live[next]);
        }
        live
    }

    fn update(&mut self, pc: Pc, wanted: Colors, is_dirty: &mut [bool]) {
        let mut live = self.live_after(pc);
        let (access, cells) = (&self.accesses[pc], &self.cells);
        let is_sent =
            access.sends.is_some_and(|queue| self.colors(Resource::Output(queue)).0 & wanted.0 != 0);
        let matters = access.needs_values
            || is_sent
            || cells.meets(&live, access.writes.iter().chain(&access.enqueues));
        let moves_cursors = cells.meets(&live, &access.cursors);

        let facts = &mut self.facts[pc];
        self.is_approximate |= facts.is_opaque && matters;
        facts.is_exact |= matters && !facts.is_opaque;
        facts.moves_cursors |= moves_cursors;
        cells.remove(&mut live, &access.kills);
        let mut read = cells.none();
        cells.add(&mut read, &access.steering);
        if facts.is_exact || facts.decides {
            cells.add(&mut read, access.reads.iter().chain(&access.dequeues));
        }
        if facts.moves_cursors {
            cells.add(&mut read, &access.course);
        }
        if facts.is_exact || facts.moves_cursors {
            for branch in std::mem::take(&mut facts.controllers) {
                is_dirty[branch.index()] |= !std::mem::replace(&mut self.facts[branch].decides, true);
                self.facts[pc].controllers.push(branch);
            }
        }
        self.is_approximate |= !read.is_disjoint(&self.dropped);
        read.difference_with(&self.dropped);
        live.union_with(&read);
        read.intersect_with(&self.escaping);
        self.pinned.union_with(&read);
        if live != self.live[pc] {
            self.live[pc] = live;
            self.cfg.predecessors[pc].iter().for_each(|earlier| is_dirty[earlier.index()] = true);
            if let Op::Join(_) = self.cfg.image.code[pc].op {
                let exits = self.joins.iter().filter(|(_, joins)| joins.contains(&pc));
                exits.for_each(|(exit, _)| is_dirty[exit.index()] = true);
            }
        }
    }

    pub fn is_constant(&self, written: &CellSet, cell: usize) -> bool {
        self.cells.words(cell).start >= self.cfg.image.addressable.into() && !written.contains(cell)
    }
}

fn joins(cfg: &Cfg) -> Table<Pc, Vec<Pc>> {
    let image = cfg.image;
    let mut joins: Table<Pc, Vec<Pc>> = image.code.ids().map(|_| Vec::new()).collect();
    let is_exit = |pc: &Pc| image.code[*pc].op == Op::Exit;
    for fork in &cfg.forks {
        fork.arms.iter().flatten().filter(|pc| is_exit(pc)).for_each(|&exit| joins[exit].extend(&fork.joins));
    }
    // A handler's `break` joins the main thread, which no `Fork` started.
    let rejoins: Vec<Pc> =
        cfg.code().filter(|&pc| matches!(image.code[pc].op, Op::Join(arms) if arms.0 & 1 != 0)).collect();
    for exit in cfg.code().filter(is_exit).filter(|&pc| cfg.thread[pc] == Some(ThreadId(0))) {
        joins[exit].extend(&rejoins);
    }
    joins
}
