//! The wires between the timing models of two partitions, one of which has the rows just above the other's.
//!
//! After each phase of a cycle, the bits of the two rows at the border are copied into the other side's margin.

use tungsten_ir::fabric::Port;

use super::{Timing, sent_wire};
use crate::engine::planes::SLOTS;

/// Tells each side what the other has sent to it in this cycle, and wakes the blocks that will feel what moves there.
pub fn trade_sent(lower: &mut Timing, upper: &mut Timing) {
    let (width, area) = (lower.width, lower.area as isize);
    for &fifo in &upper.foreign[Port::Up as usize] {
        let last_row = (&lower.sent, area - width as isize);
        upper.sent.copy(sent_wire(Port::Up, fifo), -(width as isize), last_row, width);
    }
    for &fifo in &lower.foreign[Port::Down as usize] {
        lower.sent.copy(sent_wire(Port::Down, fifo), area, (&upper.sent, 0), width);
    }
    let rows = [(lower.area - width) / SLOTS..lower.blocks.len(), 0..width.div_ceil(SLOTS)];
    let has_moved = lower.blocks[rows[0].clone()]
        .iter()
        .chain(&upper.blocks[rows[1].clone()])
        .any(|block| block.has_moved == Some(true));
    if has_moved {
        [lower, upper].into_iter().zip(rows).for_each(|(side, blocks)| side.wake(blocks));
    }
}

/// Tells each side which of the other's buffers are full.
pub fn trade_full(lower: &mut Timing, upper: &mut Timing) {
    let (width, area) = (lower.width, lower.area as isize);
    for &fifo in &upper.foreign[Port::Up as usize] {
        lower.full.copy(fifo.index(), area, (&upper.full, 0), width);
    }
    for &fifo in &lower.foreign[Port::Down as usize] {
        upper.full.copy(fifo.index(), -(width as isize), (&lower.full, area - width as isize), width);
    }
}
