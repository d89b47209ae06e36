//! The protocol checker's verdicts.

use tungsten::{Code, Design, Diagnostic, Level, Options, Verdict};

use crate::findings::crossing;
use crate::support::{codes, design, pair, pair_by, single};

pub fn checked(design: &Design, options: Options) -> (Verdict, Vec<Diagnostic>) {
    match design.check_with(options) {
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

#[track_caller]
fn undecided(design: &Design, why: &str) {
    let found = expect(design, Verdict::Undecided, &[Code::Undecided]);
    assert!(found[0].message.contains(why), "{}", found[0]);
}

const TAKE_FOUR: &str = "sp got[4]; forall k in [0..4] got[k] <- inp[];";

#[test]
fn the_threshold_of_a_deadlock_is_exact() {
    expect(&crossing().set("N", 64), Verdict::Proved, &[Code::ReliesOnBuffering]);
    expect(&crossing().set("N", 65), Verdict::Rejected, &[Code::Deadlock]);
}

#[test]
fn slicing_does_not_pack_values_that_travel_alone() {
    let loopback = |count: u32| {
        let kernel = format!(
            "socket s; xp a[64]; forall k in [0..{count}] s[] <- a[k] * a[k] + k / 3; forall k in [0..{count}] a[k] <- s[];"
        );
        design("let c = color() paint(code(tile() 'k [s:c]) c [C>C])", &[("k.w", &kernel)])
    };
    for count in [20, 28, 29, 40, 44, 45, 60] {
        let finishes = loopback(count).load().unwrap().run().is_ok();
        assert_eq!(checked(&loopback(count), Options::default()).0 == Verdict::Proved, finishes, "{count}");
    }
}

#[test]
fn data_that_steers_nothing_is_never_computed() {
    for sender in [
        "sp v[4]; xp pick[4]; forall k in [0..4] out[] <- v[pick[k] - 1];",
        "xp d[1]; forall k in [0..4] out[] <- (sp)(k / d[0]);",
        "sp error[1]; while (error[0] < 1.0) error[0] <- 2.0 * error[0]; forall k in [0..4] out[] <- error[0];",
        "xp ready[1]; assert(ready[0] == 1); forall k in [0..4] out[] <- 1.0;",
        "xp v[1]; function half(xp x) -> xp { return x / 2; } forall k in [0..half(8)] out[] <- (sp)half(v[0]);",
    ] {
        proved(&pair(sender, TAKE_FOUR));
    }
}

#[test]
fn what_steers_is_followed_through_calls_loops_and_memory() {
    for (sender, count) in [
        ("xp n = #; forall k in [0..n] out[] <- 1.0;", 4),
        ("xp n[3]; forall k in [0..3] n[k] <- k + #; forall k in [0..n[2]] out[] <- 1.0;", 2),
        ("xp n[2]; n[0] <- 1; n[1] <- #; forall j in [0..2] forall k in [0..n[j]] out[] <- 1.0;", 3),
        ("function set(xp to[]) { to[0] <- #; } xp n[1]; set(n); forall k in [0..n[0]] out[] <- 1.0;", 4),
        ("xp n = 0; forever { n += 1; if (n > #) break; out[] <- 1.0; }", 4),
        (
            "function put(socket s, xp n) { if (n >= #) return; s[] <- 1.0; } forall k in [0..9] put(out, k);",
            4,
        ),
        (
            "xp n; function set(xp v) { if (v > 0) { n <- v; return; } n <- 0; } set(#); forall k in [0..n] out[] <- 1.0;",
            4,
        ),
        ("xp n; lock l; parallel { { n <- #; signal l; } { wait l; forall k in [0..n] out[] <- 1.0; } }", 4),
        ("xp room[1]; xp fifo f = {.mem=room}; f[] <- #; xp n = f[]; forall k in [0..n] out[] <- 1.0;", 4),
        (
            "union w { u32 all; xp half[2]; }; union w u; u.all <- #; forall k in [0..u.half[0]] out[] <- 1.0;",
            4,
        ),
    ] {
        let sending = |count: i32| pair(&sender.replace('#', &count.to_string()), TAKE_FOUR);
        proved(&sending(count));
        expect(&sending(count - 1), Verdict::Rejected, &[Code::Deadlock]);
        expect(&sending(count + 1), Verdict::Rejected, &[Code::Unreceived]);
    }
}

#[test]
fn a_count_is_followed_through_a_socket_or_a_message() {
    let counted = "u32 n = inp[]; u32 v; forall k in [0..n] v <- inp[];";
    proved(&pair("out[] <- 2:u32; out[] <- 7:u32; out[] <- 8:u32;", counted));
    expect(
        &pair("out[] <- 3:u32; out[] <- 7:u32; out[] <- 8:u32;", counted),
        Verdict::Rejected,
        &[Code::Deadlock],
    );

    let handler = "hp kept; dispatch(inp) { take(xp n, hp v) { kept <- v; forall k in [0..n] kept <- (hp)(sp)inp[]; } }";
    proved(&pair("hp v[1]; out[] <- take(1, v[0]); out[] <- 1.0;", handler));
}

#[test]
fn an_undecided_verdict_names_the_value() {
    undecided(&pair("xp rows[1] = {4}; forall k in [0..rows[0]] out[] <- 1.0;", TAKE_FOUR), "`rows`");
    undecided(&pair("xp n[2]; n[0] <- 4; forall k in [0..n[1]] out[] <- 1.0;", TAKE_FOUR), "`n`");
    undecided(
        &pair(
            "xp n; xp row[1] address(0x7c45); if (row[0] > 0) n <- 4; forall k in [0..n] out[] <- 1.0;",
            TAKE_FOUR,
        ),
        "`n`",
    );
    undecided(&pair("u16 now[1] address(0x7b30); while (now[0] < 9) out[] <- 1.0;", TAKE_FOUR), "the timer");
    undecided(
        &pair(
            "xp n; function set(xp v) { if (v > 0) return; n <- 4; } set(1); if (n) out[] <- 1.0;",
            TAKE_FOUR,
        ),
        "`n`",
    );
    let walking = "xp n; sp v[4]; iterator w = forall a in [0..n] v[a]; forall k in [0..4] out[] <- w[];";
    undecided(&pair(walking, TAKE_FOUR), "`n`");
    undecided(&pair("u32 len; out[] <- len;", "u32 n = inp[]; if (n > 0) n <- inp[];"), "`len`");
    undecided(&pair_by("C>R", "R>C", "", TAKE_FOUR), "the host feeds");
}

#[test]
fn an_assertion_that_no_data_can_save_is_an_error() {
    let asserting = |argument: &str| {
        single(&format!("xp given; function pick(xp n) {{ assert(n < 3, n); }} pick({argument});"))
    };
    expect(&asserting("3"), Verdict::Rejected, &[Code::Assertion]);
    proved(&asserting("2"));
    proved(&asserting("given + 3"));
    proved(&pair("sp v[1]; out[] <- v[0];", "assert((sp)inp[] > 0.0);"));
}

#[test]
fn the_standard_library_is_sliced_like_any_other_code() {
    let layout = "include \"std/messages.paint\" messages(code(tile() 'k))";
    let posting = |declarations: &str| {
        let both = "parallel { send_message(given, 2, 0, 0, 0); receive_messages(taken, 1); }";
        design(layout, &[("k.w", &format!("import std.messages; {declarations} {both}"))])
    };
    undecided(&posting("sp given[2], taken[2];"), "`given`");
    proved(&posting("sp given[2], taken[2]; forall k in [0..2] given[k] <- 1.0;"));
}

#[test]
fn host_data_in_code_that_never_runs_does_not_count() {
    proved(&pair(
        "xp param WILD = 0; xp n; if (WILD) forall k in [0..n] out[] <- 1.0; forall k in [0..4] out[] <- 1.0;",
        TAKE_FOUR,
    ));
}

#[test]
fn what_holds_for_any_data_is_still_an_error() {
    let sender = "out[] <- 1.0; xp n; forall k in [0..n] out[] <- 1.0;";
    expect(&pair_by("C>R", "U>C", sender, ""), Verdict::Rejected, &[Code::DanglingRoute]);
    expect(&pair(sender, ""), Verdict::Rejected, &[Code::Unreceived]);
    undecided(&pair("out[] <- 1.0;", "xp n; sp v; forall k in [0..n] v <- inp[];"), "`n`");
}

#[test]
fn a_hang_that_depends_on_timing_is_a_warning() {
    let rivals = "sp a, b; parallel { a <- inp[]; b <- inp[]; }";
    undecided(&pair("out[] <- 1.0; out[] <- 2.0;", rivals), "receive on the color of `inp`");
    let found =
        expect(&pair("out[] <- 1.0;", rivals), Verdict::Undecided, &[Code::Deadlock, Code::Undecided]);
    assert_eq!(found[0].level, Level::Warning);

    let drain =
        "sp room[4]; sp fifo f = {.mem=room}; forall k in [0..4] f[] <- 1.0; until empty out[] <- f[];";
    undecided(&pair(drain, TAKE_FOUR), "FIFO");
    proved(&pair(
        "out[] <- 1.0; out[] <- 2.0;",
        "sp a, b; lock l; parallel { { a <- inp[]; signal l; } { wait l; b <- inp[]; } }",
    ));
}

#[test]
fn a_program_that_never_rests_runs_out_of_steps() {
    let endless = pair("forever out[] <- 1.0;", "sp v; forever v <- inp[];");
    let (verdict, found) = checked(&endless, Options::default().check_steps(10_000));
    assert!(verdict == Verdict::Undecided && found[0].message.contains("ran out of steps"));
}

#[test]
fn half_a_wavelet_is_found_behind_host_data() {
    let kernel = "socket post; xp urgent; if (urgent) post[] <- urgent;";
    let layout = "let b = bank(1) mp(code(tile() 'k [post:color(b)]) b)";
    expect(&design(layout, &[("k.w", kernel)]), Verdict::Rejected, &[Code::MpHalfWavelet]);
}

#[test]
fn levels_change_the_verdict() {
    let (verdict, found) = checked(&crossing().set("N", 99), Options::default().allow(Code::Deadlock));
    assert_eq!((verdict, codes(&found)), (Verdict::Undecided, vec![Code::Undecided]));
    let denying = Options::default().deny(Code::ReliesOnBuffering);
    assert_eq!(checked(&crossing().set("N", 32), denying).0, Verdict::Rejected);
}

#[test]
fn races_are_reported_only_where_they_are_certain() {
    let declarations =
        "xp param N = 8; xp a[N], b[N], m[2][N], x, y; lock l; function bump(xp v[]) { v[0] += 1; }";
    for (arms, races) in [
        ("x <- 1; y <- x;", true),
        ("x <- 1; x <- 2;", true),
        ("forall k in [0..N] a[k] <- k; x <- a[y];", true),
        ("forall k in [1..N] a[k] <- k; forall k in [0..N-1] b[k] <- a[k+1];", true),
        ("forall k in [0..N] m[1][k] <- k; forall k in [0..2] b[k] <- m[k][3];", true),
        ("bump(a); bump(a);", true),
        ("{ signal l; x <- 1; } { wait l; y <- x; }", true),
        ("{ x <- 1; signal l; } { wait l; y <- x; }", false),
        ("bump(a); bump(b);", false),
        ("y <- x; b[0] <- x;", false),
        ("forall k in [0..4] a[k] <- k; forall k in [4..8] a[k] <- k;", false),
        ("forall k in [0..4] a[2*k] <- k; forall k in [0..4] a[2*k+1] <- k;", false),
        ("forall k in [0..N] m[0][k] <- k; forall k in [0..N] b[k] <- m[1][k];", false),
        ("a[x] <- 1; b[0] <- a[y];", false),
        ("if (y > 0) x <- 1; if (y <= 0) x <- 2;", false),
        ("if (N == 0) x <- 1; y <- x;", false),
        ("if (N == 0) bump(a); bump(a);", false),
    ] {
        let (_, found) =
            checked(&single(&format!("{declarations} parallel {{ {arms} }}")), Options::default());
        assert_eq!(codes(&found), if races { vec![Code::DataRace] } else { vec![] }, "{arms}");
    }
}

#[test]
fn the_ledger_lists_each_stream() {
    let (_, ledger) = crossing().set("N", 6).check_with_ledger(Options::default());
    insta::assert_snapshot!(ledger);
}

#[test]
fn a_count_is_followed_through_a_message_built_by_hand() {
    let handler = "sp v; dispatch(inp) { take(xp tag, u32 n) { forall k in [0..n] v <- inp[]; } }";
    let sending = |count: u32| {
        let sender = format!("out[] <- control(0x10007); out[] <- {count}:u32; out[] <- 1.0; out[] <- 2.0;");
        pair(&sender, handler)
    };
    proved(&sending(2));
    expect(&sending(3), Verdict::Rejected, &[Code::Deadlock]);
}

#[test]
fn a_count_is_followed_through_a_queue_that_is_bound_again() {
    let layout = "let c = color(3)
        hstack(paint(code(tile() 'west [out:c]) c [C>R]) paint(code(tile() 'east [inp:color(6)]) c [L>C]))";
    let west = "socket out; out[] <- 1:u32; out[] <- 2.5;";
    let east =
        "socket inp; u16 queue address(0x7bc0) = 3; u32 n = inp[]; sp v; forall k in [0..n] v <- inp[];";
    undecided(&design(layout, &[("west.w", west), ("east.w", east)]), "rewrites routes or queues");
}

#[test]
fn a_message_that_goes_astray_is_one_error() {
    let posting = |header: u32, with_mp: &str| {
        let layout = format!(
            "let b = bank(0)
            union(mp({with_mp} b) code(tile() 'from [post:color(b)]) code(tile(2 1) 'to [post:color(b)]))"
        );
        let sender = format!("u32 socket post; post[] <- {header};");
        design(&layout, &[("from.w", &sender), ("to.w", "u32 socket post; u32 header = post[];")])
    };
    proved(&posting(0x0020_0140, "rect(0 0 3 2)"));
    expect(&posting(0x0020_0100, "rect(0 0 3 2)"), Verdict::Rejected, &[Code::MpMisdelivered]);
    let found =
        expect(&posting(0x0020_0140, "union(tile() rect(2 0 1 2))"), Verdict::Rejected, &[Code::MpGap]);
    assert!(found[0].notes.iter().any(|note| note.contains("`to` waits for values")), "{}", found[0]);
}
