//! Arrays of numbers in files: NumPy's `.npy` and `.npz`, raw little-endian `.bin`, and text.
//!
//! Reading converts to the type asked for. Floats round to the nearest; any other change of a value is
//! an error that names the file, the place and the cause.

mod array;
mod decimal;
mod npy;
mod output;
mod text;
mod value;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub use array::{RawArray, dtype};
pub use output::{check_destination, check_is_no_source, replace_file};
use tungsten_compile::image::Shape;
use tungsten_ir::kernel::Scalar;
use tungsten_ir::{Code, Diagnostic};
pub use value::Value;

use crate::element::{Misfit, within_width};
use crate::{Axis, Result};

/// The size of the largest file that is read without knowing how many numbers it should hold.
const MAX_BYTES: u64 = 1 << 30;

/// Numbers as a PE stores them, or what is wrong with their source.
type Converted<T = Vec<u8>> = Result<T, Diagnostic>;

/// How a file holds its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// NumPy's, with a type and a shape.
    Npy,
    /// NumPy's archive of such arrays.
    Npz,
    /// The bytes as a PE stores them.
    Raw,
    /// Text, written with this between the numbers of a row. Reading accepts any of the usual separators.
    Text(char),
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Result<Format> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "npy" => Ok(Format::Npy),
            "npz" => Ok(Format::Npz),
            "bin" => Ok(Format::Raw),
            "txt" => Ok(Format::Text(' ')),
            "csv" => Ok(Format::Text(',')),
            "tsv" => Ok(Format::Text('\t')),
            _ => {
                let error = mistake(format!("the name `{}` does not say what format it has", path.display()));
                Err(error.help("end it with `.npy`, `.npz`, `.bin`, `.txt`, `.csv` or `.tsv`").into())
            }
        }
    }
}

/// What a file is read for.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// What messages call the destination.
    pub name: &'a str,
    /// The type to convert to.
    pub ty: Scalar,
    /// The shape that the file must fill. Without one, any count will do.
    pub axes: Option<&'a [Axis]>,
}

impl Wanted<'_> {
    fn len(&self) -> Option<usize> {
        self.axes.map(Axis::product)
    }

    /// The name without its region.
    fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// The error for a file that `has` something else.
    fn mismatch(&self, path: &Path, has: impl Display) -> Diagnostic {
        self.mismatch_in(&format!("`{}`", path.display()), has)
    }

    fn mismatch_in(&self, source: &str, has: impl Display) -> Diagnostic {
        let (shape, values) = (Axis::list(self.axes.unwrap_or_default()), self.len().unwrap_or_default());
        let values = tungsten_findings::count(values as u64, &format!("`{}` value", self.ty));
        mistake(format!("{source} has {has}, but `{}` has the shape {shape}: {values}", self.name))
    }

    /// The number of values in one slice along the last dimensions, for each number of them.
    fn slices(&self) -> impl Iterator<Item = usize> {
        let axes = self.axes.unwrap_or_default();
        (0..=axes.len()).map(|outer| Axis::product(&axes[outer..]))
    }

    fn has_slices_of(&self, len: usize) -> bool {
        self.slices().any(|slice| slice == len)
    }
}

/// An array of numbers whose type is known only at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    ty: Scalar,
    axes: Vec<Axis>,
    bytes: Vec<u8>,
}

impl Data {
    /// An array from its little-endian bytes, if they are as many as its type and shape need.
    pub fn new(ty: Scalar, axes: Vec<Axis>, bytes: Vec<u8>) -> Option<Data> {
        let size = axes.iter().try_fold(size(ty), |size, axis| size.checked_mul(axis.len))?;
        (size == bytes.len()).then_some(Data { ty, axes, bytes })
    }

    /// Reads a file in the format that its extension names.
    pub fn open(path: impl AsRef<Path>, wanted: Wanted<'_>) -> Result<Data> {
        Self::open_as(path.as_ref(), Format::of(path.as_ref())?, wanted)
    }

    /// Reads a file in `format`, whatever it is called.
    pub fn open_as(path: &Path, format: Format, wanted: Wanted<'_>) -> Result<Data> {
        Self::read(path, format, wanted, None)
    }

    /// The same. If what is wanted is the words of structs or unions, `record` is their type, whose members
    /// a text may name.
    pub(crate) fn read(
        path: &Path,
        format: Format,
        wanted: Wanted<'_>,
        record: Option<&Shape>,
    ) -> Result<Data> {
        // No way of writing a number takes this much room.
        let most = wanted.len().map_or(MAX_BYTES, |len| 256 * len as u64 + (64 << 20));
        let contents = contents(path, most)?;
        let bytes = match format {
            Format::Npy => npy::read(&format!("`{}`", path.display()), contents, wanted)?,
            Format::Npz => npy::read_archive(path, &contents, most, wanted)?,
            Format::Raw => raw(path, contents, wanted)?,
            Format::Text(_) => text::read(path, &contents, wanted, record)?,
        };
        Ok(Self::filling(wanted, bytes))
    }

    /// `bytes` have been converted to what is `wanted`.
    fn filling(wanted: Wanted<'_>, bytes: Vec<u8>) -> Data {
        let flat = || vec![Axis { name: "n".into(), len: bytes.len() / size(wanted.ty) }];
        Data { ty: wanted.ty, axes: wanted.axes.map_or_else(flat, <[Axis]>::to_vec), bytes }
    }

    /// Writes a file in the format that its extension names, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let format = Format::of(path.as_ref())?;
        replace_file(path.as_ref(), |file| self.write(format, file))
    }

    /// Writes it in `format`. Text has a line for each run along the last dimension that is longer than 1.
    pub fn write(&self, format: Format, to: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Npy => npy::write(self, to),
            Format::Npz => npy::write_archive(self, to).map_err(io::Error::other),
            Format::Raw => to.write_all(&self.bytes),
            Format::Text(separator) => text::write(self, separator, to),
        }
    }

    /// The type of its numbers.
    pub fn ty(&self) -> Scalar {
        self.ty
    }

    /// Its dimensions, outermost first.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// Whether it has this type and these lengths, whatever its dimensions are called.
    pub(crate) fn has_type(&self, ty: Scalar, axes: &[Axis]) -> bool {
        self.ty == ty && self.axes.iter().map(|axis| axis.len).eq(axes.iter().map(|axis| axis.len))
    }

    /// Its numbers as a PE stores them.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its numbers, the last dimension varying fastest.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        self.bytes.chunks_exact(size(self.ty)).map(|bytes| Value::decode(self.ty, bytes))
    }
}

/// The bytes of one number.
pub(crate) fn size(ty: Scalar) -> usize {
    2 * ty.words() as usize
}

fn mistake(message: String) -> Diagnostic {
    Diagnostic::error(Code::DataFile, message)
}

fn too_large(path: &Path, most: u64) -> Diagnostic {
    let message = format!("`{}` is larger than the limit of {} MiB", path.display(), most >> 20);
    Diagnostic::error(Code::Limit, message)
}

fn contents(path: &Path, most: u64) -> Converted {
    let unreadable = |cause| mistake(format!("cannot read `{}`: {cause}", path.display()));
    let file = File::open(path).map_err(unreadable)?;
    let len = file.metadata().map_err(unreadable)?.len();
    if len > most {
        return Err(too_large(path, most));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len as usize + 1).map_err(|cause| unreadable(cause.into()))?;
    file.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > most { Err(too_large(path, most)) } else { Ok(bytes) }
}

fn raw(path: &Path, bytes: Vec<u8>, wanted: Wanted<'_>) -> Converted {
    let (each, has) = (size(wanted.ty), tungsten_findings::count(bytes.len() as u64, "byte"));
    match wanted.len() {
        Some(len) if len * each != bytes.len() => {
            Err(wanted.mismatch(path, has).note(format!("those take {} bytes", len * each)))
        }
        None if !bytes.len().is_multiple_of(each) => {
            Err(mistake(format!("`{}` has {has}, but each `{}` takes {each}", path.display(), wanted.ty)))
        }
        _ => match within_width(&Shape::Scalar(wanted.ty), &bytes) {
            Ok(()) => Ok(bytes),
            Err(Misfit(cause)) => Err(mistake(format!("in `{}`, {cause}", path.display()))),
        },
    }
}
