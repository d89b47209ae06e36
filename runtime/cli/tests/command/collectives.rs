//! `tungsten collectives`

use crate::scratch::Scratch;

/// Each row's name, with its cycles and lower bound unless it was left out.
fn table(arguments: &str) -> Vec<(String, Option<(u64, u64)>)> {
    let ran = Scratch::with(&[]).run(&format!("collectives {arguments}"));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    let rows = ran.stdout.lines().skip(3).map(|line| {
        let (name, cell) = line.split_at(16);
        let number = |text: &str| text.trim().parse().unwrap();
        (name.trim().to_owned(), cell.split_once('/').map(|(cycles, least)| (number(cycles), number(least))))
    });
    rows.collect()
}

#[test]
fn no_collective_beats_its_lower_bound() {
    let rows = table("--width 5 --height 3 --lengths 40");
    assert!(rows.iter().all(|(_, cell)| cell.is_some_and(|(cycles, least)| cycles >= least)), "{rows:?}");
    let least = |name: &str| rows.iter().find(|row| row.0 == name).unwrap().1.unwrap().1;
    assert_eq!([least("barrier"), least("reduce"), least("gather")], [2 * 6 + 1, 2 * 6 + 40, 14 * 40]);
}

#[test]
fn what_the_machine_cannot_run_is_left_out() {
    let rows = table("--width 3 --height 1 --lengths 3072 --arch wse2");
    let left_out: Vec<&str> = rows.iter().filter(|row| row.1.is_none()).map(|row| row.0.as_str()).collect();
    assert_eq!(left_out, ["gather", "allgather", "scatter", "send_message"]);
    assert_eq!(Scratch::with(&[]).run("collectives --width 0").status, 2);
}
