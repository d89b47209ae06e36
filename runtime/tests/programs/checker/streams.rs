//! Long vectors, whose wavelets pass by counting.

use tungsten::{Code, Options, Verdict};

use super::{checked, duo};
use crate::support::codes;

/// `a` sends 10,000 values, and `b` sends back `echoed` of them. The steps would not do for one wavelet at a time.
fn echo(ty: &str, order: &str, echoed: usize) -> (Verdict, Vec<Code>) {
    let a = format!(
        "{ty} x, y; {order} {{ forall i in [0..10000] f[] <- x; forall i in [0..{echoed}] y <- r[]; }}"
    );
    let b = format!("forall i in [0..{echoed}] r[] <- ({ty})f[];");
    let (verdict, found) = checked(&duo(&a, &b), Options::default().check_steps(3000));
    (verdict, codes(&found))
}

#[test]
fn a_long_vector_takes_few_steps() {
    for ty in ["sp", "xp"] {
        assert_eq!(echo(ty, "parallel", 10_000), (Verdict::Proved, vec![]), "{ty}");
    }
}

#[test]
fn counting_misses_no_wavelet_and_adds_no_room() {
    for ty in ["sp", "xp"] {
        assert_eq!(echo(ty, "parallel", 9998), (Verdict::Rejected, vec![Code::Unreceived]), "{ty}");
        assert_eq!(echo(ty, "parallel", 10_002), (Verdict::Rejected, vec![Code::Deadlock]), "{ty}");
        assert_eq!(echo(ty, "serial", 10_000), (Verdict::Rejected, vec![Code::Deadlock]), "{ty}");
    }
}
