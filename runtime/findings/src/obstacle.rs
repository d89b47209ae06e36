//! Says what stands at the end of a chain, for a deadlock and for leftovers alike.

use tungsten_ir::Diagnostic;
use tungsten_ir::fabric::{Coord, Port, Position, Route};
use tungsten_ir::kernel::Direction;

use super::blocking::{Channel, Closed, End};
use super::state_view::StateView;
use super::words::{color_name, count, side, verb, who};

impl StateView<'_> {
    /// Underlines the rule of `channel`, as the PE got it.
    pub fn show_route(&self, channel: Channel, remark: &str, diagnostic: &mut Diagnostic) {
        let (pe, color) = self.names(channel);
        let span = self.rule(channel);
        let is_trimmed = |route: &Route| {
            let is_cut = |position: &Position| position.input.is_none() || position.outputs.is_empty();
            span.is_some_and(|span| span.text().contains('|')) && route.positions.iter().any(is_cut)
        };
        let message = match self.switch(channel) {
            Some(switch) if is_trimmed(&switch.route) => {
                format!("at the region's edge, {pe} has {color} trimmed to {}{remark}", switch.route)
            }
            Some(switch) => format!("{pe} routes {color} as {}{remark}", switch.route),
            None => format!("{pe} routes {color} by address{remark}"),
        };
        match span {
            None if self.switch(channel).is_some() => diagnostic.notes.push(message),
            span => diagnostic.underline(span, message),
        }
    }

    /// Underlines the rule that takes what the core of `channel` sends.
    pub fn show_first_route(&self, channel: Channel, diagnostic: &mut Diagnostic) {
        if let super::blocking::Step::To(first, _) = self.downstream(channel, Port::Core) {
            self.show_route(first, "", diagnostic);
        }
    }

    /// Says that the route of `channel` falls short by `remark`, or that there is none.
    fn show_lack(&self, channel: Channel, remark: &str, diagnostic: &mut Diagnostic) {
        if self.switch(channel).is_some() || self.bank(channel.at, channel.color).is_some() {
            let before = diagnostic.labels.len() + diagnostic.notes.len();
            self.show_route(channel, &format!(", which {remark}"), diagnostic);
            // One rule may paint both ends.
            if diagnostic.labels.len() + diagnostic.notes.len() == before {
                diagnostic.notes.push(format!("{} {remark}", who(self.program, channel.at)));
            }
        } else {
            let (pe, color) = self.names(channel);
            self.show_code(channel.at, format!("{color} is not painted on {pe}"), diagnostic);
        }
    }

    fn show_code(&self, at: Coord, message: String, diagnostic: &mut Diagnostic) {
        let code = self.program.class(at).and_then(|class| Some(&class.code.as_ref()?.span));
        match code.filter(|&span| diagnostic.labels.iter().all(|one| one.span != *span)) {
            None => diagnostic.notes.push(message),
            span => diagnostic.underline(span, message),
        }
    }

    pub fn show_closed(&self, Closed { channel, port, is_input }: Closed, diagnostic: &mut Diagnostic) {
        let Some(switch) = self.switch(channel) else { return };
        let (position, lack) = match is_input {
            true => (switch.input, "takes nothing from"),
            false => (switch.output, "sends nothing to"),
        };
        let remark = format!(" and is in position {position}, which {lack} {}", side(port));
        self.show_route(channel, &remark, diagnostic);
    }

    /// Whether the core at `at` has no thread left.
    pub fn has_ended(&self, at: Coord) -> bool {
        self.machine.threads(at).is_empty()
    }

    /// Underlines the transfer that the core of `channel` does not make.
    fn show_core(&self, channel: Channel, direction: Direction, diagnostic: &mut Diagnostic) {
        let (pe, color) = self.names(channel);
        let (verb, doing) = verb(direction);
        let thread = self.machine.threads(channel.at).into_iter().next();
        let site = self.transfer(channel, direction, thread.as_ref().map(|thread| thread.pc));
        let Some((_, queue)) = site.and(self.queue_on(channel, direction)) else {
            let message = match self.program.image(channel.at) {
                Some(_) => format!("{pe} never {verb}s on {color}"),
                None => format!("{pe} runs no kernel"),
            };
            return self.show_code(channel.at, message, diagnostic);
        };
        let so_far = format!("after {doing} {} on {color}", count(queue.wavelets, "wavelet"));
        let message = match thread {
            None => format!("{pe} has ended, {so_far}"),
            Some(_) if queue.wavelets == 0 => format!("{pe} does not get here"),
            Some(_) => format!("{pe} does not get here again, {so_far}"),
        };
        if diagnostic.labels.iter().any(|label| Some(&label.span) == site) {
            diagnostic.notes.push(message.replace(" here", " to its transfer"));
        } else {
            diagnostic.underline(site, message);
        }
    }

    /// Whether a chain ends at a core that uses a bank's color, on a PE without that bank.
    pub fn lacks_bank(&self, end: End) -> bool {
        let (End::Refused(channel, Port::Core) | End::Unfed(channel, Port::Core)) = end else { return false };
        self.bank_colors.contains(channel.color) && self.switch(channel).is_none()
    }

    /// Underlines what a chain ends at.
    pub fn show_end(&self, end: End, diagnostic: &mut Diagnostic) {
        let channel = end.channel();
        let (pe, color) = self.names(channel);
        match end {
            _ if self.lacks_bank(end) => {
                self.show_code(channel.at, format!("{pe} uses {color} without `mp`"), diagnostic)
            }
            End::Core(_, direction) => self.show_core(channel, direction, diagnostic),
            End::Host(_, port) => {
                self.show_route(channel, &format!(", and {} is the layout's edge", side(port)), diagnostic);
            }
            End::Refused(_, port) | End::Unfed(_, port) => {
                let lack = if let End::Refused(..) = end { "takes nothing from" } else { "sends nothing to" };
                let remark = format!("{lack} {}", side(port.opposite()));
                self.show_lack(channel.beyond(port), &remark, diagnostic);
                if port != Port::Core {
                    self.show_route(channel, "", diagnostic);
                }
            }
            End::NoInput(_) => self.show_lack(channel, "has no input", diagnostic),
            End::TornDown(_) => diagnostic.notes.push(format!("a teardown stopped {color} on {pe}")),
            End::Ring(_) => self.show_route(channel, ", on a path that comes back to it", diagnostic),
            End::Messages(..) => self.show_route(channel, "", diagnostic),
            End::Reserved(..) => {
                diagnostic.notes.push(format!("an unfinished message keeps the path out of {pe} to itself"));
            }
            End::Gap(_, port) => {
                let message = format!("this covers {pe}, but not the PE to {} of it", side(port));
                diagnostic.underline(self.rule(channel), message);
            }
        }
    }

    /// How to mend the route at the end of a chain, if the route is what is wrong.
    pub fn route_help(&self, end: End) -> Option<String> {
        let channel = end.channel();
        let color = color_name(self.program, channel.color);
        let beyond = |port: Port| who(self.program, channel.beyond(port).at);
        Some(match end {
            _ if self.lacks_bank(end) => "put `mp` on every PE that sends or receives messages".into(),
            End::Refused(_, port) => {
                let input = port.opposite().letter();
                format!("give {color} a position that starts `{input}>` on {}", beyond(port))
            }
            End::Unfed(_, port) => {
                let output = port.opposite().letter();
                format!("give {color} a position with `{output}` among its outputs on {}", beyond(port))
            }
            End::NoInput(_) => format!("give {color} an input on {}", beyond(Port::Core)),
            End::TornDown(_) => format!("rewrite the route of {color} in the teardown handler"),
            End::Ring(_) => format!("let some core feed the ring of {color}, and let it end somewhere"),
            End::Reserved(..) => "send as many wavelets after each header as its length says".into(),
            End::Gap(..) => {
                "put `mp` on every PE that a message crosses: along its row, then its column".into()
            }
            End::Core(..) | End::Host(..) | End::Messages(..) => return None,
        })
    }
}

/// How to get past a closed switch.
pub(super) const OPEN_THE_SWITCH: &str = "send the control wavelet or `flip` that moves the switch, and end each round with it back where it began";
