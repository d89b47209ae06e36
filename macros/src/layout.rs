//! `paint!`: layouts.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use tungsten_check::Budget;
use tungsten_ir::kernel::Name;
use tungsten_ir::layout::{Layout, Param, Parameters};
use tungsten_ir::{Code, Diagnostic, Label, Source};
use tungsten_syntax::{Loader, Text, paint, tungsten};

use crate::emit::{self, FileKernels, Placed};
use crate::item::{Body, Item};
use crate::relay::{self, Delivery, Parcel};
use crate::report::report;
use crate::texts::Texts;
use crate::{names, parameters};

/// Emits every public item of a layout. Only the body of `design` waits for the kernels to be fetched, so
/// a kernel that is missing or wrong leaves the user's other code compiling.
pub fn start(runtime: TokenTree, item: Item) -> TokenStream {
    let mut program = Program::parse(&item, &runtime);
    let (from_files, dependencies) = (program.from_files.to_token_stream(), program.texts.dependencies());
    let symbols = |region: &str, kernel: &Name| match program.placed(kernel) {
        Some(placed) => Some(placed.symbols(region, &runtime)),
        None => program.is_fetched(kernel).then(|| relay::symbols(&program.path(kernel), region)),
    };
    let regions = emit::regions(&program.layout, symbols);
    let paths: Vec<_> = program.fetched().iter().map(|name| program.path(name)).collect();
    let design = if paths.is_empty() {
        program.design(Vec::new(), &runtime)
    } else {
        relay::fetch(&paths, &runtime, "finish_layout", &item)
    };
    let items = emit::layout_items(&item, &regions, &design, &runtime);
    quote!(#items #from_files #dependencies)
}

/// Checks a layout whose kernels have arrived, and gives the expression that builds it.
pub fn finish(Delivery { runtime, item, parcels }: Delivery) -> TokenStream {
    Program::parse(&item, &runtime).design(parcels, &runtime)
}

struct Program<'a> {
    item: &'a Item,
    texts: Texts,
    /// The layout's own text, if it is in the Rust file.
    in_rust_file: Option<Text>,
    layout: Layout,
    /// The kernels found so far.
    kernels: Vec<Placed>,
    from_files: FileKernels<'a>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Program<'a> {
    /// Parses the layout, and those of its kernels that are files.
    fn parse(item: &'a Item, runtime: &TokenTree) -> Self {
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
        let (kernels, from_files) = (Vec::new(), FileKernels::new(item));
        let mut program = Self { item, texts, in_rust_file, layout, kernels, from_files, diagnostics };
        for name in Vec::from_iter(program.layout.kernels().into_iter().cloned()) {
            if !program.is_in_rust(&name) {
                program.read(name, runtime);
            } else if !program.is_fetched(&name) {
                program.refuse(&name, "a name that Rust keeps for itself");
            }
        }
        program
    }

    /// Whether `kernel` is a name in Rust. What a file names, or what is written as a path, is a file.
    fn is_in_rust(&self, kernel: &Name) -> bool {
        let is_here = |text: &Text| text.source == kernel.span.source;
        let is_path = kernel.text.contains('/') || kernel.text.ends_with(".w");
        self.in_rust_file.as_ref().is_some_and(is_here) && !is_path
    }

    fn is_fetched(&self, kernel: &Name) -> bool {
        let is_nameable =
            !names::is_prelude_macro(&kernel.text) && kernel.text.contains(|c| c != '.' && c != ':');
        self.is_in_rust(kernel) && is_nameable
    }

    /// The kernels to fetch from `tungsten!`.
    fn fetched(&self) -> Vec<Name> {
        self.layout.kernels().into_iter().filter(|kernel| self.is_fetched(kernel)).cloned().collect()
    }

    fn placed(&self, kernel: &Name) -> Option<&Placed> {
        self.kernels.iter().find(|placed| placed.kernel.name.text == kernel.text)
    }

    fn path(&self, kernel: &Name) -> TokenStream {
        let span = self.texts.tokens(&kernel.span).map_or(self.item.span(), |(first, _)| first);
        relay::path(&kernel.text, span)
    }

    fn refuse(&mut self, kernel: &Name, what: &str) {
        let message = format!("`{}` is {what}, not a kernel", kernel.text);
        self.diagnostics.push(Diagnostic::error(Code::UnknownName, message).label(&kernel.span, ""));
    }

    fn read(&mut self, name: Name, runtime: &TokenTree) {
        let file = format!("{}.w", name.text.strip_suffix(".w").unwrap_or(&name.text));
        let (kernel, mut found) = match self.texts.load(&file, &name.span) {
            Ok(text) => tungsten::kernel(name, &text, &mut self.texts),
            Err(error) => return self.diagnostics.push(error),
        };
        self.kernels
            .push(Placed { path: self.from_files.add(&kernel, !has_errors(&found), runtime), kernel });
        // Kernels that import one module would each report its mistakes.
        found.retain(|found| !self.diagnostics.contains(found));
        self.diagnostics.extend(found);
    }

    /// Adds a kernel from `tungsten!`, which has reported whatever is wrong with it.
    fn receive(&mut self, name: Name, parcel: Parcel) {
        if parcel.keyword != "kernel" {
            self.refuse(&name, "a module");
        } else if let Some(root) = parcel.unpack(&mut self.texts) {
            let path = self.path(&name);
            let (kernel, _) = tungsten::kernel(name, &self.texts.text(root), &mut self.texts);
            self.kernels.push(Placed { kernel, path });
        }
    }

    /// A block that reports what is wrong, or else builds the layout.
    fn design(&mut self, parcels: Vec<Parcel>, runtime: &TokenTree) -> TokenStream {
        self.fetched().into_iter().zip(parcels).for_each(|(name, parcel)| self.receive(name, parcel));
        self.diagnostics = self.item.attributes.levels().grade_warnings(self.diagnostics.drain(..));
        let is_whole = self.kernels.len() == self.layout.kernels().len() && !has_errors(&self.diagnostics);
        let mistakes = is_whole.then(|| self.check());
        let reports = report(&self.diagnostics, &self.texts, self.item);
        let build = if is_whole && !has_errors(&self.diagnostics) {
            emit::design(self.item, self.layout.clone(), &self.kernels, runtime)
        } else {
            emit::never_runs()
        };
        quote!({ #mistakes #reports #build })
    }

    /// Runs the checker at each size, and gives the mistakes in the `#[check]` attributes.
    fn check(&mut self) -> TokenStream {
        let kernels = Vec::from_iter(self.kernels.iter().map(|placed| &placed.kernel));
        let levels = self.item.attributes.levels();
        let mut all = levels.grade(tungsten_compile::check_bindings(&self.layout, &kernels));
        let can_place = !has_errors(&all);
        let options = tungsten_check::Options { arch: Default::default(), levels, budget: Budget::MACRO };
        let mut mistakes = TokenStream::new();
        for values in parameters::to_check(self.item) {
            match values {
                Ok(values) if can_place => {
                    let mut found =
                        tungsten_check::check(&self.layout, &kernels, &values, &options).diagnostics;
                    found.retain(|found| !all.iter().any(|known| is_repeat(known, found)));
                    all.extend(found.into_iter().map(|found| self.in_layout(found, &values)));
                }
                Ok(_) => {}
                Err(mistake) => mistakes.extend(mistake.into_compile_error()),
            }
        }
        self.diagnostics.extend(all);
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
}

fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// Whether two findings at different sizes are about one mistake.
fn is_repeat(known: &Diagnostic, found: &Diagnostic) -> bool {
    let place = |diagnostic: &Diagnostic| diagnostic.labels.first().map(|label| label.span.clone());
    (known.code, known.level) == (found.code, found.level) && place(known) == place(found)
}
