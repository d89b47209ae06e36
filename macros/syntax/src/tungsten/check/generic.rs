//! Functions with a type parameter. Each is checked once for every type that it is called with.

use tungsten_ir::kernel::*;

use super::expr::{Context, Value};
use super::scope::{FORWARD_LEVELS, Symbol};
use super::types::innermost;
use super::{Checker, all, type_error};
use crate::tungsten::ast::{self, Class};

#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub function: &'a ast::Function,
    pub parameter: &'a Name,
    pub microthread: Option<bool>,
    /// The position of the argument that gives the parameter its type.
    deciding: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn template(
        &mut self,
        function: &'a ast::Function,
        parameter: &'a Name,
        microthread: Option<bool>,
    ) -> Option<Symbol> {
        let deciding = function.formals.iter().position(|formal| {
            formal.class != Class::Socket
                && matches!(&formal.ty, Some(ast::Type::Named(ty)) if ty.text == parameter.text)
        });
        let Some(deciding) = deciding.filter(|_| Scalar::from_name(&parameter.text).is_none()) else {
            let error = type_error(&parameter.span, format!("no argument says what `{}` is", parameter.text));
            return self.fail(error.note(
                "a type parameter has a name of its own, and is the type of a variable among the arguments",
            ));
        };
        let item = self.frame.view.item;
        self.templates.insert(item, Template { function, parameter, microthread, deciding });
        Some(Symbol::Template(item))
    }

    /// A call of the template that is the program's item at position `item`.
    pub(super) fn generic_call(
        &mut self,
        item: usize,
        name: &'a Name,
        arguments: &'a [ast::Expr],
    ) -> Option<Call> {
        let template = self.templates[&item];
        self.argument_count(name, &template.function.name, template.function.formals.len(), arguments)?;
        let (ty, mut first) = self.deciding_argument(template, &arguments[template.deciding])?;
        let function = self.instance(item, ty, name)?;
        self.may_call(function, name)?;
        let pairs = self.kernel.functions[function].formals.clone().into_iter().zip(arguments).enumerate();
        let arguments = all(pairs.map(|(position, (formal, argument))| {
            match (first.take_if(|_| position == template.deciding), formal) {
                (Some(Argument::Reference(place)), Formal::Var(var)) => {
                    let found = self.type_of(&place).clone();
                    self.pass_place(var, place, &found).map(Argument::Reference)
                }
                (Some(value), _) => Some(value),
                (None, _) => self.argument(formal, argument),
            }
        }))?;
        Some(Call { function, arguments })
    }

    fn deciding_argument(
        &mut self,
        template: Template<'a>,
        argument: &'a ast::Expr,
    ) -> Option<(Scalar, Option<Argument>)> {
        if template.function.formals[template.deciding].declarators[0].dimensions.is_empty() {
            let value = self.value(argument, Context::Free).map(Value::natural)?;
            return Some((value.ty, Some(Argument::Value(value))));
        }
        let (place, ty) = self.place(argument)?;
        let role = format!("`{}`", template.parameter.text);
        Some((self.must_be_scalar(innermost(&ty), &argument.span, &role)?, Some(Argument::Reference(place))))
    }

    fn instance(&mut self, item: usize, ty: Scalar, call: &Name) -> Option<FunctionId> {
        if let Some(&known) = self.instances.get(&(item, ty)) {
            return known;
        }
        self.reach(self.program.items[item].height + FORWARD_LEVELS, &call.span)?;
        let (template, reported) = (self.templates[&item], self.diagnostics.len());
        let declared = &template.function.name;
        let id = self
            .reserve_function(Name { text: format!("{}<{ty}>", declared.text), span: declared.span.clone() });
        self.instances.insert((item, ty), Some(id));
        self.depth += FORWARD_LEVELS;
        let is_callable = self.in_new_frame(item, |this| {
            this.scoped(|this| {
                this.bind(template.parameter, Symbol::Type(Type::Scalar(ty)));
                this.define_function(id, template.function, template.microthread)
            })
        });
        self.depth -= FORWARD_LEVELS;
        let message = format!("in this call, where `{}` is `{ty}`", template.parameter.text);
        for diagnostic in &mut self.diagnostics[reported..] {
            diagnostic.labels.push(tungsten_ir::Label { span: call.span.clone(), message: message.clone() });
        }
        let usable = is_callable.then_some(id);
        self.instances.insert((item, ty), usable);
        usable
    }
}
