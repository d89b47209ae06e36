//! Prints declarations.

use std::collections::HashSet;

use tungsten_ir::Span;
use tungsten_ir::kernel::*;
use tungsten_ir::visit::Node;

use super::expr::Position;
use super::printer::{Item, Local, Printer, braced};

/// Long initialisers are broken after this many characters.
const LINE_WIDTH: usize = 100;

/// The walks that name locals, or whose declaration is a statement because it reads run-time values.
pub fn walks_in_place(kernel: &Kernel) -> HashSet<WalkId> {
    let is_in_place = |walk: &Walk, reset: Node<'_>| {
        let parts = walk.ranges.iter().flat_map(Node::bounds).chain([Node::Place(&walk.element)]);
        let is_local =
            |node| matches!(node, Node::Place(it) if kernel.vars[it.var].storage != Storage::Global);
        reset.span().contains(&walk.name.span) || parts.flat_map(Node::descendants).any(is_local)
    };
    let resets = Node::all(kernel).filter_map(|node| match node.stmt()? {
        StmtKind::Reset(id) if is_in_place(&kernel.walks[*id], node) => Some(*id),
        _ => None,
    });
    resets.collect()
}

/// The streams and locks that are declared inside a function, so that each call has its own.
pub fn owners(kernel: &Kernel) -> Vec<(Item, Span)> {
    let items = Item::all(kernel).filter(|item| matches!(item, Item::Stream(_) | Item::Lock(_)));
    let owned = items.filter_map(|item| {
        let name = item.declared_name(kernel)?;
        Some((item, kernel.functions.values().find(|function| function.encloses(name))?.name.span.clone()))
    });
    owned.collect()
}

impl Printer<'_> {
    /// The top-level declaration of `item`, which is nothing if it has to stand among the statements.
    pub fn declaration(&mut self, item: Item) -> Vec<String> {
        let kernel = self.kernel;
        match item {
            _ if self.owners.iter().any(|(owned, _)| *owned == item) => Vec::new(),
            Item::Walk(id) if self.walks_in_place.contains(&id) => Vec::new(),
            Item::Fifo(id) if kernel.vars[kernel.fifos[id].memory].storage != Storage::Global => Vec::new(),
            Item::Function(_) | Item::Record(_) => {
                [vec![String::new()], self.in_place(item), vec![String::new()]].concat()
            }
            _ => self.in_place(item),
        }
    }

    /// The declaration of `item`, with its comments.
    pub fn in_place(&mut self, item: Item) -> Vec<String> {
        match item.declared_name(self.kernel) {
            Some(name) => self.commented(&name.span, |this| this.bare(item)),
            None => self.bare(item),
        }
    }

    fn bare(&mut self, item: Item) -> Vec<String> {
        let (kernel, name) = (self.kernel, self.name(item));
        let line = match item {
            Item::Function(id) => return self.function(&kernel.functions[id], &name),
            Item::Record(id) => return self.record(id, &name),
            Item::Global(id) => return self.variable(id, kernel.vars[id].init.as_ref()),
            Item::Param(id) => {
                let Param { ty, default, .. } = &kernel.params[id];
                let default =
                    default.as_ref().map(|value| format!(" = {}", self.expr(value, Position::Coerced)));
                format!("{ty} param {name}{}", default.unwrap_or_default())
            }
            Item::Const(id) => {
                let value = &kernel.consts[id].value;
                format!("{} const {name} = {}", value.ty, self.expr(value, Position::Coerced))
            }
            Item::Socket(id) => self.socket(&kernel.sockets[id], &name),
            Item::Fifo(id) => {
                let Fifo { ty, memory, .. } = kernel.fifos[id];
                format!("{ty} fifo {name} = {{.mem = {}}}", self.var(memory))
            }
            Item::Filter(id) => self.filter(&kernel.filters[id], &name),
            Item::Lock(_) => format!("lock {name}"),
            Item::Stream(_) => format!("stream {name}"),
            Item::Walk(id) => self.scoped(|this| {
                let Walk { ranges, element, .. } = &kernel.walks[id];
                format!("iterator {name} = {} {}", this.loops(ranges), this.place(element))
            }),
        };
        vec![line + ";"]
    }

    fn socket(&mut self, socket: &Socket, name: &str) -> String {
        let ty = socket.ty.map(|ty| format!("{ty} ")).unwrap_or_default();
        let (direction, key, queue) = match socket.direction {
            Some(Direction::In) => (Some("dir=in"), "id", &socket.input_queue),
            Some(Direction::Out) => (Some("dir=out"), "id", &socket.output_queue),
            None => (None, "iq", &socket.input_queue),
        };
        let queue = queue.as_ref().map(|queue| format!("{key}={}", self.expr(queue, Position::Natural)));
        match Vec::from_iter(direction.map(str::to_owned).into_iter().chain(queue)).join(", ") {
            attributes if attributes.is_empty() => format!("{ty}socket {name}"),
            attributes => format!("{ty}socket {name} [[{attributes}]]"),
        }
    }

    fn filter(&mut self, filter: &Filter, name: &str) -> String {
        let (kind, values) = match &filter.kind {
            FilterKind::Range { min, max } => ("range", vec![("min", Some(min)), ("max", Some(max))]),
            FilterKind::Counter { limit, max_pass, state } => (
                "counter",
                vec![("limit", Some(limit)), ("maxpass", max_pass.as_ref()), ("state", state.as_ref())],
            ),
        };
        let mut settings: Vec<String> = (values.into_iter())
            .filter_map(|(key, value)| Some(format!(".{key} = {}", self.expr(value?, Position::Natural))))
            .collect();
        settings.extend((kind == "counter").then(|| ".tick = wavelet".to_owned()));
        let socket = filter.socket.filter(|&id| !self.kernel.sockets[id].is_argument);
        settings.extend(socket.map(|id| format!(".socket = {}", self.refer(Item::Socket(id)))));
        format!("filter {name}[{kind}] = {{{}}}", settings.join(", "))
    }

    fn function(&mut self, function: &Function, name: &str) -> Vec<String> {
        let arguments = function.formals.iter().filter_map(|formal| match *formal {
            Formal::Var(var) => Some(var),
            Formal::Socket(_) => None,
        });
        let arguments: Vec<VarId> = arguments.collect();
        let inline = if function.inline { "inline " } else { "" };
        let returns = function.returns.map(|ty| format!(" -> {ty}")).unwrap_or_default();
        let head = format!("{inline}function {name}({}){returns}", self.formals(&arguments));
        let fifos: Vec<String> = arguments.iter().flat_map(|&var| self.fifos_over(var)).collect();
        let owned = self.owners.clone().into_iter().filter(|(_, owner)| *owner == function.name.span);
        let owned: Vec<String> = owned.flat_map(|(item, _)| self.in_place(item)).collect();
        braced(&head, [fifos, owned, self.statements(&function.body)].concat())
    }

    pub fn formals(&mut self, arguments: &[VarId]) -> String {
        let formals = arguments.iter().map(|&var| {
            let name = self.declare(Local::Var(var));
            self.declarator(&self.kernel.vars[var].ty, &name)
        });
        formals.collect::<Vec<_>>().join(", ")
    }

    /// The declarations of the FIFOs that a local or an argument holds.
    pub fn fifos_over(&mut self, var: VarId) -> Vec<String> {
        let fifos = self.kernel.fifos.iter().filter(|(_, fifo)| fifo.memory == var);
        fifos.flat_map(|(id, _)| self.in_place(Item::Fifo(id))).collect()
    }

    /// A struct or a union. An anonymous member has no `tag`.
    fn record(&mut self, id: RecordId, tag: &str) -> Vec<String> {
        let record = &self.kernel.records[id];
        let members = record.fields.iter().flat_map(|Field { name, ty }| match (name, ty) {
            (Some(name), _) => self.commented(&name.span, |this| vec![this.declarator(ty, &name.text) + ";"]),
            (None, &Type::Record(inner)) => self.record(inner, ""),
            (None, _) => Vec::new(),
        });
        let mut lines = braced(format!("{} {tag}", record.keyword()).trim_end(), members.collect());
        lines.last_mut().into_iter().for_each(|close| close.push(';'));
        lines
    }

    /// `const` is left out. Published programs only give it to constants, and it changes no code.
    pub fn variable(&mut self, id: VarId, init: Option<&Init>) -> Vec<String> {
        let var = &self.kernel.vars[id];
        let init = init.map(|init| format!(" = {}", self.init(init))).unwrap_or_default();
        let placement = match &var.placement {
            Placement::Free => String::new(),
            Placement::Address(address) => format!(" address({})", self.expr(address, Position::Natural)),
            Placement::Alias(target) => format!(" address(&{})", self.var(*target)),
            Placement::Bank(bank) => format!(" bank({})", self.expr(bank, Position::Natural)),
        };
        let name = match var.storage {
            Storage::Global => self.name(Item::Global(id)),
            Storage::Local | Storage::Argument => self.declare(Local::Var(id)),
        };
        wrapped(&format!("{}{placement}{init};", self.declarator(&var.ty, &name)))
    }

    fn declarator(&mut self, ty: &Type, name: &str) -> String {
        let mut text = match *ty.innermost() {
            Type::Record(id) => {
                format!("{} {} {name}", self.kernel.records[id].keyword(), self.refer(Item::Record(id)))
            }
            Type::Scalar(scalar) => format!("{scalar} {name}"),
            Type::Array(_) => unreachable!("an innermost type is no array"),
        };
        for Array { dimension, len, .. } in ty.dimensions() {
            let dimension = dimension.as_ref().map(|name| format!("{name}=")).unwrap_or_default();
            let len = len.as_ref().map(|len| self.expr(len, Position::Natural)).unwrap_or_default();
            text += &format!("[{dimension}{len}]");
        }
        text
    }

    fn init(&mut self, init: &Init) -> String {
        match init {
            Init::Value(value) => self.expr(value, Position::Coerced),
            Init::List(items, _) => {
                format!("{{{}}}", items.iter().map(|item| self.init(item)).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// `text` in lines that break after commas.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in text.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if line.len() + part.len() <= LINE_WIDTH => *line += part,
            Some(line) => {
                line.pop();
                lines.push(format!("    {part}"));
            }
            None => lines.push(part.to_owned()),
        }
    }
    lines
}
