//! `tungsten explain`, and the examples of the error index.

use tungsten::Code;

use crate::scratch::Scratch;

const INDEX: &str = include_str!("../../errors.md");

#[test]
fn every_code_is_explained() {
    let (scratch, mut index) = (Scratch::with(&[]), String::new());
    for code in Code::ALL {
        let text = scratch.run(&format!("explain {code}")).stdout;
        let summary = text.lines().nth(2).filter(|line| line.ends_with('.'));
        index +=
            &format!("{:20} {}\n", code.name(), summary.unwrap_or_else(|| panic!("{code} has no summary")));
    }
    assert_eq!(scratch.run("explain").stdout, index);
    let misspelt = scratch.run("explain dedlock");
    assert!(misspelt.status == 2 && misspelt.stderr.contains("did you mean `deadlock`?"));
}

#[test]
fn every_example_has_the_mistake_that_it_illustrates() {
    let mut wrong = Vec::new();
    for section in INDEX.split("\n### ").skip(1).filter(|section| section.contains("```")) {
        let code = section.lines().next().unwrap();
        let listing = |language| section.split(&format!("```{language}\n")).nth(1)?.split("```").next();
        let (kernel, layout) = (listing("tungsten"), listing("paint").unwrap_or("code(tile() 'main [])"));
        let flags = layout.strip_prefix("(* ").and_then(|rest| rest.split(" *)").next()).unwrap_or_default();
        let scratch = Scratch::with(&[("main.w", kernel.unwrap_or_default()), ("main.paint", layout)]);
        let reports =
            ["check", "run"].map(|command| scratch.json(&format!("{command} main.paint {flags}")).1);
        let mut found = reports.iter().filter_map(|report| report["diagnostics"].as_array()?.first());
        if !found.any(|first| first["code"] == code) {
            wrong.push(format!("{code}: {}", reports[0]["diagnostics"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
