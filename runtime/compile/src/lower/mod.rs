//! Lowers a kernel's IR to an [`Image`], for one set of bindings.

mod tasks;

pub use tasks::Tasks;
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{Kernel, ParamId, SocketId};
use tungsten_ir::layout::Number;
use tungsten_ir::machine::Machine;
use tungsten_ir::{Code, Diagnostic, Span, Table};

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

/// Lowers `kernel`. On success the diagnostics are warnings.
pub fn lower(
    kernel: &Kernel,
    _bindings: &Bindings,
    _tasks: &Tasks,
    _machine: &'static Machine,
) -> Result<(Image, Vec<Diagnostic>), Vec<Diagnostic>> {
    Err(vec![Diagnostic::error(Code::Unsupported, "kernels are not lowered yet").label(&kernel.name.span, "")])
}
