//! `paint!`: layouts.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use tungsten_check::Budget;
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::{Layout, Param, Parameters};
use tungsten_ir::{Code, Diagnostic, Label, Source};
use tungsten_syntax::{Loader, Text, paint, tungsten};

use crate::emit::{self, Placed};
use crate::item::{Body, Item};
use crate::relay::{self, Delivery, Parcel};
use crate::report::report;
use crate::texts::Texts;
use crate::{names, parameters};

/// Emits the layout's struct, and the rest once its kernels have arrived.
pub fn start(runtime: TokenTree, item: Item) -> TokenStream {
    let program = Program::parse(&item);
    let paths: Vec<_> = program.in_rust().iter().map(|name| program.path(name)).collect();
    let mut output = emit::parameters(&item);
    output.extend(if paths.is_empty() {
        program.expand(Vec::new(), &runtime)
    } else {
        relay::fetch(&paths, &runtime, "finish_layout", &item)
    });
    output
}

/// Checks and emits a layout whose kernels have arrived.
pub fn finish(Delivery { runtime, item, parcels }: Delivery) -> TokenStream {
    Program::parse(&item).expand(parcels, &runtime)
}

struct Program<'a> {
    item: &'a Item,
    texts: Texts,
    /// The layout's own text, if it is in the Rust file.
    in_rust_file: Option<Text>,
    layout: Layout,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Program<'a> {
    fn parse(item: &'a Item) -> Self {
        let (mut texts, name, text) = Texts::of(item);
        let params = item.parameters.iter().map(|parameter| {
            let name = Name { text: parameter.name(), span: texts.header().find(&parameter.name()) };
            Param { name, ty: Some(parameter.ty) }
        });
        let params = params.collect();
        let (layout, diagnostics) = match &text {
            Ok(text) => paint::declared_layout(name, params, text, &mut texts),
            Err(error) => (Layout::new(name), vec![error.clone()]),
        };
        let in_rust_file = text.ok().filter(|_| !matches!(item.body, Body::File(_)));
        Self { item, texts, in_rust_file, layout, diagnostics }
    }

    /// Whether `kernel` is a name in Rust. What a file names, or what is written as a path, is a file.
    fn is_in_rust(&self, kernel: &Name) -> bool {
        let is_here = |text: &Text| text.source == kernel.span.source;
        let is_path = kernel.text.contains('/') || kernel.text.ends_with(".w");
        self.in_rust_file.as_ref().is_some_and(is_here) && !is_path
    }

    /// The kernels to fetch.
    fn in_rust(&self) -> Vec<&Name> {
        let is_wanted = |kernel: &&Name| self.is_in_rust(kernel) && is_nameable(kernel);
        self.layout.kernels().into_iter().filter(is_wanted).collect()
    }

    fn path(&self, kernel: &Name) -> TokenStream {
        let span = self.texts.tokens(&kernel.span).map_or(self.item.span(), |(first, _)| first);
        relay::path(&kernel.text, span)
    }

    fn expand(mut self, parcels: Vec<Parcel>, runtime: &TokenTree) -> TokenStream {
        let wanted: Vec<Name> = self.layout.kernels().into_iter().cloned().collect();
        let mut parcels = parcels.into_iter();
        let mut from_files = emit::FileKernels::new(self.item);
        let mut placed = Vec::new();
        for name in &wanted {
            if self.is_in_rust(name) {
                let kernel = self.fetched(name, &mut parcels);
                placed.extend(kernel.map(|kernel| Placed { kernel, path: self.path(name) }));
            } else if let Some((kernel, is_sound)) = self.read(name) {
                placed.push(Placed { path: from_files.add(&kernel, is_sound, runtime), kernel });
            }
        }
        self.diagnostics = self.item.attributes.levels().grade_warnings(self.diagnostics);

        let mut mistakes = TokenStream::new();
        let has_errors = |diagnostics: &[Diagnostic]| diagnostics.iter().any(Diagnostic::is_error);
        let mut is_sound = placed.len() == wanted.len() && !has_errors(&self.diagnostics);
        if is_sound {
            mistakes = self.check(&Vec::from_iter(placed.iter().map(|placed| &placed.kernel)));
            is_sound = !has_errors(&self.diagnostics);
        }
        let reports = report(&self.diagnostics, &self.texts, self.item);
        let methods = emit::layout_methods(self.item, self.layout, &placed, is_sound, runtime);
        let dependencies = self.texts.dependencies();
        quote!(#mistakes #reports #from_files #methods #dependencies)
    }

    /// A kernel from `tungsten!`, which has reported what is wrong with it.
    fn fetched(&mut self, name: &Name, parcels: &mut impl Iterator<Item = Parcel>) -> Option<Kernel> {
        let parcel = is_nameable(name).then(|| parcels.next()).flatten();
        match parcel {
            Some(parcel) if parcel.keyword == "kernel" => {
                let root = parcel.unpack(&mut self.texts)?;
                Some(tungsten::kernel(name.clone(), &self.texts.text(root), &mut self.texts).0)
            }
            other => {
                let what = if other.is_some() { "a module" } else { "a name that Rust keeps for itself" };
                let message = format!("`{}` is {what}, not a kernel", name.text);
                self.diagnostics.push(Diagnostic::error(Code::UnknownName, message).label(&name.span, ""));
                None
            }
        }
    }

    /// A kernel from a file, and whether it is free of errors.
    fn read(&mut self, name: &Name) -> Option<(Kernel, bool)> {
        let file = format!("{}.w", name.text.strip_suffix(".w").unwrap_or(&name.text));
        let text = self.texts.load(&file, &name.span).map_err(|error| self.diagnostics.push(error)).ok()?;
        let (kernel, found) = tungsten::kernel(name.clone(), &text, &mut self.texts);
        let is_sound = !found.iter().any(Diagnostic::is_error);
        found.into_iter().for_each(|found| self.note(found));
        Some((kernel, is_sound))
    }

    /// Runs the checker at each size, and gives the mistakes in the `#[check]` attributes.
    fn check(&mut self, kernels: &[&Kernel]) -> TokenStream {
        let (levels, sizes) = (self.item.attributes.levels(), parameters::to_check(self.item));
        let bindings = levels.grade(tungsten_compile::check_bindings(&self.layout, kernels));
        let can_place = !bindings.iter().any(Diagnostic::is_error);
        bindings.into_iter().for_each(|found| self.note(found));

        let options = tungsten_check::Options { arch: Default::default(), levels, budget: Budget::MACRO };
        let mut mistakes = TokenStream::new();
        for values in sizes {
            match values {
                Ok(values) if can_place => {
                    for found in tungsten_check::check(&self.layout, kernels, &values, &options).diagnostics {
                        self.note(self.in_layout(found, &values));
                    }
                }
                Ok(_) => {}
                Err(mistake) => mistakes.extend(mistake.into_compile_error()),
            }
        }
        mistakes
    }

    /// Makes a finding say which layout it is about, and at which sizes.
    fn in_layout(&self, found: Diagnostic, values: &Parameters) -> Diagnostic {
        let values: Vec<String> = values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let values = (!values.is_empty()).then(|| format!("with {}", values.join(", ")));
        let own: Vec<&Source> = self.layout.regions.values().map(|node| &*node.span.source).collect();
        let is_own = |label: &Label| own.iter().any(|source| std::ptr::eq(*source, &*label.span.source));
        match (found.labels.iter().any(is_own), values) {
            (true, None) => found,
            (true, Some(values)) => found.note(format!("in `{}`, {values}", self.layout.name.text)),
            (false, None) => found.label(&self.layout.name.span, "in this layout"),
            (false, Some(values)) => found.label(&self.layout.name.span, format!("in this layout, {values}")),
        }
    }

    /// Keeps a finding, unless the same was found at another size or through another kernel.
    fn note(&mut self, found: Diagnostic) {
        let place = |diagnostic: &Diagnostic| diagnostic.labels.first().map(|label| label.span.clone());
        let is_same = |known: &Diagnostic| {
            (known.code, known.level) == (found.code, found.level) && place(known) == place(&found)
        };
        if !self.diagnostics.iter().any(is_same) {
            self.diagnostics.push(found);
        }
    }
}

fn is_nameable(kernel: &Name) -> bool {
    !names::is_prelude_macro(&kernel.text) && kernel.text.contains(|c| c != '.' && c != ':')
}
