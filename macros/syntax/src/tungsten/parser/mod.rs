//! Tokens to a syntax tree. A statement with an error is skipped, and parsing goes on after it.

mod declaration;
mod expr;
mod hint;
mod literal;
mod stmt;

use std::collections::HashSet;
use std::sync::Arc;

use tungsten_ir::kernel::{Name, Scalar};
use tungsten_ir::{Code, Diagnostic, Source, Span};

use super::ast::Item;
use super::lexer::{Kind, Token, lex};
use super::limits;
use super::outline::{Mark, Role};
use super::program::KERNEL;
use crate::{Text, syntax};

/// What a kernel and its modules share while they are parsed.
#[derive(Default)]
pub struct SharedState {
    pub diagnostics: Vec<Diagnostic>,
    /// Names in skipped text, which may have declared them.
    pub skipped_names: HashSet<String>,
    /// Whether some text was never read, so that any name may have been declared.
    pub incomplete: bool,
    pub typedefs: HashSet<String>,
    /// Every name declared as a value, in any scope. Such a name is no keyword or type where it could be either.
    pub values: HashSet<String>,
}

/// A syntax error that has been reported.
struct Failed;
type Parsed<T> = Result<T, Failed>;

pub struct Parser {
    source: Arc<Source>,
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    deepest: usize,
    /// How many `?` wait for their `:`.
    open_selects: usize,
    /// The token of the last error. A second one there would only repeat it.
    failed_at: Option<usize>,
    /// The last part of each name that this text has imported.
    modules: HashSet<String>,
    pub shared: SharedState,
    /// One for each token.
    pub marks: Vec<Mark>,
}

impl Parser {
    pub fn new(text: &Text, mut shared: SharedState) -> Self {
        let mut tokens = lex(text, &mut shared.diagnostics);
        let mut starts_line = false;
        tokens.retain_mut(|token| {
            token.starts_line |= starts_line;
            starts_line = token.kind == Kind::Comment && token.starts_line;
            token.kind != Kind::Comment
        });
        let source = Arc::clone(&text.source);
        let marks = vec![Mark::default(); tokens.len()];
        Self {
            source,
            marks,
            tokens,
            at: 0,
            depth: 0,
            deepest: 0,
            open_selects: 0,
            failed_at: None,
            modules: HashSet::new(),
            shared,
        }
    }

    /// The next top-level statement.
    pub fn item(&mut self) -> Option<Item> {
        while self.is("}") {
            if self.shared.diagnostics.is_empty() {
                self.fail(syntax(&self.span(), "this `}` closes nothing"));
            }
            self.at += 1;
        }
        self.deepest = 0;
        let stmt = (!self.at_end()).then(|| self.statement())?;
        Some(Item { stmt, unit: KERNEL, height: self.deepest, on_demand: false })
    }

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    /// A name or a symbol as text; nothing for other tokens.
    fn word(&self, ahead: usize) -> &str {
        let token = self.token(ahead);
        match token.kind {
            Kind::Name => token.text(&self.source),
            Kind::Symbol(symbol) => symbol,
            _ => "",
        }
    }

    fn at_end(&self) -> bool {
        self.kind(0) == Kind::End
    }

    fn is(&self, word: &str) -> bool {
        self.word(0) == word
    }

    fn is_name(&self, ahead: usize) -> bool {
        self.kind(ahead) == Kind::Name
    }

    fn is_value(&self, ahead: usize) -> bool {
        self.shared.values.contains(self.word(ahead))
    }

    fn may_be_type(&self, ahead: usize) -> bool {
        let word = self.word(ahead);
        Scalar::from_name(word).is_some() || self.shared.typedefs.contains(word)
    }

    fn is_type(&self, ahead: usize) -> bool {
        self.may_be_type(ahead) && !self.is_value(ahead)
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.is(word);
        self.at += usize::from(found);
        found
    }

    /// Takes the next token, whatever it is, in a role.
    fn take_as(&mut self, role: Role) {
        self.mark(role);
        self.at += 1;
    }

    fn eat_as(&mut self, word: &str, role: Role) -> bool {
        self.is(word).then(|| self.take_as(role)).is_some()
    }

    /// Gives the next token a role.
    fn mark(&mut self, role: Role) {
        self.marks[self.at].role = role;
    }

    /// Gives the last token taken a role.
    fn mark_previous(&mut self, role: Role) {
        self.marks[self.at - 1].role = role;
    }

    /// Notes that the tokens taken since `first` are a statement.
    fn mark_statement(&mut self, first: usize) {
        if self.at > first && self.tokens[first].kind != Kind::Symbol("{") {
            self.marks[first].starts_statement = true;
            self.marks[self.at - 1].ends_statements += 1;
        }
    }

    fn span(&self) -> Span {
        let token = self.token(0);
        Span::new(&self.source, token.start, token.end)
    }

    /// From the token at `first` to the last one taken.
    fn since(&self, first: usize) -> Span {
        let last = self.at.saturating_sub(1).max(first);
        Span::new(&self.source, self.tokens[first].start, self.tokens[last].end)
    }

    fn after_previous(&self) -> Span {
        let end = self.tokens[self.at.saturating_sub(1)].end;
        Span::new(&self.source, end, end)
    }

    fn fail(&mut self, error: Diagnostic) -> Failed {
        let known = self.failed_at == Some(self.at)
            || self.kind(0) == Kind::Invalid
            || self.at_end() && self.tokens[self.at.saturating_sub(1)].kind == Kind::Invalid;
        self.failed_at = Some(self.at);
        if !known {
            self.shared.diagnostics.push(error);
        }
        if self.shared.diagnostics.len() > limits::DIAGNOSTICS {
            self.give_up();
        }
        Failed
    }

    fn give_up(&mut self) {
        self.at = self.tokens.len() - 1;
        self.failed_at = Some(self.at);
        self.shared.incomplete = true;
    }

    fn expected(&self, what: &str) -> Diagnostic {
        if self.at_end() {
            return syntax(&self.after_previous(), format!("expected {what}, but the text ends"));
        }
        let span = self.span();
        let error = Diagnostic::error(Code::Syntax, format!("expected {what}, found `{}`", span.text()));
        let error = error.label(&span, format!("expected {what}"));
        match self.word(0) {
            "<-" if span.text() == "<-" => error
                .help("`<-` assigns, and only as a statement; to compare with a negative value, write `< -`"),
            "=" => error.help("an assignment is a statement of its own; to compare, write `==`"),
            "++" | "--" => error.help("`++` and `--` are statements of their own, such as `n++;`"),
            "->" => error
                .help("there are no pointers: a struct is passed by reference, and `.` reaches its members"),
            _ => error,
        }
    }

    /// Reports a mistake at the next token.
    fn refuse(&mut self, message: impl Into<String>, help: impl Into<String>) -> Failed {
        self.fail(syntax(&self.span(), message).help(help))
    }

    fn fail_expecting(&mut self, what: &str) -> Failed {
        self.fail(self.expected(what))
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.fail_expecting(&format!("`{word}`"))) }
    }

    /// Expects a `;`. If it is missing at the end of a line or a block, reports that and keeps the statement.
    fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(";") {
            return Ok(());
        }
        if !(self.token(0).starts_line || self.is("}") || self.at_end()) {
            return Err(self.fail_expecting("`;`"));
        }
        let error = Diagnostic::error(Code::Syntax, "expected `;` at the end of the statement");
        self.fail(error.label(&self.after_previous(), "add `;` here"));
        Ok(())
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        if !self.is_name(0) {
            return Err(self.fail_expecting(what));
        }
        let name = Name { text: self.word(0).to_owned(), span: self.span() };
        self.at += 1;
        Ok(name)
    }

    /// A name that is being declared as something other than a type.
    fn value_name(&mut self, what: &str) -> Parsed<Name> {
        let name = self.name(what)?;
        self.shared.values.insert(name.text.clone());
        Ok(name)
    }

    /// `a.b.c` or `a::b::c`, as one name with dots.
    fn dotted_name(&mut self, what: &str) -> Parsed<Name> {
        let first = self.at;
        let mut text = self.name(what)?.text;
        while self.eat(".")
            || self.word(1) == ":" && self.eat_as(":", Role::Joint) && self.eat_as(":", Role::Joint)
        {
            text.push('.');
            text.push_str(&self.name("a name")?.text);
        }
        Ok(Name { text, span: self.since(first) })
    }

    /// Items separated by commas, up to and including `close`. A trailing comma is allowed.
    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.is(close) {
                return Err(self.fail_expecting(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Notes a tree of `height` levels at the current depth.
    fn reach(&mut self, height: usize) -> Parsed<()> {
        self.deepest = self.deepest.max(self.depth + height);
        if self.depth + height <= limits::NESTING {
            return Ok(());
        }
        self.fail(limits::too_deep(&self.span()));
        self.give_up();
        Err(Failed)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Moves past the broken statement that starts at token `first`.
    fn recover(&mut self, first: usize) {
        let failed_at = self.at;
        if self.at_end() && self.shared.incomplete {
            return;
        }
        // For each open brace, whether it starts a list of values, which no `;` can be part of.
        let mut braces: Vec<bool> = Vec::new();
        self.at = first;
        let mut header_semicolons = if self.is("for") { 2 } else { 0 };
        while !(self.at_end() || self.is("}") && braces.is_empty() && self.at >= failed_at) {
            let (token, past_error) = (self.token(0), self.at >= failed_at);
            let previous = self.tokens[self.at.saturating_sub(1)].kind;
            self.at += 1;
            let ends = match token.kind {
                Kind::Name => {
                    self.shared.skipped_names.insert(token.text(&self.source).to_owned());
                    false
                }
                Kind::Symbol("{") => {
                    header_semicolons = 0;
                    let follows_sign = matches!(previous, Kind::Symbol("=" | "<-" | "("));
                    braces.push(follows_sign || braces.last() == Some(&true));
                    false
                }
                Kind::Symbol("}") => {
                    let declares = self.is(";") || self.is_name(0) && matches!(self.word(1), ";" | ",");
                    braces.pop() == Some(false) && !declares
                }
                Kind::Symbol(";") if header_semicolons > 0 => {
                    header_semicolons -= 1;
                    false
                }
                Kind::Symbol(";") => {
                    while braces.pop_if(|is_list| *is_list).is_some() {}
                    true
                }
                Kind::Invalid => token.text(&self.source).starts_with('"'),
                _ => false,
            };
            let continues =
                self.is("else") || self.is("while") && self.tokens[first].text(&self.source) == "do";
            if ends && past_error && braces.is_empty() && !continues {
                break;
            }
        }
        if self.at_end() {
            self.failed_at = Some(self.at);
        }
    }
}
