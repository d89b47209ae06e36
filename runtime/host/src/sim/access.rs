//! Reading and writing the variables of a loaded program.

use std::any::type_name;

use ndarray::{Array, ArrayD, ArrayRef, Dimension};
use tungsten_ir::Diagnostic;
use tungsten_ir::fabric::Coord;

use super::memory::{copy, writable};
use super::place::Place;
use super::{Axis, Sim, Variable, refusal};
use crate::element::{Misfit, Shape};
use crate::{AsLocalSymbol, AsSymbol, Element, Error, Result, timer};

impl Sim {
    /// The full name of every variable, sorted.
    pub fn symbols(&self) -> Vec<String> {
        Variable::names(self.program())
    }

    /// The dimensions, type and PEs of the variable called `name`.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        Ok(Variable::find(self.program(), name)?)
    }

    /// A variable on every PE of its region, indexed `[y, x, ...]`.
    pub fn read<T: Element, D: Dimension>(&self, symbol: impl AsSymbol<T, D>) -> Result<Array<T, D>> {
        let variable = self.variable(symbol.symbol_name())?;
        let place = variable.place();
        let shape = typed_shape::<T, D>(variable.name(), place, &variable.axes())?;
        let mut values = Vec::with_capacity(variable.area() * place.len());
        let zeros = vec![0; place.size];
        self.visit(&variable, |_, bytes| T::decode_all(&place.element, bytes.unwrap_or(&zeros), &mut values));
        Ok(Array::from_shape_vec(shape, values).expect("every PE gave its share"))
    }

    /// Sets a variable on every PE of its region from an array indexed `[y, x, ...]`.
    ///
    /// If the array has another shape, or a value does not fit or has no PE to go to, nothing is written.
    pub fn write<T: Element, D: Dimension>(
        &mut self,
        symbol: impl AsSymbol<T, D>,
        values: &ArrayRef<T, D>,
    ) -> Result<()> {
        let variable = self.variable(symbol.symbol_name())?;
        let (name, place) = (variable.name(), variable.place());
        same_shape::<T, D>(name, place, &variable.axes(), values)?;
        if !T::always_encodes(&place.element) || !variable.is_full {
            let bytes = encoded(name, place, values)?;
            return self.set_bytes(&variable, &bytes);
        }
        let values = values.as_standard_layout();
        let shares = values.as_slice().unwrap_or_default().chunks(place.len().max(1));
        self.store_all(&variable, shares, |share, bytes| T::encode_all(share, &place.element, bytes))
    }

    /// Gives every PE of a region the same values, which have the variable's own dimensions.
    pub fn broadcast<T: Element, D: Dimension>(
        &mut self,
        symbol: impl AsLocalSymbol<T, D>,
        values: &ArrayRef<T, D>,
    ) -> Result<()> {
        let variable = self.variable(symbol.symbol_name())?;
        let (name, place) = (variable.name(), variable.place());
        same_shape::<T, D>(name, place, &place.axes, values)?;
        let bytes = encoded(name, place, values)?;
        self.store_all(&variable, std::iter::repeat(bytes.as_slice()), copy)
    }

    /// A variable of the PE in column `x` and row `y` of the whole layout.
    pub fn read_at<T: Element, D: Dimension>(
        &self,
        symbol: impl AsLocalSymbol<T, D>,
        (x, y): (u16, u16),
    ) -> Result<Array<T, D>> {
        let (name, at) = (symbol.symbol_name(), Coord::new(x, y));
        let place = Place::on(self.program(), name, at)?;
        let shape = typed_shape::<T, D>(name, &place, &place.axes)?;
        let mut values = Vec::with_capacity(place.len());
        self.visit_places([(at, Some(&place))].into_iter(), |_, bytes| {
            T::decode_all(&place.element, bytes.unwrap_or_default(), &mut values);
        });
        Ok(Array::from_shape_vec(shape, values).expect("the place holds that many"))
    }

    /// Sets a variable of the PE in column `x` and row `y` of the whole layout.
    pub fn write_at<T: Element, D: Dimension>(
        &mut self,
        symbol: impl AsLocalSymbol<T, D>,
        (x, y): (u16, u16),
        values: &ArrayRef<T, D>,
    ) -> Result<()> {
        let (name, at) = (symbol.symbol_name(), Coord::new(x, y));
        let place = Place::on(self.program(), name, at)?;
        same_shape::<T, D>(name, &place, &place.axes, values)?;
        let bytes = encoded(name, &place, values)?;
        writable(name, &place)?;
        self.store(at, &place, &bytes);
        Ok(())
    }

    /// Readings of the timer that a kernel kept in a variable whose last dimension is one to three
    /// 16-bit words, lowest first. The result lacks that dimension.
    pub fn read_timestamps(&self, name: &str) -> Result<ArrayD<u64>> {
        let variable = self.variable(name)?;
        let mut shape = variable.shape();
        let words = shape.pop().filter(|words| shape.len() >= 2 && (1..=timer::WORDS).contains(words));
        let Some(words) = words.filter(|_| variable.element().words() == 1) else {
            let message = format!("the last dimension of `{name}` is not one to three 16-bit words");
            return Err(variable.place().refusal(message).into());
        };
        let stamps = self.bytes_of(&variable).chunks(2 * words).map(crate::element::bits_of).collect();
        Ok(ArrayD::from_shape_vec(shape, stamps).expect("only the last dimension is gone"))
    }

    /// A variable that one PE holds, as one value: a number, a struct, or a `Vec` or an array of them.
    pub fn get<T: Element>(&self, name: &str) -> Result<T> {
        let (variable, shape) = self.single::<T>(name)?;
        Ok(T::decode(&shape, &self.bytes_of(&variable)))
    }

    /// The reverse of [`get`](Self::get).
    pub fn set<T: Element>(&mut self, name: &str, value: &T) -> Result<()> {
        let (variable, shape) = self.single::<T>(name)?;
        let mut bytes = vec![0; variable.place().size];
        value.encode(&shape, &mut bytes).map_err(|misfit| does_not_fit(name, variable.place(), misfit))?;
        self.set_bytes(&variable, &bytes)
    }

    /// A variable of one PE, and its whole type, if `T` stands for that.
    fn single<T: Element>(&self, name: &str) -> Result<(Variable, Shape)> {
        let variable = self.variable(name)?;
        if variable.area() > 1 {
            let error = refusal(format!("more than one PE holds `{name}`"));
            return Err(error.help("use `read` and `write`, or `read_at` and `write_at`").into());
        }
        let place = variable.place();
        let shape = place.axes.iter().rfold(place.element.clone(), |element, axis| Shape::Array {
            dimension: axis.name.clone(),
            len: axis.len as u32,
            element: element.into(),
        });
        stands_for::<T>(name, place, &shape)?;
        Ok((variable, shape))
    }
}

pub(super) fn encoded<T: Element, D: Dimension>(
    name: &str,
    place: &Place,
    values: &ArrayRef<T, D>,
) -> Result<Vec<u8>> {
    let mut bytes = vec![0; values.len() * crate::element::size(&place.element)];
    let values = values.as_standard_layout();
    T::encode_all(values.as_slice().unwrap_or_default(), &place.element, &mut bytes)
        .map_err(|misfit| does_not_fit(name, place, misfit))?;
    Ok(bytes)
}

pub(super) fn does_not_fit(name: &str, place: &Place, Misfit(cause): Misfit) -> Diagnostic {
    place.refusal(format!("cannot write `{name}`: {cause}"))
}

fn stands_for<T: Element>(name: &str, place: &Place, shape: &Shape) -> Result<()> {
    if T::fits(shape) {
        return Ok(());
    }
    let theirs = type_name::<T>();
    let message = format!("`{name}` holds `{shape}` values, which Rust's `{theirs}` does not stand for");
    Err(place.refusal(message).into())
}

/// The lengths of `axes`, if `T` and `D` are the right types for them.
pub(super) fn typed_shape<T: Element, D: Dimension>(name: &str, place: &Place, axes: &[Axis]) -> Result<D> {
    stands_for::<T>(name, place, &place.element)?;
    if let Some(wanted) = D::NDIM.filter(|&wanted| wanted != axes.len()) {
        return Err(other_shape(name, place, axes, format!("{wanted} dimensions")));
    }
    let mut shape = D::zeros(axes.len());
    axes.iter().enumerate().for_each(|(index, axis)| shape[index] = axis.len);
    Ok(shape)
}

fn same_shape<T: Element, D: Dimension>(
    name: &str,
    place: &Place,
    axes: &[Axis],
    values: &ArrayRef<T, D>,
) -> Result<()> {
    if typed_shape::<T, D>(name, place, axes)? == values.raw_dim() {
        return Ok(());
    }
    Err(other_shape(name, place, axes, format!("{:?}", values.shape())))
}

fn other_shape(name: &str, place: &Place, axes: &[Axis], has: String) -> Error {
    place.refusal(format!("`{name}` has the shape {}, but the array has {has}", Axis::list(axes))).into()
}
