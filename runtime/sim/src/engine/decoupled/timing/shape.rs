//! Which buffers of different PEs share the planes of one [`Fifo`].

use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::Port;

use crate::engine::planes::Fifo;

/// Which FIFO of a PE. The default one stands for none: it is always full and never ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct FifoIndex(u8);

impl FifoIndex {
    /// The FIFO that has the shape with this `index`, if it can hold `capacity`.
    pub fn new(index: usize, capacity: u32) -> Option<FifoIndex> {
        u8::try_from(1 + index).ok().filter(|_| capacity <= Fifo::MOST).map(FifoIndex)
    }

    /// Its shape among all `shapes`.
    pub fn shape(self, shapes: &[Shape]) -> Shape {
        shapes[self.index() - 1]
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl From<FifoIndex> for u8 {
    #[inline(always)]
    fn from(fifo: FifoIndex) -> u8 {
        fifo.0
    }
}

/// What buffers of different PEs have in common if they share a FIFO's planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub duty: Duty,
    pub capacity: u32,
}

/// What a buffer does for its PE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Input(Queue),
    Output(Queue),
    /// A router's buffer. Its color is left out, since neighbours often do the same with different colors.
    Router {
        /// The output queue that its wavelets come from, and the port by which they have left the last buffer.
        source: Option<Queue>,
        port: Port,
        /// The input queue that it delivers to.
        target: Option<Queue>,
        /// How many such buffers the router has before it.
        rank: u8,
    },
}
