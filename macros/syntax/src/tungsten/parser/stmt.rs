//! Statements.

use tungsten_ir::diagnostic::closest;
use tungsten_ir::kernel::{BinaryOp, Name, Until};

use super::expr::binary_operator;
use super::{Failed, Parsed, Parser, syntax};
use crate::tungsten::ast::*;
use crate::tungsten::lexer::Kind;
use crate::tungsten::outline::Role;

/// For an assignment's symbol, the operator that it applies.
fn assignment(symbol: &str) -> Option<Option<BinaryOp>> {
    match symbol {
        "=" | "<-" => Some(None),
        "<+-" | "++" => Some(Some(BinaryOp::Add)),
        "--" => Some(Some(BinaryOp::Subtract)),
        "<=" | ">=" => None,
        _ => binary_operator(symbol.strip_suffix('=')?).map(|(op, _)| Some(op)),
    }
}

type Rule = fn(&mut Parser) -> Parsed<StmtKind>;

impl Parser {
    pub(super) fn statement(&mut self) -> Stmt {
        let start = self.at;
        let parsed = self.hints().and_then(|hints| {
            let first = self.at;
            let only_hints = first > start && (self.is("}") || self.at_end());
            let kind = if only_hints { StmtKind::Empty } else { self.nested(self.rule())? };
            self.mark_statement(first);
            Ok(Stmt { kind, span: self.since(first), hints })
        });
        parsed.unwrap_or_else(|Failed| {
            self.recover(start);
            Stmt { kind: StmtKind::Broken, span: self.since(start), hints: Vec::new() }
        })
    }

    fn body(&mut self) -> Box<Stmt> {
        Box::new(self.statement())
    }

    /// How to parse the statement ahead. A word is a keyword only where no variable could be meant.
    fn rule(&self) -> Rule {
        let (word, next) = (self.word(0), self.word(1));
        let names = self.is_name(1);
        if self.at_quantifier() {
            return |parser| parser.for_loop(false);
        }
        let is_place = assignment(next).is_some() || next == "." || next == "[" && self.word(2) != "[";
        match word {
            ";" => |parser| parser.keyword_only(StmtKind::Empty),
            "{" => |parser| parser.block().map(StmtKind::Block),
            "++" | "--" => Self::prefix_step,
            _ if is_place => Self::simple,
            "if" => Self::conditional,
            "while" => Self::while_loop,
            "forever" => Self::forever,
            "parallel" | "serial" => Self::execution,
            "until" if matches!(next, "control" | "empty") || !self.is_value(0) => Self::until,
            "break" => |parser| parser.keyword(StmtKind::Break),
            "continue" => |parser| parser.keyword(StmtKind::Continue),
            "return" => Self::return_statement,
            "import" => Self::import,
            "let" if names => Self::ranges,
            "iterator" if names => Self::walk,
            "function" | "inline" if names => Self::function,
            "flip" if names => |parser| parser.command(StmtKind::Flip),
            "signal" if names => |parser| parser.command(StmtKind::Signal),
            "wait" if names => |parser| parser.command(StmtKind::Wait),
            "reset" if names => |parser| parser.command(StmtKind::Reset),
            "for" | "do" | "enum" | "switch" | "goto" | "else" if !self.is_value(0) => Self::foreign,
            "main" if next == "(" && !self.is_value(0) => Self::foreign,
            _ if self.at_dispatch() => |parser| parser.dispatch(false),
            _ if self.at_declaration() => Self::declaration_statement,
            _ if self.is_name(0) && next == "{" => Self::named_block,
            _ => Self::simple,
        }
    }

    fn keyword_only(&mut self, kind: StmtKind) -> Parsed<StmtKind> {
        self.semicolon().map(|()| kind)
    }

    fn keyword(&mut self, kind: StmtKind) -> Parsed<StmtKind> {
        self.at += 1;
        self.keyword_only(kind)
    }

    /// A keyword and a name, which `flip` follows with `[]`.
    fn command(&mut self, kind: fn(Name) -> StmtKind) -> Parsed<StmtKind> {
        let flips = self.is("flip");
        self.at += 1;
        let name = self.name("a name")?;
        if flips && self.eat("[") {
            self.expect("]")?;
        }
        self.keyword_only(kind(name))
    }

    fn foreign(&mut self) -> Parsed<StmtKind> {
        let (message, help) = match self.word(0) {
            "for" => ("Tungsten has no `for`", "a counted loop is `forall i in [0..N] { ... }`"),
            "do" => ("Tungsten has no `do`", "write `forever { ...; if (done) break; }`"),
            "switch" => ("Tungsten has no `switch`", "write a chain of `if` and `else if`"),
            "enum" => ("Tungsten has no `enum`", "declare constants: `xp const IDLE = 0, BUSY = 1;`"),
            "goto" => ("Tungsten has no `goto`", "`break`, `continue` and `return` leave a block early"),
            "main" => ("`main` is a block, and takes no arguments", "write `main { ... }`"),
            _ => ("this `else` follows no `if`", "several statements under an `if` need braces"),
        };
        Err(self.refuse(message, help))
    }

    pub(super) fn block(&mut self) -> Parsed<Vec<Stmt>> {
        let open = self.span();
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.at_end() {
                self.fail(syntax(&open, "this `{` is never closed"));
                break;
            }
            statements.push(self.statement());
        }
        Ok(statements)
    }

    /// `main { ... }`. Any name will do, except a near miss of a keyword that would change the meaning.
    fn named_block(&mut self) -> Parsed<StmtKind> {
        if let Some(keyword) = closest(self.word(0), ["parallel", "forever"]) {
            self.refuse(format!("`{}` is not a keyword", self.word(0)), format!("did you mean `{keyword}`?"));
        }
        self.at += 1;
        self.block().map(StmtKind::Block)
    }

    pub(super) fn in_parentheses(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let inner = self.expr()?;
        self.expect(")")?;
        Ok(inner)
    }

    fn condition(&mut self) -> Parsed<Box<Expr>> {
        self.at += 1;
        self.mark(Role::Apart);
        self.in_parentheses().map(Box::new)
    }

    fn conditional(&mut self) -> Parsed<StmtKind> {
        let (condition, then) = (self.condition()?, self.body());
        Ok(StmtKind::If(condition, then, self.eat_as("else", Role::Else).then(|| self.body())))
    }

    fn while_loop(&mut self) -> Parsed<StmtKind> {
        Ok(StmtKind::While(Some(self.condition()?), self.body()))
    }

    fn forever(&mut self) -> Parsed<StmtKind> {
        self.at += 1;
        if self.at_dispatch() { self.dispatch(true) } else { Ok(StmtKind::While(None, self.body())) }
    }

    fn execution(&mut self) -> Parsed<StmtKind> {
        let parallel = self.is("parallel");
        self.at += 1;
        if self.at_quantifier() {
            return self.for_loop(parallel);
        }
        self.at += usize::from(self.is_name(0) && self.word(1) == "{");
        self.block().map(if parallel { StmtKind::Parallel } else { StmtKind::Block })
    }

    fn until(&mut self) -> Parsed<StmtKind> {
        let first = self.at;
        self.at += 1;
        let until = match self.word(0) {
            "control" => Until::Control,
            "empty" => Until::Empty,
            _ => return Err(self.fail_expecting("`control` or `empty`")),
        };
        self.at += 1;
        Ok(StmtKind::Until(until, self.since(first), self.body()))
    }

    fn return_statement(&mut self) -> Parsed<StmtKind> {
        self.at += 1;
        let value = (!self.is(";") && !self.is("}")).then(|| self.expr().map(Box::new)).transpose()?;
        self.keyword_only(StmtKind::Return(value))
    }

    fn import(&mut self) -> Parsed<StmtKind> {
        self.at += 1;
        let name = self.dotted_name("the name of a module");
        self.modules.extend(name.iter().filter_map(|name| name.text.rsplit('.').next()).map(str::to_owned));
        let import = name.and_then(|name| self.keyword_only(StmtKind::Import(name)));
        self.shared.incomplete |= import.is_err();
        import
    }

    /// An assignment, or an expression alone.
    fn simple(&mut self) -> Parsed<StmtKind> {
        let target = Box::new(self.expr()?);
        let kind = match (assignment(self.word(0)), &target.kind) {
            (Some(op), _) if matches!(self.word(0), "++" | "--") => {
                StmtKind::Assign(Assignment { target, op, value: self.step(Role::Postfix)? })
            }
            (Some(op), _) => {
                self.at += 1;
                StmtKind::Assign(Assignment { target, op, value: Box::new(self.expr()?) })
            }
            (None, ExprKind::Member(socket, member)) if member.text == "flip" => {
                socket.name().cloned().map_or(StmtKind::Expr(target), StmtKind::Flip)
            }
            (None, _) => StmtKind::Expr(target),
        };
        self.keyword_only(kind)
    }

    /// The 1 that `++` adds.
    fn step(&mut self, role: Role) -> Parsed<Box<Expr>> {
        self.take_as(role);
        self.node(self.at - 1, ExprKind::Number(Number::Int(1))).map(Box::new)
    }

    fn prefix_step(&mut self) -> Parsed<StmtKind> {
        let (op, one) = (assignment(self.word(0)).flatten(), self.step(Role::Prefix)?);
        let target = Box::new(self.expr()?);
        self.keyword_only(StmtKind::Assign(Assignment { target, op, value: one }))
    }

    fn at_quantifier(&self) -> bool {
        self.is("∀") || self.is("forall") && self.is_name(1) || self.is_name(0) && self.at_bounds(1)
    }

    /// Whether `in [a, b)` starts `ahead`, rather than the use or declaration of an array called `in`.
    fn at_bounds(&self, ahead: usize) -> bool {
        if self.word(ahead) != "in" {
            return self.word(ahead) == "∈";
        }
        if self.word(ahead + 1) != "[" {
            return !self.is_value(ahead)
                && (self.kind(ahead + 1) == Kind::Number || self.word(ahead + 1) == "(");
        }
        let mut depth = 0;
        for position in ahead + 1.. {
            match self.kind(position) {
                Kind::Symbol("[" | "(") => depth += 1,
                Kind::Symbol("," | "..") if depth == 1 => return true,
                Kind::Symbol("]" | ")") if depth > 1 => depth -= 1,
                Kind::Symbol("]" | ")" | ";") | Kind::End => break,
                _ => {}
            }
        }
        false
    }

    fn quantifier(&mut self) -> Parsed<Quantifier> {
        if self.is("∀") || self.is("forall") && !self.at_bounds(1) {
            self.take_as(Role::Forall);
        }
        let index = self.value_name("the name of a loop index")?;
        Ok(Quantifier { index, bounds: self.at_bounds(0).then(|| self.bounds()).transpose()? })
    }

    /// `in [a, b)` or `in [a..b]`.
    fn bounds(&mut self) -> Parsed<Bounds> {
        const FORMS: &str = "a range is `[start, end)` or `[start..end]`, and leaves out its end";
        if !(self.eat_as("in", Role::In) || self.eat_as("∈", Role::In)) {
            let help = "`let` names a range; a variable starts with its type, as in `xp x = 3;`";
            return Err(self.fail(self.expected("`in`").help(help)));
        }
        let expect = |parser: &mut Self, word: &str| {
            let error = (!parser.eat(word)).then(|| parser.expected(&format!("`{word}`")));
            error.map_or(Ok(()), |error| Err(parser.fail(error.help(FORMS))))
        };
        self.mark(Role::Apart);
        expect(self, "[")?;
        let start = self.expr()?;
        self.mark(Role::RangeMiddle);
        let dotted = self.eat("..");
        if !dotted {
            expect(self, ",")?;
        }
        let endless = self.eat("∞") || dotted && self.is("]");
        let end = (!endless).then(|| self.expr()).transpose()?;
        self.mark(Role::RangeEnd);
        expect(self, if dotted { "]" } else { ")" })?;
        Ok(Bounds { start, end })
    }

    fn for_loop(&mut self, parallel: bool) -> Parsed<StmtKind> {
        let quantifier = self.quantifier()?;
        Ok(StmtKind::For(Box::new(For { quantifier, parallel, body: self.statement() })))
    }

    fn ranges(&mut self) -> Parsed<StmtKind> {
        let mut ranges = Vec::new();
        while ranges.is_empty() || self.is(",") {
            self.at += 1;
            ranges.push((self.value_name("the name of a range")?, self.bounds()?));
        }
        self.keyword_only(StmtKind::Ranges(ranges))
    }

    fn walk(&mut self) -> Parsed<StmtKind> {
        self.at += 1;
        let name = self.value_name("the iterator's name")?;
        if !self.eat("<-") {
            self.expect("=")?;
        }
        let mut quantifiers = Vec::new();
        while self.at_quantifier() {
            self.reach(quantifiers.len())?;
            quantifiers.push(self.quantifier()?);
        }
        if quantifiers.is_empty() {
            let help = "write `iterator w = forall i in [0..N] a[i];`";
            return Err(self.fail(self.expected("a loop").help(help)));
        }
        let element = self.expr()?;
        self.keyword_only(StmtKind::Walk(Box::new(Walk { name, quantifiers, element })))
    }

    fn at_dispatch(&self) -> bool {
        let at = usize::from(self.is_name(0) && self.word(1) == "dispatch");
        self.word(at) == "dispatch" && self.word(at + 1) == "(" && !self.is_value(at)
    }

    fn dispatch(&mut self, forever: bool) -> Parsed<StmtKind> {
        self.at += if self.word(1) == "(" { 2 } else { 3 };
        let socket = self.name("a socket")?;
        self.expect(")")?;
        let mut dispatch = Box::new(Dispatch { socket, forever, filter: self.with()?, handlers: Vec::new() });
        self.handlers(&mut dispatch.handlers)?;
        Ok(StmtKind::Dispatch(dispatch))
    }

    /// `{ ... }` around handlers, and around the contexts that group them.
    fn handlers(&mut self, handlers: &mut Vec<Handler>) -> Parsed<()> {
        self.expect("{")?;
        while !self.eat("}") {
            if self.eat(";") {
                continue;
            }
            let first = self.at;
            let name = self.name("a handler, such as `wavelet(sp x) { ... }`")?;
            if self.is("{") {
                self.nested(|parser| parser.handlers(handlers))?;
            } else {
                let (formals, filter) = (self.formals()?, self.with()?);
                handlers.push(Handler { name, formals, filter, body: self.nested(Self::block)? });
            }
            self.mark_statement(first);
        }
        Ok(())
    }

    fn with(&mut self) -> Parsed<Option<With>> {
        if !self.eat("with") {
            return Ok(None);
        }
        let mut with = With { filter: self.name("a filter")?, argument: None };
        if self.eat("(") {
            with.argument = (!self.is(")")).then(|| self.name("an argument of the handler")).transpose()?;
            self.expect(")")?;
        }
        Ok(Some(with))
    }
}
