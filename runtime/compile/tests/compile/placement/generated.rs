//! Random layouts: sound ones against a model that handles PEs one by one, and broken ones for panics.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use tungsten_ir::Code;
use tungsten_ir::fabric::{Color, Coord, Port};
use tungsten_ir::machine::Arch;

use super::place_on;

/// A PE, and the port by which color 0 leaves it (`Core` if trimmed), if it is painted.
type Pe = ([i64; 2], Option<Port>);

#[derive(Clone, Debug)]
struct Model {
    text: String,
    pes: BTreeSet<Pe>,
}

impl Model {
    fn edges(&self, axis: usize) -> (i64, i64) {
        let along = || self.pes.iter().map(|(at, _)| at[axis]);
        (along().min().unwrap_or(0), along().max().unwrap_or(-1))
    }

    fn moved(&self, axis: usize, by: i64) -> impl Iterator<Item = Pe> {
        self.pes.iter().copied().map(move |(mut at, port)| {
            at[axis] += by;
            (at, port)
        })
    }

    fn stack(self, next: Model, axis: usize) -> Model {
        let by = if self.pes.is_empty() { 0 } else { self.edges(axis).1 + 1 - next.edges(axis).0 };
        let pes = self.moved(axis, 0).chain(next.moved(axis, by)).collect();
        Model { text: format!("{}stack({} {})", ["h", "v"][axis], self.text, next.text), pes }
    }

    fn repeat(self, axis: usize, count: i64, gap: i64) -> Model {
        let step = self.edges(axis).1 + 1 - self.edges(axis).0 + gap;
        let pes = (0..count).flat_map(|copy| self.moved(axis, copy * step)).collect();
        Model { text: format!("{}stackrep({} {count} ({gap}))", ["h", "v"][axis], self.text), pes }
    }

    fn flip(self, axis: usize) -> Model {
        let (low, high) = self.edges(axis);
        let along = |port: Port| [port.offset().0, port.offset().1][axis] != 0;
        let pes = self.pes.iter().copied().map(|(mut at, port)| {
            at[axis] = low + high - at[axis];
            (at, port.map(|port| if along(port) { port.opposite() } else { port }))
        });
        Model { text: format!("{}flip({})", ["h", "v"][axis], self.text), pes: pes.collect() }
    }

    fn paint(self, port: Port) -> Model {
        let (axis, high) = (port as usize / 2, matches!(port, Port::Right | Port::Up));
        let edge = if high { self.edges(axis).1 } else { self.edges(axis).0 };
        let painted =
            self.pes.iter().map(|&(at, _)| (at, Some(if at[axis] == edge { Port::Core } else { port })));
        let letter = port.letter();
        Model { text: format!("paint({} c [C>{letter}|{letter}])", self.text), pes: painted.collect() }
    }
}

fn arranged(leaf: impl Strategy<Value = Model> + 'static) -> impl Strategy<Value = Model> {
    leaf.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            (inner.clone(), inner.clone(), 0..2usize).prop_map(|(a, b, axis)| a.stack(b, axis)),
            (inner.clone(), 0..2usize, 0..4i64, -2..3i64)
                .prop_map(|(a, axis, count, gap)| a.repeat(axis, count, gap)),
            (inner, 0..2usize).prop_map(|(a, axis)| a.flip(axis)),
        ]
    })
}

fn models() -> impl Strategy<Value = Model> {
    let rect = (50..53i64, 50..53i64, 1..4i64, 1..4i64).prop_map(|(x, y, width, height)| Model {
        text: format!("rect({x} {y} {width} {height})"),
        pes: (x..x + width).flat_map(|x| (y..y + height).map(move |y| ([x, y], None))).collect(),
    });
    arranged((arranged(rect), select(&Port::LINKS[..])).prop_map(|(model, port)| model.paint(port)))
}

const SOUND: &str = "let a = color( ) let b = color( 7 ) let post = bank( 1 ) let i = range( 0 W )
    define wire( r c ) { r : paint( c [ L | L X C U | U ; C > U * ; pop = adv ring ] ) }
    let r = code( rect( 0 0 W + 1 2 'x 'y ) 'source [ tx : a COUNT : @ n // 2 ] )
    r : wire( a ) r : colorpair( a b ) r : mp( post ) r : arrayplace( i [ n : i ] )
    let s = terminal( rect( 9 0 1 2 ) 's color( 4 ) ) let t = terminal( rect( 5 3 2 1 ) 't color() )
    union( setif( W > 2 hflip( r ) vstackrep( r 2 1 ) ) s t transport( 's 't 'path ) )";

const STRAYS: &[&str] =
    &["0", "(-1)", "65535", "9223372036854775807", "1e308", "HALF", "\"", "(*", "é", "\n"];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn placement_agrees_with_the_model(model in models()) {
        let places: BTreeSet<_> = model.pes.iter().map(|(at, _)| at).collect();
        if !places.is_empty() {
            let [(left, right), (bottom, top)] = [0, 1].map(|axis| model.edges(axis));
            let text = format!("let c = color() let r = {} rect(left(r) bottom(r) width(r) height(r))", model.text);
            let bounds = super::place(&text).bounds;
            let measured = [bounds.origin.x, bounds.origin.y, bounds.width, bounds.height].map(i64::from);
            prop_assert_eq!(measured, [left, bottom, right + 1 - left, top + 1 - bottom]);
        }
        match place_on(Arch::Wse3, &format!("let c = color() {}", model.text)) {
            Ok((program, _)) => {
                let pe = |at: Coord| {
                    let output = program.class(at)?.route(Color(0))?.route.positions[0].outputs.iter().next();
                    Some(([at.x.into(), at.y.into()], output.or(Some(Port::Core))))
                };
                prop_assert_eq!(program.bounds.coords().filter_map(pe).collect::<BTreeSet<Pe>>(), model.pes);
            }
            Err(errors) if errors[0].code == Code::RouteConflict => prop_assert!(places.len() < model.pes.len()),
            Err(errors) => prop_assert!(places.is_empty(), "{}", errors[0]),
        }
    }

    #[test]
    fn broken_layouts_get_placed_diagnostics(edits in prop::collection::vec(any::<(Index, Index, u8)>(), 1..3)) {
        prop_assert!(place_on(Arch::Wse3, SOUND).is_ok());
        let mut words: Vec<&str> = SOUND.split(' ').collect();
        for (at, other, kind) in edits {
            let at = at.index(words.len());
            words[at] = ["", *other.get(&words), *other.get(STRAYS)][usize::from(kind % 3)];
        }
        for error in place_on(Arch::Wse3, &words.join(" ")).err().unwrap_or_default() {
            prop_assert!(!error.labels.is_empty() && error.to_string().contains("test.paint"), "{error}");
        }
    }
}
