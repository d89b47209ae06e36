//! The values of a vector instruction, once it is known which of its elements each lane runs.

use std::ops::Range;

use fearless_simd::Simd;

use super::code::LaneVector;
use super::cost::Cost;
use super::cursor::{Cursor, OPERANDS};
use super::rings::Port;
use super::row::{Cells, LANES, Mask, Row, span};
use super::visit::Visit;

/// An instruction's input and output.
pub type Ports = [Option<Port>; 2];

/// The rows of one operand, while they are whole and evenly spaced.
#[derive(Clone, Copy)]
struct Strided {
    is_in_ring: bool,
    cell: usize,
    stride: isize,
}

impl Strided {
    #[inline(always)]
    fn next(&mut self) -> (usize, usize) {
        let cell = self.cell;
        self.cell = cell.wrapping_add_signed(self.stride);
        (self.is_in_ring.into(), cell)
    }
}

impl<S: Simd> Visit<'_, '_, S> {
    /// Computes a `range` of an instruction in `lanes`: of its groups if it has a port, and otherwise of its elements.
    #[inline(never)]
    pub(super) fn compute_range(
        &mut self,
        vector: &LaneVector,
        cursor: &mut Cursor,
        ports: &Ports,
        mut range: Range<u32>,
        lanes: Mask,
    ) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let (has_port, len) = (ports.iter().any(Option::is_some), range.len() as u64);
                match (has_port, lanes.count()) {
                    (false, _) => self.effort.add(Cost::FOUR_ELEMENTS, len.div_ceil(4), lanes),
                    (true, 1) => self.effort.add(Cost::LONE_WAVELET, len, lanes),
                    (true, _) => self.effort.add(Cost::VECTOR_WAVELET, len, lanes),
                }
                self.effort.add(Cost::BURST, has_port.into(), lanes);
                let is_paired = has_port && vector.group == 2;
                cursor.seek(range.start << u32::from(is_paired));
                if [vector.source_words, vector.result_words] != [2, 2] || !cursor.is_aligned {
                    for index in range {
                        self.compute_halves(vector, cursor, ports, index, is_paired, lanes);
                    }
                    return;
                }
                while !range.is_empty() {
                    let (operands, count) = stretch(vector, cursor, ports, &range);
                    self.compute_strided(vector, operands, count, lanes);
                    cursor.skip(count);
                    range.start += count;
                }
            },
        );
    }

    #[inline(always)]
    fn compute_strided(
        &mut self,
        vector: &LaneVector,
        operands: [Strided; OPERANDS],
        count: u32,
        lanes: Mask,
    ) {
        let [mut to, mut a, mut b, mut c] = operands;
        let stores = [self.memory.rows.as_flattened_mut(), self.rings.all_mut()];
        // Whole rows for a PE at the mesh's edge, which is out of step with the rest, would double its group's work.
        if lanes.count() == 1 {
            for _ in 0..count {
                let get = |(store, cell): (usize, usize)| stores[store][cell + lanes.first()];
                let value =
                    vector.kernel.run_one(vector.formula, [get(a.next()), get(b.next()), get(c.next())]);
                let (store, cell) = to.next();
                stores[store][cell + lanes.first()] = value;
            }
            return;
        }
        for _ in 0..count {
            let get = |(store, cell): (usize, usize)| -> &Cells {
                stores[store][span(cell)].try_into().expect("it is a row long")
            };
            let sources = [get(a.next()), get(b.next()), get(c.next())];
            let value = vector.kernel.run(self.simd, sources, &mut self.spare[0]);
            let (store, cell) = to.next();
            value.store_in(lanes, (&mut stores[store][span(cell)]).try_into().expect("it is a row long"));
        }
    }

    /// Computes one element, or two if it `is_paired`, of operands that are not whole rows. Moves the cursor past them.
    #[inline(always)]
    fn compute_halves(
        &mut self,
        vector: &LaneVector,
        cursor: &mut Cursor,
        [input, output]: &Ports,
        index: u32,
        is_paired: bool,
        lanes: Mask,
    ) {
        let (wavelet, half) = if vector.is_split { (index / 2, index % 2) } else { (index, 0) };
        let [received, sent] =
            [input, output].map(|port| port.map(|port| port.ring.data(port.place(wavelet))));
        let mut value = self.element(vector, cursor, received, half);
        if let Some(cell) = sent.filter(|_| half == 1) {
            // The first half has waited in its place.
            value = self.rings.row(self.simd, cell).and(0xffff).or(value.shl(16));
        } else if is_paired {
            if output.is_none() {
                self.memory.set(cursor.addresses[0] as usize, 1, value, lanes);
            }
            cursor.skip(1);
            let second = self.element(vector, cursor, received, 1);
            value = if output.is_some() { value.or(second.shl(16)) } else { second };
        }
        match sent {
            Some(cell) => value.store_in(lanes, self.rings.cells_mut(cell)),
            None => self.memory.set(cursor.addresses[0] as usize, vector.result_words, value, lanes),
        }
        cursor.skip(1);
    }

    /// Computes the cursor's element. A source that is a queue is this `half` of the row at cell `received`.
    #[inline(always)]
    fn element(
        &mut self,
        vector: &LaneVector,
        cursor: &Cursor,
        received: Option<usize>,
        half: u32,
    ) -> Row<S> {
        let ([a, b, c, result], words) = (&mut *self.spare, vector.source_words);
        macro_rules! source {
            ($index:literal, $spare:ident) => {
                match received.filter(|_| vector.received == $index) {
                    Some(cell) if words == 2 => self.rings.cells(cell),
                    Some(cell) => {
                        self.rings.row(self.simd, cell).shr(16 * half).and(0xffff).store(&mut $spare.0);
                        &$spare.0
                    }
                    None => self.memory.cells(cursor.addresses[$index] as usize, words, $spare),
                }
            };
        }
        let a = source!(1, a);
        let b = if vector.sources > 1 { source!(2, b) } else { a };
        let c = if vector.sources > 2 { source!(3, c) } else { a };
        vector.kernel.run(self.simd, [a, b, c], result)
    }
}

/// The operands from the start of `range`, where the cursor is, and for how much of it they are evenly spaced.
#[inline(always)]
fn stretch(
    vector: &LaneVector,
    cursor: &Cursor,
    [input, output]: &Ports,
    range: &Range<u32>,
) -> ([Strided; OPERANDS], u32) {
    let mut count = cursor.left_in_loop().min(range.len() as u32);
    let mut in_ring = |port @ Port { ring, .. }: &Port| {
        let place = port.place(range.start);
        count = count.min(ring.capacity - place);
        Strided { is_in_ring: true, cell: ring.data(place), stride: ring.pitch as isize }
    };
    let in_memory = |index: usize| Strided {
        is_in_ring: false,
        cell: cursor.addresses[index] as usize * (LANES / 2),
        stride: cursor.stride(index) as isize * (LANES / 2) as isize,
    };
    let (received, sent) = (input.as_ref().map(&mut in_ring), output.as_ref().map(&mut in_ring));
    let source = |index| received.filter(|_| vector.received == index).unwrap_or_else(|| in_memory(index));
    ([sent.unwrap_or_else(|| in_memory(0)), source(1), source(2), source(3)], count)
}
