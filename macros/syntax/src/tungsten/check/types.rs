//! Types as written, and how they compare.

use tungsten_ir::kernel::*;
use tungsten_ir::{Code, Span, error_at};

use super::place::Members;
use super::scope::{Space, Symbol, declared_twice};
use super::{TypeChecker, all, type_error};
use crate::tungsten::{ast, limits};

pub struct RecordFacts {
    pub members: Members,
    height: usize,
    pub is_aligned: bool,
    /// Its words, once `sizeof` has asked.
    pub size: Option<ConstId>,
}

/// Which dimensions may leave out their length.
#[derive(Clone, Copy, PartialEq)]
pub enum Unsized {
    None,
    /// The first, which an initialiser gives.
    First,
    /// Any, as in an argument.
    Any,
}

impl<'a> TypeChecker<'a> {
    pub(super) fn ty(&mut self, ty: &'a ast::Type) -> Option<Type> {
        match ty {
            ast::Type::Named(name) => self.named_type(name),
            ast::Type::Record(record) => self.deeper(|this| this.record(record)).map(Type::Record),
        }
    }

    pub(super) fn named_type(&mut self, name: &'a Name) -> Option<Type> {
        let pick = |symbol: &Symbol| if let Symbol::Type(ty) = symbol { Some(ty.clone()) } else { None };
        Scalar::from_name(&name.text).map(Type::Scalar).or_else(|| self.resolve(name, "a type", pick))
    }

    pub(super) fn scalar_type(&mut self, name: &'a Name) -> Option<Scalar> {
        let ty = self.named_type(name)?;
        self.must_be_scalar(&ty, &name.span, "a value's type")
    }

    pub(super) fn must_be_scalar(&mut self, ty: &Type, span: &Span, role: &str) -> Option<Scalar> {
        match *ty {
            Type::Scalar(scalar) => Some(scalar),
            _ => self.refuse(span, format!("{role} must be a scalar, not `{}`", self.kernel.describe(ty))),
        }
    }

    fn record(&mut self, record: &'a ast::Record) -> Option<RecordId> {
        let Some(members) = &record.members else { return self.tagged_record(record) };
        let id = self.define_record(record, members);
        if let Some(tag) = &record.tag {
            self.bind_in(Space::Tag, tag, id.map_or(Symbol::Broken, |id| Symbol::Type(Type::Record(id))));
        }
        id
    }

    fn tagged_record(&mut self, record: &'a ast::Record) -> Option<RecordId> {
        let what = if record.is_union { "a union" } else { "a struct" };
        let tag =
            record.tag.as_ref().or_else(|| self.refuse(&record.span, format!("{what} needs a name here")))?;
        let definition = self.lookup_in(Space::Tag, tag, what)?;
        match definition.symbol {
            Symbol::Type(Type::Record(id)) if self.kernel.records[id].is_union == record.is_union => Some(id),
            _ => self.fail(
                type_error(&record.span, format!("`{tag}` is not {what}"))
                    .label(&definition.span, "declared here"),
            ),
        }
    }

    fn define_record(
        &mut self,
        record: &'a ast::Record,
        members: &'a [ast::Declaration],
    ) -> Option<RecordId> {
        let fields = all(members.iter().map(|member| self.fields(member)))?.concat();
        if fields.is_empty() {
            return self.refuse(&record.span, "a struct or a union needs at least one member");
        }
        let height = 1 + fields.iter().map(|field| self.height(&field.ty)).max().unwrap_or(0);
        self.limit_height(height, &record.span)?;
        let members = self.index_members(&fields, &record.span)?;
        let is_aligned = fields.iter().any(|field| self.is_aligned(&field.ty));
        self.records.push(RecordFacts { members, height, is_aligned, size: None });
        Some(self.kernel.records.push(Record { name: record.tag.clone(), is_union: record.is_union, fields }))
    }

    fn fields(&mut self, member: &'a ast::Declaration) -> Option<Vec<Field>> {
        let is_variable = member.class == ast::Class::Variable;
        if let Some(declarator) = member.declarators.iter().find(|it| !is_variable || !it.is_plain()) {
            return self.refuse(&declarator.name.span, "a member has only a type, a name and dimensions");
        }
        let base = self.ty(member.ty.as_ref()?)?;
        if matches!(member.ty, Some(ast::Type::Record(ast::Record { tag: None, .. })))
            && member.declarators.is_empty()
        {
            return Some(vec![Field { name: None, ty: base }]);
        }
        all(member.declarators.iter().map(|declarator| {
            let ty = self.with_dimensions(&base, declarator, Unsized::None)?;
            Some(Field { name: Some(declarator.name.clone()), ty })
        }))
    }

    fn index_members(&mut self, fields: &[Field], record: &Span) -> Option<Members> {
        let mut members = Members::new();
        for (position, field) in fields.iter().enumerate() {
            let mut reached = match (&field.name, &field.ty) {
                (Some(name), _) => vec![(name.text.clone(), Vec::new())],
                (None, &Type::Record(inner)) => self.records[inner].members.clone().into_iter().collect(),
                (None, _) => Vec::new(),
            };
            reached.sort();
            for (text, path) in reached {
                if let Some(earlier) = members.insert(text.clone(), [vec![position], path].concat()) {
                    let span_of =
                        |field: &Field| field.name.as_ref().map_or(record, |name| &name.span).clone();
                    let name = Name { text, span: span_of(field) };
                    return self.fail(declared_twice(&name, &span_of(&fields[earlier[0]])));
                }
            }
        }
        Some(members)
    }

    /// `base`, inside the dimensions that follow a declared name.
    pub(super) fn with_dimensions(
        &mut self,
        base: &Type,
        declarator: &'a ast::Declarator,
        open: Unsized,
    ) -> Option<Type> {
        self.limit_height(self.height(base) + declarator.dimensions.len(), &declarator.name.span)?;
        let mut ty = base.clone();
        for (position, dimension) in declarator.dimensions.iter().enumerate().rev() {
            let len = match &dimension.len {
                Some(len) => Some(self.length(len)?),
                None if open == Unsized::Any || open == Unsized::First && position == 0 => None,
                None => {
                    let message = format!("`{}` needs a length here", declarator.name);
                    let note = "only an argument, or an array with an initialiser, can do without";
                    return self.fail(type_error(&dimension.span, message).note(note));
                }
            };
            let earlier = declarator.dimensions[..position].iter().filter_map(|other| other.name.as_ref());
            if let Some(name) = &dimension.name
                && let Some(twin) = earlier.clone().find(|other| other.text == name.text)
            {
                self.report(declared_twice(name, &twin.span));
            }
            let dimension = dimension.name.as_ref().map(|name| name.text.clone());
            ty = Type::Array(Box::new(Array { dimension, len, element: ty }));
        }
        Some(ty)
    }

    fn length(&mut self, len: &'a ast::Expr) -> Option<Expr> {
        let len = self.constant_integer(len, "the length of an array")?;
        match self.constants.integer(&len) {
            Some(value @ ..0) => self.refuse(&len.span, format!("an array cannot have {value} elements")),
            _ => Some(len),
        }
    }

    fn height(&self, ty: &Type) -> usize {
        match ty {
            Type::Scalar(_) => 0,
            Type::Array(array) => 1 + self.height(&array.element),
            &Type::Record(record) => self.records[record].height,
        }
    }

    fn limit_height(&mut self, height: usize, span: &Span) -> Option<()> {
        if height <= limits::TYPE_NESTING {
            return Some(());
        }
        let message =
            format!("this type nests more than {} arrays, structs and unions", limits::TYPE_NESTING);
        self.fail(error_at(Code::Limit, span, message))
    }
}
