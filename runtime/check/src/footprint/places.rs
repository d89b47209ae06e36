//! What one place or one transfer touches.

use std::mem;

use tungsten_ir::Span;
use tungsten_ir::kernel::{Direction, Endpoint, Place, Step, Stmt, Type, VarId, Walk};

use super::extent::{Extent, Reach};
use super::{Binding, Shared, Use, Walker};
use crate::parts::Part;
use crate::storage::Nature;

impl<'k> Walker<'k> {
    pub fn transfer(&mut self, part: Part<'k>, span: &'k Span, endpoint: Endpoint, direction: Direction) {
        self.inside(part);
        if let Endpoint::Walk(walk) = endpoint {
            self.course(part, &self.kernel.walks[walk]);
        }
        let queue = |socket| self.placed.queue_mate(self.kernel, self.sockets[socket], direction);
        let what = match (endpoint, direction) {
            (Endpoint::Socket(socket), Direction::In) => Shared::Input(queue(socket)),
            (Endpoint::Socket(socket), Direction::Out) => Shared::Output(queue(socket)),
            (Endpoint::Fifo(fifo), _) => Shared::Fifo(fifo, direction == Direction::Out),
            (Endpoint::Walk(walk), Direction::In) => {
                let Binding { var, .. } = self.vars[self.kernel.walks[walk].element.var];
                return self.note_if_unknown(part, var, Extent::default());
            }
            (Endpoint::Walk(_) | Endpoint::Stream(_), _) => return,
        };
        self.record(what, true, part, span, Extent::default());
    }

    /// Reads the bounds and the indices that define a walk, for its `user`.
    fn course(&mut self, user: Part<'k>, walk: &'k Walk) {
        let outer = mem::take(&mut self.found.unknown_reads);
        walk.ranges
            .iter()
            .flat_map(Part::bounds)
            .chain([Part::Place(&walk.element)])
            .for_each(|part| self.visit(part));
        let unknown = mem::replace(&mut self.found.unknown_reads, outer).into_values().min();
        self.found.unknown_walks.extend(unknown.map(|var| (user.key(), var)));
    }

    pub fn resolve(&self, place: &Place) -> Binding<'k> {
        let mut binding = self.vars[place.var].clone();
        for step in &place.path {
            let (reach, ty) = match (step, binding.ty) {
                (Step::Index(index), Type::Array(array)) => {
                    let len = array
                        .len
                        .as_ref()
                        .map_or_else(|| self.arithmetic.unknown(), |len| self.arithmetic.linear(len));
                    (Reach::element(self.arithmetic.linear(index), len), &array.element)
                }
                (&Step::Field(position), &Type::Record(record)) => {
                    let record = &self.kernel.records[record];
                    (Reach::Member { position, of_union: record.is_union }, &record.fields[position].ty)
                }
                // One element that stands for an array.
                _ => continue,
            };
            binding.extent.0.push(reach);
            binding.ty = ty;
        }
        binding
    }

    pub fn read(&mut self, place: &'k Place) {
        let Binding { var, extent, .. } = self.touch(place, false);
        self.note_if_unknown(Part::Place(place), var, extent);
    }

    pub fn write(&mut self, place: &'k Place, also_reads: bool) {
        let Binding { var, extent, .. } = self.touch(place, true);
        if also_reads {
            self.note_if_unknown(Part::Place(place), var, extent.clone());
        }
        if self.homes[var].nature == Nature::Host {
            self.written.top.add(var, extent);
        }
    }

    fn touch(&mut self, place: &'k Place, changes: bool) -> Binding<'k> {
        self.inside(Part::Place(place));
        let binding = self.resolve(place);
        let home = self.homes[binding.var];
        let extent = match home.is_overlaid {
            true => Extent(vec![Reach::element(self.arithmetic.unknown(), self.arithmetic.unknown())]),
            false => binding.extent.clone(),
        };
        self.record(
            Shared::Variable(home.owner, binding.instance),
            changes,
            Part::Place(place),
            &place.span,
            extent,
        );
        binding
    }

    fn note_if_unknown(&mut self, read: Part<'k>, var: VarId, mut extent: Extent) {
        let is_unknown = match self.homes[var].nature {
            Nature::Private | Nature::Configuration => false,
            Nature::Timer => true,
            Nature::Host if self.written.covers(var, &extent) => false,
            Nature::Host => {
                !self.loops.iter().rev().any(|over| extent.sweep(over) && self.written.covers(var, &extent))
            }
        };
        if is_unknown {
            self.found.unknown_reads.insert(read.key(), var);
        }
    }

    pub fn order(&mut self, what: Shared, stmt: &'k Stmt) {
        self.record(what, false, Part::Stmt(stmt), &stmt.span, Extent::default());
    }

    pub fn record(&mut self, what: Shared, changes: bool, part: Part<'k>, span: &'k Span, extent: Extent) {
        if self.is_live {
            let (conditions, in_handler) = (self.conditions.clone(), self.in_handler);
            self.uses.push(Use { what, changes, key: part.key(), span, extent, conditions, in_handler });
        }
    }
}
