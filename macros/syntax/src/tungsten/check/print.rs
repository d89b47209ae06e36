//! `print` and `assert`.

use tungsten_ir::Span;
use tungsten_ir::kernel::*;

use super::stmt::after;
use super::{TypeChecker, all, count, type_error};
use crate::tungsten::ast;

impl<'a> TypeChecker<'a> {
    pub(super) fn print(&mut self, ast::Call { arguments, span, .. }: &'a ast::Call) -> Option<StmtKind> {
        let (mut pieces, mut before) = (self.pieces(arguments)?, Block::new());
        for piece in &mut pieces {
            if let Piece::Value(value) = piece {
                self.compute_first(value, &mut before);
            }
        }
        Some(after(before, StmtKind::Print(pieces), span))
    }

    pub(super) fn assertion(
        &mut self,
        ast::Call { name, arguments, span }: &'a ast::Call,
    ) -> Option<StmtKind> {
        let Some((condition, message)) = arguments.split_first() else {
            return self.refuse(&name.span, "`assert` needs a condition");
        };
        let (mut condition, message) = self.expr(condition).zip(self.pieces(message))?;
        let mut values =
            message.iter().filter_map(|it| if let Piece::Value(it) = it { Some(it) } else { None });
        if let Some(part) = values.find_map(Expr::side_effect) {
            let error =
                type_error(&part.span, "the message of an `assert` cannot receive or call a function");
            return self.fail(error.help("store the value in a variable first"));
        }
        let mut before = Block::new();
        self.compute_first(&mut condition, &mut before);
        Some(after(before, StmtKind::Assert(condition, message), span))
    }

    /// Printing takes no cycles, so a value that receives or calls is computed by a statement of its own.
    fn compute_first(&mut self, value: &mut Expr, before: &mut Block) {
        if value.side_effect().is_some() {
            let place =
                self.temporary(Type::Scalar(value.ty), Init::Value(value.clone()), &value.span, before);
            value.kind = ExprKind::Load(place);
        }
    }

    /// A text with a `{}` for each value after it, or else texts and values with spaces between them.
    fn pieces(&mut self, arguments: &'a [ast::Expr]) -> Option<Vec<Piece>> {
        let (texts, values) = match arguments {
            [ast::Expr { kind: ast::ExprKind::String(format), span, .. }, values @ ..]
                if format.contains(['{', '}']) || format.contains("%d") || format.contains("%f") =>
            {
                (self.split_format(format, span, values.len())?, values)
            }
            _ => {
                let space = |gap: usize| if gap == 0 || gap == arguments.len() { "" } else { " " }.to_owned();
                ((0..=arguments.len()).map(space).collect(), arguments)
            }
        };
        let values = all(values.iter().map(|value| match &value.kind {
            ast::ExprKind::String(text) => Some(Piece::Text(text.clone())),
            _ => self.expr(value).map(Piece::Value),
        }))?;
        let mut values = values.into_iter();
        let mut pieces = Vec::new();
        for piece in texts.into_iter().flat_map(|text| [Some(Piece::Text(text)), values.next()]).flatten() {
            match (pieces.last_mut(), piece) {
                (_, Piece::Text(text)) if text.is_empty() => {}
                (Some(Piece::Text(last)), Piece::Text(text)) => last.push_str(&text),
                (_, piece) => pieces.push(piece),
            }
        }
        Some(pieces)
    }

    /// The texts around each `{}`.
    fn split_format(&mut self, format: &str, span: &Span, values: usize) -> Option<Vec<String>> {
        const USAGE: &str = "each value takes one `{}`; `{{` and `}}` print a brace";
        let (mut texts, mut text) = (Vec::new(), String::new());
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            match (c, matches!(c, '{' | '}').then(|| chars.next()).flatten()) {
                ('{', Some('}')) => texts.push(std::mem::take(&mut text)),
                ('{' | '}', next) if next != Some(c) => {
                    return self.fail(type_error(span, format!("this text has a stray `{c}`")).help(USAGE));
                }
                _ => text.push(c),
            }
        }
        if texts.len() != values {
            let (places, values) = (count(texts.len() as u64, "place"), count(values as u64, "value"));
            return self.fail(type_error(span, format!("this text has {places} for {values}")).help(USAGE));
        }
        texts.push(text);
        Some(texts)
    }
}
