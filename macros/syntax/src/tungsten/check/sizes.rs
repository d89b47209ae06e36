//! `sizeof` and `lengthof`.
//!
//! An array argument may leave its lengths to the caller. A function that asks for one gets it as a further
//! argument, which each call fills in, so the IR needs no notion of it.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::expr::Operand;
use super::reference::Reference;
use super::scope::Symbol;
use super::{TypeChecker, type_error};
use crate::tungsten::{ast, limits};

/// What `lengthof` asks about an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// How many elements all its dimensions hold.
    Elements,
    /// The length of one dimension, or 1 if it has fewer.
    Dimension(usize),
}

/// A hidden argument, which holds a `measure` of the argument `array`.
#[derive(Clone, Copy)]
pub struct Length {
    pub array: VarId,
    pub measure: Measure,
    pub var: VarId,
}

impl<'a> TypeChecker<'a> {
    /// The words of a type.
    pub(super) fn size_of(&mut self, call @ ast::Call { span, .. }: &'a ast::Call) -> Option<Operand> {
        let [operand] = self.exactly(call)?;
        let is_type = |ty: &&'a Name| {
            Scalar::from_name(&ty.text).is_some()
                || matches!(self.symbol(ty), None | Some(Symbol::Type(_) | Symbol::Broken))
        };
        let Some(ty) = operand.name().filter(is_type) else {
            let error =
                type_error(&operand.span, "`sizeof` takes the name of a type, and gives its 16-bit words");
            return self.fail(error.help("`lengthof(a)` gives the elements of an array"));
        };
        let ty = self.named_type(ty)?;
        let words = self.words(&ty, span);
        Some(match self.constants.integer(&words) {
            Some(words) => Operand::Literal(ast::Number::Int(words), span.clone()),
            None => words.into(),
        })
    }

    fn words(&mut self, ty: &Type, span: &Span) -> Expr {
        match ty {
            Type::Scalar(scalar) => integer(scalar.words().into(), span),
            Type::Array(array) => {
                let len = array.len.clone().map_or(integer(0, span), |len| len.converted(Scalar::Xp));
                operation(BinaryOp::Multiply, self.words(&array.element, span), len)
            }
            &Type::Record(id) => {
                let size = self.records[id].size.unwrap_or_else(|| self.record_size(id, span));
                Expr { kind: ExprKind::Const(size), ty: Scalar::Xp, span: span.clone() }
            }
        }
    }

    /// Declares a record's size as a constant. A chain of them, one for each member, keeps expressions shallow.
    fn record_size(&mut self, id: RecordId, span: &Span) -> ConstId {
        let Record { is_union, fields, .. } = self.kernel.records[id].clone();
        let even = |words: Expr| {
            operation(BinaryOp::BitAnd, operation(BinaryOp::Add, words, integer(1, span)), integer(-2, span))
        };
        let (mut words, mut size) = (integer(0, span), None);
        for (position, field) in fields.iter().enumerate() {
            let own = self.words(&field.ty, span);
            words = match is_union {
                true => operation(BinaryOp::Max, words, own),
                false if self.is_aligned(&field.ty) => operation(BinaryOp::Add, even(words), own),
                false => operation(BinaryOp::Add, words, own),
            };
            if position + 1 == fields.len() && self.records[id].is_aligned {
                words = even(words);
            }
            let name = Name { text: format!("words_{}", self.kernel.consts.len()), span: span.clone() };
            let constant = *size.insert(self.constant(name, words));
            words = Expr { kind: ExprKind::Const(constant), ty: Scalar::Xp, span: span.clone() };
        }
        self.records[id].size = size;
        size.expect("a record has a member")
    }

    /// Whether values of this type start at even addresses.
    pub(super) fn is_aligned(&self, ty: &Type) -> bool {
        match *ty.innermost() {
            Type::Record(id) => self.records[id].is_aligned,
            ref other => matches!(other, Type::Scalar(scalar) if scalar.words() > 1),
        }
    }

    pub(super) fn length_of(&mut self, ast::Call { arguments, span, .. }: &'a ast::Call) -> Option<Operand> {
        let (array, measure) = match arguments.as_slice() {
            [array] => (array, Measure::Elements),
            [array, dimension] => {
                let dimension = self.constant_integer(dimension, "the number of a dimension")?;
                let number =
                    self.constants.integer(&dimension).and_then(|number| usize::try_from(number).ok());
                let number = number.filter(|&number| number < limits::TYPE_NESTING).or_else(|| {
                    let message = format!("dimensions are numbered from 0 to {}", limits::TYPE_NESTING - 1);
                    self.fail(type_error(&dimension.span, message).note("no parameter may choose one"))
                })?;
                (array, Measure::Dimension(number))
            }
            _ => return self.refuse(span, "`lengthof` takes an array, and perhaps a dimension's number"),
        };
        let array = self.reference(array)?;
        Some(Expr { span: span.clone(), ..self.measure(&array, measure, span) }.into())
    }

    /// The hidden argument for `length`, in a call that passes `given` for its array.
    pub(super) fn passed_length(&mut self, length: Length, given: &Reference) -> Expr {
        // A single element may be passed as an array of length 1, so the formal can have one more dimension.
        let declared = self.kernel.vars[length.array].ty.dimensions().count();
        let added = declared.saturating_sub(given.ty.dimensions().count());
        let span = &given.place.span;
        match length.measure {
            Measure::Dimension(number) if number < added => integer(1, span),
            Measure::Dimension(number) => self.measure(given, Measure::Dimension(number - added), span),
            Measure::Elements => self.measure(given, Measure::Elements, span),
        }
    }

    /// How many values the first subscript of `array`, which is the type of `place`, can take.
    pub(super) fn first_length(&mut self, place: &Place, array: &Array, span: &Span) -> Expr {
        let measure =
            if matches!(array.element, Type::Array(_)) { Measure::Dimension(0) } else { Measure::Elements };
        let ty = Type::Array(Box::new(array.clone()));
        self.measure(&Reference { place: place.clone(), ty, is_slice: false }, measure, span)
    }

    fn measure(
        &mut self,
        Reference { place, ty, is_slice }: &Reference,
        measure: Measure,
        span: &Span,
    ) -> Expr {
        let lengths: Vec<Option<Expr>> = ty.dimensions().map(|array| array.len.clone()).collect();
        // An argument that sees any array as one row has more dimensions than its type shows.
        if lengths == [None] && place.path.is_empty() {
            return self.hidden_length(place.var, measure, span);
        }
        let skipped = place.path.len() - usize::from(*is_slice);
        let mut length = |number: usize| match lengths.get(number) {
            None => integer(1, span),
            Some(Some(len)) => len.clone().converted(Scalar::Xp),
            Some(None) => self.hidden_length(place.var, Measure::Dimension(skipped + number), span),
        };
        match measure {
            Measure::Dimension(number) => length(number),
            Measure::Elements => (1..lengths.len())
                .fold(length(0), |product, number| operation(BinaryOp::Multiply, product, length(number))),
        }
    }

    fn hidden_length(&mut self, array: VarId, measure: Measure, span: &Span) -> Expr {
        let known =
            self.frame.lengths.iter().find(|length| (length.array, length.measure) == (array, measure));
        let var = known.map(|length| length.var).unwrap_or_else(|| {
            let Name { text, span } = self.kernel.vars[array].name.clone();
            let text = match measure {
                Measure::Elements => format!("{text}_length"),
                Measure::Dimension(number) => format!("{text}_length_{number}"),
            };
            let var = Var::new(Name { text, span }, Type::Scalar(Scalar::Xp), Storage::Argument);
            let var = self.kernel.vars.push(Var { read_only: true, ..var });
            self.frame.lengths.push(Length { array, measure, var });
            var
        });
        Expr { kind: ExprKind::Load(Place::whole(var, span)), ty: Scalar::Xp, span: span.clone() }
    }
}

/// An `xp` literal.
pub fn integer(value: i64, span: &Span) -> Expr {
    Expr { kind: ExprKind::Int(value), ty: Scalar::Xp, span: span.clone() }
}

/// An operator on two `xp`s.
pub fn operation(op: BinaryOp, a: Expr, b: Expr) -> Expr {
    if op == BinaryOp::Multiply && a.kind == ExprKind::Int(1) {
        return b;
    }
    Expr { span: b.span.clone(), kind: ExprKind::Binary(op, Box::new(a), Box::new(b)), ty: Scalar::Xp }
}
