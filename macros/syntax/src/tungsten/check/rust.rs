//! `const { ... }`: a Rust expression, which rustc checks and evaluates later.

use tungsten_ir::Span;
use tungsten_ir::holes::Hole;
use tungsten_ir::kernel::*;

use super::expr::{Context, Operand};
use super::scope::Symbol;
use super::{TypeChecker, unsupported};
use crate::rust;
use crate::tungsten::RustConstant;
use crate::tungsten::ast::Number;

impl TypeChecker<'_> {
    /// A scalar. It takes the type that its surroundings ask for, or else `xp`.
    pub(super) fn rust_value(&mut self, span: &Span, context: Context) -> Operand {
        let ty = context.ty().unwrap_or(Scalar::Xp);
        // The text of a named range or a generic function is checked at each use. All uses share one hole.
        let known = self.rust_constants.iter().find_map(|known| match known.hole {
            Hole::Value(id) if known.span == *span && known.element == ty => Some(id),
            _ => None,
        });
        let id = known.unwrap_or_else(|| {
            let id = self.placeholder(ty, span);
            let (span, hole) = (span.clone(), Hole::Value(id));
            self.rust_constants.push(RustConstant { span, hole, element: ty, lengths: Vec::new() });
            id
        });
        Operand::new(ExprKind::Const(id), ty, span)
    }

    /// A constant whose value the type checker does not know.
    fn placeholder(&mut self, ty: Scalar, span: &Span) -> ConstId {
        let expression = rust::expression(span.text());
        let is_name = expression.starts_with(char::is_alphabetic)
            && expression.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name =
            Name { text: if is_name { expression } else { "constant" }.to_owned(), span: span.clone() };
        self.constants.push_unknown();
        self.kernel.consts.push(Const { name, value: Number::Int(1).uncut(ty, span) })
    }

    /// In `sp const name = const { ... };`, the placeholder itself takes the name.
    pub(super) fn name_rust_value(&mut self, name: &Name, value: &Expr) -> Option<Symbol> {
        let ExprKind::Const(id) = value.kind else { return None };
        let is_placeholder =
            self.rust_constants.iter().any(|it| it.hole == Hole::Value(id) && it.span == value.span);
        is_placeholder.then(|| {
            self.kernel.consts[id].name = name.clone();
            Symbol::Const(id)
        })
    }

    /// The placeholder for an array that initialises the next variable to be declared. It gives its length
    /// to an array that has none.
    pub(super) fn rust_array(&mut self, ty: &mut Type, span: &Span) -> Option<Init> {
        let &Type::Scalar(element) = ty.innermost() else {
            let error = unsupported(span, "a Rust constant as the value of a struct or a union");
            return self.fail(error.help("give each member its own, as in `{const { A.x }, const { A.y }}`"));
        };
        let lengths = ty.dimensions().map(|array| self.constants.length(array)?.try_into().ok()).collect();
        let hole = Hole::Init(self.kernel.vars.next_id());
        let constant = RustConstant { span: span.clone(), hole, element, lengths };
        if let Type::Array(array) = ty
            && array.len.is_none()
        {
            let id = self.placeholder(Scalar::Xp, span);
            self.kernel.consts[id].name.text += "_length";
            array.len = Some(Expr { kind: ExprKind::Const(id), ty: Scalar::Xp, span: span.clone() });
            self.rust_constants.push(RustConstant { hole: Hole::Length(id), ..constant.clone() });
        }
        self.rust_constants.push(constant);
        Some(Init::List(Vec::new(), span.clone()))
    }
}
