//! The parts of globals that are certainly written by some point in the code.

use std::collections::BTreeMap;

use tungsten_ir::kernel::VarId;

use super::extent::{Extent, Loop};

/// The most separate parts that are remembered of one variable.
const MOST_PARTS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Written(BTreeMap<VarId, Vec<Extent>>);

impl Written {
    pub fn covers(&self, var: VarId, extent: &Extent) -> bool {
        self.0.get(&var).is_some_and(|parts| parts.iter().any(|part| part.covers(extent)))
    }

    pub fn add(&mut self, var: VarId, extent: Extent) {
        let mut extent = extent.simplified();
        if self.covers(var, &extent) {
            return;
        }
        let parts = self.0.entry(var).or_default();
        while let Some((position, both)) =
            parts.iter().enumerate().find_map(|(at, part)| Some((at, part.joined(&extent)?)))
        {
            parts.swap_remove(position);
            extent = both;
        }
        parts.retain(|part| !extent.covers(part));
        if parts.len() < MOST_PARTS {
            parts.push(extent);
        }
    }

    fn parts(self) -> impl Iterator<Item = (VarId, Extent)> {
        self.0.into_iter().flat_map(|(var, parts)| parts.into_iter().map(move |part| (var, part)))
    }

    /// Adds what `other` has.
    pub fn unite(&mut self, other: Written) {
        other.parts().for_each(|(var, part)| self.add(var, part));
    }

    /// What both have.
    pub fn common(self, other: Written) -> Written {
        let mut both = Written::default();
        for (ours, theirs) in [(self.clone(), &other), (other.clone(), &self)] {
            ours.parts()
                .filter(|(var, part)| theirs.covers(*var, part))
                .for_each(|(var, part)| both.add(var, part));
        }
        both
    }

    /// What all the rounds of a loop write, if one round writes this.
    pub fn swept(self, over: &Loop) -> Written {
        let mut all = Written::default();
        let runs = over.end.clone().plus(-1, &over.start).as_literal().is_some_and(|rounds| rounds > 0);
        for (var, mut part) in self.parts() {
            if part.sweep(over) || runs {
                all.add(var, part);
            }
        }
        all
    }
}

/// What is written so far, with a layer for each construct that is open, which may not count after it.
#[derive(Default)]
pub(super) struct Layers {
    outer: Vec<Written>,
    pub top: Written,
}

impl Layers {
    pub fn covers(&self, var: VarId, extent: &Extent) -> bool {
        self.outer.iter().chain([&self.top]).any(|layer| layer.covers(var, extent))
    }

    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.top));
    }

    pub fn close(&mut self) -> Written {
        std::mem::replace(&mut self.top, self.outer.pop().unwrap_or_default())
    }

    /// The number of layers under the top one.
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    /// All that was written since the layer at `depth` was opened.
    pub fn since(&self, depth: usize) -> Written {
        let mut all = self.top.clone();
        self.outer.iter().skip(depth).for_each(|layer| all.unite(layer.clone()));
        all
    }
}
