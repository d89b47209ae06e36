//! Paint's arithmetic as text.
//!
//! Published layouts add, subtract, multiply and divide. Any other operator is evaluated, and with it
//! `width(region)` and its like, which the front end spells out with those. That fixes the parameters it read.

use std::collections::{BTreeSet, HashMap};

use tungsten_ir::layout::{Layout, Number, NumberId, NumberOp, Operator, ParamId};
use tungsten_ir::{Id, Table};

use super::{LineComments, assigned_name, literal};
use crate::comments::anchor;
use crate::names::Names;

/// An expression longer than this gets a name.
const LONGEST: usize = 60;

/// How tightly the outermost operator of a text binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Sum,
    Product,
    Atom,
}

/// What is printed for a number.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Itself,
    Value(Number),
    SameAs(NumberId),
}

pub struct Numbers<'l> {
    layout: &'l Layout,
    forms: Table<NumberId, Form>,
    /// The parameters whose present values each form relies on.
    assumed: Table<NumberId, BTreeSet<ParamId>>,
    /// What the author's `let`s call them.
    names: HashMap<NumberId, &'l str>,
    /// Whether each has one value, and does not differ between the copies of a region.
    is_known: Table<NumberId, bool>,
    uses: Table<NumberId, usize>,
    texts: HashMap<NumberId, (String, Precedence)>,
}

/// The parameters that each number is computed from.
pub fn dependencies(layout: &Layout) -> Table<NumberId, BTreeSet<ParamId>> {
    let mut depends: Table<NumberId, BTreeSet<ParamId>> = Table::default();
    for node in layout.numbers.values() {
        let own = if let NumberOp::Param(id) = node.op { Some(id) } else { None };
        depends
            .push(node.op.operands().into_iter().flat_map(|id| &depends[id]).copied().chain(own).collect());
    }
    depends
}

/// The numbers that are the whole value of a `let` of the author's.
fn given_names(layout: &Layout) -> HashMap<NumberId, &str> {
    // `let a = b + 1` gives `b` and the sum the same start, and the name belongs to the longer one.
    let mut ends = HashMap::new();
    for span in layout.numbers.values().map(|node| &node.span) {
        let end = ends.entry(anchor(span)).or_insert(span.end);
        *end = span.end.max(*end);
    }
    let names = layout.numbers.iter().filter_map(|(id, node)| {
        let is_whole = ends[&anchor(&node.span)] == node.span.end;
        // A builtin that expands to several nodes gives them all one span, so none of them can safely take
        // the name.
        let neighbours =
            [id.index().wrapping_sub(1), id.index() + 1].map(|at| layout.numbers.as_slice().get(at));
        let is_alone = neighbours.into_iter().flatten().all(|other| other.span != node.span);
        let is_named = is_whole && is_alone && !node.span.in_library();
        Some((id, assigned_name(&node.span, '=').filter(|_| is_named)?))
    });
    names.collect()
}

impl<'l> Numbers<'l> {
    pub fn new(layout: &'l Layout, values: &Table<NumberId, Option<Number>>) -> Self {
        let mut this = Self {
            layout,
            forms: Table::default(),
            assumed: Table::default(),
            names: given_names(layout),
            is_known: values.values().map(Option::is_some).collect(),
            uses: layout.numbers.ids().map(|_| 0).collect(),
            texts: HashMap::new(),
        };
        let depends = dependencies(layout);
        for (id, node) in layout.numbers.iter() {
            let is_evaluated = matches!(node.op, NumberOp::Binary(operator, ..) if !is_arithmetic(operator));
            let (form, assumed) = match values[id].filter(|_| is_evaluated) {
                Some(value) => (Form::Value(value), depends[id].clone()),
                None => {
                    let assumed = node.op.operands().into_iter().flat_map(|operand| &this.assumed[operand]);
                    (this.simplified(&node.op, values[id]), assumed.copied().collect())
                }
            };
            this.forms.push(form);
            this.assumed.push(assumed);
        }
        this
    }

    fn simplified(&self, op: &NumberOp, value: Option<Number>) -> Form {
        let is_zero = |id| self.value(id) == Some(Number::Int(0));
        let same = |id| Form::SameAs(self.resolved(id));
        match *op {
            NumberOp::Literal(value) => Form::Value(value),
            NumberOp::Select(select) if let Some(holds) = self.truth(select.condition) => {
                same(if holds { select.then } else { select.otherwise })
            }
            NumberOp::Negate(_) | NumberOp::Binary(..)
                if let Some(value) = value
                    && op.operands().into_iter().all(|operand| self.value(operand).is_some()) =>
            {
                Form::Value(value)
            }
            NumberOp::Binary(Operator::Add, zero, other) if is_zero(zero) => same(other),
            NumberOp::Binary(Operator::Add | Operator::Subtract, other, zero) if is_zero(zero) => same(other),
            _ => Form::Itself,
        }
    }

    /// The number whose text stands for `id`.
    fn resolved(&self, id: NumberId) -> NumberId {
        match self.forms[id] {
            Form::SameAs(other) if !self.is_named(id) => other,
            _ => id,
        }
    }

    /// The value of a number that is printed as a literal.
    fn value(&self, id: NumberId) -> Option<Number> {
        let id = self.resolved(id);
        let Form::Value(value) = self.forms[id] else { return None };
        (!self.is_named(id)).then_some(value)
    }

    /// Whether a condition holds, if it has been evaluated.
    pub fn truth(&self, condition: NumberId) -> Option<bool> {
        self.value(condition).map(Number::is_true)
    }

    pub fn assumed(&self, id: NumberId) -> &BTreeSet<ParamId> {
        &self.assumed[id]
    }

    /// Notes one use of `id`.
    pub fn need(&mut self, id: NumberId) {
        let id = self.resolved(id);
        self.uses[id] += 1;
    }

    /// Counts the uses among numbers, and gives those that have any, in order.
    pub fn needed(&mut self) -> Vec<NumberId> {
        for (id, node) in self.layout.numbers.iter().rev() {
            match self.forms[id] {
                _ if self.uses[id] == 0 => {}
                Form::Itself => node.op.operands().into_iter().for_each(|operand| self.need(operand)),
                Form::SameAs(other) => self.need(other),
                Form::Value(_) => {}
            }
        }
        self.layout.numbers.ids().filter(|&id| self.uses[id] > 0).collect()
    }

    pub fn is_named(&self, id: NumberId) -> bool {
        self.names.contains_key(&id)
    }

    /// Makes the text of a needed number, and gives its `let` if it has one.
    pub fn define(&mut self, id: NumberId, names: &mut Names, comments: &mut LineComments) -> Vec<String> {
        let node = &self.layout.numbers[id];
        let (text, precedence) = match self.forms[id] {
            Form::Value(value) => (literal(value), Precedence::Atom),
            Form::SameAs(other) => self.texts[&self.resolved(other)].clone(),
            Form::Itself => self.operation(&node.op),
        };
        // A range always gets a name: written out twice, it would be two independent indices.
        let is_range = matches!(node.op, NumberOp::Range(..));
        let is_unwieldy = text.len() > LONGEST || self.uses[id] > 1 && text.len() > LONGEST / 4;
        if !(is_range || self.is_known[id] && (self.is_named(id) || is_unwieldy)) {
            self.texts.insert(id, (text, precedence));
            return Vec::new();
        }
        let name = names.claim(self.names.get(&id).unwrap_or(if is_range { &"index" } else { &"number" }));
        let line = format!("let {name} = {text}");
        self.texts.insert(id, (name, Precedence::Atom));
        comments.take(&node.span).around(vec![line])
    }

    fn operation(&self, op: &NumberOp) -> (String, Precedence) {
        let call = |name: &str| {
            let arguments: Vec<&str> = op.operands().into_iter().map(|operand| self.text(operand)).collect();
            format!("{name}({})", arguments.join(" "))
        };
        let atom = match *op {
            NumberOp::Literal(value) => literal(value),
            NumberOp::Param(id) => self.layout.params[id].name.text.clone(),
            NumberOp::Placed(ref name) => format!("@{name}"),
            NumberOp::Negate(operand) => format!("(-{})", self.operand(operand, Precedence::Atom)),
            NumberOp::Range(..) => call("range"),
            NumberOp::Select(_) => call("setif"),
            NumberOp::Binary(Operator::DivideDown, ..) => call("idiv"),
            NumberOp::Binary(Operator::Modulo, ..) => call("mod"),
            NumberOp::Binary(operator @ (Operator::Min | Operator::Max), ..) => call(operator.symbol()),
            NumberOp::Binary(operator, left, right) => {
                let (own, tighter) = match operator {
                    Operator::Add | Operator::Subtract => (Precedence::Sum, Precedence::Product),
                    Operator::Multiply | Operator::Divide => (Precedence::Product, Precedence::Atom),
                    _ => (Precedence::Atom, Precedence::Atom),
                };
                let text =
                    [&self.operand(left, own), operator.symbol(), &self.operand(right, tighter)].concat();
                return (if own == Precedence::Atom { format!("({text})") } else { text }, own);
            }
        };
        (atom, Precedence::Atom)
    }

    fn operand(&self, id: NumberId, least: Precedence) -> String {
        let (text, precedence) = &self.texts[&self.resolved(id)];
        if *precedence < least { format!("({text})") } else { text.clone() }
    }

    /// The text of a number that has been defined.
    pub fn text(&self, id: NumberId) -> &str {
        &self.texts[&self.resolved(id)].0
    }
}

fn is_arithmetic(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Add | Subtract | Multiply | Divide | DivideDown | Modulo)
}
