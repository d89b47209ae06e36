//! The state at load: which words are known, and which the host may have set.

use std::collections::{BTreeMap, HashMap};

use tungsten_compile::Program;
use tungsten_compile::bytecode::{Slot, ThreadId};
use tungsten_compile::image::{Image, Shape, Symbol};
use tungsten_compile::program::{ClassId, ImageId};
use tungsten_ir::Table;
use tungsten_ir::fabric::{Color, Coord, Route};
use tungsten_ir::kernel::{Kernel, Name, Storage};
use tungsten_ir::machine::registers::{self, Register};
use tungsten_sim::Buffering;
use tungsten_sim::state::Buffer;

use super::channel::Channel;
use super::fabric::FilterState;
use super::knowledge::{Knowledge, KnowledgeSets};
use super::routes::{RouteState, Routes};
use super::value::Word;
use super::wiring::Plan;
use super::{Core, Messages, Model, Pe, State, Status, Thread, Wiring};
use crate::Inputs;
use crate::slice::{Slice, entries, memory_of};

/// The stored words of an image at load.
pub(crate) struct Initial {
    words: Vec<Word>,
    /// The variables that steer and are taken to hold their initial values, though the host could set them.
    pub assumed: Vec<Symbol>,
    /// The variables that are the host's to set.
    pub open: Vec<Symbol>,
}

/// Constants, initialised scalars and the standard library's state are known, and any other global is the host's. Once
/// some `inputs` are given, a variable that the kernel writes is taken to be its own state, and starts as it does in a run.
pub(crate) fn initial_values(
    program: &Program,
    kernels: &[&Kernel],
    slices: &Table<ImageId, Slice>,
    inputs: &Inputs,
) -> Table<ImageId, Initial> {
    let globals =
        kernels.iter().flat_map(|kernel| kernel.vars.values()).filter(|var| var.storage == Storage::Global);
    let declared: HashMap<&Name, _> = globals.map(|var| (&var.name, var)).collect();
    let initial = |(id, image): (ImageId, &Image)| {
        let slice = &slices[id];
        let mut words: Vec<Word> =
            slice.stored.iter().map(|slot| Word::of(image.memory[usize::from(slot.0)])).collect();
        let (mut assumed, mut open) = (Vec::new(), Vec::new());
        for symbol in &image.symbols {
            let (Some(slots), var) = (memory_of(image, symbol), declared.get(&symbol.name)) else { continue };
            if symbol.read_only {
                continue;
            }
            let is_initialised = symbol.name.span.in_library()
                || matches!(symbol.shape, Shape::Scalar(_)) && var.is_some_and(|var| var.init.is_some());
            let positions = slice.positions_of(&slots);
            let positions = positions.start as usize..positions.end as usize;
            if !(is_initialised || !inputs.is_empty() && slice.writes(&slots)) {
                words[positions].fill(Word::HOST);
                open.push(symbol.clone());
            } else if slice.needs_at_load(&slots) {
                assumed.push(symbol.clone());
            }
        }
        Initial { words, assumed, open }
    };
    program.images.iter().map(initial).collect()
}

/// The first PE of each class that has code, and its image.
pub(crate) fn representatives(program: &Program) -> impl Iterator<Item = (Coord, ImageId)> {
    let mut is_seen: Table<ClassId, bool> = program.classes.ids().map(|_| false).collect();
    let pes = program.bounds.coords().zip(&program.tiles);
    let firsts = pes.filter(move |&(_, &class)| !std::mem::replace(&mut is_seen[class], true));
    firsts.filter_map(|(at, &class)| Some((at, program.classes[class].image()?)))
}

impl<'a> Model<'a> {
    pub fn new(
        wiring: &'a Wiring<'a>,
        initial: &Table<ImageId, Initial>,
        buffering: Buffering,
        flat_addressing: bool,
        messages: Messages,
    ) -> Self {
        let channels = wiring.end.channels as usize + wiring.inputs.feeds.len();
        let state = State {
            words: Vec::with_capacity(wiring.end.words),
            threads: vec![Thread::ended(); wiring.end.threads as usize],
            cores: vec![Core::default(); wiring.places.len()].into(),
            ..State::default()
        };
        let mut model = Model {
            wiring,
            buffering,
            flat_addressing,
            messages,
            is_refuted: false,
            has_forgotten: false,
            steps: 0,
            most_steps: 0,
            conditions: Vec::new(),
            time: 0,
            thread_stamps: vec![0; state.threads.len()],
            channel_stamps: vec![0; channels].into(),
            warnings: BTreeMap::new(),
            grant: None,
            most_terms: 0,
            feeders: HashMap::new(),
            knowledge: KnowledgeSets::default(),
            routes: Routes::new(),
            journal: None,
            state,
        };
        let mut at_load = |plan: &Plan, buffer| {
            let Buffer::Router(color) = buffer else { return Channel::default() };
            let painted = plan.class.route(color).map(|painted| &painted.route);
            let route = model.routes.id(RouteState::painted(color, painted.unwrap_or(&Route::default())));
            Channel { color, route, ..Channel::default() }
        };
        let of_plan = |plan: &Plan| plan.buffers.iter().map(|&buffer| at_load(plan, buffer)).collect();
        let by_class: Table<ClassId, Vec<Channel>> = wiring.plans.values().map(of_plan).collect();
        let mut channels = Vec::with_capacity(channels);
        wiring.places.values().for_each(|place| channels.extend_from_slice(&by_class[place.class]));
        let fed = wiring.inputs.feeds.iter();
        channels.extend(fed.map(|(port, _)| Channel { color: port.color, ..Channel::default() }));
        model.state.channels = channels.into();
        for pe in wiring.places.ids() {
            model.load_pe(pe, initial);
            if wiring.is_cone {
                Color::all().for_each(|color| model.watch_border(pe, color));
            }
        }
        model.state.agenda.reverse();
        let fed = wiring.inputs.feeds.iter().filter_map(|(port, _)| Some((wiring.pe(port.at)?, port)));
        fed.for_each(|(pe, port)| model.schedule_buffer(pe, Buffer::Host(port.side, port.color)));
        model.reset_term_limit();
        model
    }

    fn load_pe(&mut self, pe: Pe, initial: &Table<ImageId, Initial>) {
        let (wiring, plan) = (self.wiring, self.wiring.plan(pe));
        let Some(((image, slice), code)) = plan.code.zip(plan.class.code.as_ref()) else { return };
        for output in &image.outputs {
            let channel = &mut self.state.channels[wiring.queue(pe, Buffer::Output(output.queue))];
            (channel.color, channel.register) = (output.color, u16::from(output.color.0) << 4);
        }
        for input in &image.inputs {
            let id = wiring.queue(pe, Buffer::Input(input.queue));
            let channel = &mut self.state.channels[id];
            (channel.color, channel.register) = (input.color, input.color.0.into());
            self.state.filters.extend(input.filter.map(|filter| (id, FilterState::new(filter))));
        }

        let first = self.state.words.len();
        self.state.words.extend(&initial[code.image].words);
        let mut registers = image.presets.clone();
        for (address, given) in wiring.inputs.memory.get(&wiring.coord(pe)).into_iter().flatten() {
            let positions = slice.positions_of(&crate::slice::words(Slot(*address), given.len() as u32));
            if *address >= registers::FIRST {
                registers.extend((*address..).zip(given.iter().copied()));
                continue;
            }
            for position in positions.map(|position| position as usize) {
                self.state.words[first + position] =
                    Word::of(given[usize::from(slice.stored[position].0 - address)]);
            }
        }
        for (address, value) in registers.into_iter().filter(|_| image.reconfigures) {
            Register::at(wiring.program.machine.arch, address)
                .into_iter()
                .for_each(|one| self.configure(pe, one, value));
        }

        for (id, pc) in entries(image) {
            let index = self.thread_index(pe, id);
            self.state.threads[index] = Thread::at(pc, Status::Ready, Knowledge::NONE);
        }
        self.state.cores[pe].holder = Some(ThreadId(0));
        self.forget_dead_words(pe);
        self.schedule_core(pe);
    }
}
