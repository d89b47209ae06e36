//! The code that evaluates an item's `const { ... }` expressions, where rustc checks them.
//!
//! They stay in the scope where they were written, in the item's impl of `generated::Constants`. Whoever builds
//! the IR asks that impl for each by a path: the imports that lead to its text, and then its offset there.

use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use tungsten_ir::kernel::Scalar;
use tungsten_syntax::rust::{DefaultValue, ItemKind};
use tungsten_syntax::tungsten::{Instance, RustConstant};

use super::{scope, shown_at};
use crate::item::Item;
use crate::signature::Types;
use crate::texts::Texts;

/// The largest finite `hp`, and the least number that rounds to infinity in one.
const HALF_MAX: i128 = 65504;
const HALF_OVERFLOW: f32 = 65520.0;

/// A variable of ours. It has the span of the user's expression, so that rustc reports a wrong type once, there.
fn local(name: &str, at: Span) -> Ident {
    Ident::new(&format!("__{name}"), at)
}

/// What its own item calls the constant at `span`: a `const { ... }` by its offset, and a parameter by its name.
pub fn key(span: &tungsten_ir::Span) -> String {
    if span.text().ends_with('}') { span.start.to_string() } else { span.text().to_owned() }
}

/// The path to the constant at `span` from the item whose texts these are.
pub fn path(span: &tungsten_ir::Span, texts: &Texts) -> TokenStream {
    let route = texts.route(&span.source).unwrap_or_default();
    let (imports, key) = (route.iter().map(|reference| &reference.name), key(span));
    quote!(&[#(#imports,)* #key])
}

/// The impl of `Constants` on `owner`, which matches a path with `arms`.
pub fn provide(
    generics: &TokenStream,
    owner: &TokenStream,
    arms: &TokenStream,
    runtime: &TokenTree,
) -> TokenStream {
    let path = local("path", Span::call_site());
    quote! {
        impl<#generics> #runtime::generated::Constants for #owner {
            fn constant(#path: &[&str]) -> #runtime::generated::Constant {
                match #path {
                    #arms
                    _ => ::core::unreachable!(),
                }
            }
        }
    }
}

/// The arms for a layout or a module of `define`s: its constants, and the defaults that only rustc can evaluate.
pub fn of_layout(item: &Item, texts: &Texts, runtime: &TokenTree) -> TokenStream {
    let number = |key: String, value: TokenStream, span: Span| {
        let number = quote_spanned!(span=> AnyNumber::number(#value));
        quote!([#key] => #runtime::generated::Constant::Number({ use #runtime::constant::AnyNumber; #number }),)
    };
    let constants = texts.body_unit().constants.iter();
    let constants = constants
        .map(|(offset, it)| number(offset.to_string(), quote_spanned!(it.span()=> const #it), it.span()));
    let parameters = &item.signature.parameters;
    let defaults =
        parameters.iter().filter(|it| matches!(it.default_value(), DefaultValue::Rust)).map(|parameter| {
            let (name, ty, default) = (&parameter.name, &parameter.rust_type, &parameter.default);
            // Where `Default` already holds the expression, a second copy would repeat its errors.
            let value = match parameters.iter().all(|parameter| parameter.default.is_some()) {
                true => quote!(<Self as ::core::default::Default>::default().#name),
                false => quote!(::core::convert::identity::<#ty>(#default)),
            };
            number(parameter.name(), value, Span::call_site())
        });
    constants.chain(defaults).collect()
}

/// The arms for a kernel, a module or a struct: its const generics, its constants and its imports.
/// The items that check the constants' values come second.
pub fn of_kernel(
    item: &Item,
    instances: &[(Types, Instance)],
    texts: &Texts,
    runtime: &TokenTree,
) -> (TokenStream, TokenStream) {
    let (mut arms, mut checks) = (TokenStream::new(), TokenStream::new());
    for generic in item.signature.generics.iter().filter(|generic| generic.bound.is_none()) {
        let (key, name) = (generic.name(), &generic.name);
        let mut value = Group::new(Delimiter::Brace, quote!(#name));
        value.set_span(name.span());
        let typed = Typed { value: &value, types: vec![Scalar::Xp], lengths: Vec::new() };
        let value = typed.evaluate(item, &mut checks, runtime);
        arms.extend(quote!([#key] => #value,));
    }
    let body = texts.body().source;
    for (offset, value) in &texts.body_unit().constants {
        let all = instances.iter().flat_map(|(_, instance)| &instance.constants);
        let uses: Vec<&RustConstant> =
            all.filter(|it| it.span.source == body && it.span.start == *offset).collect();
        let Some(first) = uses.first() else { continue };
        let agreed = |(position, &len): (usize, &Option<u64>)| {
            len.filter(|_| uses.iter().all(|other| other.lengths.get(position) == Some(&len)))
        };
        let lengths = first.lengths.iter().enumerate().map(agreed).collect();
        let typed = Typed { value, types: uses.iter().map(|it| it.element).collect(), lengths };
        let (key, value) = (offset.to_string(), typed.evaluate(item, &mut checks, runtime));
        arms.extend(quote!([#key] => #value,));
    }
    let rest = local("rest", Span::call_site());
    for reference in texts.own_references().filter(|it| it.to.is_sound && it.to.signature.generics.is_empty())
    {
        let (name, kind) = (&reference.name, reference.to.kind);
        if matches!(kind, ItemKind::Module | ItemKind::Struct) {
            let module = scope::type_of(&texts.path(name), kind, &quote!());
            arms.extend(
                quote!([#name, #rest @ ..] => <#module as #runtime::generated::Constants>::constant(#rest),),
            );
        }
    }
    (arms, checks)
}

/// A Rust expression, and what the kernel takes it for.
struct Typed<'a> {
    /// The braces.
    value: &'a Group,
    /// The type of its scalars in each instance.
    types: Vec<Scalar>,
    /// Its dimensions, each with its length if that is known.
    lengths: Vec<Option<u64>>,
}

impl Typed<'_> {
    /// An expression that gives its `Constant`. rustc refuses it if the type or a value does not fit.
    fn evaluate(&self, item: &Item, checks: &mut TokenStream, runtime: &TokenTree) -> TokenStream {
        let (span, braces) = (self.value.span(), self.value);
        let (value, constant) = (local("value", span), quote!(#runtime::generated::Constant));
        let is_integer = self.types.iter().any(|ty| !ty.is_float());
        let scalar = match () {
            () if is_integer => quote_spanned!(span=> _),
            () if self.types.contains(&Scalar::Sp) => quote_spanned!(span=> f32),
            () => shown_at(quote!(#runtime::f16), span),
        };
        let ty = self.lengths.iter().rev().fold(scalar, |element, len| {
            let len = len
                .map_or(quote_spanned!(span=> _), |len| TokenTree::from(Literal::u64_unsuffixed(len)).into());
            quote_spanned!(span=> [#element; #len])
        });
        let declared = quote_spanned!(span=> let #value: #ty = const #braces;);
        let integer = quote_spanned!(span=> __integer);
        let integer = quote_spanned!(span=> (#integer(#value) as i128));

        let number = if is_integer { quote!(#integer as i64) } else { quote!(f64::from(#value)) };
        let number = quote!(#constant::Number(::core::convert::From::from(#number)));
        let converted = self.lengths.iter().fold(
            number,
            |inner, _| quote!(#constant::List(::core::convert::From::from(#value.map(|#value| #inner)))),
        );
        let import = is_integer.then(|| quote!(use #runtime::constant::integer as __integer;));
        let mut check =
            self.range_check(&value, is_integer.then_some(&integer)).map(|check| quote!(#declared #check));
        // `cargo check` evaluates a constant item, but that cannot depend on a generic parameter.
        let generics: Vec<&Ident> = item.signature.generics.iter().map(|generic| &generic.name).collect();
        let item = check.take_if(|_| !mentions(braces.stream(), &generics));
        checks.extend(item.map(|check| quote!(const _: () = { #import #check };)));
        let check = check.into_iter();
        quote!({ #import #(const { #check };)* #declared #converted })
    }

    /// Statements that panic unless every scalar in `value` fits every type. `integer` reads one as an `i128`.
    fn range_check(&self, value: &Ident, integer: Option<&TokenStream>) -> Option<TokenStream> {
        let span = self.value.span();
        let mut types = self.types.clone();
        types.sort_by_key(|ty| (ty.bits(), ty.to_string()));
        types.dedup();
        let checks = types.iter().filter_map(|&ty| {
            let (least, most) = match ty {
                Scalar::Sp => return None,
                Scalar::Hp if types.len() == 1 => return None,
                Scalar::Hp => (-HALF_MAX, HALF_MAX),
                _ => ty.range().into_inner(),
            };
            let fits = match integer {
                Some(integer) => quote_spanned!(span=> #least <= #integer && #integer <= #most),
                None => quote_spanned!(span=> #value.abs() < #HALF_OVERFLOW || !#value.is_finite()),
            };
            let message = format!("this constant does not fit in `{ty}`, which holds {least} to {most}");
            Some(quote_spanned!(span=> ::core::assert!(#fits, #message);))
        });
        let checks: TokenStream = checks.collect();
        let at = local("at", span);
        let each = |inner, _| quote!(let mut #at = 0; while #at < #value.len() { { let #value = #value[#at]; #inner } #at += 1; });
        (!checks.is_empty()).then(|| self.lengths.iter().fold(checks, each))
    }
}

fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(word) => names.contains(&&word),
        TokenTree::Group(group) => mentions(group.stream(), names),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}
