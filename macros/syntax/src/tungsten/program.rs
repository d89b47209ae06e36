//! A kernel's statements, with those of its modules in place of each first `import`.

use std::mem;
use std::sync::Arc;

use tungsten_ir::kernel::Name;
use tungsten_ir::machine::registers::{TIMER, TIMER_CONTROL};
use tungsten_ir::{Code, Diagnostic, Source};

use super::ast::{Item, StmtKind};
use super::limits;
use super::parser::{Findings, Parser};
use crate::{Dialect, Loader, Text};

/// The module that needs no file.
pub const ARCH_HEADER: &str = "arch_hdr";

#[derive(Default)]
pub struct Program {
    pub items: Vec<Item>,
    /// Every text read, the kernel's first.
    pub sources: Vec<Arc<Source>>,
    pub findings: Findings,
}

impl Program {
    pub fn parse(text: &Text, loader: &mut dyn Loader) -> Self {
        let mut program = Self::default();
        program.add(text, loader, 0, false);
        program
    }

    fn add(&mut self, text: &Text, loader: &mut dyn Loader, depth: usize, is_standard: bool) {
        if self.sources.contains(&text.source) {
            return;
        }
        self.sources.push(Arc::clone(&text.source));
        let mut parser = Parser::new(text, mem::take(&mut self.findings));
        while let Some(mut item) = parser.item() {
            item.on_demand = is_standard && matches!(item.stmt.kind, StmtKind::Function(_));
            let StmtKind::Import(name) = &item.stmt.kind else {
                self.items.push(item);
                continue;
            };
            match module(name, loader).and_then(|module| self.within_depth(module, name, depth)) {
                Ok(module) => {
                    mem::swap(&mut self.findings, &mut parser.findings);
                    self.add(&module, loader, depth + 1, name.text.starts_with("std."));
                    mem::swap(&mut self.findings, &mut parser.findings);
                }
                Err(error) => {
                    parser.findings.diagnostics.push(error);
                    parser.findings.incomplete = true;
                }
            }
        }
        self.findings = parser.findings;
    }

    fn within_depth(&self, module: Text, name: &Name, depth: usize) -> Result<Text, Diagnostic> {
        if depth < limits::IMPORT_DEPTH || self.sources.contains(&module.source) {
            return Ok(module);
        }
        let message = format!("imports nest more than {} deep", limits::IMPORT_DEPTH);
        Err(Diagnostic::error(Code::Limit, message).label(&name.span, ""))
    }
}

fn module(name: &Name, loader: &mut dyn Loader) -> Result<Text, Diagnostic> {
    if name.text == ARCH_HEADER {
        let text = format!(
            "xp const CE_TSC_ADDR = {TIMER:#x};\nxp const CE_PERF_CNTR_CTRL_ADDR = {TIMER_CONTROL:#x};\n"
        );
        return Ok(Text { source: Source::new(ARCH_HEADER, text), dialect: Dialect::File });
    }
    loader.load(&format!("{}.w", name.text.replace('.', "/")), &name.span)
}
