//! `tungsten collectives`

use clap::value_parser;
use tungsten::{Arch, Design, Options, Result};

use crate::terminal::{self, Status};

/// Run each collective of the standard library, and print its cycles beside its lower bound
#[derive(clap::Args)]
pub struct Args {
    /// Columns of PEs
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..=4096))]
    width: u16,

    /// Rows of PEs
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..=4096))]
    height: u16,

    /// The `sp` values on each PE; one column of results for each
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_values_t = [1, 32, 1024])]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_LENGTH))]
    lengths: Vec<u16>,

    /// The machine: wse3 (also sdr) or wse2 (also fyn)
    #[arg(long, default_value_t)]
    arch: Arch,
}

/// Three arrays of this many `sp` fit in a PE.
const MAX_LENGTH: i64 = 3072;

/// What no algorithm can beat. A hop takes its time, and a core takes in one wavelet a cycle.
#[derive(Clone, Copy)]
enum Bound {
    /// A signal crosses the group.
    Signal,
    /// An array crosses the group.
    Across,
    /// An array moves one PE along a row.
    Neighbour,
    /// An array crosses a row.
    Row,
    /// One PE receives or sends an array for each of the others.
    Funnel,
}

const COLLECTIVES: [(&str, &str, Bound); 17] = [
    ("barrier", "barrier(GRID);", Bound::Signal),
    ("broadcast", "broadcast(v, N, GRID);", Bound::Across),
    ("reduce", "reduce(v, N, SUM, GRID);", Bound::Across),
    ("  by chain", "reduce_by(v, N, SUM, GRID, CHAIN);", Bound::Across),
    ("  by two-phase", "reduce_by(v, N, SUM, GRID, TWO_PHASE);", Bound::Across),
    ("  by tree", "reduce_by(v, N, SUM, GRID, TREE);", Bound::Across),
    ("allreduce", "allreduce(v, N, SUM, GRID);", Bound::Across),
    ("scan", "scan(v, N, SUM, GRID);", Bound::Across),
    ("exclusive_scan", "exclusive_scan(v, N, SUM, GRID, 0);", Bound::Across),
    ("segmented_scan", "segmented_scan(v, N, SUM, GRID, 0);", Bound::Across),
    ("gather", "sp all[N * W * H]; gather(all, v, N, GRID);", Bound::Funnel),
    ("allgather", "sp all[N * W * H]; allgather(all, v, N, GRID);", Bound::Funnel),
    ("scatter", "sp all[N * W * H]; scatter(v, all, N, GRID);", Bound::Funnel),
    ("exchange", "sp got[N]; exchange(got, v, N, pe_x & 1 ? -1 : 1, 0);", Bound::Neighbour),
    ("shift", "shift(v, N, 1, 0);", Bound::Neighbour),
    ("rotate", "rotate(v, N, 1, 0);", Bound::Row),
    (MESSAGE, CORNER_TO_CORNER, Bound::Across),
];

const MESSAGE: &str = "send_message";
const CORNER_TO_CORNER: &str = "sp got[N]; parallel {
    if (pe_x == 0 && pe_y == 0) send_message(v, N, W - 1, H - 1, 0);
    if (pe_x == W - 1 && pe_y == H - 1) receive_messages(got, 1);
}";

pub fn main(args: Args) -> Result<Status> {
    let Args { width, height, arch, .. } = args;
    let start_up = args.cycles("collectives", "", 1)?;
    let mut rows =
        vec![format!("{width} x {height} PEs, {arch}: cycles / lower bound\n"), format!("{:16}", "")];
    args.lengths.iter().for_each(|length| rows[1] += &format!("{:>20}", format!("{length} sp")));
    for (name, call, bound) in COLLECTIVES {
        let library = if name == MESSAGE { "messages" } else { "collectives" };
        let mut row = format!("{name:16}");
        for &length in &args.lengths {
            let fits =
                !matches!(bound, Bound::Funnel) || u64::from(length) * args.pes() <= 2 * MAX_LENGTH as u64;
            let cell = if fits && (name != MESSAGE || arch.machine().banks > 0) {
                let cycles = args.cycles(library, call, length)?.saturating_sub(start_up);
                format!("{cycles} / {:>5}", args.least(bound, length.into()))
            } else {
                "-".to_owned()
            };
            row += &format!("{cell:>20}");
        }
        rows.push(row);
    }
    terminal::answer(|out| rows.iter().try_for_each(|row| writeln!(out, "{row}")))
}

impl Args {
    fn pes(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// The cycles until every PE has run `call`.
    fn cycles(&self, library: &str, call: &str, length: u16) -> Result<u64> {
        let Args { width, height, arch, .. } = self;
        let layout =
            format!("include \"std/{library}.paint\" {library}(code(rect(0 0 {width} {height}) 'member))");
        let kernel = format!(
            "import std.{library}; xp const W = {width}, H = {height}, N = {length}; sp v[N]; {call}"
        );
        let design = Design::from_sources(&layout, [("member.w", kernel.as_str())])?;
        Ok(design.load_with(Options::default().arch(*arch))?.run()?.cycles)
    }

    fn least(&self, bound: Bound, length: u64) -> u64 {
        let [columns, rows] = [self.width, self.height].map(|size| u64::from(size) - 1);
        let travel = |hops: u64, wavelets: u64| match hops {
            0 => 0,
            _ => hops * u64::from(self.arch.machine().delays.hop) + wavelets,
        };
        match bound {
            Bound::Signal => travel(columns + rows, 1),
            Bound::Across => travel(columns + rows, length),
            Bound::Neighbour => travel(columns.min(1), length),
            Bound::Row => travel(columns, length),
            Bound::Funnel => travel(columns + rows, length).max((self.pes() - 1) * length),
        }
    }
}
