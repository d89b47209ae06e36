//! The machine as its program sees it.

use std::fmt;
use std::panic::Location;
use std::rc::Rc;

use tungsten_ir::{Code, Diagnostic};

use super::controller::{Cells, Controller};
use super::fabric::Fabric;
use super::instruction::Instruction;
use super::{Grid, Plural, Value};
use tungsten_host::{Options, Result};

/// A grid of processors that obey this program. Clones are handles to the same machine.
///
/// Operations are queued, and run when the program needs an answer.
#[derive(Clone)]
pub struct Machine(pub(super) Rc<Controller>);

impl Machine {
    /// `nx` columns and `ny` rows of processors, one on each PE.
    pub fn new(nx: usize, ny: usize) -> Result<Self> {
        Self::on(Grid::new(nx, ny))
    }

    /// A machine of any shape, such as one with several processors on each PE.
    pub fn on(grid: Grid) -> Result<Self> {
        Self::with_options(grid, Options::default())
    }

    /// As [`on`](Self::on), with the simulator's options.
    pub fn with_options(grid: Grid, options: Options) -> Result<Self> {
        let mut fabric = Fabric::load(&[grid], options)?;
        let layout = fabric.layout(0);
        let link = Box::new(move |batch| {
            fabric.submit(0, batch);
            Ok(fabric.finish_all()?.remove(0).1)
        });
        Ok(Self(Controller::start(layout, link)?.into()))
    }

    /// The controller, which will blame the caller for what goes wrong.
    #[track_caller]
    pub(super) fn controller(&self) -> &Controller {
        self.0.caller.set(Location::caller());
        &self.0
    }

    /// The variable that `work` produces, or one that holds its error.
    #[track_caller]
    pub(super) fn compute<T: Value>(&self, work: impl FnOnce(&Controller) -> Result<Cells>) -> Plural<T> {
        Plural::new(self, work(self.controller()))
    }

    /// The number of columns of processors.
    pub fn nxproc(&self) -> i32 {
        self.0.layout.grid.nx as i32
    }

    /// The number of rows of processors.
    pub fn nyproc(&self) -> i32 {
        self.0.layout.grid.ny as i32
    }

    /// The number of processors.
    pub fn nproc(&self) -> i32 {
        self.0.layout.nproc() as i32
    }

    /// Each processor's column, which grows eastward.
    #[track_caller]
    pub fn ixproc(&self) -> Plural<i32> {
        self.compute(|machine| machine.coordinates(1, 0))
    }

    /// Each processor's row, which grows southward.
    #[track_caller]
    pub fn iyproc(&self) -> Plural<i32> {
        self.compute(|machine| machine.coordinates(0, 1))
    }

    /// Each processor's number, `iyproc * nxproc + ixproc`.
    #[track_caller]
    pub fn iproc(&self) -> Plural<i32> {
        self.compute(Controller::iproc)
    }

    /// Broadcasts a value to every processor.
    #[track_caller]
    pub fn splat<T: Value>(&self, value: T) -> Plural<T> {
        self.compute(|machine| machine.fill(value.to_cell()))
    }

    /// Deals out one value to each processor, in the order of `iproc`.
    #[track_caller]
    pub fn load<T: Value>(&self, values: &[T]) -> Plural<T> {
        self.compute(|machine| {
            machine.expect_one_each(values.len(), "values")?;
            let cells = machine.allocate(1)?;
            machine.load(cells.at(), |iproc| values[iproc].to_cell());
            Ok(cells)
        })
    }

    /// Makes every PE wait until all have finished the operations before this one.
    ///
    /// No result depends on it: it only keeps PEs that have less to do from running ahead.
    pub fn barrier(&self) {
        self.0.issue(Instruction::Barrier);
    }

    /// Runs everything that is queued, and reports any mistake that a processor made.
    pub fn sync(&self) -> Result<()> {
        self.0.answers().map(drop)
    }

    /// Runs everything that is queued, and returns the cycles that the machine has worked so far.
    ///
    /// The clock stands still while the Rust program runs.
    pub fn cycles(&self) -> Result<u64> {
        self.sync()?;
        Ok(self.0.cycles.get())
    }

    /// Runs `work` on an idle machine, and returns its result and its cycles: from its first instruction's
    /// entry into the fabric until the last PE is done.
    pub fn cost<R>(&self, work: impl FnOnce() -> R) -> Result<(R, u64)> {
        let before = self.cycles()?;
        let result = work();
        Ok((result, self.cycles()? - before))
    }

    /// How many more values each processor can hold.
    pub fn free_memory(&self) -> usize {
        self.0.available()
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Machine").field(&self.0.layout.grid).finish()
    }
}

impl Controller {
    pub fn expect_one_each(&self, given: usize, things: &str) -> Result<()> {
        let nproc = self.layout.nproc();
        if given == nproc {
            return Ok(());
        }
        let message = format!("{nproc} processors need {nproc} {things}, not {given}");
        Err(self.refuse(Diagnostic::error(Code::HostAccess, message)))
    }

    pub fn expect_own(&self, owner: &Machine) -> Result<()> {
        if std::ptr::eq(self, &*owner.0) {
            return Ok(());
        }
        let error = Diagnostic::error(Code::HostAccess, "this plural value belongs to another machine");
        Err(self.refuse(error.help("bring it over with `to_vec` and `load`")))
    }
}
