//! Numbers as text, the way people and spreadsheets save them.

mod fields;
mod grouping;
mod header;
mod numbers;
mod table;

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::Path;

use fields::words;
use header::{Header, Target, is_heading, is_name};
use numbers::Numbers;
use table::Table;
use tungsten_compile::image::Shape;
use tungsten_findings::count;
use tungsten_ir::{Diagnostic, Source, Span};

use super::{Converted, Data, Value, Wanted, mistake, size};
use crate::element;

const PLAIN_NUMBERS: &str = "save the file with decimal points and without thousands separators";

/// Converts a text file. If what is wanted is the words of structs or unions, `record` is their type.
pub(super) fn read(path: &Path, contents: &[u8], wanted: Wanted<'_>, record: Option<&Shape>) -> Converted {
    let (text, ..) = encoding_rs::UTF_8.decode(contents);
    let file = TextFile { path: &path.to_string_lossy(), text: &text };
    let mut rows = file.lines().filter(|line| words(line).next().is_some()).peekable();
    let (mut header, mut above): (Option<Header>, Option<Header>) = (None, None);
    while let Some(line) = rows.next_if(|line| is_header(line, header.as_ref())) {
        above = header.replace(Header::new(line));
    }
    if wanted.len().is_none() {
        check_no_row_is_skipped(file, above.as_ref().zip(header.as_ref()))?;
    }

    if let Some(header) = &header {
        if let Some((record, targets)) = record.and_then(|record| Some((record, header.members(record)?))) {
            let targets = targets.map_err(|cause| file.at(header.line, cause))?;
            return by_name(file, header, rows, &targets, element::size(record), wanted);
        }
        // Among several columns, one of the variable's name is the variable, if it has the right length.
        let is_named = |name: &&str| name.eq_ignore_ascii_case(wanted.short_name());
        if header.names.len() > 1
            && header.names.iter().filter(|name| is_named(name)).count() == 1
            && wanted.len().is_none_or(|len| len == rows.clone().count())
        {
            let target = Target { name: wanted.name.into(), offset: 0, ty: wanted.ty };
            let targets: Vec<_> =
                header.names.iter().map(|name| is_named(name).then(|| target.clone())).collect();
            return by_name(file, header, rows, &targets, size(wanted.ty), wanted);
        }
    }

    let index = header.as_ref().filter(|header| header.has_index());
    let values = |line| index.map_or(line, |header| header.after_index(line));
    // A name for each piece shows that the pieces are columns.
    let is_explained = |cell: &str| header.as_ref().is_some_and(|header| header.cells(cell).nth(1).is_some());
    if let Some((cell, mark)) =
        grouping::ambiguous(rows.clone().map(values), wanted).filter(|(cell, _)| !is_explained(cell))
    {
        let message =
            format!("the {mark} in `{}` may separate two numbers, or be a part of one", shortened(cell));
        let help = format!("{PLAIN_NUMBERS}; between numbers, write a comma and a space");
        return Err(file.at(cell, message).help(help));
    }
    let mut table = Table::new(file, wanted);
    rows.try_for_each(|line| table.row(line, values(line)))?;
    table.finish(header.map(|header| header.line))
}

/// Where no count is expected, nothing else would show that a flawed row was passed over. `headings` are the last two.
fn check_no_row_is_skipped(file: TextFile<'_>, headings: Option<(&Header, &Header)>) -> Converted<()> {
    // Spreadsheets and pandas write this for an empty cell that is alone in its row.
    if let Some(line) = file.lines().find(|line| line.trim() == "\"\"") {
        return Err(file.at(line, "a value is missing"));
    }
    let has_number = |header: &Header| words(header.line).any(|word| word.parse::<f64>().is_ok());
    match headings {
        Some((above, last)) if has_number(last) && !has_number(above) && !last.has_index() => {
            let message = format!("`{}` may be a heading, or the first row", shortened(last.line.trim()));
            Err(file.at(last.line, message).help("leave only its numbers, or start a heading with `#`"))
        }
        _ => Ok(()),
    }
}

/// Whether `line`, which has no numbers above it, is a title or names the columns.
fn is_header(line: &str, above: Option<&Header>) -> bool {
    // Below the header of an index, a row may start with a label.
    if above.is_some_and(Header::has_index) {
        return words(line).all(is_name);
    }
    is_heading(line) || line.starts_with([',', ';', '\t', '"']) && Header::new(line).is_numbered()
}

/// Reads a table with one element of `size` bytes in each row, and each column into its target there.
fn by_name<'a>(
    file: TextFile<'a>,
    header: &Header<'a>,
    rows: impl Iterator<Item = &'a str>,
    targets: &[Option<Target>],
    size: usize,
    wanted: Wanted<'_>,
) -> Converted {
    let (mut numbers, mut bytes, mut value) = (Numbers::new(file), Vec::new(), Vec::new());
    numbers.has_decimal_points = header.line.contains(',');
    let mut count_of_rows = 0;
    for row in rows {
        let start = bytes.len();
        bytes.resize(start + size, 0);
        let mut cells = header.cells(row.split(" #").next().unwrap_or(row));
        for (name, target) in header.names.iter().zip(targets) {
            let (cell, Some(target)) = (cells.next(), target) else { continue };
            let missing = || file.at(row, format!("the column `{}` has no value", name.escape_debug()));
            value.clear();
            let cell = cell.filter(|cell| !cell.is_empty()).ok_or_else(missing)?;
            numbers.push(cell, &target.name, target.ty, &mut value)?;
            bytes[start..][target.bytes()].copy_from_slice(&value);
        }
        if let Some(cell) = cells.find(|cell| !cell.is_empty()) {
            return Err(file.at(cell, "this row has more columns than the header").help(PLAIN_NUMBERS));
        }
        count_of_rows += 1;
    }
    numbers.finish()?;
    match wanted.len().map(|len| len * super::size(wanted.ty) / size.max(1)) {
        Some(elements) if elements != count_of_rows => {
            let (has, holds) = (count(count_of_rows as u64, "row"), count(elements as u64, "element"));
            Err(mistake(format!("`{}` has {has}, but `{}` has {holds}", file.path, wanted.name)))
        }
        _ => Ok(bytes),
    }
}

/// A text, of which every part that a message points at is a slice.
#[derive(Clone, Copy, Default)]
struct TextFile<'a> {
    path: &'a str,
    text: &'a str,
}

impl<'a> TextFile<'a> {
    fn lines(self) -> impl Iterator<Item = &'a str> + Clone {
        self.text.split('\n').flat_map(|line| line.split('\r'))
    }

    /// An error about `part` of the text.
    fn at(&self, part: &str, message: impl Display) -> Diagnostic {
        let span = self.span(part);
        mistake(format!("in `{}`, line {}: {message}", self.path, span.line())).label(&span, "")
    }

    /// The place of `part`, in a source that holds only its line.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        let before = &self.text[..start];
        let line_start = before.rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let line = self.text[line_start..].split(['\n', '\r']).next().unwrap_or_default();
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let column = start - line_start;
        let line = &line[..line.floor_char_boundary(column + 200)];
        let source = Source::part(self.path.to_owned(), breaks as u32 + 1, line);
        Span::new(&source, column as u32, (column + part.len()).min(line.len()) as u32)
    }
}

fn shortened(word: &str) -> String {
    let shown = &word[..word.floor_char_boundary(40)];
    format!("{}{}", shown.escape_debug(), if shown.len() < word.len() { "..." } else { "" })
}

pub(super) fn write(data: &Data, separator: char, to: &mut dyn Write) -> io::Result<()> {
    let columns = data.axes.iter().map(|axis| axis.len).rfind(|&len| len > 1).unwrap_or(1);
    let (mut text, mut column) = (String::new(), 0);
    for value in data.values() {
        match value {
            Value::Single(single) => text.push_str(zmij::Buffer::new().format(single)),
            _ => write!(text, "{value}").map_err(io::Error::other)?,
        }
        column = if column + 1 == columns { 0 } else { column + 1 };
        text.push(if column == 0 { '\n' } else { separator });
        if text.len() >= 1 << 16 {
            to.write_all(text.as_bytes())?;
            text.clear();
        }
    }
    to.write_all(text.as_bytes())
}
