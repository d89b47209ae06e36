//! What has been done to a piece of a region, as lists that share their tails.

use std::collections::HashMap;

use tungsten_ir::fabric::{Ports, Position};
use tungsten_ir::layout::{Axis, ColorId, RegionId};
use tungsten_ir::{Table, id};

use super::shapes::Vector;

id! {
    /// A list of [`Mark`]s, the latest first.
    pub(super) MarksId;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    /// A `code`, `name`, `mp` or `terminal`.
    Op(RegionId),
    /// A `paint`, with those edges of its region that the PEs are on and that its rule trims.
    Paint { op: RegionId, edges: Ports },
    /// Mirrors the earlier marks.
    Flip(Axis),
    /// Moves the earlier marks. Only pieces that need to know where they end up get one.
    Shift(Vector),
    /// Gives the earlier marks the indices of one copy of an `arrayplace`.
    Copy { op: RegionId, indices: Vector },
    /// One hop of a `transport`.
    Hop { op: RegionId, color: ColorId, position: Position },
    /// Takes the place of the `[C>]` or `[>C]` that `color` has at an end of a `transport`.
    Completes { color: ColorId, half: Position },
}

/// For each [`Axis`], whether it is reversed.
pub(super) type Flips = [bool; 2];

#[derive(Default)]
pub(super) struct Marks {
    lists: Table<MarksId, (Mark, Option<MarksId>)>,
    known: HashMap<(Mark, Option<MarksId>), MarksId>,
}

impl Marks {
    /// `earlier`, and then `mark`.
    pub fn add(&mut self, earlier: Option<MarksId>, mark: Mark) -> Option<MarksId> {
        Some(*self.known.entry((mark, earlier)).or_insert_with(|| self.lists.push((mark, earlier))))
    }

    /// The marks of `list`, the latest first, each with the mirroring that came after it.
    pub fn walk(&self, list: Option<MarksId>) -> impl Iterator<Item = (Mark, Flips)> {
        let ids = std::iter::successors(list, |&id| self.lists[id].1);
        ids.scan([false; 2], |flips, id| {
            let mark = self.lists[id].0;
            if let Mark::Flip(axis) = mark {
                flips[axis as usize] ^= true;
            }
            Some((mark, *flips))
        })
    }

    /// Every mark of these lists, once for each place that it has in them.
    pub fn all(&self, lists: impl Iterator<Item = Option<MarksId>>) -> Vec<Mark> {
        let mut seen: Table<MarksId, bool> = self.lists.ids().map(|_| false).collect();
        let mut marks = Vec::new();
        for mut list in lists {
            while let Some(id) = list.filter(|&id| !seen[id]) {
                seen[id] = true;
                marks.push(self.lists[id].0);
                list = self.lists[id].1;
            }
        }
        marks
    }
}
