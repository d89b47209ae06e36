//! What can be said of a kernel that no layout has placed.

use tungsten_compile::lower::{Bindings, SocketBinding, Tasks, lower};
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::Parameters;
use tungsten_ir::machine::Arch;
use tungsten_ir::{Code, Diagnostic};

use crate::races;
use crate::reasons::undecided;

/// Lowers `kernel` with a color for each socket, if its parameters have values, and looks for races.
pub fn lone_kernel(kernel: &Kernel, parameters: &Parameters, arch: Arch) -> Vec<Diagnostic> {
    let span = &kernel.name.span;
    let value = |name: &String| Some((*parameters.get(name)?, span.clone()));
    let mut colors = std::iter::repeat_with(Color::all).flatten();
    let sockets = kernel.sockets.values().map(|socket| {
        let color = colors.next().filter(|_| !socket.is_argument)?;
        Some(SocketBinding { color, message_passing: false, span: span.clone() })
    });
    let params = kernel.params.values().map(|param| value(&param.name.text));
    let bindings = Bindings { span: span.clone(), params: params.collect(), sockets: sockets.collect() };
    let unset =
        kernel.params.iter().filter(|(id, param)| param.default.is_none() && bindings.params[*id].is_none());
    let unset: Vec<String> = unset.map(|(_, param)| format!("`{}`", param.name.text)).collect();
    let mut note = undecided("a kernel's protocol can be checked only in a layout");

    let (image, mut found) =
        match unset.is_empty().then(|| lower(kernel, &bindings, &Tasks::new([kernel])?, arch.machine())) {
            Some(Ok((image, warnings))) => (Some(image), warnings),
            Some(Err(found)) => (None, found),
            None => {
                let names = tungsten_findings::listed(unset, "and");
                note = note.help(format!("set {names} to check its memory and queues too"));
                (None, Vec::new())
            }
        };
    // Its messages are for the handlers of other kernels, and those may share colors and so queues.
    found.retain(|one| !matches!(one.code, Code::UnknownHandler | Code::QueueExhausted));

    found.extend(races::find(kernel, &image.iter().collect::<Vec<_>>()));
    found.push(note);
    found
}
