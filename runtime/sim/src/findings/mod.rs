//! From the facts of a paused simulator to an outcome and diagnostics.
//!
//! Everything here takes time in proportion to the number of PEs, and after a clean run it only looks
//! at each once.

mod deadlock;
mod events;
mod leftovers;
mod obstacle;
mod outcome;
mod scene;
mod standing;
mod trail;
mod transfers;
mod waits;
mod words;

use std::collections::HashSet;

pub use events::half_wavelet;
pub use outcome::Outcome;
use scene::Scene;
pub use standing::standing;
use trail::Tracker;
pub use transfers::{Transfer, transfers};
use tungsten_ir::diagnostic::Stage;
use tungsten_ir::{Code, Diagnostic, Level};
use waits::Waiters;
pub use words::{Crowd, Groups, color_name, count, listed, route_span, tile_name, who};

use crate::Simulator;
use crate::state::Stop;

/// How a run ended, and what is wrong with it.
#[derive(Clone, Debug)]
pub struct Findings {
    /// How it ended.
    pub outcome: Outcome,
    /// What is wrong, at the levels that a check gives, causes before their effects.
    pub mistakes: Vec<Diagnostic>,
}

impl Findings {
    /// The mistakes as a run reports them. It does what the hardware would, so a mistake in the
    /// protocol is only a warning unless it ended the run.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.mistakes.iter().cloned().map(|mistake| {
            let ended_it = match mistake.code {
                Code::Deadlock | Code::MpHalfWavelet => true,
                Code::DanglingRoute | Code::MpGap => self.outcome == Outcome::Deadlock,
                code => code.stage() != Stage::Protocol,
            };
            if ended_it { mistake } else { Diagnostic { level: Level::Warning, ..mistake } }
        })
    }
}

/// Judges a simulator whose last run returned `stop`.
pub fn examine(simulator: &Simulator, stop: Stop) -> Findings {
    let outcome = match stop {
        Stop::Rest => return at_rest(&Scene::new(simulator)),
        Stop::Limit => Outcome::CycleLimit,
        Stop::Fault => Outcome::Fault,
        Stop::Interrupted => Outcome::Interrupted,
    };
    let mistakes = match events::any_to_explain(simulator) {
        true => events::explain(&Scene { simulator, program: simulator.program(), backlogs: Vec::new() }),
        false => Vec::new(),
    };
    Findings { outcome, mistakes }
}

fn at_rest(scene: &Scene) -> Findings {
    let mut mistakes = events::explain(scene);
    let mut tracker = Tracker::new(scene);
    let piles = leftovers::piles(scene, &mut tracker).into_iter();
    if !waits::any_stuck(scene.simulator) {
        mistakes.extend(leftovers::explain(scene, piles));
        return Findings { outcome: Outcome::Finished, mistakes };
    }

    let waiters = Waiters::find(scene, &mut tracker);
    let hopeful = waiters.hopeful(scene);
    let doomed: Vec<usize> =
        (0..hopeful.len()).filter(|&index| waiters.0[index].stuck && !hopeful[index]).collect();
    if doomed.is_empty() {
        // A kernel that rewrites routes may yet mend one.
        if !scene.program.images.values().any(|image| image.reconfigures) {
            mistakes.extend(leftovers::explain(scene, piles.filter(leftovers::Pile::is_stranded)));
        }
        return Findings { outcome: Outcome::Waiting, mistakes };
    }

    let blamed: HashSet<_> =
        doomed.iter().filter_map(|&index| Some(waiters.0[index].trail()?.end.lane())).collect();
    mistakes.extend(leftovers::explain(
        scene,
        piles.filter(|pile| leftovers::adds_to_a_deadlock(scene, pile, &blamed)),
    ));
    mistakes.push(deadlock::explain(scene, &waiters, &doomed));
    Findings { outcome: Outcome::Deadlock, mistakes }
}
