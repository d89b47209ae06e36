//! The Makefile and `test.rc`.

use std::collections::BTreeMap;

use tungsten_compile::Program;
use tungsten_compile::image::Shape;
use tungsten_ir::kernel::Scalar;
use tungsten_ir::machine::Arch;

const TEMPLATE: &str = include_str!("template.mk");

/// The vendor's simulator runs until this limit, unless the fabric comes to rest.
const CYCLES: u64 = 10_000_000;

pub fn makefile(program: &Program) -> String {
    let mut table = String::new();
    for (symbol, shape) in symbols(program) {
        let (dimensions, element) = shape.dimensions();
        // The order of a `.bin` file.
        let order = ["y", "x"].into_iter().chain(dimensions.into_iter().map(|(name, _)| name));
        let order = Vec::from_iter(order.chain((element.words() > 1).then_some("_word")));
        table += &format!("order.{symbol} = {}\n", order.join(" "));
        if let Shape::Scalar(ty @ (Scalar::Sp | Scalar::Hp)) = element {
            table += &format!("format.{symbol} = {ty}\n");
        }
    }
    TEMPLATE.replace("@SYMBOLS@\n", &table)
}

pub fn test_rows(program: &Program) -> String {
    let arch = match program.machine.arch {
        Arch::Wse3 => "sdr",
        Arch::Wse2 => "fyn",
    };
    format!("exported CYCLES={CYCLES} ARCH={arch}\n")
}

/// The globals in memory by the names that the map gives them, except for names that make would misread.
fn symbols(program: &Program) -> BTreeMap<String, &Shape> {
    let mut symbols = BTreeMap::new();
    for class in program.classes.values() {
        let Some(image) = class.image().map(|image| &program.images[image]) else { continue };
        let mut scopes: Vec<String> =
            class.regions.iter().map(|&region| format!("{}.", program.regions[region].name)).collect();
        if scopes.is_empty() {
            scopes.push(String::new());
        }
        for symbol in image.symbols.iter().filter(|symbol| symbol.address.0 < image.addressable) {
            symbols.extend(scopes.iter().map(|scope| (format!("{scope}{}", symbol.name), &symbol.shape)));
        }
    }
    symbols.retain(|name, _| name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c)));
    symbols
}
