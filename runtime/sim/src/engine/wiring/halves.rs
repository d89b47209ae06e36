//! The queues through which a kernel moves nothing but single 16-bit values.
//!
//! An input queue holds twice as many of those. A channel with such queues at both ends therefore has a fixed capacity, and
//! can be plain.

use tungsten_compile::bytecode::{Op, Operand, Queue};
use tungsten_compile::image::Image;

/// A bit for each such queue of an image.
#[derive(Clone, Copy)]
pub struct HalfQueues {
    inputs: u32,
    outputs: u32,
}

impl HalfQueues {
    pub fn of(image: &Image) -> HalfQueues {
        let (mut inputs, mut outputs) = (u32::MAX, u32::MAX);
        let named = |operand: &Operand| match *operand {
            Operand::Queue(queue) => 1 << queue.0,
            Operand::Stream(_) => u32::MAX,
            _ => 0,
        };
        for instr in image.code.values() {
            match instr.op {
                Op::Receive { ty, .. } | Op::Send { ty, .. } if ty.words() == 1 => {}
                Op::Receive { queue, .. } | Op::IfControl { queue, .. } | Op::AwaitMessage { queue } => {
                    inputs &= !(1 << queue.0)
                }
                Op::Send { queue, .. } | Op::SendControl { queue, .. } | Op::Flip { queue } => {
                    outputs &= !(1 << queue.0)
                }
                Op::Vector(id) => {
                    outputs &= !named(&image.vectors[id].to);
                    image.vectors[id].sources.iter().for_each(|source| inputs &= !named(source));
                }
                _ => {}
            }
        }
        HalfQueues { inputs, outputs }
    }

    pub fn has_input(self, queue: Queue) -> bool {
        self.inputs >> queue.0 & 1 != 0
    }

    pub fn has_output(self, queue: Queue) -> bool {
        self.outputs >> queue.0 & 1 != 0
    }
}
