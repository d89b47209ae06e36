//! How the code of one item reaches what another item's text names.
//!
//! A name in a module or a nested layout means what it does in that item's Rust scope, which the user of the
//! item cannot spell. So each item has a type that stands for it, and implements `generated::Names` on that
//! type for each name in its text. `<Owner as Names<HASH, Arguments>>::Item` is then the type that stands for
//! the named item. These impls are outside the item's own module, so they also see a function's local items.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::Visibility;
use tungsten_syntax::paint::ReferenceId;
use tungsten_syntax::rust::{GenericArgument, ItemKind};

use super::rust_scalar;
use crate::item::Item;
use crate::layout::Program;
use crate::texts::{Reference, Texts};

/// The type that stands for the item at `path`.
pub fn type_of(path: &TokenStream, kind: ItemKind, arguments: &TokenStream) -> TokenStream {
    match kind {
        ItemKind::Layout | ItemKind::Struct => quote!(#path<#arguments>),
        ItemKind::Kernel | ItemKind::Module | ItemKind::Defines => quote!(#path::__Definition<#arguments>),
    }
}

/// The type that stands for what `owner`'s text calls `name`. `arguments` are as [`argument_type`] gives them.
pub fn named_by(
    owner: &TokenStream,
    name: &str,
    arguments: &[TokenStream],
    runtime: &TokenTree,
) -> TokenStream {
    let hash = hash(name);
    quote!(<#owner as #runtime::generated::Names<#hash, (#(#arguments,)*)>>::Item)
}

fn hash(name: &str) -> Literal {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    Literal::u64_unsuffixed(hasher.finish())
}

/// A generic argument as a type, so that a tuple can hold it.
fn argument_type(argument: &TokenStream, is_type: bool, runtime: &TokenTree) -> TokenStream {
    if is_type { argument.clone() } else { quote!(#runtime::generated::Usize<#argument>) }
}

/// The type that stands for an item that `program` uses, in the scope of its layout.
pub fn referenced(program: &Program<'_>, id: ReferenceId) -> TokenStream {
    let (reference, runtime) = (&program.composition.references[id], program.runtime);
    let arguments = reference.arguments.iter().map(|argument| match *argument {
        GenericArgument::Type(ty) => rust_scalar(ty, runtime),
        GenericArgument::Const(value) => TokenTree::from(Literal::u64_unsuffixed(value)).into(),
        GenericArgument::Outer(outer) => {
            TokenTree::from(program.item.signature.generics[outer].name.clone()).into()
        }
    });
    let Some(owner) = reference.owner else {
        let path = program.texts.path(&reference.name.text);
        return type_of(&path, reference.item.kind, &quote!(#(#arguments),*));
    };
    let arguments = arguments.zip(&reference.item.generics);
    let arguments =
        arguments.map(|(argument, generic)| argument_type(&argument, generic.bound.is_some(), runtime));
    named_by(&referenced(program, owner), &reference.name.text, &Vec::from_iter(arguments), runtime)
}

/// The impls of `Names` on `owner`, whose own generic parameters are `generics`.
pub fn names<'a>(
    generics: &TokenStream,
    owner: &TokenStream,
    references: impl Iterator<Item = &'a Reference>,
    texts: &Texts,
    runtime: &TokenTree,
) -> TokenStream {
    let each = references.map(|Reference { name, to, .. }| {
        let theirs = &to.signature.generics;
        let names: Vec<_> = (0..theirs.len()).map(|position| format_ident!("__A{position}")).collect();
        let declared = theirs.iter().zip(&names).map(|(generic, name)| generic.declared_as(name, runtime));
        let arguments = theirs.iter().zip(&names);
        let arguments =
            arguments.map(|(it, name)| argument_type(&quote!(#name), it.bound.is_some(), runtime));
        let (hash, path) = (hash(name), texts.path(name));
        let item = type_of(&path, to.kind, &quote!(#(#names),*));
        // If the item is less visible than its user, rustc underlines this line.
        let line = quote_spanned!(texts.span(name)=> type Item = #item;);
        quote! {
            impl<#generics #(#declared),*> #runtime::generated::Names<#hash, (#(#arguments,)*)> for #owner {
                #line
            }
        }
    });
    each.collect()
}

/// The contents of a module's Rust module, and the impls beside it.
///
/// Its type is nominally public, so that a public item can use a private module. That is not allowed if it leads
/// to one of the user's own types, which are the items of the kind `exposed`.
pub fn module(
    item: &Item,
    texts: &Texts,
    exposed: ItemKind,
    runtime: &TokenTree,
) -> (TokenStream, TokenStream) {
    let exposes = texts.references.iter().any(|reference| reference.to.kind == exposed);
    let visibility = if exposes { inner_visibility(&item.visibility) } else { quote!(pub) };
    let name = &item.name;
    let names = names(&quote!(), &quote!(#name::__Definition), texts.own_references(), texts, runtime);
    (quote!(#[doc(hidden)] #visibility struct __Definition;), names)
}

/// The visibility that means, one module further in, what `outer` means.
pub fn inner_visibility(outer: &Visibility) -> TokenStream {
    match outer {
        Visibility::Inherited => quote!(pub(super)),
        Visibility::Restricted(restricted) if restricted.path.is_ident("self") => quote!(pub(super)),
        Visibility::Restricted(restricted) if restricted.path.segments[0].ident == "super" => {
            let path = &restricted.path;
            quote!(pub(in super::#path))
        }
        _ => quote!(#outer),
    }
}
