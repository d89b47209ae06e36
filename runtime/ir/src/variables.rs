//! What a kernel's code does to each of its variables.

use std::collections::HashSet;

use crate::effects::Effect;
use crate::kernel::{Argument, Kernel, Placement, VarId};
use crate::visit::Node;

/// The ways in which the variables of one kernel can change.
#[derive(Debug, Default)]
pub struct Variables {
    /// Those that escape: an alias, a view, a walk, a FIFO or a reference argument can reach them.
    pub exposed: HashSet<VarId>,
    /// Those that a statement stores to by name.
    pub assigned: HashSet<VarId>,
    /// The arrays whose `.base` is written.
    pub views: HashSet<VarId>,
}

impl Variables {
    /// Looks at all of the code, whether or not it can run.
    pub fn of(kernel: &Kernel) -> Self {
        let Self { mut exposed, mut assigned, mut views } = Self::default();
        exposed.extend(kernel.walks.values().map(|walk| walk.element.var));
        exposed.extend(kernel.fifos.values().map(|fifo| fifo.memory));
        for (id, var) in kernel.vars.iter() {
            match var.placement {
                Placement::Alias(target) => exposed.extend([id, target]),
                Placement::Address(_) => exposed.extend([id]),
                Placement::Free | Placement::Bank(_) => {}
            }
        }
        for effect in Node::all(kernel).flat_map(Node::effects) {
            match effect {
                Effect::Write(place) => assigned.extend([place.var]),
                Effect::Address(place) => exposed.extend([place.var]),
                Effect::Rebase(var) => views.extend([var]),
                Effect::Call(call) => {
                    exposed.extend(call.arguments.iter().filter_map(Argument::place).map(|place| place.var))
                }
                // The arrays behind walks and FIFOs are exposed from the start.
                Effect::Receive(_) | Effect::Send(_) | Effect::Describe(_) | Effect::Seek(_) => {}
                Effect::Declare(_) | Effect::Read(_) | Effect::Bind(_) | Effect::Dispatch(_) => {}
                Effect::Signal(_) | Effect::Wait(_) | Effect::Branch | Effect::Fork | Effect::Jump => {}
                Effect::Accumulate | Effect::Print | Effect::Assert => {}
            }
        }
        Self { exposed, assigned, views }
    }

    /// Whether the code can never change `var` after its initialiser.
    pub fn is_read_only(&self, var: VarId) -> bool {
        !self.assigned.contains(&var) && !self.exposed.contains(&var)
    }
}
