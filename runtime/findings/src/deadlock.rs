//! A deadlock, as the cycle or the chain of waits that causes it.

use std::collections::HashMap;

use tungsten_ir::fabric::Port;
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Label};

use super::blocking::{BlockingChain, Channel, Closed, End};
use super::obstacle::OPEN_THE_SWITCH;
use super::state_view::StateView;
use super::waits::{Waiter, Waiters};
use super::words::{Groups, PeGroup, color_name, count, side, titled, titled_pair, verb, who};
use tungsten_sim::state::Need;

/// The most kinds of wait that are underlined.
const MOST_SHOWN: usize = 8;

/// Explains the waits of the threads at `deadlocked`, which are in order and not empty.
pub(super) fn explain(view: &StateView, waiters: &Waiters, deadlocked: &[usize]) -> Diagnostic {
    let (root, is_cycle) = root(view, waiters, deadlocked[0]);
    let root: Vec<&Waiter> = root.into_iter().map(|index| &waiters.0[index]).collect();
    // No order of transfers mends a cycle in which some partner has already made its last one.
    let miscounted = root.iter().take(MOST_SHOWN).find(|waiter| is_cycle && partner_is_past(view, waiter));
    let (root, is_cycle) = miscounted.map_or((root.clone(), is_cycle), |&waiter| (vec![waiter], false));
    let rival = if is_cycle { None } else { shut_out(view, root[0]) };
    let (headline, help) = match rival {
        Some(closed) => (behind_a_switch(view, root[0].at, closed.channel), OPEN_THE_SWITCH.into()),
        None if is_cycle => cycle(view, &root),
        None => dead_end(view, root[0]),
    };
    let mut diagnostic = Diagnostic::error(Code::Deadlock, headline).help(help);

    let mut groups = Groups::default();
    for &index in deadlocked {
        let waiter = &waiters.0[index];
        let shown = groups.add(view.program, likeness(view, waiter), waiter.at, || (false, waiter));
        // A group is shown by a member of the root, if it has one among the first few.
        if !shown.0 && root.iter().take(MOST_SHOWN).any(|member| std::ptr::eq(*member, waiter)) {
            *shown = (true, waiter);
        }
    }
    let mut groups = groups.into_vec();
    groups.sort_by_key(|(_, (in_root, _))| !in_root);
    let rest = groups.split_off(groups.len().min(MOST_SHOWN));
    for (pes, (_, waiter)) in &groups {
        if let Some(span) = view.site(waiter.at, waiter.thread.pc) {
            diagnostic.labels.push(Label { span: span.clone(), message: wait(view, pes, waiter) });
        }
    }
    if let Some(closed) = rival {
        view.show_closed(closed, &mut diagnostic);
        diagnostic.notes.push(format!("wavelets from {} wait there for their turn", side(closed.port)));
    }
    show_cause(view, &root, &mut diagnostic);
    if is_cycle && root.len() > 2 {
        diagnostic.notes.push(chain(view, &root));
    }
    if !rest.is_empty() {
        let threads = rest.iter().map(|(pes, _)| pes.len).sum();
        diagnostic.notes.push(format!("{} wait in other places", count(threads, "more thread")));
    }
    diagnostic
}

/// Follows waits from `start`: to a cycle, or to the one thread that waits for no stuck thread.
pub(super) fn root(view: &StateView, waiters: &Waiters, start: usize) -> (Vec<usize>, bool) {
    let (mut path, mut positions) = (vec![start], HashMap::from([(start, 0)]));
    loop {
        let last = path[path.len() - 1];
        let Some(next) = waiters.blocker(view, &waiters.0[last]) else { return (vec![last], false) };
        if let Some(&position) = positions.get(&next) {
            return (path.split_off(position), true);
        }
        positions.insert(next, path.len());
        path.push(next);
    }
}

fn partner_is_past(view: &StateView, waiter: &Waiter) -> bool {
    matches!(waiter.chain(), Some(BlockingChain { closed: None, end: End::Core(channel, direction) })
        if view.is_past(channel, direction))
}

/// A switch that still listens to a sender who has ended, while what `waiter` needs waits at another input.
fn shut_out(view: &StateView, waiter: &Waiter) -> Option<Closed> {
    let (Direction::In, own, BlockingChain { closed: None, end }) = waiter.transfer? else { return None };
    matches!(end, End::Core(sender, Direction::Out) if view.has_ended(sender.at)).then(|| view.rival(own))?
}

/// What threads that are reported together share.
fn likeness<'a>(view: &StateView<'a>, waiter: &Waiter) -> impl std::hash::Hash + Eq + use<'a> {
    let transfer = waiter.transfer.map(|(direction, own, chain)| (direction, own.color, chain.end.kind()));
    (view.site(waiter.at, waiter.thread.pc), transfer)
}

/// The label of one kind of wait.
fn wait(view: &StateView, pes: &PeGroup, waiter: &Waiter) -> String {
    let program = view.program;
    let cause = waiter.transfer.map(|(direction, own, BlockingChain { closed, end })| {
        let other = who(program, closed.map_or(end.channel(), |closed| closed.channel).at);
        match (closed, direction, end) {
            (Some(closed), ..) if closed.channel.at == waiter.at => "; its own switch is in the way".into(),
            (Some(_), ..) => format!("; the switch of {other} is in the way"),
            (_, Direction::Out, End::Core(_, Direction::In)) => {
                let held = view.held_between(own);
                format!("; the path to {other} holds {}", held.values + held.controls)
            }
            (_, Direction::In, End::Core(_, Direction::In)) => format!("; {other} holds up the multicast"),
            (.., End::Core(_, Direction::Out)) => format!("; the sender is {other}"),
            _ => String::new(),
        }
    });
    pes.here(program, waiter.at, &(waiter.activity(view) + &cause.unwrap_or_default()))
}

/// Underlines the other end of the root's waits, and the routes between.
fn show_cause(view: &StateView, root: &[&Waiter], diagnostic: &mut Diagnostic) {
    if let [a, b] = root
        && let (Some(one), Some(two)) = (missed(view, a, b), missed(view, b, a))
        && one == two
    {
        diagnostic.underline(Some(one), "neither gets here");
    } else {
        let chains = root.iter().take(2).filter_map(|waiter| waiter.chain());
        chains.for_each(|chain| view.show_end(chain.end, diagnostic));
    }
    for waiter in root.iter().take(2) {
        let Some((direction, own, chain)) = waiter.transfer else { continue };
        chain.closed.into_iter().for_each(|closed| view.show_closed(closed, diagnostic));
        match direction {
            Direction::In => view.show_route(own, "", diagnostic),
            Direction::Out => view.show_first_route(own, diagnostic),
        }
    }
}

/// The transfer of `other` that would let `waiter` go on.
fn missed<'a>(view: &StateView<'a>, waiter: &Waiter, other: &Waiter) -> Option<&'a tungsten_ir::Span> {
    let End::Core(channel, direction) = waiter.chain()?.end else { return None };
    view.transfer(channel, direction, Some(other.thread.pc))
}

fn chain(view: &StateView, cycle: &[&Waiter]) -> String {
    let mut names: Vec<String> = cycle.iter().take(MOST_SHOWN).map(|one| who(view.program, one.at)).collect();
    if cycle.len() > MOST_SHOWN {
        names.push(format!("{} more", cycle.len() - MOST_SHOWN));
    }
    format!("each waits for the next: {} -> {}", names.join(" -> "), names[0])
}

/// The headline and the help for a cycle of waits.
fn cycle(view: &StateView, cycle: &[&Waiter]) -> (String, String) {
    let program = view.program;
    let transfers: Vec<_> = cycle.iter().filter_map(|waiter| Some((waiter.at, waiter.transfer?))).collect();
    let all = |way| transfers.iter().all(|(_, (direction, ..))| *direction == way);
    let closed = transfers.iter().find_map(|(at, (.., chain))| Some((*at, chain.closed?)));
    let help = match () {
        () if closed.is_some() => OPEN_THE_SWITCH,
        () if all(Direction::Out) => "run both in a `parallel` block, or let one PE receive first",
        () if all(Direction::In) => "run both in a `parallel` block, or let one PE send first",
        () => "make the transfers in the same order on every PE, or run them in a `parallel` block",
    };
    let headline = match (transfers.as_slice(), closed) {
        (_, Some((at, closed))) => behind_a_switch(view, at, closed.channel),
        ([(at, _)], _) if all(Direction::Out) => {
            format!("{} waits in a send that only it can receive", titled(program, *at))
        }
        ([(at, _)], _) => format!("{} waits for values that only it can send", titled(program, *at)),
        ([(a, _), (b, _)], _) => {
            let (a, b) = titled_pair(program, *a, *b);
            match () {
                () if all(Direction::Out) => {
                    format!("{a} and {b} each wait in a send that the other has not started to receive")
                }
                () if all(Direction::In) => {
                    format!("{a} and {b} each wait for values that the other has not sent")
                }
                () => format!("{a} and {b} each wait for a transfer that the other makes later"),
            }
        }
        (many, _) => format!("{} PEs wait for each other in a cycle", many.len()),
    };
    (headline, help.into())
}

fn behind_a_switch(view: &StateView, at: tungsten_ir::fabric::Coord, switch: Channel) -> String {
    let (pe, color) = (titled(view.program, at), color_name(view.program, switch.color));
    format!("{pe} waits on {color} for the switch at {} to move, and nothing moves it", switch.at)
}

/// The headline and the help for a wait that leads to no other stuck thread.
fn dead_end(view: &StateView, waiter: &Waiter) -> (String, String) {
    let program = view.program;
    let pe = titled(program, waiter.at);
    let Some((direction, own, BlockingChain { closed, end })) = waiter.transfer else {
        let help = match waiter.thread.waits_for {
            Some(Need::FifoValue(_)) => {
                "put as many values into the FIFO as are taken out, or read it `until empty`"
            }
            Some(Need::FifoRoom(_)) => {
                "empty the FIFO in another arm of a `parallel` block, or enlarge its array"
            }
            Some(Need::Pipeline) => {
                "a transfer on the main thread holds the core; move it to a `parallel` block"
            }
            _ => "make sure that another arm gets to its `signal`",
        };
        return (format!("{pe} {}", waiter.activity(view)), help.into());
    };
    if let Some(closed) = closed {
        return (behind_a_switch(view, waiter.at, closed.channel), OPEN_THE_SWITCH.into());
    }
    let color = color_name(program, own.color);
    let waits = if direction == Direction::In { "waits for values" } else { "waits in a send" };
    let help = view.route_help(end).unwrap_or_else(|| match end {
        End::Messages(..) => {
            "check each header's column, row and direction bits, and the number of messages".into()
        }
        _ => "make the sends and the receives agree in number and in width".into(),
    });
    let (pe, other) = match end.channel().at {
        at if at == waiter.at => (pe, "it".into()),
        at => titled_pair(program, waiter.at, at),
    };
    let why = match end {
        End::Core(channel, way) => {
            let (verb, doing) = verb(way);
            let is_behind = (direction, way) == (Direction::In, Direction::In);
            let that = if is_behind { "behind some that" } else { "that" };
            match view.queue_on(channel, way) {
                Some(_) if view.has_ended(channel.at) => format!("{that} {other} has ended without {doing}"),
                Some(_) => format!("{that} {other} does not {verb}"),
                None => format!("{that} {other} never {verb}s"),
            }
        }
        End::Messages(..) => "that no message brings".into(),
        End::Reserved(..) => "behind a message that was never finished".into(),
        End::Gap(..) => "behind a message that cannot go on".into(),
        _ if view.lacks_bank(end) => "but has no `mp`".into(),
        End::Refused(_, Port::Core) => "that its own router does not accept".into(),
        End::Refused(..) if direction == Direction::In => "behind some whose route leads nowhere".into(),
        End::Refused(..) => "whose route leads nowhere".into(),
        End::TornDown(_) => "that a teardown has stopped".into(),
        End::Ring(_) => "whose route goes round in a ring".into(),
        End::Unfed(..) | End::NoInput(_) | End::Host(..) => "that no route brings".into(),
    };
    (format!("{pe} {waits} on {color} {why}"), help)
}
