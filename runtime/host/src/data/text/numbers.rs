//! Converts the words of a text file, and watches for marks that differ between locales.

use tungsten_ir::kernel::Scalar;

use super::super::{Converted, Value};
use super::fields::plain;
use super::grouping::is_grouped;
use super::{PLAIN_NUMBERS, TextFile, shortened};

/// What the words so far have shown of the file's decimal mark.
#[derive(Default)]
pub(super) struct Numbers<'a> {
    file: TextFile<'a>,
    /// A number like `1,234`, unless another has shown that commas are decimal marks.
    doubtful_comma: Option<&'a str>,
    has_decimal_commas: bool,
    /// The first number with a point, which beside decimal commas may separate thousands.
    pointed: Option<&'a str>,
    /// An integer like `1.000`, unless another has shown that points are decimal marks.
    doubtful_point: Option<&'a str>,
    pub has_decimal_points: bool,
}

impl<'a> Numbers<'a> {
    pub fn new(file: TextFile<'a>) -> Self {
        Self { file, ..Self::default() }
    }

    /// Appends `word` to `bytes` as a `ty`. Messages call its destination `name`.
    #[inline]
    pub fn push(&mut self, word: &'a str, name: &str, ty: Scalar, bytes: &mut Vec<u8>) -> Converted<()> {
        if !(self.has_decimal_points && self.pointed.is_some()) && word.contains('.') {
            self.note_point(word, ty);
        }
        let value = match Value::parse(word, ty) {
            Some(value) => value,
            None => self.unusual(word, ty)?,
        };
        value.push(ty, bytes).map_err(|unfit| {
            let message = format!("{} {}", shortened(word), unfit.cause(name, ty));
            self.finish().err().unwrap_or_else(|| self.file.at(word, message))
        })
    }

    fn note_point(&mut self, word: &'a str, ty: Scalar) {
        self.pointed = self.pointed.or(Some(word));
        if ty.is_float() || !is_grouped(word, &['.']) {
            self.has_decimal_points = true;
        } else {
            self.doubtful_point = self.doubtful_point.or(Some(word));
        }
    }

    /// A number with a typographic minus or a decimal comma.
    #[cold]
    fn unusual(&mut self, word: &'a str, ty: Scalar) -> Converted<Value> {
        if is_grouped(word, &[',']) {
            self.doubtful_comma = self.doubtful_comma.or(Some(word));
        } else if word.contains(',') {
            self.has_decimal_commas = true;
        }
        Value::parse(&plain(word).replacen(',', ".", 1), ty).ok_or_else(|| {
            let error = self.file.at(word, format!("`{}` is not a number", shortened(word)));
            error.help(match word.contains(['\0', char::REPLACEMENT_CHARACTER]) {
                true => "the file is not UTF-8 text; save it so, or name it `.bin` or `.npy` if it is one",
                false => "write numbers like 12, -0.5, 1e-3 or 0x1f, with no units or thousands separators",
            })
        })
    }

    /// Fails if the file has not settled what its commas and points are.
    pub fn finish(&self) -> Converted<()> {
        let ambiguous = |word: &str, mark: &str| {
            let word_shown = shortened(word);
            let message =
                format!("the {mark} in `{word_shown}` may be a decimal mark or a thousands separator");
            self.file.at(word, message).help(PLAIN_NUMBERS)
        };
        if let Some(word) = self.doubtful_comma.filter(|_| !self.has_decimal_commas) {
            return Err(ambiguous(word, "comma"));
        }
        if let Some(word) = self.pointed.filter(|_| self.has_decimal_commas) {
            return Err(ambiguous(word, "point").note("other numbers in the file have decimal commas"));
        }
        let point = self.doubtful_point.filter(|_| !self.has_decimal_points);
        point.map_or(Ok(()), |word| Err(ambiguous(word, "point")))
    }
}
