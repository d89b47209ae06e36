//! Looks for a run of the real simulator that goes wrong as a path of the model does.
//!
//! The model may take paths that no data leads to, so only what a run confirms is reported as a warning.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use tungsten_compile::Program;
use tungsten_compile::bytecode::Slot;
use tungsten_compile::program::ImageId;
use tungsten_findings::{examine, starved_routes};
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Scalar;
use tungsten_ir::layout::Number;
use tungsten_ir::{Code, Diagnostic, Table, arithmetic};
use tungsten_sim::Simulator;
use tungsten_sim::state::Stop;

use crate::Inputs;
use crate::model::{Condition, Cone, History, Initial, Interval, Origin, Source, representatives};
use crate::search::{Failure, without_echoes};
use crate::witness::{Setting, Witness, bits_of, variable_at};

/// How many timings are tried.
const SEEDS: u64 = 12;
/// The most memory that a replay takes.
const MOST_BYTES: usize = 1 << 28;
/// How many of a value's first and last conditions are solved for.
const MOST_CONDITIONS: usize = 24;
/// The most values that a witness names one by one.
const MOST_VALUES: usize = 64;
/// The most threads whose cones are tried.
const MOST_CONES: usize = 3;

/// The bits chosen for the host's data in some slots.
type Assignment = BTreeMap<(Coord, Slot), (Scalar, u64)>;

pub(crate) struct Replayer<'a> {
    pub program: &'a Arc<Program>,
    pub inputs: &'a Inputs,
    pub initial: &'a Table<ImageId, Initial>,
    pub flat_addressing: bool,
    /// The simulator's steps that are left.
    pub steps: u64,
}

impl Replayer<'_> {
    /// A witness of `failure`, and the errors of its run.
    pub fn confirm(&mut self, failure: &Failure) -> Option<(Witness, Vec<Diagnostic>)> {
        let values = settings(self.program, &solve(&failure.conditions));
        let mut data = vec![values.clone()];
        if failure.is_computed() {
            data.extend(
                [Some(Number::Int(1)), None].map(|value| [self.fill(value), values.clone()].concat()),
            );
        }
        let timings = [None].into_iter().chain((1..=SEEDS).map(Some).filter(|_| failure.race.is_some()));
        let mut witnesses = timings.flat_map(|jitter| {
            data.iter().map(move |settings| Witness { settings: settings.clone(), jitter })
        });
        witnesses.find_map(|witness| {
            let errors = self.run(&witness)?;
            let is_alike =
                errors.iter().any(|error| failure.errors.iter().any(|expected| expected.code == error.code));
            is_alike.then_some((witness, errors))
        })
    }

    /// Gives one value to every variable that the host could set and has not.
    fn fill(&self, value: Option<Number>) -> Vec<Setting> {
        let (mut open, mut closed) = (BTreeSet::new(), BTreeSet::new());
        for (at, image) in representatives(self.program) {
            for symbol in self.program.images[image].symbols.iter().filter(|symbol| !symbol.read_only) {
                if self.initial[image].open.iter().all(|open| open.name != symbol.name) {
                    closed.insert(&symbol.name.text);
                } else if !self.inputs.has(at, symbol.address.0) {
                    open.insert(&symbol.name.text);
                }
            }
        }
        // A setting goes to every variable of its name, and must not replace another kernel's initial value.
        open.difference(&closed).map(|&name| Setting { path: name.clone(), at: None, value }).collect()
    }

    /// The errors of one run, as far as the budget lets it go.
    pub fn run(&mut self, witness: &Witness) -> Option<Vec<Diagnostic>> {
        let (simulator, stop) = self.simulate(witness)?;
        Some(errors(&simulator, stop))
    }

    /// The errors of a run with no more data and no jitter, and the cones of some threads that it leaves stuck.
    pub fn plain_run(&mut self) -> Option<(Vec<Diagnostic>, Vec<Cone>)> {
        let (simulator, stop) = self.simulate(&Witness::default())?;
        let errors = errors(&simulator, stop);
        let is_deadlocked = errors.iter().any(|error| error.code == Code::Deadlock);
        let routes = if is_deadlocked { starved_routes(&simulator, MOST_CONES) } else { Vec::new() };
        Some((errors, routes.iter().filter_map(|route| Cone::along(self.program, route)).collect()))
    }

    fn simulate(&mut self, witness: &Witness) -> Option<(Simulator, Stop)> {
        let images = self.program.bounds.coords().filter_map(|at| self.program.image(at));
        let bytes: usize = images.map(|image| 2 * image.memory.len() + 512).sum();
        self.steps = self.steps.checked_sub(bytes as u64 / 16).filter(|_| bytes <= MOST_BYTES)?;
        let options = tungsten_sim::Options {
            threads: 1.try_into().ok(),
            jitter: witness.jitter,
            flat_addressing: self.flat_addressing,
            ..Default::default()
        };
        let mut simulator = Simulator::new(Arc::clone(self.program), options);
        witness.apply(&mut simulator).ok()?;
        self.inputs.apply(&mut simulator);
        // A run that never ends must leave steps for the others, and an epoch of a large layout could overshoot.
        let most = self.steps / 3;
        let window = (most / self.program.bounds.area().max(1) as u64 / 16).clamp(16, 1 << 14);
        let stop = loop {
            match simulator.run(Some(simulator.cycles() + window), &mut |_| ControlFlow::Continue(())) {
                Stop::Limit if simulator.work() < most => {}
                stop => break stop,
            }
        };
        self.steps = self.steps.saturating_sub(simulator.work());
        Some((simulator, stop))
    }
}

fn errors(simulator: &Simulator, stop: Stop) -> Vec<Diagnostic> {
    let mistakes = without_echoes(examine(simulator, stop).mistakes);
    mistakes.into_iter().filter(Diagnostic::is_error).collect()
}

/// The type and the bits of a value, if the assignment settles them.
fn evaluate(history: &History, assignment: &Assignment) -> Option<(Scalar, u64)> {
    match history {
        History::Known(bits) => Some((Scalar::U64, *bits)),
        History::Input(Origin { at, source: Source::Host(slot), .. }) => {
            assignment.get(&(*at, *slot)).copied()
        }
        History::Input(_) => None,
        History::Applied { function, ty, operands, .. } => {
            let [a, b, c] =
                operands.each_ref().map(|operand| evaluate(operand, assignment).map(|(_, bits)| bits));
            Some((*ty, function.apply(*ty, [a?, b?, c?])?))
        }
    }
}

fn constants(history: &History, all: &mut Vec<f64>) {
    let History::Applied { function, operands, .. } = history else { return };
    for operand in operands {
        match **operand {
            History::Known(bits) => all.push(arithmetic::to_float(function.operand_type(), bits)),
            _ => constants(operand, all),
        }
    }
}

/// Chooses each of the host's values in turn, among small numbers and those near the constants that it is
/// compared with, so that as few conditions as possible are false.
fn solve(conditions: &[Condition]) -> Assignment {
    let mut by_input: BTreeMap<(Coord, Slot), (Scalar, Vec<&Condition>)> = BTreeMap::new();
    for condition in conditions {
        for Origin { at, ty, source, .. } in condition.history.origins() {
            if let Source::Host(slot) = source {
                by_input.entry((at, slot)).or_insert((ty, Vec::new())).1.push(condition);
            }
        }
    }
    let mut assignment = Assignment::new();
    for (input, (ty, mut conditions)) in by_input.into_iter().take(MOST_VALUES) {
        if conditions.len() > 2 * MOST_CONDITIONS {
            conditions.drain(MOST_CONDITIONS..conditions.len() - MOST_CONDITIONS);
        }
        let mut near = Vec::new();
        conditions.iter().for_each(|condition| constants(&condition.history, &mut near));
        let near = near
            .into_iter()
            .flat_map(|number| [number, number + 1.0, number - 1.0, number * 4.0, number / 4.0]);
        let candidates = [0.0, 1.0, -1.0]
            .into_iter()
            .chain(near)
            .chain((2..=64).map(f64::from))
            .chain([1000.0, 32767.0, -32768.0, 65536.0]);
        let mut best = (usize::MAX, 0);
        for bits in candidates.map(|number| bits_of(ty, Number::Float(number))) {
            assignment.insert(input, (ty, bits));
            let is_false = |condition: &&&Condition| {
                let value = evaluate(&condition.history, &assignment);
                value.is_some_and(|(ty, bits)| {
                    Interval::of_bits(ty, bits).intersection(condition.range).is_empty()
                })
            };
            let broken = conditions.iter().filter(is_false).count();
            if broken < best.0 {
                best = (broken, bits);
            }
            if best.0 == 0 {
                break;
            }
        }
        assignment.insert(input, (ty, best.1));
    }
    assignment
}

/// The assignment by the names of the scalars that it falls in. One value may span several of those.
fn settings(program: &Program, assignment: &Assignment) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (&(at, slot), &(ty, bits)) in assignment {
        let Some(symbol) = program.image(at).and_then(|image| variable_at(image, slot)) else { continue };
        let (first, mut next) = (u32::from(slot.0), 0);
        symbol.shape.for_each_scalar(
            symbol.address.0.into(),
            &symbol.name.text,
            &mut |path, address, own| {
                if address >= next && address < first + ty.words() && first < address + own.words() {
                    let bits = if address >= first {
                        bits >> (16 * (address - first))
                    } else {
                        bits << (16 * (first - address))
                    };
                    let value = match own.is_float() {
                        true => Number::Float(arithmetic::show(own, bits).parse().unwrap_or(0.0)),
                        false => Number::Int(arithmetic::to_integer(own, bits)),
                    };
                    settings.push(Setting { path: path.into(), at: Some(at), value: Some(value) });
                    next = address + own.words();
                }
            },
        );
    }
    settings
}
