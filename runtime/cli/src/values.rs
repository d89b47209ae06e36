//! Parsers for the options that name PEs and cycles.

use std::ops::Range;

use tungsten::Coord;

fn numbers(text: &str) -> Option<Vec<u16>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

pub fn coordinates(text: &str) -> Result<Coord, &'static str> {
    match numbers(text).as_deref() {
        Some(&[x, y]) => Ok(Coord::new(x, y)),
        _ => Err("expected a column and a row, such as `3,0`"),
    }
}

pub fn area(text: &str) -> Result<[u16; 4], &'static str> {
    match numbers(text).as_deref() {
        Some(&[x, y, width, height]) if width > 0 && height > 0 => Ok([x, y, width, height]),
        Some([_, _, _, _]) => Err("the width and the height must be at least 1"),
        _ => Err("expected a column, a row, a width and a height, such as 0,0,8,8"),
    }
}

pub fn window(text: &str) -> Result<Range<u64>, &'static str> {
    let cycle = |text: &str, open| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
    match text.split_once("..").and_then(|(from, to)| Some(cycle(from, 0)?..cycle(to, u64::MAX)?)) {
        Some(cycles) if cycles.is_empty() => Err("it holds no cycle"),
        Some(cycles) => Ok(cycles),
        None => Err("expected a range of cycles, such as 1000..2000"),
    }
}
