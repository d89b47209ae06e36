//! The standard library, which every loader serves under `std/`.

use std::sync::{Arc, LazyLock};

use tungsten_ir::Span;
use tungsten_std::FILES;

use super::{Text, file_text};

static TEXTS: LazyLock<Vec<Text>> =
    LazyLock::new(|| FILES.iter().map(|(path, text)| file_text(*path, text)).collect());

/// The path of every file.
pub(super) fn paths() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(path, _)| *path)
}

/// The file at `path`. The library's own files reach each other without the `std/`.
pub(super) fn load(path: &str, by: &Span) -> Option<Text> {
    let from_within = TEXTS.iter().any(|text| Arc::ptr_eq(&text.source, &by.source));
    let matches = |name: &str| name == path || from_within && name.strip_prefix("std/") == Some(path);
    TEXTS.iter().find(|text| matches(&text.source.name)).cloned()
}

/// The modules that the book tells users to import. One that another brings in comes before it.
const MODULES: [&str; 6] = ["group", "collectives", "math", "mailbox", "messages", "bsp"];

/// The module that gives a kernel a function, a constant or a parameter called `name`.
pub(crate) fn module_declaring(name: &str) -> Option<&'static str> {
    MODULES.into_iter().find(|module| declares(module, name))
}

/// The module that gives a layout a `define` called `name`.
pub(crate) fn module_defining(name: &str) -> Option<&'static str> {
    let start = format!("define {name}(");
    MODULES.into_iter().find(|module| lines(module, "paint").any(|line| line.starts_with(&start)))
}

/// This only serves a hint, so it relies on the library's formatting and does not parse it.
fn declares(module: &str, name: &str) -> bool {
    let starts_with_name =
        |text: &str| text.split(|c: char| c != '_' && !c.is_alphanumeric()).next() == Some(name);
    lines(module, "w").any(|line| {
        let line = line.trim_start_matches("inline ");
        if let Some(imported) = line.strip_prefix("import std.") {
            return declares(imported.trim_end_matches(';'), name);
        }
        let values = ["xp const ", "xp param "].into_iter().find_map(|start| line.strip_prefix(start));
        line.strip_prefix("function ").is_some_and(starts_with_name)
            || values.is_some_and(|values| values.split(", ").any(starts_with_name))
    })
}

fn lines(module: &str, extension: &str) -> impl Iterator<Item = &'static str> {
    let wanted = format!("std/{module}.{extension}");
    FILES.iter().filter(move |(path, _)| *path == wanted).flat_map(|(_, text)| text.lines())
}
