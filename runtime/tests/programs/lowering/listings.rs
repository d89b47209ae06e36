//! The bytecode that typical code becomes, and what an image says about it.

use tungsten::Options;
use tungsten_compile::bytecode::Op;
use tungsten_compile::image::Image;
use tungsten_compile::lower::listing;

fn image(kernel: &str) -> Image {
    let (program, _) = super::design(kernel, "").unwrap().compile(&Options::default()).unwrap();
    program.image(tungsten::Coord::new(0, 0)).unwrap().clone()
}

#[test]
fn scalar_code() {
    insta::assert_snapshot!(listing(&image(
        "xp keys[8]; sp bins[4]; sp weight = 0.5;
        inline function bin(xp key) -> xp { return (key >> 2) & 3; }
        ∀i in [1, 8) {
          if (keys[i] == keys[i - 1]) continue;
          bins[bin(keys[i])] += weight * (sp)i;
        }"
    )));
}

#[test]
fn vector_code() {
    insta::assert_snapshot!(listing(&image(
        "sp grid[6][6]; sp edge[6]; hp packed[6]; xp n = 4; sp scale;
        ∀i in [1, 5) ∀j in [1, 5) grid[i][j] += (scale + 1.0) * grid[i - 1][j];
        ∀i in [0, n) edge[i] = grid[5 - i][0];
        ∀i in [0, 6) packed[i] = edge[i];
        ∀i in [0, 6) edge[i] = edge[i] * edge[i] - grid[0][i] / 2.0;
        ∀i in [0, 6) edge[i * i % 6] = 0.0;"
    )));
}

#[test]
fn threads_and_handlers() {
    insta::assert_snapshot!(listing(&image(
        "xp v[4]; xp total;
        parallel {
          ∀i in [0, 4) tx[] <- v[i];
          forever dispatch(rx) {
            add(xp x) { total += x; }
          }
        }"
    )));
}

#[test]
fn queues_are_doubled_while_there_are_few() {
    let queues = |count: usize| {
        let receives: String = (0..count).map(|n| format!("o <- s{n}[];")).collect();
        image(&format!("xp o; {receives}"))
            .inputs
            .iter()
            .map(|input| (input.queue.0, input.depth))
            .collect::<Vec<_>>()
    };
    assert_eq!(queues(4), [(0, 16), (2, 8), (4, 8), (6, 8)]);
    assert_eq!(queues(5), [(0, 8), (1, 8), (2, 4), (3, 4), (4, 4)]);
}

#[test]
fn only_sends_of_an_even_length_are_sure_to_be_packed() {
    let is_lone =
        |send: &str| image(&format!("xp v[6]; xp n; {send}")).outputs[0].traffic.lone_halves.is_some();
    assert!(!is_lone("∀i in [0, 6) tx[] <- v[i];"));
    assert!(!is_lone("∀j in [0, n) ∀i in [0, 2) tx[] <- v[i];"));
    assert!(!is_lone("tx[] <- wavelet(n);"));
    assert!(is_lone("∀i in [0, 5) tx[] <- v[i];"));
    assert!(is_lone("∀i in [0, n) tx[] <- v[i];"));
    assert!(is_lone("∀i in [0, 6) tx[] <- i;"));
}

#[test]
fn only_stores_that_may_steer_wavelets_reconfigure() {
    let reconfigures = |code: &str| {
        let declarations = "xp routes[24] address(0x7c00); xp clock[1] address(0x7b34); xp v[4]; xp view[1]; xp at = 0x7b34;";
        image(&format!("{declarations} {code}")).reconfigures
    };
    assert!(!reconfigures("v[0] = routes[3]; clock[0] = 4;"));
    assert!(!reconfigures("view.base = at; view[0] = 4;"));
    assert!(!reconfigures("view.base = v.base + at; view[0] = 4;"));
    assert!(!reconfigures("view.base = v[0]; v[1] = view[0];"));
    assert!(reconfigures("∀i in [0, 4) routes[i] = v[i];"));
    assert!(reconfigures("view.base = 0x7c03; view[0] = 4;"));
    assert!(reconfigures("view.base = v[0]; view[0] = 4;"));
    assert!(reconfigures("function put(xp to[]) { to[1] = 0; } put(routes);"));
}

#[test]
fn library_code_is_shown_as_the_users_call() {
    let layout = "include \"std/collectives.paint\" collectives(code(rect(0 0 2 1) 'member))";
    let design = crate::support::design(
        layout,
        &[("member.w", "import std.collectives; sp v[4];\nreduce(v, 4, SUM, ROW);")],
    );
    let (program, _) = design.compile(&Options::default()).unwrap();
    let image = program.image(tungsten::Coord::new(0, 0)).unwrap();
    let vectors = image.code.iter().filter(|(_, instr)| matches!(instr.op, Op::Vector(_)));
    let texts: Vec<_> = vectors.map(|(pc, _)| image.sites[pc].span.text()).collect();
    assert!(!texts.is_empty() && texts.iter().all(|text| text.starts_with("reduce(v, 4")), "{texts:?}");
}
