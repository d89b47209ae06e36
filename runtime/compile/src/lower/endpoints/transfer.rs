//! Scalar sends and receives.

use tungsten_ir::kernel::{BinaryOp, Direction, Endpoint, Expr, Name, Scalar, SocketId, Until};

use tungsten_ir::{Code, Diagnostic, Span};

use crate::bytecode::{Op, Operand, Queue, Slot, ThreadId, Trap};
use crate::image::Traffic;
use crate::lower::cost::{self, Cost};
use crate::lower::endpoints::ThreadTransfer;
use crate::lower::environment::Value;
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::raw;
use crate::lower::{Lowered, SocketBinding};

/// The type of each transfer that moves a `ty`, and its offset: a `u64` takes two.
pub fn pieces(ty: Scalar) -> impl Iterator<Item = (u32, Scalar)> {
    let piece = match ty {
        Scalar::U64 | Scalar::Bits(17..) => Scalar::U32,
        Scalar::Bits(_) => Scalar::U16,
        _ => ty,
    };
    (0..ty.words()).step_by(2).map(move |offset| (offset, piece))
}

impl<'k> Lowering<'k> {
    /// What the layout bound to a socket, or to the socket that it stands for.
    pub fn bound_socket(&self, socket: SocketId) -> Option<&'k SocketBinding> {
        self.unit.bindings.sockets[self.env.sockets[socket]].as_ref()
    }

    /// The queue of a socket that code at `span` uses.
    pub fn queue(&mut self, socket: SocketId, direction: Direction, span: &Span) -> Lowered<Queue> {
        let (kernel, id) = (self.unit.kernel, self.env.sockets[socket]);
        if self.bound_socket(socket).is_none() {
            let name = &kernel.sockets[id].name.text;
            let message = format!("the socket `{name}` of `{}` has no color", kernel.name);
            return Err(Diagnostic::error(Code::Unbound, message)
                .label(&self.unit.bindings.span, "placed here")
                .label(span, "used here")
                .help(format!("add `{name}:COLOR` to the bindings"))
                .into());
        }
        self.sockets.usage[id].directions[direction as usize] = true;
        if self.context.thread != ThreadId(0) {
            let (thread, span) = (self.context.thread, span.clone());
            self.sockets.transfers.push(ThreadTransfer { thread, socket: id, direction, span });
        }
        Ok(self.sockets.queues.of(id, direction))
    }

    /// Where a transfer runs on the microthread that has its queue's number, the arms of a block cannot use an
    /// input and an output queue of one number. A compiler avoids that unless the program chose both queues.
    /// `first` is the block's first entry in `Sockets::transfers`.
    pub fn check_queue_numbers(&self, first: usize) -> Lowered {
        let (unit, transfers) = (self.unit, &self.sockets.transfers[first..]);
        let chosen =
            |it: &ThreadTransfer| unit.constants.integer(unit.kernel.sockets[it.socket].queue(it.direction)?);
        let mut receives = transfers
            .iter()
            .filter(|it| unit.machine.ties_microthreads_to_queues && it.direction == Direction::In);
        let clash = receives.find_map(|receive| {
            let number = chosen(receive)?;
            let mut sends =
                transfers.iter().filter(|it| it.direction == Direction::Out && it.thread != receive.thread);
            Some((number, receive, sends.find(|send| chosen(send) == Some(number))?))
        });
        let Some((number, receive, send)) = clash else { return Ok(()) };
        let message = format!("two arms need microthread {number} at once");
        Err(Diagnostic::error(Code::ThreadExhausted, message)
            .label(&receive.span, format!("receives from input queue {number}"))
            .label(&send.span, format!("sends to output queue {number}"))
            .note("on wse2, a transfer runs on the microthread that has its queue's number")
            .help("give one of the sockets another queue")
            .into())
    }

    /// Records that the current statement sends one kind of traffic.
    pub fn note_traffic(&mut self, socket: SocketId, kind: fn(&mut Traffic) -> &mut Option<Span>) {
        let span = self.library_call.as_ref().unwrap_or(&self.span);
        kind(&mut self.sockets.usage[self.env.sockets[socket]].traffic).get_or_insert_with(|| span.clone());
    }

    /// Emits an instruction that may wait. On a microthread, handlers run meanwhile.
    pub fn transfer(&mut self, op: Op, cost: Cost, span: &Span) {
        let yields = self.context.holds_pipeline && self.context.microthread == Some(true);
        self.threads.allocator.transferred |= !self.context.in_handler;
        self.without_pipeline(yields, |pass| pass.emit_timed(op, cost, span));
    }

    /// Leaves the enclosing loop if `endpoint` meets its `until`.
    pub fn test_until(&mut self, endpoint: Endpoint, span: &Span) -> Lowered {
        match (self.context.until, endpoint) {
            (Some((Until::Control, exit)), Endpoint::Socket(socket)) => {
                let (queue, target) = (self.queue(socket, Direction::In, span)?, self.code.target(exit));
                self.emit_at(Op::IfControl { queue, target }, span);
            }
            (Some((Until::Empty, exit)), Endpoint::Fifo(fifo)) => {
                let (fifo, target) = (self.fifo(fifo)?, self.code.target(exit));
                self.emit_at(Op::IfEmpty { fifo, target }, span);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn receive(
        &mut self,
        endpoint: Endpoint,
        ty: Scalar,
        hint: Option<Slot>,
        span: &Span,
    ) -> Lowered<Value> {
        self.test_until(endpoint, span)?;
        let to = self.destination(hint, ty);

        for (offset, ty) in pieces(ty) {
            let to = to.after(offset);
            match self.operand(endpoint, Direction::In, span)? {
                Operand::Queue(queue) => {
                    let receive = Op::Receive { queue, ty, to, late: cost::LATE_RECEIVE };
                    self.transfer(receive, cost::TRANSFER, span);
                }
                source => self.move_one(ty, Operand::Scalar(to), source, span),
            }
        }
        let masked = if let Scalar::Bits(_) = ty { raw(ty) } else { ty };
        Ok(self.at_no_cost(|pass| pass.convert(ty, masked, Value::Stable(to), Some(to))))
    }

    pub fn send(&mut self, endpoint: Endpoint, expr: &Expr) -> Lowered {
        let (value, span) = (self.value(expr)?, self.span.clone());
        let from = self.slot(value, expr.ty);
        for (offset, ty) in pieces(expr.ty) {
            match endpoint {
                Endpoint::Socket(socket) => self.send_slot(socket, ty, from.after(offset))?,
                _ => {
                    let to = self.operand(endpoint, Direction::Out, &span)?;
                    self.move_one(ty, to, Operand::Scalar(from.after(offset)), &span);
                }
            }
        }
        Ok(())
    }

    fn send_slot(&mut self, socket: SocketId, ty: Scalar, from: Slot) -> Lowered {
        if ty.words() == 1 {
            self.note_traffic(socket, |traffic| &mut traffic.narrow_values);
            self.note_traffic(socket, |traffic| &mut traffic.lone_halves);
        }
        let halves_message =
            ty.words() == 1 && self.bound_socket(socket).is_some_and(|bound| bound.message_passing);
        self.send_op(socket, |queue| {
            if halves_message { Op::Trap(Trap::HalfWavelet) } else { Op::Send { queue, ty, from } }
        })
    }

    fn send_op(&mut self, socket: SocketId, op: impl FnOnce(Queue) -> Op) -> Lowered {
        let span = self.span.clone();
        let queue = self.queue(socket, Direction::Out, &span)?;
        self.transfer(op(queue), cost::TRANSFER, &span);
        Ok(())
    }

    pub fn send_control(&mut self, socket: SocketId, word: &Expr) -> Lowered {
        let value = self.value(word)?;
        let from = self.slot(value, word.ty);
        self.note_traffic(socket, |traffic| &mut traffic.commands);
        self.send_op(socket, |queue| Op::SendControl { queue, from })
    }

    pub fn flip(&mut self, socket: SocketId) -> Lowered {
        self.note_traffic(socket, |traffic| &mut traffic.flips);
        self.send_op(socket, |queue| Op::Flip { queue })
    }

    pub fn send_packed(&mut self, socket: SocketId, fields: &[Expr]) -> Lowered {
        let (mut word, mut shift) = (Value::Known(0), 0);
        for field in fields {
            let value = self.value(field)?;
            word = self.at_no_cost(|pass| pass.insert_field(word, value, field.ty, shift));
            word = self.stable(word, Scalar::U32);
            self.charge(if shift == 0 { cost::FREE } else { cost::OPERATION });
            shift += field.ty.bits();
        }
        let from = self.slot(word, Scalar::Wv);
        self.send_slot(socket, Scalar::Wv, from)
    }

    /// `word` with the bits of `value` from bit `shift` up.
    fn insert_field(&mut self, word: Value, value: Value, ty: Scalar, shift: u32) -> Value {
        let wide = self.convert(Scalar::U32, raw(ty), value, None);
        let moved = self.binary(BinaryOp::ShiftLeft, Scalar::U32, wide, Value::Known(shift.into()), None);
        self.binary(BinaryOp::BitOr, Scalar::U32, word, moved, None)
    }

    /// Sends a control wavelet with the task's ID and a one-word first argument, then a whole data wavelet
    /// for each further argument.
    pub fn send_message(&mut self, socket: SocketId, name: &Name, arguments: &[Expr]) -> Lowered {
        let task = self.unit.tasks.find(self.unit.kernel, name)?;
        if task.arguments.len() != arguments.len() {
            let message = format!("the message `{name}` has the wrong number of arguments");
            return Err(Diagnostic::error(Code::Type, message)
                .label(&name.span, format!("{} given", arguments.len()))
                .label(&task.name.span, format!("its handler takes {}", task.arguments.len()))
                .into());
        }
        let mut header = Value::Known(u64::from(task.id) << 16);
        let mut data = Vec::new();
        for (position, (argument, &ty)) in arguments.iter().zip(&task.arguments).enumerate() {
            let value = self.value_as(argument, ty, None)?;
            let value = self.keep(value, ty, &arguments[position + 1..]);
            if ty.words() > 1 {
                let from = self.slot(value, ty);
                data.extend(pieces(ty).map(|(offset, _)| from.after(offset)));
            } else if position == 0 {
                header = self.at_no_cost(|pass| pass.insert_field(header, value, ty, 0));
            } else {
                let word = self.at_no_cost(|pass| pass.convert(Scalar::U32, Scalar::U16, value, None));
                data.push(self.slot(word, Scalar::U32));
            }
        }
        let from = self.slot(header, Scalar::Wv);
        self.send_op(socket, |queue| Op::SendControl { queue, from })?;
        data.into_iter().try_for_each(|from| self.send_slot(socket, Scalar::Wv, from))
    }
}
