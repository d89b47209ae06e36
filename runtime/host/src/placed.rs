//! A program that is placed and lowered, to look at without loading it.

use std::fmt::{self, Write};
use std::sync::Arc;

use tungsten_compile::program::{ImageId, Program};
use tungsten_findings::count;
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Code, Diagnostic, Table};
use tungsten_view::Picture;

use crate::{Design, Options, Result, map};

/// A design after placement and lowering. It takes no memory for the PEs' variables.
#[derive(Clone, Debug)]
#[must_use]
pub struct Placed {
    program: Program,
    warnings: Vec<Diagnostic>,
    /// The images that the listing and the map show.
    chosen: Vec<ImageId>,
}

impl Design {
    /// Places the layout and lowers its kernels as `options` say.
    pub fn place_with(&self, options: &Options) -> Result<Placed> {
        let (program, warnings) = self.compile(options)?;
        Ok(Placed { chosen: program.images.ids().collect(), program, warnings })
    }

    /// What each statement became on a WSE-3 and what it costs, as `tungsten listing` shows it.
    pub fn listing(&self) -> Result<String> {
        Ok(self.place_with(&Options::default())?.listing())
    }

    /// The memory, colors, queues and tasks of each kernel on a WSE-3, as `tungsten map` shows them.
    pub fn map(&self) -> Result<String> {
        Ok(self.place_with(&Options::default())?.map())
    }

    /// The routes on a WSE-3, as `tungsten view` draws them.
    pub fn picture(&self) -> Result<Picture<'static>> {
        Ok(Picture::from(self.compile(&Options::default())?.0))
    }
}

impl Placed {
    /// Lists and maps only the kernel called `name`.
    pub fn kernel(mut self, name: &str) -> Result<Self> {
        let images = &self.program.images;
        self.chosen.retain(|&id| images[id].kernel.text == name);
        if self.chosen.is_empty() {
            let error = Diagnostic::error(Code::UnknownName, format!("the layout places no kernel `{name}`"));
            return Err(error.suggest(name, images.values().map(|image| image.kernel.text.as_str())).into());
        }
        Ok(self)
    }

    /// Lists and maps only what the PE in column `x` and row `y` runs.
    pub fn at(self, (x, y): (u16, u16)) -> Result<Self> {
        let at = Coord::new(x, y);
        let image = self.program.image_id(at);
        let missing = || Diagnostic::error(Code::HostAccess, format!("no kernel runs at {at}"));
        Ok(Self { chosen: vec![image.ok_or_else(missing)?], ..self })
    }

    /// What was noticed in the sources and while placing them.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What each statement became and costs, and why a loop is not a vector instruction.
    pub fn listing(&self) -> String {
        self.describe(|out, id| out.write_str(&tungsten_compile::lower::listing(&self.program.images[id])))
    }

    /// The memory, colors, queues and tasks that each kernel uses.
    pub fn map(&self) -> String {
        self.describe(|out, id| map::write(out, &self.program, id))
    }

    /// The routes.
    pub fn picture(&self) -> Picture<'_> {
        Picture::of(&self.program)
    }

    /// The program, as another rank [serves](tungsten_sim::ranks::serve) it.
    pub fn into_program(self) -> Arc<Program> {
        self.program.into()
    }

    /// A heading for each chosen image, then what `body` says of it.
    fn describe(&self, body: impl Fn(&mut String, ImageId) -> fmt::Result) -> String {
        let program = &self.program;
        let mut users: Table<ImageId, Option<(Coord, u64)>> = program.images.ids().map(|_| None).collect();
        for (at, &class) in program.bounds.coords().zip(&program.tiles) {
            if let Some(code) = &program.classes[class].code {
                users[code.image].get_or_insert((at, 0)).1 += 1;
            }
        }
        let sections = self.chosen.iter().filter_map(|&id| {
            let ((first, tiles), kernel) = (users[id]?, &program.images[id].kernel.text);
            let mut section = format!("kernel {kernel} on {}, from {first}\n", count(tiles, "PE"));
            body(&mut section, id).expect("a string takes any text");
            Some(section)
        });
        sections.collect::<Vec<_>>().join("\n")
    }
}
