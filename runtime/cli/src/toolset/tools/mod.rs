//! The commands that Makefiles call. Each takes words of the form `key=value`.

mod compare;
mod make;
mod map;
mod order;
mod paint;
mod reports;
mod simulate;
mod transfer;
mod words;

use tungsten::ir::layout::Number;
use tungsten::{Design, Result};
pub use words::setting;

use self::words::Words;
use super::image::Image;
use crate::terminal::{self, Status};

pub struct Tool {
    /// How it is called, starting with its name. A word that it does not show is unknown to it.
    usage: &'static str,
    /// Whether an unknown word could change the result, and so is an error rather than a warning.
    strict: bool,
    run: fn(&Words) -> Result<Status>,
}

const TOOLS: &[Tool] = &[
    Tool {
        usage: "paint source=FILE [image=FILE] [map=FILE] [arch=sdr|fyn] [lib=DIR]... [set=NAME=VALUE]... \
                [note=FILE] [entrymap=FILE] [ps=FILE] [regiondump=FILE] [listing=FILE]",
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
        usage: "milink image=FILE out=FILE [map=FILE]",
        strict: false,
        run: |words| copy(words, "image", "out"),
    },
    Tool { usage: "mielf image=FILE elf=FILE", strict: false, run: |words| copy(words, "image", "elf") },
    Tool { usage: "elfmi elf=FILE image=FILE", strict: false, run: |words| copy(words, "elf", "image") },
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
        return terminal::print(|out| writeln!(out, "usage: {}", tool.usage)).map(|()| Status::Success);
    }
    (tool.run)(&Words::parse(tool, args.words)?)
}

/// Linking and converting have nothing to do, since every step reads the one format.
fn copy(words: &Words, from: &str, to: &str) -> Result<Status> {
    Image::open(words.only_path(from)?)?.save(words.path(to)?, None)?;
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
