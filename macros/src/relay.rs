//! How one macro call gets the text of a kernel or a module that another defined.
//!
//! Each kernel and module comes with a hidden `macro_rules!` under its own name. Called as
//! `name! { [next] ... }`, it calls `next! { ... { parcel } }`. A call that needs several texts chains
//! their macros and names itself last. So names resolve by Rust's rules, across crates too, and macro
//! calls share no state.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use proc_macro2::{Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{LitBool, LitInt, LitStr, Visibility, braced, bracketed};
use tungsten_ir::Source;
use tungsten_syntax::{Dialect, Text};

use crate::item::Item;
use crate::names;
use crate::texts::{Link, Texts};
use crate::tokens::{Anchor, Anchored};

/// What a hidden macro hands on.
pub struct Parcel {
    /// `kernel` or `module`.
    pub keyword: Ident,
    /// The item's own text among `units`. There is none if it had errors, which have been reported.
    root: Option<usize>,
    units: Vec<Anchored>,
    links: Vec<Link>,
}

impl Parcel {
    /// Adds its texts to `texts`, and gives the place of its own.
    pub fn unpack(self, texts: &mut Texts) -> Option<usize> {
        let moved: Vec<usize> = self.units.into_iter().map(|unit| texts.add(unit)).collect();
        for Link { from, path, to } in self.links {
            texts.link(Link { from: moved[from], path, to: moved[to] });
        }
        self.root.map(|root| moved[root])
    }
}

/// The hidden macro of `item`, whose own text is `root` unless it had errors. For a kernel, `symbols` are
/// the fields of its `Symbols` on `$region`.
pub fn publish(item: &Item, texts: &Texts, root: Option<&Text>, symbols: Option<TokenStream>) -> TokenStream {
    let Item { keyword, name, visibility, .. } = item;
    let contents = root.and_then(|root| texts.index_of(&root.source)).map(|root| {
        let (root, home) = (Literal::usize_unsuffixed(root), this_crate());
        let units = texts.units.iter().map(packed);
        let links = texts.links.iter().map(|Link { from, path, to }| quote!(#from #path #to));
        quote!(#root #home [#(#units)*] [#(#links)*])
    });

    let mut hasher = DefaultHasher::new();
    let start = name.span().start();
    (name.span().file(), start.line, start.column, item.tokens.to_string()).hash(&mut hasher);
    // This differs between two expansions of one `macro_rules!`.
    format!("{:?}", name.span()).hash(&mut hasher);
    let hidden = format_ident!("__tungsten_{:016x}", hasher.finish());
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let symbols = symbols.map_or(quote!(()), |fields| quote!($($path)*::Symbols { #fields }));
    quote! {
        #[doc(hidden)]
        #[allow(non_local_definitions, unused_macros)]
        #export
        macro_rules! #hidden {
            (const $region:literal $($path:tt)*) => { #symbols };
            ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* { #keyword #contents } } };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #visibility use #hidden as #name;
    }
}

/// An anchor travels as its offset, with its token's span.
fn packed(unit: &Anchored) -> TokenStream {
    let Source { name, text, first_line } = &*unit.text.source;
    let is_inline = unit.text.dialect == Dialect::Inline;
    let anchors = unit.anchors.iter().map(|anchor| {
        let mut offset = Literal::u32_unsuffixed(anchor.offset);
        offset.set_span(anchor.span);
        TokenTree::from(offset)
    });
    let anchors = TokenStream::from_iter(anchors);
    quote!(#name #first_line #text #is_inline [#anchors])
}

/// Tells the crate being compiled from those that it depends on.
fn this_crate() -> String {
    let variables = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_CRATE_NAME", "CARGO_BIN_NAME"];
    variables.map(|variable| env::var(variable).unwrap_or_default()).join("/")
}

impl Parse for Parcel {
    fn parse(outer: ParseStream) -> syn::Result<Self> {
        let (input, units, links);
        braced!(input in outer);
        let mut parcel = Self { keyword: input.parse()?, root: None, units: Vec::new(), links: Vec::new() };
        if input.is_empty() {
            return Ok(parcel);
        }
        parcel.root = Some(number(&input)?);
        let is_local = string(&input)? == this_crate();
        bracketed!(units in input);
        while !units.is_empty() {
            parcel.units.push(unpacked(&units, is_local)?);
        }
        bracketed!(links in input);
        while !links.is_empty() {
            parcel.links.push(Link { from: number(&links)?, path: string(&links)?, to: number(&links)? });
        }
        Ok(parcel)
    }
}

/// rustc does not underline another crate's tokens, so those lose their anchors.
fn unpacked(input: ParseStream, is_local: bool) -> syn::Result<Anchored> {
    let source = Source { name: string(input)?, first_line: number(input)? as u32, text: string(input)? };
    let dialect = if input.parse::<LitBool>()?.value { Dialect::Inline } else { Dialect::File };
    let anchor = |tree: TokenTree| Some(Anchor { offset: tree.to_string().parse().ok()?, span: tree.span() });
    let anchors = input.parse::<Group>()?.stream().into_iter().take_while(|_| is_local).filter_map(anchor);
    Ok(Anchored { text: Text { source: Arc::new(source), dialect }, anchors: anchors.collect() })
}

fn number(input: ParseStream) -> syn::Result<usize> {
    input.parse::<LitInt>()?.base10_parse()
}

fn string(input: ParseStream) -> syn::Result<String> {
    Ok(input.parse::<LitStr>()?.value())
}

/// The Rust path of the kernel or module `a.b` or `a::b`, shown at `span`.
pub fn path(name: &str, span: Span) -> TokenStream {
    let parts = name.split(['.', ':', '/']).filter(|part| !part.is_empty()).map(|part| match part {
        "crate" | "self" | "super" if part != name => Ident::new(part, span),
        _ => {
            let mut part = names::ident(part);
            part.set_span(span);
            part
        }
    });
    quote::quote_spanned!(span=> #(#parts)::*)
}

/// The type and the value of the symbols on `region` of the kernel at `path`.
pub fn symbols(path: &TokenStream, region: &str) -> (TokenStream, TokenStream) {
    (quote!(#path::Symbols), quote!(#path!(const #region #path)))
}

/// Calls the macro `finish` with `item` and the parcel of each of `paths`.
pub fn fetch(paths: &[TokenStream], runtime: &TokenTree, finish: &str, item: &Item) -> TokenStream {
    let (finish, tokens) = (format_ident!("{finish}"), &item.tokens);
    let mut stops = paths.iter().cloned().chain([quote!(#runtime::generated::#finish)]);
    let first = stops.next();
    quote!(#first! { #([#stops])* #runtime { #tokens } })
}

/// What [`fetch`] delivers.
pub struct Delivery {
    pub runtime: TokenTree,
    pub item: Item,
    pub parcels: Vec<Parcel>,
}

impl Parse for Delivery {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (runtime, item) = (input.parse()?, syn::parse2(input.parse::<Group>()?.stream())?);
        let mut parcels = Vec::new();
        while !input.is_empty() {
            parcels.push(input.parse()?);
        }
        Ok(Self { runtime, item, parcels })
    }
}
