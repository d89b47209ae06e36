//! What each variable's memory is, and which variables share it.

use tungsten_ir::kernel::{ExprKind, Kernel, Placement, StmtKind, Storage, Type, Var, VarId};
use tungsten_ir::machine::Arch;
use tungsten_ir::machine::registers::Register;
use tungsten_ir::{Id, Table};

use crate::footprint::Arithmetic;
use crate::parts::Part;
use crate::placed::Placed;

/// Who decides a variable's value. Where variables share memory, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Nature {
    /// The kernel alone.
    Private,
    /// The host, until the kernel writes it.
    Host,
    /// The kernel, and it configures the router, the queues or the arithmetic.
    Configuration,
    /// The clock.
    Timer,
}

#[derive(Clone, Copy)]
pub(crate) struct Home {
    /// The first variable that may share this one's memory.
    pub owner: VarId,
    pub nature: Nature,
    /// Whether its elements may be reached by other names or other indices.
    pub is_overlaid: bool,
}

pub(crate) fn homes(
    kernel: &Kernel,
    placed: &Placed,
    arithmetic: &Arithmetic,
    arch: Arch,
) -> Table<VarId, Home> {
    let (mut initialised, mut movable) = (vec![false; kernel.vars.len()], Vec::new());
    let mut views = Vec::new();
    for entry in Part::entries(kernel) {
        entry.any(kernel, &mut |part| {
            match part {
                Part::Stmt(stmt) => match stmt.kind {
                    StmtKind::Declare(var, Some(_)) => initialised[var.index()] = true,
                    StmtKind::SetBase(var, _) => views.push(var),
                    _ => {}
                },
                Part::Expr(expr) => {
                    if let ExprKind::Base(place) = &expr.kind {
                        movable.push(place.var);
                    }
                }
                _ => {}
            }
            false
        });
    }

    let mut fixed = Vec::new();
    let alone = kernel.vars.iter().map(|(id, var)| {
        let register = register(var, placed, arithmetic, arch);
        if matches!(var.placement, Placement::Address(_)) && register.is_none() {
            fixed.push(id);
        }
        let is_set = var.read_only
            || matches!(var.ty, Type::Scalar(_)) && (var.init.is_some() || initialised[id.index()]);
        let is_public = var.storage == Storage::Global && !is_set || views.contains(&id);
        let nature = register.unwrap_or(if is_public { Nature::Host } else { Nature::Private });
        Home { owner: id, nature, is_overlaid: views.contains(&id) }
    });
    let mut homes: Table<VarId, Home> = alone.collect();

    for (id, var) in kernel.vars.iter() {
        if let Placement::Alias(other) = var.placement {
            merge(&mut homes, &[id, other]);
        }
    }
    merge(&mut homes, &fixed);
    if !views.is_empty() {
        merge(&mut homes, &[views, movable].concat());
    }
    homes
}

/// The nature of a variable that lies on registers with a meaning.
fn register(var: &Var, placed: &Placed, arithmetic: &Arithmetic, arch: Arch) -> Option<Nature> {
    let Placement::Address(address) = &var.placement else { return None };
    let literal =
        || u32::try_from(arithmetic.linear(address).as_literal()?).ok().map(|first| first..first + 1);
    let Some(addresses) = placed.addresses(&var.name).or_else(literal) else { return Some(Nature::Timer) };
    let registers = addresses.filter_map(|address| Register::at(arch, u16::try_from(address).ok()?));
    let natures = registers.filter_map(|register| match register {
        Register::Plain => None,
        Register::Timer(_) => Some(Nature::Timer),
        Register::Row | Register::Column | Register::TimerControl => Some(Nature::Private),
        _ => Some(Nature::Configuration),
    });
    natures.max()
}

fn merge(homes: &mut Table<VarId, Home>, vars: &[VarId]) {
    let owners: Vec<VarId> = vars.iter().map(|&var| homes[var].owner).collect();
    let (Some(&owner), Some(nature)) = (owners.iter().min(), vars.iter().map(|&var| homes[var].nature).max())
    else {
        return;
    };
    if vars.len() > 1 {
        let members = homes.values_mut().filter(|home| owners.contains(&home.owner));
        members.for_each(|home| *home = Home { owner, nature, is_overlaid: true });
    }
}
