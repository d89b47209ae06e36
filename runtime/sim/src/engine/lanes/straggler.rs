//! A vector transfer in one lane alone.
//!
//! A PE at the mesh's edge skips some transfers, and so is out of step with the rest of its group. Whole rows for it
//! would double the group's work.

use fearless_simd::Simd;

use super::code::LaneVector;
use super::cursor::Cursor;
use super::rings::{End, Port, Ring};
use super::visit::{Issuer, Visit};
use crate::engine::channel::Stamp;
use crate::wavelet::Kind;

impl<S: Simd> Visit<'_, '_, S> {
    /// Moves those of `wavelets` that are in time, each of which is one element, and returns the first that is not. It
    /// follows the rule of [`transfer`](Self::transfer), which also counts them.
    #[inline(never)]
    pub(super) fn transfer_alone(
        &mut self,
        issuer: Issuer,
        vector: &LaneVector,
        cursor: &mut Cursor,
        [input, output]: [Option<Port>; 2],
        wavelets: std::ops::Range<u32>,
        lane: usize,
    ) -> u32 {
        let unit = &mut self.group.units[issuer.unit as usize];
        let stop = if issuer.thread == 0 { self.limit } else { self.limit.min(unit.turn_end.0[lane]) };
        let (clock, rings, memory) = (&mut unit.clock.0[lane], &mut *self.rings, &mut self.memory);
        cursor.seek(wavelets.start);
        for wavelet in wavelets.clone() {
            let ready = |port: Option<Port>| {
                port.map_or(0, |Port { ring, first }| {
                    rings.get(ring.stamp(first + wavelet) + lane) >> Stamp::KIND_BITS
                })
            };
            let tick = ready(input).max(ready(output)).max(*clock);
            if tick >= stop || tick > *clock && issuer.thread > 0 {
                return wavelet;
            }
            let mut sources = [0; 3];
            for (index, source) in (1..=vector.sources).zip(&mut sources) {
                *source = match input.filter(|_| vector.received == index) {
                    Some(Port { ring, first }) => rings.get(ring.data(first + wavelet) + lane),
                    None => memory.pair(cursor.addresses[index] as usize, lane),
                };
            }
            let value = vector.kernel.run_one(vector.formula, sources);
            let mut stamp = |ring: &Ring, end: End, place: u32, kind: Kind| {
                let (cell, stamp) = ring.stamping(end, place, kind);
                *rings.cell(cell + lane) = u32::from_le_bytes(stamp.plus(tick).cell());
            };
            if let Some(Port { ring, first }) = input {
                stamp(&ring, End::Receiver, first + wavelet, Kind::Raw);
            }
            if let Some(Port { ring, first }) = output {
                stamp(&ring, End::Sender, first + wavelet, vector.sends);
                *rings.cell(ring.data(first + wavelet) + lane) = value;
            } else {
                memory.set_pair(cursor.addresses[0] as usize, lane, value);
            }
            *clock = tick + vector.cycles;
            cursor.next();
        }
        wavelets.end
    }
}
