//! The rules for sockets: directions, what fits in a wavelet, handlers, filters and `until`.

use std::collections::HashMap;

use crate::effects::Effect;
use crate::kernel::{
    Direction, Dispatch, Endpoint, FilterId, FilterKind, Handler, Kernel, Name, Scalar, Socket, SocketId,
    Stmt, StmtKind, Type, Until,
};
use crate::visit::Node;
use crate::{Code, Diagnostic, Span, error_at};

type Verified = Result<(), Box<Diagnostic>>;

pub(super) fn check(kernel: &Kernel, is_whole: bool) -> Vec<Diagnostic> {
    let results = Node::all(kernel).flat_map(|node| {
        let direction = node.effects().try_for_each(|effect| match effect {
            Effect::Receive(Endpoint::Socket(id)) | Effect::Dispatch(id) => {
                allows(&kernel.sockets[id], Direction::In, node.span())
            }
            Effect::Send(Endpoint::Socket(id)) => allows(&kernel.sockets[id], Direction::Out, node.span()),
            _ => Ok(()),
        });
        [direction, node.stmt().map_or(Ok(()), |kind| statement(kernel, kind, node.span(), is_whole))]
    });
    results.filter_map(|result| Some(*result.err()?)).collect()
}

fn statement(kernel: &Kernel, kind: &StmtKind, span: &Span, is_whole: bool) -> Verified {
    match kind {
        StmtKind::Packed(_, fields) => fit_one_wavelet(fields.iter().map(|field| (field.ty, &field.span))),
        StmtKind::Dispatch(dispatch) => handlers(kernel, dispatch),
        StmtKind::For(each) if let (Some(until), true) = (each.until, is_whole) => {
            until_has_a_source(until, span, &each.body)
        }
        StmtKind::For(_)
        | StmtKind::Declare(..)
        | StmtKind::Assign(..)
        | StmtKind::Update(..)
        | StmtKind::Copy(..)
        | StmtKind::SetBase(..)
        | StmtKind::Send(..)
        | StmtKind::Control(..)
        | StmtKind::Message(..)
        | StmtKind::Flip(_)
        | StmtKind::Call(_)
        | StmtKind::Discard(_)
        | StmtKind::Block(_)
        | StmtKind::If(..)
        | StmtKind::While(..)
        | StmtKind::Sum(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(_)
        | StmtKind::Parallel(_)
        | StmtKind::Signal(_)
        | StmtKind::Wait(_)
        | StmtKind::Reset(_)
        | StmtKind::SetLength(..)
        | StmtKind::Bind(..)
        | StmtKind::Microthread(..)
        | StmtKind::Print(_)
        | StmtKind::Assert(..) => Ok(()),
    }
}

fn allows(Socket { name, direction: declared, .. }: &Socket, direction: Direction, span: &Span) -> Verified {
    if declared.is_none_or(|declared| declared == direction) {
        return Ok(());
    }
    let (verb, way) = if direction == Direction::In { ("receive", "out") } else { ("send", "in") };
    let error = error_at(Code::Type, span, format!("`{name}` cannot {verb}"));
    Err(error.label(&name.span, format!("declared with `dir={way}`")).into())
}

fn fit_one_wavelet<'k>(fields: impl Iterator<Item = (Scalar, &'k Span)>) -> Verified {
    let (mut total, mut first_outside) = (0, None);
    for (ty, span) in fields {
        total += ty.bits();
        first_outside = first_outside.or((total > 32).then_some(span));
    }
    first_outside.map_or(Ok(()), |span| {
        let error =
            error_at(Code::Type, span, format!("a wavelet has 32 bits, and these arguments need {total}"));
        Err(error.help("use narrower types such as `u10`, or a named message, which can be longer").into())
    })
}

fn handlers(kernel: &Kernel, dispatch: &Dispatch) -> Verified {
    let mut seen = HashMap::new();
    for Handler { name, arguments, filter, .. } in &dispatch.handlers {
        if let Some(earlier) = seen.insert(&name.text, &name.span) {
            return Err(error_at(Code::Type, &name.span, format!("`{name}` is declared twice"))
                .label(earlier, "also declared here")
                .note("a context only groups handlers, and is not part of their names")
                .into());
        }
        if name.text == Handler::WAVELET {
            fit_one_wavelet(arguments.iter().map(|&var| &kernel.vars[var]).filter_map(|var| match var.ty {
                Type::Scalar(ty) => Some((ty, &var.name.span)),
                _ => None,
            }))?;
        }
        let Some((filter, tested)) = *filter else { continue };
        filter_gates(kernel, filter, dispatch.socket, &name.span)?;
        filter_suits(kernel, filter, name, tested.map(|_| &name.span), &name.span)?;
        if tested.is_some_and(|tested| !arguments.contains(&tested)) {
            let message = "the filter tests no argument of this handler";
            return Err(error_at(Code::FilterRule, &name.span, message).into());
        }
    }
    Ok(())
}

/// Checks that a filter which is `used` in a dispatch on `socket` is on that socket.
pub fn filter_gates(kernel: &Kernel, filter: FilterId, socket: SocketId, used: &Span) -> Verified {
    let (filter, second) = (&kernel.filters[filter], &kernel.sockets[socket]);
    let (name, wanted) = (&filter.name.text, &second.name.text);
    Err(Box::new(match filter.socket {
        _ if second.is_argument => {
            error_at(Code::Unsupported, used, "a filter on a socket that is an argument is not supported")
        }
        Some(first) if first == socket => return Ok(()),
        Some(first) => {
            let first = &kernel.sockets[first].name.text;
            let message = format!("filter `{name}` already gates `{first}`, and cannot gate `{wanted}` too");
            error_at(Code::FilterRule, used, message).help("declare one filter for each socket")
        }
        None => error_at(Code::FilterRule, used, format!("filter `{name}` is not on the socket `{wanted}`"))
            .help("put it there with `KernelBuilder::gate`"),
    }))
}

/// Checks the kind of a filter that is `used` on `handler`, perhaps with an argument to be `tested`.
pub fn filter_suits(
    kernel: &Kernel,
    filter: FilterId,
    handler: &Name,
    tested: Option<&Span>,
    used: &Span,
) -> Verified {
    Err(Box::new(match (&kernel.filters[filter].kind, tested) {
        (FilterKind::Range { .. }, _) if handler.text != Handler::WAVELET => {
            error_at(Code::FilterRule, used, "a range filter is only supported on `wavelet`")
                .label(&handler.span, "this handles a named message, which no filter sees")
        }
        (FilterKind::Counter { .. }, Some(span)) => {
            error_at(Code::FilterRule, span, "a counter filter tests no argument")
        }
        _ => return Ok(()),
    }))
}

/// Checks that `body` reads something that can end the `until` at `span`.
pub fn until_has_a_source(until: Until, span: &Span, body: &Stmt) -> Verified {
    let ends = |effect| match until {
        Until::Control => matches!(effect, Effect::Receive(Endpoint::Socket(_) | Endpoint::Stream(_))),
        Until::Empty => matches!(effect, Effect::Receive(Endpoint::Fifo(_))),
    };
    if Node::Stmt(body).all_effects().any(ends) {
        return Ok(());
    }
    let message = match until {
        Until::Control => "`until control` needs a receive from a socket",
        Until::Empty => "`until empty` needs a read from a FIFO",
    };
    Err(error_at(Code::UntilRule, span, message).label(&body.span, "there is none here").into())
}
