//! Which PEs of a partition can share dispatches.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use tungsten_compile::image::Image;
use tungsten_compile::program::ImageId;
use tungsten_ir::Table;

use super::row::{LANES, Mask};
use super::slots::Slots;
use super::{GroupId, memory};
use crate::engine::core::{Code, Core, CoreId};
use crate::engine::net::Net;

/// Fewer PEs than this are faster on the scalar engine.
const FEWEST_MEMBERS: usize = 12;

/// The PEs of one group.
#[derive(Clone)]
pub struct Members {
    /// One that runs just as each member's own does.
    pub image: ImageId,
    /// The slot of lane 0.
    pub slot: usize,
    pub lanes: Mask,
    pub cores: Vec<CoreId>,
    /// The bytes that are reserved for the group. Outside lanes, its members' memories lie in order at their start.
    pub memory: Range<usize>,
}

/// The groups of a partition.
#[derive(Clone, Default)]
pub struct LanePlan {
    pub slots: Slots,
    pub groups: Table<GroupId, Members>,
    /// Whether they are used even where that does not pay.
    pub is_forced: bool,
}

/// For each image, the first that lanes cannot tell from it. Kernels on a checkerboard differ only in their colors.
fn twins(images: &Table<ImageId, Image>, codes: &Table<ImageId, Code>) -> Table<ImageId, ImageId> {
    let arrays = |id: ImageId| images[id].symbols.iter().map(|symbol| (symbol.address, symbol.shape.words()));
    let mut known: HashMap<_, Vec<ImageId>> = HashMap::new();
    let twin = |(id, image): (ImageId, &Image)| {
        let are_alike = |other: ImageId| {
            let Image { code, vectors, forks, fifos, walks, messages, locals, .. } = &images[other];
            (code, vectors, forks) == (&image.code, &image.vectors, &image.forks)
                && (fifos, walks) == (&image.fifos, &image.walks)
                && (messages, locals) == (&image.messages, &image.locals)
                && arrays(other).eq(arrays(id))
                && (&codes[other].inputs, &codes[other].outputs) == (&codes[id].inputs, &codes[id].outputs)
        };
        let constants = image.memory[image.addressable.into()..].to_vec();
        let similar =
            known.entry((image.code.len(), image.addressable, image.threads, constants)).or_default();
        // Only the latest are compared, so that a layout with an image for each PE takes no quadratic time.
        similar.iter().rev().take(16).copied().find(|&other| are_alike(other)).unwrap_or_else(|| {
            similar.push(id);
            id
        })
    };
    images.iter().map(twin).collect()
}

impl LanePlan {
    /// Groups the cores whose code can run in lanes and whose queues are mostly plain channels.
    /// A `forced` width makes groups of any size up to that.
    pub fn new(
        slots: Slots,
        cores: &Table<CoreId, Core>,
        images: &Table<ImageId, Image>,
        codes: &Table<ImageId, Code>,
        net: &Net,
        forced: Option<u8>,
    ) -> LanePlan {
        let width = forced.map_or(LANES, |width| usize::from(width).clamp(1, LANES));
        let mut candidates: BTreeMap<(usize, ImageId), Vec<(usize, CoreId)>> = BTreeMap::new();
        let twins = twins(images, codes);
        for (id, core) in cores.iter() {
            if codes[core.image].lanes.is_some() && core.teardowns.is_none() {
                let slot = slots.of(core.at);
                candidates
                    .entry((slot - slot % width, twins[core.image]))
                    .or_default()
                    .push((slot % width, id));
            }
        }
        let is_plain = |&(_, id): &(usize, CoreId)| {
            let (core, code) = (&cores[id], &codes[cores[id].image]);
            let inputs = code.inputs.iter().map(|&queue| core.input(queue));
            inputs
                .chain(code.outputs.iter().map(|&queue| core.output(queue)))
                .map(|id| net.channels[id].is_plain())
        };
        // Queues at the edge of a mesh are not plain, but are seldom used.
        let surplus = |members: &[(usize, CoreId)]| {
            members.iter().flat_map(is_plain).map(|is_plain| if is_plain { 1 } else { -2 }).sum::<i32>()
        };
        let large: BTreeSet<_> = candidates
            .iter()
            .filter(|(_, members)| members.len() >= FEWEST_MEMBERS && surplus(members) >= 0)
            .map(|(&key, _)| key)
            .collect();
        // The few PEs at the end of a line cost less as a group than as bridged neighbours.
        let is_worth_it = |&((slot, image), ref members): &((usize, _), Vec<_>)| {
            let is_tail =
                members.len() < FEWEST_MEMBERS && large.contains(&(slot.wrapping_sub(width), image));
            forced.is_some() || is_tail || large.contains(&(slot, image))
        };
        let group = |((slot, image), mut members): (_, Vec<(usize, CoreId)>)| {
            members.sort_unstable();
            let lanes = members.iter().fold(Mask::NONE, |lanes, &(lane, _)| lanes | Mask::one(lane));
            Members {
                image,
                slot,
                lanes,
                cores: members.into_iter().map(|(_, id)| id).collect(),
                memory: 0..0,
            }
        };
        LanePlan {
            slots,
            groups: candidates.into_iter().filter(is_worth_it).map(group).collect(),
            is_forced: forced.is_some(),
        }
    }

    /// Gives every core its place in the partition's memory, where `bytes` says how much an image needs. Returns the
    /// size of it all.
    pub fn lay_out_memory(
        &mut self,
        cores: &mut Table<CoreId, Core>,
        bytes: impl Fn(ImageId) -> usize,
    ) -> usize {
        let mut end = 0;
        cores.values_mut().for_each(|core| core.memory = usize::MAX);
        for group in self.groups.values_mut() {
            let bytes = bytes(group.image);
            group.cores.iter().enumerate().for_each(|(index, &id)| cores[id].memory = end + index * bytes);
            group.memory = end..end + memory::reserved(bytes);
            end = group.memory.end;
        }
        for core in cores.values_mut().filter(|core| core.memory == usize::MAX) {
            core.memory = end;
            end += bytes(core.image);
        }
        end
    }
}
