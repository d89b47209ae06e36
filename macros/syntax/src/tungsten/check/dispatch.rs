//! Dispatch blocks and their handlers.

use std::collections::HashMap;

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::scope::declared_twice;
use super::stmt::Enclosing;
use super::{Checker, all, type_error};
use crate::tungsten::ast;

impl<'a> Checker<'a> {
    pub(super) fn dispatch(&mut self, dispatch: &'a ast::Dispatch) -> Option<StmtKind> {
        let socket = self.socket_named(&dispatch.socket);
        if let Some(socket) = socket {
            self.allows(socket, Direction::In, &dispatch.socket.span);
            dispatch.filter.iter().for_each(|with| _ = self.attach_filter(with, socket));
        }
        self.handler_names_differ(&dispatch.handlers);
        let handlers = all(dispatch.handlers.iter().map(|handler| {
            let shared = dispatch.filter.as_ref().filter(|_| handler.name.text == Handler::WAVELET);
            self.scoped(|this| {
                this.deeper(|this| this.handler(handler, handler.filter.as_ref().or(shared), socket))
            })
        }));
        Some(StmtKind::Dispatch(Box::new(Dispatch {
            socket: socket?,
            forever: dispatch.forever,
            handlers: handlers?,
        })))
    }

    fn handler_names_differ(&mut self, handlers: &[ast::Handler]) {
        let mut seen = HashMap::new();
        for ast::Handler { name, .. } in handlers {
            if let Some(earlier) = seen.insert(&name.text, &name.span) {
                self.report(
                    declared_twice(name, earlier)
                        .note("a context only groups handlers, and is not part of their names"),
                );
            }
        }
    }

    fn handler(
        &mut self,
        handler: &'a ast::Handler,
        with: Option<&'a ast::With>,
        socket: Option<SocketId>,
    ) -> Option<Handler> {
        let arguments = all(handler.formals.iter().map(|formal| self.handler_argument(formal)));
        let body = self.inside(Enclosing::Handler, |this| this.sequence(&handler.body));
        let (arguments, types): (Vec<VarId>, Vec<Scalar>) = arguments?.into_iter().unzip();
        if handler.name.text == Handler::WAVELET {
            let spans = handler.formals.iter().map(|formal| &formal.declarators[0].name.span);
            self.fits_one_wavelet(types.into_iter().zip(spans).collect())?;
        }
        let mut filter = None;
        if let Some(with) = with {
            let id = self.attach_filter(with, socket?)?;
            self.range_filter_is_on_wavelet(id, &handler.name, &with.filter)?;
            filter = Some((
                id,
                with.argument.as_ref().and_then(|name| self.tested_argument(id, name, &arguments)),
            ));
        }
        Some(Handler { name: handler.name.clone(), arguments, filter, body })
    }

    fn handler_argument(&mut self, formal: &'a ast::Declaration) -> Option<(VarId, Scalar)> {
        let span = &formal.declarators[0].name.span;
        let Formal::Var(var) = self.formal(formal)? else {
            return self.fail(type_error(span, "a handler's argument must be a scalar, not a socket"));
        };
        Some((var, self.must_be_scalar(&self.kernel.vars[var].ty.clone(), span, "a handler's argument")?))
    }

    pub(super) fn fits_one_wavelet(&mut self, fields: Vec<(Scalar, &Span)>) -> Option<()> {
        let total: u32 = fields.iter().map(|(ty, _)| ty.bits()).sum();
        let mut used = 0;
        for (ty, span) in fields {
            used += ty.bits();
            if used > 32 {
                let error =
                    type_error(span, format!("a wavelet has 32 bits, and these arguments need {total}"));
                return self.fail(
                    error.help("use narrower types such as `u10`, or a named message, which can be longer"),
                );
            }
        }
        Some(())
    }
}
