//! `miset` and `miget`: move one variable between an image and a file.

use std::io::{self, IsTerminal};
use std::path::Path;

use tungsten::data::{Data, Format, Wanted, replace_file};
use tungsten::ir::kernel::Scalar;
use tungsten::{Axis, Design, Options, Result, Variable};

use super::map::{self, WORD};
use super::order::Order;
use super::words::Words;
use crate::terminal::{self, Status};
use crate::toolset::image::Image;

/// How the file holds the variable.
struct Arrangement {
    order: Order,
    format: Format,
    ty: Scalar,
    axes: Vec<Axis>,
}

impl Arrangement {
    /// Text holds whole values, unless the order names their words.
    fn new(words: &Words, design: &Design, variable: &Variable, as_text: bool) -> Result<Self> {
        let order = Order::parse(words.get("order"), variable.name(), map::axes(design, variable))?;
        let format = if as_text || words.has("decimal") || words.has("text") {
            Format::Text(' ')
        } else {
            Format::Raw
        };
        let (mut ty, mut axes) = (variable.as_numbers().0, order.axes());
        if ty.words() > 1 && order.names_words {
            ty = Scalar::U16;
        } else if ty.words() > 1 {
            axes.retain(|axis| axis.name != WORD);
        }
        Ok(Self { order, format, ty, axes })
    }
}

pub fn miset(words: &Words) -> Result<Status> {
    let (path, name) = (words.path("image")?, words.need("symbol")?);
    let image = Image::open(path)?;
    let (design, program) = image.recipe().compile()?;
    let variable = Variable::find(&program, name)?;
    let Arrangement { order, format, ty, axes } = Arrangement::new(words, &design, &variable, false)?;
    let source = if io::stdin().is_terminal() {
        words.need("data")?
    } else {
        words.get("data").unwrap_or("/dev/stdin")
    };
    let data = Data::open_as(Path::new(source), format, Wanted { name, ty, axes: Some(&axes) })?;
    let moved = order.to_variable(data.bytes());
    image.save(
        words.get("out").map_or(path, Path::new),
        Some((name, moved.as_deref().unwrap_or(data.bytes()))),
    )?;
    Ok(Status::Success)
}

pub fn miget(words: &Words) -> Result<Status> {
    let name = words.need("symbol")?;
    let image = Image::open(words.path("image")?)?;
    let design = image.recipe().design()?;
    let (sim, _) = image.load(Options::default())?;
    let destination = words.get("data").or(words.get("out"));
    let for_reading = destination.is_none() && io::stdout().is_terminal();
    let Arrangement { order, format, ty, axes } =
        Arrangement::new(words, &design, &sim.variable(name)?, for_reading)?;
    let data = sim.read_data(name)?;
    // The process is about to end, and freeing a wafer's memory takes time.
    std::mem::forget(sim);
    let data = match order.to_file(data.bytes()) {
        None if format == Format::Raw => data,
        moved => Data::new(ty, axes, moved.unwrap_or_else(|| data.bytes().to_vec()))
            .expect("an order only moves words"),
    };
    match destination {
        Some(path) => replace_file(Path::new(path), |file| data.write(format, file))?,
        None => terminal::print(|out| data.write(format, out))?,
    }
    Ok(Status::Success)
}
