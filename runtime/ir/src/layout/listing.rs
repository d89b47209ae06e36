//! A layout as text: one line for each node, in Paint's own words.

use std::fmt::{self, Display, Formatter};

use super::{
    Argument, BankId, Bound, ColorId, ColorOp, Layout, NumberId, NumberOp, NumberType, Numbering, RegionId,
    Rule, Select,
};
use crate::Id;
use crate::fabric::{Ports, Route};

macro_rules! display_as {
    ($($id:ty => $prefix:literal),*) => {$(
        impl Display for $id {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.index())
            }
        }
    )*};
}

display_as!(NumberId => "n", BankId => "b", ColorId => "c", RegionId => "r");

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let params = self.params.values().map(|param| match param.ty {
            None => param.name.text.clone(),
            Some(NumberType::Int) => format!("{}:i64", param.name),
            Some(NumberType::Float) => format!("{}:f64", param.name),
        });
        writeln!(f, "layout {}({})", self.name, spaced(params))?;
        for (id, node) in self.numbers.iter() {
            writeln!(f, "  {id} = {}", self.number_text(&node.op))?;
        }
        for (id, node) in self.banks.iter() {
            writeln!(f, "  {id} = bank({})", node.op)?;
        }
        for (id, node) in self.colors.iter() {
            writeln!(f, "  {id} = {}", node.op)?;
        }
        for (id, node) in self.regions.iter() {
            let (builtin, arguments) = node.op.call();
            writeln!(f, "  {id} = {builtin}({})", spaced(arguments))?;
        }
        self.root.iter().try_for_each(|root| writeln!(f, "  {root}"))
    }
}

impl Layout {
    fn number_text(&self, op: &NumberOp) -> String {
        match op {
            NumberOp::Literal(value) => value.to_string(),
            NumberOp::Param(param) => self.params[*param].name.text.clone(),
            NumberOp::Negate(operand) => format!("-{operand}"),
            NumberOp::Binary(operator, left, right) => format!("{left} {} {right}", operator.symbol()),
            NumberOp::Select(select) => select.to_string(),
            NumberOp::Range(lo, hi) => format!("range({lo} {hi})"),
            NumberOp::Placed(name) => format!("@{name}"),
        }
    }
}

impl<T: Display> Display for Select<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "setif({} {} {})", self.condition, self.then, self.otherwise)
    }
}

impl Display for ColorOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, number) = match self {
            ColorOp::New { name, number } => (name, number),
            ColorOp::Select(select) => return select.fmt(f),
        };
        match number {
            Numbering::Free => write!(f, "color()")?,
            Numbering::Fixed(number) => write!(f, "color({number})")?,
            Numbering::Bank(bank) => write!(f, "color({bank})")?,
        }
        name.iter().try_for_each(|name| write!(f, " (* {name} *)"))
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Bound::Number(number) => number.fmt(f),
            Bound::Color(color) => color.fmt(f),
        }
    }
}

impl Display for Argument<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Argument::Region(region) => region.fmt(f),
            Argument::Value(value) => value.fmt(f),
            Argument::Bank(bank) => bank.fmt(f),
            Argument::Symbol(name) => write!(f, "'{name}"),
            Argument::Rule(rule) => rule.fmt(f),
            Argument::Kernel(kernel, bindings) => {
                let bindings = bindings.iter().map(|it| format!("{}:{}", it.name, it.value));
                write!(f, "'{kernel} [{}]", spaced(bindings))
            }
            Argument::Values(values) => {
                write!(f, "[{}]", spaced(values.iter().map(|(name, value)| format!("{name}:{value}"))))
            }
        }
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bar = |ports: Ports| if ports.is_empty() { String::new() } else { format!("|{ports}") };
        let positions = self.route.positions.iter().enumerate().map(|(index, position)| {
            let trim = self.trims.get(index).copied().unwrap_or_default();
            let input = Ports::from_iter(position.input);
            let arrow = if position.swaps { 'X' } else { '>' };
            let star = if index > 0 && index == usize::from(self.route.start) { "*" } else { "" };
            format!("{input}{}{arrow}{}{}{star}", bar(trim.input), position.outputs, bar(trim.outputs))
        });
        let options = Route { positions: Vec::new(), ..self.route }.to_string();
        let options = Some(options.trim_matches(['[', ']']).to_owned()).filter(|options| !options.is_empty());
        write!(f, "[{}]", positions.chain(options).collect::<Vec<_>>().join(" ; "))
    }
}

fn spaced(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}
