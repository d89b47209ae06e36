//! The builder calls for a layout: one for each node of its graph.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use tungsten_ir::Id;
use tungsten_ir::fabric::{Pop, Ports};
use tungsten_ir::kernel::{Kernel, Name};
use tungsten_ir::layout::{
    BankId, Binding, Bound, ColorId, ColorOp, Layout, Number, NumberId, NumberOp, Numbering, ParamId,
    RegionId, RegionOp, Rule, Select,
};

use super::kernel::slots;
use super::{Placed, array, call, constants, float, member, option, positions, scope};
use crate::layout::Program;

/// The variable that holds a node.
trait Node: Id {
    const WORD: &str;

    fn var(self) -> Ident {
        format_ident!("{}_{}", Self::WORD, self.index())
    }
}

macro_rules! nodes {
    ($($id:ty: $word:literal),*) => {$(
        impl Node for $id {
            const WORD: &str = $word;
        }
    )*};
}

nodes!(ParamId: "parameter", NumberId: "number", BankId: "bank", ColorId: "color", RegionId: "region");

/// The statements that build `layout` in `builder`, and then the arguments of `generated::design`.
pub fn layout(program: &Program<'_>) -> (TokenStream, TokenStream) {
    let (mut layout, Program { kernels, runtime, .. }) = (program.layout.clone(), program);
    let instances = kernels.iter().enumerate().filter(|(_, it)| it.module.is_none()).map(|(position, it)| {
        let (name, instance) = (format_ident!("kernel_{position}"), &it.instance);
        quote!(let #name = <#instance as #runtime::generated::Instance>::kernel();)
    });
    order_bindings(&mut layout, kernels);
    let params = layout.params.iter().map(|(id, param)| {
        let ty = option(param.ty.map(|ty| member(quote!(typed_ir::NumberType), ty)));
        (id.var(), call!(parameter(param.name.text, ty)))
    });
    let number = |id, op| rust_number(program, id).unwrap_or_else(|| number(op));
    let numbers = layout.numbers.iter().map(|(id, node)| (id.var(), number(id, &node.op)));
    let banks = layout.banks.iter().map(|(id, node)| (id.var(), call!(bank(node.op.var()))));
    let colors = layout.colors.iter().map(|(id, node)| (id.var(), color(&node.op)));
    let regions = layout.regions.iter().map(|(id, node)| (id.var(), region(&node.op, kernels)));
    let nodes = params.chain(numbers).chain(banks).chain(colors).chain(regions);
    let (vars, calls): (Vec<_>, Vec<_>) = nodes.unzip();
    let (name, root) = (layout.name.text.clone(), layout.root.map(Node::var));
    let positions = positions(layout);
    let statements = quote! {
        #(#instances)*
        let builder = typed_ir::LayoutBuilder::new(#name);
        #(let #vars = builder.#calls;)*
    };
    (statements, quote!(builder, #root, #positions))
}

/// The call for a number that comes from Rust.
fn rust_number(program: &Program<'_>, id: NumberId) -> Option<TokenStream> {
    let number = program.composition.numbers.iter().find(|number| number.number == id)?;
    let (name, arguments, runtime) =
        (&program.item.name, program.item.signature.arguments(), program.runtime);
    let owner = number.owner.map_or(quote!(#name<#arguments>), |owner| scope::referenced(program, owner));
    let key = constants::key(&number.span);
    Some(call!(number(quote!(<#owner as #runtime::generated::Constants>::constant(&[#key]).number()))))
}

/// A struct of bindings gives them in the order of its fields, and their spans must follow.
fn order_bindings(layout: &mut Layout, kernels: &[Placed]) {
    for node in layout.regions.values_mut() {
        if let RegionOp::Code { kernel, bindings, .. } = &mut node.op
            && let Some(Placed { kernel: Some(kernel), module: Some(_), .. }) =
                kernels.iter().find(|it| it.placed.name.text == kernel.text)
        {
            let slots = slots(kernel);
            bindings.sort_by_key(|binding| slots.iter().position(|slot| slot.name == binding.name.text));
        }
    }
}

fn setif<T: Node>(select: &Select<T>) -> TokenStream {
    call!(setif(select.condition.var(), select.then.var(), select.otherwise.var()))
}

fn number(op: &NumberOp) -> TokenStream {
    match op {
        NumberOp::Literal(Number::Int(value)) => call!(number(Literal::i64_suffixed(*value))),
        NumberOp::Literal(Number::Float(value)) => call!(number(float(*value))),
        NumberOp::Param(param) => call!(number(param.var())),
        NumberOp::Negate(value) => call!(negate(value.var())),
        NumberOp::Binary(operator, left, right) => {
            call!(binary(left.var(), member(quote!(typed_ir::Operator), operator), right.var()))
        }
        NumberOp::Select(select) => setif(select),
        NumberOp::Range(lo, hi) => call!(range(lo.var(), hi.var())),
        NumberOp::Placed(name) => call!(placed(name.text)),
    }
}

fn color(op: &ColorOp) -> TokenStream {
    match op {
        ColorOp::New { name, number } => match (option(name.as_ref()), number) {
            (name, Numbering::Free) => call!(color(name)),
            (name, Numbering::Fixed(number)) => call!(fixed_color(name, number.var())),
            (name, Numbering::Bank(bank)) => call!(bank_color(name, bank.var())),
        },
        ColorOp::Select(select) => setif(select),
    }
}

fn region(op: &RegionOp, kernels: &[Placed]) -> TokenStream {
    let axis = |axis| member(quote!(typed_ir::Axis), axis);
    match op {
        RegionOp::Rect { x, y, width, height, dimensions } if dimensions.is_empty() => {
            call!(rect(x.var(), y.var(), width.var(), height.var()))
        }
        RegionOp::Rect { x, y, width, height, dimensions } => {
            let names = dimensions.iter().map(|name| &name.text);
            call!(named_rect(list(&[*x, *y, *width, *height]), quote!(&[#(#names),*])))
        }
        RegionOp::Code { region, kernel, bindings } => {
            call!(code(region.var(), code(kernel, bindings, kernels)))
        }
        RegionOp::Name { region, name } => call!(name(region.var(), name.text)),
        RegionOp::Paint { region, color, rule: painted } => {
            call!(paint(region.var(), color.var(), rule(painted)))
        }
        RegionOp::Mp { region, bank } => call!(mp(region.var(), bank.var())),
        RegionOp::ColorPair { region, colors: [a, b] } => call!(colorpair(region.var(), a.var(), b.var())),
        RegionOp::Union(parts) => call!(union(list(parts))),
        RegionOp::Stack { axis: along, parts } => call!(stack(axis(along), list(parts))),
        RegionOp::StackRep { axis: along, region, count, gap, dimension } => {
            let (gap, dimension) =
                (option(gap.map(Node::var)), option(dimension.as_ref().map(|name| &name.text)));
            call!(stackrep(axis(along), region.var(), count.var(), gap, dimension))
        }
        RegionOp::Rep { region, dimension, count, dx, dy } => {
            call!(rep(region.var(), dimension.text, count.var(), dx.var(), dy.var()))
        }
        RegionOp::Place { region, dx, dy } => call!(place(region.var(), dx.var(), dy.var())),
        RegionOp::Flip { axis: along, region } => call!(flip(axis(along), region.var())),
        RegionOp::ArrayPlace { region, x, y, values } => {
            let (names, values): (Vec<_>, Vec<_>) =
                values.iter().map(|(name, value)| (&name.text, value.var())).unzip();
            let values = quote!(&[#((#names, #values)),*]);
            call!(arrayplace(region.var(), option(x.map(Node::var)), y.var(), values))
        }
        RegionOp::Terminal { region, name, color } => call!(terminal(region.var(), name.text, color.var())),
        RegionOp::Connect { region, sender, receiver, offset } => {
            let offset = option(offset.map(|offset| list(&offset)));
            call!(connect(region.var(), sender.text, receiver.text, offset))
        }
        RegionOp::Transport { from, to, name } => call!(transport(from.text, to.text, name.text)),
        RegionOp::Select(select) => setif(select),
    }
}

fn list(nodes: &[impl Node]) -> TokenStream {
    array(nodes.iter().map(|node| node.var()))
}

/// The kernel's struct of bindings, if it has one. Code that the layout never places may not fit that, and
/// binds by name.
fn code(kernel: &Name, bindings: &[Binding], kernels: &[Placed]) -> TokenStream {
    let name = &kernel.text;
    let start = match kernels.iter().enumerate().find(|(_, it)| it.placed.name.text == *name) {
        Some((_, Placed { kernel: Some(kernel), module: Some(path), .. })) => {
            match fields(kernel, bindings) {
                Some(fields) => {
                    return quote!(typed_ir::Code::from(#path::Bindings { #fields }).renamed(#name));
                }
                None => quote!(typed_ir::Code::new(&#path::KERNEL).renamed(#name)),
            }
        }
        Some((position, _)) => {
            let kernel = format_ident!("kernel_{position}");
            quote!(typed_ir::Code::new(&#kernel).renamed(#name))
        }
        None => quote!(typed_ir::Code::by_name(#name)),
    };
    let (names, values) = (bindings.iter().map(|binding| &binding.name.text), bindings.iter().map(value));
    quote!(#start #(.bind(#names, #values))*)
}

fn fields(kernel: &Kernel, bindings: &[Binding]) -> Option<TokenStream> {
    let (mut bindings, mut fields) = (bindings.iter().peekable(), TokenStream::new());
    for slot in slots(kernel) {
        let fits = |binding: &&Binding| {
            binding.name.text == slot.name && matches!(binding.value, Bound::Color(_)) == slot.is_socket
        };
        let (field, value) = (slot.field, bindings.next_if(fits).map(value));
        let value = if slot.is_required { value?.into_token_stream() } else { option(value) };
        fields.extend(quote!(#field: #value,));
    }
    bindings.next().is_none().then_some(fields)
}

fn value(binding: &Binding) -> Ident {
    match binding.value {
        Bound::Number(number) => number.var(),
        Bound::Color(color) => color.var(),
    }
}

fn rule(Rule { route, trims }: &Rule) -> TokenStream {
    let port = |port| member(quote!(typed_ir::Port), port);
    let ports = |ports: Ports| array(ports.iter().map(port));
    let mut calls = Vec::new();
    for (index, (position, trim)) in route.positions.iter().zip(trims).enumerate() {
        let input = position.input.map_or(quote!(None), port);
        let outputs = ports(position.outputs);
        calls.push(if index == 0 { call!(new(input, outputs)) } else { call!(then(input, outputs)) });
        calls.extend(position.swaps.then(|| quote!(swapped())));
        calls.extend((!trim.input.is_empty()).then(|| call!(trim_input(ports(trim.input)))));
        calls.extend((!trim.outputs.is_empty()).then(|| call!(trim_outputs(ports(trim.outputs)))));
        calls.extend((index > 0 && index == usize::from(route.start)).then(|| quote!(starting())));
    }
    calls.extend((route.pop != Pop::Never).then(|| call!(pop(member(quote!(typed_ir::Pop), route.pop)))));
    calls.extend(route.ring.then(|| quote!(ring())));
    quote!(typed_ir::Rule::#(#calls).*)
}
