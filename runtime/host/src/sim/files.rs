//! Variables as untyped data, and in files.

use std::path::Path;

use tungsten_compile::image::Shape;
use tungsten_ir::kernel::Scalar;

use super::{Axis, Sim, Variable, refusal};
use crate::Result;
use crate::data::{Data, Format, RawArray, Wanted};

impl Variable {
    /// Its type and shape as plain numbers. A struct or a union is one more dimension, `_word`, of `u16`.
    pub fn as_numbers(&self) -> (Scalar, Vec<Axis>) {
        self.with_words(self.axes())
    }

    /// The same for an array of its elements that has these `axes`.
    pub(super) fn with_words(&self, mut axes: Vec<Axis>) -> (Scalar, Vec<Axis>) {
        match self.element() {
            Shape::Scalar(ty) => (*ty, axes),
            record => {
                axes.push(Axis { name: "_word".into(), len: record.words() as usize });
                (Scalar::U16, axes)
            }
        }
    }
}

impl Sim {
    /// The variable called `name`, whatever its type.
    pub fn read_data(&self, name: &str) -> Result<Data> {
        let variable = self.variable(name)?;
        let (ty, axes) = variable.as_numbers();
        Ok(Data::new(ty, axes, self.bytes_of(&variable)).expect("every PE gave its share"))
    }

    /// Sets the variable called `name` from data of its own type and shape.
    pub fn write_data(&mut self, name: &str, data: &Data) -> Result<()> {
        let variable = self.variable(name)?;
        let (ty, axes) = variable.as_numbers();
        if !data.has_type(ty, &axes) {
            let (ours, theirs) = (Axis::list(&axes), Axis::list(data.axes()));
            let message = format!("`{name}` is `{ty}` {ours}, but the data is `{}` {theirs}", data.ty());
            return Err(variable.place().refusal(message).into());
        }
        self.set_bytes(&variable, data.bytes())
    }

    /// Copies the bytes of [`read_data`](Self::read_data) into memory that the caller owns.
    pub fn read_into(&self, variable: &Variable, mut buffer: &mut [u8]) -> Result<()> {
        let (name, size) = (variable.name(), variable.area() * variable.place().size);
        if size != buffer.len() {
            return Err(refusal(format!("`{name}` takes {size} bytes, not {}", buffer.len())).into());
        }
        self.visit(variable, |_, share| {
            let to = buffer.split_off_mut(..variable.place().size).expect("the sizes agree");
            match share {
                Some(share) => to.copy_from_slice(share),
                None => to.fill(0),
            }
        });
        Ok(())
    }

    /// Sets the variable called `name` from an array of any numbers, which convert as a file's do.
    pub fn write_array(&mut self, name: &str, array: &RawArray<'_>) -> Result<()> {
        let variable = self.variable(name)?;
        let (ty, axes) = variable.as_numbers();
        self.set_bytes(&variable, &array.convert(Wanted { name, ty, axes: Some(&axes) })?)
    }

    /// Sets the variable called `name` from a `.npy`, `.npz`, `.bin`, `.txt`, `.csv` or `.tsv` file.
    pub fn load_file(&mut self, name: &str, path: impl AsRef<Path>) -> Result<()> {
        let variable = self.variable(name)?;
        let (ty, axes) = variable.as_numbers();
        let (path, wanted) = (path.as_ref(), Wanted { name, ty, axes: Some(&axes) });
        let record = Some(variable.element()).filter(|element| matches!(element, Shape::Record { .. }));
        self.set_bytes(&variable, Data::read(path, Format::of(path)?, wanted, record)?.bytes())
    }

    /// Writes the variable called `name` to such a file, whole or not at all.
    pub fn save_file(&self, name: &str, path: impl AsRef<Path>) -> Result<()> {
        self.read_data(name)?.save(path)
    }
}
