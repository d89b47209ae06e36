//! The syntax tree: what was written, with no names resolved.

use tungsten_ir::Span;
use tungsten_ir::kernel::{BinaryOp, Name, UnaryOp, Until};

use super::program::UnitId;

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The levels of the tree from here down.
    pub height: usize,
}

pub enum ExprKind {
    Number(Number),
    /// `0:sp`
    TypedNumber(Number, Name),
    String(String),
    /// `const { ... }` in inline text, or the value of a const generic.
    Rust,
    Name(Name),
    Parenthesized(Box<Expr>),
    /// `name[]`
    Transfer(Name),
    Index(Box<Expr>, Box<Expr>),
    /// `array[start..end]`
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    Member(Box<Expr>, Name),
    Call(Box<Call>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `(type) value`, or `type:name[]`.
    Cast(Name, Box<Expr>),
    /// `&value`
    AddressOf(Box<Expr>),
    /// `∑ term`
    Sum(Box<Expr>),
    /// `{a, b}`
    List(Vec<Expr>),
    /// `.name = value`, in a list.
    Setting(Name, Box<Expr>),
}

/// The value of a literal that has no type yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Expr {
    pub fn name(&self) -> Option<&Name> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn unparenthesized(&self) -> &Expr {
        if let ExprKind::Parenthesized(inner) = &self.kind { inner.unparenthesized() } else { self }
    }
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The attributes and pragmas before it.
    pub hints: Vec<Hint>,
}

pub enum StmtKind {
    Empty,
    /// Text whose syntax error has been reported.
    Broken,
    Import(Name),
    Declaration(Box<Declaration>),
    Function(Box<Function>),
    /// `let i in [a, b), j in [c, d);`
    Ranges(Vec<(Name, Bounds)>),
    Walk(Box<Walk>),
    Assign(Assignment),
    Expr(Box<Expr>),
    Block(Vec<Stmt>),
    Parallel(Vec<Stmt>),
    If(Box<Expr>, Box<Stmt>, Option<Box<Stmt>>),
    While(Option<Box<Expr>>, Box<Stmt>),
    For(Box<For>),
    /// The span covers the two keywords.
    Until(Until, Span, Box<Stmt>),
    Dispatch(Box<Dispatch>),
    Break,
    Continue,
    Return(Option<Box<Expr>>),
    Flip(Name),
    Signal(Name),
    Wait(Name),
    Reset(Name),
}

/// `[[dot.state(on)]]`, `[[iq=2]]` or `#pragma uthread enable off`.
pub struct Hint {
    /// Its words, joined by dots.
    pub name: Name,
    pub value: Option<Expr>,
}

pub struct Declaration {
    /// Sockets, streams, locks and filters need none.
    pub ty: Option<Type>,
    pub class: Class,
    pub declarators: Vec<Declarator>,
}

/// What a declaration declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Variable,
    Const,
    Param,
    Typedef,
    Socket,
    Fifo,
    Stream,
    Lock,
    Filter,
}

pub enum Type {
    Named(Name),
    Record(Record),
}

pub struct Record {
    pub is_union: bool,
    pub tag: Option<Name>,
    /// None where a tag refers to a definition elsewhere.
    pub members: Option<Vec<Declaration>>,
    pub span: Span,
}

pub struct Declarator {
    pub name: Name,
    pub dimensions: Vec<Dimension>,
    pub placement: Option<Placement>,
    pub hints: Vec<Hint>,
    pub init: Option<Expr>,
}

impl Declarator {
    /// A name, with nothing after it.
    pub fn new(name: Name) -> Self {
        Self { name, dimensions: Vec::new(), placement: None, hints: Vec::new(), init: None }
    }

    /// Whether it has no more than a name and dimensions.
    pub fn is_plain(&self) -> bool {
        self.init.is_none() && self.placement.is_none() && self.hints.is_empty()
    }
}

pub struct Dimension {
    pub name: Option<Name>,
    pub len: Option<Expr>,
    pub span: Span,
}

pub enum Placement {
    Address(Expr),
    Bank(Expr),
}

pub struct Function {
    pub name: Name,
    pub inline: bool,
    /// The `T` of `function f<T>(...)`.
    pub type_parameter: Option<Name>,
    /// Each has one declarator.
    pub formals: Vec<Declaration>,
    pub returns: Option<Type>,
    pub body: Vec<Stmt>,
}

pub struct Bounds {
    pub start: Expr,
    pub end: Option<Expr>,
}

/// `∀i`, or `i in [a, b)`.
pub struct Quantifier {
    pub index: Name,
    pub bounds: Option<Bounds>,
}

pub struct For {
    pub quantifier: Quantifier,
    pub parallel: bool,
    pub body: Stmt,
}

pub struct Walk {
    pub name: Name,
    pub quantifiers: Vec<Quantifier>,
    pub element: Expr,
}

pub struct Dispatch {
    pub socket: Name,
    pub forever: bool,
    pub filter: Option<With>,
    pub handlers: Vec<Handler>,
}

pub struct Handler {
    pub name: Name,
    pub formals: Vec<Declaration>,
    pub filter: Option<With>,
    pub body: Vec<Stmt>,
}

/// `with filter(argument)`
pub struct With {
    pub filter: Name,
    pub argument: Option<Name>,
}

/// A top-level statement.
pub struct Item {
    pub stmt: Stmt,
    /// The text that it is in.
    pub unit: UnitId,
    /// How deeply it nests.
    pub height: usize,
    /// A function of the standard library is left out unless it is called.
    pub on_demand: bool,
}

pub struct Assignment {
    pub target: Box<Expr>,
    /// That of `+=` and its like.
    pub op: Option<BinaryOp>,
    pub value: Box<Expr>,
}

pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub span: Span,
}
