//! The bytes of an image or a core. Numbers are little-endian.
//!
//! `TUNGSTEN`, a `u32` version, a `u64` length and that much JSON, the parts whose sizes the JSON lists,
//! and a CRC-32 of all that came before.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde_json::{Map, Value, json};
use tungsten::ir::Source;

use super::recipe::{Lookup, Recipe};

const MAGIC: &[u8] = b"TUNGSTEN";
const VERSION: u32 = 1;
/// The bytes before the JSON.
const OPENING: u64 = 20;
/// The bytes read at a time. A core can be as large as the host's memory, so none is ever held whole.
const BLOCK: usize = 1 << 18;

/// What a file holds. A `Part` is a [`Payload`] to write, or where one lies in the file.
#[derive(Debug, PartialEq)]
pub struct Contents<Part> {
    pub recipe: Recipe,
    /// The memory that a run left.
    pub memory: Option<Memory<Part>>,
    /// Variables to set after that, in order.
    pub variables: Vec<(String, Part)>,
}

#[derive(Debug, PartialEq)]
pub struct Memory<Part> {
    pub kernels: Vec<Kernel>,
    /// For each PE with a kernel: a `u32` index in `kernels`, then the words of those globals.
    pub values: Part,
}

/// The globals that some PEs have. Parameters can give one kernel several such lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub name: String,
    pub globals: Vec<Global>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub name: String,
    /// The lengths of its dimensions, then the words of an element.
    pub shape: Vec<u32>,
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

/// Keeps the checksum of what it passes on.
struct Summing<W>(W, crc32fast::Hasher);

impl<W: Write> Write for Summing<W> {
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
    Contents { recipe, memory, variables }: &Contents<Payload<'_>>,
    file: &mut dyn Write,
) -> io::Result<()> {
    let parameters = recipe.parameters.iter().map(|(name, value)| (name.clone(), value.to_string().into()));
    let kernel = |Kernel { name, globals }: &Kernel| {
        let globals = globals.iter().map(|global| json!({"name": global.name, "shape": global.shape}));
        json!({"name": name, "globals": Value::from_iter(globals)})
    };
    let header = json!({
        "arch": recipe.arch.to_string(),
        "parameters": Map::from_iter(parameters),
        "sources": Value::from_iter(recipe.sources.iter().map(|source| json!({"name": source.name, "text": source.text}))),
        "lookups": Value::from_iter(recipe.lookups.iter().map(|one| json!({"by": one.by, "path": one.path, "found": one.found}))),
        "memory": memory.as_ref().map(|memory| json!({"kernels": Value::from_iter(memory.kernels.iter().map(kernel)), "bytes": memory.values.len})),
        "variables": Value::from_iter(variables.iter().map(|(name, part)| json!({"name": name, "bytes": part.len}))),
    });
    let header = header.to_string();
    let opening = [MAGIC, &VERSION.to_le_bytes(), &(header.len() as u64).to_le_bytes(), header.as_bytes()];
    let mut summing = Summing(file, crc32fast::Hasher::new());
    opening.iter().try_for_each(|bytes| summing.write_all(bytes))?;
    for part in memory.iter().map(|memory| &memory.values).chain(variables.iter().map(|(_, part)| part)) {
        (part.write)(&mut summing)?;
    }
    let Summing(file, checksum) = summing;
    file.write_all(&checksum.finalize().to_le_bytes())
}

/// Checks the whole of `file`. On failure, says what is wrong, worded to follow the file's name.
pub fn read(mut file: impl Read + Seek) -> Result<Contents<Range<u64>>, String> {
    let unreadable = |cause: io::Error| format!("cannot be read: {cause}");
    let size = file.seek(SeekFrom::End(0)).map_err(unreadable)?;
    let opening = bytes(&mut file, &(0..size.min(OPENING))).map_err(unreadable)?;
    let rest =
        opening.strip_prefix(MAGIC).ok_or("is not an image or a core that tungsten wrote, or is damaged")?;
    let damaged = "is damaged or cut short: its checksum does not match";
    let (version, rest) = rest.split_first_chunk().ok_or(damaged)?;
    let (version, length) =
        (u32::from_le_bytes(*version), u64::from_le_bytes(*rest.first_chunk().ok_or(damaged)?));
    if version > VERSION {
        return Err(format!(
            "has format version {version}, which is newer than this tungsten's version {VERSION}"
        ));
    }
    let (end, mut summing) = (size - 4, Summing(io::sink(), crc32fast::Hasher::new()));
    part(&mut file, &(0..end)).and_then(|mut body| io::copy(&mut body, &mut summing)).map_err(unreadable)?;
    if bytes(&mut file, &(end..size)).map_err(unreadable)? != summing.1.finalize().to_le_bytes() {
        return Err(damaged.into());
    }
    let malformed = "is damaged: its header is malformed";
    let start =
        OPENING.checked_add(length).filter(|&start| start <= end && version == VERSION).ok_or(malformed)?;
    let header = serde_json::from_slice(&bytes(&mut file, &(OPENING..start)).map_err(unreadable)?);
    Ok(header.ok().and_then(|header| contents(&header, start..end)).ok_or(malformed)?)
}

/// `None` unless `header` is well formed and its parts exactly fill `room`.
fn contents(header: &Value, mut room: Range<u64>) -> Option<Contents<Range<u64>>> {
    let mut part = |length: u64| {
        let range = room.start..room.start.checked_add(length).filter(|&end| end <= room.end)?;
        room.start = range.end;
        Some(range)
    };
    let list = |key: &str| Some(header.get(key)?.as_array()?.iter());
    let text = |object: &Value, key: &str| Some(object.get(key)?.as_str()?.to_owned());
    let number = |object: &Value, key: &str| object.get(key)?.as_u64();

    let sources =
        list("sources")?.map(|source| Some(Source::new(text(source, "name")?, text(source, "text")?)));
    let sources = sources.collect::<Option<Vec<_>>>().filter(|sources| !sources.is_empty())?;
    let lookups = list("lookups")?.map(|lookup| {
        let found = usize::try_from(number(lookup, "found")?).ok().filter(|&found| found < sources.len())?;
        Some(Lookup { by: text(lookup, "by")?, path: text(lookup, "path")?, found })
    });
    let parameters = header.get("parameters")?.as_object()?.iter();
    let recipe = Recipe {
        arch: text(header, "arch")?.parse().ok()?,
        parameters: parameters
            .map(|(name, value)| Some((name.clone(), value.as_str()?.parse().ok()?)))
            .collect::<Option<_>>()?,
        lookups: lookups.collect::<Option<_>>()?,
        sources,
    };
    let global = |global: &Value| {
        let shape = global.get("shape")?.as_array()?.iter().map(|len| len.as_u64()?.try_into().ok());
        Some(Global { name: text(global, "name")?, shape: shape.collect::<Option<_>>()? })
    };
    let kernel = |kernel: &Value| {
        let globals = kernel.get("globals")?.as_array()?.iter().map(global);
        Some(Kernel { name: text(kernel, "name")?, globals: globals.collect::<Option<_>>()? })
    };
    let memory = match header.get("memory")? {
        Value::Null => None,
        memory => Some(Memory {
            kernels: memory.get("kernels")?.as_array()?.iter().map(kernel).collect::<Option<_>>()?,
            values: part(number(memory, "bytes")?)?,
        }),
    };
    let variables =
        list("variables")?.map(|variable| Some((text(variable, "name")?, part(number(variable, "bytes")?)?)));
    let variables = variables.collect::<Option<_>>()?;
    room.is_empty().then_some(Contents { recipe, memory, variables })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn recipe() -> Recipe {
        Recipe {
            parameters: [("N".to_owned(), 3.into()), ("DT".to_owned(), 2.0.into())].into(),
            sources: vec![Source::new("a.paint", "code(tile() 'k)"), Source::new("k.w", "xp ρ;")],
            lookups: vec![Lookup { by: "a.paint".into(), path: "k.w".into(), found: 1 }],
            ..Recipe::default()
        }
    }

    fn kernels() -> Vec<Kernel> {
        vec![Kernel { name: "k".into(), globals: vec![Global { name: "ρ".into(), shape: vec![3, 1] }] }]
    }

    fn sample() -> Vec<u8> {
        let memory = Some(Memory { kernels: kernels(), values: b"core"[..].into() });
        let mut file = Vec::new();
        write(
            &Contents { recipe: recipe(), memory, variables: vec![("ρ".into(), b"42"[..].into())] },
            &mut file,
        )
        .unwrap();
        file
    }

    #[test]
    fn a_file_reads_back() {
        let file = sample();
        let contents = read(Cursor::new(&file)).unwrap();
        assert_eq!(contents.recipe, recipe());
        assert_eq!(contents.memory.as_ref().unwrap().kernels, kernels());
        let parts = [&contents.memory.unwrap().values, &contents.variables[0].1]
            .map(|part| bytes(Cursor::new(&file), part).unwrap());
        assert_eq!(parts, [&b"core"[..], b"42"]);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let mut file = sample();
        for at in 0..file.len() {
            assert!(read(Cursor::new(&file[..at])).is_err());
            for bit in 0..8 {
                file[at] ^= 1 << bit;
                assert!(read(Cursor::new(&file)).is_err());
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
            if let Ok(Contents { recipe, memory, variables }) = read(Cursor::new(&file)) {
                let mut parts = memory.map(|memory| memory.values).into_iter().chain(variables.into_iter().map(|(_, part)| part));
                prop_assert!(parts.all(|part| bytes(Cursor::new(&file), &part).is_ok()));
                prop_assert!(recipe.lookups.iter().all(|lookup| lookup.found < recipe.sources.len()));
            }
        }
    }
}
