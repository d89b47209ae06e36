//! Making sure that every rank has the same program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tungsten_compile::program::Program;
use tungsten_ir::{Code, Diagnostic};

use super::wire::{Wire, enums};
use super::{Order, Peers, Ranks};

/// What a rank has to run.
pub enum Holding {
    /// A program with this fingerprint.
    Program(u64),
    /// Nothing, for this reason.
    Nothing(String),
}

enums! {
    Holding { 0 Program(fingerprint), 1 Nothing(reason) }
}

/// On rank 0, checks that every other rank is ready to [`serve`](super::serve) this very program.
pub fn call_roll(peers: &Arc<dyn Peers>, program: &Program) -> Result<(), Diagnostic> {
    let ours = fingerprint(program);
    let holdings = Ranks::new(Arc::clone(peers), program.bounds).ask_all(&Order::RollCall);
    let complaint = (1..).zip(holdings).find_map(|(rank, holding)| match holding {
        Holding::Program(theirs) if theirs == ours => None,
        Holding::Program(_) => Some(format!("rank {rank} has a different program from rank 0")),
        Holding::Nothing(reason) => Some(format!("rank {rank} could not load the program: {reason}")),
    });
    let help = "every rank needs the same sources, the same arguments and the same version of Tungsten";
    complaint.map_or(Ok(()), |message| Err(Diagnostic::error(Code::HostAccess, message).help(help)))
}

/// A digest of what decides how `program` runs.
pub fn fingerprint(program: &Program) -> u64 {
    let mut hasher = DefaultHasher::new();
    let whole = (env!("CARGO_PKG_VERSION"), program.machine.arch, program.bounds);
    (format!("{whole:?}"), &program.tiles).hash(&mut hasher);
    for class in program.classes.values() {
        class.code.as_ref().map(|code| code.image).hash(&mut hasher);
        class.routes.iter().for_each(|painted| (painted.color, &painted.route).hash(&mut hasher));
        class.banks.iter().for_each(|(bank, _)| bank.hash(&mut hasher));
    }
    for image in program.images.values() {
        let code = (&image.code, &image.vectors, &image.forks, &image.fifos, &image.walks);
        let queues = (&image.inputs, &image.outputs);
        (format!("{code:?}{queues:?}"), &image.memory, &image.presets).hash(&mut hasher);
    }
    hasher.finish()
}
