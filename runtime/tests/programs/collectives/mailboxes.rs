//! Irregular traffic, and the detection of its end.

use tungsten::{Design, Options};

use super::{RANDOM, finish};
use crate::support::{self, diagnostics, values};

fn design((width, height): (usize, usize), wavelets: usize, kernel: &str) -> Design {
    let layout = format!(
        "include \"std/mailbox.paint\"
         hflip(mailboxes(code(rect(3 2 {width} {height}) 'member [MAILBOX_WAVELETS:{wavelets}])))"
    );
    support::design(&layout, &[("member.w", &format!("import std.mailbox; {RANDOM}\n{kernel}"))])
}

/// The `count` of each PE, which must not depend on timing in its sum.
fn counts(size: (usize, usize), wavelets: usize, kernel: &str) -> Vec<u32> {
    let design = design(size, wavelets, kernel);
    let [plain, shaken] = [Options::default(), Options::default().jitter(5)].map(|options| {
        let mut sim = design.load_with(options).unwrap();
        finish(&mut sim, kernel);
        values::<u32>(&sim, "count")
    });
    assert_eq!(plain.iter().sum::<u32>(), shaken.iter().sum::<u32>());
    plain
}

#[test]
fn handlers_that_post_are_followed_to_the_end() {
    let kernel = "typedef struct { xp depth; sp weight; hp pad; } Task; Task task = {7, 1.0, 0}; u32 count;
        if (pe_x == GROUP_WIDTH - 1 && pe_y == 0) post(task, 0, GROUP_HEIGHT - 1);
        while (take_message(task)) {
            assert(task.weight * (1 << 7 - task.depth) == 1);
            count++;
            task.depth--;
            task.weight /= 2;
            if (task.depth >= 0) forall k in [0..2] post(task, below(GROUP_WIDTH), below(GROUP_HEIGHT));
        }";
    for size in [(1, 1), (1, 6), (7, 1), (5, 4)] {
        assert_eq!(counts(size, 1024, kernel).iter().sum::<u32>(), 255, "{size:?}");
    }
}

#[test]
fn the_listing_in_the_book_reaches_every_leaf() {
    assert_eq!(counts((4, 4), 512, include_str!("spread.w")), [8; 16]);
}

#[test]
fn rounds_do_not_mix_and_may_differ_in_type() {
    let kernel = "u32 count; xp small; u64 large;
        forall round in [0..6] {
            if (below(3) == 0 || pe_y == 0) forall k in [0..round] post(round, below(6), below(5));
            while (take_message(small)) assert(small == round);
            post((u64)round << 40, 5 - pe_x, 4 - pe_y);
            while (take_message(large)) { assert(large >> 40 == round); count++; }
            while (take_message(large)) assert(0);
        }";
    assert_eq!(counts((6, 5), 64, kernel), [6; 30]);
}

#[test]
fn a_small_mailbox_carries_a_flood_with_answers() {
    let kernel =
        "typedef struct { xp is_answer, x, y; } Note; Note note, question = {0, pe_x, pe_y}; u32 count;
        function handle() {
            if (note.is_answer) count++;
            else { note.is_answer = 1; post(note, note.x, note.y); }
        }
        forall k in [0..60] {
            post(question, 1, 2);
            while (poll_message(note)) handle();
        }
        while (take_message(note)) handle();";
    assert_eq!(counts((4, 4), 128, kernel), [60; 16]);
}

#[test]
fn long_chains_of_handlers_do_not_saturate_the_fabric() {
    let kernel = "xp left; u32 count;
        function handle() { count++; if (left > 0) post(left - 1, below(6), below(6)); }
        forall k in [0..40] {
            post(19, below(6), below(6));
            while (poll_message(left)) handle();
        }
        while (take_message(left)) handle();";
    assert_eq!(counts((6, 6), 512, kernel).iter().sum::<u32>(), 36 * 40 * 20);
}

#[test]
fn what_no_memory_could_hold_is_a_fault_and_no_hang() {
    let kernel =
        "xp m; post(m, 0, 0); while (take_message(m)) forall k in [0..2] post(m, below(2), below(2));";
    let found = diagnostics(&design((2, 2), 64, kernel));
    assert!(found[0].to_string().contains("the mailbox is full"), "{found:?}");
    assert_eq!(found[0].labels[0].span.source.name, "member.w");
}

#[test]
fn senseless_calls_say_what_is_wrong() {
    for (call, complaint) in [
        ("post(1, 2, 0);", "the group has no PE (2, 0)"),
        ("struct { sp v[31]; } big; post(big, 0, 0);", "at most 60 words, and this one has 62"),
        ("xp two[2]; post(1, 0, 0); take_message(two);", "one scalar or one struct"),
        ("u64 m; post(1, 0, 0); take_message(m);", "size 1 came, and this takes one of size 4"),
        ("xp m; post(1.5, 1, 1); take_message(m);", "size 2 came, and this takes one of size 1"),
    ] {
        let found = diagnostics(&design((2, 2), 64, call));
        assert!(found[0].to_string().contains(complaint), "{call} gave {found:?}");
    }
}

#[test]
fn the_checker_raises_no_false_alarm() {
    let checked =
        design((3, 3), 64, "xp m; post(m, pe_y, pe_x); while (take_message(m)) {}").check().unwrap();
    assert!(!checked.to_string().contains("warning"), "{checked}");
    assert!(checked.to_string().contains("`std.bsp`"), "{checked}");
}
