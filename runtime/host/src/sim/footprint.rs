//! How much of the host's memory a program will take, known before any is taken.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tungsten_compile::program::{ClassId, Program};
use tungsten_ir::{Code, Diagnostic, Span, Table};
use tungsten_sim::ranks;

/// A low estimate of the simulator's own state for one PE.
const BYTES_PER_TILE: u64 = 512;

/// High estimates of the same: for a PE, for each of its routes and queues, and for the rest of a run.
const MOST_BYTES_PER_TILE: u64 = 1024;
const MOST_BYTES_PER_BUFFER: u64 = 768;
const MOST_OTHER_BYTES: u64 = 16 << 20;

/// Programs smaller than this fit anywhere, so the host is not asked.
const ALWAYS_FITS: u64 = 256 << 20;

pub(super) struct Footprint<'a> {
    pub tiles: usize,
    bytes: u64,
    /// What a run may take beyond that.
    margin: u64,
    /// The `code(...)` whose PEs take the most: its place, their number, and the bytes of each.
    largest: Option<(&'a Span, u64, u64)>,
}

impl<'a> Footprint<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self::of_tiles(program, &program.tiles)
    }

    /// Holds the share of each of `ranks` ranks to the limit.
    pub fn shares_within(program: &'a Program, ranks: usize, chosen: Option<u64>) -> Result<(), Diagnostic> {
        let start = |y: u16| usize::from(y - program.bounds.origin.y) * usize::from(program.bounds.width);
        ranks::bands(program.bounds, ranks).into_iter().enumerate().try_for_each(|(rank, rows)| {
            let share = Self::of_tiles(program, &program.tiles[start(rows.start)..start(rows.end)]);
            share.within(chosen).map_err(|error| error.note(format!("that is rank {rank}'s share alone")))
        })
    }

    fn of_tiles(program: &'a Program, tiles: &[ClassId]) -> Self {
        let mut counts: Table<ClassId, u64> = program.classes.ids().map(|_| 0).collect();
        tiles.iter().for_each(|&class| counts[class] += 1);
        let mut footprint = Footprint { tiles: 0, bytes: 0, margin: MOST_OTHER_BYTES, largest: None };
        for (id, class) in program.classes.iter() {
            if class.code.is_some() || !class.routes.is_empty() || !class.banks.is_empty() {
                footprint.tiles += counts[id] as usize;
                footprint.bytes += counts[id] * BYTES_PER_TILE;
            }
            let image = class.image().map(|image| &program.images[image]);
            let queues = image.map_or(0, |image| image.inputs.len() + image.outputs.len());
            let banked = class.banks.iter().flat_map(|(bank, _)| bank.colors().iter()).count();
            let buffers = (class.routes.len() + banked + queues) as u64;
            footprint.margin +=
                counts[id] * (MOST_BYTES_PER_TILE - BYTES_PER_TILE + buffers * MOST_BYTES_PER_BUFFER);
            let Some(code) = &class.code else { continue };
            let each = 2 * program.images[code.image].memory.len() as u64;
            footprint.bytes += counts[id] * each;
            if footprint.largest.is_none_or(|(_, count, bytes)| count * bytes < counts[id] * each) {
                footprint.largest = Some((&code.span, counts[id], each));
            }
        }
        footprint
    }

    pub fn within(&self, chosen: Option<u64>) -> Result<(), Diagnostic> {
        let limit = chosen.or_else(|| (self.bytes > ALWAYS_FITS).then(host_memory).flatten());
        let (message, or) = match limit.filter(|&limit| self.bytes > limit) {
            Some(limit) => {
                let whose = if chosen.is_some() { "the limit is" } else { "this host has" };
                let message = format!("{} of memory, and {whose} {}", shown(self.bytes), shown(limit));
                (message, "set another limit with `--max-memory`")
            }
            None if can_reserve(self.bytes + self.margin) => return Ok(()),
            None => {
                let needed = shown(self.bytes + self.margin);
                let message = format!("up to {needed} of memory, and this process may not have that much");
                (message, "raise its limit, which `ulimit -a` shows")
            }
        };
        let mut error = Diagnostic::error(Code::Limit, format!("the program needs {message}"));
        if let Some((span, count, each)) = self.largest {
            error = error.label(span, format!("{} on each of {count} PEs", shown(each)));
        }
        Err(error.help(format!("use fewer PEs or smaller arrays, or {or}")))
    }
}

/// Whether the system grants so many more bytes, whatever limits the process has. A failed allocation in the
/// simulator would abort it. No page is touched, and the pieces keep a sparse program within what Linux allows
/// of one request.
fn can_reserve(bytes: u64) -> bool {
    const PIECE: u64 = 1 << 30;
    let reserve = |start: u64| {
        let mut piece = Vec::<u8>::new();
        piece.try_reserve_exact((bytes - start).min(PIECE) as usize).map(|()| piece)
    };
    let pieces: Result<Vec<_>, _> = (0..bytes).step_by(PIECE as usize).map(reserve).collect();
    std::hint::black_box(pieces).is_ok()
}

fn host_memory() -> Option<u64> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()))
            .ok()?;
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    (bytes > 0).then_some(bytes)
}

fn shown(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} bytes"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}
