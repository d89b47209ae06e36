//! Puts protocols together into a row of three PEs, and breaks some.

use std::fmt::{self, Write};

use fastrand::Rng;

use crate::protocols::{PROTOCOLS, Protocol};

const PES: usize = 3;
/// A program that is still going by then is one of the endless ones.
pub const CYCLES: u64 = 6000;
/// The colors of each protocol in a program. All of them can switch.
const COLORS: [[u8; 3]; 3] = [[0, 1, 2], [3, 4, 5], [6, 7, 8]];

pub struct Sources {
    pub files: Vec<(String, String)>,
    /// How long it is run.
    pub cycles: u64,
}

impl fmt::Display for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|(name, text)| writeln!(f, "--- {name}\n{text}"))
    }
}

#[derive(Default)]
struct Pe {
    declarations: String,
    bindings: String,
    routes: String,
    /// Its part of each protocol, and whether that must stay a statement of the main thread.
    parts: Vec<(String, bool)>,
    last: String,
}

/// Makes the choices in a protocol's text: `«a¦b»` at random, and `‹right¦wrong›` wrongly one time in `odds`.
pub fn choose(text: &str, odds: Option<u32>, rng: &mut Rng) -> String {
    let mut text = text.to_owned();
    while let Some((end, close)) = text.char_indices().find(|&(_, one)| one == '»' || one == '›') {
        let start = text[..end].rfind(['«', '‹']).expect("brackets match");
        let options: Vec<&str> = text[start..end].trim_start_matches(['«', '‹']).split('¦').collect();
        let index = match close {
            '»' => rng.usize(..options.len()),
            _ if odds.is_some_and(|odds| rng.u32(..odds) == 0) => rng.usize(1..options.len()),
            _ => 0,
        };
        text = [&text[..start], options[index], &text[end + close.len_utf8()..]].concat();
    }
    text
}

impl Sources {
    pub fn random(rng: &mut Rng) -> Sources {
        let (mut pes, mut layout): ([Pe; PES], _) = (Default::default(), "let post = bank(0)\n".to_owned());
        let (odds, mut used) = (rng.bool().then_some(4), Vec::<&Protocol>::new());
        for number in 0..rng.usize(1..=COLORS.len()) {
            let protocol = &PROTOCOLS[rng.usize(..PROTOCOLS.len())];
            if used.iter().any(|earlier| earlier.is_alone && protocol.is_alone) {
                continue;
            }
            used.push(protocol);
            protocol.add(number, odds, &mut pes, &mut layout, rng);
        }

        let (rounds, contrary) = (rng.u8(..4) == 0, odds.map(|_| rng.usize(..4 * PES)));
        let mut files = Vec::new();
        for (x, mut pe) in pes.into_iter().enumerate() {
            if contrary == Some(x) {
                pe.parts.reverse();
            }
            let can_fork = pe.parts.len() > 1 && pe.parts.iter().all(|(_, stays)| !stays);
            let parts: Vec<String> = pe.parts.into_iter().map(|(part, _)| part).collect();
            let mut body = format!(
                "{} {{\n{}\n}}",
                if can_fork && rng.u8(..3) == 0 { "parallel" } else { "" },
                parts.join("\n")
            );
            if rounds && used.iter().all(|protocol| !protocol.is_alone) {
                body = format!("forall round in [0..2] {body}");
            }
            let text = format!("xp data[8];\n{}\n{body}\n{}", pe.declarations, pe.last);
            writeln!(layout, "let pe{x} = code(tile({x} 0) 'k{x} [{}])\n{}", pe.bindings, pe.routes).unwrap();
            files.push((format!("k{x}.w"), text));
        }
        layout += "mp(union(pe0 pe1 pe2) post)";
        files.push(("row.paint".into(), layout));
        Sources { files, cycles: CYCLES }
    }
}

impl Protocol {
    /// Gives the sender, the receiver and the third PE their parts.
    fn add(&self, number: usize, odds: Option<u32>, pes: &mut [Pe; PES], layout: &mut String, rng: &mut Rng) {
        let mut roles = [0, 1, 2];
        match self.rules {
            Some(_) => roles = if rng.bool() { [1, 2, 0] } else { [1, 0, 2] },
            None => rng.shuffle(&mut roles),
        }
        let [from, to, _] = roles;
        let (on, back) = if from < to { ('R', 'L') } else { ('L', 'R') };
        let [f, g, r] = COLORS[number];
        let busy =
            "{ sp work = 1.0; forall step in [0..«0¦3¦60¦(data[7] & 7) * 30»] work = work * 0.5 + step; }";
        let values = [
            ("BUSY", busy.to_owned()),
            ("$N", [rng.u32(1..5), rng.u32(1..5), rng.u32(20..70)][rng.usize(..3)].to_string()),
            ("$K", rng.u32(1..5).to_string()),
            ("$T", ["xp", "hp", "sp", "u32"][rng.usize(..4)].into()),
            ("$TO", to.to_string()),
            ("$ROUTE", format!("{:#x}", 0x7c00 + u16::from(f))),
            ("$OPEN", if back == 'L' { "0x10" } else { "0x30" }.into()),
            ("$F", f.to_string()),
            ("$G", g.to_string()),
            ("$ON", on.into()),
            ("$BACK", back.into()),
            ("$", format!("p{number}_")),
        ];
        let mut expand = |text: &str| {
            let by_length = [4, 5, 6, 9, 10, 0, 1, 2, 3, 7, 8, 11].map(|index| &values[index]);
            choose(
                &by_length.into_iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value)),
                odds,
                rng,
            )
        };

        for (socket, color, is_forward) in [("f", f, true), ("g", g, true), ("r", r, false)] {
            writeln!(layout, "let c{color} = color({color})").unwrap();
            let (source, sink, out, input) =
                if is_forward { (from, to, on, back) } else { (to, from, back, on) };
            for (role, &x) in roles.iter().enumerate() {
                let rule = match self.rules.filter(|_| socket == "f") {
                    Some(rules) => expand(rules[role]),
                    None if x == source => format!("C>{out}"),
                    None if x == sink => format!("{input}>C"),
                    None if x == 1 => format!("{input}>{out}"),
                    None => String::new(),
                };
                if !rule.is_empty() {
                    writeln!(pes[x].routes, "pe{x} : paint(c{color} [{rule}])").unwrap();
                }
            }
        }
        for (text, x) in self.parts.iter().zip(roles).filter(|(text, _)| !text.is_empty()) {
            let (text, pe) = (expand(text), &mut pes[x]);
            let sockets = [
                ("f", format!("c{f}")),
                ("h", format!("c{f}")),
                ("g", format!("c{g}")),
                ("r", format!("c{r}")),
                ("m", "color(post)".into()),
            ];
            let (declarations, body) = text.split_once("%%").unwrap_or(("", &text));
            for (socket, color) in sockets {
                let name = format!("p{number}_{socket}");
                if ["[]", ")", ";"].iter().any(|after| text.contains(&format!("{name}{after}"))) {
                    write!(pe.bindings, "{name}:{color} ").unwrap();
                    if !declarations.contains(&format!("{name} [[")) {
                        write!(pe.declarations, "socket {name}; ").unwrap();
                    }
                }
            }
            pe.declarations += declarations;
            let (body, last) = body.split_once("%%").unwrap_or((body, ""));
            pe.parts.push((format!("{{ {body} }}"), self.is_alone));
            pe.last += last;
        }
    }
}
