//! Variables and their parts.

use std::collections::HashMap;

use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Span, error_at};

use super::expr::Operand;
use super::scope::{Symbol, misused};
use super::{TypeChecker, suggest, type_error};
use crate::tungsten::ast;

/// What a path of indices and members leads to.
pub enum Located {
    Place(Place, Type),
    /// `array.base`
    Base(Place),
}

/// Each member that a record has or borrows from an anonymous one, with the fields that lead to it.
pub type Members = HashMap<String, Vec<usize>>;

impl<'a> TypeChecker<'a> {
    pub(super) fn place(&mut self, expr: &'a ast::Expr) -> Option<(Place, Type)> {
        match self.locate(expr)? {
            Located::Place(place, ty) => Some((place, ty)),
            Located::Base(_) => self.refuse(&expr.span, "`.base` is an address, not a variable"),
        }
    }

    pub(super) fn locate(&mut self, expr: &'a ast::Expr) -> Option<Located> {
        match &expr.kind {
            ast::ExprKind::Name(name) => self.variable(name),
            ast::ExprKind::Parenthesized(inner) => self.deeper(|this| this.locate(inner)),
            ast::ExprKind::Index(array, index) => {
                let array = self.deeper(|this| this.place(array));
                let ((array, ty), index) = array.zip(self.integer(index, "an index"))?;
                self.element(array, ty, index, expr)
            }
            ast::ExprKind::Member(record, member) => {
                let (record, ty) = self.deeper(|this| this.place(record))?;
                self.member(record, ty, member, expr)
            }
            _ => self.refuse(&expr.span, "expected a variable, or a part of one"),
        }
    }

    fn variable(&mut self, name: &'a Name) -> Option<Located> {
        let definition = self.lookup(name, "a name")?;
        let Symbol::Var(var) = definition.symbol else {
            let mut error = misused(name, &definition, "a variable");
            if let Symbol::Endpoint(_) = definition.symbol {
                error = error.help(format!("`{name}[]`, with nothing in the brackets, is its next value"));
            }
            return self.fail(error);
        };
        Some(Located::Place(Place::whole(var, &name.span), self.kernel.vars[var].ty.clone()))
    }

    pub(super) fn not_an_array<T>(&mut self, place: &Place, ty: &Type, span: &Span) -> Option<T> {
        self.refuse(span, format!("`{}` is `{}`, not an array", place.span.text(), self.kernel.describe(ty)))
    }

    fn element(&mut self, mut place: Place, ty: Type, index: Expr, whole: &ast::Expr) -> Option<Located> {
        let Type::Array(array) = ty else { return self.not_an_array(&place, &ty, &whole.span) };
        place.path.push(Step::Index(index));
        place.span = whole.span.clone();
        Some(Located::Place(place, array.element))
    }

    fn member(
        &mut self,
        mut place: Place,
        mut ty: Type,
        member: &Name,
        whole: &ast::Expr,
    ) -> Option<Located> {
        if matches!(ty, Type::Array(_)) && member.text == "base" {
            return Some(Located::Base(place));
        }
        for field in self.member_path(&ty, member)? {
            if let Type::Record(record) = ty {
                ty = self.kernel.records[record].fields[field].ty.clone();
                place.path.push(Step::Field(field));
            }
        }
        place.span = whole.span.clone();
        Some(Located::Place(place, ty))
    }

    /// The fields that lead to a member of `ty`.
    pub(super) fn member_path(&mut self, ty: &Type, member: &Name) -> Option<Vec<usize>> {
        let members = if let Type::Record(record) = *ty { Some(&self.records[record].members) } else { None };
        if let Some(fields) = members.and_then(|members| members.get(&member.text)) {
            return Some(fields.clone());
        }
        let mut names: Vec<&str> = members.into_iter().flat_map(Members::keys).map(String::as_str).collect();
        names.extend(matches!(ty, Type::Array(_)).then_some("base"));
        names.sort_unstable();
        let code = if members.is_some() { Code::UnknownName } else { Code::Type };
        let message = format!("`{}` has no member `{member}`", self.kernel.describe(ty));
        self.fail(suggest(error_at(code, &member.span, message), &member.text, &names))
    }

    pub(super) fn load(&mut self, expr: &'a ast::Expr) -> Option<Operand> {
        match self.locate(expr)? {
            Located::Base(place) => Some(Operand::new(ExprKind::Base(place), Scalar::Xp, &expr.span)),
            Located::Place(place, Type::Scalar(ty)) => {
                Some(Operand::new(ExprKind::Load(place), ty, &expr.span))
            }
            Located::Place(place, ty) => self.not_scalar(&place, &ty),
        }
    }

    pub(super) fn not_scalar<T>(&mut self, place: &Place, ty: &Type) -> Option<T> {
        let text = place.span.text();
        let message = format!("expected one value, and `{text}` is `{}`", self.kernel.describe(ty));
        let error = type_error(&place.span, message);
        self.fail(match ty {
            Type::Array(_) => {
                error.help(format!("take an element, as in `{text}[0]`, or loop over them with `forall`"))
            }
            _ => error.help("take one of its members"),
        })
    }
}
