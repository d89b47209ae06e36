//! `#[deny(extension)]`.

use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Code, Diagnostic};
use tungsten_syntax::extensions;
use tungsten_syntax::format::Language;
use tungsten_syntax::rust::ItemKind;

use crate::item::Item;
use crate::texts::{BODY, Texts};

/// The extensions in `item`, whose body is in `language`, and in all that it names, if it denies them.
pub fn extensions<'k>(
    item: &Item,
    language: Language,
    texts: &Texts,
    kernels: impl IntoIterator<Item = &'k Kernel>,
) -> Vec<Diagnostic> {
    if !item.attributes.levels.levels().denies(Code::Extension) {
        return Vec::new();
    }
    let files = texts.links.iter().map(|link| (link.to, !link.path.ends_with(".w")));
    let is_paint = |kind| matches!(kind, ItemKind::Layout | ItemKind::Defines);
    let items = texts.references.iter().map(|it| (it.to.body, is_paint(it.to.kind)));
    let mut units: Vec<_> =
        [(BODY, language == Language::Paint)].into_iter().chain(files).chain(items).collect();
    units.sort_unstable();
    units.dedup();
    let text =
        |(unit, is_paint)| (if is_paint { Language::Paint } else { Language::Tungsten }, texts.text(unit));

    let generics = item.signature.generics_in(texts.header());
    let generics = generics.iter().map(|it| extensions::extension("a generic parameter", &it.name.span));
    generics.chain(extensions::find(&Vec::from_iter(units.into_iter().map(text)), kernels)).collect()
}
