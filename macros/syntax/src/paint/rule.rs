//! Route rules: `[in>outs ; in>outs* ; pop=adv ring]`.

use std::iter::Peekable;

use tungsten_ir::fabric::{Pop, Port, Ports, Position};
use tungsten_ir::layout::{Rule, Trim};
use tungsten_ir::{Diagnostic, Span};

use super::lexer::{Kind, Token};
use crate::syntax;

const DIRECTIONS: &str = "the directions are L (-x), R (+x), U (+y), D (-y) and C (the core)";

/// Whether the tokens between `[` and `]` were meant as a rule rather than a list.
pub(super) fn resembles(tokens: &[Token]) -> bool {
    let swaps =
        |text: &str| text.contains('X') && text.chars().all(|c| c == 'X' || Port::from_letter(c).is_some());
    tokens.iter().any(|token| token.is(">") || token.is("|") || token.is(";") || swaps(token.span.text()))
}

/// Parses the tokens that follow the `[` at `opening`.
pub(super) fn parse(tokens: &[Token], opening: &Span) -> Result<Rule, Diagnostic> {
    let is_option = |token: &Token| token.kind == Kind::Name && matches!(token.span.text(), "pop" | "ring");
    let (positions, options) = tokens.split_at(tokens.iter().position(is_option).unwrap_or(tokens.len()));
    let mut rule = Rule::default();
    let mut starred: Option<Span> = None;
    for tokens in positions.split(|token| token.is(";")).filter(|tokens| !tokens.is_empty()) {
        let (position, trim, star) = position(tokens)?;
        if let Some(star) = star {
            if let Some(first) = starred.replace(star.clone()) {
                return Err(syntax(&star, "a route starts in one position").label(&first, "it starts here"));
            }
            rule.route.start = u8::try_from(rule.trims.len()).unwrap_or(u8::MAX);
        }
        rule.route.positions.push(position);
        rule.trims.push(trim);
    }
    if rule.trims.is_empty() {
        return Err(syntax(opening, "a route needs a position, such as `L>R`"));
    }
    read_options(options, &mut rule)?;
    Ok(rule)
}

/// One position, and its `*` if it has one.
fn position(tokens: &[Token]) -> Result<(Position, Trim, Option<Span>), Diagnostic> {
    let whole = tokens[0].span.to(&tokens[tokens.len() - 1].span);
    let letters = tokens.iter().flat_map(|Token { span, .. }| {
        span.text().char_indices().map(|(offset, letter)| {
            let start = span.start + offset as u32;
            (letter, Span::new(&span.source, start, start + letter.len_utf8() as u32))
        })
    });
    let mut letters = letters.peekable();
    let (inputs, trimmed_input) = side(&mut letters)?;
    let arrow = letters.next_if(|(letter, _)| matches!(letter, '>' | 'X'));
    let (outputs, trimmed_outputs) = side(&mut letters)?;
    let star = letters.next_if(|(letter, _)| *letter == '*');
    if let Some((letter, span)) = letters.next() {
        let help = match letter {
            '>' | 'X' | '*' => "positions are separated by `;`",
            _ if letter.is_lowercase() && arrow.is_none() && inputs.is_empty() => {
                "directions are capitals, and the options are `pop=MODE` and `ring`"
            }
            _ => DIRECTIONS,
        };
        return Err(syntax(&span, format!("unexpected `{letter}` in a route")).help(help));
    }
    let Some((arrow, _)) = arrow else {
        return Err(syntax(&whole, "a position needs a `>` between its input and its outputs"));
    };
    if inputs.iter().count() > 1 {
        let help = "give each input a position of its own, as in `[L>C ; R>C]`, or a color of its own";
        return Err(syntax(&whole, "a position has only one input").help(help));
    }
    let position = Position { input: inputs.iter().next(), swaps: arrow == 'X', outputs };
    Ok((position, Trim { input: trimmed_input, outputs: trimmed_outputs }, star.map(|(_, span)| span)))
}

/// `ports` or `ports|trimmed`.
fn side(letters: &mut Peekable<impl Iterator<Item = (char, Span)>>) -> Result<(Ports, Ports), Diagnostic> {
    let kept = ports(letters);
    let Some((_, bar)) = letters.next_if(|(letter, _)| *letter == '|') else {
        return Ok((kept, Ports::NONE));
    };
    let trimmed = ports(letters);
    if trimmed.is_empty() || trimmed.iter().any(|port| port == Port::Core || !kept.contains(port)) {
        let help =
            "`[C>R|R]` has no `R` on the region's rightmost column; `[L|L>C]` no input on its leftmost";
        return Err(syntax(&bar, "`|` must repeat some of the L, R, U and D before it").help(help));
    }
    Ok((kept, trimmed))
}

fn ports(letters: &mut Peekable<impl Iterator<Item = (char, Span)>>) -> Ports {
    let next = || Port::from_letter(letters.next_if(|(letter, _)| Port::from_letter(*letter).is_some())?.0);
    std::iter::from_fn(next).collect()
}

fn read_options(tokens: &[Token], rule: &mut Rule) -> Result<(), Diagnostic> {
    let mut tokens = tokens.iter().filter(|token| !token.is(";"));
    while let Some(token) = tokens.next() {
        match token.span.text() {
            "ring" => rule.route.ring = true,
            "pop" => {
                let mode = tokens.next().filter(|token| token.is("=")).and_then(|_| tokens.next());
                rule.route.pop = match mode.map(|mode| mode.span.text()) {
                    Some("never") => Pop::Never,
                    Some("adv") => Pop::Advance,
                    Some("advnop") => Pop::AdvanceOrNop,
                    Some("always") => Pop::Always,
                    _ => {
                        let help = "write `pop=never`, `pop=adv`, `pop=advnop` or `pop=always`";
                        return Err(syntax(&mode.unwrap_or(token).span, "expected a pop mode").help(help));
                    }
                };
            }
            other => {
                let help = "the options are `pop=MODE` and `ring`, and they follow the last position";
                let error = syntax(&token.span, format!("unexpected `{other}` among a route's options"));
                return Err(error.help(help));
            }
        }
    }
    Ok(())
}
