//! Bulk-synchronous messages.

use tungsten::{Code, Design, Options, Verdict};

use super::{RANDOM, finish};
use crate::support::{self, codes, diagnostics, values};

fn design((width, height): (usize, usize), wavelets: usize, kernel: &str) -> Design {
    let layout = format!(
        "include \"std/collectives.paint\"\ninclude \"std/messages.paint\"
         hflip(messages(collectives(code(rect(3 2 {width} {height}) 'member [BSP_WAVELETS:{wavelets}]))))"
    );
    support::design(&layout, &[("member.w", &format!("import std.bsp; {RANDOM}\n{kernel}"))])
}

/// The `count` of each PE, in a program that is proved and ends alike under any timing.
fn counts(size: (usize, usize), wavelets: usize, kernel: &str) -> Vec<u32> {
    let design = design(size, wavelets, kernel);
    let checked = design.check().unwrap();
    assert!(checked.verdict == Verdict::Proved && checked.diagnostics.is_empty(), "{checked}");
    let [plain, shaken] = [Options::default(), Options::default().jitter(5)].map(|options| {
        let mut sim = design.load_with(options).unwrap();
        finish(&mut sim, kernel);
        values::<u32>(&sim, "count")
    });
    assert_eq!(plain, shaken);
    plain
}

#[test]
fn handlers_that_send_are_followed_to_the_end() {
    let kernel = "typedef struct { xp depth; sp weight; hp pad; } Task; Task task; u32 count;
        task.depth = 5;
        task.weight = 1;
        if (pe_x == GROUP_WIDTH - 1 && pe_y == 0) bsp_send(task, 0, GROUP_HEIGHT - 1);
        while (bsp_receive(task)) {
            assert(task.weight * (1 << 5 - task.depth) == 1);
            count++;
            task.depth--;
            task.weight /= 2;
            if (task.depth >= 0) forall k in [0..2] bsp_send(task, below(GROUP_WIDTH), below(GROUP_HEIGHT));
        }";
    for size in [(1, 1), (1, 6), (7, 1), (4, 3)] {
        assert_eq!(counts(size, 256, kernel).iter().sum::<u32>(), 63, "{size:?}");
    }
}

#[test]
fn rounds_do_not_mix_and_may_differ_in_type() {
    let kernel = "u32 count; xp small; u64 large;
        forall round in [0..3] {
            forall k in [0..round] bsp_send(round, below(4), below(3));
            while (bsp_receive(small)) assert(small == round);
            bsp_send((u64)round << 40, 3 - pe_x, 2 - pe_y);
            while (bsp_receive(large)) { assert(large >> 40 == round); count++; }
            while (bsp_receive(large)) assert(0);
        }";
    assert_eq!(counts((4, 3), 64, kernel), [3; 12]);
}

#[test]
fn a_flood_to_one_pe_waits_its_turn_and_keeps_each_senders_order() {
    let kernel = "xp note, expected[12]; u32 count;
        forall k in [0..8] bsp_send((xp)group_rank(GRID) * 8 + k, 0, 0);
        while (bsp_receive(note)) {
            assert(note % 8 == expected[note / 8]);
            expected[note / 8]++;
            count++;
        }";
    let counts = counts((4, 3), 17, kernel);
    assert_eq!((counts.iter().sum::<u32>(), counts.iter().max()), (96, Some(&96)));
}

#[test]
fn the_order_among_senders_does_not_depend_on_timing() {
    let kernel = "xp note; u32 count;
        forall k in [0..5] bsp_send(below(100), below(4), below(3));
        while (bsp_receive(note)) count = count * 31 + note;";
    assert!(counts((4, 3), 256, kernel).iter().any(|&hash| hash > 31 * 31 * 100));
}

#[test]
fn a_long_row_offers_no_more_than_its_counts_can_add_up() {
    let kernel = "xp note; u32 count;
        if (pe_x < 2) forall k in [0..600] bsp_send(k, GROUP_WIDTH - 1 - pe_x, 0);
        while (bsp_receive(note)) { assert(note == count); count++; }";
    let mut sim = design((64, 1), 1200, kernel).load().unwrap();
    finish(&mut sim, kernel);
    assert_eq!(values::<u32>(&sim, "count").iter().sum::<u32>(), 1200);
}

#[test]
fn senseless_calls_say_what_is_wrong() {
    for (call, complaint) in [
        ("bsp_send(1, 2, 0);", "the group has no PE (2, 0)"),
        ("struct { sp v[31]; } big; bsp_send(big, 0, 0);", "at most 60 words, and this one has 62"),
        ("xp two[2]; bsp_receive(two);", "one scalar or one struct"),
        ("forall k in [0..33] bsp_send(k, 0, 0);", "the outbox is full"),
        ("bsp_send(1, 0, 0); bsp_send(1.5, 0, 0);", "messages of sizes 1 and 2"),
        ("u64 m; bsp_send(1, 0, 0); bsp_receive(m);", "messages of sizes 1 and 4"),
        (
            "u64 m; xp n; if (pe_x) { bsp_send(1, 0, 0); bsp_receive(n); } else bsp_receive(m);",
            "another size",
        ),
    ] {
        let found = diagnostics(&design((2, 2), 64, call));
        assert!(found[0].to_string().contains(complaint), "{call} gave {found:?}");
    }
}

#[test]
fn the_checker_rejects_a_pe_that_leaves_its_round_early() {
    let kernel = "xp m = 1; bsp_send(m, 1 - pe_x, pe_y); while (bsp_receive(m)) if (pe_x == 0) break;";
    let error = design((2, 2), 64, kernel).check().unwrap_err();
    assert_eq!(codes(error.diagnostics()), [Code::Unreceived, Code::Deadlock], "{error}");
}
