//! A readable listing of a kernel, close to its source, with every type and conversion shown.

use std::fmt::{self, Display, Formatter};

use super::*;
use crate::Id;

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut listing = Listing { kernel: self, text: String::new(), depth: 0 };
        listing.kernel();
        f.write_str(&listing.text)
    }
}

struct Listing<'k> {
    kernel: &'k Kernel,
    text: String,
    depth: usize,
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

/// `text` after `prefix`, or nothing without it.
fn after(prefix: &str, text: Option<impl Display>) -> String {
    text.map(|text| format!("{prefix}{text}")).unwrap_or_default()
}

fn word_if(condition: bool, word: &str) -> &str {
    if condition { word } else { "" }
}

impl Listing<'_> {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn indented<'s>(&mut self, head: impl Display, block: impl IntoIterator<Item = &'s Stmt>) {
        self.line(head);
        self.depth += 1;
        block.into_iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    /// The indentation stands for the braces of a block.
    fn under(&mut self, head: impl Display, body: &Stmt) {
        match &body.kind {
            StmtKind::Block(block) => self.indented(head, block),
            _ => self.indented(head, [body]),
        }
    }

    fn kernel(&mut self) {
        let kernel = self.kernel;
        self.line(format!("kernel {}", kernel.name));
        self.depth += 1;
        self.declarations();
        for function in kernel.functions.values() {
            let formals = join(function.formals.iter().map(|&formal| match formal {
                Formal::Var(var) => self.var(var),
                Formal::Socket(socket) => self.socket(socket),
            }));
            let (inline, returns) = (word_if(function.inline, "inline "), after(" -> ", function.returns));
            let head = format!("{inline}function {}({formals}){returns}", function.name);
            self.indented(head, &function.body);
        }
        self.indented("main", &kernel.body);
        kernel.teardown.iter().for_each(|handler| self.under("teardown", handler));
    }

    fn declarations(&mut self) {
        let kernel = self.kernel;
        for Param { name, ty, default } in kernel.params.values() {
            self.line(format!("param {name}: {ty}{}", self.optional(" = ", default)));
        }
        for Const { name, value } in kernel.consts.values() {
            self.line(format!("const {name}: {} = {}", value.ty, self.expr(value)));
        }
        for (id, record) in kernel.records.iter() {
            let fields = record.fields.iter().map(|field| {
                format!("{}: {}", field.name.as_ref().map_or("_", |name| &name.text), self.ty(&field.ty))
            });
            self.line(format!("{} {{ {} }}", self.ty(&Type::Record(id)), join(fields)));
        }
        for (id, _) in kernel.sockets.iter().filter(|(_, socket)| !socket.is_argument) {
            self.line(self.socket(id));
        }
        for (id, var) in kernel.vars.iter().filter(|(_, var)| var.storage == Storage::Global) {
            self.line(format!("global {}", self.initialised(id, &var.init)));
        }
        for Fifo { name, ty, memory } in kernel.fifos.values() {
            self.line(format!("fifo {name}: {ty} in {}", kernel.vars[*memory].name));
        }
        kernel.filters.values().for_each(|filter| self.line(self.filter(filter)));
        kernel.locks.values().for_each(|lock| self.line(format!("lock {}", lock.name)));
        kernel.streams.values().for_each(|stream| self.line(format!("stream {}", stream.name)));
        for Walk { name, ranges, element } in kernel.walks.values() {
            self.line(format!("walk {name} = {} for {}", self.place(element), self.ranges(ranges)));
        }
    }

    fn socket(&self, id: SocketId) -> String {
        let Socket { name, ty, direction, input_queue, output_queue, .. } = &self.kernel.sockets[id];
        let direction = after(" dir=", direction.map(|way| if way == Direction::In { "in" } else { "out" }));
        let queues = self.optional(" iq=", input_queue) + &self.optional(" oq=", output_queue);
        format!("socket {name}{}{direction}{queues}", after(": ", *ty))
    }

    fn filter(&self, Filter { name, kind, socket }: &Filter) -> String {
        let kind = match kind {
            FilterKind::Range { min, max } => format!("range [{}..{}]", self.expr(min), self.expr(max)),
            FilterKind::Counter { limit, max_pass, state } => {
                let rest = self.optional(" maxpass=", max_pass) + &self.optional(" state=", state);
                format!("counter limit={}{rest}", self.expr(limit))
            }
        };
        let socket = after(" on ", socket.map(|socket| self.endpoint(Endpoint::Socket(socket))));
        format!("filter {name}: {kind}{socket}")
    }

    fn var(&self, id: VarId) -> String {
        let var = &self.kernel.vars[id];
        let placement = match &var.placement {
            Placement::Free => String::new(),
            Placement::Address(address) => format!(" at {}", self.expr(address)),
            Placement::Alias(other) => format!(" over {}", self.kernel.vars[*other].name),
            Placement::Bank(bank) => format!(" in bank {}", self.expr(bank)),
        };
        format!("{}: {}{}{placement}", var.name, word_if(var.read_only, "const "), self.ty(&var.ty))
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Array(array) => {
                let name = array.dimension.as_ref().map(|name| format!("{name}=")).unwrap_or_default();
                format!("[{name}{}]{}", self.optional("", &array.len), self.ty(&array.element))
            }
            &Type::Record(id) => {
                let record = &self.kernel.records[id];
                let name = record.name.as_ref().map(|name| name.text.clone());
                format!("{} {}", record.keyword(), name.unwrap_or_else(|| format!("#{}", id.index())))
            }
        }
    }

    fn initialised(&self, var: VarId, init: &Option<Init>) -> String {
        self.var(var) + &after(" = ", init.as_ref().map(|init| self.init(init)))
    }

    fn init(&self, init: &Init) -> String {
        match init {
            Init::Value(value) => self.expr(value),
            Init::List(items, _) => format!("{{{}}}", join(items.iter().map(|item| self.init(item)))),
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Block(block) => self.indented("block", block),
            StmtKind::Parallel(arms) => self.indented("parallel", arms),
            StmtKind::If(condition, then, otherwise) => {
                self.under(format!("if {}", self.expr(condition)), then);
                otherwise.iter().for_each(|otherwise| self.under("else", otherwise));
            }
            StmtKind::While(None, body) => self.under("forever", body),
            StmtKind::While(condition, body) => self.under(self.optional("while ", condition), body),
            StmtKind::For(it) => {
                let until = it.until.map(|until| if until == Until::Empty { "empty" } else { "control" });
                let (parallel, range) = (word_if(it.parallel, "parallel "), self.ranges([&it.range]));
                self.under(format!("{parallel}for {range}{}", after(" until ", until)), &it.body);
            }
            StmtKind::Microthread(on, body) => {
                self.under(if *on { "on a microthread" } else { "on the main thread" }, body)
            }
            StmtKind::Dispatch(dispatch) => self.dispatch(dispatch),
            simple => self.simple(simple).into_iter().for_each(|line| self.line(line)),
        }
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        let socket = self.endpoint(Endpoint::Socket(dispatch.socket));
        self.line(format!("{}dispatch {socket}", word_if(dispatch.forever, "forever ")));
        self.depth += 1;
        for Handler { name, arguments, filter, body } in &dispatch.handlers {
            let filter = filter.map(|(filter, tested)| {
                let tested = tested.map_or("", |var| &self.kernel.vars[var].name.text);
                format!("{}({tested})", self.kernel.filters[filter].name)
            });
            let arguments = join(arguments.iter().map(|&var| self.var(var)));
            self.indented(format!("{name}({arguments}){}", after(" with ", filter)), body);
        }
        self.depth -= 1;
    }

    /// The line of a statement that holds no other.
    fn simple(&self, kind: &StmtKind) -> Option<String> {
        use StmtKind::*;
        let kernel = self.kernel;
        let send = |socket, what: &str, values: &[Expr]| {
            let values = join(values.iter().map(|value| self.expr(value)));
            format!("{}[] <- {what}({values})", self.endpoint(Endpoint::Socket(socket)))
        };
        Some(match kind {
            Declare(var, init) => format!("declare {}", self.initialised(*var, init)),
            Assign(place, value) => format!("{} = {}", self.place(place), self.expr(value)),
            Update(place, op, value) => {
                format!("{} {}= {}", self.place(place), op.symbol(), self.expr(value))
            }
            Copy(to, from) => format!("{} = copy {}", self.place(to), self.place(from)),
            SetBase(var, address) => format!("{}.base = {}", kernel.vars[*var].name, self.expr(address)),
            Send(to, value) => format!("{}[]:{} <- {}", self.endpoint(*to), value.ty, self.expr(value)),
            Control(socket, word) => send(*socket, "control", std::slice::from_ref(word)),
            Packed(socket, fields) => send(*socket, Handler::WAVELET, fields),
            Message(socket, name, arguments) => send(*socket, &format!("message {name}"), arguments),
            Flip(socket) => format!("flip {}", self.endpoint(Endpoint::Socket(*socket))),
            Call(call) => self.call(call),
            Discard(value) => format!("discard {}", self.expr(value)),
            Sum(sum) => {
                let flags =
                    [word_if(sum.continues, ", continued"), word_if(!sum.stores, ", not stored")].concat();
                let (target, term) = (self.place(&sum.target), self.expr(&sum.term));
                format!("{target} = sum of {term} for {}{flags}", self.ranges(&sum.ranges))
            }
            Break => "break".to_owned(),
            Continue => "continue".to_owned(),
            Return(value) => format!("return{}", self.optional(" ", value)),
            Signal(lock) => format!("signal {}", kernel.locks[*lock].name),
            Wait(lock) => format!("wait {}", kernel.locks[*lock].name),
            Reset(walk) => format!("reset {}", kernel.walks[*walk].name),
            SetLength(walk, len) => format!("{}.len = {}", kernel.walks[*walk].name, self.expr(len)),
            Bind(stream, source) => {
                format!("bind {} = {}", kernel.streams[*stream].name, self.expr(source))
            }
            Print(pieces) => format!("print({})", self.pieces(pieces)),
            Assert(condition, pieces) => {
                format!("assert {} else ({})", self.expr(condition), self.pieces(pieces))
            }
            Block(_) | Parallel(_) | If(..) | While(..) | For(_) | Microthread(..) | Dispatch(_) => {
                return None;
            }
        })
    }

    fn pieces(&self, pieces: &[Piece]) -> String {
        join(pieces.iter().map(|piece| match piece {
            Piece::Text(text) => format!("{text:?}"),
            Piece::Value(value) => self.expr(value),
        }))
    }

    fn ranges<'r>(&self, ranges: impl IntoIterator<Item = &'r Range>) -> String {
        join(ranges.into_iter().map(|Range { index, start, end }| {
            let index = &self.kernel.indices[*index].name.text;
            format!("{index} in [{}..{}]", self.expr(start), self.optional("", end))
        }))
    }

    fn optional(&self, prefix: &str, expr: &Option<Expr>) -> String {
        after(prefix, expr.as_ref().map(|expr| self.expr(expr)))
    }

    /// Literals show their type unless it is `xp`.
    fn expr(&self, expr: &Expr) -> String {
        let (kernel, ty) = (self.kernel, expr.ty);
        let of = |part| self.expr(part);
        match &expr.kind {
            ExprKind::Int(value) if ty == Scalar::Xp => value.to_string(),
            ExprKind::Int(value) => format!("{value}:{ty}"),
            ExprKind::Float(value) => format!("{value:?}:{ty}"),
            ExprKind::Param(id) => kernel.params[*id].name.text.clone(),
            ExprKind::Const(id) => kernel.consts[*id].name.text.clone(),
            ExprKind::Index(id) => kernel.indices[*id].name.text.clone(),
            ExprKind::Load(place) => self.place(place),
            ExprKind::Receive(from) => format!("{}[]:{ty}", self.endpoint(*from)),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Base(place) => self.place(place) + ".base",
            ExprKind::Descriptor(endpoint) => format!("descriptor({})", self.endpoint(*endpoint)),
            ExprKind::Unary(op, a) => format!("{}{}", op.symbol(), of(a)),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                format!("{}({}, {})", op.symbol(), of(a), of(b))
            }
            ExprKind::Binary(op, a, b) => format!("({} {} {})", of(a), op.symbol(), of(b)),
            ExprKind::Select(a, b, c) => format!("({} ? {} : {})", of(a), of(b), of(c)),
            ExprKind::Convert(a) => format!("{ty}({})", of(a)),
            ExprKind::Bitcast(a) => format!("bitcast({ty}, {})", of(a)),
            ExprKind::Halves(a, b) => format!("halves({}, {})", of(a), of(b)),
        }
    }

    fn call(&self, call: &Call) -> String {
        let arguments = call.arguments.iter().map(|argument| match argument {
            Argument::Value(value) => self.expr(value),
            Argument::Reference(place) => format!("&{}", self.place(place)),
            Argument::Slice(first, len) => format!("&{} for {}", self.place(first), self.expr(len)),
            Argument::Socket(socket) => self.endpoint(Endpoint::Socket(*socket)).to_owned(),
        });
        format!("{}({})", self.kernel.functions[call.function].name, join(arguments))
    }

    fn place(&self, place: &Place) -> String {
        let Var { name, ty, .. } = &self.kernel.vars[place.var];
        let (mut text, mut ty) = (name.text.clone(), ty);
        for step in &place.path {
            match (step, ty) {
                (Step::Index(index), Type::Array(array)) => {
                    text += &format!("[{}]", self.expr(index));
                    ty = &array.element;
                }
                (&Step::Field(field), &Type::Record(record)) => {
                    let field = &self.kernel.records[record].fields[field];
                    text += &after(".", field.name.as_ref().map(|name| &name.text));
                    ty = &field.ty;
                }
                _ => text.push('?'),
            }
        }
        text
    }

    fn endpoint(&self, endpoint: Endpoint) -> &str {
        match endpoint {
            Endpoint::Socket(id) => &self.kernel.sockets[id].name.text,
            Endpoint::Fifo(id) => &self.kernel.fifos[id].name.text,
            Endpoint::Walk(id) => &self.kernel.walks[id].name.text,
            Endpoint::Stream(id) => &self.kernel.streams[id].name.text,
        }
    }
}
