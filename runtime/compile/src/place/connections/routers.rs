//! The colors in use in each router, and the first-fit allocation of paths to the rest.

use std::collections::BTreeMap;

use tungsten_ir::diagnostic::count;
use tungsten_ir::fabric::{Color, Colors, Port, Position};
use tungsten_ir::layout::RegionId;
use tungsten_ir::{Code, Diagnostic, error_at};

use super::Side;
use super::paths::{self, Bundle, Bundles, Hop};
use super::terminals::{Connection, Terminals};
use crate::place::Fallible;
use crate::place::annotations::{Annotation, Annotations, ListId};
use crate::place::class_map::ClassMap;
use crate::place::classes::Context;
use crate::place::geometry::Vector;

/// The color that a connection by offset gave to each [`paths::diagonal`].
pub(super) type Preference = BTreeMap<i64, Color>;

pub(super) struct Routers<'a> {
    context: &'a Context<'a>,
    annotations: &'a mut Annotations,
    class_map: &'a ClassMap,
    terminals: &'a Terminals<'a>,
    candidates: Vec<Color>,
    /// For each PE, the colors that it has, and what connections have added to it.
    used: Vec<Colors>,
    lists: Vec<Option<ListId>>,
}

impl<'a> Routers<'a> {
    pub fn new(
        context: &'a Context<'a>,
        annotations: &'a mut Annotations,
        class_map: &'a ClassMap,
        terminals: &'a Terminals<'a>,
    ) -> Self {
        let used: Vec<_> = class_map.tiles.iter().map(|&class| terminals.occupants[class].colors).collect();
        let (candidates, lists) = (context.allocation.shareable(), vec![None; used.len()]);
        Self { context, annotations, class_map, terminals, candidates, used, lists }
    }

    pub fn into_lists(self) -> Vec<Option<ListId>> {
        self.lists
    }

    /// Gives all paths of a bundle one color if it can. That keeps the kinds of PE few, and with them the
    /// number of times that a kernel is lowered.
    pub fn allocate(&mut self, connection: &Connection, bundles: Bundles<'_>) -> Fallible<Preference> {
        let (op, offset) = (connection.op, paths::offset(self.context, connection)?);
        let mut preference = Preference::new();
        for bundle in bundles {
            let common = self.first_fit(&bundle, &bundle.senders);
            if let (Some([color, _]), Some(offset)) = (common, offset) {
                preference.insert(paths::diagonal(bundle.senders[0], offset), color);
            }
            for &sender in &bundle.senders {
                let colors = common.or_else(|| self.first_fit(&bundle, &[sender]));
                let colors = colors.ok_or_else(|| self.exhausted(op, sender, &bundle.hops))?;
                self.lay(op, &bundle, sender, colors)?;
            }
        }
        Ok(preference)
    }

    /// The colors of a path before its corner and from there on. Changing to the partner there lets the rows
    /// and the columns of a connection cross, so that it needs only two colors.
    fn first_fit(&self, bundle: &Bundle, senders: &[Vector]) -> Option<[Color; 2]> {
        let legs: [&[Hop]; 2] = bundle.hops.split_at(bundle.corner.unwrap_or(0)).into();
        let used = legs.map(|hops| {
            let routers =
                senders.iter().flat_map(|&sender| hops.iter().map(move |hop| self.index(sender, hop.offset)));
            Colors(routers.fold(0, |used, router| used | self.used[router].0))
        });
        let choices = self.candidates.iter().flat_map(|&color| {
            let swaps = bundle.corner.is_some() && self.candidates.contains(&color.partner());
            swaps.then_some([color, color.partner()]).into_iter().chain([[color; 2]])
        });
        choices.into_iter().find(|&[first, second]| !used[0].contains(first) && !used[1].contains(second))
    }

    fn lay(&mut self, op: RegionId, bundle: &Bundle, sender: Vector, colors: [Color; 2]) -> Fallible {
        let corner = bundle.corner.unwrap_or(0);
        for (number, &Hop { offset, input, outputs }) in bundle.hops.iter().enumerate() {
            let (router, color) = (self.index(sender, offset), colors[usize::from(number >= corner)]);
            let position =
                Position { input: Some(input), swaps: number == corner && colors[0] != colors[1], outputs };
            self.add(router, color, Annotation::Connected { op, color, position });
            for (side, is_end) in
                Side::BOTH.into_iter().zip([input == Port::Core, outputs.contains(Port::Core)])
            {
                if is_end {
                    self.check_unbound(router, op, side, color)?;
                    self.add(router, color, Annotation::Socket { op, side, color });
                }
            }
        }
        Ok(())
    }

    /// Gives a color without a route to each socket whose partner would lie outside the region. The PE then
    /// runs the same kernel as the others, and a transfer on that socket is reported like any that leads nowhere.
    pub fn bind_unmatched(&mut self, connection: &Connection, preference: &Preference) -> Fallible {
        let Some(offset) = paths::offset(self.context, connection)? else { return Ok(()) };
        for (side, back) in Side::BOTH.into_iter().zip([[0, 0], offset]) {
            let op = connection.op;
            for &at in &connection.ends[side as usize] {
                let router = self.index(at, [0, 0]);
                if self.binding(router, side.terminal(self.context.layout, op).socket_name()).is_some() {
                    continue;
                }
                let preferred = preference.get(&paths::diagonal([at[0] - back[0], at[1] - back[1]], offset));
                let mut choices = preferred.into_iter().chain(&self.candidates);
                let color = choices.find(|&&it| !self.used[router].contains(it));
                let here = Hop { offset: [0, 0], input: Port::Core, outputs: Default::default() };
                let color = *color.ok_or_else(|| self.exhausted(op, at, &[here]))?;
                self.add(router, color, Annotation::Socket { op, side, color });
            }
        }
        Ok(())
    }

    fn index(&self, from: Vector, offset: Vector) -> usize {
        let bounds = self.class_map.bounds;
        let origin = [bounds.origin.x, bounds.origin.y].map(i64::from);
        let [x, y] = [0, 1].map(|axis| from[axis] + offset[axis] - origin[axis]);
        (y * i64::from(bounds.width) + x) as usize
    }

    fn add(&mut self, router: usize, color: Color, annotation: Annotation) {
        self.used[router].insert(color);
        self.lists[router] = self.annotations.add(self.lists[router], annotation);
    }

    /// What has bound a PE's socket, and the color if that was a connection.
    fn binding(&self, router: usize, socket: &str) -> Option<(&'a tungsten_ir::Span, Option<Color>)> {
        let connected = self.annotations.walk(self.lists[router]).find_map(|(annotation, _)| {
            let Annotation::Socket { op, side, color } = annotation else { return None };
            let terminal = side.terminal(self.context.layout, op);
            (terminal.socket_name() == socket).then_some((&terminal.0.span, Some(color)))
        });
        let written = self.terminals.occupants[self.class_map.tiles[router]].bindings;
        connected.or_else(|| written.iter().find(|it| it.name.text == socket).map(|it| (&it.name.span, None)))
    }

    fn check_unbound(&self, router: usize, op: RegionId, side: Side, color: Color) -> Fallible {
        let terminal = side.terminal(self.context.layout, op);
        match self.binding(router, terminal.socket_name()) {
            Some((earlier, known)) if known != Some(color) => {
                let (socket, pe) = (terminal.socket_name(), self.name(router));
                let message = format!("the socket `{socket}` is bound twice on {pe}");
                Err(error_at(Code::UnknownBinding, &terminal.0.span, message)
                    .label(earlier, "first here")
                    .help("a socket has one color, so each end of a connection needs a socket of its own"))
            }
            _ => Ok(()),
        }
    }

    fn name(&self, router: usize) -> String {
        format!("PE {}", self.class_map.bounds.coords().nth(router).unwrap_or_default())
    }

    /// Says which connections hold the colors along a path.
    fn exhausted(&self, op: RegionId, sender: Vector, hops: &[Hop]) -> Diagnostic {
        let routers: Vec<usize> = hops.iter().map(|hop| self.index(sender, hop.offset)).collect();
        let (mut holders, mut connected) = (BTreeMap::from([(op, Colors::NONE)]), Colors::NONE);
        for (annotation, _) in routers.iter().flat_map(|&router| self.annotations.walk(self.lists[router])) {
            if let Annotation::Connected { op, color, .. } | Annotation::Socket { op, color, .. } = annotation
            {
                holders.entry(op).or_default().insert(color);
                connected.insert(color);
            }
        }
        let colors = |colors: Colors| count(colors.iter().count() as u64, "color");
        let nodes = &self.context.layout.regions;
        let own = holders.remove(&op).filter(|own| *own != Colors::NONE);
        let message = format!("no color is left for the connection from {}", self.name(routers[0]));
        let error = Diagnostic::error(Code::ColorExhausted, message).at(
            &nodes[op],
            own.map_or(String::new(), |own| format!("its other paths take {} on the way", colors(own))),
        );
        let error = holders.into_iter().fold(error, |error, (other, held)| {
            error.at(&nodes[other], format!("this takes {} on the way", colors(held)))
        });
        let others: Colors = Color::all().filter(|&color| !connected.contains(color)).collect();
        let error = match others {
            Colors::NONE => error,
            _ => error.note(format!("painted routes, fixed colors and banks take {}", colors(others))),
        };
        error.help(
            "paths that meet in a router need different colors, so an offset of n steps takes n + 1; \
             relay over shorter offsets, or use `shift` or messages from the standard library",
        )
    }
}
