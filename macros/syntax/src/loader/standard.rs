//! The standard library, which every loader serves under `std/`.

use std::sync::{Arc, LazyLock};

use tungsten_ir::Span;

use super::{Text, file_text};

/// Pairs each path under `std/` with its text: that of the file of its name, or of the one after `=`.
macro_rules! files {
    (@text $path:literal) => { include_str!(concat!("../../std/", $path)) };
    (@text $path:literal $file:literal) => { files!(@text $file) };
    ($($path:literal $(= $file:literal)?,)*) => {
        &[$((concat!("std/", $path), files!(@text $path $($file)?)),)*]
    };
}

const FILES: &[(&str, &str)] = files! {
    "broadcast.paint" = "collectives.paint",
    "broadcast.w",
    "collectives.paint",
    "collectives.w",
    "gather.paint" = "collectives.paint",
    "gather.w",
    "group.paint",
    "group.w",
    "mesh.w",
    "messages.paint",
    "messages.w",
    "operators.w",
    "reduce.paint" = "collectives.paint",
    "reduce.w",
    "scan.paint" = "collectives.paint",
    "scan.w",
    "shift.paint" = "collectives.paint",
    "shift.w",
};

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
