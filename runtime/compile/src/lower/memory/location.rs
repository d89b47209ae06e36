//! Finds places in memory, and reads and writes them.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use tungsten_ir::kernel::{BinaryOp, Expr, ExprKind, Place, Scalar, Step, VarId};
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::{self, Register};
use tungsten_ir::visit::{self, Node};
use tungsten_ir::{Code, Diagnostic, Span, error_at};

use crate::bytecode::{Element, Op, Slot};
use crate::image::{Shape, WholeIndex};
use crate::lower::Lowered;
use crate::lower::environment::{Counter, Value, VarBinding};
use crate::lower::pass::Lowering;

/// The `len` of an [`Element`] whose index needs no check.
const UNCHECKED: u16 = u16::MAX;

/// The address `base + offset + Σ index × stride`, and what lies there.
#[derive(Clone)]
pub struct Location {
    pub base: Base,
    pub offset: u16,
    pub subscripts: Vec<Subscript>,
    pub shape: Shape,
    pub alias_class: AliasClass,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Base {
    Memory(u16),
    Registers(u16),
    /// The slot that holds the address.
    Pointer(Slot),
}

impl Base {
    pub fn at(address: u16) -> Base {
        if address < registers::FIRST { Base::Memory(address) } else { Base::Registers(address) }
    }
}

#[derive(Clone, Copy)]
pub struct Subscript {
    pub index: Value,
    pub whole: Option<WholeIndex>,
    pub stride: u16,
    pub len: u16,
}

/// The storage that a location is part of. Locations whose classes do not overlap cannot alias.
#[derive(Clone, PartialEq, Eq)]
pub enum AliasClass {
    /// A variable that shares its words only with its aliases.
    Variable(VarId),
    /// Addresses that the program chose.
    Fixed(Range<u32>),
    /// Wherever this array's `.base` points.
    View(VarId),
}

impl AliasClass {
    pub fn overlaps(&self, other: &AliasClass) -> bool {
        match (self, other) {
            (AliasClass::View(_), _) | (_, AliasClass::View(_)) => true,
            (AliasClass::Fixed(a), AliasClass::Fixed(b)) => a.start < b.end && b.start < a.end,
            _ => self == other,
        }
    }

    /// Whether it is known to hold a register that passes `test`.
    pub fn holds(&self, arch: Arch, test: impl Fn(Register) -> bool) -> bool {
        let AliasClass::Fixed(words) = self else { return false };
        let registers = words.start.max(registers::FIRST.into())..words.end.min(u16::MAX.into());
        registers.filter_map(|address| Register::at(arch, address as u16)).any(test)
    }
}

/// Tracks whether any store can reach a route, switch or queue register. The simulator takes short cuts
/// through routers that no kernel can rewrite.
#[derive(Default)]
pub struct RoutingWrites {
    directly: bool,
    stored_views: HashSet<VarId>,
    /// Views whose base may be such a register.
    pub unbounded_views: HashSet<VarId>,
}

impl RoutingWrites {
    pub fn reconfigures(&self) -> bool {
        self.directly || !self.stored_views.is_disjoint(&self.unbounded_views)
    }
}

/// How an instruction reaches a location.
#[derive(Clone, Copy)]
pub enum Access {
    Direct(Slot),
    Indirect(Element),
}

/// One subscript of a place, before it is computed.
pub struct Dimension<'a> {
    pub index: &'a Expr,
    pub stride: u16,
    pub len: u16,
}

/// A place taken apart, without emitting anything.
pub struct Path<'a> {
    /// The place, if every subscript were 0.
    pub origin: Location,
    pub dimensions: Vec<Dimension<'a>>,
}

impl Lowering<'_> {
    pub fn binding(&self, var: VarId, span: &Span) -> Lowered<&VarBinding> {
        self.env.vars[var].as_ref().ok_or_else(|| {
            let name = &self.unit.kernel.vars[var].name;
            let error = Diagnostic::error(Code::UnknownName, format!("`{name}` does not exist yet"));
            error.label(span, "used here").label(&name.span, "declared here").into()
        })
    }

    /// The memory of a whole variable.
    pub fn variable(&self, var: VarId, span: &Span) -> Lowered<Rc<Location>> {
        match self.binding(var, span)? {
            VarBinding::Memory(location) => Ok(Rc::clone(location)),
            VarBinding::Value(..) => Err(mistyped(span, "this argument has no address")),
        }
    }

    pub fn path<'a>(&self, place: &'a Place) -> Lowered<Path<'a>> {
        let root = self.variable(place.var, &place.span)?;
        let (mut shape, mut offset, mut dimensions) = (&root.shape, root.offset, Vec::new());
        for step in &place.path {
            shape = match (step, shape) {
                (Step::Index(index), Shape::Array { len, element, .. }) => {
                    let len = (*len).min(u32::from(UNCHECKED) - 1) as u16;
                    dimensions.push(Dimension { index, stride: element.words() as u16, len });
                    element
                }
                (Step::Field(field), Shape::Record { members, .. }) if *field < members.len() => {
                    offset = offset.wrapping_add(members[*field].offset as u16);
                    &members[*field].shape
                }
                _ => return Err(mistyped(&place.span, "the variable has no such part")),
            };
        }
        let (base, alias_class, span) = (root.base, root.alias_class.clone(), place.span.clone());
        let origin =
            Location { base, offset, subscripts: Vec::new(), shape: shape.clone(), alias_class, span };
        Ok(Path { origin, dimensions })
    }

    /// Computes the subscripts of a place. If `calls_follow`, they are kept from what a function may store.
    pub fn locate(&mut self, place: &Place, calls_follow: bool) -> Lowered<Location> {
        let Path { origin: mut location, dimensions } = self.path(place)?;
        let protect = calls_follow || visit::indices(place).skip(1).any(|index| Node::Expr(index).calls());
        if let (true, Base::Pointer(pointer)) = (protect, location.base) {
            location.base = Base::Pointer(self.duplicate(Value::Variable(pointer), Scalar::U16));
        }
        for Dimension { index, stride, len } in dimensions {
            let subscript = match self.shifted_counter(index, len) {
                Some((Counter { value: counter, live_range, .. }, shift)) => {
                    let addressing = self.use_range(live_range);
                    self.charge(addressing.load());
                    location.offset = location.offset.wrapping_add(stride.wrapping_mul(shift as u16));
                    Subscript { index: counter, whole: None, stride, len: UNCHECKED }
                }
                None => {
                    let subscript = self.subscript(index, stride, len)?;
                    let index =
                        if protect { self.stable(subscript.index, Scalar::U16) } else { subscript.index };
                    Subscript { index, ..subscript }
                }
            };
            location.subscripts.push(subscript);
        }
        Ok(location)
    }

    /// The parts of `counter ± constant`, if it is certain to be below `len`.
    fn shifted_counter(&self, index: &Expr, len: u16) -> Option<(Counter, i64)> {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), a, b) = &index.kind else {
            return None;
        };
        let ExprKind::Index(id) = a.kind else { return None };
        let (shift, _) = self.interval(b).filter(|(least, most)| least == most)?;
        let counter = self.env.counters[id];
        let is_safe = counter.interval?.0 >= 0 && self.is_below(index, len);
        is_safe.then_some((counter, if *op == BinaryOp::Add { shift } else { -shift }))
    }

    fn subscript(&mut self, index: &Expr, stride: u16, len: u16) -> Lowered<Subscript> {
        if let Some(value) = self.unit.constants.integer(index) {
            let word =
                if (i16::MIN.into()..=u16::MAX.into()).contains(&value) { value as u16 } else { u16::MAX };
            let whole = Some(WholeIndex::Known(value as i64));
            return Ok(Subscript { index: Value::Known(word.into()), whole, stride, len });
        }
        let value = self.value(index)?;
        Ok(self.subscript_of(value, index.ty, stride, len))
    }

    /// A subscript as one word, which is out of bounds if the whole `value` is.
    pub fn subscript_of(&mut self, value: Value, ty: Scalar, stride: u16, len: u16) -> Subscript {
        let whole = match value {
            _ if ty == Scalar::Xp => None,
            _ if ty.words() == 1 => Some(WholeIndex::Unsigned),
            Value::Known(bits) => Some(WholeIndex::Known(bits as i64)),
            Value::Stable(slot) | Value::Variable(slot) => Some(WholeIndex::Wide(ty, slot)),
        };
        Subscript { index: self.saturate(value, ty), whole, stride, len }
    }

    /// An unsigned value as one word: itself, or the greatest.
    pub fn saturate(&mut self, value: Value, ty: Scalar) -> Value {
        match ty.words() {
            1 => value,
            _ => self.at_no_cost(|pass| {
                pass.binary(BinaryOp::Min, ty, value, Value::Known(u16::MAX.into()), None)
            }),
        }
    }

    /// Emits all of an address but its last step, which the access itself can take.
    pub fn access(&mut self, location: &Location) -> Access {
        let mut offset = location.offset;
        let mut steps = Vec::new();
        for &subscript in &location.subscripts {
            match subscript.index {
                Value::Known(index) if index < subscript.len.into() => {
                    offset = offset.wrapping_add(subscript.stride.wrapping_mul(index as u16));
                }
                _ => steps.push(subscript),
            }
        }
        let displace =
            |offset: u16| Subscript { index: Value::Known(1), whole: None, stride: offset, len: UNCHECKED };
        let mut base = match location.base {
            Base::Memory(address) if steps.is_empty() => {
                return Access::Direct(Slot(address.wrapping_add(offset)));
            }
            Base::Memory(address) | Base::Registers(address) => {
                self.word(Value::Known(address.wrapping_add(offset).into()))
            }
            Base::Pointer(pointer) => {
                steps.splice(..0, (offset != 0).then(|| displace(offset)));
                pointer
            }
        };
        let last = steps.pop().unwrap_or(displace(0));
        if !steps.is_empty() {
            let to = self.temporary(1);
            for step in steps {
                let element = self.element(base, step);
                self.emit_at(Op::Locate { to, element }, &location.span);
                base = to;
            }
        }
        Access::Indirect(self.element(base, last))
    }

    /// Emits a check of `subscript`, and nothing else.
    pub fn check_subscript(&mut self, subscript: Subscript, span: &Span) {
        let to = self.temporary(1);
        let element = self.element(to, subscript);
        self.emit_at(Op::Locate { to, element }, span);
    }

    fn element(&mut self, base: Slot, Subscript { index, whole, stride, len }: Subscript) -> Element {
        let index = self.word(index);
        self.whole_indices.insert(index, whole);
        Element { base, index, stride, len }
    }

    /// Checks a location's subscripts and computes its address, which later stores to them do not change.
    pub fn resolve_address(&mut self, location: &Location) -> Base {
        let is_known = |subscript: &Subscript| matches!(subscript.index, Value::Known(index) if index < subscript.len.into());
        if let (Base::Registers(address), true) = (location.base, location.subscripts.iter().all(is_known)) {
            let in_memory = Location { base: Base::Memory(address), ..location.clone() };
            if let Access::Direct(Slot(address)) = self.access(&in_memory) {
                return Base::Registers(address);
            }
        }
        match self.access(location) {
            Access::Direct(Slot(address)) => Base::Memory(address),
            Access::Indirect(element) => {
                let to = self.temporary(1);
                self.emit_at(Op::Locate { to, element }, &location.span);
                Base::Pointer(to)
            }
        }
    }

    /// The slot that holds a base's address.
    pub fn pointer(&mut self, base: Base) -> Slot {
        match base {
            Base::Memory(address) | Base::Registers(address) => self.word(Value::Known(address.into())),
            Base::Pointer(pointer) => pointer,
        }
    }

    /// Reads a scalar, which the caller has charged for. If that takes an instruction, it prefers to leave the value at `hint`.
    pub fn read(&mut self, access: Access, ty: Scalar, hint: Option<Slot>, span: &Span) -> Value {
        match access {
            Access::Direct(slot) => Value::Variable(slot),
            Access::Indirect(element) => {
                let to = self.destination(hint, ty);
                self.emit_at(Op::Load { words: ty.words() as u8, to, element }, span);
                Value::Stable(to)
            }
        }
    }

    /// Writes a scalar, which the caller has charged for.
    pub fn write(&mut self, access: Access, value: Value, ty: Scalar, span: &Span) {
        match access {
            Access::Direct(to) => self.copy(to, value, ty),
            Access::Indirect(element) => {
                let from = self.slot(value, ty);
                self.emit_at(Op::Store { words: ty.words() as u8, from, element }, span);
            }
        }
    }

    /// Records that code stores to something in `alias_class`.
    pub fn note_store(&mut self, alias_class: &AliasClass) {
        match alias_class {
            AliasClass::View(view) => self.routing_writes.stored_views.extend([*view]),
            _ => {
                self.routing_writes.directly |=
                    alias_class.holds(self.unit.machine.arch, Register::is_routing)
            }
        }
    }
}

impl Location {
    /// The same location, with its resolved address as its base.
    pub fn moved_to(&self, base: Base) -> Location {
        Location { base, offset: 0, subscripts: Vec::new(), ..self.clone() }
    }

    /// The scalar at `offset` in this one.
    pub fn part(&self, offset: u32, ty: Scalar) -> Location {
        let (offset, shape) = (self.offset.wrapping_add(offset as u16), Shape::Scalar(ty));
        let (subscripts, alias_class) = (self.subscripts.clone(), self.alias_class.clone());
        Location { base: self.base, offset, subscripts, shape, alias_class, span: self.span.clone() }
    }

    pub fn scalar(&self) -> Lowered<Scalar> {
        if let Shape::Scalar(ty) = self.shape {
            Ok(ty)
        } else {
            Err(mistyped(&self.span, "this is not a scalar"))
        }
    }
}

/// An error for IR that the type checker would have refused.
pub fn mistyped(span: &Span, message: &str) -> Box<Diagnostic> {
    error_at(Code::Type, span, message).into()
}
