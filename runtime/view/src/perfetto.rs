//! A timeline in the Trace Event format, which Perfetto opens. A cycle is shown as a microsecond.
//!
//! Each PE is a process. Its threads, its links and each color into its core are tracks of slices, and
//! its buffers and switches are counters.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tungsten_compile::bytecode::ThreadId;
use tungsten_compile::program::Program;
use tungsten_findings::who;
use tungsten_ir::Table;
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_sim::state::Buffer;

use super::lines::{LineId, Lines, file_name, sockets};
use super::record::events::{Event, EventKind, Move, ThreadStatus};
use super::routes::label;

/// A row of slices in a PE.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Track {
    Thread(ThreadId),
    Link(Port),
    /// Several colors can reach a core in one cycle, and a track's slices must not overlap.
    Ramp(Color),
}

/// A slice whose end is not yet known.
#[derive(Clone, Copy)]
enum Open {
    Thread(ThreadStatus, LineId),
    /// Wavelets of one color in consecutive cycles.
    Burst(Color, u64),
}

/// A trace that is being recorded.
pub struct Timeline {
    path: PathBuf,
    writer: EventWriter,
    /// Holds the events so far, until they are saved. The first error ends the writing.
    spool: io::Result<BufWriter<File>>,
    pes: HashSet<Coord>,
    open: BTreeMap<(Coord, Track), (u64, Open)>,
    last_cycle: u64,
}

impl Timeline {
    pub(crate) fn new(path: &Path, program: &Arc<Program>, lines: &Lines, last_cycle: u64) -> Self {
        // The system's temporary folder may be in memory, so it is only for devices and pipes.
        let spool = std::path::absolute(path).and_then(|path| match path.parent() {
            Some(folder) if path.is_file() || !path.exists() => tempfile::tempfile_in(folder),
            _ => tempfile::tempfile(),
        });
        let (writer, spool) = (EventWriter::new(program, lines), spool.map(BufWriter::new));
        Self { path: path.into(), writer, spool, pes: HashSet::new(), open: BTreeMap::new(), last_cycle }
    }

    pub(crate) fn push(&mut self, event: Event) {
        if let Err(error) = self.write(event) {
            self.spool = Err(error);
        }
    }

    fn write(&mut self, Event { cycle, at, kind }: Event) -> io::Result<()> {
        let (Ok(out), writer) = (&mut self.spool, &self.writer) else { return Ok(()) };
        if self.pes.insert(at) {
            writer.process(out, at)?;
        }
        let (track, slice) = match kind {
            EventKind::Thread { thread, status, line } => (Track::Thread(thread), Open::Thread(status, line)),
            EventKind::Move(Move { color, port: Some(port), .. }) => (
                if port == Port::Core { Track::Ramp(color) } else { Track::Link(port) },
                Open::Burst(color, 1),
            ),
            EventKind::Move(Move { port: None, .. }) => return Ok(()),
            EventKind::Fill { buffer, wavelets } => {
                return writer.counter(out, cycle, at, &writer.buffer(at, buffer), wavelets);
            }
            EventKind::Switch { color, is_input, position } => {
                let side = if is_input { "input" } else { "output" };
                let name = format!("{side} switch of {}", writer.color(color));
                return writer.counter(out, cycle, at, &name, position.into());
            }
        };
        match (self.open.get_mut(&(at, track)), slice) {
            (Some((start, Open::Burst(color, wavelets))), Open::Burst(next, _))
                if *color == next && *start + *wavelets >= cycle =>
            {
                *wavelets = cycle + 1 - *start;
                Ok(())
            }
            (Some(open), _) => writer.slice(out, (at, track), std::mem::replace(open, (cycle, slice)), cycle),
            (None, _) => {
                self.open.insert((at, track), (cycle, slice));
                writer.track(out, at, track)
            }
        }
    }

    /// The file that the trace is meant for.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the whole trace, as if the run ended at `now`. Recording goes on.
    pub fn save(&mut self, now: u64, out: &mut dyn Write) -> io::Result<()> {
        let spool = self.spool.as_mut().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        write!(out, r#"{{"otherData":{{"time":"one microsecond stands for one cycle"}},"traceEvents":["#)?;
        spool.flush()?;
        // Every event follows a comma, which the first must lose.
        let copied = spool.seek(SeekFrom::Start(1)).and_then(|_| io::copy(spool.get_mut(), out));
        spool.seek(SeekFrom::End(0)).and(copied)?;
        for (&track, &open) in &self.open {
            self.writer.slice(out, track, open, now.min(self.last_cycle))?;
        }
        writeln!(out, "\n]}}")
    }
}

/// Writes events, each after a comma.
struct EventWriter {
    program: Arc<Program>,
    /// For each line, in JSON: its text, and its place.
    lines: Table<LineId, (String, String)>,
}

fn event(out: &mut dyn Write, fields: fmt::Arguments) -> io::Result<()> {
    write!(out, ",\n{{{fields}}}")
}

fn quoted(text: impl Into<Value>) -> String {
    text.into().to_string()
}

impl EventWriter {
    fn new(program: &Arc<Program>, lines: &Lines) -> Self {
        let line = |id| {
            let (file, number) = lines.place(id);
            (quoted(lines.text(id)), quoted(format!("{}:{number}", file_name(file))))
        };
        Self { program: Arc::clone(program), lines: lines.lines.ids().map(line).collect() }
    }

    fn pid(&self, at: Coord) -> usize {
        self.program.bounds.index(at).map_or(0, |index| index + 1)
    }

    /// Perfetto wants no two processes to share a thread's number.
    fn ids(&self, at: Coord, track: Track) -> String {
        let threads = usize::from(ThreadId::LIMIT);
        let row = match track {
            Track::Thread(thread) => thread.0.into(),
            Track::Link(port) => threads + port as usize,
            Track::Ramp(color) => threads + Port::ALL.len() + usize::from(color.0),
        };
        let tid = self.program.tiles.len() + self.pid(at) * (threads + Port::ALL.len() + Color::COUNT) + row;
        format!(r#""pid":{},"tid":{tid}"#, self.pid(at))
    }

    fn color(&self, color: Color) -> String {
        label(&self.program, color)
    }

    fn buffer(&self, at: Coord, buffer: Buffer) -> String {
        let (kind, queue) = match buffer {
            Buffer::Router(color) | Buffer::Host(_, color) => {
                return format!("router buffer of {}", self.color(color));
            }
            Buffer::Input(queue) => ("input", queue),
            Buffer::Output(queue) => ("output", queue),
        };
        format!("{kind} queue {} ({})", queue.0, sockets(&self.program, at, buffer))
    }

    fn process(&self, out: &mut dyn Write, at: Coord) -> io::Result<()> {
        let (pid, name) = (self.pid(at), quoted(who(&self.program, at)));
        event(out, format_args!(r#""ph":"M","name":"process_name","pid":{pid},"args":{{"name":{name}}}"#))
    }

    fn track(&self, out: &mut dyn Write, at: Coord, track: Track) -> io::Result<()> {
        let name = match track {
            Track::Thread(ThreadId(0)) => "main thread".into(),
            Track::Thread(thread) => format!("thread {}", thread.0),
            Track::Ramp(color) => format!("{} to the core", self.color(color)),
            Track::Link(port) => format!("link {}", port.letter()),
        };
        let (ids, name) = (self.ids(at, track), quoted(name));
        event(out, format_args!(r#""ph":"M","name":"thread_name",{ids},"args":{{"name":{name}}}"#))
    }

    fn counter(&self, out: &mut dyn Write, cycle: u64, at: Coord, name: &str, value: i32) -> io::Result<()> {
        let (pid, name, args) = (self.pid(at), quoted(name), format_args!(r#"{{"value":{value}}}"#));
        event(out, format_args!(r#""ph":"C","name":{name},"pid":{pid},"ts":{cycle},"args":{args}"#))
    }

    fn slice(
        &self,
        out: &mut dyn Write,
        row: (Coord, Track),
        (start, open): (u64, Open),
        end: u64,
    ) -> io::Result<()> {
        let (name, category, cycles, args) = match open {
            Open::Burst(color, wavelets) => {
                (quoted(self.color(color)), "wavelets", wavelets, format!(r#""color":{}"#, color.0))
            }
            Open::Thread(status, line) => {
                let (text, place) = &self.lines[line];
                let (name, category) = match status {
                    ThreadStatus::Running => (text.clone(), "computing"),
                    ThreadStatus::Sending => (quoted("waiting to send"), "sending"),
                    ThreadStatus::Receiving => (quoted("waiting to receive"), "receiving"),
                    ThreadStatus::Blocked => (quoted("waiting for another thread"), "blocked"),
                    ThreadStatus::Ready => (quoted("waiting for the core"), "ready"),
                    ThreadStatus::Ended => return Ok(()),
                };
                (name, category, end.saturating_sub(start), format!(r#""line":{place},"source":{text}"#))
            }
        };
        if cycles == 0 {
            return Ok(());
        }
        let place = format_args!(r#"{},"ts":{start},"dur":{cycles}"#, self.ids(row.0, row.1));
        event(out, format_args!(r#""ph":"X","name":{name},"cat":"{category}",{place},"args":{{{args}}}"#))
    }
}
