//! The front end's side of one machine: its memory map, its active set and its unsent instructions.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::Location;
use std::rc::Rc;

use tungsten_ir::{Code, Diagnostic};

use super::checks::Checks;
use super::fabric::{Batch, Reply};
use super::grid::{Layout, Owner, Proc, RESERVED};
use super::heap::Heap;
use super::instruction::{Address, Instruction};
use tungsten_host::{Error, Result};

/// Runs a batch on the fabric.
pub(super) type Link = Box<dyn FnMut(Batch) -> Result<Reply>>;

/// A variable or an array on the fabric. Variables are shared, and only written while they are not.
pub(super) type Cells = Rc<Allocation>;

pub(super) struct Allocation {
    cells: Range<usize>,
    heap: Rc<RefCell<Heap>>,
}

impl Allocation {
    pub fn at(&self) -> Address {
        Address(self.cells.start)
    }
}

/// PEs obey instructions in order, so cells can be given out again while their last reader is still queued.
impl Drop for Allocation {
    fn drop(&mut self) {
        self.heap.borrow_mut().give_back(self.cells.clone());
    }
}

pub(super) struct Controller {
    pub layout: Layout,
    /// True on every processor.
    pub everyone: Cells,
    pub active: RefCell<Cells>,
    pub checks: Checks,
    /// The line of the user's program that is being served.
    pub caller: Cell<&'static Location<'static>>,
    pub cycles: Cell<u64>,
    heap: Rc<RefCell<Heap>>,
    batch: RefCell<Batch>,
    /// After a failure of the fabric itself, that failure.
    link: RefCell<Result<Link>>,
}

impl Controller {
    /// Sets up the reserved variables. The clock starts after that.
    pub fn start(layout: Layout, link: Link) -> Result<Self> {
        let lanes = layout.lanes();
        let heap = Rc::new(RefCell::new(Heap::new(RESERVED * lanes..layout.cells())));
        let [everyone, faults, culprits]: [Cells; RESERVED] = std::array::from_fn(|number| {
            Rc::new(Allocation { cells: number * lanes..(number + 1) * lanes, heap: Rc::clone(&heap) })
        });
        let controller = Self {
            layout,
            active: RefCell::new(Rc::clone(&everyone)),
            everyone,
            checks: Checks { pending: RefCell::default(), faults, culprits },
            caller: Cell::new(Location::caller()),
            cycles: Cell::new(0),
            heap,
            batch: RefCell::default(),
            link: RefCell::new(Ok(link)),
        };
        controller.issue(Instruction::Fill { to: controller.everyone.at(), value: 1 });
        controller.forget_faults();
        controller.flush()?;
        controller.cycles.set(0);
        Ok(controller)
    }

    /// An error that names the user's line.
    pub fn refuse(&self, diagnostic: Diagnostic) -> Error {
        located(diagnostic, self.caller.get())
    }

    pub fn locate(&self, processor: Proc) -> Result<Owner> {
        self.layout.locate(processor).map_err(|error| self.refuse(error))
    }

    pub fn active(&self) -> Cells {
        self.active.borrow().clone()
    }

    pub fn is_everyone_active(&self) -> bool {
        Rc::ptr_eq(&self.active.borrow(), &self.everyone)
    }

    /// How many more values each processor can hold.
    pub fn available(&self) -> usize {
        self.heap.borrow().available() / self.layout.lanes()
    }

    /// Room for `values` on each processor.
    pub fn allocate(&self, values: usize) -> Result<Cells> {
        let taken = self.heap.borrow_mut().take(values.saturating_mul(self.layout.lanes()));
        taken.map(|cells| Rc::new(Allocation { cells, heap: Rc::clone(&self.heap) })).ok_or_else(|| {
            let (free, all) = (self.available(), self.layout.variables);
            let scattered = if free >= values { ", but not side by side" } else { "" };
            let message = format!("each processor needs room for {values} more of its {all} values");
            let error =
                Diagnostic::error(Code::MemoryOverflow, format!("{message}; {free} are free{scattered}"));
            self.refuse(error.help("drop variables that are no longer needed, or raise `Grid::memory`"))
        })
    }

    pub fn issue(&self, instruction: Instruction) {
        self.batch.borrow_mut().instructions.push(instruction);
    }

    /// A new variable, and the instruction that fills it.
    pub fn produce(&self, instruction: impl FnOnce(Address) -> Instruction) -> Result<Cells> {
        let cells = self.allocate(1)?;
        self.issue(instruction(cells.at()));
        Ok(cells)
    }

    /// Sends each processor the cell that `cell_of` gives for its `iproc`.
    pub fn load(&self, to: Address, cell_of: impl Fn(usize) -> u32) {
        let Layout { width, height, .. } = self.layout;
        let lanes = self.layout.lanes();
        self.issue(Instruction::Load { to });
        let columns = &mut self.batch.borrow_mut().columns;
        let start = columns.first().map_or(0, Vec::len);
        columns.resize_with(width, Vec::new);
        columns.iter_mut().for_each(|column| column.resize(start + height * lanes, 0));
        for iproc in 0..self.layout.nproc() {
            let Owner { column, row, lane } = self.layout.owner(iproc);
            columns[column][start + row * lanes + lane] = cell_of(iproc);
        }
    }

    /// Runs the queued instructions, and returns what each column of PEs sent back.
    pub fn flush(&self) -> Result<Vec<Vec<u32>>> {
        let (batch, mut link) = (self.batch.take(), self.link.borrow_mut());
        let exchange = link.as_mut().map_err(|failure| failure.clone())?;
        if batch.instructions.is_empty() {
            return Ok(Vec::new());
        }
        let reply = exchange(batch).inspect_err(|failure| *link = Err(failure.clone()))?;
        self.cycles.set(self.cycles.get() + reply.cycles);
        Ok(reply.columns)
    }
}

pub(super) fn located(diagnostic: Diagnostic, caller: &Location<'_>) -> Error {
    diagnostic.note(format!("at {caller}")).into()
}
