//! Each operation on regions as a call of one of Paint's builtins.

use super::{Axis, BankId, Binding, Bound, Name, NumberId, RegionId, RegionOp, Rule};

/// An argument of a builtin.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant is named for what it holds")]
pub enum Argument<'l> {
    Region(RegionId),
    Value(Bound),
    Bank(BankId),
    Symbol(&'l Name),
    Rule(&'l Rule),
    /// A kernel and its bindings.
    Kernel(&'l Name, &'l [Binding]),
    /// The `@` names that an `arrayplace` gives its copies.
    Values(&'l [(Name, NumberId)]),
}

impl Argument<'_> {
    /// The numbers and colors in it.
    pub fn values(&self) -> Vec<Bound> {
        match self {
            Argument::Value(value) => vec![*value],
            Argument::Kernel(_, bindings) => bindings.iter().map(|binding| binding.value).collect(),
            Argument::Values(values) => values.iter().map(|&(_, value)| Bound::Number(value)).collect(),
            Argument::Region(_) | Argument::Bank(_) | Argument::Symbol(_) | Argument::Rule(_) => Vec::new(),
        }
    }
}

impl RegionOp {
    /// The builtin that makes it, and that builtin's arguments.
    pub fn call(&self) -> (&'static str, Vec<Argument<'_>>) {
        use Argument::{Bank, Kernel, Region, Symbol, Values};
        let number = |id: &NumberId| Argument::Value(Bound::Number(*id));
        let color = |id| Argument::Value(Bound::Color(id));
        let regions = |parts: &[RegionId]| parts.iter().copied().map(Region).collect();
        let along = |axis: &Axis, names: [&'static str; 2]| names[*axis as usize];
        match self {
            Self::Rect { x, y, width, height, dimensions } => {
                let bounds = [x, y, width, height].map(number);
                ("rect", bounds.into_iter().chain(dimensions.iter().map(Symbol)).collect())
            }
            Self::Code { region, kernel, bindings } => {
                ("code", vec![Region(*region), Kernel(kernel, bindings)])
            }
            Self::Name { region, name } => ("name", vec![Region(*region), Symbol(name)]),
            Self::Paint { region, color: id, rule } => {
                ("paint", vec![Region(*region), color(*id), Argument::Rule(rule)])
            }
            Self::Mp { region, bank } => ("mp", vec![Region(*region), Bank(*bank)]),
            Self::ColorPair { region, colors: [a, b] } => {
                ("colorpair", vec![Region(*region), color(*a), color(*b)])
            }
            Self::Union(parts) => ("union", regions(parts)),
            Self::Stack { axis, parts } => (along(axis, ["hstack", "vstack"]), regions(parts)),
            Self::StackRep { axis, region, count, gap, dimension } => {
                let all = [Region(*region), number(count)].into_iter().chain(gap.iter().map(number));
                (along(axis, ["hstackrep", "vstackrep"]), all.chain(dimension.iter().map(Symbol)).collect())
            }
            Self::Rep { region, dimension, count, dx, dy } => {
                ("rep", vec![Region(*region), Symbol(dimension), number(count), number(dx), number(dy)])
            }
            Self::Place { region, dx, dy } => ("place", vec![Region(*region), number(dx), number(dy)]),
            Self::Flip { axis, region } => (along(axis, ["hflip", "vflip"]), vec![Region(*region)]),
            Self::ArrayPlace { region, x, y, values } => {
                let ranges = x.iter().chain([y]).map(number);
                ("arrayplace", [Region(*region)].into_iter().chain(ranges).chain([Values(values)]).collect())
            }
            Self::Terminal { region, name, color: id } => {
                ("terminal", vec![Region(*region), Symbol(name), color(*id)])
            }
            Self::Transport { from, to, name } => ("transport", [from, to, name].map(Symbol).into()),
            Self::Connect { region, sender, receiver, offset } => {
                let ends = [Region(*region), Symbol(sender), Symbol(receiver)];
                ("connect", ends.into_iter().chain(offset.iter().flatten().map(number)).collect())
            }
            Self::Select(it) => ("setif", vec![number(&it.condition), Region(it.then), Region(it.otherwise)]),
        }
    }
}
