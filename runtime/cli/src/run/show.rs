//! The results of a run, for people and for programs.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value as Json;
use tungsten::data::{Data, Format};
use tungsten::view::Profile;
use tungsten::{Axis, Coord, Report, Result, Sim, Variable};

use super::Results;
use crate::prints::Spool;
use crate::{json, terminal};

#[derive(Serialize)]
struct JsonReport<'a> {
    outcome: String,
    cycles: u64,
    tiles: usize,
    hops: u64,
    load_seconds: f64,
    run_seconds: f64,
    diagnostics: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    printed: Option<&'a Spool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standing: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Json>,
    #[serde(serialize_with = "json::arrays")]
    symbols: &'a [(String, Data)],
    #[serde(serialize_with = "json::arrays", skip_serializing_if = "<[_]>::is_empty")]
    ports: &'a [(String, Data)],
}

pub(super) fn json(results: &Results) -> Result<()> {
    let nothing = Report::default();
    let report = results.report.as_ref().unwrap_or(&nothing);
    json::print(&JsonReport {
        outcome: results.outcome().map_or("rejected".into(), |outcome| outcome.to_string()),
        cycles: report.cycles,
        tiles: report.tiles,
        hops: report.hops,
        load_seconds: report.load_time.as_secs_f64(),
        run_seconds: report.run_time.as_secs_f64(),
        diagnostics: json::diagnostics(results.diagnostics()),
        printed: (report.print_count > 0).then_some(&results.printed),
        standing: results.standing.as_ref().map(json::diagnostic),
        profile: results.profile.as_ref().map(Profile::to_json),
        symbols: &results.symbols,
        ports: &results.ports,
    })
}

pub(super) fn text(results: &Results, sim: Option<&Sim>) -> Result<()> {
    terminal::complain(results.diagnostics().chain(&results.standing));
    let (Some(report), Some(sim)) = (&results.report, sim) else { return Ok(()) };
    let variables = results.symbols.iter().map(|(name, _)| sim.variable(name)).collect::<Result<Vec<_>>>()?;
    terminal::print(|out| {
        for ((name, data), variable) in results.symbols.iter().zip(&variables) {
            heading(out, name, data)?;
            by_tile(out, variable, data)?;
        }
        for (name, data) in &results.ports {
            heading(out, name, data)?;
            data.write(Format::Text(' '), out)?;
        }
        results.profile.iter().try_for_each(|profile| writeln!(out, "{profile}"))?;
        writeln!(out, "{}", report.summary())
    })
}

fn heading(out: &mut dyn Write, name: &str, data: &Data) -> io::Result<()> {
    writeln!(out, "{name}: {} {}", data.ty(), Axis::list(data.axes()))
}

/// A map of the region if each PE holds one value, and otherwise a line for each PE.
fn by_tile(out: &mut dyn Write, variable: &Variable, data: &Data) -> io::Result<()> {
    let (rows, columns) = (variable.rows(), variable.columns());
    let mut values = data.values();
    let each = values.len() / (rows.len() * columns.len());
    if each == 1 {
        let width = data.values().map(|value| value.to_string().len()).max().unwrap_or(0);
        return rows.iter().try_for_each(|_| {
            write!(out, " ")?;
            values.by_ref().take(columns.len()).try_for_each(|value| write!(out, " {value:>width$}"))?;
            writeln!(out)
        });
    }
    for at in rows.iter().flat_map(|&y| columns.iter().map(move |&x| Coord { x, y })) {
        write!(out, "  {at}:")?;
        values.by_ref().take(each).try_for_each(|value| write!(out, " {value}"))?;
        writeln!(out)?;
    }
    Ok(())
}
