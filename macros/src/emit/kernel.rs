//! The Rust module that a kernel becomes.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use tungsten_ir::Id;
use tungsten_ir::holes::Hole;
use tungsten_ir::kernel::{Kernel, Storage, Var};
use tungsten_syntax::rust::ItemKind;
use tungsten_syntax::tungsten::Instance;

use super::records::Records;
use super::{constants, declarations, never_runs, positions, scope, shown_at, variant};
use crate::item::{Body, Item};
use crate::names::{self, Scope};
use crate::signature::{Signature, Types};
use crate::texts::Texts;

/// A field of a kernel's `Bindings`.
pub struct Slot<'a> {
    pub name: &'a str,
    pub field: Ident,
    pub is_socket: bool,
    pub is_required: bool,
}

/// What a layout binds: sockets, then parameters.
pub fn slots(kernel: &Kernel) -> Vec<Slot<'_>> {
    let sockets = kernel.sockets.values().filter(|socket| !socket.is_argument);
    let sockets = sockets.map(|socket| (&socket.name, true, false));
    let params = kernel.params.values().map(|param| (&param.name, false, param.default.is_none()));
    let mut scope = Scope::without(&[]);
    let slots = sockets.chain(params).map(|(name, is_socket, is_required)| Slot {
        name: &name.text,
        field: scope.claim(&name.text),
        is_socket,
        is_required,
    });
    slots.collect()
}

/// The fields of a kernel's `Symbols`. A variable whose name Rust cannot spell is reached by string.
pub fn symbols(kernel: &Kernel) -> Vec<(Ident, &Var)> {
    let mut scope = Scope::without(&[]);
    let is_symbol = |var: &&Var| var.storage == Storage::Global && names::is_spellable(&var.name.text);
    kernel.vars.values().filter(is_symbol).map(|var| (scope.claim(&var.name.text), var)).collect()
}

/// The Rust items of a kernel, a module or a derived struct.
pub fn tungsten_item(
    item: &Item,
    kind: ItemKind,
    instances: &[(Types, Instance)],
    is_sound: bool,
    texts: &Texts,
    runtime: &TokenTree,
) -> TokenStream {
    let Item { attributes, visibility, name, keyword, signature, .. } = item;
    let (generics, arguments) = (signature.declared(runtime), signature.arguments());
    let owner = scope::type_of(&quote!(#name), kind, &arguments);
    let (arms, checks) = constants::of_kernel(item, instances, texts, runtime);
    let needs_constants =
        kind != ItemKind::Kernel || instances.iter().any(|(_, it)| !it.constants.is_empty());
    let constants = needs_constants.then(|| constants::provide(&generics, &owner, &arms, runtime));
    let (contents, outside) = match (kind, &item.body) {
        (ItemKind::Struct, _) => return quote!(#constants #checks),
        (ItemKind::Kernel, Body::Built(kernel)) => {
            let marker = marker(signature, runtime);
            let kernel = quote!(Owned({ let kernel: #runtime::build::Kernel = #kernel; kernel }));
            let instance = instance_impl(signature, &owner, &quote!(()), &kernel, runtime);
            (marker, instance)
        }
        (ItemKind::Kernel, _) => {
            let records =
                Records::new(instances, signature, Some(texts), item.start(), &attributes.derives, runtime);
            let contents = kernel_module(instances, &records, is_sound, Some(texts));
            let used = records.imports_used();
            let references = texts.own_references().filter(|it| used.contains(&it.name.as_str()));
            let names = scope::names(&quote!(), &quote!(#name::__Imports), references, texts, runtime);
            let (inner, has_imports) = (scope::inner_visibility(visibility), !used.is_empty());
            let imports = has_imports.then(|| quote!(#[doc(hidden)] #inner struct __Imports;));
            (quote!(#contents #imports), names)
        }
        _ => scope::module(item, texts, ItemKind::Struct, runtime),
    };
    let attributes = attributes.documented(&format!("The Tungsten {keyword} `{}`.", item.name()));
    quote! {
        #attributes
        #[allow(dead_code, non_camel_case_types, non_snake_case, private_interfaces, clippy::approx_constant)]
        #visibility mod #name { #contents }
        #outside
        #constants
        #checks
    }
}

/// The type that stands for a kernel, with its generic arguments, in other items' code.
fn marker(signature: &Signature, runtime: &TokenTree) -> TokenStream {
    let (generics, types) = (signature.declared(runtime), signature.types());
    quote!(#[doc(hidden)] pub struct __Definition<#generics>(#(::core::marker::PhantomData<#types>),*);)
}

/// `kernel` is a variant of `Cow`.
fn instance_impl(
    signature: &Signature,
    marker: &TokenStream,
    symbols: &TokenStream,
    kernel: &TokenStream,
    runtime: &TokenTree,
) -> TokenStream {
    let generics = signature.declared(runtime);
    quote! {
        impl<#generics> #runtime::generated::Instance for #marker {
            type Symbols = #symbols;

            fn kernel() -> ::std::borrow::Cow<'static, #runtime::build::Kernel> {
                ::std::borrow::Cow::#kernel
            }
        }
    }
}

/// The contents of a kernel's module. `texts` are those of its macro call, unless it is read from a file.
pub fn kernel_module(
    instances: &[(Types, Instance)],
    records: &Records<'_>,
    is_sound: bool,
    texts: Option<&Texts>,
) -> TokenStream {
    let Records { signature, runtime, .. } = records;
    let (first, arguments) = (&instances[0].1, signature.arguments());
    let build = |instance| if is_sound { build(instance, texts, runtime) } else { never_runs() };
    let constant = instances.iter().any(|(_, it)| !it.constants.is_empty());
    let constant =
        constant.then(|| quote!(<__Definition<#arguments> as #runtime::generated::Constants>::constant));
    let (items, kernel) = if signature.generics.is_empty() {
        let (build, constant, bindings) =
            (build(first), constant.into_iter(), bindings(&first.kernel, records));
        let items = quote! {
            /// The kernel's IR.
            pub static KERNEL: #runtime::generated::Lazy<#runtime::build::Kernel> = #runtime::generated::Lazy::new(|| {
                #(let constant = #constant;)*
                #build
            });

            #bindings
        };
        (items, quote!(Borrowed(&KERNEL)))
    } else {
        let builds = instances.iter().map(|(types, instance)| (types, build(instance)));
        (generic_kernel(builds, signature, constant, runtime), quote!(Owned(kernel::<#arguments>())))
    };

    let symbols = symbols(&first.kernel);
    let types = records.type_parameters(symbols.iter().map(|(_, var)| *var));
    let fields = symbols.iter().map(|(field, var)| {
        let (doc, ty) = (format!("The variable `{}`.", var.name), records.symbol(var));
        quote!(#[doc = #doc] pub #field: #ty)
    });
    let (marker, definitions) = (marker(signature, runtime), records.definitions());
    let (owner, ty) = (quote!(__Definition<#arguments>), quote!(Symbols<#(#types),*>));
    let instance = instance_impl(signature, &owner, &ty, &kernel, runtime);
    let symbols = shown_at(quote!(pub struct Symbols<#(#types),*> { #(#fields,)* }), records.span);
    quote! {
        #items

        /// The kernel's variables on one region.
        #[derive(Clone, Copy, Debug)]
        #symbols

        #definitions
        #marker
        #instance
    }
}

/// The function that gives a generic kernel's IR. Each instance is built by a function that is not generic,
/// so rustc compiles it once.
fn generic_kernel<'a>(
    builds: impl Iterator<Item = (&'a Types, TokenStream)>,
    signature: &Signature,
    constant: Option<TokenStream>,
    runtime: &TokenTree,
) -> TokenStream {
    let formal = constant.is_some().then(|| quote!(constant: fn(&[&str]) -> #runtime::generated::Constant));
    let (mut functions, mut arms) = (TokenStream::new(), TokenStream::new());
    for (position, (types, build)) in builds.enumerate() {
        let function = format_ident!("instance_{position}");
        let types = types.iter().flatten().map(variant);
        functions.extend(quote!(fn #function(#formal) -> #runtime::build::Kernel { #build }));
        arms.extend(quote!((#(#runtime::ir::kernel::Scalar::#types,)*) => #function(#constant),));
    }
    let (generics, types) = (signature.declared(runtime), signature.types());
    quote! {
        /// The kernel's IR for these generic arguments.
        pub fn kernel<#generics>() -> #runtime::build::Kernel {
            #[allow(unreachable_patterns)]
            match (#(<#types as #runtime::Scalar>::TYPE,)*) {
                #arms
                _ => ::core::unreachable!(),
            }
        }

        #functions
    }
}

/// The statements that build one instance. They call `constant` for each value that comes from Rust.
fn build(instance: &Instance, texts: Option<&Texts>, runtime: &TokenTree) -> TokenStream {
    let Instance { kernel, constants } = instance;
    let (statements, positions) = (declarations::kernel(kernel), positions(kernel.clone()));
    let fills = constants.iter().filter_map(|constant| {
        let (hole, index) = match constant.hole {
            Hole::Value(id) => (quote!(Value), id.index()),
            Hole::Length(id) => (quote!(Length), id.index()),
            Hole::Init(id) => (quote!(Init), id.index()),
        };
        let path = constants::path(&constant.span, texts?);
        Some(quote!(kernel.fill(#runtime::generated::Hole::#hole(#runtime::ir::Id::new(#index)), &constant(#path));))
    });
    let located = quote!(#runtime::generated::locate(k.finish(), #positions));
    let result =
        if constants.is_empty() { located } else { quote!(let mut kernel = #located; #(#fills)* kernel) };
    quote! {
        use #runtime::build::*;
        #statements
        #result
    }
}

fn bindings(kernel: &Kernel, &Records { span, runtime, .. }: &Records<'_>) -> TokenStream {
    let slots = slots(kernel);
    let (names, fields): (Vec<_>, Vec<_>) = slots.iter().map(|slot| (slot.name, &slot.field)).unzip();
    let declared = slots.iter().map(|Slot { name, field, is_socket, is_required }| {
        let (doc, ty) = match is_socket {
            true => (format!("The color of the socket `{name}`."), quote!(#runtime::build::Color)),
            false => (format!("The parameter `{name}`."), quote!(#runtime::build::Number)),
        };
        let ty = if *is_required { ty } else { quote!(Option<#ty>) };
        quote!(#[doc = #doc] pub #field: #ty)
    });
    let declared = shown_at(quote!(pub struct Bindings { #(#declared,)* }), span);
    quote! {
        /// What a layout gives the kernel.
        #[derive(Clone, Copy, Debug)]
        #declared

        impl From<Bindings> for #runtime::build::Code<'static> {
            #[track_caller]
            fn from(bindings: Bindings) -> Self {
                Self::new(&KERNEL) #(.bind(#names, bindings.#fields))*
            }
        }
    }
}
