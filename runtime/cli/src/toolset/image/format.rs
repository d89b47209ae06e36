//! The bytes of an image or a core. Numbers are little-endian.
//!
//! `TUNGSTEN`, a `u32` version, a `u64` length and that much JSON, the parts whose sizes the JSON lists,
//! and a CRC-32 of all that came before.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tungsten::ir::Source;

use super::inputs::{BuildInputs, Lookup};

pub const MAGIC: &[u8] = b"TUNGSTEN";
const VERSION: u32 = 1;
/// The bytes before the JSON.
const PREAMBLE: u64 = 20;
/// The bytes read at a time. A core can be as large as the host's memory, so none is ever held whole.
const BLOCK: usize = 1 << 18;

/// What a file holds. A `Part` is a [`Payload`] to write, or where one lies in the file.
#[derive(Debug, PartialEq)]
pub struct Contents<Part> {
    pub inputs: BuildInputs,
    /// The memory that a run left.
    pub memory: Option<Memory<Part>>,
    /// Variables to set after that, in order.
    pub variables: Vec<(String, Part)>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory<Part> {
    pub kernels: Vec<Kernel>,
    /// For each PE with a kernel: a `u32` index in `kernels`, then the words of those globals.
    #[serde(rename = "bytes")]
    pub values: Part,
}

/// The globals that some PEs have. Parameters can give one kernel several such lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub globals: Vec<Global>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    /// The lengths of its dimensions, then the words of an element.
    pub shape: Vec<u32>,
}

/// The JSON header. Its field names, and those of the types in it, are part of the file format.
#[derive(Serialize, Deserialize)]
struct Header {
    arch: String,
    parameters: BTreeMap<String, String>,
    sources: Vec<SourceHeader>,
    lookups: Vec<Lookup>,
    memory: Option<Memory<u64>>,
    variables: Vec<VariableHeader>,
}

#[derive(Serialize, Deserialize)]
struct SourceHeader {
    name: String,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct VariableHeader {
    name: String,
    bytes: u64,
}

/// `len` bytes, and how to produce them.
pub struct Payload<'a> {
    pub len: u64,
    pub write: Box<Producer<'a>>,
}

type Producer<'a> = dyn Fn(&mut dyn Write) -> io::Result<()> + 'a;

impl<'a> From<&'a [u8]> for Payload<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Payload { len: bytes.len() as u64, write: Box::new(move |out| out.write_all(bytes)) }
    }
}

/// A writer that computes the CRC-32 of everything written through it.
struct ChecksumWriter<W>(W, crc32fast::Hasher);

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| self.1.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A reader of one part of `file`.
pub fn part<F: Read + Seek>(mut file: F, range: &Range<u64>) -> io::Result<BufReader<io::Take<F>>> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(BufReader::with_capacity(BLOCK, file.take(range.end - range.start)))
}

pub fn bytes(file: impl Read + Seek, range: &Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(range.end - range.start).map_err(io::Error::other)?];
    part(file, range)?.read_exact(&mut bytes).map(|()| bytes)
}

pub fn write(
    Contents { inputs, memory, variables }: &Contents<Payload<'_>>,
    file: &mut dyn Write,
) -> io::Result<()> {
    let header = Header {
        arch: inputs.arch.to_string(),
        parameters: inputs.parameters.iter().map(|(name, value)| (name.clone(), value.to_string())).collect(),
        sources: (inputs.sources.iter())
            .map(|source| SourceHeader { name: source.name.clone(), text: source.text.clone() })
            .collect(),
        lookups: inputs.lookups.clone(),
        memory: (memory.as_ref())
            .map(|memory| Memory { kernels: memory.kernels.clone(), values: memory.values.len }),
        variables: (variables.iter())
            .map(|(name, part)| VariableHeader { name: name.clone(), bytes: part.len })
            .collect(),
    };
    let header = serde_json::to_string(&header)?;
    let preamble = [MAGIC, &VERSION.to_le_bytes(), &(header.len() as u64).to_le_bytes(), header.as_bytes()];
    let mut checksummed = ChecksumWriter(file, crc32fast::Hasher::new());
    preamble.iter().try_for_each(|bytes| checksummed.write_all(bytes))?;
    for part in memory.iter().map(|memory| &memory.values).chain(variables.iter().map(|(_, part)| part)) {
        (part.write)(&mut checksummed)?;
    }
    let ChecksumWriter(file, checksum) = checksummed;
    file.write_all(&checksum.finalize().to_le_bytes())
}

/// Checks `file` from `offset` to its end. On failure, says what is wrong, worded to follow the file's name.
pub fn read(mut file: impl Read + Seek, offset: u64) -> Result<Contents<Range<u64>>, String> {
    let unreadable = |cause: io::Error| format!("cannot be read: {cause}");
    let size = file.seek(SeekFrom::End(0)).map_err(unreadable)?;
    let json = size.min(offset.saturating_add(PREAMBLE));
    let preamble = bytes(&mut file, &(offset.min(json)..json)).map_err(unreadable)?;
    let rest =
        preamble.strip_prefix(MAGIC).ok_or("is not an image or a core that tungsten wrote, or is damaged")?;
    let damaged = "is damaged or cut short: its checksum does not match";
    let (version, rest) = rest.split_first_chunk().ok_or(damaged)?;
    let (version, length) =
        (u32::from_le_bytes(*version), u64::from_le_bytes(*rest.first_chunk().ok_or(damaged)?));
    if version > VERSION {
        return Err(format!(
            "has format version {version}, which is newer than this tungsten's version {VERSION}"
        ));
    }
    let (end, mut checksummed) = (size - 4, ChecksumWriter(io::sink(), crc32fast::Hasher::new()));
    part(&mut file, &(offset..end))
        .and_then(|mut body| io::copy(&mut body, &mut checksummed))
        .map_err(unreadable)?;
    if bytes(&mut file, &(end..size)).map_err(unreadable)? != checksummed.1.finalize().to_le_bytes() {
        return Err(damaged.into());
    }
    let malformed = "is damaged: its header is malformed";
    let start =
        json.checked_add(length).filter(|&start| start <= end && version == VERSION).ok_or(malformed)?;
    let header = serde_json::from_slice(&bytes(&mut file, &(json..start)).map_err(unreadable)?);
    Ok(header.ok().and_then(|header| contents(header, start..end)).ok_or(malformed)?)
}

/// `None` unless `header` is well formed and its parts exactly fill `room`.
fn contents(header: Header, mut room: Range<u64>) -> Option<Contents<Range<u64>>> {
    let mut part = |length: u64| {
        let range = room.start..room.start.checked_add(length).filter(|&end| end <= room.end)?;
        room.start = range.end;
        Some(range)
    };
    let Header { arch, parameters, sources, lookups, memory, variables } = header;
    if sources.is_empty() || lookups.iter().any(|lookup| lookup.found >= sources.len()) {
        return None;
    }
    let parameters = parameters.into_iter().map(|(name, value)| Some((name, value.parse().ok()?)));
    let inputs = BuildInputs {
        arch: arch.parse().ok()?,
        parameters: parameters.collect::<Option<_>>()?,
        sources: sources.into_iter().map(|source| Source::new(source.name, source.text)).collect(),
        lookups,
    };
    let memory = match memory {
        Some(Memory { kernels, values: bytes }) => Some(Memory { kernels, values: part(bytes)? }),
        None => None,
    };
    let variables = variables.into_iter().map(|variable| Some((variable.name, part(variable.bytes)?)));
    let variables = variables.collect::<Option<_>>()?;
    room.is_empty().then_some(Contents { inputs, memory, variables })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn inputs() -> BuildInputs {
        BuildInputs {
            parameters: [("N".to_owned(), 3.into()), ("DT".to_owned(), 2.0.into())].into(),
            sources: vec![Source::new("a.paint", "code(tile() 'k)"), Source::new("k.w", "xp ρ;")],
            lookups: vec![Lookup { by: "a.paint".into(), path: "k.w".into(), found: 1 }],
            ..BuildInputs::default()
        }
    }

    fn kernels() -> Vec<Kernel> {
        vec![Kernel { name: "k".into(), globals: vec![Global { name: "ρ".into(), shape: vec![3, 1] }] }]
    }

    fn sample() -> Vec<u8> {
        let memory = Some(Memory { kernels: kernels(), values: b"core"[..].into() });
        let mut file = Vec::new();
        write(
            &Contents { inputs: inputs(), memory, variables: vec![("ρ".into(), b"42"[..].into())] },
            &mut file,
        )
        .unwrap();
        file
    }

    #[test]
    fn a_file_reads_back() {
        let file = sample();
        let contents = read(Cursor::new(&file), 0).unwrap();
        assert_eq!(contents.inputs, inputs());
        assert_eq!(contents.memory.as_ref().unwrap().kernels, kernels());
        let parts = [&contents.memory.unwrap().values, &contents.variables[0].1]
            .map(|part| bytes(Cursor::new(&file), part).unwrap());
        assert_eq!(parts, [&b"core"[..], b"42"]);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let mut file = sample();
        for at in 0..file.len() {
            assert!(read(Cursor::new(&file[..at]), 0).is_err());
            for bit in 0..8 {
                file[at] ^= 1 << bit;
                assert!(read(Cursor::new(&file), 0).is_err());
                file[at] ^= 1 << bit;
            }
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

        #[test]
        fn damage_under_a_good_checksum_stays_in_bounds(edits in prop::collection::vec((any::<Index>(), b' '..=b'~'), 1..3)) {
            let mut file = sample();
            file.truncate(file.len() - 4);
            edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file) = byte);
            file.extend(crc32fast::hash(&file).to_le_bytes());
            if let Ok(Contents { inputs, memory, variables }) = read(Cursor::new(&file), 0) {
                let mut parts = memory.map(|memory| memory.values).into_iter().chain(variables.into_iter().map(|(_, part)| part));
                prop_assert!(parts.all(|part| bytes(Cursor::new(&file), &part).is_ok()));
                prop_assert!(inputs.lookups.iter().all(|lookup| lookup.found < inputs.sources.len()));
            }
        }
    }
}
