//! The files in which `paint` describes a program, and `weight`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tungsten::data::replace_file;
use tungsten::ir::Id;
use tungsten::{Coord, Design, Result};
use tungsten_compile::program::{Bounds, ClassId};
use tungsten_compile::{Program, lower};

use super::IDENTITY;
use super::arguments::Arguments;
use crate::terminal::{self, Status};
use crate::toolset::image::Image;
use crate::toolset::io_error;

/// Shows how much memory each kernel takes, and copies the image to `out=`. No later step needs it.
pub fn weight(args: &Arguments) -> Result<Status> {
    if !args.has("image") && !args.has("out") {
        return terminal::answer(|out| writeln!(out, "weight: no `image=` to weigh"));
    }
    let image = Image::open(args.only_path("image")?)?;
    let (design, program) = image.inputs().compile()?;
    terminal::print(|out| note(&design, &program, out))?;
    args.get("out").map_or(Ok(()), |out| image.save(Path::new(out), None))?;
    Ok(Status::Success)
}

/// The layout's size and colors, and the memory of each kernel.
pub fn note(design: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    let (Bounds { origin, width, height }, machine) = (program.bounds, program.machine);
    writeln!(file, "{}: {width} x {height} PEs from {origin}, on {}", design.layout().name, machine.arch)?;
    design.parameters().iter().try_for_each(|(name, value)| writeln!(file, "parameter {name} = {value}"))?;
    for (number, name) in program.color_names.iter().enumerate() {
        name.iter().try_for_each(|name| writeln!(file, "color {number} {}", name.text))?;
    }
    let mut counts = vec![0; program.images.len()];
    for image in program.tiles.iter().filter_map(|&class| program.classes[class].image()) {
        counts[image.index()] += 1;
    }
    program.images.values().zip(counts).try_for_each(|(image, count)| {
        let (name, words) = (&image.kernel.text, image.addressable);
        writeln!(file, "kernel {name}: {words} of {} words on each of {count} PEs", machine.memory_words)
    })
}

/// Each kernel's handlers and the addresses of its variables.
pub fn entries(_: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    for image in program.images.values() {
        writeln!(file, "kernel {}", image.kernel.text)?;
        image.tasks.iter().try_for_each(|(name, id)| writeln!(file, "  task {id} {}", name.text))?;
        for symbol in &image.symbols {
            writeln!(file, "  {:#06x} {}", symbol.address.0, symbol.name)?;
        }
    }
    Ok(())
}

/// Each kind of PE, and then the kinds along each row.
pub fn regions(_: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    for (id, class) in program.classes.iter() {
        write!(file, "kind {}:", id.index())?;
        class.regions.iter().try_for_each(|&region| write!(file, " '{}", program.regions[region].name))?;
        if let Some(image) = class.image() {
            write!(file, " {}.w", program.images[image].kernel)?;
        }
        class.routes.iter().try_for_each(|painted| write!(file, " {}{}", painted.color.0, painted.route))?;
        class.banks.iter().try_for_each(|(bank, _)| write!(file, " bank({})", bank.0))?;
        writeln!(file)?;
    }
    runs(program)
        .try_for_each(|(at, count, class)| writeln!(file, "{count} of kind {} from {at}", class.index()))
}

/// The layout in PostScript, with a hue for each kernel and grey for PEs that only route.
pub fn picture(_: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    const SIDE: f64 = 540.0;
    let (origin, scale) =
        (program.bounds.origin, SIDE / f64::from(program.bounds.width.max(program.bounds.height)));
    writeln!(file, "%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 {SIDE} {SIDE}\n{scale} dup scale")?;
    for (at, count, class) in runs(program) {
        let class = &program.classes[class];
        let shade = match class.image() {
            Some(image) => format!("{:.3} 0.6 0.9", image.index() as f64 / program.images.len() as f64),
            None if class.routes.is_empty() && class.banks.is_empty() => continue,
            None => "0 0 0.8".to_owned(),
        };
        writeln!(file, "{shade} sethsbcolor {} {} {count} 1 rectfill", at.x - origin.x, at.y - origin.y)?;
    }
    writeln!(file, "showpage")
}

/// The layout's graph, and each kernel's bytecode.
pub fn listing(design: &Design, program: &Program, file: &mut dyn Write) -> io::Result<()> {
    write!(file, "{}", design.layout())?;
    program.images.values().try_for_each(|image| write!(file, "\n{}", lower::listing(image)))
}

/// Writes each kernel's bytecode where scripts look for the vendor's annotated assembly.
pub fn annotate(image: &Path, program: &Program) -> Result<()> {
    let folder =
        image.with_file_name(format!("{}_artefacts", image.file_stem().unwrap_or_default().display()));
    fs::create_dir_all(&folder).map_err(|cause| io_error("create", &folder, &cause))?;
    let mut by_kernel: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for image in program.images.values() {
        by_kernel.entry(image.kernel.text.replace(['/', '\\'], "_")).or_default().push(image);
    }
    by_kernel.iter().try_for_each(|(kernel, images)| {
        replace_file(&folder.join(format!("{kernel}.yeti")), |file| {
            writeln!(file, "// Simulator bytecode, not assembly, from {IDENTITY}")?;
            images.iter().try_for_each(|image| write!(file, "\n{}", lower::listing(image)))
        })
    })
}

/// Neighbours of one class within a row: the first, their count and their class.
pub fn runs(program: &Program) -> impl Iterator<Item = (Coord, u16, ClassId)> {
    let origin = program.bounds.origin;
    program.tiles.chunks(program.bounds.width.into()).zip(origin.y..).flat_map(move |(row, y)| {
        row.chunk_by(|a, b| a == b).scan(origin.x, move |x, run| {
            let (at, count) = (Coord::new(*x, y), run.len() as u16);
            *x += count;
            Some((at, count, run[0]))
        })
    })
}
