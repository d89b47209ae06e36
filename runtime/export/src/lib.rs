//! Writes a program as a folder for the vendor's tools: `bench.paint`, `.w` files, a Makefile and `test.rc`.
//!
//! The text is printed from the IR, so it does not matter whether a program came from files, from macros or
//! from the builder. Comments are found through the IR's spans. [`export`] reads its own output back in the
//! vendor dialect and compiles it, so a folder that it returns is one that builds here.

mod comments;
mod folder;
mod kernel;
mod layout;
mod make;
mod names;

use std::collections::HashMap;

pub use folder::Folder;
use tungsten_compile::{Options, Program};
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Parameters};
use tungsten_ir::{Diagnostic, Level};
use tungsten_syntax::{Memory, extensions};

use self::names::Names;

const LAYOUT_FILE: &str = "bench.paint";

type Exported<T> = Result<T, Vec<Diagnostic>>;

/// The files of `layout` and its kernels. `program` is what they compile to with these `parameters`.
pub fn export(
    layout: &Layout,
    kernels: &[&Kernel],
    parameters: &Parameters,
    program: &Program,
) -> Result<Folder, Vec<Diagnostic>> {
    let mut folder = Folder::default();
    let mut files = Names::of_files();
    let stems: HashMap<&str, String> = (layout.kernels().into_iter())
        .map(|name| (name.text.as_str(), files.claim(name.text.strip_suffix(".w").unwrap_or(&name.text))))
        .collect();
    let mut callees = layout::Callees::new();
    for kernel in kernels {
        let Some(stem) = stems.get(kernel.name.text.as_str()) else { continue };
        let library = files.claim(&format!("{stem}_std"));
        let written = kernel::write(kernel, program, &library).map_err(|error| vec![*error])?;
        folder.add(format!("{stem}.w"), written.text);
        written.library.into_iter().for_each(|text| folder.add(format!("{library}.w"), text));
        let callee = layout::Callee { kernel, stem: stem.clone(), bindings: written.bindings };
        callees.insert(&kernel.name.text, callee);
    }
    let original = layout::Original { layout, parameters, program, callees };
    folder.add(LAYOUT_FILE.to_owned(), layout::write(&original)?);

    let rebuilt = read_back(&folder, Options { arch: program.machine.arch })?;
    folder.add("Makefile".to_owned(), make::makefile(&rebuilt));
    folder.add("test.rc".to_owned(), make::test_rows(&rebuilt));
    Ok(folder)
}

/// Compiles the written files, as the vendor dialect.
fn read_back(folder: &Folder, options: Options) -> Exported<Program> {
    let mut files = Memory::new(folder.files());
    let layout = files.get(LAYOUT_FILE).expect("the layout was just written");
    let read = tungsten_syntax::sources(&layout, &mut files);
    let mut errors: Vec<_> = read.diagnostics.into_iter().filter(Diagnostic::is_error).collect();
    errors.extend(extensions::find(&read.texts, &read.kernels));
    if errors.is_empty() {
        let kernels = Vec::from_iter(&read.kernels);
        match tungsten_compile::compile(&read.layout, &kernels, &Parameters::new(), options) {
            Ok((program, _)) => return Ok(program),
            Err(found) => errors.extend(found.into_iter().filter(Diagnostic::is_error)),
        }
    }
    let note = "this is the text that export made of the program, which it therefore cannot export";
    Err(errors.into_iter().map(|error| Diagnostic { level: Level::Error, ..error.note(note) }).collect())
}
