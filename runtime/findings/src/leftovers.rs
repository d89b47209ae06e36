//! Wavelets that are still in the fabric at rest.

use std::collections::{BTreeMap, HashSet};

use tungsten_compile::bytecode::{Instr, Op, Pc};
use tungsten_ir::fabric::{Coord, Port};
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Id};

use super::blocking::{BlockingChain, ChainCache, Channel, End, Step};
use super::events::misdelivered;
use super::obstacle::OPEN_THE_SWITCH;
use super::state_view::{StateView, Tally};
use super::words::{Groups, color_name, count, side, titled};
use tungsten_sim::Header;
use tungsten_sim::state::{Backlog, Buffer};

/// The wavelets that are stranded behind one obstacle.
pub(super) struct Stranded<'a> {
    pub chain: BlockingChain,
    tally: Tally,
    /// One of the buffers, to find the sender from.
    sample: &'a Backlog,
    code: Code,
    /// The message at its head, if that is at the wrong PE, and the router that holds it.
    stray: Option<(Channel, Header)>,
}

impl Stranded<'_> {
    /// Whether the route is at fault, whatever the kernels do.
    pub fn is_misrouted(&self) -> bool {
        self.code != Code::Unreceived
    }

    fn channel(&self) -> Channel {
        self.chain.closed.map_or(self.chain.end.channel(), |closed| closed.channel)
    }
}

/// Sorts every leftover wavelet by what holds it up, in the order of the PEs where that is.
pub(super) fn stranded<'a>(view: &'a StateView, chains: &mut ChainCache) -> Vec<Stranded<'a>> {
    let mut by_obstacle: BTreeMap<(Coord, u8, bool), Stranded> = BTreeMap::new();
    for backlog in &view.backlogs {
        let Some(color) = view.color(backlog) else { continue };
        let channel = Channel { at: backlog.at, color };
        let first = match backlog.buffer {
            Buffer::Input(_) => Step::End(End::Core(channel, Direction::In)),
            Buffer::Output(_) => view.downstream(channel, Port::Core),
            Buffer::Host(port, _) => {
                view.acceptor(channel.at, port, color).unwrap_or(Step::End(End::NoInput(channel)))
            }
            // A broken route at any port of a multicast matters more than a slow receiver at another.
            Buffer::Router(_) => {
                let mut steps = backlog.pending.iter().map(|port| view.leaving(channel, port));
                let broken = steps.find(|step| matches!(step, Step::End(End::Refused(..))));
                broken.unwrap_or(Step::To(channel, None))
            }
        };
        let chain = chains.follow(first);
        let code = match chain {
            BlockingChain { closed: Some(_), .. } => Code::Unreceived,
            BlockingChain { end, .. } if matches!(end, End::Gap(..)) || view.lacks_bank(end) => Code::MpGap,
            BlockingChain { end: End::Refused(_, port), .. } if port != Port::Core => Code::DanglingRoute,
            _ => Code::Unreceived,
        };
        let stranded = Stranded { chain, tally: Tally::default(), sample: backlog, code, stray: None };
        let key = (stranded.channel().at, stranded.channel().color.0, stranded.is_misrouted());
        let stranded = by_obstacle.entry(key).or_insert(stranded);
        stranded.tally.add(backlog);
        if let Some(header) = view.stray_header(backlog) {
            (stranded.code, stranded.stray) = (Code::MpMisdelivered, Some((channel, header)));
        }
    }
    by_obstacle.into_values().collect()
}

/// One diagnostic for each kind of obstacle.
pub(super) fn explain<'a>(view: &StateView, all: impl Iterator<Item = Stranded<'a>>) -> Vec<Diagnostic> {
    let mut groups = Groups::default();
    for stranded in all {
        let channel @ Channel { at, color } = stranded.channel();
        let kernel = view.program.image(at).map(|image| image.kernel.text.as_str());
        let cause = match stranded.chain {
            BlockingChain { closed: Some(_), .. } => (None, view.rule(channel), None),
            BlockingChain { end: end @ End::Core(_, Direction::In), .. } => (Some(end.kind()), None, kernel),
            BlockingChain { end, .. } => (Some(end.kind()), view.rule(channel), None),
        };
        let is_gap = stranded.code == Code::MpGap;
        groups.add(view.program, (cause, stranded.code, (!is_gap).then_some(color)), at, || stranded);
    }
    groups.explain(view.program, |stranded| diagnostic(view, stranded))
}

fn diagnostic(view: &StateView, stranded: &Stranded) -> Diagnostic {
    if let Some((channel, header)) = stranded.stray {
        return misdelivered(view, channel, header);
    }
    let (program, BlockingChain { closed, end }, channel) =
        (view.program, stranded.chain, stranded.channel());
    let (pe, color, left) =
        (titled(program, channel.at), color_name(program, channel.color), stranded.tally.describe());
    let wait = stranded.tally.verb("waits", "wait");
    let headline = match (closed, end) {
        (Some(_), _) => format!("{left} on {color} {wait} for the switch at {} to move", channel.at),
        (_, End::Core(_, Direction::In)) => format!("{pe} leaves {left} on {color} unreceived"),
        (_, End::Gap(_, port)) => return gap(view, channel, port),
        _ if stranded.code == Code::MpGap => format!("{pe} sends messages on {color}, but has no `mp`"),
        (_, End::Refused(_, Port::Core)) => {
            format!("{pe} sends {left} on {color} that its router does not accept")
        }
        (_, End::Refused(Channel { at, .. }, port)) => {
            format!("the route of {color} leads nowhere to {} of {at}, where {left} {wait}", side(port))
        }
        _ => format!("{left} on {color} {} never delivered", stranded.tally.verb("is", "are")),
    };
    let mut diagnostic = Diagnostic::error(stranded.code, headline);
    match closed {
        Some(closed) => view.show_closed(closed, &mut diagnostic),
        None => view.show_end(end, &mut diagnostic),
    }
    show_sender(view, stranded, &mut diagnostic);
    view.show_route(channel, "", &mut diagnostic);
    diagnostic.help(match closed {
        Some(_) => OPEN_THE_SWITCH.into(),
        None => view.route_help(end).unwrap_or_else(|| match stranded.tally.values {
            0 => {
                "take a control wavelet with one `(u32)` receive, or set the bit that keeps it from the core"
                    .into()
            }
            _ => "make the sends and the receives agree in number and in width".into(),
        }),
    })
}

fn show_sender(view: &StateView, stranded: &Stranded, diagnostic: &mut Diagnostic) {
    let Some(color) = view.color(stranded.sample) else { return };
    let channel = Channel { at: stranded.sample.at, color };
    let sender = match stranded.sample.buffer {
        Buffer::Host(..) => return diagnostic.notes.push("the host fed them".into()),
        Buffer::Output(_) => Some(channel),
        _ if view.bank(channel.at, color).is_some() => {
            return view.show_message_sender(channel, None, diagnostic);
        }
        Buffer::Router(_) | Buffer::Input(_) => view.sender(channel, stranded.tally.values > 0),
    };
    if let Some(sender) = sender {
        let pc = view.machine.threads(sender.at).first().map(|thread| thread.pc);
        view.show_send(sender, pc, diagnostic);
    }
}

impl StateView<'_> {
    /// Underlines the send that a core would come to next from `pc`, or else its last on that color.
    fn show_send(&self, sender: Channel, pc: Option<Pc>, diagnostic: &mut Diagnostic) {
        let Some((_, queue)) = self.queue_on(sender, Direction::Out) else { return };
        let ((pe, color), site) = (self.names(sender), self.transfer(sender, Direction::Out, pc));
        diagnostic.underline(site, format!("{pe} has sent {} on {color}", count(queue.wavelets, "wavelet")));
    }

    /// Underlines where a message that reached `channel` may have been sent: by the nearest sender in that row,
    /// and otherwise in the layout. That is its send of `header` as a constant, or else its first.
    pub fn show_message_sender(&self, channel: Channel, header: Option<Header>, diagnostic: &mut Diagnostic) {
        let Some(bank) = self.bank(channel.at, channel.color) else { return };
        let color = bank.color(Port::Core);
        let sender = |at: Coord| {
            let (queue, state) = self.queue_on(Channel { at, color }, Direction::Out)?;
            (state.wavelets > 0).then_some((at, self.program.image(at)?, queue))
        };
        let senders = self.program.bounds.coords().filter_map(sender);
        let distance = |other: Coord| (other.y.abs_diff(channel.at.y), other.x.abs_diff(channel.at.x));
        let Some((at, image, queue)) = senders.min_by_key(|(at, ..)| distance(*at)) else { return };
        let sends_header = |instr: &Instr| match (instr.op, header) {
            (Op::Send { queue: to, from, .. }, Some(Header(word))) if to == queue => {
                image.memory[from.0.into()..].starts_with(&[word as u16, (word >> 16) as u16])
            }
            _ => false,
        };
        let pc = image.code.iter().find(|(_, instr)| sends_header(instr)).map_or(Pc::new(0), |(pc, _)| pc);
        self.show_send(Channel { at, color }, Some(pc), diagnostic);
    }

    /// The header that waits at the head of a router's buffer for a core that it is not meant for, and that
    /// has no queue to take it.
    fn stray_header(&self, backlog: &Backlog) -> Option<Header> {
        let Buffer::Router(color) = backlog.buffer else { return None };
        let core = self.bank(backlog.at, color)?.color(Port::Core);
        let header = Header(backlog.wavelets.first()?.data);
        let is_stray = backlog.pending.contains(Port::Core)
            && header.destination() != backlog.at
            && self.queue_on(Channel { at: backlog.at, color: core }, Direction::In).is_none();
        is_stray.then_some(header)
    }
}

fn gap(view: &StateView, channel: Channel, port: Port) -> Diagnostic {
    let program = view.program;
    let head = view.backlog(channel.at, Buffer::Router(channel.color)).and_then(|held| held.wavelets.first());
    let header = Header(head.map_or(0, |wavelet| wavelet.data));
    let to = header.destination();
    let next = channel.at.step(port).filter(|&next| program.class(next).is_some());
    let wrong_way = port == Port::Up && to.y < channel.at.y || port == Port::Down && to.y > channel.at.y;
    let (why, help) = match next {
        _ if wrong_way => (
            "it heads away from its row".into(),
            "set bit 7 of the header for a smaller row than the sender's, and bit 6 for a larger one".into(),
        ),
        _ if program.class(to).is_none() => (
            "that is outside the layout".into(),
            "a header holds the column in bits 31:20 and the row in bits 19:8, both of the whole fabric"
                .into(),
        ),
        next => (
            format!("{} has no `mp`", next.unwrap_or(to)),
            view.route_help(End::Gap(channel, port)).unwrap_or_default(),
        ),
    };
    let headline = format!("a message for {to} stops at {}, because {why}", channel.at);
    let mut diagnostic = Diagnostic::error(Code::MpGap, headline).help(help);
    view.show_end(End::Gap(channel, port), &mut diagnostic);
    view.show_message_sender(channel, Some(header), &mut diagnostic);
    diagnostic
}

/// Whether stranded wavelets are reported beside a deadlock: a broken route, or values left at a PE that has
/// ended and that no stuck sender already points to.
pub(super) fn adds_to_a_deadlock(view: &StateView, stranded: &Stranded, blamed: &HashSet<Channel>) -> bool {
    match stranded.chain {
        _ if stranded.is_misrouted() => true,
        BlockingChain { closed: None, end: End::Core(channel, Direction::In) } => {
            view.has_ended(channel.at) && !blamed.contains(&channel)
        }
        _ => false,
    }
}
