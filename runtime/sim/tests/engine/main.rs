//! Tests of the simulator on programs given as text.

mod generate;
mod machine;
mod ranks;
mod schedules;

use std::ops::ControlFlow;
use std::sync::Arc;

use tungsten_compile::program::Program;
use tungsten_ir::machine::Arch;
use tungsten_sim::Simulator;
use tungsten_sim::state::Stop;
use tungsten_syntax::Memory;

/// Compiles `main.paint` among `files`, or shows why it cannot be.
fn compile(files: &[(impl AsRef<str>, impl AsRef<str>)], arch: Arch) -> Result<Arc<Program>, String> {
    let mut loader = Memory::new(files.iter().map(|(name, text)| (name.as_ref(), text.as_ref())));
    let main = loader.get("main.paint").expect("there is a layout");
    let sources = tungsten_syntax::sources(&main, &mut loader);
    let show =
        |diagnostics: &[tungsten_ir::Diagnostic]| diagnostics.iter().map(|d| format!("{d}\n")).collect();
    if sources.diagnostics.iter().any(|diagnostic| diagnostic.is_error()) {
        return Err(show(&sources.diagnostics));
    }
    let kernels: Vec<_> = sources.kernels.iter().collect();
    let options = tungsten_compile::Options { arch };
    let compiled = tungsten_compile::compile(&sources.layout, &kernels, &Default::default(), options);
    compiled.map(|(program, _)| Arc::new(program)).map_err(|diagnostics| show(&diagnostics))
}

fn run(simulator: &mut Simulator, until: Option<u64>) -> Stop {
    simulator.run(until, &mut |_| ControlFlow::Continue(()))
}
