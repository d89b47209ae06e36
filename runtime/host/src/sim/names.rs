//! The names of a program's variables, and what to say of one that fits none or several.

use std::collections::BTreeSet;

use tungsten_compile::program::Program;
use tungsten_findings::{it_has, listed};
use tungsten_ir::Diagnostic;
use tungsten_ir::diagnostic::closest;

use super::place::Place;
use super::refusal;

/// The full name of every variable: by region, or by kernel on PEs that are in no named region.
pub(super) fn names(program: &Program) -> BTreeSet<String> {
    let mut scopes = BTreeSet::new();
    for class in program.classes.values() {
        let Some(image) = class.image() else { continue };
        let regions = class.regions.iter().map(|&region| &program.regions[region].name.text);
        let kernel = class.regions.is_empty().then_some(&program.images[image].kernel.text);
        scopes.extend(regions.chain(kernel).map(|scope| (scope, image)));
    }
    let names = scopes.into_iter().flat_map(|(scope, image)| {
        program.images[image].symbols.iter().map(move |symbol| format!("{scope}.{}", symbol.name))
    });
    names.collect()
}

pub(super) fn ambiguous(program: &Program, name: &str, first: &Place, second: &Place) -> Diagnostic {
    let variable = name.split('.').next().unwrap_or(name);
    let meant = names(program).into_iter().filter(|full| full.rsplit('.').next() == Some(variable));
    first
        .refusal(format!("more than one kernel declares `{variable}`"))
        .label(&second.declared, "")
        .help(format!("name its region too: {}", listed(meant.map(|full| format!("`{full}`")), "or")))
}

pub(super) fn unknown(program: &Program, name: &str) -> Diagnostic {
    let names = names(program);
    let error = refusal(format!("the program has no variable `{name}`"));
    let (scope, variable) = name.rsplit_once('.').unwrap_or(("", name));
    let parts = || names.iter().filter_map(|full| full.rsplit_once('.'));
    let quoted = |full: (&str, &str)| format!("`{}.{}`", full.0, full.1);
    let siblings = || parts().filter(|(other, _)| scope.is_empty() || *other == scope);
    let meant: Vec<_> = match closest(variable, siblings().map(|(_, variable)| variable)) {
        Some(near) => siblings().filter(|(_, other)| *other == near).map(quoted).collect(),
        None => parts().filter(|(_, other)| *other == variable).map(quoted).collect(),
    };
    let meant = (!meant.is_empty()).then(|| format!("did you mean {}?", listed(meant, "or")));
    let siblings = siblings().map(|(scope, variable)| format!("{scope}.{variable}"));
    match meant.or_else(|| it_has(siblings)).or_else(|| it_has(&names)) {
        Some(help) => error.help(help),
        None => error.note("no kernel declares a variable outside a block"),
    }
}
