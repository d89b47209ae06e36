//! NumPy's files: `.npy`, which is a header and an array, and `.npz`, which is a zip archive of those.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter};
use tungsten_findings::it_has;
use tungsten_ir::Diagnostic;

use super::array::{Order, RawArray, dtype};
use super::{Converted, Data, Wanted, mistake, too_large};

const MAGIC: &[u8] = b"\x93NUMPY";

/// What precedes the elements: a Python dictionary with these three keys.
struct Header<'a> {
    descr: &'a str,
    order: Order,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    /// The header of `file`, and the elements after it.
    fn split(file: &'a [u8]) -> Result<(Self, &'a [u8]), &'static str> {
        let (len, rest) = match file.strip_prefix(MAGIC).ok_or("it does not start as one")? {
            [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => return Err("its version is unknown"),
        };
        let (text, body) = rest.split_at_checked(len as usize).ok_or("its header is cut short")?;
        let header = str::from_utf8(text).ok().and_then(Self::parse).ok_or("its header is malformed")?;
        let product = header.shape.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1)));
        product.map(|_| (header, body)).ok_or("its shape is impossibly large")
    }

    fn parse(text: &'a str) -> Option<Self> {
        const QUOTES: [char; 2] = ['\'', '"'];
        let value = |key: &str| {
            let after = |(at, _)| text[at + key.len()..].strip_prefix(QUOTES)?.trim_start().strip_prefix(':');
            Some(text.rmatch_indices(key).find_map(after)?.trim_start())
        };
        // The type of a record is a list, which is kept only to be shown in the refusal.
        let descr = value("descr")?;
        let descr = match descr.strip_prefix(QUOTES) {
            Some(rest) => rest.split_once(QUOTES)?.0,
            None => &descr[..=descr.rfind(']')?],
        };
        let order = match value("fortran_order")?.split([',', '}']).next()?.trim_end() {
            "False" => Order::C,
            "True" => Order::Fortran,
            _ => return None,
        };
        // Python 2 wrote an `L` after each length.
        let lengths = value("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
        let shape = lengths.filter(|len| !len.is_empty()).map(|len| len.trim_end_matches('L').parse().ok());
        Some(Header { descr, order, shape: shape.collect::<Option<_>>()? })
    }
}

/// Converts the contents of a `.npy` file, which messages call `source`.
pub(super) fn read(source: &str, mut file: Vec<u8>, wanted: Wanted<'_>) -> Converted {
    let (header, body) =
        Header::split(&file).map_err(|cause| mistake(format!("{source} is not a NumPy array: {cause}")))?;
    let array = RawArray { dtype: header.descr, shape: &header.shape, bytes: body };
    if let Cow::Owned(bytes) = array.convert_from(source, header.order, wanted)? {
        return Ok(bytes);
    }
    let start = file.len() - body.len();
    file.drain(..start);
    Ok(file)
}

/// Converts the only array of a `.npz` file, or else the one that is named after the destination. It may take
/// `most` bytes once it is inflated.
pub(super) fn read_archive(path: &Path, file: &[u8], most: u64, wanted: Wanted<'_>) -> Converted {
    let shown = path.display();
    let damaged = |cause: &dyn Display| mistake(format!("`{shown}` is not a NumPy archive: {cause}"));
    let archive = ZipArchive::from_slice(file).map_err(|cause| damaged(&cause))?;
    let entries = archive.entries().collect::<Result<Vec<_>, _>>().map_err(|cause| damaged(&cause))?;
    let named = |entry| Some((array_name(entry)?, entry));
    let arrays: Vec<(String, _)> = entries.iter().filter_map(named).collect();

    let called = |wanted: &str| arrays.iter().find(|(name, _)| name == wanted);
    let only = arrays.first().filter(|_| arrays.len() == 1);
    let Some((name, entry)) = only.or_else(|| called(wanted.name)).or_else(|| called(wanted.short_name()))
    else {
        let help = it_has(arrays.iter().map(|(name, _)| name.escape_debug()));
        let error = mistake(format!("`{shown}` has no array `{}`", wanted.short_name()));
        return Err(Diagnostic { help, ..error });
    };
    if entry.uncompressed_size_hint() > most {
        return Err(too_large(path, most));
    }

    let stored = archive.get_entry(entry.wayfinder()).map_err(|cause| damaged(&cause))?.data();
    let limit = entry.uncompressed_size_hint() as usize;
    let contents = match entry.compression_method() {
        CompressionMethod::STORE => stored.to_vec(),
        CompressionMethod::DEFLATE => miniz_oxide::inflate::decompress_to_vec_with_limit(stored, limit)
            .map_err(|cause| damaged(&cause))?,
        _ => return Err(damaged(&"it is compressed in a way that NumPy does not use")),
    };
    if rawzip::crc32(&contents) != entry.crc32() {
        return Err(damaged(&"its checksum is wrong"));
    }
    read(&format!("`{}` of `{shown}`", name.escape_debug()), contents, wanted)
}

fn array_name(entry: &rawzip::ZipFileHeaderRecord<'_>) -> Option<String> {
    Some(String::from_utf8_lossy(entry.file_path().as_ref().strip_suffix(b".npy")?).into_owned())
}

pub(super) fn write(data: &Data, to: &mut dyn Write) -> io::Result<()> {
    let shape: String = data.axes.iter().map(|axis| format!("{}, ", axis.len)).collect();
    let text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape}), }}", dtype(data.ty));
    // The elements start at a multiple of 64 bytes, after the version, the length and a padded line.
    let before = MAGIC.len() + 4;
    let len = (before + text.len() + 1).next_multiple_of(64) - before;
    to.write_all(&[MAGIC, &[1, 0], &(len as u16).to_le_bytes()].concat())?;
    writeln!(to, "{text:0$}", len - 1)?;
    to.write_all(&data.bytes)
}

/// Writes an archive of one array, under the name that `numpy.savez` gives to its first.
pub(super) fn write_archive(data: &Data, to: &mut dyn Write) -> Result<(), rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(to);
    let (mut entry, config) = archive.new_file("arr_0.npy").start()?;
    let mut contents = config.wrap(&mut entry);
    write(data, &mut contents)?;
    let (_, descriptor) = contents.finish()?;
    entry.finish(descriptor)?;
    archive.finish().map(drop)
}
