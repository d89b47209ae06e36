//! The vendor dialect: finds each use of something that only our front end accepts.
//!
//! This runs only on request, on texts that have parsed. It reads tokens, since the IR has lost the spellings
//! and any generic function that nothing calls. The standard library is reported where it is imported.

use std::collections::HashSet;
use std::sync::Arc;

use tungsten_ir::kernel::{Argument, Formal, Kernel, Storage, Type};
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic, Level, Span};

use crate::format::Language;
use crate::tokens::{starts_name, tokens};
use crate::tungsten::lexer::Kind;
use crate::tungsten::limits;
use crate::tungsten::outline::{Role, outline};
use crate::{Dialect, Loader, Text};

/// The builtins of Paint that are not ours. Listing these makes any new one an extension.
const VENDOR_BUILTINS: &str = "arrayplace bank code color colorpair hflip hstack hstackrep idiv max min mod mp name \
                               paint place range rect rep setif terminal tile transport union vflip vstack vstackrep";

const EXPORT: &str = "`tungsten export` rewrites a program without its extensions";

/// A loader that keeps each text that another one finds.
pub struct Recorded<'l> {
    loader: &'l mut dyn Loader,
    /// The texts so far, each once.
    pub texts: Vec<(Language, Text)>,
}

impl<'l> Recorded<'l> {
    /// Starts with `first`, the text that is about to be parsed.
    pub fn new(language: Language, first: &Text, loader: &'l mut dyn Loader) -> Self {
        Self { loader, texts: vec![(language, first.clone())] }
    }
}

impl Loader for Recorded<'_> {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        let text = self.loader.load(path, by)?;
        if !self.texts.iter().any(|(_, known)| Arc::ptr_eq(&known.source, &text.source)) {
            let language = if path.ends_with(".w") { Language::Tungsten } else { Language::Paint };
            self.texts.push((language, text.clone()));
        }
        Ok(text)
    }
}

/// A token that is no comment.
struct Word {
    span: Span,
    role: Role,
}

/// A warning for each extension in `texts`, and in the `kernels` that were made from them.
pub fn find<'k>(
    texts: &[(Language, Text)],
    kernels: impl IntoIterator<Item = &'k Kernel>,
) -> Vec<Diagnostic> {
    let own = texts.iter().filter(|(_, text)| !Span::new(&text.source, 0, 0).in_library());
    let own: Vec<_> = own.map(|(language, text)| (*language, text.dialect, words(text, *language))).collect();
    let all = || own.iter().map(|(.., words)| words.as_slice());
    let functions = words_between(all(), |before, _| matches!(before, "function" | "define"));
    let given = words_between(all(), |_, after| after == ":");
    let kernels = Vec::from_iter(kernels);
    let mut modules = words_between(all(), |before, after| (before, after) == ("import", ";"));
    modules
        .retain(|module| kernels.iter().flat_map(|it| it.vars.values()).all(|var| var.name.text != *module));
    let mut found = Vec::new();
    for (language, dialect, words) in &own {
        let is_file = *dialect != Dialect::Inline;
        for at in 0..words.len() {
            let cursor = Cursor { words, at, functions: &functions, modules: &modules, given: &given };
            found.extend(match language {
                Language::Paint => cursor.in_paint(),
                _ => cursor.in_tungsten().or_else(|| cursor.spelling().filter(|_| is_file)),
            });
        }
    }
    for typed in kernels.into_iter().flat_map(|kernel| rows(kernel).chain(clashes(kernel))) {
        if !found.contains(&typed) {
            found.push(typed);
        }
    }
    if found.len() > limits::DIAGNOSTICS {
        let message =
            format!("only the first {} of {} extensions are shown", limits::DIAGNOSTICS, found.len());
        found.truncate(limits::DIAGNOSTICS);
        found.push(Diagnostic::new(Level::Note, Code::Limit, message));
    }
    found
}

/// Whether passing `given` for `formal` makes one row of an array of several dimensions.
pub fn is_seen_as_row(kernel: &Kernel, formal: Formal, given: &Type) -> bool {
    matches!(formal, Formal::Var(var) if kernel.vars[var].ty.dimensions().count() < given.dimensions().count())
}

fn rows(kernel: &Kernel) -> impl Iterator<Item = Diagnostic> {
    let calls = Node::all(kernel).filter_map(Node::call);
    let own = calls.filter(|call| !kernel.functions[call.function].name.span.in_library());
    own.flat_map(|call| kernel.passed(call)).filter_map(|(formal, argument)| {
        let Argument::Reference(place) = argument else { return None };
        is_seen_as_row(kernel, formal, kernel.type_of(place)?)
            .then(|| extension("passing an array of several dimensions as one row", &place.span))
    })
}

/// The front end renames a module's global or function if another has its name.
fn clashes(kernel: &Kernel) -> impl Iterator<Item = Diagnostic> {
    let globals = kernel.vars.values().filter(|var| var.storage == Storage::Global).map(|var| &var.name);
    let names = globals.chain(kernel.functions.values().map(|function| &function.name));
    let renamed = names
        .filter(|name| !name.span.in_library() && name.text.ends_with(&format!("_{}", name.span.text())));
    renamed.map(|name| extension("declaring one name in two modules", &name.span))
}

/// The warning that `what`, which is written at `span`, is an extension.
pub fn extension(what: &str, span: &Span) -> Diagnostic {
    Diagnostic::warning(Code::Extension, format!("{what} is an extension")).label(span, "").help(EXPORT)
}

fn words(text: &Text, language: Language) -> Vec<Word> {
    if language == Language::Tungsten {
        let code = outline(text).unwrap_or_default().into_iter().filter(|(it, _)| it.kind != Kind::Comment);
        return code
            .map(|(it, mark)| Word { span: Span::new(&text.source, it.start, it.end), role: mark.role })
            .collect();
    }
    let code = tokens(text, language).unwrap_or_default().into_iter().filter(|token| !token.is_comment);
    code.map(|token| Word { span: token.span, role: Role::Plain }).collect()
}

/// The words that stand between two which `is_wanted` accepts.
fn words_between<'w>(
    texts: impl Iterator<Item = &'w [Word]>,
    is_wanted: fn(&str, &str) -> bool,
) -> HashSet<&'w str> {
    let triples = texts.flat_map(|words| words.windows(3));
    triples.filter(|it| is_wanted(it[0].span.text(), it[2].span.text())).map(|it| it[1].span.text()).collect()
}

fn is_rust(word: &str) -> bool {
    word.starts_with("const") && word.ends_with('}')
}

struct Cursor<'a> {
    words: &'a [Word],
    at: usize,
    /// The program's own functions and `define`s, which hide the builtins.
    functions: &'a HashSet<&'a str>,
    /// The imported modules, less those that share a variable's name.
    modules: &'a HashSet<&'a str>,
    /// The names that bindings give values to.
    given: &'a HashSet<&'a str>,
}

impl Cursor<'_> {
    fn text(&self, offset: isize) -> &str {
        let word = self.at.checked_add_signed(offset).and_then(|at| self.words.get(at));
        word.map_or("", |word| word.span.text())
    }

    fn report(&self, what: &str, help: &str) -> Option<Diagnostic> {
        Some(extension(what, &self.words[self.at].span).help(help))
    }

    /// The first word after the parentheses that open at `offset`.
    fn after_parentheses(&self, offset: isize) -> Option<isize> {
        let mut depth = 0;
        let end = (offset..).take_while(|&at| !self.text(at).is_empty()).find(|&at| {
            depth += i32::from(self.text(at) == "(") - i32::from(self.text(at) == ")");
            depth == 0
        });
        end.map(|end| end + 1)
    }

    /// Whether `keyword` comes before this word in its statement, with no block between them.
    fn follows(&self, keyword: &str) -> bool {
        let earlier = self.words[..self.at].iter().rev().map(|word| word.span.text());
        earlier.take_while(|text| !matches!(*text, ";" | "{" | "}")).any(|text| text == keyword)
    }

    /// The ASCII spellings, which inline code cannot avoid.
    fn spelling(&self) -> Option<Diagnostic> {
        let help = "`tungsten fmt --spelling unicode` respells a file";
        match (self.words[self.at].role, self.text(0)) {
            (Role::Forall, "forall") => self.report("the spelling `forall`", help),
            (Role::Sum, "sumof") => self.report("the spelling `sumof`", help),
            (Role::RangeMiddle, "..") => self.report("the spelling `[a..b]`", help),
            _ => None,
        }
    }

    fn in_tungsten(&self) -> Option<Diagnostic> {
        let is_name = |offset| self.text(offset).starts_with(starts_name);
        let what = match (self.text(-1), self.text(0), self.text(1)) {
            ("import", "std", ".") => "the standard library".to_owned(),
            ("function", _, "<") => "a generic function".to_owned(),
            (_, "socket", _) if is_name(1) && self.follows("function") => {
                "a socket as an argument".to_owned()
            }
            (_, word, _) if is_rust(word) => "a Rust constant".to_owned(),
            (before, name, ".") if self.modules.contains(name) && !matches!(before, "import" | ".") => {
                "naming what a module declares through the module".to_owned()
            }
            (_, "..", _) if self.words[self.at].role != Role::RangeMiddle => "a slice".to_owned(),
            (_, "oq", "=") if self.follows("socket") => {
                return self.report("`oq`", "write `[[dir=out, id=N]]`");
            }
            (_, name @ ("print" | "assert" | "sizeof" | "lengthof"), "(")
                if !self.functions.contains(name) =>
            {
                // A message and its handler may have any name.
                let is_handler =
                    self.after_parentheses(1).is_some_and(|at| matches!(self.text(at), "{" | "with"));
                let is_message =
                    matches!(name, "print" | "assert") && self.text(-2) == "]" && self.text(-3) == "[";
                (!is_handler && !is_message).then(|| format!("`{name}`"))?
            }
            (_, "while", "(") => {
                let body = self.after_parentheses(1)?;
                let is_empty = self.text(body) == ";" || (self.text(body), self.text(body + 1)) == ("{", "}");
                is_empty.then(|| "a `while` loop with no statement".to_owned())?
            }
            _ => return None,
        };
        self.report(&what, EXPORT)
    }

    fn in_paint(&self) -> Option<Diagnostic> {
        let (name, end) = (self.text(0), self.words[self.at].span.end);
        let is_call =
            name.starts_with(starts_name) && self.text(1) == "(" && self.words[self.at + 1].span.start == end;
        let is_known =
            self.functions.contains(name) || VENDOR_BUILTINS.split(' ').any(|builtin| builtin == name);
        match self.text(-1) {
            "include" if name.trim_start_matches(['"', '\'']).starts_with("std/") => {
                self.report("the standard library", EXPORT)
            }
            "import" if name.starts_with("std.") => self.report("the standard library", EXPORT),
            _ if is_rust(name) => self.report("a Rust constant", EXPORT),
            "@" if !self.given.contains(name) => self.report(&format!("`@{name}`"), EXPORT),
            _ if is_call && !is_known => self.report(&format!("`{name}`"), EXPORT),
            _ => None,
        }
    }
}
