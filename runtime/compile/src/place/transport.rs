//! Routes each `transport` between its terminals, once the layout is whole.

use tungsten_ir::fabric::{Port, Ports, Position};
use tungsten_ir::layout::{ColorId, Layout, Name, RegionId, RegionOp};
use tungsten_ir::{Code, Diagnostic, error_at};

use super::annotations::Annotation;
use super::geometry::{BoundingBox, Vector};
use super::lattices::{Lattice, Lattices};
use super::numbers::Numbers;
use super::{Errors, Fallible, Placed};

/// Two colors that must be partners, and the operation that needs them to be.
pub(super) struct Partners {
    pub colors: [ColorId; 2],
    pub op: RegionId,
}

/// One PE of a terminal.
#[derive(Clone, Copy)]
struct End {
    at: Vector,
    color: ColorId,
}

/// Adds the paths to `lattices`.
pub(super) fn route(
    layout: &Layout,
    numbers: &Numbers<'_>,
    lattices: &mut Lattices,
) -> Placed<Vec<Partners>> {
    let mut errors = Errors::default();
    let mut router = Router { layout, numbers, placed: lattices.all.len(), lattices, partners: Vec::new() };
    for op in router.lattices.used.clone() {
        if let RegionOp::Transport { from, to, name } = &layout.regions[op].op
            && let Err(error) = router.transport(op, from, to, name)
        {
            errors.report(if error.labels.is_empty() { error.at(&layout.regions[op], "") } else { error });
        }
    }
    errors.or(router.partners)
}

struct Router<'a> {
    layout: &'a Layout,
    numbers: &'a Numbers<'a>,
    lattices: &'a mut Lattices,
    /// How many lattices there were before any path.
    placed: usize,
    partners: Vec<Partners>,
}

impl Router<'_> {
    fn transport(&mut self, op: RegionId, from: &Name, to: &Name, name: &Name) -> Fallible {
        let (sources, targets) = (self.terminal(from)?, self.terminal(to)?);
        if sources.len() != targets.len() {
            let message = format!("the two ends of the transport `{name}` differ in size");
            return Err(Diagnostic::error(Code::Geometry, message)
                .label(&from.span, format!("{} PEs", sources.len()))
                .label(&to.span, format!("{} PEs", targets.len()))
                .help("the i-th PE of one terminal is routed to the i-th of the other"));
        }
        let share = |ends: &[End], axis: usize| ends.iter().all(|end| end.at[axis] == ends[0].at[axis]);
        let Some(first_axis) = [1, 0].into_iter().find(|&axis| share(&sources, axis)) else {
            let message = format!("the sources of the transport `{name}` are not in one row or one column");
            return Err(error_at(Code::Geometry, &from.span, message)
                .help("each path leaves square to the line of sources; make a transport for each line"));
        };
        for (source, target) in sources.into_iter().zip(targets) {
            let colors = [source.color, target.color];
            if source.color != target.color && self.partners.last().is_none_or(|pair| pair.colors != colors) {
                self.partners.push(Partners { colors, op });
            }
            self.path(op, source, target, first_axis);
        }
        Ok(())
    }

    /// The PEs of the terminal `'region.terminal`, row by row as they were before any mirroring.
    fn terminal(&mut self, wanted: &Name) -> Fallible<Vec<End>> {
        let (mut ends, mut known) = (Vec::new(), Vec::new());
        for index in 0..self.placed {
            let lattice = self.lattices.all[index];
            let annotations: Vec<_> = self.lattices.annotations.walk(lattice.annotations).collect();
            self.lattices.count_steps(annotations.len())?;
            let ops = annotations.iter().filter_map(|&(annotation, transform)| match annotation {
                Annotation::Op(op) => Some((&self.layout.regions[op].op, transform.flips)),
                _ => None,
            });
            for (op, flips) in ops.clone() {
                let RegionOp::Terminal { name, color, .. } = op else { continue };
                let qualified = ops.clone().filter_map(|(op, _)| match op {
                    RegionOp::Name { name: region, .. } => Some(format!("{region}.{name}")),
                    _ => None,
                });
                let names: Vec<String> = qualified.chain([name.text.clone()]).collect();
                if !names.contains(&wanted.text) {
                    known.extend(names);
                    continue;
                }
                self.lattices.count_steps(lattice.count() as usize)?;
                let [columns, rows] = lattice.axes.map(|runs| move || runs.ranges().flatten());
                ends.extend(rows().flat_map(|y| columns().map(move |x| [x, y])).map(|at| {
                    let order = [1, 0].map(|axis| if flips[axis] { -at[axis] } else { at[axis] });
                    (order, End { at, color: self.numbers.color(*color) })
                }));
            }
        }
        if ends.is_empty() {
            let message = format!("the layout has no terminal called `{wanted}`");
            let help = "`'a.t` is the `terminal` called `t` on the region named `a`, which must be placed";
            let error = error_at(Code::UnknownName, &wanted.span, message).help(help);
            return Err(error.suggest(&wanted.text, known.iter().map(String::as_str)));
        }
        ends.sort_by_key(|&(order, _)| order);
        ends.dedup_by_key(|&mut (order, _)| order);
        Ok(ends.into_iter().map(|(_, end)| end).collect())
    }

    /// Goes along `first_axis`, turns once, and changes color where it turns.
    fn path(&mut self, op: RegionId, source: End, target: End, first_axis: usize) {
        let mut corner = source.at;
        corner[first_axis] = target.at[first_axis];
        let (first, second) = (heading(source.at, corner), heading(corner, target.at));
        let hop = |color, input: Port, swaps, output| {
            let position =
                Position { input: Some(input.opposite()), swaps, outputs: Ports::NONE.with(output) };
            Annotation::Hop { op, color, position }
        };
        let sends = Position { input: Some(Port::Core), ..Position::default() };
        let receives = Position { outputs: Ports::NONE.with(Port::Core), ..Position::default() };
        self.put(source.at, source.at, Annotation::Completes { color: source.color, half: sends });
        self.put(target.at, target.at, Annotation::Completes { color: target.color, half: receives });
        self.put(corner, corner, hop(target.color, first, source.color != target.color, second));
        if first != Port::Core {
            self.put(source.at, source.at, hop(source.color, Port::Core, false, first));
            self.put_between(source.at, corner, hop(source.color, first, false, first));
        }
        if second != Port::Core {
            self.put_between(corner, target.at, hop(target.color, second, false, second));
            self.put(target.at, target.at, hop(target.color, second, false, Port::Core));
        }
    }

    fn put_between(&mut self, from: Vector, to: Vector, annotation: Annotation) {
        let step = [0, 1].map(|axis| (to[axis] - from[axis]).signum());
        let (first, last) =
            ([0, 1].map(|axis| from[axis] + step[axis]), [0, 1].map(|axis| to[axis] - step[axis]));
        if first != to {
            self.put(first, last, annotation);
        }
    }

    /// Annotates the line from `a` to `b`, both included.
    fn put(&mut self, a: Vector, b: Vector, annotation: Annotation) {
        let start = [0, 1].map(|axis| a[axis].min(b[axis]));
        let end = [0, 1].map(|axis| a[axis].max(b[axis]) + 1);
        let annotations = self.lattices.annotations.add(None, annotation);
        self.lattices.all.push(Lattice::solid(BoundingBox { start, end }, annotations));
    }
}

/// The port that leads from `from` towards `to`, which is in its row or its column.
pub(super) fn heading(from: Vector, to: Vector) -> Port {
    let step = ((to[0] - from[0]).signum() as i16, (to[1] - from[1]).signum() as i16);
    Port::LINKS.into_iter().find(|port| port.offset() == step).unwrap_or(Port::Core)
}
