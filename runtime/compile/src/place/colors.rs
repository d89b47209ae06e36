//! Gives each color of a layout one of the machine's numbers.

use std::collections::BTreeMap;

use tungsten_ir::fabric::{Bank, Color, Colors, Port};
use tungsten_ir::layout::{BankId, Bound, ColorId, ColorOp, Layout, Name, Numbering, RegionId, RegionOp};
use tungsten_ir::machine::Machine;
use tungsten_ir::{Code, Diagnostic};

use super::annotations::Annotation;
use super::lattices::Lattices;
use super::numbers::Numbers;
use super::transport::Partners;
use super::{Errors, Fallible, Placed};

/// What the placed regions ask of one color.
#[derive(Clone, Copy, Default)]
struct Constraints {
    /// A `paint` that gives it several positions.
    switches: Option<RegionId>,
    /// A `paint` that gives it an `X` rule.
    swaps: Option<RegionId>,
    /// Its partner, and what paired them.
    partner: Option<(ColorId, RegionId)>,
}

/// The numbers of the colors and banks that some PE uses.
pub(super) struct ColorAllocation<'a> {
    layout: &'a Layout,
    numbers: &'a Numbers<'a>,
    machine: &'a Machine,
    constraints: BTreeMap<ColorId, Constraints>,
    colors: BTreeMap<ColorId, Color>,
    banks: BTreeMap<BankId, Bank>,
    /// What holds each number, for messages.
    holders: [Option<String>; Color::COUNT],
}

impl<'a> ColorAllocation<'a> {
    pub fn assign(
        layout: &'a Layout,
        numbers: &'a Numbers<'a>,
        lattices: &Lattices,
        partners: &[Partners],
        machine: &'a Machine,
    ) -> Placed<Self> {
        let (constraints, colors, banks) = Default::default();
        let mut this =
            Self { layout, numbers, machine, constraints, colors, banks, holders: Default::default() };
        let mut errors = Errors::default();
        let mut report = |result: Fallible| result.unwrap_or_else(|error| errors.report(error));
        for annotation in lattices.annotations.all(lattices.all.iter().map(|lattice| lattice.annotations)) {
            report(this.note(annotation));
        }
        for &op in &lattices.used {
            if let RegionOp::ColorPair { colors, .. } = layout.regions[op].op {
                report(this.pair(&Partners { colors: colors.map(|color| numbers.color(color)), op }));
            }
        }
        partners.iter().for_each(|pair| report(this.pair(pair)));
        layout.colors.ids().for_each(|color| report(this.fix(color)));
        for (color, constraints) in this.constraints.clone() {
            report(this.fix_partner(color, constraints));
        }
        errors.or(())?;
        this.number_free_colors()?;
        let mut errors = Errors::default();
        let unable = this.constraints.keys().filter_map(|&color| this.check_switch(color));
        unable.for_each(|error| errors.report(error));
        errors.or(this)
    }

    /// The number of a color that some PE uses.
    pub fn color(&self, color: ColorId) -> Color {
        self.colors[&self.numbers.color(color)]
    }

    /// The number of a bank that some PE uses.
    pub fn bank(&self, bank: BankId) -> Bank {
        self.banks[&bank]
    }

    /// Whether `color` is the one on which some bank meets the core.
    pub fn passes_messages(&self, color: Color) -> bool {
        self.banks.values().any(|bank| bank.color(Port::Core) == color)
    }

    /// The numbers that a router which has `color` can give to nothing else: its own and its partner's.
    pub fn occupied_by(&self, color: ColorId) -> impl Iterator<Item = Color> {
        let (number, constraints) = (self.color(color), self.constraints[&self.numbers.color(color)]);
        let is_paired = constraints.partner.is_some() || constraints.swaps.is_some();
        [number].into_iter().chain(is_paired.then_some(number.partner()))
    }

    /// The numbers that connections may take, best first: those that nothing holds, and then those of free
    /// colors, for routers where these are absent. A kernel may use a fixed number without any `paint`.
    pub fn shareable(&self) -> Vec<Color> {
        let fixed = self.colors.keys().filter(|&&id| !self.is_free(id)).map(|id| self.colors[id]);
        let fixed: Colors = fixed.flat_map(|color| [color, color.partner()]).collect();
        let free: Colors = self.colors.values().copied().filter(|&color| !fixed.contains(color)).collect();
        Color::all().filter(|color| self.holders[usize::from(color.0)].is_none()).chain(free.iter()).collect()
    }

    /// What the layout calls each color that it uses.
    pub fn names(&self) -> [Option<Name>; Color::COUNT] {
        let mut names: [Option<Name>; Color::COUNT] = Default::default();
        for color in self.constraints.keys() {
            let (node, number) = (&self.layout.colors[*color], usize::from(self.colors[color].0));
            if let ColorOp::New { name: Some(text), .. } = &node.op {
                names[number].get_or_insert_with(|| Name { text: text.clone(), span: node.span.clone() });
            }
        }
        names
    }

    /// How messages refer to `color`.
    pub fn describe(&self, color: ColorId) -> String {
        let node = &self.layout.colors[self.numbers.color(color)];
        match &node.op {
            ColorOp::New { name: Some(name), .. } => format!("`{name}`"),
            _ => format!("the `{}` of line {}", node.span.text(), node.span.line()),
        }
    }

    fn constraints(&mut self, color: ColorId) -> &mut Constraints {
        self.constraints.entry(self.numbers.color(color)).or_default()
    }

    fn note(&mut self, annotation: Annotation) -> Fallible {
        let op = match annotation {
            Annotation::Op(op) | Annotation::Paint { op, .. } => op,
            Annotation::Hop { color, .. } | Annotation::Completes { color, .. } => {
                self.constraints(color);
                return Ok(());
            }
            Annotation::Flip(_)
            | Annotation::Shift(_)
            | Annotation::Copy { .. }
            | Annotation::Connected { .. }
            | Annotation::Socket { .. } => return Ok(()),
        };
        match &self.layout.regions[op].op {
            RegionOp::Paint { color, rule, .. } => {
                let (constraints, positions) = (self.constraints(*color), &rule.route.positions);
                constraints.switches = constraints.switches.or((positions.len() > 1).then_some(op));
                constraints.swaps =
                    constraints.swaps.or(positions.iter().any(|position| position.swaps).then_some(op));
            }
            RegionOp::Code { bindings, .. } => {
                for binding in bindings {
                    if let Bound::Color(color) = binding.value {
                        self.constraints(color);
                    }
                }
            }
            RegionOp::Mp { bank, .. } => drop(self.reserve(*bank)?),
            _ => {}
        }
        Ok(())
    }

    fn pair(&mut self, &Partners { colors: [a, b], op }: &Partners) -> Fallible {
        if !self.constraints.contains_key(&a) && !self.constraints.contains_key(&b) {
            return Ok(());
        }
        let conflict = |message| {
            let error = self.layout.regions[op].error(Code::RouteConflict, message);
            error.help("partners' numbers differ in the lowest bit, so a color has exactly one")
        };
        if a == b {
            return Err(conflict(format!("{} cannot be its own partner", self.describe(a))));
        }
        for (color, partner) in [(a, b), (b, a)] {
            match *self.constraints.entry(color).or_default().partner.get_or_insert((partner, op)) {
                (known, _) if known == partner => {}
                (known, earlier) => {
                    let error = conflict(format!("{} has two partners", self.describe(color)));
                    return Err(
                        error.at(&self.layout.regions[earlier], format!("{} is one", self.describe(known)))
                    );
                }
            }
        }
        Ok(())
    }

    fn reserve(&mut self, id: BankId) -> Fallible<Bank> {
        let (node, Machine { arch, banks, .. }) = (&self.layout.banks[id], self.machine);
        let number = self.numbers.integer(node.op)?;
        if *banks == 0 {
            let error = node.error(Code::Unsupported, format!("{arch} has no message passing"));
            return Err(error.help("choose wse3, or paint routes"));
        }
        let bank = u8::try_from(number).ok().filter(|number| number < banks).map(Bank).ok_or_else(|| {
            node.error(Code::ColorExhausted, format!("{arch} has no bank {number}"))
                .help(format!("its banks are numbered from 0 to {}", banks - 1))
        })?;
        bank.colors().iter().for_each(|color| self.hold(color, format!("bank {number}")));
        self.banks.insert(id, bank);
        Ok(bank)
    }

    fn hold(&mut self, color: Color, holder: String) {
        self.holders[usize::from(color.0)].get_or_insert(holder);
    }

    fn give(&mut self, id: ColorId, color: Color) {
        self.colors.insert(id, color);
        let (name, node) = (self.describe(id), &self.layout.colors[id]);
        // A name alone tells nothing where a `define` or a later `let` repeats it.
        let holder = match (&node.called_at, &node.op) {
            (Some(call), _) => {
                let function = call.text().split('(').next().unwrap_or_default().trim();
                format!("{name} in the call of `{function}` on line {}", call.line())
            }
            (None, ColorOp::New { name: Some(_), .. }) => format!("{name} of line {}", node.span.line()),
            (None, _) => name,
        };
        self.hold(color, holder);
    }

    /// Reserves a fixed number. It does so even if no PE uses the color, since a kernel may write its route
    /// register.
    fn fix(&mut self, id: ColorId) -> Fallible {
        let node = &self.layout.colors[id];
        let color = match node.op {
            ColorOp::New { number: Numbering::Bank(bank), .. } if self.constraints.contains_key(&id) => {
                self.reserve(bank)?.color(Port::Core)
            }
            ColorOp::New { number: Numbering::Fixed(number), .. } => {
                let number = self.numbers.integer(number)?;
                Color::all().find(|color| i64::from(color.0) == number).ok_or_else(|| {
                    node.error(Code::ColorExhausted, format!("there is no color {number}"))
                        .help(format!("colors are numbered from 0 to {}", Color::COUNT - 1))
                })?
            }
            _ => return Ok(()),
        };
        self.give(id, color);
        Ok(())
    }

    /// Settles what follows from the number of `id` being fixed, or from its having no partner.
    fn fix_partner(&mut self, id: ColorId, constraints: Constraints) -> Fallible {
        let name = self.describe(id);
        match (self.colors.get(&id).map(|color| color.partner()), constraints.partner, constraints.swaps) {
            (Some(wanted), Some((partner, op)), _) => {
                let holder = &self.holders[usize::from(wanted.0)];
                let obstacle = match (self.colors.get(&partner), holder) {
                    (Some(&number), _) if number == wanted => return Ok(()),
                    (Some(_), _) => "their numbers are fixed".to_owned(),
                    (None, Some(holder)) => format!("{holder} holds color {}", wanted.0),
                    (None, None) => {
                        self.give(partner, wanted);
                        return Ok(());
                    }
                };
                let [a, b] = [id.min(partner), id.max(partner)].map(|color| self.describe(color));
                let message = format!("{a} and {b} cannot be partners: {obstacle}");
                let help =
                    "partners' numbers differ in the lowest bit alone; `color()` leaves the choice open";
                Err(self.layout.regions[op].error(Code::RouteConflict, message).help(help))
            }
            (Some(wanted), None, Some(_)) => {
                self.hold(wanted, format!("the partner of {name}"));
                Ok(())
            }
            (None, None, Some(op)) if self.is_free(id) => {
                Err(Diagnostic::error(Code::Unbound, format!("{name} has an `X` rule and no partner"))
                    .at(&self.layout.regions[op], "this takes its input from the partner color")
                    .help("name the partner with `colorpair(region a b)`"))
            }
            _ => Ok(()),
        }
    }

    fn is_free(&self, id: ColorId) -> bool {
        matches!(self.layout.colors[id].op, ColorOp::New { number: Numbering::Free, .. })
    }

    /// Colors that must switch go first, and pairs before single colors. A single color that switches prefers a
    /// number whose partner is taken, which keeps whole pairs free. So this fails only if no numbering exists.
    fn number_free_colors(&mut self) -> Fallible {
        let switches = |color| self.constraints[&color].switches.is_some();
        let free = self.constraints.iter().filter(|(color, _)| !self.colors.contains_key(color));
        let mut groups: Vec<_> = free
            .map(|(&color, constraints)| (color, constraints.partner.map(|(partner, _)| partner)))
            .filter(|&(color, partner)| partner.is_none_or(|partner| color < partner))
            .map(|(color, partner)| (switches(color) || partner.is_some_and(switches), color, partner))
            .collect();
        groups.sort_by_key(|&(switches, _, partner)| (!switches, partner.is_none()));
        for (switches, id, partner) in groups {
            let allowed = if switches { self.machine.switching_colors } else { Colors::ALL };
            let open = |color: Color| self.holders[usize::from(color.0)].is_none();
            let candidates = allowed.iter().filter(|&color| open(color));
            let chosen = match partner {
                Some(_) => candidates.filter(|color| open(color.partner())).min(),
                None => candidates.min_by_key(|color| switches && open(color.partner())),
            };
            let color = chosen.ok_or_else(|| self.exhausted(id, switches, partner.is_some()))?;
            self.give(id, color);
            partner.into_iter().for_each(|partner| self.give(partner, color.partner()));
        }
        Ok(())
    }

    fn exhausted(&self, id: ColorId, switches: bool, paired: bool) -> Diagnostic {
        let what = if paired { "pair of colors" } else { "color" };
        let able = if switches { " that can switch" } else { "" };
        let message = format!("no {what}{able} is left for {}", self.describe(id));
        let mut first = 0;
        let runs = self.holders.chunk_by(|a, b| a == b).map(|run| {
            let numbers =
                if run.len() > 1 { format!("{first}-{}", first + run.len() - 1) } else { first.to_string() };
            first += run.len();
            format!("{numbers:>5}: {}", run[0].as_deref().unwrap_or("free"))
        });
        let node = &self.layout.colors[id];
        let repeats =
            self.colors.keys().filter(|&&other| self.layout.colors[other].span == node.span).count();
        let help = match repeats {
            0 => "routes that never meet in a router can share one color".into(),
            _ => format!(
                "each call makes a new color here, {repeats} so far; calls whose routes never meet in a router \
                 can share one that you pass in"
            ),
        };
        node.error(Code::ColorExhausted, message)
            .note(format!("what holds each color:\n{}", runs.collect::<Vec<_>>().join("\n")))
            .help(help)
    }

    fn check_switch(&self, id: ColorId) -> Option<Diagnostic> {
        let (op, color) = (self.constraints[&id].switches?, self.colors[&id]);
        let able = self.machine.switching_colors;
        (!able.contains(color)).then(|| {
            let numbers: Vec<String> = able.iter().map(|color| color.0.to_string()).collect();
            let message = format!("{} is color {}, which cannot switch", self.describe(id), color.0);
            Diagnostic::error(Code::SwitchColor, message)
                .at(&self.layout.regions[op], "this route has several positions")
                .at(&self.layout.colors[id], "")
                .help(format!("leave the choice to `color()`, or take one of {}", numbers.join(", ")))
        })
    }
}
