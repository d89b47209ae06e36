//! The sources of the standard library, which programs reach as `import std.NAME;` and
//! `include "std/NAME.paint"`.

/// Pairs each path under `std/` with its text: that of the file of its name, or of the one after `=`.
macro_rules! files {
    (@text $path:literal) => { include_str!($path) };
    (@text $path:literal $file:literal) => { files!(@text $file) };
    ($($path:literal $(= $file:literal)?,)*) => {
        &[$((concat!("std/", $path), files!(@text $path $($file)?)),)*]
    };
}

/// The path and the text of every file.
pub const FILES: &[(&str, &str)] = files! {
    "broadcast.paint" = "collectives.paint",
    "broadcast.w",
    "bsp.w",
    "collectives.paint",
    "collectives.w",
    "exponential.w",
    "floats.w",
    "gather.paint" = "collectives.paint",
    "gather.w",
    "group.paint",
    "group.w",
    "halo.paint" = "collectives.paint",
    "halo.w",
    "length.w",
    "mailbox.paint",
    "mailbox.w",
    "math.w",
    "mesh.w",
    "messages.paint",
    "messages.w",
    "operators.w",
    "reduce.paint" = "collectives.paint",
    "reduce.w",
    "roots.w",
    "scan.paint" = "collectives.paint",
    "scan.w",
    "shift.paint" = "collectives.paint",
    "shift.w",
    "snake.w",
    "step.w",
    "trigonometric.w",
};
