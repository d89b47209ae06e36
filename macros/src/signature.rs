//! What follows an item's name: `<T: Float, const N: usize>` and, for a layout, `(SIDE: usize = 4)`.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Token};
use tungsten_ir::kernel::{Name, Scalar};
use tungsten_ir::layout::{Number, NumberType};
use tungsten_syntax::rust::{self, DefaultValue, GenericArgument, TypeBound};

use crate::emit;
use crate::literals::{evaluate, looks_float};
use crate::tokens::Anchored;

/// The most combinations of types for one item. Each is checked and emitted.
const MAX_INSTANCES: usize = 36;

const INTEGERS: [&str; 10] = ["usize", "isize", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];

/// A type for each type parameter, and nothing for each const generic.
pub type Types = Vec<Option<Scalar>>;

#[derive(Clone, Default)]
pub struct Signature {
    /// All of it, to parse again in another macro call.
    pub tokens: TokenStream,
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
}

/// `T: Float = f32`, or `const N: usize = 4`.
#[derive(Clone)]
pub struct Generic {
    pub name: Ident,
    /// None for a const generic.
    pub bound: Option<TypeBound>,
    /// The default, if the macro can read it.
    pub default: Option<GenericArgument>,
    /// A const generic's default, as written.
    expression: Option<Expr>,
}

/// `N = 512`, `DT: f64 = STEP`, or `N` alone.
#[derive(Clone)]
pub struct Parameter {
    pub attributes: Vec<syn::Attribute>,
    pub name: Ident,
    pub rust_type: Ident,
    pub default: Option<Expr>,
}

impl Parse for Signature {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let written: syn::Generics = input.parse()?;
        let generics = written.params.iter().map(Generic::new).collect::<syn::Result<_>>()?;
        let mut signature = Self { tokens: written.to_token_stream(), generics, parameters: Vec::new() };
        if input.peek(syn::token::Paren) {
            let list: proc_macro2::Group = input.parse()?;
            let parse = Punctuated::<Parameter, Token![,]>::parse_terminated;
            signature.parameters.extend(syn::parse::Parser::parse2(parse, list.stream())?);
            list.to_tokens(&mut signature.tokens);
        }
        let generics = signature.generics.iter().map(|it| &it.name);
        let (mut names, mut seen) =
            (generics.chain(signature.parameters.iter().map(|it| &it.name)), HashSet::new());
        if let Some(name) = names.find(|name| !seen.insert(name.to_string())) {
            return Err(Error::new(name.span(), format!("`{name}` is declared twice")));
        }
        let counts = signature.generics.iter().filter_map(|generic| Some(generic.bound?.types().len()));
        if counts.fold(1, usize::saturating_mul) > MAX_INSTANCES {
            let message = format!("these bounds allow more than {MAX_INSTANCES} combinations of types");
            return Err(Error::new_spanned(written, message));
        }
        Ok(signature)
    }
}

impl Generic {
    fn new(written: &syn::GenericParam) -> syn::Result<Self> {
        match written {
            syn::GenericParam::Type(param) => Self::of_type(param),
            syn::GenericParam::Const(param) if last_word(&param.ty) == "usize" => {
                let expression = param.default.as_ref().map(|(_, default)| default.clone());
                let default = match expression.as_ref().and_then(evaluate) {
                    Some(Number::Int(value @ 0..)) => Some(GenericArgument::Const(value as u64)),
                    _ => None,
                };
                Ok(Self { name: param.ident.clone(), bound: None, default, expression })
            }
            syn::GenericParam::Const(param) => {
                Err(Error::new_spanned(&param.ty, "a const generic is a `usize`"))
            }
            other => Err(Error::new_spanned(other, "expected `T: Float` or `const N: usize`")),
        }
    }

    fn of_type(param: &syn::TypeParam) -> syn::Result<Self> {
        let bound = match (param.bounds.len(), last_word(&param.bounds).as_str()) {
            (0, _) | (1, "Scalar") => TypeBound::Scalar,
            (1, "Float") => TypeBound::Float,
            (1, "Integer") => TypeBound::Integer,
            _ => {
                let message = "a type parameter's bound is `Float`, `Integer` or `Scalar`";
                return Err(Error::new_spanned(&param.bounds, message));
            }
        };
        if rust::scalar(&param.ident.to_string()).is_some() {
            return Err(Error::new(param.ident.span(), format!("`{}` is already a type", param.ident)));
        }
        let default = param.default.as_ref().map(|(_, ty)| within(bound, ty)).transpose()?;
        let default = default.map(GenericArgument::Type);
        Ok(Self { name: param.ident.clone(), bound: Some(bound), default, expression: None })
    }

    pub fn name(&self) -> String {
        self.name.unraw().to_string()
    }

    /// Its declaration under the name `name`, without a default.
    pub fn declared_as(&self, name: &Ident, runtime: &TokenTree) -> TokenStream {
        match self.bound.map(emit::variant) {
            Some(bound) => quote!(#name: #runtime::#bound),
            None => quote!(const #name: usize),
        }
    }
}

/// The type that `written` names, in Rust or in Tungsten, which must be one of `bound`.
pub fn within(bound: TypeBound, written: impl ToTokens) -> syn::Result<Scalar> {
    let ty = rust::scalar(&last_word(&written)).filter(|ty| bound.types().contains(ty));
    ty.ok_or_else(|| Error::new_spanned(written, format!("expected a type that is `{bound:?}`")))
}

/// The end of a path.
pub fn last_word(path: impl ToTokens) -> String {
    match path.into_token_stream().into_iter().last() {
        Some(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::None => {
            last_word(group.stream())
        }
        last => last.map(|last| last.to_string()).unwrap_or_default(),
    }
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, name): (_, Ident) = (input.call(syn::Attribute::parse_outer)?, input.parse()?);
        let declared = input.parse::<Option<Token![:]>>()?.map(|_| input.parse::<Ident>()).transpose()?;
        let default = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        let rust_type = match declared {
            Some(ty) if INTEGERS.iter().chain(&["f32", "f64"]).any(|known| ty == known) => ty,
            Some(ty) => {
                let message = "a layout's parameter is an integer or a float, such as `usize` or `f64`";
                return Err(Error::new(ty.span(), message));
            }
            None => {
                Ident::new(if default.as_ref().is_some_and(looks_float) { "f64" } else { "i64" }, name.span())
            }
        };
        Ok(Self { attributes, name, rust_type, default })
    }
}

impl Parameter {
    pub fn name(&self) -> String {
        self.name.unraw().to_string()
    }

    pub fn ty(&self) -> NumberType {
        if INTEGERS.iter().any(|known| self.rust_type == known) { NumberType::Int } else { NumberType::Float }
    }

    pub fn default_value(&self) -> DefaultValue {
        let value = |default| evaluate(default).map_or(DefaultValue::Rust, DefaultValue::Known);
        self.default.as_ref().map_or(DefaultValue::Required, value)
    }
}

impl Signature {
    /// Every combination of types that the bounds allow. An item without type parameters has one.
    pub fn instances(&self) -> Vec<Types> {
        self.generics.iter().fold(vec![Types::new()], |earlier, generic| {
            let choices =
                generic.bound.map_or(vec![None], |bound| bound.types().iter().copied().map(Some).collect());
            let extend =
                |types: &Types| Vec::from_iter(choices.iter().map(|&ty| [types.as_slice(), &[ty]].concat()));
            earlier.iter().flat_map(extend).collect()
        })
    }

    /// `T: Float, const N: usize,`
    pub fn declared(&self, runtime: &TokenTree) -> TokenStream {
        let each = self.generics.iter().map(|generic| generic.declared_as(&generic.name, runtime));
        quote!(#(#each,)*)
    }

    /// The same with the defaults, as a struct declares them.
    pub fn declared_with_defaults(&self, runtime: &TokenTree) -> TokenStream {
        let each = self.generics.iter().map(|generic| {
            let default = match generic.default {
                Some(GenericArgument::Type(ty)) => Some(emit::rust_scalar(ty, runtime)),
                _ => generic.expression.as_ref().map(ToTokens::to_token_stream),
            };
            let (declared, default) = (generic.declared_as(&generic.name, runtime), default.into_iter());
            quote!(#declared #(= #default)*)
        });
        quote!(#(#each,)*)
    }

    /// `T, N,`
    pub fn arguments(&self) -> TokenStream {
        let names = self.generics.iter().map(|generic| &generic.name);
        quote!(#(#names,)*)
    }

    /// The names of the type parameters.
    pub fn types(&self) -> impl Iterator<Item = &Ident> {
        self.generics.iter().filter(|generic| generic.bound.is_some()).map(|generic| &generic.name)
    }

    /// The generic parameters for the front ends, with their places in the item's `header`.
    pub fn generics_in(&self, header: &Anchored) -> Vec<rust::Generic> {
        let generic = |it: &Generic| rust::Generic {
            name: named(it.name(), header),
            bound: it.bound,
            default: it.default,
        };
        self.generics.iter().map(generic).collect()
    }

    /// The same for the other parameters.
    pub fn parameters_in(&self, header: &Anchored) -> Vec<rust::Parameter> {
        let parameter = |it: &Parameter| rust::Parameter {
            name: named(it.name(), header),
            ty: it.ty(),
            default: it.default_value(),
        };
        self.parameters.iter().map(parameter).collect()
    }
}

fn named(text: String, header: &Anchored) -> Name {
    Name { span: header.find(&text), text }
}
