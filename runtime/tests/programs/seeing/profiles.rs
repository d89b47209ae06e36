//! Cycles by cause and by line, links, and the critical path.

use tungsten::ir::fabric::Port;
use tungsten::view::{Profile, Watch};
use tungsten::{Code, Coord, Design, Direction, Options};

use super::{WORKER, anchored, crowded, turns, watched};
use crate::support::{design, pair};

fn profiled(design: &Design) -> Profile {
    let mut sim = watched(design, Watch::default().profile());
    _ = sim.run();
    sim.profile().unwrap()
}

fn columns(profile: &Profile) -> Vec<u16> {
    profile.path.legs.iter().map(|leg| leg.at.x).collect()
}

#[test]
fn the_books_example() -> tungsten::Result<()> {
    let (design, folder) = (turns(), tempfile::tempdir().unwrap());
    let (page, trace) = (folder.path().join("turns.html"), folder.path().join("turns.json"));
    // ANCHOR: watch
    let watch = Watch::default().page().profile().trace(&trace);
    let mut sim = design.load_with(Options::default().watch(watch))?;
    let result = sim.run();
    sim.save_page(&page)?; // Before `?`, so that a deadlock gets its page too.
    sim.save_trace()?;
    result?;
    let profile = sim.profile()?;
    // ANCHOR_END: watch
    assert!(page.is_file() && trace.is_file());
    insta::assert_snapshot!(anchored(profile));
    Ok(())
}

#[test]
fn the_path_leads_through_the_pe_that_kept_a_switch_closed() {
    let profile = profiled(&turns());
    assert_eq!(columns(&profile), [2, 0]);
    assert_eq!(profile.path.legs[1].after, Some((Direction::In, "rx".into())));
    let in_cores: u64 = profile.path.legs.iter().map(|leg| leg.cycles.end - leg.cycles.start).sum();
    assert_eq!((profile.path.computing, profile.path.in_fabric), (in_cores, profile.cycles - in_cores));
}

#[test]
fn switches_that_move_in_one_cycle_keep_their_own_causes() {
    let layout = "let home = color()
        let sinks = paint(code(rect(0 0 1 2) 'sink [rx:home LAST:LAST]) home [R>C])
        let workers = paint(code(rect(0 0 3 2) 'worker [tx:home SLOW:2]) home [C>L ; R>L])
        hstack(sinks workers)";
    let sink = "xp param LAST; socket rx; xp row[1] address(0x7c45); sp total = 0;
        ∀i in [0, 3) total <+- rx[];
        if (row[0] == LAST) ∀i in [0, 9) total <- total / 2.0 + 1.0;";
    for last in [0, 1] {
        let profile = profiled(&design(layout, &[("worker.w", WORKER), ("sink.w", sink)]).set("LAST", last));
        let path: Vec<_> = profile.path.legs.iter().map(|leg| leg.at).collect();
        assert_eq!(path, [Coord::new(2, last), Coord::new(0, last)]);
    }
}

#[test]
fn the_path_follows_a_value_along_a_chain() {
    let layout = "let near = color() let far = color()
        let row = code(rect(0 0 6 1) 'link [west:near])
        row : paint(far [CXL|L])
        row : paint(near [R|RXC])
        row : colorpair(near far)";
    let link = "socket west; xp x[1] address(0x7c46); sp sum = 1;
        if (x[0] < 5) { sum <+- west[]; }
        if (x[0] > 0) { west[] <- sum; }";
    assert_eq!(columns(&profiled(&design(layout, &[("link.w", link)]))), [5, 4, 3, 2, 1, 0]);
}

#[test]
fn the_path_follows_freed_room_back_to_a_slow_receiver() {
    let sender = "sp x = 1; ∀i in [0, 100) out[] <- x; ∀i in [0, 5000) x <- x * x + x / 2.0;";
    let receiver = "sp sum = 0; ∀i in [0, 100) { sp v = inp[]; ∀j in [0, 8) sum <- sum * 0.5 + v / 2.0; }";
    let profile = profiled(&pair(sender, receiver));
    assert_eq!(columns(&profile), [0, 1, 0]);
    assert_eq!(profile.path.legs[2].after, Some((Direction::Out, "out".into())));
}

#[test]
fn waits_are_charged_to_their_lines() {
    let profile = profiled(&crowded(100));
    let line = |file: &str, number| {
        let found = profile.lines.iter().find(|line| line.source.file == file && line.source.line == number);
        found.unwrap().spent
    };
    assert!(profile.spent.sending > 1000 && profile.spent.receiving > 0);
    assert_eq!(line("west.w", 2).sending, profile.spent.sending);
    assert_eq!(line("east.w", 3).receiving, profile.spent.receiving);
    assert_eq!(line("east.w", 4).total(), line("east.w", 4).computing);
    let links: Vec<_> = profile.links.iter().map(|link| (link.from, link.port, link.wavelets)).collect();
    assert_eq!(links, [(Coord::new(0, 0), Port::Right, 100)]);
}

#[test]
fn a_pe_that_never_ends_has_no_idle_cycle_at_any_pause() {
    let mut sim = watched(
        &pair("forever { out[] <- 1.0; }", "sp v = 1; while (v > 0.0) { v <- inp[] / v; }"),
        Watch::default().profile(),
    );
    for _ in 0..40 {
        sim.step(37).unwrap();
        let profile = sim.profile().unwrap();
        assert_eq!((profile.idle, profile.spent.total()), (0, 2 * sim.cycles()));
    }
}

#[test]
fn a_deadlocked_wait_lasts_to_the_end_but_a_served_dispatch_is_idle() {
    let busy = "sp x = 1; ∀i in [0, 500) x <- x * x + x / 2.0;";
    let stuck = profiled(&pair(busy, "sp v = inp[];"));
    assert!(stuck.spent.receiving + 10 > stuck.cycles && stuck.idle == 0, "{stuck}");
    let served = profiled(&pair(busy, "sp v; forever dispatch(inp) { wavelet(sp got) { v <- got; } }"));
    assert!(served.idle + 10 > served.cycles && served.spent.receiving == 0, "{served}");
}

#[test]
fn a_profile_must_be_asked_for() {
    let error = turns().load().unwrap().profile().unwrap_err();
    assert!(
        error.has(Code::HostAccess) && error.to_string().contains("Watch::default().profile()"),
        "{error}"
    );
}

#[test]
fn a_cycle_that_sends_and_receives_counts_once() {
    let layout = "let a = color() let b = color()
        hstack(paint(paint(code(tile() 'k [tx:a rx:b]) a [C>R]) b [R>C])
               paint(paint(code(tile() 'k [tx:b rx:a]) b [C>L]) a [L>C]))";
    let kernel = "socket tx, rx; sp own[500], other[500];
        parallel { ∀i in [0, 500) tx[] <- own[i]; ∀i in [0, 500) other[i] <- rx[]; }";
    let profile = profiled(&design(layout, &[("k.w", kernel)]));
    assert!(profile.cycles < 600, "the transfers overlap");
    assert_eq!((profile.spent.total(), profile.idle), (2 * profile.cycles, 0));
    assert_eq!(profile.path.computing + profile.path.in_fabric, profile.cycles);
    assert!(profile.path.legs.len() <= 2, "{:?}", profile.path.legs);
}
