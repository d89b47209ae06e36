//! A kernel without a layout.

use std::path::{Path, PathBuf};

use tungsten_check::Checked;
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::Parameters;
use tungsten_ir::{Code, Diagnostic, Span};
use tungsten_syntax::extensions::{self, Recorded};
use tungsten_syntax::format::Language;
use tungsten_syntax::{Files, Loader, Text};

use crate::design::unless_rejected;
use crate::{Options, Result};

/// Checks a `.w` file on its own: its syntax and types, and with values for its parameters also what
/// it needs of one PE and the races among its arms. Its protocol stays undecided.
pub fn check_kernel(
    path: impl AsRef<Path>,
    libraries: &[PathBuf],
    parameters: &Parameters,
    options: Options,
) -> Result<Checked> {
    let mut files = Files::new(libraries);
    let text = files.open(path)?;
    let mut files = Recorded::new(Language::Tungsten, &text, &mut files);
    let (kernel, mut found) = parse_kernel(&text, &mut files);
    if !found.iter().any(Diagnostic::is_error) {
        found.extend(crate::parameters::unknown_to_kernel(&kernel, parameters));
        if options.levels.denies(Code::Extension) {
            found.extend(extensions::find(&files.texts, [&kernel]));
        }
        found.extend(tungsten_check::lone_kernel(&kernel, parameters, options.arch));
    }
    unless_rejected(Checked::from_findings(found, &options.levels))
}

/// Parses a kernel, and names it after its file.
pub(crate) fn parse_kernel(text: &Text, loader: &mut dyn Loader) -> (Kernel, Vec<Diagnostic>) {
    let stem = Path::new(&text.source.name).file_stem().unwrap_or_default().to_string_lossy();
    let name = Name { text: stem.into(), span: Span::new(&text.source, 0, 0) };
    tungsten_syntax::tungsten::kernel(name, text, loader)
}
