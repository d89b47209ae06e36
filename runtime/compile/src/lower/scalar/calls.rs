//! Inlines calls.

use tungsten_ir::kernel::{
    Argument, Call, Expr, ExprKind, Formal, Function, Place, Scalar, SocketId, Stmt, StmtKind, VarId,
};
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic, error_at};

use crate::bytecode::{Op, Slot};
use crate::image::Shape;
use crate::lower::analysis::Effects;
use crate::lower::context::Context;
use crate::lower::cost::{self, LiveRangeId, RegionKind};
use crate::lower::environment::{Value, VarBinding};
use crate::lower::memory::location::{Dimension, Location, Path, mistyped};
use crate::lower::memory::shapes::{self, UNSIZED};
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::uncast;
use crate::lower::{Lowered, Unit};

/// An argument, computed but not yet bound: a later one may call the same function.
enum Passed {
    /// If the value was in a register already, that register.
    Value(VarId, Scalar, Value, Option<LiveRangeId>),
    Reference(VarId, Location),
    Socket(SocketId, SocketId),
}

impl Passed {
    /// Whether an instruction moves it into the argument's register.
    /// Constants and references are substituted into a function that is inlined.
    fn needs_move(&self, is_real_call: bool) -> bool {
        match self {
            Passed::Value(_, _, Value::Known(_), _) | Passed::Reference(..) => is_real_call,
            Passed::Value(..) => true,
            Passed::Socket(..) => false,
        }
    }
}

impl Lowering<'_> {
    pub fn call(&mut self, call: &Call, hint: Option<Slot>) -> Lowered<Value> {
        let function = &self.unit.kernel.functions[call.function];
        let result = function.returns.map(|ty| (self.destination(hint, ty), ty));
        let mark = self.mark();
        let passed = self.evaluate_arguments(call)?;
        let region = (!function.inline).then(|| self.model.outline.enter(RegionKind::Call));
        let saved = region.and_then(|region| self.model.allocation.saved_by(region));
        if !function.inline {
            let moves = passed.iter().filter(|argument| argument.needs_move(saved.is_some())).count();
            self.charge(cost::OPERATION * moves as u32 + saved.map_or(cost::FREE, |_| cost::CALL));
        }
        let size = self.model.meter.size;
        self.charge(cost::SAVE * saved.unwrap_or(0));
        self.renew_endpoints_in(function);
        let enters_library = self.library_call.is_none() && function.name.span.in_library();
        if enters_library {
            self.library_call = Some(self.span.clone());
        }
        let caller = self.span.clone();
        let value = self.bind_arguments(passed, function.inline).and_then(|()| {
            self.code.flush();
            self.inline(function, result)
        });
        self.frames.release(mark);
        self.span = caller;
        if let Some(region) = region {
            self.charge(saved.map_or(cost::FREE, |saved| cost::SAVE * saved + cost::RETURN));
            self.model.outline.leave(region);
            self.model.meter.share_body(call.function, size);
        }
        match self.library_call.take_if(|_| enters_library) {
            Some(call) => value.map_err(|error| error.label(&call, "in this call").into()),
            None => value,
        }
    }

    fn inline(&mut self, function: &Function, result: Option<(Slot, Scalar)>) -> Lowered<Value> {
        // A lone `return` can give a constant, and assertions before it do not change that.
        if let ([checks @ .., Stmt { kind: StmtKind::Return(Some(expr)), span }], Some((to, ty))) =
            (&function.body[..], result)
            && checks.iter().all(|check| matches!(check.kind, StmtKind::Assert(..)))
        {
            self.statements(checks)?;
            self.span = span.clone();
            return self.result(to, ty, expr);
        }
        let end = self.code.label();
        let returns = Some((end, result.map(|(slot, _)| slot)));
        self.within(Context { exits: None, returns, ..self.context }, |pass| {
            pass.statements(&function.body)
        })?;
        if let Some((to, ty)) = result {
            self.emit(Op::Clear { to, words: ty.words() as u16 });
        }
        self.code.bind(end);
        Ok(result.map_or(Value::Known(0), |(slot, _)| Value::Stable(slot)))
    }

    fn evaluate_arguments(&mut self, call: &Call) -> Lowered<Vec<Passed>> {
        let synchronises = self.unit.analysis.function(call.function) != Effects::default();
        let mut passed = Vec::new();
        for pair in self.unit.kernel.passed(call) {
            passed.push(match pair {
                (Formal::Var(var), Argument::Value(expr)) => {
                    let value = self.pass_value(expr, synchronises)?;
                    Passed::Value(var, expr.ty, value, self.live_range_of(expr))
                }
                (Formal::Var(var), Argument::Reference(place)) => {
                    let actual = self.locate(place, false)?;
                    let mut location = actual.moved_to(self.resolve_address(&actual));
                    location.shape = self.seen_as(var, &actual)?;
                    Passed::Reference(var, location)
                }
                (Formal::Var(var), Argument::Slice(first, len)) => {
                    let mut location = self.slice(first, len)?;
                    location.shape = self.seen_as(var, &location)?;
                    Passed::Reference(var, location)
                }
                (Formal::Socket(formal), Argument::Socket(socket)) => {
                    Passed::Socket(formal, self.env.sockets[*socket])
                }
                _ => return Err(mistyped(&self.span, "an argument of this call is of the wrong kind")),
            });
        }
        Ok(passed)
    }

    fn bind_arguments(&mut self, passed: Vec<Passed>, inline: bool) -> Lowered {
        for argument in passed {
            match argument {
                // An `inline` function reads its caller's register.
                Passed::Value(var, ty, value, range @ Some(_))
                    if inline && self.unit.analysis.variables.is_read_only(var) =>
                {
                    (self.env.vars[var], self.env.live_ranges[var]) =
                        (Some(VarBinding::Value(ty, value)), range);
                }
                Passed::Value(var, ty, value, _) => self.bind_argument(var, ty, value)?,
                Passed::Reference(var, location) => self.bind_memory(var, location),
                Passed::Socket(formal, socket) => self.env.sockets[formal] = socket,
            }
        }
        Ok(())
    }

    /// The array of `len` elements that starts at `first`, once both its ends have been checked.
    fn slice(&mut self, first: &Place, len: &Expr) -> Lowered<Location> {
        let fail = |code, message: String| error_at(code, &first.span, message);
        let Value::Known(len) = self.at_no_cost(|pass| pass.value(len))? else {
            let error = fail(Code::Type, "the length of a slice must be a constant".into());
            let help =
                "its start may vary, as in `v[k..k + 4]`; pass a count that varies as an argument of its own";
            return Err(error.help(help).into());
        };
        let len = u16::try_from(len as i16)
            .map_err(|_| fail(Code::Type, format!("a slice cannot have {} elements", len as i16)))?;
        let Path { origin, dimensions } = self.path(first)?;
        let Some(&Dimension { index, len: whole, .. }) = dimensions.last() else {
            return Err(mistyped(&first.span, "a slice starts at an element of an array"));
        };
        let start = self.at_no_cost(|pass| pass.value(index))?;
        // A slice of `len` elements fits only if it starts below `whole - len + 1`.
        let starts = (whole + 1).saturating_sub(len);
        let subscript = self.subscript_of(start, index.ty, 0, starts);
        let start = subscript.index;
        if starts == 0 || matches!(start, Value::Known(start) if start >= starts.into()) {
            return Err(
                fail(Code::OutOfBounds, format!("this slice does not lie in its array of {whole}")).into()
            );
        }
        if !matches!(start, Value::Known(_)) {
            self.check_subscript(subscript, &first.span);
        }
        let mut location = self.locate(first, false)?;
        // An empty slice may start just past the end.
        location.subscripts.last_mut().into_iter().for_each(|start| start.len = start.len.max(starts));
        let shape =
            Shape::Array { dimension: String::new(), len: len.into(), element: Box::new(origin.shape) };
        Ok(Location { shape, ..location.moved_to(self.resolve_address(&location)) })
    }

    /// A value that stays as it is throughout a call. The callee cannot reach its caller's private
    /// variables, so those need no copy unless it lets other threads run or leaves one behind.
    fn pass_value(&mut self, expr: &Expr, synchronises: bool) -> Lowered<Value> {
        let value = self.value(expr)?;
        let Unit { analysis, kernel, .. } = self.unit;
        let is_private =
            matches!(&uncast(expr).kind, ExprKind::Load(it) if analysis.is_private(kernel, it.var));
        let names_counter = Node::Expr(expr).exprs().any(|kind| matches!(kind, ExprKind::Index(_)));
        Ok(match value {
            Value::Variable(slot) if is_private && !synchronises => Value::Stable(slot),
            Value::Stable(_) if synchronises && (names_counter || is_private) => {
                Value::Stable(self.duplicate(value, expr.ty))
            }
            _ => self.stable(value, expr.ty),
        })
    }

    /// Gives an argument a value that nothing else changes.
    pub fn bind_argument(&mut self, var: VarId, ty: Scalar, value: Value) -> Lowered {
        let is_read_only = self.unit.analysis.variables.is_read_only(var);
        if is_read_only && matches!(value, Value::Known(_)) {
            self.env.live_ranges[var] = None;
        } else {
            self.define_with_value(var, ty, value);
        }
        if is_read_only {
            self.env.vars[var] = Some(VarBinding::Value(ty, value));
            return Ok(());
        }
        let location = self.allocate(var, Shape::Scalar(ty))?;
        let access = self.access(&location);
        self.write(access, value, ty, &location.span);
        self.bind_memory(var, location);
        Ok(())
    }

    /// The shape that a function sees. It never reaches past the end of what was passed.
    fn seen_as(&self, formal: VarId, actual: &Location) -> Lowered<Shape> {
        let var = &self.unit.kernel.vars[formal];
        let declared = shapes::shape(self.unit.kernel, &self.unit.constants, &var.name, &var.ty)?;
        let lengths = |shape: &Shape| Vec::from_iter(shape.dimensions().0.into_iter().map(|(_, len)| len));
        let (wanted, mut given) = (lengths(&declared), lengths(&actual.shape));
        let mut seen = actual.shape.clone();
        // An array with more dimensions is seen with its outer ones run together.
        while let Shape::Array { len: rows, element: row, .. } = &seen
            && let Shape::Array { len, element, .. } = &**row
            && given.len() > wanted.len()
        {
            let len = rows.saturating_mul(*len);
            given.splice(..2, [len]);
            seen = Shape::Array { dimension: String::new(), len, element: element.clone() };
        }
        while given.len() < wanted.len() {
            given.insert(0, 1);
            seen = Shape::Array { dimension: String::new(), len: 1, element: Box::new(seen) };
        }
        if let Some((wanted, given)) =
            wanted.iter().zip(&given).skip(1).find(|&(a, b)| *a != UNSIZED && a != b)
        {
            let message = format!("this array does not have the rows of `{}`", var.name);
            return Err(Diagnostic::error(Code::Type, message)
                .label(&actual.span, format!("its rows hold {given}"))
                .label(&var.name.span, format!("these hold {wanted}"))
                .into());
        }
        if let (Shape::Array { len, .. }, Some(&wanted)) = (&mut seen, wanted.first()) {
            *len = wanted.min(*len);
        }
        Ok(seen)
    }
}
