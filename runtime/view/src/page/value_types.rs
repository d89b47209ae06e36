//! The types of the values that travel on each color.
//!
//! A wavelet does not say whether its 16 bits are an `xp` or an `hp`, so the page reads it in the types that
//! the kernels use on its color.

use indexmap::IndexSet;
use tungsten_compile::program::Program;
use tungsten_findings::transfers;
use tungsten_ir::fabric::{Color, Colors};
use tungsten_ir::kernel::{Direction, Scalar};

pub struct ValueTypes(IndexSet<(Direction, Color, Scalar)>);

impl ValueTypes {
    pub fn of(program: &Program) -> Self {
        let all = program.images.values().flat_map(|image| {
            transfers(image).filter_map(|one| Some((one.direction, one.color(image)?, one.ty?)))
        });
        Self(all.collect())
    }

    /// The types that are sent on these colors, or if only the host sends, those that are received.
    pub fn on(&self, colors: Colors) -> IndexSet<Scalar> {
        let union = |way| -> IndexSet<Scalar> {
            let of = |color| self.0.iter().filter(move |used| (used.0, used.1) == (way, color));
            colors.iter().flat_map(of).map(|&(.., ty)| ty).collect()
        };
        Some(union(Direction::Out)).filter(|sent| !sent.is_empty()).unwrap_or_else(|| union(Direction::In))
    }
}
