//! Replays the transcripts that the book includes. `RECORD=1` rewrites them and their pictures.
//!
//! A page's folder holds its programs and a `transcript.txt` of scenes, each between two mdBook anchors.
//! A scene starts from a fresh copy of the folder. It may edit files, with hunks of a diff that each start
//! with `--- FILE`, and then runs commands, each a line `$ tungsten ...` above what it prints.

use std::fmt::Write;
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const PROMPT: &str = "$ tungsten ";

#[test]
fn the_tutorial_is_current() {
    replay_part("tutorial");
}

#[test]
fn the_library_is_current() {
    replay_part("library");
}

#[test]
fn the_reference_is_current() {
    replay_part("reference");
}

/// Compares every transcript and picture in one part of the book.
fn replay_part(part: &str) {
    let part = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../book/src").join(part);
    let mut files = Vec::new();
    for chapter in fs::read_dir(part).unwrap().map(|entry| entry.unwrap().path()) {
        let transcript = chapter.join("transcript.txt");
        if !transcript.exists() {
            continue;
        }
        let mut replayed = String::new();
        for scene in fs::read_to_string(&transcript).unwrap().split("ANCHOR: ").skip(1) {
            let stage = TempDir::new().unwrap();
            for name in names(&chapter).filter(|name| !name.ends_with(".svg")) {
                fs::copy(chapter.join(&name), stage.path().join(&name)).unwrap();
            }
            replayed += &replay(scene, stage.path());
            for name in names(stage.path()).filter(|name| name.ends_with(".svg")) {
                files.push((chapter.join(&name), fs::read_to_string(stage.path().join(&name)).unwrap()));
            }
        }
        files.push((transcript, replayed));
    }
    assert!(!files.is_empty());

    let mut stale = String::new();
    for (path, current) in files {
        let recorded = fs::read_to_string(&path).unwrap_or_default();
        if env::var_os("RECORD").is_some() {
            fs::write(path, current).unwrap();
        } else if recorded != current {
            let (old, new) = recorded.lines().zip(current.lines()).find(|(a, b)| a != b).unwrap_or_default();
            writeln!(stale, "{}\n-{old}\n+{new}", path.display()).unwrap();
        }
    }
    assert!(stale.is_empty(), "{stale}\nrun again with RECORD=1, and check the pages against the changes");
}

fn names(folder: &Path) -> impl Iterator<Item = String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
}

/// The scene as it reads with today's output.
fn replay(scene: &str, stage: &Path) -> String {
    let (name, body) = scene.split_once('\n').unwrap();
    let edits = &body[..body.find(PROMPT).expect("a scene runs a command")];
    for hunk in format!("\n{edits}").split("\n--- ").skip(1) {
        apply(hunk, stage);
    }
    let commands = body.lines().filter_map(|line| line.strip_prefix(PROMPT));
    let runs: String = commands.map(|line| format!("{PROMPT}{line}\n{}", run(line, stage))).collect();
    format!("ANCHOR: {name}\n{edits}{runs}ANCHOR_END: {name}\n")
}

fn apply(hunk: &str, stage: &Path) {
    let (name, lines) = hunk.split_once('\n').unwrap();
    let side = |mark: char| -> String {
        lines
            .lines()
            .filter_map(|line| line.strip_prefix([' ', mark]))
            .flat_map(|line| [line, "\n"])
            .collect()
    };
    let text = fs::read_to_string(stage.join(name)).unwrap();
    assert_eq!(text.matches(&side('-')).count(), 1, "this hunk must fit in one place:\n{hunk}");
    fs::write(stage.join(name), text.replace(&side('-'), &side('+'))).unwrap();
}

/// Both output streams as a terminal shows them, and any exit status but 0.
fn run(arguments: &str, stage: &Path) -> String {
    let (mut reader, writer) = io::pipe().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_tungsten"))
        .current_dir(stage)
        .args(arguments.split_whitespace())
        .env("NO_COLOR", "1")
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut shown = String::new();
    reader.read_to_string(&mut shown).unwrap();
    match child.wait().unwrap().code().unwrap() {
        0 => shown,
        status => format!("{shown}[exit status {status}]\n"),
    }
}
