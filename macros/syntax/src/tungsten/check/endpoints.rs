//! Declarations of sockets, FIFOs, streams and walks.

use tungsten_ir::affine::{irregular_part, mentions};
use tungsten_ir::kernel::*;
use tungsten_ir::visit::{Node, bounds, indices};

use super::scope::Symbol;
use super::{TypeChecker, all, suggest, type_error, unsupported};
use crate::tungsten::ast;

impl<'a> TypeChecker<'a> {
    fn element_type(&mut self, base: Option<&Type>, name: &Name) -> Option<Scalar> {
        self.must_be_scalar(base?, &name.span, &format!("what `{name}` carries"))
    }

    pub(super) fn socket(
        &mut self,
        base: Option<&Type>,
        it: &'a ast::Declarator,
        is_argument: bool,
    ) -> Option<SocketId> {
        if !is_argument {
            self.unique_binding(&it.name)?;
        }
        let (name, ty) = (it.name.clone(), self.element_type(base, &it.name));
        let mut socket =
            Socket { name, ty, direction: None, input_queue: None, output_queue: None, is_argument };
        // `id` means a queue on the side that `dir` names, wherever that stands.
        let (ids, others): (Vec<_>, Vec<_>) = it.hints.iter().partition(|hint| hint.name.text == "id");
        for hint in others.into_iter().chain(ids) {
            self.socket_attribute(&mut socket, hint);
        }
        let id = self.kernel.sockets.push(socket);
        self.endpoints.declare(Endpoint::Socket(id), ty);
        Some(id)
    }

    fn socket_attribute(&mut self, socket: &mut Socket, hint: &'a ast::Hint) -> Option<()> {
        const ATTRIBUTES: [&str; 4] = ["dir", "id", "iq", "oq"];
        let Name { text, span } = &hint.name;
        if !ATTRIBUTES.contains(&text.as_str()) {
            let error = unsupported(span, &format!("the socket attribute `{text}`"));
            return self.fail(suggest(error, text, &ATTRIBUTES));
        }
        let value =
            hint.value.as_ref().or_else(|| self.refuse(span, format!("`{text}` needs `=` and a value")))?;
        match (text.as_str(), socket.direction) {
            ("dir", _) => {
                socket.direction = Some(match value.span.text() {
                    "in" => Direction::In,
                    "out" => Direction::Out,
                    _ => return self.refuse(&value.span, "a socket's direction is `in` or `out`"),
                });
            }
            ("iq", _) | ("id", Some(Direction::In)) => {
                socket.input_queue = self.constant_integer(value, "a queue")
            }
            ("oq", _) | ("id", Some(Direction::Out)) => {
                socket.output_queue = self.constant_integer(value, "a queue")
            }
            _ => {
                let error = type_error(span, "`id` could name an input queue or an output queue");
                return self.fail(error.help("add `dir=in` or `dir=out`"));
            }
        }
        Some(())
    }

    pub(super) fn socket_named(&mut self, name: &'a Name) -> Option<SocketId> {
        self.resolve(name, "a socket", |symbol| match *symbol {
            Symbol::Endpoint(Endpoint::Socket(id)) => Some(id),
            _ => None,
        })
    }

    pub(super) fn fifo(&mut self, base: &Type, it: &'a ast::Declarator) -> Option<Symbol> {
        let ty = self.element_type(Some(base), &it.name)?;
        let memory = match it.init.as_ref().map(|init| &init.kind) {
            Some(ast::ExprKind::List(items))
                if let [ast::Expr { kind: ast::ExprKind::Setting(name, memory), .. }] = &items[..]
                    && name.text == "mem" =>
            {
                memory
            }
            _ => {
                let error =
                    type_error(&it.name.span, "a FIFO takes one setting, the array that holds its values");
                return self.fail(error.help(format!("write `{ty} fifo {} = {{.mem = buffer}};`", it.name)));
            }
        };
        let (place, found) = self.place(memory)?;
        if !place.path.is_empty() || !matches!(found, Type::Array(_)) {
            return self.refuse(&place.span, "a FIFO's memory must be a whole array");
        }
        let id = self.kernel.fifos.push(Fifo { name: it.name.clone(), ty, memory: place.var });
        self.endpoints.declare(Endpoint::Fifo(id), Some(ty));
        Some(Symbol::Endpoint(Endpoint::Fifo(id)))
    }

    pub(super) fn stream(&mut self, base: Option<&Type>, it: &ast::Declarator) -> Option<Symbol> {
        let ty = self.element_type(base, &it.name);
        let id = self.kernel.streams.push(Stream { name: it.name.clone() });
        self.endpoints.declare(Endpoint::Stream(id), ty);
        Some(Symbol::Endpoint(Endpoint::Stream(id)))
    }

    /// Declares a walk. One that depends on run-time values starts where it is declared.
    pub(super) fn walk(&mut self, walk: &'a ast::Walk) -> Option<StmtKind> {
        let looping = self.frame.looping.len();
        let id = self.scoped(|this| this.define_walk(walk));
        self.frame.looping.truncate(looping);
        self.bind(&walk.name, id.map_or(Symbol::Broken, |id| Symbol::Endpoint(Endpoint::Walk(id))));
        let Walk { ranges, element, .. } = &self.kernel.walks[id?];
        let loads =
            |index| Node::Expr(index).find(|kind| matches!(kind, ExprKind::Load(_) | ExprKind::Base(_)));
        let is_fixed = ranges.iter().flat_map(bounds).all(Expr::is_constant)
            && indices(element).all(|index| loads(index).is_none());
        (!is_fixed || !self.at_top_level()).then_some(StmtKind::Reset(id?))
    }

    fn define_walk(&mut self, walk: &'a ast::Walk) -> Option<WalkId> {
        let ranges = all(walk.quantifiers.iter().map(|quantifier| self.enter_loop(quantifier)))?;
        let (element, ty) = self.place(&walk.element)?;
        let Type::Scalar(ty) = ty else { return self.not_scalar(&element, &ty) };
        let loops: Vec<IndexId> = ranges.iter().map(|range| range.index).collect();
        let varies = |bound: &&Expr| mentions(bound, &loops) || bound.side_effect().is_some();
        if let Some(bound) = ranges.iter().flat_map(bounds).find(varies) {
            return self.refuse(&bound.span, "an iterator's bounds must stay the same during the walk");
        }
        if let Some(part) =
            indices(&element).find_map(|index| index.side_effect().or_else(|| irregular_part(index, &loops)))
        {
            let error = type_error(&part.span, "an iterator must step through memory at fixed strides");
            return self.fail(
                error.note("an index may add loop indices, and multiply them by values that stay the same"),
            );
        }
        self.endpoints.declare(Endpoint::Walk(self.kernel.walks.next_id()), Some(ty));
        Some(self.kernel.walks.push(Walk { name: walk.name.clone(), ranges, element }))
    }
}
