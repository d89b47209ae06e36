//! A kernel with its bindings.

use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::{Bound, Number};

use super::{Color, IntoNumber, LayoutBuilder, name};

/// What [`LayoutBuilder::code`] puts on a region: a kernel, and values for its sockets and parameters.
///
/// Every kernel of `tungsten!` also has a `Bindings` struct that converts into this, whose fields rustc
/// checks.
#[derive(Debug)]
#[must_use]
pub struct Code<'a> {
    pub(super) name: Name,
    pub(super) kernel: Option<&'a Kernel>,
    pub(super) bindings: Vec<(Name, Binding)>,
}

impl<'a> Code<'a> {
    /// `kernel`, with nothing bound yet.
    #[track_caller]
    pub fn new(kernel: &'a Kernel) -> Self {
        Self { kernel: Some(kernel), ..Self::by_name(&kernel.name.text) }
    }

    /// The kernel that the layout knows as `text` from another [`Code`].
    #[track_caller]
    pub fn by_name(text: &str) -> Self {
        Self { name: name(text), kernel: None, bindings: Vec::new() }
    }

    /// Gives the kernel another name in this layout.
    pub fn renamed(mut self, text: &str) -> Self {
        text.clone_into(&mut self.name.text);
        self
    }

    /// Binds a socket to a color, or a parameter to a number. `None` binds nothing.
    #[track_caller]
    pub fn bind(mut self, text: &str, value: impl Bindable) -> Self {
        let name = name(text);
        self.bindings.extend(value.binding().map(|value| (name, value)));
        self
    }
}

/// The value of a binding. A Rust number joins the layout only when its [`Code`] does.
#[derive(Clone, Copy, Debug)]
pub struct Binding(Pending);

#[derive(Clone, Copy, Debug)]
enum Pending {
    Bound(Bound),
    Literal(Number),
}

impl Binding {
    #[track_caller]
    pub(super) fn resolve(self, layout: &LayoutBuilder) -> Bound {
        match self.0 {
            Pending::Bound(bound) => bound,
            Pending::Literal(value) => Bound::Number(value.into_number(layout).0),
        }
    }
}

/// What [`Code::bind`] takes: a color, a number of the layout, a Rust number, or an `Option` of one.
pub trait Bindable {
    /// The value, if there is one.
    fn binding(self) -> Option<Binding>;
}

macro_rules! bindable {
    ($($value:ident: $ty:ty => $pending:expr;)*) => {$(
        impl Bindable for $ty {
            fn binding(self) -> Option<Binding> {
                let $value = self;
                Some(Binding($pending))
            }
        }
    )*};
}

bindable! {
    color: Color => Pending::Bound(Bound::Color(color.0));
    number: super::Number => Pending::Bound(Bound::Number(number.0));
    value: i32 => Pending::Literal(value.into());
    value: i64 => Pending::Literal(value.into());
    value: usize => Pending::Literal(value.into());
    value: f64 => Pending::Literal(value.into());
}

impl<T: Bindable> Bindable for Option<T> {
    fn binding(self) -> Option<Binding> {
        self?.binding()
    }
}
