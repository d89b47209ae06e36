//! Just below a limit a kernel is accepted, on a test's small stack. Far above, it gets one error.

use tungsten_ir::Code;
use tungsten_syntax::tungsten::limits::{DIAGNOSTICS, IMPORT_DEPTH, NESTING, SOURCE_BYTES, TYPE_NESTING};

use super::{check, check_with, codes, listing};

fn lines(count: usize, line: fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn nesting() {
    /// The levels that one repeat costs, and a kernel with that many repeats.
    type Shape = (usize, fn(usize) -> String);
    let shapes: [Shape; _] = [
        (1, |n| format!("x = x{};", " + x".repeat(n))),
        (1, |n| format!("x = {}x{};", "(".repeat(n), ")".repeat(n))),
        (1, |n| format!("x = {}x;", "(sp)".repeat(n))),
        (1, |n| format!("x = {}0;", "x ? 1 : ".repeat(n))),
        (1, |n| format!("x = {}0{};", "a[".repeat(n), "]".repeat(n))),
        (1, |n| format!("function f(xp v) {{ return v; }} x = {}0{};", "f(".repeat(n), ")".repeat(n))),
        (1, |n| format!("function f<T>(T v) {{ return v; }} x = {}0{};", "f(".repeat(n), ")".repeat(n))),
        (1, |n| format!("{};", "if (x) x = 1; else ".repeat(n))),
        (1, |n| format!("{}{}", "parallel {".repeat(n), "}".repeat(n))),
        (1, |n| format!("{};", "[[uthread.enable(on)]] i in [0..2] ".repeat(n))),
        (2, |n| format!("{}{}", "dispatch(s) { go() {".repeat(n), "}}".repeat(n))),
        (6, |n| {
            lines(n, |i| format!("function f{i}() {{ f{}(); }}", i + 1)) + &format!("function f{n}() {{}}")
        }),
        (4, |n| lines(n, |i| format!("xp const C{i} = C{};", i + 1)) + &format!("xp const C{n} = 1;")),
    ];
    for (levels, shape) in shapes {
        let kernel = |repeats| format!("xp x, a[1]; socket s; {}", shape(repeats));
        listing(&kernel((NESTING - 12) / levels));
        assert_eq!(codes(check(&kernel(8 * NESTING))), [Code::Limit], "{}", shape(2));
    }
}

#[test]
fn types() {
    let chain = |n| {
        "struct s0 { xp x; };".to_owned() + &lines(n, |i| format!("struct s{} {{ struct s{i} x; }};", i + 1))
    };
    assert_eq!(codes(check(&chain(TYPE_NESTING - 1))), []);
    assert_eq!(codes(check(&chain(1000))), [Code::Limit]);
    assert_eq!(codes(check(&format!("xp a{};", "[1]".repeat(1000)))), [Code::Limit]);
    assert_eq!(codes(check(&"struct { ".repeat(1000))), [Code::Limit]);
}

#[test]
fn imports() {
    let texts: Vec<_> = (0..IMPORT_DEPTH)
        .map(|i| (format!("m{i}.w"), format!("import m{};", (i + 1) % IMPORT_DEPTH)))
        .collect();
    let modules: Vec<_> = texts.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert_eq!(codes(check_with("import m0;", &modules)), [], "a cycle is harmless");
    let longer = [&modules[..], &[("top.w", "import m0;")]].concat();
    assert_eq!(codes(check_with("import top;", &longer)), [Code::Limit]);
}

#[test]
fn sizes() {
    assert_eq!(codes(check(&" ".repeat(SOURCE_BYTES + 1))), [Code::Limit]);
    assert_eq!(codes(check(&format!("xp {};", "x".repeat(300)))), [Code::Limit]);
    let long_range = format!("let i in [0..1 +{} 1];", " ".repeat(SOURCE_BYTES / 40));
    assert_eq!(codes(check(&(long_range + &"forall i {}".repeat(50)))), [Code::Limit]);
    for mistake in ["break;", "1 +;", "$;"] {
        assert_eq!(codes(check(&mistake.repeat(1000)))[DIAGNOSTICS..], [Code::Limit]);
    }
}
