//! Lays the pieces over each other, to find the PEs that are covered alike.

use std::collections::HashMap;

use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic, Id, Table};

use super::marks::MarksId;
use super::pieces::{Piece, Pieces};
use super::{MAX_CLASSES, MAX_COVERED};
use crate::program::{Bounds, ClassId};

pub(super) struct Grid {
    pub bounds: Bounds,
    /// The class of each PE, row by row.
    pub tiles: Vec<ClassId>,
    /// The marks of the pieces that cover each class.
    pub classes: Table<ClassId, Vec<MarksId>>,
}

impl Grid {
    pub fn cover(pieces: &Pieces, bounds: Bounds) -> Result<Self, Diagnostic> {
        let limit = |message: String| Diagnostic::error(Code::Limit, message);
        let too_varied = || limit(format!("the layout has more than {MAX_CLASSES} kinds of PE"));
        if pieces.pieces.iter().map(Piece::count).sum::<u64>() > MAX_COVERED {
            return Err(limit(format!(
                "the layout's regions cover PEs more than {MAX_COVERED} times in all"
            )));
        }

        // Until the last step, a PE holds a stack of layers: its top one, and the stack below that.
        let mut stacks: Table<ClassId, Option<(MarksId, ClassId)>> = Table::default();
        let mut tiles = vec![stacks.push(None); bounds.area()];
        let mut known = HashMap::new();
        let [left, top, width] = [bounds.origin.x, bounds.origin.y, bounds.width].map(i64::from);
        for &Piece { runs: [columns, rows], marks, .. } in &pieces.pieces {
            let Some(marks) = marks else { continue };
            let mut last = None;
            for row in rows.ranges().flatten().map(|y| (y - top) * width - left) {
                for run in columns.ranges() {
                    for tile in &mut tiles[(row + run.start) as usize..(row + run.end) as usize] {
                        let below = *tile;
                        *tile = match last {
                            Some((before, after)) if before == below => after,
                            _ => *known
                                .entry((marks, below))
                                .or_insert_with(|| stacks.push(Some((marks, below)))),
                        };
                        last = Some((below, *tile));
                    }
                }
            }
            if stacks.len() > 16 * MAX_CLASSES {
                return Err(too_varied());
            }
        }

        let mut classes: Table<ClassId, Vec<MarksId>> = Table::default();
        let mut numbered = vec![None; stacks.len()];
        for tile in &mut tiles {
            *tile = *numbered[tile.index()].get_or_insert_with(|| {
                let layers = std::iter::successors(stacks[*tile], |&(_, below)| stacks[below]);
                let mut layers: Vec<MarksId> = layers.map(|(marks, _)| marks).collect();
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
