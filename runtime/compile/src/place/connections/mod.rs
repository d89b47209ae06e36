//! Routes each `connect`, once the layout is whole and its own colors have their numbers.
//!
//! `terminals` finds the PEs at the two ends, `paths` joins them in dimension order, and `routers` gives each
//! path the first color that is free in all its routers. A router has one route for each color, so paths
//! can share a color unless they meet in a router.

mod paths;
mod routers;
mod terminals;

use tungsten_ir::Diagnostic;
use tungsten_ir::layout::{Layout, Name, RegionId, RegionOp};

use self::routers::Routers;
use self::terminals::Terminals;
use super::annotations::{Annotations, ListId};
use super::class_map::ClassMap;
use super::classes::Context;
use super::{Errors, Placed};

/// One of the two ends of a connection.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Sender,
    Receiver,
}

/// `'socket`, or `'region.socket`.
#[derive(Clone, Copy)]
pub(super) struct Terminal<'a>(&'a Name);

impl Side {
    const BOTH: [Side; 2] = [Side::Sender, Side::Receiver];

    /// This end of the `connect` at `op`.
    pub fn terminal(self, layout: &Layout, op: RegionId) -> Terminal<'_> {
        match (&layout.regions[op].op, self) {
            (RegionOp::Connect { sender, .. }, Side::Sender) => Terminal(sender),
            (RegionOp::Connect { receiver, .. }, Side::Receiver) => Terminal(receiver),
            _ => unreachable!("only a `connect` has sides"),
        }
    }
}

impl<'a> Terminal<'a> {
    fn region(self) -> Option<&'a str> {
        self.0.text.rsplit_once('.').map(|(region, _)| region)
    }

    fn socket_name(self) -> &'a str {
        self.0.text.rsplit_once('.').map_or(&self.0.text, |(_, socket)| socket)
    }

    pub fn socket(self) -> Name {
        Name { text: self.socket_name().to_owned(), span: self.0.span.clone() }
    }
}

/// The routes and sockets that connections add to each PE, row by row. It is empty if there is no connection.
pub(super) fn route(
    context: &Context<'_>,
    annotations: &mut Annotations,
    class_map: &ClassMap,
) -> Placed<Vec<Option<ListId>>> {
    if !context.layout.regions.values().any(|node| matches!(node.op, RegionOp::Connect { .. })) {
        return Ok(Vec::new());
    }
    let terminals = Terminals::find(context, annotations, class_map)?;
    let mut routers = Routers::new(context, annotations, class_map, &terminals);
    let mut errors = Errors::default();
    let mut report = |op, error: Diagnostic| {
        errors.report(if error.labels.is_empty() {
            error.at(&context.layout.regions[op], "")
        } else {
            error
        });
    };
    let mut preferences = Vec::new();
    for connection in &terminals.connections {
        let bundles = paths::bundles(context, connection);
        match bundles.and_then(|bundles| routers.allocate(connection, bundles)) {
            Ok(preference) => preferences.push((connection, preference)),
            Err(error) => report(connection.op, error),
        }
    }
    // This comes last, since a second connection may reach a socket that the first leaves without a partner.
    for (connection, preference) in preferences {
        routers.bind_unmatched(connection, &preference).unwrap_or_else(|error| report(connection.op, error));
    }
    errors.or(routers.into_lists())
}
