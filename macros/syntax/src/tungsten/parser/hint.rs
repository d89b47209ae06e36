//! Attributes and pragmas.

use tungsten_ir::kernel::Name;

use super::{Parsed, Parser, syntax};
use crate::tungsten::ast::{ExprKind, Hint};
use crate::tungsten::outline::Role;

impl Parser {
    pub(super) fn at_attributes(&self) -> bool {
        self.is("[") && self.word(1) == "["
    }

    /// The attributes and pragmas before a statement.
    pub(super) fn hints(&mut self) -> Parsed<Vec<Hint>> {
        let mut hints = Vec::new();
        loop {
            if self.at_attributes() {
                hints.extend(self.attributes()?);
            } else if self.is("#") {
                hints.extend(self.directive());
            } else {
                return Ok(hints);
            }
        }
    }

    /// `[[a.b(value), c=value]]`
    pub(super) fn attributes(&mut self) -> Parsed<Vec<Hint>> {
        self.take_as(Role::Apart);
        self.at += 1;
        let hints = self.list("]", Self::attribute)?;
        self.expect("]")?;
        Ok(hints)
    }

    fn attribute(&mut self) -> Parsed<Hint> {
        let name = self.dotted_name("an attribute")?;
        let value = if self.eat("(") {
            self.list(")", Self::expr)?.into_iter().next()
        } else {
            self.eat_as("=", Role::Joint).then(|| self.expr()).transpose()?
        };
        Ok(Hint { name, value })
    }

    /// `#` and what follows: up to `on` or `off`, or else to the end of the line.
    fn directive(&mut self) -> Option<Hint> {
        let first = self.at;
        self.take_as(Role::Prefix);
        if !self.eat("pragma") {
            self.preprocessor(first);
            return None;
        }
        let mut words = Vec::new();
        let mut value = None;
        while value.is_none() && !self.at_line_end() {
            if matches!(self.word(0), "on" | "off") {
                let at = self.at;
                let name = self.name("`on` or `off`").ok()?;
                value = self.node(at, ExprKind::Name(name)).ok();
            } else {
                words.extend(self.is_name(0).then(|| self.word(0).to_owned()));
                self.at += 1;
            }
        }
        Some(Hint { name: Name { text: words.join("."), span: self.since(first) }, value })
    }

    fn at_line_end(&self) -> bool {
        self.token(0).starts_line || self.at_end()
    }

    fn preprocessor(&mut self, first: usize) {
        let help = match self.word(0) {
            "include" => "`import name;` loads `name.w`",
            "define" => "a constant is declared as in `xp const N = 8;`",
            _ => "`#pragma` is the only directive; an `if` on a parameter costs nothing at run time",
        };
        while !self.at_line_end() {
            self.shared.skipped_names.insert(self.word(0).to_owned());
            self.at += 1;
        }
        self.shared.diagnostics.push(syntax(&self.since(first), "Tungsten has no preprocessor").help(help));
    }
}
