//! Stepping, running until something happens, and looking at a PE.

use tungsten::debug::{Need, Until};
use tungsten::{Code, Direction, Options, Outcome};

use super::{anchored, crowded, turns};
use crate::support::{single, values};

#[test]
fn the_books_example() -> tungsten::Result<()> {
    let mut sim = turns().load()?;
    // ANCHOR: debug
    sim.step(10)?;

    let change = sim.run_until_change("sink.total")?.reached().unwrap();
    assert_eq!(change.pes, [(0, 0)]);

    sim.run_until_true(|sim| sim.pe((3, 0)).unwrap().threads().is_empty())?;
    sim.step(20)?;
    let last = sim.pe((3, 0))?;
    assert_eq!(last.switches()[0].wavelets.len(), 1); // It waits for its neighbour's switch.
    println!("{}\n{last}", sim.pe((0, 0))?);
    // ANCHOR_END: debug
    insta::assert_snapshot!(anchored(format!("{}\n{last}", sim.pe((0, 0))?)));
    Ok(())
}

#[test]
fn single_steps_end_where_one_run_does() {
    let (mut stepped, mut whole) = (crowded(100).load().unwrap(), crowded(100).load().unwrap());
    let expected = whole.run().unwrap();
    let Until::Ended(report) = stepped.run_until_true(|_| false).unwrap() else {
        panic!("nothing was sought")
    };
    assert_eq!(
        (report.outcome, report.cycles, report.hops),
        (Outcome::Finished, expected.cycles, expected.hops)
    );
    assert_eq!(values::<f32>(&stepped, "sum"), values::<f32>(&whole, "sum"));
    assert!(stepped.run_until_true(|_| true).unwrap().reached().is_none(), "no cycle is left");
}

#[test]
fn a_change_is_found_in_its_cycle_on_every_pe_that_makes_it() {
    let mut sim = turns().load().unwrap();
    let first = sim.run_until_change("worker.share").unwrap().reached().unwrap();
    assert_eq!(sim.cycles(), first.cycle + 1);
    let changed = values::<f32>(&sim, "share").into_iter().zip(1..).filter(|(share, _)| *share == 0.5);
    assert_eq!(changed.map(|(_, x)| (x, 0)).collect::<Vec<_>>(), first.pes);
    sim.reset();
    sim.step(first.cycle).unwrap();
    assert_eq!(values::<f32>(&sim, "share"), [0.0; 3]);
}

#[test]
fn a_search_ends_at_a_limit_a_deadlock_or_a_fault() {
    let mut limited = crowded(100).load_with(Options::default().cycles(50)).unwrap();
    let ended = limited.run_until_true(|_| false).unwrap();
    assert!(
        matches!(ended, Until::Ended(report) if report.outcome == Outcome::CycleLimit && report.cycles == 50)
    );
    assert!(crowded(10).load().unwrap().run_until_true(|_| false).unwrap_err().has(Code::Deadlock));
    let mut faulty = single("xp zero = 0; xp n = 1; n <- n / zero;").load().unwrap();
    assert!(faulty.run_until_change("n").unwrap_err().has(Code::DivideByZero));
    assert!(faulty.run_until_change("m").unwrap_err().has(Code::HostAccess));
    assert!(faulty.pe((1, 0)).unwrap_err().has(Code::HostAccess));
}

#[test]
fn a_stuck_sender_shows_its_thread_and_its_full_queue() {
    let mut sim = crowded(10).load().unwrap();
    sim.run().unwrap_err();
    let west = sim.pe((0, 0)).unwrap();
    let (thread, queue) = (&west.threads()[0], &west.queues()[0]);
    assert!(matches!(thread.waits_for, Some(Need::Output(_))) && thread.place.line() == 2, "{west}");
    assert_eq!((queue.direction, queue.wavelets.len(), queue.transferred), (Direction::Out, 8, 10 + 32));
    assert!(queue.wavelets.iter().all(|wavelet| f32::from_bits(wavelet.data) == 1.5));
}

#[test]
fn variables_are_shown_by_their_types() {
    let kernel = "struct point { xp x; hp w[2]; }; struct point p; u64 big = 5000000000; xp many[2][20];
        xp row[1] address(0x7c45);
        p.x <- -3; p.w[1] <- 0.5;";
    let mut sim = single(kernel).load().unwrap();
    sim.run().unwrap();
    let shown: Vec<_> = sim.pe((0, 0)).unwrap().variables().iter().map(ToString::to_string).collect();
    let zeros = |count| vec!["0"; count].join(", ");
    let many = format!("many: xp[2][20] = [[{}], [{}, ...]]", zeros(20), zeros(12));
    assert_eq!(
        shown,
        ["p: { x, w } = {x: -3, w: [0.0, 0.5]}", "big: u64 = 5000000000", &many, "row: xp[1] = [0]"]
    );
}
