//! Prints statements.

use tungsten_ir::kernel::*;
use tungsten_ir::visit::Node;
use tungsten_syntax::format::Language;

use super::expr::Position;
use super::printer::{Item, Local, Printer, braced};
use crate::comments::comment;

/// A body goes on the line of its `if` or its loop if the two have at most this many characters.
const LINE_WIDTH: usize = 96;

impl Printer<'_> {
    pub fn statements(&mut self, block: &[Stmt]) -> Vec<String> {
        self.scoped(|this| block.iter().flat_map(|stmt| this.stmt(stmt)).collect())
    }

    pub fn teardown(&mut self) -> Vec<String> {
        let Some(handler) = &self.kernel.teardown else { return Vec::new() };
        let lines = self.commented(&handler.span, |this| {
            [vec!["#pragma teardown on".to_owned()], braced("", this.contents(handler))].concat()
        });
        [vec![String::new()], lines].concat()
    }

    fn stmt(&mut self, stmt: &Stmt) -> Vec<String> {
        self.commented(&stmt.span, |this| this.uncommented(stmt))
    }

    /// The lines between the braces that would hold `body`.
    fn contents(&mut self, body: &Stmt) -> Vec<String> {
        match &body.kind {
            StmtKind::Block(block) => {
                // The comments of a block belong inside it, and none of them to its first statement.
                let mut lines = self.commented(&body.span, |_| vec![String::new()]);
                lines.iter_mut().for_each(|line| *line = line.trim_start().to_owned());
                lines.retain(|line| !line.is_empty());
                [lines, self.statements(block)].concat()
            }
            _ => self.statements(std::slice::from_ref(body)),
        }
    }

    /// `head` and its body. An `if` always gets braces here, so that no `else` can change its owner.
    fn under(&mut self, head: String, body: &Stmt) -> Vec<String> {
        let is_simple = match &body.kind {
            StmtKind::For(_) => true,
            StmtKind::Sum(_) | StmtKind::Dispatch(_) | StmtKind::Block(_) | StmtKind::Reset(_) => false,
            _ => Node::Stmt(body).children().iter().all(|child| child.stmt().is_none()),
        };
        let mut lines = self.contents(body);
        match lines.first_mut() {
            Some(first) if is_simple && is_code(first) && head.len() + first.len() < LINE_WIDTH => {
                *first = format!("{head} {first}");
                lines
            }
            _ => braced(&head, lines),
        }
    }

    fn uncommented(&mut self, stmt: &Stmt) -> Vec<String> {
        let line = match &stmt.kind {
            StmtKind::Declare(var, init) => {
                return [self.variable(*var, init.as_ref()), self.fifos_over(*var)].concat();
            }
            StmtKind::Block(block) => return self.block(stmt, block),
            StmtKind::Parallel(arms) => return braced("parallel", self.statements(arms)),
            StmtKind::If(condition, then, otherwise) => {
                return self.conditional(condition, then, otherwise.as_deref());
            }
            StmtKind::While(condition, body) => return self.while_loop(condition.as_ref(), body),
            StmtKind::For(each) => return self.scoped(|this| this.for_loop(each)),
            StmtKind::Sum(sum) => return self.scoped(|this| this.sum(sum)),
            StmtKind::Dispatch(dispatch) => return self.dispatch(stmt, dispatch),
            StmtKind::Microthread(on, body) => return self.microthread(*on, body),
            StmtKind::Print(pieces) => return self.as_comment("print", None, pieces),
            StmtKind::Assert(condition, pieces) => return self.as_comment("assert", Some(condition), pieces),
            &StmtKind::Reset(walk) if self.walks_in_place.contains(&walk) && self.declares(stmt, walk) => {
                return self.in_place(Item::Walk(walk));
            }
            StmtKind::Assign(to, value) => {
                format!("{} {} {}", self.place(to), arrow(stmt, to), self.expr(value, Position::Coerced))
            }
            StmtKind::Update(place, op, value) => self.update(stmt, place, *op, value),
            StmtKind::Copy(to, from) => {
                format!("{} {} {}", self.place(to), arrow(stmt, to), self.place(from))
            }
            StmtKind::SetBase(var, to) => {
                format!("{}.base = {}", self.var(*var), self.expr(to, Position::Natural))
            }
            &StmtKind::Send(Endpoint::Socket(socket), ref value) => self.send(socket, value),
            StmtKind::Send(to, value) => {
                format!("{}[] <- {}", self.refer(*to), self.expr(value, Position::Coerced))
            }
            StmtKind::Control(socket, word) => {
                let position = if word.ty == Scalar::U32 { Position::Coerced } else { Position::Typed };
                self.message(*socket, "control", std::slice::from_ref(word), position)
            }
            StmtKind::Packed(socket, fields) => {
                self.message(*socket, Handler::WAVELET, fields, Position::Typed)
            }
            StmtKind::Message(socket, name, values) => {
                self.message(*socket, &name.text, values, Position::Natural)
            }
            StmtKind::Flip(socket) => format!("flip {}[]", self.refer(Item::Socket(*socket))),
            StmtKind::Call(call) => self.call(call),
            StmtKind::Discard(value) => self.expr(value, Position::Typed),
            StmtKind::Break => "break".to_owned(),
            StmtKind::Continue => "continue".to_owned(),
            StmtKind::Return(None) => "return".to_owned(),
            StmtKind::Return(Some(value)) => format!("return {}", self.expr(value, Position::Coerced)),
            StmtKind::Signal(lock) => format!("signal {}", self.refer(Item::Lock(*lock))),
            StmtKind::Wait(lock) => format!("wait {}", self.refer(Item::Lock(*lock))),
            StmtKind::Reset(walk) => format!("reset {}", self.refer(Item::Walk(*walk))),
            StmtKind::SetLength(walk, len) => {
                format!("{}.len = {}", self.refer(Item::Walk(*walk)), self.expr(len, Position::Coerced))
            }
            StmtKind::Bind(stream, source) => {
                format!("{} = {}", self.refer(Item::Stream(*stream)), self.expr(source, Position::Coerced))
            }
        };
        vec![line + ";"]
    }

    /// Whether this `reset` stands for the walk's declaration. The builder's first one does.
    fn declares(&mut self, reset: &Stmt, walk: WalkId) -> bool {
        let is_written_reset = reset.span.text().starts_with("reset");
        !is_written_reset && self.fragment.walks.insert(walk)
    }

    /// A block that specialisation has emptied is left out.
    fn block(&mut self, stmt: &Stmt, block: &[Stmt]) -> Vec<String> {
        let is_main =
            stmt.span.text().strip_prefix("main").is_some_and(|rest| rest.trim_start().starts_with('{'));
        match self.statements(block) {
            lines if !lines.iter().any(|line| is_code(line)) => lines,
            lines => braced(if is_main { "main" } else { "" }, lines),
        }
    }

    fn conditional(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Vec<String> {
        let head = format!("if ({})", self.expr(condition, Position::Natural));
        let mut lines = self.under(head, then);
        let mut rest = match otherwise {
            None => return lines,
            Some(next @ Stmt { kind: StmtKind::If(..), .. }) => match self.stmt(next) {
                mut chain if is_code(&chain[0]) => {
                    chain[0].insert_str(0, "else ");
                    chain
                }
                commented => braced("else", commented),
            },
            Some(otherwise) => self.under("else".to_owned(), otherwise),
        };
        if lines.pop_if(|last| last == "}").is_some() {
            rest[0].insert_str(0, "} ");
        }
        [lines, rest].concat()
    }

    fn while_loop(&mut self, condition: Option<&Expr>, body: &Stmt) -> Vec<String> {
        let head = match condition {
            Some(condition) => format!("while ({})", self.expr(condition, Position::Natural)),
            None => "forever".to_owned(),
        };
        let mut lines = self.contents(body);
        if !lines.iter().any(|line| is_code(line)) {
            let name = self.scoped(|this| this.fresh("unused"));
            lines.push(format!("xp {name} = 0; // The vendor's compiler refuses a loop with no statement."));
        }
        braced(&head, lines)
    }

    fn for_loop(&mut self, For { range, parallel, until, body }: &For) -> Vec<String> {
        if *until == Some(Until::Empty) && self.kernel.indices[range.index].name.text == "_" {
            return self.under("until empty".to_owned(), body);
        }
        let head = format!("{}{}", if *parallel { "parallel " } else { "∀" }, self.range(range));
        let head = match until {
            None => head,
            Some(Until::Empty) => format!("until empty {head}"),
            Some(Until::Control) => format!("{head} until control"),
        };
        self.under(head, body)
    }

    /// `i in [a, b)`, which brings `i` into scope.
    fn range(&mut self, Range { index, start, end }: &Range) -> String {
        let start = self.expr(start, Position::Natural);
        let end = end.as_ref().map_or("∞".to_owned(), |end| self.expr(end, Position::Natural));
        format!("{} in [{start}, {end})", self.declare(Local::Index(*index)))
    }

    pub fn loops(&mut self, ranges: &[Range]) -> String {
        ranges.iter().map(|range| format!("∀{}", self.range(range))).collect::<Vec<_>>().join(" ")
    }

    fn sum(&mut self, sum: &Sum) -> Vec<String> {
        let hints = [sum.continues.then_some("dot.state(on)"), (!sum.stores).then_some("dot.load(off)")];
        let hints = hints.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let (loops, target) = (self.loops(&sum.ranges), self.place(&sum.target));
        let line =
            format!("{loops} {target} = ∑ {};", self.expr(&sum.term, self.stored_in(&sum.target, &sum.term)));
        (!hints.is_empty()).then(|| format!("[[{hints}]]")).into_iter().chain([line]).collect()
    }

    /// A hint applies to the next statement, so one that has only comments left must go too.
    fn microthread(&mut self, on: bool, body: &Stmt) -> Vec<String> {
        let mut lines = self.stmt(body);
        if lines.iter().any(|line| is_code(line)) {
            lines.insert(0, format!("[[uthread.enable({})]]", if on { "on" } else { "off" }));
        }
        lines
    }

    fn dispatch(&mut self, stmt: &Stmt, dispatch: &Dispatch) -> Vec<String> {
        let mut written =
            stmt.span.text().split_whitespace().take_while(|word| !word.starts_with("dispatch"));
        let main = if written.any(|word| word == "main") { "main " } else { "" };
        let forever = if dispatch.forever { "forever " } else { "" };
        let head = format!("{forever}{main}dispatch({})", self.refer(Item::Socket(dispatch.socket)));
        let handlers = (dispatch.handlers.iter()).flat_map(|handler| {
            self.commented(&handler.name.span, |this| this.scoped(|this| this.handler(handler)))
        });
        braced(&head, handlers.collect())
    }

    fn handler(&mut self, Handler { name, arguments, filter, body }: &Handler) -> Vec<String> {
        let mut head = format!("{name}({})", self.formals(arguments));
        if let Some((filter, tested)) = *filter {
            head += &format!(" with {}", self.refer(Item::Filter(filter)));
            head.extend(tested.map(|var| format!("({})", self.var(var))));
        }
        braced(&head, self.statements(body))
    }

    /// An update or a sum may compute in a wider type than its target has.
    fn stored_in(&self, target: &Place, value: &Expr) -> Position {
        let is_same = self.kernel.type_of(target) == Some(&Type::Scalar(value.ty));
        if is_same { Position::Coerced } else { Position::Typed }
    }

    fn update(&mut self, stmt: &Stmt, place: &Place, op: BinaryOp, value: &Expr) -> String {
        let position = if op.is_shift() { Position::Natural } else { self.stored_in(place, value) };
        let (target, value) = (self.place(place), self.expr(value, position));
        match op {
            BinaryOp::Add if arrow(stmt, place) == "<-" => format!("{target} <+- {value}"),
            BinaryOp::Min | BinaryOp::Max => format!("{target} = {}({target}, {value})", op.symbol()),
            _ => format!("{target} {}= {value}", op.symbol()),
        }
    }

    fn send(&mut self, socket: SocketId, value: &Expr) -> String {
        let name = self.refer(Item::Socket(socket));
        if let Some(raw) = raw_wavelet(value) {
            return format!("wv:{name}[] <- {}", self.expr(raw, Position::Typed));
        }
        let plain = if value.ty.is_float() { Scalar::Sp } else { Scalar::Xp };
        let is_literal = matches!(value.kind, ExprKind::Int(_) | ExprKind::Float(_));
        let is_inferred = is_literal && self.kernel.sockets[socket].ty.unwrap_or(plain) == value.ty;
        let text = self.expr(value, if is_inferred { Position::Coerced } else { Position::Typed });
        match value.kind {
            // Without parentheses, a call would be a message for a handler of its name.
            ExprKind::Call(_)
            | ExprKind::Bitcast(_)
            | ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..) => {
                format!("{name}[] <- ({text})")
            }
            _ => format!("{name}[] <- {text}"),
        }
    }

    fn message(&mut self, socket: SocketId, name: &str, values: &[Expr], position: Position) -> String {
        let values: Vec<String> = values.iter().map(|value| self.expr(value, position)).collect();
        format!("{}[] <- {name}({})", self.refer(Item::Socket(socket)), values.join(", "))
    }

    /// A `print` or an `assert`, which works again here once the `//` is removed.
    fn as_comment(&mut self, name: &str, condition: Option<&Expr>, pieces: &[Piece]) -> Vec<String> {
        let (mut format, mut values) = (String::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Text(text) => format += &text.replace('{', "{{").replace('}', "}}"),
                Piece::Value(value) => {
                    format += "{}";
                    values.push(self.expr(value, Position::Natural));
                }
            }
        }
        let condition = condition.map(|condition| self.expr(condition, Position::Natural));
        let arguments = condition.into_iter().chain((!format.is_empty()).then(|| format!("{format:?}")));
        let arguments: Vec<String> = arguments.chain(values).collect();
        vec![comment(&format!("{name}({});", arguments.join(", ")), Language::Tungsten)]
    }
}

fn is_code(line: &str) -> bool {
    !line.trim_start().is_empty() && !line.trim_start().starts_with("//")
}

/// `<-` if the source has an arrow after the target, or else `=`.
fn arrow(stmt: &Stmt, target: &Place) -> &'static str {
    let written = stmt.span.text().strip_prefix(target.span.text()).unwrap_or_default().trim_start();
    if ["<-", "<+-", "←"].iter().any(|arrow| written.starts_with(arrow)) { "<-" } else { "=" }
}

/// The value of `wv:socket[] <- value`, if that is how `sent` can be written.
fn raw_wavelet(sent: &Expr) -> Option<&Expr> {
    match (&sent.kind, sent.ty) {
        (ExprKind::Bitcast(value), Scalar::Wv) => Some(value),
        (ExprKind::Convert(half), Scalar::Wv) => match (&half.kind, half.ty) {
            (ExprKind::Bitcast(value), Scalar::U16) => Some(value),
            _ => None,
        },
        _ => None,
    }
}
