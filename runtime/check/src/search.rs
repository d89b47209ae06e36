//! Explores every way in which a program can go: each answer to a question about unknown data, and each order of
//! steps that do not commute.
//!
//! The search is depth-first. A state that has been seen is not explored again, which merges branches that transfer
//! alike and closes loops. Tarjan's algorithm finds the sets of states that a program can never leave; there it runs
//! for ever, and what never moves in such a set is stuck.

use std::collections::HashMap;

use tungsten_findings::{self as findings, MachineState, Outcome};
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic};
use tungsten_sim::state::{EventKind, Stop};

use crate::ledger::{self, Ledger};
use crate::model::{Actor, Condition, Interval, Messages, Model, Question, Source, State};
use crate::reasons::{self, Race};

/// The most memory that the states of untried choices take.
pub(crate) const MOST_BYTES: usize = 3 << 29;
/// The most failures that are kept to find a witness for.
const MOST_FAILURES: usize = 4;
/// The steps that are still spent on looking for failures once there can be no verdict, besides as many again.
const GRACE: u64 = 1 << 12;
/// The paths after the first get this many times its steps, and this share of the budget. A search that needs more
/// is growing exponentially, and the rest of the budget would only keep the user waiting.
const PATHS: u64 = 16;
const SEARCH_SHARE: u64 = 24;
const FEWEST_STEPS: u64 = 1 << 20;
/// How many contested actors are tried for the smallest stubborn set.
const MOST_SEEDS: usize = 4;

/// A path that goes wrong.
#[derive(Default)]
pub(crate) struct Failure {
    pub errors: Vec<Diagnostic>,
    /// What it decided about data.
    pub conditions: Vec<Condition>,
    /// The choice of order that most likely brought it about, if it made any.
    pub race: Option<Race>,
    /// Whether that departs from the likeliest order.
    pub is_reordered: bool,
}

impl Failure {
    /// Whether it rests on a value that the model did not compute, so that no data may lead to it.
    pub fn is_computed(&self) -> bool {
        let mut origins = self.conditions.iter().flat_map(|condition| condition.history.origins());
        origins.any(|origin| origin.source == Source::Computed)
    }
}

#[derive(Default)]
pub(crate) struct Exploration {
    /// Whether some path ends well, or goes on well for ever.
    pub can_pass: bool,
    pub failures: Vec<Failure>,
    /// Why some path was not followed to its end, if one was not.
    pub doubt: Option<Diagnostic>,
    pub is_exhausted: bool,
    /// Whether the model forgot a decision, so that some of the paths may contradict themselves.
    pub has_forgotten: bool,
    pub warnings: Vec<Diagnostic>,
    /// The streams at the end of the first path without a fault, or else of the first, if they were asked for.
    pub ledger: Option<Ledger>,
}

impl Exploration {
    pub fn is_proof(&self) -> bool {
        self.failures.is_empty() && self.doubt.is_none()
    }

    /// Whether this exploration, which was the more precise, should be reported in place of `earlier`.
    pub fn explains_more_than(&self, earlier: &Exploration) -> bool {
        self.is_proof() || !self.failures.is_empty() || !self.is_exhausted && earlier.failures.is_empty()
    }

    /// Whether every path goes wrong.
    pub fn is_refutation(&self) -> bool {
        !self.failures.is_empty() && !self.can_pass && self.doubt.is_none()
    }
}

/// When the search may end early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Verdict {
        wants_ledger: bool,
    },
    AnyFailure,
    /// A path on which the main thread of this PE ends.
    End(Coord),
}

#[derive(Clone)]
enum Choice {
    Resume,
    Exchange,
    Answer(Actor, Question, Interval),
    /// The step of the first actor, which comes before that of the second.
    Order(Actor, Option<Actor>),
}

/// A state on the current path.
#[derive(Default)]
struct Frame {
    /// Its number, in the order of discovery; and the least number of an open state that it reaches.
    number: usize,
    lowest: usize,
    time: u32,
    progress: u64,
    /// The choices not yet tried, last first, and the state for them to start from.
    choices: Vec<Choice>,
    state: Option<Box<State>>,
    has_tried_any: bool,
    /// The lengths of the path's conditions and races when it was reached.
    conditions: usize,
    races: usize,
    /// Whether its component can be left, and some state of that component if it is a cycle.
    has_exit: bool,
    in_cycle: Option<Box<State>>,
    /// The actors that were made to move because the cycle passed them over.
    favoured: Vec<Actor>,
}

struct Search<'m, 'a> {
    model: &'m mut Model<'a>,
    goal: Goal,
    found: Exploration,
    numbers: HashMap<u128, usize>,
    /// By number: the time at which a state was found, while its component is open.
    open_since: Vec<Option<u32>>,
    open: Vec<usize>,
    frames: Vec<Frame>,
    saved_states: usize,
    /// Each choice of order on the path, and whether it departs from the likeliest one.
    races: Vec<(Race, bool)>,
    has_ended_a_path: bool,
    is_winding_down: bool,
    is_ledger_final: bool,
}

/// Explores from the model's present state, within its budget. If the model's way with messages is refuted, the
/// result means nothing.
pub(crate) fn explore(model: &mut Model, goal: Goal) -> Exploration {
    let mut search = Search {
        model,
        goal,
        found: Exploration::default(),
        numbers: HashMap::new(),
        open_since: Vec::new(),
        open: Vec::new(),
        frames: Vec::new(),
        saved_states: 0,
        races: Vec::new(),
        has_ended_a_path: false,
        is_winding_down: false,
        is_ledger_final: false,
    };
    search.descend();
    while !search.is_over() && search.choose() {
        search.descend();
    }
    search.conclude()
}

impl Search<'_, '_> {
    fn is_out_of_budget(&self) -> bool {
        self.model.is_exhausted() || self.saved_states * self.model.wiring.state_bytes() > MOST_BYTES
    }

    fn is_over(&mut self) -> bool {
        let has_failed = !self.found.failures.is_empty();
        let is_open = self.found.doubt.is_some() || has_failed && self.found.can_pass;
        if is_open && !std::mem::replace(&mut self.is_winding_down, true) {
            self.model.most_steps = self.model.most_steps.min(2 * self.model.steps + GRACE);
        }
        self.is_out_of_budget()
            || self.model.is_refuted
            || has_failed && self.goal == Goal::AnyFailure
            || self.found.can_pass && matches!(self.goal, Goal::End(_))
            || is_open && self.found.failures.len() == MOST_FAILURES
    }

    fn conclude(mut self) -> Exploration {
        if self.is_out_of_budget() && !self.is_winding_down {
            let race = self.races.last().map(|(race, _)| race);
            self.found.doubt = Some(reasons::out_of_steps(self.model, race));
            self.found.is_exhausted = true;
            self.draw_ledger(false);
        }
        Exploration { has_forgotten: self.model.has_forgotten, ..self.found }
    }

    /// Whether a path that has gone wrong must still be followed, to test an assumption about messages or a cone.
    fn is_on_probation(&self) -> bool {
        matches!(self.goal, Goal::End(_))
            || self.model.messages != Messages::Interleaved && self.model.wiring.has_banks()
    }

    /// Runs until the path ends, meets a state that has been seen, or comes to a choice.
    fn descend(&mut self) {
        // Hashing at every round of a loop could cost far more than the rounds.
        let checkpoint = self.model.steps + self.model.size();
        loop {
            self.model.settle();
            let forced = self.model.forced();
            if self.model.is_exhausted() || self.model.is_refuted {
                return;
            } else if !forced.is_empty() {
                self.model.grant(&forced);
            } else if !self.model.state.paused.is_empty() && self.model.steps < checkpoint {
                self.model.resume();
            } else {
                break;
            }
        }
        if self.model.state.deferred().next().is_none()
            || self.model.state.has_failed() && !self.is_on_probation()
        {
            self.judge(None);
            return self.leave();
        }
        let fingerprint = self.model.fingerprint();
        if let Some(&number) = self.numbers.get(&fingerprint) {
            return self.revisit(number);
        }
        let number = self.open_since.len();
        self.numbers.insert(fingerprint, number);
        if !self.found.failures.is_empty() && !self.is_on_probation() && self.model.is_doomed() {
            self.open_since.push(None);
            return self.leave();
        }
        self.model.time += 1;
        self.open_since.push(Some(self.model.time));
        self.open.push(number);
        self.frames.push(Frame {
            number,
            lowest: number,
            time: self.model.time,
            progress: self.model.state.progress,
            conditions: self.model.conditions.len(),
            races: self.races.len(),
            ..Frame::default()
        });
        let first = self.model.state.deferred().next();
        first.into_iter().for_each(|actor| self.offer(actor, true));
    }

    /// Notes that the last choice led out of its state's component.
    fn leave(&mut self) {
        self.limit_search();
        if let Some(frame) = self.frames.last_mut() {
            frame.has_exit = true;
        }
    }

    fn limit_search(&mut self) {
        if !std::mem::replace(&mut self.has_ended_a_path, true) {
            let Model { steps, most_steps, .. } = *self.model;
            self.model.most_steps =
                most_steps.min((PATHS * steps + most_steps / SEARCH_SHARE).max(FEWEST_STEPS));
        }
    }

    fn revisit(&mut self, number: usize) {
        self.limit_search();
        // A way back on which nothing has moved means that an answer was lost, and with it the paths beyond.
        let (progress, first) = (self.model.state.progress, self.model.state.deferred().next());
        let mut unmoved = self.frames.iter().rev().take_while(|frame| frame.progress == progress);
        if let Some(actor) = first.filter(|_| unmoved.any(|frame| frame.number == number)) {
            self.found.doubt.get_or_insert_with(|| reasons::no_progress(self.model, actor));
            return self.leave();
        }
        let (Some(since), Some(frame)) = (self.open_since[number], self.frames.last_mut()) else {
            return self.leave();
        };
        // A loop that can end is taken to end. One that cannot is a way for the program to go on well.
        let model = &*self.model;
        let site = |(at, pc)| Some(&model.wiring.program.image(at)?.sites[pc]);
        let is_endless = |actor| model.position(actor).and_then(site).is_some_and(|site| site.endless);
        let goes_on = !model.state.has_failed()
            && model.state.deferred().any(|actor| is_endless(actor) && model.has_moved(actor, since));
        self.found.can_pass = self.found.can_pass || goes_on && !self.model.is_doomed();
        frame.lowest = frame.lowest.min(number);
        frame.in_cycle = Some(Box::new(std::mem::take(&mut self.model.state)));
    }

    /// Gives the top frame the choices that let `actor` go on from the model's state. If it `may_substitute`, any
    /// contested actor will do.
    fn offer(&mut self, actor: Actor, may_substitute: bool) {
        let state = &self.model.state;
        let mut choices = if state.contested.contains_key(&actor) {
            let others = state.contested.keys().copied().filter(|&other| may_substitute && other != actor);
            let seeds: Vec<Actor> = [actor].into_iter().chain(others).take(MOST_SEEDS).collect();
            let sets = seeds.into_iter().map(|seed| self.model.stubborn_set(seed, usize::MAX));
            // Wavelets are quick and cores are slow, so the first order is the likeliest.
            let mut set = sets.min_by_key(Vec::len).unwrap_or_default();
            set.sort_unstable();
            self.model.is_refuted |= set.iter().any(|member| self.model.state.sending.contains(member));
            let rival = |member| set.iter().copied().find(|&other| other != member);
            set.iter().flat_map(|&member| self.choices_of(member, rival(member))).collect()
        } else {
            self.choices_of(actor, None)
        };
        choices.reverse();
        let state = Some(Box::new(std::mem::take(&mut self.model.state)));
        if let Some(frame) = self.frames.last_mut() {
            (frame.choices, frame.state) = (choices, state);
            self.saved_states += 1;
        }
    }

    fn choices_of(&mut self, actor: Actor, rival: Option<Actor>) -> Vec<Choice> {
        let state = &mut self.model.state;
        if state.paused.contains(&actor) {
            vec![Choice::Resume]
        } else if state.sending.contains(&actor) {
            vec![Choice::Exchange]
        } else if state.contested.contains_key(&actor) {
            vec![Choice::Order(actor, rival)]
        } else if state.asking.contains_key(&actor) {
            let answers = |question: Question| {
                question.answers().map(|range| Choice::Answer(actor, question, range)).into()
            };
            self.model.question(actor).map_or_else(|| vec![Choice::Resume], answers)
        } else {
            state.is_partial = true;
            Vec::new()
        }
    }

    /// Backs up to a choice that has not been tried, and makes it. Returns whether there was one.
    fn choose(&mut self) -> bool {
        while let Some(frame) = self.frames.last_mut() {
            let Some(choice) = frame.choices.pop() else {
                self.back_up();
                continue;
            };
            let state = if frame.choices.is_empty() { frame.state.take() } else { frame.state.clone() };
            self.saved_states -= usize::from(frame.choices.is_empty());
            let is_departure = std::mem::replace(&mut frame.has_tried_any, true);
            self.model.conditions.truncate(frame.conditions);
            self.races.truncate(frame.races);
            self.model.restore(*state.expect("a frame keeps its state while it has choices"));
            self.model.steps += self.model.size() / 4;
            match choice {
                Choice::Resume => self.model.resume(),
                Choice::Exchange => self.model.exchange(),
                Choice::Answer(actor, question, range) if !self.model.answer(actor, question, range) => {
                    continue;
                }
                Choice::Answer(..) => {}
                Choice::Order(actor, rival) => {
                    self.races.extend(rival.map(|rival| (Race::new(self.model, actor, rival), is_departure)));
                    self.model.grant(&[actor]);
                }
            }
            return true;
        }
        false
    }

    /// Leaves the top frame, whose choices have all been tried, unless it turns out to have more.
    fn back_up(&mut self) {
        let Some(frame) = self.frames.last_mut() else { return };
        let is_root = frame.lowest == frame.number;
        if let Some(state) = frame.in_cycle.take_if(|_| is_root && !frame.has_exit) {
            self.model.conditions.truncate(frame.conditions);
            self.races.truncate(frame.races);
            self.model.restore(*state);
            // The reduction may have put some actor off all the way round. It then gets its turn.
            let (model, time) = (&*self.model, frame.time);
            let passed_over: Vec<Actor> =
                model.state.deferred().filter(|&actor| !model.has_moved(actor, time)).collect();
            match passed_over.iter().find(|actor| !frame.favoured.contains(actor)) {
                Some(&actor) => {
                    frame.favoured.push(actor);
                    return self.offer(actor, false);
                }
                None if passed_over.is_empty() => self.judge(Some(time)),
                None => {
                    _ = self.found.doubt.get_or_insert_with(|| reasons::no_progress(model, passed_over[0]))
                }
            }
        }
        let Some(frame) = self.frames.pop() else { return };
        while is_root && let Some(number) = self.open.pop_if(|number| *number >= frame.number) {
            self.open_since[number] = None;
        }
        if let Some(parent) = self.frames.last_mut() {
            parent.has_exit |= is_root || frame.has_exit;
            if !is_root {
                parent.lowest = parent.lowest.min(frame.lowest);
                parent.in_cycle = frame.in_cycle.or(parent.in_cycle.take());
            }
        }
    }

    /// Records how a path ends: at rest, after a fault, or in a cycle that started at `running_since`.
    fn judge(&mut self, running_since: Option<u32>) {
        self.model.steps += self.model.size();
        if let Goal::End(at) = self.goal {
            self.found.can_pass |= self.model.may_have_ended(at);
            return;
        }
        let (model, state) = (&*self.model, &self.model.state);
        let snapshot = model.snapshot(running_since);
        let is_settled = running_since.is_some() || state.deferred().next().is_none();
        let has_faulted = snapshot.events().iter().any(|event| matches!(event.what, EventKind::Fault(_)));
        let is_fabric_followed = state.suspended.iter().all(|(actor, _)| matches!(actor, Actor::Thread(..)));
        let stop = match () {
            () if has_faulted => Stop::Fault,
            () if is_settled && is_fabric_followed => Stop::Rest,
            () => Stop::Limit,
        };
        let mut findings = findings::examine(&snapshot, stop);
        if stop == Stop::Fault && is_settled && state.suspended.is_empty() {
            // A deadlock that would remain if the fault were mended is worth knowing of too.
            let at_rest = findings::examine(&snapshot, Stop::Rest).mistakes;
            findings.mistakes.extend(at_rest.into_iter().filter(|one| one.code == Code::Deadlock));
        }
        let (mut errors, warnings): (Vec<_>, Vec<_>) =
            without_echoes(findings.mistakes).into_iter().partition(Diagnostic::is_error);
        let has_ports = errors.is_empty() && stop == Stop::Rest && model.threads().next().is_some();
        let ports = if has_ports { findings::awaited_ports(&snapshot) } else { Vec::new() };
        let is_fed = |port| model.wiring.inputs.feeds.iter().any(|(fed, _)| *fed == port);
        let unfed = ports.iter().find(|&&port| !is_fed(port));
        let port = unfed.or(ports.first().filter(|_| findings.outcome == Outcome::Waiting));

        let may_mislead = errors.is_empty() || state.is_partial || self.is_on_probation();
        let suspended = state.suspended.first().filter(|_| may_mislead);
        let doubt = suspended.map(|(actor, obstacle)| reasons::suspended(model, *actor, obstacle));
        let doubt = doubt
            .or_else(|| port.map(|&port| reasons::awaited_port(model.wiring.program, port, is_fed(port))));
        if let Some(since) = running_since.filter(|_| errors.is_empty() && doubt.is_none()) {
            let starved = model.blocked().find(|&actor| !model.has_moved(actor, since));
            errors.extend(starved.map(|actor| reasons::starved(model, actor)));
        }

        let found = &mut self.found;
        found.can_pass |= errors.is_empty() && doubt.is_none();
        for warning in warnings {
            if !found.warnings.iter().any(|known| is_same_mistake(known, &warning)) {
                found.warnings.push(warning);
            }
        }
        let is_new =
            |error: &Diagnostic| !found.failures.iter().any(|known| is_same_mistake(&known.errors[0], error));
        if errors.first().is_some_and(is_new) && found.failures.len() < MOST_FAILURES {
            let race = self.races.iter().rfind(|(_, is_departure)| *is_departure).or(self.races.first());
            found.failures.push(Failure {
                errors,
                conditions: model.conditions.clone(),
                race: race.map(|(race, _)| race.clone()),
                is_reordered: race.is_some_and(|(_, is_departure)| *is_departure),
            });
        }
        let is_whole = doubt.is_none()
            && running_since.is_none()
            && model.conditions.iter().all(|one| one.asker.is_none());
        found.doubt = found.doubt.take().or(doubt);
        self.draw_ledger(is_whole);
    }

    fn draw_ledger(&mut self, is_complete: bool) {
        let has_failed = self.model.state.has_failed();
        if self.goal == (Goal::Verdict { wants_ledger: true })
            && (self.found.ledger.is_none() || !self.is_ledger_final && !has_failed)
            && self.model.state.is_loaded()
        {
            self.is_ledger_final = !has_failed;
            self.found.ledger = Some(ledger::draw_up(&self.model.snapshot(None), is_complete));
        }
    }
}

fn is_same_mistake(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.code == other.code && one.span() == other.span()
}

/// A message that goes astray leaves its receiver waiting and its values unread. Those effects become notes
/// on the error that causes them.
pub(crate) fn without_echoes(mistakes: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let is_cause = |mistake: &Diagnostic| matches!(mistake.code, Code::MpGap | Code::MpMisdelivered);
    if !mistakes.iter().any(is_cause) {
        return mistakes;
    }
    let (effects, mut rest): (Vec<_>, Vec<_>) =
        mistakes.into_iter().partition(|mistake| matches!(mistake.code, Code::Deadlock | Code::Unreceived));
    if let Some(cause) = rest.iter_mut().find(|mistake| is_cause(mistake)) {
        cause.notes.extend(effects.iter().map(|effect| format!("in the end, {}", effect.message)));
    }
    rest
}
