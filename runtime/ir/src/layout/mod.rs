//! The typed IR of a Paint layout.
//!
//! A layout is a flat graph over its parameters, with one table for each type of value. Every `define`
//! is already inlined. A node refers only to earlier nodes of its own table, and to the tables before
//! it in the order numbers, banks, colors, regions, so one pass over each table evaluates the graph.

mod call;
mod listing;
mod names;
mod number;
mod region;

pub use call::*;
pub use names::*;
pub use number::*;
pub use region::*;

pub use crate::kernel::Name;
use crate::{Code, Diagnostic, Span, Table, id};

id! {
    /// A [`Param`].
    pub ParamId;
    /// A [`NumberOp`].
    pub NumberId;
    /// `bank(n)`.
    pub BankId;
    /// A [`ColorOp`].
    pub ColorId;
    /// A [`RegionOp`].
    pub RegionId;
}

/// Which PEs run which kernels, and the routes between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// What messages call it.
    pub name: Name,
    /// Values that are given when it is placed.
    pub params: Table<ParamId, Param>,
    /// Arithmetic.
    pub numbers: Table<NumberId, Node<NumberOp>>,
    /// Message-passing banks, each with its number.
    pub banks: Table<BankId, Node<NumberId>>,
    /// Colors.
    pub colors: Table<ColorId, Node<ColorOp>>,
    /// Regions.
    pub regions: Table<RegionId, Node<RegionOp>>,
    /// The region that is placed. Only a layout that is being built, or that had errors, has none.
    pub root: Option<RegionId>,
}

impl Layout {
    /// A layout that holds nothing.
    pub fn new(name: Name) -> Self {
        Self { name, ..Self::default() }
    }
}

/// A value that is given when the layout is placed.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    /// Its name, at its declaration or else its first use.
    pub name: Name,
    /// Its declared type. A free name in a file has none, and takes either.
    pub ty: Option<NumberType>,
}

/// An operation, and where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Node<Op> {
    /// The operation.
    pub op: Op,
    /// Its text.
    pub span: Span,
    /// If the text is inside a `define`, the outermost call that led there.
    pub called_at: Option<Span>,
}

impl<Op> Node<Op> {
    /// An error that underlines it.
    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).at(self, "")
    }
}

impl Diagnostic {
    /// Underlines `node`, and the call that led to it.
    #[must_use]
    pub fn at<Op>(self, node: &Node<Op>, message: impl Into<String>) -> Self {
        let mut labelled = self.label(&node.span, message);
        labelled.underline(node.called_at.as_ref(), "in this call");
        labelled
    }
}

/// `setif(condition then otherwise)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select<T> {
    /// What chooses.
    pub condition: NumberId,
    /// The value if the condition is not zero.
    pub then: T,
    /// The value if it is zero.
    pub otherwise: T,
}

/// How a color is made.
#[derive(Clone, Debug, PartialEq)]
pub enum ColorOp {
    /// `color(...)`.
    New {
        /// The first name that the source gave it, for messages.
        name: Option<String>,
        /// Where its number comes from.
        number: Numbering,
    },
    /// `setif`.
    Select(Select<ColorId>),
}

/// Where a color's number comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// `color()`: placement picks one.
    Free,
    /// `color(n)`.
    Fixed(NumberId),
    /// `color(bank)`: the color on which the bank meets the core.
    Bank(BankId),
}
