//! The builder calls that declare what a kernel's tables hold, in the tables' order.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use tungsten_ir::Id;
use tungsten_ir::kernel::{
    Const, ConstId, Direction, Field, FifoId, FilterId, FilterKind, Formal, FunctionId, IndexId, Kernel,
    LockId, ParamId, Placement, RecordId, Scalar, SocketId, Storage, StreamId, Type, VarId, WalkId,
};

use super::{call, member, option, variant};

/// Writes the calls on a `KernelBuilder` named `k`.
pub struct Emitter<'a> {
    pub kernel: &'a Kernel,
    pub out: TokenStream,
    /// The function whose body is being written.
    pub function: Option<FunctionId>,
    pub statements: usize,
}

/// Something that the emitted code keeps in a variable.
pub trait Handle: Id {
    fn ident(self, kernel: &Kernel) -> Ident;
}

macro_rules! handles {
    ($($id:ty: $table:ident $letter:literal,)*) => {$(
        impl Handle for $id {
            fn ident(self, kernel: &Kernel) -> Ident {
                local(&kernel.$table[self].name.text, $letter, self.index())
            }
        }
    )*};
}

handles! {
    ParamId: params "p",
    ConstId: consts "c",
    VarId: vars "v",
    IndexId: indices "i",
    SocketId: sockets "s",
    FifoId: fifos "q",
    FilterId: filters "g",
    LockId: locks "l",
    WalkId: walks "w",
    StreamId: streams "e",
    FunctionId: functions "f",
}

impl Handle for RecordId {
    fn ident(self, kernel: &Kernel) -> Ident {
        local(kernel.records[self].name.as_ref().map_or("", |name| &name.text), "r", self.index())
    }
}

fn local(name: &str, letter: &str, index: usize) -> Ident {
    let name: String = name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
    format_ident!("{letter}{index}_{name}")
}

pub fn field(record: RecordId, index: usize) -> Ident {
    format_ident!("r{}_field{index}", record.index())
}

pub fn scalar(ty: Scalar) -> TokenStream {
    match ty {
        Scalar::Bits(bits) => {
            let bits = Literal::u8_unsuffixed(bits);
            quote!(Bits::<#bits>)
        }
        named => variant(named).into_token_stream(),
    }
}

/// The statements that build `kernel` in `k`.
pub fn kernel(kernel: &Kernel) -> TokenStream {
    let name = &kernel.name.text;
    let out = quote!(let k = KernelBuilder::new(#name););
    let mut emitter = Emitter { kernel, out, function: None, statements: 0 };
    emitter.constants();
    emitter.records();
    emitter.variables();
    emitter.sockets();
    emitter.filters();
    emitter.functions();
    emitter.endpoints();
    emitter.variable_details();
    emitter.bodies();
    emitter.out
}

impl Emitter<'_> {
    pub fn handle(&self, id: impl Handle) -> Ident {
        id.ident(self.kernel)
    }

    fn declare(&mut self, id: impl Handle, call: TokenStream) {
        let handle = self.handle(id);
        self.out.extend(quote!(let #handle = k.#call;));
    }

    /// `k.method(handle, arguments);`
    fn amend(&mut self, method: &str, id: impl Handle, arguments: TokenStream) {
        let (method, handle) = (format_ident!("{method}"), self.handle(id));
        self.out.extend(quote!(k.#method(#handle, #arguments);));
    }

    fn ty(&self, ty: &Type) -> TokenStream {
        match ty {
            Type::Scalar(ty) => scalar(*ty),
            Type::Record(record) => self.handle(*record).into_token_stream(),
            Type::Array(array) => {
                let (element, dimension) = (self.ty(&array.element), array.dimension.iter());
                let len = array.len.as_ref().map(|len| self.expr(len));
                let array = len.map_or(quote!(slice()), |len| quote!(array(#len)));
                quote!(#element.#array #(.named(#dimension))*)
            }
        }
    }

    fn constants(&mut self) {
        for (id, param) in self.kernel.params.iter() {
            self.declare(id, call!(param(param.name.text, scalar(param.ty))));
        }
        for (id, Const { name, value }) in self.kernel.consts.iter() {
            self.declare(id, call!(constant(name.text, scalar(value.ty), self.expr(value))));
        }
        for (id, param) in self.kernel.params.iter() {
            if let Some(default) = &param.default {
                self.amend("default", id, self.expr(default));
            }
        }
    }

    fn records(&mut self) {
        for (id, record) in self.kernel.records.iter() {
            let name = option(record.name.as_ref().map(|name| &name.text));
            self.declare(id, if record.is_union { quote!(union(#name)) } else { quote!(structure(#name)) });
        }
        for (id, record) in self.kernel.records.iter() {
            for (index, Field { name, ty }) in record.fields.iter().enumerate() {
                let (field, record, ty) = (field(id, index), self.handle(id), self.ty(ty));
                let name = option(name.as_ref().map(|name| &name.text));
                self.out.extend(quote!(let #field = k.field(#record, #name, #ty);));
            }
        }
    }

    fn variables(&mut self) {
        for (id, var) in self.kernel.vars.iter() {
            let (name, ty) = (&var.name.text, self.ty(&var.ty));
            let method = match var.storage {
                Storage::Global => quote!(global),
                Storage::Local => quote!(local),
                Storage::Argument => quote!(argument),
            };
            self.declare(id, quote!(#method(#name, #ty)));
        }
        for (id, index) in self.kernel.indices.iter() {
            self.declare(id, call!(index(index.name.text)));
        }
    }

    fn variable_details(&mut self) {
        for (id, var) in self.kernel.vars.iter() {
            match &var.placement {
                Placement::Free => {}
                Placement::Address(address) => self.amend("address", id, self.expr(address)),
                Placement::Bank(bank) => self.amend("bank", id, self.expr(bank)),
                Placement::Alias(other) => self.amend("alias", id, self.handle(*other).into_token_stream()),
            }
            if let Some(init) = &var.init {
                self.amend("initialise", id, self.init(init));
            }
            if var.read_only {
                self.amend("read_only", id, quote!());
            }
        }
    }

    fn sockets(&mut self) {
        for (id, socket) in self.kernel.sockets.iter() {
            let name = &socket.name.text;
            let method = if socket.is_argument { quote!(socket_argument) } else { quote!(socket) };
            self.declare(id, quote!(#method(#name)));
            if let Some(ty) = socket.ty {
                self.amend("carries", id, scalar(ty));
            }
            if let Some(direction) = socket.direction {
                self.amend("direction", id, member(quote!(Direction), direction));
            }
            for direction in [Direction::In, Direction::Out] {
                if let Some(queue) = socket.queue(direction) {
                    let (direction, queue) = (variant(direction), self.expr(queue));
                    self.amend("queue", id, quote!(Direction::#direction, #queue));
                }
            }
        }
    }

    fn filters(&mut self) {
        for (id, filter) in self.kernel.filters.iter() {
            let name = &filter.name.text;
            let call = match &filter.kind {
                FilterKind::Range { min, max } => call!(range_filter(name, self.expr(min), self.expr(max))),
                FilterKind::Counter { limit, max_pass, state } => {
                    let item = |value: &Option<_>| option(value.as_ref().map(|value| self.item(value)));
                    call!(counter_filter(name, self.expr(limit), item(max_pass), item(state)))
                }
            };
            self.declare(id, call);
            if let Some(socket) = filter.socket.map(|socket| self.handle(socket)) {
                self.amend("gate", id, quote!(#socket));
            }
        }
    }

    fn functions(&mut self) {
        for (id, function) in self.kernel.functions.iter() {
            let formals: Vec<_> = function.formals.iter().map(|formal| self.formal(*formal)).collect();
            let (name, returns) = (&function.name.text, function.returns.map_or(quote!(()), scalar));
            self.declare(id, quote!(function(#name, [#(#formals.formal()),*], #returns)));
            if function.inline {
                self.amend("inline", id, quote!());
            }
        }
    }

    pub fn formal(&self, formal: Formal) -> Ident {
        match formal {
            Formal::Var(var) => self.handle(var),
            Formal::Socket(socket) => self.handle(socket),
        }
    }

    fn endpoints(&mut self) {
        for (id, fifo) in self.kernel.fifos.iter() {
            self.declare(id, call!(fifo(fifo.name.text, scalar(fifo.ty), self.handle(fifo.memory))));
        }
        for (id, lock) in self.kernel.locks.iter() {
            self.declare(id, call!(lock(lock.name.text)));
        }
        for (id, stream) in self.kernel.streams.iter() {
            self.declare(id, call!(stream(stream.name.text)));
        }
        for (id, walk) in self.kernel.walks.iter() {
            self.declare(
                id,
                call!(walk(walk.name.text, self.ranges(&walk.ranges), self.place(&walk.element))),
            );
        }
    }

    fn bodies(&mut self) {
        for (id, function) in self.kernel.functions.iter() {
            self.function = Some(id);
            self.scoped(|emitter| {
                let body = emitter.block(&function.body);
                emitter.amend("define", id, body);
            });
        }
        self.function = None;
        let body = self.kernel.body.iter().map(|statement| (quote!(run), statement));
        for (method, statement) in
            body.chain(self.kernel.teardown.iter().map(|handler| (quote!(on_teardown), handler)))
        {
            self.scoped(|emitter| {
                let statement = emitter.statement(statement);
                emitter.out.extend(quote!(k.#method(#statement);));
            });
        }
    }

    /// Puts what `write` writes in braces if it needs variables, which keeps rustc's work linear.
    fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.out);
        self.statements = 0;
        write(self);
        let inner = std::mem::replace(&mut self.out, outer);
        self.out.extend(if self.statements == 0 { inner } else { quote!({ #inner }) });
    }
}
