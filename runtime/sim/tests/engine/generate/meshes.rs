//! Random programs in which every PE of a mesh runs the same kernel, as those that can run in lanes do.
//!
//! Each round exchanges values with neighbours and then computes. Conditions on a PE's place and on its data make
//! lanes part and meet again, and the timer shows any cycle's difference in memory.

use std::fmt::Write;

use fastrand::Rng;
use tungsten_ir::machine::Arch;

use super::Sample;

/// For each direction: its socket, the ports by which it leaves and arrives, and who can send and receive.
const WAYS: [(&str, char, char, &str, &str); 4] = [
    ("east", 'R', 'L', "x < W - 1", "x > 0"),
    ("west", 'L', 'R', "x > 0", "x < W - 1"),
    ("up", 'U', 'D', "y < H - 1", "y > 0"),
    ("down", 'D', 'U', "y > 0", "y < H - 1"),
];

pub struct Mesh {
    pub rng: Rng,
    pub declarations: String,
    names: u32,
    /// The element type of each direction that is in use.
    ways: Vec<(usize, &'static str)>,
}

pub fn sample(seed: u64) -> Sample {
    let mut rng = Rng::with_seed(seed);
    let arch = if rng.u8(..4) == 0 { Arch::Wse2 } else { Arch::Wse3 };
    let (width, height) =
        if rng.u8(..12) == 0 { (rng.u16(9..70), rng.u16(2..4)) } else { (rng.u16(2..8), rng.u16(1..7)) };
    let mut mesh = Mesh::new(rng);
    let (mut paint, mut bindings) = (format!("let all = rect(0 0 {width} {height})\n"), String::new());
    for (index, (socket, to, from, ..)) in WAYS.into_iter().enumerate() {
        if index == 0 || !mesh.one_in(3) {
            let ty = mesh.pick(&["sp", "sp", "u32", "hp", "xp"]);
            mesh.ways.push((index, ty));
            writeln!(mesh.declarations, "socket {socket};").unwrap();
            write!(bindings, " {socket}:{socket}").unwrap();
            writeln!(
                paint,
                "let {socket} = color() let {socket}2 = color() all : colorpair({socket} {socket}2)"
            )
            .unwrap();
            writeln!(paint, "all : paint({socket}2 [CX{to}|{to}]) all : paint({socket} [{from}|{from}XC])")
                .unwrap();
        }
    }

    let has_cells = mesh.one_in(4);
    let round = if has_cells { Mesh::round_of_cells } else { Mesh::round };
    let mut body = round(&mut mesh);
    if mesh.one_in(3) {
        body = format!("forall q in [0..{}] {{ {body} }} {}", mesh.rng.u8(1..4), round(&mut mesh));
    }
    let rounds =
        if mesh.one_in(if has_cells { 2 } else { 6 }) { mesh.rng.u8(10..40) } else { mesh.rng.u8(1..6) };
    let kernel = format!(
        "xp const W = {width}, H = {height};\nxp col[1] address(0x7c46), row[1] address(0x7c45);\n\
         u16 clock[1] address(0x7b30), on[1] address(0x7b34);\nxp x = col[0], y = row[0], phase = (x + y) & 3;\nu16 state, stamps;\n{}\
         on[0] = 4; state = 7 * x + 29 * y;\nforall r in [0..{rounds}] {{\n{body}\n}}\nstamps += clock[0];\n",
        mesh.declarations
    );
    // A lock keeps a kernel on the scalar engine, so that lanes have neighbours which are not in lanes.
    let locked = format!("lock gate; signal gate; wait gate;\n{kernel}");
    let first = if mesh.one_in(3) { "locked" } else { "mesh" };
    writeln!(paint, "all : union(code(rect(0 0 1 {height}) '{first} [{bindings}]))").unwrap();
    writeln!(paint, "all : union(code(rect(1 0 {} {height}) 'mesh [{bindings}]))\nall", width - 1).unwrap();
    Sample {
        arch,
        files: [("mesh.w", kernel), ("locked.w", locked), ("main.paint", paint)]
            .map(|(name, text)| (name.to_owned(), text))
            .into(),
    }
}

impl Mesh {
    pub fn new(rng: Rng) -> Mesh {
        Mesh { rng, declarations: String::new(), names: 0, ways: Vec::new() }
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn array(&mut self, ty: &str, len: u16) -> String {
        self.names += 1;
        let values: Vec<_> = (0..len).map(|_| self.rng.u8(..9).to_string()).collect();
        writeln!(self.declarations, "{ty} a{}[{len}] = {{{}}};", self.names, values.join(", ")).unwrap();
        format!("a{}", self.names)
    }

    /// A round of single wavelets, in which nothing can fault but now and then its last statement.
    fn round_of_cells(&mut self) -> String {
        let ty = self.pick(&["u32", "u32", "u16"]);
        let (mut sends, mut receives, cells) = (Vec::new(), Vec::new(), self.array(ty, 9));
        for (index, _) in self.ways.clone() {
            let (socket, _, _, can_send, can_receive) = WAYS[index];
            let (from, to) = (self.pick(&[0, 0, 0, 1, 5]), self.pick(&[1 + index, 1 + index, 5]));
            let value = self.pick(&["", "", " + 1", " * 3"]);
            sends.push(format!("if ({can_send}) {socket}[] <- {cells}[{from}]{value};"));
            receives.push(match self.rng.u8(..7) {
                0 => format!(
                    "if ({can_receive}) {{ {ty} v = {socket}[]; {cells}[{to}] = 3 * {cells}[{to}] + v; }}"
                ),
                1 => {
                    format!("if ({can_receive}) {{ {ty} v = {socket}[]; if (state & 2) {cells}[{to}] = v; }}")
                }
                2 => format!("if ({can_receive}) {cells}[{to}] <- {socket}[]; else {cells}[{to}] += 2;"),
                3 => {
                    format!("if ({can_receive}) {{ {ty} v = {socket}[]; if (phase > 1) {cells}[{to}] = v; }}")
                }
                _ => format!("if ({can_receive}) {cells}[{to}] <- {socket}[];"),
            });
        }
        // Senders that get ahead run out of room.
        let ahead =
            if self.one_in(4) { format!("forall k in [0..9] {{ {} }}", sends[0]) } else { String::new() };
        let behind = if ahead.is_empty() {
            String::new()
        } else {
            format!("forall k in [0..9] {{ {} }}", receives[0])
        };
        let mut arms = [sends, receives].concat();
        if self.one_in(2) {
            self.rng.shuffle(&mut arms);
        }
        let (delay, odds) = (self.rng.u8(1..30), self.pick(&[1, 3, 15]));
        // A branch on `phase` is invariant unless something changes that.
        let change = self.pick(&["", "", "phase = state & 3;", "if (r == 3) phase = 3 - phase;"]);
        let last = if self.one_in(4) { self.work(true) } else { String::new() };
        format!(
            "{ahead}\nparallel {{\n{}\n}}\n{behind}\n{cells}[0] += {cells}[1] + 5 * {cells}[2] + 7 * {cells}[3] + {cells}[4];\n\
             if ((state & {odds}) == 0) forall k in [0..{delay}] {{ stamps = stamps * 5 + k; }}\n\
             state = state * 25173 + 13849 + (u16){cells}[0]; state = state ^ state >> 5;\n{change}{last}",
            arms.join("\n")
        )
    }

    fn round(&mut self) -> String {
        let mut arms = Vec::new();
        let mut after = String::new();
        for (index, ty) in self.ways.clone() {
            let (socket, _, _, sends, receives) = WAYS[index];
            let most = self.pick(&[2, 4, 20, 45]);
            let count = self.rng.u16(1..most) * if matches!(ty, "hp" | "xp") { 2 } else { 1 };
            let (from, to) = (self.array(ty, 2 * count + 1), self.array(ty, 2 * count + 1));
            let (all, is_scalar) =
                (format!("forall i in [0..{count}]"), count < 4 && matches!(ty, "sp" | "u32"));
            if self.one_in(7) {
                // A chain along the direction, in which each PE waits for the one before.
                let index = self.pick(&["i", "2 * i"]);
                write!(
                    after,
                    "if ({receives}) {{ if ({sends}) {all} {socket}[] <- {socket}[] + {from}[{index}]; "
                )
                .unwrap();
                writeln!(
                    after,
                    "else {all} {to}[i] <- {socket}[]; }} else if ({sends}) {all} {socket}[] <- {from}[i];"
                )
                .unwrap();
                continue;
            }
            if self.one_in(4) {
                // Parts of one array, which may or may not overlap from round to round.
                let (both, rows) = (self.array(ty, 6 * count + 2), self.pick(&[1, 1, 2]));
                let pick = |mesh: &mut Mesh| {
                    mesh.pick(&["(r & 1)", "(r & 1)", "(state & 1)", "(phase & 1)", "(r / 3 & 1)"])
                };
                let (side, gap) = (pick(self), self.pick(&[0, 0, 0, 0, 1]));
                let other = if self.one_in(6) { pick(self) } else { side };
                let (all, span) = (format!("forall j in [0..{rows}] {all}"), rows * count);
                let change = if self.one_in(8) { "phase = 3 - phase;" } else { "" };
                arms.push(format!(
                    "if ({sends}) {all} {socket}[] <- {both}[{side} * {span} + {gap} + {count} * j + i];"
                ));
                arms.push(format!(
                    "if ({receives}) {{ {change} xp at = (1 - {other}) * {span}; {all} {both}[at + {count} * j + i] <- {socket}[]; }}"
                ));
                continue;
            }
            let send = match self.rng.u8(..6) {
                0 | 1 if is_scalar => {
                    format!("{all} {{ {ty} v = {from}[i]; if (state & 4) v = v + v; {socket}[] <- v; }}")
                }
                2 => format!("{all} {socket}[] <- {from}[2 * i];"),
                5 if self.one_in(4) => {
                    let walked = if self.one_in(4) { &to } else { &from };
                    writeln!(self.declarations, "iterator w{from} = forall n in [0..] {all} {walked}[i];")
                        .unwrap();
                    format!("{all} {socket}[] <- w{from}[];")
                }
                4 if ty == "hp" => format!("{all} {socket}[] <- (hp){}[i];", self.array("sp", count)),
                3 => format!("{all} {socket}[] <- {from}[i + (state & 1)];"),
                _ => format!("{all} {socket}[] <- {from}[i];"),
            };
            let receive = match self.rng.u8(..12) {
                0..4 if is_scalar => format!("{all} {{ {ty} v = {socket}[]; if (v > 3) {to}[i] = v; }}"),
                9 => format!("{all} {to}[2 * i] <- {socket}[];"),
                10 if ty == "hp" => format!("{all} {}[i] <- (hp){socket}[];", self.array("sp", count)),
                4 => format!("{all} {to}[0] <+- {to}[i + 1] * {socket}[];"),
                5 | 6 => format!("{all} {to}[i] <+- {socket}[];"),
                7 if self.one_in(3) => format!("{all} {from}[i] <- {socket}[];"),
                8 if self.one_in(12) => format!("forall i in [0..2 * {count}] {to}[i] <- {socket}[];"),
                _ => format!("{all} {to}[i] <- {socket}[];"),
            };
            arms.extend([format!("if ({sends}) {{ {send} }}"), format!("if ({receives}) {{ {receive} }}")]);
            writeln!(after, "{all} {from}[i] <- {to}[i]; {from}[0] = state & 7;").unwrap();
        }
        if self.one_in(2) {
            self.rng.shuffle(&mut arms);
        }
        if self.one_in(4) {
            arms.push(format!("{{ {} }}", self.work(false)));
        }
        if arms.len() > 3 && self.one_in(8) {
            let nested = arms.split_off(2).join("\n");
            arms.push(format!("parallel {{ {nested} }}"));
        }
        let block =
            if arms.is_empty() { String::new() } else { format!("parallel {{\n{}\n}}\n", arms.join("\n")) };
        let work: String = (0..self.rng.u8(..4)).map(|_| self.work(true) + "\n").collect();
        format!("{block}{after}{work}")
    }

    /// A statement that transfers nothing. One that `changes_state` may not run beside others.
    pub fn work(&mut self, changes_state: bool) -> String {
        let (ty, len) = (self.pick(&["sp", "hp", "xp", "u32", "u16"]), self.pick(&[4, 9, 40, 300]));
        let (a, b) = (self.array(ty, len), self.array(ty, len));
        match self.rng.u8(..if changes_state { 14 } else { 8 }) {
            0 => format!("forall i in [0..{len}] {a}[i] <+- {b}[i] * 2;"),
            1 => format!(
                "forall j in [0..2] forall i in [0..{0}] {a}[{0} * j + i] = max({a}[i], {b}[2 * i]);",
                len / 2
            ),
            2 => {
                format!("if ((x + y) & 1) {{ {a}[1] = {b}[2] - {a}[3]; }} else if (x > 2) {{ {b}[0] += 1; }}")
            }
            3 => format!("forall i in [0..state & 3] {a}[i] = {b}[i + 1];"),
            4 => format!("{a}[state & 3] += {b}[x & 3];"),
            5 => format!("{{ xp k = state & 7; while (k > 0) {{ k--; if (k == 5) break; {a}[0] += 1; }} }}"),
            6 if self.one_in(2) => {
                format!("{a}[2] = ({ty})(((u64)(state & 3) * 0x123456789 + (u64)x) >> 31 & 63);")
            }
            6 => format!("forall i in [0..4] {a}[i] = ({ty})(x + i) / (1 + (state & 3));"),
            7 if self.one_in(2) => format!("forall i in [0..{len}] {a}[i] = {b}[i] / 3;"),
            7 => format!("forall i in [1..{len}] {a}[i] = {a}[i - 1] + {b}[i];"),
            8 => "stamps = stamps * 3 + clock[0];".to_owned(),
            9 if self.one_in(3) => "if (state % 5 == 0) print(\"{}\", state);".to_owned(),
            10 if self.one_in(6) => format!("{a}[(state & 15) / 14 * {len}] = 1;"),
            11 if self.one_in(4) => {
                format!("forall k in [0..{}] {{ stamps = stamps * 5 + k; }}", self.rng.u16(100..700))
            }
            _ => format!("state = state * 25173 + 13849 + (u16){a}[0]; state = state ^ state >> 5;"),
        }
    }
}
