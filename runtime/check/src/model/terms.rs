//! Symbolic values, and what one path has decided about them.
//!
//! Terms are hash-consed, so PEs that compute the same function of the same received value get the same term.
//! A decision narrows a term's range, and so settles the same question everywhere.

use std::collections::HashMap;
use std::rc::Rc;

use tungsten_compile::bytecode::{Pc, Slot};
use tungsten_ir::fabric::Coord;
use tungsten_ir::kernel::{BinaryOp, Scalar, UnaryOp};
use tungsten_ir::{Table, arithmetic};

use super::value::{Bits, Function, Interval, TermId, Value, Word, bits_of, known_bits};

/// The most values of one term that are tried in turn where a number is needed.
const MOST_CASES: i128 = 64;
/// How deep a term is searched for such a part.
const SEARCH_DEPTH: u32 = 8;
/// The most operations that a [`History`] remembers.
const LONGEST_HISTORY: u32 = 64;

/// Where an unknown value was first read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub at: Coord,
    pub pc: Pc,
    pub ty: Scalar,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// The host's data in this slot.
    Host(Slot),
    Timer,
    /// Something that the model does not compute.
    Computed,
}

/// How a term came from its origins. It only serves reports, and outlives the definitions that are forgotten.
#[derive(Debug)]
pub(crate) enum History {
    Known(u64),
    Input(Origin),
    Applied { function: Function, ty: Scalar, operands: [Rc<History>; 3], size: u32 },
}

impl History {
    pub fn origins(&self) -> Vec<Origin> {
        match self {
            History::Known(_) => Vec::new(),
            History::Input(origin) => vec![*origin],
            History::Applied { operands, .. } => {
                operands.iter().flat_map(|operand| operand.origins()).collect()
            }
        }
    }

    /// The origin that a user can best act on.
    pub fn main_origin(&self) -> Option<Origin> {
        self.origins().into_iter().min_by_key(|origin| origin.source)
    }
}

/// Whether a term is at most `threshold`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Question {
    pub term: TermId,
    pub threshold: i128,
}

impl Question {
    pub fn answers(self) -> [Interval; 2] {
        [Interval::at_most(self.threshold), Interval::at_least(self.threshold + 1)]
    }
}

pub(super) type Definition = (Function, [Value; 3]);

#[derive(Clone)]
pub(super) struct Term {
    pub ty: Scalar,
    /// None for an input.
    pub definition: Option<Definition>,
    pub range: Interval,
    pub history: Rc<History>,
}

impl Term {
    pub fn has_few_cases(&self) -> bool {
        self.range.most - self.range.least < MOST_CASES
    }
    pub fn operands(&self) -> impl Iterator<Item = TermId> + use<> {
        let operands = self.definition.into_iter().flat_map(|(_, operands)| operands);
        operands.filter_map(|operand| if let Value::Term(term) = operand { Some(term) } else { None })
    }
}

/// No value is left in some range, so no run takes this path.
pub(crate) struct Infeasible;

/// Operands come before the terms that use them.
#[derive(Clone, Default)]
pub(crate) struct Terms {
    pub(super) table: Table<TermId, Term>,
    pub(super) by_definition: HashMap<(Definition, Scalar), TermId>,
}

pub(super) const NO_OPERAND: Value = Value::Known(0);

impl Terms {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn history(&self, term: TermId) -> &Rc<History> {
        &self.table[term].history
    }

    pub fn input(&mut self, origin: Origin) -> TermId {
        let (ty, history) = (origin.ty, Rc::new(History::Input(origin)));
        self.table.push(Term { ty, definition: None, range: Interval::of_type(ty), history })
    }

    pub fn range(&self, value: Value, ty: Scalar) -> Interval {
        match value {
            Value::Known(bits) => Interval::of_bits(ty, bits),
            Value::Term(term) => self.table[term].range,
            Value::Unknown => Interval::of_type(ty),
        }
    }

    /// The term, or its value if only one is left.
    fn settled(&self, term: TermId) -> Value {
        let Term { ty, range, .. } = self.table[term];
        range.only().map_or(Value::Term(term), |number| Value::Known(arithmetic::wrap(ty, number as u64)))
    }

    /// The word, known if it is the same over its term's whole range.
    pub fn refined(&self, word: Word) -> Word {
        let Some((term, index)) = word.as_part() else { return word };
        let Interval { least, most } = self.table[term].range;
        if least >> (16 * index) == most >> (16 * index) {
            Word::of((least >> (16 * index)) as u16)
        } else {
            word
        }
    }

    pub fn bits(&self, value: Value, ty: Scalar) -> Bits {
        let word = |index: u32| match value {
            _ if index >= ty.words() => Word::ZERO,
            Value::Term(term) => self.word(term, index, SEARCH_DEPTH),
            _ => Word::UNKNOWN,
        };
        if let Value::Known(bits) = value { bits_of(bits) } else { [word(0), word(1), word(2), word(3)] }
    }

    /// One word of a term. Where fields were packed into 32 bits, it is a word of its field, so a known field stays
    /// known beside an unknown one.
    fn word(&self, term: TermId, index: u32, depth: u32) -> Word {
        let whole = self.refined(Word::part(term, index));
        let Term { ty: Scalar::U32 | Scalar::Wv, definition: Some((function, [a, b, _])), .. } =
            self.table[term]
        else {
            return whole;
        };
        let word = |value, index: u32| match value {
            Value::Term(term) if depth > 0 => self.word(term, index, depth - 1),
            Value::Known(bits) => Word::of((bits >> (16 * index)) as u16),
            Value::Term(_) | Value::Unknown => Word::UNKNOWN,
        };
        let field = match (function, b, index) {
            _ if whole.known().is_some() => whole,
            (Function::Convert(Scalar::U16), _, 0) | (Function::Concatenate(_), _, 0) => word(a, 0),
            (Function::Concatenate(_), _, _) => word(b, 0),
            (Function::Binary(BinaryOp::ShiftLeft, _), Value::Known(16..), 0) => Word::ZERO,
            (Function::Binary(BinaryOp::ShiftLeft, _), Value::Known(16), 1) => word(a, 0),
            (Function::Binary(BinaryOp::BitOr, _), ..) => match (word(a, index), word(b, index)) {
                (Word::ZERO, only) | (only, Word::ZERO) => only,
                (one, other) => {
                    one.known().zip(other.known()).map_or(whole, |(one, other)| Word::of(one | other))
                }
            },
            _ => whole,
        };
        if field.is_anonymous() { whole } else { field }
    }

    /// The `ty` that these words hold.
    pub fn value(&mut self, bits: &Bits, ty: Scalar) -> Value {
        if let Some(known) = known_bits(bits).or_else(|| known_bits(&bits.map(|word| self.refined(word)))) {
            return Value::Known(known);
        }
        let words = &bits[..ty.words() as usize];
        if words.iter().any(|word| word.is_anonymous()) {
            return Value::Unknown;
        }
        if let Some((term, first)) = words[0].as_part()
            && (first..first + ty.words()).zip(words).all(|(index, &word)| {
                index < self.table[term].ty.words()
                    && self.refined(word) == self.refined(Word::part(term, index))
            })
        {
            let term = match self.table[term].definition {
                Some((Function::Extract(from, 0), [Value::Term(same), ..]))
                    if from.bits() == self.table[term].ty.bits() =>
                {
                    same
                }
                _ => term,
            };
            let from = self.table[term].ty;
            if (from, first) == (ty, 0) {
                return self.settled(term);
            }
            return self.extract(Value::Term(term), from, first as u8, ty);
        }
        let (low, high) = words.split_at(words.len() / 2);
        let (half, whole) =
            if low.len() == 1 { (Scalar::U16, Scalar::U32) } else { (Scalar::U32, Scalar::U64) };
        let [low, high] = [low, high].map(|words| {
            self.value(&std::array::from_fn(|index| words.get(index).copied().unwrap_or(Word::ZERO)), half)
        });
        let joined = self.apply(Function::Concatenate(half), whole, [low, high, NO_OPERAND]);
        if ty == whole { joined } else { self.extract(joined, whole, 0, ty) }
    }

    /// The `ty` in the bits of `value`, which is a `from`, starting at its word `first`.
    pub fn extract(&mut self, value: Value, from: Scalar, first: u8, ty: Scalar) -> Value {
        self.apply(Function::Extract(from, first), ty, [value, NO_OPERAND, NO_OPERAND])
    }

    /// The result of `function`, of type `ty`. It is unknown for an integer division by zero.
    pub fn apply(&mut self, function: Function, ty: Scalar, operands: [Value; 3]) -> Value {
        let [a, b, c] = operands;
        if let (Value::Known(a), Value::Known(b), Value::Known(c)) = (a, b, c) {
            return function.apply(ty, [a, b, c]).map_or(Value::Unknown, Value::Known);
        }
        if operands.contains(&Value::Unknown) {
            return Value::Unknown;
        }
        match (function, a, b) {
            (Function::Binary(op, of), ..) if op.is_comparison() => {
                let (test, is_negated) = self.comparison(op, of, a, b);
                if is_negated {
                    self.comparison(BinaryOp::Equal, Scalar::Xp, test, Value::Known(0)).0
                } else {
                    test
                }
            }
            (Function::Unary(UnaryOp::Not, of), ..) => {
                self.comparison(BinaryOp::Equal, of, a, Value::Known(0)).0
            }
            _ if ty.is_float() => self.intern((function, operands), ty),
            (Function::Binary(BinaryOp::Add, _), Value::Term(term), Value::Known(offset))
            | (Function::Binary(BinaryOp::Add, _), Value::Known(offset), Value::Term(term)) => {
                self.offset(term, offset)
            }
            (Function::Binary(BinaryOp::Subtract, _), Value::Term(term), Value::Known(offset)) => {
                self.offset(term, offset.wrapping_neg())
            }
            // Between integers, a conversion that drops no sign is a reading of the same bits.
            (Function::Convert(from), ..) if !from.is_float() && ty.bits() <= from.bits() => {
                self.value(&self.bits(a, ty), ty)
            }
            _ => self.intern((function, operands), ty),
        }
    }

    /// A term plus a constant. Sums of these are folded, so a count that is counted down stays one operation.
    fn offset(&mut self, term: TermId, offset: u64) -> Value {
        let ty = self.table[term].ty;
        let (base, offset) = match self.table[term].definition {
            Some((Function::Binary(BinaryOp::Add, _), [Value::Term(base), Value::Known(earlier), _])) => {
                (base, offset.wrapping_add(earlier))
            }
            _ => (term, offset),
        };
        match arithmetic::wrap(ty, offset) {
            0 => self.settled(base),
            offset => self.intern(
                (Function::Binary(BinaryOp::Add, ty), [Value::Term(base), Value::Known(offset), NO_OPERAND]),
                ty,
            ),
        }
    }

    /// A comparison in normal form, as 0 or 1, and whether it is the opposite of `a op b`.
    pub fn comparison(&mut self, op: BinaryOp, ty: Scalar, a: Value, b: Value) -> (Value, bool) {
        use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let (op, a, b, is_negated) = match (a, b) {
            (Value::Known(a), Value::Known(b)) => {
                return (Value::Known(arithmetic::compare(op, ty, a, b).into()), false);
            }
            (Value::Unknown, _) | (_, Value::Unknown) => return (Value::Unknown, false),
            _ if op == Greater => (Less, b, a, false),
            // A NaN makes both `a < b` and `a >= b` false.
            _ if op == GreaterEqual && ty.is_float() => (LessEqual, b, a, false),
            _ if op == GreaterEqual => (Less, a, b, true),
            _ if op == LessEqual && !ty.is_float() => (Less, b, a, true),
            (Value::Known(_), _) if matches!(op, Equal | NotEqual) => (Equal, b, a, op == NotEqual),
            _ if op == NotEqual => (Equal, a, b, true),
            _ => (op, a, b, false),
        };
        if a == b && !ty.is_float() {
            return (Value::Known((op == Equal).into()), is_negated);
        }
        (self.intern((Function::Binary(op, ty), [a, b, NO_OPERAND]), Scalar::Xp), is_negated)
    }

    fn intern(&mut self, definition: Definition, ty: Scalar) -> Value {
        let range = self.implied(definition, ty);
        if let Some(number) = range.only() {
            return Value::Known(arithmetic::wrap(ty, number as u64));
        }
        if let Some(&known) = self.by_definition.get(&(definition, ty)) {
            return self.settled(known);
        }
        let history = self.history_of(definition, ty);
        let term = self.table.push(Term { ty, definition: Some(definition), range, history });
        self.by_definition.insert((definition, ty), term);
        Value::Term(term)
    }

    fn history_of(&self, (function, operands): Definition, ty: Scalar) -> Rc<History> {
        let operands = operands.map(|operand| match operand {
            Value::Term(term) => Rc::clone(&self.table[term].history),
            Value::Known(bits) => Rc::new(History::Known(bits)),
            Value::Unknown => unreachable!("no term has an unknown operand"),
        });
        let sizes =
            operands.iter().map(|one| if let History::Applied { size, .. } = **one { size } else { 0 });
        let size = 1 + sizes.sum::<u32>();
        let history = History::Applied { function, ty, operands, size };
        let origin = if size > LONGEST_HISTORY { history.main_origin() } else { None };
        let summary = origin.map(|origin| Origin { ty, source: Source::Computed, ..origin });
        Rc::new(summary.map_or(history, History::Input))
    }

    /// The range that a definition gives, before any decision about the term itself.
    pub(super) fn implied(&self, (function, operands): Definition, ty: Scalar) -> Interval {
        let of = function.operand_type();
        let ranges = operands.map(|operand| self.range(operand, of));
        let bits = |index: usize| match operands[index] {
            Value::Known(bits) => Some(bits),
            _ => ranges[index].only().map(|number| arithmetic::wrap(of, number as u64)),
        };
        let exact = || function.apply(ty, [bits(0)?, bits(1)?, bits(2)?]);
        exact().map_or_else(|| function.range(ty, ranges), |bits| Interval::of_bits(ty, bits))
    }

    /// Decides that `term` lies in `range`, and draws the consequences for its operands and their other users.
    pub fn narrow(&mut self, term: TermId, range: Interval) -> Result<(), Infeasible> {
        let (mut pending, mut earliest) = (vec![(Value::Term(term), range)], term);
        while let Some((value, range)) = pending.pop() {
            let Value::Term(term) = value else { continue };
            if self.intersect(term, range)? {
                earliest = earliest.min(term);
                pending.extend(self.operand_ranges(term).into_iter().flatten());
            }
        }
        for later in self.table.ids().filter(|&later| later > earliest) {
            if let Some(definition) = self.table[later].definition {
                self.intersect(later, self.implied(definition, self.table[later].ty))?;
            }
        }
        Ok(())
    }

    /// Returns whether the term's range shrank.
    fn intersect(&mut self, term: TermId, range: Interval) -> Result<bool, Infeasible> {
        let narrowed = self.table[term].range.intersection(range);
        if narrowed.is_empty() {
            return Err(Infeasible);
        }
        Ok(std::mem::replace(&mut self.table[term].range, narrowed) != narrowed)
    }

    /// What the range of `term` implies for its first two operands.
    fn operand_ranges(&self, term: TermId) -> Option<[(Value, Interval); 2]> {
        let Term { ty, definition, range, .. } = self.table[term];
        let (function, [a, b, _]) = definition.filter(|(function, _)| !function.operand_type().is_float())?;
        let of = function.operand_type();
        let (left, right, any) = (self.range(a, of), self.range(b, of), Interval::of_type(of));
        let without = |range: Interval, other: Interval| match other.only() {
            Some(number) if number == range.least => Interval::at_least(number + 1),
            Some(number) if number == range.most => Interval::at_most(number - 1),
            _ => any,
        };
        let (left, right) = match (function, range.only()) {
            (Function::Binary(BinaryOp::Less, _), Some(1)) => {
                (Interval::at_most(right.most - 1), Interval::at_least(left.least + 1))
            }
            (Function::Binary(BinaryOp::Less, _), Some(0)) => {
                (Interval::at_least(right.least), Interval::at_most(left.most))
            }
            (Function::Binary(BinaryOp::Equal, _), Some(1)) => (right, left),
            (Function::Binary(BinaryOp::Equal, _), Some(0)) => (without(left, right), without(right, left)),
            (Function::Binary(BinaryOp::Add, _), _) => (range.shifted(-right.only()?).wrapped(of)?, any),
            (Function::Binary(BinaryOp::Min, _), _) => {
                (if range.most < right.least { range } else { Interval::at_least(range.least) }, any)
            }
            (Function::Binary(BinaryOp::Max, _), _) => {
                (if range.least > right.most { range } else { Interval::at_most(range.most) }, any)
            }
            (Function::Concatenate(half), _) => (range.shifted(-(right.only()? << half.bits())), any),
            (Function::Convert(_) | Function::Extract(_, 0), _) if !ty.is_float() => match left.wrapped(ty) {
                Some(image) => (range.shifted(left.least - image.least), any),
                None => (range.wrapped(of).filter(|_| ty.bits() == of.bits())?, any),
            },
            _ => return None,
        };
        Some([(a, left), (b, right)])
    }

    /// A question whose answers lead towards the one value of `term`, if it has few enough cases.
    pub fn case_split(&self, term: TermId) -> Option<Question> {
        let part = self.enumerable_part(term, SEARCH_DEPTH)?;
        Some(Question { term: part, threshold: self.table[part].range.least })
    }

    /// The first of some terms with few values each, which together settle `term`.
    fn enumerable_part(&self, term: TermId, depth: u32) -> Option<TermId> {
        let open = self.table[term].operands().filter(|&operand| self.table[operand].range.only().is_none());
        let parts: Option<Vec<TermId>> =
            open.map(|operand| self.enumerable_part(operand, depth.checked_sub(1)?)).collect();
        parts.and_then(|parts| parts.first().copied()).or(self.table[term].has_few_cases().then_some(term))
    }
}
