//! Cuts a program down to its communication and whatever steers it.
//!
//! Every transfer stays, with its width, its packing and its queue. A value that steers nothing becomes
//! a zero. Where a value that steers is one that only the host or the clock knows, the thread is parked
//! before it reads it, so whatever the slice does, the program does on any data.

mod cut;
mod graph;
mod needs;

use std::collections::{HashMap, HashSet};

use cut::Cutter;
use graph::{Graph, Kept};
use needs::Mark;
use tungsten_compile::Program;
use tungsten_compile::image::Image;
use tungsten_ir::fabric::Port;
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::{self, Register};
use tungsten_ir::{Diagnostic, Span};

use crate::footprint::{self, Arithmetic, Conflict, Footprint, Shared};
use crate::parts::{Key, one_function_per_call};
use crate::placed::Placed;
use crate::{races, storage};

/// A read of a value that steers communication and is not known before the run.
#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    pub read: Span,
    /// The variable read, unless it is a stream.
    pub variable: Option<Name>,
    pub is_timer: bool,
    pub steers: Option<Span>,
}

/// Something that makes the result depend on timing.
#[derive(Clone, Debug)]
pub(crate) struct Disorder {
    pub cause: String,
    pub spans: Vec<Span>,
}

pub(crate) struct Slice {
    pub kernels: Vec<Kernel>,
    pub unknowns: Vec<Unknown>,
    pub disorder: Option<Disorder>,
    pub races: Vec<Diagnostic>,
}

/// Slices the `kernels` that `program` was compiled from, unless they are too large.
pub(crate) fn slice(program: &Program, kernels: &[&Kernel]) -> Option<Slice> {
    let mut copies: Vec<Kernel> =
        kernels.iter().map(|kernel| one_function_per_call(kernel)).collect::<Option<_>>()?;
    let images = |kernel: &Kernel| {
        program.images.values().filter(|image| image.kernel.text == kernel.name.text).collect()
    };
    let placed: Vec<Placed> = kernels.iter().map(|kernel| Placed::new(images(kernel))).collect();

    let arithmetic: Vec<Arithmetic> = copies.iter().map(Arithmetic::new).collect();
    let each = 0..copies.len();
    let homes = |index: usize| {
        storage::homes(&copies[index], &placed[index], &arithmetic[index], program.machine.arch)
    };
    let homes: Vec<_> = each.clone().map(homes).collect();

    let mut graph = Graph::default();
    add_routes(&mut graph, program);
    let studies = each.map(|index| {
        let (kernel, placed, homes) = (&copies[index], &placed[index], &homes[index]);
        let footprint = footprint::of(kernel, placed, homes, &arithmetic[index]);
        let marks = needs::add(&mut graph, kernel, placed, homes);
        // An assertion is no reason to park a thread.
        footprint
            .unknown_reads
            .keys()
            .filter_map(|read| marks.get(read))
            .for_each(|mark| graph.costly(mark.exact));
        (footprint, marks)
    });
    let studies: Vec<_> = studies.collect();
    let kept = graph.solve();

    let mut slice = Slice { kernels: Vec::new(), unknowns: Vec::new(), disorder: None, races: Vec::new() };
    let mut plans = Vec::new();
    for (kernel, (footprint, marks)) in copies.iter().zip(studies) {
        let Footprint { unknown_reads, unknown_walks, conflicts, until_empty } = footprint;
        slice.races.extend(races::report(kernel, &conflicts));
        let shared = || conflicts.iter().find_map(|conflict| disorder(kernel, conflict, &marks, &kept));
        slice.disorder = slice.disorder.or_else(shared).or(until_empty.map(emptied));
        plans.push((marks, unknown_reads, unknown_walks));
    }
    for (index, (marks, unknown_reads, unknown_walks)) in plans.iter().enumerate() {
        let (placed, homes, unknowns) = (&placed[index], &homes[index], &mut slice.unknowns);
        let cutter = Cutter { kept: &kept, marks, unknown_reads, unknown_walks, placed, homes, unknowns };
        cutter.cut(&mut copies[index], kernels[index].functions.len());
    }
    Some(Slice { kernels: copies, ..slice })
}

fn emptied(span: &Span) -> Disorder {
    Disorder { cause: "a loop ends when a FIFO happens to be empty".into(), spans: vec![span.clone()] }
}

/// Joins the colors that routes swap, and keeps the values of message-passing colors, among which are
/// the headers.
fn add_routes(graph: &mut Graph, program: &Program) {
    let (mut swapped, mut banks) = (HashSet::new(), HashSet::new());
    for class in program.classes.values() {
        let swapping = class
            .routes
            .iter()
            .filter(|painted| painted.route.positions.iter().any(|position| position.swaps));
        for painted in swapping.filter(|painted| swapped.insert(painted.color)) {
            let (own, partner) = (graph.color(painted.color), graph.color(painted.color.partner()));
            graph.needs(own, partner);
        }
        for (bank, span) in class.banks.iter().filter(|(bank, _)| banks.insert(*bank)) {
            let messages = graph.color(bank.color(Port::Core));
            graph.root(messages, Some(span));
        }
    }
    // Routes written at run time may swap any pair.
    if program.images.values().any(|image| image.reconfigures) {
        for color in tungsten_ir::fabric::Color::all() {
            let (own, partner) = (graph.color(color), graph.color(color.partner()));
            graph.needs(own, partner);
        }
    }
    // A queue that is bound again may carry its values on any color.
    if program.images.values().any(|image| rebinds_queues(image, program.machine.arch)) {
        let any = graph.node();
        for color in tungsten_ir::fabric::Color::all() {
            let values = graph.color(color);
            graph.needs(values, any);
            graph.needs(any, values);
        }
    }
}

fn rebinds_queues(image: &Image, arch: Arch) -> bool {
    let mut addresses = image
        .symbols
        .iter()
        .filter(|symbol| symbol.address.0 >= registers::FIRST)
        .flat_map(|symbol| (symbol.address.0..=u16::MAX).take(symbol.shape.words() as usize));
    let is_queue = |address| {
        matches!(Register::at(arch, address), Some(Register::InputQueue(_) | Register::OutputQueue(_)))
    };
    image.reconfigures && addresses.any(is_queue)
}

/// The conflict as a disorder, if communication depends on who wins it.
fn disorder(
    kernel: &Kernel,
    conflict: &Conflict,
    marks: &HashMap<Key, Mark>,
    kept: &Kept,
) -> Option<Disorder> {
    let steers = |key| marks.get(&key).is_some_and(|mark| kept.has(mark.exact));
    let what = match conflict.uses[0].what {
        Shared::Variable(var, _) if conflict.uses.iter().all(|one| steers(one.key)) => {
            format!("share `{}`, which steers communication", kernel.vars[var].name.text)
        }
        Shared::Input(socket) => format!("receive on the color of `{}`", kernel.sockets[socket].name.text),
        Shared::Output(socket) => format!("send on the color of `{}`", kernel.sockets[socket].name.text),
        Shared::Fifo(fifo, _) => format!("use one end of the FIFO `{}`", kernel.fifos[fifo].name.text),
        _ => return None,
    };
    let spans = conflict.uses.iter().map(|one| one.span.clone()).collect();
    Some(Disorder { cause: format!("two threads that run at the same time {what}"), spans })
}
