//! Evaluates a layout's arithmetic.

use std::collections::BTreeMap;

use tungsten_ir::diagnostic::closest;
use tungsten_ir::layout::{
    Bound, ColorId, ColorOp, Layout, Name, Node, Number, NumberId, NumberOp, NumberType, Operator, Param,
    Parameters, RegionOp, Select,
};
use tungsten_ir::{Code, Diagnostic, Table, error_at};

use super::{Errors, Fallible, Placed};

#[derive(Clone, Copy)]
enum Evaluated {
    Known(Number),
    /// It differs between the copies of an `arrayplace`.
    PerCopy,
    Failed,
}

/// The value of every number, and the color that every `setif` of colors picks.
pub(super) struct Numbers<'a> {
    layout: &'a Layout,
    values: Table<NumberId, Evaluated>,
    colors: Table<ColorId, ColorId>,
    /// Whether each number needs one of the names in [`POSE`].
    needs_position: Table<NumberId, bool>,
}

/// What the `arrayplace`s around one PE give it. Later entries hide earlier ones.
#[derive(Default)]
pub(super) struct CopyScope<'a> {
    pub ranges: Vec<(NumberId, i64)>,
    pub names: Vec<(&'a Name, Number)>,
    /// Where the region that is being bound starts in the finished layout.
    pub corner: [i64; 2],
    /// Whether it ends up mirrored, along each axis.
    pub flips: [bool; 2],
}

impl CopyScope<'_> {
    /// The value of `@name`.
    fn value_of(&self, name: &str) -> Option<Number> {
        let pose = self.corner.into_iter().chain(self.flips.map(i64::from)).map(Number::Int);
        let given = self.names.iter().map(|(name, value)| (name.text.as_str(), *value));
        given.rev().chain(POSE.into_iter().zip(pose)).find(|it| it.0 == name).map(|it| it.1)
    }
}

/// The `@` names of [`CopyScope::corner`] and [`CopyScope::flips`].
const POSE: [&str; 4] = ["left", "bottom", "hflip", "vflip"];

impl<'a> Numbers<'a> {
    pub fn evaluate(layout: &'a Layout, parameters: &Parameters) -> Placed<Self> {
        let mut errors = Errors::default();
        let (values, colors, needs_position) = Default::default();
        let mut this = Self { layout, values, colors, needs_position };
        for node in layout.numbers.values() {
            let inputs: Vec<Evaluated> =
                node.op.operands().into_iter().map(|operand| this.values[operand]).collect();
            let is_corner = matches!(&node.op, NumberOp::Placed(name) if POSE.contains(&name.text.as_str()));
            this.needs_position.push(
                is_corner || node.op.operands().into_iter().any(|operand| this.needs_position[operand]),
            );
            let known = |id| if let Evaluated::Known(value) = this.values[id] { Some(value) } else { None };
            let value = match &node.op {
                _ if inputs.iter().any(|input| matches!(input, Evaluated::Failed)) => Ok(Evaluated::Failed),
                NumberOp::Param(param) => {
                    parameter(&layout.params[*param], layout, parameters).map(Evaluated::Known)
                }
                _ => compute(node, known).map(|value| value.map_or(Evaluated::PerCopy, Evaluated::Known)),
            };
            this.values.push(value.unwrap_or_else(|error| {
                errors.report(error);
                Evaluated::Failed
            }));
        }
        errors.or(())?;
        for (id, node) in layout.colors.iter() {
            let chosen = match node.op {
                ColorOp::New { .. } => id,
                ColorOp::Select(select) => this.colors[this.choose(select)?],
            };
            this.colors.push(chosen);
        }
        Ok(this)
    }

    /// The `color(...)` that `color` stands for.
    pub fn color(&self, color: ColorId) -> ColorId {
        self.colors[color]
    }

    /// Whether the effect of `op` depends on where its region ends up.
    pub fn depends_on_position(&self, op: &RegionOp) -> bool {
        match op {
            RegionOp::ArrayPlace { values, .. } => {
                values.iter().any(|&(_, value)| self.needs_position[value])
            }
            // Each copy of a region is connected by itself, and its position tells it from the others.
            RegionOp::Connect { .. } => true,
            RegionOp::Code { bindings, .. } => bindings
                .iter()
                .any(|binding| matches!(binding.value, Bound::Number(value) if self.needs_position[value])),
            _ => false,
        }
    }

    pub fn choose<T>(&self, select: Select<T>) -> Fallible<T> {
        Ok(if self.known(select.condition)?.is_true() { select.then } else { select.otherwise })
    }

    pub fn known(&self, id: NumberId) -> Fallible<Number> {
        if let Evaluated::Known(value) = self.values[id] {
            return Ok(value);
        }
        let message = "this differs from copy to copy, where one number is needed";
        let help = "a range and an `@name` have values only in the bindings of `arrayplace` and `code`";
        Err(self.layout.numbers[id].error(Code::Type, message).help(help))
    }

    pub fn integer(&self, id: NumberId) -> Fallible<i64> {
        match self.known(id)? {
            Number::Int(value) => Ok(value),
            float => Err(self.layout.numbers[id]
                .error(Code::Type, format!("expected an integer, found {float}"))
                .help("`idiv(a b)` divides and rounds down to an integer")),
        }
    }

    /// The value of `id` on a PE that has these `indices`.
    pub fn in_copy(&self, id: NumberId, indices: &CopyScope<'_>) -> Fallible<Number> {
        let mut needed = BTreeMap::new();
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if matches!(self.values[id], Evaluated::PerCopy) && needed.insert(id, None).is_none() {
                pending.extend(self.layout.numbers[id].op.operands());
            }
        }
        for id in needed.keys().copied().collect::<Vec<_>>() {
            let node = &self.layout.numbers[id];
            let value = match &node.op {
                NumberOp::Range(..) => {
                    indices.ranges.iter().rfind(|it| it.0 == id).map(|it| Number::Int(it.1))
                }
                NumberOp::Placed(name) => indices.value_of(&name.text),
                _ => compute(node, |id| needed.get(&id).copied().unwrap_or_else(|| self.known(id).ok()))?,
            };
            let missing = || {
                let message = format!("no `arrayplace` gives `{}` a value", node.span.text());
                let help =
                    "with `let i = range(0 n)`, `arrayplace(region i [name:i])` gives each copy its `@name`";
                node.error(Code::Unbound, message).help(help)
            };
            needed.insert(id, Some(value.ok_or_else(missing)?));
        }
        needed.get(&id).copied().flatten().map_or_else(|| self.known(id), Ok)
    }
}

fn parameter(param: &Param, layout: &Layout, parameters: &Parameters) -> Fallible<Number> {
    let name = &param.name.text;
    match (parameters.get(name), param.ty) {
        (Some(value @ Number::Float(_)), Some(NumberType::Int)) => {
            let message = format!("the parameter `{name}` is an integer, and was given {value}");
            Err(error_at(Code::Type, &param.name.span, message))
        }
        (Some(value), Some(NumberType::Float)) => Ok(Number::Float(value.to_f64())),
        (Some(value), _) => Ok(*value),
        (None, _) => {
            let unused =
                parameters.keys().filter(|it| layout.params.values().all(|own| own.name.text != **it));
            let help = match closest(name, unused.map(String::as_str)) {
                Some(near) => format!("a value was given for `{near}`, which the layout does not use"),
                None => format!("give it one, as with `--set {name}=4`, or define it with `let`"),
            };
            let message = format!("the layout's parameter `{name}` has no value");
            Err(error_at(Code::Unbound, &param.name.span, message).help(help))
        }
    }
}

/// The value of `node`, or `None` if something that it needs is not `known`.
fn compute(node: &Node<NumberOp>, known: impl Fn(NumberId) -> Option<Number>) -> Fallible<Option<Number>> {
    let (operator, left, right) = match node.op {
        NumberOp::Literal(value) => return Ok(Some(value)),
        NumberOp::Param(_) | NumberOp::Range(..) | NumberOp::Placed(_) => return Ok(None),
        NumberOp::Select(Select { condition, then, otherwise }) => {
            return Ok(
                known(condition).and_then(|value| known(if value.is_true() { then } else { otherwise }))
            );
        }
        NumberOp::Negate(operand) => (Operator::Multiply, Some(Number::Int(-1)), known(operand)),
        NumberOp::Binary(operator, left, right) => (operator, known(left), known(right)),
    };
    let (Some(left), Some(right)) = (left, right) else { return Ok(None) };
    let values = format_args!("{left} {} {right}", operator.symbol());
    if matches!(operator, Operator::Divide | Operator::DivideDown | Operator::Modulo) && !right.is_true() {
        let error = Diagnostic::error(Code::DivideByZero, "the layout divides by zero");
        return Err(error.at(node, format!("this is {values}")));
    }
    let overflow =
        || Diagnostic::error(Code::Limit, "this does not fit in 64 bits").at(node, format!("it is {values}"));
    apply(operator, left, right).map(Some).ok_or_else(overflow)
}

/// `None` on overflow.
fn apply(operator: Operator, left: Number, right: Number) -> Option<Number> {
    let (x, y) = (left.to_f64(), right.to_f64());
    let integers = if let (Number::Int(a), Number::Int(b)) = (left, right) { Some((a, b)) } else { None };
    let order = integers.map_or_else(|| x.partial_cmp(&y), |(a, b)| Some(a.cmp(&b)))?;
    let either = |integer: fn(i64, i64) -> Option<i64>, float: f64| match integers {
        Some((a, b)) => integer(a, b).map(Number::Int),
        None => float.is_finite().then_some(Number::Float(float)),
    };
    let truth = |holds: bool| Some(Number::Int(holds.into()));
    match operator {
        Operator::Add => either(i64::checked_add, x + y),
        Operator::Subtract => either(i64::checked_sub, x - y),
        Operator::Multiply => either(i64::checked_mul, x * y),
        Operator::Divide => either(divide_down, x / y),
        Operator::DivideDown => match either(divide_down, (x / y).floor())? {
            Number::Float(whole) => (whole.abs() < i64::MAX as f64).then_some(Number::Int(whole as i64)),
            integer => Some(integer),
        },
        Operator::Modulo => {
            either(|a, b| a.checked_sub(divide_down(a, b)?.checked_mul(b)?), x - y * (x / y).floor())
        }
        Operator::Min => either(|a, b| Some(a.min(b)), x.min(y)),
        Operator::Max => either(|a, b| Some(a.max(b)), x.max(y)),
        Operator::Less => truth(order.is_lt()),
        Operator::LessOrEqual => truth(order.is_le()),
        Operator::Greater => truth(order.is_gt()),
        Operator::GreaterOrEqual => truth(order.is_ge()),
        Operator::Equal => truth(order.is_eq()),
        Operator::NotEqual => truth(order.is_ne()),
        Operator::And => truth(left.is_true() && right.is_true()),
        Operator::Or => truth(left.is_true() || right.is_true()),
    }
}

fn divide_down(a: i64, b: i64) -> Option<i64> {
    Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}
