//! The elements of a variable that a place reaches.

use tungsten_ir::kernel::IndexId;

use super::linear::Linear;

/// A loop's counter and its range.
#[derive(Clone)]
pub(super) struct Loop {
    pub index: IndexId,
    pub start: Linear,
    pub end: Linear,
}

/// The part of one dimension or record that is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Member {
        position: usize,
        of_union: bool,
    },
    /// The indices `start..end`, which is not empty, of `len`.
    Indices {
        start: Linear,
        end: Linear,
        len: Linear,
    },
}

impl Reach {
    pub fn element(index: Linear, len: Linear) -> Reach {
        Reach::Indices { end: index.clone().plus(1, &Linear::literal(1)), start: index, len }
    }

    fn is_whole(&self) -> bool {
        matches!(self, Reach::Indices { start, end, len } if start.as_literal() == Some(0) && end.is_at_least(len))
    }

    fn ends(&self) -> Option<(&Linear, &Linear)> {
        if let Reach::Indices { start, end, .. } = self { Some((start, end)) } else { None }
    }

    fn covers(&self, other: &Reach) -> bool {
        let within = |((start, end), (first, last)): ((&Linear, &Linear), (&Linear, &Linear))| {
            first.is_at_least(start) && end.is_at_least(last)
        };
        self == other || self.is_whole() || self.ends().zip(other.ends()).is_some_and(within)
    }

    fn must_meet(&self, other: &Reach) -> bool {
        let Some((a, b)) = self.ends().zip(other.ends()) else { return self == other };
        let starts_inside = |inner: (&Linear, &Linear), outer: (&Linear, &Linear)| {
            inner.0.is_at_least(outer.0) && outer.1.is_at_least(&inner.0.clone().plus(1, &Linear::literal(1)))
        };
        self.is_whole()
            || other.is_whole()
            || a.0 == b.0
            || a.1 == b.1
            || starts_inside(a, b)
            || starts_inside(b, a)
    }

    fn cannot_meet(&self, other: &Reach) -> bool {
        match self.ends().zip(other.ends()) {
            Some((a, b)) => a.0.is_at_least(b.1) || b.0.is_at_least(a.1),
            None => self != other && matches!(self, Reach::Member { of_union: false, .. }),
        }
    }
}

/// One reach for each step into a variable. Everything below the last is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Extent(pub Vec<Reach>);

impl Extent {
    pub fn covers(&self, other: &Extent) -> bool {
        let mut steps = self.0.iter().enumerate();
        steps.all(|(depth, ours)| other.0.get(depth).map_or(ours.is_whole(), |theirs| ours.covers(theirs)))
    }

    pub fn must_meet(&self, other: &Extent) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours.must_meet(theirs))
    }

    pub fn may_meet(&self, other: &Extent) -> bool {
        let comparable = |(ours, theirs): &(&Reach, &Reach)| {
            ours == theirs || !matches!(ours, Reach::Member { of_union: true, .. })
        };
        !self.0.iter().zip(&other.0).take_while(comparable).any(|(ours, theirs)| ours.cannot_meet(theirs))
    }

    /// Makes it what all the rounds of a loop reach, and says whether they differ.
    pub fn sweep(&mut self, over: &Loop) -> bool {
        let moves = |reach: &Reach| {
            reach.ends().is_some_and(|(start, end)| start.split(over.index).0 | end.split(over.index).0 != 0)
        };
        let moving = self.0.iter().filter(|reach| moves(reach)).count();
        for reach in self.0.iter_mut().filter(|reach| moves(reach)) {
            let Reach::Indices { start, end, len } = reach.clone() else { continue };
            let ((stride, first), (end_stride, last)) = (start.split(over.index), end.split(over.index));
            let width = last.clone().plus(-1, &first);
            let step = Linear::literal(stride.saturating_abs());
            *reach = if moving == 1 && stride == end_stride && width.is_at_least(&step) {
                let final_round = over.end.clone().plus(-1, &Linear::literal(1));
                let (low, high) =
                    if stride > 0 { (&over.start, &final_round) } else { (&final_round, &over.start) };
                Reach::Indices { start: first.plus(stride, low), end: last.plus(stride, high), len }
            } else {
                // A comb or a diagonal, which is known to meet only its like.
                Reach::element(Linear::opaque((stride, end_stride, first, last, &over.start, &over.end)), len)
            };
        }
        moving > 0
    }

    /// The same elements in fewer steps. Filling one member of a union counts as filling the union.
    pub fn simplified(mut self) -> Extent {
        while self
            .0
            .last()
            .is_some_and(|last| last.is_whole() || matches!(last, Reach::Member { of_union: true, .. }))
        {
            self.0.pop();
        }
        self
    }

    /// One extent for both, if they lie side by side in their last dimension.
    pub fn joined(&self, other: &Extent) -> Option<Extent> {
        let ((ours, outer), (theirs, other_outer)) = self.0.split_last().zip(other.0.split_last())?;
        let (Reach::Indices { start, end, len }, Some((first, last))) = (ours, theirs.ends()) else {
            return None;
        };
        let (start, end) = match () {
            () if outer != other_outer => return None,
            () if end == first => (start, last),
            () if last == start => (first, end),
            () => return None,
        };
        let both = Reach::Indices { start: start.clone(), end: end.clone(), len: len.clone() };
        Some(Extent(outer.iter().cloned().chain([both]).collect()).simplified())
    }
}
