//! What a page shows before any run: PEs, kernels, sources and routes.

use indexmap::IndexSet;
use serde_json::{Value, json};
use tungsten_compile::image::{Image, Member, Shape};
use tungsten_compile::program::{ClassId, ImageId, Program};
use tungsten_ir::fabric::{Bank, Color, Colors, Port, Route};
use tungsten_ir::kernel::Name;
use tungsten_ir::{Id, Table};
use tungsten_sim::state::Buffer;

use super::pack::{area, packed};
use super::slot;
use super::value_types::ValueTypes;
use crate::lines::Lines;
use crate::record::counters::Cause;
use crate::record::snapshots::kept;
use crate::routes::label;
use crate::routes::strokes::{CORE, Lanes, Stroke};

/// How a router forwards a color: by a route, or by address in a bank.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Way {
    Route(Color, Route),
    Bank(Bank),
}

/// Every way that the page may have to draw, including those that kernels write.
pub type Ways = IndexSet<Way>;

pub fn describe(program: &Program, lines: &Lines, ways: &mut Ways, data: &mut Value) {
    let (mut kernels, mut classes) = (IndexSet::new(), IndexSet::new());
    let of_image: Table<ImageId, usize> =
        program.images.values().map(|image| kernels.insert_full(kernel(image)).0).collect();
    let of_class = program.classes.values().map(|class| {
        let routes = class.routes.iter().map(|painted| Way::Route(painted.color, painted.route.clone()));
        let all = routes.chain(class.banks.iter().map(|(bank, _)| Way::Bank(*bank)));
        let class = json!({
            "kernel": class.image().map(|image| of_image[image]),
            "regions": Value::from_iter(class.regions.iter().map(|region| region.index())),
            "ways": Value::from_iter(all.map(|way| ways.insert_full(way).0)),
        });
        classes.insert_full(class).0
    });
    let of_class: Table<ClassId, usize> = of_class.collect();

    let machine = program.machine;
    data["bounds"] = area(program.bounds);
    data["machine"] =
        json!({"name": machine.arch.to_string(), "hop": machine.delays.hop, "depth": machine.router_buffer});
    let link = |port: Port| json!({"letter": port.letter().to_string(), "dx": port.offset().0, "dy": port.offset().1});
    data["links"] = Port::LINKS.map(link).into();
    data["causes"] = Cause::ALL.map(Cause::name).into();
    data["tiles"] = packed(program.tiles.iter().map(|&class| of_class[class] as u64));
    data["classes"] = classes.into_iter().collect();
    data["kernels"] = kernels.into_iter().collect();
    data["regions"] = program.regions.values().map(|region| region.name.text.as_str()).collect();
    let sources = lines.files.values().map(|file| &file.source);
    data["files"] =
        sources.map(|one| json!({"name": one.name, "first": one.first_line, "text": one.text})).collect();
    data["lines"] = lines.lines.values().map(|line| json!([line.file.index(), line.index])).collect();
}

fn kernel(image: &Image) -> Value {
    let queue = |buffer, number: u8, color: Color, depth: u8, sockets: &[Name]| {
        let sockets = Value::from_iter(sockets.iter().map(|name| name.text.as_str()));
        json!({"slot": slot(buffer), "isInput": matches!(buffer, Buffer::Input(_)), "number": number,
            "color": color.0, "depth": depth, "sockets": sockets})
    };
    let inputs =
        image.inputs.iter().map(|q| queue(Buffer::Input(q.queue), q.queue.0, q.color, q.depth, &q.sockets));
    let outputs =
        image.outputs.iter().map(|q| queue(Buffer::Output(q.queue), q.queue.0, q.color, q.depth, &q.sockets));
    let variables = kept(image, 0).map(|(symbol, _)| {
        json!({"name": symbol.name.text, "type": symbol.shape.to_string(), "shape": shape(&symbol.shape)})
    });
    json!({
        "name": image.kernel.text,
        "reconfigures": image.reconfigures,
        "queues": Value::from_iter(inputs.chain(outputs)),
        "variables": Value::from_iter(variables),
    })
}

fn shape(of: &Shape) -> Value {
    let mut value = match of {
        Shape::Scalar(scalar) => json!({"scalar": scalar.to_string()}),
        Shape::Array { len, element, .. } => json!({"length": len, "element": shape(element)}),
        Shape::Record { members, .. } => {
            let member =
                |it: &Member| json!({"name": it.name, "offset": it.offset, "shape": shape(&it.shape)});
            json!({"members": Value::from_iter(members.iter().map(member))})
        }
    };
    value["words"] = of.words().into();
    value
}

/// Adds the colors and the curves of all the ways, which share their lanes.
pub fn draw(program: &Program, ways: Ways, data: &mut Value) {
    let (mut lanes, mut swapped) = (Lanes::default(), Colors::NONE);
    for way in &ways {
        match way {
            Way::Route(color, route) => {
                lanes.add(*color, route);
                if route.swaps() {
                    swapped.insert(*color);
                    swapped.insert(color.partner());
                }
            }
            Way::Bank(bank) => lanes.add_bank(*bank),
        }
    }
    let curves = |strokes: Vec<Stroke>| {
        Value::from_iter(strokes.into_iter().map(|Stroke { line, head, middle, tag, positions }| {
            json!({"line": line, "head": head, "middle": [middle.0, middle.1],
                "tag": tag.map(|tag| [tag.0, tag.1]), "positions": positions})
        }))
    };
    let way = |way: &Way| match way {
        Way::Route(color, route) => json!({
            "color": color.0,
            "positions": Value::from_iter(route.positions.iter().map(ToString::to_string)),
            "start": route.start,
            "rule": route.to_string(),
            "strokes": curves(lanes.strokes(*color, route)),
        }),
        Way::Bank(bank) => json!({
            "color": bank.color(Port::Core).0,
            "positions": [],
            "start": 0,
            "isBank": true,
            "strokes": curves(lanes.bank_strokes(*bank)),
        }),
    };
    let value_types = ValueTypes::of(program);
    let color = |color: Color| {
        let partner = swapped.contains(color).then(|| color.partner());
        let types = value_types.on([color, lanes.leader(color)].into_iter().chain(partner).collect());
        let named =
            |words| Value::from_iter(types.iter().filter(|ty| ty.words() == words).map(ToString::to_string));
        let offset = |port: Port| (port.letter(), lanes.offset(color, port));
        json!({
            "number": color.0,
            "name": lanes.bank(color).map_or_else(|| label(program, color), |bank| format!("bank {}", bank.0)),
            "leader": lanes.leader(color).0,
            "isUsed": lanes.colors().contains(color),
            "hue": lanes.hue(color),
            "partner": partner.map(|partner| partner.0),
            "narrowTypes": named(1),
            "wideTypes": named(2),
            "offsets": Value::from_iter(Port::LINKS.map(offset)),
        })
    };
    data["ways"] = ways.iter().map(way).collect();
    data["colors"] = Color::all().map(color).collect();
    data["drawing"] = json!({"core": CORE, "line": lanes.width()});
}
