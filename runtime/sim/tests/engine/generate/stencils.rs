//! Random programs in which single threads write their own routes and multicast over shared links, as those that can
//! be decoupled do.
//!
//! Each PE's color reaches its eight neighbours. Now and then a PE writes its routes again, or moves an input queue to
//! another color and back, while its neighbours are in full flow.

use std::fmt::Write;

use fastrand::Rng;
use tungsten_ir::machine::Arch;

use super::Sample;
use super::meshes::Mesh;

const PRELUDE: &str = "
xp col[1] address(0x7c46), row[1] address(0x7c45), output_color[8] address(0x7b80), input_color[8][2] address(0x7bc0);
xp route[24] address(0x7c00);
u16 clock[1] address(0x7b30), on[1] address(0x7b34);
xp x = col[0], y = row[0], present[8];
u16 state, stamps;
function color_of(xp dx, xp dy) -> xp { return (x + dx + 3) % 3 + 3 * ((y + dy + 3) % 3); }
function write_routes() {
  xp vertical = (y > 0 ? 8 : 0) | (y < H - 1 ? 4 : 0);
  output_color[0] = color_of(0, 0) << 4;
  forall k in [0..8] { xp place = k < 4 ? k : k + 1; input_color[k][0] = color_of(place % 3 - 1, place / 3 - 1); }
  route[color_of(0, 0)] = 128 | (x > 0 ? 1 : 0) | (x < W - 1 ? 2 : 0) | vertical;
  forall k in [0..8] {
    xp place = k < 4 ? k : k + 1, dx = place % 3 - 1, dy = place / 3 - 1;
    present[k] = x + dx >= 0 && x + dx < W && y + dy >= 0 && y + dy < H && HEARD >> k & 1;
    xp way = dy == 0 ? (dx < 0 ? 0 : 32) | vertical : (dy < 0 ? 96 : 64);
    route[color_of(dx, dy)] = way | (present[k] ? 16 : 0);
  }
}
";

pub fn sample(seed: u64) -> Sample {
    let mut mesh = Mesh::new(Rng::with_seed(seed));
    let (width, height) = match mesh.one_in(40) {
        true => (mesh.rng.u16(20..90), mesh.rng.u16(7..12)),
        false => (mesh.rng.u16(2..7), mesh.rng.u16(1..6)),
    };
    let (ty, heard) = (mesh.pick(&["sp", "sp", "u32", "hp"]), mesh.rng.u8(..) | mesh.rng.u8(..));
    let count = mesh.rng.u16(1..4) * if ty == "hp" { 2 } else { 1 };
    let (all, from, sums) =
        (format!("forall i in [0..{count}]"), mesh.array(ty, 2 * count + 9), mesh.array(ty, count));
    // Under flat addressing, which the odd half of these programs has not, the walk may leave its array.
    let len = if mesh.one_in(4) { 2 * count + 11 } else { 2 * count };
    let mut text = format!("iterator walk = forall n in [0, ∞) forall j in [0..{len}] {from}[j];\n");
    let spare = mesh.pick(&["0, 0", "0, 0", "0, 2"]);
    writeln!(text, "{ty} spare[2] address(0x7f00) = {{{spare}}};\niterator edge = forall n in [0, ∞) forall j in [0..2] spare[j];").unwrap();

    let send = match mesh.rng.u8(..4) {
        0 if ty != "hp" => format!("{all} {{ {ty} v = {from}[i]; if (state & 4) v = v + v; mine[] <- v; }}"),
        1 => format!("{all} mine[] <- walk[];"),
        _ => format!("{all} mine[] <- {from}[i + (state & 1)];"),
    };
    let (mut parts, mut bindings, mut start) = (Vec::new(), String::new(), String::new());
    // Products in a row that add to one sum, whose weights may be that sum.
    let (is_dot, weights) =
        (mesh.one_in(3), mesh.pick(&["walk[]", "walk[]", "FROM[i + 2]", "FROM[i]", "SUMS[i]"]));
    let weights = weights.replace("FROM", &from).replace("SUMS", &sums);
    for k in 0..8 {
        writeln!(text, "socket n{k} [[dir=in, id={k}]];").unwrap();
        write!(bindings, " n{k}:color({k})").unwrap();
        let mut stream = || {
            writeln!(text, "stream s{k};").unwrap();
            writeln!(start, "if (present[{k}]) s{k} = n{k}; else s{k} = edge;").unwrap();
            format!("({ty})(s{k}[])")
        };
        parts.push(match mesh.rng.u8(..12) {
            0..5 if is_dot => format!("{all} {sums}[0] <+- {} * {weights};", stream()),
            5..11 if is_dot => format!("if (present[{k}]) {all} {sums}[0] <+- {weights} * n{k}[];"),
            0..3 if ty != "hp" => {
                format!("if (present[{k}]) {all} {{ {ty} v = n{k}[]; if (v > 3) {sums}[i] = v; }}")
            }
            3 | 4 => format!("{all} {sums}[i] <+- {};", stream()),
            5 => format!("if (present[{k}]) {all} {sums}[0] <+- n{k}[] * walk[];"),
            6 if mesh.one_in(6) => format!(
                "if (present[{k}]) {{ {all} {sums}[i] <- n{k}[]; if (state % 7 == 0) write_routes(); }}"
            ),
            7 if mesh.one_in(6) => {
                let moves =
                    format!("xp c = input_color[{k}][0]; input_color[{k}][0] = 20; input_color[{k}][0] = c;");
                format!(
                    "if (present[{k}]) {{ {all} {sums}[i] <- n{k}[]; if (state % 5 == 0) {{ {moves} }} }}"
                )
            }
            _ => format!("if (present[{k}]) {all} {sums}[i] <+- n{k}[];"),
        });
    }
    // A send after the four earlier neighbours' values makes a wavefront.
    let is_wavefront = mesh.one_in(3);
    parts.insert(if is_wavefront { 4 } else { 0 }, send);
    if is_wavefront {
        let late = parts.split_off(5).join("\n");
        parts.push(if mesh.one_in(2) { late } else { format!("if (r > 0) {{ {late} }}") });
    }
    for _ in 0..mesh.rng.u8(..4) {
        let (index, work) = (mesh.rng.usize(..=parts.len()), mesh.work(true));
        parts.insert(index, work);
    }
    let (rounds, handler) =
        (mesh.rng.u8(2..25), if mesh.one_in(3) { "#pragma teardown on\n{ stamps++; }" } else { "" });
    let kernel = format!(
        "xp const W = {width}, H = {height}, HEARD = {heard};\nsocket mine [[dir=out, id=0]];{PRELUDE}{}{text}\
         on[0] = 4; state = 7 * x + 29 * y;\nwrite_routes();\n{start}forall r in [0..{rounds}] {{\n{}\n\
         {all} {from}[i] <- {sums}[i];\n}}\nstamps += clock[0];\n{handler}\n",
        mesh.declarations,
        parts.join("\n")
    );
    let paint = format!("code(rect(0 0 {width} {height}) 'stencil [mine:color(8){bindings}])");
    Sample {
        arch: Arch::Wse3,
        files: vec![("stencil.w".to_owned(), kernel), ("main.paint".to_owned(), paint)],
    }
}
