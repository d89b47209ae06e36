//! Gives sockets their queues, and queues their filters.

use std::collections::HashMap;

use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{self, Direction, FilterId, FilterKind, Kernel, Name, SocketId};
use tungsten_ir::{Code, Diagnostic, Span, Table, error_at};

use crate::bytecode::Queue;
use crate::image::{Filter, InputQueue, OutputQueue, Traffic};
use crate::lower::{Lowered, Unit};

/// The bit of a counter filter's `.state` that starts it dropping.
const DROPPING: u32 = 64;

/// What live code does with a socket.
#[derive(Clone, Default)]
pub struct SocketUse {
    /// Whether it is used in each [`Direction`].
    pub directions: [bool; 2],
    pub traffic: Traffic,
}

/// The bits of a wavelet that a range filter tests.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
}

/// The hardware's index field, for a filter whose handler names no argument.
const INDEX_FIELD: Field = Field { shift: 16, bits: 16 };

/// For each filter that a handler names with `with`: the handler's socket, and the field that it tests.
pub type FilterUses = HashMap<FilterId, (SocketId, Option<Field>)>;

/// Sockets that share a queue.
struct Group {
    color: Color,
    number: Option<u8>,
    depth: u8,
    sockets: Vec<SocketId>,
}

/// The queue of each socket.
#[derive(Clone, Default)]
pub struct Queues {
    pub inputs: Vec<InputQueue>,
    pub outputs: Vec<OutputQueue>,
    numbers: HashMap<(SocketId, Direction), Queue>,
}

impl Queues {
    /// The queue of a socket. Until queues are assigned, that is any.
    pub fn of(&self, socket: SocketId, direction: Direction) -> Queue {
        self.numbers.get(&(socket, direction)).copied().unwrap_or(Queue(0))
    }

    pub fn new(unit: &Unit, usage: &Table<SocketId, SocketUse>, filter_uses: &FilterUses) -> Lowered<Queues> {
        let mut queues = Queues::default();
        for direction in [Direction::In, Direction::Out] {
            for group in assign(unit, usage, direction)? {
                let (queue, color, depth) = (Queue(group.number.unwrap_or(0)), group.color, group.depth);
                let sockets = group.sockets.iter().map(|&id| unit.kernel.sockets[id].name.clone()).collect();
                queues.numbers.extend(group.sockets.iter().map(|&id| ((id, direction), queue)));
                match direction {
                    Direction::In => {
                        queues.inputs.push(InputQueue { queue, color, depth, sockets, filter: None })
                    }
                    Direction::Out => {
                        let traffic = merge(group.sockets.iter().map(|&id| &usage[id].traffic));
                        queues.outputs.push(OutputQueue { queue, color, depth, sockets, traffic });
                    }
                }
            }
        }
        queues.attach_filters(unit, filter_uses)?;
        Ok(queues)
    }

    fn attach_filters(&mut self, unit: &Unit, filter_uses: &FilterUses) -> Lowered {
        let (kernel, most) = (unit.kernel, usize::from(unit.machine.filters));
        if let Some(extra) = kernel.filters.as_slice().get(most) {
            let message =
                format!("`{}` has {} filters, and a core has {most}", kernel.name, kernel.filters.len());
            let error =
                Diagnostic::error(Code::FilterExhausted, message).label(&extra.name.span, "none is left");
            let holders = kernel.filters.values().take(most).enumerate();
            return Err(holders
                .fold(error, |error, (n, f)| error.label(&f.name.span, format!("filter {n}")))
                .into());
        }
        let mut filtered: HashMap<Color, &Name> = HashMap::new();
        for (id, filter) in kernel.filters.iter() {
            let filter_use = filter_uses.get(&id);
            let color = match filter_use.map(|&(socket, _)| socket).or(filter.socket) {
                Some(socket) => unit.bindings.sockets[socket].as_ref().map(|binding| binding.color),
                None => Some(Color(0)),
            };
            let settings =
                settings(unit, filter, filter_use.and_then(|&(_, field)| field).unwrap_or(INDEX_FIELD))?;
            let Some(input) = self.inputs.iter_mut().find(|input| Some(input.color) == color) else {
                continue;
            };
            if let Some(other) = filtered.insert(input.color, &filter.name) {
                let message = format!("`{other}` and `{}` filter the same color", filter.name);
                let error = error_at(Code::FilterRule, &filter.name.span, message);
                return Err(error.label(&other.span, "a color has one filter").into());
            }
            input.filter = Some(settings);
        }
        Ok(())
    }
}

fn settings(unit: &Unit, filter: &kernel::Filter, Field { shift, bits }: Field) -> Lowered<Filter> {
    let natural = |expr, what| unit.constants.natural(expr, what, u32::MAX);
    let count = |expr, what| unit.constants.natural(expr, what, u16::MAX.into());
    Ok(match &filter.kind {
        FilterKind::Range { min, max } => {
            Filter::Range { shift, bits, min: natural(min, "`.min`")?, max: natural(max, "`.max`")? }
        }
        FilterKind::Counter { limit, max_pass, state } => {
            let period = count(limit, "`.limit`")? + 1;
            // `.maxpass = -1` is how a computed value says that nothing passes.
            let passes = match max_pass {
                Some(max_pass) if unit.constants.get(max_pass) == Some((-1).into()) => 0,
                Some(max_pass) => (count(max_pass, "`.maxpass`")? + 1).min(period),
                None => 1,
            };
            let start = match state {
                Some(state) if natural(state, "`.state`")? == DROPPING => passes % period,
                Some(state) if natural(state, "`.state`")? != 0 => {
                    let message = format!("a filter's `.state` can only be 0 or {DROPPING}");
                    return Err(error_at(Code::Unsupported, &state.span, message).into());
                }
                _ => 0,
            };
            Filter::Counter { period, passes, start }
        }
    })
}

fn merge<'a>(all: impl Iterator<Item = &'a Traffic> + Clone) -> Traffic {
    let first = |kind: fn(&Traffic) -> &Option<Span>| all.clone().find_map(|traffic| kind(traffic).clone());
    Traffic {
        lone_halves: first(|traffic| &traffic.lone_halves),
        narrow_values: first(|traffic| &traffic.narrow_values),
        commands: first(|traffic| &traffic.commands),
        flips: first(|traffic| &traffic.flips),
    }
}

/// The queues of one direction, in order of their numbers.
fn assign(unit: &Unit, usage: &Table<SocketId, SocketUse>, direction: Direction) -> Lowered<Vec<Group>> {
    let depths = match direction {
        Direction::In => unit.machine.input_queues,
        Direction::Out => unit.machine.output_queues,
    };
    let mut groups = group(unit, usage, direction, depths)?;
    let mut taken = vec![false; depths.len()];
    groups.iter().filter_map(|group| group.number).for_each(|number| taken[usize::from(number)] = true);
    let doubles = direction == Direction::In && groups.len() <= depths.len() / 2;
    for index in 0..groups.len() {
        if groups[index].number.is_some() {
            continue;
        }
        let pair = (0..depths.len()).step_by(2).find(|&n| doubles && taken[n..].starts_with(&[false; 2]));
        let single = || taken.iter().position(|taken| !taken).map(|n| n..n + 1);
        let Some(storage) = pair.map(|n| n..n + 2).or_else(single) else {
            return Err(exhausted(unit.kernel, &groups, index, side(direction), depths.len()));
        };
        groups[index].number = Some(storage.start as u8);
        groups[index].depth = depths[storage.clone()].iter().sum();
        taken[storage].fill(true);
    }
    groups.sort_by_key(|group| group.number);
    Ok(groups)
}

/// Groups the sockets in use by color, those with chosen queues first.
fn group(
    unit: &Unit,
    usage: &Table<SocketId, SocketUse>,
    direction: Direction,
    depths: &[u8],
) -> Lowered<Vec<Group>> {
    let mut wanted = Vec::new();
    for (id, socket) in unit.kernel.sockets.iter() {
        let (used, chosen) = (usage[id].directions[direction as usize], socket.queue(direction));
        let Some(binding) =
            unit.bindings.sockets[id].as_ref().filter(|_| used || socket.direction == Some(direction))
        else {
            continue;
        };
        let what = format!("an {} queue of the {}", side(direction), unit.machine.arch);
        let number = chosen.map(|chosen| unit.constants.natural(chosen, &what, depths.len() as u32 - 1));
        wanted.push((id, binding.color, number.transpose()?.map(|number| number as u8)));
    }
    wanted.sort_by_key(|&(_, _, number)| number.unwrap_or(u8::MAX));

    let mut groups: Vec<Group> = Vec::new();
    for (id, color, number) in wanted {
        let joins =
            |group: &&mut Group| if number.is_some() { group.number == number } else { group.color == color };
        match groups.iter_mut().find(joins) {
            Some(group) if group.color == color => group.sockets.push(id),
            Some(group) => {
                let [first, second] = [group.sockets[0], id].map(|id| &unit.kernel.sockets[id].name);
                let (a, b, side) = (&first.text, &second.text, side(direction));
                let message =
                    format!("`{a}` and `{b}` choose the same {side} queue, but have different colors");
                let error = error_at(Code::QueueExhausted, &second.span, message);
                return Err(error.label(&first.span, format!("holds queue {}", number.unwrap_or(0))).into());
            }
            None => {
                let depth = number.map_or(0, |number| depths[usize::from(number)]);
                groups.push(Group { color, number, depth, sockets: vec![id] });
            }
        }
    }
    Ok(groups)
}

fn side(direction: Direction) -> &'static str {
    if direction == Direction::In { "input" } else { "output" }
}

fn exhausted(kernel: &Kernel, groups: &[Group], index: usize, side: &str, most: usize) -> Box<Diagnostic> {
    let span = |group: &Group| &kernel.sockets[group.sockets[0]].name.span;
    let name = &kernel.name.text;
    let message = format!("`{name}` needs {} {side} queues, and a core has {most}", groups.len());
    let mut error =
        Diagnostic::error(Code::QueueExhausted, message).label(span(&groups[index]), "none is left");
    for group in groups {
        if let Some(number) = group.number {
            error = error.label(span(group), format!("queue {number}"));
        }
    }
    error.help("sockets that share a color share a queue").into()
}
