//! `tungsten new`. The program that it writes is compiled and run by the tests of the macros.

use crate::scratch::Scratch;

#[test]
fn a_new_crate_depends_on_what_it_is_told_to() {
    let scratch = Scratch::with(&[]);
    assert_eq!(scratch.run("new work/demo --git file:///a\"b").status, 0);
    let manifest = scratch.read("work/demo/Cargo.toml").unwrap();
    assert!(manifest.contains("name = \"demo\""), "{manifest}");
    assert!(manifest.contains(r#"tungsten-wse = { git = "file:///a\"b" }"#), "{manifest}");
    assert!(scratch.read("work/demo/src/main.rs").unwrap().contains("#[test]"));

    assert_eq!(scratch.run("new local").status, 0);
    assert!(scratch.read("local/Cargo.toml").unwrap().contains("tungsten-wse = { path = "));
}

#[test]
fn nothing_is_overwritten_or_half_made() {
    let scratch = Scratch::with(&[("taken", "mine")]);
    let refused = scratch.run("new taken");
    assert!(refused.status == 1 && refused.stderr.contains("cannot create `taken`"), "{}", refused.stderr);
    assert_eq!(scratch.read("taken").unwrap(), "mine");
    for arguments in ["new 3d", "new a.b", "new tungsten", "new demo --path ."] {
        assert_eq!(scratch.run(arguments).status, 2, "{arguments}");
    }
    assert_eq!(scratch.read("demo/Cargo.toml"), None);
}
