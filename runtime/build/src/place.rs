//! Variables and their parts.

use std::marker::PhantomData;

use tungsten_ir::kernel::{self as ir, BinaryOp, ExprKind, Step, StmtKind};

use super::{
    Aggregate, AnyInteger, AnyValue, Array, Expr, Field, Init, Operand, Primitive, Range, Record, Stmt, Sum,
    Value, Var, Xp, here,
};

/// A part of a variable, of the Tungsten type `T`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Place<T>(pub(super) ir::Place, PhantomData<T>);

impl<T> Place<T> {
    fn step<Part>(mut self, step: Step) -> Place<Part> {
        self.0.path.push(step);
        Place(self.0, PhantomData)
    }
}

/// Somewhere to keep a value: a [`Var`] or a [`Place`].
pub trait Storage: Sized {
    /// The Tungsten type of what it holds.
    type Holds;

    /// The same thing as a [`Place`].
    #[track_caller]
    fn place(self) -> Place<Self::Holds>;

    /// `self.base`: its word address.
    #[track_caller]
    fn base(self) -> Expr<Xp> {
        Expr::new(ExprKind::Base(self.place().0))
    }
}

impl<T> Storage for Place<T> {
    type Holds = T;

    fn place(self) -> Self {
        self
    }
}

impl<T> Storage for Var<T> {
    type Holds = T;

    fn place(self) -> Place<T> {
        Place(ir::Place::whole(self.0, &here()), PhantomData)
    }
}

macro_rules! accessors {
    ($($storage:ident)*) => {$(
        impl<T> $storage<Array<T>> {
            /// `self[index]`
            #[track_caller]
            pub fn at(self, index: impl AnyInteger) -> Place<T> {
                self.place().step(Step::Index(index.into_ir()))
            }
        }

        impl $storage<Record> {
            /// `self.field`
            #[track_caller]
            pub fn field<T>(self, field: Field<T>) -> Place<T> {
                self.place().step(Step::Field(field.0))
            }
        }

        impl<T: Aggregate> $storage<T> {
            /// `self = other`, for a whole array or record.
            #[track_caller]
            pub fn copy_from(self, other: impl Storage<Holds = T>) -> Stmt {
                Stmt::new(StmtKind::Copy(self.place().0, other.place().0))
            }
        }

        impl<T: Primitive> $storage<T> {
            /// `self = value`
            #[track_caller]
            pub fn set(self, value: impl Operand<T>) -> Stmt {
                Stmt::new(StmtKind::Assign(self.place().0, value.operand().0))
            }

            /// `self <+- value`. Adding a product of floats rounds once.
            #[track_caller]
            pub fn accumulate(self, value: impl Operand<T>) -> Stmt {
                self.update(BinaryOp::Add, value.operand())
            }

            /// `self op= value`, computed in the value's type and converted back.
            #[track_caller]
            pub fn update(self, op: BinaryOp, value: impl AnyValue) -> Stmt {
                Stmt::new(StmtKind::Update(self.place().0, op, value.into_ir()))
            }

            /// `self = sumof term`, over `ranges`.
            #[track_caller]
            pub fn sum(self, ranges: impl IntoIterator<Item = Range>, term: impl Operand<T>) -> Sum {
                Sum::new(ranges, self.place().0, term.operand().0)
            }
        }

        impl<T: Primitive> Value for $storage<T> {
            type Type = T;

            fn expr(self) -> Expr<T> {
                Expr::new(ExprKind::Load(self.place().0))
            }
        }
    )*};
}

accessors!(Var Place);

impl<T> Var<T> {
    /// Starts a local's life, which lasts to the end of the block.
    #[track_caller]
    pub fn declare(self) -> Stmt {
        Stmt::new(StmtKind::Declare(self.0, None))
    }

    /// Starts a local's life with a value, or gives a global one that is known only at run time.
    #[track_caller]
    pub fn declare_as(self, init: Init) -> Stmt {
        Stmt::new(StmtKind::Declare(self.0, Some(init.0)))
    }

    /// `self.base = address`, which moves the variable.
    #[track_caller]
    pub fn set_base(self, address: impl Operand<Xp>) -> Stmt {
        Stmt::new(StmtKind::SetBase(self.0, address.operand().0))
    }
}
