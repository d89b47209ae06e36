//! Mistakes that only the processors can see: a zero divisor, or an index out of range.
//!
//! Asking after every operation would cost a trip across the machine. So each processor remembers the first
//! check that it failed, and the front end asks when it next waits for an answer anyway.

use std::cell::RefCell;
use std::panic::Location;

use tungsten_ir::{Code, Diagnostic};

use super::codes::Operator;
use super::controller::{Cells, Controller, located};
use super::instruction::Instruction;
use super::value::Stored;
use tungsten_host::{Error, Result};

const NO_FAULT: u32 = u32::MAX;

/// What a variable must be on every active processor.
#[derive(Clone, Copy)]
pub(super) enum Check {
    /// False: it says whether a divisor is zero.
    Divisor,
    /// An index into an array of this length.
    Element(usize),
    /// The number of a processor.
    Processor,
}

pub(super) struct Checks {
    /// Those made since the front end last asked.
    pub pending: RefCell<Vec<(Check, &'static Location<'static>)>>,
    /// On each processor, a position in `pending`.
    pub faults: Cells,
    /// On each processor, the value that failed.
    pub culprits: Cells,
}

impl Controller {
    pub fn check(&self, check: Check, variable: &Cells) {
        let Checks { pending, faults, culprits } = &self.checks;
        let limit = match check {
            Check::Divisor => 1,
            Check::Element(length) => length,
            Check::Processor => self.layout.nproc(),
        };
        self.issue(Instruction::Check {
            from: variable.at(),
            limit: limit as u32,
            number: pending.borrow().len() as u32,
            active: self.active().at(),
            faults: faults.at(),
            culprits: culprits.at(),
        });
        pending.borrow_mut().push((check, self.caller.get()));
    }

    pub fn forget_faults(&self) {
        self.issue(Instruction::Fill { to: self.checks.faults.at(), value: NO_FAULT });
    }

    /// As [`flush`](Self::flush), but fails if any check did.
    pub fn answers(&self) -> Result<Vec<Vec<u32>>> {
        let pending = self.checks.pending.take();
        if pending.is_empty() {
            return self.flush();
        }
        let (from, active) = (self.checks.faults.at(), self.everyone.at());
        self.issue(Instruction::Reduce { monoid: u32::FORMAT.monoid(Operator::Min), to: None, from, active });
        let mut columns = self.flush()?;
        let Some(number) = columns[0].pop().filter(|&number| number != NO_FAULT) else { return Ok(columns) };
        let error = self.explain(number, pending[number as usize])?;
        self.forget_faults();
        Err(error)
    }

    /// Reads the faults whole, which needs no free memory.
    fn explain(&self, number: u32, (check, caller): (Check, &Location<'_>)) -> Result<Error> {
        let (faults, culprits) =
            (self.unload(self.checks.faults.at(), 1)?, self.unload(self.checks.culprits.at(), 1)?);
        let mut failed = (0..faults.len()).filter(|&iproc| faults[iproc] == number);
        let iproc = failed.next().expect("some processor reported this check");
        let (value, nx) = (culprits[iproc].cast_signed(), self.layout.grid.nx);
        let (code, mistake) = match check {
            Check::Divisor => (Code::DivideByZero, "divides by zero".into()),
            Check::Element(length) => {
                (Code::OutOfBounds, format!("uses index {value} in an array of {length}"))
            }
            Check::Processor => {
                (Code::OutOfBounds, format!("routes to processor {value} of {}", self.layout.nproc()))
            }
        };
        let error =
            Diagnostic::error(code, format!("processor {iproc} ({}, {}) {mistake}", iproc % nx, iproc / nx));
        let error = match failed.count() {
            0 => error,
            others => error.note(format!("it is the first of {} that fail there", others + 1)),
        };
        Ok(located(error, caller))
    }
}
