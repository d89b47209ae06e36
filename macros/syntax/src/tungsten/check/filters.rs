//! Filters.

use tungsten_ir::kernel::*;
use tungsten_ir::verify::filter_gates;
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::scope::{Symbol, misused};
use super::{TypeChecker, suggest, unsupported};
use crate::tungsten::ast::{self, Number};

const RANGE_SETTINGS: &[&str] = &["min", "max", "socket"];
const COUNTER_SETTINGS: &[&str] = &["limit", "maxpass", "state", "tick", "socket"];

fn broken_rule(span: &Span, message: impl Into<String>) -> Diagnostic {
    error_at(Code::FilterRule, span, message)
}

type Settings<'a> = Vec<(&'a Name, &'a ast::Expr)>;

impl<'a> TypeChecker<'a> {
    pub(super) fn filter(&mut self, it: &'a ast::Declarator) -> Option<Symbol> {
        let is_range = self.is_range_filter(it)?;
        let settings = self.filter_settings(it, if is_range { RANGE_SETTINGS } else { COUNTER_SETTINGS })?;
        let get =
            |wanted: &str| settings.iter().find(|(name, _)| name.text == wanted).map(|&(_, value)| value);
        let needed = if is_range { "max" } else { "limit" };
        let Some(top) = get(needed) else {
            return self.fail(broken_rule(&it.name.span, format!("filter `{}` needs `.{needed}`", it.name)));
        };
        let mut number = |value: Option<&'a ast::Expr>| self.constant_integer(value?, "a filter's setting");
        let kind = if is_range {
            let min = number(get("min")).unwrap_or_else(|| Number::Int(0).uncut(Scalar::Xp, &it.name.span));
            FilterKind::Range { min, max: number(Some(top))? }
        } else {
            FilterKind::Counter {
                max_pass: number(get("maxpass")),
                state: number(get("state")),
                limit: number(Some(top))?,
            }
        };
        if let Some(tick) = get("tick").filter(|tick| tick.span.text() != Handler::WAVELET) {
            self.report(
                unsupported(&tick.span, "counting anything but wavelets").help("write `.tick = wavelet`"),
            );
        }
        let socket = get("socket").and_then(|socket| self.socket_setting_names_a_socket(socket));
        Some(Symbol::Filter(self.kernel.filters.push(Filter { name: it.name.clone(), kind, socket })))
    }

    fn is_range_filter(&mut self, it: &ast::Declarator) -> Option<bool> {
        match it.dimensions.as_slice() {
            [ast::Dimension { name: None, len: Some(kind), .. }]
                if matches!(kind.span.text(), "range" | "counter") =>
            {
                Some(kind.span.text() == "range")
            }
            other => {
                let span = other.first().map_or(&it.name.span, |dimension| &dimension.span);
                self.fail(broken_rule(span, "a filter's name is followed by `[range]` or `[counter]`"))
            }
        }
    }

    /// Collects a filter's settings, and reports any that is unknown or repeated.
    fn filter_settings(&mut self, it: &'a ast::Declarator, known: &[&str]) -> Option<Settings<'a>> {
        let malformed = |span| {
            broken_rule(span, format!("a filter is set up as in `= {{.{} = 3, .socket = rx}}`", known[0]))
        };
        let Some(ast::ExprKind::List(items)) = it.init.as_ref().map(|init| &init.kind) else {
            return self.fail(malformed(&it.name.span));
        };
        let mut settings = Settings::new();
        for item in items {
            let ast::ExprKind::Setting(name, value) = &item.kind else {
                return self.fail(malformed(&item.span));
            };
            if !known.contains(&name.text.as_str()) {
                let error = broken_rule(&name.span, format!("this kind of filter has no `.{name}`"));
                return self.fail(suggest(error, &name.text, known));
            }
            if let Some((earlier, _)) = settings.iter().find(|(other, _)| other.text == name.text) {
                let error = broken_rule(&name.span, format!("`.{name}` may appear only once"));
                return self.fail(error.label(&earlier.span, "first given here"));
            }
            settings.push((name, value));
        }
        Some(settings)
    }

    fn socket_setting_names_a_socket(&mut self, value: &'a ast::Expr) -> Option<SocketId> {
        let name =
            value.name().or_else(|| self.fail(broken_rule(&value.span, "`.socket` must name a socket")))?;
        let definition = self.lookup(name, "a socket")?;
        match definition.symbol {
            Symbol::Endpoint(Endpoint::Socket(id)) => Some(id),
            _ => self.fail(Diagnostic { code: Code::FilterRule, ..misused(name, &definition, "a socket") }),
        }
    }

    /// Attaches the filter that `with` names to the socket of a dispatch.
    pub(super) fn attach_filter(&mut self, with: &'a ast::With, socket: SocketId) -> Option<FilterId> {
        let pick = |symbol: &Symbol| if let Symbol::Filter(id) = *symbol { Some(id) } else { None };
        let id = self.resolve(&with.filter, "a filter", pick)?;
        self.kernel.filters[id].socket.get_or_insert(socket);
        self.require(filter_gates(&self.kernel, id, socket, &with.filter.span)).map(|()| id)
    }

    /// The argument in `with f(argument)`: one of the handler's, tested by a range filter.
    pub(super) fn tested_argument(&mut self, name: &Name, arguments: &[VarId]) -> Option<VarId> {
        let vars = &self.kernel.vars;
        match arguments.iter().find(|&&var| vars[var].name.text == name.text) {
            Some(&var) if matches!(vars[var].ty, Type::Scalar(ty) if !ty.is_float()) => Some(var),
            Some(_) => self.fail(broken_rule(
                &name.span,
                format!("a range filter tests an integer, and `{name}` is a float"),
            )),
            None => {
                let names: Vec<&str> = arguments.iter().map(|&var| vars[var].name.text.as_str()).collect();
                let error = broken_rule(&name.span, format!("`{name}` is not an argument of this handler"));
                self.fail(suggest(error, &name.text, &names))
            }
        }
    }
}
