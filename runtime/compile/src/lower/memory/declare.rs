//! Declarations, views whose `.base` moves, and copies of whole aggregates.

use std::rc::Rc;

use tungsten_ir::kernel::{
    BinaryOp, Expr, ExprKind, Init, Place, Placement, Scalar, Stmt, StmtKind, Storage, VarId,
};
use tungsten_ir::machine::registers::Register;
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic};

use crate::bytecode::{Op, Operand, Vector, VectorOp};
use crate::image::{Shape, Symbol};
use crate::lower::Lowered;
use crate::lower::cost::{self, rates};
use crate::lower::environment::{Value, VarBinding};
use crate::lower::memory::location::{Access, AliasClass, Base, Location, mistyped};
use crate::lower::memory::{globals, shapes};
use crate::lower::pass::Lowering;
use crate::lower::scalar::expr::uncast;

/// How far to look for the first use of a local.
const LOOKAHEAD: usize = 16;
/// The largest aggregate that is copied without a vector instruction.
const SMALL_WORDS: u32 = 16;

impl Lowering<'_> {
    pub fn bind_globals(&mut self) {
        let unit = self.unit;
        for (id, symbol) in &unit.globals.symbols {
            let (address, root) = (symbol.address.0, globals::aliased(unit.kernel, *id));
            let alias_class = match unit.kernel.vars[root].placement {
                Placement::Address(_) => fixed(address, &symbol.shape),
                _ => AliasClass::Variable(root),
            };
            let mut location = self.whole(*id, Base::at(address), symbol.shape.clone(), alias_class);
            if unit.analysis.variables.views.contains(id) {
                let pointer = self.frames.fixed([address]);
                self.make_view(*id, &mut location, Base::Pointer(pointer));
            }
            self.env.vars[*id] = Some(VarBinding::Memory(Rc::new(location)));
        }
    }

    /// The globals as the host sees them.
    pub fn symbols(&self) -> Vec<Symbol> {
        let base = |id: VarId| match &self.env.vars[id] {
            Some(VarBinding::Memory(location)) if let Base::Pointer(slot) = location.base => Some(slot),
            _ => None,
        };
        let symbols = self.unit.globals.symbols.iter();
        symbols.map(|(id, symbol)| Symbol { base: base(*id), ..symbol.clone() }).collect()
    }

    fn whole(&self, var: VarId, base: Base, shape: Shape, alias_class: AliasClass) -> Location {
        let span = self.unit.kernel.vars[var].name.span.clone();
        Location { base, offset: 0, subscripts: Vec::new(), shape, alias_class, span }
    }

    fn make_view(&mut self, var: VarId, location: &mut Location, pointer: Base) {
        if matches!(location.alias_class, AliasClass::View(_))
            || location.alias_class.holds(self.unit.machine.arch, Register::is_routing)
        {
            self.routing_writes.unbounded_views.insert(var);
        }
        (location.base, location.alias_class) = (pointer, AliasClass::View(var));
    }

    /// Binds a variable to a location whose address has been resolved. A view gets its own copy of the address.
    pub fn bind_memory(&mut self, var: VarId, mut location: Location) {
        if self.unit.analysis.variables.views.contains(&var) {
            let address = self.pointer(location.base);
            let pointer = self.duplicate(Value::Stable(address), Scalar::U16);
            self.make_view(var, &mut location, Base::Pointer(pointer));
        }
        self.env.vars[var] = Some(VarBinding::Memory(Rc::new(location)));
        self.renew_fifos_over(var);
    }

    /// Room for a variable until the end of the current scope.
    pub fn allocate(&mut self, var: VarId, shape: Shape) -> Lowered<Location> {
        let (kernel, thread) = (self.unit.kernel, self.context.thread);
        let (address, height) =
            self.frames.local(thread, &kernel.vars[var].name, shape.words(), shapes::alignment(&shape));
        if height > self.unit.machine.memory_words {
            self.frames.plan(kernel, self.unit.globals.space.clone())?;
        }
        Ok(self.whole(var, Base::Memory(address), shape, AliasClass::Variable(var)))
    }

    pub fn declare(&mut self, id: VarId, init: Option<&Init>, scope: &[Stmt]) -> Lowered {
        let (unit, var) = (self.unit, &self.unit.kernel.vars[id]);
        if var.storage == Storage::Global {
            let location = self.variable(id, &var.name.span)?;
            return init.map_or(Ok(()), |init| self.initialise(&location, init));
        }
        let shape = shapes::shape(unit.kernel, &unit.constants, &var.name, &var.ty)?;
        if let (Shape::Scalar(ty), Some(Init::Value(value)), true) =
            (&shape, init, unit.analysis.variables.is_read_only(id))
        {
            return self.name_value(id, *ty, value);
        }
        let overwritten = init.is_none() && is_overwritten(id, scope);
        let location = match &var.placement {
            Placement::Address(address) => {
                let address = globals::fixed_address(&unit.constants, address, &var.name, shape.words())?;
                let alias_class = fixed(address, &shape);
                self.frames.extents.push(address.into()..u32::from(address) + shape.words());
                self.whole(id, Base::at(address), shape, alias_class)
            }
            Placement::Alias(target) => {
                let target = self.variable(*target, &var.name.span)?;
                if shape.words() > target.shape.words() {
                    let message = "this local is larger than the variable that it aliases";
                    return Err(mistyped(&var.name.span, message));
                }
                let base = self.resolve_address(&target);
                self.whole(id, base, shape, target.alias_class.clone())
            }
            // A view that is moved before its first use needs no memory of its own.
            _ if overwritten && unit.analysis.variables.views.contains(&id) => {
                self.whole(id, Base::Memory(0), shape, AliasClass::Variable(id))
            }
            Placement::Free | Placement::Bank(_) => {
                let location = self.allocate(id, shape)?;
                if init.is_none() && !overwritten {
                    self.clear(&location);
                }
                location
            }
        };
        self.bind_memory(id, location.clone());
        if let Shape::Scalar(ty) = location.shape {
            self.define_variable(id, ty);
        }
        init.map_or(Ok(()), |init| self.initialise(&location, init))
    }

    /// Declares a scalar that never changes. If its value is known, it needs no memory.
    fn name_value(&mut self, var: VarId, ty: Scalar, expr: &Expr) -> Lowered {
        let empty = self.mark();
        let to = self.temporary(ty.words());
        let value = self.result(to, ty, expr)?;
        if let Value::Known(_) = value {
            self.frames.release(empty);
            self.env.live_ranges[var] = None;
        } else {
            self.define_with_value(var, ty, value);
        }
        self.env.vars[var] = Some(VarBinding::Value(ty, value));
        Ok(())
    }

    fn initialise(&mut self, location: &Location, init: &Init) -> Lowered {
        let mut filled = shapes::flatten(&location.shape, init)?;
        let words = location.shape.words();
        if filled.iter().map(|scalar| scalar.ty.words()).sum::<u32>() < words {
            self.note_store(&location.alias_class);
            self.clear(location);
            self.charge(cost::block_move(words));
            filled.retain(|scalar| self.unit.constants.bits(scalar.value) != Some(0));
        }
        let addressing = self.addressing(location);
        filled.iter().try_for_each(|scalar| {
            self.scoped(|pass| {
                pass.assign(&location.part(scalar.offset, scalar.ty), addressing, scalar.value)
            })
        })
    }

    /// Zeroes a whole variable, at no cost.
    fn clear(&mut self, location: &Location) {
        let words = location.shape.words();
        if let Access::Direct(to) = self.access(location) {
            return self.emit(Op::Clear { to, words: words as u16 });
        }
        for offset in 0..words {
            let access = self.access(&location.part(offset, Scalar::U16));
            self.write(access, Value::Known(0), Scalar::U16, &location.span);
        }
    }

    pub fn set_base(&mut self, var: VarId, address: &Expr) -> Lowered {
        let view = self.variable(var, &self.span)?;
        if self.may_cover_routing(address, &view.shape) {
            self.routing_writes.unbounded_views.insert(var);
        }
        let Base::Pointer(pointer) = view.base else {
            return Err(mistyped(&self.span, "this array cannot move"));
        };
        self.assign_slot(pointer, address)
    }

    /// Whether a view of `shape` at `address` may cover a route, switch or queue register.
    fn may_cover_routing(&self, address: &Expr, shape: &Shape) -> bool {
        let unit = self.unit;
        let covers = |address: u16| fixed(address, shape).holds(unit.machine.arch, Register::is_routing);
        if let Some(bits) = unit.constants.bits(address) {
            return covers(bits as u16);
        }
        match &uncast(address).kind {
            ExprKind::Base(place) => match self.path(place).map(|path| path.origin.alias_class) {
                Ok(AliasClass::Variable(_)) => false,
                Ok(AliasClass::Fixed(words)) => words.end > tungsten_ir::machine::registers::FIRST.into(),
                _ => true,
            },
            // An offset from a variable's address stays in memory, or the view is out of bounds anyway.
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => {
                let is_address =
                    |side: &Expr| Node::Expr(side).exprs().any(|it| matches!(it, ExprKind::Base(_)));
                [a, b]
                    .into_iter()
                    .find(|it| is_address(it))
                    .is_none_or(|it| self.may_cover_routing(it, shape))
            }
            ExprKind::Load(place) => match &self.env.vars[place.var] {
                Some(VarBinding::Value(_, Value::Known(bits))) => covers(*bits as u16),
                _ if let Some(Init::Value(first)) = &unit.kernel.vars[place.var].init
                    && unit.analysis.variables.is_read_only(place.var) =>
                {
                    unit.constants.integer(first).is_none_or(|at| covers(at as u16))
                }
                _ => true,
            },
            _ => true,
        }
    }

    pub fn copy_aggregate(&mut self, to: &Place, from: &Place) -> Lowered {
        let target = self.locate(to, Node::Place(from).calls())?;
        let source = self.locate(from, false)?;
        let words = target.shape.words();
        if words != source.shape.words() {
            return Err(Diagnostic::error(Code::Type, "the two sides of this assignment differ in size")
                .label(&to.span, format!("{words} words"))
                .label(&from.span, format!("{} words", source.shape.words()))
                .into());
        }
        self.note_store(&target.alias_class);
        let [target, source] =
            [target, source].map(|location| location.moved_to(self.resolve_address(&location)));
        if words > SMALL_WORDS {
            self.copy_long(target.base, source.base, words);
            return Ok(());
        }
        let mut done = 0;
        for ty in [Scalar::U64, Scalar::U32, Scalar::U16] {
            while done + ty.words() <= words {
                let [to, from] = [&target, &source].map(|location| self.access(&location.part(done, ty)));
                let value = self.read(from, ty, None, &source.span);
                self.write(to, value, ty, &target.span);
                done += ty.words();
            }
        }
        self.charge(cost::block_move(words));
        Ok(())
    }

    fn copy_long(&mut self, to: Base, from: Base, words: u32) {
        let ty = if words.is_multiple_of(2) { Scalar::U32 } else { Scalar::U16 };
        let [stride, length] =
            [ty.words(), words / ty.words()].map(|value| self.word(Value::Known(value.into())));
        let [to, from] =
            [to, from].map(|base| Operand::Memory { base: self.pointer(base), strides: vec![stride] });
        let rate = rates::Unit::Adder.peak(self.unit.machine.arch, ty.words());
        let (op, lengths, sources) = (VectorOp::Move, vec![length], vec![from]);
        let vector = Vector { op, ty, lengths, endless: false, until: None, to, sources, rate };
        self.charge_start(&vector, false);
        self.emit_vector(vector, &self.span.clone());
    }
}

fn fixed(address: u16, shape: &Shape) -> AliasClass {
    AliasClass::Fixed(address.into()..u32::from(address).saturating_add(shape.words()))
}

/// Whether the first statement of `scope` to name `var` gives it a new value or a new base.
fn is_overwritten(var: VarId, scope: &[Stmt]) -> bool {
    let names = |node: Node| node.names(var);
    match scope.iter().take(LOOKAHEAD).find(|stmt| names(Node::Stmt(stmt))).map(|stmt| &stmt.kind) {
        Some(StmtKind::Assign(place, value)) => {
            place.var == var && place.path.is_empty() && !names(Node::Expr(value))
        }
        Some(StmtKind::SetBase(moved, address)) => *moved == var && !names(Node::Expr(address)),
        _ => false,
    }
}
