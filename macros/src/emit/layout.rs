//! The Rust struct that a layout becomes, with its methods and its constants of symbols.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use tungsten_ir::kernel::Kernel;
use tungsten_syntax::paint::{PlacedKernel, ReferenceId};
use tungsten_syntax::rust::ItemKind;
use tungsten_syntax::tungsten::Instance;

use super::kernel::{kernel_module, symbols};
use super::records::Records;
use super::{constants, graph, never_runs, scope, shown_at};
use crate::item::Item;
use crate::layout::Program;
use crate::names::{self, Scope};
use crate::signature::{Signature, Types};
use crate::texts::Texts;

/// The methods of a layout's struct, which no region's constant can be named after.
const METHODS: [&str; 6] = ["default", "design", "load", "load_with", "check", "check_with"];

/// A kernel of a layout, and how the layout's code reaches it.
pub struct Placed {
    pub placed: PlacedKernel,
    /// Its IR, unless the builder makes it.
    pub kernel: Option<Kernel>,
    /// The type that implements `generated::Instance` for it.
    pub instance: TokenStream,
    /// Its module, if the layout's scope can name that and it has a `KERNEL` and `Bindings`.
    pub module: Option<TokenStream>,
}

impl Placed {
    pub fn from_rust(
        placed: PlacedKernel,
        id: ReferenceId,
        kernel: Option<Kernel>,
        program: &Program<'_>,
    ) -> Self {
        let reference = &program.composition.references[id];
        let is_plain = reference.owner.is_none() && reference.arguments.is_empty() && kernel.is_some();
        let module = is_plain.then(|| program.texts.path(&reference.name.text));
        Self { placed, kernel, instance: scope::referenced(program, id), module }
    }

    /// The constant called `name` that holds its symbols on `region`.
    fn symbols(&self, name: &Ident, region: &str, runtime: &TokenTree) -> Option<TokenStream> {
        let fields = symbols(self.kernel.as_ref()?).into_iter().map(|(field, var)| {
            let symbol = format!("{region}.{}", var.name);
            quote!(#field: #runtime::Symbol::new(#symbol),)
        });
        let instance = &self.instance;
        Some(match &self.module {
            Some(module) => quote!(pub const #name: #module::Symbols = #module::Symbols { #(#fields)* };),
            None => {
                let ty = quote!(<#instance as #runtime::generated::Instance>::Symbols);
                quote!(pub const #name: #ty = #runtime::generated::Same::<#ty> { #(#fields)* };)
            }
        })
    }
}

/// The module that holds the kernels which a layout reads from files: `bench_kernels` for `Bench`.
pub struct FileKernels<'a> {
    layout: &'a Item,
    runtime: &'a TokenTree,
    name: Ident,
    scope: Scope,
    modules: TokenStream,
}

impl<'a> FileKernels<'a> {
    pub fn new(layout: &'a Item, runtime: &'a TokenTree) -> Self {
        let name = names::ident(&format!("{}_kernels", names::snake_case(&layout.name())));
        Self { layout, runtime, name, scope: Scope::without(&[]), modules: TokenStream::new() }
    }

    pub fn add(&mut self, placed: PlacedKernel, instance: Instance, is_sound: bool) -> Placed {
        let (outer, name) = (&self.name, self.scope.claim(file_stem(&placed.name.text)));
        let doc = format!("The Tungsten kernel `{}`.", placed.name);
        let (instances, signature) = ([(Types::new(), instance)], Signature::default());
        let records = Records::new(&instances, &signature, None, self.layout.start(), &[], self.runtime);
        let contents = kernel_module(&instances, &records, is_sound, None);
        self.modules.extend(quote!(#[doc = #doc] pub mod #name { #contents }));
        let (module, [(_, Instance { kernel, .. })]) = (quote!(#outer::#name), instances);
        let instance = scope::type_of(&module, ItemKind::Kernel, &quote!());
        Placed { placed, kernel: Some(kernel), instance, module: Some(module) }
    }
}

fn file_stem(kernel: &str) -> &str {
    kernel.strip_suffix(".w").unwrap_or(kernel).rsplit(['/', ':']).next().unwrap_or_default()
}

impl ToTokens for FileKernels<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { layout: Item { visibility, .. }, name, modules, .. } = self;
        if !modules.is_empty() {
            tokens.extend(quote! {
                /// The kernels that a layout reads from files.
                #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::approx_constant)]
                #visibility mod #name { #modules }
            });
        }
    }
}

/// The Rust items of a module of `define`s.
pub fn defines_module(item: &Item, texts: &Texts, runtime: &TokenTree) -> TokenStream {
    let Item { attributes, visibility, name, .. } = item;
    let attributes = attributes.documented(&format!("The Paint module `{}`.", item.name()));
    let (contents, names) = scope::module(item, texts, ItemKind::Layout, runtime);
    let arms = constants::of_layout(item, texts, runtime);
    let constants = constants::provide(&quote!(), &quote!(#name::__Definition), &arms, runtime);
    quote! {
        #attributes
        #[allow(dead_code)]
        #visibility mod #name { #contents }
        #names
        #constants
    }
}

/// A layout's struct, and its impl of `Default`.
fn parameters(item: &Item, runtime: &TokenTree) -> TokenStream {
    let Item { attributes, visibility, name, signature, .. } = item;
    let attributes = attributes.documented(&format!("The Paint layout `{}`.", item.name()));
    let (parameters, types) = (&signature.parameters, Vec::from_iter(signature.types()));
    let fields = parameters.iter().map(|parameter| {
        let (attributes, name, ty) = (&parameter.attributes, &parameter.name, &parameter.rust_type);
        let doc = attributes.is_empty().then(|| format!("The parameter `{}`.", parameter.name())).into_iter();
        quote!(#(#[doc = #doc])* #(#attributes)* pub #name: #ty)
    });
    let markers =
        quote!(#(#[doc = "Holds the type parameter."] pub #types: ::core::marker::PhantomData<#types>,)*);
    let is_unit = parameters.is_empty() && types.is_empty();
    let fields = if is_unit { quote!(;) } else { quote!({ #(#fields,)* #markers }) };
    let defaults: Option<Vec<_>> = parameters.iter().map(|parameter| parameter.default.as_ref()).collect();
    let default = defaults.map(|defaults| {
        let fields = parameters.iter().map(|parameter| &parameter.name);
        let (generics, arguments) = (signature.declared(runtime), signature.arguments());
        quote! {
            impl<#generics> ::core::default::Default for #name<#arguments> {
                fn default() -> Self {
                    Self { #(#fields: #defaults,)* #(#types: ::core::marker::PhantomData,)* }
                }
            }
        }
    });
    let generics = signature.declared_with_defaults(runtime);
    let declared = shown_at(quote!(#visibility struct #name<#generics> #fields), item.start());
    let derives = &item.attributes.derives;
    quote! {
        #attributes
        #(#derives)*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(dead_code, non_snake_case)]
        #declared

        #default
    }
}

/// A layout's struct and its methods. They call `__design`, which [`layout_members`] defines.
pub fn layout_struct(item: &Item, runtime: &TokenTree) -> TokenStream {
    let (parameters, Item { name, signature, .. }) = (parameters(item, runtime), item);
    let (generics, arguments) = (signature.declared(runtime), signature.arguments());
    let fields = signature.parameters.iter().map(|it| (it.name(), &it.name, quote!(self.)));
    let consts =
        signature.generics.iter().filter(|it| it.bound.is_none()).map(|it| (it.name(), &it.name, quote!()));
    let values = fields.chain(consts).map(|(text, name, owner)| quote!(.set(#text, #owner #name)));
    quote! {
        #parameters

        #[allow(dead_code)]
        impl<#generics> #name<#arguments> {
            /// The layout's IR and its kernels, with these parameters.
            pub fn design(&self) -> #runtime::Design {
                #[allow(unused_imports)]
                use #runtime::generated::Unfinished as _;
                Self::__design() #(#values)*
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

/// A constant of symbols for each region that runs one kernel, and for each kernel.
fn regions(Program { layout, kernels, runtime, .. }: &Program<'_>) -> TokenStream {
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
    let mut scope = Scope::without(&METHODS);
    let constants = named.into_iter().filter_map(|(region, kernel, doc)| {
        let placed = kernels.iter().find(|it| it.placed.name.text == kernel.text)?;
        let constant = placed.symbols(&scope.claim(file_stem(region)), region, runtime)?;
        Some(quote!(#[doc = #doc] #constant))
    });
    constants.collect()
}

/// A constant for each symbol in a layout that has no regions, with the `compile_error!` of its mistake in the type.
/// rustc shows equal errors once, and says nothing about code that uses a value of such a type.
pub fn unknown_regions(item: &Item, error: &TokenStream, runtime: &TokenTree) -> TokenStream {
    let mut symbols = BTreeSet::new();
    add_symbols(item.tokens.clone(), &mut symbols);
    let mut scope = Scope::without(&METHODS);
    let names = symbols.iter().map(|symbol| scope.claim(symbol));
    let (name, generics, arguments) =
        (&item.name, item.signature.declared(runtime), item.signature.arguments());
    quote! {
        #[allow(dead_code, non_upper_case_globals)]
        const _: () = {
            type __Unknown = [(); #error];
            impl<#generics> #name<#arguments> { #(pub const #names: __Unknown = ::core::unreachable!();)* }
        };
    }
}

fn add_symbols(tokens: TokenStream, symbols: &mut BTreeSet<String>) {
    let mut is_quoted = false;
    for token in tokens {
        match &token {
            TokenTree::Group(group) => add_symbols(group.stream(), symbols),
            TokenTree::Ident(name) if is_quoted => _ = symbols.insert(name.unraw().to_string()),
            _ => {}
        }
        is_quoted = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
    }
}

/// The body of `__design`. Without generic parameters there is one design, which is built once.
fn design(program: &Program<'_>) -> TokenStream {
    let (statements, arguments) = graph::layout(program);
    let (runtime, levels) = (program.runtime, program.levels_call());
    let build = quote!({
        use #runtime::build as typed_ir;
        #statements
        #runtime::generated::design(#arguments) #levels
    });
    if !program.item.signature.generics.is_empty() {
        return build;
    }
    quote!({
        static DESIGN: #runtime::generated::Lazy<#runtime::Design> = #runtime::generated::Lazy::new(|| #build);
        DESIGN.clone()
    })
}

/// What a layout's struct gains once all that it names has been fetched.
pub fn layout_members(program: &Program<'_>, is_sound: bool) -> TokenStream {
    let Program { item, texts, runtime, .. } = program;
    let (generics, arguments) = (item.signature.declared(runtime), item.signature.arguments());
    let owner = scope::type_of(&item.name.to_token_stream(), ItemKind::Layout, &arguments);
    let never = never_runs();
    let (regions, design) = (regions(program), if is_sound { design(program) } else { quote!({ #never }) });
    let names = scope::names(&generics, &owner, texts.own_references(), texts, runtime);
    let arms = constants::of_layout(item, texts, runtime);
    let constants = (!arms.is_empty()).then(|| constants::provide(&generics, &owner, &arms, runtime));
    quote! {
        #[allow(dead_code, non_upper_case_globals, private_interfaces, clippy::approx_constant)]
        impl<#generics> #owner {
            #regions

            fn __design() -> #runtime::Design #design
        }

        #names
        #constants
    }
}
