//! `paint`: builds a layout into an image.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tungsten::data::replace_file;
use tungsten::{Design, Options, Result};
use tungsten_compile::Program;

use super::{Arguments, map, reports, setting, with_parameters};
use crate::terminal::{self, Status};
use crate::toolset::image::{BuildInputs, Image};

type Report = fn(&Design, &Program, &mut dyn Write) -> io::Result<()>;

const REPORTS: [(&str, Report); 6] = [
    ("map", map::write),
    ("note", reports::note),
    ("entrymap", reports::entries),
    ("ps", reports::picture),
    ("regiondump", reports::regions),
    ("listing", reports::listing),
];

pub fn paint(args: &Arguments) -> Result<Status> {
    let libraries: Vec<PathBuf> = args.all("lib").map(PathBuf::from).collect();
    let variables = args.all("set").map(|setting| match setting.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err(args.usage_error(format!("expected `set NAME=VALUE`, found `set {setting}`"))),
    });
    let variables: Vec<_> = variables.collect::<Result<_>>()?;
    let arch = args.parsed("arch")?.unwrap_or_default();

    let (inputs, design, warnings) = BuildInputs::read(args.path("source")?, &libraries)?;
    terminal::complain(&warnings);
    let design = with_parameters(design, &variables)?;
    let allowed: Vec<_> =
        args.all("allow").map(|code| setting("allow", Some(code))).collect::<Result<_>>()?;
    let options = allowed.into_iter().flatten().fold(Options::default().arch(arch), Options::allow);
    let (program, warnings) = design.compile(&options)?;
    terminal::complain(&warnings);
    if let Some(path) = args.get("image") {
        let inputs = BuildInputs { arch, parameters: design.parameters().clone(), ..inputs };
        Image::create(Path::new(path), inputs, None)?;
    }
    for (key, report) in REPORTS {
        if let Some(path) = args.get(key) {
            replace_file(Path::new(path), |file| report(&design, &program, file))?;
        }
    }
    if let Some(image) = args.get("image").filter(|_| args.has("annotate")) {
        reports::annotate(Path::new(image), &program)?;
    }
    Ok(Status::Success)
}
