//! Turns loop nests into vector instructions: `plan` decides without emitting anything, then `emit` does.

mod affine;
mod emit;
mod plan;
mod timing;
mod unrolled;

use std::fmt;

use tungsten_ir::eval::Constants;
use tungsten_ir::kernel::{BinaryOp, Endpoint, Expr, ExprKind, For, Place, Range, Stmt, StmtKind, Until};
use tungsten_ir::visit::Node;
use tungsten_ir::{Span, flow};

use crate::bytecode::{Slot, Vector};
use crate::lower::Lowered;
use crate::lower::pass::Lowering;

/// Why a loop is not a vector instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "`Display` explains each one")]
pub enum ScalarReason {
    Statements,
    Operators,
    Counter,
    Call,
    Type,
    Subscript,
    Dependence,
    Bounds,
    Depth,
    Endless,
    SameSource,
    FabricInputs,
    EarlyEnd,
    HalfMessage,
}

impl fmt::Display for ScalarReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ScalarReason::Statements => "its body is not one assignment or send",
            ScalarReason::Operators => {
                "its body is more than a move, a conversion, one operator or one multiply-add"
            }
            ScalarReason::Counter => "it uses its counter as a value",
            ScalarReason::Call => "it calls a function",
            ScalarReason::Type => "vector instructions take 16-bit and 32-bit values of one type",
            ScalarReason::Subscript => "a subscript does not move in equal 16-bit steps",
            ScalarReason::Dependence => "a subscript, bound or shared term may change while the loop runs",
            ScalarReason::Bounds => "an inner range depends on an outer counter, or has side effects",
            ScalarReason::Depth => "the nest has too many loops or elements for one instruction",
            ScalarReason::Endless => "it is endless, and does not repeat the same element",
            ScalarReason::SameSource => "it uses one socket, FIFO, walk or stream twice",
            ScalarReason::FabricInputs => {
                "it receives from two sockets, and an instruction has one fabric input"
            }
            ScalarReason::EarlyEnd => "`until` may end it before an operand that cannot be shown to be safe",
            ScalarReason::HalfMessage => "it sends 16-bit values on a message-passing color",
        })
    }
}

/// Where the results of a nest go.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Place(&'a Place),
    Endpoint(Endpoint),
    /// A sum's accumulator.
    Slot(Slot),
    Nowhere,
}

/// The one statement in a nest.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub target: Target<'a>,
    /// The operator of `op=`.
    pub update: Option<BinaryOp>,
    pub value: &'a Expr,
    pub span: &'a Span,
}

impl<'a> Body<'a> {
    fn of(stmt: &'a Stmt) -> Option<Body<'a>> {
        let (target, update, value) = match &stmt.kind {
            StmtKind::Assign(place, value) => (Target::Place(place), None, value),
            StmtKind::Update(place, op, value) => (Target::Place(place), Some(*op), value),
            StmtKind::Send(endpoint, value) => (Target::Endpoint(*endpoint), None, value),
            StmtKind::Discard(value) => (Target::Nowhere, None, value),
            _ => return None,
        };
        Some(Body { target, update, value, span: &stmt.span })
    }
}

/// Loops, each directly inside the last, around one statement.
pub struct Nest<'a> {
    pub ranges: Vec<&'a Range>,
    pub until: Option<Until>,
    pub body: Body<'a>,
}

impl<'a> Nest<'a> {
    pub fn of(constants: &Constants, outermost: &'a For) -> Result<Nest<'a>, ScalarReason> {
        let (mut ranges, mut body) = (vec![&outermost.range], flow::sole(constants, &outermost.body));
        while let StmtKind::For(inner) = &body.kind {
            if inner.until.is_some_and(|until| Some(until) != outermost.until) {
                return Err(ScalarReason::EarlyEnd);
            }
            if ranges.len() == Vector::MAX_LOOPS {
                return Err(ScalarReason::Depth);
            }
            ranges.push(&inner.range);
            body = flow::sole(constants, &inner.body);
        }
        Ok(Nest { ranges, until: outermost.until, body: Body::of(body).ok_or(ScalarReason::Statements)? })
    }
}

impl Lowering<'_> {
    /// Emits a nest as one instruction, or emits nothing and says why.
    pub fn vectorise(&mut self, nest: &Nest) -> Lowered<Result<(), ScalarReason>> {
        match self.plan(nest) {
            Ok(plan) => self.scoped(|pass| pass.emit_plan(nest, &plan)).map(Ok),
            Err(obstacle) => Ok(Err(obstacle)),
        }
    }

    /// Emits a statement on a FIFO, a walk or a stream as one instruction, if it is one.
    pub fn one_element_vector(&mut self, stmt: &Stmt) -> Lowered<bool> {
        let Some(body) = Body::of(stmt) else { return Ok(false) };
        let keeps_place = |endpoint: &Endpoint| !matches!(endpoint, Endpoint::Socket(_));
        let reads = |kind: &ExprKind| matches!(kind, ExprKind::Receive(from) if keeps_place(from));
        let writes = matches!(&body.target, Target::Endpoint(endpoint) if keeps_place(endpoint));
        if !writes && !Node::Expr(body.value).exprs().any(reads) {
            return Ok(false);
        }
        Ok(self.vectorise(&Nest { ranges: Vec::new(), until: None, body })?.is_ok())
    }
}
