//! Images and cores: a program's sources, and what the host or a run has put in its memory.

mod format;
mod globals;
mod recipe;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use recipe::Recipe;
use tungsten::data::{Data, replace_file};
use tungsten::{Code, Error, Options, Result, Sim};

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
                .map(|memory| Memory { kernels: memory.kernels.clone(), values: part(&memory.values) }),
            variables: kept.chain(changed.map(|(name, bytes)| (name.to_owned(), bytes.into()))).collect(),
        };
        replace_file(path, |file| format::write(&contents, file))
    }

    /// Loads the program, with the hardware's flat addressing, and fills its memory.
    pub fn load(self, options: Options) -> Result<(Sim, Recipe)> {
        let Image { path, file, contents: Contents { recipe, memory, variables } } = self;
        let mut sim = recipe.design()?.load_with(options.arch(recipe.arch).allow(Code::OutOfBounds))?;
        let unreadable = |cause| cannot("read", &path, &cause);
        if let Some(Memory { kernels, values }) = memory {
            let values = format::part(&file, &values).map_err(unreadable)?;
            globals::restore(&mut sim, &kernels, values).map_err(unreadable)?;
        }
        for (name, range) in variables {
            let (ty, axes) = sim.variable(&name)?.as_numbers();
            let bytes = format::bytes(&file, &range).map_err(unreadable)?;
            let misfit = || refused(&path, &format!("holds a value of another size than `{name}`"));
            sim.write_data(&name, &Data::new(ty, axes, bytes).ok_or_else(misfit)?)?;
        }
        Ok((sim, recipe))
    }
}

/// Writes the core of `sim`: its sources, and every global of every PE.
pub fn save_core(path: &Path, recipe: Recipe, sim: &Sim) -> Result<()> {
    let contents = Contents { recipe, memory: Some(globals::save(sim)), variables: Vec::new() };
    replace_file(path, |file| format::write(&contents, file))
}

fn refused(path: &Path, flaw: &str) -> Error {
    failure(format!("`{}` {flaw}", path.display())).help("delete it and build it again").into()
}
