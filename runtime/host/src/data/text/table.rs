//! Reads rows of numbers in order, and refuses a table whose form belies the variable's shape.

use tungsten_findings::count;
use tungsten_ir::Diagnostic;

use super::super::{Converted, Wanted, size};
use super::TextFile;
use super::fields::{Field, Fields, words};
use super::numbers::Numbers;

/// The rows read so far.
pub(super) struct Table<'a> {
    file: TextFile<'a>,
    wanted: Wanted<'a>,
    numbers: Numbers<'a>,
    bytes: Vec<u8>,
    rows: usize,
    /// The number of values in the first row, and the cells that it leaves empty before its last value.
    first_row: (usize, Vec<usize>),
    /// Whether every row has as many values as the first.
    is_even: bool,
    /// Whether the first row may be the start of a long line, as NumPy and C wrap them. A spreadsheet never does.
    may_wrap: bool,
    /// The first row that is unlike the first, and is not just the end of a wrapped line.
    ragged: Option<&'a str>,
    first_empty: Option<&'a str>,
    /// While the first column counts the rows: its first cell, and the number that is due next.
    counter: Option<(&'a str, usize)>,
}

impl<'a> Table<'a> {
    pub fn new(file: TextFile<'a>, wanted: Wanted<'a>) -> Self {
        Table {
            file,
            wanted,
            numbers: Numbers::new(file),
            bytes: Vec::with_capacity(wanted.len().unwrap_or(0).min(file.text.len()) * size(wanted.ty)),
            rows: 0,
            first_row: (0, Vec::new()),
            is_even: true,
            may_wrap: false,
            ragged: None,
            first_empty: None,
            counter: None,
        }
    }

    fn len(&self) -> usize {
        self.bytes.len() / size(self.wanted.ty)
    }

    /// Reads `values`, which are all of `line` but any label.
    pub fn row(&mut self, line: &'a str, values: &'a str) -> Converted<()> {
        let has_commas = line.contains(',');
        let keeps_commas = has_commas && (line.contains(';') || line.trim().contains('\t'));
        // Where commas separate the numbers, points are their decimal marks.
        self.numbers.has_decimal_points |= has_commas && !keeps_commas;

        let (mut columns, mut first_word) = (0, None);
        let (mut empty, mut gaps) = (None, Vec::new());
        for field in Fields::new(values, keeps_commas) {
            match field {
                Field::Empty(at) => empty = Some(&at[..1]),
                Field::Word(word) => {
                    if let Some(at) = empty.take() {
                        self.first_empty = self.first_empty.or(Some(at));
                        gaps.push(columns);
                    }
                    self.numbers.push(word, self.wanted.name, self.wanted.ty, &mut self.bytes)?;
                    (columns, first_word) = (columns + 1, first_word.or(Some(word)));
                }
            }
        }
        let Some(first_word) = first_word else { return Ok(()) };
        self.rows += 1;
        if self.rows == 1 {
            self.first_row = (columns, gaps);
            self.may_wrap = !line.trim().contains([',', ';', '\t']) || line.trim_end().ends_with(',');
            self.counter =
                first_word.parse().ok().filter(|&first: &usize| first <= 1).map(|n| (first_word, n + 1));
            return Ok(());
        }
        self.counter =
            self.counter.filter(|(_, due)| first_word.parse() == Ok(*due)).map(|(at, n)| (at, n + 1));
        self.is_even &= columns == self.first_row.0;
        if gaps != self.first_row.1 || columns != self.first_row.0 && !self.ends_a_wrapped_line(columns) {
            self.ragged = self.ragged.or(Some(line));
        }
        Ok(())
    }

    /// Whether a row of `columns` values is the rest of a long line that was wrapped.
    fn ends_a_wrapped_line(&self, columns: usize) -> bool {
        let width = self.first_row.0;
        let ends_a_slice =
            self.wanted.slices().any(|slice| slice > width && self.len().is_multiple_of(slice));
        self.may_wrap && columns < width && ends_a_slice
    }

    /// `heading` is the last line that was passed over as one.
    pub fn finish(self, heading: Option<&str>) -> Converted {
        self.numbers.finish()?;
        let Some(len) = self.wanted.len() else {
            return match self.first_empty {
                Some(empty) => Err(self.file.at(empty, "a value is missing")),
                None => Ok(self.bytes),
            };
        };
        if len != self.len() {
            return Err(self.miscounted(len, heading));
        }
        let columns = self.first_row.0;
        if let Some(line) = self.ragged {
            let numbers = count(columns as u64, "number");
            let error =
                self.file.at(line, format!("this row does not line up with the first, which has {numbers}"));
            return Err(error.help("give every row the same columns, or put one number on each line"));
        }
        if self.is_even && self.rows > 1 && !self.wanted.has_slices_of(columns) {
            let error = self.wanted.mismatch(self.file.path.as_ref(), self.form());
            if self.wanted.has_slices_of(self.rows) {
                return Err(error.help("the table looks transposed; the last dimension runs along a row"));
            }
            if let Some((cell, _)) = self.counter {
                let error = error.label(&self.file.span(cell), "this column may number the rows");
                return Err(error.help("leave out the row numbers, or put one number on each line"));
            }
        }
        Ok(self.bytes)
    }

    fn form(&self) -> String {
        match self.first_row.0 {
            columns @ 2.. if self.is_even && self.rows > 1 => {
                format!("{} rows of {columns} numbers", self.rows)
            }
            _ => count(self.len() as u64, "number"),
        }
    }

    fn miscounted(&self, wanted: usize, heading: Option<&str>) -> Diagnostic {
        let (file, error) = (self.file, self.wanted.mismatch(self.file.path.as_ref(), self.form()));
        let has_inner_commas = || {
            let mut triples = file.text.as_bytes().array_windows();
            triples.any(|[a, b, c]: &[u8; 3]| a.is_ascii_digit() && *b == b',' && c.is_ascii_digit())
        };
        const SURPLUS: &str = "every number counts: leave out row numbers and numbered headings, and write decimals with a point";
        match (self.first_empty, heading) {
            (Some(empty), _) if self.len() < wanted => {
                error.label(&file.span(empty), "a value is missing here")
            }
            (_, Some(heading)) if self.len() + words(heading).count() == wanted => {
                error.label(&file.span(heading), "this was taken for a heading")
            }
            _ if self.len() > wanted && has_inner_commas() => error.help(SURPLUS),
            _ => error,
        }
    }
}
