//! The protocol checker's verdicts.

mod data;
mod faults;
mod loops;
mod orders;
mod races;
mod slicing;
mod streams;

use tungsten::{Checked, Code, Design, Diagnostic, Level, Options, Verdict};

use crate::findings::crossing;
use crate::support::{codes, design};

pub fn checked(design: &Design, options: Options) -> (Verdict, Vec<Diagnostic>) {
    concluded(design.check_with(options))
}

pub fn concluded(result: tungsten::Result<Checked>) -> (Verdict, Vec<Diagnostic>) {
    match result {
        Ok(checked) => (checked.verdict, checked.diagnostics),
        Err(error) => (Verdict::Rejected, error.diagnostics().to_vec()),
    }
}

#[track_caller]
fn expect(design: &Design, verdict: Verdict, expected: &[Code]) -> Vec<Diagnostic> {
    let (given, found) = checked(design, Options::default());
    let text: Vec<String> = found.iter().map(ToString::to_string).collect();
    assert_eq!((given, codes(&found).as_slice()), (verdict, expected), "\n{}", text.join("\n"));
    found
}

#[track_caller]
fn proved(design: &Design) {
    expect(design, Verdict::Proved, &[]);
}

/// Undecided for a reason that mentions `why`, with no error that every run has.
#[track_caller]
fn undecided(design: &Design, why: &str) {
    let (verdict, found) = checked(design, Options::default());
    let note = found.last().filter(|note| note.code == Code::Undecided && note.message.contains(why));
    assert!(verdict == Verdict::Undecided && note.is_some(), "{verdict}: {found:#?}");
}

/// Undecided, with a warning of `code` whose witness makes a run go wrong. Returns that witness.
#[track_caller]
fn witnessed(design: &Design, code: Code) -> String {
    let checked = design.check().unwrap();
    let is_warned = checked.diagnostics.iter().any(|one| (one.code, one.level) == (code, Level::Warning));
    assert!(checked.verdict == Verdict::Undecided && is_warned, "{checked}");
    let witness = checked.witness.expect("a warning has a witness");
    let mut sim =
        design.load_with(witness.jitter.into_iter().fold(Options::default(), Options::jitter)).unwrap();
    sim.write_witness(&witness).unwrap();
    let ran = sim.run().map_or_else(|error| error.diagnostics().to_vec(), |report| report.diagnostics);
    assert!(codes(&ran).contains(&code), "{witness}: {ran:#?}");
    witness.to_string()
}

/// The PEs `a` and `b`. Their sockets `f` and `g` lead from `a` to `b`, and `r` leads back.
fn duo(a: &str, b: &str) -> Design {
    let layout = "let f = color() let g = color() let r = color()
        let a = name(code(tile() 'a [f:f g:g r:r]) 'a) a : paint(f [C>R]) a : paint(g [C>R]) a : paint(r [R>C])
        let b = name(code(tile() 'b [f:f g:g r:r]) 'b) b : paint(f [L>C]) b : paint(g [L>C]) b : paint(r [C>L])
        hstack(a b)";
    design(layout, &[("a.w", &format!("socket f, g, r; {a}")), ("b.w", &format!("socket f, g, r; {b}"))])
}

/// Three by two PEs with the standard collectives and messages.
fn group(kernel: &str) -> Design {
    let layout = "include \"std/collectives.paint\" include \"std/messages.paint\"
        name(messages(collectives(code(rect(0 0 3 2) 'k))) 'grid)";
    design(layout, &[("k.w", &format!("import std.collectives; import std.messages; {kernel}"))])
}

const BUSY: &str = "sp work; forall i in [0..200] work = work * 0.5 + i;";
const TAKE_FOUR: &str = "sp got[4]; forall k in [0..4] got[k] <- inp[];";

#[test]
fn the_threshold_of_a_deadlock_is_exact() {
    expect(&crossing().set("N", 64), Verdict::Proved, &[Code::ReliesOnBuffering]);
    expect(&crossing().set("N", 65), Verdict::Rejected, &[Code::Deadlock]);
}

#[test]
fn levels_change_the_verdict() {
    let (verdict, found) = checked(&crossing().set("N", 99), Options::default().allow(Code::Deadlock));
    assert_eq!((verdict, codes(&found)), (Verdict::Undecided, vec![Code::Undecided]));
    let denying = Options::default().deny(Code::ReliesOnBuffering);
    assert_eq!(checked(&crossing().set("N", 32), denying).0, Verdict::Rejected);
}

#[test]
fn the_ledger_lists_each_stream() {
    let (_, ledger) = crossing().set("N", 6).check_with_ledger(Options::default());
    insta::assert_snapshot!(ledger);
}
