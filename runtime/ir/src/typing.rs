//! Questions about types, as far as they can be answered without the parameters' values.

use crate::Id;
use crate::eval::Constants;
use crate::kernel::{Argument, Array, Call, Formal, Kernel, Name, Place, Step, Type};

impl Type {
    /// What an array holds, through all of its dimensions.
    pub fn innermost(&self) -> &Type {
        if let Type::Array(array) = self { array.element.innermost() } else { self }
    }

    /// Its dimensions, outermost first.
    pub fn dimensions(&self) -> impl Iterator<Item = &Array> {
        fn array(ty: &Type) -> Option<&Array> {
            if let Type::Array(array) = ty { Some(array) } else { None }
        }
        std::iter::successors(array(self), |outer| array(&outer.element))
    }
}

impl Kernel {
    /// The type of a place, unless the kernel has no such variable or the variable no such part.
    pub fn type_of(&self, place: &Place) -> Option<&Type> {
        let whole = &self.vars.as_slice().get(place.var.index())?.ty;
        place.path.iter().try_fold(whole, |ty, step| match (ty, step) {
            (Type::Array(array), Step::Index(_)) => Some(&array.element),
            (&Type::Record(record), &Step::Field(field)) => Some(&self.records[record].fields.get(field)?.ty),
            _ => None,
        })
    }

    /// Each argument of `call`, with the formal that it is passed for.
    pub fn passed<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = (Formal, &'a Argument)> {
        self.functions[call.function].formals.iter().copied().zip(&call.arguments)
    }

    /// Every variable and every member that has a name, with its type.
    pub fn typed_names(&self) -> impl Iterator<Item = (&Name, &Type)> {
        let members = self.records.values().flat_map(|record| &record.fields);
        let members = members.filter_map(|field| Some((field.name.as_ref()?, &field.ty)));
        self.vars.values().map(|var| (&var.name, &var.ty)).chain(members)
    }

    /// A type as a programmer would write it.
    pub fn describe(&self, ty: &Type) -> String {
        let lengths = ty.dimensions().map(|array| array.len.as_ref().map_or("", |len| len.span.text()));
        let dimensions: String = lengths.map(|len| format!("[{len}]")).collect();
        match ty.innermost() {
            &Type::Record(id) => {
                let record = &self.records[id];
                let name = record.name.as_ref().map_or("{...}", |name| &name.text);
                format!("{} {name}{dimensions}", record.keyword())
            }
            Type::Scalar(scalar) => format!("{scalar}{dimensions}"),
            Type::Array(_) => unreachable!("the innermost type is no array"),
        }
    }
}

impl Constants {
    /// The length of an array, if it is known.
    pub fn length(&self, array: &Array) -> Option<i128> {
        self.integer(array.len.as_ref()?)
    }

    /// Whether the two types are the same. A length that is not known matches any.
    pub fn same_type(&self, a: &Type, b: &Type) -> bool {
        match (a, b) {
            (Type::Array(a), Type::Array(b)) => {
                let lengths = self.length(a).zip(self.length(b));
                lengths.is_none_or(|(a, b)| a == b) && self.same_type(&a.element, &b.element)
            }
            _ => a == b,
        }
    }

    /// Whether a place of the type `found` can be passed for an argument of the type `wanted`.
    ///
    /// An array may be longer than the function asks, and one element is an array of length 1. An unsized
    /// array of scalars sees any array of them as one row.
    pub fn can_stand_for(&self, wanted: &Type, found: &Type) -> bool {
        let Type::Array(wanted) = wanted else { return wanted == found };
        let is_enough =
            |len: Option<i128>| self.length(wanted).zip(len).is_none_or(|(least, len)| len >= least);
        let is_row =
            |found: &Array| self.same_type(&wanted.element, &found.element) && is_enough(self.length(found));
        let is_flat = wanted.len.is_none() && matches!(wanted.element, Type::Scalar(_));
        found.dimensions().next().is_some_and(is_row)
            || self.same_type(&wanted.element, found) && is_enough(Some(1))
            || is_flat && wanted.element == *found.innermost()
    }
}
