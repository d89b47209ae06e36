//! Tokens to a tree. After a mistake the parser goes on at the next statement.

use std::rc::Rc;

use tungsten_ir::layout::{Name, Operator};
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::ast::{Define, Expr, ExprKind, Statement};
use super::lexer::{self, Kind, Token};
use super::{Checked, Errors, MAX_NESTING, Reported, rule};
use crate::{Dialect, Text};

/// The infix operators, from the loosest to the tightest.
const PRECEDENCE: &[&[Operator]] = {
    use Operator::*;
    &[
        &[Or],
        &[And],
        &[Equal, NotEqual],
        &[Less, LessOrEqual, Greater, GreaterOrEqual],
        &[Add, Subtract],
        &[Multiply, Divide, DivideDown, Modulo],
    ]
};

pub(super) fn parse(text: &Text, errors: &mut Errors) -> Vec<Statement> {
    let mut parser =
        Parser { tokens: lexer::tokens(text, errors).0, at: 0, depth: 0, dialect: text.dialect, errors };
    parser.statements()
}

struct Parser<'a> {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    dialect: Dialect,
    errors: &'a mut Errors,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Span {
        let span = self.peek(0).span.clone();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    fn eat(&mut self, punctuation: &str) -> bool {
        self.peek(0).is(punctuation).then(|| self.advance()).is_some()
    }

    fn since(&self, start: &Span) -> Span {
        start.to(&self.tokens[self.at.saturating_sub(1)].span)
    }

    fn report(&mut self, error: Diagnostic) -> Reported {
        self.errors.report(error);
        Reported
    }

    fn unexpected(&mut self, wanted: &str) -> Reported {
        let token = self.peek(0);
        let found = match token.kind {
            Kind::Invalid => return Reported,
            Kind::End => "the end".to_owned(),
            _ => format!("`{}`", token.span.text()),
        };
        let help = match token.kind {
            Kind::Punctuation("//" | "/") => Some("in a Paint file, comments are written `(* like this *)`"),
            Kind::Punctuation(",") => Some("Paint separates with spaces alone"),
            Kind::Punctuation(";") => Some("Paint's statements have no terminator"),
            _ => None,
        };
        let error = Diagnostic::error(Code::Syntax, format!("expected {wanted}, found {found}"));
        self.report(Diagnostic { help: help.map(str::to_owned), ..error.label(&token.span, "") })
    }

    fn expect(&mut self, punctuation: &str) -> Checked<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.unexpected(&format!("`{punctuation}`"))) }
    }

    fn name(&mut self) -> Checked<Name> {
        if self.peek(0).kind != Kind::Name {
            return Err(self.unexpected("a name"));
        }
        let span = self.advance();
        Ok(Name { text: span.text().to_owned(), span })
    }

    fn symbol(&mut self) -> Name {
        let span = self.advance();
        Name { text: span.text()[1..].trim_end_matches('"').to_owned(), span }
    }

    /// Keywords are contextual: they count only before what they introduce.
    fn at_keyword(&self, keyword: &str, before: Kind) -> bool {
        self.peek(0).kind == Kind::Name && self.peek(0).span.text() == keyword && self.peek(1).kind == before
    }

    /// Whether the next tokens can only be a statement, or the end of a block. Inside `[...]`,
    /// `name:` starts a binding instead.
    fn at_boundary(&self, in_square: bool) -> bool {
        let assigns = self.peek(1).is("=") || !in_square && self.peek(1).is(":");
        self.peek(0).kind == Kind::End
            || self.peek(0).is("}")
            || self.at_keyword("let", Kind::Name)
            || self.at_keyword("define", Kind::Name)
            || self.at_keyword("include", Kind::Symbol)
            || self.peek(0).starts_line && self.peek(0).kind == Kind::Name && assigns
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth == MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} deep");
            let error = error_at(Code::Limit, &self.peek(0).span, message);
            self.at = self.tokens.len() - 1;
            return Err(self.report(error.help("name the inner parts with `let`")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn statements(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        while self.peek(0).kind != Kind::End && !(self.depth > 0 && self.peek(0).is("}")) {
            let start = self.at;
            let statement = self.statement();
            statements.push(statement.unwrap_or_else(|_| Statement::Expr(self.recover(start))));
        }
        statements
    }

    /// Skips the rest of the statement that began at the token `start`.
    fn recover(&mut self, start: usize) -> Expr {
        let (mut round, mut square, mut curly) = (0, 0, 0);
        let failed = self.at.max(start + 1).min(self.tokens.len() - 1);
        self.at = start;
        while self.peek(0).kind != Kind::End {
            let fresh_line =
                self.peek(0).starts_line && self.peek(0).kind == Kind::Name && round + square <= 0;
            if self.at >= failed && curly <= 0 && (fresh_line || self.at_boundary(square > 0)) {
                break;
            }
            match self.peek(0).kind {
                Kind::Punctuation("(") => round += 1,
                Kind::Punctuation(")") => (round, square) = (round - 1, 0),
                Kind::Punctuation("[") => square += 1,
                Kind::Punctuation("]") => square -= 1,
                Kind::Punctuation("{") => curly += 1,
                Kind::Punctuation("}") => curly -= 1,
                _ => {}
            }
            self.advance();
        }
        Expr { kind: ExprKind::Invalid, span: self.since(&self.tokens[start].span) }
    }

    fn statement(&mut self) -> Checked<Statement> {
        let start = self.at;
        if self.at_keyword("define", Kind::Name) {
            self.advance();
            let name = self.name()?;
            let define = self.define().unwrap_or_else(|_| {
                self.recover(start);
                Define { formals: None, body: Vec::new() }
            });
            return Ok(Statement::Define(name, Rc::new(define)));
        }
        if self.at_keyword("include", Kind::Symbol) {
            self.advance();
            return Ok(Statement::Include(self.symbol()));
        }
        if self.at_keyword("import", Kind::Name)
            && self.dialect == Dialect::Inline
            && !self.peek(1).starts_line
        {
            self.advance();
            return self.name().map(Statement::Import);
        }
        let is_let = self.at_keyword("let", Kind::Name);
        if is_let {
            self.advance();
        } else if self.peek(0).kind != Kind::Name || !(self.peek(1).is("=") || self.peek(1).is(":")) {
            return self.expr().map(Statement::Expr);
        }
        let name = self.name()?;
        let value = if !is_let && self.eat(":") {
            self.update(&name)
        } else {
            self.expect("=").and_then(|()| self.expr())
        };
        Ok(Statement::Let(name, value.unwrap_or_else(|_| self.recover(start))))
    }

    /// The `f(args)` of `subject : f(args)`.
    fn update(&mut self, subject: &Name) -> Checked<Expr> {
        let function = self.name()?;
        let first = Expr { kind: ExprKind::Name(subject.clone()), span: subject.span.clone() };
        let arguments = [first].into_iter().chain(self.list("(", ")", Self::expr)?).collect();
        let span = self.since(&function.span);
        Ok(Expr { kind: ExprKind::Call(function, arguments), span })
    }

    fn define(&mut self) -> Checked<Define> {
        let formals = self.list("(", ")", Self::name)?;
        let opening = self.peek(0).span.clone();
        self.expect("{")?;
        let body = self.nested(|parser| Ok(parser.statements()))?;
        if !self.eat("}") {
            return Err(self.unclosed(&opening, "}"));
        }
        Ok(Define { formals: Some(formals), body })
    }

    fn unclosed(&mut self, opening: &Span, close: &str) -> Reported {
        let too_deep = self.errors.0.last().is_some_and(|last| last.code == Code::Limit);
        if too_deep {
            return Reported;
        }
        let last = &self.tokens[self.at - 1].span;
        let error = error_at(Code::Syntax, opening, format!("this `{}` is never closed", opening.text()))
            .label(&Span::new(&last.source, last.end, last.end), format!("expected `{close}` by here"));
        self.report(error)
    }

    fn list<T>(&mut self, open: &str, close: &str, item: fn(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let opening = self.peek(0).span.clone();
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if self.at_boundary(open == "[") || self.peek(0).is(")") || self.peek(0).is("]") {
                return Err(self.unclosed(&opening, close));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn expr(&mut self) -> Checked<Expr> {
        self.nested(|parser| parser.chain(PRECEDENCE))
    }

    fn chain(&mut self, levels: &[&[Operator]]) -> Checked<Expr> {
        let Some((operators, tighter)) = levels.split_first() else { return self.operand() };
        let first = self.chain(tighter)?;
        let mut rest = Vec::new();
        while let Some(&operator) = operators.iter().find(|operator| self.peek(0).is(operator.symbol())) {
            self.advance();
            rest.push((operator, self.chain(tighter)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Expr { span: self.since(&first.span), kind: ExprKind::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self) -> Checked<Expr> {
        let start = self.peek(0).span.clone();
        let kind = match self.peek(0).kind {
            Kind::Number => {
                let parsed = self.advance().text().replace('_', "").parse();
                let error = |message| error_at(Code::Syntax, &start, message);
                ExprKind::Number(parsed.map_err(|message: String| self.report(error(message)))?)
            }
            Kind::Symbol => ExprKind::Symbol(self.symbol()),
            Kind::Rust => {
                self.advance();
                ExprKind::Rust
            }
            Kind::Name if !self.at_keyword("let", Kind::Name) && !self.at_keyword("define", Kind::Name) => {
                self.name_or_call()?
            }
            Kind::Punctuation(mark @ ("-" | "!")) => {
                self.advance();
                let operand = Box::new(self.nested(Self::operand)?);
                if mark == "-" { ExprKind::Negate(operand) } else { ExprKind::Not(operand) }
            }
            Kind::Punctuation("@") => {
                self.advance();
                ExprKind::Placed(self.name()?)
            }
            Kind::Punctuation("(") => {
                self.advance();
                let inner = self.expr()?;
                self.close_group(&start)?;
                inner.kind
            }
            Kind::Punctuation("[") => self.square()?,
            _ => return Err(self.unexpected("a value")),
        };
        Ok(Expr { kind, span: self.since(&start) })
    }

    fn close_group(&mut self, opening: &Span) -> Checked<()> {
        if self.eat(")") {
            return Ok(());
        }
        let index = self.tokens.partition_point(|token| token.span.start < opening.start);
        match index.checked_sub(1).map(|before| &self.tokens[before]) {
            Some(before) if before.kind == Kind::Name && !self.at_boundary(false) => {
                let name = before.span.text();
                let error =
                    Diagnostic::error(Code::Syntax, format!("a space separates `{name}` from its `(`"))
                        .label(&before.span.to(opening), "this reads as a name, then a value in parentheses");
                Err(self.report(error.help(format!("write `{name}(...)` to call it"))))
            }
            _ => Err(self.unclosed(opening, ")")),
        }
    }

    fn name_or_call(&mut self) -> Checked<ExprKind> {
        let name = self.name()?;
        let touches = self.peek(0).span.start == name.span.end;
        // `f (x)` is two values, but `()` is not a value, so `f ()` is a call in spite of the space.
        if self.peek(0).is("(") && (touches || self.peek(1).is(")")) {
            return Ok(ExprKind::Call(name, self.list("(", ")", Self::expr)?));
        }
        Ok(ExprKind::Name(name))
    }

    /// `[name:value ...]`, `[rule]` or `[value ...]`.
    fn square(&mut self) -> Checked<ExprKind> {
        if self.peek(1).is("]") || self.peek(2).is(":") {
            return self.list("[", "]", Self::binding).map(ExprKind::Bindings);
        }
        let ends =
            |token: &Token| token.kind == Kind::End || ["]", "[", ")", "}"].iter().any(|mark| token.is(mark));
        let inside = &self.tokens[self.at + 1..];
        let inside = &inside[..inside.iter().position(ends).unwrap_or(inside.len())];
        if !rule::resembles(inside) {
            return self.list("[", "]", Self::expr).map(ExprKind::List);
        }
        let (count, opening) = (inside.len(), self.peek(0).span.clone());
        let invalid = inside.iter().any(|token| token.kind == Kind::Invalid);
        let parsed = rule::parse(inside, &opening);
        self.at += 1 + count;
        if invalid {
            return Err(Reported);
        }
        if !self.eat("]") {
            return Err(self.unclosed(&opening, "]"));
        }
        parsed.map(ExprKind::Rule).map_err(|error| self.report(error))
    }

    fn binding(&mut self) -> Checked<(Name, Expr)> {
        let name = self.name()?;
        self.expect(":")?;
        Ok((name, self.expr()?))
    }
}
