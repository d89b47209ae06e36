//! Groups PEs into classes. Two PEs are in one class if the lattices that cover them have equal annotations.

use std::collections::HashMap;

use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic, Id, Table};

use super::annotations::ListId;
use super::lattices::{Lattice, Lattices};
use super::{Fallible, MAX_CLASSES, MAX_COVERED};
use crate::program::{Bounds, ClassId};

pub(super) struct ClassMap {
    pub bounds: Bounds,
    /// The class of each PE, row by row.
    pub tiles: Vec<ClassId>,
    /// The annotations of the lattices that cover each class.
    pub classes: Table<ClassId, Vec<ListId>>,
}

impl ClassMap {
    pub fn cover(lattices: &Lattices, bounds: Bounds) -> Fallible<Self> {
        if lattices.all.iter().map(Lattice::count).sum::<u64>() > MAX_COVERED {
            let message = format!("the layout's regions cover PEs more than {MAX_COVERED} times in all");
            return Err(Diagnostic::error(Code::Limit, message));
        }

        // Each lattice pushes its list on the stack of every PE that it covers. Stacks are interned as pairs of
        // a top and a rest, so a PE holds one ID. Neighbours mostly hold the same one, which `last` exploits.
        let mut stacks: Table<ClassId, Option<(ListId, ClassId)>> = Table::default();
        let mut tiles = vec![stacks.push(None); bounds.area()];
        let mut known = HashMap::new();
        let [left, top, width] = [bounds.origin.x, bounds.origin.y, bounds.width].map(i64::from);
        for &Lattice { axes: [columns, rows], annotations, .. } in &lattices.all {
            let Some(annotations) = annotations else { continue };
            let mut last = None;
            for row in rows.ranges().flatten().map(|y| (y - top) * width - left) {
                for run in columns.ranges() {
                    for tile in &mut tiles[(row + run.start) as usize..(row + run.end) as usize] {
                        let below = *tile;
                        *tile = match last {
                            Some((before, after)) if before == below => after,
                            _ => *known
                                .entry((annotations, below))
                                .or_insert_with(|| stacks.push(Some((annotations, below)))),
                        };
                        last = Some((below, *tile));
                    }
                }
            }
            if stacks.len() > 16 * MAX_CLASSES {
                return Err(too_varied());
            }
        }

        // Number the stacks that remain in use.
        let mut classes: Table<ClassId, Vec<ListId>> = Table::default();
        let mut numbered = vec![None; stacks.len()];
        for tile in &mut tiles {
            *tile = *numbered[tile.index()].get_or_insert_with(|| {
                let layers = std::iter::successors(stacks[*tile], |&(_, below)| stacks[below]);
                let mut layers: Vec<ListId> = layers.map(|(annotations, _)| annotations).collect();
                layers.sort_unstable();
                layers.dedup();
                classes.push(layers)
            });
            if classes.len() > MAX_CLASSES {
                return Err(too_varied());
            }
        }
        Ok(Self { bounds, tiles, classes })
    }

    /// Splits the classes by a further list for each PE, which comes first in its class. `extra` may be empty.
    pub fn refine(&mut self, extra: &[Option<ListId>]) -> Fallible {
        if extra.is_empty() {
            return Ok(());
        }
        let (old, mut known) = (std::mem::take(&mut self.classes), HashMap::new());
        for (tile, &list) in self.tiles.iter_mut().zip(extra) {
            let lists = list.iter().chain(&old[*tile]).copied();
            *tile = *known.entry((*tile, list)).or_insert_with(|| self.classes.push(lists.collect()));
            if self.classes.len() > MAX_CLASSES {
                return Err(too_varied());
            }
        }
        Ok(())
    }

    /// Names the PEs of `classes`, which are in order: `PE (1, 2)`, or `6 PEs from (1, 1) to (3, 2)`.
    pub fn describe(&self, classes: &[ClassId]) -> String {
        let members =
            self.bounds.coords().zip(&self.tiles).filter(|(_, class)| classes.binary_search(class).is_ok());
        let (mut count, mut low, mut high) = (0, Coord::new(u16::MAX, u16::MAX), Coord::default());
        for (at, _) in members {
            count += 1;
            low = Coord::new(low.x.min(at.x), low.y.min(at.y));
            high = Coord::new(high.x.max(at.x), high.y.max(at.y));
        }
        if count == 1 { format!("PE {low}") } else { format!("{count} PEs from {low} to {high}") }
    }
}

fn too_varied() -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("the layout has more than {MAX_CLASSES} kinds of PE"))
}
