//! What never changes in the model: which buffers and words each PE has, and where they lie in a state.

use tungsten_compile::Program;
use tungsten_compile::bytecode::Queue;
use tungsten_compile::image::Image;
use tungsten_compile::program::{ClassId, ImageId, TileClass};
use tungsten_ir::fabric::{Bank, Color, Colors, Coord, Port};
use tungsten_ir::{Id, Table, id};
use tungsten_sim::Wavelet;
use tungsten_sim::state::{Buffer, HostPort};

use super::channel::ChannelId;
use super::cone::Cone;
use crate::Inputs;
use crate::slice::{Slice, may_tear_down};

id! {
    /// A PE, by its position in the layout's bounds.
    #[derive(Default)]
    pub(crate) Pe;
}

const QUEUES: usize = 8;

/// What the PEs of one class have in common.
pub(super) struct Plan<'a> {
    pub class: &'a TileClass,
    pub code: Option<(&'a Image, &'a Slice)>,
    /// Its channels, in order.
    pub buffers: Vec<Buffer>,
    /// The position among those of each router buffer, output queue and input queue.
    positions: [u8; Color::COUNT + 2 * QUEUES],
    /// For each color and port, the buffer that takes its wavelets from there.
    pub entered: [[Option<Color>; 5]; Color::COUNT],
    /// The input queue that gets each color at load.
    pub queues: [Option<Queue>; Color::COUNT],
    depths: [u8; 2 * QUEUES],
    pub banks: [Option<Bank>; Color::COUNT],
    /// Whether the order of its moves can matter, banks apart: its kernel rewrites the router, or two output
    /// queues share a color.
    pub is_volatile: bool,
    pub threads: u8,
}

/// Where one PE's parts start in a state.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub class: ClassId,
    pub words: usize,
    pub threads: u32,
    pub channels: u32,
}

pub(crate) struct Wiring<'a> {
    pub program: &'a Program,
    pub inputs: &'a Inputs,
    pub(super) plans: Table<ClassId, Plan<'a>>,
    pub(super) places: Table<Pe, Place>,
    /// The totals. The channels of the ports that are fed come after these.
    pub(super) end: Place,
    /// The colors on which a teardown may travel.
    pub(super) torn_colors: Colors,
    /// Whether it has only the PEs of a [cone](super::cone). The others then have the last plan, which is empty.
    pub(super) is_cone: bool,
}

#[inline(always)]
fn position(buffer: Buffer) -> usize {
    match buffer {
        Buffer::Router(color) if (color.0 as usize) < Color::COUNT => color.0 as usize,
        Buffer::Output(queue) if (queue.0 as usize) < QUEUES => Color::COUNT + queue.0 as usize,
        Buffer::Input(queue) => Color::COUNT + QUEUES + queue.0 as usize,
        Buffer::Router(_) | Buffer::Output(_) | Buffer::Host(..) => usize::MAX,
    }
}

impl<'a> Plan<'a> {
    fn new(class: &'a TileClass, code: Option<(&'a Image, &'a Slice)>) -> Self {
        let image = code.map(|(image, _)| image);
        let reconfigures = image.is_some_and(|image| image.reconfigures);
        let mut colors = if reconfigures { Colors::ALL } else { Colors::NONE };
        let mut entered = std::array::from_fn(|color| [reconfigures.then_some(Color(color as u8)); 5]);
        for painted in &class.routes {
            colors.insert(painted.color);
            for position in &painted.route.positions {
                let ports: &mut [_; 5] = &mut entered[usize::from(position.arriving(painted.color).0)];
                position.input.into_iter().for_each(|port| ports[port as usize] = Some(painted.color));
            }
        }
        let mut banks = [None; Color::COUNT];
        for (bank, from) in class.banks.iter().flat_map(|&(bank, _)| Port::ALL.map(|port| (bank, port))) {
            let color = bank.color(from);
            colors.insert(color);
            banks[usize::from(color.0)] = Some(bank);
            entered[usize::from(color.0)] =
                Port::ALL.map(|port| (port == from && port == Port::Core).then_some(color));
        }

        let (outputs, inputs) = image.map_or((&[][..], &[][..]), |image| (&image.outputs, &image.inputs));
        let buffers: Vec<Buffer> = (outputs.iter().map(|output| Buffer::Output(output.queue)))
            .chain(colors.iter().map(Buffer::Router))
            .chain(inputs.iter().map(|input| Buffer::Input(input.queue)))
            .collect();
        let mut positions = [u8::MAX; Color::COUNT + 2 * QUEUES];
        buffers.iter().zip(0..).for_each(|(&buffer, index)| positions[position(buffer)] = index);
        let (mut queues, mut depths) = ([None; Color::COUNT], [0; 2 * QUEUES]);
        for input in inputs.iter().rev() {
            queues[usize::from(input.color.0)] = Some(input.queue);
            depths[QUEUES + usize::from(input.queue.0)] = input.depth;
        }
        outputs.iter().for_each(|output| depths[usize::from(output.queue.0)] = output.depth);
        let sent: Colors = outputs.iter().map(|output| output.color).collect();
        let is_volatile = reconfigures || sent.0.count_ones() as usize != outputs.len();
        let threads = image.map_or(0, |image| image.threads);
        Plan { class, code, buffers, positions, entered, queues, depths, banks, is_volatile, threads }
    }

    #[inline(always)]
    pub fn bank(&self, color: Color) -> Option<Bank> {
        if (color.0 as usize) < Color::COUNT { self.banks[color.0 as usize] } else { None }
    }

    pub fn outputs(&self) -> impl Iterator<Item = Queue> + use<'a> {
        self.code.into_iter().flat_map(|(image, _)| &image.outputs).map(|output| output.queue)
    }

    pub fn inputs(&self) -> impl Iterator<Item = Queue> + use<'a> {
        self.code.into_iter().flat_map(|(image, _)| &image.inputs).map(|input| input.queue)
    }
}

impl<'a> Wiring<'a> {
    pub fn new(
        program: &'a Program,
        slices: &'a Table<ImageId, Slice>,
        inputs: &'a Inputs,
        cone: Option<&Cone>,
    ) -> Self {
        static ABSENT: TileClass =
            TileClass { code: None, routes: Vec::new(), banks: Vec::new(), regions: Vec::new() };
        let code = |class: &TileClass| class.image().map(|image| (&program.images[image], &slices[image]));
        let plans: Table<ClassId, Plan> =
            program.classes.values().chain([&ABSENT]).map(|class| Plan::new(class, code(class))).collect();
        let mut end = Place { class: ClassId::new(0), words: 0, threads: 0, channels: 0 };
        let place = |(at, &class): (Coord, &ClassId)| {
            let is_present = cone.is_none_or(|cone| cone.members.contains(&at));
            let class = if is_present { class } else { program.classes.next_id() };
            let (place, plan) = (Place { class, ..end }, &plans[class]);
            end.words += plan.code.map_or(0, |(_, slice)| slice.stored.len());
            end.threads += u32::from(plan.threads);
            end.channels += plan.buffers.len() as u32;
            place
        };
        let fed = inputs.feeds.iter().filter(|(_, wavelets)| wavelets.iter().copied().any(may_tear_down));
        let sent =
            slices.values().flat_map(|slice| slice.torn_colors.iter()).chain(fed.map(|(port, _)| port.color));
        let swapped = program.swapped_colors();
        let torn_colors = sent
            .flat_map(|color| [color, if swapped.contains(color) { color.partner() } else { color }])
            .collect();
        let places = program.bounds.coords().zip(&program.tiles).map(place).collect();
        Wiring { program, inputs, plans, places, end, torn_colors, is_cone: cone.is_some() }
    }

    /// About how many bytes one state takes.
    pub fn state_bytes(&self) -> usize {
        4 * self.end.words
            + 32 * self.end.threads as usize
            + 48 * self.end.channels as usize
            + 8 * self.places.len()
    }

    pub fn has_banks(&self) -> bool {
        self.plans.values().any(|plan| !plan.class.banks.is_empty())
    }

    #[inline(always)]
    pub(super) fn plan(&self, pe: Pe) -> &Plan<'a> {
        &self.plans[self.places[pe].class]
    }

    pub fn coord(&self, pe: Pe) -> Coord {
        let (Coord { x, y }, width) = (self.program.bounds.origin, self.program.bounds.width as usize);
        Coord::new(x + (pe.index() % width) as u16, y + (pe.index() / width) as u16)
    }

    pub(super) fn pe(&self, at: Coord) -> Option<Pe> {
        self.program.bounds.index(at).map(Pe::new)
    }

    /// The PE beyond `port`, unless that is the edge of the layout or of the cone.
    pub(super) fn neighbour(&self, pe: Pe, port: Port) -> Option<Pe> {
        let (index, width) = (pe.index(), self.program.bounds.width as usize);
        let next = match port {
            Port::Left if index % width > 0 => Some(Pe::new(index - 1)),
            Port::Right if index % width + 1 < width => Some(Pe::new(index + 1)),
            Port::Down if index >= width => Some(Pe::new(index - width)),
            Port::Up if index + width < self.places.len() => Some(Pe::new(index + width)),
            Port::Core => Some(pe),
            Port::Left | Port::Right | Port::Down | Port::Up => None,
        };
        if self.is_cone {
            next.filter(|&next| self.places[next].class != self.program.classes.next_id())
        } else {
            next
        }
    }

    /// The channel of a buffer, if the PE has it. A host port has one only if it is fed.
    pub(super) fn channel(&self, pe: Pe, buffer: Buffer) -> Option<ChannelId> {
        if let Buffer::Host(side, color) = buffer {
            return self.feed(HostPort { at: self.coord(pe), side, color });
        }
        let (place, position) = (&self.places[pe], position(buffer));
        let positions = &self.plans[place.class].positions;
        if position >= positions.len() || positions[position] == u8::MAX {
            return None;
        }
        Some(ChannelId::new(place.channels as usize + positions[position] as usize))
    }

    fn feed(&self, port: HostPort) -> Option<ChannelId> {
        let index = self.inputs.feeds.binary_search_by_key(&port, |(fed, _)| *fed).ok()?;
        Some(ChannelId::new(self.end.channels as usize + index))
    }

    /// All that the host feeds to the port whose channel is `id`.
    pub(super) fn fed(&self, id: ChannelId) -> &'a [Wavelet] {
        &self.inputs.feeds[id.index() - self.end.channels as usize].1
    }

    /// The wavelets that a buffer of the real machine holds.
    pub(super) fn depth(&self, pe: Pe, buffer: Buffer) -> u32 {
        match buffer {
            Buffer::Host(..) | Buffer::Router(_) => self.program.machine.router_buffer as u32,
            Buffer::Output(_) | Buffer::Input(_) => {
                self.plan(pe).depths[position(buffer) - Color::COUNT] as u32
            }
        }
    }

    /// The channel of a queue that the PE's code names.
    #[inline(always)]
    pub(super) fn queue(&self, pe: Pe, buffer: Buffer) -> ChannelId {
        self.channel(pe, buffer).expect("an image lists every queue that its code names")
    }

    /// Every buffer of every PE, then the ports that are fed. They come in the order of their channels.
    pub(super) fn buffers(&self) -> impl Iterator<Item = (Pe, Buffer)> {
        let own =
            self.places.ids().flat_map(|pe| self.plan(pe).buffers.iter().map(move |&buffer| (pe, buffer)));
        let fed = self.inputs.feeds.iter();
        own.chain(fed.filter_map(|(port, _)| Some((self.pe(port.at)?, Buffer::Host(port.side, port.color)))))
    }
}
