//! Prints a layout's graph as statements, under the names that its author gave them.

use std::collections::{BTreeSet, HashMap};

use tungsten_compile::place;
use tungsten_ir::layout::*;
use tungsten_ir::{Span, Table};
use tungsten_syntax::format::Language;

use super::numbers::Numbers;
use super::positions::Pinned;
use super::{Callees, LineComments, assigned_name, bracketed, call_lines, literal, symbol};
use crate::Exported;
use crate::comments::{Attached, anchor, comment};
use crate::names::Names;

/// A call of at most this many characters can stand inside another.
const LONGEST_INNER_CALL: usize = 64;

/// How later statements refer to a region.
enum Text<'l> {
    /// By a variable, which `wanted` would have been the name of had that been free.
    Variable { name: String, wanted: &'l str },
    /// By its call, which has one use. `reads` are the regions whose variables that names.
    Call { text: String, reads: Vec<RegionId>, comments: Attached },
}

struct Graph<'l> {
    layout: &'l Layout,
    callees: &'l Callees<'l>,
    numbers: Numbers<'l>,
    names: Names,
    comments: LineComments,
    banks: HashMap<BankId, String>,
    colors: HashMap<ColorId, String>,
    regions: HashMap<RegionId, Text<'l>>,
    /// How many uses of each region are yet to be printed.
    uses: Table<RegionId, usize>,
    lines: Vec<String>,
}

/// What the root needs, in order.
struct Needed {
    banks: BTreeSet<BankId>,
    colors: BTreeSet<ColorId>,
    numbers: Vec<NumberId>,
}

pub fn write(pinned: &Pinned, parameters: &Parameters, callees: &Callees<'_>) -> Exported<Vec<String>> {
    let mut numbers = Numbers::new(&pinned.layout, &place::numbers(&pinned.layout, parameters)?);
    let mut fixed = pinned.fixed.clone();
    let layout = &without_settled_choices(&pinned.layout, &numbers, &mut fixed);
    let regions = Vec::from_iter(layout.used_regions());
    let needed = Needed::by(layout, &regions);
    for &id in &needed.numbers {
        numbers.need(id);
        fixed.extend(numbers.assumed(id));
    }
    let arithmetic = numbers.needed();
    let spans = (arithmetic.iter().filter(|&&id| numbers.is_named(id)).map(|&id| &layout.numbers[id].span))
        .chain(needed.banks.iter().map(|&id| &layout.banks[id].span))
        .chain(needed.colors.iter().map(|&id| &layout.colors[id].span))
        .chain(regions.iter().map(|&id| &layout.regions[id].span));
    let mut graph = Graph {
        layout,
        callees,
        comments: LineComments::new(spans),
        numbers,
        names: Names::default(),
        banks: HashMap::new(),
        colors: HashMap::new(),
        regions: HashMap::new(),
        uses: layout.regions.ids().map(|_| 0).collect(),
        lines: Vec::new(),
    };
    if let Some(Node { span, called_at, .. }) = layout.root.map(|root| &layout.regions[root]) {
        graph.lines = graph.comments.comments.take_header(&called_at.as_ref().unwrap_or(span).source);
    }
    graph.parameters(parameters, &fixed, &arithmetic);
    for id in arithmetic {
        graph.lines.extend(graph.numbers.define(id, &mut graph.names, &mut graph.comments));
    }
    needed.banks.iter().for_each(|&id| graph.bank(id));
    needed.colors.iter().for_each(|&id| graph.color(id));
    graph.lines.push(String::new());
    graph.all_regions(&regions);
    Ok(graph.lines)
}

/// The layout without the `setif`s whose conditions have been evaluated, and without unions of one part.
fn without_settled_choices(layout: &Layout, numbers: &Numbers<'_>, fixed: &mut BTreeSet<ParamId>) -> Layout {
    let (mut layout, mut chosen) = (layout.clone(), Table::<RegionId, RegionId>::default());
    for node in layout.regions.values_mut() {
        node.op.replace_operands(|operand| chosen[operand]);
        chosen.push(match node.op {
            RegionOp::Union(ref parts) if parts.len() == 1 => parts[0],
            RegionOp::Select(select) if let Some(holds) = numbers.truth(select.condition) => {
                fixed.extend(numbers.assumed(select.condition));
                if holds { select.then } else { select.otherwise }
            }
            _ => chosen.next_id(),
        });
    }
    Layout { root: layout.root.map(|root| chosen[root]), ..layout }
}

impl Needed {
    fn by(layout: &Layout, regions: &[RegionId]) -> Self {
        // Banks and fixed colors are kept even if unused, because they change which numbers the other colors
        // get.
        let is_fixed =
            |id: &ColorId| matches!(layout.colors[*id].op, ColorOp::New { number: Numbering::Fixed(_), .. });
        let (banks, colors) = (layout.banks.ids().collect(), layout.colors.ids().filter(is_fixed).collect());
        let mut needed = Self { banks, colors, numbers: Vec::new() };
        for argument in regions.iter().flat_map(|&id| layout.regions[id].op.call().1) {
            for value in argument.values() {
                match value {
                    Bound::Number(id) => needed.numbers.push(id),
                    Bound::Color(id) => needed.colors.extend([id]),
                }
            }
        }
        for (id, node) in layout.colors.iter().rev() {
            match node.op {
                _ if !needed.colors.contains(&id) => {}
                ColorOp::New { number: Numbering::Free | Numbering::Bank(_), .. } => {}
                ColorOp::New { number: Numbering::Fixed(number), .. } => needed.numbers.push(number),
                ColorOp::Select(Select { condition, then, otherwise }) => {
                    needed.numbers.push(condition);
                    needed.colors.extend([then, otherwise]);
                }
            }
        }
        needed.numbers.extend(needed.banks.iter().map(|&bank| layout.banks[bank].op));
        needed
    }
}

impl<'l> Graph<'l> {
    /// Defines the parameters: first those that can be changed, and then the `fixed` ones.
    fn parameters(&mut self, values: &Parameters, fixed: &BTreeSet<ParamId>, used: &[NumberId]) {
        let is_used = |param| used.iter().any(|&id| self.layout.numbers[id].op == NumberOp::Param(param));
        let mut lines = Vec::new();
        for (id, Param { name, ty }) in self.layout.params.iter().filter(|&(id, _)| is_used(id)) {
            let value = match (values[&name.text], ty) {
                (value, Some(NumberType::Float)) => Number::Float(value.to_f64()),
                (value, _) => value,
            };
            self.names.reserve(&name.text);
            let line = format!("let {name} = {}", literal(value));
            if fixed.contains(&id) { &mut lines } else { &mut self.lines }.push(line);
        }
        if !lines.is_empty() {
            let warning = "Some numbers below were computed from these. To change one, export again.";
            self.lines.extend([String::new(), comment(warning, Language::Paint)].into_iter().chain(lines));
        }
        self.lines.push(String::new());
    }

    fn define(&mut self, wanted: &str, value: &str, span: &Span) -> String {
        let name = self.names.claim(wanted);
        self.lines.extend(self.comments.take(span).around(vec![format!("let {name} = {value}")]));
        name
    }

    fn bank(&mut self, id: BankId) {
        let Node { op, span, .. } = &self.layout.banks[id];
        let value = format!("bank({})", self.numbers.text(*op));
        let name = self.define(assigned_name(span, '=').unwrap_or("messages"), &value, span);
        self.banks.insert(id, name);
    }

    fn color(&mut self, id: ColorId) {
        let Node { op, span, .. } = &self.layout.colors[id];
        let (wanted, value) = match op {
            ColorOp::New { name, number } => {
                let argument = match number {
                    Numbering::Free => "",
                    Numbering::Fixed(number) => self.numbers.text(*number),
                    Numbering::Bank(bank) => &self.banks[bank],
                };
                (name.as_deref(), format!("color({argument})"))
            }
            ColorOp::Select(Select { condition, then, otherwise }) => {
                let (then, otherwise) = (&self.colors[then], &self.colors[otherwise]);
                (
                    assigned_name(span, '='),
                    format!("setif({} {then} {otherwise})", self.numbers.text(*condition)),
                )
            }
        };
        let name = self.define(wanted.unwrap_or("c"), &value, span);
        self.colors.insert(id, name);
    }

    fn all_regions(&mut self, regions: &[RegionId]) {
        let nodes = &self.layout.regions;
        // The result of a `define` is the last region that its call made.
        let mut results = HashMap::new();
        for &id in regions {
            nodes[id].op.operands().into_iter().for_each(|operand| self.uses[operand] += 1);
            results.extend(nodes[id].called_at.iter().map(|call| (anchor(call), id)));
        }
        for &id in regions {
            let Node { span, called_at, .. } = &nodes[id];
            let call = called_at.iter().filter(|call| results[&anchor(call)] == id);
            let wanted =
                call.chain([span]).find_map(|span| assigned_name(span, '=').or(assigned_name(span, ':')));
            self.region(id, wanted);
        }
    }

    fn region(&mut self, id: RegionId, wanted: Option<&'l str>) {
        let node = &self.layout.regions[id];
        let (builtin, arguments) = node.op.call();
        let (mut words, mut reads, mut comments) = (Vec::new(), Vec::new(), Attached::default());
        arguments
            .iter()
            .for_each(|argument| words.extend(self.argument(argument, &mut reads, &mut comments)));
        comments.append(self.comments.take(&node.span));

        // `x : f(...)` reuses the variable of the first argument, if nothing else will read that.
        let reused = match arguments.first() {
            Some(Argument::Region(first))
                if let Some(Text::Variable { name, wanted: earlier }) = self.regions.get(first)
                    && self.uses[*first] == 1
                    && wanted.is_none_or(|wanted| wanted == *earlier) =>
            {
                Some((name.clone(), *earlier))
            }
            _ => None,
        };
        let text = format!("{builtin}({})", words.join(" "));
        if self.layout.root == Some(id) {
            return self.lines.extend(comments.around(call_lines(builtin, &words)));
        }
        if wanted.is_none() && reused.is_none() && self.uses[id] == 1 && text.len() <= LONGEST_INNER_CALL {
            self.regions.insert(id, Text::Call { text, reads, comments });
            return;
        }
        reads.into_iter().for_each(|read| self.uses[read] -= 1);
        let (name, wanted, lines) = match reused {
            Some((name, wanted)) => {
                (name.clone(), wanted, call_lines(&format!("{name} : {builtin}"), &words[1..]))
            }
            None => {
                let kernel =
                    if let RegionOp::Code { kernel, .. } = &node.op { Some(&*kernel.text) } else { None };
                let wanted = wanted.or(kernel).unwrap_or("region");
                let name = self.names.claim(wanted);
                (name.clone(), wanted, call_lines(&format!("let {name} = {builtin}"), &words))
            }
        };
        self.lines.extend(comments.around(lines));
        self.regions.insert(id, Text::Variable { name, wanted });
    }

    fn argument(
        &mut self,
        argument: &Argument<'_>,
        reads: &mut Vec<RegionId>,
        comments: &mut Attached,
    ) -> Vec<String> {
        match argument {
            Argument::Region(id) => match self.regions.get_mut(id).expect("operands come first") {
                Text::Variable { name, .. } => {
                    reads.push(*id);
                    vec![name.clone()]
                }
                Text::Call { text, reads: inner, comments: carried } => {
                    reads.append(inner);
                    comments.append(std::mem::take(carried));
                    vec![std::mem::take(text)]
                }
            },
            Argument::Value(value) => vec![self.value(*value).to_owned()],
            Argument::Bank(bank) => vec![self.banks[bank].clone()],
            Argument::Symbol(name) => vec![symbol(&name.text)],
            Argument::Rule(rule) => vec![rule.to_string()],
            Argument::Kernel(kernel, bindings) => {
                let callee = &self.callees[kernel.text.as_str()];
                let bind =
                    |it: &Binding| format!("{}:{}", callee.bindings[&it.name.text], self.value(it.value));
                [vec![symbol(&callee.stem)], bracketed(bindings.iter().map(bind).collect())].concat()
            }
            Argument::Values(values) => bracketed(
                values.iter().map(|(name, id)| format!("{name}:{}", self.numbers.text(*id))).collect(),
            ),
        }
    }

    fn value(&self, value: Bound) -> &str {
        match value {
            Bound::Number(id) => self.numbers.text(id),
            Bound::Color(id) => &self.colors[&id],
        }
    }
}
