//! Layouts inside layouts, modules of `define`s, and Rust constants.
//!
//! A nested layout is inlined like a `define`, so the result is one flat graph. The Rust items and constants
//! that its text names belong to its own Rust scope, which may be in another crate. Each is therefore recorded
//! as a [`Reference`] from the item whose text names it, and the macro follows that chain in the code it emits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tungsten_ir::layout::{
    Binding, Bound, Layout, Name, Number, NumberId, NumberOp, NumberType, Operator, RegionOp,
};
use tungsten_ir::{Code, Diagnostic, Id, Source, Span, Table, error_at, id};

use super::inline::{FreeNames, Inliner};
use super::scope::Scope;
use super::value::{Operand, Value};
use super::{Checked, Reported};
use crate::rust::{DefaultValue, Generic, GenericArgument, Item, ItemKind, Lookup, Parameter};

id! {
    /// A [`Reference`].
    pub ReferenceId;
}

/// A use of a Rust item.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The nested layout or the module whose text names it; none for the outermost layout.
    pub owner: Option<ReferenceId>,
    /// The name, as written.
    pub name: Name,
    /// What it names.
    pub item: Item,
    /// One for each of the item's generic parameters.
    pub arguments: Vec<GenericArgument>,
}

/// A kernel that the graph places.
#[derive(Clone, Debug)]
pub struct PlacedKernel {
    /// What the graph calls it. Two instances of a generic kernel have different names.
    pub name: Name,
    /// The name, as written.
    pub written: Name,
    /// The Rust item, unless it is a file.
    pub reference: Option<ReferenceId>,
}

/// A number that only rustc can evaluate. The graph holds a placeholder for it.
#[derive(Clone, Debug)]
pub struct RustNumber {
    /// The placeholder.
    pub number: NumberId,
    /// The nested layout or the module that it belongs to; none for the outermost layout.
    pub owner: Option<ReferenceId>,
    /// The `const { ... }`, or the name of the parameter whose default it is.
    pub span: Span,
}

/// What a layout takes from the Rust program.
#[derive(Clone, Debug, Default)]
pub struct Composition {
    /// Every use of an item.
    pub references: Table<ReferenceId, Reference>,
    /// Every kernel, once for each set of generic arguments.
    pub kernels: Vec<PlacedKernel>,
    /// Every Rust constant.
    pub numbers: Vec<RustNumber>,
    /// The names that the loader has yet to look up. Unless this is empty, the rest is incomplete.
    pub pending: Vec<Name>,
}

/// Starts the name of a region that a nested layout gave, until a `name` around it qualifies it.
const UNQUALIFIED: char = '\0';

/// The state of composing one layout.
#[derive(Default)]
pub(super) struct Composer {
    pub found: Composition,
    /// The generic parameters of the outermost layout.
    pub generics: Vec<Generic>,
    /// The item that each text being run, and each module, belongs to.
    owners: Vec<(Arc<Source>, ReferenceId)>,
    /// The IR binds only numbers and colors, so a bound type is a dummy number until its kernel takes it.
    pub types: HashMap<NumberId, GenericArgument>,
    /// Whether a module is missing, so that any name might be one of its own.
    awaits_module: bool,
    has_nested: bool,
}

impl Composer {
    fn owner(&self, span: &Span) -> Option<ReferenceId> {
        self.owners.iter().rfind(|(source, _)| Arc::ptr_eq(source, &span.source)).map(|&(_, owner)| owner)
    }

    pub fn refer(&mut self, name: &Name, item: Item, arguments: Vec<GenericArgument>) -> ReferenceId {
        let owner = self.owner(&name.span);
        self.found.references.push(Reference { owner, name: name.clone(), item, arguments })
    }

    pub fn postpone(&mut self, name: &Name) -> Reported {
        if self.found.pending.iter().all(|known| known.text != name.text) {
            self.found.pending.push(name.clone());
        }
        Reported
    }
}

/// Whether a call of `name` that matches no `define` may mean a layout. Those are types in Rust.
pub(super) fn names_a_layout(name: &str) -> bool {
    name.rsplit([':', '.']).next().is_some_and(|last| last.starts_with(char::is_uppercase))
}

impl Inliner<'_> {
    pub(super) fn wrong_kind(&mut self, name: &Name, found: ItemKind, wanted: ItemKind) -> Reported {
        let message = format!("`{name}` is {}, not {}", found.noun(), wanted.noun());
        self.report(error_at(Code::UnknownName, &name.span, message))
    }

    /// `const { ... }`
    pub(super) fn rust_number(&mut self, span: &Span) -> NumberId {
        self.placeholder(self.composer.owner(span), span)
    }

    fn placeholder(&mut self, owner: Option<ReferenceId>, span: &Span) -> NumberId {
        let number = self.literal(1, span);
        self.composer.found.numbers.push(RustNumber { number, owner, span: span.clone() });
        number
    }

    /// `import name`: runs the module in a scope of its own, and makes that scope's names visible here.
    pub(super) fn import(&mut self, name: &Name) -> Checked<()> {
        let text = match self.loader.item(name) {
            Lookup::Pending => {
                self.composer.awaits_module = true;
                return Err(self.composer.postpone(name));
            }
            Lookup::NotRust => {
                let path = format!("{}.paint", name.text.replace("::", "/").replace('.', "/"));
                self.loader.load(&path, &name.span).map_err(|error| self.report(error))?
            }
            Lookup::Found(item) if item.kind == ItemKind::Defines => {
                let text = item.text.clone();
                let owner = self.composer.refer(name, item, Vec::new());
                self.composer.owners.push((text.source.clone(), owner));
                text
            }
            Lookup::Found(item) => return Err(self.wrong_kind(name, item.kind, ItemKind::Defines)),
        };
        self.scopes.enter(Scope { entered_at: Some(name.span.clone()), ..Scope::default() });
        self.shared_text(&text);
        let module = self.scopes.leave();
        self.scopes.innermost().imports.push(module);
        Ok(())
    }

    /// The region of `Name([bindings])`, unless the call cannot mean a layout.
    pub(super) fn nested(
        &mut self,
        name: &Name,
        operands: &[Operand],
        span: &Span,
    ) -> Option<Checked<Value>> {
        if !names_a_layout(&name.text) || self.composer.awaits_module {
            return None;
        }
        let bindings = match operands {
            [] => Ok(Vec::new()),
            [Operand { value: Ok(Value::Bindings(bindings)), .. }] => Ok(bindings.to_vec()),
            [Operand { value: Err(reported), .. }] => Err(Some(*reported)),
            _ => Err(None),
        };
        let is_builtin = super::builtins::find(&name.text.to_lowercase()).is_some();
        Some(match (self.loader.item(name), bindings) {
            (Lookup::NotRust, _) => return None,
            (Lookup::Pending, Err(None)) if is_builtin => return None,
            (Lookup::Pending, _) => Err(self.composer.postpone(name)),
            (Lookup::Found(item), _) if item.kind != ItemKind::Layout => {
                Err(self.wrong_kind(name, item.kind, ItemKind::Layout))
            }
            (Lookup::Found(item), Ok(bindings)) => self.inline_layout(name, item, bindings, span),
            (Lookup::Found(_), Err(Some(reported))) => Err(reported),
            (Lookup::Found(_), Err(None)) => {
                let error = error_at(Code::Type, span, "a layout takes one list of bindings");
                Err(self.report(error.help(format!("write `{name}([name:value ...])`"))))
            }
        })
    }

    fn inline_layout(
        &mut self,
        name: &Name,
        item: Item,
        mut given: Vec<Binding>,
        span: &Span,
    ) -> Checked<Value> {
        let generics = item.generics.iter().map(|it| &it.name);
        let known = Vec::from_iter(generics.chain(item.parameters.iter().map(|it| &it.name)));
        self.check_names(name, &given, &known)?;
        let arguments = self.generic_arguments(name, &item.generics, &mut given)?;
        let owner = self.composer.refer(name, item.clone(), arguments.clone());

        let mut scope = Scope { entered_at: Some(span.clone()), ..Scope::default() };
        for (generic, argument) in item.generics.iter().zip(arguments) {
            scope.values.insert(generic.name.text.clone(), Ok(self.generic_value(generic, argument, span)));
        }
        let values: Vec<_> =
            item.parameters.iter().map(|it| self.parameter(name, owner, it, &given)).collect();
        for (parameter, value) in item.parameters.iter().zip(values) {
            scope.values.insert(parameter.name.text.clone(), Ok(Value::Number(value?)));
        }

        let (first, position) = (self.layout.regions.next_id(), self.composer.owners.len());
        self.composer.owners.push((item.text.source.clone(), owner));
        self.scopes.enter(scope);
        let last = self.text(&item.text);
        // The layout's own macro call has reported why it has no region.
        let resolved = match last.map(|last| last.value) {
            Some(Ok(Value::Region(root))) => self.resolve_kernels(root, span).map(|()| root),
            _ => Err(Reported),
        };
        self.scopes.leave();
        self.composer.owners.remove(position);

        self.composer.has_nested = true;
        for node in self.layout.regions.values_mut().skip(first.index()) {
            for name in region_names(&mut node.op).into_iter().filter(|it| !it.text.starts_with(UNQUALIFIED))
            {
                name.text.insert(0, UNQUALIFIED);
            }
        }
        resolved.map(Value::Region)
    }

    /// The value of one of the parameters of the nested layout `layout`.
    fn parameter(
        &mut self,
        layout: &Name,
        owner: ReferenceId,
        Parameter { name, ty, default }: &Parameter,
        given: &[Binding],
    ) -> Checked<NumberId> {
        let number = match (given.iter().find(|binding| binding.name.text == name.text), default) {
            (Some(binding), _) => self.bound_number(binding, *ty)?,
            (None, DefaultValue::Known(value)) => self.number(NumberOp::Literal(*value), &name.span),
            (None, DefaultValue::Rust) => self.placeholder(Some(owner), &name.span),
            (None, DefaultValue::Required) => return Err(self.unbound(layout, name, "4")),
        };
        if *ty == NumberType::Int {
            return Ok(number);
        }
        // An integer that is bound to a float parameter must then divide like a float.
        let one = self.number(NumberOp::Literal(Number::Float(1.0)), &layout.span);
        Ok(self.number(NumberOp::Binary(Operator::Multiply, number, one), &layout.span))
    }

    fn bound_number(&mut self, Binding { name, value }: &Binding, ty: NumberType) -> Checked<NumberId> {
        let found = match *value {
            Bound::Color(_) => "a color",
            Bound::Number(number) if self.composer.types.contains_key(&number) => "a type",
            Bound::Number(number) if ty == NumberType::Int && self.is_float(number) => "a float",
            Bound::Number(number) => return Ok(number),
        };
        let wanted = if ty == NumberType::Int { "an integer" } else { "a number" };
        let message = format!("the parameter `{name}` needs {wanted}, and is bound to {found}");
        Err(self.report(error_at(Code::Type, &name.span, message)))
    }

    fn is_float(&self, number: NumberId) -> bool {
        match self.layout.numbers[number].op {
            NumberOp::Literal(value) => matches!(value, Number::Float(_)),
            NumberOp::Param(param) => self.layout.params[param].ty == Some(NumberType::Float),
            _ => false,
        }
    }

    /// Prepares the operands of `name(region 'outer)`: what a nested layout calls `row` becomes `outer.row`.
    pub(super) fn qualify(&mut self, operands: &mut [Operand], span: &Span) -> Checked<()> {
        let [Operand { value: Ok(Value::Region(root)), .. }, Operand { value: Ok(Value::Symbol(outer)), .. }] =
            operands
        else {
            return Ok(());
        };
        if !self.composer.has_nested {
            return Ok(());
        }
        let mut qualified = HashSet::new();
        let copy = self.rewritten(*root, span, |op| {
            let is_use = !matches!(op, RegionOp::Name { .. });
            for name in region_names(op) {
                // The layout around it may have used the name already, as in `'row.tx`.
                let uses = |(region, _)| is_use && qualified.contains(region);
                if name.text.starts_with(UNQUALIFIED) || name.text.rsplit_once('.').is_some_and(uses) {
                    let inner = name.text.trim_start_matches(UNQUALIFIED).to_owned();
                    name.text = format!("{outer}.{inner}");
                    qualified.extend((!is_use).then_some(inner));
                }
            }
            false
        })?;
        *root = copy.unwrap_or(*root);
        Ok(())
    }

    /// Resolves the outermost layout's kernels, and gives regions and kernels their final names.
    pub(super) fn compose(mut self) -> (Layout, Composition, Vec<Diagnostic>) {
        if let Some(root) = self.layout.root
            && self.free_names != FreeNames::Parameters
        {
            // The root stays, so that a mistake in one `code` leaves the symbols of the others defined.
            _ = self.resolve_kernels(root, &self.layout.name.span.clone());
        }
        self.name_kernels();
        for name in self.layout.regions.values_mut().flat_map(|node| region_names(&mut node.op)) {
            name.text.retain(|c| c != UNQUALIFIED);
        }
        (self.layout, self.composer.found, self.errors.0)
    }
}

/// The names of regions that `op` gives or uses.
fn region_names(op: &mut RegionOp) -> Vec<&mut Name> {
    match op {
        RegionOp::Name { name, .. } => vec![name],
        RegionOp::Transport { from, to, .. } => vec![from, to],
        // Without a dot, these name a socket of the whole region.
        RegionOp::Connect { sender, receiver, .. } => {
            [sender, receiver].into_iter().filter(|it| it.text.contains('.')).collect()
        }
        _ => Vec::new(),
    }
}
