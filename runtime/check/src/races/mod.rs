//! `data-race`: one thread writes an element that another touches, and nothing orders the two.
//!
//! This works on the kernel's IR, so it needs no layout. It reports only what must meet, and proofs do not
//! depend on it: the model tries both orders of any shared access that steers communication.

mod conflicts;
mod contents;
mod lowered;
mod section;
mod walker;

use std::collections::HashSet;

use tungsten_compile::image::Image;
use tungsten_ir::affine::AffineForms;
use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Code, Diagnostic};
use walker::Race;

/// One warning for each variable and each place that writes it. `images` are the kernel as it was lowered, if it was.
pub(crate) fn find(kernel: &Kernel, images: &[&Image]) -> Vec<Diagnostic> {
    let (lowered, forms) =
        (lowered::Lowered::new(images), AffineForms::new(kernel, Constants::unbound(kernel)));
    let (mut races, mut reported) = (walker::races(kernel, &lowered, &forms), HashSet::new());
    races.retain(|Race { accesses: [write, _], .. }| reported.insert((write.variable.0, write.span)));
    races.iter().map(|race| warning(kernel, race)).collect()
}

fn warning(kernel: &Kernel, Race { accesses: [write, other], is_in_background }: &Race) -> Diagnostic {
    let name = &kernel.vars[write.variable.0].name.text;
    let (thread, help) = match is_in_background {
        true => (
            "thread",
            "an endless transfer goes on beside the statements after it; pass its values through a FIFO",
        ),
        false => {
            ("arm", "order them with a lock's `signal` and `wait`, or move one after the `parallel` block")
        }
    };
    let (headline, label) = match other.writes {
        true => (format!("two {thread}s write `{name}` at the same time"), "and another writes it here"),
        false => (
            format!("one {thread} writes `{name}` while another reads it"),
            "another reads it, before or after",
        ),
    };
    let warning = Diagnostic::warning(Code::DataRace, headline).help(help);
    match write.span == other.span {
        true => warning.label(write.span, format!("both {thread}s get here")),
        false => warning.label(write.span, format!("one {thread} writes it")).label(other.span, label),
    }
}
