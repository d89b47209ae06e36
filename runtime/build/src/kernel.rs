//! A kernel's declarations.

use std::cell::{RefCell, RefMut};

use tungsten_ir::kernel::{self as ir, Direction, FilterKind, Kernel, Placement};

use super::{
    Aggregate, AnyInteger, Const, Field, Fifo, Filter, Index, Init, Item, Lock, Operand, Param, Primitive,
    Range, Record, Socket, Stmt, Storage, Stream, Type, Var, Walk, name, optional_name,
};

/// Builds a [`Kernel`]. Its methods declare things, and return handles that are valid in this kernel only.
#[derive(Debug)]
pub struct KernelBuilder(RefCell<Kernel>);

impl KernelBuilder {
    /// Starts the kernel called `text`.
    #[track_caller]
    pub fn new(text: &str) -> Self {
        Self(RefCell::new(Kernel::new(name(text))))
    }

    pub(super) fn ir(&self) -> RefMut<'_, Kernel> {
        self.0.borrow_mut()
    }

    /// Appends `statement` to what the main thread runs.
    pub fn run(&self, statement: Stmt) {
        self.ir().body.push(statement.0);
    }

    /// Sets the teardown handler.
    pub fn on_teardown(&self, handler: Stmt) {
        self.ir().teardown = Some(handler.0);
    }

    /// The kernel.
    pub fn finish(self) -> Kernel {
        self.0.into_inner()
    }

    /// `type param name;`
    #[track_caller]
    pub fn param<T: Primitive>(&self, text: &str, _: T) -> Param<T> {
        Param::new(self.ir().params.push(ir::Param { name: name(text), ty: T::SCALAR, default: None }))
    }

    /// Gives a parameter the constant `value` where the layout binds nothing.
    #[track_caller]
    pub fn default<T: Primitive>(&self, param: Param<T>, value: impl Operand<T>) {
        self.ir().params[param.0].default = Some(value.operand().0);
    }

    /// `type const name = value;`
    #[track_caller]
    pub fn constant<T: Primitive>(&self, text: &str, _: T, value: impl Operand<T>) -> Const<T> {
        Const::new(self.ir().consts.push(ir::Const { name: name(text), value: value.operand().0 }))
    }

    /// A struct, with or without a name. [`field`](Self::field) adds its members.
    #[track_caller]
    pub fn structure<'a>(&self, text: impl Into<Option<&'a str>>) -> Record {
        self.record(text.into(), false)
    }

    /// A union, with or without a name. [`field`](Self::field) adds its members.
    #[track_caller]
    pub fn union<'a>(&self, text: impl Into<Option<&'a str>>) -> Record {
        self.record(text.into(), true)
    }

    #[track_caller]
    fn record(&self, text: Option<&str>, is_union: bool) -> Record {
        Record(self.ir().records.push(ir::Record { name: optional_name(text), is_union, fields: Vec::new() }))
    }

    /// Adds a member to `record`. A record without a name lends its own members to `record`.
    #[track_caller]
    pub fn field<'a, T: Type>(&self, record: Record, text: impl Into<Option<&'a str>>, ty: T) -> Field<T> {
        let fields = &mut self.ir().records[record.0].fields;
        fields.push(ir::Field { name: optional_name(text.into()), ty: ty.into_ir() });
        Field::new(fields.len() - 1)
    }

    /// A variable that lasts for the whole run, and that the host reads and writes.
    #[track_caller]
    pub fn global<T: Type>(&self, text: &str, ty: T) -> Var<T> {
        self.var(text, ty, ir::Storage::Global)
    }

    /// A variable that lasts from its [`declare`](Var::declare) to the end of that block.
    #[track_caller]
    pub fn local<T: Type>(&self, text: &str, ty: T) -> Var<T> {
        self.var(text, ty, ir::Storage::Local)
    }

    /// An argument of a function or a handler.
    #[track_caller]
    pub fn argument<T: Type>(&self, text: &str, ty: T) -> Var<T> {
        self.var(text, ty, ir::Storage::Argument)
    }

    #[track_caller]
    fn var<T: Type>(&self, text: &str, ty: T, storage: ir::Storage) -> Var<T> {
        let var = ir::Var::new(name(text), ty.into_ir(), storage);
        Var::new(self.ir().vars.push(var))
    }

    /// Gives a global a constant value at load.
    pub fn initialise<T>(&self, var: Var<T>, init: Init) {
        self.ir().vars[var.0].init = Some(init.0);
    }

    /// Marks a variable `const`.
    pub fn read_only<T>(&self, var: Var<T>) {
        self.ir().vars[var.0].read_only = true;
    }

    /// `address(constant)`
    #[track_caller]
    pub fn address<T>(&self, var: Var<T>, address: impl AnyInteger) {
        self.ir().vars[var.0].placement = Placement::Address(address.into_ir());
    }

    /// `address(&other)`
    pub fn alias<T, Other>(&self, var: Var<T>, other: Var<Other>) {
        self.ir().vars[var.0].placement = Placement::Alias(other.0);
    }

    /// `bank(constant)`
    #[track_caller]
    pub fn bank<T>(&self, var: Var<T>, bank: impl AnyInteger) {
        self.ir().vars[var.0].placement = Placement::Bank(bank.into_ir());
    }

    /// The counter of one loop.
    #[track_caller]
    pub fn index(&self, text: &str) -> Index {
        Index::new(self.ir().indices.push(ir::LoopIndex { name: name(text) }))
    }

    /// `forall name in [start..end] body`, with a counter of its own.
    #[track_caller]
    pub fn forall(
        &self,
        text: &str,
        start: impl AnyInteger,
        end: impl AnyInteger,
        body: impl FnOnce(Index) -> Stmt,
    ) -> Stmt {
        let index = self.index(text);
        index.range(start, end).each(body(index))
    }

    /// `socket name;`
    #[track_caller]
    pub fn socket(&self, text: &str) -> Socket {
        self.add_socket(text, false)
    }

    /// A function's argument that stands for the caller's socket.
    #[track_caller]
    pub fn socket_argument(&self, text: &str) -> Socket {
        self.add_socket(text, true)
    }

    #[track_caller]
    fn add_socket(&self, text: &str, is_argument: bool) -> Socket {
        let (name, input_queue, output_queue) = (name(text), None, None);
        let socket = ir::Socket { name, ty: None, direction: None, input_queue, output_queue, is_argument };
        Socket::new(self.ir().sockets.push(socket))
    }

    /// Declares the type that a socket carries.
    pub fn carries<T: Primitive>(&self, socket: Socket, _: T) {
        self.ir().sockets[socket.0].ty = Some(T::SCALAR);
    }

    /// `[[dir=...]]`
    pub fn direction(&self, socket: Socket, direction: Direction) {
        self.ir().sockets[socket.0].direction = Some(direction);
    }

    /// Chooses a socket's input or output queue.
    #[track_caller]
    pub fn queue(&self, socket: Socket, direction: Direction, queue: impl AnyInteger) {
        let socket = &mut self.ir().sockets[socket.0];
        match direction {
            Direction::In => socket.input_queue = Some(queue.into_ir()),
            Direction::Out => socket.output_queue = Some(queue.into_ir()),
        }
    }

    /// `type fifo name = {.mem=memory};`
    #[track_caller]
    pub fn fifo<T: Primitive>(&self, text: &str, _: T, memory: Var<impl Aggregate>) -> Fifo<T> {
        Fifo::new(self.ir().fifos.push(ir::Fifo { name: name(text), ty: T::SCALAR, memory: memory.0 }))
    }

    /// A filter that passes the wavelets whose index is in `min..max`.
    #[track_caller]
    pub fn range_filter(&self, text: &str, min: impl AnyInteger, max: impl AnyInteger) -> Filter {
        self.filter(text, FilterKind::Range { min: min.into_ir(), max: max.into_ir() })
    }

    /// A filter that passes `max_pass + 1` of every `limit + 1` wavelets, starting in `state`.
    #[track_caller]
    pub fn counter_filter(
        &self,
        text: &str,
        limit: impl AnyInteger,
        max_pass: Option<Item>,
        state: Option<Item>,
    ) -> Filter {
        let (max_pass, state) = (max_pass.map(|item| item.0), state.map(|item| item.0));
        self.filter(text, FilterKind::Counter { limit: limit.into_ir(), max_pass, state })
    }

    #[track_caller]
    fn filter(&self, text: &str, kind: FilterKind) -> Filter {
        Filter::new(self.ir().filters.push(ir::Filter { name: name(text), kind, socket: None }))
    }

    /// Puts a filter on a socket. A handler's filter must be on the socket of its dispatch.
    pub fn gate(&self, filter: Filter, socket: Socket) {
        self.ir().filters[filter.0].socket = Some(socket.0);
    }

    /// `lock name;`
    #[track_caller]
    pub fn lock(&self, text: &str) -> Lock {
        Lock::new(self.ir().locks.push(ir::Lock { name: name(text) }))
    }

    /// `iterator name = ranges element;`
    #[track_caller]
    pub fn walk<T: Primitive>(
        &self,
        text: &str,
        ranges: impl IntoIterator<Item = Range>,
        element: impl Storage<Holds = T>,
    ) -> Walk<T> {
        let ranges = ranges.into_iter().map(|range| range.0).collect();
        Walk::new(self.ir().walks.push(ir::Walk { name: name(text), ranges, element: element.place().0 }))
    }

    /// `stream name;`
    #[track_caller]
    pub fn stream(&self, text: &str) -> Stream {
        Stream::new(self.ir().streams.push(ir::Stream { name: name(text) }))
    }
}
