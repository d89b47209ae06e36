//! `tungsten explain`

use tungsten::{Code, Result};

use crate::terminal::{self, Status};

/// The error index, which the book includes too. It has a section for every code.
const INDEX: &str = include_str!("../errors.md");

/// Explain a diagnostic's code, or list them all
#[derive(clap::Args)]
pub struct Args {
    /// The word in brackets after `error` or `warning`
    code: Option<Code>,
}

pub fn main(args: Args) -> Result<Status> {
    terminal::answer(|out| match args.code {
        Some(code) => {
            writeln!(out, "{code}\n")?;
            let lines: Vec<&str> = section(code).lines().collect();
            // Every second part is a listing.
            let mut parts = lines.split(|line| line.starts_with("```")).zip(["", "    "].iter().cycle());
            parts.try_for_each(|(part, indent)| {
                part.iter().try_for_each(|line| writeln!(out, "{indent}{line}"))
            })
        }
        None => Code::ALL.iter().try_for_each(|&code| {
            writeln!(out, "{:20} {}", code.name(), section(code).lines().next().unwrap_or_default())
        }),
    })
}

fn section(code: Code) -> &'static str {
    let mut sections = INDEX.split("\n##").filter_map(|section| section.strip_prefix("# ")?.split_once('\n'));
    sections.find(|(heading, _)| heading.trim_end() == code.name()).map_or("", |(_, text)| text.trim())
}
