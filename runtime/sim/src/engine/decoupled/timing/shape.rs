//! Which buffers of different PEs share the planes of one [`Fifo`].

use tungsten_compile::bytecode::Queue;
use tungsten_ir::fabric::Port;

use crate::engine::planes::Fifo;

/// Which FIFO of a PE. The default one stands for none: it is always full and never ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct FifoIndex(u8);

impl FifoIndex {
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

/// The shape of each FIFO but the default one.
#[derive(Default)]
pub struct Shapes(Vec<Shape>);

impl Shapes {
    /// The FIFO of this shape, which is added if it is new, unless there are too many or it is too large.
    pub fn fifo(&mut self, shape: Shape) -> Option<FifoIndex> {
        let index = self.0.iter().position(|&other| other == shape).unwrap_or(self.0.len());
        let fifo = u8::try_from(1 + index).ok().filter(|_| shape.capacity <= Fifo::MOST)?;
        self.0.extend((index == self.0.len()).then_some(shape));
        Some(FifoIndex(fifo))
    }

    pub fn get(&self, fifo: FifoIndex) -> Shape {
        self.0[fifo.index() - 1]
    }

    pub fn iter(&self) -> impl Iterator<Item = (FifoIndex, Shape)> {
        (1..=u8::MAX).map(FifoIndex).zip(self.0.iter().copied())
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
