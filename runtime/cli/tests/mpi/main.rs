//! `mpirun tungsten run` on local ranks gives what one process gives. It needs Open MPI.

#[path = "../command/scratch.rs"]
mod scratch;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use scratch::Scratch;
use serde_json::Value;

const TUNGSTEN: &str = env!("CARGO_BIN_EXE_tungsten");
/// Shared memory and the loopback interface only, on however few cores.
const LOCAL: &str = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --oversubscribe --quiet";
const COLUMNS: &str = "run columns.paint --set W=2 --set H=5 --set N=3";

fn programs() -> Scratch {
    let counting = |len: u32| (0..len).map(|n| format!("{n}\n")).collect::<String>();
    Scratch::with(&[
        ("columns.paint", include_str!("programs/columns.paint")),
        ("add.w", include_str!("programs/add.w")),
        ("through.paint", include_str!("programs/through.paint")),
        ("negate.w", include_str!("programs/negate.w")),
        ("3.txt", &counting(3)),
        ("20.txt", &counting(20)),
        ("30.txt", &counting(30)),
        ("fourth.txt", "0 0  0 0  0 0  0 1  0 0"),
        ("but-last.txt", "1 1  1 1  1 1  1 1  1 0"),
    ])
}

fn folder(scratch: &Scratch) -> PathBuf {
    scratch.command("").get_current_dir().unwrap().into()
}

fn mpirun(scratch: &Scratch) -> Command {
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    let mut command = Command::new("mpirun");
    command.current_dir(folder(scratch)).env("NO_COLOR", "1").stdin(Stdio::null());
    command.args(LOCAL.split(' ')).args(is_root.then_some("--allow-run-as-root"));
    command
}

fn on_ranks(scratch: &Scratch, ranks: usize, arguments: &str) -> Output {
    let mut command = mpirun(scratch);
    command.args(["-n", &ranks.to_string(), TUNGSTEN]).args(arguments.split_whitespace()).output().unwrap()
}

fn report(output: &Output) -> (i32, Value) {
    let parsed = serde_json::from_slice(&output.stdout);
    (output.status.code().unwrap(), parsed.unwrap_or_else(|_| panic!("{output:?}")))
}

fn untimed((status, mut report): (i32, Value)) -> (i32, Value) {
    report.as_object_mut().unwrap().retain(|field, _| !field.ends_with("_seconds"));
    (status, report)
}

#[test]
fn reports_and_files_equal_those_of_one_process() {
    let columns = |more| format!("{COLUMNS} --print sum --print row --save sum=out.txt {more}");
    let structs = "--load own=30.txt --load pair.high=20.txt --print pair --print pair.low --threads 2";
    for (arguments, outcome) in [
        (columns(structs), "finished"),
        (columns("--load silent=fourth.txt"), "deadlock"),
        (columns("--load divisor=but-last.txt"), "fault"),
        (columns("--load spins=fourth.txt --cycles 5000 --jitter 3"), "cycle-limit"),
        (columns("--load own=3.txt"), "rejected"),
        (columns("--set H=2 --set N=20000 --set W=1"), "rejected"),
        (columns("--set H=1"), "finished"),
        (columns("--schedule lockstep"), "finished"),
        (columns("--profile"), "finished"),
        ("run through.paint --feed inp=3.txt --collect out=out.txt".into(), "finished"),
    ] {
        let scratch = programs();
        let expected = untimed(scratch.json(&arguments));
        assert_eq!(expected.1["outcome"], outcome, "{arguments}: {}", expected.1);
        for ranks in [2, 3] {
            let apart = programs();
            let found = untimed(report(&on_ranks(&apart, ranks, &format!("{arguments} --json"))));
            assert_eq!(found, expected, "{arguments} on {ranks} ranks");
            assert_eq!(apart.read("out.txt"), scratch.read("out.txt"), "{arguments} on {ranks} ranks");
        }
    }
}

#[test]
fn a_deadlock_is_told_once_and_in_the_same_words() {
    let (scratch, arguments) = (programs(), format!("{COLUMNS} --load silent=fourth.txt"));
    let (alone, spread) = (scratch.run(&arguments), on_ranks(&scratch, 3, &arguments));
    assert_eq!((alone.status, spread.status.code()), (3, Some(3)));
    let [stdout, stderr] = [spread.stdout, spread.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!((stdout, stderr), (alone.stdout, alone.stderr));
}

#[test]
fn ranks_hold_a_program_that_is_too_large_for_one() {
    let scratch = programs();
    let arguments = "run columns.paint --set W=20 --set H=12 --set N=10000 --cycles 1 --max-memory 6";
    assert_eq!(scratch.json(arguments).1["diagnostics"][0]["code"], "limit");

    // Each rank's share takes several messages.
    let values: Vec<u8> = (0..20 * 12 * 10000 * 2).map(|byte: u32| (byte % 251) as u8).collect();
    fs::write(folder(&scratch).join("in.bin"), &values).unwrap();
    let output = on_ranks(&scratch, 2, &format!("{arguments} --load own=in.bin --save own=out.bin --json"));
    assert_eq!(report(&output).1["outcome"], "cycle-limit");
    assert!(fs::read(folder(&scratch).join("out.bin")).unwrap() == values);
}

#[test]
fn ranks_with_different_programs_are_refused() {
    let scratch = programs();
    for (second, complaint) in [
        (format!("{COLUMNS} --set N=4"), "rank 1 has a different program"),
        ("run absent.paint".into(), "rank 1 could not load the program"),
    ] {
        let mut command = mpirun(&scratch);
        command.args(["-n", "1", TUNGSTEN]).args(COLUMNS.split(' ')).arg("--json");
        command.args([":", "-n", "1", TUNGSTEN]).args(second.split(' '));
        let (status, report) = report(&command.output().unwrap());
        let message = report["diagnostics"][0]["message"].as_str().unwrap();
        assert!(status == 1 && message.starts_with(complaint), "{report}");
    }
}

#[test]
fn a_rank_that_dies_ends_the_job_and_changes_no_file() {
    let scratch = programs();
    fs::write(folder(&scratch).join("out.txt"), "earlier").unwrap();
    let files = || fs::read_dir(folder(&scratch)).unwrap().count();
    let before = files();

    let arguments = format!("{COLUMNS} --load spins=fourth.txt --save sum=out.txt --save own=new.txt");
    let note_last_pid = r#"[ "$OMPI_COMM_WORLD_RANK" = 2 ] && echo $$ > pid; exec "$0" "$@""#;
    let mut command = mpirun(&scratch);
    command.args(["-n", "3", "sh", "-c", note_last_pid, TUNGSTEN]).args(arguments.split(' '));
    let mut job = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(job.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("row 0 has 0"), "the run is under way");

    let kill = format!("kill -KILL {}", scratch.read("pid").unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(lines.all(|line| line.starts_with("[cycle ")), "there is no report");
    assert!(!job.wait().unwrap().success());
    assert_eq!((scratch.read("out.txt").unwrap().as_str(), files()), ("earlier", before + 1));
}
