//! The items that users' code names: a module for each kernel, and a struct for each layout.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Visibility;
use tungsten_ir::kernel::{Kernel, Name, Storage, Var};
use tungsten_ir::layout::{Layout, NumberType};

use super::records::Records;
use super::{declarations, graph, positions};
use crate::item::Item;
use crate::names::{self, Scope};

/// A kernel of a layout, under the layout's name for it, and the path of its module.
pub struct Placed {
    pub kernel: Kernel,
    pub path: TokenStream,
}

impl Placed {
    /// The type and the value of its symbols on `region`.
    pub fn symbols(&self, region: &str, runtime: &TokenTree) -> (TokenStream, TokenStream) {
        let (path, fields) = (&self.path, symbol_values(&self.kernel, &quote!(#region), runtime));
        (quote!(#path::Symbols), quote!(#path::Symbols { #fields }))
    }
}

/// The fields of a kernel's `Symbols` on the region that the literal `region` names.
pub fn symbol_values(kernel: &Kernel, region: &TokenStream, runtime: &TokenTree) -> TokenStream {
    let fields = symbols(kernel).into_iter().map(|(field, var)| {
        let variable = format!(".{}", var.name.text);
        quote!(#field: #runtime::Symbol::new(::core::concat!(#region, #variable)),)
    });
    fields.collect()
}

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
fn symbols(kernel: &Kernel) -> Vec<(Ident, &Var)> {
    let mut scope = Scope::without(&[]);
    let is_symbol = |var: &&Var| var.storage == Storage::Global && names::is_spellable(&var.name.text);
    kernel.vars.values().filter(is_symbol).map(|var| (scope.claim(&var.name.text), var)).collect()
}

/// What stands in for the builder calls after an error, which has been reported.
pub fn never_runs() -> TokenStream {
    quote!(::core::unreachable!())
}

/// The contents of a kernel's module.
pub fn kernel_module(kernel: &Kernel, is_sound: bool, runtime: &TokenTree) -> TokenStream {
    let build = if is_sound {
        let (statements, positions) = (declarations::kernel(kernel), positions(kernel.clone()));
        quote! {
            use #runtime::build::*;
            #statements
            #runtime::generated::locate(k.finish(), #positions)
        }
    } else {
        never_runs()
    };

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

    let records = Records::new(kernel, runtime);
    let symbols = symbols(kernel).into_iter().map(|(field, var)| {
        let (doc, ty) = (format!("The variable `{}`.", var.name.text), records.symbol(&var.ty));
        quote!(#[doc = #doc] pub #field: #ty)
    });
    let definitions = records.definitions();
    quote! {
        /// The kernel's IR.
        pub static KERNEL: #runtime::generated::Lazy<#runtime::build::Kernel> = #runtime::generated::Lazy::new(|| {
            #build
        });

        /// What a layout gives the kernel.
        pub struct Bindings { #(#declared,)* }

        impl From<Bindings> for #runtime::build::Code<'static> {
            #[track_caller]
            fn from(bindings: Bindings) -> Self {
                Self::new(&KERNEL) #(.bind(#names, bindings.#fields))*
            }
        }

        /// The kernel's variables on one region.
        pub struct Symbols { #(#symbols,)* }

        #definitions
    }
}

/// The module that holds the kernels which a layout reads from files: `bench_kernels` for `Bench`.
pub struct FileKernels<'a> {
    visibility: &'a Visibility,
    name: Ident,
    scope: Scope,
    modules: TokenStream,
}

impl<'a> FileKernels<'a> {
    pub fn new(layout: &'a Item) -> Self {
        let name = names::ident(&format!("{}_kernels", names::snake_case(&layout.name())));
        Self { visibility: &layout.visibility, name, scope: Scope::without(&[]), modules: TokenStream::new() }
    }

    /// Adds a kernel, and gives the path of its module.
    pub fn add(&mut self, kernel: &Kernel, is_sound: bool, runtime: &TokenTree) -> TokenStream {
        let (outer, name) = (&self.name, self.scope.claim(file_stem(&kernel.name.text)));
        let doc = format!("The Tungsten kernel `{}`.", kernel.name.text);
        let contents = kernel_module(kernel, is_sound, runtime);
        self.modules.extend(quote!(#[doc = #doc] pub mod #name { #contents }));
        quote!(#outer::#name)
    }
}

fn file_stem(kernel: &str) -> &str {
    kernel.strip_suffix(".w").unwrap_or(kernel).rsplit(['/', ':']).next().unwrap_or_default()
}

impl ToTokens for FileKernels<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { visibility, name, modules, .. } = self;
        if !modules.is_empty() {
            tokens.extend(quote! {
                /// The kernels that a layout reads from files.
                #[allow(dead_code, non_camel_case_types, non_snake_case)]
                #visibility mod #name { #modules }
            });
        }
    }
}

/// A layout's struct.
fn parameters(item: &Item) -> TokenStream {
    let Item { attributes, visibility, name, parameters, .. } = item;
    let attributes = attributes.documented(&format!("The Paint layout `{}`.", item.name()));
    let fields = parameters.iter().map(|parameter| {
        let (attributes, name) = (&parameter.attributes, &parameter.name);
        let doc = attributes.is_empty().then(|| format!("The parameter `{}`.", parameter.name())).into_iter();
        let ty = if parameter.ty == NumberType::Float { quote!(f64) } else { quote!(i64) };
        quote!(#(#[doc = #doc])* #(#attributes)* pub #name: #ty)
    });
    let fields = if parameters.is_empty() { quote!(;) } else { quote!({ #(#fields,)* }) };
    let defaults: Option<Vec<_>> = parameters.iter().map(|parameter| parameter.default.as_ref()).collect();
    let default = defaults.map(|defaults| {
        let fields = parameters.iter().map(|parameter| &parameter.name);
        quote! {
            impl ::core::default::Default for #name {
                fn default() -> Self {
                    Self { #(#fields: #defaults,)* }
                }
            }
        }
    });
    quote! {
        #attributes
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(dead_code, non_snake_case)]
        #visibility struct #name #fields

        #default
    }
}

/// A constant of symbols for each region that runs one kernel, and for each kernel.
pub fn regions(
    layout: &Layout,
    symbols: impl Fn(&str, &Name) -> Option<(TokenStream, TokenStream)>,
) -> TokenStream {
    let regions = layout.region_names().into_iter().filter_map(|region| match region.kernels[..] {
        [kernel] => Some((region.name.text.as_str(), kernel, "The variables of this region.")),
        _ => None,
    });
    let mut named: Vec<_> = regions.collect();
    for kernel in layout.kernels() {
        if named.iter().all(|(name, ..)| *name != kernel.text) {
            named.push((&kernel.text, kernel, "The variables of every PE that runs this kernel."));
        }
    }
    let mut scope = Scope::without(&["default", "design", "load", "load_with", "check", "check_with"]);
    let constants = named.into_iter().filter_map(|(region, kernel, doc)| {
        let ((ty, value), name) = (symbols(region, kernel)?, scope.claim(file_stem(region)));
        Some(quote!(#[doc = #doc] pub const #name: #ty = #value;))
    });
    constants.collect()
}

/// The statements that build a layout's `Design`.
pub fn design(item: &Item, layout: Layout, kernels: &[Placed], runtime: &TokenTree) -> TokenStream {
    let (statements, arguments) = graph::layout(layout, kernels);
    let levels = item.attributes.levels_call(runtime);
    quote! {
        use #runtime::build as typed_ir;
        #statements
        #runtime::generated::design(#arguments) #levels
    }
}

/// A layout's struct, with its constants and methods. The expression `design` builds it.
pub fn layout_items(
    item: &Item,
    regions: &TokenStream,
    design: &TokenStream,
    runtime: &TokenTree,
) -> TokenStream {
    let parameters = parameters(item);
    let name = &item.name;
    let (names, fields): (Vec<_>, Vec<_>) = item.parameters.iter().map(|one| (one.name(), &one.name)).unzip();
    quote! {
        #parameters

        #[allow(dead_code, non_upper_case_globals)]
        impl #name {
            #regions

            /// The layout's IR and its kernels, with these parameters.
            pub fn design(&self) -> #runtime::Design {
                static DESIGN: #runtime::generated::Lazy<#runtime::Design> = #runtime::generated::Lazy::new(|| #design);
                DESIGN.clone() #(.set(#names, self.#fields))*
            }

            /// Places the layout on a WSE-3, ready to run.
            pub fn load(&self) -> #runtime::Result<#runtime::Sim> {
                self.design().load()
            }

            /// Places the layout as `options` say, ready to run.
            pub fn load_with(&self, options: #runtime::Options) -> #runtime::Result<#runtime::Sim> {
                self.design().load_with(options)
            }

            /// Looks for protocol errors with these parameters, on a WSE-3.
            pub fn check(&self) -> #runtime::Result<#runtime::Checked> {
                self.design().check()
            }

            /// Looks for protocol errors with these parameters, as `options` say.
            pub fn check_with(&self, options: #runtime::Options) -> #runtime::Result<#runtime::Checked> {
                self.design().check_with(options)
            }
        }
    }
}
