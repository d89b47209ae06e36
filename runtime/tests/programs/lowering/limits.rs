//! Programs that are too large end in a `limit` error, or in one that lists what holds each resource.

use tungsten::{Code, Diagnostic, Schedule};

use super::{design, finish};

fn error(kernel: &str) -> Diagnostic {
    let error = design(kernel, "").and_then(|design| design.load()).expect_err("it should be refused");
    error.diagnostics()[0].clone()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn inlining_that_doubles_at_each_level() {
    let functions = lines(40, |n| format!("function f{}() {{ f{n}(); f{n}(); }}", n + 1));
    assert_eq!(error(&format!("xp o; function f0() {{ o += 1; }}\n{functions} f40();")).code, Code::Limit);
}

#[test]
fn long_chains_of_calls() {
    let chain = |length| {
        let functions =
            lines(length, |n| format!("function f{}(xp v) -> xp {{ return f{n}(v) + 1; }}", n + 1));
        format!("xp o; function f0(xp v) -> xp {{ return v; }}\n{functions} o = f{length}(o);")
    };
    assert_eq!(finish(&chain(50), Schedule::Fast).read_data("a.o").unwrap().bytes(), [50, 0]);
    assert_eq!(error(&chain(2000)).code, Code::Limit);
}

#[test]
fn task_ids_run_out_after_63_names() {
    let handlers = |count| {
        format!("xp o; forever dispatch(s0) {{\n{}}}", lines(count, |n| format!("h{n}() {{ o += {n}; }}")))
    };
    let calls = lines(63, |n| format!("s0[] <- h{n}();"));
    let sim = finish(
        &handlers(63)
            .replace("forever", &format!("parallel {{ {{ {calls} }} forever"))
            .replace("\n}", "\n}}"),
        Schedule::Fast,
    );
    assert_eq!(sim.read_data("a.o").unwrap().bytes(), 1953u16.to_le_bytes());
    let error = error(&handlers(64));
    assert_eq!(error.code, Code::TaskExhausted);
    assert!(error.notes[0].contains("28 `h27`, 30 `h28`"), "{error}");
}

#[test]
fn memory_overflow_lists_the_largest_holders_first() {
    let error = error("sp small[10]; sp large[9000]; { xp own[7000]; own[0] = 1; }");
    let holders: Vec<_> =
        error.labels.iter().map(|label| (label.span.text(), label.message.as_str())).collect();
    assert_eq!(holders[..3], [("large", "18000 words"), ("own", "7000 words"), ("small", "20 words")]);
}

#[test]
fn arrays_beyond_any_address() {
    for kernel in ["u64 v[30000][30000][30000];", "{ u64 v[30000][30000][30000]; xp w[30000][30000][9]; }"] {
        assert_eq!(error(kernel).code, Code::MemoryOverflow, "{kernel}");
    }
}
