//! `test.rc`: one row for each test, as labels and then `VARIABLE=value ...`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use tungsten::ir::diagnostic::closest;
use tungsten::ir::{Source, Span, error_at};
use tungsten::{Code, Diagnostic, Result};
use tungsten_syntax::Files;

use super::events::RowEvent;
use crate::terminal::{self, Status};

#[derive(Clone, Debug)]
pub struct Row {
    /// What its folder and its verdict are called. No other row has this name.
    pub name: String,
    labels: Vec<String>,
    pub variables: Vec<(String, String)>,
}

impl Row {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// How a row's test ended, and what its runs reported on the way.
pub struct RowResult {
    pub status: Status,
    pub events: Vec<RowEvent>,
}

/// The rows of `folder`'s `test.rc` that `patterns` select, by label or by number. No pattern selects all.
pub fn select(folder: &Path, patterns: &str) -> Result<Vec<Row>> {
    let source = Files::default().open(folder.join("test.rc"))?.source;
    let mut rows = parse(&source)?;
    let patterns: Vec<&str> = patterns.split([' ', ',']).filter(|pattern| !pattern.is_empty()).collect();
    assign_names(&mut rows, &patterns);
    let selects = |pattern: &str, row: &Row| {
        row.labels.iter().chain([&row.name]).any(|label| glob_matches(pattern, label))
    };
    if let Some(pattern) = patterns.iter().find(|pattern| !rows.iter().any(|row| selects(pattern, row))) {
        let error =
            Diagnostic::error(Code::UnknownName, format!("`{}` has no row called `{pattern}`", source.name));
        let help = match closest(pattern, rows.iter().flat_map(|row| &row.labels).map(String::as_str)) {
            _ if pattern.parse::<usize>().is_ok() => format!("its rows are numbered 1 to {}", rows.len()),
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("its rows are {}", Vec::from_iter(rows.iter().map(|row| &*row.name)).join(", ")),
        };
        return Err(error.help(help).into());
    }
    rows.retain(|row| patterns.is_empty() || patterns.iter().any(|pattern| selects(pattern, row)));
    Ok(rows)
}

/// Runs `test` on each row, and prints a line with its verdict.
pub fn run_all(
    folder: &Path,
    rows: &[Row],
    mut test: impl FnMut(&Row) -> Result<RowResult>,
) -> Result<Status> {
    let folder = folder.join(".").canonicalize().unwrap_or_default();
    let program = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut overall = Status::Success;
    for row in rows {
        let started = Instant::now();
        let RowResult { status, mut events } = test(row)?;
        let verdict = match status {
            Status::Interrupted => return Ok(Status::Interrupted),
            Status::Success => "PASS",
            _ => {
                overall = Status::Failure;
                "FAIL"
            }
        };
        let hundredths = started.elapsed().as_millis() / 10;
        let time = format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100);
        // Scripts expect the line to end at the bracket, so events go inside it.
        events.retain(|&event| event != RowEvent::CoreRead);
        events.sort();
        events.dedup();
        let variables = row.variables.iter().map(|(name, value)| format!("{name}={value} "));
        let details: String =
            variables.chain(events.iter().map(|event| format!("({}) ", event.name()))).collect();
        terminal::print(|out| writeln!(out, "{program} : {time} {verdict} {} [ {details}]", row.name))?;
    }
    Ok(overall)
}

/// Gives each row a unique name: its number if that was asked for and is no row's label, or else the label
/// that was asked for, or else its last, among the labels that no other row has.
fn assign_names(rows: &mut [Row], patterns: &[&str]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    rows.iter().flat_map(|row| &row.labels).for_each(|label| *uses.entry(label.clone()).or_default() += 1);
    for (row, number) in rows.iter_mut().zip(1..) {
        let number = format!("{number}");
        let own = row.labels.iter().filter(|label| uses[*label] == 1);
        let own = own.chain((!uses.contains_key(&number) && patterns.contains(&&*number)).then_some(&number));
        row.name = own.max_by_key(|label| patterns.contains(&label.as_str())).cloned().unwrap_or_else(|| {
            let mut name = format!("{}-{number}", row.name);
            while uses.contains_key(&name) {
                name.push('_');
            }
            name
        });
    }
}

/// Whether `label` matches `pattern`, in which `*` stands for any text and `?` for one character.
fn glob_matches(pattern: &str, label: &str) -> bool {
    let label: Vec<char> = label.chars().collect();
    // For each length, whether the pattern so far matches that much of the label.
    let mut matched: Vec<bool> = (0..=label.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let shortest = matched.iter().position(|&matches| matches);
        let next = |length: usize| match wanted {
            '*' => shortest.is_some_and(|shortest| shortest <= length),
            _ => length > 0 && matched[length - 1] && (wanted == '?' || wanted == label[length - 1]),
        };
        matched = (0..=label.len()).map(next).collect();
    }
    matched[label.len()]
}

fn parse(source: &Arc<Source>) -> Result<Vec<Row>> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for words in lines(source)?.iter().filter(|words| !words.is_empty()) {
        match row(words) {
            Ok(row) => rows.push(row),
            Err(error) if errors.len() < 20 => errors.push(error),
            Err(_) => break,
        }
    }
    if rows.is_empty() && errors.is_empty() {
        errors.push(syntax_error(format!("`{}` has no rows", source.name), &Span::new(source, 0, 0)));
    }
    if errors.is_empty() { Ok(rows) } else { Err(errors.into()) }
}

fn syntax_error(message: impl Into<String>, span: &Span) -> Diagnostic {
    let help =
        "a row is labels and then variables, as in `small N=8 ARCH=sdr`; quote a value that has spaces";
    error_at(Code::Syntax, span, message).help(help)
}

fn row(words: &[(String, Span)]) -> Result<Row, Diagnostic> {
    let mut row = Row { name: String::new(), labels: Vec::new(), variables: Vec::new() };
    let is_name = |name: &str, more: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || more.contains(c))
    };
    for (word, span) in words {
        let message = match word.split_once('=') {
            None if !row.variables.is_empty() => format!("expected `VARIABLE=value`, found `{word}`"),
            None if !is_name(word, "_-.+@") => "a label may hold only letters, digits and `_-.+@`".to_owned(),
            None => {
                row.labels.push(word.clone());
                row.name.clone_from(word);
                continue;
            }
            Some(_) if row.labels.is_empty() => "this row has no label".to_owned(),
            Some((name, _)) if !is_name(name, "_.") => {
                "expected a variable's name, touching the `=`".to_owned()
            }
            Some((name, _)) if row.get(name).is_some() => format!("this row sets `{name}` twice"),
            Some((name, value)) => {
                row.variables.push((name.to_owned(), value.to_owned()));
                continue;
            }
        };
        return Err(syntax_error(message, span));
    }
    Ok(row)
}

/// The words of each line, unquoted. A word that starts with `#` starts a comment, and a final `\` joins lines.
fn lines(source: &Arc<Source>) -> Result<Vec<Vec<(String, Span)>>, Diagnostic> {
    let text = &source.text;
    let ends_line = |c: char| c == '\n' || c == '\r';
    let span = |start: usize, end: usize| Span::new(source, start as u32, end as u32);
    let (mut lines, mut words, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if let Some(joint) = ["\\\r\n", "\\\n", "\\\r"].iter().find(|joint| rest.starts_with(**joint)) {
            at += joint.len();
        } else if first == '#' {
            at += rest.find(ends_line).unwrap_or(rest.len());
        } else if first.is_whitespace() {
            at += first.len_utf8();
            lines.extend(ends_line(first).then(|| std::mem::take(&mut words)));
        } else {
            let (mut word, mut quote, start) = (String::new(), None, at);
            for c in rest.chars().take_while(|&c| !ends_line(c)) {
                match quote {
                    None if c.is_whitespace() || c == '\\' && text[at + 1..].starts_with(ends_line) => break,
                    None if c == '"' || c == '\'' => quote = Some(c),
                    Some(open) if c == open => quote = None,
                    _ => word.push(c),
                }
                at += c.len_utf8();
            }
            if quote.is_some() {
                return Err(syntax_error("this quotation is never closed", &span(start, at)));
            }
            words.push((word, span(start, at)));
        }
    }
    lines.push(words);
    Ok(lines)
}
