//! Rust code from IR: calls to the typed builder, and the types that the host uses.

mod code;
mod declarations;
mod graph;
mod host;
mod records;

use std::fmt::Debug;
use std::sync::Arc;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use tungsten_ir::Source;
use tungsten_ir::spans::Spans;

pub use self::host::{
    FileKernels, Placed, design, kernel_module, layout_items, never_runs, regions, symbol_values,
};

/// The name of an enum's variant without fields.
pub fn variant(value: impl Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn float(value: f64) -> TokenStream {
    if value.is_finite() {
        let literal = Literal::f64_unsuffixed(value);
        quote!(#literal)
    } else {
        let bits = value.to_bits();
        quote!(f64::from_bits(#bits))
    }
}

/// The sources of `ir` and its spans, as `generated::locate` takes them. As text, the spans cost rustc
/// nothing, and the builder calls read as if written by hand.
fn positions(mut ir: impl Spans) -> TokenStream {
    let (mut sources, mut spans) = (Vec::<Arc<Source>>::new(), Vec::new());
    ir.each_span(&mut |span| {
        let index = sources.iter().position(|known| Arc::ptr_eq(known, &span.source)).unwrap_or_else(|| {
            sources.push(Arc::clone(&span.source));
            sources.len() - 1
        });
        spans.push(format!("{index}:{}:{}", span.start, span.end));
    });
    let sources = sources.iter().map(|source| {
        let Source { name, first_line, text } = &**source;
        quote!((#name, #first_line, #text))
    });
    let spans = spans.join(" ");
    quote!(&[#(#sources),*], #spans)
}
