//! The state of each color's switch and registers. Few are distinct, so buffers hold them by ID.

use std::collections::HashMap;

use tungsten_ir::fabric::{Color, Route};
use tungsten_ir::machine::registers::Register;
use tungsten_ir::{Table, id};
use tungsten_sim::Switch;

use super::channel::ChannelId;
use super::{Model, Pe};

id! {
    /// A [`RouteState`].
    #[derive(Default)]
    pub(super) RouteId;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RouteState {
    pub switch: Switch,
    /// What was last written to each of the color's registers.
    written: [Option<u16>; 5],
}

fn slot(register: Register) -> usize {
    match register {
        Register::Switch(_, word) => 1 + usize::from(word),
        Register::Wse2Route(_) => 3,
        Register::Wse2Switch(_) => 4,
        _ => 0,
    }
}

impl RouteState {
    pub fn painted(color: Color, route: &Route) -> RouteState {
        RouteState { switch: Switch::new(color, route), written: [None; 5] }
    }

    /// The same after a write to one of its registers.
    pub fn rewritten(&self, register: Register, value: u16) -> RouteState {
        let mut state = self.clone();
        state.switch.rewrite(register, value);
        state.written[slot(register)] = Some(value);
        state
    }
}

pub(super) struct Routes {
    table: Table<RouteId, RouteState>,
    ids: HashMap<RouteState, RouteId>,
}

impl Routes {
    /// The first entry is an unpainted color's, and stands in for the buffers that have no switch.
    pub fn new() -> Routes {
        let mut routes = Routes { table: Table::default(), ids: HashMap::new() };
        routes.id(RouteState::painted(Color(0), &Route::default()));
        routes
    }

    pub fn id(&mut self, state: RouteState) -> RouteId {
        *self.ids.entry(state).or_insert_with_key(|state| self.table.push(state.clone()))
    }
}

impl Model<'_> {
    #[inline(always)]
    pub(super) fn route(&self, id: ChannelId) -> &RouteState {
        &self.routes.table[self.state.channels[id].route]
    }

    #[inline(always)]
    pub(super) fn switch(&self, id: ChannelId) -> &Switch {
        &self.route(id).switch
    }

    pub(super) fn change_switch(&mut self, id: ChannelId, change: impl FnOnce(&mut Switch)) {
        let mut state = self.route(id).clone();
        change(&mut state.switch);
        if state != *self.route(id) {
            self.steps += 4;
            self.state.channels[id].route = self.routes.id(state);
        }
    }

    /// What a kernel reads from a route or switch register of the color whose buffer is `id`.
    pub(super) fn route_register(&self, pe: Pe, id: ChannelId, register: Register) -> u16 {
        let (state, at) = (self.route(id), self.wiring.coord(pe));
        let value = state.written[slot(register)]
            .unwrap_or_else(|| tungsten_sim::register_at_load(self.wiring.program, at, register));
        value | register.teardown_bit().filter(|_| state.switch.output.torn_down).unwrap_or(0)
    }
}
