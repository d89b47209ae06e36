//! The routes of one class of PEs, and the rules that they must obey.
//!
//! Each error's message is left for its caller to end with the PEs concerned.

use tungsten_ir::fabric::{Bank, Color, Pop, Port, Ports, Position, Route};
use tungsten_ir::layout::{ColorId, Node, RegionOp, Rule};
use tungsten_ir::{Code, Diagnostic};

use super::annotations::Flips;
use super::classes::Context;
use crate::image::Image;

/// One route that an operation puts on a class.
pub(super) struct Painted<'a> {
    pub id: ColorId,
    pub color: Color,
    pub route: Route,
    pub node: &'a Node<RegionOp>,
}

/// The route that `rule` gives to PEs on these `edges` of its region, once mirrored by `flips`.
pub(super) fn apply(rule: &Rule, edges: Ports, flips: Flips) -> Route {
    let mirror = |port: Port| match port {
        Port::Left | Port::Right if flips[0] => port.opposite(),
        Port::Up | Port::Down if flips[1] => port.opposite(),
        _ => port,
    };
    let kept = |port: Port, trimmed: Ports| !(trimmed.contains(port) && edges.contains(port));
    let positions = rule.route.positions.iter().enumerate().map(|(index, position)| {
        let trim = rule.trims.get(index).copied().unwrap_or_default();
        Position {
            input: position.input.filter(|&port| kept(port, trim.input)).map(mirror),
            swaps: position.swaps,
            outputs: position.outputs.iter().filter(|&port| kept(port, trim.outputs)).map(mirror).collect(),
        }
    });
    Route { positions: positions.collect(), ..rule.route }
}

/// Keeps one route for each color, in order, and reports those that contradict each other.
pub(super) fn merge<'a>(
    context: &Context<'_>,
    mut routes: Vec<Painted<'a>>,
    errors: &mut Vec<Diagnostic>,
) -> Vec<Painted<'a>> {
    routes.sort_by_key(|painted| (painted.color, painted.node.span.start));
    routes.dedup_by(|later, first| {
        if later.color == first.color && later.route != first.route {
            let [name, other] = [first.id, later.id].map(|id| context.allocation.describe(id));
            let message = match name == other {
                true => format!("{name} has two different routes"),
                false => format!(
                    "color {}, which is both {name} and {other}, has two different routes",
                    first.color.0
                ),
            };
            let error = Diagnostic::error(Code::RouteConflict, message)
                .at(later.node, format!("this gives it {}", later.route))
                .at(first.node, format!("this gives it {}", first.route));
            errors
                .push(error.help(
                    "paint each PE once, use a second color, or write one rule with several positions",
                ));
        }
        later.color == first.color
    });
    for painted in &routes {
        errors.extend(check_partner(context, painted, &routes));
        errors.extend(check_sides(context, painted).or_else(|| check_width(context, painted)));
    }
    routes
}

fn accepted(route: &Route, swapped: bool) -> impl Iterator<Item = Port> {
    route.positions.iter().filter(move |it| it.swaps == swapped).filter_map(|it| it.input)
}

fn check_partner(context: &Context<'_>, plain: &Painted<'_>, routes: &[Painted<'_>]) -> Option<Diagnostic> {
    let partner = routes.iter().find(|other| other.color == plain.color.partner())?;
    let port = accepted(&plain.route, false)
        .find(|&port| accepted(&partner.route, true).any(|other| other == port))?;
    let [name, partner_name] = [plain.id, partner.id].map(|id| context.allocation.describe(id));
    let message = format!("two routes accept what arrives on {name} from `{}`", port.letter());
    let error = Diagnostic::error(Code::RouteConflict, message)
        .at(partner.node, format!("its partner {partner_name} takes it with {}", partner.route))
        .at(plain.node, format!("{name} takes it with {}", plain.route));
    Some(error.help("a wavelet enters one color's buffer, so drop that input from one of the two"))
}

fn check_sides(context: &Context<'_>, painted: &Painted<'_>) -> Option<Diagnostic> {
    let both_change =
        |pair: &&[Position]| pair[0].input != pair[1].input && pair[0].outputs != pair[1].outputs;
    let mut pairs = painted.route.positions.windows(2);
    let pair = pairs.find(both_change).filter(|_| !context.machine.switches_both_sides)?;
    let (name, arch) = (context.allocation.describe(painted.id), context.machine.arch);
    let message = format!("{arch} cannot switch both the input and the outputs of {name} at once");
    let error = Diagnostic::error(Code::SwitchSides, message)
        .at(painted.node, format!("this goes from `{}` to `{}`", pair[0], pair[1]));
    Some(error.help("change one side in each position, or choose wse3"))
}

/// The standard library's routes are exempt: they are those of the WSE-3 on both machines.
fn check_width(context: &Context<'_>, painted: &Painted<'_>) -> Option<Diagnostic> {
    if context.machine.has_wide_switches || painted.node.span.in_library() {
        return None;
    }
    let (name, arch) = (context.allocation.describe(painted.id), context.machine.arch);
    let is_wide =
        |pair: &&[Position]| pair[0].outputs != pair[1].outputs && pair[1].outputs.iter().count() > 1;
    let (message, label) = match painted.route.positions.windows(2).find(is_wide) {
        Some(pair) => {
            (format!("{arch} cannot switch {name} to several outputs"), format!("this goes to `{}`", pair[1]))
        }
        None if painted.route.pop == Pop::AdvanceOrNop => {
            (format!("{arch} has no `pop=advnop` for {name}"), String::new())
        }
        None => return None,
    };
    let error = Diagnostic::error(Code::SwitchSides, message).at(painted.node, label);
    Some(error.help("change the route, or choose wse3"))
}

/// Reports a painted route on one of the five colors of a bank that is on.
pub(super) fn check_bank(
    context: &Context<'_>,
    bank: Bank,
    mp: &Node<RegionOp>,
    routes: &[Painted<'_>],
) -> Option<Diagnostic> {
    let painted = routes.iter().find(|painted| bank.colors().contains(painted.color))?;
    let name = context.allocation.describe(painted.id);
    let message = format!("{name} is painted, but color {} belongs to bank {}", painted.color.0, bank.0);
    let error = painted.node.error(Code::RouteConflict, message);
    let error = error.at(mp, "this routes it by address");
    Some(error.help("messages need no `paint`; for other data take a `color()`"))
}

/// A `flip` moves only the input switch, so every position must have the same outputs.
pub(super) fn check_flips(context: &Context<'_>, image: &Image, routes: &[Painted<'_>]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for (queue, flip) in image.outputs.iter().filter_map(|queue| Some((queue, queue.traffic.flips.as_ref()?)))
    {
        let takes_it = |painted: &&Painted<'_>| {
            painted.color == queue.color
                || painted.color == queue.color.partner()
                    && accepted(&painted.route, true).any(|port| port == Port::Core)
        };
        let varies = |painted: &&Painted<'_>| {
            painted.route.positions.windows(2).any(|pair| pair[0].outputs != pair[1].outputs)
        };
        errors.extend(routes.iter().filter(takes_it).filter(varies).map(|painted| {
            let name = context.allocation.describe(painted.id);
            Diagnostic::error(Code::FlipOutputs, format!("`flip` cannot change the outputs of {name}"))
                .label(flip, "this moves only the input switch")
                .at(painted.node, format!("the positions of {} differ in their outputs", painted.route))
                .help("give every position the same outputs, or send an advance with `control(...)`, which moves both") }));
    }
    errors
}
