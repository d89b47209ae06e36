//! Dispatch blocks and the teardown handler.
//!
//! A dispatch normally runs on the thread that reaches it. But handlers stay armed after a `break`, while
//! the main thread goes on. Then a *listener* thread serves the color for the rest of the run; the main
//! thread ends, and a `break` starts it again after the dispatch.

use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{BinaryOp, Direction, Dispatch, Handler, Scalar};
use tungsten_ir::{Span, flow};

use crate::bytecode::{Op, Queue, Slot, ThreadId, Threads, Trap};
use crate::lower::assembler::Label;
use crate::lower::context::Context;
use crate::lower::endpoints::queues::Field;
use crate::lower::endpoints::transfer::pieces;
use crate::lower::environment::Value;
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::raw;
use crate::lower::threads::tasks;
use crate::lower::{Lowered, cost};

const MAIN: ThreadId = ThreadId(0);

/// The code that takes messages from one queue and starts their handlers.
#[derive(Clone)]
pub struct Listener {
    color: Option<Color>,
    queue: Queue,
    thread: ThreadId,
    entry: Label,
    /// The wavelet that started the running handler.
    wavelet: Slot,
    /// The number of the dispatch that the main thread reached last.
    current: Slot,
    /// Whether the main thread has ended. All listeners share it.
    main_suspended: Slot,
    dispatches: u64,
    routes: Vec<Route>,
    span: Span,
}

/// The way to one handler.
#[derive(Clone, Copy)]
struct Route {
    /// None for data wavelets.
    task: Option<u8>,
    dispatch: u64,
    entry: Label,
}

impl Lowering<'_> {
    pub fn dispatch(&mut self, dispatch: &Dispatch) -> Lowered {
        self.model.outline.record_branch();
        let span = self.span.clone();
        let queue = self.queue(dispatch.socket, Direction::In, &span)?;
        let color = self.bound_socket(dispatch.socket).map(|bound| bound.color);
        let mut statements = dispatch.handlers.iter().flat_map(|handler| &handler.body);
        let outlives = dispatch.forever && statements.any(|stmt| flow::breaks(&self.unit.constants, stmt));
        let on_main = self.context.thread == MAIN && !self.context.in_handler;
        match self.threads.listeners.iter().position(|listener| listener.color == color) {
            Some(listener) if on_main => self.dispatch_by_listener(dispatch, listener),
            None if on_main && outlives => {
                let (thread, entry) = (self.new_thread(true, &span)?, self.code.label());
                let (wavelet, current) = (self.frames.fixed([0; 2]), self.frames.fixed([0]));
                let shared = self.threads.listeners.first().map(|first| first.main_suspended);
                let main_suspended = shared.unwrap_or_else(|| self.frames.fixed([0]));
                let (dispatches, routes) = (0, Vec::new());
                self.threads.listeners.push(Listener {
                    color,
                    queue,
                    thread,
                    entry,
                    wavelet,
                    current,
                    main_suspended,
                    dispatches,
                    routes,
                    span,
                });
                self.dispatch_by_listener(dispatch, self.threads.listeners.len() - 1)
            }
            _ => self.dispatch_in_place(dispatch, queue),
        }
    }

    fn routes(&mut self, dispatch: &Dispatch, number: u64) -> Lowered<Vec<Route>> {
        let route = |handler: &Handler| {
            let task = match handler.name.text.as_str() {
                Handler::WAVELET => None,
                _ => Some(self.unit.tasks.find(self.unit.kernel, &handler.name)?.id),
            };
            Ok(Route { task, dispatch: number, entry: self.code.label() })
        };
        dispatch.handlers.iter().map(route).collect()
    }

    fn dispatch_in_place(&mut self, dispatch: &Dispatch, queue: Queue) -> Lowered {
        let (outer, wavelet, routes) = (self.context, self.temporary(2), self.routes(dispatch, 0)?);
        let [top, done] = [(); 2].map(|()| self.code.label());
        if outer.holds_pipeline {
            self.emit(Op::Release);
        }
        self.code.bind_entry(top);
        let endless = outer.endless || dispatch.forever;
        self.within(Context { endless, ..outer }, |pass| pass.listen(queue, wavelet, &routes, None));
        for (handler, route) in dispatch.handlers.iter().zip(routes) {
            let next = if dispatch.forever { self.code.label() } else { done };
            let returns = outer.returns.filter(|_| outer.holds_pipeline);
            let exits = Some([done, next]);
            let inside = Context { holds_pipeline: true, in_handler: true, ..outer.on(outer.thread) };
            let context = Context { endless, exits, returns, ..inside };
            self.code.bind(route.entry);
            self.within(context, |pass| pass.handler(dispatch, handler, queue, wavelet))?;
            if dispatch.forever {
                self.code.bind(next);
                self.emit(Op::Release);
            }
            self.jump(if dispatch.forever { top } else { done });
        }
        self.code.bind(done);
        if !outer.holds_pipeline {
            self.emit(Op::Release);
        }
        Ok(())
    }

    fn dispatch_by_listener(&mut self, dispatch: &Dispatch, index: usize) -> Lowered {
        self.threads.listeners[index].dispatches += 1;
        let listener = self.threads.listeners[index].clone();
        let (routes, after) = (self.routes(dispatch, listener.dispatches)?, self.code.label());
        self.frames.pin();
        self.copy(listener.current, Value::Known(listener.dispatches), Scalar::U16);
        self.fork(vec![(listener.thread, listener.entry)], cost::FREE);
        self.suspend_main();

        for (handler, route) in dispatch.handlers.iter().zip(&routes) {
            let [resume, rearm] = [(); 2].map(|()| self.code.label());
            let next = if dispatch.forever { rearm } else { resume };
            let context = Context { exits: Some([resume, next]), ..self.handler_context(listener.thread) };
            self.out_of_line(route.entry, context, |pass| {
                pass.handler(dispatch, handler, listener.queue, listener.wavelet)?;
                pass.jump(next);
                pass.code.bind(resume);
                pass.resume_main(&listener, dispatch.forever, after, rearm);
                pass.code.bind(rearm);
                pass.emit(Op::Release);
                pass.jump(listener.entry);
                Lowered::Ok(())
            })?;
        }
        self.threads.listeners[index].routes.extend(routes);
        self.code.bind(after);
        Ok(())
    }

    fn handler_context(&self, thread: ThreadId) -> Context {
        let outer = self.context.on(thread);
        Context { holds_pipeline: true, in_handler: true, detached: true, endless: true, ..outer }
    }

    /// Hands the pipeline to the main thread at `after`, or goes to `otherwise` if that is busy elsewhere.
    fn resume_main(&mut self, listener: &Listener, forever: bool, after: Label, otherwise: Label) {
        self.at_no_cost(|pass| {
            let [main_suspended, current] = [listener.main_suspended, listener.current].map(Value::Variable);
            pass.branch_if_equal([main_suspended, Value::Known(0)], true, otherwise);
            if !forever {
                pass.branch_if_equal([current, Value::Known(listener.dispatches)], false, otherwise);
                pass.copy(listener.current, Value::Known(0), Scalar::U16);
            }
        });
        self.copy(listener.main_suspended, Value::Known(0), Scalar::U16);
        self.emit(Op::Join(Threads(1 << MAIN.0)));
        self.fork(vec![(MAIN, after)], cost::FREE);
        self.jump(listener.entry);
    }

    /// Ends the main thread, in a way that a `break` can undo.
    pub fn suspend_main(&mut self) {
        if let Some(listener) = self.threads.listeners.first() {
            self.copy(listener.main_suspended, Value::Known(1), Scalar::U16);
        }
        self.exit();
    }

    /// Emits each listener, now that all its handlers are known.
    pub fn emit_listeners(&mut self) {
        for listener in std::mem::take(&mut self.threads.listeners) {
            self.span = listener.span;
            self.out_of_line(listener.entry, self.handler_context(listener.thread), |pass| {
                pass.listen(listener.queue, listener.wavelet, &listener.routes, Some(listener.current));
            });
        }
    }

    /// Waits for a message, takes its first wavelet, and goes to its handler.
    fn listen(&mut self, queue: Queue, wavelet: Slot, routes: &[Route], current: Option<Slot>) {
        let (span, named) = (self.span.clone(), self.code.label());
        let receive = Op::Receive { queue, ty: Scalar::Wv, to: wavelet, late: 0 };
        self.emit_timed(Op::AwaitMessage { queue }, cost::TASK_START, &span);
        let target = self.code.target(named);
        self.emit(Op::IfControl { queue, target });
        self.out_of_line(named, Context { free: true, ..self.context }, |pass| {
            pass.emit_timed(receive, cost::TRANSFER, &span);
            let (high, mask) = (Value::Stable(wavelet.after(1)), Value::Known(tasks::ID_MASK.into()));
            let id = pass.binary(BinaryOp::BitAnd, Scalar::U16, high, mask, None);
            pass.route(routes.iter().filter(|route| route.task.is_some()), id, current, wavelet);
        });
        self.emit_timed(receive, cost::TRANSFER, &span);
        let data = routes.iter().filter(|route| route.task.is_none());
        self.at_no_cost(|pass| pass.route(data, Value::Known(0), current, wavelet));
    }

    /// Goes to the route for the task `id`. Where several dispatches handle it, the current one wins.
    fn route<'r>(
        &mut self,
        routes: impl Iterator<Item = &'r Route> + Clone,
        id: Value,
        current: Option<Slot>,
        wavelet: Slot,
    ) {
        let key = |route: &Route| [id, Value::Known(route.task.unwrap_or(0).into())];
        let has_rival = |route: &&Route| {
            routes.clone().any(|other| other.task == route.task && other.dispatch < route.dispatch)
        };
        for (route, current) in routes.clone().filter(has_rival).zip(current.into_iter().cycle()) {
            let skip = self.code.label();
            self.branch_if_equal(key(route), false, skip);
            let dispatches = [Value::Variable(current), Value::Known(route.dispatch)];
            self.branch_if_equal(dispatches, true, route.entry);
            self.code.bind(skip);
        }
        for route in routes.clone().filter(|route| !has_rival(route)) {
            self.branch_if_equal(key(route), true, route.entry);
        }
        self.emit(Op::Trap(Trap::NoHandler(wavelet)));
    }

    fn handler(&mut self, dispatch: &Dispatch, handler: &Handler, queue: Queue, wavelet: Slot) -> Lowered {
        let mark = self.mark();
        let outer = std::mem::replace(&mut self.span, handler.name.span.clone());
        let types = tasks::signature(self.unit.kernel, handler);
        let (mut shift, mut tested) = (0, None);
        for (position, (&var, ty)) in handler.arguments.iter().zip(types).enumerate() {
            let value = if handler.name.text == Handler::WAVELET || position == 0 && ty.words() == 1 {
                self.at_no_cost(|pass| pass.field(wavelet, shift, ty))
            } else {
                self.data_argument(queue, ty)
            };
            if handler.filter.is_some_and(|(_, argument)| argument == Some(var)) {
                tested = Some(Field { shift: shift as u8, bits: ty.bits() as u8 });
            }
            shift += ty.bits();
            self.bind_argument(var, ty, value)?;
        }
        if let Some((filter, _)) = handler.filter {
            self.sockets.filter_uses.insert(filter, (self.env.sockets[dispatch.socket], tested));
        }
        self.statements(&handler.body)?;
        self.span = outer;
        self.frames.release(mark);
        Ok(())
    }

    /// The `ty` that starts at bit `shift` of a wavelet.
    fn field(&mut self, wavelet: Slot, shift: u32, ty: Scalar) -> Value {
        let moved = match shift {
            0 | 16 if shift + 16 * ty.words() <= 32 => Value::Stable(wavelet.after(shift / 16)),
            _ => {
                let count = Value::Known(shift.into());
                self.binary(BinaryOp::ShiftRight, Scalar::U32, Value::Stable(wavelet), count, None)
            }
        };
        if let Scalar::Bits(_) = ty { self.convert(ty, raw(ty), moved, None) } else { moved }
    }

    fn data_argument(&mut self, queue: Queue, ty: Scalar) -> Value {
        let (to, span) = (self.temporary(ty.words().max(2)), self.span.clone());
        for (offset, _) in pieces(ty) {
            let receive =
                Op::Receive { queue, ty: Scalar::Wv, to: to.after(offset), late: cost::LATE_RECEIVE };
            self.emit_timed(receive, cost::TRANSFER, &span);
        }
        Value::Stable(to)
    }

    pub fn teardown_handler(&mut self) -> Lowered {
        let Some(body) = &self.unit.kernel.teardown else { return Ok(()) };
        let (thread, entry) = (self.new_thread(true, &body.span)?, self.code.label());
        self.threads.teardown = Some((thread, entry));
        let end = self.code.label();
        let context = Context { returns: Some((end, None)), ..self.handler_context(thread) };
        self.out_of_line(entry, context, |pass| {
            pass.emit_timed(Op::AwaitTeardown, cost::TASK_START, &body.span);
            pass.statement(body)?;
            pass.code.bind(end);
            pass.emit_at(Op::Release, &body.span);
            let target = pass.code.target(entry);
            pass.emit_at(Op::Jump { target }, &body.span);
            Ok(())
        })
    }
}
