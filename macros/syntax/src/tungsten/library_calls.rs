//! Refuses calls of the standard library that would share one of its sockets at the same time.
//!
//! Two collectives in the arms of one `parallel` block would interleave their wavelets, and both would end
//! with wrong values.

use std::collections::HashMap;

use tungsten_ir::effects::Effect;
use tungsten_ir::kernel::{Argument, Direction, Endpoint, FunctionId, Kernel, SocketId, Stmt, StmtKind};
use tungsten_ir::visit::Node;
use tungsten_ir::{Code, Diagnostic, Id, Span};

/// One of the library's sockets, and the way in which it is used.
type Channel = (SocketId, Direction);

/// An error for each `parallel` block of the user's whose arms share a channel. Arms that a lock may put in
/// order are left to the protocol checker.
pub fn concurrent(kernel: &Kernel) -> Vec<Diagnostic> {
    let blocks = Node::all(kernel).filter_map(|node| match node {
        Node::Stmt(Stmt { kind: StmtKind::Parallel(arms), span }) if !span.in_library() => Some(arms),
        _ => None,
    });
    blocks.filter_map(|arms| clash(kernel, arms)).collect()
}

fn clash(kernel: &Kernel, arms: &[Stmt]) -> Option<Diagnostic> {
    let effects = |arm| Node::Stmt(arm).all_effects();
    if arms.iter().flat_map(effects).any(|effect| matches!(effect, Effect::Wait(_))) {
        return None;
    }
    let mut earlier: HashMap<Channel, &Span> = HashMap::new();
    for arm in arms {
        let mut used = Vec::new();
        for node in Node::Stmt(arm).descendants() {
            let channels = node.call().into_iter().flat_map(|call| channels(kernel, call.function));
            used.extend(channels.map(|channel| (channel, node.span())));
        }
        if let Some((first, second)) = used.iter().find_map(|(it, span)| Some((earlier.get(it)?, span))) {
            let message = "two calls of the standard library run at the same time";
            let error = Diagnostic::error(Code::Unsupported, message)
                .label(second, "this would mix its values with those of the other")
                .label(first, "this uses the same sockets");
            return Some(error.help("put both in one arm, as in `{ first(...); second(...); }`"));
        }
        earlier.extend(used);
    }
    None
}

/// The channels that `function` and those that it calls may use.
fn channels(kernel: &Kernel, function: FunctionId) -> Vec<Channel> {
    let (mut reached, mut used) = (vec![function], Vec::new());
    let mut next = 0;
    // A kernel with errors may call a function that was never finished.
    while let Some(function) = reached.get(next).and_then(|id| kernel.functions.as_slice().get(id.index())) {
        next += 1;
        for effect in Node::within(&function.body).flat_map(Node::effects) {
            match effect {
                Effect::Send(Endpoint::Socket(socket)) => used.push((socket, Direction::Out)),
                Effect::Receive(Endpoint::Socket(socket)) => used.push((socket, Direction::In)),
                Effect::Call(call) => {
                    for argument in &call.arguments {
                        if let Argument::Socket(socket) = *argument {
                            used.extend([(socket, Direction::In), (socket, Direction::Out)]);
                        }
                    }
                    if !reached.contains(&call.function) {
                        reached.push(call.function);
                    }
                }
                _ => {}
            }
        }
    }
    let is_the_librarys =
        |id: SocketId| !kernel.sockets[id].is_argument && kernel.sockets[id].name.span.in_library();
    used.retain(|&(socket, _)| is_the_librarys(socket));
    used
}
