//! What the builtins build.

use tungsten_compile::Program;
use tungsten_ir::fabric::Coord;

use super::{cell, picture, place};

/// The parameter of each PE that runs `idle`.
fn seen(program: &Program) -> Vec<u16> {
    let images = program.bounds.coords().filter_map(|at| program.image(at));
    images.map(|image| image.memory[usize::from(image.symbols[0].address.0)]).collect()
}

const AB: &str = "let a = name(tile() 'a) let b = name(tile() 'b)";

#[test]
fn stacks_abut_and_keep_the_other_offset() {
    assert_eq!(picture(&format!("{AB} hstack(a rect(0 0 0 5) place(b 7 1) a)")), ["a . a", ". b ."]);
    assert_eq!(picture(&format!("{AB} vstack(b vstackrep(a 0) hstackrep(a 2 1))")), ["b . .", "a . a"]);
    assert_eq!(place("hstack(tile(4 2) tile(0 2))").bounds.origin, Coord::new(4, 2));
}

#[test]
fn repeats_step_in_any_direction() {
    assert_eq!(picture(&format!("{AB} place(rep(a 'n W (-1) 1) 2 0)")), [". . a", ". a .", "a . ."]);
    assert_eq!(picture(&format!("{AB} hstackrep(hstack(a b) 2)")), ["a b a b"]);
}

#[test]
fn a_flip_mirrors_routes_and_their_trimming() {
    let row = "paint(rect(0 0 W 1) color() [L|L>RU|R])";
    assert_eq!(picture(row), ["0[>RU] 0[L>RU] 0[L>U]"]);
    assert_eq!(picture(&format!("vflip(hflip({row}))")), ["0[R>D] 0[R>LD] 0[>LD]"]);
}

#[test]
fn trimming_follows_the_region_that_was_painted() {
    assert_eq!(picture("hstackrep(paint(rect(0 0 2 1) color() [C>R|R]) 2)"), ["0[C>R] 0[C>] 0[C>R] 0[C>]"]);
    assert_eq!(picture("paint(hstackrep(rect(0 0 2 1) 2) color() [C>R|R])"), ["0[C>R] 0[C>R] 0[C>R] 0[C>]"]);
}

#[test]
fn integers_divide_downwards_and_floats_stay_floats() {
    let x = |value: &str| place(&format!("tile(10 + ({value}) 0)")).bounds.origin.x - 6;
    assert_eq!(
        ["7/2", "-7//2", "-7%3", "idiv(W HALF)", "HALF*2 == 1", "min(W 2)"].map(x),
        [7, 0, 6, 10, 5, 6]
    );
}

#[test]
fn free_colors_fit_around_fixed_ones_whenever_those_are_declared() {
    let text =
        "let plain = color() let near = color() let far = color() let turns = color() let mate = color()
        let first = color(0) let unused = color(2) let odd = color(9)
        let r = tile()
        r : paint(plain [L>R]) r : paint(near [LXC]) r : paint(far [CXR]) r : paint(turns [U>D ; C>D])
        r : paint(first [R>L]) r : paint(mate [DXU]) r : colorpair(near far) r : colorpair(odd mate)";
    assert_eq!(picture(text), ["0[R>L]1[U>D ; C>D]3[L>R]4[LXC]5[CXR]8[DXU]"]);
}

#[test]
fn every_color_can_be_used_whatever_the_order() {
    let paints = |count, rule: &str| format!("r : paint(color() [{rule}])\n").repeat(count);
    let program = place(&format!("let r = tile()\n{}{}", paints(8, "L>R"), paints(16, "L>R ; C>R")));
    assert_eq!(program.class(Coord::new(0, 0)).unwrap().routes.len(), 24);
}

const TRANSPORT: &str = "let out = color() let back = color()
    let top = name(terminal(paint(rect(1 2 2 1) out [C>]) 't out) 's)
    let side = name(terminal(paint(rect(0 0 1 2) back [>C]) 't back) 'd)
    let all = union(top side transport('s.t 'd.t 'path))";

#[test]
fn a_transport_turns_once_and_changes_color_there() {
    assert_eq!(picture(TRANSPORT), ["d1[R>C] 1[UXL] .", "d1[R>C] 0[U>D]1[R>L] 1[UXL]", ". s0[C>D] s0[C>D]"]);
    let mirrored = picture(&format!("{TRANSPORT} hflip(all)"));
    assert_eq!(mirrored, [". 1[UXR] d1[L>C]", "1[UXR] 0[U>D]1[L>R] d1[L>C]", "s0[C>D] s0[C>D] ."]);
}

#[test]
fn a_wafer_has_few_classes() {
    let program = place(
        "let c = color()
        let square = union(name(tile() 'even) name(tile(1 1) 'even) name(tile(0 1) 'odd) name(tile(1 0) 'odd))
        paint(vstackrep(hstackrep(square 381) 586) c [C>RU|RU])",
    );
    assert_eq!((program.bounds.area(), program.classes.len()), (762 * 1172, 9));
    let cells = [(0, 0), (761, 2), (3, 1171), (761, 1171)].map(|(x, y)| cell(&program, Coord::new(x, y)));
    assert_eq!(cells, ["even0[C>RU]", "odd0[C>U]", "even0[C>R]", "even0[C>]"]);
}

#[test]
fn each_copy_has_its_own_parameter_and_equal_copies_share_an_image() {
    let program = place(
        "let i = range(0 2) let j = range(0 W)
        arrayplace(code(tile() 'idle [K:10 * @sum]) i j [sum:i + j])",
    );
    assert_eq!((seen(&program), program.images.len()), (vec![0, 10, 10, 20, 20, 30], 4));
}

#[test]
fn bind_reaches_every_kernel_and_leaves_the_original() {
    let program =
        place("let r = hstack(code(tile() 'idle) code(tile() 'idle [K:7])) vstack(bind(r [K:width(r)]) r)");
    assert_eq!(seen(&program), [2, 2, 0, 7]);
}

#[test]
fn a_corner_follows_its_region_through_every_move() {
    let one = "code(rect(1 0 2 1) 'idle [K:10 * @bottom + @left])";
    assert_eq!(seen(&place(&format!("place(hstackrep({one} 2 1) 2 1)"))), [13, 13, 16, 16]);
    assert_eq!(seen(&place(&format!("hflip(union({one} tile(8 0)))"))), [7, 7]);
    assert_eq!(seen(&place(&format!("arrayplace({one} range(1 3))"))), [11, 11, 21, 21]);
    let group = "arrayplace(hstackrep(code(tile() 'idle [K:@group]) 2) range(0 1) [group:@left])";
    assert_eq!(seen(&place(&format!("hstack(tile() {group} {group})"))), [1, 1, 3, 3]);
}

#[test]
fn equal_code_and_routes_may_repeat() {
    let text = "let c = color() define one() { paint(code(tile() 'idle) c [L>R]) } union(one() one())";
    assert_eq!(picture(text), ["0[L>R]"]);
}

#[test]
fn the_books_rows() {
    assert_eq!(picture(include_str!("rows.paint")), ["0[C>R] 0[L>R] sinks0[L>C]"; 2]);
}
