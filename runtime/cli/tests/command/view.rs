//! `tungsten view`, and the options of `tungsten run` that record.

use serde_json::Value;

use crate::scratch::Scratch;

const FILES: [(&str, &str); 3] = [
    (
        "pair.paint",
        "let link = color()
hstack(paint(code(tile() 'source [tx:link]) link [C>R]) paint(code(tile() 'sink [rx:link N:N]) link [L>C]))",
    ),
    ("source.w", "socket tx;\n∀i in [0, 4) tx[] <- 1.0;\n"),
    ("sink.w", "xp param N; socket rx; sp sum = 0;\n∀i in [0, N) sum <+- rx[];\n"),
];

#[test]
fn view_writes_a_page_or_a_picture() {
    let scratch = Scratch::with(&FILES);
    let ran = scratch.run("view pair.paint --set N=4");
    assert!(
        ran.status == 0 && ran.stdout.ends_with("4 hops\nwrote pair.html\n"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert!(scratch.read("pair.html").unwrap().contains(r#""outcome":"finished""#));

    assert_eq!(scratch.run("view pair.paint --set N=4 --cycles 0").stdout, "wrote pair.html\n");
    assert!(scratch.read("pair.html").unwrap().contains(r#""outcome":null"#));

    let text = scratch.run("view pair.paint --set N=4 --text --color link").stdout;
    assert!(text.contains("│ source │──▶│ sink │"), "{text}");
    scratch.run("view pair.paint --set N=4 -o routes.txt");
    scratch.run("view pair.paint --set N=4 -o routes.svg");
    assert_eq!(scratch.read("routes.txt"), Some(text));
    assert!(scratch.read("routes.svg").unwrap().starts_with("<svg"));
}

#[test]
fn a_deadlocked_run_still_writes_its_page_and_its_trace() {
    let scratch = Scratch::with(&FILES);
    let ran = scratch.run("run pair.paint --set N=5 --html run.html --trace run.json --profile");
    assert!(ran.status == 3 && ran.stdout.contains("Critical path"), "{}{}", ran.stdout, ran.stderr);
    assert!(scratch.read("run.html").unwrap().contains(r#""outcome":"deadlock""#));
    let trace: Value = serde_json::from_str(&scratch.read("run.json").unwrap()).unwrap();
    assert!(
        trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == "waiting to receive")
    );
}

#[test]
fn a_profile_joins_the_json_report() {
    let scratch = Scratch::with(&FILES);
    let (_, plain) = scratch.json("run pair.paint --set N=4");
    let (status, report) = scratch.json("run pair.paint --set N=4 --profile");
    assert_eq!((status, plain.get("profile")), (0, None));
    assert_eq!(
        (&report["profile"]["cycles"], &report["profile"]["links"][0]["wavelets"]),
        (&plain["cycles"], &4.into())
    );
}

#[test]
fn mistakes_are_refused_before_the_run_and_write_nothing() {
    let scratch = Scratch::with(&FILES);
    for (arguments, status, complaint) in [
        ("view -o out.png", 2, ".html, .svg or .txt"),
        ("view -o out.html --color link", 2, "is for pictures"),
        ("view --text --cycles 9", 2, "are for pages"),
        ("view --text --color lnk", 1, "did you mean `link`?"),
        ("run --area 0,0,1,1", 2, "--html"),
        ("run --html out.html --area 0,0,1", 2, "such as 0,0,8,8"),
        ("run --html out.html --area 0,0,0,1", 2, "at least 1"),
        ("run --html out.html --area 5,5,1,1", 1, "holds no PE"),
        ("run --html out.html --window 9..3", 2, "holds no cycle"),
        ("run --html out.html --trace missing/out.json", 1, "cannot write `missing/out.json`"),
        ("run --html missing/out.html", 1, "cannot write `missing/out.html`"),
    ] {
        let ran = scratch.run(&format!("{arguments} pair.paint --set N=4"));
        assert!(ran.status == status && ran.stderr.contains(complaint), "{arguments}: {}", ran.stderr);
        assert_eq!((ran.stdout.as_str(), scratch.read("out.html")), ("", None), "{arguments}");
    }
}
