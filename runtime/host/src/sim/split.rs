//! One host array, cut over the PEs of a region.

use std::str::FromStr;

use ndarray::{Array, ArrayRef, Dimension};
use tungsten_ir::Diagnostic;
use tungsten_ir::fabric::Coord;

use super::access::{encoded, typed_shape};
use super::memory::copy;
use super::{Axis, Sim, Variable, refusal};
use crate::data::{Data, RawArray, Wanted};
use crate::element::{Misfit, size};
use crate::{AsLocalSymbol, Element, Result};

/// How a host array is cut over the rows and the columns of a region. The array has as many dimensions as
/// the variable has on one PE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// A piece for each PE. Rows cut the first dimension and columns the second; an array of one dimension
    /// is dealt row by row.
    Blocks,
    /// A piece of the first dimension for each row. The PEs of a row hold copies.
    Rows,
    /// A piece of the second dimension, or of the only one, for each column. The PEs of a column hold copies.
    Columns,
    /// Any other cut. If both cut one dimension, it is dealt row by row.
    Along {
        /// The dimension that rows cut, counted from 0.
        rows: Option<usize>,
        /// The dimension that columns cut.
        columns: Option<usize>,
    },
}

impl Split {
    /// See [`Tiling::halo`].
    pub fn halo(self, width: usize) -> Tiling {
        Tiling::from(self).halo(width)
    }

    /// See [`Tiling::only`].
    pub fn only(self, copy: usize) -> Tiling {
        Tiling::from(self).only(copy)
    }

    /// The dimensions that rows and columns cut in an array of `rank` dimensions.
    fn dimensions(self, rank: usize) -> [Option<usize>; 2] {
        let second = usize::from(rank > 1);
        match self {
            Split::Blocks => [Some(0), Some(second)],
            Split::Rows => [Some(0), None],
            Split::Columns => [None, Some(second)],
            Split::Along { rows, columns } => [rows, columns],
        }
    }
}

impl FromStr for Split {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "blocks" => Ok(Split::Blocks),
            "rows" => Ok(Split::Rows),
            "columns" => Ok(Split::Columns),
            _ => Err(format!("no split is called `{name}`; choose blocks, rows or columns")),
        }
    }
}

/// A [`Split`] with a halo, or with a choice among its copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tiling {
    split: Split,
    halo: usize,
    only: Option<usize>,
}

impl From<Split> for Tiling {
    fn from(split: Split) -> Self {
        Tiling { split, halo: 0, only: None }
    }
}

impl Tiling {
    /// Each PE's variable has `width` more elements at both ends of each dimension that is cut. They are
    /// neither written nor read.
    pub fn halo(self, width: usize) -> Self {
        Self { halo: width, ..self }
    }

    /// Uses only this one of the PEs that hold copies of a piece, counted from 0, as after a `reduce`.
    pub fn only(self, copy: usize) -> Self {
        Self { only: Some(copy), ..self }
    }
}

/// Where each PE's piece of a variable lies in the whole array. Offsets and lengths count elements.
struct Cut {
    /// The variable without its halo, on the PEs that are used.
    pieces: Variable,
    whole: Vec<Axis>,
    /// How far a piece starts from that of the row before, and of the column before. Copies are 0 apart.
    steps: [usize; 2],
    /// A piece is runs of this length, which lie side by side in the whole array too...
    run: usize,
    /// ...at these offsets from its start.
    runs: Vec<usize>,
}

impl Cut {
    fn new(sim: &Sim, name: &str, Tiling { split, halo, only }: Tiling) -> Result<Cut> {
        let mut pieces = sim.variable(name)?;
        let declared = pieces.declaration().clone();
        let refused = |message: String| refusal(message).label(&declared, "");
        let rank = pieces.place().axes.len();
        let cuts = split.dimensions(rank);
        if rank == 0 {
            let error = refused(format!("`{name}` is not an array, so it cannot hold a piece of one"));
            return Err(error.help("`read` and `write` take one value for each PE").into());
        }
        for dimension in (0..rank).filter(|&dimension| cuts.contains(&Some(dimension))) {
            let Axis { name: axis, len } = &pieces.place().axes[dimension];
            if halo > 0 && halo.saturating_mul(2) >= *len {
                let message = format!("a halo of {halo} leaves nothing of `{axis}={len}` in `{name}`");
                return Err(refused(message).into());
            }
            pieces.trim(dimension, halo);
        }
        if let Some(dimension) = cuts.into_iter().flatten().find(|&dimension| dimension >= rank) {
            return Err(refused(format!("`{name}` has no dimension {dimension}; they count from 0")).into());
        }
        if let Some(copy) = only {
            let missing = |copies| refused(format!("there is no copy {copy} of `{name}`, among {copies}"));
            pieces.keep_copy(copy, cuts.map(|cut| cut.is_none())).map_err(missing)?;
        }

        let (piece, grid) = (&pieces.place().axes, [pieces.rows().len(), pieces.columns().len()]);
        let (mut whole, mut steps) = (piece.clone(), [0; 2]);
        // Columns come first: where both cut one dimension, a row's step is the pieces of all its columns.
        for way in [1, 0] {
            let Some(dimension) = cuts[way] else { continue };
            steps[way] = whole[dimension].len;
            whole[dimension].len *= grid[way];
        }
        let stride = |dimension: usize| Axis::product(&whole[dimension + 1..]);
        let steps = [0, 1].map(|way| cuts[way].map_or(0, |dimension| steps[way] * stride(dimension)));
        let innermost = cuts.into_iter().flatten().max().unwrap_or(0);
        let runs = (0..innermost).fold(vec![0], |starts, dimension| {
            let (len, stride) = (piece[dimension].len, stride(dimension));
            starts.into_iter().flat_map(|start| (0..len).map(move |index| start + index * stride)).collect()
        });
        let cut = Cut { run: Axis::product(&piece[innermost..]), runs, steps, whole, pieces };
        cut.check_every_piece_is_held(sim)?;
        Ok(cut)
    }

    /// Where the piece of each PE starts, row by row.
    fn starts(&self) -> impl Iterator<Item = usize> + use<> {
        let (rows, columns, [down, across]) =
            (self.pieces.rows().len(), self.pieces.columns().len(), self.steps);
        (0..rows).flat_map(move |y| (0..columns).map(move |x| y * down + x * across))
    }

    fn has_copies(&self) -> bool {
        self.pieces.area() * self.pieces.place().len() > Axis::product(&self.whole)
    }

    /// A gap in the region would lose a part of the array, unless another PE holds a copy of it.
    fn check_every_piece_is_held(&self, sim: &Sim) -> Result<(), Diagnostic> {
        if self.pieces.is_full {
            return Ok(());
        }
        let tiles = || self.pieces.tiles(sim.program()).zip(self.starts());
        let mut held: Vec<usize> = tiles().filter_map(|((_, place), start)| place.map(|_| start)).collect();
        held.sort_unstable();
        let Some(((at, _), _)) = tiles().find(|(_, start)| held.binary_search(start).is_err()) else {
            return Ok(());
        };
        let message =
            format!("the PE at {at} has no `{}` to hold its piece of the array", self.pieces.name());
        Err(refusal(message).help("name a region that fills its rows and columns, or use `read` and `write`"))
    }

    fn mismatch(&self, has: String) -> Diagnostic {
        let (name, whole) = (self.pieces.name(), Axis::list(&self.whole));
        let (rows, columns) = (self.pieces.rows().len(), self.pieces.columns().len());
        refusal(format!("cut in this way, `{name}` makes an array of the shape {whole}, but {has}"))
            .label(self.pieces.declaration(), format!("pieces of {}", Axis::list(&self.pieces.place().axes)))
            .note(format!("the region has y={rows} rows and x={columns} columns"))
    }
}

impl Sim {
    /// Cuts one array over the PEs of a region. If it has another shape, or a value does not fit, nothing is
    /// written.
    ///
    /// ```
    /// use tungsten::{Design, Split, ndarray::array};
    ///
    /// let layout = "code(rect(0 0 2 1) 'double [])";
    /// let kernel = "sp v[2]; forall i in [0..2] v[i] <- 2.0 * v[i];";
    /// let mut sim = Design::from_sources(layout, [("double.w", kernel)])?.load()?;
    /// sim.scatter("v", &array![1f32, 2.0, 3.0, 4.0], Split::Columns)?;
    /// sim.launch()?;
    /// assert_eq!(sim.gather::<f32, _>("v", Split::Columns)?, array![2.0, 4.0, 6.0, 8.0]);
    /// # Ok::<(), tungsten::Error>(())
    /// ```
    pub fn scatter<T: Element, D: Dimension>(
        &mut self,
        symbol: impl AsLocalSymbol<T, D>,
        values: &ArrayRef<T, D>,
        tiling: impl Into<Tiling>,
    ) -> Result<()> {
        let tiling = tiling.into();
        let cut = Cut::new(self, symbol.symbol_name(), tiling)?;
        let (name, place) = (cut.pieces.name(), cut.pieces.place());
        if typed_shape::<T, D>(name, place, &cut.whole)? != values.raw_dim() {
            let error = cut.mismatch(format!("the array has {:?}", values.shape()));
            let help = self.fitting_splits(symbol.symbol_name(), tiling, values.shape());
            return Err(Diagnostic { help, ..error }.into());
        }
        if !T::always_encodes(&place.element) {
            return self.scatter_bytes(&cut, &encoded(name, place, values)?);
        }
        let values = values.as_standard_layout();
        let values = values.as_slice().unwrap_or_default();
        self.scatter_runs(&cut, |first, to| T::encode_all(&values[first..][..cut.run], &place.element, to))
    }

    /// Names the splits that would take an array of `shape`, if there are any.
    fn fitting_splits(&self, name: &str, tiling: Tiling, shape: &[usize]) -> Option<String> {
        let choices = || [None].into_iter().chain((0..shape.len()).map(Some));
        let splits = choices().flat_map(|rows| choices().map(move |columns| Split::Along { rows, columns }));
        let fits = |&split: &Split| {
            Cut::new(self, name, Tiling { split, ..tiling })
                .is_ok_and(|cut| cut.whole.iter().map(|axis| &axis.len).eq(shape))
        };
        let fitting: Vec<_> =
            splits.filter(fits).take(2).map(|split| format!("`Split::{split:?}`")).collect();
        (!fitting.is_empty()).then(|| format!("that shape fits {}", fitting.join(" or ")))
    }

    /// The reverse of [`scatter`](Self::scatter). PEs that hold copies of a piece must agree, unless
    /// [`Split::only`] chooses among them.
    pub fn gather<T: Element, D: Dimension>(
        &self,
        symbol: impl AsLocalSymbol<T, D>,
        tiling: impl Into<Tiling>,
    ) -> Result<Array<T, D>> {
        let cut = Cut::new(self, symbol.symbol_name(), tiling.into())?;
        let place = cut.pieces.place();
        let shape = typed_shape::<T, D>(cut.pieces.name(), place, &cut.whole)?;
        let mut values = vec![T::decode(&place.element, &vec![0; size(&place.element)]); shape.size()];
        self.gather_runs(&cut, |first, from| {
            T::decode_into(&place.element, from, &mut values[first..][..cut.run])
        })?;
        Ok(Array::from_shape_vec(shape, values).expect("the values are as many as the shape holds"))
    }

    /// The dimensions of the data that [`scatter_data`](Self::scatter_data) takes and
    /// [`gather_data`](Self::gather_data) gives.
    pub fn split_axes(&self, name: &str, tiling: impl Into<Tiling>) -> Result<Vec<Axis>> {
        let cut = Cut::new(self, name, tiling.into())?;
        Ok(cut.pieces.with_words(cut.whole).1)
    }

    /// As [`scatter`](Self::scatter), for data of the variable's type.
    pub fn scatter_data(&mut self, name: &str, data: &Data, tiling: impl Into<Tiling>) -> Result<()> {
        let cut = Cut::new(self, name, tiling.into())?;
        let (ty, axes) = cut.pieces.with_words(cut.whole.clone());
        if !data.has_type(ty, &axes) {
            let has =
                format!("the data is `{}` {} where `{ty}` is needed", data.ty(), Axis::list(data.axes()));
            return Err(cut.mismatch(has).into());
        }
        self.scatter_bytes(&cut, data.bytes())
    }

    /// As [`scatter`](Self::scatter), for an array of any numbers, which convert as a file's do.
    pub fn scatter_array(
        &mut self,
        name: &str,
        array: &RawArray<'_>,
        tiling: impl Into<Tiling>,
    ) -> Result<()> {
        let cut = Cut::new(self, name, tiling.into())?;
        let (ty, axes) = cut.pieces.with_words(cut.whole.clone());
        self.scatter_bytes(&cut, &array.convert(Wanted { name, ty, axes: Some(&axes) })?)
    }

    /// As [`gather`](Self::gather), whatever the variable's type.
    pub fn gather_data(&self, name: &str, tiling: impl Into<Tiling>) -> Result<Data> {
        let cut = Cut::new(self, name, tiling.into())?;
        let mut bytes = vec![0; Axis::product(&cut.whole) * size(cut.pieces.element())];
        self.gather_bytes(&cut, &mut bytes)?;
        let (ty, axes) = cut.pieces.with_words(cut.whole);
        Ok(Data::new(ty, axes, bytes).expect("the bytes are as many as the shape holds"))
    }

    /// Copies the bytes of [`gather_data`](Self::gather_data) into memory that the caller owns and has zeroed.
    pub fn gather_into(&self, name: &str, tiling: impl Into<Tiling>, buffer: &mut [u8]) -> Result<()> {
        self.gather_bytes(&Cut::new(self, name, tiling.into())?, buffer)
    }

    fn gather_bytes(&self, cut: &Cut, bytes: &mut [u8]) -> Result<()> {
        let size = size(cut.pieces.element());
        if bytes.len() != Axis::product(&cut.whole) * size {
            return Err(cut.mismatch(format!("the buffer has {} bytes", bytes.len())).into());
        }
        self.gather_runs(cut, |first, from| bytes[first * size..][..from.len()].copy_from_slice(from))
    }

    fn scatter_bytes(&mut self, cut: &Cut, bytes: &[u8]) -> Result<()> {
        let size = size(cut.pieces.element());
        self.scatter_runs(cut, |first, to| copy(&bytes[first * size..][..to.len()], to))
    }

    /// Lets `fill` set each run of each piece, given the index of its first element in the whole array.
    fn scatter_runs(
        &mut self,
        cut: &Cut,
        fill: impl Fn(usize, &mut [u8]) -> Result<(), Misfit>,
    ) -> Result<()> {
        let run_bytes = (cut.run * size(cut.pieces.element())).max(1);
        self.store_in_runs(&cut.pieces, run_bytes, cut.starts(), |start, run, to| {
            fill(start + cut.runs[run], to)
        })
    }

    /// Shows `take` each run of each piece, with the index of its first element in the whole array.
    fn gather_runs(&self, cut: &Cut, mut take: impl FnMut(usize, &[u8])) -> Result<()> {
        let run_bytes = (cut.run * size(cut.pieces.element())).max(1);
        let (has_copies, mut starts) = (cut.has_copies(), cut.starts());
        let mut firsts: std::collections::BTreeMap<usize, (Coord, Vec<u8>)> = Default::default();
        let mut disagreement = None;
        self.visit(&cut.pieces, |at, piece| {
            let Some((start, piece)) = starts.next().zip(piece) else { return };
            if let Some((first, bytes)) = firsts.get(&start) {
                disagreement = disagreement.or((bytes != piece).then_some((*first, at)));
                return;
            }
            if has_copies {
                firsts.insert(start, (at, piece.to_vec()));
            }
            piece.chunks_exact(run_bytes).zip(&cut.runs).for_each(|(from, run)| take(start + run, from));
        });
        let Some((first, second)) = disagreement else { return Ok(()) };
        let name = cut.pieces.name();
        let message =
            format!("the PEs at {first} and {second} hold different copies of one piece of `{name}`");
        let help = "if only one PE has the result, choose it, as in `Split::Rows.only(0)`";
        Err(cut.pieces.place().refusal(message).help(help).into())
    }
}
