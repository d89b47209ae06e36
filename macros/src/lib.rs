//! The procedural half of `tungsten!` and `paint!`. Use them through the crate `tungsten-wse`, whose
//! wrappers put its own path before the user's tokens.
//!
//! `item` reads the Rust around the two languages and `tokens` turns their bodies back into text, for the
//! parsers of `tungsten-syntax`. `kernel` and `layout` fetch what that text names through `relay`, check
//! it, and hand the IR to `emit` and the diagnostics to `report`.

mod checks;
mod dialect;
mod element;
mod emit;
mod item;
mod kernel;
mod layout;
mod levels;
mod literals;
mod names;
mod relay;
mod report;
mod signature;
#[cfg(test)]
mod tests;
mod texts;
mod tokens;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::Error;
use tungsten_syntax::format::Language;

use crate::item::Item;
use crate::relay::Delivery;

/// The body of `tungsten!`.
#[proc_macro]
pub fn define_kernels(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    define(input.into(), Language::Tungsten).into()
}

/// The body of `paint!`.
#[proc_macro]
pub fn define_layouts(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    define(input.into(), Language::Paint).into()
}

/// Goes on with a kernel or a module once its imports have been fetched.
#[proc_macro]
pub fn resume_kernel(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).map_or_else(Error::into_compile_error, kernel::resume).into()
}

/// Goes on with a layout or a module of `define`s once more of what it names has been fetched.
#[proc_macro]
pub fn resume_layout(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).map_or_else(Error::into_compile_error, layout::resume).into()
}

/// Makes a struct an `Element`, which the host reads and writes and which kernels can `import`.
#[proc_macro_derive(Element, attributes(element))]
pub fn derive_element(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    element::derive(input.into()).unwrap_or_else(Error::into_compile_error).into()
}

fn define(input: TokenStream, language: Language) -> TokenStream {
    let mut tokens = input.into_iter();
    let Some(runtime) = tokens.next() else { return TokenStream::new() };
    let expand = |tokens| syn::parse2(tokens).and_then(|item| start(runtime.clone(), item, language));
    let items = item::split(tokens).into_iter();
    items.map(|item| expand(item).unwrap_or_else(Error::into_compile_error)).collect()
}

fn start(runtime: TokenTree, item: Item, language: Language) -> syn::Result<TokenStream> {
    let refuse = |why: &str| Err(Error::new(item.keyword.span(), why));
    let public = match (language, item.keyword.to_string().as_str()) {
        (Language::Tungsten, "kernel" | "module") => quote!(tungsten),
        (Language::Paint, "layout" | "module") => quote!(paint),
        (Language::Tungsten, "layout") => return refuse("a layout belongs in `paint!`"),
        (Language::Paint, "kernel") => return refuse("a kernel belongs in `tungsten!`"),
        (Language::Tungsten, _) => return refuse("expected `kernel` or `module`"),
        _ => return refuse("expected `layout` or `module`"),
    };
    if let Some((conditions, rest)) = item.conditional() {
        return Ok(quote!(#conditions #runtime::#public! { #rest }));
    }
    let mut output = item.attributes.errors.clone();
    if let Some((span, _)) = item.attributes.checks.first().filter(|_| item.keyword != "layout") {
        output.extend(Error::new(*span, "`#[check]` belongs on a layout").into_compile_error());
    }
    output.extend(match language {
        Language::Tungsten => kernel::resume(Delivery::new(runtime, item)),
        _ => layout::start(Delivery::new(runtime, item)),
    });
    Ok(output)
}
