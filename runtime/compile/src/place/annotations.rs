//! The operations that have been applied to a set of PEs, as interned lists that share their tails.
//!
//! Equal lists have equal IDs, so comparing IDs tells whether two PEs are programmed alike.

use std::collections::HashMap;

use tungsten_ir::fabric::{Color, Ports, Position};
use tungsten_ir::layout::{Axis, ColorId, RegionId};
use tungsten_ir::{Table, id};

use super::connections::Side;
use super::geometry::Vector;

id! {
    /// A list of [`Annotation`]s, the latest first.
    pub(super) ListId;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Annotation {
    /// A `code`, `name`, `mp` or `terminal`.
    Op(RegionId),
    /// A `paint`, with those edges of its region that the PEs are on and that its rule trims.
    Paint { op: RegionId, edges: Ports },
    /// Mirrors the earlier annotations.
    Flip(Axis),
    /// Moves the earlier annotations. Only lattices that need to know where they end up get one.
    Shift(Vector),
    /// Gives the earlier annotations the indices of one copy of an `arrayplace`.
    Copy { op: RegionId, indices: Vector },
    /// One hop of a `transport`.
    Hop { op: RegionId, color: ColorId, position: Position },
    /// Takes the place of the `[C>]` or `[>C]` that `color` has at an end of a `transport`.
    Completes { color: ColorId, half: Position },
    /// One router on a path of a `connect`.
    Connected { op: RegionId, color: Color, position: Position },
    /// Binds one of the two sockets of a `connect`.
    Socket { op: RegionId, side: Side, color: Color },
}

/// For each [`Axis`], whether it is reversed.
pub(super) type Flips = [bool; 2];

/// Where the coordinates that an operation saw end up in the finished layout.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Transform {
    pub flips: Flips,
    /// The image of the origin. It is known only for lattices that record their moves.
    pub origin: Vector,
}

impl Transform {
    /// The image of a corner between PEs.
    pub fn apply(self, corner: Vector) -> Vector {
        let [x, y] = self.turn(corner);
        [self.origin[0] + x, self.origin[1] + y]
    }

    /// The image of an offset.
    pub fn turn(self, offset: Vector) -> Vector {
        [0, 1].map(|axis| if self.flips[axis] { -offset[axis] } else { offset[axis] })
    }
}

#[derive(Default)]
pub(super) struct Annotations {
    lists: Table<ListId, (Annotation, Option<ListId>)>,
    known: HashMap<(Annotation, Option<ListId>), ListId>,
}

impl Annotations {
    /// `earlier`, and then `annotation`.
    pub fn add(&mut self, earlier: Option<ListId>, annotation: Annotation) -> Option<ListId> {
        let list = (annotation, earlier);
        Some(*self.known.entry(list).or_insert_with(|| self.lists.push(list)))
    }

    /// The annotations of `list`, the latest first, each with the moves and flips that came after it.
    pub fn walk(&self, list: Option<ListId>) -> impl Iterator<Item = (Annotation, Transform)> {
        let ids = std::iter::successors(list, |&id| self.lists[id].1);
        ids.scan(Transform::default(), |transform, id| {
            let annotation = self.lists[id].0;
            match annotation {
                Annotation::Flip(axis) => transform.flips[axis as usize] ^= true,
                Annotation::Shift(by) => transform.origin = transform.apply(by),
                _ => {}
            }
            Some((annotation, *transform))
        })
    }

    /// Every annotation of these lists, once for each place that it has in them.
    pub fn all(&self, lists: impl Iterator<Item = Option<ListId>>) -> Vec<Annotation> {
        let mut seen: Table<ListId, bool> = self.lists.ids().map(|_| false).collect();
        let mut annotations = Vec::new();
        for mut list in lists {
            while let Some(id) = list.filter(|&id| !seen[id]) {
                seen[id] = true;
                annotations.push(self.lists[id].0);
                list = self.lists[id].1;
            }
        }
        annotations
    }
}
