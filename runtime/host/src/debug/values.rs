//! A PE's variables as text.

use std::fmt;

use tungsten_compile::image::{Shape, Symbol};
use tungsten_ir::fabric::Coord;
use tungsten_ir::machine::registers;
use tungsten_sim::Simulator;

use crate::data::Value;

/// The most numbers that are shown of one variable.
const MOST_SHOWN: usize = 32;

/// A global variable of one PE.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Its name.
    pub name: String,
    /// Its type, such as `sp[4][8]`.
    pub ty: String,
    /// Its value. After 32 numbers, `...` stands for the rest.
    pub value: String,
}

impl fmt::Display for Global {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} = {}", self.name, self.ty, self.value)
    }
}

pub(super) fn globals(simulator: &Simulator, at: Coord) -> Vec<Global> {
    let word = |address: u32| match u16::try_from(address) {
        Ok(address) if address >= registers::FIRST => simulator.register(at, address).to_le_bytes(),
        _ => simulator.memory(at).as_chunks().0.get(address as usize).copied().unwrap_or_default(),
    };
    let global = |Symbol { name, address, shape, base, .. }: &Symbol| {
        let address = base.map_or(address.0, |slot| simulator.slot(at, slot));
        let value = Printer { word: &word, room: MOST_SHOWN }.value(shape, address.into());
        Global { name: name.text.clone(), ty: shape.to_string(), value }
    };
    simulator.program().image(at).into_iter().flat_map(|image| &image.symbols).map(global).collect()
}

struct Printer<'a> {
    word: &'a dyn Fn(u32) -> [u8; 2],
    /// How many more numbers may be shown.
    room: usize,
}

impl Printer<'_> {
    fn value(&mut self, shape: &Shape, address: u32) -> String {
        match shape {
            Shape::Scalar(ty) => {
                self.room -= 1;
                let bytes: Vec<u8> = (address..address + ty.words()).flat_map(self.word).collect();
                Value::decode(*ty, &bytes).to_string()
            }
            Shape::Array { len, element, .. } => {
                let elements = (0..*len).map(|index| (None, &**element, address + index * element.words()));
                format!("[{}]", self.list(elements))
            }
            Shape::Record { members, .. } => {
                let members =
                    members.iter().map(|one| (one.name.as_deref(), &one.shape, address + one.offset));
                format!("{{{}}}", self.list(members))
            }
        }
    }

    fn list<'s>(&mut self, parts: impl Iterator<Item = (Option<&'s str>, &'s Shape, u32)>) -> String {
        let mut shown = Vec::new();
        for (name, shape, address) in parts {
            if self.room == 0 || shown.len() == MOST_SHOWN {
                shown.push("...".into());
                break;
            }
            shown
                .push(name.map(|name| format!("{name}: ")).unwrap_or_default() + &self.value(shape, address));
        }
        shown.join(", ")
    }
}
