//! A loaded program, and running it.

mod access;
mod files;
mod footprint;
mod given;
mod memory;
mod names;
mod place;
mod ports;
mod run;
mod split;
mod variable;
mod view;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use place::Axis;
pub use ports::AsPort;
pub(crate) use run::Prints;
pub use split::{Split, Tiling};
use tungsten_compile::bytecode::Op;
use tungsten_compile::program::Program;
use tungsten_findings as findings;
use tungsten_ir::{Code, Diagnostic};
use tungsten_sim::state::{HostPort, Stop};
use tungsten_sim::{Simulator, Wavelet, ranks};
use tungsten_view::internals as recording;
pub use variable::Variable;

use crate::{Options, Printed, Result, data};

/// A program on a simulated wafer. Write its variables, run it, and read them back.
pub struct Sim {
    simulator: Simulator,
    pub(crate) options: Options,
    warnings: Vec<Diagnostic>,
    tiles: usize,
    load_time: Duration,
    /// How many of the simulator's events have been searched for prints.
    events_seen: usize,
    /// Why the last run returned, if there has been one since load or the last restart.
    last_stop: Option<Stop>,
    has_finished: bool,
    input: run::HostInput,
    /// What has left by each port and been fetched from the simulator, but not yet taken, with its cycles.
    uncollected: HashMap<HostPort, Vec<(u64, Wavelet)>>,
    may_print: bool,
    on_print: Box<dyn FnMut(&Printed) + Send + Sync>,
}

impl Sim {
    pub(crate) fn start(
        program: Arc<Program>,
        mut options: Options,
        warnings: Vec<Diagnostic>,
        started: Instant,
    ) -> Result<Sim> {
        let footprint = footprint::Footprint::of(&program);
        match options.sharers() {
            Some(peers) => {
                footprint::Footprint::shares_within(&program, peers.size(), options.max_memory)?;
                ranks::handshake(peers, &program)?;
            }
            None => footprint.within(options.max_memory)?,
        }
        let tiles = footprint.tiles;
        options.simulator.flat_addressing = options.levels.allows(Code::OutOfBounds);
        if let Some(watch) = &options.watch {
            recording::check(&program, watch)?;
            let check = |path| data::check_is_no_source(path).and(data::check_destination(path));
            watch.trace_path().map_or(Ok(()), check)?;
        }
        let mut code = program.images.values().flat_map(|image| image.code.values());
        let may_print = code.any(|instr| matches!(instr.op, Op::Print(_)));
        let simulator = load(program, &options);
        let load_time = started.elapsed();
        let on_print = Box::new(|line: &Printed| println!("{line}"));
        Ok(Sim {
            simulator,
            options,
            warnings,
            tiles,
            load_time,
            events_seen: 0,
            last_stop: None,
            has_finished: false,
            input: Default::default(),
            uncollected: HashMap::new(),
            may_print,
            on_print,
        })
    }

    /// Where every PE stands: each source line with the PEs that are at it, and what they wait for.
    pub fn standing(&self) -> Diagnostic {
        findings::standing(&self.simulator)
    }

    /// The last cycle in which anything happened.
    pub fn cycles(&self) -> u64 {
        self.simulator.cycles()
    }

    /// What was noticed while loading. Every report repeats it.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The placed and lowered program.
    pub fn program(&self) -> &Arc<Program> {
        self.simulator.program()
    }

    /// The simulator, which shows every thread, queue and switch.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// The simulator, to change raw memory and registers.
    #[doc(hidden)]
    pub fn simulator_mut(&mut self) -> &mut Simulator {
        &mut self.simulator
    }
}

fn load(program: Arc<Program>, options: &Options) -> Simulator {
    match (options.sharers(), &options.watch) {
        (Some(peers), _) => Simulator::spread(program, options.simulator, Arc::clone(peers)),
        (None, Some(watch)) => recording::load(program, options.simulator, watch),
        (None, None) => Simulator::new(program, options.simulator),
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim")
            .field("tiles", &self.tiles)
            .field("cycles", &self.cycles())
            .finish_non_exhaustive()
    }
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(Code::HostAccess, message)
}
