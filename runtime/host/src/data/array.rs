//! NumPy's arrays, in either order and either endianness, of any integer, float or boolean type.

use std::borrow::Cow;

use half::f16;
use tungsten_ir::Diagnostic;
use tungsten_ir::kernel::Scalar;

use super::{Converted, Data, Value, Wanted, mistake, size};
use crate::element::bits_of;

/// Which dimension varies fastest: the last in C, and the first in Fortran.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    C,
    Fortran,
}

/// What a number is, with NumPy's letter for it.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Kind {
    Bool = b'b',
    Int = b'i',
    Uint = b'u',
    Float = b'f',
}

/// How an array stores one number.
#[derive(Clone, Copy, PartialEq)]
struct Item {
    kind: Kind,
    size: usize,
    big_endian: bool,
}

impl Item {
    const DOUBLE: Item = Item { kind: Kind::Float, size: 8, big_endian: false };

    fn native(ty: Scalar) -> Item {
        let kind = match ty {
            Scalar::Xp => Kind::Int,
            Scalar::Hp | Scalar::Sp => Kind::Float,
            _ => Kind::Uint,
        };
        Item { kind, size: size(ty), big_endian: false }
    }

    /// Reads a type as `numpy.dtype` does: `<f4`, `=f4`, `f4`, `f` or `float32`.
    fn of(dtype: &str) -> Option<Item> {
        let big_endian = dtype.starts_with('>') || cfg!(target_endian = "big") && !dtype.starts_with('<');
        let (kind, size) = match dtype.strip_prefix(['<', '>', '=', '|']).unwrap_or(dtype) {
            "b1" | "?" | "bool" => (Kind::Bool, 1),
            "i1" | "b" | "int8" => (Kind::Int, 1),
            "i2" | "h" | "int16" => (Kind::Int, 2),
            "i4" | "i" | "int32" => (Kind::Int, 4),
            "i8" | "q" | "int64" => (Kind::Int, 8),
            "u1" | "B" | "uint8" => (Kind::Uint, 1),
            "u2" | "H" | "uint16" => (Kind::Uint, 2),
            "u4" | "I" | "uint32" => (Kind::Uint, 4),
            "u8" | "Q" | "uint64" => (Kind::Uint, 8),
            "f2" | "e" | "float16" => (Kind::Float, 2),
            "f4" | "f" | "float32" => (Kind::Float, 4),
            "f8" | "d" | "float64" => (Kind::Float, 8),
            _ => return None,
        };
        Some(Item { kind, size, big_endian })
    }

    #[inline]
    fn value(self, bytes: &[u8]) -> Value {
        let unused = 64 - 8 * self.size;
        let bits = bits_of(bytes);
        let bits = if self.big_endian { bits.swap_bytes() >> unused } else { bits };
        match (self.kind, self.size) {
            (Kind::Int, _) => Value::Integer(((bits << unused) as i64 >> unused).into()),
            (Kind::Float, 2) => Value::Single(f16::from_bits(bits as u16).to_f32()),
            (Kind::Float, 4) => Value::Single(f32::from_bits(bits as u32)),
            (Kind::Float, _) => Value::Double(f64::from_bits(bits)),
            (Kind::Uint, _) => Value::Integer(bits.into()),
            (Kind::Bool, _) => Value::Integer((bits != 0).into()),
        }
    }
}

/// A NumPy array in memory, in C order. It converts as a `.npy` file of the same array does.
#[derive(Clone, Copy, Debug)]
pub struct RawArray<'a> {
    /// NumPy's type string, such as `<f4`.
    pub dtype: &'a str,
    /// The lengths of its dimensions.
    pub shape: &'a [usize],
    /// Its elements.
    pub bytes: &'a [u8],
}

impl<'a> RawArray<'a> {
    /// Its values as a PE stores them. Nothing is copied if it has the wanted type already.
    pub fn convert(&self, wanted: Wanted<'_>) -> Result<Cow<'a, [u8]>, Diagnostic> {
        self.convert_from("the array", Order::C, wanted)
    }

    /// A converted copy, with the wanted shape, or flat if there is none.
    pub fn to_data(&self, wanted: Wanted<'_>) -> Result<Data, Diagnostic> {
        Ok(Data::filling(wanted, self.convert(wanted)?.into_owned()))
    }

    /// The same for elements in any `order`, which messages call `source`.
    pub(super) fn convert_from(
        &self,
        source: &str,
        order: Order,
        wanted: Wanted<'_>,
    ) -> Converted<Cow<'a, [u8]>> {
        let RawArray { dtype, shape, bytes: body } = *self;
        let item = Item::of(dtype).ok_or_else(|| {
            mistake(format!("{source} holds {dtype} values, which are not plain numbers"))
                .help("use an array of integers or floats")
        })?;
        let len: usize = shape.iter().product();
        // Neighbouring dimensions may be merged, and those of length 1 left out.
        let slices_agree =
            (0..shape.len()).all(|outer| wanted.has_slices_of(shape[outer..].iter().product()));
        if wanted.len().is_some_and(|wanted| wanted != len || !slices_agree) {
            return Err(wanted.mismatch_in(source, format!("the shape {shape:?}")));
        }
        if len.checked_mul(item.size) != Some(body.len()) {
            let (has, needs) = (body.len(), len.saturating_mul(item.size));
            let cause = format!("it has {has} bytes of data, but its shape needs {needs}");
            return Err(mistake(format!("{source} is damaged: {cause}")));
        }
        if order == Order::C && item == Item::native(wanted.ty) && !matches!(wanted.ty, Scalar::Bits(_)) {
            return Ok(Cow::Borrowed(body));
        }
        // NumPy's default type, for our usual one. An infinity may be an overflow, which the loop below reports.
        if order == Order::C && item == Item::DOUBLE && wanted.ty == Scalar::Sp {
            let singles = body.as_chunks().0.iter().map(|&double| f64::from_le_bytes(double) as f32);
            let singles: Vec<[u8; 4]> = singles.map(f32::to_le_bytes).collect();
            if !singles.iter().any(|&single| f32::from_le_bytes(single).is_infinite()) {
                return Ok(Cow::Owned(singles.into_flattened()));
            }
        }

        let strides: Vec<usize> = (0..shape.len())
            .map(|axis| if order == Order::C { &shape[axis + 1..] } else { &shape[..axis] }.iter().product())
            .collect();
        let mut bytes = Vec::with_capacity(len * size(wanted.ty));
        let (mut index, mut position) = (vec![0; shape.len()], 0);
        for _ in 0..len {
            let value = item.value(&body[position * item.size..][..item.size]);
            if let Err(unfit) = value.push(wanted.ty, &mut bytes) {
                let cause = unfit.cause(wanted.name, wanted.ty);
                return Err(mistake(format!("{value}, at {index:?} in {source}, {cause}")));
            }
            for ((at, &len), &stride) in index.iter_mut().zip(shape).zip(&strides).rev() {
                (*at, position) = (*at + 1, position + stride);
                if *at < len {
                    break;
                }
                (*at, position) = (0, position - len * stride);
            }
        }
        Ok(Cow::Owned(bytes))
    }
}

/// NumPy's type string for `ty`, such as `<f4`.
pub fn dtype(ty: Scalar) -> String {
    let item = Item::native(ty);
    format!("<{}{}", item.kind as u8 as char, item.size)
}
