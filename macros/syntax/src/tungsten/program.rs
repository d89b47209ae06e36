//! A kernel's statements, with those of its modules in place of each first `import`.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use tungsten_ir::kernel::{Name, Scalar};
use tungsten_ir::machine::registers::{TIMER, TIMER_CONTROL};
use tungsten_ir::{Code, Diagnostic, Source, Table, error_at, id};

use super::ast::{Class, Declaration, Declarator, Expr, ExprKind, Item, Stmt, StmtKind, Type};
use super::limits;
use super::parser::{Parser, SharedState};
use crate::{Dialect, Loader, Text};

/// The module that needs no file.
pub const ARCH_HEADER: &str = "arch_hdr";

id! {
    /// A [`Unit`].
    pub UnitId;
}

/// The kernel's own text.
pub const KERNEL: UnitId = UnitId(0);

/// The text of the kernel or of one module. Each has its own top-level names.
pub struct Unit {
    pub source: Arc<Source>,
    /// The last part of the name that it was first imported by.
    pub name: String,
    /// What it imports, each with the last part of the name that it uses.
    imports: Vec<(String, UnitId)>,
}

#[derive(Default)]
pub struct Program {
    pub items: Vec<Item>,
    pub units: Table<UnitId, Unit>,
    pub shared: SharedState,
    /// Whether the kernel's text has [`Dialect::Image`].
    pub is_from_image: bool,
}

impl Program {
    /// Each of `generics` is a type parameter with its type, or a const generic.
    pub fn parse<'a>(
        text: &Text,
        loader: &mut dyn Loader,
        generics: impl Iterator<Item = (&'a Name, Option<Scalar>)>,
    ) -> Self {
        let mut program = Self { is_from_image: text.dialect == Dialect::Image, ..Self::default() };
        generics.for_each(|(name, ty)| program.declare_generic(name, ty));
        program.add(text, loader, "", 0);
        program
    }

    /// Starts the kernel with `typedef sp T;` or `xp const N = const { N };`.
    fn declare_generic(&mut self, name: &Name, ty: Option<Scalar>) {
        let (span, shared) = (name.span.clone(), &mut self.shared);
        let (class, names) = match ty {
            Some(_) => (Class::Typedef, &mut shared.typedefs),
            None => (Class::Const, &mut shared.values),
        };
        names.insert(name.text.clone());
        let init = ty.is_none().then(|| Expr { kind: ExprKind::Rust, span: span.clone(), height: 1 });
        let ty = Some(Type::Named(Name { text: ty.unwrap_or(Scalar::Xp).to_string(), span: span.clone() }));
        let declarator = Declarator { init, ..Declarator::new(name.clone()) };
        let kind = StmtKind::Declaration(Box::new(Declaration { ty, class, declarators: vec![declarator] }));
        let stmt = Stmt { kind, span, hints: Vec::new() };
        self.items.push(Item { stmt, unit: KERNEL, height: 2, on_demand: false });
    }

    pub fn unit_of(&self, source: &Arc<Source>) -> Option<UnitId> {
        self.units.iter().find(|(_, unit)| unit.source == *source).map(|(id, _)| id)
    }

    /// The module that `unit` imports as `name`.
    pub fn imported_as(&self, unit: UnitId, name: &str) -> Option<UnitId> {
        self.units[unit].imports.iter().rfind(|(known, _)| known == name).map(|&(_, module)| module)
    }

    /// How many imports lead from `from` to each text, if any do.
    pub fn distances(&self, from: UnitId) -> Table<UnitId, Option<usize>> {
        let mut distances: Table<UnitId, Option<usize>> = vec![None; self.units.len()].into();
        let mut pending = VecDeque::from([(from, 0)]);
        while let Some((unit, distance)) = pending.pop_front() {
            if distances[unit].is_none() {
                distances[unit] = Some(distance);
                pending.extend(self.units[unit].imports.iter().map(|&(_, next)| (next, distance + 1)));
            }
        }
        distances
    }

    /// Adds the text that was imported as `path`, unless it is there already.
    fn add(&mut self, text: &Text, loader: &mut dyn Loader, path: &str, depth: usize) -> UnitId {
        if let Some(known) = self.unit_of(&text.source) {
            return known;
        }
        let source = Arc::clone(&text.source);
        let unit = self.units.push(Unit { source, name: last_part(path), imports: Vec::new() });
        let mut parser = Parser::new(text, mem::take(&mut self.shared));
        while let Some(item) = parser.item() {
            let StmtKind::Import(name) = &item.stmt.kind else {
                let on_demand = path.starts_with("std.") && matches!(item.stmt.kind, StmtKind::Function(_));
                self.items.push(Item { unit, on_demand, ..item });
                continue;
            };
            match module(name, loader).and_then(|module| self.within_depth(module, name, depth)) {
                Ok(module) => {
                    mem::swap(&mut self.shared, &mut parser.shared);
                    let imported = self.add(&module, loader, &name.text, depth + 1);
                    mem::swap(&mut self.shared, &mut parser.shared);
                    self.units[unit].imports.push((last_part(&name.text), imported));
                }
                Err(error) => {
                    parser.shared.diagnostics.push(error);
                    parser.shared.incomplete = true;
                }
            }
        }
        self.shared = parser.shared;
        unit
    }

    fn within_depth(&self, module: Text, name: &Name, depth: usize) -> Result<Text, Diagnostic> {
        if depth < limits::IMPORT_DEPTH || self.unit_of(&module.source).is_some() {
            return Ok(module);
        }
        let message = format!("imports nest more than {} deep", limits::IMPORT_DEPTH);
        Err(error_at(Code::Limit, &name.span, message))
    }
}

fn last_part(path: &str) -> String {
    path.rsplit('.').next().unwrap_or(path).to_owned()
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
