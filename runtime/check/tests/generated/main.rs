//! Generates programs over the whole language, with mistakes and without, and holds each verdict to runs of the
//! simulator on random data under jitter. `SEEDS=0..20000` chooses the programs.

mod computations;
mod program;
mod protocols;
mod rounds;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use computations::{Computation, HELD};
use fastrand::Rng;
use program::Sources;
use tungsten_check::{Budget, Checked, Inputs, Levels, Verdict, Witness};
use tungsten_compile::Program;
use tungsten_compile::image::Symbol;
use tungsten_findings::Outcome;
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Code, Diagnostic};
use tungsten_sim::Simulator;
use tungsten_syntax::Memory;

const RUNS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Clean,
    Wrong,
    Unfinished,
}

/// The array `data` of each column of PEs, and a timing.
#[derive(Clone, Debug)]
struct Sample {
    data: [[u16; 8]; 3],
    jitter: Option<u64>,
}

impl Sample {
    /// Small values, and now and then any.
    fn random(rng: &mut Rng) -> Sample {
        let mut word = |_| if rng.u8(..12) == 0 { rng.u16(..) } else { rng.i16(-1..6) as u16 };
        let data = [(); 3].map(|()| std::array::from_fn(&mut word));
        Sample { data, jitter: (rng.u8(..8) > 0).then(|| rng.u64(..)) }
    }
}

struct Compiled {
    program: Arc<Program>,
    kernels: Vec<Kernel>,
    cycles: u64,
}

impl Compiled {
    fn new(sources: &Sources) -> Result<Compiled, String> {
        let mut texts = Memory::new(sources.files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        let parsed =
            tungsten_syntax::sources(&texts.get("row.paint").expect("it is one of the files"), &mut texts);
        if let Some(error) = parsed.diagnostics.iter().find(|one| one.is_error()) {
            return Err(error.to_string());
        }
        let kernels = Vec::from_iter(&parsed.kernels);
        let compiled =
            tungsten_compile::compile(&parsed.layout, &kernels, &Default::default(), Default::default());
        let (program, _) =
            compiled.map_err(|errors| errors.iter().map(ToString::to_string).collect::<String>())?;
        Ok(Compiled { program: Arc::new(program), kernels: parsed.kernels, cycles: sources.cycles })
    }

    fn symbol(&self, at: Coord, name: &str) -> &Symbol {
        let mut symbols = self.program.image(at).into_iter().flat_map(|image| &image.symbols);
        symbols.find(|symbol| symbol.name.text == name).expect("every kernel declares it")
    }

    /// Each PE, and the address and the contents of its `data`.
    fn data(&self, sample: &Sample) -> impl Iterator<Item = (Coord, u16, [u16; 8])> {
        let pes = self.program.bounds.coords();
        pes.map(|at| (at, self.symbol(at, "data").address.0, sample.data[usize::from(at.x)]))
    }

    fn simulator(&self, jitter: Option<u64>) -> Simulator {
        let options = tungsten_sim::Options { jitter, threads: 1.try_into().ok(), ..Default::default() };
        Simulator::new(Arc::clone(&self.program), options)
    }

    fn write(&self, simulator: &mut Simulator, sample: &Sample) {
        for (at, address, words) in self.data(sample) {
            simulator.write_memory(at, 2 * usize::from(address), words.map(u16::to_le_bytes).as_flattened());
        }
    }

    fn loaded(&self, sample: &Sample) -> Simulator {
        let mut simulator = self.simulator(sample.jitter);
        self.write(&mut simulator, sample);
        simulator
    }

    fn check(&self, given: Option<&Sample>) -> Checked {
        let mut inputs = Inputs::default();
        for (at, address, words) in given.into_iter().flat_map(|sample| self.data(sample)) {
            inputs.write(at, address, words.to_vec());
        }
        let budget = Budget { steps: 1 << 20, ..Budget::HOST };
        let options = tungsten_check::Options { arch: Default::default(), levels: Levels::default(), budget };
        tungsten_check::check_given(&self.program, &Vec::from_iter(&self.kernels), &inputs, &options, None)
    }

    fn run(&self, simulator: &mut Simulator) -> (Ending, Vec<Diagnostic>) {
        let stop = simulator.run(Some(self.cycles), &mut |_| ControlFlow::Continue(()));
        let findings = tungsten_findings::examine(simulator, stop);
        let ending = match findings.outcome {
            _ if findings.mistakes.iter().any(Diagnostic::is_error) => Ending::Wrong,
            Outcome::Finished => Ending::Clean,
            _ => Ending::Unfinished,
        };
        (ending, findings.mistakes)
    }
}

/// A verdict, and whether it had a witness.
type Agreed = (Verdict, bool);

/// Checks one program, for all data or for that of `first`, and compares with runs from `first` on.
fn compare(sources: &Sources, first: Sample, is_given: bool, rng: &mut Rng) -> Result<Agreed, String> {
    let failed = |why: String| format!("{why}\n{sources}");
    let compiled = Compiled::new(sources).map_err(failed)?;
    let given = is_given.then(|| first.clone());
    let checked = compiled.check(given.as_ref());

    let others = std::iter::repeat_with(|| Sample::random(rng));
    for mut sample in [first].into_iter().chain(others).take(RUNS) {
        sample.data = given.as_ref().map_or(sample.data, |given| given.data);
        let (ending, mistakes) = compiled.run(&mut compiled.loaded(&sample));
        if let (Verdict::Proved, Ending::Wrong) | (Verdict::Rejected, Ending::Clean) =
            (checked.verdict, ending)
        {
            let mistakes: String = mistakes.iter().map(ToString::to_string).collect();
            return Err(failed(format!("{checked}, but {ending:?} on {sample:?}\n{mistakes}")));
        }
    }
    if let Some(witness) = &checked.witness {
        let parsed: Witness = witness.to_string().parse().map_err(failed)?;
        let mut simulator = compiled.simulator(parsed.jitter);
        parsed.apply(&mut simulator).expect("a witness names the program's variables");
        given.iter().for_each(|sample| compiled.write(&mut simulator, sample));
        let warned = |code: Code| checked.diagnostics.iter().any(|warning| warning.code == code);
        if !compiled.run(&mut simulator).1.iter().any(|mistake| mistake.is_error() && warned(mistake.code)) {
            return Err(failed(format!("{checked}, but the witness `{witness}` does not show that")));
        }
    }
    Ok((checked.verdict, checked.witness.is_some()))
}

/// Runs a computation once, and then lets it go wrong exactly when it ends with the same values, or with others.
/// A checker that thinks those values impossible gives a verdict that this same run contradicts.
fn compare_computation(rng: &mut Rng) -> Result<Agreed, String> {
    let (computation, sample, x) = (Computation::random(rng), Sample::random(rng), rng.usize(..3));
    let sources = computation.sources(x, None);
    let compiled = Compiled::new(&sources).map_err(|why| format!("{why}\n{sources}"))?;
    let mut simulator = compiled.loaded(&sample);
    compiled.run(&mut simulator);
    let (at, mut tests) = (Coord::new(x as u16, 0), Vec::new());
    let start = 2 * usize::from(compiled.symbol(at, "held").address.0);
    simulator.visit_memory([(at, start..start + 2 * HELD.len(), ())], |(), bytes| {
        let values = bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word));
        tests.extend(HELD.iter().zip(values).map(|(name, value)| format!("{name} == {value:#x}")));
    });
    rng.shuffle(&mut tests);
    let same = tests[..rng.usize(1..=tests.len())].join(" && ");
    let test = if rng.bool() { same } else { format!("!({same})") };
    compare(&computation.sources(x, Some(&test)), sample, rng.u8(..4) == 0, rng)
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return 0..150 };
    let (first, end) = text.split_once("..").expect("SEEDS is `FIRST..END`");
    first.parse().expect("a seed is a number")..end.parse().expect("a seed is a number")
}

/// Fails on any disagreement. Returns the shares that were proved, rejected, and left without even a witness.
fn shares(name: &str, compare: fn(&mut Rng) -> Result<Agreed, String>) -> [f64; 3] {
    let results = seeds().map(|seed| compare(&mut Rng::with_seed(seed)).map_err(|why| (seed, why)));
    let (agreed, disagreed): (Vec<_>, Vec<_>) = results.partition(Result::is_ok);
    let count = |wanted| agreed.iter().flatten().filter(|&&one| one == wanted).count();
    let [proved, rejected, witnessed, open] = [
        (Verdict::Proved, false),
        (Verdict::Rejected, false),
        (Verdict::Undecided, true),
        (Verdict::Undecided, false),
    ]
    .map(count);
    println!(
        "{name}: {proved} proved, {rejected} rejected, {witnessed} undecided with a witness, {open} without"
    );
    let (seeds, reports): (Vec<u64>, Vec<String>) = disagreed.into_iter().filter_map(Result::err).unzip();
    assert!(seeds.is_empty(), "disagreements on the seeds {seeds:?}. The first:\n{}", reports[0]);
    [proved, rejected, open].map(|count| count as f64 / agreed.len() as f64)
}

#[test]
fn no_run_contradicts_the_verdict_on_protocols() {
    let [proved, rejected, open] =
        shares("protocols", |rng| compare(&Sources::random(rng), Sample::random(rng), rng.u8(..4) == 0, rng));
    assert!(proved > 0.5 && rejected > 0.08 && open < 0.12, "too few were decided");
}

#[test]
fn no_run_contradicts_the_verdict_on_computations() {
    let [proved, rejected, _] = shares("computations", compare_computation);
    assert!(proved > 0.1 && rejected > 0.1, "too few were decided");
}

/// The data is always given, since nothing else settles where the messages go.
#[test]
fn no_run_contradicts_the_verdict_on_rounds_of_messages() {
    let [proved, rejected, _] =
        shares("rounds", |rng| compare(&rounds::random(rng), Sample::random(rng), true, rng));
    assert!(proved > 0.5 && rejected > 0.1, "too few were decided");
}

/// These programs race on a variable, and the winner changes with the cost of one branch.
#[test]
fn a_witness_holds_for_the_timing_of_the_program_as_compiled() {
    for seed in [7135, 18576] {
        let (verdict, _) = compare_computation(&mut Rng::with_seed(seed)).unwrap();
        assert_eq!(verdict, Verdict::Undecided);
    }
}
