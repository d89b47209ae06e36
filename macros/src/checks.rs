//! Runs the protocol checker on a layout, at the values and types that `#[check]` or the defaults give.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Token};
use tungsten_check::Budget;
use tungsten_ir::holes::{Constant, Hole};
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Layout, Number, NumberOp, NumberType, Parameters};
use tungsten_ir::machine::Arch;
use tungsten_ir::{Code, Diagnostic, Level};
use tungsten_syntax::paint::PlacedKernel;
use tungsten_syntax::rust::{self, DefaultValue, GenericArgument};
use tungsten_syntax::tungsten::{Instance, RustConstant};

use crate::layout::Program;
use crate::literals::evaluate;
use crate::report::{has_errors, is_repeat};
use crate::signature::{self, Types};

/// `N = 3`, `T = f16` or `arch = wse2`, in a `#[check]`.
pub struct Setting {
    name: Ident,
    value: Expr,
}

impl Parse for Setting {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Self { name, value: input.parse()? })
    }
}

/// One run of the checker.
struct Case {
    arch: Arch,
    types: Types,
    /// The layout's parameters and const generics, and the Rust constants that `#[check]` names.
    values: Parameters,
    constants: Parameters,
}

/// Adds the findings to `diagnostics`, and gives the mistakes in the `#[check]` attributes.
pub fn run(program: &mut Program<'_>, diagnostics: &mut Vec<Diagnostic>) -> TokenStream {
    let levels = program.levels();
    let mut all = levels.grade(check_bindings(program));
    let can_place = !has_errors(&all);
    let mut options = tungsten_check::Options { arch: Arch::default(), levels, budget: Budget::MACRO };
    let (cases, mistakes) = cases(program);
    let cases = cases.unwrap_or_else(|why| {
        let note = Diagnostic::new(Level::Note, Code::Undecided, why).label(&program.layout.name.span, "");
        all.extend(options.levels.grade([note.help("give the values to check it at with `#[check(...)]`")]));
        Vec::new()
    });
    // All cases share one budget, and each leaves what it does not need to the rest.
    let mut steps = Budget::MACRO.steps;
    for (done, case) in cases.iter().enumerate().filter(|_| can_place) {
        (options.arch, options.budget.steps) = (case.arch, steps / (cases.len() - done) as u64);
        let mut found = match instantiate(program, case) {
            Ok((layout, kernels)) => {
                let checked =
                    tungsten_check::check(&layout, &Vec::from_iter(&kernels), &case.values, &options);
                steps -= checked.steps;
                checked.diagnostics
            }
            Err(undecided) => options.levels.grade([*undecided]),
        };
        found.retain(|found| !all.iter().any(|known| known.level == found.level && is_repeat(known, found)));
        all.extend(found.into_iter().map(|found| in_layout(program, found, case)));
    }
    diagnostics.extend(all);
    mistakes
}

/// A kernel that the builder makes does not exist yet, so its bindings are checked when it is loaded.
fn check_bindings(program: &Program<'_>) -> Vec<Diagnostic> {
    let kernels = Vec::from_iter(program.kernels.iter().filter_map(|placed| placed.kernel.as_ref()));
    let is_built = |span: &tungsten_ir::Span| {
        let is_missing = |name: &str| kernels.iter().all(|it| it.name.text != name);
        program.layout.codes().any(|(name, _)| name.span == *span && is_missing(&name.text))
    };
    let mut found = tungsten_compile::check_bindings(&program.layout, &kernels);
    found.retain(|found| !found.span().is_some_and(is_built));
    found
}

/// The cases of each `#[check]`; or else those of the defaults, or why there are none.
fn cases(program: &mut Program<'_>) -> (Result<Vec<Case>, &'static str>, TokenStream) {
    let item = program.item;
    if item.attributes.checks.is_empty() {
        let unknown =
            "a parameter has no default that is a literal, so the layout is not checked as it compiles";
        return (settings(program, &[], item.span()).map_err(|_| unknown), TokenStream::new());
    }
    let (mut cases, mut mistakes) = (Vec::new(), TokenStream::new());
    for (span, given) in &item.attributes.checks {
        match settings(program, given, *span) {
            Ok(found) => cases.extend(found),
            Err(mistake) => mistakes.extend(mistake.into_compile_error()),
        }
    }
    (Ok(cases), mistakes)
}

/// One case for each combination of types that `given` leaves open.
fn settings(program: &mut Program<'_>, given: &[Setting], span: Span) -> syn::Result<Vec<Case>> {
    let signature = &program.item.signature;
    let consts = signature.generics.iter().filter(|generic| generic.bound.is_none()).map(|generic| {
        let default =
            if let Some(GenericArgument::Const(it)) = generic.default { Some(it.into()) } else { None };
        (generic.name(), (NumberType::Int, default))
    });
    let parameters = signature.parameters.iter().map(|parameter| {
        let default = if let DefaultValue::Known(it) = parameter.default_value() { Some(it) } else { None };
        (parameter.name(), (parameter.ty(), default))
    });
    let mut numbers: BTreeMap<String, (NumberType, Option<Number>)> = consts.chain(parameters).collect();
    let (mut instances, mut constants) = (signature.instances(), Parameters::new());
    let mut arch = Arch::default();
    for Setting { name, value } in given {
        let (text, generic) =
            (name.unraw().to_string(), signature.generics.iter().position(|it| it.name == *name));
        if let Some((position, bound)) = generic.and_then(|at| Some((at, signature.generics[at].bound?))) {
            let ty = signature::within(bound, value)?;
            instances.retain(|types| types[position] == Some(ty));
        } else if let Some((ty, known)) = numbers.get_mut(&text) {
            *known = match number(value)? {
                Number::Float(_) if *ty == NumberType::Int => {
                    return Err(Error::new_spanned(value, format!("`{name}` is an integer")));
                }
                number => Some(number),
            };
        } else if constant_names(program).contains(&text) {
            constants.insert(text, number(value)?);
        } else if text == "arch" {
            arch =
                value.to_token_stream().to_string().parse().map_err(|why| Error::new_spanned(value, why))?;
        } else {
            let message = format!("`{}` has no parameter or constant `{name}`", program.item.name());
            return Err(Error::new(name.span(), message));
        }
    }
    let values = numbers.into_iter().map(|(name, (_, value))| match value {
        Some(value) => Ok((name, value)),
        None => Err(Error::new(span, format!("give `{name}` a value here: its default is not a literal"))),
    });
    let values = values.collect::<syn::Result<Parameters>>()?;
    let case = |types| Case { arch, types, values: values.clone(), constants: constants.clone() };
    Ok(instances.into_iter().map(case).collect())
}

fn number(value: &Expr) -> syn::Result<Number> {
    evaluate(value)
        .ok_or_else(|| Error::new_spanned(value, "expected a number; a macro cannot read a constant"))
}

/// What `#[check]` may call the Rust constants of the layout and of its kernels.
fn constant_names(program: &mut Program<'_>) -> Vec<String> {
    let numbers = program.composition.numbers.iter();
    let mut names = Vec::from_iter(numbers.map(|number| rust::expression(number.span.text()).to_owned()));
    let types = program.item.signature.instances().swap_remove(0);
    for placed in program.composition.kernels.clone() {
        let Some(Instance { kernel, constants }) = program.instance(&placed, &types) else { continue };
        names.extend(constants.iter().flat_map(|constant| names_of(constant, &kernel)).map(str::to_owned));
    }
    names
}

/// The names by which `#[check]` can set a constant: its Rust expression, and its name in the kernel.
fn names_of<'a>(constant: &'a RustConstant, kernel: &'a Kernel) -> Vec<&'a str> {
    let expression = rust::expression(constant.span.text());
    let Hole::Value(id) = constant.hole else { return vec![expression] };
    vec![expression, &kernel.consts[id].name.text]
}

impl Case {
    /// The value of a constant that `#[check]` gives, or that is only literals.
    fn constant(&self, names: &[&str]) -> Option<Number> {
        names
            .iter()
            .find_map(|&it| self.constants.get(it).copied().or_else(|| evaluate(&syn::parse_str(it).ok()?)))
    }
}

/// The program of one case, or else why it cannot be checked.
fn instantiate(program: &mut Program<'_>, case: &Case) -> Result<(Layout, Vec<Kernel>), Box<Diagnostic>> {
    let mut layout = program.layout.clone();
    for number in &program.composition.numbers {
        let value = case.constant(&[rust::expression(number.span.text())]);
        layout.numbers[number.number].op = NumberOp::Literal(value.ok_or_else(|| needs_value(&number.span))?);
    }
    let mut kernels = Vec::new();
    for position in 0..program.kernels.len() {
        let placed = program.kernels[position].placed.clone();
        kernels.push(match (program.instance(&placed, &case.types), &program.kernels[position].kernel) {
            (Some(instance), _) => filled(program, &placed, instance, case)?,
            (None, Some(from_file)) => from_file.clone(),
            (None, None) => {
                let why = format!("`{}` is built when the program runs", placed.name);
                return Err(undecided(why, &placed.written.span).help("call `check()` in a test").into());
            }
        });
    }
    Ok((layout, kernels))
}

/// The kernel with the Rust constants that are known, and with host data for the others.
fn filled(
    program: &Program<'_>,
    placed: &PlacedKernel,
    instance: Instance,
    case: &Case,
) -> Result<Kernel, Box<Diagnostic>> {
    let Instance { mut kernel, constants } = instance;
    let reference = placed.reference.map(|id| &program.composition.references[id]);
    let generics = reference.into_iter().flat_map(|it| it.item.generics.iter().zip(&it.arguments));
    for constant in &constants {
        let value = match generics.clone().find(|(generic, _)| generic.name.span == constant.span) {
            Some((_, &GenericArgument::Const(value))) => Some(value.into()),
            Some((_, &GenericArgument::Outer(outer))) => {
                case.values.get(&program.item.signature.generics[outer].name()).copied()
            }
            _ if constant.lengths.is_empty() => case.constant(&names_of(constant, &kernel)),
            _ => None,
        };
        match value {
            Some(value) => kernel.fill(constant.hole, &Constant::Number(value)),
            None if kernel.make_host_data(constant.hole) => {}
            None => return Err(needs_value(&constant.span)),
        }
    }
    Ok(kernel)
}

fn undecided(why: String, span: &tungsten_ir::Span) -> Diagnostic {
    Diagnostic::new(Level::Note, Code::Undecided, format!("the layout was not checked: {why}"))
        .label(span, "")
}

fn needs_value(constant: &tungsten_ir::Span) -> Box<Diagnostic> {
    let why = format!("it depends on `{}`, which a macro cannot evaluate", rust::expression(constant.text()));
    undecided(why, constant)
        .help("give it a value with `#[check(NAME = 4)]`, or call `check()` in a test")
        .into()
}

/// Makes a finding say which layout it is about, and in which case.
fn in_layout(program: &Program<'_>, found: Diagnostic, case: &Case) -> Diagnostic {
    let types = program.item.signature.generics.iter().zip(&case.types);
    let types = types.filter_map(|(generic, ty)| Some(format!("{} = {}", generic.name(), (*ty)?)));
    let numbers = case.values.iter().chain(&case.constants).map(|(name, value)| format!("{name} = {value}"));
    let values: Vec<String> = types.chain(numbers).collect();
    let values = (!values.is_empty()).then(|| format!("with {}", values.join(", ")));
    let (name, body) = (&program.layout.name, program.texts.body().source);
    match (found.labels.iter().any(|label| label.span.source == body), values) {
        (true, None) => found,
        (true, Some(values)) => found.note(format!("in `{name}`, {values}")),
        (false, None) => found.label(&name.span, "in this layout"),
        (false, Some(values)) => found.label(&name.span, format!("in this layout, {values}")),
    }
}
