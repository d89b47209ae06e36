//! What stands in the way of a verdict, and what the user can do about it.

use tungsten_compile::Program;
use tungsten_compile::bytecode::{Op, Pc};
use tungsten_compile::image::Image;
use tungsten_findings::{self as findings, MachineState, Transfer, color_name, route_span, who};
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_ir::kernel::Direction;
use tungsten_ir::{Code, Diagnostic, Level, Span};
use tungsten_sim::state::{Buffer, HostPort};

use crate::model::{Actor, Condition, Model, Obstacle, Origin, Source};
use crate::search::Failure;
use crate::witness::variable_at;

const GIVE_DATA: &str =
    "check it for your data with `--load`; or make the value a parameter, or bound it with `assert`";
const FORCE_ORDER: &str = "make one of them wait for the other, with a lock or a wavelet";
const PLACE_MESSAGES: &str = "let each receiver only store and count its messages, or send them with `std.bsp`, which fixes their order";

pub(crate) fn undecided(why: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Level::Note, Code::Undecided, why)
}

fn site(program: &Program, (at, pc): (Coord, Pc)) -> Option<&Span> {
    Some(&program.image(at)?.sites[pc].span)
}

/// The step of an actor that another's may come before.
#[derive(Clone, Copy)]
enum Event {
    Instruction(Coord, Pc),
    Wavelet(Coord, Buffer, Port, Option<Color>),
}

/// Two steps whose order nothing fixes. The first was taken first.
#[derive(Clone)]
pub(crate) struct Race([Event; 2]);

impl Race {
    pub fn new(model: &Model, first: Actor, second: Actor) -> Race {
        Race([first, second].map(|actor| match actor {
            Actor::Thread(..) => {
                let (at, pc) = model.position(actor).expect("a thread has a position");
                Event::Instruction(at, pc)
            }
            Actor::Move(pe, buffer, port) => {
                Event::Wavelet(model.wiring.coord(pe), buffer, port, model.color_of(pe, buffer))
            }
        }))
    }

    /// `headline`, followed by the two events, with each underlined, and how to order them.
    fn explain(&self, program: &Program, headline: &str) -> Diagnostic {
        let [(first, first_span), (second, second_span)] = self.0.map(|event| event.describe(program));
        let second = if first == second { "another of its threads does".into() } else { second };
        let are_messages = self.0.iter().all(|event| event.entry(program).is_some());
        let mut note = undecided(format!("{headline} whether {first} before {second}"));
        note.underline(first_span, "this may come first");
        note.underline(second_span, "or this");
        note.help(if are_messages { PLACE_MESSAGES } else { FORCE_ORDER })
    }
}

impl Event {
    /// For the move of an addressed message, the port by which that entered its router.
    fn entry(self, program: &Program) -> Option<Port> {
        let Event::Wavelet(at, Buffer::Router(color), ..) = self else { return None };
        let bank = program.class(at)?.bank(color)?;
        Port::ALL.into_iter().find(|&port| bank.color(port) == color)
    }

    fn describe(self, program: &Program) -> (String, Option<&Span>) {
        let (Event::Instruction(at, _) | Event::Wavelet(at, ..)) = self;
        let pe = who(program, at);
        match (self, program.image(at)) {
            (Event::Instruction(_, pc), Some(image)) => {
                (format!("{pe} {}", action(image, pc)), Some(&image.sites[pc].span))
            }
            (Event::Wavelet(_, buffer, exit, Some(color)), _) => {
                let name = color_name(program, color);
                let text = match (buffer, self.entry(program)) {
                    (Buffer::Output(queue), _) => {
                        format!("a wavelet on {name} leaves output queue {} of {pe}", queue.0)
                    }
                    (_, Some(port)) => {
                        format!("a message from `{}` leaves the router of {pe}", port.letter())
                    }
                    _ => format!("a wavelet on {name} leaves the router of {pe} by `{}`", exit.letter()),
                };
                (text, route_span(program, at, color))
            }
            _ => (format!("{pe} goes on"), None),
        }
    }
}

/// What the instruction at `pc` does, in words that follow its PE's name.
fn action(image: &Image, pc: Pc) -> String {
    let transfer = findings::transfers_at(image, pc).pop().map(|Transfer { direction, queue, .. }| {
        let sockets = match direction {
            Direction::In => image.inputs.iter().find(|it| it.queue == queue).map(|it| &it.sockets),
            Direction::Out => image.outputs.iter().find(|it| it.queue == queue).map(|it| &it.sockets),
        };
        (direction, sockets.and_then(|sockets| sockets.first()).map_or("", |name| &name.text))
    });
    match (image.code[pc].op, transfer) {
        (Op::AwaitMessage { .. }, Some((_, socket))) => format!("starts a handler for `{socket}`"),
        (Op::AwaitTeardown, _) => "starts its teardown handler".into(),
        (Op::Acquire, _) => "resumes the code that handlers wait for".into(),
        (Op::IfEmpty { fifo, .. }, _) => format!("looks at the FIFO `{}`", image.fifos[fifo].name),
        (_, Some((Direction::In, socket))) => format!("receives on `{socket}`"),
        (_, Some((Direction::Out, socket))) => format!("sends on `{socket}`"),
        (_, None) => format!("runs line {}", image.sites[pc].span.line()),
    }
}

/// A name for an unknown value, and what can be done about it.
fn value(program: &Program, origin: Option<Origin>) -> (String, &'static str) {
    let variable = origin.and_then(|origin| match origin.source {
        Source::Host(slot) => Some(variable_at(program.image(origin.at)?, slot)?.name.text.as_str()),
        Source::Timer | Source::Computed => None,
    });
    match (variable, origin.map(|origin| origin.source)) {
        (Some(name), _) => (format!("`{name}`, which the host may set"), GIVE_DATA),
        (_, Some(Source::Timer)) => {
            ("the timer".into(), "let the timer decide nothing that another PE must agree on")
        }
        _ => ("a value computed from the host's data".into(), GIVE_DATA),
    }
}

fn about_value(
    program: &Program,
    headline: &str,
    origin: Option<Origin>,
    user: Option<(Coord, Pc)>,
    role: &str,
) -> Diagnostic {
    let (name, help) = value(program, origin);
    let mut note = undecided(format!("{headline} {name}")).help(help);
    note.underline(user.and_then(|user| site(program, user)), role);
    if let Some(Origin { at, pc, .. }) = origin {
        note.underline(site(program, (at, pc)), format!("{} reads it here", who(program, at)));
    }
    note
}

fn about_condition(program: &Program, headline: &str, condition: &Condition) -> Diagnostic {
    about_value(program, headline, condition.history.main_origin(), condition.asker, "this depends on it")
}

pub(crate) fn suspended(model: &Model, actor: Actor, obstacle: &Obstacle) -> Diagnostic {
    let (program, Actor::Thread(pe, _) | Actor::Move(pe, ..)) = (model.wiring.program, actor);
    let origin = obstacle.history.as_ref().and_then(|history| history.main_origin());
    let role = format!("{} is followed only this far", who(program, model.wiring.coord(pe)));
    about_value(program, &format!("{} depends on", obstacle.role), origin, model.position(actor), &role)
}

pub(crate) fn no_progress(model: &Model, actor: Actor) -> Diagnostic {
    let (program, user) = (model.wiring.program, model.position(actor));
    about_value(program, "the check cannot follow", None, user, "this depends on it")
}

pub(crate) fn awaited_port(program: &Program, port: HostPort, is_fed: bool) -> Diagnostic {
    let (color, more) = (color_name(program, port.color), if is_fed { "more than" } else { "what" });
    let mut note = undecided(format!("the program waits for {more} the host feeds on {color}"));
    let route =
        route_span(program, port.at, port.color).or(route_span(program, port.at, port.color.partner()));
    note.underline(route, format!("this crosses the layout's edge at {}", port.at));
    note.help("give all of it with `--feed`")
}

/// `race` is the last choice of order that the search made.
pub(crate) fn out_of_steps(model: &Model, race: Option<&Race>) -> Diagnostic {
    let (program, asked) = (model.wiring.program, model.conditions.iter().rfind(|one| one.asker.is_some()));
    let note = match (race, asked) {
        (Some(race), _) => race.explain(program, "the check ran out of steps on orders of events, such as"),
        (None, Some(condition)) => {
            about_condition(program, "the check ran out of steps on the cases of", condition)
        }
        (None, None) => undecided("the program was still going when the check ran out of steps"),
    };
    let more = "check it with fewer rounds or fewer PEs, or allow more with `tungsten check --steps`";
    if note.help.is_some() { note.note(more) } else { note.help(more) }
}

/// Why a failure is neither ruled out nor certain. It `is_real` if a run has shown it.
pub(crate) fn depends(program: &Program, failure: &Failure, is_real: bool) -> Diagnostic {
    let error = &failure.errors[0];
    let headline = match is_real {
        true => "the outcome depends on".into(),
        false => format!("the check cannot rule out the error `{}`, which depends on", error.code),
    };
    let mut note = match (&failure.race, failure.conditions.iter().rfind(|one| one.asker.is_some())) {
        (Some(race), asked) if failure.is_reordered || asked.is_none() => race.explain(program, &headline),
        (_, Some(condition)) => about_condition(program, &headline, condition),
        (_, None) => undecided(format!("{headline} what it could not follow")),
    };
    if is_real {
        return note;
    }
    note.underline(error.span(), "it would show here");
    note.note(format!("then {}", error.message)).note("no run that the check tried went that way")
}

/// The error for a thread or a wavelet that waits for ever beside loops that never end.
pub(crate) fn starved(model: &Model, actor: Actor) -> Diagnostic {
    let (program, snapshot) = (model.wiring.program, model.snapshot(None));
    let (Actor::Thread(pe, _) | Actor::Move(pe, ..)) = actor;
    let at = model.wiring.coord(pe);
    let (code, headline, span, label) = match actor {
        Actor::Thread(_, id) => {
            let thread = snapshot.threads(at).into_iter().find(|thread| thread.thread == id);
            let doing = thread.map(|thread| findings::activity(&snapshot, at, &thread)).unwrap_or_default();
            let span = model.position(actor).and_then(|position| site(program, position));
            (Code::Deadlock, format!("{} waits for ever", who(program, at)), span, format!("it {doing}"))
        }
        Actor::Move(_, buffer, _) => {
            let color = model.color_of(pe, buffer);
            let name = color.map(|color| color_name(program, color)).unwrap_or_default();
            let headline = format!("wavelets on {name} stay at {} for ever", who(program, at));
            (
                Code::Unreceived,
                headline,
                color.and_then(|color| route_span(program, at, color)),
                String::new(),
            )
        }
    };
    let mut error = Diagnostic::error(code, headline);
    error.underline(span, label);
    error
        .note("the rest of the program repeats without end, so a run never comes to rest")
        .help("make the sends and the receives of the endless loops agree with those outside them")
}

/// The deadlock of a path with the least buffering, as a warning about a program that has none with the real.
pub(crate) fn relies_on_buffering(deadlock: Diagnostic) -> Diagnostic {
    Diagnostic {
        code: Code::ReliesOnBuffering,
        level: Level::Warning,
        message: "the program finishes only because the fabric has room for what it sends".into(),
        notes: vec![
            format!("with one wavelet in each queue and buffer, {}", deadlock.message),
            "more data, another machine or another receiving socket can make it hang".into(),
        ],
        ..deadlock
    }
}
