//! `paint`: builds a layout into an image.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tungsten::data::replace_file;
use tungsten::{Design, Options, Result};
use tungsten_compile::Program;

use super::{Words, map, reports, with_parameters};
use crate::terminal::{self, Status};
use crate::toolset::image::{Image, Recipe};

type Report = fn(&Design, &Program, &mut dyn Write) -> io::Result<()>;

const REPORTS: [(&str, Report); 6] = [
    ("map", map::write),
    ("note", reports::note),
    ("entrymap", reports::entries),
    ("ps", reports::picture),
    ("regiondump", reports::regions),
    ("listing", reports::listing),
];

pub fn paint(words: &Words) -> Result<Status> {
    let libraries: Vec<PathBuf> = words.all("lib").map(PathBuf::from).collect();
    let variables = words.all("set").map(|setting| match setting.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err(words.wrong(format!("expected `set NAME=VALUE`, found `set {setting}`"))),
    });
    let variables: Vec<_> = variables.collect::<Result<_>>()?;
    let arch = words.parsed("arch")?.unwrap_or_default();

    let (recipe, design, warnings) = Recipe::read(words.path("source")?, &libraries)?;
    terminal::complain(&warnings);
    let design = with_parameters(design, &variables)?;
    let (program, warnings) = design.compile(&Options::default().arch(arch))?;
    terminal::complain(&warnings);
    if let Some(path) = words.get("image") {
        Image::create(Path::new(path), Recipe { arch, parameters: design.parameters().clone(), ..recipe })?;
    }
    for (key, report) in REPORTS {
        if let Some(path) = words.get(key) {
            replace_file(Path::new(path), |file| report(&design, &program, file))?;
        }
    }
    Ok(Status::Success)
}
