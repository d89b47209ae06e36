//! What each class of router does, as far as that can be known at load.

use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::Image;
use tungsten_compile::program::TileClass;
use tungsten_ir::fabric::{Bank, Color, Colors, Port, Ports, Route};

/// What one class of router does with one color.
#[derive(Clone, Copy, Default)]
pub(super) struct ColorPlan {
    /// The bank that it belongs to here.
    bank: Option<Bank>,
    /// Every port by which its wavelets may leave.
    outputs: Ports,
    /// For each port, the buffer that takes this color's wavelets from there.
    pub entered: [Option<Color>; 5],
    /// The input queue that gets it at load.
    pub queue: Option<Queue>,
    /// Its one input, if it stays in one position, and whether wavelets come by it on the partner color.
    pub source: Option<(Port, bool)>,
    /// Its one output, if all that it does with data is pass it on.
    pub through: Option<Port>,
}

/// What one class of router does.
pub struct Plan {
    /// Whether its kernel rewrites or watches it.
    pub volatile: bool,
    /// The colors that have buffers.
    pub colors: Colors,
    /// Whether some switch has positions that it never takes.
    pub(super) has_idle_positions: bool,
    pub(super) by_color: [ColorPlan; Color::COUNT],
}

/// Whether a kernel rewrites or watches its router, or sends one color from several queues.
pub(super) fn is_volatile(image: &Image) -> bool {
    let colors: Colors = image.outputs.iter().map(|output| output.color).collect();
    image.reconfigures || image.teardown.is_some() || colors.0.count_ones() as usize != image.outputs.len()
}

/// Whether a message that entered a router by `from` can leave by `to`: rows come before columns.
fn can_turn(from: Port, to: Port) -> bool {
    to == Port::Core
        || to != from && (matches!(to, Port::Up | Port::Down) || !matches!(from, Port::Up | Port::Down))
}

impl Plan {
    /// The plan of a class whose switches of the `still` colors never move.
    pub(super) fn new(class: &TileClass, image: Option<&Image>, still: Colors) -> Plan {
        let mut plan = Plan {
            volatile: image.is_some_and(is_volatile),
            colors: Colors::NONE,
            has_idle_positions: false,
            by_color: [ColorPlan::default(); Color::COUNT],
        };
        if image.is_some_and(|image| image.reconfigures) {
            plan.colors = Colors::ALL;
            for (color, routing) in Color::all().zip(&mut plan.by_color) {
                (routing.outputs, routing.entered) = (Port::ALL.into_iter().collect(), [Some(color); 5]);
            }
        }
        for painted in &class.routes {
            plan.paint(painted.color, &painted.route, still.contains(painted.color));
        }
        for &(bank, _) in &class.banks {
            plan.reserve(bank);
        }
        for input in image.iter().flat_map(|image| &image.inputs).rev() {
            plan.color_mut(input.color).queue = Some(input.queue);
        }
        plan
    }

    /// How many colors may want `port`.
    pub(super) fn users(&self, port: Port) -> usize {
        self.by_color.iter().filter(|routing| routing.outputs.contains(port)).count()
    }

    /// Keeps the colors that share their link from passing through.
    pub(super) fn exclude_rivals(&mut self) {
        let shared: Ports = Port::LINKS.into_iter().filter(|&port| self.users(port) > 1).collect();
        for routing in &mut self.by_color {
            routing.through = routing.through.filter(|&port| !shared.contains(port));
        }
    }

    /// Notes that no wavelet ever enters the buffer of `color`.
    pub(super) fn forget(&mut self, color: Color) {
        (self.color_mut(color).outputs, self.color_mut(color).through) = (Ports::NONE, None);
    }

    fn color_mut(&mut self, color: Color) -> &mut ColorPlan {
        &mut self.by_color[usize::from(color.0)]
    }

    fn paint(&mut self, color: Color, route: &Route, is_still: bool) {
        self.colors.insert(color);
        for position in &route.positions {
            if let Some(port) = position.input {
                self.color_mut(position.arriving(color)).entered[port as usize] = Some(color);
            }
        }
        let taken = if is_still { &route.positions[route.start.into()..][..1] } else { &route.positions };
        self.has_idle_positions |= taken.len() < route.positions.len();
        let routing = self.color_mut(color);
        routing.outputs =
            taken.iter().flat_map(|position| position.outputs.iter()).chain(routing.outputs.iter()).collect();
        if let [only] = taken {
            routing.source = only.input.map(|port| (port, only.swaps));
            routing.through = only.outputs.iter().next().filter(|_| only.outputs.bits().is_power_of_two());
        }
    }

    fn reserve(&mut self, bank: Bank) {
        for from in Port::ALL {
            let color = bank.color(from);
            let outputs: Ports = Port::ALL.into_iter().filter(|&to| can_turn(from, to)).collect();
            self.colors.insert(color);
            let is_local = from == Port::Core;
            *self.color_mut(color) = ColorPlan {
                bank: Some(bank),
                outputs,
                entered: Port::ALL.map(|port| (is_local && port == Port::Core).then_some(color)),
                ..ColorPlan::default()
            };
        }
    }

    #[inline]
    pub(super) fn color(&self, color: Color) -> &ColorPlan {
        &self.by_color[usize::from(color.0)]
    }

    /// The bank that `color` belongs to here.
    pub fn bank(&self, color: Color) -> Option<Bank> {
        self.color(color).bank
    }

    /// Every port by which `color` may leave.
    pub fn outputs(&self, color: Color) -> Ports {
        self.color(color).outputs
    }
}
