//! Finds the painted buffers that no wavelet can reach, so that they are no rivals of the others.
//!
//! A library paints the routes of all that it offers, and a program uses few of them. The search is over classes of
//! PEs, so it may take a buffer to be reached that is not, but never the reverse.

use tungsten_compile::program::{ClassId, Program};
use tungsten_ir::Table;
use tungsten_ir::fabric::{Color, Colors, Port};

use super::plan::Plan;

/// For each class, those that lie behind each of its links somewhere.
fn neighbours(program: &Program) -> Table<ClassId, [Vec<ClassId>; 4]> {
    let mut neighbours: Table<ClassId, [Vec<ClassId>; 4]> =
        vec![Default::default(); program.classes.len()].into();
    for (at, &class) in program.bounds.coords().zip(&program.tiles) {
        for (port, found) in Port::LINKS.into_iter().zip(&mut neighbours[class]) {
            let next =
                at.step(port).and_then(|at| program.bounds.index(at)).map(|index| program.tiles[index]);
            found.extend(next.filter(|next| found.last() != Some(next)));
        }
    }
    for found in neighbours.values_mut().flatten() {
        found.sort_unstable();
        found.dedup();
    }
    neighbours
}

/// Drops the outputs of those buffers. No kernel may change a route, and the host feeds only the colors in `fed`.
pub fn forget_unreached(program: &Program, plans: &mut Table<ClassId, Plan>, fed: Colors) {
    let mut unvisited: Vec<(ClassId, Port, Color)> = Vec::new();
    for (id, class) in program.classes.iter() {
        let outputs = class.code.iter().flat_map(|code| &program.images[code.image].outputs);
        unvisited.extend(outputs.map(|output| (id, Port::Core, output.color)));
        unvisited.extend(fed.iter().flat_map(|color| Port::LINKS.map(|port| (id, port, color))));
    }
    let neighbours = neighbours(program);
    let mut reached: Table<ClassId, Colors> = vec![Colors::NONE; plans.len()].into();
    while let Some((class, port, color)) = unvisited.pop() {
        let entered =
            plans[class].by_color.get(usize::from(color.0)).and_then(|it| it.entered[port as usize]);
        let Some(color) = entered.filter(|&color| !reached[class].contains(color)) else { continue };
        reached[class].insert(color);
        for port in plans[class].outputs(color).links() {
            unvisited
                .extend(neighbours[class][port as usize].iter().map(|&next| (next, port.opposite(), color)));
        }
    }
    for (plan, reached) in plans.values_mut().zip(reached.values()) {
        for color in Colors(plan.colors.0 & !reached.0).iter() {
            if plan.bank(color).is_none() {
                plan.forget(color);
            }
        }
    }
}
