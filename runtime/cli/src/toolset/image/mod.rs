//! Images and cores: a program's sources, and what the host or a run has put in its memory.

pub mod elf;
mod format;
mod globals;
mod inputs;

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use inputs::BuildInputs;
use tungsten::data::replace_file;
use tungsten::{Arch, Code, Design, Error, Options, Result, Sim};
use tungsten_compile::program::Bounds;

use self::format::{Contents, Memory, Payload};
use super::{file_error, io_error};

/// An image or a core that has passed its checksum.
pub struct Image {
    path: PathBuf,
    file: File,
    /// Where the image begins in the file, which it fills from there on.
    offset: u64,
    contents: Contents<Range<u64>>,
}

impl Image {
    /// Writes an image that holds a program as it is at load; or, after a `run`, a core with every global of every PE.
    pub(crate) fn create(path: &Path, inputs: BuildInputs, run: Option<&Sim>) -> Result<()> {
        let contents = Contents { inputs, memory: run.map(globals::save), variables: Vec::new() };
        replace_file(path, |file| format::write(&contents, file))
    }

    /// Opens `path` if it starts as an image or an ELF file does. Anything else is left to be read as a layout.
    pub fn open_if_image(path: &Path) -> Result<Option<Image>> {
        let mut start = [0; format::MAGIC.len()];
        // Reading from a pipe would take the bytes away from the layout's reader.
        let is_read =
            path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        let is_image = start == format::MAGIC || start.starts_with(elf::MAGIC);
        (is_read && is_image).then(|| Image::open(path)).transpose()
    }

    /// Reads the header and verifies the checksum of the whole image.
    pub fn open(path: &Path) -> Result<Image> {
        if !path.is_file() && path.exists() {
            return Err(file_error(format!("`{}` is not a file", path.display())).into());
        }
        let file = File::open(path).map_err(|cause| io_error("read", path, &cause))?;
        let offset = elf::image_offset(&file).map_err(|flaw| invalid_image(path, flaw))?;
        let contents = format::read(&file, offset).map_err(|flaw| invalid_image(path, &flaw))?;
        Ok(Image { path: path.to_owned(), file, offset, contents })
    }

    /// The program, with the parameters that it was built with.
    pub fn design(&self) -> Result<Design> {
        self.inputs().design()
    }

    /// The machine that it was built for.
    pub fn arch(&self) -> Arch {
        self.inputs().arch
    }

    /// Whether it holds the memory that a run left.
    pub fn is_core(&self) -> bool {
        self.contents.memory.is_some()
    }

    pub(crate) fn inputs(&self) -> &BuildInputs {
        &self.contents.inputs
    }

    /// Writes a copy in which `changed`, if given, is the last variable to be set.
    pub fn save(&self, path: &Path, changed: Option<(&str, &[u8])>) -> Result<()> {
        let Contents { inputs, memory, variables } = &self.contents;
        let part = |range: &Range<u64>| {
            let range = range.clone();
            let len = range.end - range.start;
            let copy =
                move |out: &mut dyn Write| io::copy(&mut format::part(&self.file, &range)?, out).map(drop);
            Payload { len, write: Box::new(copy) }
        };
        let kept = variables.iter().filter(|(name, _)| changed.is_none_or(|(changed, _)| changed != name));
        let kept = kept.map(|(name, range)| (name.clone(), part(range)));
        let contents = Contents {
            inputs: inputs.clone(),
            memory: memory
                .as_ref()
                .map(|memory| Memory { kernels: memory.kernels.clone(), values: part(&memory.values) }),
            variables: kept.chain(changed.map(|(name, bytes)| (name.to_owned(), bytes.into()))).collect(),
        };
        replace_file(path, |file| format::write(&contents, file))
    }

    /// Writes it inside an ELF file. A side of the fabric that is not given ends where the layout does.
    pub(crate) fn save_elf(&self, path: &Path, [columns, rows]: [Option<u32>; 2]) -> Result<()> {
        // Loading takes as much memory as a run, and tells nothing new about an image without values.
        let has_values = self.is_core() || !self.contents.variables.is_empty();
        let filled = has_values.then(|| self.load(Options::default())).transpose()?;
        let compiled;
        let program = if let Some(sim) = &filled {
            sim.program()
        } else {
            compiled = self.inputs().compile()?.1;
            &compiled
        };
        let Bounds { origin, width, height } = program.bounds;
        let columns = columns.unwrap_or(u32::from(origin.x) + u32::from(width));
        let rows = rows.unwrap_or(u32::from(origin.y) + u32::from(height));
        if columns < width.into() || rows < height.into() {
            let message = format!(
                "`{}` has {width} x {height} PEs, which do not fit a fabric of {columns} x {rows}",
                self.path.display()
            );
            return Err(file_error(message).help("raise `w=` and `h=`, or leave them out").into());
        }
        replace_file(path, |out| {
            let image = self.offset..self.file.metadata()?.len();
            elf::write(program, filled.as_ref(), [columns, rows], image.end - image.start, out)?;
            io::copy(&mut format::part(&self.file, &image)?, out).map(drop)
        })
    }

    /// What the ELF file around it says.
    pub(crate) fn elf_summary(&self) -> Result<elf::Summary> {
        elf::summary(&self.file).ok_or_else(|| {
            let message = format!("`{}` is not an ELF file, or is damaged", self.path.display());
            file_error(message).help("`mielf` makes one from an image").into()
        })
    }

    /// Loads the program, with the hardware's flat addressing, and fills its memory.
    pub fn load(&self, options: Options) -> Result<Sim> {
        let mut sim = self.design()?.load_with(options.arch(self.arch()).allow(Code::OutOfBounds))?;
        self.restore(&mut sim)?;
        Ok(sim)
    }

    /// Writes the stored values into `sim`, which was loaded from [`design`](Self::design).
    pub fn restore(&self, sim: &mut Sim) -> Result<()> {
        let Image { path, file, contents, .. } = self;
        let unreadable = |cause| io_error("read", path, &cause);
        if let Some(Memory { kernels, values }) = &contents.memory {
            let values = format::part(file, values).map_err(unreadable)?;
            globals::restore(sim, kernels, values).map_err(unreadable)?;
        }
        for (name, range) in &contents.variables {
            let bytes = format::bytes(file, range).map_err(unreadable)?;
            let wrong_size = |_| invalid_image(path, &format!("holds a value of another size than `{name}`"));
            sim.restore_bytes(&sim.variable(name)?, &bytes).map_err(wrong_size)?;
        }
        Ok(())
    }
}

fn invalid_image(path: &Path, flaw: &str) -> Error {
    file_error(format!("`{}` {flaw}", path.display())).help("delete it and build it again").into()
}
