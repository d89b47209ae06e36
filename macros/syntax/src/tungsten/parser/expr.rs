//! Expressions, with C's precedence.

use tungsten_ir::kernel::{BinaryOp, Name, UnaryOp};

use super::{Failed, Parsed, Parser, literal, syntax};
use crate::tungsten::ast::{Call, Expr, ExprKind};
use crate::tungsten::lexer::Kind;
use crate::tungsten::outline::Role;

/// An operator, and how tightly it binds.
pub(super) fn binary_operator(symbol: &str) -> Option<(BinaryOp, u8)> {
    BinaryOp::infix().find(|(op, _)| op.symbol() == symbol)
}

impl Parser {
    /// The expression that started at token `first` and has just ended.
    pub(super) fn node(&mut self, first: usize, kind: ExprKind) -> Parsed<Expr> {
        use ExprKind::*;
        let below = match &kind {
            Number(_) | TypedNumber(..) | String(_) | Rust | Name(_) | Transfer(_) => 0,
            Parenthesized(a)
            | Member(a, _)
            | Unary(_, a)
            | Cast(_, a)
            | AddressOf(a)
            | Sum(a)
            | Setting(_, a) => a.height,
            Index(a, b) | Binary(_, a, b) => a.height.max(b.height),
            Slice(a, b, c) => b.iter().chain(c).fold(a.height, |height, bound| height.max(bound.height)),
            Select(a, b, c) => a.height.max(b.height).max(c.height),
            Call(call) => call.arguments.iter().map(|item| item.height).max().unwrap_or(0),
            List(items) => items.iter().map(|item| item.height).max().unwrap_or(0),
        };
        self.reach(below + 1)?;
        Ok(Expr { kind, span: self.since(first), height: below + 1 })
    }

    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        let first = self.at;
        let condition = self.binary(0)?;
        if self.eat("?") { self.select(first, condition) } else { Ok(condition) }
    }

    fn inner(&mut self) -> Parsed<Box<Expr>> {
        self.nested(Self::expr).map(Box::new)
    }

    fn select(&mut self, first: usize, condition: Expr) -> Parsed<Expr> {
        self.open_selects += 1;
        let then = self.inner();
        self.open_selects -= 1;
        let then = then?;
        self.expect(":")?;
        let otherwise = self.inner()?;
        self.node(first, ExprKind::Select(Box::new(condition), then, otherwise))
    }

    fn binary(&mut self, above: u8) -> Parsed<Expr> {
        let first = self.at;
        let mut left = self.unary()?;
        while let Some((op, level)) = binary_operator(self.word(0)).filter(|&(_, level)| level > above) {
            self.at += 1;
            let right = self.nested(|parser| parser.binary(level))?;
            left = self.node(first, ExprKind::Binary(op, Box::new(left), Box::new(right)))?;
        }
        Ok(left)
    }

    fn starts_operand(&self, ahead: usize) -> bool {
        matches!(
            self.kind(ahead),
            Kind::Name | Kind::Number | Kind::Rust | Kind::Symbol("(" | "!" | "~" | "{")
        )
    }

    /// Whether the word beside a `:` is a type, as in `0:sp`. Inside a `?:`, the colon may be that operator's, and a
    /// variable with a type's name then counts as the variable.
    fn is_type_at_colon(&self, ahead: usize) -> bool {
        if self.open_selects == 0 { self.may_be_type(ahead) } else { self.is_type(ahead) }
    }

    fn at_cast(&self) -> bool {
        let signed = || matches!(self.word(3), "-" | "+") && self.is_type(1);
        self.is("(")
            && self.is_name(1)
            && self.word(2) == ")"
            && (self.starts_operand(3) && (self.may_be_type(1) || !self.is_value(1)) || signed())
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let first = self.at;
        let operand_after = |parser: &mut Self, role| {
            parser.take_as(role);
            parser.nested(Self::unary).map(Box::new)
        };
        let operand = |parser: &mut Self| operand_after(parser, Role::Prefix);
        let kind = match self.word(0) {
            "-" => ExprKind::Unary(UnaryOp::Negate, operand(self)?),
            "~" => ExprKind::Unary(UnaryOp::Complement, operand(self)?),
            "!" => ExprKind::Unary(UnaryOp::Not, operand(self)?),
            "+" => ExprKind::Parenthesized(operand(self)?),
            "&" => ExprKind::AddressOf(operand(self)?),
            word if word == "∑" || word == "sumof" && !self.is_value(0) => {
                self.take_as(Role::Sum);
                ExprKind::Sum(self.inner()?)
            }
            _ if self.at_cast() => {
                self.take_as(Role::Apart);
                ExprKind::Cast(self.name("a type")?, operand(self)?)
            }
            _ if self.word(1) == ":" && self.is_type_at_colon(0) => {
                ExprKind::Cast(self.name("a type")?, operand_after(self, Role::Joint)?)
            }
            _ => return self.primary().and_then(|primary| self.postfix(first, primary)),
        };
        self.node(first, kind)
    }

    fn postfix(&mut self, first: usize, mut expr: Expr) -> Parsed<Expr> {
        loop {
            let kind = if self.eat("[") {
                self.subscript(Box::new(expr))?
            } else if self.eat(".") {
                ExprKind::Member(Box::new(expr), self.name("the name of a member")?)
            } else {
                return Ok(expr);
            };
            expr = self.node(first, kind)?;
        }
    }

    /// What follows the `[` of an element or a slice.
    fn subscript(&mut self, array: Box<Expr>) -> Parsed<ExprKind> {
        let start = (!self.is("..")).then(|| self.inner()).transpose()?;
        let kind = match (start, self.eat("..")) {
            (Some(index), false) => ExprKind::Index(array, index),
            (start, _) => ExprKind::Slice(array, start, (!self.is("]")).then(|| self.inner()).transpose()?),
        };
        if self.is(",") {
            let error = self.expected("`]`").help("each index has its own brackets, as in `a[i][j]`");
            return Err(self.fail(error));
        }
        self.expect("]")?;
        Ok(kind)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let first = self.at;
        let kind = match self.kind(0) {
            Kind::Number | Kind::String => self.literal(),
            Kind::Rust => {
                self.at += 1;
                Ok(ExprKind::Rust)
            }
            Kind::Name if self.is("const") && self.word(1) == "{" => {
                let message = "only text between a macro's braces can hold a Rust constant";
                Err(self.refuse(message, "declare a `param`, and bind it in the layout"))
            }
            Kind::Name => self.qualified_name().and_then(|name| self.named(name, first)),
            Kind::Symbol("(") => self.parenthesized(),
            Kind::Symbol("{") => self.braces(),
            _ => Err(self.no_expression()),
        };
        self.node(first, kind?)
    }

    /// A name, or `module.name`.
    fn qualified_name(&mut self) -> Parsed<Name> {
        let (first, is_module) = (self.at, self.modules.contains(self.word(0)) && !self.is_value(0));
        let name = self.name("a name")?;
        if !(is_module && self.eat(".")) {
            return Ok(name);
        }
        let text = format!("{name}.{}", self.name("a name")?.text);
        Ok(Name { text, span: self.since(first) })
    }

    fn braces(&mut self) -> Parsed<ExprKind> {
        self.take_as(Role::Prefix);
        let items = self.nested(|parser| parser.list("}", Self::list_item))?;
        self.mark_previous(Role::Postfix);
        Ok(ExprKind::List(items))
    }

    fn parenthesized(&mut self) -> Parsed<ExprKind> {
        self.take_as(Role::Apart);
        let inner = self.inner()?;
        self.expect(")")?;
        Ok(ExprKind::Parenthesized(inner))
    }

    fn named(&mut self, name: Name, first: usize) -> Parsed<ExprKind> {
        if self.eat("(") {
            let arguments = self.nested(|parser| parser.list(")", Self::expr))?;
            Ok(ExprKind::Call(Box::new(Call { name, arguments, span: self.since(first) })))
        } else if self.is("[") && self.word(1) == "]" {
            self.at += 2;
            Ok(ExprKind::Transfer(name))
        } else {
            Ok(ExprKind::Name(name))
        }
    }

    fn list_item(&mut self) -> Parsed<Expr> {
        let first = self.at;
        if !self.eat(".") {
            return self.expr();
        }
        let name = self.name("the name of a setting")?;
        self.expect("=")?;
        let value = self.inner()?;
        self.node(first, ExprKind::Setting(name, value))
    }

    fn literal(&mut self) -> Parsed<ExprKind> {
        let span = self.span();
        if self.kind(0) == Kind::String {
            let text = literal::string(&span).map_err(|error| self.fail(error))?;
            self.at += 1;
            return Ok(ExprKind::String(text));
        }
        let number = literal::number(&span).map_err(|error| self.fail(error))?;
        self.at += 1;
        if self.is(":")
            && self.is_type_at_colon(1)
            && !(self.word(2) == ":" && self.word(4) == "[" && self.word(5) == "]")
        {
            self.take_as(Role::Joint);
            return Ok(ExprKind::TypedNumber(number, self.name("a type")?));
        }
        Ok(ExprKind::Number(number))
    }

    fn no_expression(&mut self) -> Failed {
        let follows_star = self.tokens[self.at.saturating_sub(1)].kind == Kind::Symbol("*");
        let error = self.expected("a value");
        self.fail(match self.word(0) {
            "*" if follows_star => error.help("there is no power operator: write `x * x`"),
            "*" => error.help("there are no pointers; arrays and structs are passed by reference"),
            "∞" => syntax(&self.span(), "`∞` can only end a range"),
            _ => error,
        })
    }
}
