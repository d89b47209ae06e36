//! Snapshots of the expansions. The hidden macros, which rustc would run, are played by `relayed`.

use proc_macro2::{TokenStream, TokenTree};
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

/// The first `macro_rules!` of `file`, or the first call of a macro.
fn find_macro(file: &syn::File, is_definition: bool) -> Vec<TokenTree> {
    let found = file.items.iter().find_map(|item| match item {
        syn::Item::Macro(item) if item.ident.is_some() == is_definition => Some(item.mac.tokens.clone()),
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

/// What `finish_layout!` receives once the layout's call has gone through the kernel's hidden macro.
fn relayed(layout: &syn::File, kernel: &syn::File) -> TokenStream {
    let parcel = last_group(&last_group(&find_macro(kernel, true))).pop();
    let after_next_stop = &find_macro(layout, false)[1..];
    quote!(#(#after_next_stop)* #parcel)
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
        let mut file = expand(LAYOUT, Language::Paint);
        let delivery = syn::parse2(relayed(&file, &expand(KERNEL, Language::Tungsten))).unwrap();
        file.items.pop();
        file.items.extend(syn::parse2::<syn::File>(layout::finish(delivery)).unwrap().items);
        file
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
