//! Prints the result of placement: the PEs of each kernel, name, route and bank, as repeated rectangles.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tungsten_compile::Program;
use tungsten_compile::program::{ClassId, ImageId, RegionId, TileClass};
use tungsten_ir::fabric::{Bank, Color, Port, Route};
use tungsten_ir::kernel::Name;
use tungsten_ir::{Id, Span, Table, id};
use tungsten_syntax::format::Language;

use super::{Callees, LineComments, bracketed, call_lines, literal, symbol};
use crate::comments::comment;
use crate::names::Names;

id! {
    /// A [`Layer`].
    LayerId;
}

/// One thing that a set of PEs have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layer<'p> {
    /// A variable is found by the name of the region that holds its code, so these go together.
    Code(Option<ImageId>, &'p [RegionId]),
    Route(Color, &'p Route),
    Bank(Bank),
}

/// The distinct layers, each with a place that wrote it.
type Layers<'p> = Table<LayerId, (Layer<'p>, Option<&'p Span>)>;

/// `count` runs of `len` coordinates, which start `step` apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Runs {
    start: u16,
    len: u16,
    step: u16,
    count: u16,
}

struct Writer<'p> {
    program: &'p Program,
    callees: &'p Callees<'p>,
    names: Names,
    /// The variable of each bank that has been used.
    banks: BTreeMap<Bank, String>,
    /// The variable and the definition of each color that has been used.
    colors: BTreeMap<Color, (String, String)>,
}

pub fn write(program: &Program, callees: &Callees<'_>) -> Vec<String> {
    let (layers, by_class) = layers(program);
    let color_spans = program.color_names.iter().flatten().map(|name| &name.span);
    let mut comments = LineComments::new(color_spans.chain(layers.values().filter_map(|&(_, span)| span)));
    let mut writer =
        Writer { program, callees, names: Names::default(), banks: BTreeMap::new(), colors: BTreeMap::new() };
    let mut ordered: Vec<_> = layers.values().zip(cover(program, layers.len(), &by_class)).collect();
    ordered.sort_by_key(|((layer, _), _)| match *layer {
        Layer::Code(..) => None,
        Layer::Route(color, _) => Some(color),
        Layer::Bank(bank) => Some(bank.color(Port::Core)),
    });
    let (mut body, mut parts) = (Vec::new(), Vec::new());
    let mut named: BTreeMap<RegionId, Vec<String>> = BTreeMap::new();
    for (&(layer, span), rectangles) in ordered {
        let (name, lines) = writer.layer(layer, &rectangles);
        body.extend(span.map(|span| comments.take(span)).unwrap_or_default().around(lines));
        match layer {
            Layer::Code(_, regions @ [_, ..]) => {
                regions.iter().for_each(|&region| named.entry(region).or_default().push(name.clone()));
            }
            _ => parts.push(name),
        }
    }
    body.push(String::new());
    for (region, members) in named {
        let text = &program.regions[region].name.text;
        let (name, lines) = writer.union(text, &members);
        body.extend(lines.into_iter().chain([format!("{name} : name({})", symbol(text))]));
        parts.push(name);
    }
    body.extend(writer.whole(&layers, parts));
    [writer.head(&mut comments), body].concat()
}

/// The layers, and those of each class.
fn layers(program: &Program) -> (Layers<'_>, Table<ClassId, Vec<LayerId>>) {
    let (mut layers, mut known) = (Layers::default(), HashMap::new());
    let by_class = program.classes.values().map(|TileClass { code, routes, banks, regions }| {
        let (image, span) = code.as_ref().map(|code| (code.image, &code.span)).unzip();
        let all = (code.is_some() || !regions.is_empty())
            .then_some((Layer::Code(image, regions), span))
            .into_iter();
        let all = all.chain(routes.iter().map(|it| (Layer::Route(it.color, &it.route), Some(&it.span))));
        let all = all.chain(banks.iter().map(|(bank, span)| (Layer::Bank(*bank), Some(span))));
        all.map(|(layer, span)| *known.entry(layer).or_insert_with(|| layers.push((layer, span)))).collect()
    });
    let by_class = by_class.collect();
    (layers, by_class)
}

/// For each layer, Paint's text for regions that together are exactly its PEs.
fn cover(program: &Program, layers: usize, by_class: &Table<ClassId, Vec<LayerId>>) -> Vec<Vec<String>> {
    let origin = program.bounds.origin;
    // The rows in which a layer has each pattern of columns.
    let mut patterns: Vec<BTreeMap<Runs, Vec<u16>>> = vec![BTreeMap::new(); layers];
    let mut columns: BTreeMap<LayerId, Vec<u16>> = BTreeMap::new();
    for (row, y) in program.tiles.chunks(program.bounds.width.into()).zip(origin.y..=u16::MAX) {
        for (&class, x) in row.iter().zip(origin.x..=u16::MAX) {
            by_class[class].iter().for_each(|&layer| columns.entry(layer).or_default().push(x));
        }
        for (layer, xs) in std::mem::take(&mut columns) {
            runs(&xs)
                .into_iter()
                .for_each(|pattern| patterns[layer.index()].entry(pattern).or_default().push(y));
        }
    }
    let regions = |pattern: BTreeMap<Runs, Vec<u16>>| {
        let strips = pattern.into_iter().flat_map(|(x, ys)| runs(&ys).into_iter().map(move |y| (x, y)));
        strips.map(|(x, y)| repeated_rectangle(x, y)).collect()
    };
    patterns.into_iter().map(regions).collect()
}

/// Ascending coordinates as regular runs.
fn runs(coordinates: &[u16]) -> Vec<Runs> {
    let mut all: Vec<Runs> = Vec::new();
    for run in coordinates.chunk_by(|a, b| b - a == 1) {
        let (start, len) = (run[0], run.len() as u16);
        match all.last_mut() {
            Some(last) if last.len == len && last.count == 1 => {
                (last.step, last.count) = (start - last.start, 2)
            }
            Some(last)
                if last.len == len && start - last.start - last.step * (last.count - 1) == last.step =>
            {
                last.count += 1;
            }
            _ => all.push(Runs { start, len, step: len, count: 1 }),
        }
    }
    all
}

fn repeated_rectangle(x: Runs, y: Runs) -> String {
    let rectangle = format!("rect({} {} {} {})", x.start, y.start, x.len, y.len);
    let repeats = [("hstackrep", x), ("vstackrep", y)].into_iter().filter(|(_, runs)| runs.count > 1);
    repeats.fold(rectangle, |one, (builtin, runs)| {
        format!("{builtin}({one} {} {})", runs.count, runs.step - runs.len)
    })
}

impl Writer<'_> {
    /// The definitions of the banks and colors that have been used.
    fn head(&self, comments: &mut LineComments) -> Vec<String> {
        let about =
            "The layout as it was placed, with every size and color fixed. To change one, export again.";
        let mut lines = vec![comment(about, Language::Paint), String::new()];
        lines.extend(self.banks.iter().map(|(bank, name)| format!("let {name} = bank({})", bank.0)));
        for (color, (name, value)) in &self.colors {
            let attached =
                self.program.color_names[usize::from(color.0)].as_ref().map(|it| comments.take(&it.span));
            lines.extend(attached.unwrap_or_default().around(vec![format!("let {name} = {value}")]));
        }
        [lines, vec![String::new()]].concat()
    }

    /// The last lines: the rectangle whose edges decide the host ports, the color pairs, and all the `parts`.
    fn whole(&mut self, layers: &Layers<'_>, parts: Vec<String>) -> Vec<String> {
        let (all, bounds) = (self.names.claim("all"), self.program.bounds);
        let (origin, width, height) = (bounds.origin, bounds.width, bounds.height);
        let mut lines = vec![format!("let {all} = rect({} {} {width} {height})", origin.x, origin.y)];
        let swapping = layers.values().filter_map(|(layer, _)| match layer {
            Layer::Route(color, route) if route.swaps() => Some(color.partner().min(*color)),
            _ => None,
        });
        for color in swapping.collect::<BTreeSet<Color>>() {
            lines.push(format!("{all} : colorpair({} {})", self.color(color), self.color(color.partner())));
        }
        [lines, call_lines("union", &[vec![all], parts].concat())].concat()
    }

    /// The variable of a layer, and the lines that define it.
    fn layer(&mut self, layer: Layer<'_>, rectangles: &[String]) -> (String, Vec<String>) {
        let (wanted, call) = match layer {
            Layer::Code(None, _) => ("idle".to_owned(), None),
            Layer::Code(Some(image), _) => {
                let callee = &self.callees[self.program.images[image].kernel.text.as_str()];
                let words = [vec![symbol(&callee.stem)], bracketed(self.bindings(image))].concat();
                (format!("{}_code", callee.stem), Some(("code", words)))
            }
            Layer::Route(color, route) => {
                let color = self.color(color);
                (format!("{color}_route"), Some(("paint", vec![color, route.to_string()])))
            }
            Layer::Bank(bank) => ("passing".to_owned(), Some(("mp", vec![self.bank(bank)]))),
        };
        let (name, mut lines) = self.union(&wanted, rectangles);
        lines.extend(
            call.into_iter().flat_map(|(builtin, words)| call_lines(&format!("{name} : {builtin}"), &words)),
        );
        (name, lines)
    }

    fn union(&mut self, wanted: &str, parts: &[String]) -> (String, Vec<String>) {
        let name = self.names.claim(wanted);
        let lines = match parts {
            [only] => vec![format!("let {name} = {only}")],
            _ => call_lines(&format!("let {name} = union"), parts),
        };
        (name, lines)
    }

    fn bindings(&mut self, image: ImageId) -> Vec<String> {
        let (program, callees) = (self.program, self.callees);
        let (callee, given) =
            (&callees[program.images[image].kernel.text.as_str()], &program.bindings[image]);
        let params = callee.kernel.params.iter();
        let params = params.filter_map(|(id, it)| Some((&it.name, literal(given.params[id].as_ref()?.0))));
        let sockets = callee.kernel.sockets.iter();
        let sockets =
            sockets.filter_map(|(id, it)| Some((&it.name, self.color(given.sockets[id].as_ref()?.color))));
        let bind = |(name, value): (&Name, String)| format!("{}:{value}", callee.bindings[&name.text]);
        params.chain(sockets).map(bind).collect()
    }

    fn bank(&mut self, bank: Bank) -> String {
        self.banks.entry(bank).or_insert_with(|| self.names.claim("messages")).clone()
    }

    fn color(&mut self, color: Color) -> String {
        if !self.colors.contains_key(&color) {
            let mut given = self.program.bindings.values().flat_map(|it| it.sockets.values().flatten());
            let passes_messages = given.any(|socket| socket.color == color && socket.message_passing);
            let bank = [Bank(0), Bank(1)]
                .into_iter()
                .find(|bank| passes_messages && bank.color(Port::Core) == color);
            let value = format!("color({})", bank.map_or(color.0.to_string(), |bank| self.bank(bank)));
            let wanted =
                self.program.color_names[usize::from(color.0)].as_ref().map(|name| name.text.clone());
            let name = self.names.claim(&wanted.unwrap_or_else(|| format!("c{}", color.0)));
            self.colors.insert(color, (name, value));
        }
        self.colors[&color].0.clone()
    }
}
