//! `fcmp`: compares a file of numbers with a reference.

use tungsten::Result;
use tungsten::data::{Data, Format, Wanted};
use tungsten::ir::kernel::Scalar;

use super::words::Words;
use crate::terminal::{self, Status};
use crate::toolset::failure;

const DEFAULT_LIMIT: f64 = 1e-5;

/// `b` is the reference. The limit is a share of its largest magnitude.
pub fn fcmp(words: &Words) -> Result<Status> {
    let limit = words.parsed("limit")?.unwrap_or(DEFAULT_LIMIT);
    if !(0.0..).contains(&limit) {
        return Err(words.wrong(format!("`limit={limit}` is not zero or more")));
    }
    let listed: usize = words.parsed("report")?.unwrap_or(0);
    let (a, b) = (words.need("a")?, words.need("b")?);
    let (values, reference) = (read(words, "a", "aformat")?, read(words, "b", "bformat")?);
    if values.len() != reference.len() || values.is_empty() {
        return Err(
            failure(format!("`{a}` has {} values and `{b}` has {}", values.len(), reference.len())).into()
        );
    }
    for (name, numbers) in [(a, &values), (b, &reference)] {
        if let Some(index) = numbers.iter().position(|number| number.is_nan()) {
            return Err(failure(format!("`{name}` has a NaN at index {index}")).into());
        }
    }

    let scale = reference
        .iter()
        .filter(|number| number.is_finite())
        .fold(0.0, |most: f64, number| most.max(number.abs()));
    let allowed = if scale == 0.0 { 0.0 } else { limit * scale };
    let differences = || values.iter().zip(&reference).map(|(x, y)| if x == y { 0.0 } else { (x - y).abs() });
    let largest = differences().fold(0.0, f64::max);
    let beyond = || differences().enumerate().filter(|&(_, difference)| difference > allowed);
    terminal::print(|out| {
        for (index, _) in beyond().take(listed) {
            writeln!(out, "index {index}: {} against {}", values[index], reference[index])?;
        }
        let count = values.len();
        writeln!(
            out,
            "{count} values; largest difference {largest:.3e}, allowed {allowed:.3e} ({limit:e} of {scale:.3e})"
        )
    })?;
    match beyond().count() {
        0 => Ok(Status::Success),
        count => {
            Err(failure(format!("`{a}` differs from `{b}` in {count} of {} values", values.len())).into())
        }
    }
}

fn read(words: &Words, file: &str, format: &str) -> Result<Vec<f64>> {
    let name = words.get(format).unwrap_or("sp");
    let is_double = name == "dp";
    let ty = if is_double { Some(Scalar::U64) } else { Scalar::from_name(name) };
    let ty = ty.ok_or_else(|| {
        words.wrong(format!("`{format}={name}` is none of hp, sp, dp, xp, u16, u32 and u64"))
    })?;
    let data = Data::open_as(words.path(file)?, Format::Raw, Wanted { name: file, ty, axes: None })?;
    Ok(match is_double {
        true => data.bytes().as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect(),
        false => data.values().map(|value| value.to_f64()).collect(),
    })
}
