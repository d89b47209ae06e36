//! Variables as the map shows them: arrays of 16-bit words with named dimensions.

use std::io::{self, Write};

use tungsten::ir::layout::{self, Layout, RegionId, RegionOp};
use tungsten::{Axis, Design, Variable};
use tungsten_compile::Program;

/// The dimension along the 16-bit words of one value.
pub const WORD: &str = "_word";

/// Writes a line for each variable: `name [ y<2 x<1 n<8 ] ( address x y )`.
pub fn write(design: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    for full in Variable::names(program) {
        // A variable whose size differs within its region is no array, so it cannot be set or got.
        let Ok(variable) = Variable::find(program, &full) else { continue };
        let (scope, bare) = full.rsplit_once('.').unwrap_or_default();
        let in_region = program.regions.values().any(|region| region.name.text == scope);
        let is_alone = || Variable::find(program, bare).is_ok();
        let name = if !in_region && is_alone() { bare } else { &full };
        let (axes, x, y) = (shown(&axes(design, &variable)), variable.columns()[0], variable.rows()[0]);
        writeln!(file, "{name} {axes} ( {} {x} {y} )", variable.address())?;
    }
    Ok(())
}

pub fn shown(axes: &[Axis]) -> String {
    format!("[ {}]", axes.iter().map(|axis| format!("{}<{} ", axis.name, axis.len)).collect::<String>())
}

/// The dimensions of `variable`, the first two named as its region names them.
pub fn axes(design: &Design, variable: &Variable) -> Vec<Axis> {
    let (ty, mut axes) = variable.as_numbers();
    if ty.words() > 1 {
        axes.push(Axis { name: WORD.into(), len: ty.words() as usize });
    }
    let layout = design.layout();
    let is_scope = |name: &layout::Name| {
        variable.name().strip_prefix(&name.text).is_some_and(|rest| rest.starts_with('.'))
    };
    let declares = |name: &layout::Name| {
        let kernel = design.kernels().iter().find(|kernel| kernel.name.text == name.text);
        kernel.is_some_and(|kernel| kernel.vars.values().any(|var| var.name.span == *variable.declaration()))
    };
    let find = |wanted: &dyn Fn(&RegionOp) -> bool| layout.regions.iter().find(|(_, node)| wanted(&node.op));
    let region = find(&|op| matches!(op, RegionOp::Name { name, .. } if is_scope(name)))
        .or_else(|| find(&|op| matches!(op, RegionOp::Code { kernel, .. } if declares(kernel))));
    let [x, y] = region.map_or([None, None], |(region, _)| dimension_names(layout, region));
    for (axis, name) in axes.iter_mut().zip([y, x]) {
        name.into_iter().for_each(|name| name.clone_into(&mut axis.name));
    }
    axes
}

/// What the outermost operations under `region` call x and y.
fn dimension_names(layout: &Layout, region: RegionId) -> [Option<&str>; 2] {
    let mut names = [None, None];
    for id in std::iter::successors(Some(region), |&id| layout.regions[id].op.operands().first().copied()) {
        let given = match &layout.regions[id].op {
            RegionOp::Rect { dimensions, .. } => dimensions.iter().take(2).enumerate().collect(),
            RegionOp::StackRep { axis, dimension: Some(name), .. } => vec![(*axis as usize, name)],
            RegionOp::Rep { dimension, dx, .. } => {
                let is_zero = layout.numbers[*dx].op == layout::NumberOp::Literal(0.into());
                vec![(usize::from(is_zero), dimension)]
            }
            _ => Vec::new(),
        };
        for (axis, name) in given {
            names[axis].get_or_insert(name.text.as_str());
        }
    }
    names
}
