//! The builder calls for expressions and statements. A nested statement is built first and kept in a
//! variable, so the calls stay flat however deep the kernel nests.

use proc_macro2::{Ident, Literal, Punct, Spacing, TokenStream};
use quote::{ToTokens, format_ident, quote};
use tungsten_ir::kernel::{
    Argument, BinaryOp, Call, Dispatch, Endpoint, Expr, ExprKind, For, Handler, Init, Piece, Place, Range,
    Step, Stmt, StmtKind, Sum, Type, UnaryOp,
};

use super::declarations::{Emitter, field, scalar};
use super::{array, call, float, member, variant};
use crate::names;

/// Rust's own operator for `op`, or else the builder's method, which is named after it.
fn spelling(op: BinaryOp) -> Result<TokenStream, String> {
    if op.is_comparison() || op.is_logical() || matches!(op, BinaryOp::Min | BinaryOp::Max) {
        return Err(names::snake_case(&format!("{op:?}")));
    }
    let spacing = |at| if at + 1 < op.symbol().len() { Spacing::Joint } else { Spacing::Alone };
    Ok(op
        .symbol()
        .char_indices()
        .map(|(at, mark)| Punct::new(mark, spacing(at)).into_token_stream())
        .collect())
}

/// `receiver.method(arguments)`
fn method<const N: usize>(receiver: impl ToTokens, method: &str, arguments: [TokenStream; N]) -> TokenStream {
    let method = format_ident!("{method}");
    quote!(#receiver.#method(#(#arguments),*))
}

impl Emitter<'_> {
    pub fn expr(&self, expr: &Expr) -> TokenStream {
        let ty = scalar(expr.ty);
        match &expr.kind {
            ExprKind::Int(value) => method(ty, "int", [Literal::i64_unsuffixed(*value).into_token_stream()]),
            ExprKind::Float(value) => method(ty, "float", [float(*value)]),
            ExprKind::Param(param) => self.handle(*param).into_token_stream(),
            ExprKind::Const(constant) => self.handle(*constant).into_token_stream(),
            ExprKind::Index(index) => self.handle(*index).into_token_stream(),
            ExprKind::Load(place) => self.place(place),
            ExprKind::Receive(from @ (Endpoint::Socket(_) | Endpoint::Stream(_))) => {
                method(self.endpoint(*from), "receive", [ty])
            }
            ExprKind::Receive(from) => method(self.endpoint(*from), "receive", []),
            ExprKind::Unary(op, value) => match (op, self.operand(value)) {
                (UnaryOp::Negate, value) => quote!(-#value),
                (UnaryOp::Complement, value) => quote!(!#value),
                (UnaryOp::Not, value) => quote!(#value.logical_not()),
            },
            ExprKind::Binary(op, left, right) => match spelling(*op) {
                Ok(operator) => TokenStream::from_iter([self.operand(left), operator, self.operand(right)]),
                Err(name) => method(self.operand(left), &name, [self.expr(right)]),
            },
            ExprKind::Select(condition, then, otherwise) => {
                method(self.operand(condition), "select", [self.expr(then), self.expr(otherwise)])
            }
            ExprKind::Convert(value) => method(self.operand(value), "cast", [ty]),
            ExprKind::Bitcast(value) => method(self.operand(value), "bitcast", [ty]),
            ExprKind::Halves(low, high) => method(ty, "halves", [self.expr(low), self.expr(high)]),
            ExprKind::Call(call) => self.call("result", call),
            ExprKind::Base(place) => method(self.place(place), "base", []),
            ExprKind::Descriptor(endpoint) => method(self.endpoint(*endpoint), "descriptor", []),
        }
    }

    /// An expression that binds tighter than any operator.
    fn operand(&self, expr: &Expr) -> TokenStream {
        let tokens = self.expr(expr);
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Negate | UnaryOp::Complement, _) => quote!((#tokens)),
            ExprKind::Binary(op, ..) if spelling(*op).is_ok() => quote!((#tokens)),
            _ => tokens,
        }
    }

    pub fn item(&self, expr: &Expr) -> TokenStream {
        call!(Item::of(self.expr(expr)))
    }

    fn endpoint(&self, endpoint: Endpoint) -> Ident {
        match endpoint {
            Endpoint::Socket(socket) => self.handle(socket),
            Endpoint::Fifo(fifo) => self.handle(fifo),
            Endpoint::Walk(walk) => self.handle(walk),
            Endpoint::Stream(stream) => self.handle(stream),
        }
    }

    pub fn place(&self, place: &Place) -> TokenStream {
        let (mut tokens, mut ty) =
            (self.handle(place.var).into_token_stream(), &self.kernel.vars[place.var].ty);
        for step in &place.path {
            (tokens, ty) = match (step, ty) {
                (Step::Index(index), Type::Array(array)) => {
                    (method(tokens, "at", [self.expr(index)]), &array.element)
                }
                (&Step::Field(index), &Type::Record(record)) => {
                    let field = field(record, index);
                    (quote!(#tokens.field(#field)), &self.kernel.records[record].fields[index].ty)
                }
                _ => unreachable!("the type checker matches each step to its aggregate"),
            };
        }
        tokens
    }

    fn call(&self, how: &str, call: &Call) -> TokenStream {
        let formals = self.kernel.functions[call.function].formals.iter().map(|formal| self.formal(*formal));
        let arguments = formals.zip(&call.arguments).map(|(formal, argument)| match argument {
            Argument::Value(value) => method(formal, "given", [self.expr(value)]),
            Argument::Reference(place) => method(formal, "referring_to", [self.place(place)]),
            Argument::Slice(first, len) => method(formal, "slicing", [self.place(first), self.expr(len)]),
            Argument::Socket(socket) => method(formal, "given", [self.handle(*socket).into_token_stream()]),
        });
        method(quote!(k), how, [self.handle(call.function).into_token_stream(), array(arguments)])
    }

    pub fn init(&self, init: &Init) -> TokenStream {
        match init {
            Init::Value(value) => call!(Init::value(self.expr(value))),
            Init::List(items, _) => literal_table(items)
                .unwrap_or_else(|| call!(Init::list(array(items.iter().map(|item| self.init(item)))))),
        }
    }

    fn range(&self, range: &Range) -> TokenStream {
        let (index, start) = (self.handle(range.index), self.expr(&range.start));
        match &range.end {
            Some(end) => method(index, "range", [start, self.expr(end)]),
            None => method(index, "endless", [start]),
        }
    }

    pub fn ranges(&self, ranges: &[Range]) -> TokenStream {
        array(ranges.iter().map(|range| self.range(range)))
    }

    fn pieces(&self, pieces: &[Piece]) -> TokenStream {
        array(pieces.iter().map(|piece| match piece {
            Piece::Text(text) => quote!(Piece::text(#text)),
            Piece::Value(value) => call!(Piece::value(self.expr(value))),
        }))
    }

    /// Builds `statement` now, and gives the variable that holds it.
    fn nested(&mut self, statement: &Stmt) -> TokenStream {
        let statement = self.statement(statement);
        self.statements += 1;
        let name = format_ident!("s{}", self.statements);
        self.out.extend(quote!(let #name = #statement;));
        name.into_token_stream()
    }

    pub fn block(&mut self, block: &[Stmt]) -> TokenStream {
        array(block.iter().map(|statement| self.nested(statement)))
    }

    pub fn statement(&mut self, statement: &Stmt) -> TokenStream {
        match &statement.kind {
            StmtKind::Declare(var, None) => method(self.handle(*var), "declare", []),
            StmtKind::Declare(var, Some(init)) => method(self.handle(*var), "declare_as", [self.init(init)]),
            StmtKind::Assign(place, value) => method(self.place(place), "set", [self.expr(value)]),
            StmtKind::Update(place, op, value) => {
                method(self.place(place), "update", [member(quote!(BinaryOp), op), self.expr(value)])
            }
            StmtKind::Copy(to, from) => method(self.place(to), "copy_from", [self.place(from)]),
            StmtKind::SetBase(var, address) => method(self.handle(*var), "set_base", [self.expr(address)]),
            StmtKind::Send(to, value) => method(self.endpoint(*to), "send", [self.expr(value)]),
            StmtKind::Control(socket, word) => method(self.handle(*socket), "control", [self.expr(word)]),
            StmtKind::Packed(socket, fields) => method(self.handle(*socket), "packed", [self.items(fields)]),
            StmtKind::Message(socket, name, values) => {
                method(self.handle(*socket), "message", [name.text.to_token_stream(), self.items(values)])
            }
            StmtKind::Flip(socket) => method(self.handle(*socket), "flip", []),
            StmtKind::Call(call) => self.call("call", call),
            StmtKind::Discard(value) => call!(Stmt::discard(self.expr(value))),
            StmtKind::Block(block) => call!(Stmt::block(self.block(block))),
            StmtKind::If(condition, then, None) => {
                call!(Stmt::when(self.expr(condition), self.nested(then)))
            }
            StmtKind::If(condition, then, Some(otherwise)) => {
                call!(Stmt::either(self.expr(condition), self.nested(then), self.nested(otherwise)))
            }
            StmtKind::While(Some(condition), body) => {
                call!(Stmt::repeat_while(self.expr(condition), self.nested(body)))
            }
            StmtKind::While(None, body) => call!(Stmt::forever(self.nested(body))),
            StmtKind::For(repeat) => self.repeat(repeat),
            StmtKind::Sum(sum) => self.sum(sum),
            StmtKind::Break => call!(Stmt::break_loop()),
            StmtKind::Continue => call!(Stmt::continue_loop()),
            StmtKind::Return(None) => call!(Stmt::leave()),
            StmtKind::Return(Some(value)) => {
                method(self.function.map(|function| self.handle(function)), "give", [self.expr(value)])
            }
            StmtKind::Parallel(arms) => call!(Stmt::parallel(self.block(arms))),
            StmtKind::Dispatch(dispatch) => self.dispatch(dispatch),
            StmtKind::Signal(lock) => method(self.handle(*lock), "signal", []),
            StmtKind::Wait(lock) => method(self.handle(*lock), "wait", []),
            StmtKind::Reset(walk) => method(self.handle(*walk), "reset", []),
            StmtKind::SetLength(walk, len) => method(self.handle(*walk), "set_len", [self.expr(len)]),
            StmtKind::Bind(stream, descriptor) => {
                method(self.handle(*stream), "bind", [self.expr(descriptor)])
            }
            StmtKind::Microthread(enabled, body) => {
                method(self.nested(body), "microthread", [quote!(#enabled)])
            }
            StmtKind::Print(pieces) => call!(Stmt::print(self.pieces(pieces))),
            StmtKind::Assert(condition, pieces) => {
                call!(Stmt::assert(self.expr(condition), self.pieces(pieces)))
            }
        }
    }

    fn items(&self, values: &[Expr]) -> TokenStream {
        array(values.iter().map(|value| self.item(value)))
    }

    fn repeat(&mut self, For { range, parallel, until, body }: &For) -> TokenStream {
        let (range, until) = (self.range(range), until.iter().map(variant));
        let each = if *parallel { "each_in_parallel" } else { "each" };
        method(quote!(#range #(.until(Until::#until))*), each, [self.nested(body)])
    }

    fn sum(&self, Sum { ranges, target, term, continues, stores }: &Sum) -> TokenStream {
        let sum = method(self.place(target), "sum", [self.ranges(ranges), self.expr(term)]);
        let (continued, unstored) =
            (continues.then(|| quote!(.continued())), (!stores).then(|| quote!(.unstored())));
        quote!(#sum #continued #unstored .run())
    }

    fn dispatch(&mut self, Dispatch { socket, forever, handlers }: &Dispatch) -> TokenStream {
        let handlers = array(handlers.iter().map(|handler| self.handler(handler)));
        method(self.handle(*socket), if *forever { "dispatch_forever" } else { "dispatch" }, [handlers])
    }

    fn handler(&mut self, Handler { name, arguments, filter, body }: &Handler) -> TokenStream {
        let (name, body) = (&name.text, self.block(body));
        let arguments = arguments.iter().map(|argument| self.handle(*argument));
        let filter =
            filter.map(|(filter, tested)| match (self.handle(filter), tested.map(|var| self.handle(var))) {
                (filter, Some(tested)) => quote!(.with_range(#filter, #tested)),
                (filter, None) => quote!(.with(#filter)),
            });
        quote!(Handler::new(#name, #body) #(.taking(#arguments))* #filter)
    }
}

/// A list of literals of one type as a slice, which costs rustc far less than a call for each.
fn literal_table(items: &[Init]) -> Option<TokenStream> {
    let Init::Value(Expr { ty: first, .. }) = items.first()? else { return None };
    let literal = |item: &Init| match item {
        Init::Value(Expr { kind, ty, .. }) if ty == first => match kind {
            ExprKind::Int(value) => Some(Literal::i64_unsuffixed(*value).into_token_stream()),
            ExprKind::Float(value) => Some(float(*value)),
            _ => None,
        },
        _ => None,
    };
    let (literals, ty) = (items.iter().map(literal).collect::<Option<Vec<_>>>()?, scalar(*first));
    let method = if first.is_float() { quote!(floats) } else { quote!(ints) };
    Some(quote!(Init::#method(#ty, &[#(#literals),*])))
}
