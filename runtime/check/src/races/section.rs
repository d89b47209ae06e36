//! Array sections: the elements of a variable that an access reaches over all the rounds of its loops.

use tungsten_ir::affine::Affine;
use tungsten_ir::kernel::IndexId;

/// A loop's counter and its range.
pub(super) struct Loop {
    pub index: IndexId,
    pub start: Affine,
    pub end: Affine,
}

/// The part of one dimension or record that is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Member(usize),
    /// The indices `start..end` of `len`, which are taken to be at least one. Inside a union they count words.
    Indices {
        start: Affine,
        end: Affine,
        len: Affine,
    },
}

fn successor(value: &Affine) -> Affine {
    value.clone().plus(1, &Affine::literal(1))
}

impl Part {
    pub fn element(index: Affine, len: Affine) -> Part {
        Part::Indices { end: successor(&index), start: index, len }
    }

    fn is_whole(&self) -> bool {
        matches!(self, Part::Indices { start, end, len } if start.as_literal() == Some(0) && end.is_at_least(len))
    }

    fn ends(&self) -> Option<(&Affine, &Affine)> {
        if let Part::Indices { start, end, .. } = self { Some((start, end)) } else { None }
    }

    fn must_meet(&self, other: &Part) -> bool {
        let Some((a, b)) = self.ends().zip(other.ends()) else { return self == other };
        let starts_inside = |inner: (&Affine, &Affine), outer: (&Affine, &Affine)| {
            inner.0.is_at_least(outer.0) && outer.1.is_at_least(&successor(inner.0))
        };
        self.is_whole()
            || other.is_whole()
            || a.0 == b.0
            || a.1 == b.1
            || starts_inside(a, b)
            || starts_inside(b, a)
    }
}

/// One part for each step into a variable. Everything below the last is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Section(pub Vec<Part>);

impl Section {
    pub fn must_meet(&self, other: &Section) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| ours.must_meet(theirs))
    }

    /// Makes it what the rounds of a loop reach together. If only some rounds get there, `some` stands for them.
    pub fn sweep(&mut self, over: &Loop, some: Option<&Affine>) {
        let moves = |part: &Part| {
            part.ends().is_some_and(|(start, end)| start.split(over.index).0 | end.split(over.index).0 != 0)
        };
        let moving = self.0.iter().filter(|part| moves(part)).count();
        for part in self.0.iter_mut().filter(|part| moves(part)) {
            let Part::Indices { start, end, len } = part.clone() else { continue };
            let ((stride, first), (end_stride, last)) = (start.split(over.index), end.split(over.index));
            let width = last.clone().plus(-1, &first);
            let is_dense =
                stride == end_stride && width.is_at_least(&Affine::literal(stride.saturating_abs()));
            *part = if moving == 1 && is_dense && some.is_none() {
                let final_round = over.end.clone().plus(-1, &Affine::literal(1));
                let (low, high) =
                    if stride > 0 { (&over.start, &final_round) } else { (&final_round, &over.start) };
                Part::Indices { start: first.plus(stride, low), end: last.plus(stride, high), len }
            } else {
                // Every other element, say, or a diagonal. It is known to meet only an equal section.
                let recipe = (stride, end_stride, first, last, &over.start, &over.end, some);
                Part::element(Affine::opaque(recipe), len)
            };
        }
    }
}
