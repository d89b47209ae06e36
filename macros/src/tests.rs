//! Snapshots of the expansions. The hidden macros, which rustc would run, are played by `relayed`.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use crate::{Language, define, layout};

const KERNEL: &str = "tungsten
/// Passes on what it receives, scaled.
pub kernel scale {
    xp param N = 4;
    sp param GAIN;
    socket rx, tx;
    union word { u32 bits; sp number; } last;
    forall i in [0..N] {
        last.number <- rx[];
        if (last.bits != 0) tx[] <- GAIN * last.number;
    }
}";

const LAYOUT: &str = "tungsten
#[deny(relies_on_buffering)]
layout Line(WIDTH = 2, GAIN = 0.5) {
    let a = color()
    let b = color(4)
    let row = code(rect(0 0 WIDTH 1) 'scale [GAIN:GAIN rx:a tx:b N:0])
    row : paint(a [L>C])
    row : paint(b [C>R|R])
    name(row 'row)
}";

fn expand(text: &str, language: Language) -> syn::File {
    syn::parse2(define(text.parse().unwrap(), language)).unwrap()
}

/// What the `macro_rules!` in `file` holds.
fn hidden_macro(file: &syn::File) -> Vec<TokenTree> {
    let found = file.items.iter().find_map(|item| match item {
        syn::Item::Macro(item) => Some(item.mac.tokens.clone()),
        _ => None,
    });
    found.unwrap().into_iter().collect()
}

fn last_group(trees: &[TokenTree]) -> Vec<TokenTree> {
    let group = trees.iter().rev().find_map(|tree| match tree {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    });
    group.unwrap().into_iter().collect()
}

/// Runs the call of the kernel's hidden macro in `tokens`, and that of `finish_layout!` which it makes.
fn relayed(tokens: TokenStream, parcel: &TokenTree) -> TokenStream {
    let mut trees: Vec<TokenTree> = Vec::new();
    for tree in tokens {
        let TokenTree::Group(group) = &tree else {
            trees.push(tree);
            continue;
        };
        let is_call = matches!(trees.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '!');
        if is_call && group.delimiter() == Delimiter::Brace {
            let after_next_stop = group.stream().into_iter().skip(1);
            trees.truncate(trees.len() - 2);
            trees.extend(layout::finish(syn::parse2(quote!(#(#after_next_stop)* #parcel)).unwrap()));
        } else {
            trees.push(Group::new(group.delimiter(), relayed(group.stream(), parcel)).into());
        }
    }
    trees.into_iter().collect()
}

/// Parsed strings are numbered by thread, and their numbers show in the listing.
fn listing(expansion: fn() -> syn::File) -> String {
    std::thread::spawn(move || prettyplease::unparse(&expansion())).join().unwrap()
}

#[test]
fn kernel_expansion() {
    let listing = listing(|| {
        let mut file = expand(KERNEL, Language::Tungsten);
        // The hidden macro's name and contents depend on the compiler and the crate.
        file.items.retain(|item| matches!(item, syn::Item::Mod(_)));
        file
    });
    insta::assert_snapshot!(listing);
}

#[test]
fn layout_expansion() {
    let listing = listing(|| {
        let layout = define(LAYOUT.parse().unwrap(), Language::Paint);
        let parcel =
            last_group(&last_group(&hidden_macro(&expand(KERNEL, Language::Tungsten)))).pop().unwrap();
        syn::parse2(relayed(layout, &parcel)).unwrap()
    });
    insta::assert_snapshot!(listing);
}

#[test]
fn expansion_does_not_grow_with_the_number_of_pes() {
    let size = |side: u32| {
        let text = format!("tungsten layout Wafer(N = {side}) {{ paint(rect(0 0 N N) color() [L>R]) }}");
        define(text.parse().unwrap(), Language::Paint).to_string().len()
    };
    assert_eq!(size(700), size(100));
}
