//! The line that names a table's columns, and what the names say about where each column goes.

use std::ops::Range;

use tungsten_compile::image::Shape;
use tungsten_ir::kernel::Scalar;

use super::super::{Value, size};
use super::fields::{marks_a_gap, plain, words};

/// Whether a line is mostly words, and starts with one. A mistyped number does not make it so.
pub(super) fn is_heading(line: &str) -> bool {
    let mut are_names = words(line).map(is_name);
    are_names.next() == Some(true) && {
        let (names, all) =
            are_names.fold((1, 1), |(names, all), is_name| (names + usize::from(is_name), all + 1));
        2 * names >= all
    }
}

pub(super) fn is_name(word: &str) -> bool {
    let word = plain(word);
    Value::parse(&word, Scalar::Sp).is_none()
        && !marks_a_gap(&word)
        && !word.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric)
}

/// A line taken as the names of columns.
pub(super) struct Header<'a> {
    pub line: &'a str,
    /// What stands between the cells, unless that is white space.
    delimiter: Option<char>,
    pub names: Vec<&'a str>,
}

impl<'a> Header<'a> {
    pub fn new(line: &'a str) -> Self {
        let delimiter = ['\t', ';', ',', '|'].into_iter().find(|&delimiter| line.contains(delimiter));
        let mut header = Header { line, delimiter, names: Vec::new() };
        header.names = header.cells(line).collect();
        // A row of a Markdown table starts with its delimiter, and a spreadsheet may end one with it.
        while header.names.pop_if(|name| name.is_empty()).is_some() {}
        header
    }

    /// The cells of a row, without the quotes and spaces around them.
    pub fn cells(&self, row: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let (delimiter, mut quoted) = (self.delimiter, false);
        let cells = row.split(move |character: char| {
            quoted ^= character == '"';
            !quoted && delimiter.map_or(character.is_whitespace(), |delimiter| character == delimiter)
        });
        let is_padding =
            |character: char| character.is_whitespace() || matches!(character, '"' | '\'' | '\u{feff}');
        cells
            .map(move |cell| cell.trim_matches(is_padding))
            .filter(move |cell| delimiter.is_some() || !cell.is_empty())
    }

    /// Whether the first column labels the rows, as those do that pandas and R write by default.
    pub fn has_index(&self) -> bool {
        self.delimiter != Some('|') && matches!(self.names[..], ["" | "Unnamed: 0", _, ..])
    }

    /// Whether these are the names that pandas gives to an index and to unnamed columns: `,0,1,2`.
    pub fn is_numbered(&self) -> bool {
        self.has_index() && self.names[1..].iter().zip(0..).all(|(name, number)| name.parse() == Ok(number))
    }

    /// A row without its first cell.
    pub fn after_index(&self, row: &'a str) -> &'a str {
        let end =
            self.cells(row).next().map_or(0, |cell| cell.as_ptr().addr() - row.as_ptr().addr() + cell.len());
        row[end..].split_once(self.delimiter.unwrap_or(' ')).map_or("", |(_, rest)| rest)
    }

    /// Where each column goes in one `record`, if any is named after a member of it.
    pub fn members(&self, record: &Shape) -> Option<Result<Vec<Option<Target>>, String>> {
        let mut members = Vec::new();
        record.for_each_scalar(0, "", &mut |path, word, ty| {
            members.push(Target { name: path.trim_start_matches('.').into(), offset: 2 * word as usize, ty });
        });
        let find = |name: &str| {
            let exact = members.iter().find(|member| member.name == name);
            exact.or_else(|| members.iter().find(|member| member.name.eq_ignore_ascii_case(name))).cloned()
        };
        let targets: Vec<Option<Target>> = self.names.iter().map(|name| find(name)).collect();
        targets.iter().any(Option::is_some).then(|| check(&targets, &members).map(|()| targets))
    }
}

/// Every member needs one column, and those of a union share theirs.
fn check(targets: &[Option<Target>], members: &[Target]) -> Result<(), String> {
    let filling = |member: &Target| {
        let Range { start, end } = member.bytes();
        targets.iter().flatten().filter(move |it| it.bytes().start < end && start < it.bytes().end)
    };
    if let Some(target) = targets.iter().flatten().find(|target| filling(target).count() > 1) {
        return Err(format!("more than one column sets `{}`", target.name));
    }
    match members.iter().find(|member| filling(member).next().is_none()) {
        Some(member) => Err(format!("no column is called `{}`", member.name)),
        None => Ok(()),
    }
}

/// The number in an element that one column sets.
#[derive(Clone)]
pub(super) struct Target {
    /// As a kernel would reach it from the element: `mass`, `at.x` or `v[2]`.
    pub name: String,
    pub offset: usize,
    pub ty: Scalar,
}

impl Target {
    pub fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + size(self.ty)
    }
}
