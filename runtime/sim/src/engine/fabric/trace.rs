//! What a tracer is told of the routers, whether they are stepped or self-timed.

use tungsten_ir::Id;
use tungsten_ir::fabric::{Coord, Port};

use super::buffer::RouterBuffer;
use super::feeder::{Feeder, Source};
use super::{BufferId, FeederId, Router, Switch};
use crate::engine::log::Log;
use crate::engine::time::Tick;
use crate::state::Buffer;
use crate::trace::TraceEvent;
use crate::wavelet::{Command, Kind, Wavelet};

/// Reports what has happened in `tick`.
pub struct Reporter<'a> {
    pub routers: &'a [Router],
    pub buffers: &'a [RouterBuffer],
    pub switches: &'a [Switch],
    pub feeders: &'a [Feeder],
    pub log: &'a mut Log,
    pub tick: Tick,
}

impl Reporter<'_> {
    fn at(&self, id: BufferId) -> Coord {
        self.routers[self.buffers[id.index()].router.index()].at
    }

    fn name(&self, id: BufferId) -> Buffer {
        Buffer::Router(self.switches[id.index()].color)
    }

    #[cold]
    pub fn injected(&mut self, id: FeederId, wavelet: Wavelet) {
        let feeder = &self.feeders[id.index()];
        let (at, entered) =
            (self.routers[feeder.router.index()].at, self.switches[feeder.target.index()].color);
        let (from, color, port) = match feeder.source {
            Source::Queue { number, .. } => (Buffer::Output(number), feeder.color, Port::Core),
            Source::Host { side, .. } => (Buffer::Host(side, entered), entered, side.opposite()),
        };
        let into = (wavelet.kind != Kind::Flip).then_some(Buffer::Router(entered));
        self.log.trace(self.tick, at, TraceEvent::Moved { from, color, port, wavelet, into });
        self.log.trace(self.tick, at, TraceEvent::Freed { buffer: from });
    }

    #[cold]
    pub fn crossed(&mut self, from: BufferId, port: Port, wavelet: Wavelet, to: BufferId) {
        self.moved(from, port, wavelet, (to.index() != RouterBuffer::HOST).then(|| self.name(to)));
    }

    /// A buffer has given `wavelet` to its input queue, whose intake has let through what has `entered`.
    #[cold]
    pub fn delivered(&mut self, from: BufferId, wavelet: Wavelet, entered: Option<Wavelet>) {
        let into = entered.and(self.log.buffers[self.buffers[from.index()].queue]);
        self.moved(from, Port::Core, entered.unwrap_or(wavelet), into);
    }

    fn moved(&mut self, id: BufferId, port: Port, wavelet: Wavelet, into: Option<Buffer>) {
        let (from, color) = (self.name(id), self.switches[id.index()].color);
        self.log.trace(self.tick, self.at(id), TraceEvent::Moved { from, color, port, wavelet, into });
    }

    #[cold]
    pub fn freed(&mut self, id: BufferId) {
        self.log.trace(self.tick, self.at(id), TraceEvent::Freed { buffer: self.name(id) });
    }

    /// A side of a switch has obeyed `command`.
    #[cold]
    pub fn obeyed(&mut self, id: BufferId, command: Command, is_input: bool) {
        if matches!(command, Command::Advance | Command::Reset) {
            let switch = &self.switches[id.index()];
            let (color, position) =
                (switch.color, if is_input { switch.input } else { switch.output }.position);
            self.log.trace(self.tick, self.at(id), TraceEvent::Switched { color, is_input, position });
        }
    }
}
