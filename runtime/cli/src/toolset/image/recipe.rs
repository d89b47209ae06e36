//! Everything that a program is built from, so that an image needs no other file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tungsten::ir::layout::Parameters;
use tungsten::ir::{Source, Span};
use tungsten::{Arch, Code, Design, Diagnostic, Options, Result};
use tungsten_compile::Program;
use tungsten_syntax::{Dialect, Files, Loader, Sources, Text, sources};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub arch: Arch,
    pub parameters: Parameters,
    /// The layout, and then every text that it led to.
    pub sources: Vec<Arc<Source>>,
    pub lookups: Vec<Lookup>,
}

/// The source called `by` asked for `path`, and got the source at index `found`.
#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    pub by: String,
    pub path: String,
    pub found: usize,
}

impl Recipe {
    /// Reads a layout and what it names. Warnings come last.
    pub fn read(layout: &Path, libraries: &[PathBuf]) -> Result<(Recipe, Design, Vec<Diagnostic>)> {
        let mut files = Files::new(libraries);
        let layout = files.open(layout)?;
        let mut recorder =
            Recorder { files, recipe: Recipe { sources: vec![layout.source.clone()], ..Recipe::default() } };
        let (design, warnings) = design(sources(&layout, &mut recorder))?;
        Ok((recorder.recipe, design, warnings))
    }

    pub fn design(&self) -> Result<Design> {
        let (design, _) = design(sources(&self.text(0), &mut &*self))?;
        Ok(self.parameters.iter().fold(design, |design, (name, value)| design.set(name, *value)))
    }

    /// Places and lowers the program, without making room for its PEs.
    pub fn compile(&self) -> Result<(Design, Program)> {
        let design = self.design()?;
        let (program, _) = design.compile(&Options::default().arch(self.arch))?;
        Ok((design, program))
    }

    fn text(&self, index: usize) -> Text {
        Text { source: self.sources[index].clone(), dialect: Dialect::File }
    }
}

fn design(Sources { layout, kernels, diagnostics }: Sources) -> Result<(Design, Vec<Diagnostic>)> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics.into());
    }
    Ok((Design::new(&layout, &kernels.iter().collect::<Vec<_>>()), diagnostics))
}

struct Recorder {
    files: Files,
    recipe: Recipe,
}

impl Loader for Recorder {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let text = self.files.load(path, by)?;
        let Recipe { sources, lookups, .. } = &mut self.recipe;
        let found = sources.iter().position(|known| Arc::ptr_eq(known, &text.source)).unwrap_or_else(|| {
            sources.push(text.source.clone());
            sources.len() - 1
        });
        let lookup = Lookup { by: by.source.name.clone(), path: path.to_owned(), found };
        if !lookups.contains(&lookup) {
            lookups.push(lookup);
        }
        Ok(text)
    }
}

impl Loader for &Recipe {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let lookup = self.lookups.iter().find(|lookup| lookup.by == by.source.name && lookup.path == path);
        let missing =
            || Diagnostic::error(Code::SourceFile, format!("the image does not hold `{path}`")).label(by, "");
        lookup.map(|lookup| self.text(lookup.found)).ok_or_else(missing)
    }
}
