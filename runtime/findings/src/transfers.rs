//! The places in a kernel's code that use each queue.

use tungsten_compile::bytecode::{Op, Operand, Pc, Queue, VectorOp};
use tungsten_compile::image::Image;
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{Direction, Scalar};

/// An instruction's use of one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The instruction.
    pub pc: Pc,
    /// Whether the queue is an input or an output.
    pub direction: Direction,
    /// The queue.
    pub queue: Queue,
    /// The type of the values, unless it moves only control wavelets or just looks.
    pub ty: Option<Scalar>,
}

impl Transfer {
    /// The color of its queue at load.
    pub fn color(self, image: &Image) -> Option<Color> {
        match self.direction {
            Direction::In => image.inputs.iter().find(|it| it.queue == self.queue).map(|it| it.color),
            Direction::Out => image.outputs.iter().find(|it| it.queue == self.queue).map(|it| it.color),
        }
    }
}

/// The queues that the instruction at `pc` names.
pub fn transfers_at(image: &Image, pc: Pc) -> Vec<Transfer> {
    let reads = |queue, ty| Transfer { pc, direction: Direction::In, queue, ty };
    let writes = |queue, ty| Transfer { pc, direction: Direction::Out, queue, ty };
    match image.code[pc].op {
        Op::Receive { queue, ty, .. } => vec![reads(queue, Some(ty))],
        Op::IfControl { queue, .. } | Op::AwaitMessage { queue } => vec![reads(queue, None)],
        Op::Send { queue, ty, .. } => vec![writes(queue, Some(ty))],
        Op::SendControl { queue, .. } | Op::Flip { queue } => vec![writes(queue, None)],
        Op::Vector(vector) => {
            let vector = &image.vectors[vector];
            let queue =
                |operand: &Operand| if let Operand::Queue(queue) = *operand { Some(queue) } else { None };
            let read = if let VectorOp::Convert(from) = vector.op { from } else { vector.ty };
            let sources = vector.sources.iter().filter_map(queue).map(|queue| reads(queue, Some(read)));
            sources.chain(queue(&vector.to).map(|queue| writes(queue, Some(vector.ty)))).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn uses(image: &Image, pc: Pc, direction: Direction, queue: Queue) -> bool {
    transfers_at(image, pc).iter().any(|one| (one.direction, one.queue) == (direction, queue))
}

/// Every use of a queue in `image`, in the order of the code.
pub fn transfers(image: &Image) -> impl Iterator<Item = Transfer> {
    image.code.ids().flat_map(|pc| transfers_at(image, pc))
}
