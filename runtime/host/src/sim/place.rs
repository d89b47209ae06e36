//! Where a variable lies in one PE's memory.

use std::ops::Range;

use tungsten_compile::bytecode::Slot;
use tungsten_compile::image::{Image, Shape};
use tungsten_compile::program::Program;
use tungsten_ir::fabric::Coord;
use tungsten_ir::{Diagnostic, Span};
use tungsten_sim::Simulator;

use super::{Variable, refusal};
use crate::element;

/// One dimension of a symbol or of an array of data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// `y`, `x`, or the name that the kernel gave it.
    pub name: String,
    /// Its length.
    pub len: usize,
}

impl Axis {
    /// A shape as messages show it: `[y=2, x=1, n=8]`.
    pub fn list(axes: &[Axis]) -> String {
        let axes: Vec<String> = axes.iter().map(|axis| format!("{}={}", axis.name, axis.len)).collect();
        format!("[{}]", axes.join(", "))
    }

    /// The number of elements in an array with these axes.
    pub fn product(axes: &[Axis]) -> usize {
        axes.iter().map(|axis| axis.len).product()
    }
}

/// Where a variable, or a member of one, lies in one kernel's memory.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// The byte address of the variable at load.
    pub address: usize,
    /// If the kernel moves the variable, the slot that holds its present word address.
    base: Option<Slot>,
    /// The bytes from there to the first element.
    pub offset: usize,
    pub axes: Vec<Axis>,
    /// The bytes between neighbours along each axis.
    strides: Vec<usize>,
    pub element: Shape,
    /// The bytes of all its elements. This and `extent` are stored, since they are asked for on every PE.
    pub size: usize,
    /// The number of bytes from its first to its last.
    pub extent: usize,
    pub read_only: bool,
    pub declared: Span,
}

impl Place {
    pub fn find(image: &Image, path: &[&str]) -> Option<Result<Place, Diagnostic>> {
        let (variable, members) = path.split_first()?;
        let symbol = image.symbols.iter().find(|symbol| symbol.name.text == *variable)?;
        let whole = Place {
            address: 2 * usize::from(symbol.address.0),
            base: symbol.base,
            offset: 0,
            read_only: symbol.read_only,
            axes: Vec::new(),
            strides: Vec::new(),
            element: symbol.shape.clone(),
            size: 0,
            extent: 0,
            declared: symbol.name.span.clone(),
        };
        Some(members.iter().try_fold(whole.unwrapped(), |place, name| place.member(name)))
    }

    /// Moves the element's array dimensions to the axes.
    fn unwrapped(mut self) -> Place {
        while let Shape::Array { dimension, len, element } = self.element {
            self.axes.push(Axis { name: dimension, len: len as usize });
            self.strides.push(element::size(&element));
            self.element = *element;
        }
        self.measure();
        self
    }

    /// Leaves out `width` elements at both ends of one dimension.
    pub fn trim(&mut self, dimension: usize, width: usize) {
        self.offset += width * self.strides[dimension];
        self.axes[dimension].len -= 2 * width;
        self.measure();
    }

    fn measure(&mut self) {
        let element = element::size(&self.element);
        let steps =
            self.axes.iter().zip(&self.strides).map(|(axis, stride)| axis.len.saturating_sub(1) * stride);
        self.extent = if self.len() == 0 { 0 } else { steps.sum::<usize>() + element };
        self.size = self.len() * element;
    }

    fn member(self, name: &str) -> Result<Place, Diagnostic> {
        let Some((offset, shape)) = element::member(&self.element, name) else {
            return Err(self.refusal(format!("`{}` has no member `{name}`", self.element)));
        };
        Ok(Place { offset: self.offset + offset, element: shape.clone(), ..self }.unwrapped())
    }

    /// An error that underlines its declaration.
    pub fn refusal(&self, message: String) -> Diagnostic {
        refusal(message).label(&self.declared, "")
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        Axis::product(&self.axes)
    }

    /// The byte address of its first element on the PE at `at`, as that stands now.
    #[inline]
    pub fn start_on(&self, simulator: &Simulator, at: Coord) -> usize {
        self.base.map_or(self.address, |slot| 2 * usize::from(simulator.slot(at, slot))) + self.offset
    }

    /// Whether its elements lie side by side.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.extent == self.size
    }

    /// Shows `each`, in order, the stretches in which its elements lie side by side, in bytes from its start.
    pub fn each_run(&self, each: &mut dyn FnMut(Range<usize>)) {
        let (mut outer, mut run) = (self.axes.len(), element::size(&self.element));
        while outer > 0 && self.strides[outer - 1] == run {
            outer -= 1;
            run *= self.axes[outer].len;
        }
        self.each_start(0..outer, 0, &mut |start| each(start..start + run));
    }

    /// Where each `run` bytes of its elements start, if none of those runs has a gap.
    pub fn run_offsets(&self, run: usize) -> Option<Vec<usize>> {
        let (mut offsets, mut is_whole) = (Vec::new(), true);
        self.each_run(&mut |stretch| {
            is_whole &= stretch.len().is_multiple_of(run);
            offsets.extend(stretch.step_by(run));
        });
        is_whole.then_some(offsets)
    }

    fn each_start(&self, mut axes: Range<usize>, start: usize, each: &mut impl FnMut(usize)) {
        let Some(axis) = axes.next() else { return each(start) };
        for index in 0..self.axes[axis].len {
            self.each_start(axes.clone(), start + index * self.strides[axis], each);
        }
    }

    pub fn type_name(&self) -> String {
        let lengths: String = self.axes.iter().map(|axis| format!("[{}]", axis.len)).collect();
        format!("{}{lengths}", self.element)
    }

    /// The variable `name` of the PE at `at`.
    pub fn on(program: &Program, name: &str, at: Coord) -> Result<Place, Diagnostic> {
        let (Some(class), Some(image)) = (program.class(at), program.image(at)) else {
            return Err(refusal(format!("no kernel runs at {at}")));
        };
        let parts: Vec<&str> = name.split('.').collect();
        let in_region = class.regions.iter().any(|&region| program.regions[region].name.text == parts[0]);
        let scoped = (in_region || image.kernel.text == parts[0]).then(|| Place::find(image, &parts[1..]));
        scoped.flatten().or_else(|| Place::find(image, &parts)).unwrap_or_else(|| {
            Variable::find(program, name)?;
            let kernel = &image.kernel.text;
            Err(refusal(format!("the PE at {at}, which runs `{kernel}`, does not hold `{name}`"))
                .note("a single PE is named by its column and its row in the whole layout"))
        })
    }
}
