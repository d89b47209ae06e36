//! Every text that one item is made of, whether it came from tokens, a file or another macro call.

use std::collections::{HashMap, VecDeque};
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;
use tungsten_ir::kernel::Name;
use tungsten_ir::{Diagnostic, Source, Span};
use tungsten_syntax::rust::{self, ItemKind, Lookup};
use tungsten_syntax::{Dialect, Files, Loader, Text};

use crate::item::{Body, Item};
use crate::levels::LevelAttributes;
use crate::names;
use crate::signature::Signature;
use crate::tokens::Anchored;

/// The positions, among [`Texts::units`], of what the item says before its body, and of its body.
pub const HEADER: usize = 0;
pub const BODY: usize = 1;

/// Text `from` asks for `path` and gets text `to`.
#[derive(Clone, PartialEq)]
pub struct Link {
    pub from: usize,
    pub path: String,
    pub to: usize,
}

/// An item of another macro call, with the positions of its texts.
#[derive(Clone)]
pub struct Declaration {
    pub kind: ItemKind,
    pub signature: Signature,
    pub levels: LevelAttributes,
    pub header: usize,
    pub body: usize,
    /// Whether it was free of errors. If not, its own macro call has reported them.
    pub is_sound: bool,
    /// Whether its body is in the Rust file, so that the names there are Rust's.
    pub is_in_rust: bool,
    /// Whether it is a kernel that the builder makes.
    pub is_built: bool,
}

/// In text `from`, Rust's scope makes `name` mean `to`.
#[derive(Clone)]
pub struct Reference {
    pub from: usize,
    pub name: String,
    pub to: Declaration,
}

/// Texts, and which of them names which. As a loader it follows the links that it has, and otherwise
/// reads a file and records the link, so that another macro call can parse the same without any file.
pub struct Texts {
    pub units: Vec<Anchored>,
    pub links: Vec<Link>,
    pub references: Vec<Reference>,
    /// Whether the item's own body is in the Rust file.
    pub is_in_rust: bool,
    /// Where the body first uses each name that it has fetched.
    pub spans: HashMap<String, proc_macro2::Span>,
    files: Files,
}

impl Texts {
    /// The texts of `item`, its name, and the error if its body could not be read. That is then empty.
    pub fn of(item: &Item) -> (Self, Name, Vec<Diagnostic>) {
        let (header, mut files) = (Anchored::loose(item.header.clone()), Files::new([manifest_folder()]));
        let name = Name { text: item.name(), span: header.find(&item.name()) };
        // Named after the header, so that the empty bodies of two items are not one text.
        let empty = || Text { source: Source::new(name.span.to_string(), ""), dialect: Dialect::File }.into();
        let (body, errors) = match &item.body {
            Body::Inline(group) => (Anchored::inside(group), Vec::new()),
            Body::String(literal) => (string(literal).into(), Vec::new()),
            Body::Struct(module) => (module.clone(), Vec::new()),
            Body::Built(_) => (empty(), Vec::new()),
            Body::File(path) => match files.open(file(path)) {
                Ok(text) => (text.into(), Vec::new()),
                Err(error) => (empty(), vec![error]),
            },
        };
        let (units, is_in_rust) = (vec![header, body], !matches!(item.body, Body::File(_)));
        let (links, references, spans) = Default::default();
        (Self { units, links, references, is_in_rust, spans, files }, name, errors)
    }

    pub fn header(&self) -> &Anchored {
        &self.units[HEADER]
    }

    pub fn body_unit(&self) -> &Anchored {
        &self.units[BODY]
    }

    pub fn body(&self) -> Text {
        self.text(BODY)
    }

    pub fn text(&self, index: usize) -> Text {
        self.units[index].text.clone()
    }

    /// Whether `found` points at the item's own body.
    pub fn is_in_body(&self, found: &Diagnostic) -> bool {
        found.span().is_some_and(|span| span.source == self.body_unit().text.source)
    }

    pub fn index_of(&self, source: &Arc<Source>) -> Option<usize> {
        self.units.iter().position(|unit| Arc::ptr_eq(&unit.text.source, source))
    }

    /// Adds a text, unless it is known already.
    pub fn add(&mut self, unit: Anchored) -> usize {
        self.units.iter().position(|known| known.text.source == unit.text.source).unwrap_or_else(|| {
            self.units.push(unit);
            self.units.len() - 1
        })
    }

    pub fn link(&mut self, link: Link) {
        if !self.links.contains(&link) {
            self.links.push(link);
        }
    }

    pub fn refer(&mut self, reference: Reference) {
        if !self.references.iter().any(|known| (known.from, &known.name) == (reference.from, &reference.name))
        {
            self.references.push(reference);
        }
    }

    /// The Rust items that the item's own body names.
    pub fn own_references(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(|reference| reference.from == BODY)
    }

    pub fn references_are_sound(&self) -> bool {
        self.references.iter().all(|reference| reference.to.is_sound)
    }

    /// The item that `name` means where it was written, if it has been fetched.
    pub fn declaration(&self, name: &Name) -> Option<&Declaration> {
        let from = self.index_of(&name.span.source)?;
        self.references.iter().find(|it| it.from == from && it.name == name.text).map(|it| &it.to)
    }

    /// Whether Rust's scope decides what `name` means. What a file names, or what is written as a path, is a file.
    pub fn names_in_rust(&self, name: &Name) -> bool {
        let from = self.index_of(&name.span.source);
        let is_in_rust = from == Some(BODY) && self.is_in_rust
            || self.references.iter().any(|it| Some(it.to.body) == from && it.to.is_in_rust);
        let is_standard = name.text.starts_with("std.") || name.text.starts_with("std::");
        is_in_rust && !is_standard && !name.text.contains('/') && !name.text.ends_with(".w")
    }

    pub fn span(&self, name: &str) -> proc_macro2::Span {
        self.spans.get(name).copied().unwrap_or_else(proc_macro2::Span::call_site)
    }

    /// The Rust path of one of the [`own_references`](Self::own_references).
    pub fn path(&self, name: &str) -> TokenStream {
        names::path(name, self.span(name))
    }

    /// The shortest chain of references from the item's body to `source`.
    pub fn route(&self, source: &Arc<Source>) -> Option<Vec<&Reference>> {
        let (target, mut seen) = (self.index_of(source)?, vec![BODY]);
        let mut pending = VecDeque::from([(BODY, Vec::new())]);
        while let Some((unit, route)) = pending.pop_front() {
            if unit == target {
                return Some(route);
            }
            for next in self.references.iter().filter(|it| it.from == unit) {
                if !seen.contains(&next.to.body) {
                    seen.push(next.to.body);
                    pending.push_back((next.to.body, [route.as_slice(), &[next]].concat()));
                }
            }
        }
        None
    }

    /// The first and last Rust token of `span`, if it is made of this crate's tokens.
    pub fn tokens(&self, span: &Span) -> Option<(proc_macro2::Span, proc_macro2::Span)> {
        self.units[self.index_of(&span.source)?].tokens(span.start, span.end)
    }

    /// Makes cargo expand the macro again when a file that was read changes.
    pub fn dependencies(&self) -> TokenStream {
        let paths = self.files.paths_read().iter().filter_map(|path| std::path::absolute(path).ok());
        let paths = paths.map(|path| path.display().to_string());
        quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)*)
    }
}

impl Loader for Texts {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let from = self.index_of(&by.source);
        if let Some(link) = self.links.iter().find(|link| Some(link.from) == from && link.path == path) {
            return Ok(self.text(link.to));
        }
        let text = self.files.load(path, by)?;
        let to = self.add(text.into());
        self.links.extend(from.map(|from| Link { from, path: path.to_owned(), to }));
        Ok(self.text(to))
    }

    fn item(&self, name: &Name) -> Lookup {
        let is_own = self.index_of(&name.span.source) == Some(BODY);
        match self.declaration(name) {
            Some(Declaration { kind, signature, header, body, .. }) => Lookup::Found(rust::Item {
                kind: *kind,
                generics: signature.generics_in(&self.units[*header]),
                parameters: signature.parameters_in(&self.units[*header]),
                text: self.text(*body),
            }),
            None if is_own && self.names_in_rust(name) && names::is_fetchable(&name.text) => Lookup::Pending,
            None => Lookup::NotRust,
        }
    }
}

/// The crate's folder, written as rustc writes its own paths: from the working directory if it is below.
fn manifest_folder() -> PathBuf {
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let relative = env::current_dir().ok().and_then(|here| Some(folder.strip_prefix(here).ok()?.to_owned()));
    relative.unwrap_or(folder)
}

/// The file that `path` names: from the manifest, or else from the Rust file as `include_str!` would.
fn file(path: &LitStr) -> PathBuf {
    let from_manifest = manifest_folder().join(path.value());
    let rust_file = path.span().local_file().filter(|_| !from_manifest.exists());
    let beside = rust_file.as_deref().and_then(Path::parent).map(|folder| folder.join(path.value()));
    beside.filter(|file| file.exists()).unwrap_or(from_manifest)
}

/// A string literal's value, at the literal's own line and column.
fn string(literal: &LitStr) -> Text {
    let (span, token) = (literal.span(), literal.token().to_string());
    let indent = span.start().column + token.find('"').unwrap_or_default() + 1;
    let text = " ".repeat(indent) + &literal.value();
    let source = Source::part(span.file(), span.start().line.max(1) as u32, text);
    Text { source, dialect: Dialect::File }
}
