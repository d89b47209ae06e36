//! The memory, queues, colors and tasks of a lowered kernel, as text.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::{Filter, Image, Shape, Symbol};
use tungsten_compile::program::{ImageId, Program};
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::Name;
use tungsten_ir::machine::registers;

pub fn write(out: &mut dyn Write, program: &Program, id: ImageId) -> fmt::Result {
    let image = &program.images[id];
    memory(out, program, image)?;
    queues(out, program, image)?;
    colors(out, program, id)?;
    tasks(out, image)
}

fn memory(out: &mut dyn Write, program: &Program, image: &Image) -> fmt::Result {
    let (code, capacity) = (image.code_size, program.machine.memory_words);
    let (used, about) = (image.addressable, code.words());
    writeln!(out, "  memory: {used} of {capacity} words, and about {about} for code")?;
    let mut symbols: Vec<_> = image.symbols.iter().collect();
    symbols.sort_by_key(|symbol| symbol.address);
    let (variables, registers) =
        symbols.split_at(symbols.partition_point(|symbol| symbol.address.0 < registers::FIRST));
    variables.iter().try_for_each(|symbol| declaration(out, symbol))?;
    let end = variables.iter().map(|it| u32::from(it.address.0) + it.shape.words()).max().unwrap_or(0);
    if let Some(rest @ 1..) = u32::from(image.addressable).checked_sub(end) {
        writeln!(out, "    {end:#06x} {rest:6}  locals")?;
    }
    for (words, what) in
        [(code.instructions, "instructions"), (code.descriptors, "descriptors"), (code.tasks, "task table")]
    {
        if words > 0 {
            writeln!(out, "    {:>6} {words:6}  {what}", "about")?;
        }
    }
    if !registers.is_empty() {
        writeln!(out, "  registers:")?;
    }
    registers.iter().try_for_each(|symbol| declaration(out, symbol))
}

fn declaration(out: &mut dyn Write, Symbol { name, address, shape, .. }: &Symbol) -> fmt::Result {
    let (dimensions, inner) = shape.dimensions();
    let ty = if let Shape::Scalar(scalar) = inner { scalar.to_string() } else { "record".into() };
    write!(out, "    {:#06x} {:6}  {ty} {name}", address.0, shape.words())?;
    dimensions.iter().try_for_each(|(dimension, len)| write!(out, "[{dimension}={len}]"))?;
    writeln!(out)
}

fn queues(out: &mut dyn Write, program: &Program, image: &Image) -> fmt::Result {
    let row = |queue: Queue, sockets: &[Name], depth: u8, on| {
        let sockets = sockets.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(", ");
        format!("    {}  {sockets}: {depth} wavelets of {}", queue.0, color(program, on))
    };
    let machine = program.machine;
    writeln!(out, "  input queues: {} of {}", image.inputs.len(), machine.input_queues.len())?;
    for input in &image.inputs {
        let filter = match input.filter {
            Some(Filter::Range { min, max, .. }) => format!(", passing indices in [{min}, {max})"),
            Some(Filter::Counter { period, passes, .. }) => format!(", passing {passes} of every {period}"),
            None => String::new(),
        };
        writeln!(out, "{}{filter}", row(input.queue, &input.sockets, input.depth, input.color))?;
    }
    writeln!(out, "  output queues: {} of {}", image.outputs.len(), machine.output_queues.len())?;
    image
        .outputs
        .iter()
        .try_for_each(|it| writeln!(out, "{}", row(it.queue, &it.sockets, it.depth, it.color)))
}

fn color(program: &Program, color: Color) -> String {
    let name = program.color_name(color).map(|name| format!(" ({name})"));
    format!("color {}{}", color.0, name.unwrap_or_default())
}

/// The colors painted on the PEs that run `image`, each with its distinct routes there.
fn colors(out: &mut dyn Write, program: &Program, image: ImageId) -> fmt::Result {
    let classes: Vec<_> = program.classes.values().filter(|class| class.image() == Some(image)).collect();
    let mut rows = Vec::new();
    for each in Color::all() {
        let routes = classes.iter().filter_map(|class| Some(class.route(each)?.route.to_string()));
        let banks = classes.iter().filter_map(|class| Some(format!("bank {}", class.bank(each)?.0)));
        let uses = Vec::from_iter(routes.chain(banks).collect::<BTreeSet<_>>());
        if !uses.is_empty() {
            rows.push(format!("    {}: {}", color(program, each), uses.join(" ")));
        }
    }
    writeln!(out, "  colors: {} of {}", rows.len(), Color::COUNT)?;
    rows.iter().try_for_each(|row| writeln!(out, "{row}"))
}

fn tasks(out: &mut dyn Write, image: &Image) -> fmt::Result {
    writeln!(out, "  threads: {}", image.threads)?;
    let teardown = image.teardown.map(|_| ("teardown", tungsten_compile::lower::Tasks::TEARDOWN));
    let tasks: Vec<_> =
        image.tasks.iter().map(|(name, id)| (name.text.as_str(), *id)).chain(teardown).collect();
    writeln!(out, "  tasks: {}", tasks.len())?;
    tasks.iter().try_for_each(|(name, id)| writeln!(out, "    {id:2}  {name}"))
}
