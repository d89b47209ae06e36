//! Pieces to lines: indentation, blank lines, and the column of trailing comments.

use super::Margin;

pub const INDENT: &str = "    ";
const WIDEST_ALIGNMENT: usize = 100;

/// A token or a comment.
#[derive(Default)]
pub struct Piece {
    pub text: String,
    /// The line breaks before it in the source.
    pub breaks: usize,
    /// Whether a space precedes it, where it does not start a line.
    pub spaced: bool,
    pub is_comment: bool,
    /// The blanks before it in the source, if it starts a line there.
    pub old_indent: String,
    /// Whether it lines up with its statement, as `else` does, rather than continuing it.
    pub is_flush: bool,
    pub starts_statement: bool,
    pub ends_statements: usize,
}

impl Piece {
    /// The token or comment `text`, which follows the blanks `gap`.
    pub fn new(text: &str, gap: &str) -> Self {
        let old_indent = gap.rsplit_once('\n').map_or("", |(_, indent)| indent).to_owned();
        let breaks = gap.matches('\n').count().max(gap.matches('\r').count());
        let (text, spaced) = (text.trim_end().to_owned(), !gap.is_empty());
        Self { text, breaks, spaced, old_indent, ..Self::default() }
    }

    pub fn opens(&self) -> bool {
        matches!(self.text.as_str(), "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text.as_str(), ")" | "]" | "}")
    }
}

/// An open statement or bracket, with the indentation of the line that it hangs from.
#[derive(Clone, Copy)]
struct Group {
    level: usize,
    /// The indentation of the lines inside it.
    inner: usize,
    is_statement: bool,
}

#[derive(Default)]
struct Line {
    code: String,
    /// A one-line comment after the code.
    comment: Option<String>,
}

pub fn write(pieces: &[Piece], margin: Margin<'_>) -> String {
    let mut lines: Vec<Line> = Vec::new();
    let (mut groups, mut level): (Vec<Group>, usize) = (Vec::new(), 0);
    for (position, piece) in pieces.iter().enumerate() {
        let previous = position.checked_sub(1).map(|before| &pieces[before]);
        let starts_line = piece.breaks > 0 || previous.is_none();
        if starts_line {
            if piece.breaks > 1 && !piece.closes() && previous.is_some_and(|previous| !previous.opens()) {
                lines.push(Line::default());
            }
            let is_flush = |group: &Group| piece.closes() || group.is_statement && piece.is_flush;
            level = groups.last().map_or(0, |group| if is_flush(group) { group.level } else { group.inner });
            lines.push(Line { code: margin.indent.to_owned() + &" ".repeat(level), comment: None });
        }
        let ends_line = pieces.get(position + 1).is_none_or(|next| next.breaks > 0);
        let Some(line) = lines.last_mut() else { continue };
        line.add(piece, starts_line, ends_line);
        // What continues a list lines up with its first item, if that is not too far to the right.
        let aligns =
            matches!(piece.text.as_str(), "(" | "[") && !ends_line && line.code.len() < WIDEST_ALIGNMENT;
        track(&mut groups, piece, level, aligns.then(|| line.width().saturating_sub(margin.indent.len())));
    }
    join(&lines, margin.newline)
}

fn track(groups: &mut Vec<Group>, piece: &Piece, level: usize, column: Option<usize>) {
    if piece.starts_statement {
        groups.push(Group { level, inner: level + INDENT.len(), is_statement: true });
    }
    if piece.opens() {
        // A block hangs from its statement's first line, however long the condition before it.
        let owner = groups.last().filter(|group| group.is_statement && piece.is_flush);
        let level = owner.map_or(level, |owner| owner.level);
        groups.push(Group { level, inner: column.unwrap_or(level + INDENT.len()), is_statement: false });
    }
    groups.truncate(groups.len().saturating_sub(usize::from(piece.closes()) + piece.ends_statements));
}

impl Line {
    fn add(&mut self, piece: &Piece, starts_line: bool, ends_line: bool) {
        let text = piece.text.lines().map(str::trim_end);
        if piece.is_comment && ends_line && !starts_line && text.clone().count() == 1 {
            self.comment = Some(piece.text.clone());
            return;
        }
        // The later lines of a comment move with its first, if they all can.
        let mut later = text.clone().skip(1).filter(|line| !line.is_empty());
        let moves = starts_line && later.all(|line| line.starts_with(&piece.old_indent));
        let (old, new) =
            if moves { (piece.old_indent.as_str(), self.code.clone()) } else { ("", String::new()) };
        if piece.spaced && !starts_line {
            self.code.push(' ');
        }
        for (number, line) in text.enumerate() {
            self.code += &match (number, line) {
                (0, _) => line.to_owned(),
                (_, "") => "\n".to_owned(),
                _ => format!("\n{new}{}", &line[old.len()..]),
            };
        }
    }

    fn width(&self) -> usize {
        let last = self.code.rsplit('\n').next().unwrap_or_default();
        last.chars().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).count()
    }
}

/// Comments that trail neighbouring lines start in one column.
fn join(lines: &[Line], newline: &str) -> String {
    let mut text = String::new();
    for run in lines.chunk_by(|a, b| a.comment.is_some() && b.comment.is_some()) {
        let column = run.iter().map(Line::width).max().unwrap_or(0);
        for line in run {
            text += &line.code.replace('\n', newline);
            if let Some(comment) = &line.comment {
                text += &" ".repeat(column - line.width() + 1);
                text += comment;
            }
            text += newline;
        }
    }
    text
}
