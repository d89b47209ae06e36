//! Names that the vendor's languages can spell, each given out once.

use std::collections::HashSet;

use tungsten_syntax::tokens::{continues_name, starts_name};

/// The names that are in use in one scope.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    ignores_case: bool,
}

impl Names {
    /// For the stems of files, which some file systems compare without regard to case.
    pub fn of_files() -> Self {
        Self { taken: HashSet::from(["arch_hdr".to_owned()]), ignores_case: true }
    }

    /// `wanted` as an identifier, with a number after it if that is taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let base = identifier(wanted);
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        [base.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| self.reserve(name))
            .expect("numbers never run out")
    }

    /// Takes exactly `name`, and says whether it was free.
    pub fn reserve(&mut self, name: &str) -> bool {
        self.taken.insert(self.key(name))
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(&self.key(name));
    }

    fn key(&self, name: &str) -> String {
        if self.ignores_case { name.to_lowercase() } else { name.to_owned() }
    }
}

/// `text` with each run of characters that no name may hold as one `_`: `gemv<sp>` becomes `gemv_sp`.
pub fn identifier(text: &str) -> String {
    let words: Vec<&str> = text.split(|c| !continues_name(c)).filter(|word| !word.is_empty()).collect();
    match words.join("_") {
        name if name.is_empty() || name == "_" => "temporary".to_owned(),
        name if name.starts_with(starts_name) => name,
        name => format!("_{name}"),
    }
}
