//! Rust code from IR: calls to the typed builder, and the types that the host uses.

mod code;
mod constants;
mod declarations;
mod graph;
mod kernel;
mod layout;
mod records;
mod scope;

use std::fmt::Debug;
use std::sync::Arc;

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use tungsten_ir::Source;
use tungsten_ir::kernel::Scalar;
use tungsten_ir::spans::Spans;

pub use self::kernel::tungsten_item;
pub use self::layout::{FileKernels, Placed, defines_module, layout_members, layout_struct, unknown_regions};
pub use self::records::{Member, element_impl};

/// `path(arguments)`, where each argument is anything that `quote!` takes.
macro_rules! call {
    ($($path:ident)::+($($argument:expr),*)) => {{
        let arguments: &[TokenStream] = &[$($argument.to_token_stream()),*];
        quote!($($path)::+(#(#arguments),*))
    }};
}
use call;

/// The Rust type that stands for `ty`.
pub fn rust_scalar(ty: Scalar, runtime: &TokenTree) -> TokenStream {
    match ty {
        Scalar::Xp => quote!(i16),
        Scalar::U16 | Scalar::Bits(..=16) => quote!(u16),
        Scalar::U32 | Scalar::Wv | Scalar::Bits(_) => quote!(u32),
        Scalar::U64 => quote!(u64),
        Scalar::Hp => quote!(#runtime::f16),
        Scalar::Sp => quote!(f32),
    }
}

/// The same tokens, shown at `span`. rustc suggests edits where an item seems to start, and without this that
/// would be in the source of our own macro.
fn shown_at(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = |mut tree: TokenTree| {
        tree.set_span(tree.span().located_at(span));
        tree
    };
    tokens.into_iter().map(moved).collect()
}

/// What stands in for the builder calls after an error, which has been reported.
fn never_runs() -> TokenStream {
    quote!(::core::unreachable!())
}

/// The name of an enum's variant without fields.
pub fn variant(value: impl Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

/// The same after the path of its enum.
fn member(path: TokenStream, value: impl Debug) -> TokenStream {
    let value = variant(value);
    quote!(#path::#value)
}

fn array(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    let items = items.into_iter();
    quote!([#(#items),*])
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn float(value: f64) -> TokenStream {
    match value.is_finite() {
        true => Literal::f64_unsuffixed(value).into_token_stream(),
        false => call!(f64::from_bits(value.to_bits())),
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
        let Source { name, first_line, text, .. } = &**source;
        quote!((#name, #first_line, #text))
    });
    let spans = spans.join(" ");
    quote!(&[#(#sources),*], #spans)
}
