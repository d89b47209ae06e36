//! Finds the PEs that each connection joins: those of its region whose kernel has the socket.

use std::collections::HashMap;

use tungsten_ir::fabric::Colors;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Binding, Bound, Name, RegionId, RegionOp};
use tungsten_ir::{Code, Diagnostic, Table, error_at};

use super::Side;
use crate::place::annotations::{Annotation, Annotations, ListId, Transform};
use crate::place::bindings::find_kernel;
use crate::place::class_map::ClassMap;
use crate::place::classes::Context;
use crate::place::geometry::Vector;
use crate::place::{Errors, MAX_STEPS, Placed};
use crate::program::ClassId;

/// One copy of a connected region.
pub(super) struct Connection {
    pub op: RegionId,
    pub transform: Transform,
    /// The PEs of each [`Side`], in the order of the fabric's rows.
    pub ends: [Vec<Vector>; 2],
}

/// What a class of PEs has before any connection is routed.
#[derive(Default)]
pub(super) struct Occupant<'a> {
    kernel: Option<&'a Kernel>,
    pub bindings: &'a [Binding],
    pub colors: Colors,
    /// The connections around it, each with the names that it had been given by then.
    members: Vec<(usize, Vec<&'a str>)>,
}

pub(super) struct Terminals<'a> {
    /// In the order of the source.
    pub connections: Vec<Connection>,
    pub occupants: Table<ClassId, Occupant<'a>>,
}

impl<'a> Terminals<'a> {
    pub fn find(context: &Context<'a>, annotations: &Annotations, class_map: &ClassMap) -> Placed<Self> {
        let mut this = Self { connections: Vec::new(), occupants: Table::default() };
        let (mut known, mut steps) = (HashMap::new(), 0);
        for lists in class_map.classes.values() {
            let mut occupant = Occupant::default();
            for &list in lists {
                steps += this.read(context, annotations, list, &mut known, &mut occupant);
            }
            if steps > MAX_STEPS {
                let message = format!("connecting the layout's PEs takes more than {MAX_STEPS} steps");
                return Err(error_at(Code::Limit, &context.layout.name.span, message).into());
            }
            this.occupants.push(occupant);
        }

        let sides: Table<ClassId, _> = this.occupants.values().map(|it| this.sides(context, it)).collect();
        for (at, &class) in class_map.bounds.coords().zip(&class_map.tiles) {
            for &(connection, side) in &sides[class] {
                this.connections[connection].ends[side as usize].push([at.x.into(), at.y.into()]);
            }
        }
        let mut errors = Errors::default();
        for (index, connection) in this.connections.iter().enumerate() {
            for side in Side::BOTH.into_iter().filter(|&side| connection.ends[side as usize].is_empty()) {
                errors.report(this.unknown(context, index, side));
            }
        }
        this.connections.sort_by_key(|connection| connection.op);
        errors.or(this)
    }

    /// Adds one list to what is known of its class, and returns the steps that this took.
    fn read(
        &mut self,
        context: &Context<'a>,
        annotations: &Annotations,
        list: ListId,
        known: &mut HashMap<(RegionId, Transform), usize>,
        occupant: &mut Occupant<'a>,
    ) -> usize {
        let (first, mut steps) = (occupant.members.len(), 0);
        for (annotation, transform) in annotations.walk(Some(list)) {
            steps += 1;
            let mut occupy =
                |color| context.allocation.occupied_by(color).for_each(|it| occupant.colors.insert(it));
            let op = match annotation {
                Annotation::Op(op) | Annotation::Paint { op, .. } => op,
                Annotation::Hop { color, .. } => {
                    occupy(color);
                    continue;
                }
                _ => continue,
            };
            match &context.layout.regions[op].op {
                RegionOp::Paint { color, .. } => occupy(*color),
                RegionOp::Code { kernel, bindings, .. } => {
                    for binding in bindings {
                        if let Bound::Color(color) = binding.value {
                            occupy(color);
                        }
                    }
                    (occupant.kernel, occupant.bindings) =
                        (find_kernel(kernel, context.kernels).ok(), bindings);
                }
                // The list runs from the latest operation back, so the connections so far came after this name.
                RegionOp::Name { name, .. } => {
                    steps += occupant.members.len() - first;
                    occupant.members[first..].iter_mut().for_each(|(_, names)| names.push(&name.text));
                }
                RegionOp::Connect { .. } => {
                    let index = *known.entry((op, transform)).or_insert_with(|| {
                        self.connections.push(Connection { op, transform, ends: Default::default() });
                        self.connections.len() - 1
                    });
                    occupant.members.push((index, Vec::new()));
                }
                _ => {}
            }
        }
        steps
    }

    /// The connections of which the PEs of a class are senders or receivers.
    fn sides(&self, context: &Context<'_>, occupant: &Occupant<'_>) -> Vec<(usize, Side)> {
        let mut sides = Vec::new();
        for (index, names) in &occupant.members {
            for side in Side::BOTH {
                let terminal = side.terminal(context.layout, self.connections[*index].op);
                if terminal.region().is_none_or(|region| names.contains(&region))
                    && occupant.sockets().any(|socket| socket == terminal.socket_name())
                    && !sides.contains(&(*index, side))
                {
                    sides.push((*index, side));
                }
            }
        }
        sides
    }

    fn unknown(&self, context: &Context<'_>, connection: usize, side: Side) -> Diagnostic {
        let op = self.connections[connection].op;
        let terminal = side.terminal(context.layout, op);
        let mut choices = Vec::new();
        for occupant in self.occupants.values() {
            for (_, names) in occupant.members.iter().filter(|(index, _)| *index == connection) {
                choices.extend(occupant.sockets().map(str::to_owned));
                choices.extend(
                    names.iter().flat_map(|name| occupant.sockets().map(move |it| format!("{name}.{it}"))),
                );
            }
        }
        let Name { text, span } = terminal.0;
        let help = "`'tx` is the socket `tx` of every kernel in the region, and `'a.tx` of those in its part named `a`";
        let error = error_at(Code::UnknownName, span, format!("this region has no socket called `{text}`"));
        error.at(&context.layout.regions[op], "").help(help).suggest(text, choices.iter().map(String::as_str))
    }
}

impl Occupant<'_> {
    fn sockets(&self) -> impl Iterator<Item = &str> {
        let sockets = self.kernel.into_iter().flat_map(|kernel| kernel.sockets.values());
        sockets.filter(|socket| !socket.is_argument).map(|socket| socket.name.text.as_str())
    }
}
