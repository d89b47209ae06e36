//! `fast` equals `lockstep` in everything that can be seen, at every pause, on any number of threads and on every fast path.

use std::any::Any;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::{NonZeroUsize, Wrapping};
use std::sync::Arc;

use fastrand::Rng;
use tungsten_compile::bytecode::Queue;
use tungsten_compile::program::Program;
use tungsten_ir::fabric::{Color, Coord};
use tungsten_ir::machine::Arch;
use tungsten_sim::state::{Need, Stop};
use tungsten_sim::trace::{TraceEvent, Tracer};
use tungsten_sim::{FastPath, Options, Schedule, Simulator, Wavelet};

use crate::{compile, generate, run};

/// Everything that can be seen of a simulator, a line for each thing.
fn observe(simulator: &mut Simulator, stop: Stop) -> Vec<String> {
    let mut lines =
        vec![format!("{stop:?} after {} cycles and {} hops", simulator.cycles(), simulator.hops())];
    for at in simulator.program().bounds.coords() {
        lines.push(format!("{at} runs {:?}", simulator.threads(at)));
        lines.push(format!("{at} holds {:?}", simulator.memory(at)));
        let outputs = (0..8).filter_map(|queue| simulator.output_queue(at, Queue(queue)));
        lines.push(format!("{at} has sent {:?}", outputs.collect::<Vec<_>>()));
        lines.extend(
            Color::all().filter_map(|color| simulator.switch(at, color)).map(|s| format!("{at} has {s:?}")),
        );
    }
    lines.extend(simulator.backlogs().iter().map(|backlog| format!("{backlog:?}")));
    lines.extend(simulator.events().iter().map(|event| format!("{event:?}")));
    for port in simulator.output_ports() {
        lines.push(format!("{port:?} gave {:?}", simulator.collect(port)));
    }
    lines
}

/// Sums up what has happened to wavelets, in whatever order it is told. Under it every vector goes element by element
/// and every router wavelet by wavelet.
#[derive(Default)]
struct Digest(Wrapping<u64>);

impl Tracer for Digest {
    fn record(&mut self, cycle: u64, at: Coord, event: TraceEvent) {
        if !matches!(event, TraceEvent::Ran { .. } | TraceEvent::Waited { .. }) {
            self.0 += BuildHasherDefault::<DefaultHasher>::new().hash_one((cycle, at, event));
        }
    }
}

impl Digest {
    fn of(simulator: &Simulator) -> Option<u64> {
        (simulator.tracer()? as &dyn Any).downcast_ref().map(|&Digest(Wrapping(sum))| sum)
    }
}

/// Runs with pauses and feeds that depend only on `seed`. Also says whether the program finished.
fn history(simulator: &mut Simulator, seed: u64) -> (Vec<String>, bool) {
    let program = Arc::clone(simulator.program());
    simulator.shorten_eras();
    let (mut rng, mut lines) = (Rng::with_seed(seed), Vec::new());
    for pause in [Some(rng.u64(..60)), Some(rng.u64(..300)), None, Some(rng.u64(..40)), None] {
        for port in simulator.input_ports() {
            let wavelets: Vec<_> = (0..rng.u8(..50)).map(|_| Wavelet::data(rng.u32(..))).collect();
            simulator.feed(port, &wavelets).unwrap();
        }
        let until = pause.map(|cycles| simulator.cycles() + cycles);
        let stop = run(simulator, until);
        lines.extend(observe(simulator, stop));
    }
    let has_finished = program.bounds.coords().all(|at| {
        simulator.threads(at).iter().all(|thread| match thread.waits_for {
            Some(Need::Threads(_) | Need::Teardown) => true,
            Some(Need::Output(_)) => false,
            _ => program.image(at).unwrap().sites[thread.pc].endless,
        })
    });
    (lines, has_finished)
}

/// Compares `lockstep` with the schedules that `seed` picks, and says whether the program finished.
fn compare_schedules(program: &Arc<Program>, seed: u64, listing: impl Fn() -> String) -> bool {
    let (jitter, flat_addressing) = (seed.is_multiple_of(5).then_some(seed), seed % 8 == 2);
    let options = Options { jitter, flat_addressing, ..Options::default() };
    let lockstep = Options { schedule: Schedule::Lockstep, ..options };
    let mut oracle = match seed % 3 {
        0 => Simulator::new(Arc::clone(program), lockstep),
        _ => Simulator::traced(Arc::clone(program), lockstep, Box::<Digest>::default()),
    };
    let (expected, has_finished) = history(&mut oracle, seed);
    let (threads, width) =
        (2 + seed as usize / 4 % 4, FastPath::Always([2, 5, 16, 64, 64][seed as usize / 4 % 5]));
    let (never, lead) = (FastPath::Never, FastPath::Always([1, 3, 10, 40, 200, 7, 20][seed as usize % 7]));
    for (threads, lanes, decoupling) in [
        (1, never, never),
        (1, width, never),
        (1, never, lead),
        (threads, FastPath::Auto, FastPath::Auto),
        if seed % 4 == 2 { (threads, never, lead) } else { (threads, width, never) },
    ] {
        let options = Options { threads: NonZeroUsize::new(threads), lanes, decoupling, ..options };
        let (found, _) = history(&mut Simulator::new(Arc::clone(program), options), seed);
        if let Some((fast, lockstep)) = found.iter().zip(&expected).find(|(fast, lockstep)| fast != lockstep)
        {
            panic!(
                "{}\nseed {seed} on {threads} threads with lanes {lanes:?} and decoupling {decoupling:?}, {}:\n    fast: {fast}\nlockstep: {lockstep}",
                listing(),
                program.machine.arch
            );
        }
        assert_eq!(found.len(), expected.len(), "seed {seed}");
    }
    if oracle.tracer().is_some() {
        let options = Options { lanes: width, ..options };
        let mut traced = Simulator::traced(Arc::clone(program), options, Box::<Digest>::default());
        assert!(history(&mut traced, seed).0 == expected, "{}\nseed {seed} under a tracer", listing());
        assert_eq!(Digest::of(&traced), Digest::of(&oracle), "{}\nthe trace of seed {seed}", listing());
    }
    has_finished
}

/// The library swaps colors at switches, and shares links only at a group's edges.
#[test]
fn fast_equals_lockstep_on_the_collectives() {
    let kernel = "import std.collectives;
        sp tile[5][5], short[2], long[40];
        ∀i in [0, 40) long[i] = pe_x + 3 * pe_y + i;
        ∀round in [0, 2) {
            torus_halo(tile, 1);
            allreduce(short, 2, SUM, GRID);
            scan(long, 40, SUM, GRID);
            rotate(long, 11, 2, -3);
            allreduce(long, 40, MAX, GRID);
            broadcast_from(long, 7, GRID, 5);
        }";
    for seed in 1..13 {
        let (width, height) = (3 + seed * 5 % 9, 2 + seed * 3 % 8);
        let layout =
            format!("include \"std/collectives.paint\" collectives(code(rect(0 0 {width} {height}) 'k []))");
        let program = compile(&[("main.paint", layout.as_str()), ("k.w", kernel)], Arch::Wse3).unwrap();
        assert!(compare_schedules(&program, seed, || layout.clone()));
    }
}

/// Only a mesh that outgrows the host's cache has its due cores found at the start of a round. Seed 5 steps every router.
#[test]
fn fast_equals_lockstep_when_cores_are_fetched_ahead() {
    let kernel =
        "import std.collectives; sp value[3] = {1, 2, 3}; ∀round in [0, 3) allreduce(value, 3, SUM, GRID);";
    let layout = "include \"std/collectives.paint\" collectives(code(rect(0 0 17 16) 'k []))";
    let program = compile(&[("main.paint", layout), ("k.w", kernel)], Arch::Wse3).unwrap();
    for seed in [3, 5] {
        assert!(compare_schedules(&program, seed, || layout.to_owned()));
    }
}

/// Without control wavelets the library's switches stand still, and its unused routes are no rivals.
#[test]
fn fast_equals_lockstep_on_the_library_halo() {
    let kernel = "import std.collectives;
        sp tile[7][9];
        ∀round in [0, 4) {
            tile[1 + round][1] = pe_x + 3 * pe_y;
            exchange_halo(tile, 5, 7);
        }";
    for seed in 1..13 {
        let (width, height) = (2 + seed * 5 % 14, 2 + seed * 3 % 11);
        let layout =
            format!("include \"std/collectives.paint\" collectives(code(rect(0 0 {width} {height}) 'k []))");
        let program = compile(&[("main.paint", layout.as_str()), ("k.w", kernel)], Arch::Wse3).unwrap();
        assert!(compare_schedules(&program, seed, || layout.clone()));
    }
}

/// Only the position in which such a switch starts counts, whether or not that lets the wavelets through.
#[test]
fn fast_equals_lockstep_on_switches_that_never_move() {
    let (sender, receiver) =
        ("socket tx; ∀i in [0, 60) tx[] <- 1.5;", "socket rx; sp sum; ∀i in [0, 60) sum += rx[];");
    for (middle, passes) in [
        ("L>R ; C>R", true),
        ("C>R ; L>R*", true),
        ("C>R ; L>R", false),
        ("L>C ; L>R", false),
        ("L>R ; L>C*", false),
    ] {
        let layout = format!(
            "let c = color()
            hstack(paint(code(tile() 'a [tx:c]) c [C>R]) paint(tile() c [{middle}]) paint(code(tile() 'b [rx:c]) c [L>C]))"
        );
        let files = [("main.paint", layout.as_str()), ("a.w", sender), ("b.w", receiver)];
        let program = compile(&files, Arch::Wse3).unwrap();
        for seed in 1..5 {
            assert_eq!(compare_schedules(&program, seed, || layout.clone()), passes, "{middle}");
        }
    }
}

/// Two images that differ in their colors share groups, and the host feeds those colors at the mesh's edge.
#[test]
fn fast_equals_lockstep_on_a_checkerboard() {
    let kernel = "xp param W, H; socket west_in, east_out, below_in, up_out;
        xp column[1] address(0x7c46), row[1] address(0x7c45);
        xp x = column[0], y = row[0];
        u32 own[30], got[2][30];
        ∀round in [0, 5) {
            ∀i in [0, 30) own[i] += got[0][i] + 3 * got[1][i] + x;
            parallel {
                if (x < W - 1) ∀i in [0, 30) east_out[] <- own[i];
                if (y < H - 1) ∀i in [0, 30) up_out[] <- own[i];
                if (x > 0) ∀i in [0, 30) got[0][i] <- west_in[];
                if (y > 0) ∀i in [0, 30) got[1][i] <- below_in[];
            }
        }";
    for seed in 1..13 {
        let (across, up) = (1 + seed * 5 % 7, 1 + seed * 3 % 4);
        let layout = format!(
            "let p = color() let q = color() let r = color() let s = color()
            define cell(a b c d) {{
                let t = code(tile() 'k [west_in:a east_out:b below_in:c up_out:d W:2*{across} H:2*{up}])
                t : paint(a [L>C]) t : paint(b [C>R]) t : paint(c [D>C]) t : paint(d [C>U])
            }}
            let black = cell(p q r s) let white = cell(q p s r)
            vstackrep(hstackrep(vstack(hstack(black white) hstack(white black)) {across}) {up})"
        );
        let program = compile(&[("main.paint", layout.as_str()), ("k.w", kernel)], Arch::Wse3).unwrap();
        assert!(compare_schedules(&program, seed, || layout.clone()));
    }
}

/// The bit planes of the lowest rows sleep while they hold wavelets, until a late one comes down the columns.
#[test]
fn fast_equals_lockstep_when_planes_are_woken_from_above() {
    let layout = "let c = color() let own = color()
        let top = paint(code(rect(0 0 32 1) 'top [tx:c]) c [C>D])
        let bottom = code(rect(0 0 32 1) 'bottom [rx:c out:own back:own])
        vstack(paint(paint(bottom c [U>C]) own [C>C]) paint(rect(0 0 32 50) c [U>D]) top)";
    let top = "socket tx; u32 sum; ∀round in [0, 2) { ∀i in [0, 90) if (i & 3) sum += i; tx[] <- sum; }";
    let bottom =
        "socket rx, out, back; u32 got[2], kept = 7; out[] <- kept; got[0] <- rx[]; got[1] <- back[];";
    let program =
        compile(&[("main.paint", layout), ("top.w", top), ("bottom.w", bottom)], Arch::Wse3).unwrap();
    for seed in [3, 6] {
        assert!(compare_schedules(&program, seed, || layout.to_owned()));
    }
}

/// Two long routes share their links, mostly at different times. One has a slow receiver, and control wavelets.
#[test]
fn fast_equals_lockstep_on_a_shared_bus() {
    let sender = "xp param N; socket long, short; wv mark = {0x9249, 0x0900};
        ∀round in [0, 4) parallel {
            { ∀i in [0, N) long[] <- 1.5 * round; if (round == 2) long[] <- control(mark); }
            { xp idle; while (idle < 30 * round) idle++; ∀i in [0, 9) short[] <- 2.5; }
        }";
    let receiver = "xp param N, SLOW; socket rx; sp sum;
        ∀round in [0, 4) { ∀i in [0, N) { sum += rx[]; if (SLOW & i) sum *= 0.5; } }";
    for seed in 1..13 {
        let (count, shared, alone) = (150 * seed, 3 + 11 * seed % 70, 1 + 7 * seed % 30);
        let layout = format!(
            "let a = color() let b = color()
            let from = code(tile() 'a [long:a short:b N:{count}])
            let fork = paint(paint(code(tile() 'b [rx:b N:9 SLOW:0]) b [L>C]) a [L>R])
            let to = paint(code(tile() 'b [rx:a N:{count} SLOW:{seed}]) a [L>C])
            let row = hstack(paint(paint(from a [C>R]) b [C>R]) paint(paint(rect(0 0 {shared} 1) a [L>R]) b [L>R])
                fork paint(rect(0 0 {alone} 1) a [L>R]) to)
            vstackrep(row 3)"
        );
        let arch = if seed % 2 == 0 { Arch::Wse2 } else { Arch::Wse3 };
        let program =
            compile(&[("main.paint", layout.as_str()), ("a.w", sender), ("b.w", receiver)], arch).unwrap();
        assert!(compare_schedules(&program, seed, || layout.clone()));
    }
}

/// Their code is the same, and only their messages say which words they read.
#[test]
fn fast_equals_lockstep_on_kernels_that_differ_in_what_they_print() {
    let kernel = |shown: &str| format!("xp first = 3, gap[200], last = 5; print(\"{{}}\", {shown});");
    let layout = "hstack(code(rect(0 0 2 1) 'a []) code(rect(0 0 2 1) 'b []))";
    let (a, b) = (kernel("first"), kernel("last"));
    let program = compile(&[("main.paint", layout), ("a.w", &a), ("b.w", &b)], Arch::Wse3).unwrap();
    assert!(compare_schedules(&program, 12, || layout.to_owned()));
}

/// The fault shows the whole index, of which the instruction names only a word.
#[test]
fn fast_equals_lockstep_on_a_wide_index_out_of_bounds() {
    let kernel = "xp table[8], gap[200], found; u32 index = 70000; index += gap[3]; found = table[index];";
    let layout = "code(rect(0 0 3 1) 'k [])";
    let program = compile(&[("main.paint", layout), ("k.w", kernel)], Arch::Wse3).unwrap();
    assert!(!compare_schedules(&program, 12, || layout.to_owned()));
}

/// Many epochs run as one until an index leaves its array. What was printed or sent to the host after that is taken back.
#[test]
fn fast_equals_lockstep_on_a_late_fault() {
    let kernel = "xp param LAST; socket out; xp column[1] address(0x7c46), table[4], index;
        ∀round in [0, 30000) {
            table[index] += round;
            if (round % 512 == 0) { print(\"{}\", table[0]); out[] <- (u32)round; }
            if (round == LAST && column[0] == 2) index = 4;
        }";
    for (seed, last) in [(3, 90), (6, 700), (9, 2100), (12, 3000)] {
        let layout = format!("let c = color() paint(code(rect(0 0 14 1) 'k [out:c LAST:{last}]) c [C>U])");
        let program = compile(&[("main.paint", layout.as_str()), ("k.w", kernel)], Arch::Wse3).unwrap();
        assert!(!compare_schedules(&program, seed, || layout.clone()));
    }
}

/// A lane far from its partition's border gets a wavelet from stepped routers while only the border is being run.
#[test]
fn fast_equals_lockstep_when_a_deferred_lane_is_woken() {
    let sample = generate::sample(4088);
    compare_schedules(&compile(&sample.files, sample.arch).unwrap(), 4088, String::new);
}

/// A run comes to rest while an express channel is open, empty or blocked, and the host then feeds it or its receiver.
#[test]
fn fast_equals_lockstep_when_an_express_channel_outlasts_a_run() {
    let relay = "socket from, to; i in [0, ∞) to[] <- (u32)from[];";
    let adder = "u32 socket from, other, to; i in [0, ∞) { u32 first = other[]; to[] <- first + from[]; }";
    let layout = "let near = color(0) let far = color(1) let side = color(2) let out = color(3)
        let all = paint(rect(0 0 5 1) far [L>R])
        all : union(paint(rect(0 0 4 1) near [L>R]))
        all : union(paint(code(tile(4 0) 'relay [from:near to:out]) near [L>C]))
        all : union(paint(paint(code(tile(5 0) 'adder [from:far other:side to:out]) far [L>C]) side [D>C]))
        all : union(paint(rect(4 0 2 1) out [C>U]))
        all";
    let files = [("main.paint", layout), ("relay.w", relay), ("adder.w", adder)];
    for arch in [Arch::Wse2, Arch::Wse3] {
        let program = compile(&files, arch).unwrap();
        for seed in 0..100 {
            compare_schedules(&program, seed, || layout.to_owned());
        }
    }
}

/// `SEEDS=1000..9000 cargo test -p tungsten-sim schedules` tries more programs.
#[test]
fn fast_equals_lockstep_on_generated_programs() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..300".to_owned());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let (mut compiled, mut finished) = (0, 0);
    for seed in seeds.clone() {
        let sample = generate::sample(seed);
        let listing =
            || sample.files.iter().map(|(name, text)| format!("--- {name}\n{text}")).collect::<String>();
        let program = match compile(&sample.files, sample.arch) {
            Ok(program) => program,
            Err(errors) if errors.contains("-exhausted]") => continue,
            Err(errors) => panic!("seed {seed} does not compile:\n{errors}"),
        };
        let has_finished = compare_schedules(&program, seed, listing);
        compiled += 1;
        finished += usize::from(has_finished);
    }
    let tried = seeds.count();
    println!("{tried} programs generated, {compiled} compiled, {finished} finished");
    assert!(finished * 10 >= tried * 6, "only {finished} of {tried} programs finished");
}
