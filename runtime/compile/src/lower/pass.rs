//! One pass over a kernel: its state, from start to finished image.

use std::collections::{HashMap, HashSet};

use tungsten_ir::machine::registers::Register;
use tungsten_ir::{Code, Diagnostic, Span};

use crate::bytecode::{Fork, Slot, ThreadId};
use crate::image::{Image, WholeIndex};
use crate::lower::assembler::{Assembler, Label};
use crate::lower::context::Context;
use crate::lower::cost::{Allocation, CostModel};
use crate::lower::endpoints::queues::Queues;
use crate::lower::endpoints::{Cursors, Sockets};
use crate::lower::environment::Environment;
use crate::lower::memory::frames::{FramePlan, Frames};
use crate::lower::memory::location::RoutingWrites;
use crate::lower::threads::ThreadState;
use crate::lower::{Lowered, Unit};

/// The most statements, expressions and instructions in a kernel whose functions are inlined.
const MAX_SIZE: usize = 1 << 19;
/// The deepest nesting of statements, expressions and calls.
const MAX_DEPTH: u32 = 400;
/// The most errors that a pass goes on after.
const MAX_ERRORS: usize = 20;

/// The state of a pass. Each part belongs to the module that defines it, and the modules beside this one add
/// the methods that lower their constructs.
pub struct Lowering<'k> {
    pub unit: &'k Unit<'k>,
    pub context: Context,
    /// The statement being lowered.
    pub span: Span,
    /// The user's call of the standard library, while that is being inlined. Its code is shown as this call.
    pub library_call: Option<Span>,
    pub env: Environment,
    pub code: Assembler,
    pub frames: Frames,
    pub model: CostModel,
    pub sockets: Sockets,
    pub cursors: Cursors,
    pub threads: ThreadState,
    pub routing_writes: RoutingWrites,
    /// What each slot stood for when it was last made the index of an element.
    pub whole_indices: HashMap<Slot, Option<WholeIndex>>,
    progress: Progress,
}

/// How far a pass has come, which its limits are checked against.
#[derive(Default)]
struct Progress {
    depth: u32,
    steps: usize,
    /// The errors of statements that were skipped to look for more. With any, the code is unusable.
    errors: Vec<Diagnostic>,
}

impl<'k> Lowering<'k> {
    /// Lowers the whole kernel.
    pub fn run(
        unit: &'k Unit<'k>,
        frames: FramePlan,
        queues: Queues,
        allocation: Allocation,
    ) -> Result<Self, Vec<Diagnostic>> {
        let kernel = unit.kernel;
        let dispatches =
            kernel.body.iter().any(|stmt| unit.analysis.effects(&unit.constants, stmt).dispatches);
        let has_handlers = dispatches || kernel.teardown.is_some();
        let mut pass = Lowering {
            unit,
            context: Context::main(has_handlers),
            span: kernel.name.span.clone(),
            library_call: None,
            env: Environment::new(kernel),
            code: Assembler::new(),
            frames: Frames::new(frames),
            model: CostModel { allocation, ..CostModel::default() },
            sockets: Sockets::new(kernel, queues),
            cursors: Cursors::default(),
            threads: ThreadState::default(),
            routing_writes: RoutingWrites::default(),
            whole_indices: HashMap::new(),
            progress: Progress::default(),
        };
        if let Err(error) = pass.kernel() {
            pass.report(*error);
        }
        if pass.progress.errors.is_empty() { Ok(pass) } else { Err(pass.progress.errors) }
    }

    fn kernel(&mut self) -> Lowered {
        self.bind_globals();
        self.teardown_handler()?;
        let end = self.code.label();
        self.context.returns = Some((end, None));
        self.statements(&self.unit.kernel.body)?;
        self.code.bind(end);
        self.suspend_main();
        self.emit_listeners();
        Ok(())
    }

    /// Keeps an error, unless it repeats one: a socket that is not bound is one mistake, however often used.
    fn report(&mut self, error: Diagnostic) {
        if self.progress.errors.iter().all(|earlier| earlier.message != error.message) {
            self.progress.errors.push(error);
        }
    }

    /// Runs `lower`, and goes on after an error that says nothing about the statements that follow.
    pub fn recovering(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let depth = self.progress.depth;
        match lower(self) {
            Err(error)
                if matches!(error.code, Code::UnknownHandler | Code::Unbound | Code::Type)
                    && self.progress.errors.len() < MAX_ERRORS =>
            {
                self.progress.depth = depth;
                self.report(*error);
                Ok(())
            }
            result => result,
        }
    }

    pub fn finish(mut self) -> Lowered<Image> {
        let Unit { kernel, constants, globals, tasks, machine, .. } = self.unit;
        let (mut memory, addressable) = self.frames.memory(kernel)?;
        let presets = globals.initialise(kernel, constants, &mut memory)?;
        let mut registers = presets.iter().filter_map(|&(address, _)| Register::at(machine.arch, address));
        let presets_routing = registers.any(Register::is_routing);
        let symbols = self.symbols();
        let assembled = self.code.finish();
        let entry = |&(thread, label): &(ThreadId, Label)| (thread, assembled.labels[label]);
        let mut seen = HashSet::new();
        self.model.remarks.retain(|remark| seen.insert(remark.clone()));
        let (tasks, threads) = (tasks.of(kernel), self.threads.allocator.count());
        let forks = self.threads.forks.values().map(|arms| Fork { arms: arms.iter().map(entry).collect() });
        Ok(Image {
            kernel: kernel.name.clone(),
            forks: forks.collect(),
            teardown: self.threads.teardown.as_ref().map(entry),
            code: assembled.code,
            sites: assembled.sites,
            vectors: self.code.vectors,
            fifos: self.cursors.fifos,
            walks: self.cursors.walks,
            messages: self.code.messages,
            threads,
            memory,
            addressable,
            presets,
            reconfigures: presets_routing || self.routing_writes.reconfigures(),
            inputs: self.sockets.queues.inputs,
            outputs: self.sockets.queues.outputs,
            symbols,
            locals: self.frames.extents,
            code_size: self.model.meter.finish(u32::from(threads) + tasks.len() as u32),
            tasks,
            remarks: self.model.remarks,
        })
    }

    /// Goes one level down into a statement or an expression. [`Self::ascend`] comes back.
    pub fn descend(&mut self, span: &Span) -> Lowered {
        self.progress.depth += 1;
        self.progress.steps += 1;
        let excess = if self.progress.depth > MAX_DEPTH {
            format!("nests more than {MAX_DEPTH} levels deep")
        } else if self.progress.steps + self.code.len() > MAX_SIZE {
            format!("has more than {MAX_SIZE} statements, operands and instructions")
        } else {
            return Ok(());
        };
        let message = format!("with its functions inlined, `{}` {excess}", self.unit.kernel.name);
        Err(Diagnostic::error(Code::Limit, message).label(span, "the limit is reached here").into())
    }

    pub fn ascend(&mut self) {
        self.progress.depth -= 1;
    }
}
