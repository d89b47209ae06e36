//! The values of numbers and strings.

use tungsten_ir::{Code, Diagnostic, Span, error_at};

use super::syntax;
use crate::tungsten::ast::Number;

pub fn number(span: &Span) -> Result<Number, Diagnostic> {
    let written = span.text();
    let text = written.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text.as_str()),
    };
    let too_large = || error_at(Code::Type, span, "this number does not fit in 64 bits");
    if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
        let value = u64::from_str_radix(digits, radix).map_err(|_| too_large())?;
        if radix == 10 && digits.starts_with('0') && value > 7 {
            let error = syntax(span, format!("`{written}` could be octal or decimal"));
            return Err(error.help("leave out the leading zero, or write it in hexadecimal"));
        }
        return Ok(Number::Int(value.into()));
    }
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Number::Float(value)),
        Ok(_) => Err(too_large()),
        Err(_) => {
            let mut error = syntax(span, format!("`{written}` is not a number"));
            if text.ends_with(['f', 'u', 'l']) || text.ends_with("32") || text.ends_with("16") {
                error = error.help("numbers take no suffix; a type is given as in `1.5:sp` or `7:u32`");
            }
            Err(error)
        }
    }
}

/// The characters between the quotes.
pub fn string(span: &Span) -> Result<String, Diagnostic> {
    let quoted = span.text();
    let mut chars = quoted[1..quoted.len() - 1].chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.push(match (c == '\\').then(|| chars.next()).flatten() {
            None => c,
            Some('n') => '\n',
            Some('t') => '\t',
            Some(escaped @ ('\\' | '"' | '\'')) => escaped,
            Some(other) => {
                let error = syntax(span, format!("`\\{other}` is not an escape"));
                return Err(error.help(r#"the escapes are `\n`, `\t`, `\"` and `\\`"#));
            }
        });
    }
    Ok(text)
}
