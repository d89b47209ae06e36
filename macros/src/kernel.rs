//! `tungsten!`: kernels and modules, and the structs that are imported like modules.

use proc_macro2::TokenStream;
use quote::quote;
use tungsten_ir::kernel::Name;
use tungsten_ir::{Code, Diagnostic, Span, error_at};
use tungsten_syntax::format::Language;
use tungsten_syntax::rust::{ItemKind, Lookup};
use tungsten_syntax::tungsten::{self, Instance};
use tungsten_syntax::{Loader, Text};

use crate::item::Item;
use crate::relay::{self, Delivery};
use crate::report::{has_errors, is_repeat, report};
use crate::signature::Types;
use crate::texts::{Link, Texts};
use crate::{dialect, emit, names};

/// Expands an item, once the modules that it imports from Rust have arrived.
pub fn resume(delivery: Delivery) -> TokenStream {
    let Delivery { runtime, item, .. } = &delivery;
    let kind = match item.keyword.to_string().as_str() {
        "kernel" => ItemKind::Kernel,
        "module" => ItemKind::Module,
        _ => ItemKind::Struct,
    };
    let (mut texts, name, mut diagnostics) = delivery.texts();
    let imports = tungsten::imports(&texts.body());
    let pending: Vec<Name> =
        imports.iter().filter(|it| matches!(texts.item(it), Lookup::Pending)).cloned().collect();
    if !pending.is_empty() {
        return delivery.fetch(&pending, &texts, "resume_kernel");
    }
    diagnostics.extend(imports.iter().filter_map(|import| link(import, &mut texts)));
    let imports_are_sound = diagnostics.is_empty() && texts.references_are_sound();

    let (instances, mut found) = instances(item, &name, &mut texts);
    let body = texts.body();
    if !imports_are_sound {
        found.retain(|found| {
            found.code == Code::Syntax && found.labels.iter().all(|it| it.span.source == body.source)
        });
    } else if kind == ItemKind::Module {
        found.retain(tungsten::holds_for_any_importer);
        found.extend(untyped_constant(&instances[0].1, &texts).filter(|_| found.is_empty()));
    }
    diagnostics.extend(found);
    diagnostics.extend(dialect::extensions(item, Language::Tungsten, &texts, [&instances[0].1.kernel]));
    let is_nameable = !names::is_prelude_macro(&name.text);
    if !is_nameable && kind != ItemKind::Struct {
        let message = format!("a {} cannot share its name with Rust's `{name}!`", item.keyword);
        diagnostics.push(error_at(Code::Unsupported, &name.span, message).help("rename it"));
    }

    let diagnostics = item.attributes.levels.levels().grade_warnings(diagnostics);
    let is_sound = imports_are_sound && !has_errors(&diagnostics);
    let reports = report(&diagnostics, &texts, item);
    let items = emit::tungsten_item(item, kind, &instances, is_sound, &texts, runtime);
    let relay = is_nameable.then(|| relay::publish(item, kind, &texts, is_sound));
    let dependencies = texts.dependencies();
    quote!(#reports #items #relay #dependencies)
}

/// Lets the parser find the Rust item that `import` names, unless that is no module.
fn link(import: &Name, texts: &mut Texts) -> Option<Diagnostic> {
    let Lookup::Found(item) = texts.item(import) else { return None };
    let (from, to) = (texts.index_of(&import.span.source)?, texts.index_of(&item.text.source)?);
    texts.link(Link { from, path: import.text.replace('.', "/") + ".w", to });
    (!matches!(item.kind, ItemKind::Module | ItemKind::Struct)).then(|| {
        let (text, noun) = (&import.text, item.kind.noun());
        let message =
            format!("`{text}` is {noun}, and only a module of `tungsten!` or a struct can be imported");
        error_at(Code::Type, &import.span, message)
    })
}

/// Checks the text once for each combination of types that its bounds allow.
fn instances(item: &Item, name: &Name, texts: &mut Texts) -> (Vec<(Types, Instance)>, Vec<Diagnostic>) {
    let (text, generics): (Text, _) = (texts.body(), item.signature.generics_in(texts.header()));
    let (mut instances, mut each) = (Vec::new(), Vec::new());
    for types in item.signature.instances() {
        let (instance, found) = tungsten::instance(name.clone(), &text, texts, &generics, &types);
        instances.push((types, instance));
        each.push(found);
    }
    let mut all: Vec<Diagnostic> = Vec::new();
    for ((types, _), found) in instances.iter().zip(&each) {
        let bound = generics.iter().zip(types);
        let bound = bound.filter_map(|(it, ty)| Some(format!("`{}` is `{}`", it.name, (*ty)?)));
        let bound = Vec::from_iter(bound).join(" and ");
        let new: Vec<_> = found.iter().filter(|it| !all.iter().any(|known| is_repeat(known, it))).collect();
        all.extend(new.into_iter().map(|found| match each.iter().all(|other| other.contains(found)) {
            true => found.clone(),
            false => found.clone().note(format!("where {bound}")),
        }));
    }
    (instances, all)
}

/// rustc checks a constant where it is written, so a module must give each its type without any importer.
fn untyped_constant(module: &Instance, texts: &Texts) -> Option<Diagnostic> {
    let source = texts.body().source;
    let is_typed =
        |offset| module.constants.iter().any(|it| it.span.source == source && it.span.start == offset);
    let &(offset, _) = texts.body_unit().constants.iter().find(|(offset, _)| !is_typed(*offset))?;
    let error = Diagnostic::error(Code::Type, "this module does not say what type this constant has");
    let help = "name it at the top level, as in `sp const GAIN = const { ... };`";
    Some(error.label(&Span::new(&source, offset, offset + "const".len() as u32), "").help(help))
}
