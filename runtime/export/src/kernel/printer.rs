//! The printer's state: the exported name of everything, and what the text so far refers to.

use std::collections::{HashMap, HashSet};

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use crate::comments::{Anchor, Comments, anchor};
use crate::names::Names;

/// Something that is named at the top level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Param(ParamId),
    Socket(SocketId),
    Global(VarId),
    Function(FunctionId),
    Const(ConstId),
    Record(RecordId),
    Fifo(FifoId),
    Filter(FilterId),
    Lock(LockId),
    Stream(StreamId),
    Walk(WalkId),
}

impl Item {
    /// Those whose names the layout and the host use come first, so they keep them.
    pub fn all(kernel: &Kernel) -> impl Iterator<Item = Item> {
        let sockets = kernel.sockets.ids().filter(|&id| !kernel.sockets[id].is_argument);
        let globals = kernel.vars.ids().filter(|&id| kernel.vars[id].storage == Storage::Global);
        (kernel.params.ids().map(Item::Param))
            .chain(sockets.map(Item::Socket))
            .chain(globals.map(Item::Global))
            .chain(kernel.functions.ids().map(Item::Function))
            .chain(kernel.consts.ids().map(Item::Const))
            .chain(kernel.records.ids().map(Item::Record))
            .chain(kernel.fifos.ids().map(Item::Fifo))
            .chain(kernel.filters.ids().map(Item::Filter))
            .chain(kernel.locks.ids().map(Item::Lock))
            .chain(kernel.streams.ids().map(Item::Stream))
            .chain(kernel.walks.ids().map(Item::Walk))
    }

    /// Its name in the source, which only a struct or a union can lack.
    pub fn declared_name(self, kernel: &Kernel) -> Option<&Name> {
        Some(match self {
            Item::Param(id) => &kernel.params[id].name,
            Item::Socket(id) => &kernel.sockets[id].name,
            Item::Global(id) => &kernel.vars[id].name,
            Item::Function(id) => &kernel.functions[id].name,
            Item::Const(id) => &kernel.consts[id].name,
            Item::Record(id) => return kernel.records[id].name.as_ref(),
            Item::Fifo(id) => &kernel.fifos[id].name,
            Item::Filter(id) => &kernel.filters[id].name,
            Item::Lock(id) => &kernel.locks[id].name,
            Item::Stream(id) => &kernel.streams[id].name,
            Item::Walk(id) => &kernel.walks[id].name,
        })
    }

    /// Its name, or that of the first variable or member that has it as its type.
    pub fn name(self, kernel: &Kernel) -> Option<&Name> {
        self.declared_name(kernel).or_else(|| {
            let holds = |ty: &Type| matches!(*ty.innermost(), Type::Record(id) if Item::Record(id) == self);
            kernel.typed_names().find(|(_, ty)| holds(ty)).map(|(name, _)| name)
        })
    }

    pub fn in_library(self, kernel: &Kernel) -> bool {
        self.name(kernel).is_some_and(|name| name.span.in_library())
    }
}

impl From<Endpoint> for Item {
    fn from(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Socket(id) => Item::Socket(id),
            Endpoint::Fifo(id) => Item::Fifo(id),
            Endpoint::Walk(id) => Item::Walk(id),
            Endpoint::Stream(id) => Item::Stream(id),
        }
    }
}

/// Something that is named in a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Local {
    Var(VarId),
    Index(IndexId),
}

/// The state of printing one declaration, or some top-level statements.
#[derive(Default)]
pub struct Fragment {
    /// What it refers to, in order, with repeats.
    uses: Vec<Item>,
    /// The names that a new local must not hide.
    visible: Names,
    /// The names of the locals in scope, innermost last.
    scope: Vec<String>,
    locals: HashMap<Local, String>,
    /// The anchors whose comments have been printed. A statement may share its start with its first part.
    commented: HashSet<Anchor>,
    /// The walks that have been declared in place.
    pub walks: HashSet<WalkId>,
}

pub struct Printer<'k> {
    pub kernel: &'k Kernel,
    pub comments: Comments,
    pub fragment: Fragment,
    /// The walks that start where they are declared, and so cannot move to the top level.
    pub walks_in_place: HashSet<WalkId>,
    /// The streams and locks that stay in a function, each with the span of that function's name.
    pub owners: Vec<(Item, Span)>,
    names: HashMap<Item, String>,
    ordinary: Names,
    /// As in C, the tags of structs and unions do not clash with other names.
    tags: Names,
}

impl<'k> Printer<'k> {
    pub fn new(kernel: &'k Kernel, comments: Comments, owners: Vec<(Item, Span)>) -> Self {
        let mut printer = Self {
            kernel,
            comments,
            fragment: Fragment::default(),
            walks_in_place: super::declarations::walks_in_place(kernel),
            owners,
            names: HashMap::new(),
            ordinary: Names::default(),
            tags: Names::default(),
        };
        // The author's names win. Those of the library are given out as they are needed.
        let is_own = |item: &Item| item.declared_name(kernel).is_some_and(|name| !name.span.in_library());
        Item::all(kernel).filter(is_own).for_each(|item| drop(printer.name(item)));
        printer
    }

    /// The lines that `print` gives, and the items that they refer to.
    ///
    /// A local may keep its name unless it would hide one of those, so this prints twice.
    pub fn print(&mut self, print: impl Fn(&mut Self) -> Vec<String>) -> (Vec<String>, Vec<Item>) {
        self.fragment = Fragment::default();
        print(self);
        let uses = std::mem::take(&mut self.fragment).uses;
        for item in uses.iter().filter(|item| !matches!(item, Item::Record(_))) {
            self.fragment.visible.reserve(&self.names[item]);
        }
        (print(self), uses)
    }

    /// The exported name of `item`, for its own declaration.
    pub fn name(&mut self, item: Item) -> String {
        let Self { kernel, names, ordinary, tags, .. } = self;
        let name = names.entry(item).or_insert_with(|| {
            match (item, item.name(kernel).map_or("", |name| &name.text)) {
                (Item::Record(_), name) => tags.claim(name),
                // The front end wraps a main thread that returns in such a function.
                (Item::Function(_), "main") => ordinary.claim("main_thread"),
                (_, name) => ordinary.claim(name),
            }
        });
        name.clone()
    }

    /// The exported name of `item`, for a use that needs it declared.
    pub fn refer(&mut self, item: impl Into<Item>) -> String {
        let item = item.into();
        self.fragment.uses.push(item);
        self.name(item)
    }

    pub fn var(&mut self, id: VarId) -> String {
        match self.kernel.vars[id].storage {
            Storage::Global => self.refer(Item::Global(id)),
            Storage::Local | Storage::Argument => self.local(Local::Var(id)),
        }
    }

    pub fn local(&self, local: Local) -> String {
        self.fragment.locals.get(&local).cloned().unwrap_or_else(|| self.source_name(local).to_owned())
    }

    fn source_name(&self, local: Local) -> &'k str {
        match local {
            Local::Var(id) => &self.kernel.vars[id].name.text,
            Local::Index(id) => &self.kernel.indices[id].name.text,
        }
    }

    /// Brings `local` into the current scope, under a name that hides nothing.
    pub fn declare(&mut self, local: Local) -> String {
        let name = self.fresh(self.source_name(local));
        self.fragment.locals.insert(local, name.clone());
        name
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let name = self.fragment.visible.claim(wanted);
        self.fragment.scope.push(name.clone());
        name
    }

    pub fn scoped<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.fragment.scope.len();
        let printed = print(self);
        let Fragment { scope, visible, .. } = &mut self.fragment;
        scope.drain(outer..).for_each(|name| visible.release(&name));
        printed
    }

    /// The lines that `print` gives, with the comments that the source has at `span`.
    pub fn commented(&mut self, span: &Span, print: impl FnOnce(&mut Self) -> Vec<String>) -> Vec<String> {
        let attached = self.fragment.commented.insert(anchor(span)).then(|| self.comments.at(span));
        attached.unwrap_or_default().around(print(self))
    }
}

/// `head {`, the lines indented, and `}`.
pub fn braced(head: &str, lines: Vec<String>) -> Vec<String> {
    let open = format!("{head} {{").trim_start().to_owned();
    let indented = lines.into_iter().map(|line| if line.is_empty() { line } else { format!("    {line}") });
    [open].into_iter().chain(indented).chain(["}".to_owned()]).collect()
}
