//! The Rust types of a kernel's variables, structs and unions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::Attribute;
use tungsten_ir::kernel::{Expr, ExprKind, Kernel, Name, RecordId, Scalar, Type, Var};
use tungsten_ir::{Id, Span, Table};
use tungsten_syntax::rust::ItemKind;
use tungsten_syntax::tungsten::Instance;

use super::{rust_scalar, scope, shown_at};
use crate::names::Scope;
use crate::signature::{Signature, Types};
use crate::texts::{Reference, Texts};

/// The longest array that Rust gives a `Default`.
const MAX_ARRAY: i64 = 32;

/// What a kernel's module holds besides its records, and what their code refers to.
const TAKEN: &[&str] =
    &["Bindings", "Symbols", "Option", "Vec", "From", "bool", "u8", "i16", "u16", "u32", "u64", "f32", "f64"];

/// A type that a generated struct is generic over.
///
/// An imported struct is one too, so that `Debug` and the like are derived only if the user's struct has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Parameter {
    /// The generic parameter at this position of the kernel.
    Type(usize),
    Imported(RecordId),
}

pub struct Records<'a> {
    /// The first instance. The others differ only in `generic_of`.
    kernel: &'a Kernel,
    pub signature: &'a Signature,
    pub runtime: &'a TokenTree,
    /// A record that only lends its members to another, or that is imported, has no name.
    names: Table<RecordId, Option<Ident>>,
    /// The Rust structs, each with the imports that lead to it.
    imported: BTreeMap<RecordId, Vec<&'a Reference>>,
    /// The type parameter that each variable or member is made of, by where it is declared.
    generic_of: HashMap<Span, usize>,
    parameters: Table<RecordId, BTreeSet<Parameter>>,
    /// Where rustc shows the structs, and the derives that the user has added there.
    pub span: proc_macro2::Span,
    derives: &'a [Attribute],
}

/// A member of a Rust struct that stands for a record.
pub struct Member {
    /// Its name in the kernel.
    pub name: String,
    pub field: Ident,
    pub ty: TokenStream,
    /// Whether it shares its memory with others, and so is an `Option`.
    pub overlaps: bool,
}

/// Finds the declarations that depend on a type parameter: those whose scalars have its type in every
/// instance.
fn generic_declarations(instances: &[(Types, Instance)]) -> HashMap<Span, usize> {
    let mut found = HashMap::new();
    for position in 0..instances[0].0.len() {
        let mut matches: HashMap<&Span, bool> = HashMap::new();
        for (types, instance) in instances {
            for (name, ty) in instance.kernel.typed_names() {
                *matches.entry(&name.span).or_insert(true) &=
                    types[position].map(Type::Scalar).as_ref() == Some(ty.innermost());
            }
        }
        found.extend(
            matches.into_iter().filter(|&(_, always)| always).map(|(span, _)| (span.clone(), position)),
        );
    }
    found
}

/// The records that are Rust structs. One that only another Rust struct holds may be private, and is left out.
fn imported_structs<'a>(kernel: &Kernel, texts: &'a Texts) -> BTreeMap<RecordId, Vec<&'a Reference>> {
    let routes =
        kernel.records.iter().filter_map(|(id, it)| Some((id, texts.route(&it.name.as_ref()?.span.source)?)));
    let is_struct = |reference: &&Reference| reference.to.kind == ItemKind::Struct;
    routes
        .filter(|(_, route)| route.iter().position(is_struct).is_some_and(|at| at + 1 == route.len()))
        .collect()
}

impl<'a> Records<'a> {
    /// A record without a tag is named after the first variable or member of its type.
    pub fn new(
        instances: &'a [(Types, Instance)],
        signature: &'a Signature,
        texts: Option<&'a Texts>,
        span: proc_macro2::Span,
        derives: &'a [Attribute],
        runtime: &'a TokenTree,
    ) -> Self {
        let kernel = &instances[0].1.kernel;
        let imported = texts.map(|texts| imported_structs(kernel, texts)).unwrap_or_default();
        let mut scope = Scope::without(TAKEN);
        let tags = kernel.records.values().map(|record| Some(scope.claim(&record.name.as_ref()?.text)));
        let mut names: Table<RecordId, _> = tags.collect();
        for (name, ty) in kernel.typed_names() {
            if let &Type::Record(record) = ty.innermost() {
                names[record].get_or_insert_with(|| scope.claim(&name.text));
            }
        }
        imported.keys().for_each(|&record| names[record] = None);
        let (generic_of, parameters) = (generic_declarations(instances), Table::default());
        let mut records =
            Self { kernel, signature, runtime, names, imported, generic_of, parameters, span, derives };
        // A field can only name a record with a lower ID, so one pass in order sees each record after its
        // parts.
        for (id, record) in kernel.records.iter() {
            let fields = record.fields.iter().flat_map(|it| records.parameters_of(it.name.as_ref(), &it.ty));
            let is_imported = records.imported.contains_key(&id);
            let parameters = if is_imported { [Parameter::Imported(id)].into() } else { fields.collect() };
            records.parameters.push(parameters);
        }
        records
    }

    fn parameters_of(&self, name: Option<&Name>, ty: &Type) -> Vec<Parameter> {
        match *ty.innermost() {
            Type::Record(record) => self.parameters[record].iter().copied().collect(),
            _ => Vec::from_iter(
                name.and_then(|name| self.generic_of.get(&name.span)).map(|&at| Parameter::Type(at)),
            ),
        }
    }

    /// The kernel's type parameters that `vars` are made of.
    pub fn type_parameters(&self, vars: impl Iterator<Item = &'a Var>) -> Vec<TokenStream> {
        let all: BTreeSet<Parameter> =
            vars.flat_map(|var| self.parameters_of(Some(&var.name), &var.ty)).collect();
        all.into_iter().filter(|it| matches!(it, Parameter::Type(_))).map(|it| self.formal(it)).collect()
    }

    /// The kernel's own imports that its `Symbols` and its structs reach a Rust struct through.
    pub fn imports_used(&self) -> Vec<&'a str> {
        let globals = super::kernel::symbols(self.kernel).into_iter();
        let globals = globals.flat_map(|(_, var)| self.parameters_of(Some(&var.name), &var.ty));
        let structs = self.names.iter().filter(|(_, name)| name.is_some());
        let all = globals.chain(structs.flat_map(|(record, _)| self.parameters[record].iter().copied()));
        let first = |parameter| match parameter {
            Parameter::Imported(record) => Some(self.imported[&record][0].name.as_str()),
            Parameter::Type(_) => None,
        };
        all.filter_map(first).collect()
    }

    /// What a generated struct calls `parameter`.
    fn formal(&self, parameter: Parameter) -> TokenStream {
        let name = match parameter {
            Parameter::Type(position) => self.signature.generics[position].name.clone(),
            Parameter::Imported(record) => format_ident!("Imported{}", record.index()),
        };
        quote!(#name)
    }

    /// What the rest of the kernel's module calls it.
    fn actual(&self, parameter: Parameter) -> TokenStream {
        let Parameter::Imported(record) = parameter else { return self.formal(parameter) };
        let step = |owner, import: &&Reference| scope::named_by(&owner, &import.name, &[], self.runtime);
        self.imported[&record].iter().fold(quote!(__Imports), step)
    }

    /// The `Symbol` type of a global.
    pub fn symbol(&self, var: &Var) -> TokenStream {
        let dimensions = match var.ty.dimensions().count() + 2 {
            fixed @ ..=6 => format_ident!("Ix{fixed}"),
            _ => format_ident!("IxDyn"),
        };
        let (runtime, element) = (self.runtime, self.rust_type(&var.name, var.ty.innermost(), Self::actual));
        quote!(#runtime::Symbol<#element, #runtime::ndarray::#dimensions>)
    }

    /// The type of the declaration of `name`, with each parameter as `spell` gives it.
    fn rust_type(&self, name: &Name, ty: &Type, spell: fn(&Self, Parameter) -> TokenStream) -> TokenStream {
        let parameters =
            self.parameters_of(Some(name), ty).into_iter().map(|parameter| spell(self, parameter));
        let scalar = |ty: Scalar| parameters.clone().next().unwrap_or_else(|| rust_scalar(ty, self.runtime));
        match ty {
            Type::Scalar(ty) => scalar(*ty),
            Type::Record(record) => match &self.names[*record] {
                Some(record) => quote!(#record<#(#parameters),*>),
                None => parameters.collect(),
            },
            Type::Array(array) => match (self.rust_type(name, &array.element, spell), &array.len) {
                (element, &Some(Expr { kind: ExprKind::Int(len @ 0..=MAX_ARRAY), .. })) => {
                    let len = Literal::i64_unsuffixed(len);
                    quote!([#element; #len])
                }
                (element, _) => quote!(Vec<#element>),
            },
        }
    }

    /// A record's members, with those that its anonymous members lend it.
    fn members(&self, record: RecordId, in_union: bool, scope: &mut Scope, out: &mut Vec<Member>) {
        let record = &self.kernel.records[record];
        let overlaps = in_union || record.is_union;
        for field in &record.fields {
            match (&field.name, &field.ty) {
                (Some(name), ty) => {
                    let (field, ty) = (scope.claim(&name.text), self.rust_type(name, ty, Self::formal));
                    out.push(Member { name: name.text.clone(), field, ty, overlaps });
                }
                (None, Type::Record(inner)) => self.members(*inner, overlaps, scope, out),
                (None, _) => {}
            }
        }
    }

    /// A struct for each record.
    pub fn definitions(&self) -> TokenStream {
        self.names.iter().filter_map(|(record, name)| Some(self.definition(record, name.as_ref()?))).collect()
    }

    fn definition(&self, record: RecordId, name: &Ident) -> TokenStream {
        let (runtime, mut members) = (self.runtime, Vec::new());
        self.members(record, false, &mut Scope::without(&[]), &mut members);
        let fields = members.iter().map(|Member { name, field, ty, overlaps }| {
            let (doc, ty) =
                (format!("The member `{name}`."), if *overlaps { quote!(Option<#ty>) } else { ty.clone() });
            quote!(#[doc = #doc] pub #field: #ty,)
        });
        let doc = match members.iter().any(|member| member.overlaps) {
            false => "A struct of the kernel.",
            true => {
                "A record of the kernel whose `Option` members overlap. Reading sets them all; to write, set one."
            }
        };
        let parameters = &self.parameters[record];
        let formals: Vec<_> = parameters.iter().map(|&parameter| self.formal(parameter)).collect();
        let defaults = parameters.iter().map(|&parameter| {
            let actual = self.actual(parameter);
            matches!(parameter, Parameter::Imported(_)).then(|| quote!(= #actual))
        });
        let generics = quote!(#(#formals: #runtime::Element),*);
        let element = element_impl(&generics, &quote!(#name<#(#formals),*>), &members, runtime);
        let declared = shown_at(quote!(pub struct #name<#(#formals #defaults),*> { #(#fields)* }), self.span);
        let derives = self.derives;
        quote! {
            #[doc = #doc]
            #[derive(Clone, Debug, Default, PartialEq)]
            #(#derives)*
            #declared

            #element
        }
    }
}

/// The impl of `Element` for the struct `ty`, which finds each member in a record by name.
pub fn element_impl(
    generics: &TokenStream,
    ty: &TokenStream,
    members: &[Member],
    runtime: &TokenTree,
) -> TokenStream {
    let (element, generated) = (quote!(#runtime::element), quote!(#runtime::generated));
    let [mut fits, mut decode, mut encode, mut verify] = [(); 4].map(|()| TokenStream::new());
    for Member { name, field, ty, overlaps } in members {
        let value = quote!(#element::get(shape, bytes, #name));
        fits.extend(quote!(&& #element::has::<#ty>(shape, #name)));
        if *overlaps {
            decode.extend(quote!(#field: Some(#value),));
            encode.extend(quote!(#generated::put_member(self.#field.as_ref(), shape, bytes, #name)?;));
            verify.extend(quote!(#generated::still_holds(self.#field.as_ref(), shape, bytes, #name)?;));
        } else {
            decode.extend(quote!(#field: #value,));
            encode.extend(quote!(#element::put(&self.#field, shape, bytes, #name)?;));
        }
    }
    quote! {
        impl<#generics> #element::Element for #ty {
            fn fits(shape: &#element::Shape) -> bool {
                ::core::matches!(shape, #element::Shape::Record { .. }) #fits
            }

            fn decode(shape: &#element::Shape, bytes: &[u8]) -> Self {
                Self { #decode }
            }

            fn encode(&self, shape: &#element::Shape, bytes: &mut [u8]) -> ::core::result::Result<(), #element::Misfit> {
                bytes.fill(0);
                #encode
                #verify
                ::core::result::Result::Ok(())
            }
        }
    }
}
