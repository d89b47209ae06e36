//! Programs built by hand.

use tungsten::build::Port::*;
use tungsten::build::*;
use tungsten::ndarray::array;
use tungsten_ui_tests::talker;

// ANCHOR: kernel
/// Evaluates a polynomial at each value received, by Horner's rule unrolled in Rust.
fn polynomial(coefficients: &[f64]) -> Kernel {
    let k = KernelBuilder::new("polynomial");
    let (count, rx) = (k.param("COUNT", Xp), k.socket("rx"));
    let (x, y) = (k.local("x", Sp), k.global("y", Sp.array(count)));
    let horner = coefficients.iter().fold(Sp.float(0.0), |sum, &next| sum * x + next);
    k.run(k.forall("i", 0, count, |i| {
        Stmt::block([x.declare(), x.set(rx.receive(Xp).cast(Sp)), y.at(i).set(horner)])
    }));
    k.finish()
}
// ANCHOR_END: kernel

#[test]
fn a_built_kernel_works_with_one_from_the_macro() -> tungsten::Result<()> {
    // ANCHOR: layout
    let l = LayoutBuilder::new("evaluate");
    let (count, wire) = (l.number(l.parameter("COUNT", NumberType::Int)), l.color("wire"));
    let from = l.code(l.tile(), talker::Bindings { tx: Some(wire), COUNT: count });
    let kernel = polynomial(&[1.0, 0.0, 0.5]);
    let to = l.code(l.tile(), Code::new(&kernel).bind("rx", wire).bind("COUNT", count));
    let from = l.paint(from, wire, Rule::new(Core, [Right]));
    let to = l.paint(to, wire, Rule::new(Left, [Core]));
    let row = l.stack(Axis::X, [from, to]);
    let mut sim = l.finish(row).set("COUNT", 3).load()?;
    // ANCHOR_END: layout
    sim.run()?;
    assert_eq!(sim.read::<f32, _>("polynomial.y")?, array![[[0.5, 9.5, 36.5]]]);
    Ok(())
}

#[test]
fn a_message_points_at_the_rust_line() {
    let k = KernelBuilder::new("divide");
    let (zero, result) = (k.global("zero", Xp), k.global("result", Xp));
    let (line, ()) = (line!(), k.run(result.set(Xp.int(1) / zero)));
    let l = LayoutBuilder::new("one");
    let pe = l.code(l.tile(), Code::new(&k.finish()));
    let message = l.finish(pe).load().unwrap().run().unwrap_err().to_string();
    assert!(
        message.contains("divide-by-zero") && message.contains(&format!("{}:{line}:", file!())),
        "{message}"
    );
}

#[test]
#[should_panic(expected = "a call of `twice` must pass each of its 1 arguments once")]
fn a_call_needs_its_arguments() {
    let k = KernelBuilder::new("caller");
    let twice = k.function("twice", [k.argument("x", Xp).formal()], Xp);
    k.run(k.call(twice, []));
}

/// Loads and runs one PE of the kernel that `build` makes.
fn outcome_of(build: fn(&KernelBuilder)) -> tungsten::Result<tungsten::Report> {
    let (k, l) = (KernelBuilder::new("odd"), LayoutBuilder::new("one"));
    build(&k);
    let pe = l.code(l.tile(), Code::new(&k.finish()));
    l.finish(pe).load()?.run()
}

#[test]
fn recursion_is_refused_at_load() {
    let outcome = outcome_of(|k| {
        let again = k.function("again", [], ());
        k.define(again, [k.call(again, [])]);
        k.run(k.call(again, []));
    });
    assert!(outcome.unwrap_err().has(tungsten::Code::Limit));
}
