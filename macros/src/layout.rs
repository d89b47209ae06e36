//! `paint!`: layouts, and modules of `define`s.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use tungsten_ir::kernel::Name;
use tungsten_ir::layout::{Layout, Param};
use tungsten_ir::{Code, Diagnostic, error_at};
use tungsten_syntax::Loader;
use tungsten_syntax::format::Language;
use tungsten_syntax::paint::{self, Composition, PlacedKernel};
use tungsten_syntax::rust::{GenericArgument, ItemKind, Lookup};
use tungsten_syntax::tungsten::{self, Instance};

use crate::emit::{self, FileKernels, Placed};
use crate::item::Item;
use crate::relay::{self, Delivery};
use crate::report::{has_errors, report};
use crate::signature::Types;
use crate::texts::Texts;
use crate::{checks, dialect, names};

/// Emits what needs no other item, so that a kernel which is missing leaves most of the user's code compiling.
pub fn start(delivery: Delivery) -> TokenStream {
    let Delivery { runtime, item, .. } = &delivery;
    let declared = (item.keyword == "layout").then(|| emit::layout_struct(item, runtime));
    let rest = resume(delivery);
    quote!(#declared #rest)
}

/// Fetches what the text names, in as many rounds as that takes, and then expands the item.
///
/// A module decides which calls are left for layouts, and both decide which kernels are placed.
pub fn resume(delivery: Delivery) -> TokenStream {
    let Delivery { runtime, item, .. } = &delivery;
    let (mut texts, name, mut diagnostics) = delivery.texts();
    let (text, is_readable) = (texts.body(), diagnostics.is_empty());
    if item.keyword == "module" {
        let module = paint::module(name, &text, &mut texts);
        if !module.pending.is_empty() {
            return delivery.fetch(&module.pending, &texts, "resume_layout");
        }
        diagnostics.extend(module.diagnostics);
        for kernel in
            module.kernels.iter().filter(|it| matches!(texts.item(it), Lookup::NotRust)).collect::<Vec<_>>()
        {
            read(kernel, kernel, &mut texts, &mut diagnostics);
        }
        diagnostics.extend(dialect::extensions(item, Language::Paint, &texts, []));
        let items = emit::defines_module(item, &texts, runtime);
        return conclude(item, ItemKind::Defines, &texts, diagnostics, &items);
    }

    let generics = item.signature.generics_in(texts.header());
    let params = item.signature.parameters_in(texts.header()).into_iter();
    let params = params.map(|parameter| Param { name: parameter.name, ty: Some(parameter.ty) }).collect();
    let (layout, composition, found) = paint::declared_layout(name, &generics, params, &text, &mut texts);
    if !composition.pending.is_empty() {
        return delivery.fetch(&composition.pending, &texts, "resume_layout");
    }
    diagnostics.extend(found.into_iter().filter(|_| is_readable));
    Program { item, runtime, texts, layout, composition, kernels: Vec::new() }.finish(diagnostics)
}

/// Reports `diagnostics`, and publishes the item for other macro calls.
fn conclude(
    item: &Item,
    kind: ItemKind,
    texts: &Texts,
    mut diagnostics: Vec<Diagnostic>,
    items: &TokenStream,
) -> TokenStream {
    let references_are_sound = texts.references_are_sound();
    if !references_are_sound {
        // Errors inside a referenced item were reported by its own macro call, so keep only those in this
        // body.
        diagnostics.retain(|found| texts.is_in_body(found));
    }
    let diagnostics = item.attributes.levels.levels().grade_warnings(diagnostics);
    let is_sound = references_are_sound && !has_errors(&diagnostics);
    let relay = (!names::is_prelude_macro(&item.name())).then(|| relay::publish(item, kind, texts, is_sound));
    let (reports, dependencies) = (report(&diagnostics, texts, item), texts.dependencies());
    quote!(#reports #items #relay #dependencies)
}

/// Parses the kernel file that is `written`, under `name`, and says whether it is free of errors.
fn read(
    name: &Name,
    written: &Name,
    texts: &mut Texts,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Instance, bool)> {
    let file = format!("{}.w", written.text.strip_suffix(".w").unwrap_or(&written.text));
    let text = match texts.names_in_rust(written) {
        true => Err(out_of_reach(written)),
        false => texts.load(&file, &written.span),
    };
    let text = text.map_err(|error| diagnostics.push(error)).ok()?;
    let (instance, mut found) = tungsten::instance(name.clone(), &text, texts, &[], &[]);
    let is_sound = !has_errors(&found);
    // Kernels that import one module would each report its mistakes.
    found.retain(|found| !diagnostics.contains(found));
    diagnostics.extend(found);
    Some((instance, is_sound))
}

/// The error for a kernel in Rust's scope that no macro call has fetched.
fn out_of_reach(kernel: &Name) -> Diagnostic {
    let message = match names::is_fetchable(&kernel.text) {
        true => format!("a module must name the kernel `{kernel}` in the call of `code` itself"),
        false => format!("`{kernel}` is a name that Rust keeps for itself, not a kernel"),
    };
    error_at(Code::UnknownName, &kernel.span, message)
}

/// A layout, with all that it names.
pub struct Program<'a> {
    pub item: &'a Item,
    pub runtime: &'a TokenTree,
    pub texts: Texts,
    pub layout: Layout,
    pub composition: Composition,
    /// Those of the composition's kernels that could be found. A generic one is at its first types.
    pub kernels: Vec<Placed>,
}

impl Program<'_> {
    fn finish(mut self, mut diagnostics: Vec<Diagnostic>) -> TokenStream {
        let mut from_files = FileKernels::new(self.item, self.runtime);
        let first_types = self.item.signature.instances().swap_remove(0);
        for placed in self.composition.kernels.clone() {
            let kernel = match placed.reference {
                Some(reference) => {
                    let kernel = self.instance(&placed, &first_types).map(|instance| instance.kernel);
                    Some(Placed::from_rust(placed, reference, kernel, &self))
                }
                None => read(&placed.name, &placed.written, &mut self.texts, &mut diagnostics)
                    .map(|(instance, is_sound)| from_files.add(placed, instance, is_sound)),
            };
            self.kernels.extend(kernel);
        }
        let kernels = self.kernels.iter().flat_map(|placed| &placed.kernel);
        diagnostics.extend(dialect::extensions(self.item, Language::Paint, &self.texts, kernels));
        let mut diagnostics = self.item.attributes.levels.levels().grade_warnings(diagnostics);
        let is_whole =
            self.layout.root.is_some() && self.texts.references_are_sound() && !has_errors(&diagnostics);
        let mistakes = is_whole.then(|| checks::run(&mut self, &mut diagnostics));
        let members = emit::layout_members(&self, is_whole && !has_errors(&diagnostics));
        let stand_ins = self.stand_ins(&diagnostics);
        let items = quote!(#mistakes #members #stand_ins #from_files);
        conclude(self.item, ItemKind::Layout, &self.texts, diagnostics, &items)
    }

    /// What takes the place of the regions' constants when a mistake has left the layout without regions.
    fn stand_ins(&self, diagnostics: &[Diagnostic]) -> Option<TokenStream> {
        let first = diagnostics.iter().find(|found| found.is_error() && self.texts.is_in_body(found))?;
        let error = || report(std::slice::from_ref(first), &self.texts, self.item);
        self.layout.root.is_none().then(|| emit::unknown_regions(self.item, &error(), self.runtime))
    }

    /// A kernel of `tungsten!` where the layout's type parameters are `types`, unless the builder makes it.
    /// Its own macro call has reported whatever is wrong with it.
    pub fn instance(&mut self, placed: &PlacedKernel, types: &Types) -> Option<Instance> {
        let reference = &self.composition.references[placed.reference?];
        if self.texts.declaration(&reference.name)?.is_built {
            return None;
        }
        let bound = reference.arguments.iter().map(|argument| match *argument {
            GenericArgument::Type(ty) => Some(ty),
            GenericArgument::Const(_) => None,
            GenericArgument::Outer(outer) => types[outer],
        });
        let (item, bound) = (&reference.item, Vec::from_iter(bound));
        Some(tungsten::instance(placed.name.clone(), &item.text, &mut self.texts, &item.generics, &bound).0)
    }
}
