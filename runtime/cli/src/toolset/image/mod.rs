//! Images and cores: a program's sources, and what the host or a run has put in its memory.

mod format;
mod recipe;

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use recipe::Recipe;
use tungsten::data::{Data, replace_file};
use tungsten::ir::machine::registers;
use tungsten::{Code, Coord, Error, Options, Result, Sim};
use tungsten_compile::Program;

use self::format::{Contents, Memory, Payload};
use super::{cannot, failure};

/// An image or a core that has been read and found whole.
pub struct Image {
    path: PathBuf,
    file: File,
    contents: Contents<Range<u64>>,
}

impl Image {
    /// Writes an image that holds a program as it is at load.
    pub fn create(path: &Path, recipe: Recipe) -> Result<()> {
        replace_file(path, |file| {
            format::write(&Contents { recipe, memory: None, variables: Vec::new() }, file)
        })
    }

    pub fn open(path: &Path) -> Result<Image> {
        if !path.is_file() && path.exists() {
            return Err(failure(format!("`{}` is not a file", path.display())).into());
        }
        let file = File::open(path).map_err(|cause| cannot("read", path, &cause))?;
        let contents = format::read(&file).map_err(|flaw| refused(path, &flaw))?;
        Ok(Image { path: path.to_owned(), file, contents })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.contents.recipe
    }

    /// Writes a copy in which `changed`, if given, is the last variable to be set.
    pub fn save(&self, path: &Path, changed: Option<(&str, &[u8])>) -> Result<()> {
        let Contents { recipe, memory, variables } = &self.contents;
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
            recipe: recipe.clone(),
            memory: memory
                .as_ref()
                .map(|memory| Memory { layout: memory.layout, words: part(&memory.words) }),
            variables: kept.chain(changed.map(|(name, bytes)| (name.to_owned(), bytes.into()))).collect(),
        };
        replace_file(path, |file| format::write(&contents, file))
    }

    /// Loads the program, with the hardware's flat addressing, and fills its memory.
    pub fn load(self, options: Options) -> Result<(Sim, Recipe)> {
        let Image { path, file, contents: Contents { recipe, memory, variables } } = self;
        let mut sim = recipe.design()?.load_with(options.arch(recipe.arch).allow(Code::OutOfBounds))?;
        let stale =
            || refused(&path, "was written by a version of tungsten that lays out memory differently");
        let unreadable = |cause| cannot("read", &path, &cause);
        if let Some(Memory { layout, words }) = memory {
            if layout != fingerprint(sim.program()) || size(sim.program()) != words.end - words.start {
                return Err(stale());
            }
            format::part(&file, &words).and_then(|words| restore(&mut sim, words)).map_err(unreadable)?;
        }
        for (name, range) in variables {
            let (ty, axes) = sim.variable(&name)?.as_numbers();
            let bytes = format::bytes(&file, &range).map_err(unreadable)?;
            sim.write_data(&name, &Data::new(ty, axes, bytes).ok_or_else(stale)?)?;
        }
        Ok((sim, recipe))
    }
}

/// Writes the core of `sim`: every word that its kernels' variables can hold.
pub fn save_core(path: &Path, recipe: Recipe, sim: &Sim) -> Result<()> {
    let words = Payload { len: size(sim.program()), write: Box::new(|out| dump(sim, out)) };
    let contents = Contents {
        recipe,
        memory: Some(Memory { layout: fingerprint(sim.program()), words }),
        variables: Vec::new(),
    };
    replace_file(path, |file| format::write(&contents, file))
}

fn dump(sim: &Sim, out: &mut dyn Write) -> io::Result<()> {
    stored(sim.program()).try_for_each(|(at, size, mut registers)| {
        out.write_all(&sim.simulator().memory(at)[..size])?;
        registers
            .try_for_each(|register| out.write_all(&sim.simulator().register(at, register).to_le_bytes()))
    })
}

fn restore(sim: &mut Sim, mut words: impl Read) -> io::Result<()> {
    let program = sim.program().clone();
    for (at, size, registers) in stored(&program) {
        words.read_exact(&mut sim.simulator_mut().memory_mut(at)[..size])?;
        for register in registers {
            let mut word = [0; 2];
            words.read_exact(&mut word)?;
            sim.simulator_mut().set_register(at, register, u16::from_le_bytes(word));
        }
    }
    Ok(())
}

/// The bytes that [`dump`] writes.
fn size(program: &Program) -> u64 {
    stored(program).map(|(_, memory, registers)| (memory + 2 * registers.count()) as u64).sum()
}

/// For each PE with a kernel: the bytes of its memory, and the registers that its variables name.
fn stored(program: &Program) -> impl Iterator<Item = (Coord, usize, impl Iterator<Item = u16>)> {
    program.bounds.coords().filter_map(|at| {
        let image = program.image(at)?;
        let named = image.symbols.iter().filter(|symbol| symbol.address.0 >= registers::FIRST);
        let registers =
            named.flat_map(|symbol| (symbol.address.0..=u16::MAX).take(symbol.shape.words() as usize));
        Some((at, 2 * usize::from(image.addressable), registers))
    })
}

/// A checksum of where every variable lies.
fn fingerprint(program: &Program) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for symbol in program.images.values().flat_map(|image| &image.symbols) {
        hasher.update(
            format!("{} {} {};", symbol.name.text, symbol.address.0, symbol.shape.words()).as_bytes(),
        );
    }
    hasher.finalize()
}

fn refused(path: &Path, flaw: &str) -> Error {
    failure(format!("`{}` {flaw}", path.display())).help("delete it and build it again").into()
}
