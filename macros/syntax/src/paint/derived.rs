//! Builtins that are no nodes of their own: they are spelled out from a region's graph.

use std::collections::{BTreeMap, BTreeSet};

use tungsten_ir::layout::{Binding, NumberId, NumberOp, Operator, RegionId, RegionOp, Select};
use tungsten_ir::{Code, Span, error_at};

use super::Checked;
use super::inline::Inliner;

impl Inliner<'_> {
    /// The regions that `root` is made from, itself included, in order.
    pub(super) fn parts(&mut self, root: RegionId, span: &Span) -> Checked<BTreeSet<RegionId>> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(region) = pending.pop() {
            self.step(span, |_| Ok(()))?;
            if found.insert(region) {
                pending.extend(self.layout.regions[region].op.operands());
            }
        }
        Ok(found)
    }

    /// A copy of `root` after `change` has seen each of its parts, unless that changes nothing. `change` may also ask
    /// for a copy of a part that it leaves as it is.
    pub(super) fn rewritten(
        &mut self,
        root: RegionId,
        span: &Span,
        mut change: impl FnMut(&mut RegionOp) -> bool,
    ) -> Checked<Option<RegionId>> {
        let mut copies = BTreeMap::new();
        for region in self.parts(root, span)? {
            let mut copy = self.layout.regions[region].clone();
            copy.op.replace_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            if change(&mut copy.op) || copy.op != self.layout.regions[region].op {
                copies.insert(region, self.layout.regions.push(copy));
            }
        }
        Ok(copies.get(&root).copied())
    }

    /// A copy of `root` in which every `code` has `extra`, in place of any bindings of the same names.
    pub(super) fn rebound(&mut self, root: RegionId, extra: &[Binding], span: &Span) -> Checked<RegionId> {
        let bound = self.rewritten(root, span, |op| {
            let RegionOp::Code { bindings, .. } = op else { return false };
            bindings.retain(|old| extra.iter().all(|new| new.name.text != old.name.text));
            bindings.extend_from_slice(extra);
            true
        })?;
        bound.ok_or_else(|| {
            let error = error_at(Code::Type, span, "this region has no kernel to bind anything to");
            self.report(error.help("put a kernel on it with `code` first"))
        })
    }

    /// Where the box around `root` starts along `axis`, and its size there. Both are 0 if it is empty.
    pub(super) fn measure(&mut self, root: RegionId, axis: usize, span: &Span) -> Checked<[NumberId; 2]> {
        let regions = self.parts(root, span)?;
        let [zero, one] = [0, 1].map(|value| self.literal(value, span));
        let mut ruler = Ruler { inliner: self, span, axis, zero, one, extents: BTreeMap::new() };
        for region in regions {
            let op = ruler.inliner.layout.regions[region].op.clone();
            let extent = ruler.extent(&op);
            ruler.extents.insert(region, extent);
        }
        let Extent { filled, start, end } = ruler.extents[&root];
        let size = ruler.apply(end, Operator::Subtract, start);
        Ok([start, size].map(|then| ruler.select(filled, then, zero)))
    }
}

/// A region along one axis. Its edges mean something only if `filled` is not zero.
#[derive(Clone, Copy)]
struct Extent {
    filled: NumberId,
    start: NumberId,
    end: NumberId,
}

struct Ruler<'a, 'b> {
    inliner: &'a mut Inliner<'b>,
    span: &'a Span,
    axis: usize,
    zero: NumberId,
    one: NumberId,
    extents: BTreeMap<RegionId, Extent>,
}

impl Ruler<'_, '_> {
    fn extent(&mut self, op: &RegionOp) -> Extent {
        match *op {
            RegionOp::Rect { x, y, width, height, .. } => {
                let start = [x, y][self.axis];
                let end = self.apply(start, Operator::Add, [width, height][self.axis]);
                Extent { filled: self.apply(width, Operator::And, height), start, end }
            }
            RegionOp::Place { region, dx, dy } => self.shifted(self.extents[&region], [dx, dy][self.axis]),
            RegionOp::Select(Select { condition, then, otherwise }) => {
                self.choose(condition, self.extents[&then], self.extents[&otherwise])
            }
            RegionOp::Stack { axis, ref parts } if axis as usize == self.axis => {
                self.joined(parts, |this, a, b| {
                    let size = this.size(b);
                    (a.start, this.apply(a.end, Operator::Add, size))
                })
            }
            RegionOp::StackRep { axis, region, count, gap, .. } => {
                let one = self.extents[&region];
                let size = self.size(one);
                let step = self.apply(size, Operator::Add, gap.unwrap_or(self.zero));
                self.repeated(one, count, if axis as usize == self.axis { step } else { self.zero })
            }
            RegionOp::Rep { region, count, dx, dy, .. } => {
                self.repeated(self.extents[&region], count, [dx, dy][self.axis])
            }
            RegionOp::ArrayPlace { region, x, y, .. } => {
                let mut extent = self.extents[&region];
                for (axis, range) in [x, Some(y)].into_iter().enumerate() {
                    let Some(&NumberOp::Range(low, high)) =
                        range.map(|range| &self.inliner.layout.numbers[range].op)
                    else {
                        continue;
                    };
                    let step = if axis == self.axis { self.size(extent) } else { self.zero };
                    let by = self.apply(low, Operator::Multiply, step);
                    let count = self.apply(high, Operator::Subtract, low);
                    let first = self.shifted(extent, by);
                    extent = self.repeated(first, count, step);
                }
                extent
            }
            _ => self.joined(&op.operands(), Self::around),
        }
    }

    fn apply(&mut self, left: NumberId, operator: Operator, right: NumberId) -> NumberId {
        self.inliner.number(NumberOp::Binary(operator, left, right), self.span)
    }

    fn select(&mut self, condition: NumberId, then: NumberId, otherwise: NumberId) -> NumberId {
        self.inliner.number(NumberOp::Select(Select { condition, then, otherwise }), self.span)
    }

    fn choose(&mut self, condition: NumberId, then: Extent, otherwise: Extent) -> Extent {
        Extent {
            filled: self.select(condition, then.filled, otherwise.filled),
            start: self.select(condition, then.start, otherwise.start),
            end: self.select(condition, then.end, otherwise.end),
        }
    }

    fn size(&mut self, extent: Extent) -> NumberId {
        self.apply(extent.end, Operator::Subtract, extent.start)
    }

    fn shifted(&mut self, Extent { filled, start, end }: Extent, by: NumberId) -> Extent {
        let [start, end] = [start, end].map(|edge| self.apply(edge, Operator::Add, by));
        Extent { filled, start, end }
    }

    fn around(&mut self, a: Extent, b: Extent) -> (NumberId, NumberId) {
        (self.apply(a.start, Operator::Min, b.start), self.apply(a.end, Operator::Max, b.end))
    }

    fn repeated(&mut self, first: Extent, count: NumberId, step: NumberId) -> Extent {
        let others = self.apply(count, Operator::Subtract, self.one);
        let by = self.apply(others, Operator::Multiply, step);
        let last = self.shifted(first, by);
        let ((start, end), some) =
            (self.around(first, last), self.apply(count, Operator::Greater, self.zero));
        Extent { filled: self.apply(first.filled, Operator::And, some), start, end }
    }

    /// Folds `parts` with `join`, which sees only those that are filled.
    fn joined(
        &mut self,
        parts: &[RegionId],
        join: fn(&mut Self, Extent, Extent) -> (NumberId, NumberId),
    ) -> Extent {
        let extents: Vec<Extent> = parts.iter().map(|part| self.extents[part]).collect();
        let whole = extents.into_iter().reduce(|a, b| {
            let (start, end) = join(self, a, b);
            let with_a = self.choose(b.filled, Extent { filled: self.one, start, end }, a);
            self.choose(a.filled, with_a, b)
        });
        whole.unwrap_or(Extent { filled: self.zero, start: self.zero, end: self.zero })
    }
}
