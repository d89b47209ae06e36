//! Which codes the user has allowed or denied.

use std::collections::BTreeMap;
use std::sync::Arc;

use tungsten_ir::diagnostic::Stage;
use tungsten_ir::{Code, Diagnostic, Level, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Allow,
    Deny,
}

/// Changes to the levels of diagnostics, as `#[allow]` and `#[deny]` make. The last for a code counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Levels {
    everywhere: BTreeMap<Code, Choice>,
    /// Choices for the warnings that point into one text, such as a kernel's.
    scoped: Vec<(Arc<Source>, Code, Choice)>,
}

impl Levels {
    /// Silences `code` where it is a warning, or a protocol error found by the checker.
    pub fn allow(mut self, code: Code) -> Self {
        self.everywhere.insert(code, Choice::Allow);
        self
    }

    /// Makes `code` an error.
    pub fn deny(mut self, code: Code) -> Self {
        self.everywhere.insert(code, Choice::Deny);
        self
    }

    /// Whether `code` is allowed.
    pub fn allows(&self, code: Code) -> bool {
        self.everywhere.get(&code) == Some(&Choice::Allow)
    }

    /// Whether `code` is denied.
    pub fn denies(&self, code: Code) -> bool {
        self.everywhere.get(&code) == Some(&Choice::Deny)
    }

    /// These levels, overridden by `later` ones.
    pub fn then(&self, later: &Levels) -> Levels {
        let kept = self.scoped.iter().filter(|(_, code, _)| !later.everywhere.contains_key(code));
        let mut everywhere = self.everywhere.clone();
        everywhere.extend(&later.everywhere);
        Levels { everywhere, scoped: kept.chain(&later.scoped).cloned().collect() }
    }

    /// These levels, but with `inner` for the warnings that point into `text`.
    pub fn within(mut self, text: &Arc<Source>, inner: &Levels) -> Self {
        self.scoped.extend(inner.everywhere.iter().map(|(&code, &choice)| (Arc::clone(text), code, choice)));
        self
    }

    fn choice(&self, diagnostic: &Diagnostic) -> Option<&Choice> {
        let source = diagnostic.span().filter(|_| !diagnostic.is_error()).map(|span| &span.source);
        let scoped =
            self.scoped.iter().rfind(|(text, code, _)| *code == diagnostic.code && Some(text) == source);
        scoped.map(|(.., choice)| choice).or(self.everywhere.get(&diagnostic.code))
    }

    /// Drops the allowed warnings and raises the denied ones. Errors stay.
    pub fn grade_warnings(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        self.graded(diagnostics, |diagnostic| !diagnostic.is_error())
    }

    /// As [`grade_warnings`](Self::grade_warnings), but an error that does not keep the program from
    /// loading can be allowed too.
    pub fn grade(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        self.graded(diagnostics, |diagnostic| {
            !diagnostic.is_error() || matches!(diagnostic.code.stage(), Stage::Protocol | Stage::Running)
        })
    }

    fn graded(
        &self,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
        may_allow: fn(&Diagnostic) -> bool,
    ) -> Vec<Diagnostic> {
        let graded = diagnostics.into_iter().filter_map(|diagnostic| match self.choice(&diagnostic) {
            // Allowing this is what turns its fault into a warning.
            Some(Choice::Allow) if diagnostic.code == Code::OutOfBounds => Some(diagnostic),
            Some(Choice::Allow) if may_allow(&diagnostic) => None,
            Some(Choice::Deny) => Some(Diagnostic { level: Level::Error, ..diagnostic }),
            // A lint that is off unless it is denied.
            None if diagnostic.code == Code::ScalarLoop && !diagnostic.is_error() => None,
            // Code that is estimated not to fit is an error unless that is allowed.
            None if diagnostic.code == Code::MemoryOverflow => {
                Some(Diagnostic { level: Level::Error, ..diagnostic })
            }
            _ => Some(diagnostic),
        });
        graded.collect()
    }
}
