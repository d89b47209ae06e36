//! `mielf` and `cs-readelf`: an image as an ELF file, and what that file loads.

use tungsten::{Arch, Result};
use tungsten_compile::program::Bounds;

use super::IDENTITY;
use super::arguments::{Arguments, OPERAND};
use crate::terminal::{self, Status};
use crate::toolset::image::Image;
use crate::toolset::image::elf::{Load, Summary};

pub fn mielf(args: &Arguments) -> Result<Status> {
    let (path, fabric) = (args.path("elf")?, [args.parsed("w")?, args.parsed("h")?]);
    Image::open(args.only_path("image")?)?.save_elf(path, fabric)?;
    Ok(Status::Success)
}

/// Prints the parts that the flags select, or else all, in the vendor's wording.
pub fn readelf(args: &Arguments) -> Result<Status> {
    let mut paths = args.all(OPERAND);
    let (Some(path), None) = (paths.next(), paths.next()) else {
        return Err(args.usage_error("`cs-readelf` reads one file".into()));
    };
    let image = Image::open(path.as_ref())?;
    let Summary { fabric: [columns, rows], loads } = image.elf_summary()?;
    let is_any_selected = ["--fs", "--rect", "--arch"].iter().any(|flag| args.has(flag));
    let shows = |flag| args.has(flag) || !is_any_selected;
    terminal::answer(|out| {
        if shows("--fs") {
            writeln!(out, "fabric is {columns}x{rows}")?;
        }
        if shows("--rect") {
            for Load { index, pes: Bounds { origin, width, height }, bytes } in &loads {
                let (x, y, words) = (origin.x, origin.y, bytes / 2);
                writeln!(
                    out,
                    "Block\t#{index} {width}x{height} @({x},{y}) +0x0 (+0x0w) {bytes} bytes ({words} words)"
                )?;
            }
        }
        if shows("--arch") {
            let machine = match image.arch() {
                Arch::Wse2 => "WSE-2",
                Arch::Wse3 => "WSE-3",
            };
            writeln!(out, "{machine}\nOnly for the simulator of {IDENTITY}")?;
        }
        Ok(())
    })
}
