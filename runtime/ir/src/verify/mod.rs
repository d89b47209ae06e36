//! The rules that every kernel obeys, whether it was parsed or built.
//!
//! The front end resolves names and infers types, and the builder leaves those to rustc. What is left is
//! checked here, once for both. Later stages may assume all of it.

mod calls;
mod jumps;
mod locks;
mod references;
mod sockets;
mod writes;

pub use calls::{callees_first, recursion, wrong_argument_count};
pub use sockets::{filter_gates, filter_suits, until_has_a_source};

use crate::eval::Constants;
use crate::kernel::Kernel;
use crate::{Code, Diagnostic, error_at};

/// Every rule that the kernels of one layout break. The layout finds them by name, so those must differ.
pub fn verify_all(kernels: &[&Kernel]) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = kernels.iter().flat_map(|kernel| verify(kernel)).collect();
    for (position, kernel @ Kernel { name, .. }) in kernels.iter().enumerate() {
        let twin = kernels[..position].iter().find(|other| other.name.text == name.text && *other != kernel);
        found.extend(twin.map(|twin| {
            error_at(Code::CodeConflict, &name.span, format!("two different kernels are called `{name}`"))
                .label(&twin.name.span, "the other one")
                .help("`Code::renamed` tells them apart")
        }));
    }
    found
}

/// Every rule that `kernel` breaks.
pub fn verify(kernel: &Kernel) -> Vec<Diagnostic> {
    let dangling = references::check(kernel);
    if dangling.is_empty() { verify_parsed(kernel, &Constants::unbound(kernel), true) } else { dangling }
}

/// As [`verify`], for a kernel whose IDs all refer to its own tables.
///
/// Unless `is_whole`, statements with errors were left out. The rules that ask for some other statement,
/// such as the signal for a wait, are then not applied.
pub fn verify_parsed(kernel: &Kernel, constants: &Constants, is_whole: bool) -> Vec<Diagnostic> {
    let order = match calls::callees_first(kernel) {
        Ok(order) => order,
        Err(error) => return vec![*error],
    };
    let mut found = calls::check(kernel, constants, is_whole);
    found.extend(jumps::check(kernel, &order));
    found.extend(writes::check(kernel, &order));
    found.extend(sockets::check(kernel, is_whole));
    if is_whole && found.is_empty() {
        found.extend(locks::check(kernel, &order));
    }
    found
}
