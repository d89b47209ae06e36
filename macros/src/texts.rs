//! Every text that one item is made of, whether it came from tokens, a file or another macro call.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;
use tungsten_ir::kernel::Name;
use tungsten_ir::{Diagnostic, Source, Span};
use tungsten_syntax::{Dialect, Files, Loader, Text};

use crate::item::{Body, Item};
use crate::tokens::Anchored;

/// Text `from` asks for `path` and gets text `to`.
#[derive(Clone, PartialEq)]
pub struct Link {
    pub from: usize,
    pub path: String,
    pub to: usize,
}

/// Texts, and which of them names which. As a loader it follows the links that it has, and otherwise
/// reads a file and records the link, so that another macro call can parse the same without any file.
#[derive(Default)]
pub struct Texts {
    pub units: Vec<Anchored>,
    pub links: Vec<Link>,
    files: Files,
}

impl Texts {
    /// The texts of `item`, with its name and the text of its body.
    pub fn of(item: &Item) -> (Self, Name, Result<Text, Diagnostic>) {
        let mut texts = Self { files: Files::new([manifest_folder()]), ..Self::default() };
        texts.units.push(Anchored::loose(item.header.clone()));
        let name = Name { text: item.name(), span: texts.header().find(&item.name()) };
        let body = match &item.body {
            Body::Inline(group) => Ok(Anchored::inside(group)),
            Body::String(literal) => Ok(Anchored::from(string(literal))),
            Body::File(path) => texts.files.open(file(path)).map(Anchored::from),
        };
        let body = body.map(|body| texts.add(body)).map(|index| texts.text(index));
        (texts, name, body)
    }

    /// What the item says before its body.
    pub fn header(&self) -> &Anchored {
        &self.units[0]
    }

    pub fn text(&self, index: usize) -> Text {
        self.units[index].text.clone()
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
    let source = Source { name: span.file(), text, first_line: span.start().line.max(1) as u32 };
    Text { source: Arc::new(source), dialect: Dialect::File }
}
