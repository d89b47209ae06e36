//! Pairs the ends of a connection, and finds the paths between them.

use std::collections::{BTreeMap, BTreeSet};

use tungsten_ir::fabric::{Port, Ports};
use tungsten_ir::layout::RegionOp;
use tungsten_ir::{Code, Diagnostic};

use super::Side;
use super::terminals::Connection;
use crate::place::classes::Context;
use crate::place::geometry::Vector;
use crate::place::transport::heading;
use crate::place::{Fallible, MAX_COORDINATE};

/// One router of a path.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    /// From the sender.
    pub offset: Vector,
    pub input: Port,
    pub outputs: Ports,
}

/// Paths of one shape that meet in no router, and so can share a color.
pub(super) struct Bundle {
    /// The sender comes first. With one receiver, the others follow in order.
    pub hops: Vec<Hop>,
    pub senders: Vec<Vector>,
    /// The hop at which the path may change to its color's partner.
    pub corner: Option<usize>,
}

/// The bundles are made on demand, since the colors run out long before a hopeless connection ends.
pub(super) type Bundles<'a> = Box<dyn Iterator<Item = Bundle> + 'a>;

pub(super) fn bundles<'a>(context: &Context<'_>, connection: &'a Connection) -> Fallible<Bundles<'a>> {
    match offset(context, connection)? {
        Some(offset) => Ok(translated(connection, offset)),
        None => paired(context, connection),
    }
}

/// The offset of a connection that has one, as it lies in the finished layout.
pub(super) fn offset(context: &Context<'_>, connection: &Connection) -> Fallible<Option<Vector>> {
    let RegionOp::Connect { offset: Some([dx, dy]), .. } = context.layout.regions[connection.op].op else {
        return Ok(None);
    };
    // Offsets are clamped, since one this long already reaches outside any layout.
    let [dx, dy] = [context.numbers.integer(dx)?, context.numbers.integer(dy)?];
    Ok(Some(connection.transform.turn([dx, dy].map(|by| by.clamp(-MAX_COORDINATE, MAX_COORDINATE)))))
}

/// Which bundle the path from `sender` belongs to.
///
/// A path of `n` routers crosses `n` successive diagonals. Two copies of it can meet only if their senders
/// lie on different diagonals that are fewer than `n` apart. So `n` bundles suffice, and a router in the middle
/// of a large region needs that many colors.
pub(super) fn diagonal(sender: Vector, [dx, dy]: Vector) -> i64 {
    (sender[0] * dx.signum() + sender[1] * dy.signum()).rem_euclid(dx.abs() + dy.abs() + 1)
}

fn translated(connection: &Connection, offset: Vector) -> Bundles<'_> {
    let [senders, receivers] = &connection.ends;
    let mut diagonals: BTreeMap<i64, Vec<Vector>> = BTreeMap::new();
    for &sender in senders {
        let wanted = [sender[1] + offset[1], sender[0] + offset[0]];
        if receivers.binary_search_by_key(&wanted, |&[x, y]| [y, x]).is_ok() {
            diagonals.entry(diagonal(sender, offset)).or_default().push(sender);
        }
    }
    let bundle = move |senders| Bundle { hops: tree(&[offset], 0), senders, corner: None };
    Box::new(diagonals.into_values().map(bundle))
}

/// One to one in order, one to all, or each of a column or a row of senders to one row or column.
fn paired<'a>(context: &Context<'_>, connection: &'a Connection) -> Fallible<Bundles<'a>> {
    // PEs count row by row, as they lay before any flip.
    let turn = |at| connection.transform.turn(at);
    let [senders, receivers] = connection.ends.clone().map(|mut ends| {
        ends.sort_by_key(|&at| [turn(at)[1], turn(at)[0]]);
        ends
    });
    let shares = |axis: usize| senders.iter().all(|at| at[axis] == senders[0][axis]);
    let lines = |axis: usize| {
        let mut lines: BTreeMap<i64, Vec<Vector>> = BTreeMap::new();
        receivers.iter().for_each(|&at| lines.entry(turn(at)[axis]).or_default().push(at));
        Some(lines.into_values().collect::<Vec<_>>())
            .filter(|lines| shares(1 - axis) && lines.len() == senders.len())
    };
    let (groups, first_axis) = if senders.len() == receivers.len() {
        // Paths that leave square to a line of senders do not run over each other.
        (receivers.iter().map(|&at| vec![at]).collect(), usize::from(senders.len() > 1 && shares(1)))
    } else if senders.len() == 1 {
        (vec![receivers], 0)
    } else if let Some(found) = [0, 1].into_iter().find_map(|axis| Some((lines(axis)?, axis))) {
        found
    } else {
        let [from, to] = Side::BOTH.map(|side| &side.terminal(context.layout, connection.op).0.span);
        return Err(Diagnostic::error(Code::Geometry, "the two ends of this connection do not match")
            .label(from, format!("{} PEs", senders.len()))
            .label(to, if receivers.len() == 1 { "1 PE".into() } else { format!("{} PEs", receivers.len()) })
            .help("`connect` joins equally many PEs in order, one PE to all, or a column or a row of PEs to as many rows or columns"));
    };
    Ok(Box::new(senders.into_iter().zip(groups).map(move |(sender, receivers)| {
        let offsets: Vec<Vector> =
            receivers.iter().map(|at| [at[0] - sender[0], at[1] - sender[1]]).collect();
        let turns = offsets.len() == 1 && !offsets[0].contains(&0);
        let corner = turns.then(|| offsets[0][first_axis].unsigned_abs() as usize);
        Bundle { hops: tree(&offsets, first_axis), senders: vec![sender], corner }
    })))
}

/// The union of the paths to `receivers`, each of which runs along `first_axis` and then along the other.
fn tree(receivers: &[Vector], first_axis: usize) -> Vec<Hop> {
    let parent = |mut at: Vector| {
        let axis = if at[1 - first_axis] != 0 { 1 - first_axis } else { first_axis };
        at[axis] -= at[axis].signum();
        at
    };
    let (mut outputs, mut reached) = (BTreeMap::<Vector, Ports>::new(), BTreeSet::from([[0, 0]]));
    for &receiver in receivers {
        let (mut at, mut port) = (receiver, Port::Core);
        loop {
            let ports = outputs.entry(at).or_default();
            *ports = ports.with(port);
            if !reached.insert(at) {
                break;
            }
            (at, port) = (parent(at), heading(parent(at), at));
        }
    }
    let hop = |(offset, outputs)| Hop { offset, input: heading(offset, parent(offset)), outputs };
    let mut hops: Vec<Hop> = outputs.into_iter().map(hop).collect();
    hops.sort_by_key(|hop| hop.offset[0].abs() + hop.offset[1].abs());
    hops
}
