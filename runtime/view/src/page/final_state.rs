//! Every PE's state when the page is made, and the run's diagnostics and printed lines.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::{Value, json};
use tungsten_compile::program::Bounds;
use tungsten_findings::{self as findings, Outcome, WaitForCycle};
use tungsten_ir::fabric::{Color, Coord};
use tungsten_ir::{Diagnostic, Id, Label};
use tungsten_sim::Simulator;
use tungsten_sim::state::{Backlog, Buffer, EventKind, ThreadState};

use super::layout::{Way, Ways};
use super::pack::packed;
use super::{Run, slot};
use crate::lines::{LineId, Lines, file_name};
use crate::record::events::ThreadStatus;
use crate::record::snapshots::{self, MOST_WORDS, words_that_fit};

/// The most of each thing that a page holds.
const MOST_STATES: usize = 20_000;
const MOST_PRINTS: usize = 2000;
const MOST_DIAGNOSTICS: usize = 50;
const MOST_WAITS: usize = 8192;
const MOST_SUSPECTS: usize = 64;

/// The words tried for the variables of all PEs together: many, if they deflate well enough, or else few.
const WORDS_OF_ALL: [usize; 2] = [1 << 23, 1 << 21];
const MOST_BYTES_OF_ALL: usize = 6_000_000;

/// A PE's threads, buffers and switches. Many PEs share one, so the page holds each only once.
#[derive(Default, PartialEq, Eq, Hash)]
struct FinalState {
    /// Each thread's number, state, line, and its state in words.
    threads: Vec<(u8, ThreadStatus, LineId, String)>,
    /// Each buffer's slot, and its wavelets.
    fills: Vec<(u8, usize)>,
    /// For each color that may have changed: its way, its two switches, and whether it is torn down.
    switches: Vec<(usize, u8, u8, bool)>,
    /// Each queue's slot and color, if the kernel may have changed them.
    bindings: Vec<(u8, u8)>,
}

pub fn describe(run: Run, lines: &Lines, followed: Option<Bounds>, ways: &mut Ways, data: &mut Value) {
    let Run { simulator, report, warnings } = run;
    let root = report
        .filter(|report| report.outcome == Outcome::Deadlock)
        .and_then(|_| findings::wait_for_cycle(simulator));
    let events = simulator.events().iter();
    let faults = events.filter(|event| matches!(event.what, EventKind::Fault(_))).take(MOST_SUSPECTS);
    let waiting = root.iter().flat_map(|root| &root.waits).flat_map(|wait| [wait.at, wait.on]);
    let suspects = faults.clone().map(|event| event.at).chain(waiting).take(MOST_SUSPECTS);
    let featured: BTreeSet<Coord> = suspects.chain(followed.into_iter().flat_map(Bounds::coords)).collect();

    data["cycles"] = simulator.cycles().into();
    data["outcome"] = report.map(|report| report.outcome.to_string()).into();
    data["hops"] = report.map_or(0, |report| report.hops).into();
    let diagnostics = report.map_or(warnings, |report| &report.diagnostics).iter().take(MOST_DIAGNOSTICS);
    data["diagnostics"] = diagnostics.map(diagnostic).collect();
    data["faults"] =
        faults.map(|event| json!({"x": event.at.x, "y": event.at.y, "cycle": event.cycle})).collect();
    data["deadlock"] = root.map(|root| waits(&root)).into();
    data["prints"] = prints(simulator);
    data["finalStates"] = final_states(simulator, lines, &featured, ways);

    let bounds = simulator.program().bounds;
    data["values"] = values(simulator, featured.iter().copied(), featured.len(), MOST_WORDS);
    data["values"]["pes"] = packed(featured.iter().filter_map(|&at| Some(bounds.index(at)? as u64)));
    if featured.len() < bounds.area() {
        let mut tries =
            WORDS_OF_ALL.into_iter().map(|room| values(simulator, bounds.coords(), bounds.area(), room));
        data["allValues"] = tries.find(|values| values.to_string().len() <= MOST_BYTES_OF_ALL).into();
    }
}

/// Each label has its first line in three parts: before, under and after the underline.
fn diagnostic(one: &Diagnostic) -> Value {
    let labels = one.labels.iter().map(|Label { span, message }| {
        let text = &span.source.text;
        let [start, end] = [span.start, span.end].map(|offset| text.floor_char_boundary(offset as usize));
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        let rest = text[start..].lines().next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.len().min(end.saturating_sub(start)));
        let place = format!("{}:{}", file_name(&span.source.name), span.line());
        json!({"place": place, "parts": [before.trim_start(), marked, after], "message": message})
    });
    json!({"level": one.level.name(), "code": one.code.name(), "message": one.message,
        "labels": Value::from_iter(labels), "notes": one.notes, "help": one.help})
}

fn waits(root: &WaitForCycle) -> Value {
    let waits = root.waits.iter().take(MOST_WAITS).map(|wait| {
        json!({"x": wait.at.x, "y": wait.at.y, "onX": wait.on.x, "onY": wait.on.y, "text": wait.activity})
    });
    json!({"isCycle": root.is_cycle, "count": root.waits.len(), "waits": Value::from_iter(waits)})
}

fn prints(simulator: &Simulator) -> Value {
    let all = simulator.events().iter().filter_map(|event| match &event.what {
        EventKind::Print(text) => Some((event, text)),
        _ => None,
    });
    let shown = all.clone().take(MOST_PRINTS);
    let shown = shown
        .map(|(event, text)| json!({"cycle": event.cycle, "x": event.at.x, "y": event.at.y, "text": text}));
    json!({"count": all.count() as u64 + simulator.forgotten_prints(), "first": Value::from_iter(shown)})
}

/// The first words of each variable of `count` PEs, as many as `room` holds.
fn values(simulator: &Simulator, pes: impl Iterator<Item = Coord>, count: usize, room: usize) -> Value {
    let most = words_that_fit(simulator.program(), count, room);
    let bytes: Vec<u8> =
        pes.filter(|_| most > 0).flat_map(|at| snapshots::read(simulator, at, most)).collect();
    json!({"most": most, "words": packed(snapshots::words(&bytes).map(u64::from))})
}

/// The distinct final states, and for each PE the number of its own from 1, or 0 if there was no room for it.
fn final_states(simulator: &Simulator, lines: &Lines, featured: &BTreeSet<Coord>, ways: &mut Ways) -> Value {
    let (backlogs, mut distinct) = (simulator.backlogs(), IndexSet::new());
    let mut number = |at: Coord| {
        let here = &backlogs[backlogs.partition_point(|backlog| backlog.at < at)..];
        let here = here.iter().take_while(|backlog| backlog.at == at);
        let state = final_state(simulator, lines, at, here, ways);
        let has_room = distinct.len() < MOST_STATES;
        if has_room { Some(distinct.insert_full(state).0) } else { distinct.get_index_of(&state) }
    };
    featured.iter().for_each(|&at| _ = number(at));
    let numbers = simulator.program().bounds.coords().map(|at| number(at).map_or(0, |it| it as u64 + 1));
    let numbers = packed(numbers);
    let states = distinct.into_iter().map(|FinalState { threads, fills, switches, bindings }| {
        let threads = threads
            .into_iter()
            .map(|(thread, status, line, text)| json!({"thread": thread, "status": status.name(), "line": line.index(), "text": text}));
        json!({"threads": Value::from_iter(threads), "fills": fills, "switches": switches, "bindings": bindings})
    });
    json!({"numbers": numbers, "distinct": Value::from_iter(states)})
}

fn final_state<'a>(
    simulator: &Simulator,
    lines: &Lines,
    at: Coord,
    backlogs: impl Iterator<Item = &'a Backlog>,
    ways: &mut Ways,
) -> FinalState {
    let program = simulator.program();
    let Some(class) = program.class(at) else { return FinalState::default() };
    let image = class.image();
    let thread = |state: ThreadState| {
        let status = state.waits_for.map_or(ThreadStatus::Running, ThreadStatus::waiting_for);
        Some((state.thread.0, status, lines.at(image?, state.pc), findings::activity(simulator, at, &state)))
    };
    let reconfigures = image.is_some_and(|image| program.images[image].reconfigures);
    let switching = class.routes.iter().filter(|one| one.route.positions.len() > 1).map(|one| one.color);
    let colors: Vec<Color> = if reconfigures { Color::all().collect() } else { switching.collect() };
    let switch = |color| {
        let switch = simulator.switch(at, color)?;
        let (way, _) = ways.insert_full(Way::Route(color, switch.route));
        Some((way, switch.input, switch.output, switch.torn_down))
    };
    let bindings = if reconfigures { snapshots::bindings(simulator, at) } else { Vec::new() };
    let in_the_fabric = backlogs.filter(|backlog| !matches!(backlog.buffer, Buffer::Host(..)));
    FinalState {
        threads: simulator.threads(at).into_iter().filter_map(thread).collect(),
        fills: in_the_fabric.map(|backlog| (slot(backlog.buffer), backlog.wavelets.len())).collect(),
        bindings: bindings.into_iter().map(|(queue, color)| (slot(queue), color.0)).collect(),
        switches: colors.into_iter().filter_map(switch).collect(),
    }
}
