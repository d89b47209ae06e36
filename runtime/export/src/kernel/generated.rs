//! The parts of the code that export adds. Their spans are empty, so they take no comments.

use tungsten_ir::kernel::*;
use tungsten_ir::{Source, Span};

pub fn span() -> Span {
    Span::new(&Source::new("", ""), 0, 0)
}

pub fn name(text: &str) -> Name {
    Name { text: text.to_owned(), span: span() }
}

pub fn expr(kind: ExprKind, ty: Scalar) -> Expr {
    Expr { kind, ty, span: span() }
}

pub fn stmt(kind: StmtKind) -> Stmt {
    Stmt { kind, span: span() }
}

pub fn whole(var: VarId) -> Place {
    Place::whole(var, &span())
}

pub fn local(text: &str, ty: Type) -> Var {
    Var::new(name(text), ty, Storage::Local)
}
