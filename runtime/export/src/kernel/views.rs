//! Two extensions pass an array as another: slices, and several dimensions as one row. This passes a view instead.

use std::collections::{HashMap, HashSet};

use tungsten_ir::kernel::*;
use tungsten_ir::variables::Variables;
use tungsten_ir::visit::NodeMut;
use tungsten_ir::{Code, Diagnostic, error_at};
use tungsten_syntax::extensions::is_seen_as_row;

use super::generated::{expr, local, stmt, whole};
use super::{Printed, expand_statements};

struct Views {
    /// Arrays whose `.base` is written, so that no alias would follow them.
    moved: HashSet<VarId>,
    /// The alias that sees each global as one row.
    aliases: HashMap<VarId, VarId>,
}

pub fn pass_views(kernel: &mut Kernel) -> Printed {
    let mut views = Views { moved: Variables::of(kernel).views, aliases: HashMap::new() };
    let mut result = Ok(());
    expand_statements(kernel, |kernel, mut stmt, _| {
        let mut before = Block::new();
        NodeMut::Stmt(&mut stmt).rewrite(&mut |node| {
            if let NodeMut::Expr(Expr { kind: ExprKind::Call(call), .. })
            | NodeMut::Stmt(Stmt { kind: StmtKind::Call(call), .. }) = node
                && let Err(error) = views.pass(kernel, call, &mut before)
            {
                result = Err(error);
            }
        });
        // A loop's condition is evaluated again after each round, and its views may have moved by then.
        if let (StmtKind::While(condition @ Some(_), body), false) = (&mut stmt.kind, before.is_empty()) {
            let holds = Box::new(condition.take().expect("it was matched"));
            let ends = expr(ExprKind::Unary(UnaryOp::Not, holds), Scalar::Xp);
            before.push(self::stmt(StmtKind::If(ends, Box::new(self::stmt(StmtKind::Break)), None)));
            before.push((**body).clone());
            **body = self::stmt(StmtKind::Block(std::mem::take(&mut before)));
        }
        before.push(stmt);
        before
    });
    result
}

/// The type of the view that has to stand for `argument`, if one has to. Its lengths may be missing.
pub fn view_type(kernel: &Kernel, formal: Formal, argument: &Argument) -> Option<Type> {
    let given = match argument {
        Argument::Reference(place) => kernel.type_of(place)?.clone(),
        Argument::Slice(first, len) => {
            let Type::Array(array) = kernel.type_of(&split(first)?.0)? else { return None };
            // A view's length is a constant, and only an upper bound.
            let len = if len.is_constant() { Some(len.clone()) } else { array.len.clone() };
            Type::array(len, array.element.clone())
        }
        Argument::Value(_) | Argument::Socket(_) => return None,
    };
    if !is_seen_as_row(kernel, formal, &given) {
        return matches!(argument, Argument::Slice(..)).then_some(given);
    }
    let lengths: Option<Vec<Expr>> = given.dimensions().map(|array| array.len.clone()).collect();
    let len = lengths.and_then(|lengths| lengths.into_iter().reduce(product));
    Some(Type::array(len, given.innermost().clone()))
}

/// The array that a slice is part of, and the index of its first element.
fn split(first: &Place) -> Option<(Place, &Expr)> {
    let (Step::Index(start), path) = first.path.split_last()? else { return None };
    Some((Place { path: path.to_vec(), ..first.clone() }, start))
}

impl Views {
    fn pass(&mut self, kernel: &mut Kernel, call: &mut Call, before: &mut Block) -> Printed {
        let formals = kernel.functions[call.function].formals.clone();
        for (formal, argument) in formals.into_iter().zip(&mut call.arguments) {
            let (Some(ty), Some(place)) = (view_type(kernel, formal, argument), argument.place()) else {
                continue;
            };
            if ty.dimensions().any(|array| array.len.is_none()) {
                return Err(unknown_length(place));
            }
            let view = match (&*argument, split(place)) {
                (Argument::Slice(..), Some((array, start))) => {
                    let address = element_address(kernel, &array, start, before);
                    let name = format!("{}_slice", kernel.vars[place.var].name);
                    moved_to(kernel, &name, ty, address, before)
                }
                _ => self.row(kernel, place, ty, before),
            };
            *argument = Argument::Reference(whole(view));
        }
        Ok(())
    }

    /// A row over `place`. An alias of a whole global costs nothing.
    fn row(&mut self, kernel: &mut Kernel, place: &Place, ty: Type, before: &mut Block) -> VarId {
        let Var { name, storage, .. } = &kernel.vars[place.var];
        let name = format!("{name}_flat");
        if *storage == Storage::Global && place.path.is_empty() && !self.moved.contains(&place.var) {
            let alias =
                Var { storage: Storage::Global, placement: Placement::Alias(place.var), ..local(&name, ty) };
            return *self.aliases.entry(place.var).or_insert_with(|| kernel.vars.push(alias));
        }
        moved_to(kernel, &name, ty, base(place.clone()), before)
    }
}

/// Declares a local array, and moves it to `address`.
fn moved_to(kernel: &mut Kernel, name: &str, ty: Type, address: Expr, before: &mut Block) -> VarId {
    let view = kernel.vars.push(local(name, ty));
    before.extend([StmtKind::Declare(view, None), StmtKind::SetBase(view, address)].map(stmt));
    view
}

fn element_address(kernel: &mut Kernel, array: &Place, index: &Expr, before: &mut Block) -> Expr {
    let element = |mut array: Place| {
        array.path.push(Step::Index(index.clone()));
        array
    };
    let ty = kernel.type_of(&element(array.clone())).expect("a slice is part of an array").clone();
    let lengths: Option<Vec<Expr>> = ty.dimensions().map(|array| array.len.clone()).collect();
    match (ty.innermost(), lengths) {
        _ if index.kind == ExprKind::Int(0) => base(array.clone()),
        (Type::Scalar(scalar), Some(lengths)) => {
            let words = (scalar.words() > 1).then(|| expr(ExprKind::Int(scalar.words().into()), Scalar::Xp));
            let offset = lengths.into_iter().chain(words).fold(index.clone(), product).converted(Scalar::Xp);
            expr(ExprKind::Binary(BinaryOp::Add, Box::new(base(array.clone())), Box::new(offset)), Scalar::Xp)
        }
        _ if matches!(ty, Type::Array(_)) => base(element(array.clone())),
        // The vendor's compiler decides a struct's size. Only arrays have a `.base`, so each element becomes one.
        _ => {
            let integer = |value| Some(expr(ExprKind::Int(value), Scalar::Xp));
            let len = kernel.type_of(array).and_then(|ty| ty.dimensions().next()?.len.clone());
            let rows = Type::array(len.or(integer(i16::MAX.into())), Type::array(integer(1), ty));
            base(element(whole(moved_to(kernel, "elements", rows, base(array.clone()), before))))
        }
    }
}

fn base(array: Place) -> Expr {
    expr(ExprKind::Base(array), Scalar::Xp)
}

pub fn product(left: Expr, right: Expr) -> Expr {
    let ty = left.ty.common(right.ty);
    let folded = match (&left.kind, &right.kind) {
        (ExprKind::Int(left), ExprKind::Int(right)) => {
            left.checked_mul(*right).filter(|&it| it <= i16::MAX.into())
        }
        _ => None,
    };
    let [left, right] = [left, right].map(|factor| Box::new(factor.converted(ty)));
    expr(folded.map_or(ExprKind::Binary(BinaryOp::Multiply, left, right), ExprKind::Int), ty)
}

fn unknown_length(place: &Place) -> Box<Diagnostic> {
    error_at(
        Code::Extension,
        &place.span,
        "export passes this as a view, and the length of that is not known",
    )
    .help("declare the argument with all of its lengths")
    .into()
}
