//! Turns the annotations on each class of PEs into its code, routes, banks and names.

use std::collections::HashMap;

use tungsten_ir::fabric::{Bank, Color, Position, Route};
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{self, ColorId, Layout, Name, Node, RegionOp};
use tungsten_ir::machine::Machine;
use tungsten_ir::{Code, Diagnostic, Table, error_at};

use super::annotations::{Annotation, Annotations, Flips, ListId, Transform};
use super::class_map::ClassMap;
use super::code::Images;
use super::colors::ColorAllocation;
use super::geometry::Geometry;
use super::numbers::{CopyScope, Numbers};
use super::routes::{self, Painted};
use super::{Errors, Fallible, MAX_STEPS, Placed};
use crate::program::{ClassId, ImageId, PaintedRoute, PlacedCode, Program, Region, RegionId, TileClass};

/// What is known before any class is built.
pub(super) struct Context<'a> {
    pub layout: &'a Layout,
    pub kernels: &'a [&'a Kernel],
    pub numbers: &'a Numbers<'a>,
    pub geometry: &'a Geometry,
    pub allocation: &'a ColorAllocation<'a>,
    pub machine: &'static Machine,
}

/// Everything that has been put on one class.
#[derive(Default)]
struct Contents<'a> {
    codes: Vec<(ImageId, layout::RegionId)>,
    routes: Vec<Painted<'a>>,
    /// The routes and the sockets that `connect` gives it. Those conflict with nothing.
    connected: Vec<PaintedRoute>,
    sockets: Vec<(Name, Color)>,
    completed: Vec<(ColorId, Position)>,
    banks: Vec<(Bank, &'a Node<RegionOp>)>,
    regions: Vec<RegionId>,
}

struct Builder<'a> {
    context: &'a Context<'a>,
    images: Images<'a>,
    regions: Table<RegionId, Region>,
    region_ids: HashMap<&'a str, RegionId>,
    steps: usize,
}

pub(super) fn program(
    context: &Context<'_>,
    annotations: &Annotations,
    class_map: ClassMap,
    warnings: &mut Vec<Diagnostic>,
) -> Placed<Program> {
    let (images, regions, region_ids) = Default::default();
    let (mut builder, mut conflicts) =
        (Builder { context, images, regions, region_ids, steps: 0 }, Vec::new());
    let mut classes: Table<ClassId, Contents<'_>> = Table::default();
    for (class, layers) in class_map.classes.iter() {
        let mut contents = builder.gather(annotations, layers)?;
        record(&mut conflicts, class, builder.reconcile(&mut contents));
        classes.push(contents);
    }
    let Builder { images, regions, .. } = builder;
    let bindings = images.bindings();
    let images = images.lower(context, warnings);
    for (class, contents) in classes.iter() {
        if let (Ok(images), Some(&(image, _))) = (&images, contents.codes.first()) {
            record(&mut conflicts, class, routes::check_flips(context, &images[image], &contents.routes));
        }
    }
    let needs_position = conflicts.into_iter().map(|(error, classes)| Diagnostic {
        message: format!("{} on {}", error.message, class_map.describe(&classes)),
        ..error
    });
    let mut errors = Errors(needs_position.collect());
    let images = images.unwrap_or_else(|failures| {
        errors.0.extend(failures);
        Table::default()
    });
    errors.or(Program {
        machine: context.machine,
        bounds: class_map.bounds,
        tiles: class_map.tiles,
        classes: classes.values().map(|contents| contents.class(context.layout)).collect(),
        images,
        bindings,
        regions,
        color_names: context.allocation.names(),
    })
}

/// Merges errors that point at the same source, so that each is reported once for all its classes.
fn record(conflicts: &mut Vec<(Diagnostic, Vec<ClassId>)>, class: ClassId, found: Vec<Diagnostic>) {
    for error in found {
        let spans =
            |error: &Diagnostic| error.labels.iter().map(|label| label.span.clone()).collect::<Vec<_>>();
        let same =
            conflicts.iter().position(|(known, _)| known.code == error.code && spans(known) == spans(&error));
        match same {
            Some(index) => conflicts[index].1.push(class),
            None if conflicts.len() < Errors::LIMIT => conflicts.push((error, vec![class])),
            None => {}
        }
    }
}

impl<'a> Builder<'a> {
    fn gather(&mut self, annotations: &Annotations, layers: &[ListId]) -> Fallible<Contents<'a>> {
        let mut contents = Contents::default();
        for &layer in layers {
            let mut scope = CopyScope::default();
            for (annotation, transform) in annotations.walk(Some(layer)) {
                self.steps += 1;
                self.follow(annotation, transform, &mut scope);
                self.add(annotation, transform.flips, &mut scope, &mut contents)?;
            }
            if self.steps > MAX_STEPS {
                let message = format!("programming the layout's PEs takes more than {MAX_STEPS} steps");
                return Err(error_at(Code::Limit, &self.context.layout.name.span, message));
            }
        }
        Ok(contents)
    }

    /// Notes where the region that an operation was applied to lies in the finished layout.
    fn follow(&self, annotation: Annotation, transform: Transform, scope: &mut CopyScope<'a>) {
        let (Annotation::Op(op) | Annotation::Copy { op, .. }) = annotation else { return };
        let regions = self.context.layout.regions[op].op.operands();
        for area in regions.into_iter().filter_map(|region| self.context.geometry.area(region)) {
            let [start, end] = [area.start, area.end].map(|corner| transform.apply(corner));
            (scope.corner, scope.flips) = ([0, 1].map(|axis| start[axis].min(end[axis])), transform.flips);
        }
    }

    fn add(
        &mut self,
        annotation: Annotation,
        flips: Flips,
        indices: &mut CopyScope<'a>,
        contents: &mut Contents<'a>,
    ) -> Fallible {
        let Context { layout, numbers, allocation, .. } = *self.context;
        let node = match annotation {
            Annotation::Op(op)
            | Annotation::Paint { op, .. }
            | Annotation::Copy { op, .. }
            | Annotation::Hop { op, .. } => &layout.regions[op],
            Annotation::Completes { color, half } => {
                contents.completed.push((color, half));
                return Ok(());
            }
            Annotation::Connected { op, color, position } => {
                let route = Route { positions: vec![position], ..Route::default() };
                contents.connected.push(PaintedRoute { color, route, span: layout.regions[op].span.clone() });
                return Ok(());
            }
            Annotation::Socket { op, side, color } => {
                contents.sockets.push((side.terminal(layout, op).socket(), color));
                return Ok(());
            }
            Annotation::Flip(_) | Annotation::Shift(_) => return Ok(()),
        };
        let mut paint =
            |id, route| contents.routes.push(Painted { id, color: allocation.color(id), route, node });
        match (annotation, &node.op) {
            (Annotation::Paint { edges, .. }, RegionOp::Paint { color, rule, .. }) => {
                paint(*color, routes::apply(rule, edges, flips))
            }
            (Annotation::Hop { color, position, .. }, _) => {
                paint(color, Route { positions: vec![position], ..Route::default() })
            }
            (Annotation::Copy { indices: [i, j], .. }, RegionOp::ArrayPlace { x, y, values, .. }) => {
                indices.ranges.extend(x.map(|x| (x, i)).into_iter().chain([(*y, j)]));
                let given = values.iter().map(|(name, value)| Ok((name, numbers.in_copy(*value, indices)?)));
                let given: Vec<_> = given.collect::<Fallible<_>>()?;
                indices.names.extend(given);
            }
            (Annotation::Op(op), RegionOp::Code { kernel, bindings, .. }) => {
                let code = (kernel, bindings.as_slice());
                let image = self.images.request(self.context, node, code, &contents.sockets, indices)?;
                contents.codes.push((image, op));
            }
            (_, RegionOp::Mp { bank, .. }) => contents.banks.push((allocation.bank(*bank), node)),
            (_, RegionOp::Name { name, .. }) => {
                let new = || self.regions.push(Region { name: name.clone() });
                contents.regions.push(*self.region_ids.entry(&name.text).or_insert_with(new));
            }
            _ => {}
        }
        Ok(())
    }

    /// Removes repeated annotations, and reports those that contradict each other.
    fn reconcile(&self, contents: &mut Contents<'a>) -> Vec<Diagnostic> {
        let mut conflicts = Vec::new();
        let mut painted = std::mem::take(&mut contents.routes);
        painted.retain(|Painted { color, route, .. }| {
            let completes =
                |&(id, half)| self.context.allocation.color(id) == *color && route.positions == [half];
            !contents.completed.iter().any(completes)
        });
        contents.routes = routes::merge(self.context, painted, &mut conflicts);

        contents.banks.sort_by_key(|&(bank, _)| bank);
        contents.banks.dedup_by_key(|&mut (bank, _)| bank);
        for &(bank, mp) in &contents.banks {
            conflicts.extend(routes::check_bank(self.context, bank, mp, &contents.routes));
        }
        contents.regions.sort_unstable();
        contents.regions.dedup();

        let nodes = &self.context.layout.regions;
        contents.codes.sort_by_key(|&(_, node)| nodes[node].span.start);
        if let Some(&(image, first)) = contents.codes.first()
            && let Some(&(other, later)) = contents.codes.iter().find(|&&(other, _)| other != image)
        {
            let message = match (self.images.kernel(image), self.images.kernel(other)) {
                (one, other) if one == other => format!("`{one}` is placed twice, with different bindings,"),
                (one, other) => format!("both `{one}` and `{other}` are placed"),
            };
            let error =
                Diagnostic::error(Code::CodeConflict, message).at(&nodes[later], "").at(&nodes[first], "");
            conflicts.push(error.help(
                "a PE runs one kernel; `union` overlays regions, while `hstack` sets them side by side",
            ));
        }
        conflicts
    }
}

impl Contents<'_> {
    fn class(&self, layout: &Layout) -> TileClass {
        let code = |&(image, node)| PlacedCode { image, node, span: layout.regions[node].span.clone() };
        let route = |painted: &Painted<'_>| PaintedRoute {
            color: painted.color,
            route: painted.route.clone(),
            span: painted.node.span.clone(),
        };
        let mut routes: Vec<_> =
            self.routes.iter().map(route).chain(self.connected.iter().cloned()).collect();
        routes.sort_by_key(|painted| painted.color);
        TileClass {
            code: self.codes.first().map(code),
            routes,
            banks: self.banks.iter().map(|&(bank, node)| (bank, node.span.clone())).collect(),
            regions: self.regions.clone(),
        }
    }
}
