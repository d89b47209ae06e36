//! Everything that a program is built from, so that an image needs no other file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tungsten::ir::layout::Parameters;
use tungsten::ir::{Source, Span, error_at};
use tungsten::{Arch, Code, Design, Diagnostic, Levels, Options, Result};
use tungsten_compile::Program;
use tungsten_syntax::{Dialect, Files, Loader, Sources, Text, sources};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildInputs {
    pub arch: Arch,
    pub parameters: Parameters,
    /// The layout, and then every file that it includes or names.
    pub sources: Vec<Arc<Source>>,
    pub lookups: Vec<Lookup>,
}

/// The source called `by` asked for `path`, and got the source at index `found`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub by: String,
    pub path: String,
    pub found: usize,
}

impl BuildInputs {
    /// Reads a layout and what it names. Warnings come last.
    pub fn read(layout: &Path, libraries: &[PathBuf]) -> Result<(BuildInputs, Design, Vec<Diagnostic>)> {
        let mut files = Files::new(libraries);
        let layout = files.open(layout)?;
        let inputs = BuildInputs { sources: vec![layout.source.clone()], ..BuildInputs::default() };
        let mut recorder = RecordingLoader { files, inputs };
        let (design, warnings) = design(sources(&layout, &mut recorder))?;
        Ok((recorder.inputs, design, warnings))
    }

    pub fn design(&self) -> Result<Design> {
        let (design, _) = design(sources(&self.text(0), &mut &*self))?;
        // Whether code fits is an estimate that changes between releases. An image that was built must still open.
        let design = design.levels(Levels::default().allow(Code::MemoryOverflow));
        // An image may also hold values that were meant for other layouts of its test table.
        let known = design.layout().params.values().map(|param| param.name.text.clone());
        let values: Vec<_> = known.filter_map(|name| Some((*self.parameters.get(&name)?, name))).collect();
        Ok(values.into_iter().fold(design, |design, (value, name)| design.set(name, value)))
    }

    /// Places and lowers the program, without allocating memory for its PEs.
    pub fn compile(&self) -> Result<(Design, Program)> {
        let design = self.design()?;
        let (program, _) = design.compile(&Options::default().arch(self.arch))?;
        Ok((design, program))
    }

    fn text(&self, index: usize) -> Text {
        Text { source: self.sources[index].clone(), dialect: Dialect::Image }
    }
}

fn design(Sources { layout, kernels, diagnostics, .. }: Sources) -> Result<(Design, Vec<Diagnostic>)> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics.into());
    }
    Ok((Design::new(&layout, &kernels.iter().collect::<Vec<_>>()), diagnostics))
}

/// Loads from disk, and records each file and how it was found.
struct RecordingLoader {
    files: Files,
    inputs: BuildInputs,
}

impl Loader for RecordingLoader {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let text = self.files.load(path, by)?;
        let BuildInputs { sources, lookups, .. } = &mut self.inputs;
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

/// Replays the recorded lookups, so the files need not exist any more.
impl Loader for &BuildInputs {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let lookup = self.lookups.iter().find(|lookup| lookup.by == by.source.name && lookup.path == path);
        let missing = || error_at(Code::SourceFile, by, format!("the image does not hold `{path}`"));
        lookup.map(|lookup| self.text(lookup.found)).ok_or_else(missing)
    }
}
