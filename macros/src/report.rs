//! Diagnostics as rustc's own errors and warnings.
//!
//! A macro can have rustc underline one place per message. The first label that lies in this crate's
//! tokens gets that place, and the others are drawn inside the message.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use tungsten_ir::{Diagnostic, Label, Level};

use crate::item::Item;
use crate::texts::Texts;

/// Reports the errors and warnings among `diagnostics`.
pub fn report(diagnostics: &[Diagnostic], texts: &Texts, item: &Item) -> TokenStream {
    let report = |diagnostic: &Diagnostic| {
        let shown = diagnostic.labels.iter().find_map(|label| Some((label, texts.tokens(&label.span)?)));
        let (first, last) = shown.map_or((item.span(), item.span()), |(_, tokens)| tokens);
        // Without this, rustc would add that the error comes from the hidden macro that carried the token.
        let [first, last] = [first, last].map(|span| span.resolved_at(item.name.span()));
        let message = message(diagnostic, shown.map(|(label, _)| label));
        match diagnostic.level {
            Level::Error => error(&format!("[{}] {message}", diagnostic.code), first, last),
            Level::Warning => warning(diagnostic.code.name(), &message, first),
            Level::Note => TokenStream::new(),
        }
    };
    diagnostics.iter().map(report).collect()
}

/// All that `diagnostic` says, without a drawing of the label that rustc underlines.
fn message(diagnostic: &Diagnostic, shown: Option<&Label>) -> String {
    let is_shown = |label: &Label| shown.is_some_and(|shown| shown.span == label.span);
    let (here, labels): (Vec<Label>, _) = diagnostic.labels.iter().cloned().partition(is_shown);
    let drawn = Diagnostic { message: String::new(), labels, ..diagnostic.clone() }.render(false);
    let said =
        here.iter().map(|label| label.message.as_str()).filter(|said| !diagnostic.message.contains(said));
    let drawn = drawn.lines().skip(1).skip_while(|line| line.trim() == "|");
    [diagnostic.message.as_str()].into_iter().chain(said).chain(drawn).collect::<Vec<_>>().join("\n")
}

fn error(message: &str, first: Span, last: Span) -> TokenStream {
    let arguments = quote_spanned!(last=> { #message });
    quote_spanned!(first=> ::core::compile_error! #arguments)
}

/// Stable Rust gives macros no warnings, except that for using something deprecated. rustc puts the full path
/// of any other item before the message, but only the name of a macro.
fn warning(code: &str, message: &str, span: Span) -> TokenStream {
    let name = Ident::new(&code.replace('-', "_"), span);
    quote! {
        const _: () = {
            #[deprecated(note = #message)]
            macro_rules! #name { () => {}; }
            #name!();
        };
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// Whether two diagnostics of different instances or cases are about one mistake.
pub fn is_repeat(known: &Diagnostic, found: &Diagnostic) -> bool {
    known.code == found.code && known.span() == found.span()
}
