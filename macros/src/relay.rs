//! How one macro call gets the text of an item that another defined.
//!
//! Each item comes with a hidden `macro_rules!` under its own name. Called as `name! { [next] ... }`, it
//! calls `next! { ... { parcel } }`. A call that needs several texts chains their macros and names itself
//! last. So names resolve by Rust's rules, across crates too, and macro calls share no state.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Group, Literal, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{LitBool, LitInt, LitStr, Visibility, bracketed};
use tungsten_ir::kernel::Name;
use tungsten_ir::{Diagnostic, Source};
use tungsten_syntax::rust::ItemKind;
use tungsten_syntax::{Dialect, Text};

use crate::item::{Body, Item};
use crate::levels::LevelAttributes;
use crate::names;
use crate::texts::{BODY, Declaration, HEADER, Link, Reference, Texts};
use crate::tokens::{Anchor, Anchored};

/// A kind travels as its position here.
const KINDS: [ItemKind; 5] =
    [ItemKind::Kernel, ItemKind::Module, ItemKind::Struct, ItemKind::Layout, ItemKind::Defines];

/// What a hidden macro hands on: its item, and every text that the item is made of.
#[derive(Clone)]
struct Parcel {
    item: Declaration,
    units: Vec<Anchored>,
    links: Vec<Link>,
    references: Vec<Reference>,
}

impl Parcel {
    /// Adds its texts to `texts`, where the item's own body calls it `name`.
    fn unpack(self, name: &str, texts: &mut Texts) {
        let moved: Vec<usize> = self.units.into_iter().map(|unit| texts.add(unit)).collect();
        let declaration =
            |it: Declaration| Declaration { header: moved[it.header], body: moved[it.body], ..it };
        for Link { from, path, to } in self.links {
            texts.link(Link { from: moved[from], path, to: moved[to] });
        }
        for Reference { from, name, to } in self.references {
            texts.refer(Reference { from: moved[from], name, to: declaration(to) });
        }
        texts.refer(Reference { from: BODY, name: name.to_owned(), to: declaration(self.item) });
    }
}

/// The hidden macro of `item`.
pub fn publish(item: &Item, kind: ItemKind, texts: &Texts, is_sound: bool) -> TokenStream {
    let Item { name, visibility, signature, .. } = item;
    let (is_in_rust, is_built) = (texts.is_in_rust, matches!(item.body, Body::Built(_)));
    let (signature, levels, header, body) = (signature.clone(), item.attributes.levels.clone(), HEADER, BODY);
    let own = Declaration { kind, signature, levels, header, body, is_sound, is_in_rust, is_built };
    let (own, home, units) = (declared(&own), this_crate(), texts.units.iter().map(packed));
    let links = texts.links.iter().map(|Link { from, path, to }| quote!(#from #path #to));
    let references = texts.references.iter().map(|Reference { from, name, to }| {
        let to = declared(to);
        quote!(#from #name #to)
    });

    let mut hasher = DefaultHasher::new();
    let start = name.span().start();
    (name.span().file(), start.line, start.column, item.tokens.to_string()).hash(&mut hasher);
    // A span's debug form includes its hygiene context, which tells apart two expansions of one
    // `macro_rules!`.
    format!("{:?}", name.span()).hash(&mut hasher);
    let hidden = format_ident!("__tungsten_{:016x}", hasher.finish());
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #[allow(non_local_definitions, unused_macros)]
        #export
        macro_rules! #hidden {
            ([$($next:tt)*] $($rest:tt)*) => {
                $($next)*! { $($rest)* { #home #own [#(#units)*] [#(#links)*] [#(#references)*] } }
            };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #visibility use #hidden as #name;
    }
}

fn declared(
    Declaration { kind, signature, levels, header, body, is_sound, is_in_rust, is_built }: &Declaration,
) -> TokenStream {
    let (kind, signature) = (KINDS.iter().position(|known| known == kind), &signature.tokens);
    let (codes, denies): (Vec<_>, Vec<_>) =
        levels.0.iter().map(|&(code, denies)| (code.name(), denies)).unzip();
    quote!(#kind { #signature } [#(#codes #denies)*] #header #body #is_sound #is_in_rust #is_built)
}

/// An anchor travels as its offset, with its token's span.
fn packed(unit: &Anchored) -> TokenStream {
    let Source { name, text, first_line, .. } = &*unit.text.source;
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
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let is_local = string(input)? == this_crate();
        Ok(Self {
            item: declaration(input)?,
            units: list(input, |input| unpacked(input, is_local))?,
            links: list(input, |input| {
                Ok(Link { from: number(input)?, path: string(input)?, to: number(input)? })
            })?,
            references: list(input, |input| {
                Ok(Reference { from: number(input)?, name: string(input)?, to: declaration(input)? })
            })?,
        })
    }
}

fn declaration(input: ParseStream) -> syn::Result<Declaration> {
    Ok(Declaration {
        kind: KINDS[number(input)?],
        signature: syn::parse2(input.parse::<Group>()?.stream())?,
        levels: LevelAttributes(list(input, |input| {
            Ok((string(input)?.parse().map_err(|why: String| input.error(why))?, flag(input)?))
        })?),
        header: number(input)?,
        body: number(input)?,
        is_sound: flag(input)?,
        is_in_rust: flag(input)?,
        is_built: flag(input)?,
    })
}

/// rustc does not underline another crate's tokens, so those lose their anchors.
fn unpacked(input: ParseStream, is_local: bool) -> syn::Result<Anchored> {
    let source = Source::part(string(input)?, number(input)? as u32, string(input)?);
    let text = Text { source, dialect: if flag(input)? { Dialect::Inline } else { Dialect::File } };
    let anchor = |tree: TokenTree| Some(Anchor { offset: tree.to_string().parse().ok()?, span: tree.span() });
    let anchors = input.parse::<Group>()?.stream().into_iter().take_while(|_| is_local).filter_map(anchor);
    Ok(Anchored { anchors: anchors.collect(), ..text.into() })
}

fn list<T>(outer: ParseStream, item: impl Fn(ParseStream) -> syn::Result<T>) -> syn::Result<Vec<T>> {
    let input;
    bracketed!(input in outer);
    std::iter::from_fn(|| (!input.is_empty()).then(|| item(&input))).collect()
}

fn number(input: ParseStream) -> syn::Result<usize> {
    input.parse::<LitInt>()?.base10_parse()
}

fn string(input: ParseStream) -> syn::Result<String> {
    Ok(input.parse::<LitStr>()?.value())
}

fn flag(input: ParseStream) -> syn::Result<bool> {
    Ok(input.parse::<LitBool>()?.value)
}

/// An item, with the parcels that have been fetched for it so far.
pub struct Delivery {
    pub runtime: TokenTree,
    pub item: Item,
    /// What the item calls each parcel, with the span of its first use.
    names: Vec<LitStr>,
    parcels: Vec<(Group, Parcel)>,
}

impl Delivery {
    pub fn new(runtime: TokenTree, item: Item) -> Self {
        Self { runtime, item, names: Vec::new(), parcels: Vec::new() }
    }

    /// As [`Texts::of`], with the texts of the parcels.
    pub fn texts(&self) -> (Texts, Name, Vec<Diagnostic>) {
        let (mut texts, name, errors) = Texts::of(&self.item);
        for (name, (_, parcel)) in self.names.iter().zip(&self.parcels) {
            parcel.clone().unpack(&name.value(), &mut texts);
            texts.spans.insert(name.value(), name.span());
        }
        (texts, name, errors)
    }

    /// Calls the macro `resume` with this delivery and a parcel for each of `wanted`.
    pub fn fetch(&self, wanted: &[Name], texts: &Texts, resume: &str) -> TokenStream {
        let Self { runtime, item, names, parcels } = self;
        let span = |name: &Name| -> Span { texts.tokens(&name.span).map_or(item.span(), |(first, _)| first) };
        let (resume, tokens) = (format_ident!("{resume}"), &item.tokens);
        let paths = wanted.iter().map(|name| names::path(&name.text, span(name)));
        let mut stops = paths.chain([quote!(#runtime::generated::#resume)]);
        let (first, parcels) = (stops.next(), parcels.iter().map(|(tokens, _)| tokens));
        let wanted = wanted.iter().map(|name| LitStr::new(&name.text, span(name)));
        quote!(#first! { #([#stops])* #runtime { #tokens } [#(#names)* #(#wanted)*] #(#parcels)* })
    }
}

impl Parse for Delivery {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (runtime, item) = (input.parse()?, syn::parse2(input.parse::<Group>()?.stream())?);
        let (names, mut parcels) = (list(input, |input| input.parse())?, Vec::new());
        while !input.is_empty() {
            let tokens: Group = input.parse()?;
            parcels.push((tokens.clone(), syn::parse2(tokens.stream())?));
        }
        Ok(Self { runtime, item, names, parcels })
    }
}
