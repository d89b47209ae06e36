//! The layout of one PE whose sockets all lead to the host.

use tungsten_ir::fabric::{Port, Ports, Position, Route};
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::{
    Binding, Bound, ColorOp, Layout, Node, Number, NumberOp, Numbering, Parameters, RegionOp, Rule, Trim,
};
use tungsten_ir::{Code, error_at};

use crate::design::without_errors;
use crate::parameters::unknown_to_kernel;
use crate::{Design, Options, Result};

/// A socket, and the ports by which its color enters and leaves the router.
type Connection<'a> = (&'a Name, Option<(Port, Port)>);

pub fn design(kernel: &Kernel, parameters: &Parameters, options: &Options) -> Result<Design> {
    without_errors(unknown_to_kernel(kernel, parameters))?;
    // Which sockets live code uses, and which way, is known only after lowering.
    let sockets = kernel.sockets.values().filter(|socket| !socket.is_argument);
    let unrouted: Vec<Connection> = sockets.map(|socket| (&socket.name, None)).collect();
    let (program, _) = connect(kernel, parameters, &unrouted).compile(options)?;
    let image = program.images.values().next().expect("the layout places the kernel");

    let mut routed = Vec::new();
    for (socket, _) in unrouted {
        let is_read = image.inputs.iter().any(|queue| queue.sockets.contains(socket));
        let is_written = image.outputs.iter().any(|queue| queue.sockets.contains(socket));
        match (is_read, is_written) {
            (true, true) => {
                let message = format!("`{socket}` is both read and written, and a port leads one way");
                let error = error_at(Code::Unsupported, &socket.span, message);
                return Err(error.help("test this kernel in a layout").into());
            }
            (true, false) => routed.push((socket, Some((Port::Left, Port::Core)))),
            (false, true) => routed.push((socket, Some((Port::Core, Port::Right)))),
            (false, false) => {}
        }
    }
    Ok(connect(kernel, parameters, &routed))
}

fn connect(kernel: &Kernel, parameters: &Parameters, sockets: &[Connection]) -> Design {
    fn node<Op>(op: Op, name: &Name) -> Node<Op> {
        Node { op, span: name.span.clone(), called_at: None }
    }
    let (name, mut layout) = (&kernel.name, Layout::new(kernel.name.clone()));
    let mut number = |value| layout.numbers.push(node(NumberOp::Literal(value), name));
    let (zero, one) = (number(Number::Int(0)), number(Number::Int(1)));
    let bind = |(text, &value): (&String, &Number)| Binding {
        name: Name { text: text.clone(), ..name.clone() },
        value: Bound::Number(number(value)),
    };
    let mut bindings: Vec<Binding> = parameters.iter().map(bind).collect();

    let tile = RegionOp::Rect { x: zero, y: zero, width: one, height: one, dimensions: Vec::new() };
    let mut region = layout.regions.push(node(tile, name));
    for &(socket, ports) in sockets {
        let color = ColorOp::New { name: Some(socket.text.clone()), number: Numbering::Free };
        let color = layout.colors.push(node(color, socket));
        bindings.push(Binding { name: socket.clone(), value: Bound::Color(color) });
        if let Some((from, to)) = ports {
            let position = Position { input: Some(from), swaps: false, outputs: Ports::NONE.with(to) };
            let route = Route { positions: vec![position], ..Route::default() };
            let rule = Rule { route, trims: vec![Trim::default()] };
            region = layout.regions.push(node(RegionOp::Paint { region, color, rule }, socket));
        }
    }
    layout.root =
        Some(layout.regions.push(node(RegionOp::Code { region, kernel: name.clone(), bindings }, name)));
    Design::new(&layout, &[kernel])
}
