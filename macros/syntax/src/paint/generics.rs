//! Binds the generic parameters of kernels and nested layouts, and names each instance of a kernel.

use tungsten_ir::layout::{Binding, Bound, Name, Number, NumberOp, ParamId, RegionId, RegionOp};
use tungsten_ir::{Code, Span, error_at};

use super::compose::{PlacedKernel, Reference};
use super::inline::Inliner;
use super::value::Value;
use super::{Checked, Reported};
use crate::rust::{Generic, GenericArgument, ItemKind, Lookup, TypeBound};

/// Starts the name of a kernel that has been resolved. Its position among the placed kernels follows.
const RESOLVED: char = '\0';

impl Inliner<'_> {
    /// Checks that each of the bindings `given` to `target` is one of its `known` parameters, once.
    pub(super) fn check_names(&mut self, target: &Name, given: &[Binding], known: &[&Name]) -> Checked<()> {
        let mut checked = Ok(());
        for (position, Binding { name, .. }) in given.iter().enumerate() {
            let (text, names) = (&name.text, known.iter().map(|known| known.text.as_str()));
            let error = |message| error_at(Code::UnknownBinding, &name.span, message);
            if let Some(first) = given[..position].iter().find(|earlier| earlier.name.text == *text) {
                let error = error(format!("`{text}` is bound twice")).label(&first.name.span, "first here");
                checked = Err(self.report(error));
            } else if names.clone().all(|known| known != text) {
                let error = error(format!("`{target}` has no parameter called `{text}`"));
                checked = Err(self.report(error.suggest(text, names)));
            }
        }
        checked
    }

    pub(super) fn unbound(&mut self, target: &Name, parameter: &Name, example: &str) -> Reported {
        let message = format!("the parameter `{parameter}` of `{target}` has no value");
        let error = error_at(Code::Unbound, &target.span, message);
        let help = format!("bind it, as in `[{parameter}:{example}]`");
        self.report(error.label(&parameter.span, "declared here").help(help))
    }

    /// Takes the bindings of `target`'s generic parameters out of `given`.
    pub(super) fn generic_arguments(
        &mut self,
        target: &Name,
        generics: &[Generic],
        given: &mut Vec<Binding>,
    ) -> Checked<Vec<GenericArgument>> {
        let arguments = generics.iter().map(|generic| {
            let position = given.iter().position(|binding| binding.name.text == generic.name.text);
            match (position.map(|position| given.remove(position)), generic.bound) {
                (Some(binding), Some(bound)) => self.type_argument(&binding, generic, bound),
                (Some(binding), None) => self.const_argument(&binding),
                (None, bound) => generic.default.ok_or_else(|| {
                    let example = bound.map_or("4".to_owned(), |bound| bound.types()[0].to_string());
                    self.unbound(target, &generic.name, &example)
                }),
            }
        });
        Vec::from_iter(arguments).into_iter().collect()
    }

    fn bound_type(&self, binding: &Binding) -> Option<(GenericArgument, Span)> {
        let Bound::Number(number) = binding.value else { return None };
        Some((*self.composer.types.get(&number)?, self.layout.numbers[number].span.clone()))
    }

    fn type_argument(
        &mut self,
        binding: &Binding,
        generic: &Generic,
        bound: TypeBound,
    ) -> Checked<GenericArgument> {
        let (name, allowed) = (&generic.name.text, bound.types());
        let (message, span) = match self.bound_type(binding) {
            Some((argument @ GenericArgument::Type(ty), _)) if allowed.contains(&ty) => return Ok(argument),
            Some((argument @ GenericArgument::Outer(outer), span)) => {
                let types = self.composer.generics[outer].bound.map_or(&[][..], TypeBound::types);
                match types.iter().find(|ty| !allowed.contains(ty)) {
                    None => return Ok(argument),
                    Some(ty) => {
                        (format!("`{}` may be `{ty}`, and `{name}` must be `{bound:?}`", span.text()), span)
                    }
                }
            }
            Some((_, span)) => (format!("`{name}` must be `{bound:?}`, and `{}` is not", span.text()), span),
            None => (format!("the parameter `{name}` needs a type"), binding.name.span.clone()),
        };
        let choices: Vec<String> = allowed.iter().map(|ty| format!("`{ty}`")).collect();
        let error = error_at(Code::Type, &span, message).label(&generic.name.span, "declared here");
        Err(self.report(error.help(format!("the choices are {}", choices.join(", ")))))
    }

    fn const_argument(&mut self, binding: &Binding) -> Checked<GenericArgument> {
        if let (Bound::Number(number), None) = (binding.value, self.bound_type(binding)) {
            let is_rust = self.composer.found.numbers.iter().any(|known| known.number == number);
            match self.layout.numbers[number].op {
                NumberOp::Literal(Number::Int(value @ 0..)) if !is_rust => {
                    return Ok(GenericArgument::Const(value as u64));
                }
                NumberOp::Param(param) if let Some(outer) = self.const_generic(param) => {
                    return Ok(GenericArgument::Outer(outer));
                }
                _ => {}
            }
        }
        let message = format!("the const generic `{}` takes a literal or a const generic", binding.name);
        let error = error_at(Code::Type, &binding.name.span, message);
        Err(self.report(error.help("declare it as an ordinary parameter to bind any other number")))
    }

    fn const_generic(&self, param: ParamId) -> Option<usize> {
        let name = &self.layout.params[param].name.text;
        self.composer.generics.iter().position(|generic| generic.name.text == *name)
    }

    /// What a nested layout's generic parameter stands for in its text.
    pub(super) fn generic_value(
        &mut self,
        generic: &Generic,
        argument: GenericArgument,
        span: &Span,
    ) -> Value {
        let op = match argument {
            GenericArgument::Const(value) => NumberOp::Literal(Number::Int(value as i64)),
            GenericArgument::Outer(outer) if generic.bound.is_none() => {
                NumberOp::Param(self.params[&self.composer.generics[outer].name.text])
            }
            GenericArgument::Type(_) | GenericArgument::Outer(_) => return Value::Type(argument),
        };
        Value::Number(self.number(op, span))
    }

    /// Finds the kernel of each `code` in `root`. This waits until its layout is whole, since `bind` may
    /// add a type to it later.
    pub(super) fn resolve_kernels(&mut self, root: RegionId, span: &Span) -> Checked<()> {
        let mut checked = Ok(());
        for region in self.parts(root, span)? {
            let mut op = self.layout.regions[region].op.clone();
            let RegionOp::Code { kernel, bindings, .. } = &mut op else { continue };
            if !kernel.text.starts_with(RESOLVED) {
                match self.resolve_kernel(kernel, bindings) {
                    Ok(position) => kernel.text = format!("{RESOLVED}{position}"),
                    Err(reported) => checked = Err(reported),
                }
            }
            if let (Ok(()), Some(binding)) =
                (checked, bindings.iter().find(|it| self.bound_type(it).is_some()))
            {
                let message = format!("this kernel has no type parameter `{}` to bind", binding.name);
                let error = error_at(Code::UnknownBinding, &binding.name.span, message);
                checked = Err(self.report(error));
            }
            self.layout.regions[region].op = op;
        }
        checked
    }

    /// The position among the placed kernels of the instance that `given` selects.
    fn resolve_kernel(&mut self, name: &Name, given: &mut Vec<Binding>) -> Checked<usize> {
        let instance = match self.loader.item(name) {
            Lookup::Pending => return Err(self.composer.postpone(name)),
            Lookup::NotRust => None,
            Lookup::Found(item) if item.kind == ItemKind::Kernel => {
                Some((self.generic_arguments(name, &item.generics, given)?, item))
            }
            Lookup::Found(item) => return Err(self.wrong_kind(name, item.kind, ItemKind::Kernel)),
        };
        let found = &self.composer.found;
        let is_same =
            |known: &PlacedKernel| match (known.reference.map(|id| &found.references[id]), &instance) {
                (Some(Reference { item: known, arguments: bound, .. }), Some((arguments, item))) => {
                    known.text.source == item.text.source && bound == arguments
                }
                (known, ours) => known.is_none() && ours.is_none(),
            };
        let known = found.kernels.iter().position(|known| known.written.text == name.text && is_same(known));
        Ok(known.unwrap_or_else(|| {
            let reference = instance.map(|(arguments, item)| self.composer.refer(name, item, arguments));
            let kernels = &mut self.composer.found.kernels;
            kernels.push(PlacedKernel { name: name.clone(), written: name.clone(), reference });
            kernels.len() - 1
        }))
    }

    /// Gives kernels that were written alike different names, such as `gemv_sp` and `gemv_hp`.
    pub(super) fn name_kernels(&mut self) {
        let (found, generics) = (&mut self.composer.found, &self.composer.generics);
        for position in 0..found.kernels.len() {
            let PlacedKernel { written, reference, .. } = &found.kernels[position];
            let mut name = written.text.clone();
            if found.kernels.iter().filter(|other| other.written.text == name).count() > 1 {
                for argument in reference.iter().flat_map(|&id| &found.references[id].arguments) {
                    name += &match *argument {
                        GenericArgument::Type(ty) => format!("_{ty}"),
                        GenericArgument::Const(value) => format!("_{value}"),
                        GenericArgument::Outer(outer) => format!("_{}", generics[outer].name),
                    };
                }
            }
            while found.kernels[..position].iter().any(|earlier| earlier.name.text == name) {
                name.push('_');
            }
            found.kernels[position].name.text = name;
        }
        for node in self.layout.regions.values_mut() {
            if let RegionOp::Code { kernel, .. } = &mut node.op
                && let Some(position) =
                    kernel.text.strip_prefix(RESOLVED).and_then(|it| it.parse::<usize>().ok())
            {
                kernel.text.clone_from(&found.kernels[position].name.text);
            }
        }
    }
}
