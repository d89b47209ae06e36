//! From explorations of a placed program to its verdict.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tungsten_compile::Program;
use tungsten_compile::bytecode::{Op, Trap};
use tungsten_compile::program::ImageId;
use tungsten_ir::diagnostic::Stage;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Code, Diagnostic, Level, Table};
use tungsten_sim::Buffering;

use crate::model::{Cone, Initial, Messages, Model, Wiring, initial_values, representatives};
use crate::reasons::{self, undecided};
use crate::replay::Replayer;
use crate::search::{self, Exploration, Failure, Goal};
use crate::slice::{self, Precision, Slice};
use crate::{Checked, Inputs, Ledger, Options, Witness, races};

/// About how many steps it takes to slice one instruction.
const STEPS_PER_INSTRUCTION: u64 = 12;
/// The share of the budget that is kept for finding a witness.
const REPLAY_SHARE: u64 = 4;

struct Check<'a> {
    program: &'a Program,
    kernels: &'a [&'a Kernel],
    inputs: &'a Inputs,
    flat_addressing: bool,
    wants_ledger: bool,
    /// The steps that are left.
    steps: u64,
}

/// An exploration at one precision.
#[derive(Default)]
struct Attempt {
    found: Exploration,
    slices: Table<ImageId, Slice>,
    initial: Table<ImageId, Initial>,
    /// A precision that might decide what this did not.
    finer: Option<Precision>,
}

/// `found` is what placing the program has found.
pub(crate) fn check(
    program: &Arc<Program>,
    kernels: &[&Kernel],
    inputs: &Inputs,
    options: &Options,
    mut found: Vec<Diagnostic>,
    ledger: Option<&mut Ledger>,
) -> Checked {
    for kernel in kernels {
        let images: Vec<_> =
            program.images.values().filter(|image| image.kernel.text == kernel.name.text).collect();
        if !images.is_empty() {
            found.extend(races::find(kernel, &images));
        }
    }
    let halves = half_wavelets(program);
    if !halves.is_empty() {
        return Checked::from_findings([found, halves].concat(), &options.levels);
    }

    // Jump threading changes cycle counts, so the model gets a copy and witnesses are replayed on the original.
    let mut modelled = Program::clone(program);
    modelled.images.values_mut().for_each(slice::thread_jumps);
    let flat_addressing = options.levels.allows(Code::OutOfBounds);
    let (budget, reserve) = (options.budget.steps, options.budget.steps / REPLAY_SHARE);
    let (wants_ledger, steps) = (ledger.is_some(), budget - reserve);
    let mut check = Check { program: &modelled, kernels, inputs, flat_addressing, wants_ledger, steps };
    let mut attempt = check.best_attempt();
    if let Some((ledger, drawn)) = ledger.zip(attempt.found.ledger.take()) {
        *ledger = drawn;
    }

    let Attempt { found: mut exploration, slices, initial, .. } = attempt;
    let mut replayer = Replayer { program, inputs, initial: &initial, flat_addressing, steps: reserve };
    if exploration.is_exhausted && !exploration.can_pass && !slices.is_empty() {
        consult_a_run(&mut exploration, &modelled, &slices, &mut replayer);
    }
    let is_decided = exploration.is_proof() || exploration.is_refutation();
    found.append(&mut exploration.warnings);
    let witness = report(exploration, &mut replayer, &mut found);
    Checked {
        assumptions: if is_decided { assumptions(program, &initial, inputs) } else { Vec::new() },
        witness,
        steps: budget.saturating_sub(check.steps + replayer.steps),
        ..Checked::from_findings(found, &options.levels)
    }
}

impl Check<'_> {
    fn best_attempt(&mut self) -> Attempt {
        let mut best = self.attempt(Precision::Coarse);
        while let Some(precision) = best.finer.take() {
            let next = self.attempt(precision);
            best.finer = next.finer;
            if next.found.explains_more_than(&best.found) {
                best = next;
            }
        }
        best
    }

    fn attempt(&mut self, precision: Precision) -> Attempt {
        let given_up = |why: &str| {
            let help = "check it with fewer PEs, or with fewer distinct bindings of its kernels";
            let doubt = Some(undecided(why).help(help));
            let found = Exploration { doubt, is_exhausted: true, ..Exploration::default() };
            Attempt { found, ..Attempt::default() }
        };
        let instructions: usize = self.program.images.values().map(|image| image.code.len()).sum();
        let Some(steps) = self.steps.checked_sub(STEPS_PER_INSTRUCTION * instructions as u64) else {
            return given_up("the check ran out of steps before it had read all the kernels");
        };
        self.steps = steps;
        let slices = slice::slice(self.program, self.kernels, self.flat_addressing, precision);
        let wiring = Wiring::new(self.program, &slices, self.inputs, None);
        if wiring.state_bytes() > search::MOST_BYTES {
            let size = wiring.state_bytes() >> 20;
            return given_up(&format!(
                "what steers communication takes {size} MiB, which is too much to check"
            ));
        }
        let initial = initial_values(self.program, self.kernels, &slices, self.inputs);
        let goal = Goal::Verdict { wants_ledger: self.wants_ledger };
        let (mut found, mut messages) =
            self.explore(&wiring, &initial, Buffering::Real, goal, Messages::Exclusive);
        // Counting leaves unknown what the order of messages decides. Trying the orders tells what that can be.
        if messages == Messages::Counted
            && !found.is_refutation()
            && found.failures.iter().any(Failure::is_computed)
        {
            let ordered = self.explore(&wiring, &initial, Buffering::Real, goal, Messages::Interleaved);
            if ordered.0.explains_more_than(&found) {
                (found, messages) = ordered;
            }
        }
        // With one wavelet in each buffer, a program that depends on the room in them deadlocks.
        if found.is_proof() {
            let (least, _) = self.explore(&wiring, &initial, Buffering::Minimal, Goal::AnyFailure, messages);
            let errors = least.failures.into_iter().flat_map(|failure| failure.errors);
            found.warnings.extend(
                errors.filter(|error| error.code == Code::Deadlock).map(reasons::relies_on_buffering),
            );
        }
        Attempt { finer: finer(precision, &slices, &found), found, slices, initial }
    }

    /// Explores with the first way of dealing with messages, from `messages` on, that is not refuted.
    fn explore(
        &mut self,
        wiring: &Wiring,
        initial: &Table<ImageId, Initial>,
        buffering: Buffering,
        goal: Goal,
        mut messages: Messages,
    ) -> (Exploration, Messages) {
        loop {
            let mut model = Model::new(wiring, initial, buffering, self.flat_addressing, messages);
            (model.steps, model.most_steps) = (model.size(), self.steps);
            let found = search::explore(&mut model, goal);
            self.steps = self.steps.saturating_sub(model.steps);
            messages = match messages {
                Messages::Exclusive if model.is_refuted => Messages::Counted,
                Messages::Counted if model.is_refuted => Messages::Interleaved,
                _ => return (found, messages),
            };
        }
    }
}

/// Where the search has found no path that ends well, one run of the simulator is far cheaper. Its errors are real, and
/// if a thread that it leaves stuck can never end, every run goes wrong.
fn consult_a_run(
    exploration: &mut Exploration,
    modelled: &Program,
    slices: &Table<ImageId, Slice>,
    replayer: &mut Replayer,
) {
    // A fault says only that the program cannot work on zeros.
    let is_about_protocol =
        |errors: &[Diagnostic]| errors.first().is_some_and(|error| error.code.stage() == Stage::Protocol);
    let Some((errors, cones)) = replayer.plain_run().filter(|(errors, _)| is_about_protocol(errors)) else {
        return;
    };
    exploration.failures.insert(0, Failure { errors, ..Failure::default() });
    if replayer.inputs.feeds.is_empty()
        && cones.iter().any(|cone| never_ends(cone, modelled, slices, replayer))
    {
        exploration.doubt = None;
    }
}

/// Whether the thread that a cone is about is stuck on every path, whatever the rest of the program does.
fn never_ends(
    cone: &Cone,
    modelled: &Program,
    slices: &Table<ImageId, Slice>,
    replayer: &mut Replayer,
) -> bool {
    let Replayer { inputs, initial, flat_addressing, steps, .. } = *replayer;
    let wiring = Wiring::new(modelled, slices, inputs, Some(cone));
    let mut model = Model::new(&wiring, initial, Buffering::Real, flat_addressing, Messages::Interleaved);
    model.most_steps = steps / 2;
    let found = search::explore(&mut model, Goal::End(cone.waiter));
    replayer.steps = steps.saturating_sub(model.steps);
    !found.can_pass && found.doubt.is_none() && !model.is_refuted
}

/// The next precision, if the exploration may have been left open by something that it computes.
fn finer(precision: Precision, slices: &Table<ImageId, Slice>, found: &Exploration) -> Option<Precision> {
    if found.is_proof() || found.is_refutation() {
        return None;
    }
    let lacks_values =
        found.doubt.is_some() && !found.is_exhausted || found.failures.iter().any(Failure::is_computed);
    let any = |is_rough: fn(&Slice) -> bool| lacks_values && slices.values().any(is_rough);
    match precision {
        Precision::Coarse if found.is_exhausted => None,
        Precision::Coarse if found.has_forgotten || any(|slice| slice.is_approximate) => {
            Some(Precision::Exact)
        }
        Precision::Coarse | Precision::Exact => {
            any(|slice| slice.skips_decisions).then_some(Precision::Branching)
        }
        Precision::Branching => None,
    }
}

/// Adds to `found` what an exploration amounts to, and returns the witness of any warnings among that.
fn report(exploration: Exploration, replayer: &mut Replayer, found: &mut Vec<Diagnostic>) -> Option<Witness> {
    let is_refutation = exploration.is_refutation();
    let Exploration { mut failures, doubt, can_pass, .. } = exploration;
    if is_refutation {
        // Where orders differ in how they fail, the user will meet the simulator's first.
        let first = failures.swap_remove(0);
        let rests_on_order = first.race.is_some() && first.conditions.is_empty();
        let real = rests_on_order.then(|| replayer.run(&Witness::default())).flatten().unwrap_or_default();
        let hidden = |error: &Diagnostic| {
            real.iter().all(|shown| shown.code != error.code && shown.code.stage() == Stage::Running)
        };
        let rest: Vec<Diagnostic> = first.errors.into_iter().filter(hidden).collect();
        found.extend(real.into_iter().chain(rest));
        return None;
    }
    let confirmed = failures.iter().find_map(|failure| Some((failure, replayer.confirm(failure)?)));
    let Some((failure, (witness, errors))) = confirmed else {
        found.extend(doubt.or_else(|| Some(reasons::depends(replayer.program, failures.first()?, false))));
        return None;
    };
    let when = match witness.is_empty() {
        true => "a plain run goes this way".into(),
        false => format!("a run goes this way with the witness `{witness}`"),
    };
    found.extend(errors.into_iter().map(|error| Diagnostic { level: Level::Warning, ..error }.note(&when)));
    found.push(
        doubt.filter(|_| !can_pass).unwrap_or_else(|| reasons::depends(replayer.program, failure, true)),
    );
    Some(witness)
}

/// The variables whose initial values count, on some PE where they are not given.
fn assumptions(program: &Program, initial: &Table<ImageId, Initial>, inputs: &Inputs) -> Vec<String> {
    let mut names = BTreeSet::new();
    for (at, image) in representatives(program) {
        let assumed = initial[image].assumed.iter().filter(|symbol| !inputs.has(at, symbol.address.0));
        names.extend(assumed.map(|symbol| format!("{}.{}", program.images[image].kernel, symbol.name)));
    }
    names.into_iter().collect()
}

/// Every 16-bit send on a message-passing color, whether or not a run gets to it.
fn half_wavelets(program: &Program) -> Vec<Diagnostic> {
    let (mut sites, mut errors) = (HashSet::new(), Vec::new());
    for (at, image) in representatives(program) {
        let image = &program.images[image];
        for (pc, _) in image.code.iter().filter(|(_, instr)| instr.op == Op::Trap(Trap::HalfWavelet)) {
            let site = &image.sites[pc].span;
            if sites.insert(site) {
                errors.push(tungsten_findings::half_wavelet(program, at, Some(site)));
            }
        }
    }
    errors
}
