//! The results of a run, for people and for programs.

use std::io::{self, Write};

use serde_json::json;
use tungsten::data::{Data, Format};
use tungsten::{Axis, Coord, Result, Sim, Variable};

use super::Results;
use crate::{json, terminal};

pub(super) fn json(results: &Results) -> Result<()> {
    let report = results.report.as_ref();
    let printed = report.iter().flat_map(|report| &report.printed);
    let printed =
        printed.map(|line| json!({"cycle": line.cycle, "x": line.at.x, "y": line.at.y, "text": line.text}));
    let mut fields = json!({
        "outcome": results.outcome().map_or("rejected".into(), |outcome| outcome.to_string()),
        "cycles": report.map_or(0, |report| report.cycles),
        "tiles": report.map_or(0, |report| report.tiles),
        "hops": report.map_or(0, |report| report.hops),
        "load_seconds": report.map_or(0.0, |report| report.load_time.as_secs_f64()),
        "run_seconds": report.map_or(0.0, |report| report.run_time.as_secs_f64()),
        "diagnostics": json::diagnostics(results.diagnostics()),
    });
    if printed.clone().next().is_some() {
        fields["printed"] = printed.collect();
    }
    if let Some(standing) = &results.standing {
        fields["standing"] = json::diagnostic(standing);
    }
    if let Some(profile) = &results.profile {
        fields["profile"] = profile.to_json();
    }
    let tables = [("symbols", results.symbols.as_slice()), ("ports", &results.ports)];
    let tables = &tables[..if results.ports.is_empty() { 1 } else { 2 }];
    terminal::print(|out| json::write_report(out, &fields, tables))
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
