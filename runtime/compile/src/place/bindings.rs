//! The checks that need no values for the layout's parameters.

use tungsten_ir::diagnostic::closest;
use tungsten_ir::fabric::Route;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Binding, Bound, ColorOp, Layout, Name, Node, NumberOp, RegionOp};
use tungsten_ir::{Code, Diagnostic, error_at};

use super::{Errors, Fallible};

/// Checks what holds for any parameters: that each `code` fits its kernel, and each rule a switch.
pub fn check_bindings(layout: &Layout, kernels: &[&Kernel]) -> Vec<Diagnostic> {
    let mut errors = Errors::default();
    for (name, bindings) in layout.codes() {
        match find_kernel(name, kernels) {
            Ok(kernel) => check_code(layout, name, kernel, bindings, &mut errors),
            Err(error) => errors.report(error),
        }
    }
    layout.regions.values().filter_map(check_region).for_each(|error| errors.report(error));
    errors.0
}

pub(super) fn find_kernel<'a>(name: &Name, kernels: &[&'a Kernel]) -> Fallible<&'a Kernel> {
    kernels.iter().copied().find(|kernel| kernel.name.text == name.text).ok_or_else(|| {
        error_at(Code::UnknownName, &name.span, format!("no kernel is called `{name}`"))
            .suggest(&name.text, kernels.iter().map(|kernel| kernel.name.text.as_str()))
    })
}

fn check_code(layout: &Layout, placed: &Name, kernel: &Kernel, bindings: &[Binding], errors: &mut Errors) {
    let params = || kernel.params.values().map(|param| &param.name);
    let sockets = || kernel.sockets.values().filter(|socket| !socket.is_argument).map(|socket| &socket.name);
    let is_unbound = |name: &&Name| bindings.iter().all(|binding| binding.name.text != name.text);
    let mut misspelled = Vec::new();
    for (index, Binding { name, value }) in bindings.iter().enumerate() {
        let text = &name.text;
        let (param, socket) =
            (params().find(|own| own.text == *text), sockets().find(|own| own.text == *text));
        let earlier = bindings[..index].iter().find(|earlier| earlier.name.text == *text);
        let refuse = |code, message| error_at(code, &name.span, message);
        errors.report(match (value, param, socket, earlier) {
            (.., Some(earlier)) => refuse(Code::UnknownBinding, format!("`{text}` is bound twice"))
                .label(&earlier.name.span, "first here"),
            (Bound::Number(_), Some(_), ..) | (Bound::Color(_), _, Some(_), _) => continue,
            (Bound::Color(_), Some(param), ..) => {
                let message = format!("the parameter `{text}` needs a number, and is bound to a color");
                refuse(Code::Type, message).label(&param.span, "declared here")
            }
            (Bound::Number(number), _, Some(socket), _) => {
                socket_error(layout, name, &layout.numbers[*number]).label(&socket.span, "declared here")
            }
            (_, None, None, _) => {
                let near =
                    closest(text, params().chain(sockets()).filter(is_unbound).map(|own| own.text.as_str()));
                misspelled.extend(near);
                let message = format!("`{placed}` has no parameter or socket called `{text}`");
                let help = format!("parameters: {}; sockets: {}", listed(params()), listed(sockets()));
                refuse(Code::UnknownBinding, message).help(help).suggest(text, near)
            }
        });
    }
    let required = kernel.params.values().filter(|param| param.default.is_none()).map(|param| &param.name);
    for name in required.filter(is_unbound).filter(|name| !misspelled.contains(&name.text.as_str())) {
        errors.report(unbound(placed, name));
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    let quoted = Vec::from_iter(names.map(|name| format!("`{name}`")));
    if quoted.is_empty() { "none".to_owned() } else { quoted.join(", ") }
}

/// The standard library's parameters are bound by its own `define`s, so they all get one message.
fn unbound(kernel: &Name, param: &Name) -> Diagnostic {
    if param.span.in_library() {
        let message = format!("`{kernel}` imports the standard library, and its region is not a group");
        return error_at(Code::Unbound, &kernel.span, message).help(
            "after `code`, apply `collectives(region)` from \"std/collectives.paint\", \
             or for `std.messages`, `messages(region)` from \"std/messages.paint\"; \
             for `std.mailbox`, `mailboxes(region)` from \"std/mailbox.paint\"",
        );
    }
    let message = format!("the parameter `{param}` of `{kernel}` has no value");
    error_at(Code::Unbound, &kernel.span, message)
        .label(&param.span, "declared here")
        .help(format!("bind it, as in `[{param}:4]`, or give it a default"))
}

/// In a file, a misspelled color is a free name, and so a number.
fn socket_error(layout: &Layout, socket: &Name, number: &Node<NumberOp>) -> Diagnostic {
    match number.op {
        NumberOp::Param(param) if layout.params[param].ty.is_none() => {
            let name = &layout.params[param].name.text;
            let colors = layout.colors.values().filter_map(|color| match &color.op {
                ColorOp::New { name, .. } => name.as_deref(),
                ColorOp::Select(_) => None,
            });
            let error = Diagnostic::error(Code::UnknownName, format!("no color is called `{name}`"));
            error.at(number, "").help(format!("define it: `let {name} = color()`")).suggest(name, colors)
        }
        _ => {
            let message = format!("the socket `{socket}` needs a color, and is bound to a number");
            error_at(Code::Type, &socket.span, message).help("`color(n)` is the color with the number `n`")
        }
    }
}

fn check_region(node: &Node<RegionOp>) -> Option<Diagnostic> {
    match &node.op {
        RegionOp::Paint { rule, .. } => {
            let (count, limit) = (rule.route.positions.len(), Route::MAX_POSITIONS);
            if count > limit {
                let message = format!("this route has {count} positions, and a switch holds {limit}");
                let help =
                    "return to earlier positions with `ring` or a reset, or move some to a second color";
                let error = node.error(Code::SwitchOverflow, message);
                return Some(error.note("on the hardware, a fifth position overwrites the first").help(help));
            }
            let message = "this route starts in a position that it does not have";
            (usize::from(rule.route.start) >= count).then(|| node.error(Code::SwitchOverflow, message))
        }
        RegionOp::Rect { dimensions, .. } if dimensions.len() == 1 => {
            let Name { text, span } = &dimensions[0];
            let message = "only one of this rectangle's two dimensions is named";
            let warning = Diagnostic::warning(Code::DimensionName, message)
                .label(span, format!("names are positional, so `{text}` is the x dimension"));
            Some(warning.help("name both, as in `rect(x y width height 'x 'y)`, or neither"))
        }
        _ => None,
    }
}
