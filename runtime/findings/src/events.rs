//! Faults, and what the simulator noticed on its way.

use std::mem::discriminant;

use tungsten_compile::bytecode::{Queue, Trap};
use tungsten_compile::program::Program;
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Level, Span};

use super::blocking::Channel;
use super::state_view::StateView;
use super::words::{Groups, color_name, count, titled, who};
use tungsten_sim::state::{Buffer, Event, EventKind, Fault, OutOfBounds, Reading};
use tungsten_sim::{Header, Kind};

/// One diagnostic for each kind of event at each place in the source, about the earliest of them.
pub(super) fn explain(view: &StateView) -> Vec<Diagnostic> {
    let all = view.machine.events().iter();
    let mut events: Vec<&Event> = all.filter(|event| !matches!(event.what, EventKind::Print(_))).collect();
    events.sort_by_key(|event| event.at);
    let mut groups = Groups::default();
    for event in events {
        let site = site(view, event);
        let fault = if let EventKind::Fault(fault) = &event.what { Some(discriminant(fault)) } else { None };
        let earliest = groups.add(view.program, (site, discriminant(&event.what), fault), event.at, || event);
        *earliest = event.min(earliest);
    }
    groups.0.sort_by(|_, (_, one), _, (_, other)| one.cmp(other));
    groups.explain(view.program, |event| match event.what {
        EventKind::Fault(ref fault) => self::fault(view, event, fault),
        EventKind::OutOfBounds(stray) => Diagnostic { level: Level::Warning, ..strayed(view, event, stray) },
        EventKind::WidthMismatch { queue, sent, read } => width(view, event, queue, sent, read),
        EventKind::Misdelivered(color, header) => misdelivered(view, Channel { at: event.at, color }, header),
        EventKind::Rebound { queue, held, color } => rebound(view, event, queue, held, color),
        EventKind::Print(_) => unreachable!("prints were left out"),
    })
}

fn site<'a>(view: &StateView<'a>, event: &Event) -> Option<&'a Span> {
    view.site(event.at, event.pc?)
}

/// An error that underlines the event's instruction.
fn at_site(view: &StateView, event: &Event, code: Code, headline: String) -> Diagnostic {
    let cycle = view.machine.counts_cycles().then(|| format!(" in cycle {}", event.cycle));
    let when = format!("on {}{}", who(view.program, event.at), cycle.unwrap_or_default());
    match site(view, event) {
        Some(site) => Diagnostic::error(code, headline).label(site, when),
        None => Diagnostic::error(code, headline).note(when),
    }
}

fn strayed(view: &StateView, event: &Event, stray: OutOfBounds) -> Diagnostic {
    let headline = match stray {
        OutOfBounds::Index { index, len } => {
            format!("index {index} is outside an array of {}", count(len.into(), "element"))
        }
        OutOfBounds::Address(address) => format!("address {address:#06x} is outside the array"),
        OutOfBounds::WalkEnd => "an iterator is used past its end".into(),
    };
    at_site(view, event, Code::OutOfBounds, headline)
}

fn rebound(view: &StateView, event: &Event, queue: Buffer, held: u64, color: Color) -> Diagnostic {
    let (pe, held, color) =
        (titled(view.program, event.at), count(held, "wavelet"), color_name(view.program, color));
    let (side, consequence, remedy) = match queue {
        Buffer::Input(_) => (
            "an input",
            "they are read as if they had come on",
            "receive all that was sent on the old color first",
        ),
        _ => (
            "an output",
            "they leave on",
            "wait for a reply that shows that they have arrived, or use another queue",
        ),
    };
    let headline = format!("{pe} changes the color of {side} queue that still holds {held}");
    Diagnostic { level: Level::Warning, ..at_site(view, event, Code::QueueInUse, headline) }
        .note(format!("{consequence} {color}"))
        .help(remedy)
}

fn fault(view: &StateView, event: &Event, fault: &Fault) -> Diagnostic {
    let error = |code, headline: String| at_site(view, event, code, headline);
    let pe = titled(view.program, event.at);
    match fault {
        Fault::OutOfBounds(stray) => strayed(view, event, *stray)
            .help("the hardware does not check; allow `out-of-bounds` to address memory as it does"),
        Fault::DivideByZero => error(Code::DivideByZero, format!("{pe} divides an integer by zero")),
        Fault::Trap(Trap::Assertion(message), text) => {
            match view.program.image(event.at).and_then(|image| image.messages[*message].code) {
                Some(code) => error(code, text.clone()),
                None if text.is_empty() => error(Code::Assertion, "assertion failed".into()),
                None => error(Code::Assertion, format!("assertion failed: {text}")),
            }
        }
        Fault::Trap(Trap::HalfWavelet, _) => half_wavelet(view.program, event.at, site(view, event)),
        Fault::Trap(Trap::NoHandler(_), wavelet) => {
            error(Code::UnknownHandler, format!("{pe} has no handler for the wavelet {wavelet}"))
                .help("a data wavelet needs a handler named `wavelet`, and a message one of its own name")
        }
        Fault::UnboundStream => error(Code::Unbound, format!("{pe} reads a stream that is not bound"))
            .help("assign it a socket or an iterator first"),
        Fault::Reconfigured(address) => error(
            Code::Unsupported,
            format!("{pe} writes the router register {address:#06x} through a moved array"),
        )
        .help("declare the register with `address(...)`, and write that variable"),
        Fault::SeveralInputs(address) => {
            error(Code::Unsupported, format!("{pe} gives the route register {address:#06x} several inputs"))
                .help("the simulator's routers accept one input at a time; switch between them")
        }
        Fault::LongHeader(color, Header(header)) => {
            let mut error =
                error(Code::Unsupported, format!("the message header {header:#010x} has bit 5 set"));
            let channel = Channel { at: event.at, color: *color };
            view.show_message_sender(channel, Some(Header(*header)), &mut error);
            error.help("bits 4:0 hold the length, so send more than 31 wavelets as several messages")
        }
    }
}

/// The error for a 16-bit send at `site` on a message-passing color of the PE at `at`.
pub fn half_wavelet(program: &Program, at: Coord, site: Option<&Span>) -> Diagnostic {
    let headline = format!("{} sends a 16-bit value on a message-passing color", titled(program, at));
    let mut error = Diagnostic::error(Code::MpHalfWavelet, headline);
    error.underline(site, "this is half a wavelet");
    for (bank, span) in program.class(at).into_iter().flat_map(|class| &class.banks) {
        let color = color_name(program, bank.color(Port::Core));
        error.underline(Some(span), format!("{color} carries whole 32-bit wavelets only"));
    }
    error.help("send it inside a `u32`, by a cast or through a union")
}

fn width(view: &StateView, event: &Event, queue: Queue, sent: Kind, read: Reading) -> Diagnostic {
    let pe = titled(view.program, event.at);
    let (level, what) = match (sent, read) {
        (Kind::Float, _) => (Level::Error, "an `sp` as two 16-bit values"),
        (_, Reading::Float) => (Level::Error, "two 16-bit values as one `sp`"),
        (_, Reading::Half) => (Level::Warning, "a 32-bit integer as two 16-bit values"),
        _ => (Level::Warning, "two 16-bit values as one 32-bit integer"),
    };
    let bits = if read == Reading::Half { 16 } else { 32 };
    let mut diagnostic = Diagnostic::new(level, Code::WidthMismatch, format!("{pe} receives {what}"));
    let Some(state) = view.machine.queue(event.at, Direction::In, queue) else { return diagnostic };
    let channel = Channel { at: event.at, color: state.color };
    let (receiver, color) = view.names(channel);
    diagnostic.underline(site(view, event), format!("{receiver} takes {bits} bits at a time from {color}"));
    if let Some(sender) = view.sender(channel, true) {
        let mut typed = view.transfers_on(sender, Direction::Out).filter_map(|one| Some((one.pc, one.ty?)));
        if let Some((pc, ty)) = typed.find(|(_, ty)| 16 * ty.words() != bits) {
            let message = format!("{} sends `{ty}` values", who(view.program, sender.at));
            diagnostic.underline(view.site(sender.at, pc), message);
        }
    }
    view.show_route(channel, "", &mut diagnostic);
    diagnostic.help("give both ends one type, with a cast or a typed socket; a `wv` moves 32 bits untouched")
}

/// The error for a message that leaves the router of `channel` for the wrong core.
pub(super) fn misdelivered(view: &StateView, channel: Channel, header: Header) -> Diagnostic {
    let (program, to) = (view.program, header.destination());
    let (bit, way) = if to.y < channel.at.y { ("7 (0x80)", "smaller") } else { ("6 (0x40)", "larger") };
    let headline = format!("a message for {to} is delivered to {}", who(program, channel.at));
    let word = header.0;
    let mut diagnostic = Diagnostic::error(Code::MpMisdelivered, headline)
        .note(format!("its header, {word:#010x}, has neither direction bit, so it stays in its sender's row"))
        .help(format!("set bit {bit} of the header when the row is {way} than the sender's"));
    view.show_message_sender(channel, Some(header), &mut diagnostic);
    diagnostic.underline(view.rule(channel), "only the direction bits turn a message");
    diagnostic
}
