//! `#[allow]` and `#[deny]`, for the check at compile time and for the `Design`.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use tungsten_check::Levels;
use tungsten_ir::{Code, Source};
use tungsten_syntax::Text;

use crate::emit;
use crate::layout::Program;

/// The attributes of one item, in order: `true` denies.
#[derive(Clone, Default)]
pub struct LevelAttributes(pub Vec<(Code, bool)>);

impl LevelAttributes {
    pub fn levels(&self) -> Levels {
        let set =
            |levels: Levels, &(code, denies)| if denies { levels.deny(code) } else { levels.allow(code) };
        self.0.iter().fold(Levels::default(), set)
    }

    /// The expression that gives [`levels`](Self::levels).
    fn expression(&self, runtime: &TokenTree) -> TokenStream {
        let calls = self.0.iter().map(|&(code, denies)| {
            let (method, code) = (if denies { quote!(deny) } else { quote!(allow) }, emit::variant(code));
            quote!(.#method(#runtime::Code::#code))
        });
        quote!(#runtime::Levels::default() #(#calls)*)
    }
}

impl Program<'_> {
    /// The text and the attributes of each placed kernel that has any.
    fn kernel_levels(&self) -> impl Iterator<Item = (&Text, &LevelAttributes)> {
        let references = self.composition.kernels.iter().filter_map(|placed| placed.reference);
        let each = references.map(|id| &self.composition.references[id]);
        each.filter_map(|it| Some((&it.item.text, &self.texts.declaration(&it.name)?.levels)))
            .filter(|(_, attributes)| !attributes.0.is_empty())
    }

    /// The layout's levels, and each kernel's for the warnings in its own text.
    pub fn levels(&self) -> Levels {
        let own = self.item.attributes.levels.levels();
        self.kernel_levels().fold(own, |levels, (text, inner)| levels.within(&text.source, &inner.levels()))
    }

    /// The call that hands [`levels`](Self::levels) to a `Design`.
    pub fn levels_call(&self) -> Option<TokenStream> {
        let runtime = self.runtime;
        let kernels = self.kernel_levels().map(|(text, inner)| {
            let (Source { name, first_line, text, .. }, inner) = (&*text.source, inner.expression(runtime));
            quote!(.within(&#runtime::generated::source(&(#name, #first_line, #text)), &#inner))
        });
        let (own, kernels) = (&self.item.attributes.levels, TokenStream::from_iter(kernels));
        let levels = own.expression(runtime);
        (!own.0.is_empty() || !kernels.is_empty()).then(|| quote!(.levels(#levels #kernels)))
    }
}
