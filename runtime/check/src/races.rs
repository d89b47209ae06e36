//! `data-race`: one arm writes what another touches, with no lock between them.

use std::collections::HashSet;

use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Code, Diagnostic};

use crate::footprint::{Conflict, Shared};

/// One warning for each variable and each place that writes it.
pub(crate) fn report(kernel: &Kernel, conflicts: &[Conflict]) -> Vec<Diagnostic> {
    let mut reported = HashSet::new();
    let races = conflicts.iter().filter(|conflict| conflict.is_certain).filter_map(|conflict| {
        let [write, other] = &conflict.uses;
        let Shared::Variable(var, _) = write.what else { return None };
        if !reported.insert((var, write.span)) {
            return None;
        }
        let name = &kernel.vars[var].name.text;
        let (headline, label) = match other.changes {
            true => (format!("two arms write `{name}` at the same time"), "and another writes it here"),
            false => (
                format!("one arm writes `{name}` while another reads it"),
                "another reads it, before or after",
            ),
        };
        let warning = match write.span == other.span {
            true => Diagnostic::warning(Code::DataRace, headline).label(write.span, "both arms get here"),
            false => Diagnostic::warning(Code::DataRace, headline)
                .label(write.span, "one arm writes it")
                .label(other.span, label),
        };
        Some(
            warning
                .help("order them with a lock's `signal` and `wait`, or move one after the `parallel` block"),
        )
    });
    races.collect()
}
