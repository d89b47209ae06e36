//! Lowers a kernel's IR to an [`Image`], for one set of bindings.
//!
//! Code is generated twice. The first pass only learns which sockets live code uses, how large each
//! thread's frame is, and the outline that the cost model allocates registers from. The second knows every
//! queue and address, so nothing needs relocating. Both must allocate the same temporaries and live ranges,
//! so only costs may depend on an address, a queue's number or a register.

mod analysis;
mod assembler;
mod context;
mod cost;
mod emit;
mod endpoints;
mod environment;
mod listing;
mod memory;
mod pass;
mod remarks;
mod scalar;
mod threads;
mod vector;

use tungsten_ir::eval::Constants;
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{Kernel, ParamId, SocketId};
use tungsten_ir::layout::Number;
use tungsten_ir::machine::Machine;
use tungsten_ir::{Diagnostic, Span, Table};

use self::analysis::Analysis;
use self::cost::Allocation;
pub use self::cost::CodeSize;
use self::endpoints::queues::Queues;
pub use self::listing::listing;
use self::memory::frames::FramePlan;
use self::memory::globals::Globals;
use self::pass::Lowering;
pub use self::remarks::{Remark, RemarkKind};
pub use self::threads::tasks::Tasks;
pub use self::vector::ScalarReason;
use crate::image::Image;

/// What a layout gives to one kernel.
#[derive(Clone, Debug)]
pub struct Bindings {
    /// The `code(...)` that placed it.
    pub span: Span,
    /// One entry for each of its parameters: the value, if there is one, and where it was given.
    pub params: Table<ParamId, Option<(Number, Span)>>,
    /// One entry for each of its sockets.
    pub sockets: Table<SocketId, Option<SocketBinding>>,
}

/// The color of a socket.
#[derive(Clone, Debug)]
pub struct SocketBinding {
    /// The color.
    pub color: Color,
    /// Whether it is a bank's color, on which wavelets are routed by address.
    pub message_passing: bool,
    /// Where it was given.
    pub span: Span,
}

type Lowered<T = ()> = Result<T, Box<Diagnostic>>;

/// What both passes start from.
pub(crate) struct Unit<'k> {
    kernel: &'k Kernel,
    bindings: &'k Bindings,
    tasks: &'k Tasks,
    machine: &'static Machine,
    constants: Constants,
    analysis: Analysis,
    globals: Globals,
}

/// Lowers `kernel`. On success the diagnostics are warnings.
pub fn lower(
    kernel: &Kernel,
    bindings: &Bindings,
    tasks: &Tasks,
    machine: &'static Machine,
) -> Result<(Image, Vec<Diagnostic>), Vec<Diagnostic>> {
    let constants = Constants::new(kernel, &bindings.params, &bindings.span)?;
    let analysis = Analysis::new(kernel, &constants).map_err(|error| *error)?;
    let globals = Globals::new(kernel, &constants, machine).map_err(|error| *error)?;
    let unit = Unit { kernel, bindings, tasks, machine, constants, analysis, globals };
    let (image, warnings) = unit.image()?;
    Ok((image, [tungsten_ir::overflow::warnings(kernel, &unit.constants), warnings].concat()))
}

impl Unit<'_> {
    fn image(&self) -> Result<(Image, Vec<Diagnostic>), Vec<Diagnostic>> {
        let survey = Lowering::run(self, FramePlan::default(), Queues::default(), Allocation::default())?;
        let alone = |error: Box<Diagnostic>| *error;
        let (frames, space) = survey.frames.plan(self.kernel, self.globals.space.clone()).map_err(alone)?;
        let queues = Queues::new(self, &survey.sockets.usage, &survey.sockets.filter_uses).map_err(alone)?;
        let allocation = Allocation::new(&survey.model.outline);
        let image = Lowering::run(self, frames, queues, allocation)?.finish().map_err(alone)?;
        let lints = image.remarks.iter().filter_map(Remark::lint);
        let warnings = lints.chain(space.check_code(self.kernel, image.code_size)).collect();
        Ok((image, warnings))
    }
}
