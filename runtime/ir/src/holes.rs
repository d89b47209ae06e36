//! Values that a kernel takes from Rust.
//!
//! A macro cannot evaluate `const { ... }`, so the front end leaves a placeholder and reports a [`Hole`]. The
//! emitted code fills it when the kernel is built. No later stage sees a hole.

use crate::kernel::{
    ConstId, Expr, ExprKind, FilterKind, Init, Kernel, Place, Placement, Scalar, Stmt, StmtKind, Storage,
    Type, Var, VarId,
};
use crate::layout::Number;
use crate::visit::{self, Node, NodeMut};
use crate::{Span, eval};

/// Where a Rust constant goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// A scalar is the value of this constant.
    Value(ConstId),
    /// An array's length is the value of this constant.
    Length(ConstId),
    /// An array initialises this variable.
    Init(VarId),
}

/// The value of a Rust constant.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A scalar.
    Number(Number),
    /// An array.
    List(Vec<Constant>),
}

impl Constant {
    /// A scalar's value, or an array's length.
    pub fn number(&self) -> Number {
        match self {
            Constant::Number(number) => *number,
            Constant::List(items) => Number::Int(items.len() as i64),
        }
    }

    fn init(&self, ty: Scalar, span: &Span) -> Init {
        match self {
            Constant::Number(number) => Init::Value(literal(*number, ty, span)),
            Constant::List(items) => {
                Init::List(items.iter().map(|item| item.init(ty, span)).collect(), span.clone())
            }
        }
    }
}

fn literal(number: Number, ty: Scalar, span: &Span) -> Expr {
    let expr = |kind, ty| Expr { kind, ty, span: span.clone() };
    let kind = match number {
        Number::Int(value) if !ty.is_float() => ExprKind::Int(value),
        _ if !ty.is_float() => ExprKind::Convert(Box::new(literal(number, Scalar::Sp, span))),
        _ if number.to_f64().is_finite() => ExprKind::Float(number.to_f64()),
        // No literal is infinite or NaN.
        _ => {
            let bits = ExprKind::Int(eval::to_bits(ty, number) as i64);
            ExprKind::Bitcast(Box::new(expr(bits, if ty == Scalar::Hp { Scalar::U16 } else { Scalar::U32 })))
        }
    };
    expr(kind, ty)
}

impl Kernel {
    /// Puts `constant` in place of a placeholder.
    pub fn fill(&mut self, hole: Hole, constant: &Constant) {
        let var = match hole {
            Hole::Value(id) | Hole::Length(id) => {
                let value = &mut self.consts[id].value;
                return *value = literal(constant.number(), value.ty, &value.span);
            }
            Hole::Init(var) => var,
        };
        let &Type::Scalar(ty) = self.vars[var].ty.innermost() else { return };
        let fill = |init: &mut Init| {
            if let Init::List(_, span) = init {
                *init = constant.init(ty, &span.clone());
            }
        };
        match &mut self.vars[var].init {
            Some(init) => fill(init),
            None => visit::rewrite(self, |_, node| match node {
                NodeMut::Stmt(Stmt { kind: StmtKind::Declare(declared, Some(init)), .. })
                    if *declared == var =>
                {
                    fill(init)
                }
                _ => {}
            }),
        }
    }

    /// Makes the value of a hole host data, so that the protocol checker proves the kernel for any value.
    ///
    /// That fails, and changes nothing, if the value decides a size, a loop's bounds or which code is compiled.
    #[must_use]
    pub fn make_host_data(&mut self, hole: Hole) -> bool {
        let id = match hole {
            Hole::Value(id) | Hole::Length(id) => id,
            Hole::Init(var) => {
                let var = &mut self.vars[var];
                var.read_only &= var.storage != Storage::Global;
                return var.init.take().is_some();
            }
        };
        let unknown = self.dependents(id);
        let is_unknown = |expr: &Expr| Node::Expr(expr).find(|kind| unknown.contains(kind)).is_some();
        if self.structural_expressions().any(is_unknown) {
            return false;
        }
        for var in
            self.vars.values_mut().filter(|var| var.init.iter().flat_map(visit::leaves).any(is_unknown))
        {
            (var.init, var.read_only) = (None, false);
        }
        for kind in &unknown {
            let (name, ty) = match *kind {
                ExprKind::Param(id) => (self.params[id].name.clone(), self.params[id].ty),
                ExprKind::Const(id) => (self.consts[id].name.clone(), self.consts[id].value.ty),
                _ => continue,
            };
            let var = self.vars.push(Var::new(name, Type::Scalar(ty), Storage::Global));
            visit::rewrite(self, |_, node| match node {
                NodeMut::Expr(expr) if expr.kind == *kind => {
                    expr.kind = ExprKind::Load(Place::whole(var, &expr.span));
                }
                _ => {}
            });
        }
        true
    }

    /// The constant `root`, and the constants and parameters whose values or defaults depend on it.
    fn dependents(&self, root: ConstId) -> Vec<ExprKind> {
        let consts = self.consts.iter().map(|(id, constant)| (ExprKind::Const(id), &constant.value));
        let params =
            self.params.iter().filter_map(|(id, param)| Some((ExprKind::Param(id), param.default.as_ref()?)));
        let mut rest: Vec<(ExprKind, &Expr)> = consts.chain(params).collect();
        let (mut found, mut visited) = (vec![ExprKind::Const(root)], 0);
        while let Some(next) = found.get(visited).cloned() {
            let users =
                rest.extract_if(.., |(_, value)| Node::Expr(value).find(|kind| *kind == next).is_some());
            found.extend(users.map(|(user, _)| user));
            visited += 1;
        }
        found
    }

    /// The expressions whose values shape the compiled kernel, and not just its data.
    fn structural_expressions(&self) -> impl Iterator<Item = &Expr> {
        let fields = self.records.values().flat_map(|record| &record.fields).map(|field| &field.ty);
        let types = self.vars.values().map(|var| &var.ty).chain(fields);
        let lengths = types.flat_map(Type::dimensions).flat_map(|array| &array.len);
        let places = self.vars.values().filter_map(|var| match &var.placement {
            Placement::Address(at) | Placement::Bank(at) => Some(at),
            Placement::Free | Placement::Alias(_) => None,
        });
        let queues =
            self.sockets.values().flat_map(|socket| socket.input_queue.iter().chain(&socket.output_queue));
        let filters = self.filters.values().flat_map(|filter| match &filter.kind {
            FilterKind::Range { min, max } => vec![min, max],
            FilterKind::Counter { limit, max_pass, state } => {
                [limit].into_iter().chain(max_pass).chain(state).collect()
            }
        });
        let walks = self.walks.values();
        let walks = walks
            .flat_map(|walk| walk.ranges.iter().flat_map(visit::bounds).chain(visit::indices(&walk.element)));
        let code = Node::all(self).filter_map(Node::stmt).flat_map(|kind| match kind {
            StmtKind::If(test, ..) | StmtKind::While(Some(test), _) if test.is_constant() => vec![test],
            StmtKind::For(each) => visit::bounds(&each.range).collect(),
            StmtKind::Sum(sum) => sum.ranges.iter().flat_map(visit::bounds).collect(),
            _ => Vec::new(),
        });
        lengths.chain(places).chain(queues).chain(filters).chain(walks).chain(code)
    }
}
