//! Which blocks are brief, and their arms made ready to run.

use tungsten_compile::bytecode::{Op, Pc, VectorOp};
use tungsten_compile::image::Image;

use crate::engine::core::{Code, Formula, is_out_of_line};
use crate::engine::lanes::code::{Arm, Transfer};
use crate::engine::time::Tick;

/// The arms of a brief block, in the order of their turns.
pub struct Brief {
    pub arms: Vec<BriefArm>,
    /// The most cycles that they take together, apart from waits.
    pub longest: Tick,
}

pub struct BriefArm {
    pub thread: usize,
    pub entry: Pc,
    /// Its instructions by rank, but for its end and for jumps that are folded into the branches that lead to them.
    pub steps: Vec<BriefStep>,
    /// Its transfer, and where that is among them.
    pub transfer: Option<(usize, Transfer)>,
}

#[derive(Clone, Copy)]
pub struct BriefStep {
    pub pc: Pc,
    pub cost: Tick,
    /// Whether a jump leads here. Lanes that have jumped wait in the group's `arms_at`.
    pub is_target: bool,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Kind {
    Straight,
    Transfer(Transfer),
    Branch(Jump),
    Jump(Jump),
}

#[derive(Clone, Copy)]
pub struct Jump {
    /// Nothing, if the arm ends there.
    pub target: Option<Pc>,
    /// The cycles that it adds.
    pub cost: Tick,
}

impl Brief {
    /// The arms of each unit, if they are brief and all on the main one.
    pub fn new(image: &Image, code: &Code, [arms, senders]: &[Vec<Arm>; 2]) -> Option<Brief> {
        let duration = |arm: &Arm| arm.code.iter().map(|&pc| Tick::from(image.code[pc].cost)).sum::<Tick>();
        let is_short = |arm: &Arm| arm.transfers.len() <= 1 && duration(arm) < code.turn;
        (senders.is_empty() && arms.iter().all(is_short)).then_some(())?;
        let brief: Vec<_> = arms.iter().map(|arm| BriefArm::new(image, code, arm)).collect::<Option<_>>()?;
        // What is known of a queue must not change while an arm waits for it.
        let used: Vec<_> =
            brief.iter().filter_map(|arm| arm.transfer).map(|(_, it)| (it.end, it.queue)).collect();
        let are_distinct = (1..used.len()).all(|index| !used[..index].contains(&used[index]));
        are_distinct.then(|| Brief { arms: brief, longest: arms.iter().map(duration).sum() })
    }
}

impl BriefArm {
    fn new(image: &Image, code: &Code, arm: &Arm) -> Option<BriefArm> {
        let jump = |mut from: Pc, mut to: Pc| {
            let mut cost = 0;
            while code.places[to].rank > code.places[from].rank {
                match image.code[to].op {
                    Op::Jump { target } => {
                        (cost, from, to) = (cost + Tick::from(image.code[to].cost), to, target)
                    }
                    op => return Some(Jump { target: (op != Op::Exit).then_some(to), cost }),
                }
            }
            None
        };
        let (&last, body) = arm.code.split_last()?;
        (image.code[last].op == Op::Exit && image.code[last].cost == 0).then_some(())?;
        let mut steps: Vec<BriefStep> = Vec::new();
        for &pc in body {
            let kind = match image.code[pc].op {
                Op::Branch { ty, target, .. } if ty.words() <= 2 => Kind::Branch(jump(pc, target)?),
                Op::Jump { .. } if pc != arm.entry && is_out_of_line(image, pc) => continue,
                Op::Jump { target } => Kind::Jump(jump(pc, target)?),
                Op::Binary { op, ty, .. }
                    if (Formula { op: VectorOp::Binary(op), ty }).divides_integers() =>
                {
                    return None;
                }
                Op::Binary { ty, .. } | Op::Unary { ty, .. } | Op::MultiplyAdd { ty, .. }
                    if ty.words() <= 2 =>
                {
                    Kind::Straight
                }
                Op::Nop | Op::Move { .. } => Kind::Straight,
                op => Kind::Transfer(Transfer::of(op)?),
            };
            let leads_here = |step: &BriefStep| match step.kind {
                Kind::Branch(jump) | Kind::Jump(jump) => jump.target == Some(pc),
                Kind::Straight | Kind::Transfer(_) => false,
            };
            steps.push(BriefStep {
                pc,
                cost: image.code[pc].cost.into(),
                is_target: steps.iter().any(leads_here),
                kind,
            });
        }
        let transfer = steps.iter().enumerate().find_map(|(index, step)| match step.kind {
            Kind::Transfer(transfer) => Some((index, transfer)),
            _ => None,
        });
        Some(BriefArm { thread: arm.thread, entry: arm.entry, steps, transfer })
    }
}
