//! Names, and what they stand for.

use std::collections::HashMap;

use tungsten_ir::diagnostic::closest;
use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::globals::{Declarer, Progress};
use super::loops::RangeId;
use super::{TypeChecker, type_error};
use crate::loader::standard;
use crate::tungsten::limits;

/// Checking a declaration before its turn recurses through larger stack frames than nesting does, so it counts
/// as this many levels of the nesting limit.
pub const FORWARD_LEVELS: usize = 2;

#[derive(Clone)]
pub enum Symbol {
    Param(ParamId),
    Const(ConstId),
    Var(VarId),
    Index(IndexId),
    Range(RangeId),
    Endpoint(Endpoint),
    Filter(FilterId),
    Lock(LockId),
    Function(FunctionId),
    /// A function with a type parameter, by the position of its item.
    GenericFunction(usize),
    Type(Type),
    /// Its declaration had an error.
    Broken,
}

impl Symbol {
    pub fn noun(&self) -> &'static str {
        match self {
            Symbol::Param(_) => "a parameter",
            Symbol::Const(_) => "a constant",
            Symbol::Var(_) | Symbol::Broken => "a variable",
            Symbol::Index(_) | Symbol::Range(_) => "a loop index",
            Symbol::Endpoint(Endpoint::Socket(_)) => "a socket",
            Symbol::Endpoint(Endpoint::Fifo(_)) => "a FIFO",
            Symbol::Endpoint(Endpoint::Walk(_)) => "an iterator",
            Symbol::Endpoint(Endpoint::Stream(_)) => "a stream",
            Symbol::Filter(_) => "a filter",
            Symbol::Lock(_) => "a lock",
            Symbol::Function(_) | Symbol::GenericFunction(_) => "a function",
            Symbol::Type(_) => "a type",
        }
    }
}

/// As in C, the tags of structs and unions do not clash with other names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Ordinary,
    Tag,
}

pub type Key<'a> = (Space, &'a str);

#[derive(Clone)]
pub struct Definition {
    pub symbol: Symbol,
    pub span: Span,
}

/// The place from which names are looked up.
#[derive(Clone, Copy, Default)]
pub struct Environment {
    /// The position of the top-level item.
    pub item: usize,
    /// How many locals are visible, if not all.
    locals: Option<usize>,
}

impl Environment {
    pub fn of_item(item: usize) -> Self {
        Self { item, locals: None }
    }
}

#[derive(Default)]
pub struct Locals<'a> {
    definitions: Vec<(Key<'a>, Definition)>,
    by_name: HashMap<Key<'a>, Vec<usize>>,
    /// Where the innermost scope starts in `bindings`; none at the top level.
    scope: Option<usize>,
}

impl<'a> TypeChecker<'a> {
    pub(super) fn at_top_level(&self) -> bool {
        self.frame.locals.scope.is_none()
    }

    /// The names that are visible here, as a value that later declarations do not change.
    pub(super) fn current_environment(&self) -> Environment {
        Environment { item: self.frame.environment.item, locals: Some(self.frame.locals.definitions.len()) }
    }

    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.frame.locals.definitions.len();
        let outer = self.frame.locals.scope.replace(start);
        let result = check(self);
        let locals = &mut self.frame.locals;
        for (key, _) in locals.definitions.drain(start..) {
            locals.by_name.entry(key).or_default().pop();
        }
        locals.scope = outer;
        result
    }

    pub(super) fn bind(&mut self, name: &'a Name, symbol: Symbol) {
        self.bind_in(Space::Ordinary, name, symbol);
    }

    pub(super) fn bind_in(&mut self, space: Space, name: &'a Name, symbol: Symbol) {
        let key = (space, name.text.as_str());
        if let Some(earlier) = self.in_this_scope(key)
            && !matches!(
                (&earlier.symbol, &symbol),
                (Symbol::Range(_), Symbol::Range(_)) | (Symbol::Broken, _)
            )
        {
            self.report(declared_twice(name, &earlier.span));
        }
        let definition = Definition { symbol, span: name.span.clone() };
        if self.at_top_level() {
            self.globals.definitions.insert((key, self.frame.environment.item), definition);
        } else {
            let locals = &mut self.frame.locals;
            locals.by_name.entry(key).or_default().push(locals.definitions.len());
            locals.definitions.push((key, definition));
        }
    }

    /// Marks a top-level name whose declaration turned out to be wrong, so that its uses add no further errors.
    pub(super) fn poison(&mut self, name: &'a Name) {
        let definition = Definition { symbol: Symbol::Broken, span: name.span.clone() };
        let key = (Space::Ordinary, name.text.as_str());
        self.globals.definitions.insert((key, self.frame.environment.item), definition);
    }

    fn in_this_scope(&self, key: Key<'a>) -> Option<&Definition> {
        let locals = &self.frame.locals;
        let Some(start) = locals.scope else {
            return self.globals.in_same_text(key, self.frame.environment.item);
        };
        let position = *locals.by_name.get(&key)?.last()?;
        (position >= start).then(|| &locals.definitions[position].1)
    }

    fn local(&self, key: Key<'a>) -> Option<&Definition> {
        let (visible, locals) = (self.frame.environment.locals, &self.frame.locals);
        let position =
            locals.by_name.get(&key)?.iter().rfind(|&&at| visible.is_none_or(|visible| at < visible))?;
        Some(&locals.definitions[*position].1)
    }

    /// What `name` stands for among the declarations checked so far.
    pub(super) fn peek(&self, name: &'a Name) -> Option<Symbol> {
        let key = (Space::Ordinary, name.text.as_str());
        let global = || {
            let declarer = self.globals.declarer(key, self.frame.environment.item)?;
            self.globals.definitions.get(&(declarer.key, declarer.item))
        };
        self.local(key).or_else(global).map(|definition| definition.symbol.clone())
    }

    /// What `name` stands for, if it is declared.
    pub(super) fn find(&mut self, space: Space, name: &'a Name) -> Option<Definition> {
        let (key, environment) = ((space, name.text.as_str()), self.frame.environment);
        if let Some(local) = self.local(key) {
            return Some(local.clone());
        }
        let Declarer { key, item: declarer, rivals } = self.globals.declarer(key, environment.item)?;
        let broken = || Definition { symbol: Symbol::Broken, span: name.span.clone() };
        if let Some(rivals) = rivals {
            self.report(ambiguous(name, rivals));
            return Some(broken());
        }
        if matches!(self.globals.progress[declarer], Progress::Waiting) {
            let deepest = self.frame.deepest;
            if self.check_height(self.program.items[declarer].height + FORWARD_LEVELS, &name.span).is_none() {
                return Some(broken());
            }
            self.depth += FORWARD_LEVELS;
            self.item(declarer);
            self.depth -= FORWARD_LEVELS;
            self.frame.deepest = deepest;
        }
        let Some(definition) = self.globals.definitions.get(&(key, declarer)).cloned() else {
            if matches!(self.globals.progress[declarer], Progress::Running) {
                let message = format!("`{name}` is used in its own declaration");
                self.report(type_error(&name.span, message));
            }
            return Some(broken());
        };
        if declarer > environment.item
            && self.frame.returns.is_none()
            && self.is_set_later(&definition, declarer)
        {
            let message = format!("`{name}` is used before its declaration");
            let error = error_at(Code::UnknownName, &name.span, message);
            self.report(error.label(&definition.span, "it gets its value here"));
        }
        Some(definition)
    }

    /// Whether it is a global that a statement initialises, so that an earlier use would see no value.
    fn is_set_later(&self, definition: &Definition, declarer: usize) -> bool {
        matches!((&definition.symbol, &self.globals.progress[declarer]), (Symbol::Var(_), Progress::Done(block)) if !block.is_empty())
    }

    /// What the ordinary `name` stands for, if it is declared.
    pub(super) fn symbol(&mut self, name: &'a Name) -> Option<Symbol> {
        self.find(Space::Ordinary, name).map(|definition| definition.symbol)
    }

    /// What `name` stands for. `what` is the kind of thing needed, for the error if it is not declared.
    pub(super) fn lookup(&mut self, name: &'a Name, what: &str) -> Option<Definition> {
        self.lookup_in(Space::Ordinary, name, what)
    }

    pub(super) fn lookup_in(&mut self, space: Space, name: &'a Name, what: &str) -> Option<Definition> {
        let found = self.find(space, name);
        if found.is_none() {
            self.unknown(space, name, what);
        }
        let found = found.filter(|definition| !matches!(definition.symbol, Symbol::Broken));
        self.reporter.errors += usize::from(found.is_none());
        found
    }

    /// Looks up a name that must be `what`, which `pick` recognises.
    pub(super) fn resolve<T>(
        &mut self,
        name: &'a Name,
        what: &str,
        pick: fn(&Symbol) -> Option<T>,
    ) -> Option<T> {
        let definition = self.lookup(name, what)?;
        pick(&definition.symbol).or_else(|| self.fail(misused(name, &definition, what)))
    }

    fn unknown(&mut self, space: Space, name: &'a Name, what: &str) {
        let shared = &self.program.shared;
        let excused = shared.incomplete || shared.skipped_names.contains(&name.text);
        let is_full = self.reporter.diagnostics.len() > limits::DIAGNOSTICS;
        if excused || is_full || !self.reporter.unknown_names.insert(name.text.clone()) {
            return;
        }
        let noun = what.split_once(' ').map_or(what, |(_article, noun)| noun);
        let mut error = error_at(Code::UnknownName, &name.span, format!("{noun} `{name}` is not defined"));
        let locals = self.frame.locals.definitions.iter().map(|(key, _)| key);
        let visible = locals.chain(self.globals.keys()).filter(|key| key.0 == space).map(|key| key.1);
        let built_in: &[&str] = match what {
            "a type" => {
                &["xp", "sp", "hp", "u16", "u32", "u64", "wv", "socket", "function", "struct", "union"]
            }
            "a function" => &["min", "max", "bitcast", "print", "assert"],
            _ => &[],
        };
        let similar =
            visible.chain(built_in.iter().copied()).filter(|other| other.len().abs_diff(name.text.len()) < 8);
        error.help = if self.globals.keys().any(|key| *key == (Space::Tag, name.text.as_str())) {
            Some(format!("write `struct {name}` or `union {name}`, or name it with `typedef`"))
        } else if let Some(module) = standard::module_declaring(&name.text).filter(|_| what != "a type") {
            Some(format!("the standard library has it; add `import std.{module};`"))
        } else {
            let habit = habit_from_c(&name.text).map(str::to_owned);
            habit.or_else(|| closest(&name.text, similar).map(|near| format!("did you mean `{near}`?")))
        };
        self.report(error);
    }
}

fn habit_from_c(name: &str) -> Option<&'static str> {
    Some(match name {
        "int" | "short" | "long" | "char" | "int16_t" | "i16" | "bool" => {
            "the signed integer is `xp`, of 16 bits"
        }
        "int32_t" | "i32" => "the 32-bit integer is `u32`; the only signed one is `xp`, of 16 bits",
        "unsigned" | "size_t" | "uint16_t" | "uint32_t" | "uint64_t" => {
            "the unsigned integers are `u16`, `u32` and `u64`"
        }
        "float" | "double" | "half" | "f32" | "f16" => "the floats are `sp`, of 32 bits, and `hp`, of 16",
        "void" => "leave it out: a function without `-> type` and without `return value` has no result",
        "true" | "false" => "a condition is a number: write `1` or `0`",
        "printf" | "println" | "puts" => "write `print(\"x = {}\", x);`",

        "abs" | "fabs" | "fabsf" => "write `max(x, -x)`",
        "fmin" | "fminf" | "fmax" | "fmaxf" => "`min` and `max` work on every type",
        "CE_TSC_ADDR" | "CE_PERF_CNTR_CTRL_ADDR" => "add `import arch_hdr;`",
        _ => return None,
    })
}

fn ambiguous(name: &Name, [(first, one), (second, other)]: [(&str, &Span); 2]) -> Diagnostic {
    let text = &name.text;
    error_at(Code::UnknownName, &name.span, format!("both `{first}` and `{second}` declare `{text}`"))
        .label(one, "")
        .label(other, "")
        .help(format!("write `{first}.{text}` or `{second}.{text}`"))
}

pub fn declared_twice(name: &Name, earlier: &Span) -> Diagnostic {
    type_error(&name.span, format!("`{name}` is declared twice")).label(earlier, "also declared here")
}

pub fn misused(name: &Name, definition: &Definition, wanted: &str) -> Diagnostic {
    type_error(&name.span, format!("`{name}` is {}, not {wanted}", definition.symbol.noun()))
        .label(&definition.span, "declared here")
}
