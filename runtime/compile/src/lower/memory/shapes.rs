//! The sizes of types, and the scalars that an initialiser fills.

use std::iter::Peekable;
use std::slice;

use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::{Expr, Init, Kernel, Name, Scalar, Type};
use tungsten_ir::{Code, Diagnostic};

use crate::image::{Member, Shape};
use crate::lower::Lowered;

/// The most members and dimensions in one type, counting those of its members.
const MAX_PARTS: u32 = 1 << 14;
const MAX_DEPTH: u32 = 64;

/// The shape of the variable `name`. A dimension without a length gets [`UNSIZED`].
pub fn shape(kernel: &Kernel, constants: &Constants, name: &Name, ty: &Type) -> Lowered<Shape> {
    Measure { kernel, constants, name, parts: 0 }.shape(ty, 0, 0)
}

/// The length of an argument's dimension that its caller decides.
pub const UNSIZED: u32 = u32::MAX;

struct Measure<'a> {
    kernel: &'a Kernel,
    constants: &'a Constants,
    name: &'a Name,
    parts: u32,
}

impl Measure<'_> {
    fn shape(&mut self, ty: &Type, position: u32, depth: u32) -> Lowered<Shape> {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth > MAX_DEPTH {
            let message = format!("the type of `{}` is too complex", self.name);
            let limits = format!("a type has at most {MAX_PARTS} parts, nested at most {MAX_DEPTH} deep");
            return Err(Diagnostic::error(Code::Limit, message).label(&self.name.span, limits).into());
        }
        Ok(match ty {
            Type::Scalar(scalar) => Shape::Scalar(*scalar),
            Type::Array(array) => Shape::Array {
                dimension: array.dimension.clone().unwrap_or_else(|| format!("n{position}")),
                len: match &array.len {
                    Some(len) => self.constants.natural(len, "an array's length", i32::MAX as u32)?,
                    None => UNSIZED,
                },
                element: Box::new(self.shape(&array.element, position + 1, depth + 1)?),
            },
            Type::Record(id) => {
                let record = &self.kernel.records[*id];
                let (mut members, mut words, mut align) = (Vec::new(), 0, 1);
                for field in &record.fields {
                    let shape = self.shape(&field.ty, 0, depth + 1)?;
                    let offset = if record.is_union { 0 } else { round_up(words, alignment(&shape)) };
                    words = words.max(offset.saturating_add(shape.words()));
                    align = align.max(alignment(&shape));
                    let name = field.name.as_ref().map(|name| name.text.clone());
                    members.push(Member { name, offset, shape });
                }
                Shape::Record { words: round_up(words, align), members }
            }
        })
    }
}

/// 2 for whatever holds a value of two words or more, and otherwise 1.
pub fn alignment(shape: &Shape) -> u32 {
    match shape {
        Shape::Scalar(scalar) => scalar.words().min(2),
        Shape::Array { element, .. } => alignment(element),
        Shape::Record { members, .. } => {
            members.iter().map(|member| alignment(&member.shape)).max().unwrap_or(1)
        }
    }
}

fn round_up(words: u32, align: u32) -> u32 {
    words.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

/// One scalar of an initialiser.
pub struct Filled<'a> {
    pub offset: u32,
    pub ty: Scalar,
    pub value: &'a Expr,
}

/// Where each scalar of `init` goes in `shape`.
pub fn flatten<'a>(shape: &Shape, init: &'a Init) -> Lowered<Vec<Filled<'a>>> {
    let mut filled = Vec::new();
    fill_one(shape, 0, &mut slice::from_ref(init).iter().peekable(), &mut filled)?;
    Ok(filled)
}

type Items<'a> = Peekable<slice::Iter<'a, Init>>;

/// Fills `shape` from the next item if that is a list, or else from as many items as it takes.
fn fill_one<'a>(shape: &Shape, offset: u32, items: &mut Items<'a>, out: &mut Vec<Filled<'a>>) -> Lowered {
    let Some(Init::List(list, span)) = items.next_if(|item| matches!(item, Init::List(..))) else {
        return fill_parts(shape, offset, items, out);
    };
    let mut inner = list.iter().peekable();
    fill_parts(shape, offset, &mut inner, out)?;
    // `{0}` suits an array of any length, 0 included.
    if inner.len() > 0 && (shape.words() > 0 || list.len() > 1) {
        let label = format!("{} of these {} find no room", inner.len(), list.len());
        return Err(Diagnostic::error(Code::Type, "the initialiser is too long").label(span, label).into());
    }
    Ok(())
}

fn fill_parts<'a>(shape: &Shape, offset: u32, items: &mut Items<'a>, out: &mut Vec<Filled<'a>>) -> Lowered {
    match shape {
        Shape::Scalar(ty) => match items.peek() {
            Some(Init::Value(value)) => {
                out.push(Filled { offset, ty: *ty, value });
                items.next();
            }
            Some(Init::List(..)) => fill_one(shape, offset, items, out)?,
            None => {}
        },
        Shape::Array { len, element, .. } => {
            for index in 0..*len {
                if items.peek().is_none() || element.words() == 0 {
                    break;
                }
                fill_one(element, offset + index * element.words(), items, out)?;
            }
        }
        Shape::Record { members, .. } => {
            let mut end = 0;
            for member in members {
                // A union's later members overlap its first.
                if member.offset >= end && items.peek().is_some() {
                    fill_one(&member.shape, offset + member.offset, items, out)?;
                    end = member.offset + member.shape.words();
                }
            }
        }
    }
    Ok(())
}
