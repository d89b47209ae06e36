//! The diagnostics of one run of the type checker.

use std::collections::HashSet;

use tungsten_ir::{Diagnostic, Span};

use super::{TypeChecker, type_error};
use crate::tungsten::limits;

#[derive(Default)]
pub struct Reporter {
    pub diagnostics: Vec<Diagnostic>,
    /// Every mistake so far, including those that the parser reported and those that were left unreported.
    /// Comparing it before and after a construct tells whether that construct is complete.
    pub errors: usize,
    /// Each is reported once.
    pub unknown_names: HashSet<String>,
}

impl TypeChecker<'_> {
    pub(super) fn report(&mut self, diagnostic: Diagnostic) {
        self.reporter.errors += usize::from(diagnostic.is_error());
        // Errors get extra room, so that many warnings cannot crowd them out.
        let room = if diagnostic.is_error() { 2 * limits::DIAGNOSTICS } else { limits::DIAGNOSTICS + 1 };
        if self.reporter.diagnostics.len() < room {
            self.reporter.diagnostics.push(diagnostic);
        }
    }

    pub(super) fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.report(error);
        None
    }

    /// Fails with a type error at `span`.
    pub(super) fn refuse<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.fail(type_error(span, message))
    }

    /// Applies one of the IR's rules early, where the text gives a more exact place than the IR would.
    pub(super) fn require(&mut self, rule: Result<(), Box<Diagnostic>>) -> Option<()> {
        rule.map_err(|error| self.report(*error)).ok()
    }
}
