//! Compact forms for a page's data.

use std::hash::Hash;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexSet;
use serde_json::{Value, json};
use tungsten_compile::program::Bounds;

/// Deflate's level: quick, and within a few percent of the best on this data.
const LEVEL: u8 = 3;

/// Numbers as LEB128, deflated, in base64. The page replaces the object with an array.
pub fn packed(numbers: impl IntoIterator<Item = u64>) -> Value {
    let (mut bytes, mut count) = (Vec::new(), 0u64);
    for mut number in numbers {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
        count += 1;
    }
    json!({"count": count, "packed": BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&bytes, LEVEL))})
}

/// A column with few distinct values: those, and for each row the [`packed`] index of its own.
pub fn dictionary<T: Hash + Eq + Into<Value>>(rows: impl IntoIterator<Item = T>) -> Value {
    let mut distinct = IndexSet::new();
    let mut column = packed(rows.into_iter().map(|row| distinct.insert_full(row).0 as u64));
    column["values"] = distinct.into_iter().collect();
    column
}

/// A column of rising numbers, each [`packed`] as its step from the last.
pub fn deltas(rising: impl IntoIterator<Item = u64>) -> Value {
    let mut last = 0;
    packed(rising.into_iter().map(|number| number - std::mem::replace(&mut last, number)))
}

pub fn area(area: Bounds) -> Value {
    json!({"x": area.origin.x, "y": area.origin.y, "width": area.width, "height": area.height})
}
