//! The parts that the reports of `--json` share. Arrays and printed lines are written as they are read, since
//! they may be too large to hold as JSON values.

use std::io;

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};
use tungsten::data::{Data, Value};
use tungsten::{Diagnostic, Printed, Result};

use crate::prints::Spool;
use crate::terminal;

/// Prints `report` as one line.
pub fn print(report: &impl Serialize) -> Result<()> {
    terminal::print(|out| {
        serde_json::to_writer(&mut *out, report)?;
        writeln!(out)
    })
}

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

/// Serialises named arrays as an object.
pub fn arrays<S: Serializer>(arrays: &[(String, Data)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(arrays.iter().map(|(name, data)| {
        let (dims, shape) = data.axes().iter().map(|axis| (&*axis.name, axis.len)).unzip();
        (name, Array { dims, shape, data: Numbers(data) })
    }))
}

#[derive(Serialize)]
struct Array<'a> {
    dims: Vec<&'a str>,
    shape: Vec<usize>,
    data: Numbers<'a>,
}

struct Numbers<'a>(&'a Data);

impl Serialize for Numbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        self.0.values().try_for_each(|value| match (value, value.to_f64()) {
            (Value::Integer(integer), _) => list.serialize_element(&integer),
            // Widened, so that a reader's doubles hold the PE's values exactly.
            (_, finite) if finite.is_finite() => list.serialize_element(&finite),
            (_, f64::INFINITY) => list.serialize_element("Infinity"),
            (_, f64::NEG_INFINITY) => list.serialize_element("-Infinity"),
            _ => list.serialize_element("NaN"),
        })?;
        list.end()
    }
}

impl Serialize for Spool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        self.replay(|Printed { cycle, at, text }| {
            let line = json!({"cycle": cycle, "x": at.x, "y": at.y, "text": text});
            list.serialize_element(&line).map_err(|error| io::Error::other(error.to_string()))
        })
        .map_err(S::Error::custom)?;
        list.end()
    }
}
