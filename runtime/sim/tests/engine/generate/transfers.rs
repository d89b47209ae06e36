//! The ways in which a kernel can send and receive a run of values.

use tungsten_ir::fabric::Coord;

use super::Generator;

/// What a flow carries.
#[derive(Clone, Copy)]
pub struct Load {
    pub ty: &'static str,
    pub count: u16,
}

impl Load {
    pub fn is_wide(self) -> bool {
        matches!(self.ty, "u32" | "sp")
    }
}

impl Generator {
    pub(super) fn load(&mut self) -> Load {
        let most = self.pick(&[4, 12, 40, 120]);
        Load { ty: self.pick(&["xp", "hp", "u32", "u32", "sp", "sp"]), count: self.rng.u16(1..most) }
    }

    /// Declares an array with values in it.
    pub(super) fn array(&mut self, at: Coord, Load { ty, count }: Load) -> String {
        let name = self.name("a");
        let values: Vec<_> = (0..count.max(1)).map(|_| self.rng.u8(..40).to_string()).collect();
        self.declare(at, &format!("{ty} {name}[{}] = {{{}}};", count.max(1), values.join(", ")));
        name
    }

    fn fifo(&mut self, at: Coord, ty: &str) -> String {
        let (fifo, len) = (self.name("f"), self.rng.u8(1..20));
        self.declare(at, &format!("{ty} {fifo}_store[{len}]; {ty} fifo {fifo} = {{.mem={fifo}_store}};"));
        fifo
    }

    pub(super) fn sending(&mut self, at: Coord, socket: &str, mut load: Load) -> String {
        if self.one_in(40) {
            load.count = self.pick(&[load.count - 1, load.count + 1, load.count + 70]);
        }
        let (a, Load { ty, count }) = (self.array(at, load), load);
        let all = format!("i in [0, {count})");
        match self.rng.u8(..8) {
            0 => format!("{all} {{ {ty} v = {a}[i]; if (i & 1) v = v + v; {socket}[] <- v; }}"),
            1 => format!("{all} {socket}[] <- {a}[i] + {a}[{count} - 1 - i];"),
            2 => {
                let cut = self.rng.u16(..=count);
                format!("i in [0, {cut}) {socket}[] <- {a}[i]; i in [{cut}, {count}) {socket}[] <- {a}[i];")
            }
            3 if count % 3 == 0 => {
                format!("j in [0, 3) i in [0, {}) {socket}[] <- {a}[3 * i + j];", count / 3)
            }
            _ => format!("{all} {socket}[] <- {a}[i];"),
        }
    }

    pub(super) fn receiving(&mut self, at: Coord, socket: &str, load: Load) -> String {
        let (a, Load { ty, count }) = (self.array(at, load), load);
        let all = format!("i in [0, {count})");
        match self.rng.u8(..12) {
            0 => format!("{all} {{ {ty} v = {socket}[]; if (v > 9) {a}[i] <- v; }}"),
            1 => format!("{all} {a}[i] <+- {socket}[];"),
            2 => format!("{all} {a}[0] <+- {a}[i] * {socket}[];"),
            3 => {
                let fifo = self.fifo(at, ty);
                format!("parallel {{ {all} {fifo}[] <- {socket}[]; {all} {a}[i] <- {fifo}[]; }}")
            }
            4 => {
                let (lock, work) = (self.name("l"), self.work(at));
                self.declare(at, &format!("lock {lock};"));
                format!(
                    "parallel {{ {{ wait {lock}; {work} }} {{ {all} {a}[i] <- {socket}[]; signal {lock}; }} }}"
                )
            }
            5 if load.is_wide() && count > 0 => {
                let (filter, period) = (self.name("g"), self.rng.u16(2..5));
                self.declare(
                    at,
                    &format!("filter {filter}[counter] = {{.limit={}, .socket={socket}}};", period - 1),
                );
                format!("i in [0, {}) {a}[i] <- {socket}[];", count.div_ceil(period))
            }
            6 if load.is_wide() && count > 0 => {
                let (seen, work) = (self.name("n"), self.work(at));
                self.declare(at, &format!("xp {seen} = 0;"));
                let body = format!("{a}[{seen} % {count}] <- v; {seen} <+- 1; if ({seen} == 2) {work}");
                self.listen(at, format!("forever dispatch({socket}) {{ wavelet({ty} v) {{ {body} }} }}"))
            }
            7 => {
                let fifo = self.fifo(at, ty);
                self.kernel(at).first += &format!("i in [0, ∞) {fifo}[] <- {socket}[];\n");
                format!("{all} {a}[i] <- {fifo}[];")
            }
            _ => format!("{all} {a}[i] <- {socket}[];"),
        }
    }

    /// Adds a dispatch that runs beside a PE's other dispatches once its phases are over, and returns the
    /// nothing that is left to do in the phase.
    pub(super) fn listen(&mut self, at: Coord, dispatch: String) -> String {
        let last = &mut self.kernel(at).last;
        let others = last.strip_suffix("}\n").unwrap_or("parallel {\n").to_owned();
        *last = format!("{others}  {dispatch}\n}}\n");
        String::new()
    }
}
