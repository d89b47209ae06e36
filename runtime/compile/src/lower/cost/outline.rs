//! The outline of a kernel's code: its loops and calls, and where each scalar is live.
//!
//! Whether a loop is a hardware loop, whether a call is inlined and which variables are spilled all depend
//! on code that comes later. The first pass records the outline, [`Allocation`](super::Allocation) decides
//! from it, and the second pass reads the decisions. Both passes meet the same regions and live ranges in
//! the same order, so an ID names the same thing in each.

use tungsten_ir::{Table, id};

id! {
    /// A [`Region`].
    pub RegionId;
    /// A [`LiveRange`].
    pub LiveRangeId;
}

/// The most statements in a function that is inlined without being declared `inline`.
const INLINE_LIMIT: u32 = 16;

/// A point in the code. Later code has greater positions.
type Position = u32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RegionKind {
    #[default]
    Loop,
    /// One call of a function that is not declared `inline`.
    Call,
}

/// The body of a loop, or of a function at one of its calls.
#[derive(Default)]
pub struct Region {
    pub kind: RegionKind,
    pub parent: Option<RegionId>,
    pub start: Position,
    pub end: Position,
    /// Whether it holds a branch, a call that is not inlined, or a change of thread.
    pub branches: bool,
    statements: u32,
    /// The operands whose subscripts follow a loop's counter.
    pub streams: u32,
    /// Those of them that start at a run-time offset.
    pub offsets: u32,
}

impl Region {
    /// Whether it is a call that stays one. Short functions without branches are inlined.
    pub fn is_real_call(&self) -> bool {
        self.kind == RegionKind::Call && (self.branches || self.statements > INLINE_LIMIT)
    }
}

/// The stretch of code over which a local scalar, an argument or a counter needs its registers.
pub struct LiveRange {
    pub words: u32,
    pub is_argument: bool,
    /// The innermost region around its definition.
    pub region: Option<RegionId>,
    pub start: Position,
    last_use: Position,
    /// A loop that uses it but does not define it, and so needs it for all its rounds.
    used_in: Option<RegionId>,
}

#[derive(Default)]
pub struct Outline {
    pub regions: Table<RegionId, Region>,
    pub ranges: Table<LiveRangeId, LiveRange>,
    /// The regions around the present position, outermost first.
    open: Vec<RegionId>,
    position: Position,
}

impl Outline {
    fn advance(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    pub fn enter(&mut self, kind: RegionKind) -> RegionId {
        let (start, parent) = (self.advance(), self.open.last().copied());
        let id = self.regions.push(Region { kind, parent, start, end: start, ..Region::default() });
        self.open.push(id);
        id
    }

    /// Ends `id`, and any region inside it that an error left open.
    pub fn leave(&mut self, id: RegionId) {
        while self.open.pop().is_some_and(|open| open != id) {}
        self.regions[id].end = self.advance();
        let region = &self.regions[id];
        let (branches, statements) = (region.branches || region.is_real_call(), region.statements);
        if let Some(outer) = self.innermost() {
            outer.branches |= branches;
            outer.statements += statements;
        }
    }

    fn innermost(&mut self) -> Option<&mut Region> {
        Some(&mut self.regions[*self.open.last()?])
    }

    pub fn record_statement(&mut self) {
        if let Some(region) = self.innermost() {
            region.statements += 1;
        }
    }

    pub fn record_branch(&mut self) {
        if let Some(region) = self.innermost() {
            region.branches = true;
        }
    }

    pub fn define(&mut self, words: u32, is_argument: bool) -> LiveRangeId {
        let (start, region) = (self.advance(), self.open.last().copied());
        self.ranges.push(LiveRange { words, is_argument, region, start, last_use: start, used_in: None })
    }

    pub fn record_use(&mut self, id: LiveRangeId) {
        let (range, regions) = (&mut self.ranges[id], &self.regions);
        let repeats =
            |&open: &RegionId| regions[open].kind == RegionKind::Loop && regions[open].start > range.start;
        range.used_in = self.open.iter().copied().find(repeats).or(range.used_in);
        range.last_use = self.position;
    }

    /// The last position at which `range` is live.
    pub fn end_of(&self, range: &LiveRange) -> Position {
        range.used_in.map_or(0, |body| self.regions[body].end).max(range.last_use)
    }
}
