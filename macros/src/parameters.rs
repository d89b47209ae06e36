//! A layout's parameters, and the values that it is checked at.

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{BinOp, Error, Expr, Lit, Token, UnOp};
use tungsten_ir::layout::{Number, NumberType, Parameters};

use crate::item::Item;

/// `N = 512`, `DT: f64 = STEP`, or `N` alone.
pub struct Parameter {
    pub attributes: Vec<syn::Attribute>,
    pub name: Ident,
    pub ty: NumberType,
    pub default: Option<Expr>,
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, name) = (input.call(syn::Attribute::parse_outer)?, input.parse()?);
        let declared = input.parse::<Option<Token![:]>>()?.map(|_| input.parse::<Ident>()).transpose()?;
        let default = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        let ty = match declared {
            Some(ty) if ty == "i64" => NumberType::Int,
            Some(ty) if ty == "f64" => NumberType::Float,
            Some(ty) => return Err(Error::new(ty.span(), "a layout's parameter is an `i64` or an `f64`")),
            None if default.as_ref().is_some_and(looks_float) => NumberType::Float,
            None => NumberType::Int,
        };
        Ok(Self { attributes, name, ty, default })
    }
}

impl Parameter {
    pub fn name(&self) -> String {
        self.name.unraw().to_string()
    }
}

/// `N = 3`, in a `#[check]`.
pub struct Setting {
    name: Ident,
    value: Expr,
}

impl Parse for Setting {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Self { name, value: input.parse()? })
    }
}

/// The values to check a layout at: those of each `#[check]`, or else its defaults if they are all known.
pub fn to_check(item: &Item) -> Vec<syn::Result<Parameters>> {
    if item.attributes.checks.is_empty() {
        return values(item, &[], item.span()).into_iter().map(Ok).collect();
    }
    item.attributes.checks.iter().map(|(span, settings)| values(item, settings, *span)).collect()
}

fn values(item: &Item, settings: &[Setting], span: Span) -> syn::Result<Parameters> {
    let known = |parameter: &Parameter| Some((parameter.name(), evaluate(parameter.default.as_ref()?)?));
    let mut values: Parameters = item.parameters.iter().filter_map(known).collect();
    for Setting { name, value } in settings {
        let Some(parameter) = item.parameters.iter().find(|parameter| parameter.name == *name) else {
            return Err(Error::new(name.span(), format!("`{}` has no parameter `{name}`", item.name())));
        };
        let number = match (evaluate(value), parameter.ty) {
            (Some(number), NumberType::Float) => Number::Float(number.to_f64()),
            (Some(number @ Number::Int(_)), NumberType::Int) => number,
            (Some(_), NumberType::Int) => {
                return Err(Error::new_spanned(value, format!("`{name}` is an integer")));
            }
            (None, _) => {
                return Err(Error::new_spanned(value, "expected a number; a macro cannot read a constant"));
            }
        };
        values.insert(parameter.name(), number);
    }
    match item.parameters.iter().map(Parameter::name).find(|name| !values.contains_key(name)) {
        Some(name) => {
            Err(Error::new(span, format!("give `{name}` a value here: its default is not a literal")))
        }
        None => Ok(values),
    }
}

fn looks_float(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Float(_)),
        Expr::Group(group) => looks_float(&group.expr),
        Expr::Paren(paren) => looks_float(&paren.expr),
        Expr::Unary(unary) => looks_float(&unary.expr),
        Expr::Binary(binary) => looks_float(&binary.left) || looks_float(&binary.right),
        Expr::Cast(cast) => matches!(&*cast.ty, syn::Type::Path(ty) if ty.path.is_ident("f64")),
        _ => false,
    }
}

/// The value of arithmetic on literals, as Rust computes it.
fn evaluate(expr: &Expr) -> Option<Number> {
    Some(match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(int) => Number::Int(int.base10_parse().ok()?),
            Lit::Float(float) => Number::Float(float.base10_parse().ok()?),
            _ => return None,
        },
        Expr::Group(group) => evaluate(&group.expr)?,
        Expr::Paren(paren) => evaluate(&paren.expr)?,
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => match evaluate(&unary.expr)? {
            Number::Int(value) => Number::Int(value.checked_neg()?),
            Number::Float(value) => Number::Float(-value),
        },
        Expr::Binary(binary) => match (evaluate(&binary.left)?, evaluate(&binary.right)?) {
            (Number::Int(left), Number::Int(right)) => Number::Int(match binary.op {
                BinOp::Add(_) => left.checked_add(right)?,
                BinOp::Sub(_) => left.checked_sub(right)?,
                BinOp::Mul(_) => left.checked_mul(right)?,
                BinOp::Div(_) => left.checked_div(right)?,
                BinOp::Rem(_) => left.checked_rem(right)?,
                BinOp::Shl(_) => left.checked_shl(right.try_into().ok()?)?,
                _ => return None,
            }),
            (Number::Float(left), Number::Float(right)) => Number::Float(match binary.op {
                BinOp::Add(_) => left + right,
                BinOp::Sub(_) => left - right,
                BinOp::Mul(_) => left * right,
                BinOp::Div(_) => left / right,
                _ => return None,
            }),
            _ => return None,
        },
        _ => return None,
    })
}
