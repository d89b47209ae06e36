//! The Rust types of a kernel's variables, structs and unions.

use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{format_ident, quote};
use tungsten_ir::Table;
use tungsten_ir::kernel::{Expr, ExprKind, Kernel, RecordId, Scalar, Type};

use crate::names::Scope;

/// The longest array that Rust gives a `Default`.
const MAX_ARRAY: i64 = 32;

/// What a kernel's module holds besides its records, and what their code refers to.
const TAKEN: &[&str] =
    &["Bindings", "Symbols", "Option", "Vec", "From", "bool", "u8", "i16", "u16", "u32", "u64", "f32", "f64"];

pub struct Records<'a> {
    kernel: &'a Kernel,
    runtime: &'a TokenTree,
    /// A record that only lends its members to another has no name.
    names: Table<RecordId, Option<Ident>>,
}

/// A member, or one lent by an anonymous member.
struct Member<'a> {
    name: &'a str,
    ty: &'a Type,
    overlaps: bool,
}

fn innermost(mut ty: &Type) -> (&Type, usize) {
    let mut dimensions = 0;
    while let Type::Array(array) = ty {
        (ty, dimensions) = (&array.element, dimensions + 1);
    }
    (ty, dimensions)
}

impl<'a> Records<'a> {
    /// A record without a tag is named after the first variable or member of its type.
    pub fn new(kernel: &'a Kernel, runtime: &'a TokenTree) -> Self {
        let mut scope = Scope::without(TAKEN);
        let tags = kernel.records.values().map(|record| Some(scope.claim(&record.name.as_ref()?.text)));
        let mut names: Table<RecordId, _> = tags.collect();
        let members = kernel.records.values().flat_map(|record| &record.fields);
        let members = members.filter_map(|field| Some((field.name.as_ref()?, &field.ty)));
        for (name, ty) in kernel.vars.values().map(|var| (&var.name, &var.ty)).chain(members) {
            if let (&Type::Record(record), _) = innermost(ty) {
                names[record].get_or_insert_with(|| scope.claim(&name.text));
            }
        }
        Self { kernel, runtime, names }
    }

    /// The `Symbol` type of a global.
    pub fn symbol(&self, ty: &Type) -> TokenStream {
        let (runtime, (element, dimensions)) = (self.runtime, innermost(ty));
        let dimensions = match dimensions + 2 {
            fixed @ ..=6 => format_ident!("Ix{fixed}"),
            _ => format_ident!("IxDyn"),
        };
        let element = self.rust_type(element);
        quote!(#runtime::Symbol<#element, #runtime::ndarray::#dimensions>)
    }

    fn rust_type(&self, ty: &Type) -> TokenStream {
        let runtime = self.runtime;
        match ty {
            Type::Scalar(Scalar::Xp) => quote!(i16),
            Type::Scalar(Scalar::U16 | Scalar::Bits(..=16)) => quote!(u16),
            Type::Scalar(Scalar::U32 | Scalar::Wv | Scalar::Bits(_)) => quote!(u32),
            Type::Scalar(Scalar::U64) => quote!(u64),
            Type::Scalar(Scalar::Hp) => quote!(#runtime::f16),
            Type::Scalar(Scalar::Sp) => quote!(f32),
            Type::Record(record) => {
                let name = &self.names[*record];
                quote!(#name)
            }
            Type::Array(array) => match (self.rust_type(&array.element), &array.len) {
                (element, &Some(Expr { kind: ExprKind::Int(len @ 0..=MAX_ARRAY), .. })) => {
                    let len = Literal::i64_unsuffixed(len);
                    quote!([#element; #len])
                }
                (element, _) => quote!(Vec<#element>),
            },
        }
    }

    fn members(&self, record: RecordId, in_union: bool) -> Vec<Member<'a>> {
        let record = &self.kernel.records[record];
        let overlaps = in_union || record.is_union;
        let members = record.fields.iter().flat_map(|field| match (&field.name, &field.ty) {
            (Some(name), ty) => vec![Member { name: &name.text, ty, overlaps }],
            (None, Type::Record(inner)) => self.members(*inner, overlaps),
            (None, _) => Vec::new(),
        });
        members.collect()
    }

    /// A struct for each record.
    pub fn definitions(&self) -> TokenStream {
        self.names.iter().filter_map(|(record, name)| Some(self.definition(record, name.as_ref()?))).collect()
    }

    fn definition(&self, record: RecordId, name: &Ident) -> TokenStream {
        let runtime = self.runtime;
        let (element, generated) = (quote!(#runtime::element), quote!(#runtime::generated));
        let mut scope = Scope::without(&[]);
        let [mut fields, mut fits, mut decode, mut encode, mut verify] = [(); 5].map(|()| TokenStream::new());
        for Member { name, ty, overlaps } in self.members(record, false) {
            let (field, ty, doc) = (scope.claim(name), self.rust_type(ty), format!("The member `{name}`."));
            let value = quote!(#element::get(shape, bytes, #name));
            fits.extend(quote!(&& #element::has::<#ty>(shape, #name)));
            if overlaps {
                fields.extend(quote!(#[doc = #doc] pub #field: Option<#ty>,));
                decode.extend(quote!(#field: Some(#value),));
                encode.extend(quote!(#generated::put_member(self.#field.as_ref(), shape, bytes, #name)?;));
                verify.extend(quote!(#generated::still_holds(self.#field.as_ref(), shape, bytes, #name)?;));
            } else {
                fields.extend(quote!(#[doc = #doc] pub #field: #ty,));
                decode.extend(quote!(#field: #value,));
                encode.extend(quote!(#element::put(&self.#field, shape, bytes, #name)?;));
            }
        }
        let doc = if verify.is_empty() {
            "A struct of the kernel."
        } else {
            "A record of the kernel whose `Option` members overlap. Reading sets them all; to write, set one."
        };
        quote! {
            #[doc = #doc]
            #[derive(Clone, Debug, Default, PartialEq)]
            pub struct #name { #fields }

            impl #element::Element for #name {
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
                    Ok(())
                }
            }
        }
    }
}
