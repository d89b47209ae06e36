//! Moving plural values between processors: over the grid, and through the router.

use super::checks::Check;
use super::controller::{Cells, Controller};
use super::instruction::{Delivery, Instruction};
use super::{Combiner, Operand, Plural, Value};
use tungsten_host::Result;

/// A direction on the grid. Row 0 is the northernmost, and column 0 the westernmost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the points of the compass")]
pub enum Compass {
    N,
    NE,
    E,
    SE,
    S,
    SW,
    W,
    NW,
}

impl Compass {
    /// All eight, clockwise from the north.
    pub const ALL: [Compass; 8] = {
        use Compass::*;
        [N, NE, E, SE, S, SW, W, NW]
    };

    /// How `ixproc` and `iyproc` change with one step this way.
    pub fn step(self) -> (i32, i32) {
        [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)][self as usize]
    }
}

impl Controller {
    /// Moves every value `distance` steps toward `direction`.
    fn push(&self, direction: Compass, distance: i128, border: Option<u32>, values: Cells) -> Result<Cells> {
        let (east, south) = direction.step();
        let values = self.travel(true, i128::from(east) * distance, border, values)?;
        self.travel(false, i128::from(south) * distance, border, values)
    }

    /// Each active processor sends a request to the one that `index` names. `to` holds what stays where
    /// nothing arrives, and nobody else holds it.
    fn route(&self, delivery: Delivery, to: Cells, from: &Cells, index: &Cells) -> Cells {
        self.check(Check::Processor, index);
        let (from, index, active) = (from.at(), index.at(), self.active().at());
        self.issue(Instruction::Route { delivery, to: to.at(), from, index, active });
        to
    }
}

impl<T: Value> Plural<T> {
    /// Each processor fetches the value of the one `distance` steps toward `direction`, active or not. The
    /// grid is a torus.
    #[track_caller]
    pub fn xnet(&self, direction: Compass, distance: i32) -> Self {
        self.derive(|machine, own| machine.push(direction, -i128::from(distance), None, own))
    }

    /// As [`xnet`](Self::xnet), on a grid with edges, beyond which every value is `border`.
    #[doc(alias = "news")]
    #[track_caller]
    pub fn xnet_or(&self, direction: Compass, distance: i32, border: T) -> Self {
        self.derive(|machine, own| {
            machine.push(direction, -i128::from(distance), Some(border.to_cell()), own)
        })
    }

    /// Each active processor stores `value` in this variable on the one `distance` steps toward `direction`,
    /// active or not. The grid is a torus.
    #[track_caller]
    pub fn set_xnet(&self, direction: Compass, distance: i32, value: impl Operand<T>) {
        let value = self.machine().cells(value);
        self.update(|machine, old| {
            let arrived = machine.push(direction, distance.into(), None, value?)?;
            if machine.is_everyone_active() {
                return Ok(arrived);
            }
            machine.select(&machine.push(direction, distance.into(), None, machine.active())?, &arrived, &old)
        });
    }

    /// Each active processor fetches the value of processor `source`, active or not. The others get zero.
    #[track_caller]
    pub fn router(&self, source: impl Operand<i32>) -> Self {
        let source = self.machine().cells(source);
        self.derive(|machine, own| Ok(machine.route(Delivery::Fetch, machine.fill(0)?, &own, &source?)))
    }

    /// Each active processor stores `value` in this variable on processor `destination`, active or not. Of
    /// several senders to one processor, the one with the highest `iproc` wins.
    #[track_caller]
    pub fn set_router(&self, destination: impl Operand<i32>, value: impl Operand<T>) {
        let (destination, value) = (self.machine().cells(destination), self.machine().cells(value));
        self.update(|machine, old| {
            let (ranks, winners) = (machine.iproc()?, machine.fill(0)?);
            let delivery = Delivery::Store { ranks: ranks.at(), winners: winners.at() };
            Ok(machine.route(delivery, machine.duplicate(&old)?, &value?, &destination?))
        });
    }

    /// Each active processor sends its value to processor `destination`, and each gets all that it was sent,
    /// combined.
    #[doc(alias = "sendwith")]
    #[track_caller]
    pub fn send_with<C: Combiner<T>>(&self, _: C, destination: impl Operand<i32>) -> Self {
        let destination = self.machine().cells(destination);
        self.derive(|machine, own| {
            let monoid = T::FORMAT.monoid(C::OPERATOR);
            let to = machine.fill(monoid.identity)?;
            Ok(machine.trim(T::FORMAT, machine.route(Delivery::Combine(monoid), to, &own, &destination?)))
        })
    }
}
