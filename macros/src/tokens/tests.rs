use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;

use super::Anchored;

fn group(text: &str) -> Group {
    syn::parse_str(text).unwrap()
}

fn text(group: &Group) -> String {
    Anchored::inside(group).text.source.text.clone()
}

/// The same tokens, as an editor without positions hands them over.
fn unplaced(tokens: TokenStream) -> Group {
    let trees = tokens.into_iter().map(|tree| match tree {
        TokenTree::Group(group) => Group::new(group.delimiter(), unplaced(group.stream()).stream()).into(),
        mut leaf => {
            leaf.set_span(Span::call_site());
            leaf
        }
    });
    Group::new(Delimiter::Brace, trees.collect())
}

/// `template` as `macro_rules!` would fill it in: each `$x` replaced, and the groups' spans kept.
fn filled(template: &Group, value: &TokenTree) -> Group {
    let (mut trees, mut tokens) = (template.stream().into_iter(), TokenStream::new());
    while let Some(tree) = trees.next() {
        tokens.extend([match tree {
            TokenTree::Punct(mark) if mark.as_char() == '$' => trees.next().map(|_| value.clone()).unwrap(),
            TokenTree::Group(group) => filled(&group, value).into(),
            other => other,
        }]);
    }
    let mut group = Group::new(template.delimiter(), tokens);
    group.set_span(template.span());
    group
}

#[test]
fn text_keeps_lines_columns_and_comments() {
    let body = " // first\n\t/// é\n  xp é[2]; /* a /* b */ c */ é[0]<+-1;\n  f('x [C>R])\n";
    let source = Anchored::inside(&group(&format!("\n\n   {{{body}}}"))).text.source;
    assert_eq!((source.first_line, source.text.as_str()), (3, format!("    {body}").as_str()));
}

#[test]
fn bytes_lead_back_to_tokens() {
    let anchored = Anchored::inside(&group("{ a[i] <- b;\n  tx[] <- 12; }"));
    let start = anchored.text.source.text.find("tx").unwrap() as u32;
    let (first, last) = anchored.tokens(start, start + "tx[] <- 12".len() as u32).unwrap();
    assert_eq!([first, last].map(|span| span.source_text().unwrap()), ["tx", "12"]);
}

#[test]
fn a_substituted_token_keeps_the_spacing_of_its_variable() {
    let name = syn::parse_str("tile").unwrap();
    assert_eq!(
        text(&filled(&group("{ f($x(1) $x (2))\n $x//2\n}"), &name)),
        "  f(tile(1) tile (2))\n tile//2\n"
    );
}

#[test]
fn an_expression_fragment_stays_one_operand() {
    let sum = Group::new(Delimiter::None, quote!(1 + 2)).into();
    assert_eq!(text(&filled(&group("{f(n*$x)}"), &sum)), " f(n* (1 + 2))");
}

#[test]
fn tokens_without_positions_keep_their_meaning() {
    let paint = "let n = 2 r : paint(c [C>R ; ring]) rect(n (n) 1 (2) 'x 'y) code(r 'k [N:@n])";
    assert_eq!(
        text(&unplaced(paint.parse().unwrap())).trim(),
        "let n = 2 r:paint(c [C > R; ring]) rect(n (n) 1 (2) 'x 'y) code(r 'k [N:@n])"
    );
    let tungsten = "/** doc */ forall i in [0..N] x.y[i] <+- 1:sp; a <- - b;";
    assert_eq!(
        text(&unplaced(tungsten.parse().unwrap())).trim(),
        "forall i in [0..N] x.y [i] <+- 1:sp; a <- - b;"
    );
}
