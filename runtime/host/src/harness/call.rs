//! Turns a kernel into one that only calls one of its functions.

use tungsten_ir::diagnostic::count;
use tungsten_ir::kernel::{
    Argument, BinaryOp, Call, Expr, ExprKind, Formal, FunctionId, Kernel, Name, Place, Scalar, Socket, Stmt,
    StmtKind, Storage, Type, Var,
};
use tungsten_ir::{Code, Diagnostic, Span, error_at};

/// The variable that takes the result. It is a keyword, so no kernel declares it.
pub const RESULT: &str = "return";

/// The kernel that calls `name`, and the globals that it passes. `lengths` has one entry for each argument
/// that is not a socket: the length of its array, if the caller knows it.
pub fn kernel(
    original: &Kernel,
    name: &str,
    lengths: &[Option<usize>],
) -> Result<(Kernel, Vec<String>), Diagnostic> {
    let id = find(original, name)?;
    let (function, mut kernel) = (&original.functions[id], original.clone());
    let span = &function.name.span;
    let variable =
        |formal: &Formal| if let Formal::Var(var) = *formal { Some(&original.vars[var]) } else { None };
    let formals: Vec<&Var> = function.formals.iter().filter_map(variable).collect();
    let wanted = formals.iter().filter(|formal| measured(formal, &formals).is_none()).count();
    if wanted != lengths.len() {
        let (wanted, given) = (count(wanted as u64, "argument"), lengths.len());
        let message = format!("`{name}` takes {wanted} besides its sockets, but the tuple has {given}");
        return Err(error_at(Code::HostAccess, span, message));
    }

    let (mut types, mut variables) = (Vec::new(), Vec::new());
    let arguments = function.formals.iter().map(|&formal| match formal {
        Formal::Socket(socket) => {
            let socket = Socket { is_argument: false, ..original.sockets[socket].clone() };
            let namesake =
                kernel.sockets.iter().find(|(_, own)| !own.is_argument && own.name.text == socket.name.text);
            Ok(Argument::Socket(namesake.map(|(id, _)| id).unwrap_or_else(|| kernel.sockets.push(socket))))
        }
        Formal::Var(var) if let Some((array, dimension)) = measured(&original.vars[var], &formals) => {
            Ok(Argument::Value(length(&types[array], dimension, span)))
        }
        Formal::Var(var) => {
            let formal = &original.vars[var];
            let ty = sized(formal, lengths[types.len()])?;
            types.push(ty.clone());
            // An argument may have the name of a global.
            let mut name = formal.name.clone();
            while kernel.vars.values().any(|own| own.storage == Storage::Global && own.name.text == name.text)
            {
                name.text.push('_');
            }
            variables.push(name.text.clone());
            let place = global(&mut kernel, name, ty, span);
            Ok(match formal.ty {
                Type::Scalar(ty) => {
                    Argument::Value(Expr { kind: ExprKind::Load(place), ty, span: span.clone() })
                }
                Type::Array(_) | Type::Record(_) => Argument::Reference(place),
            })
        }
    });
    let call = Call { function: id, arguments: arguments.collect::<Result<_, Diagnostic>>()? };

    let kind = match function.returns {
        Some(ty) => {
            let name = Name { text: RESULT.into(), span: span.clone() };
            let result = global(&mut kernel, name, Type::Scalar(ty), span);
            StmtKind::Assign(result, Expr { kind: ExprKind::Call(call), ty, span: span.clone() })
        }
        None => StmtKind::Call(call),
    };
    // The function may rely on the initialisers of globals, and those that are not constant are statements.
    kernel.body.retain(|stmt| matches!(stmt.kind, StmtKind::Declare(..)));
    kernel.body.push(Stmt { kind, span: span.clone() });
    Ok((kernel, variables))
}

fn find(kernel: &Kernel, name: &str) -> Result<FunctionId, Diagnostic> {
    let mut namesakes = kernel.functions.iter().filter(|(_, function)| function.name.text == name);
    let missing = |message: String| Diagnostic::error(Code::UnknownName, message);
    let generic = "a generic function is reached through one that calls it with the types to test";
    match (namesakes.next(), namesakes.next()) {
        (Some((id, _)), None) => Ok(id),
        (Some(_), Some(_)) => {
            Err(missing(format!("more than one function is called `{name}`")).help(generic))
        }
        (None, _) => {
            let error = missing(format!("`{}` has no function `{name}`", kernel.name)).help(generic);
            Err(error.suggest(name, kernel.functions.values().map(|function| function.name.text.as_str())))
        }
    }
}

/// If `formal` is one that the front end adds for `lengthof`, the position among `formals` of its array, and the
/// dimension unless it counts all elements. It is called `v_length` or `v_length_1`, and has the span of `v`.
fn measured(formal: &Var, formals: &[&Var]) -> Option<(usize, Option<usize>)> {
    formals.iter().enumerate().find_map(|(position, array)| {
        let rest = formal.name.text.strip_prefix(&array.name.text)?.strip_prefix("_length")?;
        let dimension = rest.strip_prefix('_').and_then(|number| number.parse().ok());
        (array.name.span == formal.name.span).then_some((position, dimension))
    })
}

/// The length of one `dimension` of `ty`, or the product of them all.
fn length(ty: &Type, dimension: Option<usize>, span: &Span) -> Expr {
    let xp = |kind| Expr { kind, ty: Scalar::Xp, span: span.clone() };
    let Type::Array(array) = ty else { return xp(ExprKind::Int(1)) };
    let own = xp(array.len.clone().map_or(ExprKind::Int(1), |len| ExprKind::Convert(len.into())));
    match dimension {
        Some(0) => own,
        Some(number) => length(&array.element, Some(number - 1), span),
        None => {
            xp(ExprKind::Binary(BinaryOp::Multiply, own.into(), length(&array.element, None, span).into()))
        }
    }
}

/// The type of a variable that can be passed as `formal`.
fn sized(formal: &Var, len: Option<usize>) -> Result<Type, Diagnostic> {
    let mut ty = formal.ty.clone();
    let Type::Array(array) = &mut ty else { return Ok(ty) };
    let span = &formal.name.span;
    let given = len.map(|len| Expr { kind: ExprKind::Int(len as i64), ty: Scalar::Xp, span: span.clone() });
    let unknown = || {
        error_at(Code::HostAccess, span, format!("`{}` takes its length from the caller", formal.name))
            .help("pass a reference to an array, a slice or a `Vec`")
    };
    array.len = Some(given.or(array.len.take()).ok_or_else(unknown)?);
    Ok(ty)
}

fn global(kernel: &mut Kernel, name: Name, ty: Type, span: &Span) -> Place {
    Place::whole(kernel.vars.push(Var::new(name, ty, Storage::Global)), span)
}
