//! What a partition has to tell: counts, events, and wavelets for the host.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use tungsten_compile::bytecode::Pc;
use tungsten_ir::Table;
use tungsten_ir::fabric::Coord;

use super::channel::ChannelId;
use super::time::Tick;
use crate::state::{Buffer, Event, EventKind, HostPort};
use crate::trace::{TraceEvent, Tracer};
use crate::wavelet::Wavelet;

/// The record of one partition.
#[derive(Default)]
pub struct Log {
    /// The cycle that tick 0 stands for.
    pub origin: u64,
    /// One past the last tick in which an actor did anything.
    pub latest: Tick,
    /// The wavelets that nodes have put on links.
    pub hops: u64,
    /// How many forks and control wavelets the cores have come to. Each would end decoupling.
    pub irregular: u64,
    /// Roughly how many steps actors have taken.
    pub work: u64,
    /// The events of this epoch.
    pub events: Vec<Event>,
    /// Whether one of them is a fault.
    pub has_fault: bool,
    /// What has left by each host port and not been collected.
    pub outflow: HashMap<HostPort, Vec<(u64, Wavelet)>>,
    pub tracer: Option<Box<dyn Tracer>>,
    /// The input queue that each channel is, when there is a tracer.
    pub buffers: Table<ChannelId, Option<Buffer>>,
    reported: Reported,
}

/// The kinds of event that have been recorded at each instruction of each PE.
type Reported = HashSet<(Coord, Pc, Discriminant<EventKind>)>;

/// A log between two epochs.
pub struct Mark {
    latest: Tick,
    hops: u64,
    reported: Reported,
}

impl Log {
    /// Forgets the run so far, but keeps the tracer and what the host has yet to collect.
    pub fn restart(&mut self) {
        (self.origin, self.latest, self.hops, self.work) = (0, 0, 0, 0);
        self.reported.clear();
    }

    pub fn mark(&self) -> Mark {
        Mark { latest: self.latest, hops: self.hops, reported: self.reported.clone() }
    }

    /// Returns to a mark that was made in cycle `now`.
    pub fn rewind(&mut self, mark: Mark, now: u64) {
        (self.latest, self.hops, self.reported) = (mark.latest, mark.hops, mark.reported);
        self.events.clear();
        self.outflow.values_mut().for_each(|wavelets| wavelets.retain(|&(cycle, _)| cycle < now));
        self.has_fault = false;
    }

    /// The cycle that `tick` stands for.
    #[inline]
    pub fn cycle(&self, tick: Tick) -> u64 {
        self.origin + u64::from(tick)
    }

    #[inline(always)]
    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }

    #[cold]
    pub fn trace(&mut self, tick: Tick, at: Coord, event: TraceEvent) {
        let cycle = self.cycle(tick);
        if let Some(tracer) = &mut self.tracer {
            tracer.record(cycle, at, event);
        }
    }

    #[cold]
    pub fn record(&mut self, tick: Tick, at: Coord, pc: Option<Pc>, what: EventKind) {
        self.has_fault |= matches!(what, EventKind::Fault(_));
        self.events.push(Event { cycle: self.cycle(tick), at, pc, what });
    }

    pub fn has_recorded(&self, at: Coord, pc: Pc, what: &EventKind) -> bool {
        self.reported.contains(&(at, pc, discriminant(what)))
    }

    /// Records the first event of its kind at an instruction of a PE.
    #[cold]
    pub fn record_once(&mut self, tick: Tick, at: Coord, pc: Pc, what: EventKind) {
        if self.reported.insert((at, pc, discriminant(&what))) {
            self.record(tick, at, Some(pc), what);
        }
    }
}
