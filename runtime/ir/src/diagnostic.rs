//! Errors and warnings from every stage, and how they print.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use crate::{Source, Span};

macro_rules! codes {
    ($($stage:ident { $($variant:ident = $name:literal,)* })*) => {
        /// The kind of a diagnostic, as users type it after `--allow` or `tungsten explain`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($(#[doc = concat!("`", $name, "`")] $variant,)*)*
        }

        impl Code {
            /// Every code, by stage.
            pub const ALL: &[Code] = &[$($(Code::$variant,)*)*];

            /// The code as users write it.
            pub fn name(self) -> &'static str {
                match self { $($(Code::$variant => $name,)*)* }
            }

            /// The stage that finds it.
            pub fn stage(self) -> Stage {
                match self { $($(Code::$variant => Stage::$stage,)*)* }
            }
        }
    };
}

codes! {
    Source {
        Syntax = "syntax",
        Type = "type",
        UnknownName = "unknown-name",
        UnknownHandler = "unknown-handler",
        LockRule = "lock-rule",
        LoopControl = "loop-control",
        FilterRule = "filter-rule",
        UntilRule = "until-rule",
        Unsupported = "unsupported",
        Limit = "limit",
        IgnoredHint = "ignored-hint",
        Extension = "extension",
        SourceFile = "source-file",
    }
    Layout {
        Unbound = "unbound",
        UnknownBinding = "unknown-binding",
        SwitchOverflow = "switch-overflow",
        SwitchColor = "switch-color",
        SwitchSides = "switch-sides",
        FlipOutputs = "flip-outputs",
        RouteConflict = "route-conflict",
        CodeConflict = "code-conflict",
        ColorExhausted = "color-exhausted",
        QueueExhausted = "queue-exhausted",
        ThreadExhausted = "thread-exhausted",
        FilterExhausted = "filter-exhausted",
        TaskExhausted = "task-exhausted",
        MemoryOverflow = "memory-overflow",
        Overflow = "overflow",
        ScalarLoop = "scalar-loop",
        Geometry = "geometry",
        DimensionName = "dimension-name",
        FabricSize = "fabric-size",
    }
    Protocol {
        Deadlock = "deadlock",
        Unreceived = "unreceived",
        WidthMismatch = "width-mismatch",
        DanglingRoute = "dangling-route",
        MpGap = "mp-gap",
        MpHalfWavelet = "mp-half-wavelet",
        MpMisdelivered = "mp-misdelivered",
        ReliesOnBuffering = "relies-on-buffering",
        DataRace = "data-race",
        Undecided = "undecided",
    }
    Running {
        OutOfBounds = "out-of-bounds",
        DivideByZero = "divide-by-zero",
        Assertion = "assertion",
        QueueInUse = "queue-in-use",
        DataFile = "data-file",
        HostAccess = "host-access",
        Stopped = "stopped",
    }
}

/// Where in the pipeline a [`Code`] arises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Parsing and type checking.
    Source,
    /// Placement and allocation.
    Layout,
    /// Communication between PEs.
    Protocol,
    /// A run, or the host's access to it.
    Running,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Code {
    type Err = String;

    /// Accepts `_` for `-`, as Rust attributes need.
    fn from_str(text: &str) -> Result<Self, String> {
        let wanted = text.replace('_', "-");
        Code::ALL.iter().copied().find(|code| code.name() == wanted).ok_or_else(|| {
            match closest(&wanted, Code::ALL.iter().map(|code| code.name())) {
                Some(near) => format!("no diagnostic is called `{text}`; did you mean `{near}`?"),
                None => format!("no diagnostic is called `{text}`"),
            }
        })
    }
}

/// The candidate that `name` most likely misspells.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = name.chars().count();
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    let (distance, best) = candidates.into_iter().map(|other| (distance(other), other)).min()?;
    (distance <= (length / 3).max(1) && distance < length).then_some(best)
}

/// `1 value`, `2 values`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How serious a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// The program is refused, or its run failed.
    Error,
    /// Probably a mistake.
    Warning,
    /// Information.
    Note,
}

impl Level {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        }
    }
}

/// An underlined piece of source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// What is underlined.
    pub span: Span,
    /// The text beside it, possibly empty.
    pub message: String,
}

/// A message to the user.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// Its kind.
    pub code: Code,
    /// How serious it is.
    pub level: Level,
    /// One line that says what is wrong.
    pub message: String,
    /// Where. The first label is the primary one.
    pub labels: Vec<Label>,
    /// Further facts.
    pub notes: Vec<String>,
    /// How to fix it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A diagnostic without labels.
    pub fn new(level: Level, code: Code, message: impl Into<String>) -> Self {
        Self { code, level, message: message.into(), labels: Vec::new(), notes: Vec::new(), help: None }
    }

    /// An error without labels.
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Level::Error, code, message)
    }

    /// A warning without labels.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Level::Warning, code, message)
    }

    /// Underlines `span`.
    #[must_use]
    pub fn label(mut self, span: &Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span: span.clone(), message: message.into() });
        self
    }

    /// Underlines `span`, unless there is none or it has a label already.
    pub fn underline(&mut self, span: Option<&Span>, message: impl Into<String>) {
        if let Some(span) = span.filter(|&span| self.labels.iter().all(|label| label.span != *span)) {
            self.labels.push(Label { span: span.clone(), message: message.into() });
        }
    }

    /// Adds a fact.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Says how to fix it.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Makes the help ask about the candidate that `written` most likely misspells, if there is one.
    #[must_use]
    pub fn suggest<'a>(self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            help: closest(written, candidates).map(|near| format!("did you mean `{near}`?")).or(self.help),
            ..self
        }
    }

    /// What its first label underlines.
    pub fn span(&self) -> Option<&Span> {
        self.labels.first().map(|label| &label.span)
    }

    /// Whether the level is [`Level::Error`].
    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// The diagnostic as rustc would print it, with terminal colors if `colored`.
    pub fn render(&self, colored: bool) -> String {
        use annotate_snippets::Level as Shown;
        let level = match self.level {
            Level::Error => Shown::ERROR,
            Level::Warning => Shown::WARNING,
            Level::Note => Shown::NOTE,
        };
        let mut sources: Vec<&Arc<Source>> = Vec::new();
        for label in &self.labels {
            if !sources.contains(&&label.span.source) {
                sources.push(&label.span.source);
            }
        }
        let group = Group::with_title(level.primary_title(&self.message).id(self.code.name()))
            .elements(sources.into_iter().map(|source| self.snippet(source)))
            .elements(self.notes.iter().map(|note| Shown::NOTE.message(note)))
            .elements(self.help.iter().map(|help| Shown::HELP.message(help)));
        if colored { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn snippet<'a>(&'a self, source: &'a Arc<Source>) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        let within = |offset: u32| source.text.floor_char_boundary(offset as usize);
        let here = self.labels.iter().filter(|label| label.span.source == *source);
        let annotations = here.map(|Label { span, message }| {
            let primary = *span == self.labels[0].span;
            let kind = if primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(within(span.start)..within(span.end)).label((!message.is_empty()).then_some(message))
        });
        Snippet::source(&source.text)
            .path(&source.name)
            .line_start(source.first_line as usize)
            .annotations(annotations)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// An error that underlines `span`, with no text beside it.
pub fn error_at(code: Code, span: &Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(code, message).label(span, "")
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(only: Diagnostic) -> Self {
        vec![only]
    }
}

/// The errors of one layout. A `define` that is inlined many times reports each mistake once.
#[derive(Debug, Default)]
pub struct Errors(pub Vec<Diagnostic>);

impl Errors {
    /// How many are kept.
    pub const LIMIT: usize = 50;

    /// Adds `error`, unless it repeats one.
    pub fn report(&mut self, error: Diagnostic) {
        let same = |known: &Diagnostic| {
            known.message == error.message && known.labels.first() == error.labels.first()
        };
        if self.0.len() < Self::LIMIT && !self.0.iter().any(same) {
            self.0.push(error);
        }
    }

    /// `value`, if there were no errors.
    pub fn or<T>(self, value: T) -> Result<T, Vec<Diagnostic>> {
        if self.0.is_empty() { Ok(value) } else { Err(self.0) }
    }
}
