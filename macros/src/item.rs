//! The Rust around the two languages: `#[attributes] pub kernel name { ... }` and its kin.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, LitStr, Token, Visibility};

use crate::checks::Setting;
use crate::element;
use crate::levels::LevelAttributes;
use crate::signature::Signature;
use crate::tokens::Anchored;

syn::custom_keyword!(build);
syn::custom_keyword!(source);

/// Where an item's text is.
pub enum Body {
    /// `{ ... }`
    Inline(Group),
    /// `= "path";`
    File(LitStr),
    /// `= source "text";`
    String(LitStr),
    /// `= build expression;`, a kernel that the builder makes.
    Built(syn::Expr),
    /// The module that a struct with `#[derive(Element)]` stands for.
    Struct(Anchored),
}

/// A kernel, a module, a layout or a struct.
pub struct Item {
    /// Everything below, to parse again once the texts that it names have been fetched.
    pub tokens: TokenStream,
    /// What stands between the attributes and the text.
    pub header: TokenStream,
    pub attributes: Attributes,
    pub visibility: Visibility,
    pub keyword: Ident,
    pub name: Ident,
    pub signature: Signature,
    pub body: Body,
}

impl Item {
    /// Its name, without any `r#`.
    pub fn name(&self) -> String {
        self.name.unraw().to_string()
    }

    /// Its `#[cfg]` attributes if it has any, and the item without them.
    pub fn conditional(&self) -> Option<(TokenStream, TokenStream)> {
        let parts =
            |input: ParseStream| Ok((input.call(Attribute::parse_outer)?, input.parse::<TokenStream>()?));
        let (attributes, rest) = parts.parse2(self.tokens.clone()).ok()?;
        let (conditions, others): (Vec<_>, Vec<_>) =
            attributes.iter().partition(|one| one.path().is_ident("cfg"));
        (!conditions.is_empty()).then(|| (quote!(#(#conditions)*), quote!(#(#others)* #rest)))
    }

    /// Its first token after the attributes, which is where another attribute would go.
    pub fn start(&self) -> Span {
        self.header.clone().into_iter().next().map_or(self.name.span(), |first| first.span())
    }

    /// Where to show a message about text that is not made of tokens.
    pub fn span(&self) -> Span {
        match &self.body {
            Body::Inline(_) | Body::Built(_) | Body::Struct(_) => self.name.span(),
            Body::File(literal) | Body::String(literal) => literal.span(),
        }
    }
}

impl Parse for Item {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let tokens = input.fork().parse()?;
        let attributes = Attributes::new(input.call(Attribute::parse_outer)?);
        let mut header: Vec<TokenTree> = input.fork().parse::<TokenStream>()?.into_iter().collect();
        let whole = input.fork();
        let (visibility, keyword, name): (_, Ident, _) =
            (input.parse()?, input.call(Ident::parse_any)?, input.parse()?);
        let signature: Signature = input.parse()?;
        let body = if keyword == "struct" {
            input.parse::<Group>()?;
            Body::Struct(element::module(&whole.parse()?)?)
        } else {
            input.parse()?
        };
        match body {
            Body::Inline(_) | Body::Struct(_) => header.truncate(header.len() - 1),
            Body::String(_) => header.truncate(header.len() - 2),
            Body::File(_) | Body::Built(_) => {}
        }
        let header = header.into_iter().collect();
        let item = Self { tokens, header, attributes, visibility, keyword, name, signature, body };
        item.refuse_misplaced().map(|()| item)
    }
}

impl Item {
    /// Refuses the parts that only another kind of item has.
    fn refuse_misplaced(&self) -> syn::Result<()> {
        let (is_kernel, is_layout) = (self.keyword == "kernel", self.keyword == "layout");
        let (span, message) = match (self.signature.generics.first(), self.signature.parameters.first()) {
            (Some(generic), _) if !is_kernel && !is_layout => {
                (generic.name.span(), "only kernels and layouts have generic parameters")
            }
            (_, Some(parameter)) if !is_layout => (
                parameter.name.span(),
                "only a layout has a list of parameters; a kernel declares `xp param N;`",
            ),
            _ if matches!(self.body, Body::Built(_)) && !is_kernel => {
                (self.name.span(), "only a kernel can be `= build ...;`")
            }
            _ => return Ok(()),
        };
        Err(syn::Error::new(span, message))
    }
}

impl Parse for Body {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.peek(syn::token::Brace) {
            return Ok(Body::Inline(unwrapped(input.parse()?)));
        }
        if input.parse::<Option<Token![=]>>()?.is_none() {
            let message = "expected `{ ... }`, `= \"path\";`, `= source r\"...\";` or `= build ...;`";
            return Err(input.error(message));
        }
        let body = if input.parse::<Option<build>>()?.is_some() {
            Body::Built(input.parse()?)
        } else if input.parse::<Option<source>>()?.is_some() {
            Body::String(input.parse()?)
        } else {
            Body::File(input.parse()?)
        };
        input.parse::<Token![;]>()?;
        Ok(body)
    }
}

/// The group inside a `macro_rules!` fragment such as `$body:block`.
fn unwrapped(group: Group) -> Group {
    match group.stream().into_iter().next() {
        Some(TokenTree::Group(inner)) if group.delimiter() == Delimiter::None => unwrapped(inner),
        _ => group,
    }
}

/// Cuts a macro's input after each `{ ... }` and `;`, so that a mistake in one item spares the others.
pub fn split(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenStream> {
    let mut items = vec![TokenStream::new()];
    // The braces in `<const N: usize = { ... }>` and after `= build` belong to an expression.
    let (mut after_equals, mut is_built) = (false, false);
    for tree in tokens {
        let ends = match &tree {
            TokenTree::Group(group) => {
                unwrapped(group.clone()).delimiter() == Delimiter::Brace && !after_equals && !is_built
            }
            TokenTree::Punct(mark) => mark.as_char() == ';',
            _ => false,
        };
        is_built =
            !ends && (is_built || after_equals && matches!(&tree, TokenTree::Ident(word) if word == "build"));
        after_equals = matches!(&tree, TokenTree::Punct(mark) if mark.as_char() == '=');
        items.last_mut().expect("it starts with one").extend([tree]);
        items.extend(ends.then(TokenStream::new));
    }
    items.retain(|item| !item.is_empty());
    items
}

/// An item's attributes, by what they do.
#[derive(Default)]
pub struct Attributes {
    pub levels: LevelAttributes,
    /// Each `#[check]`.
    pub checks: Vec<(Span, Vec<Setting>)>,
    /// `#[derive]`, which goes on a layout's struct, or on each struct of a kernel.
    pub derives: Vec<Attribute>,
    /// The rest, doc comments among them. They go on the Rust item.
    pub others: Vec<Attribute>,
    /// Mistakes, as `compile_error!`s.
    pub errors: TokenStream,
}

impl Attributes {
    fn new(attributes: Vec<Attribute>) -> Self {
        let mut sorted = Self::default();
        for attribute in attributes {
            if let Err(error) = sorted.add(attribute) {
                sorted.errors.extend(error.into_compile_error());
            }
        }
        sorted
    }

    fn add(&mut self, attribute: Attribute) -> syn::Result<()> {
        let Some(name) = attribute.path().get_ident().cloned() else {
            self.others.push(attribute);
            return Ok(());
        };
        match name.to_string().as_str() {
            "check" => {
                let settings =
                    attribute.parse_args_with(Punctuated::<Setting, Token![,]>::parse_terminated)?;
                self.checks.push((name.span(), settings.into_iter().collect()));
            }
            "allow" | "deny" => attribute.parse_nested_meta(|entry| {
                if entry.path.is_ident("reason") {
                    return entry.value()?.parse::<LitStr>().map(drop);
                }
                let code =
                    entry.path.to_token_stream().to_string().parse().map_err(|why| entry.error(why))?;
                self.levels.0.push((code, name == "deny"));
                Ok(())
            })?,
            "derive" => self.derives.push(attribute),
            _ => self.others.push(attribute),
        }
        Ok(())
    }

    /// The attributes of the Rust item, with `summary` as its doc comment if it has none.
    pub fn documented(&self, summary: &str) -> TokenStream {
        let others = &self.others;
        let summary =
            (!others.iter().any(|other| other.path().is_ident("doc"))).then_some(summary).into_iter();
        quote!(#(#[doc = #summary])* #(#others)*)
    }
}
