//! Bytecode made ready to run: each instruction is paired with code for exactly its operator and type.

use std::collections::HashMap;
use std::ops::Range;

use tungsten_compile::bytecode::{Op, Pc, Queue, VectorId, WalkId};
use tungsten_compile::image::{Image, WholeIndex};
use tungsten_ir::machine::Machine;
use tungsten_ir::{Id, Table};

use super::duplex::Duplex;
use super::flow::{self, Place};
use super::footprint::Constants;
use super::scalar::{self, Pure};
use super::untimed;
use super::vector::dot::Dot;
use super::vector::{Plan, Short, WalkPlan};
use crate::engine::lanes::{self, LaneCode};
use crate::engine::time::Tick;

/// Evaluates `$body` with the constant `$name` equal to `$value`, if that is one of those listed. Code
/// that is inlined into a closure in `$body` is then compiled once for each.
macro_rules! specialize {
    ($value:expr => $name:ident: $ty:ty = [$($known:expr),* $(,)?] $body:block) => {
        match $value {
            $(value if value == $known => {
                const $name: $ty = $known;
                $body
            })*
            _ => None,
        }
    };
}
pub(crate) use specialize;

/// An instruction.
pub struct Step {
    /// What runs it, if it usually touches nothing but memory.
    pub pure: Option<Pure>,
    /// Its short form, if it is a vector instruction that has one.
    pub short: Option<Box<Short>>,
    /// The dot product that starts with it.
    pub dot: Option<Box<Dot>>,
    pub op: Op,
    pub cost: Tick,
}

/// One image's code, shared by every PE that runs it.
pub struct Code {
    pub steps: Table<Pc, Step>,
    pub vectors: Table<VectorId, Plan>,
    pub walks: Table<WalkId, WalkPlan>,
    pub places: Table<Pc, Place>,
    /// For each instruction, whether no transfer can follow it.
    pub is_silent: Table<Pc, bool>,
    /// For each, whether no fault can.
    pub is_faultless: Table<Pc, bool>,
    /// The words that instructions write by name.
    pub variables: Vec<Range<u32>>,
    /// The same code for lanes, if it can run in them.
    pub lanes: Option<LaneCode>,
    /// The blocks that use both units, by their joins, in order.
    duplex: Vec<(Pc, Duplex)>,
    /// How to show the index of each instruction whose subscript is not an `xp`.
    pub whole_indices: HashMap<Pc, WholeIndex>,
    /// The queues in use.
    pub inputs: Vec<Queue>,
    pub outputs: Vec<Queue>,
    /// The length of a thread's turn.
    pub turn: Tick,
    pub flat_addressing: bool,
}

impl Code {
    pub fn new(image: &Image, machine: &Machine, flat_addressing: bool, wants_lanes: bool) -> Code {
        let constants = Constants::new(image);
        let vectors: Table<VectorId, Plan> =
            image.vectors.values().map(|vector| Plan::new(vector, &constants, image.addressable)).collect();
        let short = |op| if let Op::Vector(id) = op { Short::new(&vectors[id]).map(Box::new) } else { None };
        let step = |op, cost: u8| Step {
            pure: scalar::select(op),
            short: short(op),
            dot: None,
            op,
            cost: cost.into(),
        };
        let duplex = |pc| Some((pc, Duplex::of(image, &constants, pc, flat_addressing)?));
        let mut code = Code {
            places: flow::places(image),
            is_silent: flow::silence(image),
            is_faultless: flow::faultlessness(image, &constants, &vectors),
            variables: untimed::variables(image),
            lanes: None,
            duplex: image.code.ids().filter(|_| machine.is_duplex).filter_map(duplex).collect(),
            steps: image.code.values().map(|instr| step(instr.op, instr.cost)).collect(),
            vectors,
            walks: image
                .walks
                .values()
                .map(|walk| WalkPlan::new(walk, &constants, image.addressable, machine.arch))
                .collect(),
            whole_indices: image.sites.iter().filter_map(|(pc, site)| Some((pc, site.index?))).collect(),
            inputs: image.inputs.iter().map(|input| input.queue).collect(),
            outputs: image.outputs.iter().map(|output| output.queue).collect(),
            turn: machine.delays.core_turn.into(),
            flat_addressing,
        };
        for pc in code.steps.ids() {
            code.steps[pc].dot = Dot::new(&code.steps.as_slice()[pc.index()..]).map(Box::new);
        }
        if wants_lanes {
            code.lanes = lanes::compile(image, &code);
        }
        // Laps are counted outside the interpreter's inner loop.
        for (step, place) in code.steps.values_mut().zip(code.places.values()) {
            step.pure = step.pure.filter(|_| place.closes.is_none() || code.lanes.is_none());
        }
        code
    }

    /// How the block that joins at `pc` is divided, if it uses both units.
    #[inline]
    pub fn duplex(&self, pc: Pc) -> Option<&Duplex> {
        self.duplex.binary_search_by_key(&pc, |&(join, _)| join).ok().map(|index| &self.duplex[index].1)
    }
}
