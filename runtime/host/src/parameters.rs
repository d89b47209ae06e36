//! Refuses values for parameters that a program lacks.

use tungsten_findings::it_has;
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::{Layout, Parameters};
use tungsten_ir::{Code, Diagnostic};

/// An error for each of the `given` names that `layout` lacks. A value reaches a kernel only by way of it.
pub fn unknown_to_layout(layout: &Layout, kernels: &[Kernel], given: &Parameters) -> Vec<Diagnostic> {
    let declared: Vec<&Name> = layout.params.values().map(|param| &param.name).collect();
    let explain = |(name, error): (&str, Diagnostic)| {
        let mut params =
            kernels.iter().flat_map(|kernel| kernel.params.values().map(move |param| (kernel, param)));
        let Some((kernel, param)) = params.find(|(_, param)| param.name.text == name) else { return error };
        let kernel = &kernel.name.text;
        error
            .label(&param.name.span, format!("`{kernel}` has one, but the layout does not pass it on"))
            .help(format!("bind it where the kernel is placed: `code(... '{kernel} [{name}:{name}])`"))
    };
    unknown(&layout.name, &declared, given).map(explain).collect()
}

/// The same for a kernel that stands alone.
pub fn unknown_to_kernel(kernel: &Kernel, given: &Parameters) -> Vec<Diagnostic> {
    let declared: Vec<&Name> = kernel.params.values().map(|param| &param.name).collect();
    unknown(&kernel.name, &declared, given).map(|(_, error)| error).collect()
}

fn unknown<'a>(
    owner: &Name,
    declared: &[&Name],
    given: &'a Parameters,
) -> impl Iterator<Item = (&'a str, Diagnostic)> {
    let declared = || declared.iter().map(|name| name.text.as_str());
    given.keys().filter(move |name| declared().all(|own| own != *name)).map(move |name| {
        let help = it_has(declared()).unwrap_or_else(|| "it has no parameters".into());
        let message = format!("`{owner}` has no parameter `{name}`");
        (name.as_str(), Diagnostic::error(Code::UnknownBinding, message).help(help).suggest(name, declared()))
    })
}
