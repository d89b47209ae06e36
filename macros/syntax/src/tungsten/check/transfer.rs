//! Sends and receives.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::expr::{Context, Operand, wrap};
use super::literal::is_pattern;
use super::scope::{Symbol, misused};
use super::{TypeChecker, all, type_error, unsupported};
use crate::tungsten::{UNTYPED_RECEIVE, ast};

impl<'a> TypeChecker<'a> {
    fn endpoint(&mut self, name: &'a Name) -> Option<Endpoint> {
        let definition = self.lookup(name, "a socket")?;
        match definition.symbol {
            Symbol::Endpoint(endpoint) => Some(endpoint),
            Symbol::Var(_) => {
                let error = misused(name, &definition, "a socket");
                self.fail(error.help("empty brackets send or receive; an array needs an index"))
            }
            _ => self.fail(misused(name, &definition, "a socket")),
        }
    }

    pub(super) fn receive(&mut self, name: &'a Name, span: &Span, context: Context) -> Option<Operand> {
        let source = self.endpoint(name)?;
        let ty = match (source, context) {
            (Endpoint::Fifo(_) | Endpoint::Walk(_), _) => self.endpoints.declared(source),
            (_, Context::Wants(ty)) => Some(ty),
            _ => self.endpoints.inferred(source),
        };
        let Some(ty) = ty.inspect(|&ty| self.endpoints.record(source, Direction::In, ty)).or(context.ty())
        else {
            let mut error = type_error(span, format!("{UNTYPED_RECEIVE} `{name}[]` receives"));
            if let [first, second, ..] = self.endpoints.transferred(source) {
                error = error.note(format!("elsewhere it carries both `{first}` and `{second}`"));
            }
            return self
                .fail(error.help(format!("cast it, as in `(sp){name}[]`, or declare `sp socket {name};`")));
        };
        Some(Operand::new(ExprKind::Receive(source), ty, span))
    }

    /// `name[] <- value`, or `ty:name[] <- value`.
    pub(super) fn send(
        &mut self,
        name: &'a Name,
        ty: Option<Scalar>,
        value: &'a ast::Expr,
    ) -> Option<StmtKind> {
        let target = self.endpoint(name)?;
        let socket = match target {
            Endpoint::Socket(socket) => socket,
            Endpoint::Stream(_) => return self.refuse(&name.span, "a stream can only be read"),
            _ if ty.is_some() => {
                return self
                    .fail(unsupported(&name.span, "choosing the type of a write to a FIFO or an iterator"));
            }
            Endpoint::Fifo(_) | Endpoint::Walk(_) => {
                return Some(StmtKind::Send(target, self.expr_as(value, self.endpoints.declared(target)?)?));
            }
        };
        if let ast::ExprKind::Call(call) = &value.kind
            && !matches!(call.name.text.as_str(), "min" | "max" | "bitcast" | "sizeof")
        {
            return self.message(socket, call);
        }
        let value = match ty {
            Some(Scalar::Wv) => self.raw_wavelet(value),
            Some(ty) => self.expr_as(value, ty),
            None => self.sent_value(target, value),
        }?;
        self.endpoints.record(target, Direction::Out, value.ty);
        Some(StmtKind::Send(target, value))
    }

    fn sent_value(&mut self, socket: Endpoint, value: &'a ast::Expr) -> Option<Expr> {
        let declared = self.endpoints.declared(socket);
        let relays = matches!(value.unparenthesized().kind, ast::ExprKind::Transfer(_));
        let usual = if relays { self.endpoints.inferred(socket) } else { declared };
        match self.value(value, usual.map_or(Context::Free, Context::Suggests))? {
            Operand::Literal(number, span) => {
                let plain = match number {
                    ast::Number::Float(_) => Scalar::Sp,
                    ast::Number::Int(0x8000..=0xffff) if !is_pattern(&span) => Scalar::U16,
                    ast::Number::Int(_) => Scalar::Xp,
                };
                self.literal(number, declared.unwrap_or(plain), &span)
            }
            Operand::Typed(expr) => Some(*expr),
        }
    }

    /// The bits of a value as a whole wavelet.
    fn raw_wavelet(&mut self, value: &'a ast::Expr) -> Option<Expr> {
        let expr = match self.value(value, Context::Suggests(Scalar::Wv))? {
            Operand::Literal(number, span) if !number.is_float() => {
                return self.literal(number, Scalar::Wv, &span);
            }
            value => value.into_expr(),
        };
        match expr.ty {
            Scalar::Wv => Some(expr),
            ty if ty.words() == 1 => Some(wrap(ExprKind::Bitcast, expr, Scalar::U16).converted(Scalar::Wv)),
            ty if ty.words() == 2 => Some(wrap(ExprKind::Bitcast, expr, Scalar::Wv)),
            ty => self.refuse(&expr.span, format!("a wavelet has 32 bits, and `{ty}` has {}", ty.bits())),
        }
    }

    /// A call on the right of a send: a control wavelet, packed fields, or a message for a handler.
    fn message(&mut self, socket: SocketId, call: &'a ast::Call) -> Option<StmtKind> {
        let ast::Call { name, arguments, .. } = call;
        match name.text.as_str() {
            "control" => {
                let [word] = self.exactly(call)?;
                self.control_word(word).map(|word| StmtKind::Control(socket, word))
            }
            Handler::WAVELET => {
                let fields =
                    all(arguments.iter().map(|field| self.packed_field(field, arguments.len() == 1)))?;
                Some(StmtKind::Packed(socket, fields))
            }
            _ => {
                Some(StmtKind::Message(socket, name.clone(), all(arguments.iter().map(|it| self.expr(it)))?))
            }
        }
    }

    fn control_word(&mut self, word: &'a ast::Expr) -> Option<Expr> {
        let value = self.value(word, Context::Wants(Scalar::U32))?;
        match value.ty() {
            Scalar::Wv => Some(value.into_expr()),
            ty if ty.is_float() || ty == Scalar::U64 => {
                self.refuse(&word.span, format!("a control word is a `u32` or a `wv`, not `{ty}`"))
            }
            _ => self.coerce_bits(value, Scalar::U32),
        }
    }

    /// Checks one field of a packed send. A literal takes 16 bits if it shares the wavelet with other fields.
    fn packed_field(&mut self, field: &'a ast::Expr, alone: bool) -> Option<Expr> {
        match self.value(field, Context::Free)? {
            Operand::Literal(number, span) if !alone => {
                self.literal_bits(number, if number.is_float() { Scalar::Hp } else { Scalar::Xp }, &span)
            }
            value => Some(value.into_expr()),
        }
    }
}
