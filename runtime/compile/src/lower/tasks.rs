//! Task IDs, which name handlers across a whole layout.

use tungsten_ir::Diagnostic;
use tungsten_ir::kernel::Kernel;

/// The task ID and the arguments of every named handler in a layout.
#[derive(Clone, Debug, Default)]
pub struct Tasks {}

impl Tasks {
    /// Numbers the handlers of all the kernels that a layout places.
    pub fn new<'k>(_kernels: impl IntoIterator<Item = &'k Kernel>) -> Result<Tasks, Vec<Diagnostic>> {
        Ok(Tasks {})
    }
}
