//! The published cycle counts, and the programs that measure the same things here.

use tungsten::Arch::{self, Wse2, Wse3};
use tungsten::{Design, Options, Result, Sim};

/// A count of the simulator's, beside the published one if there is one.
pub struct Figure {
    pub what: String,
    pub arch: Arch,
    pub published: Option<u64>,
    pub ours: u64,
}

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("programs/", $name)))),*] };
}

const KERNELS: [(&str, &str); 14] = files![
    "adder.w",
    "arithmetic.w",
    "caller.w",
    "conductor.w",
    "edges.w",
    "letterbox.w",
    "member.w",
    "mirror.w",
    "poster.w",
    "scalar.w",
    "sparse.w",
    "stencil.w",
    "stopwatch.w",
    "sums.w"
];

/// The elements of each timed loop.
const LENGTH: i64 = 1024;

pub fn measure() -> Result<Vec<Figure>> {
    let mut figures = Figures(Vec::new());
    figures.barrier()?;
    figures.messages()?;
    figures.sums()?;
    figures.sparse()?;
    figures.stencil()?;
    figures.vectors()?;
    figures.echo()?;
    figures.reduce()?;
    figures.unpublished()?;
    Ok(figures.0)
}

fn run(layout: &str, arch: Arch, parameters: &[(&str, i64)]) -> Result<Sim> {
    let design = Design::from_sources(layout, KERNELS)?;
    let design = parameters.iter().fold(design, |design, &(name, value)| design.set(name, value));
    let mut sim = design.load_with(Options::default().arch(arch))?;
    sim.run()?;
    Ok(sim)
}

/// The most cycles that any PE counted between its two readings of the timer.
fn elapsed(layout: &str, arch: Arch, parameters: &[(&str, i64)]) -> Result<u64> {
    let stamps = run(layout, arch, parameters)?.read_timestamps("timed.stamps")?;
    Ok(stamps.rows().into_iter().map(|stamps| stamps[1] - stamps[0]).max().unwrap_or(0))
}

/// The loops of `arithmetic.w`, in the order of its `CASE`.
#[derive(Clone, Copy)]
enum Loop {
    Move,
    Add,
    Multiply,
    MultiplyAdd,
    HalfMove,
    HalfAdd,
    HalfMultiplyAdd,
    MultiplySubtract,
    WideningMultiplyAdd,
    AccumulateInMemory,
    DotProduct,
}

impl Loop {
    /// Its cycles over `length` elements, `stride` apart, of two arrays that start `apart` banks apart.
    fn cycles(self, arch: Arch, length: i64, stride: i64, apart: i64) -> Result<u64> {
        let parameters = [("CASE", self as i64), ("LENGTH", length), ("STRIDE", stride), ("APART", apart)];
        elapsed(include_str!("programs/arithmetic.paint"), arch, &parameters)
    }
}

struct Figures(Vec<Figure>);

impl Figures {
    fn add(&mut self, what: impl Into<String>, arch: Arch, published: u64, ours: u64) {
        self.0.push(Figure { what: what.into(), arch, published: Some(published), ours });
    }

    fn barrier(&mut self) -> Result<()> {
        for (width, height, published) in [(3, 3, 44), (5, 4, 56), (10, 7, 88)] {
            let sim = run(include_str!("programs/barrier.paint"), Wse3, &[("W", width), ("H", height)])?;
            let waits = sim.read::<u16, tungsten::ndarray::Ix2>("timed.wait_time")?;
            let whose = [("the late PE's", published), ("another PE's", published + 1008)];
            for ((whose, published), &wait) in whose.into_iter().zip(&waits) {
                let what = format!("Barrier on {width} x {height}, {whose} wait");
                self.add(what, Wse3, published, wait.into());
            }
        }
        Ok(())
    }

    fn messages(&mut self) -> Result<()> {
        for (count, published) in [(16, 503), (48, 1495)] {
            let ours = elapsed(include_str!("programs/messages.paint"), Wse3, &[("COUNT", count)])?;
            self.add(format!("Building and sending {count} messages"), Wse3, published, ours);
        }
        Ok(())
    }

    fn sums(&mut self) -> Result<()> {
        for (loops, what, published) in [(1, "one loop", 4157), (2, "two loops", 1075)] {
            let ours = elapsed(include_str!("programs/sums.paint"), Wse3, &[("LOOPS", loops)])?;
            self.add(format!("{LENGTH} `sp` `(a + b) + c` in {what}, and a call"), Wse3, published, ours);
        }
        Ok(())
    }

    fn sparse(&mut self) -> Result<()> {
        let cycles = |rows, degree| {
            elapsed(include_str!("programs/sparse.paint"), Wse3, &[("ROWS", rows), ("DEGREE", degree)])
        };
        let whole = cycles(4, 4)?;
        self.add("Sparse product, 4 rows of 4 entries", Wse3, 523, whole);
        self.add("Sparse product, each further entry", Wse3, 27, (cycles(4, 5)? - whole) / 4);
        self.add("Sparse product, each further row of 4", Wse3, 127, cycles(5, 4)? - whole);
        Ok(())
    }

    /// The published counts are of eight sweeps and eight exchanges.
    fn stencil(&mut self) -> Result<()> {
        let sweeps = [
            (17, 19, 0, "multiply-adds, with bank conflicts", 17281),
            (64, 64, 0, "multiply-adds", 152_760),
            (64, 64, 1, "adds and scalings", 85804),
        ];
        for (width, height, scaled, how, published) in sweeps {
            let parameters = [("W", width), ("H", height), ("SCALED", scaled)];
            let ours = elapsed(include_str!("programs/stencil.paint"), Wse3, &parameters)?;
            self.add(format!("{width} x {height} stencil by {how}"), Wse3, published / 8, ours);
        }
        for (length, published) in [(32, 2447), (64, 3189)] {
            let ours = elapsed(include_str!("programs/edges.paint"), Wse3, &[("N", length)])?;
            self.add(format!("Four edges of {length} traded in eight arms"), Wse3, published / 8, ours);
        }
        Ok(())
    }

    fn vectors(&mut self) -> Result<()> {
        // Each with the banks between its arrays, and its cycles on the WSE-3 and the WSE-2.
        let cases = [
            ("`sp` moves", Loop::Move, 2, Some(271), Some(526)),
            ("`sp` adds", Loop::Add, 2, Some(528), Some(1039)),
            ("`sp` adds, 4 banks apart", Loop::Add, 4, Some(527), Some(526)),
            ("`sp` multiplies", Loop::Multiply, 2, Some(1040), None),
            ("`sp` multiply-adds", Loop::MultiplyAdd, 2, Some(1039), Some(1038)),
            ("`sp` multiply-adds in one bank", Loop::MultiplyAdd, 0, Some(2063), Some(2062)),
            ("`hp` moves", Loop::HalfMove, 2, Some(162), Some(270)),
            ("`hp` adds", Loop::HalfAdd, 2, Some(310), Some(527)),
            ("`hp` multiply-adds", Loop::HalfMultiplyAdd, 2, Some(272), Some(526)),
            ("`hp` multiply-adds, 4 banks apart", Loop::HalfMultiplyAdd, 4, None, Some(270)),
        ];
        for arch in [Wse3, Wse2] {
            for (what, case, apart, wse3, wse2) in cases {
                let Some(published) = (if arch == Wse3 { wse3 } else { wse2 }) else { continue };
                let ours = case.cycles(arch, LENGTH, 1, apart)?;
                self.add(format!("{LENGTH} {what} (CSL)"), arch, published, ours);
            }
        }
        let contiguous = Loop::Add.cycles(Wse3, 256, 1, 0)?;
        for (stride, published) in [(2, 290), (4, 546), (8, 799)] {
            let ours = Loop::Add.cycles(Wse3, 256, stride, 0)? - contiguous;
            let what = format!("256 `sp` adds, more at stride {stride} than at 1 (CSL)");
            self.add(what, Wse3, published - 162, ours);
        }
        Ok(())
    }

    /// Only differences are compared, since much of each published count is CSL's own code.
    fn echo(&mut self) -> Result<()> {
        // The counts of 1 and of 64 wavelets, over 2, 8, 32 and 64 PEs.
        let series = [
            (Wse3, [44, 68, 164, 292], [108, 132, 227, 355]),
            (Wse2, [36, 48, 96, 160], [162, 162, 159, 223]),
        ];
        for (arch, one, many) in series {
            let cycles = |pes, count| {
                elapsed(include_str!("programs/echo.paint"), arch, &[("PES", pes), ("COUNT", count)])
            };
            let ours = cycles(64, 1)? - cycles(2, 1)?;
            self.add("Echo, over 64 PEs instead of 2 (CSL)", arch, one[3] - one[0], ours);
            for (index, pes) in [2, 8, 32, 64].into_iter().enumerate() {
                let what = format!("Echo over {pes} PEs, 63 further wavelets (CSL)");
                self.add(what, arch, many[index] - one[index], cycles(pes, 64)? - cycles(pes, 1)?);
            }
        }
        Ok(())
    }

    /// The rules that no published count isolates.
    fn unpublished(&mut self) -> Result<()> {
        let mut add = |what: &str, cycles: &dyn Fn(i64) -> Result<u64>| {
            let (what, ours) = (format!("100 {what}"), cycles(200)? - cycles(100)?);
            self.0.push(Figure { what, arch: Wse3, published: None, ours });
            Result::<()>::Ok(())
        };
        // In the order of `CASE` in `scalar.w`.
        let rounds = [
            "rounds of a hardware loop with two operators",
            "rounds that skip an `if`",
            "rounds that enter an `if` with one operator",
            "rounds with a predicated move",
            "rounds that add `a[b[i]]`",
            "rounds that call a function which skips an `if`",
            "rounds of 10 `sp` operators, with a spill",
            "rounds with an add and a division",
            "rounds of `while` with one operator",
            "rounds that read a walk's store back",
        ];
        let layout = include_str!("programs/scalar.paint");
        for (case, what) in (0..).zip(rounds) {
            add(what, &|length| elapsed(layout, Wse3, &[("CASE", case), ("LENGTH", length)]))?;
        }
        let loops = [
            ("`sp` multiply-subtracts", Loop::MultiplySubtract),
            ("`hp` products added to `sp` elements", Loop::WideningMultiplyAdd),
            ("products added into one word of memory", Loop::AccumulateInMemory),
            ("products summed by `∑`", Loop::DotProduct),
        ];
        loops.into_iter().try_for_each(|(what, case)| add(what, &|length| case.cycles(Wse3, length, 1, 2)))
    }

    fn reduce(&mut self) -> Result<()> {
        let cycles = |arch, pes, length| {
            let parameters = [("PES", pes), ("LENGTH", length)];
            run(include_str!("programs/reduce.paint"), arch, &parameters).map(|sim| sim.cycles())
        };
        for (arch, published) in [(Wse3, 9), (Wse2, 6)] {
            let ours = (cycles(arch, 104, 64)? - cycles(arch, 4, 64)?) / 100;
            self.add("Chain reduce, each further PE (CSL)", arch, published, ours);
        }
        let ours = cycles(Wse2, 4, 1064)? - cycles(Wse2, 4, 64)?;
        self.add("Chain reduce, 1000 further `sp` (CSL)", Wse2, 1000, ours);
        Ok(())
    }
}
