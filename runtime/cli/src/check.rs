//! `tungsten check`

use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tungsten::check::{Ledger, Party};
use tungsten::{Checked, Level, Result, Verdict, Witness};

use crate::json;
use crate::program::ProgramArgs;
use crate::run::{Feed, symbol_file};
use crate::terminal::{self, Status};

/// Look for mistakes in a layout or a lone kernel, for all data and all timings
#[derive(clap::Args)]
#[command(mut_arg("path", |path| path.value_name("LAYOUT.paint|KERNEL.w").help("A layout, or one kernel")))]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,

    /// Check for the values that a file gives a variable, as `run` takes them
    #[arg(long, value_name = "SYMBOL=FILE", value_parser = symbol_file)]
    load: Vec<(String, PathBuf)>,

    /// Check for the values that a file feeds to an input port, as `run` takes them
    #[arg(long, value_name = "PORT[:TYPE]=FILE")]
    feed: Vec<Feed>,

    /// List the producer, route, consumer, count and width of each stream
    #[arg(long)]
    ledger: bool,

    /// Give up, as undecided, after this many steps
    #[arg(long, value_name = "N", default_value_t = tungsten::check::Budget::HOST.steps)]
    steps: u64,

    /// Report on standard output as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<Status> {
    let mut ledger = None;
    let mut checked = args
        .check(&mut ledger)
        .unwrap_or_else(|error| Checked::new(Verdict::Rejected, error.diagnostics().to_vec()));
    let replay = checked.witness.as_ref().map(replay_command);
    let doubt = checked.diagnostics.iter_mut().find(|one| one.level == Level::Note);
    if let Some((doubt, replay)) = doubt.zip(replay.as_ref()) {
        doubt.notes.push(format!("to see it go wrong: {replay}"));
    }
    let Checked { verdict, diagnostics, assumptions, .. } = &checked;
    if args.json {
        let mut fields =
            json!({"outcome": verdict.to_string(), "diagnostics": json::diagnostics(diagnostics)});
        if !assumptions.is_empty() {
            fields["assumptions"] = json!(assumptions);
        }
        if let Some((witness, replay)) = checked.witness.as_ref().zip(replay) {
            fields["witness"] = json!({"text": witness.to_string(), "command": replay});
        }
        if let Some(ledger) = &ledger {
            fields["ledger"] = ledger_json(ledger);
        }
        json::print(&fields)?;
    } else {
        terminal::complain(diagnostics);
        terminal::print(|out| {
            let mut ledger = ledger.iter().filter(|ledger| !ledger.streams.is_empty());
            ledger.try_for_each(|ledger| writeln!(out, "{ledger}"))?;
            writeln!(out, "{}", checked.conclusion())
        })?;
    }
    Ok(if *verdict == Verdict::Rejected { Status::Failure } else { Status::Success })
}

/// This command line as a `run` of the witness, quoted for a shell.
fn replay_command(witness: &Witness) -> String {
    let mut given = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .skip_while(|word| word != "check")
        .skip(1);
    let mut words = vec!["tungsten".to_owned(), "run".to_owned()];
    while let Some(word) = given.next() {
        match word.as_str() {
            "--steps" => _ = given.next(),
            "--ledger" | "--json" => {}
            _ if word.starts_with("--steps=") => {}
            _ => words.push(word),
        }
    }
    if !witness.is_empty() {
        words.extend(["--witness".to_owned(), witness.to_string()]);
    }
    shlex::try_join(words.iter().map(String::as_str)).expect("no argument holds a NUL")
}

impl Args {
    fn check(&self, ledger: &mut Option<Ledger>) -> Result<Checked> {
        let ProgramArgs { path, libraries, parameters, .. } = &self.program;
        let options = self.program.options().check_steps(self.steps);
        let is_given = !self.load.is_empty() || !self.feed.is_empty();
        if !is_given && path.extension().is_some_and(|extension| extension == "w") {
            return tungsten::check_kernel(path, libraries, &parameters.iter().cloned().collect(), options);
        }
        let design = self.program.design()?;
        let (checked, streams) = if is_given || self.program.is_image() {
            let mut sim = self.program.load(&design, options)?;
            self.load.iter().try_for_each(|(symbol, file)| sim.load_file(symbol, file))?;
            self.feed.iter().try_for_each(|feed| feed.apply(&mut sim))?;
            if self.ledger { design.check_given_with_ledger(&sim) } else { return design.check_given(&sim) }
        } else if self.ledger {
            design.check_with_ledger(options)
        } else {
            return design.check_with(options);
        };
        *ledger = Some(streams);
        checked
    }
}

fn ledger_json(ledger: &Ledger) -> Json {
    let party = |party: &Party| {
        let count =
            party.count.map(|(fewest, most)| json!({"min": fewest, "max": most, "unit": party.unit.name()}));
        let types: Vec<String> = party.types.iter().map(ToString::to_string).collect();
        json!({"name": party.name, "tiles": party.tiles, "count": count, "types": types})
    };
    let streams = ledger.streams.iter().map(|stream| {
        let consumers: Json = stream.consumers.iter().map(party).collect();
        json!({"color": stream.color, "producer": party(&stream.producer), "route": stream.route, "consumers": consumers})
    });
    json!({"complete": ledger.is_complete, "streams": streams.collect::<Json>()})
}
