//! Orders a kernel's declarations, each before its first use, and moves the library's into a module.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tungsten_ir::kernel::Kernel;
use tungsten_ir::{Source, Span};

use super::Written;
use super::printer::{Item, Printer};
use crate::comments::joined;

/// The vendor's module of register addresses, which stays an import.
const ARCH_HEADER: &str = "arch_hdr";

struct File<'k> {
    printer: Printer<'k>,
    /// The sockets and the globals that are yet to be declared. Their order decides queues and addresses.
    sockets: VecDeque<Item>,
    globals: VecDeque<Item>,
    /// Whether the library's part can come first, as a module.
    has_module: bool,
    /// For each item that has been declared, whether that was in the module.
    declared: HashMap<Item, bool>,
    imports_arch_header: bool,
    own: Vec<String>,
    module: Vec<String>,
}

pub fn write(printer: Printer<'_>, library: &str) -> Written {
    let kernel = printer.kernel;
    let sockets: Vec<Item> = Item::all(kernel).filter(|item| matches!(item, Item::Socket(_))).collect();
    let globals: Vec<Item> = Item::all(kernel).filter(|item| matches!(item, Item::Global(_))).collect();
    let has_module =
        [&sockets, &globals].iter().all(|items| items.is_sorted_by_key(|it| !it.in_library(kernel)));
    let mut file = File {
        printer,
        sockets: sockets.into(),
        globals: globals.into(),
        has_module,
        declared: HashMap::new(),
        imports_arch_header: false,
        own: Vec::new(),
        module: Vec::new(),
    };
    let main = main_source(kernel);
    let mut head = main.map(|source| file.printer.comments.take_header(source)).unwrap_or_default();
    roots(kernel, main).into_iter().for_each(|item| file.declare(item));
    let (setup, body) =
        kernel.body.split_at(kernel.body.iter().take_while(|it| it.span.in_library()).count());
    let printed = [setup, body].map(|block| file.printer.print(|printer| printer.statements(block)));
    printed.iter().flat_map(|(_, uses)| uses).for_each(|&item| file.declare(item));
    for ((lines, uses), in_library) in printed.into_iter().zip([true, false]) {
        file.append([vec![String::new()], lines].concat(), uses, in_library);
    }
    let (teardown, uses) = file.printer.print(Printer::teardown);
    file.append(teardown, uses, false);

    let has_module = file.module.iter().any(|line| !line.is_empty());
    head.extend(file.imports_arch_header.then(|| format!("import {ARCH_HEADER};")));
    head.extend(has_module.then(|| format!("import {library};")));
    head.push(String::new());
    let bound = Item::all(kernel).filter(|item| matches!(item, Item::Param(_) | Item::Socket(_)));
    let about = format!("// What `{}` uses of the standard library, written out for it.", kernel.name);
    Written {
        bindings: bound
            .filter_map(|it| Some((it.name(kernel)?.text.clone(), file.printer.name(it))))
            .collect(),
        text: joined([head, file.own].concat()),
        library: has_module.then(|| joined([about, String::new()].into_iter().chain(file.module))),
    }
}

/// The kernel's own text, as against that of its modules, which come before its last statement.
fn main_source(kernel: &Kernel) -> Option<&Arc<Source>> {
    let spans = kernel.vars.values().map(|var| &var.name.span).chain(kernel.body.iter().map(|it| &it.span));
    let mut own = spans.filter(|span| !span.in_library() && !span.source.text.is_empty());
    own.next_back().map(|span| &span.source)
}

/// What is exported even if nothing uses it, in the order of the sources.
fn roots(kernel: &Kernel, main: Option<&Arc<Source>>) -> Vec<Item> {
    let is_needed = |item: &Item, span: &Span| {
        matches!(item, Item::Param(_) | Item::Socket(_) | Item::Global(_) | Item::Filter(_))
            || !span.in_library()
    };
    let items = Item::all(kernel).filter_map(|item| Some((item, &item.declared_name(kernel)?.span)));
    let mut items: Vec<(Item, &Span)> = items.filter(|(item, span)| is_needed(item, span)).collect();
    let mut ranks = HashMap::new();
    items.sort_by_cached_key(|(_, span)| {
        let next = ranks.len();
        let rank = *ranks.entry(Arc::as_ptr(&span.source)).or_insert(next);
        let is_main = main.is_some_and(|main| Arc::ptr_eq(main, &span.source));
        (!span.in_library(), span.source.text.is_empty(), is_main, rank, span.start)
    });
    items.into_iter().map(|(item, _)| item).collect()
}

impl File<'_> {
    fn declare(&mut self, item: Item) {
        while !self.declared.contains_key(&item) {
            let earlier = match item {
                Item::Socket(_) => self.sockets.pop_front(),
                Item::Global(_) => self.globals.pop_front(),
                _ => None,
            };
            self.declare_now(earlier.unwrap_or(item));
        }
    }

    fn declare_now(&mut self, item: Item) {
        let kernel = self.printer.kernel;
        let source = item.name(kernel).map(|name| &name.span.source);
        self.declared.insert(item, true);
        if source.is_some_and(|source| source.name == ARCH_HEADER) {
            self.imports_arch_header = true;
            return;
        }
        let (lines, uses) = self.printer.print(|printer| printer.declaration(item));
        let header = source.map(|source| self.printer.comments.take_header(source)).unwrap_or_default();
        let gap = Vec::from_iter((!header.is_empty()).then(String::new));
        let is_in_module = self.append([gap, header, lines].concat(), uses, item.in_library(kernel));
        self.declared.insert(item, is_in_module);
    }

    /// Adds `lines` after what they use, and says whether they went to the module.
    fn append(&mut self, lines: Vec<String>, uses: Vec<Item>, in_library: bool) -> bool {
        uses.iter().for_each(|&item| self.declare(item));
        let is_in_module = self.has_module && in_library && uses.iter().all(|item| self.declared[item]);
        if is_in_module { &mut self.module } else { &mut self.own }.extend(lines);
        is_in_module
    }
}
