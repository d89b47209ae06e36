//! Declarations, types and functions.

use tungsten_ir::kernel::Name;

use super::{Parsed, Parser, syntax};
use crate::tungsten::ast::*;
use crate::tungsten::outline::Role;

fn qualifier(word: &str) -> Option<Class> {
    Some(match word {
        "const" => Class::Const,
        "param" => Class::Param,
        "socket" => Class::Socket,
        "fifo" => Class::Fifo,
        "stream" => Class::Stream,
        _ => return None,
    })
}

impl Parser {
    pub(super) fn at_declaration(&self) -> bool {
        let is_record = matches!(self.word(0), "struct" | "union");
        self.is_name(0)
            && (self.is_name(1) || is_record && self.word(1) == "{" || self.word(1) == "*" && self.is_type(0))
    }

    pub(super) fn declaration_statement(&mut self) -> Parsed<StmtKind> {
        self.declaration(false).map(|declaration| StmtKind::Declaration(Box::new(declaration)))
    }

    fn declaration(&mut self, is_member: bool) -> Parsed<Declaration> {
        let (ty, class) = self.specifiers()?;
        let mut declarators = Vec::new();
        let defines_record = matches!(ty, Some(Type::Record(Record { members: Some(_), .. })));
        let next_line_is_other = self.token(0).starts_line && !matches!(self.word(1), ";" | "," | "[" | "=");
        if !(defines_record && (!self.is_name(0) || next_line_is_other)) {
            loop {
                let declarator = self.declarator()?;
                if class == Class::Typedef {
                    self.shared.typedefs.insert(declarator.name.text.clone());
                } else if !is_member {
                    self.shared.values.insert(declarator.name.text.clone());
                }
                declarators.push(declarator);
                if !self.eat(",") {
                    break;
                }
            }
        }
        self.semicolon()?;
        Ok(Declaration { ty, class, declarators })
    }

    /// What comes before the first declared name.
    fn specifiers(&mut self) -> Parsed<(Option<Type>, Class)> {
        let untyped = match self.word(0) {
            "socket" => Some(Class::Socket),
            "stream" => Some(Class::Stream),
            "lock" => Some(Class::Lock),
            "filter" => Some(Class::Filter),
            _ => None,
        };
        if let Some(class) = untyped.filter(|_| !self.is_type(0)) {
            self.at += 1;
            return Ok((None, class));
        }
        if self.eat("typedef") {
            return Ok((Some(self.ty()?), Class::Typedef));
        }
        if let Some(class) = qualifier(self.word(0)).filter(|_| self.is_name(1)) {
            return self.leading_qualifier(class);
        }
        if matches!(self.word(0), "unsigned" | "signed" | "static" | "volatile" | "extern") && self.is_name(2)
        {
            let help = "a declaration is a type and a name, such as `u16 count;`";
            return Err(self.refuse(format!("Tungsten has no `{}`", self.word(0)), help));
        }
        let ty = self.ty()?;
        let class = qualifier(self.word(0)).filter(|_| self.is_name(1));
        self.at += usize::from(class.is_some());
        Ok((Some(ty), class.unwrap_or(Class::Variable)))
    }

    fn leading_qualifier(&mut self, class: Class) -> Parsed<(Option<Type>, Class)> {
        let has_type = self.is_name(2);
        let (word, ty) = (self.word(0), if has_type { self.word(1) } else { "xp" });
        let failed = self.refuse(format!("`{word}` follows a type"), format!("write `{ty} {word}`"));
        if !has_type {
            return Err(failed);
        }
        self.at += 1;
        Ok((Some(self.ty()?), class))
    }

    fn ty(&mut self) -> Parsed<Type> {
        let mut ty = self.type_name()?;
        if let Type::Record(record) = &mut ty
            && self.eat("{")
        {
            record.members = Some(self.nested(|parser| parser.nested(Self::members))?);
        }
        Ok(ty)
    }

    /// A type, up to any `{`.
    fn type_name(&mut self) -> Parsed<Type> {
        if !matches!(self.word(0), "struct" | "union") {
            return self.name("a type").map(Type::Named);
        }
        let (first, is_union) = (self.at, self.is("union"));
        self.at += 1;
        let tag = (!self.is("{")).then(|| self.name("a name or `{`")).transpose()?;
        Ok(Type::Record(Record { is_union, tag, members: None, span: self.since(first) }))
    }

    fn members(&mut self) -> Parsed<Vec<Declaration>> {
        let mut members = Vec::new();
        while !self.eat("}") {
            let first = self.at;
            members.push(self.declaration(true)?);
            self.mark_statement(first);
        }
        Ok(members)
    }

    fn declarator(&mut self) -> Parsed<Declarator> {
        if matches!(self.word(0), "*" | "&") {
            let help = "an array argument, `sp a[]`, is passed by reference";
            return Err(self.refuse("Tungsten has no pointers", help));
        }
        let name = self.name("a name")?;
        if self.is("(") {
            let error = syntax(&name.span, "a function is declared with `function`");
            return Err(self.fail(match name.text.as_str() {
                "main" => error.help("top-level statements run in order, and so does a block `main { ... }`"),
                name => {
                    error.help(format!("write `function {name}(...) {{ ... }}`, with `-> type` for a result"))
                }
            }));
        }
        let mut declarator = Declarator::new(name);
        loop {
            if self.at_attributes() {
                declarator.hints.extend(self.attributes()?);
            } else if self.is("[") {
                declarator.dimensions.push(self.dimension()?);
            } else if matches!(self.word(0), "address" | "bank") && declarator.placement.is_none() {
                let place = if self.is("bank") { Placement::Bank } else { Placement::Address };
                self.at += 1;
                declarator.placement = Some(place(self.in_parentheses()?));
            } else {
                break;
            }
        }
        if self.eat("=") || self.eat("<-") {
            declarator.init = Some(self.expr()?);
        }
        Ok(declarator)
    }

    fn dimension(&mut self) -> Parsed<Dimension> {
        let first = self.at;
        self.at += 1;
        let mut name = None;
        if self.is_name(0) && self.word(1) == "=" {
            name = Some(self.name("the name of a dimension")?);
            self.take_as(Role::Joint);
        }
        let len = (!self.is("]")).then(|| self.expr()).transpose()?;
        self.expect("]")?;
        Ok(Dimension { name, len, span: self.since(first) })
    }

    pub(super) fn formals(&mut self) -> Parsed<Vec<Declaration>> {
        self.expect("(")?;
        if self.is("void") && self.word(1) == ")" {
            self.at += 1;
        }
        self.list(")", |parser| {
            if parser.is_name(0) && matches!(parser.word(1), "," | ")") {
                return Err(parser.refuse("an argument needs a type and a name", "write it as in `sp x`"));
            }
            let (ty, class) = parser.specifiers()?;
            let declarator = parser.declarator()?;
            parser.shared.values.insert(declarator.name.text.clone());
            Ok(Declaration { ty, class, declarators: vec![declarator] })
        })
    }

    pub(super) fn function(&mut self) -> Parsed<StmtKind> {
        let inline = self.eat("inline");
        self.expect("function")?;
        let name = self.value_name("the function's name")?;
        if !self.eat_as("<", Role::Joint) {
            return self.function_rest(name, inline, None);
        }
        let parameter = self.name("the name of a type")?;
        self.expect(">")?;
        self.mark_previous(Role::Joint);
        let text = parameter.text.clone();
        let (was_value, is_new) =
            (self.shared.values.remove(&text), self.shared.typedefs.insert(text.clone()));
        let function = self.function_rest(name, inline, Some(parameter));
        if is_new {
            self.shared.typedefs.remove(&text);
        }
        self.shared.values.extend(was_value.then_some(text));
        function
    }

    fn function_rest(&mut self, name: Name, inline: bool, type_parameter: Option<Name>) -> Parsed<StmtKind> {
        let formals = self.formals()?;
        let returns = self.eat("->").then(|| self.type_name()).transpose()?;
        if self.is(";") {
            let error =
                self.expected("`{`").help("a function needs no prototype: it can be called from anywhere");
            return Err(self.fail(error));
        }
        let body = self.block()?;
        Ok(StmtKind::Function(Box::new(Function { name, inline, type_parameter, formals, returns, body })))
    }
}
