//! Splits a line of text into the words that may be numbers.

/// What a line holds, in order.
pub(super) enum Field<'a> {
    Word(&'a str),
    /// Nothing between two separators that have words before them, at this text.
    Empty(&'a str),
}

/// The fields of one line. Brackets and quotes around numbers are dropped, and `#` starts a comment.
pub(super) struct Fields<'a> {
    rest: &'a str,
    /// Whether a comma is a part of a number, because something else separates them.
    keeps_commas: bool,
    quoted: bool,
    /// The separators since the last word; none before the first.
    separators: Option<usize>,
}

impl<'a> Fields<'a> {
    pub fn new(line: &'a str, keeps_commas: bool) -> Self {
        Self { rest: line, keeps_commas, quoted: false, separators: None }
    }

    /// Whether the character that starts `text` ends a word.
    #[inline]
    fn ends_word(&self, character: char, text: &str) -> bool {
        match character {
            '0'..='9' | '.' | '-' => false,
            ',' => {
                !((self.keeps_commas || self.quoted)
                    && text[1..].starts_with(|next: char| next.is_ascii_digit()))
            }
            ';' | '"' | '\'' | '[' | ']' | '|' | '\u{feff}' | '\u{200b}' | '\u{1a}' => true,
            other => other.is_whitespace(),
        }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        loop {
            let (here, first) = (self.rest, self.rest.chars().next()?);
            let is_comment = first == '#' && self.separators.is_none_or(|_| here[1..].starts_with(' '));
            if is_comment {
                return None;
            }
            if !self.ends_word(first, here) {
                let end = here.char_indices().find(|&(at, character)| self.ends_word(character, &here[at..]));
                let (word, rest) = here.split_at(end.map_or(here.len(), |(at, _)| at));
                (self.rest, self.separators) = (rest, Some(0));
                return Some(Field::Word(word));
            }
            self.rest = &here[first.len_utf8()..];
            self.quoted ^= first == '"';
            if let (',' | ';' | '\t', Some(separators)) = (first, &mut self.separators) {
                *separators += 1;
                if *separators == 2 {
                    return Some(Field::Empty(here));
                }
            }
        }
    }
}
