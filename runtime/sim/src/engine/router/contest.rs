//! Whether a node wins a link that others may want in the same cycle.

use tungsten_ir::Id;
use tungsten_ir::fabric::Port;

use super::{Junction, Node, NodeId, Role, Routing};
use crate::engine::net::Net;
use crate::engine::time::{Chance, Hope, Tick};

impl Routing {
    /// What must be promised before `node` may have its link in cycle `tick`; nothing if it wins.
    #[inline(always)]
    pub(super) fn contest(
        &self,
        node: &Node,
        junction: &Junction,
        port: Port,
        tick: Tick,
        net: &Net,
    ) -> Option<Hope> {
        let link = &junction.links[port as usize];
        let rank = link.rank(node.color, tick);
        if rank == 0 {
            return None;
        }
        for color in junction.rivals(port, node.color) {
            let (rival, actor) = junction.node(color);
            let needed = tick + u32::from(link.rank(color, tick) < rank);
            if net.agenda.next_action(actor).max(link.free_at) < needed
                && let Some(hope) = self.duel(node, &self.nodes[rival], port, link.free_at, needed, net)
            {
                return Some(hope);
            }
        }
        None
    }

    /// What must be promised before `rival` is known to leave a link alone from `free_at` until `needed`.
    #[inline(never)]
    fn duel(
        &self,
        node: &Node,
        rival: &Node,
        port: Port,
        free_at: Tick,
        needed: Tick,
        net: &Net,
    ) -> Option<Hope> {
        let outlet = node.outlets[port as usize];
        let holds_lock = matches!(node.role, Role::Addressed { remaining: 1.., .. });
        if holds_lock && rival.outlets[port as usize] == outlet {
            return None;
        }
        let chance = self.claim(rival, port, net);
        let its = self.unstalled(node.at, port, chance.earliest().max(free_at));
        (its < needed).then(|| match chance {
            Chance::At(_) => Hope { peer: rival.actor, horizon: its + 1 },
            Chance::Unknown(bound) => bound.reaching(needed),
        })
    }

    /// When `rival` would next use `port`, if it had the link to itself.
    #[inline(always)]
    fn claim(&self, rival: &Node, port: Port, net: &Net) -> Chance {
        let Some(berth) = net.peek(rival.input, 0) else {
            return net.next_arrival(rival.input).after(rival.free_at);
        };
        let start = berth.tick().max(rival.free_at);
        if rival.pending(berth.wavelet()).contains(port) && !rival.switch.torn_down {
            self.acceptance(rival, port, berth.wavelet(), net, &mut false).after(start)
        } else {
            Chance::Unknown(net.agenda.bound(rival.actor, 1)).after(start + 1)
        }
    }

    /// Whether a lower output queue, rebound to the same color, goes first.
    #[cold]
    pub(super) fn yields_to_sibling(&self, id: NodeId, tick: Tick, net: &Net) -> bool {
        let node = &self.nodes[id];
        let Role::Ramp { siblings } = node.role else { return false };
        let lower = &self.nodes.as_slice()[id.index() - usize::from(siblings)..id.index()];
        lower
            .iter()
            .any(|other| other.color == node.color && self.claim(other, Port::Core, net).earliest() <= tick)
    }
}
