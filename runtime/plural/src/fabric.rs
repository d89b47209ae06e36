//! The simulated wafer under one or more machines: loading it, and trading wavelets with it.

use std::collections::HashMap;

use tungsten_compile::program::ImageId;
use tungsten_ir::fabric::Coord;
use tungsten_ir::machine::registers::TIMER;
use tungsten_ir::{Code, Diagnostic, Table};
use tungsten_sim::{Kind, Wavelet};

use super::grid::{Grid, Layout, within_fabric};
use super::instruction::Instruction;
use tungsten_host::{Design, Options, Outcome, Result, Sim};
use tungsten_ir::kernel::Direction;
use tungsten_sim::state::HostPort;

const SOURCES: [(&str, &str); 8] = [
    ("machine.paint", include_str!("kernel/machine.paint")),
    ("resident.w", include_str!("kernel/resident.w")),
    ("state.w", include_str!("kernel/state.w")),
    ("arithmetic.w", include_str!("kernel/arithmetic.w")),
    ("grid.w", include_str!("kernel/grid.w")),
    ("host.w", include_str!("kernel/host.w")),
    ("tree.w", include_str!("kernel/tree.w")),
    ("router.w", include_str!("kernel/router.w")),
];

/// While several machines are busy, the host looks for a finished one after this many cycles.
const POLL_CYCLES: u64 = 64;

/// Commands that move the switches of a column's input port, and that no core sees.
const ADVANCE: u32 = 0x0940_9249;
const RESET: u32 = 0x0980_9249;

/// The control word that ends a column's output.
const END_OF_BATCH: u32 = 0;

/// Instructions for one machine, and the data that they will read.
#[derive(Default)]
pub(super) struct Batch {
    pub instructions: Vec<Instruction>,
    /// For each column of PEs, the blocks of its rows, one `Load` after another.
    pub columns: Vec<Vec<u32>>,
}

/// What came of a [`Batch`].
pub(super) struct Reply {
    /// What each column of PEs sent.
    pub columns: Vec<Vec<u32>>,
    /// From the first instruction's entry until the last PE was done and the last value was out.
    pub cycles: u64,
}

/// The host's ports into one machine.
struct Wiring {
    layout: Layout,
    orders: HostPort,
    inputs: Vec<HostPort>,
    outputs: Vec<HostPort>,
}

/// A batch in progress.
struct Job {
    machine: usize,
    start: u64,
    /// What each column has sent so far, with its cycles.
    columns: Vec<Vec<(u64, Wavelet)>>,
}

pub(super) struct Fabric {
    sim: Sim,
    machines: Vec<Wiring>,
    tasks: HashMap<String, u8>,
    /// For each image, the byte at which its PEs note when they finished a batch.
    stamps: Table<ImageId, usize>,
    jobs: Vec<Job>,
    now: u64,
    limit: u64,
}

impl Fabric {
    /// Places the machines side by side, and runs their kernels until they wait for instructions.
    pub fn load(grids: &[Grid], options: Options) -> Result<Self> {
        let hardware = options.chosen_arch().machine();
        if hardware.banks < 2 {
            let arch = hardware.arch;
            let message = format!("the router of a plural machine needs message passing, which {arch} lacks");
            return Err(Diagnostic::error(Code::Unsupported, message).into());
        }
        let layouts = grids.iter().map(|grid| grid.fit(hardware)).collect::<Result<Vec<_>, _>>()?;
        let (mut calls, mut total_width) = (String::new(), 0);
        for layout @ Layout { grid: Grid { block: (bx, by), .. }, width, height, .. } in &layouts {
            calls += &format!(" machine({width} {height} {bx} {by} {})", layout.cells());
            total_width += width;
            within_fabric(total_width, *height, hardware)?;
        }
        let text = format!("include \"machine.paint\"\nhstack({calls})");
        let limit = options.cycle_limit().unwrap_or(u64::MAX);
        let codes = super::codes::module();
        let files = SOURCES.into_iter().chain([("codes.w", codes.as_str())]);
        // The resident kernel holds every operation on every type, where a real one would hold those of one
        // program. So its code is not set against the memory that variables get.
        let sim = Design::from_sources(&text, files)?.load_with(options.allow(Code::MemoryOverflow))?;

        let mut inputs = sim.ports(Direction::In, "from_host")?.into_iter();
        let mut outputs = sim.ports(Direction::Out, "to_host")?.into_iter();
        let wiring = |(layout, orders): (Layout, HostPort)| Wiring {
            layout,
            orders,
            inputs: inputs.by_ref().take(layout.width).collect(),
            outputs: outputs.by_ref().take(layout.width).collect(),
        };
        let machines = layouts.into_iter().zip(sim.ports(Direction::In, "orders")?).map(wiring).collect();
        let tasks = sim.program().images.values().take(1).flat_map(|image| &image.tasks);
        let tasks = tasks.map(|(name, task)| (name.text.clone(), *task)).collect();
        let stamps = sim.program().images.values().map(|image| {
            let stamp = image.symbols.iter().find(|symbol| symbol.name.text == "finished_at");
            2 * usize::from(stamp.expect("the resident kernel declares it").address.0)
        });
        let stamps = stamps.collect();
        let mut fabric = Self { sim, machines, tasks, stamps, jobs: Vec::new(), now: 0, limit };
        fabric.run_until(u64::MAX)?;
        Ok(fabric)
    }

    pub fn layout(&self, machine: usize) -> Layout {
        self.machines[machine].layout
    }

    /// The cycles since load.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Starts a batch on a machine that has none.
    pub fn submit(&mut self, machine: usize, batch: Batch) {
        let mut orders = Vec::new();
        for instruction in batch.instructions.into_iter().chain([Instruction::Stamp]) {
            self.encode(instruction, &mut orders);
        }
        let wiring = &self.machines[machine];
        let data = batch.columns.iter().map(|cells| addressed(cells, &wiring.layout));
        for (&port, wavelets) in wiring.inputs.iter().zip(data).chain([(&wiring.orders, orders)]) {
            self.sim.simulator_mut().feed(port, &wavelets).expect("the layout listed this port");
        }
        self.jobs.push(Job { machine, start: self.now, columns: vec![Vec::new(); wiring.layout.width] });
    }

    /// A control wavelet with the handler's task and first argument, then the other arguments as data.
    fn encode(&self, instruction: Instruction, wavelets: &mut Vec<Wavelet>) {
        let (handler, arguments) = instruction.call();
        let (first, rest) = arguments.split_first().unwrap_or((&0, &[]));
        wavelets.push(Wavelet::control(u32::from(self.tasks[handler]) << 16 | first));
        wavelets.extend(rest.iter().copied().map(Wavelet::data));
    }

    /// Runs until every batch is done, and returns each one's machine and reply.
    pub fn finish_all(&mut self) -> Result<Vec<(usize, Reply)>> {
        self.run_until(u64::MAX)?;
        Ok(self.take_finished())
    }

    /// Runs until at least one batch is done, if there are any. The others go on at the next call.
    pub fn finish_any(&mut self) -> Result<Vec<(usize, Reply)>> {
        while self.jobs.len() > 1 {
            self.run_until(self.now + POLL_CYCLES)?;
            let finished = self.take_finished();
            if !finished.is_empty() {
                return Ok(finished);
            }
        }
        self.finish_all()
    }

    fn run_until(&mut self, cycle: u64) -> Result<()> {
        let report = self.sim.run_until(cycle)?;
        self.now = match report.outcome {
            Outcome::Finished => report.cycles,
            Outcome::CycleLimit if cycle < self.limit => cycle,
            _ => {
                let message = format!("the machine {}", report.summary());
                return Err(Diagnostic::error(Code::Stopped, message).into());
            }
        };
        Ok(())
    }

    fn take_finished(&mut self) -> Vec<(usize, Reply)> {
        let mut finished = Vec::new();
        for mut job in std::mem::take(&mut self.jobs) {
            for (column, &port) in job.columns.iter_mut().zip(&self.machines[job.machine].outputs) {
                let sent = self.sim.simulator_mut().collect(port).expect("the layout listed this port");
                column.extend(sent.into_iter().filter(|&(_, wavelet)| wavelet != Wavelet::control(RESET)));
            }
            match self.reply(&job) {
                Some(reply) => finished.push((job.machine, reply)),
                None => self.jobs.push(job),
            }
        }
        finished
    }

    /// None until every column has ended its output and every PE has stamped the batch.
    fn reply(&self, job: &Job) -> Option<Reply> {
        let outputs = job.columns.iter().map(|column| match column.split_last()? {
            ((_, Wavelet { kind: Kind::Control, data: END_OF_BATCH }), data) => Some(data),
            _ => None,
        });
        let outputs: Vec<_> = outputs.collect::<Option<_>>()?;
        let mut end = outputs.iter().filter_map(|data| Some(data.last()?.0)).fold(job.start, u64::max);
        let wiring = &self.machines[job.machine];
        for y in (0..wiring.layout.height as u16).rev() {
            for port in wiring.inputs.iter().rev() {
                end = end.max(self.stamp(Coord::new(port.at.x, y)).filter(|&stamp| stamp > job.start)?);
            }
        }
        let columns = outputs.iter().map(|data| data.iter().map(|(_, wavelet)| wavelet.data).collect());
        Some(Reply { columns: columns.collect(), cycles: end - job.start })
    }

    /// The cycle in which a PE last finished a batch. Its own timer says how long ago that was.
    fn stamp(&self, at: Coord) -> Option<u64> {
        let simulator = self.sim.simulator();
        let image = self.sim.program().image_id(at)?;
        let stamp = u32::from_le_bytes(*simulator.memory(at)[self.stamps[image]..].first_chunk()?);
        let [low, high] = [0, 1].map(|word| u32::from(simulator.register(at, TIMER + word)));
        self.now.checked_sub((high << 16 | low).wrapping_sub(stamp).into())
    }
}

/// A column's cells, with the commands that hand each block to the next PE.
fn addressed(cells: &[u32], layout: &Layout) -> Vec<Wavelet> {
    let commands = (1..layout.height).map(|_| ADVANCE).chain([RESET]).cycle().map(Wavelet::control);
    let blocks = cells.chunks(layout.lanes()).zip(commands);
    blocks.flat_map(|(block, command)| block.iter().copied().map(Wavelet::data).chain([command])).collect()
}
