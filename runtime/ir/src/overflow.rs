//! Warns of integer arithmetic that is certain to wrap, where the wrapped value matters.
//!
//! There are two cases. A constant, which is computed in 64 bits, may not fit the type in which run-time
//! code uses it. And run-time arithmetic may wrap before it is widened or compared, as in `w[i] = i * i` for an
//! `sp w[300]`. For that, each loop is tried at its first, middle and last round, with the values that initialisers,
//! assignments and arguments give, so every warning comes with a round in which it happens. What is received, and
//! what only the host sets, is never assumed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::arithmetic::cut;
use crate::effects::Effect;
use crate::eval::Constants;
use crate::kernel::{
    Argument, BinaryOp, Call, ConstId, Expr, ExprKind, Formal, FunctionId, IndexId, Init, Kernel, Place,
    Range, Scalar, Step, Stmt, StmtKind, Storage, Type, UnaryOp, VarId,
};
use crate::layout::Number;
use crate::variables::Variables;
use crate::visit::{self, Node};
use crate::{Code, Diagnostic, arithmetic, flow};

/// The most rounds that are tried of one loop nest or one function. Loops further in have unknown counters.
const MOST_ROUNDS: usize = 81;

/// The most variables whose values one round holds, which keeps a long kernel's time linear.
const MOST_VALUES: usize = 64;

/// The warnings for the code of `kernel` that can run under these `constants`.
pub fn warnings(kernel: &Kernel, constants: &Constants) -> Vec<Diagnostic> {
    let mut lint = Lint {
        kernel,
        constants,
        variables: variables(kernel),
        called: Vec::new(),
        used: BTreeSet::new(),
        warnings: Vec::new(),
    };
    let initialisers = kernel.vars.values().filter_map(|var| var.init.as_ref()).flat_map(visit::leaves);
    initialisers.for_each(|value| lint.expr(value, Use::Value, &[]));
    let mut at_load = [Round::default()];
    for (id, var) in kernel.vars.iter().filter(|&(id, _)| !lint.variables.is_read_only(id)) {
        if let Some(Init::Value(value)) = &var.init {
            lint.assign(id, value, &mut at_load);
        }
    }
    lint.block(&kernel.body, &at_load);
    kernel.teardown.iter().for_each(|stmt| lint.stmt(stmt, &[Round::default()]));
    let mut next = 0;
    while let Some((function, rounds)) = lint.called.get(next).cloned() {
        lint.block(&kernel.functions[function].body, &rounds);
        next += 1;
    }
    // A constant can name only earlier ones, so going from last to first visits each once.
    while let Some(constant) = lint.used.pop_last() {
        lint.expr(&kernel.consts[constant].value, Use::Value, &[]);
    }
    lint.warnings
}

/// One round of the enclosing loops: their counters, and the variables whose values are known.
#[derive(Clone, Default)]
struct Round {
    counters: BTreeMap<IndexId, i128>,
    values: BTreeMap<VarId, i128>,
}

/// What an expression's result is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Value,
    /// Only its bits matter, or something else checks its range.
    Bits,
}

struct Lint<'k> {
    kernel: &'k Kernel,
    constants: &'k Constants,
    variables: Variables,
    /// Each function that is called, with the rounds of the calls seen so far.
    called: Vec<(FunctionId, Vec<Round>)>,
    used: BTreeSet<ConstId>,
    warnings: Vec<Diagnostic>,
}

impl Lint<'_> {
    fn block(&mut self, block: &[Stmt], rounds: &[Round]) {
        let mut rounds = rounds.to_vec();
        for stmt in block {
            self.stmt(stmt, &rounds);
            let node = Node::Stmt(stmt);
            match &stmt.kind {
                StmtKind::Declare(var, Some(Init::Value(value)))
                | StmtKind::Assign(Place { var, .. }, value) => self.assign(*var, value, &mut rounds),
                _ => forget(node, &mut rounds),
            }
            // After a way out, what follows may be reached only in other rounds.
            let mut effects = flow::live(self.constants, stmt).flat_map(Node::effects);
            match &stmt.kind {
                StmtKind::Assert(condition, _) => {
                    rounds.retain(|round| self.wrapped(condition, round) != Some(0));
                }
                StmtKind::If(..) | StmtKind::Block(_) if effects.any(|effect| effect == Effect::Jump) => {
                    rounds.truncate(1);
                    rounds.fill(Round::default());
                }
                _ => {}
            }
        }
    }

    /// Whether `var` is a scalar that only the statements which name it change.
    fn is_followed(&self, var: VarId) -> bool {
        matches!(self.kernel.vars[var].ty, Type::Scalar(_)) && !self.variables.exposed.contains(&var)
    }

    fn assign(&self, var: VarId, value: &Expr, rounds: &mut [Round]) {
        if !self.is_followed(var) {
            return;
        }
        for round in rounds {
            let value = self.wrapped(value, round);
            round.values.remove(&var);
            if round.values.len() == MOST_VALUES {
                round.values.pop_first();
            }
            round.values.extend(value.map(|value| (var, value)));
        }
    }

    /// Notes the rounds in which a function starts, with its arguments.
    fn call(&mut self, call: &Call, rounds: &[Round]) {
        let mut inner = Vec::new();
        for round in rounds {
            let values = self.kernel.passed(call).filter_map(|pair| match pair {
                (Formal::Var(var), Argument::Value(value)) if self.is_followed(var) => {
                    Some((var, self.wrapped(value, round)?))
                }
                _ => None,
            });
            inner.push(Round { counters: BTreeMap::new(), values: values.collect() });
        }
        let known = self.called.iter().position(|(function, _)| *function == call.function);
        let index = known.unwrap_or_else(|| {
            self.called.push((call.function, vec![Round::default()]));
            self.called.len() - 1
        });
        let all = &mut self.called[index].1;
        // This leaves room for two nested loops in the function.
        let room = (MOST_ROUNDS / 9).saturating_sub(all.len());
        all.extend(inner.into_iter().filter(|round| !round.values.is_empty()).take(room));
    }

    fn stmt(&mut self, stmt: &Stmt, rounds: &[Round]) {
        let mut rounds = Cow::Borrowed(rounds);
        // In these, a statement may run before one that stands above it.
        if let StmtKind::While(..) | StmtKind::For(_) | StmtKind::Parallel(_) | StmtKind::Dispatch(_) =
            stmt.kind
        {
            forget(Node::Stmt(stmt), rounds.to_mut());
        }
        let rounds = &*rounds;
        match &stmt.kind {
            StmtKind::Block(block) => self.block(block, rounds),
            StmtKind::If(condition, then, otherwise) => {
                self.expr(condition, Use::Bits, rounds);
                for (holds, branch) in [(true, Some(then)), (false, otherwise.as_ref())] {
                    if let Some(branch) = branch.filter(|_| self.constants.truth(condition) != Some(!holds)) {
                        self.stmt(branch, &self.taking(condition, holds, rounds));
                    }
                }
            }
            StmtKind::While(condition, body) => {
                condition.iter().for_each(|condition| self.expr(condition, Use::Bits, rounds));
                let taken = condition.as_ref().map(|condition| self.taking(condition, true, rounds));
                self.stmt(body, taken.as_deref().unwrap_or(rounds));
            }
            StmtKind::For(each) => {
                let skips = |node: Node| node.effects().any(|effect| effect == Effect::Jump);
                let may_skip = each.until.is_some() || flow::live(self.constants, &each.body).any(skips);
                let inner = self.entering(&each.range, rounds);
                self.stmt(&each.body, if may_skip { &[] } else { &inner });
            }
            StmtKind::Sum(sum) => {
                let inner =
                    sum.ranges.iter().fold(rounds.to_vec(), |outer, range| self.entering(range, &outer));
                self.expr(&sum.term, Use::Value, &inner);
            }
            StmtKind::Update(_, op, _) => self.children(Node::Stmt(stmt), use_by(*op), rounds),
            StmtKind::Control(..) => self.children(Node::Stmt(stmt), Use::Bits, rounds),
            _ => self.children(Node::Stmt(stmt), Use::Value, rounds),
        }
    }

    fn children(&mut self, node: Node, wanted: Use, rounds: &[Round]) {
        if let Some(call) = node.call() {
            self.call(call, rounds);
        }
        for child in node.children() {
            match child {
                Node::Stmt(stmt) => self.stmt(stmt, rounds),
                Node::Expr(expr) => self.expr(expr, wanted, rounds),
                Node::Place(_) => self.children(child, Use::Bits, rounds),
            }
        }
    }

    fn expr(&mut self, expr: &Expr, wanted: Use, rounds: &[Round]) {
        if let Some(value) = self.constants.get(expr) {
            return self.constant(expr, value, wanted);
        }
        let node = Node::Expr(expr);
        match &expr.kind {
            ExprKind::Convert(a)
                if !a.ty.is_float() && (expr.ty.is_float() || expr.ty.bits() > a.ty.bits()) =>
            {
                self.counted(a, Some(expr.ty), rounds);
                self.expr(a, Use::Value, rounds);
            }
            ExprKind::Binary(op, a, b)
                if op.is_comparison() || matches!(op, BinaryOp::Min | BinaryOp::Max) =>
            {
                [a, b].into_iter().for_each(|side| self.counted(side, None, rounds));
                self.children(node, Use::Value, rounds);
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                self.expr(a, Use::Bits, rounds);
                self.expr(b, Use::Bits, &self.taking(a, *op == BinaryOp::And, rounds));
            }
            ExprKind::Binary(op, ..) => self.children(node, use_by(*op), rounds),
            ExprKind::Select(condition, a, b) => {
                self.expr(condition, Use::Bits, rounds);
                for (holds, side) in [(true, a), (false, b)] {
                    if self.constants.truth(condition) != Some(!holds) {
                        self.expr(side, wanted, &self.taking(condition, holds, rounds));
                    }
                }
            }
            ExprKind::Bitcast(_) | ExprKind::Halves(..) => self.children(node, Use::Bits, rounds),
            _ => self.children(node, Use::Value, rounds),
        }
    }

    /// The rounds of a loop inside each of the `outer` ones.
    fn entering(&mut self, range: &Range, outer: &[Round]) -> Vec<Round> {
        visit::bounds(range).for_each(|bound| self.expr(bound, Use::Bits, outer));
        let mut rounds = Vec::new();
        for round in outer {
            let end = range.end.as_ref().and_then(|end| self.wrapped(end, round));
            match self.wrapped(&range.start, round).zip(end).filter(|_| 3 * outer.len() <= MOST_ROUNDS) {
                Some((start, end)) if start >= end => {}
                Some((start, end)) => rounds.extend([end - 1, (start + end) / 2, start].map(|counter| {
                    let mut round = round.clone();
                    round.counters.insert(range.index, counter);
                    round
                })),
                None => rounds.push(round.clone()),
            }
        }
        rounds
    }

    /// The rounds in which `condition` is known to come out as `holds`.
    fn taking(&self, condition: &Expr, holds: bool, rounds: &[Round]) -> Vec<Round> {
        let takes =
            |round: &&Round| self.wrapped(condition, round).is_some_and(|value| (value != 0) == holds);
        rounds.iter().filter(takes).cloned().collect()
    }

    /// Checks arithmetic whose result is converted to a `wider` type, or else compared.
    fn counted(&mut self, expr: &Expr, wider: Option<Scalar>, rounds: &[Round]) {
        if self.constants.get(expr).is_some() {
            return;
        }
        let wraps = |round| {
            let (exact, wrapped) = (self.evaluate(expr, round, true)?, self.wrapped(expr, round)?);
            (exact != wrapped).then_some((round, exact, wrapped))
        };
        let Some((round, exact, wrapped)) = rounds.iter().find_map(wraps) else { return };
        let mut known: Vec<String> = Vec::new();
        let counters =
            round.counters.iter().map(|(&id, &value)| (self.kernel.indices[id].name.text.as_str(), value));
        let loads = Node::Expr(expr).exprs().filter_map(|kind| match kind {
            ExprKind::Load(place) => Some((place.span.text(), self.load(place, round)?)),
            _ => None,
        });
        for fact in counters.chain(loads).map(|(name, value)| format!("`{name}` is {value}")) {
            if !known.contains(&fact) {
                known.push(fact);
            }
        }
        let when = if known.is_empty() { String::new() } else { format!("when {}, ", known.join(" and ")) };
        let fate = wider.map_or("is compared".into(), |wider| format!("becomes `{wider}`"));
        let wider = wider.unwrap_or(if exact < 0 { Scalar::Sp } else { Scalar::U32 });
        self.warnings.push(
            Diagnostic::warning(Code::Overflow, format!("this wraps in `{}` before it {fate}", expr.ty))
                .label(&expr.span, format!("{when}it gives {wrapped} and not {exact}"))
                .help(format!("cast its first operand with `({wider})`, to compute in that type")),
        );
    }

    /// Checks a constant where it is stored, or meets a run-time value.
    fn constant(&mut self, expr: &Expr, value: Number, wanted: Use) {
        let name = |kind: &ExprKind| if let ExprKind::Const(id) = *kind { Some(id) } else { None };
        self.used.extend(Node::Expr(expr).exprs().filter_map(name));
        // An implicit conversion has the same span as its operand. Report the operand's value in that case.
        let (written, value) = match &expr.kind {
            ExprKind::Convert(a) if a.span == expr.span => (&**a, self.constants.get(a).unwrap_or(value)),
            _ => (expr, value),
        };
        if wanted == Use::Bits || fits(expr.ty, written, value) {
            return;
        }
        let kept = self.constants.bits(expr).map(|bits| arithmetic::show(expr.ty, bits)).unwrap_or_default();
        let message = format!("the constant {value} does not fit in `{}`", expr.ty);
        let warning =
            Diagnostic::warning(Code::Overflow, message).label(&expr.span, format!("this becomes {kept}"));
        let help = format!("use a wider type, or cast it with `({})` if that is meant", expr.ty);
        self.warnings.push(warning.help(help));
    }

    /// The value in a scalar, or in a table of one dimension that nothing writes.
    fn load(&self, place: &Place, round: &Round) -> Option<i128> {
        let var = &self.kernel.vars[place.var];
        let Some(init) = var.init.as_ref().filter(|_| self.variables.is_read_only(place.var)) else {
            return round.values.get(&place.var).copied();
        };
        let init = match (init, &place.path[..], &var.ty) {
            (_, [], _) => init,
            (Init::List(items, _), [Step::Index(index)], Type::Array(_)) => {
                items.get(usize::try_from(self.wrapped(index, round)?).ok()?)?
            }
            _ => return None,
        };
        if let Init::Value(value) = init { self.wrapped(value, round) } else { None }
    }

    /// The value that the machine computes in this round.
    fn wrapped(&self, expr: &Expr, round: &Round) -> Option<i128> {
        self.evaluate(expr, round, false).map(|value| cut(expr.ty, value))
    }

    /// The value of an integer expression. If `is_exact`, its outermost sums, products and quotients do not
    /// wrap; masks, remainders, right shifts and casts are taken to mean the wrapped value.
    fn evaluate(&self, expr: &Expr, round: &Round, is_exact: bool) -> Option<i128> {
        use BinaryOp::*;
        if let Some(value) = self.constants.integer(expr) {
            return Some(cut(expr.ty, value));
        }
        let operand =
            |part| if is_exact { self.evaluate(part, round, true) } else { self.wrapped(part, round) };
        match &expr.kind {
            _ if expr.ty.is_float() => None,
            ExprKind::Index(id) => round.counters.get(id).copied(),
            ExprKind::Load(place) => self.load(place, round),
            ExprKind::Convert(a) => Some(cut(expr.ty, self.wrapped(a, round)?)),
            ExprKind::Unary(UnaryOp::Negate, a) => operand(a)?.checked_neg(),
            ExprKind::Unary(UnaryOp::Not, a) => Some((self.wrapped(a, round)? == 0).into()),
            ExprKind::Binary(Add, a, b) => operand(a)?.checked_add(operand(b)?),
            ExprKind::Binary(Subtract, a, b) => operand(a)?.checked_sub(operand(b)?),
            ExprKind::Binary(Multiply, a, b) => operand(a)?.checked_mul(operand(b)?),
            ExprKind::Binary(Divide, a, b) => operand(a)?.checked_div(operand(b)?),
            ExprKind::Binary(ShiftLeft, a, b) => {
                operand(a)?.checked_mul(2i128.checked_pow(self.wrapped(b, round)?.try_into().ok()?)?)
            }
            ExprKind::Binary(op, a, b) => {
                let [x, y] = [self.wrapped(a, round)?, self.wrapped(b, round)?].map(|value| value as u64);
                Some(cut(expr.ty, arithmetic::binary(*op, a.ty, x, y)?.into()))
            }
            _ => None,
        }
    }
}

/// Counts as exposed all that changes without a statement in sight: in a handler, or in a function.
fn variables(kernel: &Kernel) -> Variables {
    let mut variables = Variables::of(kernel);
    let dispatches = Node::all(kernel).filter(|node| matches!(node.stmt(), Some(StmtKind::Dispatch(_))));
    let in_handlers = dispatches.chain(kernel.teardown.iter().map(Node::Stmt)).flat_map(writes);
    let functions = kernel.functions.values().flat_map(|function| &function.body).map(Node::Stmt);
    let in_functions = functions.flat_map(writes).filter(|&var| kernel.vars[var].storage == Storage::Global);
    variables.exposed.extend(in_handlers.chain(in_functions).chain(variables.views.iter().copied()));
    variables
}

/// The variables that statements at or below `node` store to.
fn writes(node: Node<'_>) -> impl Iterator<Item = VarId> {
    node.descendants().filter_map(Node::stored).map(|place| place.var)
}

/// Drops the values of the variables that `node` writes.
fn forget(node: Node, rounds: &mut [Round]) {
    for var in writes(node) {
        rounds.iter_mut().for_each(|round| _ = round.values.remove(&var));
    }
}

fn use_by(op: BinaryOp) -> Use {
    if op.is_bitwise() { Use::Bits } else { Use::Value }
}

/// Whether the constant `written`, with this `value`, keeps its meaning as a `ty`.
fn fits(ty: Scalar, written: &Expr, value: Number) -> bool {
    let (range, size) = (ty.range(), 1i128 << ty.bits());
    match value {
        _ if ty.is_float() => {
            let value = value.to_f64();
            !value.is_finite() || arithmetic::to_float(ty, arithmetic::from_float(ty, value)).is_finite()
        }
        Number::Float(value) => range.contains(&(value.round_ties_even() as i128)),
        // An unsigned constant below zero wraps as a variable does, and adding it subtracts.
        Number::Int(value) if ty != Scalar::Xp && value < 0 => -size <= value.into(),
        Number::Int(value) if ty == Scalar::Xp && is_pattern(written) => {
            (-size / 2..size).contains(&value.into())
        }
        Number::Int(value) => range.contains(&value.into()),
    }
}

/// Whether a constant is made with bit operators, hexadecimal numbers or an unsigned 16-bit value, and so
/// may fill the sign bit of an `xp` on purpose.
fn is_pattern(constant: &Expr) -> bool {
    let is_bits = |node: Node| match node.expr() {
        Some(ExprKind::Binary(op, ..)) => op.is_bitwise(),
        Some(ExprKind::Unary(op, _)) => *op == UnaryOp::Complement,
        Some(ExprKind::Int(_)) => ["0x", "0b"].iter().any(|radix| node.span().text().contains(radix)),
        _ => false,
    };
    constant.ty == Scalar::U16 || Node::Expr(constant).descendants().any(is_bits)
}
