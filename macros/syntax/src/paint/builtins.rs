//! Paint's builtin functions.

use std::rc::Rc;

use tungsten_ir::layout::{
    Axis, BankId, Binding, Bound, ColorOp, Name, NumberId, NumberOp, Numbering, Operator, RegionOp, Select,
};
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::arguments::Arguments;
use super::inline::Inliner;
use super::value::{Choice, Operand, Value};
use super::{Checked, MAX_NESTING};

pub(super) struct Builtin {
    /// How it is called, starting with its name.
    usage: &'static str,
    build: Build,
}

/// Takes a builtin's arguments, and gives a `T`.
type Takes<T> = fn(&mut Arguments<'_, '_>) -> Checked<T>;

/// Most builtins add one node to the graph.
enum Build {
    Region(Takes<RegionOp>),
    Number(Takes<NumberOp>),
    Value(Takes<Value>),
}

const fn region(usage: &'static str, op: Takes<RegionOp>) -> Builtin {
    Builtin { usage, build: Build::Region(op) }
}

const fn number(usage: &'static str, op: Takes<NumberOp>) -> Builtin {
    Builtin { usage, build: Build::Number(op) }
}

const fn value(usage: &'static str, value: Takes<Value>) -> Builtin {
    Builtin { usage, build: Build::Value(value) }
}

const BUILTINS: &[Builtin] = &[
    region("tile([x y])", tile),
    region("rect(x y width height ['x 'y])", rect),
    value("color([number or bank])", color),
    value("bank(number)", bank),
    region("code(region 'kernel [name:value ...])", |call| {
        Ok(RegionOp::Code { region: call.next()?, kernel: call.next()?, bindings: call.bindings()? })
    }),
    value("bind(region [name:value ...])", bind),
    region("name(region 'name)", |call| Ok(RegionOp::Name { region: call.next()?, name: call.next()? })),
    region("paint(region color [in>outs])", |call| {
        Ok(RegionOp::Paint {
            region: call.next()?,
            color: call.next()?,
            rule: Rc::unwrap_or_clone(call.next()?),
        })
    }),
    region("mp(region bank)", |call| Ok(RegionOp::Mp { region: call.next()?, bank: call.next()? })),
    region("colorpair(region color color)", |call| {
        Ok(RegionOp::ColorPair { region: call.next()?, colors: [call.next()?, call.next()?] })
    }),
    region("union(region ...)", |call| call.rest().map(RegionOp::Union)),
    region("hstack(region ...)", |call| Ok(RegionOp::Stack { axis: Axis::X, parts: call.rest()? })),
    region("vstack(region ...)", |call| Ok(RegionOp::Stack { axis: Axis::Y, parts: call.rest()? })),
    region("hstackrep(region count [gap ['dimension]])", |call| stackrep(call, Axis::X)),
    region("vstackrep(region count [gap ['dimension]])", |call| stackrep(call, Axis::Y)),
    region("rep(region 'dimension count dx dy)", |call| {
        let (region, dimension, count) = (call.next()?, call.next()?, call.next()?);
        Ok(RegionOp::Rep { region, dimension, count, dx: call.next()?, dy: call.next()? })
    }),
    region("place(region dx dy)", |call| {
        Ok(RegionOp::Place { region: call.next()?, dx: call.next()?, dy: call.next()? })
    }),
    region("hflip(region)", |call| Ok(RegionOp::Flip { axis: Axis::X, region: call.next()? })),
    region("vflip(region)", |call| Ok(RegionOp::Flip { axis: Axis::Y, region: call.next()? })),
    value("left(region)", |call| Ok(Value::Number(measure(call, Axis::X)?[0]))),
    value("bottom(region)", |call| Ok(Value::Number(measure(call, Axis::Y)?[0]))),
    value("width(region)", |call| Ok(Value::Number(measure(call, Axis::X)?[1]))),
    value("height(region)", |call| Ok(Value::Number(measure(call, Axis::Y)?[1]))),
    number("range(low high)", |call| Ok(NumberOp::Range(call.next()?, call.next()?))),
    region("arrayplace(region [columns] rows [name:value ...])", arrayplace),
    region("terminal(region 'name color)", terminal),
    region("transport('region.terminal 'region.terminal 'name)", |call| {
        Ok(RegionOp::Transport { from: call.next()?, to: call.next()?, name: call.next()? })
    }),
    region("connect(region 'sender 'receiver [dx dy])", connect),
    value("setif(condition then otherwise)", setif),
    number("idiv(a b)", |call| Ok(NumberOp::Binary(Operator::DivideDown, call.next()?, call.next()?))),
    number("mod(a b)", |call| Ok(NumberOp::Binary(Operator::Modulo, call.next()?, call.next()?))),
    number("min(a b)", |call| Ok(NumberOp::Binary(Operator::Min, call.next()?, call.next()?))),
    number("max(a b)", |call| Ok(NumberOp::Binary(Operator::Max, call.next()?, call.next()?))),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(Builtin::name)
}

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name() == name)
}

/// Whether argument `index` of `count` is the `CENTER` of `terminal(region 'name 'data CENTER color ...)`,
/// a word that is not a parameter.
pub(super) fn is_anchor(function: &str, index: usize, count: usize) -> bool {
    function == "terminal" && index == 3 && count > 4
}

impl Builtin {
    fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    pub fn apply(&self, inliner: &mut Inliner<'_>, operands: Vec<Operand>, span: &Span) -> Checked<Value> {
        let choice = operands.iter().enumerate().find_map(|(index, operand)| match &operand.value {
            Ok(Value::Choice(choice)) if self.name() != "setif" => Some((index, choice)),
            _ => None,
        });
        if let Some((index, choice)) = choice {
            let [then, otherwise] = choice.sides.clone().map(|side| {
                let mut operands = operands.clone();
                operands[index].value = Ok(side);
                inliner.step(span, |inliner| self.apply(inliner, operands, span))
            });
            return select(inliner, choice.condition, then?, otherwise?, span);
        }
        let mut call = Arguments { inliner, span, usage: self.usage, operands: &operands, taken: 0 };
        let value = match self.build {
            Build::Region(op) => op(&mut call).map(|op| call.inliner.region(op, span))?,
            Build::Number(op) => op(&mut call).map(|op| Value::Number(call.inliner.number(op, span)))?,
            Build::Value(value) => value(&mut call)?,
        };
        if call.is_done() { Ok(value) } else { Err(call.wrong_count()) }
    }
}

impl Inliner<'_> {
    fn region(&mut self, op: RegionOp, span: &Span) -> Value {
        Value::Region(self.layout.regions.push(self.node(op, span)))
    }
}

impl Arguments<'_, '_> {
    fn bindings(&mut self) -> Checked<Vec<Binding>> {
        Ok(self.last::<Rc<[Binding]>>()?.map(|bindings| bindings.to_vec()).unwrap_or_default())
    }
}

fn tile(call: &mut Arguments<'_, '_>) -> Checked<RegionOp> {
    let [x, y] =
        if call.is_done() { [call.inliner.literal(0, call.span); 2] } else { [call.next()?, call.next()?] };
    let one = call.inliner.literal(1, call.span);
    Ok(RegionOp::Rect { x, y, width: one, height: one, dimensions: Vec::new() })
}

fn rect(call: &mut Arguments<'_, '_>) -> Checked<RegionOp> {
    let (x, y, width, height) = (call.next()?, call.next()?, call.next()?, call.next()?);
    let dimensions = [call.last::<Name>()?, call.last()?].into_iter().flatten().collect();
    Ok(RegionOp::Rect { x, y, width, height, dimensions })
}

fn color(call: &mut Arguments<'_, '_>) -> Checked<Value> {
    let number = match call.optional::<BankId>() {
        Some(bank) => Numbering::Bank(bank),
        None => call.last()?.map_or(Numbering::Free, Numbering::Fixed),
    };
    let node = call.inliner.node(ColorOp::New { name: None, number }, call.span);
    Ok(Value::Color(call.inliner.layout.colors.push(node)))
}

fn bank(call: &mut Arguments<'_, '_>) -> Checked<Value> {
    let number = call.next()?;
    let node = call.inliner.node(number, call.span);
    Ok(Value::Bank(call.inliner.layout.banks.push(node)))
}

fn bind(call: &mut Arguments<'_, '_>) -> Checked<Value> {
    let (region, bindings) = (call.next()?, call.next::<Rc<[Binding]>>()?);
    call.inliner.rebound(region, &bindings, call.span).map(Value::Region)
}

fn measure(call: &mut Arguments<'_, '_>, axis: Axis) -> Checked<[NumberId; 2]> {
    let region = call.next()?;
    call.inliner.measure(region, axis as usize, call.span)
}

fn stackrep(call: &mut Arguments<'_, '_>, axis: Axis) -> Checked<RegionOp> {
    let (region, count, gap, dimension) = (call.next()?, call.next()?, call.optional(), call.last()?);
    Ok(RegionOp::StackRep { axis, region, count, gap, dimension })
}

fn arrayplace(call: &mut Arguments<'_, '_>) -> Checked<RegionOp> {
    let (region, first) = (call.next()?, call.next()?);
    let (x, y) = call.optional().map_or((None, first), |second| (Some(first), second));
    let values = call.bindings()?.into_iter().map(|Binding { name, value }| match value {
        Bound::Number(number) => Ok((name, number)),
        Bound::Color(color) => {
            let why = "`@name` stands for a number";
            Err(call.inliner.mismatch(&Value::Color(color), &name.span, "a number", why))
        }
    });
    Ok(RegionOp::ArrayPlace { region, x, y, values: values.collect::<Checked<_>>()? })
}

/// The long form has a port name and an anchor before the color, and shapes after it.
fn terminal(call: &mut Arguments<'_, '_>) -> Checked<RegionOp> {
    let (region, name) = (call.next()?, call.next()?);
    let long = call.optional::<Name>().is_some();
    if long {
        call.next::<Value>()?;
    }
    let color = call.next()?;
    if long {
        call.rest::<Value>()?;
    }
    Ok(RegionOp::Terminal { region, name, color })
}

fn connect(call: &mut Arguments<'_, '_>) -> Checked<RegionOp> {
    let (region, sender, receiver) = (call.next()?, call.next()?, call.next()?);
    let offset = if call.is_done() { None } else { Some([call.next()?, call.next()?]) };
    Ok(RegionOp::Connect { region, sender, receiver, offset })
}

fn setif(call: &mut Arguments<'_, '_>) -> Checked<Value> {
    let (condition, then, otherwise) = (call.next()?, call.next::<Value>()?, call.next::<Value>()?);
    if then.kind() != otherwise.kind() {
        let (found, at, wanted) = match then {
            Value::Number(_) => (&then, 1, otherwise.kind()),
            _ => (&otherwise, 2, then.kind()),
        };
        let why = "both sides of `setif` have one type";
        return Err(call.inliner.mismatch(found, &call.operands[at].span, wanted, why));
    }
    select(call.inliner, condition, then, otherwise, call.span)
}

fn select(
    inliner: &mut Inliner<'_>,
    condition: NumberId,
    then: Value,
    otherwise: Value,
    span: &Span,
) -> Checked<Value> {
    Ok(match (then, otherwise) {
        (Value::Number(then), Value::Number(otherwise)) => {
            Value::Number(inliner.number(NumberOp::Select(Select { condition, then, otherwise }), span))
        }
        (Value::Bank(then), Value::Bank(otherwise)) => {
            let (then, otherwise) = (inliner.layout.banks[then].op, inliner.layout.banks[otherwise].op);
            let number = inliner.number(NumberOp::Select(Select { condition, then, otherwise }), span);
            Value::Bank(inliner.layout.banks.push(inliner.node(number, span)))
        }
        (Value::Color(then), Value::Color(otherwise)) => {
            let node = inliner.node(ColorOp::Select(Select { condition, then, otherwise }), span);
            Value::Color(inliner.layout.colors.push(node))
        }
        (Value::Region(then), Value::Region(otherwise)) => {
            inliner.region(RegionOp::Select(Select { condition, then, otherwise }), span)
        }
        (Value::Symbol(_), _) => {
            let error = Diagnostic::error(Code::Type, "the names of kernels and regions are constants")
                .label(span, "this chooses between two")
                .help("choose between two regions instead: `setif(c code(r 'a) code(r 'b))`");
            return Err(inliner.report(error));
        }
        (then, otherwise) => {
            let depth = 1 + then.choice_depth().max(otherwise.choice_depth());
            if depth > MAX_NESTING {
                let message = format!("this chooses among rules or bindings more than {MAX_NESTING} deep");
                return Err(inliner.report(error_at(Code::Limit, span, message)));
            }
            Value::Choice(Rc::new(Choice { condition, sides: [then, otherwise], depth }))
        }
    })
}
