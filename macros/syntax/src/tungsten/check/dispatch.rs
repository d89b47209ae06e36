//! Dispatch blocks and their handlers.

use tungsten_ir::kernel::*;
use tungsten_ir::verify::filter_suits;

use super::{TypeChecker, all};
use crate::tungsten::ast;

impl<'a> TypeChecker<'a> {
    pub(super) fn dispatch(&mut self, dispatch: &'a ast::Dispatch) -> Option<StmtKind> {
        let socket = self.socket_named(&dispatch.socket);
        if let Some(socket) = socket {
            dispatch.filter.iter().for_each(|with| _ = self.attach_filter(with, socket));
        }
        let handlers = all(dispatch.handlers.iter().map(|handler| {
            let shared = dispatch.filter.as_ref().filter(|_| handler.name.text == Handler::WAVELET);
            self.scoped(|this| {
                this.deeper(|this| this.handler(handler, handler.filter.as_ref().or(shared), socket))
            })
        }));
        let (socket, handlers) = (socket?, handlers?);
        Some(StmtKind::Dispatch(Box::new(Dispatch { socket, forever: dispatch.forever, handlers })))
    }

    fn handler(
        &mut self,
        handler: &'a ast::Handler,
        with: Option<&'a ast::With>,
        socket: Option<SocketId>,
    ) -> Option<Handler> {
        let arguments = all(handler.formals.iter().map(|formal| self.handler_argument(formal)));
        let body = self.outside_loops(|this| this.sequence(&handler.body));
        let arguments = arguments?;
        let mut filter = None;
        if let Some(with) = with {
            let id = self.attach_filter(with, socket?)?;
            let tested = with.argument.as_ref().map(|name| &name.span);
            self.require(filter_suits(&self.kernel, id, &handler.name, tested, &with.filter.span))?;
            filter =
                Some((id, with.argument.as_ref().and_then(|name| self.tested_argument(name, &arguments))));
        }
        Some(Handler { name: handler.name.clone(), arguments, filter, body })
    }

    fn handler_argument(&mut self, formal: &'a ast::Declaration) -> Option<VarId> {
        let span = &formal.declarators[0].name.span;
        let Formal::Var(var) = self.formal(formal)? else {
            return self.refuse(span, "a handler's argument must be a scalar, not a socket");
        };
        self.must_be_scalar(&self.kernel.vars[var].ty.clone(), span, "a handler's argument").map(|_| var)
    }
}
