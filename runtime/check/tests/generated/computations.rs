//! Random statements and expressions on three PEs, which pass values to each other and then test what they hold.
//!
//! Subscripts are masked and divisors are odd, so no computation faults.

use fastrand::Rng;

use crate::program::{CYCLES, Sources};

/// What [`Computation::sources`] can test, with the position of each in `held`.
pub const HELD: [&str; 8] = ["a", "b", "c", "t[0]", "t[3]", "v[1]", "v[6]", "n.half[1]"];

const DECLARATIONS: &str = "xp data[8], held[8], a, b, c, t[4], v[8], m[2][3], view[2], room[4];
u16 u; u32 w; u3 bits; sp s, z[4]; hp h;
union { u32 wide; xp half[2]; sp real; } n;
struct { xp x; u32 y; xp row[2]; } p, q;
xp fifo queue = {.mem = room};
socket own, next, last, post, stray;
function bump(xp into[], xp by) -> xp { into[by & 1] += by; if (by > 2) return into[0]; return by - 1; }
";
const START: &str =
    "a = data[0]; b = data[1] & 3; c = 2; u = 0; w = 5; bits = 0; s = 0.5; h = 1.0; n.wide = 0;
forall i in [0..4] { t[i] = i; z[i] = i; } forall i in [0..8] v[i] = 1;";
const LAYOUT: &str =
    "let own = color(0) let east = color(1) let further = color(2) let back = color(3) let stray = color(4)
let bank = bank(1)
let pe0 = code(tile(0 0) 'k0 [own:own next:east last:back post:color(bank) stray:stray])
let pe1 = code(tile(1 0) 'k1 [own:own next:further last:east post:color(bank) stray:stray])
let pe2 = code(tile(2 0) 'k2 [own:own next:back last:further post:color(bank) stray:stray])
pe0 : paint(east [C>R]) pe1 : paint(east [L>C]) pe1 : paint(further [C>R]) pe2 : paint(further [L>C])
pe2 : paint(back [C>L]) pe1 : paint(back [R>L]) pe0 : paint(back [R>C])
mp(paint(paint(union(pe0 pe1 pe2) own [C>C]) stray [C>C]) bank)";

/// In these texts `#T` is an expression of type `T`, `#if` a condition, `#do` a statement, `#to` an `xp` variable,
/// `#op` an integer operator and `#cmp` a comparison.
const STATEMENTS: &[&str] = &[
    "#to = #xp;",
    "#to = #xp;",
    "#to #op= #xp;",
    "u = #u16;",
    "w = #u32;",
    "s = #sp;",
    "h = (hp)#sp;",
    "bits = (u3)#xp;",
    "n.wide = #u32;",
    "n.real = #sp;",
    "p.y = #u32;",
    "q = p;",
    "z[#xp & 3] = #sp;",
    "c = bump(t, #xp);",
    "b = bump(v[5..7], #xp);",
    "a = bump(m[#xp & 1], #xp);",
    "forall i in [0..4] t[i] = t[i] #op v[i + 2];",
    "forall i in [0..4] v[2 * i] = t[3 - i];",
    "forall i in [0..3] t[i + 1] = t[i] #op a;",
    "forall i in [0..#xp & 3] v[i + 1] = data[i];",
    "{ xp first = #xp & 3; forall i in [0..4] v[first + i] = t[i]; }",
    "forall i in [0..2] forall j in [0..3] m[i][j] = v[i + 2 * j];",
    "forall i in [0..4] c = sumof t[i] * v[i];",
    "forall i in [0..4] z[i] = z[i] * s + t[i];",
    "forall i in [0..4] s = sumof z[i];",
    "forall i in [0..4] t[i] = z[i];",
    "forall i in [0..8] v[(u2)i] = i;",
    "{ view.base = v.base + (#xp & 3); view[1] = #xp; }",
    "{ view.base = t.base + 2; forall i in [0..2] view[i] = b; }",
    "{ iterator walk = forall i in [0..2] forall j in [0..2] v[i + 4 * j]; a = walk[]; walk[] = #xp; b = walk[]; }",
    "{ queue[] <- #xp; #to <- queue[]; }",
    "{ own[] <- #xp; #to <- own[]; }",
    "{ own[] <- #u32; n.wide <- own[]; }",
    "{ sp work = 1.0; forall step in [0..(data[7] & 7) * 4] work = work * 0.5 + step; }",
];
const COMPOUND_STATEMENTS: &[&str] = &[
    "{ #do #do }",
    "if (#if) { #do }",
    "if (#if) { #do } else { #do }",
    "if (#if) own[] <- #xp; else own[] <- #xp; #to <- own[];",
    "forall k in [0..3] { #do #to += k; }",
    "forall k in [#xp & 1..#xp & 3] { #do t[k] = k; }",
    "forall k in [0..4] { if (#if) break; #do }",
    "forall k in [0..4] { if (data[k] #cmp #xp) continue; #do }",
    "{ xp left = #xp & 3; while (left > 0) { left -= 1; #do } }",
    "{ xp round = 0; forever { #do round += 1; if (round > 2 || #if) break; } }",
];
/// These stand only at the top, since a PE has few threads.
const PARALLEL_STATEMENTS: &[&str] = &[
    "parallel { { #do } { #do } }",
    "parallel { { #do #do } { #do #do } }",
    "parallel { #to += #xp; { #do #to = #xp; } if (#if) #to = #xp; }",
    "parallel { { #do own[] <- #xp; a <- own[]; } { if (#if) own[] <- #xp; else own[] <- 1; b <- own[]; #do } }",
    "parallel { { #do queue[] <- #xp; } queue[] <- #xp; { a <- queue[]; #do b <- queue[]; } }",
    "{ queue[] <- #xp; parallel { { #do queue[] <- #xp; } until empty c <- queue[]; } until empty b <- queue[]; }",
    "{ xp done = 0; parallel { { #do done = 1; #do } { while (!done) {} #do } } }",
    "{ lock l; parallel { { #do signal l; #do } { #do wait l; #do } } }",
    "parallel { forall i in [0..4] own[] <- t[i]; forall i in [0..4] v[i + 3] <- own[]; #to = #xp; }",
];
/// The parts of a sender, of the next PE, and of the one after that. `#pe` is the column of the second.
const EXCHANGES: &[[&str; 3]] = &[
    ["next[] <- #xp;", "#to <- last[];", ""],
    ["next[] <- a; next[] <- b;", "a <- last[]; b <- last[]; next[] <- a #op b;", "#to <- last[];"],
    ["next[] <- #sp;", "s <- last[];", ""],
    ["next[] <- wavelet(#xp, #xp);", "n.wide <- (u32)last[];", ""],
    ["forall i in [0..3] next[] <- t[i];", "forall i in [0..3] v[2 * i] <- v[i] + last[];", ""],
    ["forall i in [0..4] next[] <- z[i];", "forall i in [0..4] s = sumof z[i] * last[];", ""],
    [
        "{ xp count = #xp & 3; next[] <- count; forall i in [0..count] next[] <- v[i]; }",
        "{ xp count = last[]; forall i in [0..count] t[i] <- last[]; }",
        "",
    ],
    [
        "forall i in [0..#xp & 3] next[] <- z[i]; next[] <- control(0x10000);",
        "i in [0..4] until control z[i] <- last[]; w <- (u32)last[];",
        "",
    ],
    [
        "if (#if) next[] <- set(#xp, #u32); else next[] <- add(#xp);",
        "dispatch(last) { set(xp x, u32 y) { a = x; w = y; } add(xp x) { #to += x; } }",
        "",
    ],
    [
        "{ xp round = 0; forever { #do xp goes = round < 2 && #if; next[] <- goes; round += 1; if (!goes) break; } }",
        "forever { xp goes = last[]; #do if (!goes) break; }",
        "",
    ],
    ["parallel { { #do next[] <- #xp; } next[] <- #xp; }", "parallel { a <- last[]; { #do b <- last[]; } }", ""],
    [
        "#do next[] <- add(#xp);",
        "parallel { dispatch(last) { add(xp x) { #to #op= x; } } { a = #xp; own[] <- put(#xp); }
            dispatch(own) { put(xp x) { #to = x + #xp; } } }",
        "",
    ],
    [
        "forall k in [0..#xp & 3] { post[] <- (u32)#pe << 20 | 1; post[] <- (u32)k; } post[] <- (u32)#pe << 20;",
        "{ xp active = 2; while (active > 0) { u32 header = post[];
            if ((header & 31) == 0) { active -= 1; #do } else { w = post[]; c += 1; if (c #cmp 3) #to = w; } } }",
        "post[] <- (u32)#pe << 20 | 1; post[] <- 7:u32; post[] <- (u32)#pe << 20;",
    ],
    [
        "post[] <- (u32)#pe << 20 | 1; post[] <- #u32;",
        "forall k in [0..2] { u32 header = post[]; w = post[]; #to #op= (xp)w; #do }",
        "post[] <- (u32)#pe << 20 | 1; post[] <- #u32;",
    ],
    [
        "forall k in [0..2] { post[] <- (u32)#pe << 20 | 1; post[] <- (u32)k; }",
        "{ xp left = 3; while (left > 0) { u32 header = post[]; t[left] = (u32)post[]; c += 1; left -= 1; } }",
        "post[] <- (u32)#pe << 20 | 1; post[] <- #u32;",
    ],
];

const PLACES: &[&str] = &[
    "a",
    "b",
    "c",
    "a",
    "b",
    "t[0]",
    "t[3]",
    "t[#xp & 3]",
    "v[#xp & 7]",
    "m[1][#xp & 1]",
    "n.half[1]",
    "p.x",
    "q.row[#xp & 1]",
];
const NUMBERS: &[&str] = &["0", "1", "2", "3", "4", "7", "8", "15", "255", "16384", "32767"];
const OPERATORS: &[&str] = &["+", "+", "-", "-", "*", "&", "|", "^"];
const COMPARISONS: &[&str] = &["<", "<=", "==", "!=", ">", ">="];
const CONDITIONS: &[&str] = &[
    "#xp #cmp #xp",
    "a #cmp #number",
    "b #cmp #number",
    "#xp #cmp #number",
    "#u16 #cmp #u16",
    "#u32 #cmp #u32",
    "#xp #cmp #u16",
    "#sp #cmp #sp",
    "!#xp",
    "(#if && #if)",
    "(#if || #if)",
];
/// `@` is the expression's own type.
const INTEGERS: &[&str] = &[
    "(#@ #op #@)",
    "(#@ #op #number)",
    "(#@ & 7)",
    "(#@ / (#@ | 1))",
    "(#@ / 3)",
    "(#@ % 3)",
    "(#@ >> (#xp & 15))",
    "(#@ >> 2)",
    "(#@ << 3)",
    "(#@ << 14)",
    "min(#@, #@)",
    "max(#@, #number)",
    "(-#@)",
    "(~#@)",
    "(#if ? #@ : #@)",
    "(#if)",
    "#xp",
    "#u16",
    "#u32",
    "#sp",
    "(u2)#xp",
    "(u17)#u32",
    "(#u32 >> 16)",
    "((u32)#u16 << 16 | #u16)",
];
const FLOATS: &[&str] =
    &["(#sp + #sp)", "(#sp * 0.5)", "(#sp / #sp)", "min(#sp, #sp)", "(-#sp)", "#xp", "bitcast(sp, #u32)"];

struct Writer<'r> {
    rng: &'r mut Rng,
    /// One statement in so many is a `parallel` block.
    parallel_odds: u8,
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())]
    }

    /// Replaces each `#name` in `text`, nesting at most `depth` more.
    fn expand(&mut self, text: &str, depth: u32) -> String {
        let mut pieces = text.split('#');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |all, piece| {
            let (name, rest) =
                piece.split_at(piece.find(|c: char| !c.is_alphanumeric()).unwrap_or(piece.len()));
            let form = self.form(name, depth);
            all + &self.expand(&form, depth.saturating_sub(1)) + rest
        })
    }

    fn form(&mut self, name: &str, depth: u32) -> String {
        let nests = depth > 0 && self.rng.bool();
        match name {
            "do" if nests => format!("{{ {} }}", self.pick(COMPOUND_STATEMENTS)),
            "do" => self.pick(STATEMENTS).into(),
            "to" => self.pick(if depth > 0 { PLACES } else { &PLACES[..7] }).into(),
            "if" => self.pick(if depth > 0 { CONDITIONS } else { &CONDITIONS[..4] }).into(),
            "op" => self.pick(OPERATORS).into(),
            "cmp" => self.pick(COMPARISONS).into(),
            "number" => self.pick(NUMBERS).into(),
            "sp" if nests => format!("((sp){})", self.pick(FLOATS)),
            "sp" => self.pick(&["s", "z[1]", "((sp)h)", "n.real", "((sp)data[2])", "1.5:sp"]).into(),
            _ if nests => format!("(({name}){})", self.pick(INTEGERS).replace('@', name)),
            "xp" => self.pick(&["#to", "#to", "#to", "data[3]", "((xp)bits)", "#number:xp"]).into(),
            "u16" => self.pick(&["u", "((u16)a)", "#number:u16"]).into(),
            "u32" => self.pick(&["w", "n.wide", "q.y", "((u32)a)", "65537:u32"]).into(),
            _ => unreachable!("no text has `#{name}`"),
        }
    }

    fn statements(&mut self) -> String {
        let statement = |writer: &mut Self| {
            let text = if writer.rng.u8(..writer.parallel_odds) == 0 {
                writer.pick(PARALLEL_STATEMENTS)
            } else {
                "#do"
            };
            writer.expand(text, 3) + "\n"
        };
        (0..self.rng.usize(..3)).map(|_| statement(self)).collect()
    }
}

/// The statements of each PE.
pub struct Computation([String; 3]);

impl Computation {
    pub fn random(rng: &mut Rng) -> Computation {
        let mut writer = Writer { parallel_odds: rng.u8(3..12), rng };
        let (mut bodies, mut has_posted) = ([(); 3].map(|()| writer.statements()), false);
        for _ in 0..writer.rng.usize(..3) {
            let (exchange, sender) = (writer.pick(EXCHANGES), writer.rng.usize(..3));
            // Nothing would keep the messages of two exchanges apart.
            if exchange[0].contains("post") && std::mem::replace(&mut has_posted, true) {
                continue;
            }
            for (offset, part) in exchange.into_iter().enumerate() {
                let part = writer.expand(&part.replace("#pe", &((sender + 1) % 3).to_string()), 2);
                bodies[(sender + offset) % 3] += &format!("{part}\n{}", writer.statements());
            }
        }
        Computation(bodies)
    }

    /// A program in which the PE in column `x` ends by sending a wavelet that nobody takes, if `test` holds.
    /// Without a test, it ends by copying what could be tested into `held`.
    pub fn sources(&self, x: usize, test: Option<&str>) -> Sources {
        let copies =
            || HELD.iter().enumerate().map(|(index, name)| format!("held[{index}] = {name}; ")).collect();
        let last = test.map_or_else(copies, |test| format!("if ({test}) stray[] <- 1;"));
        let kernels = self.0.iter().enumerate().map(|(column, body)| {
            let last = if column == x { last.as_str() } else { "" };
            (format!("k{column}.w"), format!("{DECLARATIONS}{START}\n{body}{last}"))
        });
        Sources { files: kernels.chain([("row.paint".into(), LAYOUT.into())]).collect(), cycles: CYCLES }
    }
}
