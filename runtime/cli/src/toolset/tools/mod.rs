//! The commands that Makefiles call. Each takes words of the form `key=value`.

mod arguments;
mod compare;
mod elf;
mod hex;
mod make;
mod map;
mod order;
mod paint;
mod reports;
mod simulate;
mod transfer;

pub use arguments::setting;
use tungsten::ir::layout::Number;
use tungsten::{Design, Result};

use self::arguments::Arguments;
use super::image::Image;
use crate::terminal::{self, Status};

/// How logs and version lines name us, so that no one takes our results for the vendor's.
const IDENTITY: &str =
    concat!("tungsten ", env!("CARGO_PKG_VERSION"), " (Tungsten for Rust, not the vendor's toolchain)");

pub struct Tool {
    /// How it is called, starting with its name. A word that it does not show is unknown to it.
    usage: &'static str,
    /// Whether an unknown word could change the result, and so is an error rather than a warning.
    strict: bool,
    run: fn(&Arguments) -> Result<Status>,
}

const TOOLS: &[Tool] = &[
    Tool {
        usage: "paint source=FILE [image=FILE] [map=FILE] [arch=sdr|fyn] [lib=DIR]... [set=NAME=VALUE]... \
                [note=FILE] [entrymap=FILE] [ps=FILE] [regiondump=FILE] [listing=FILE] [annotate] [allow=CODE]...",
        strict: false,
        run: paint::paint,
    },
    Tool {
        usage: "miset image=FILE [out=FILE] [map=FILE] symbol=NAME [order=DIMENSIONS] [data=FILE] [decimal] [text]",
        strict: true,
        run: transfer::miset,
    },
    Tool {
        usage: "miget image=FILE [map=FILE] symbol=NAME [order=DIMENSIONS] [data=FILE] [out=FILE] [decimal] [text]",
        strict: true,
        run: transfer::miget,
    },
    Tool {
        usage: "fcmp a=FILE b=FILE [aformat=TYPE] [bformat=TYPE] [limit=RATIO] [report=COUNT]",
        strict: true,
        run: compare::fcmp,
    },
    Tool {
        usage: "simfabric elf=FILE [core=FILE] [cycles=N] [threads=N] [log=FILE] [html=FILE]",
        strict: false,
        run: simulate::simfabric,
    },
    Tool {
        usage: "simfabric-sdk elf=FILE [core=FILE] [cycles=N] [threads=N] [log=FILE] [html=FILE]",
        strict: false,
        run: simulate::simfabric,
    },
    Tool { usage: "carbide version", strict: false, run: carbide },
    Tool {
        usage: "milink image=FILE out=FILE [map=FILE]",
        strict: false,
        run: |args| copy(args, "image", "out"),
    },
    Tool { usage: "mielf image=FILE elf=FILE [w=COLUMNS] [h=ROWS]", strict: false, run: elf::mielf },
    Tool { usage: "cs-readelf [--fs] [--rect] [--arch] FILE", strict: true, run: elf::readelf },
    Tool { usage: "elfmi elf=FILE image=FILE", strict: false, run: |args| copy(args, "elf", "image") },
    Tool { usage: "weight [image=FILE] [out=FILE] [map=FILE]", strict: false, run: reports::weight },
    Tool {
        usage: "rows [run] [variables] [cleanup] [makefile=FILE] [make=COMMAND] [test=LABELS]",
        strict: true,
        run: make::rows,
    },
];

impl Tool {
    fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    /// The keys and flags that its usage shows.
    fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.usage.split(' ').skip(1).filter_map(|word| word.trim_start_matches('[').split(['=', ']']).next())
    }
}

/// The tools that get a link. `rows` serves only `test.mk`.
pub fn linked() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(Tool::name).filter(|&name| name != "rows")
}

/// Run one command of the toolset
#[derive(clap::Args)]
#[command(hide = true, disable_help_flag = true)]
pub struct Args {
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(TOOLS.iter().map(Tool::name)))]
    tool: String,

    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn main(args: Args) -> Result<Status> {
    let tool = TOOLS.iter().find(|tool| tool.name() == args.tool).expect("clap accepts no other name");
    if args.words.iter().any(|word| ["help", "--help", "-h"].contains(&word.as_str())) {
        return terminal::answer(|out| writeln!(out, "usage: {}", tool.usage));
    }
    if args.words == ["version"] || args.words == ["--version"] {
        return print_version();
    }
    (tool.run)(&Arguments::parse(tool, args.words)?)
}

fn print_version() -> Result<Status> {
    terminal::answer(|out| writeln!(out, "{IDENTITY}"))
}

/// The vendor's kernel compiler. Scripts only record its version, since `paint` runs it for them.
fn carbide(args: &Arguments) -> Result<Status> {
    if args.has("version") {
        return print_version();
    }
    Err(args.usage_error("kernels are compiled with their layout, by `paint`".into()))
}

/// Every step reads the one format, so linking has nothing to do and converting only drops the ELF wrapper.
fn copy(args: &Arguments, from: &str, to: &str) -> Result<Status> {
    Image::open(args.only_path(from)?)?.save(args.path(to)?, None)?;
    Ok(Status::Success)
}

/// Sets the layout's parameters from `variables`. Those that it lacks may hold anything.
pub fn with_parameters(mut design: Design, variables: &[(String, String)]) -> Result<Design> {
    for (name, value) in variables {
        if design.layout().params.values().any(|param| param.name.text == *name)
            && let Some(value) = setting::<Number>(name, Some(value))?
        {
            design = design.set(name, value);
        }
    }
    Ok(design)
}
