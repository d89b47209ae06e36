//! Replaces bindings that depend on where a region ends up, such as `@left`, with their values.

use std::collections::{BTreeSet, HashMap, HashSet};

use tungsten_compile::place;
use tungsten_ir::layout::{
    Argument, Bound, Layout, Node, Number, NumberId, NumberOp, ParamId, RegionId, RegionOp,
};
use tungsten_ir::{Span, Table};

use super::{Original, numbers};
use crate::Exported;

/// The builtins whose routes have to be taken from the placed program. `connect` is ours. How the vendor routes a
/// transport is only assumed, and the IR lacks the shapes that its terminals need.
const ROUTED: [&str; 3] = ["connect", "terminal", "transport"];

/// A layout that names no position.
pub struct Pinned {
    pub layout: Layout,
    /// The parameters that may have decided one.
    pub fixed: BTreeSet<ParamId>,
}

/// `None` if the vendor's Paint cannot say what the layout does: it has an operation that is not theirs, or
/// one `code` whose copies end up with different positions.
pub fn pin(whole @ &Original { layout: original, .. }: &Original<'_>) -> Exported<Option<Pinned>> {
    let mut layout = original.clone();
    let calls = Vec::from_iter(original.used_regions().map(|id| original.regions[id].op.call()));
    if calls.iter().any(|(builtin, _)| ROUTED.contains(builtin)) {
        return Ok(None);
    }
    let (is_position, depends) = (positions(original), numbers::dependencies(original));
    let (mut fixed, mut has_positions) = (BTreeSet::new(), false);
    for argument in calls.iter().flat_map(|(_, arguments)| arguments) {
        for value in argument.values() {
            let Bound::Number(id) = value else { continue };
            has_positions |= is_position[id];
            // A number that is only passed to a kernel moves nothing.
            if !matches!(argument, Argument::Kernel(..)) || is_position[id] {
                fixed.extend(&depends[id]);
            }
        }
    }
    if !has_positions {
        return Ok(Some(Pinned { layout, fixed: BTreeSet::new() }));
    }
    settle_regions(&mut layout, &place::numbers(original, whole.parameters)?, &is_position);
    Ok(bind_values(&mut layout, whole, &is_position).map(|()| Pinned { layout, fixed }))
}

/// Takes the chosen side of each `setif`, and removes what each `arrayplace` passes on of a position.
fn settle_regions(
    layout: &mut Layout,
    known: &Table<NumberId, Option<Number>>,
    is_position: &Table<NumberId, bool>,
) {
    let is = |id: NumberId, number: f64| known[id].is_some_and(|value| value.to_f64() == number);
    for node in layout.regions.values_mut() {
        match &mut node.op {
            RegionOp::Select(select) => {
                let chosen = if is(select.condition, 0.0) { select.otherwise } else { select.then };
                node.op = RegionOp::Union(vec![chosen]);
            }
            RegionOp::ArrayPlace { region, x, y, values }
                if values.iter().any(|&(_, id)| is_position[id]) =>
            {
                values.retain(|&(_, id)| !is_position[id]);
                let is_single = matches!(layout.numbers[*y].op, NumberOp::Range(low, high) if is(low, 0.0) && is(high, 1.0));
                if values.is_empty() && x.is_none() && is_single {
                    node.op = RegionOp::Union(vec![*region]);
                }
            }
            _ => {}
        }
    }
}

/// Gives each binding of a position the value that it has in `program`, if that is one value.
fn bind_values(layout: &mut Layout, original: &Original, is_position: &Table<NumberId, bool>) -> Option<()> {
    let Original { program, callees, .. } = original;
    let mut images: HashMap<RegionId, HashSet<_>> = HashMap::new();
    for code in program.classes.values().flat_map(|class| &class.code) {
        images.entry(code.node).or_default().insert(code.image);
    }
    for id in Vec::from_iter(layout.used_regions()) {
        let Node { op: RegionOp::Code { kernel, bindings, .. }, span, .. } = &mut layout.regions[id] else {
            continue;
        };
        for binding in
            bindings.iter_mut().filter(|it| matches!(it.value, Bound::Number(id) if is_position[id]))
        {
            let mut params = callees[kernel.text.as_str()].kernel.params.iter();
            let (param, _) = params.find(|(_, param)| param.name.text == binding.name.text)?;
            let mut given =
                images.get(&id)?.iter().map(|&image| Some(program.bindings[image].params[param].as_ref()?.0));
            let value = given.next()?.filter(|&first| given.all(|other| other == Some(first)))?;
            let node =
                Node { op: NumberOp::Literal(value), span: Span::new(&span.source, 0, 0), called_at: None };
            binding.value = Bound::Number(layout.numbers.push(node));
        }
    }
    Some(())
}

/// Whether each number needs an `@` name that placement gives, directly or through an `arrayplace`.
fn positions(layout: &Layout) -> Table<NumberId, bool> {
    let arguments = layout.regions.values().flat_map(|node| node.op.call().1);
    let given =
        Vec::from_iter(arguments.flat_map(|it| if let Argument::Values(all) = it { all } else { &[] }));
    let mut plain: HashSet<&str> = given.iter().map(|(name, _)| name.text.as_str()).collect();
    loop {
        let mut is_position: Table<NumberId, bool> = Table::default();
        for node in layout.numbers.values() {
            is_position.push(match &node.op {
                NumberOp::Placed(name) => !plain.contains(name.text.as_str()),
                op => op.operands().into_iter().any(|operand| is_position[operand]),
            });
        }
        let passed_on =
            given.iter().filter(|(name, value)| is_position[*value] && plain.remove(name.text.as_str()));
        if passed_on.count() == 0 {
            return is_position;
        }
    }
}
