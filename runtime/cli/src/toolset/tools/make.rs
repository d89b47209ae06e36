//! What `test.mk` calls: runs make once for each row of `test.rc`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use tungsten::Result;

use super::arguments::Arguments;
use crate::terminal::{self, Status};
use crate::toolset::events;
use crate::toolset::rows::{self, Row, RowResult};
use crate::toolset::{file_error, io_error};

const LOG: &str = "make-log";
const EVENTS: &str = ".row-events";
/// How many of the log's last lines a failed row shows.
const SHOWN_LINES: usize = 20;

pub fn rows(args: &Arguments) -> Result<Status> {
    if args.has("cleanup") {
        let entries = fs::read_dir(".").map_err(|cause| io_error("read", Path::new("."), &cause))?.flatten();
        let mut folders = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("test-"));
        return folders.try_for_each(|entry| clear(&entry.path())).map(|()| Status::Success);
    }
    let makefile = args.path("makefile")?;
    let folder = makefile.parent().unwrap_or(makefile);
    if args.has("variables") {
        // A goal that needs the rows reports what is wrong with them; `make clean` must not.
        let rows = args.get("test").and_then(|labels| rows::select(folder, labels).ok()).unwrap_or_default();
        return if let [row] = rows.as_slice() { print_variables(row) } else { Ok(Status::Success) };
    }
    let mut rows = rows::select(folder, &env::var("TUNGSTEN_TEST").unwrap_or_default())?;
    let overridden = env::var("TUNGSTEN_OVERRIDDEN").unwrap_or_default();
    for (name, value) in rows.iter_mut().flat_map(|row| &mut row.variables) {
        if overridden.split_whitespace().any(|given| given == name) {
            *value = env::var(name).unwrap_or_default();
        }
    }
    rows::run_all(folder, &rows, |row| run(args.get("make").unwrap_or("make"), makefile, row))
}

/// One word for each variable, as make's `eval` reads it.
fn print_variables(row: &Row) -> Result<Status> {
    let escaped = |value: &str| value.replace(char::is_whitespace, "$(test.space)").replace('#', "\\#");
    terminal::answer(|out| {
        row.variables.iter().try_for_each(|(name, value)| writeln!(out, "{name}={}", escaped(value)))
    })
}

/// Removes `folder` if an earlier run made it, which its log shows.
fn clear(folder: &Path) -> Result<()> {
    if folder.join(LOG).is_file() && !folder.is_symlink() {
        fs::remove_dir_all(folder).map_err(|cause| io_error("remove", folder, &cause))?;
    }
    Ok(())
}

/// The row's folder starts empty, so nothing that an earlier version built can make it pass.
fn run(make: &str, makefile: &Path, row: &Row) -> Result<RowResult> {
    let folder = makefile.with_file_name(format!("test-{}", row.name));
    clear(&folder)?;
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let error =
            file_error(format!("`{}` holds files that no run of the row left there", folder.display()));
        return Err(error.help("move them, or give the row another label").into());
    }
    let path = folder.join(LOG);
    let logs = fs::create_dir_all(&folder)
        .and_then(|()| File::create(&path))
        .and_then(|log| Ok((log.try_clone()?, log)));
    let (output, errors) = logs.map_err(|cause| io_error("create", &path, &cause))?;
    let events = folder.join(EVENTS);
    let events = std::path::absolute(&events).map_err(|cause| io_error("use", &events, &cause))?;
    let status = Command::new(make)
        .current_dir(&folder)
        .env("TUNGSTEN_ROW", &row.name)
        .env(events::VARIABLE, &events)
        .arg("-f")
        .arg(PathBuf::from("..").join(makefile.file_name().unwrap_or_default()))
        .args(["-j1", "-I..", "--no-print-directory", "VPATH=..", "SHELL=bash"])
        .arg(format!("TEST={}", row.name))
        .args(row.variables.iter().map(|(name, value)| format!("{name}={value}")))
        .arg("test")
        .stdin(Stdio::null())
        .stdout(output)
        .stderr(errors)
        .status()
        .map_err(|cause: io::Error| io_error("run", Path::new(make), &cause))?;
    let events = events::read(&events);
    if status.success() && !events::has_unchecked_hang(&events) {
        return Ok(RowResult { status: Status::Success, events });
    }
    let log = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
    let lines: Vec<&str> = log.lines().collect();
    let ending = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n  ");
    // There is nowhere left to report a failure to.
    _ = writeln!(io::stderr(), "`{}` ends with:\n  {ending}", path.display());
    if status.success() {
        _ = writeln!(io::stderr(), "the run hung, and nothing read its core afterwards");
    }
    Ok(RowResult { status: Status::Failure, events })
}
