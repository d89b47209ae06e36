//! Declarations of variables, constants, parameters and types.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;
use tungsten_ir::visit::leaves;

use super::literal::does_not_fit;
use super::scope::{Symbol, declared_twice};
use super::types::Unsized;
use super::{TypeChecker, expr::Context, expr::Operand, type_error, unsupported};
use crate::tungsten::ast::{self, Class, Number};

impl<'a> TypeChecker<'a> {
    pub(super) fn declaration(&mut self, declaration: &'a ast::Declaration, out: &mut Block) {
        let base = declaration.ty.as_ref().map(|ty| self.ty(ty).ok_or(())).transpose();
        for declarator in &declaration.declarators {
            let base = base.as_ref().ok().map(Option::as_ref);
            let symbol = base.and_then(|base| self.declare(declaration.class, base, declarator, out));
            self.bind(&declarator.name, symbol.unwrap_or(Symbol::Broken));
        }
    }

    fn declare(
        &mut self,
        class: Class,
        base: Option<&Type>,
        it: &'a ast::Declarator,
        out: &mut Block,
    ) -> Option<Symbol> {
        self.refuse_extras(class, it)?;
        match class {
            Class::Variable | Class::Const => self.declare_variable(base?, it, class == Class::Const, out),
            Class::Param => self.param(base?, it),
            Class::Typedef => self.typedef(base?, it),
            Class::Socket => self.socket(base, it, false).map(|id| Symbol::Endpoint(Endpoint::Socket(id))),
            Class::Fifo => self.fifo(base?, it),
            Class::Stream => self.stream(base, it),
            Class::Lock => Some(Symbol::Lock(self.kernel.locks.push(Lock { name: it.name.clone() }))),
            Class::Filter => self.filter(it),
        }
    }

    /// Refuses the parts of a declarator that its class has no use for.
    pub(super) fn refuse_extras(&mut self, class: Class, it: &'a ast::Declarator) -> Option<()> {
        let (noun, takes_dimensions, takes_init) = match class {
            Class::Variable | Class::Const => ("variable", true, true),
            Class::Param => ("parameter", false, true),
            Class::Typedef => ("type", true, false),
            Class::Socket => ("socket", false, false),
            Class::Fifo => ("FIFO", false, true),
            Class::Stream => ("stream", false, false),
            Class::Lock => ("lock", false, false),
            Class::Filter => ("filter", true, true),
        };
        if class != Class::Socket {
            it.hints.iter().for_each(|hint| self.ignore_hint(hint));
        }
        if let Some(dimension) = it.dimensions.first().filter(|_| !takes_dimensions) {
            return self.fail(unsupported(&dimension.span, &format!("an array of {noun}s")));
        }
        if let Some(init) = it.init.as_ref().filter(|_| !takes_init) {
            return self.refuse(&init.span, format!("a {noun} takes no initialiser"));
        }
        if it.placement.is_some() && !matches!(class, Class::Variable | Class::Const) {
            return self.refuse(&it.name.span, format!("a {noun} has no place in memory"));
        }
        Some(())
    }

    fn typedef(&mut self, base: &Type, it: &'a ast::Declarator) -> Option<Symbol> {
        if Scalar::from_name(&it.name.text).is_some() {
            return self.refuse(&it.name.span, format!("`{}` is already a type", it.name));
        }
        let ty = self.with_dimensions(base, it, Unsized::None)?;
        if let Type::Record(record) = ty {
            self.kernel.records[record].name.get_or_insert_with(|| it.name.clone());
        }
        Some(Symbol::Type(ty))
    }

    /// Layouts bind parameters and sockets by name, so each is unique among all blocks and modules.
    pub(super) fn unique_binding(&mut self, name: &'a Name) -> Option<()> {
        match self.globals.bound_names.insert(&name.text, (&name.span, self.at_top_level())) {
            // Two top-level declarations in one file get the ordinary error for a repeated name, so add none
            // here.
            Some((earlier, true)) if self.at_top_level() && earlier.source == name.span.source => Some(()),
            Some((earlier, _)) => self.fail(declared_twice(name, earlier)),
            None => Some(()),
        }
    }

    fn param(&mut self, base: &Type, it: &'a ast::Declarator) -> Option<Symbol> {
        let ty = self.must_be_scalar(base, &it.name.span, "a parameter")?;
        self.unique_binding(&it.name)?;
        let default = it.init.as_ref().and_then(|init| self.param_default(init, ty));
        Some(Symbol::Param(self.kernel.params.push(Param { name: it.name.clone(), ty, default })))
    }

    fn param_default(&mut self, init: &'a ast::Expr, ty: Scalar) -> Option<Expr> {
        let value = self.value(init, Context::Wants(ty))?;
        if let Operand::Literal(Number::Int(number), span) = &value
            && !ty.is_float()
            && !ty.range().contains(number)
            && !span.text().contains("0x")
        {
            return self.fail(does_not_fit(span, ty));
        }
        let default = self.coerce(value, ty)?;
        self.must_be_constant(default, "a parameter's default")
    }

    fn declare_variable(
        &mut self,
        base: &Type,
        it: &'a ast::Declarator,
        read_only: bool,
        out: &mut Block,
    ) -> Option<Symbol> {
        let mut ty =
            self.with_dimensions(base, it, if it.init.is_some() { Unsized::First } else { Unsized::None })?;
        let placement = it.placement.as_ref().and_then(|placement| self.placement(placement));
        let is_scalar = matches!(ty, Type::Scalar(_));
        if read_only && is_scalar && it.init.is_none() && it.placement.is_none() {
            let error = type_error(&it.name.span, format!("the constant `{}` needs a value", it.name));
            return self.fail(error.help("a value that the layout supplies is a `param`"));
        }
        let (mut init, copied) = match it.init.as_ref().map(|init| (init, &init.kind)) {
            None => (None, None),
            Some((init, ast::ExprKind::Rust)) if !is_scalar => (self.rust_array(&mut ty, &init.span), None),
            Some((init, kind)) if is_scalar || matches!(kind, ast::ExprKind::List(_)) => {
                (self.initialiser(&mut ty, init), None)
            }
            Some((source, _)) => (None, self.aggregate_source(source, &ty).map(|found| (found, source))),
        };
        if let Type::Array(array) = &ty
            && array.len.is_none()
        {
            return copied.and_then(|(_, source)| {
                self.refuse(&source.span, "only a list can give an array its length")
            });
        }
        let constant = init.as_ref().is_some_and(|init| leaves(init).all(Expr::is_constant));
        if read_only && is_scalar && it.placement.is_none() && (constant || init.is_none()) {
            let Init::Value(value) = init? else { return None };
            let named = self.name_rust_value(&it.name, &value);
            return Some(named.unwrap_or_else(|| Symbol::Const(self.constant(it.name.clone(), value))));
        }
        let storage = if self.at_top_level() { Storage::Global } else { Storage::Local };
        let at_load = init.take_if(|_| constant && storage == Storage::Global);
        let placement = placement.unwrap_or(Placement::Free);
        let var = Var { placement, init: at_load, read_only, ..Var::new(it.name.clone(), ty, storage) };
        let var = self.kernel.vars.push(var);
        let span = it.init.as_ref().map_or_else(|| it.name.span.clone(), |init| it.name.span.to(&init.span));
        if storage == Storage::Local || init.is_some() {
            out.push(Stmt { kind: StmtKind::Declare(var, init), span: span.clone() });
        }
        if let Some((source, _)) = copied {
            out.push(Stmt { kind: StmtKind::Copy(Place::whole(var, &it.name.span), source), span });
        }
        Some(Symbol::Var(var))
    }

    /// A local without a name in the source. Its declaration is added to `before`.
    pub(super) fn temporary(&mut self, ty: Type, init: Init, span: &Span, before: &mut Block) -> Place {
        let name = Name { text: "_".to_owned(), span: span.clone() };
        let var = self.kernel.vars.push(Var::new(name, ty, Storage::Local));
        before.push(Stmt { kind: StmtKind::Declare(var, Some(init)), span: span.clone() });
        Place::whole(var, span)
    }

    pub(super) fn constant(&mut self, name: Name, value: Expr) -> ConstId {
        let constant = Const { name, value };
        self.constants.push(&constant);
        self.kernel.consts.push(constant)
    }

    fn placement(&mut self, placement: &'a ast::Placement) -> Option<Placement> {
        match placement {
            ast::Placement::Bank(bank) => self.constant_integer(bank, "a bank").map(Placement::Bank),
            ast::Placement::Address(ast::Expr { kind: ast::ExprKind::AddressOf(other), .. }) => {
                let (place, _) = self.place(other)?;
                if !place.path.is_empty() {
                    let error = unsupported(&place.span, "the address of a part of a variable");
                    return self.fail(error.help("set `view.base = whole.base + offset;` at run time"));
                }
                Some(Placement::Alias(place.var))
            }
            ast::Placement::Address(address) => {
                self.constant_integer(address, "an address").map(Placement::Address)
            }
        }
    }
}
