//! What was recorded of a run, at three scales: each PE over the whole run, blocks of PEs over time,
//! and the followed PEs cycle by cycle.

use std::hash::Hash;

use serde_json::{Value, json};
use tungsten_compile::program::{Bounds, Program};
use tungsten_findings::count;
use tungsten_ir::Id;
use tungsten_ir::fabric::Port;
use tungsten_sim::{Command, Header, Kind};

use super::layout::{Way, Ways};
use super::pack::{area, deltas, dictionary, packed};
use super::slot;
use crate::lines::image_of;
use crate::record::counters::{Cause, CycleCounters};
use crate::record::event_log::EventLog;
use crate::record::events::{Event, EventKind, Move};
use crate::record::heat::Heat;
use crate::record::snapshots::{Snapshots, words};

/// Totals are exact for up to this many PEs. Beyond, they are rounded to one byte each.
const EXACT: usize = 1 << 16;
/// The steps from nothing to all, where a share is rounded.
const STEPS: u64 = 120;

/// One plane for each cause and one for each link, each row by row.
pub fn totals(counters: &CycleCounters) -> Value {
    let pes = &counters.pes;
    let busiest = pes.iter().flat_map(|pe| pe.links).map(|(wavelets, _)| wavelets).max().unwrap_or(0);
    let unit = |most: u64| if pes.len() <= EXACT { 1 } else { most.div_ceil(STEPS).max(1) };
    let most = |cause: usize| pes.iter().map(|pe| pe.spent[cause]).max().unwrap_or(0);
    let cycle_units: [u64; Cause::COUNT] = std::array::from_fn(|cause| unit(most(cause)));
    let spent =
        |(cause, unit): (usize, u64)| packed(pes.iter().map(|one| (one.spent[cause] + unit / 2) / unit));
    let link_unit = unit(busiest);
    let link = |port: Port| packed(pes.iter().map(|one| one.links[port as usize].0.div_ceil(link_unit)));
    json!({
        "cycleUnits": cycle_units,
        "linkUnit": link_unit,
        "busiest": busiest,
        "spent": Value::from_iter(cycle_units.into_iter().enumerate().map(spent)),
        "links": Port::LINKS.map(link),
    })
}

/// For each block and period, the share of each cause and the load of the links; and the whole
/// layout's shares for each period.
pub fn heat(heat: &mut Heat, program: &Program, cycles: u64) -> Value {
    heat.reach(cycles);
    let periods = cycles.div_ceil(heat.period()) as usize;
    let mut members = vec![(0, 0); heat.blocks];
    for (index, at) in program.bounds.coords().enumerate() {
        let (pes, cores) = &mut members[heat.block(at)];
        *pes += 1;
        *cores += u64::from(image_of(program, index).is_some());
    }
    let all_cores = members.iter().map(|(_, cores)| cores).sum::<u64>().max(1);

    let (mut planes, mut load): ([Vec<u8>; Cause::COUNT], Vec<u8>) = Default::default();
    let mut overall = vec![[0.0; Cause::COUNT]; periods];
    for (block, &(pes, cores)) in members.iter().enumerate() {
        for (sample, overall) in heat.samples(block, cycles).zip(&mut overall) {
            let whole = (sample.cycles * cores).max(1);
            for (cause, &spent) in sample.spent.iter().enumerate() {
                planes[cause].push(((spent * STEPS + whole / 2) / whole) as u8);
                overall[cause] += spent as f64 / (sample.cycles * all_cores) as f64;
            }
            load.push((sample.hops * STEPS).div_ceil(sample.cycles * pes) as u8);
        }
    }
    let overall = overall.into_iter().map(|shares| shares.map(|share| (share * 1e4).round() / 1e4));
    json!({
        "side": heat.side,
        "columns": heat.columns,
        "period": heat.period(),
        "periods": periods,
        "steps": STEPS,
        "planes": planes.map(|plane| packed(plane.into_iter().map(u64::from))),
        "load": packed(load.into_iter().map(u64::from)),
        "overall": Value::from_iter(overall),
    })
}

/// A table for each kind of event, stored by columns. A PE is its index in `bounds`.
pub fn log(log: &EventLog, bounds: Bounds) -> Value {
    let (mut threads, mut fills, mut switches, mut moves) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for &Event { cycle, at, kind } in &log.events {
        let pe = bounds.index(at).unwrap_or(0);
        match kind {
            EventKind::Thread { thread, status, line } => threads.push((cycle, pe, (thread, status, line))),
            EventKind::Fill { buffer, wavelets } => fills.push((cycle, pe, (buffer, wavelets))),
            EventKind::Switch { color, is_input, position } => {
                switches.push((cycle, pe, (color, is_input, position)))
            }
            EventKind::Move(one) => moves.push((cycle, pe, one)),
        }
    }
    let threads = Columns::new(threads)
        .numbers("thread", |(thread, ..)| thread.0.into())
        .values("status", |(_, status, _)| status.name())
        .numbers("line", |(.., line)| line.index() as u64);
    let fills = Columns::new(fills)
        .numbers("slot", |(buffer, _)| slot(buffer).into())
        .numbers("wavelets", |(_, wavelets)| wavelets.max(0) as u64);
    let switches = Columns::new(switches)
        .numbers("color", |(color, ..)| color.0.into())
        .values("isInput", |(_, is_input, _)| is_input)
        .numbers("position", |(.., position)| position.into());
    let moves = Columns::new(moves)
        .numbers("color", |one| one.color.0.into())
        .values("port", port_name)
        .values("into", |one| one.into.map(slot))
        .values("kind", kind_name)
        .numbers("bits", |one| one.wavelet.data.into())
        .values("note", meaning);
    json!({
        "area": area(log.area),
        "start": log.window.start,
        "end": log.window.end,
        "threads": threads.json,
        "fills": fills.json,
        "switches": switches.json,
        "moves": moves.json,
    })
}

fn port_name(one: Move) -> String {
    match one.port {
        None => "from core".into(),
        Some(Port::Core) => "to core".into(),
        Some(link) => link.letter().into(),
    }
}

fn kind_name(one: Move) -> &'static str {
    match one.wavelet.kind {
        _ if one.is_header => "header",
        Kind::Raw => "raw",
        Kind::Integer => "integer",
        Kind::Float => "float",
        Kind::Pair => "pair",
        Kind::Half => "half",
        Kind::Control => "control",
        Kind::Flip => "flip",
    }
}

/// What a header or a control wavelet tells the routers.
fn meaning(one: Move) -> String {
    let header = Header(one.wavelet.data);
    match one.wavelet.command() {
        _ if one.is_header => {
            format!("to {}, then {}", header.destination(), count(header.length().into(), "wavelet"))
        }
        Command::Nothing => String::new(),
        Command::Advance => "advance".into(),
        Command::Reset => "reset".into(),
        Command::Teardown => "teardown".into(),
    }
}

/// The followed PEs' first words, and a table for each kind of change, as in [`log`].
pub fn snapshots(snapshots: &Snapshots, bounds: Bounds, ways: &mut Ways) -> Value {
    let pes: Vec<usize> = snapshots.area.coords().filter_map(|at| bounds.index(at)).collect();
    let changes = Columns::new(snapshots.changes.iter().map(|one| (one.cycle, pes[one.pe], one)).collect())
        .numbers("word", |one| one.word as u64)
        .numbers("value", |one| one.value.into());
    let rewrites = Columns::new(snapshots.rewrites.iter().map(|one| (one.cycle, pes[one.pe], one)).collect())
        .numbers("color", |one| one.color.0.into())
        .numbers("way", |one| ways.insert_full(Way::Route(one.color, one.route.clone())).0 as u64);
    let rebinds = Columns::new(snapshots.rebinds.iter().map(|one| (one.cycle, pes[one.pe], one)).collect())
        .numbers("slot", |one| slot(one.queue).into())
        .numbers("color", |one| one.color.0.into());
    json!({
        "most": snapshots.most,
        "end": snapshots.window.end,
        "strides": snapshots.strides,
        "words": packed(snapshots.first.iter().flat_map(|bytes| words(bytes)).map(u64::from)),
        "changes": changes.json,
        "rewrites": rewrites.json,
        "rebinds": rebinds.json,
    })
}

/// A table that is packed column by column. Each row has a cycle, a PE and the rest, and cycles never fall.
struct Columns<T> {
    rows: Vec<(u64, usize, T)>,
    json: Value,
}

impl<T: Copy> Columns<T> {
    fn new(rows: Vec<(u64, usize, T)>) -> Self {
        let json = json!({
            "cycle": deltas(rows.iter().map(|&(cycle, ..)| cycle)),
            "pe": packed(rows.iter().map(|&(_, pe, _)| pe as u64)),
        });
        Self { rows, json }
    }

    fn numbers(mut self, name: &str, mut cell: impl FnMut(T) -> u64) -> Self {
        self.json[name] = packed(self.rows.iter().map(|&(.., rest)| cell(rest)));
        self
    }

    fn values<V: Hash + Eq + Into<Value>>(mut self, name: &str, cell: impl Fn(T) -> V) -> Self {
        self.json[name] = dictionary(self.rows.iter().map(|&(.., rest)| cell(rest)));
        self
    }
}
