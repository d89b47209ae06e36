//! What placing and lowering have settled about one kernel, over all the PEs that run it.

use std::collections::HashSet;
use std::ops::Range;

use tungsten_compile::bytecode::Op;
use tungsten_compile::image::{Filter, Image};
use tungsten_ir::Span;
use tungsten_ir::fabric::{Color, Colors};
use tungsten_ir::kernel::{Direction, Kernel, Name, SocketId};

/// Places in the source, sorted by where they start.
#[derive(Default)]
struct Sites<'a>(Vec<&'a Span>);

impl<'a> Sites<'a> {
    fn of(images: &[&'a Image], wanted: impl Fn(Op) -> bool) -> Self {
        let code = images.iter().flat_map(|image| image.code.values().zip(image.sites.values()));
        let distinct: HashSet<&Span> =
            code.filter(|(instr, _)| wanted(instr.op)).map(|(_, site)| &site.origin).collect();
        let mut spans = Vec::from_iter(distinct);
        spans.sort_by_key(|span| span.start);
        Self(spans)
    }

    fn starting_within(&self, outer: &Span) -> impl Iterator<Item = &'a Span> {
        let from_start = &self.0[self.0.partition_point(|span| span.start < outer.start)..];
        from_start.iter().copied().take_while(|span| span.start <= outer.end)
    }

    fn any_within(&self, outer: &Span) -> bool {
        self.starting_within(outer).any(|span| span.end <= outer.end && span.source == outer.source)
    }
}

pub(crate) struct Placed<'a> {
    images: Vec<&'a Image>,
    code: Sites<'a>,
    scalar_transfers: Sites<'a>,
    forks: Sites<'a>,
    /// Each distinct queue: its direction, its color, its sockets, and whether it has a range filter.
    queues: HashSet<(Direction, Color, &'a [Name], bool)>,
}

impl<'a> Placed<'a> {
    pub fn new(images: Vec<&'a Image>) -> Self {
        let queues = images.iter().flat_map(|image| {
            let inputs = image.inputs.iter().map(|one| {
                (Direction::In, one.color, &*one.sockets, matches!(one.filter, Some(Filter::Range { .. })))
            });
            inputs.chain(image.outputs.iter().map(|one| (Direction::Out, one.color, &*one.sockets, false)))
        });
        Self {
            queues: queues.collect(),
            code: Sites::of(&images, |_| true),
            scalar_transfers: Sites::of(&images, |op| matches!(op, Op::Send { .. } | Op::Receive { .. })),
            forks: Sites::of(&images, |op| matches!(op, Op::Fork(_))),
            images,
        }
    }

    /// Whether any code came of the text at `span`, which parameters may rule out. Before lowering, any may.
    pub fn is_live(&self, span: &Span) -> bool {
        self.images.is_empty() || self.code.any_within(span)
    }

    /// Whether the text at `span` moves a value through a queue outside a vector instruction.
    pub fn has_scalar_transfer(&self, span: &Span) -> bool {
        self.scalar_transfers.any_within(span)
    }

    /// Whether the loop at `span` starts threads: to run in the background, or one for each statement.
    pub fn forks(&self, span: &Span) -> bool {
        self.forks.starting_within(span).any(|site| site == span)
    }

    fn queues_of(
        &self,
        socket: &Name,
        direction: Direction,
    ) -> impl Iterator<Item = (Color, &'a [Name], bool)> {
        let own = self
            .queues
            .iter()
            .filter(move |(way, _, sockets, _)| *way == direction && sockets.contains(socket));
        own.map(|&(_, color, sockets, is_filtered)| (color, sockets, is_filtered))
    }

    pub fn colors(&self, socket: &Name, direction: Direction) -> Colors {
        self.queues_of(socket, direction).map(|(color, ..)| color).collect()
    }

    pub fn has_range_filter(&self, socket: &Name) -> bool {
        self.queues_of(socket, Direction::In).any(|(.., is_filtered)| is_filtered)
    }

    /// The first socket that shares a queue with `socket` on some PE.
    pub fn queue_mate(&self, kernel: &Kernel, socket: SocketId, direction: Direction) -> SocketId {
        let mates: Vec<_> =
            self.queues_of(&kernel.sockets[socket].name, direction).flat_map(|queue| queue.1).collect();
        kernel.sockets.iter().find(|(_, other)| mates.contains(&&other.name)).map_or(socket, |(id, _)| id)
    }

    /// The word addresses of a global.
    pub fn addresses(&self, global: &Name) -> Option<Range<u32>> {
        let symbol =
            self.images.iter().flat_map(|image| &image.symbols).find(|symbol| symbol.name == *global)?;
        Some(symbol.address.0.into()..u32::from(symbol.address.0) + symbol.shape.words())
    }
}
