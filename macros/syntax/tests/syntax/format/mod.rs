//! The formatter.

use tungsten_ir::{Code, Source};
use tungsten_syntax::format::{Language, Spelling, format};

use crate::tungsten::{ACCEPTED, listing};

const UNTIDY: [(&str, Language, &str); 3] = [
    ("tungsten", Language::Tungsten, include_str!("untidy.w")),
    ("paint", Language::Paint, include_str!("untidy.paint")),
    ("rust", Language::Rust, include_str!("untidy.rs.txt")),
];

fn tidy(text: &str, language: Language, spelling: Option<Spelling>) -> String {
    let once = format(&Source::new("file", text), language, spelling).unwrap();
    assert_eq!(format(&Source::new("again", once.clone()), language, spelling).unwrap(), once);
    once
}

#[test]
fn untidy_files_are_tidied_and_keep_their_line_endings() {
    for (name, language, text) in UNTIDY {
        let tidied = tidy(text, language, None);
        assert_eq!(tidy(&text.replace('\n', "\r\n"), language, None), tidied.replace('\n', "\r\n"));
        insta::assert_snapshot!(name, tidied);
    }
}

#[test]
fn both_spellings_give_the_same_ir() {
    for (_, text) in ACCEPTED {
        let ascii = tidy(text, Language::Tungsten, Some(Spelling::Ascii));
        let unicode = tidy(&ascii, Language::Tungsten, Some(Spelling::Unicode));
        assert!(!ascii.contains(['∀', '∈', '←', '∑', '∞']) && !unicode.contains("<-"));
        assert_eq!([listing(&ascii), listing(&unicode)], [listing(text), listing(text)]);
        assert_eq!(tidy(&unicode, Language::Tungsten, Some(Spelling::Ascii)), ascii);
    }
}

#[test]
fn words_are_converted_only_where_they_are_keywords() {
    let text = "xp in[2], forall;\nforall i in [0..] in[i] <+- forall; // forall <-\n";
    let unicode = "xp in[2], forall;\n∀i ∈ [0, ∞) in[i] ←\u{31f} forall; // forall <-\n";
    assert_eq!(tidy(text, Language::Tungsten, Some(Spelling::Unicode)), unicode);
}

#[test]
fn what_cannot_be_formatted_is_refused_with_its_line() {
    for (text, language, code, line) in [
        ("xp x;\nx = ;", Language::Tungsten, Code::Syntax, 2),
        ("sp sumof, s;\n∀i s = ∑ (s);", Language::Tungsten, Code::Unsupported, 1),
        ("\ntile(1, 2)", Language::Paint, Code::Syntax, 2),
        ("\ntungsten! { kernel k {\nxp x y; } }", Language::Rust, Code::Syntax, 3),
        ("\ntungsten! { kernel k { ∀i } }", Language::Rust, Code::Syntax, 2),
    ] {
        let errors = format(&Source::new("file", text), language, Some(Spelling::Ascii)).unwrap_err();
        assert_eq!((errors[0].code, errors[0].labels[0].span.line()), (code, line), "{text}");
    }
}
