//! What the checker computes, and what it leaves out.

use tungsten::{Code, Design, Options, Verdict};

use super::{TAKE_FOUR, checked, duo, expect, group, proved, undecided, witnessed};
use crate::support::{design, pair};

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
        "sp v[4]; xp pick[4]; forall k in [0..4] { sp one = v[pick[k] - 1]; out[] <- one; }",
        "sp v[4]; xp pick[4]; forall k in [0..4] out[] <- v[pick[k] & 3];",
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
fn host_data_in_code_that_never_runs_does_not_count() {
    proved(&pair(
        "xp param WILD = 0; xp n; if (WILD) forall k in [0..n] out[] <- 1.0; forall k in [0..4] out[] <- 1.0;",
        TAKE_FOUR,
    ));
}

#[test]
fn memory_is_followed_under_every_name() {
    let flooding =
        |fill: &str, test: &str| pair(&format!("{fill} if ({test}) forall i in [0..99] out[] <- 1;"), "");
    let cast = |ty: &str| flooding(&format!("xp t[8]; forall i in [0..8] t[({ty})i] <- 0;"), "t[5]");
    proved(&cast("u3"));
    assert_eq!(witnessed(&cast("u2"), Code::Deadlock), "t[5]@0,0=1");
    let union = "union { xp small; xp all[8]; } t; t.small <- 0;";
    proved(&flooding(union, "t.all[0]"));
    assert_eq!(witnessed(&flooding(union, "t.all[5]"), Code::Deadlock), "t.all[5]@0,0=1");
    let moved = |to: &str| {
        flooding(
            &format!("xp d; xp t[2] address(0x100); xp w[1]; t[0] = 0; w.base = {to}; w[0] = d;"),
            "t[0]",
        )
    };
    proved(&moved("0x101"));
    assert_eq!(witnessed(&moved("0x100"), Code::Deadlock), "d@0,0=1");
}

#[test]
fn flat_addressing_reaches_the_next_variable() {
    let overrunning = |store: &str| {
        let memory = "xp d; xp t[2] address(0x100); xp n[1] address(0x102);";
        let design =
            pair(&format!("{memory} n[0] = 4; {store} forall k in [0..n[0]] out[] <- 1.0;"), TAKE_FOUR);
        checked(&design, Options::default().allow(Code::OutOfBounds)).0
    };
    assert_eq!(overrunning("t[d & 1] = 1;"), Verdict::Proved);
    assert_eq!(overrunning("t[d & 3] = 1;"), Verdict::Undecided);
    assert_eq!(overrunning("forall k in [0..3] t[k] = 1;"), Verdict::Rejected);
    assert_eq!(overrunning("forall k in [0..3] t[k] = k * k / 2;"), Verdict::Rejected);
}

#[test]
fn the_host_can_change_how_floats_round() {
    let sender = "sp half = 0.5; xp more = half; forall k in [0..4 + more] out[] <- 1.0;";
    proved(&pair(sender, TAKE_FOUR));
    undecided(&pair(&format!("u16 mode address(0x7e0c); {sender}"), TAKE_FOUR), "cannot rule out");
}

#[test]
fn arrays_that_steer_nothing_take_no_room() {
    let wafer =
        design("code(rect(0 0 762 100) 'k)", &[("k.w", "xp a[24000]; forall i in [0..24000] a[i] = 1;")]);
    proved(&wafer);
}

#[test]
fn half_a_wavelet_is_found_behind_host_data() {
    let kernel = "socket post; xp urgent; if (urgent) post[] <- urgent;";
    let layout = "let b = bank(1) mp(code(tile() 'k [post:color(b)]) b)";
    expect(&design(layout, &[("k.w", kernel)]), Verdict::Rejected, &[Code::MpHalfWavelet]);
}

/// The verdict with too few steps to try the orders of two arms' elements.
fn without_orders(design: &Design) -> Verdict {
    checked(design, Options::default().check_steps(50_000)).0
}

#[test]
fn buffers_that_swap_their_addresses_stay_apart_from_the_rest() {
    let side = |to: &str, from: &str| {
        format!(
            "sp v[400], w[400], view[400]; xp rounds = 3;
            {{
                xp one = v.base, other = w.base;
                while (rounds > 0) {{
                    view.base = one;
                    parallel {{
                        forall i in [0..200] {to}[] <- view[i];
                        forall i in [0..200] view[200 + i] <- {from}[];
                    }}
                    xp old = one; one = other; other = old; rounds -= 1;
                }}
            }}"
        )
    };
    assert_eq!(without_orders(&duo(&side("f", "r"), &side("r", "f"))), Verdict::Proved);
}

#[test]
fn arms_may_share_an_array_of_floats_that_is_sent_beside_a_header() {
    let kernel = "sp v[600]; xp const own = 200 * pe_x;
        parallel {
            if (pe_x < 2) forall i in [0..200] mesh_east[] <- v[i];
            if (pe_x > 0) forall i in [0..200] v[own + i] <- mesh_east[];
        }
        send_message(v, 2, pe_x, pe_y, 0);
        receive_messages(v, 1);";
    assert_eq!(without_orders(&group(kernel)), Verdict::Proved);
}

#[test]
fn a_variable_that_the_first_statement_sets_is_no_assumption() {
    let design = pair("xp n = 9; n = 4; forall k in [0..n] out[] <- 1.0;", TAKE_FOUR);
    assert_eq!(design.check().unwrap().conclusion(), "proved");
}
