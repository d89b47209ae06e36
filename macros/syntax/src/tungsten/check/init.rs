//! Initialisers, with C's rules for braces left out.

use tungsten_ir::kernel::*;

use super::{TypeChecker, type_error, unsupported};
use crate::tungsten::ast::{self, Number};

/// The items of one pair of braces, as they are matched to what they fill.
struct ListCursor<'a> {
    rest: &'a [ast::Expr],
    done: Vec<Init>,
}

impl<'a> TypeChecker<'a> {
    /// Checks an initialiser. An array that was declared without a length takes that of the list.
    pub(super) fn initialiser(&mut self, ty: &mut Type, init: &'a ast::Expr) -> Option<Init> {
        let (checked, elements) = self.braced(ty, init)?;
        if let Type::Array(array) = ty {
            let len = Number::Int(elements);
            array.len.get_or_insert_with(|| len.uncut(len.default_type(), &init.span));
        }
        Some(checked)
    }

    /// Checks a value or a braced list that initialises exactly one `ty`. Also gives how many elements it fills.
    fn braced(&mut self, ty: &Type, init: &'a ast::Expr) -> Option<(Init, i128)> {
        let items = if let ast::ExprKind::List(items) = &init.kind { items.as_slice() } else { &[] };
        if items.iter().any(|item| matches!(item.kind, ast::ExprKind::Setting(..))) {
            return self.by_member(ty, items, init).map(|init| (init, 1));
        }
        if let Type::Scalar(scalar) = *ty {
            let value = match items {
                [only] => only,
                [_, _] if scalar.words() == 2 && !scalar.is_float() => init,
                [_, extra, ..] => return self.too_many(ty, extra),
                [] => init,
            };
            return Some((Init::Value(self.expr_as(value, scalar)?), 1));
        }
        let mut cursor = ListCursor { rest: items, done: Vec::new() };
        let reached = self.deeper(|this| this.fill_parts(ty, &mut cursor, false))?;
        match cursor.rest {
            [] => Some((Init::List(cursor.done, init.span.clone()), reached)),
            [extra, ..] => self.too_many(ty, extra),
        }
    }

    /// `{.member = value, ...}`, as a list in the order of the members.
    fn by_member(&mut self, ty: &Type, items: &'a [ast::Expr], list: &ast::Expr) -> Option<Init> {
        let &Type::Record(id) = ty else {
            return self.refuse(&list.span, format!("`{}` has no members to name", self.kernel.describe(ty)));
        };
        let Record { is_union, fields, .. } = self.kernel.records[id].clone();
        let mut values: Vec<Option<Init>> = vec![None; if is_union { 1 } else { fields.len() }];
        for item in items {
            let ast::ExprKind::Setting(name, value) = &item.kind else {
                return self.refuse(&item.span, "name every member in this list, or none");
            };
            let field = match *self.member_path(ty, name)?.as_slice() {
                [field] if field < values.len() => field,
                _ => {
                    let error = unsupported(&name.span, "initialising this member by name");
                    return self.fail(error.help("assign to it instead"));
                }
            };
            let field_type = &fields[field].ty;
            if !matches!(field_type, Type::Scalar(_)) && !matches!(value.kind, ast::ExprKind::List(_)) {
                return self
                    .refuse(&value.span, format!("`{}` needs a list", self.kernel.describe(field_type)));
            }
            if values[field].replace(self.deeper(|this| this.braced(field_type, value))?.0).is_some() {
                return self.refuse(&name.span, format!("`.{name}` is given twice"));
            }
        }
        let zero = |field: &Field| match field.ty {
            Type::Scalar(ty) => Init::Value(Number::Int(0).uncut(ty, &list.span)),
            _ => Init::List(Vec::new(), list.span.clone()),
        };
        let values =
            values.into_iter().zip(&fields).map(|(value, field)| value.unwrap_or_else(|| zero(field)));
        Some(Init::List(values.collect(), list.span.clone()))
    }

    fn too_many<T>(&mut self, ty: &Type, extra: &ast::Expr) -> Option<T> {
        self.refuse(&extra.span, format!("too many values for `{}`", self.kernel.describe(ty)))
    }

    /// Fills the elements or members of `ty` while items last. If `is_followed`, other members take their
    /// values from the same list afterwards, so the length of `ty` must be known.
    fn fill_parts(&mut self, ty: &Type, cursor: &mut ListCursor<'a>, is_followed: bool) -> Option<i128> {
        let mut reached = 0;
        match ty {
            Type::Array(array) => {
                let len = self.constants.length(array);
                if let (None, true, [_, second, ..]) = (len, is_followed, cursor.rest) {
                    let message =
                        format!("the values for `{}` need their own braces", self.kernel.describe(ty));
                    return self
                        .fail(type_error(&second.span, message).note("its length depends on a parameter"));
                }
                while !cursor.rest.is_empty() && len.is_none_or(|len| reached < len) {
                    let before = cursor.rest.len();
                    self.fill(&array.element, cursor, is_followed)?;
                    if cursor.rest.len() == before {
                        break;
                    }
                    reached += 1;
                }
            }
            &Type::Record(id) => {
                let record = &self.kernel.records[id];
                let parts = if record.is_union { 1 } else { record.fields.len() };
                for field in 0..parts {
                    let before = cursor.rest.len();
                    if before == 0 {
                        break;
                    }
                    let field = self.kernel.records[id].fields[field].ty.clone();
                    self.fill(&field, cursor, is_followed || parts > 1)?;
                    if cursor.rest.len() == before {
                        return self
                            .refuse(&cursor.rest[0].span, "a member with no elements needs its own `{}`");
                    }
                }
            }
            Type::Scalar(_) => {}
        }
        Some(reached)
    }

    fn fill(&mut self, ty: &Type, cursor: &mut ListCursor<'a>, is_followed: bool) -> Option<()> {
        let (item, rest) = cursor.rest.split_first()?;
        if matches!(ty, Type::Scalar(_)) || matches!(item.kind, ast::ExprKind::List(_)) {
            cursor.rest = rest;
            cursor.done.push(self.braced(ty, item)?.0);
        } else {
            self.fill_parts(ty, cursor, is_followed)?;
        }
        Some(())
    }

    /// The aggregate that is copied over one of type `ty`.
    pub(super) fn aggregate_source(&mut self, source: &'a ast::Expr, ty: &Type) -> Option<Place> {
        let wanted = self.kernel.describe(ty);
        if let ast::ExprKind::Call(..) = source.kind {
            // A function that returns an aggregate was reported at its declaration. Checking the call then
            // fails silently.
            self.expr(source)?;
        }
        use ast::ExprKind::{Index, Member, Name};
        if !matches!(source.unparenthesized().kind, Name(_) | Index(..) | Member(..)) {
            let error =
                type_error(&source.span, format!("`{wanted}` can only be copied from another `{wanted}`"));
            return self.fail(error.help("set its parts in a loop, or all at once with a list: `= {0}`"));
        }
        let (place, found) = self.place(source)?;
        if !self.constants.same_type(ty, &found) {
            return self.refuse(
                &source.span,
                format!("expected `{wanted}`, found `{}`", self.kernel.describe(&found)),
            );
        }
        Some(place)
    }
}
