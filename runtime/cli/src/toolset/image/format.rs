//! The bytes of an image or a core. Numbers are little-endian.
//!
//! `TUNGSTEN`, a `u32` version, a `u64` length and that much JSON, the parts whose sizes the JSON lists,
//! and a CRC-32 of all that came before.

use std::io::{self, Write};
use std::ops::Range;

use serde_json::{Map, Value, json};
use tungsten::ir::Source;

use super::recipe::{Lookup, Recipe};

const MAGIC: &[u8] = b"TUNGSTEN";
const VERSION: u32 = 1;

/// What a file holds. A `Part` is some bytes, or where they lie in the file.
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
    /// A checksum of the addresses that give the words their meaning.
    pub layout: u32,
    pub words: Part,
}

pub fn write(
    Contents { recipe, memory, variables }: &Contents<&[u8]>,
    file: &mut dyn Write,
) -> io::Result<()> {
    let parameters = recipe.parameters.iter().map(|(name, value)| (name.clone(), value.to_string().into()));
    let header = json!({
        "arch": recipe.arch.to_string(),
        "parameters": Map::from_iter(parameters),
        "sources": Value::from_iter(recipe.sources.iter().map(|source| json!({"name": source.name, "text": source.text}))),
        "lookups": Value::from_iter(recipe.lookups.iter().map(|one| json!({"by": one.by, "path": one.path, "found": one.found}))),
        "memory": memory.as_ref().map(|memory| json!({"layout": memory.layout, "bytes": memory.words.len()})),
        "variables": Value::from_iter(variables.iter().map(|(name, part)| json!({"name": name, "bytes": part.len()}))),
    });
    let header = header.to_string();
    let opening = [MAGIC, &VERSION.to_le_bytes(), &(header.len() as u64).to_le_bytes(), header.as_bytes()];
    let parts = memory.iter().map(|memory| memory.words).chain(variables.iter().map(|&(_, part)| part));
    let mut checksum = crc32fast::Hasher::new();
    for part in opening.into_iter().chain(parts) {
        checksum.update(part);
        file.write_all(part)?;
    }
    file.write_all(&checksum.finalize().to_le_bytes())
}

/// On failure, what is wrong, worded to follow the file's name.
pub fn read(file: &[u8]) -> Result<Contents<Range<usize>>, String> {
    let rest =
        file.strip_prefix(MAGIC).ok_or("is not an image or a core that tungsten wrote, or is damaged")?;
    let damaged = "is damaged or cut short: its checksum does not match";
    let version = u32::from_le_bytes(*rest.first_chunk().ok_or(damaged)?);
    if version > VERSION {
        return Err(format!(
            "has format version {version}, which is newer than this tungsten's version {VERSION}"
        ));
    }
    let (body, checksum) = file.split_last_chunk().ok_or(damaged)?;
    if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
        return Err(damaged.into());
    }
    contents(body).filter(|_| version == VERSION).ok_or_else(|| "is damaged: its header is malformed".into())
}

fn contents(body: &[u8]) -> Option<Contents<Range<usize>>> {
    let mut at = MAGIC.len() + size_of_val(&VERSION);
    let mut part = |length: u64| {
        let range = at..at.checked_add(length.try_into().ok()?).filter(|&end| end <= body.len())?;
        at = range.end;
        Some(range)
    };
    let length = u64::from_le_bytes(body[part(8)?].try_into().ok()?);
    let header: Value = serde_json::from_slice(&body[part(length)?]).ok()?;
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
        arch: text(&header, "arch")?.parse().ok()?,
        parameters: parameters
            .map(|(name, value)| Some((name.clone(), value.as_str()?.parse().ok()?)))
            .collect::<Option<_>>()?,
        lookups: lookups.collect::<Option<_>>()?,
        sources,
    };
    let memory = match header.get("memory")? {
        Value::Null => None,
        memory => Some(Memory {
            layout: number(memory, "layout")?.try_into().ok()?,
            words: part(number(memory, "bytes")?)?,
        }),
    };
    let variables =
        list("variables")?.map(|variable| Some((text(variable, "name")?, part(number(variable, "bytes")?)?)));
    let variables = variables.collect::<Option<_>>()?;
    (at == body.len()).then_some(Contents { recipe, memory, variables })
}

#[cfg(test)]
mod tests {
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

    fn sample() -> Vec<u8> {
        let memory = Some(Memory { layout: 7, words: &b"core"[..] });
        let mut file = Vec::new();
        write(&Contents { recipe: recipe(), memory, variables: vec![("ρ".into(), b"42")] }, &mut file)
            .unwrap();
        file
    }

    #[test]
    fn a_file_reads_back() {
        let file = sample();
        let contents = read(&file).unwrap();
        assert_eq!(contents.recipe, recipe());
        assert_eq!(
            (&file[contents.memory.unwrap().words], &file[contents.variables[0].1.clone()]),
            (&b"core"[..], &b"42"[..])
        );
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let mut file = sample();
        for at in 0..file.len() {
            assert!(read(&file[..at]).is_err());
            for bit in 0..8 {
                file[at] ^= 1 << bit;
                assert!(read(&file).is_err());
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
            if let Ok(Contents { recipe, memory, variables }) = read(&file) {
                let mut parts = memory.map(|memory| memory.words).into_iter().chain(variables.into_iter().map(|(_, part)| part));
                prop_assert!(parts.all(|part| file.get(part).is_some()));
                prop_assert!(recipe.lookups.iter().all(|lookup| lookup.found < recipe.sources.len()));
            }
        }
    }
}
