//! The reports of `--json`.

use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};
use tungsten::Diagnostic;
use tungsten::data::{Data, Value};

pub fn diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Json {
    diagnostics.into_iter().map(diagnostic).collect()
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let labels = diagnostic.labels.iter().map(|label| {
        let span = &label.span;
        json!({"file": span.source.name, "line": span.line(), "column": span.column(), "message": label.message})
    });
    json!({
        "code": diagnostic.code.name(),
        "level": diagnostic.level.name(),
        "message": diagnostic.message,
        "labels": labels.collect::<Json>(),
        "notes": diagnostic.notes,
        "help": diagnostic.help,
    })
}

/// Writes one line: an object of `fields` and then `tables` of named arrays, which may be too large
/// to hold as JSON values.
pub fn write_report(
    out: &mut dyn Write,
    fields: &Json,
    tables: &[(&str, &[(String, Data)])],
) -> io::Result<()> {
    let mut separator = "{";
    for (name, value) in fields.as_object().unwrap_or(&Map::new()) {
        write!(out, "{separator}{}:{value}", json!(name))?;
        separator = ",";
    }
    for (name, arrays) in tables {
        write!(out, ",{}:{{", json!(name))?;
        for (index, (name, data)) in arrays.iter().enumerate() {
            write!(out, "{}{}:", if index > 0 { "," } else { "" }, json!(name))?;
            write_array(out, data)?;
        }
        write!(out, "}}")?;
    }
    writeln!(out, "}}")
}

fn write_array(out: &mut dyn Write, data: &Data) -> io::Result<()> {
    let (dims, shape): (Vec<_>, Vec<_>) = data.axes().iter().map(|axis| (&axis.name, axis.len)).unzip();
    write!(out, r#"{{"dims":{},"shape":{},"data":["#, json!(dims), json!(shape))?;
    for (index, value) in data.values().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        match (value, value.to_f64()) {
            (Value::Integer(integer), _) => serde_json::to_writer(&mut *out, &integer)?,
            // Widened, so that a reader's doubles hold the PE's values exactly.
            (_, finite) if finite.is_finite() => serde_json::to_writer(&mut *out, &finite)?,
            (_, infinite) if infinite > 0.0 => out.write_all(br#""Infinity""#)?,
            (_, infinite) if infinite < 0.0 => out.write_all(br#""-Infinity""#)?,
            _ => out.write_all(br#""NaN""#)?,
        }
    }
    write!(out, "]}}")
}
