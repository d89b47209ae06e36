//! The ELF file that `mielf` puts around an image, for scripts that inspect what would be loaded where.
//!
//! Its segments are a note with the fabric's size, the image, and a load for each rectangle of PEs that start
//! with the same memory. Only the image is run. It comes last, so its checksum also tells if the file is cut.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tungsten::{Coord, Sim};
use tungsten_compile::Program;
use tungsten_compile::program::{Bounds, ImageId};

use super::format;

/// ELF, with 64-bit little-endian fields.
pub const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const FILE_HEADER: u16 = 64;
const SEGMENT_HEADER: u16 = 56;
const SECTION_HEADER: u16 = 64;
/// The segments' headers follow the one section header, which is there to count them when they are many.
const SEGMENTS: u64 = (FILE_HEADER + SECTION_HEADER) as u64;

const PT_LOAD: u32 = 1;
const PT_NOTE: u32 = 4;
/// From the range that ELF leaves to operating systems.
const PT_IMAGE: u32 = 0x6057_5345;

/// The vendor's note, up to the width and the height: the sizes of its name and its value, its type, its name.
const NOTE: &[u8; 24] = b"\x09\0\0\0\x08\0\0\0\x01\0\0\0Cerebras\0\0\0\0";
const NOTE_SIZE: u64 = NOTE.len() as u64 + 8;

/// The columns and rows of the machine that a file is meant for.
pub type Fabric = [u32; 2];

/// What a PE starts with: its kernel's memory, of which these bytes replace the first.
type Start<'a> = (ImageId, &'a [u8]);

/// What the segments of a file say.
pub struct Summary {
    pub fabric: Fabric,
    pub loads: Vec<Load>,
}

/// A segment that fills the memory of some PEs from address 0.
pub struct Load {
    /// Its position among all segments.
    pub index: usize,
    pub pes: Bounds,
    pub bytes: u64,
}

struct Segment {
    kind: u32,
    offset: u64,
    /// These take the place of the physical address.
    pes: Bounds,
    bytes: u64,
}

impl Segment {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Bounds { origin, width, height } = self.pes;
        // Loads can be read and written. The rest is only read, and takes no memory.
        let (flags, in_memory) = if self.kind == PT_LOAD { (6u32, self.bytes) } else { (4, 0) };
        out.write_all([self.kind, flags].map(u32::to_le_bytes).as_flattened())?;
        out.write_all([self.offset, 0].map(u64::to_le_bytes).as_flattened())?;
        out.write_all([origin.x, origin.y, width, height].map(u16::to_le_bytes).as_flattened())?;
        out.write_all([self.bytes, in_memory, 1].map(u64::to_le_bytes).as_flattened())
    }

    fn read(from: &mut impl Read) -> io::Result<Segment> {
        let kind = u32::from_le_bytes(next(from)?);
        let _flags: [u8; 4] = next(from)?;
        let offset = u64::from_le_bytes(next(from)?);
        let _address: [u8; 8] = next(from)?;
        let [x, y, width, height] =
            [next(from)?, next(from)?, next(from)?, next(from)?].map(u16::from_le_bytes);
        let bytes = u64::from_le_bytes(next(from)?);
        let _in_memory_and_alignment: [u8; 16] = next(from)?;
        Ok(Segment { kind, offset, pes: Bounds { origin: Coord::new(x, y), width, height }, bytes })
    }
}

fn next<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// Writes all that precedes an image of `image_size` bytes. Without `filled`, memory is as the kernels declare it.
pub fn write(
    program: &Program,
    filled: Option<&Sim>,
    fabric: Fabric,
    image_size: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rectangles = rectangles(program, filled);
    let count = rectangles.len() + 2;
    let note = SEGMENTS + count as u64 * u64::from(SEGMENT_HEADER);
    // Rectangles that start alike share their bytes, or a checkerboard would store a copy for every PE.
    let (mut end, mut offsets, mut stored) = (note + NOTE_SIZE, HashMap::new(), Vec::new());
    let mut loads = Vec::new();
    for (pes, start) in rectangles {
        let bytes = 2 * program.images[start.0].memory.len() as u64;
        let offset = *offsets.entry(start).or_insert_with(|| {
            stored.push(start);
            end += bytes;
            end - bytes
        });
        loads.push(Segment { kind: PT_LOAD, offset, pes, bytes });
    }

    write_file_header(count as u32, out)?;
    Segment { kind: PT_NOTE, offset: note, pes: Bounds::default(), bytes: NOTE_SIZE }.write(out)?;
    Segment { kind: PT_IMAGE, offset: end, pes: Bounds::default(), bytes: image_size }.write(out)?;
    loads.iter().try_for_each(|load| load.write(out))?;
    out.write_all(NOTE)?;
    out.write_all(fabric.map(u32::to_le_bytes).as_flattened())?;
    stored.into_iter().try_for_each(|(image, first)| {
        let rest = program.images[image].memory[first.len() / 2..].iter().flat_map(|word| word.to_le_bytes());
        out.write_all(first)?;
        out.write_all(&rest.collect::<Vec<_>>())
    })
}

/// An executable for no known machine, and its section header.
fn write_file_header(segments: u32, out: &mut dyn Write) -> io::Result<()> {
    // The largest count means that the section header has the true one.
    let short_count = u16::try_from(segments).unwrap_or(u16::MAX);
    let mut section = [0; SECTION_HEADER as usize / 4];
    section[11] = if short_count == u16::MAX { segments } else { 0 };
    let (version, kind, machine, entry, flags) = (1u8, 2u16, 0, 0, 0u32);
    out.write_all(MAGIC)?;
    out.write_all(&[version, 0, 0, 0, 0, 0, 0, 0, 0, 0])?;
    out.write_all([kind, machine].map(u16::to_le_bytes).as_flattened())?;
    out.write_all(&u32::from(version).to_le_bytes())?;
    out.write_all([entry, SEGMENTS, FILE_HEADER.into()].map(u64::to_le_bytes).as_flattened())?;
    out.write_all(&flags.to_le_bytes())?;
    let tables = [FILE_HEADER, SEGMENT_HEADER, short_count, SECTION_HEADER, 1, 0];
    out.write_all(tables.map(u16::to_le_bytes).as_flattened())?;
    out.write_all(section.map(u32::to_le_bytes).as_flattened())
}

/// The PEs that have memory. Neighbours in a row that start alike are joined, and then equal runs of two rows.
fn rectangles<'a>(program: &Program, filled: Option<&'a Sim>) -> Vec<(Bounds, Start<'a>)> {
    let start = |at| {
        let image = program.image_id(at)?;
        let first = filled.map_or(&[][..], |sim| sim.simulator().memory(at));
        (!program.images[image].memory.is_empty()).then_some((image, first))
    };
    let Bounds { origin, width, height } = program.bounds;
    let mut found: Vec<(Bounds, Start<'a>)> = Vec::new();
    // The last rectangle that began at each column.
    let mut latest = HashMap::new();
    for y in origin.y..origin.y + height {
        let row: Vec<_> = (origin.x..origin.x + width).map(|x| (x, start(Coord::new(x, y)))).collect();
        for run in row.chunk_by(|(_, a), (_, b)| a == b) {
            let ((x, Some(start)), width) = (run[0], run.len() as u16) else { continue };
            match latest.get(&x).and_then(|&index: &usize| found.get_mut(index)) {
                Some((pes, known)) if (pes.origin.y + pes.height, pes.width, *known) == (y, width, start) => {
                    pes.height += 1;
                }
                _ => {
                    latest.insert(x, found.len());
                    found.push((Bounds { origin: Coord::new(x, y), width, height: 1 }, start));
                }
            }
        }
    }
    found
}

/// The headers of the note and of the image, and a reader of those that follow. `None` if the file is not ours.
fn segments<F: Read + Seek>(mut file: F) -> Option<(Segment, Segment, impl Read)> {
    let size = file.seek(SeekFrom::End(0)).ok().filter(|&size| size >= SEGMENTS)?;
    let mut table = format::part(file, &(SEGMENTS..size)).ok()?;
    let (note, image) = (Segment::read(&mut table).ok()?, Segment::read(&mut table).ok()?);
    let is_ours = note.kind == PT_NOTE && image.kind == PT_IMAGE && note.offset < image.offset;
    is_ours.then_some((note, image, table))
}

/// Where the image begins, which is at 0 unless `file` is ELF. An error is worded to follow the file's name.
pub fn image_offset(mut file: impl Read + Seek) -> Result<u64, &'static str> {
    if !format::bytes(&mut file, &(0..MAGIC.len() as u64)).is_ok_and(|start| start == MAGIC) {
        return Ok(0);
    }
    let foreign = "is an ELF file that tungsten's `mielf` did not write, or is damaged";
    segments(file).map(|(_, image, _)| image.offset).ok_or(foreign)
}

/// `None` unless `file` is an ELF file of ours.
pub fn summary(mut file: impl Read + Seek) -> Option<Summary> {
    image_offset(&mut file).ok().filter(|&offset| offset > 0)?;
    let (note, _, mut table) = segments(&mut file)?;
    let count = note.offset.checked_sub(SEGMENTS)? / u64::from(SEGMENT_HEADER);
    let loads = (2..usize::try_from(count).ok()?).map(|index| {
        let Segment { kind, pes, bytes, .. } = Segment::read(&mut table).ok()?;
        (kind == PT_LOAD).then_some(Load { index, pes, bytes })
    });
    let loads = loads.collect::<Option<_>>()?;
    drop(table);
    let mut note = format::part(file, &(note.offset..note.offset.checked_add(NOTE_SIZE)?)).ok()?;
    next(&mut note).ok().filter(|start| start == NOTE)?;
    Some(Summary { fabric: [next(&mut note).ok()?, next(&mut note).ok()?].map(u32::from_le_bytes), loads })
}
