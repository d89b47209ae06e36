//! Finding files.

use std::fs;
use std::sync::Arc;

use tungsten_ir::{Code, Span};
use tungsten_syntax::{Files, Loader};

#[test]
fn files_are_found_beside_the_asker_and_then_in_libraries() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    for name in ["app/main.paint", "app/both.w", "lib/both.w", "lib/only.w"] {
        fs::create_dir_all(path(name).parent().unwrap()).unwrap();
        fs::write(path(name), format!("\u{feff}{name}")).unwrap();
    }
    let mut files = Files::new([path("missing"), path("lib")]);
    let main = Span::new(&files.open(path("app/main.paint")).unwrap().source, 0, 0);
    let only = files.load("only.w", &main).unwrap().source;
    assert_eq!(files.load("both.w", &main).unwrap().source.text, "app/both.w");
    assert_eq!(files.load("both.w", &Span::new(&only, 0, 0)).unwrap().source.text, "lib/both.w");
    assert!(Arc::ptr_eq(&files.load("../lib/only.w", &main).unwrap().source, &only));
    assert_eq!(files.paths_read(), ["app/main.paint", "lib/only.w", "app/both.w", "lib/both.w"].map(path));
    assert_eq!(files.load("onlu.w", &main).unwrap_err().help.unwrap(), "there is a `only.w`");
}

#[test]
fn unreadable_files_are_refused_by_name() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("latin.w"), b"one\ncaf\xe9").unwrap();
    fs::File::create(root.path().join("huge.w")).unwrap().set_len(Files::MAX_BYTES + 1).unwrap();
    let refusal = |name| Files::default().open(root.path().join(name)).unwrap_err();
    assert!(refusal("latin.w").message.ends_with("latin.w` is not UTF-8 text, from line 2"));
    assert_eq!([refusal("huge.w").code, refusal("absent.w").code], [Code::Limit, Code::SourceFile]);
}
