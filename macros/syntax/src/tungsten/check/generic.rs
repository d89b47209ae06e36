//! Functions with a type parameter. Each is checked once for every type that it is called with.

use tungsten_ir::kernel::*;

use super::call::Given;
use super::expr::{Context, Operand};
use super::scope::{FORWARD_LEVELS, Symbol};
use super::{TypeChecker, type_error};
use crate::tungsten::ast::{self, Class};

/// What a type parameter can stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    Scalar(Scalar),
    Record(RecordId),
}

#[derive(Clone, Copy)]
pub struct GenericFunction<'a> {
    pub function: &'a ast::Function,
    pub parameter: &'a Name,
    pub microthread: Option<bool>,
    /// The position of the argument that gives the parameter its type.
    deciding: usize,
}

impl<'a> TypeChecker<'a> {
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
            let error = type_error(&parameter.span, format!("no argument says what `{parameter}` is"));
            return self.fail(error.note(
                "a type parameter has a name of its own, and is the type of a variable among the arguments",
            ));
        };
        let item = self.frame.environment.item;
        self.functions.generic.insert(item, GenericFunction { function, parameter, microthread, deciding });
        Some(Symbol::GenericFunction(item))
    }

    /// A call of the template that is the program's item at position `item`.
    pub(super) fn generic_call(&mut self, item: usize, call: &'a ast::Call) -> Option<Call> {
        let (template, ast::Call { name, arguments, .. }) = (self.functions.generic[&item], call);
        self.argument_count(call, &template.function.name, template.function.formals.len())?;
        let (element, deciding) = self.deciding_argument(template, &arguments[template.deciding])?;
        let function = self.instance(item, element, name)?;
        self.may_call(function, name)?;
        self.pass_arguments(function, arguments, Some((template.deciding, deciding)))
    }

    fn deciding_argument(
        &mut self,
        template: GenericFunction<'a>,
        argument: &'a ast::Expr,
    ) -> Option<(Element, Given)> {
        let is_array = !template.function.formals[template.deciding].declarators[0].dimensions.is_empty();
        if !is_array && !matches!(self.named_place_type(argument), Some(Type::Record(_))) {
            let value = self.value(argument, Context::Free).map(Operand::into_expr)?;
            return Some((Element::Scalar(value.ty), Given::Plain(Argument::Value(value))));
        }
        let reference = self.reference(argument)?;
        let element = match *reference.ty.innermost() {
            Type::Record(id) => Element::Record(id),
            ref other => Element::Scalar(self.must_be_scalar(other, &argument.span, "an element")?),
        };
        Some((element, Given::Reference(reference)))
    }

    /// The type of what `expr` names. Its subscripts are not checked.
    fn named_place_type(&mut self, expr: &'a ast::Expr) -> Option<Type> {
        match &expr.unparenthesized().kind {
            ast::ExprKind::Name(name) => match self.symbol(name)? {
                Symbol::Var(var) => Some(self.kernel.vars[var].ty.clone()),
                _ => None,
            },
            ast::ExprKind::Index(array, _) => match self.named_place_type(array)? {
                Type::Array(array) => Some(array.element),
                _ => None,
            },
            ast::ExprKind::Member(record, member) => {
                let outer @ Type::Record(id) = self.named_place_type(record)? else { return None };
                self.records[id].members.get(&member.text)?.iter().try_fold(outer, |ty, &field| match ty {
                    Type::Record(id) => Some(self.kernel.records[id].fields[field].ty.clone()),
                    _ => None,
                })
            }
            _ => None,
        }
    }

    fn instance(&mut self, item: usize, element: Element, call: &Name) -> Option<FunctionId> {
        if let Some(&known) = self.functions.instances.get(&(item, element)) {
            return known;
        }
        self.check_height(self.program.items[item].height + FORWARD_LEVELS, &call.span)?;
        let (template, reported) = (self.functions.generic[&item], self.reporter.diagnostics.len());
        let bound = match element {
            Element::Scalar(scalar) => Type::Scalar(scalar),
            Element::Record(id) => Type::Record(id),
        };
        let (declared, ty) = (&template.function.name, self.kernel.describe(&bound));
        let id =
            self.reserve_function(Name { text: format!("{declared}<{ty}>"), span: declared.span.clone() });
        self.functions.instances.insert((item, element), Some(id));
        self.depth += FORWARD_LEVELS;
        let is_callable = self.in_new_frame(item, |this| {
            this.scoped(|this| {
                this.bind(template.parameter, Symbol::Type(bound));
                this.define_function(id, template.function, template.microthread)
            })
        });
        self.depth -= FORWARD_LEVELS;
        let message = format!("in this call, where `{}` is `{ty}`", template.parameter);
        for diagnostic in &mut self.reporter.diagnostics[reported..] {
            diagnostic.labels.push(tungsten_ir::Label { span: call.span.clone(), message: message.clone() });
        }
        // Arithmetic on a record fails at every operator in the function, so one error at the call replaces
        // those.
        if let (Element::Record(_), Some(first)) = (element, self.reporter.diagnostics.get(reported))
            && first.is_error()
        {
            let error = type_error(&call.span, format!("`{call}` cannot take `{ty}`"));
            let notes =
                if first.notes.is_empty() { vec![first.message.clone()] } else { first.notes.clone() };
            self.reporter.diagnostics.truncate(reported);
            self.reporter.diagnostics.push(tungsten_ir::Diagnostic { notes, ..error });
        }
        let usable = is_callable.then_some(id);
        self.functions.instances.insert((item, element), usable);
        usable
    }
}
