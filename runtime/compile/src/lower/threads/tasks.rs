//! Task IDs, which name handlers across a whole layout.

use tungsten_ir::kernel::{Handler, Kernel, Name, Scalar, StmtKind, Type};
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic, error_at};

/// The bits of a control wavelet's high half that hold a task ID.
pub const ID_MASK: u8 = 0x3f;

/// The task ID and the arguments of every named handler in a layout.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    tasks: Vec<Task>,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub name: Name,
    pub id: u8,
    pub arguments: Vec<Scalar>,
}

impl Tasks {
    /// The ID of the teardown handler.
    pub const TEARDOWN: u8 = 29;

    /// Numbers the handlers of all the kernels that a layout places.
    pub fn new<'k>(kernels: impl IntoIterator<Item = &'k Kernel>) -> Result<Tasks, Vec<Diagnostic>> {
        // ID 0 is given out last, because a `control` word that names no task also has 0 in that field.
        let mut ids = (1..=ID_MASK).chain([0]).filter(|&id| id != Self::TEARDOWN);
        let mut table = Tasks::default();
        let mut errors = Vec::new();
        for kernel in kernels {
            for handler in named_handlers(kernel) {
                let (name, arguments) = (handler.name.clone(), signature(kernel, handler));
                match table.get(&name.text) {
                    Some(task) if task.arguments == arguments => {}
                    Some(task) => errors.push(task.clash(&name)),
                    None => match ids.next() {
                        Some(id) => table.tasks.push(Task { name, id, arguments }),
                        None => return Err(vec![table.exhausted(&name)]),
                    },
                }
            }
        }
        if errors.is_empty() { Ok(table) } else { Err(errors) }
    }

    fn get(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name.text == name)
    }

    /// The task that a message called `name` starts.
    pub(crate) fn find(&self, kernel: &Kernel, name: &Name) -> Result<&Task, Diagnostic> {
        self.get(&name.text).ok_or_else(|| {
            let text = &name.text;
            let error =
                Diagnostic::error(Code::UnknownHandler, format!("no kernel in the layout handles `{text}`"))
                    .label(&name.span, "a call on the right of a send is a message to a handler");
            // The standard library's functions are in the kernel only once they are called.
            let is_function = kernel.functions.values().any(|function| function.name.text == *text);
            let help =
                format!("to send a function's result, put the call in parentheses: `<- ({text}(...))`");
            let handlers = self.tasks.iter().filter(|_| !is_function).map(|task| task.name.text.as_str());
            error.help(help).suggest(text, handlers)
        })
    }

    /// The kernel's own handlers, each once, with their IDs.
    pub(crate) fn of(&self, kernel: &Kernel) -> Vec<(Name, u8)> {
        let handlers: Vec<&Handler> = named_handlers(kernel).collect();
        let own = |task: &Task| handlers.iter().find(|handler| handler.name.text == task.name.text);
        self.tasks.iter().filter_map(|task| Some((own(task)?.name.clone(), task.id))).collect()
    }

    fn exhausted(&self, name: &Name) -> Diagnostic {
        let holders: Vec<String> =
            self.tasks.iter().map(|task| format!("{} `{}`", task.id, task.name)).collect();
        Diagnostic::error(Code::TaskExhausted, format!("no task ID is left for the handler `{name}`"))
            .label(&name.span, format!("a layout has room for {} names of handlers", self.tasks.len()))
            .note(format!("in use: {}, and {} for teardown", holders.join(", "), Self::TEARDOWN))
            .help("merge handlers, and tell their messages apart by an argument")
    }
}

impl Task {
    fn clash(&self, other: &Name) -> Diagnostic {
        let message = format!("two handlers called `{other}` take different arguments");
        error_at(Code::Type, &other.span, message)
            .label(&self.name.span, "first declared here")
            .note("a name has one task ID and one message format in the whole layout")
    }
}

/// The types of a handler's arguments.
pub(crate) fn signature(kernel: &Kernel, handler: &Handler) -> Vec<Scalar> {
    let types = handler.arguments.iter().map(|&argument| &kernel.vars[argument].ty);
    types.filter_map(|ty| if let Type::Scalar(scalar) = ty { Some(*scalar) } else { None }).collect()
}

fn named_handlers(kernel: &Kernel) -> impl Iterator<Item = &Handler> {
    let dispatches = Node::all(kernel).filter_map(|node| match node.stmt()? {
        StmtKind::Dispatch(dispatch) => Some(&dispatch.handlers),
        _ => None,
    });
    dispatches.flatten().filter(|handler| handler.name.text != Handler::WAVELET)
}
