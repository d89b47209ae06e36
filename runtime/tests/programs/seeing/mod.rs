//! Pictures, pages, profiles, traces and the debugger.

mod debugger;
mod pictures;
mod profiles;
mod recording;
mod traces;

use tungsten::view::Watch;
use tungsten::{Design, Options, Sim};

use crate::support::{design, pair};

/// Text that would end a script, a string, an attribute or a comment.
const AWKWARD: &str = r#"</script><!-- & 'a' \ ]]>"#;

const WORKER: &str = include_str!("worker.w");
const SINK: &str = include_str!("sink.w");

/// Three workers take turns on one color. The one in column 2 is late.
fn turns() -> Design {
    turns_with(SINK)
}

fn turns_with(sink: &str) -> Design {
    let files = [("worker.w", WORKER), ("sink.w", sink)];
    design(include_str!("turns.paint"), &files).set("WORKERS", 3).set("SLOW", 2)
}

/// A sender of 100 values, and a receiver that takes `taken` of them and dawdles after each.
fn crowded(taken: u32) -> Design {
    let receiver = format!(
        "sp sum = 0;\n∀i in [0, {taken}) {{\nsp v = inp[];\n∀j in [0, 8) sum <- sum * 0.5 + v / 2.0; }}"
    );
    pair("\n∀i in [0, 100) out[] <- 1.5;", &receiver)
}

/// A program with [`AWKWARD`] text in its region's name and in a line of its kernel.
fn awkward() -> Design {
    let name = AWKWARD.replace('\\', "");
    let layout = format!("let c = color() paint(name(code(tile() 'k [s:c]) \"{name}\") c [C>C])");
    design(&layout, &[("k.w", &format!("socket s; xp n; s[] <- 7; n <- s[]; // \"{AWKWARD}\""))])
}

/// Loads a program quietly, with a watch.
fn watched(design: &Design, watch: Watch) -> Sim {
    let mut sim = design.load_with(Options::default().watch(watch)).unwrap();
    sim.on_print(|_| {});
    sim
}

/// Text that the book includes.
fn anchored(text: impl std::fmt::Display) -> String {
    format!("ANCHOR: shown\n{}\nANCHOR_END: shown", text.to_string().trim_end())
}
