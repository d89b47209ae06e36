//! Texts on disk.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use tungsten_ir::diagnostic::closest;
use tungsten_ir::{Code, Diagnostic, Span};

use super::{Loader, Text, file_text, not_found, standard};

/// A loader of files, and of the standard library.
///
/// It looks beside the file that asks, then beside the first file opened, then in the library folders.
#[derive(Clone, Debug, Default)]
pub struct Files {
    libraries: Vec<PathBuf>,
    read: Vec<PathBuf>,
    texts: HashMap<PathBuf, Text>,
}

impl Files {
    /// The size of the largest source file.
    pub const MAX_BYTES: u64 = 16 << 20;

    /// A loader that also searches `libraries`, in order.
    pub fn new(libraries: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { libraries: libraries.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Reads the file at exactly `path`.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<Text, Diagnostic> {
        let path = path.as_ref();
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if let Some(text) = self.texts.get(&identity) {
            return Ok(text.clone());
        }
        let text = file_text(path.display().to_string(), &read(path)?);
        self.read.push(path.to_owned());
        self.texts.insert(identity, text.clone());
        Ok(text)
    }

    /// Every file read so far, each once, by the path that first reached it.
    pub fn paths_read(&self) -> &[PathBuf] {
        &self.read
    }

    fn folders(&self, by: &Span) -> Vec<PathBuf> {
        let beside = [Path::new(&by.source.name)].into_iter().chain(self.read.first().map(PathBuf::as_path));
        let mut folders: Vec<PathBuf> = Vec::new();
        for folder in beside.filter_map(Path::parent).chain(self.libraries.iter().map(PathBuf::as_path)) {
            if !folders.iter().any(|known| known == folder) {
                folders.push(folder.to_owned());
            }
        }
        folders
    }
}

impl Loader for Files {
    fn load(&mut self, path: &str, by: &Span) -> Result<Text, Diagnostic> {
        if let Some(text) = standard::load(path, by) {
            return Ok(text);
        }
        let folders = self.folders(by);
        if let Some(found) = folders.iter().map(|folder| folder.join(path)).find(|file| file.is_file()) {
            return self.open(found).map_err(|error| error.label(by, ""));
        }
        let folders =
            Vec::from_iter(folders.into_iter().map(|it| if it == Path::new("") { ".".into() } else { it }));
        let searched: Vec<String> = folders.iter().map(|folder| format!("`{}`", folder.display())).collect();
        let error = not_found(path, by).note(format!("looked in {}", searched.join(", ")));
        let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let same_kind = entries.filter(|entry| entry.path().extension() == Path::new(path).extension());
        let names: Vec<String> = same_kind.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        Err(match closest(path, names.iter().map(String::as_str)) {
            Some(near) => error.help(format!("there is a `{near}`")),
            None => error,
        })
    }
}

fn read(path: &Path) -> Result<String, Diagnostic> {
    let shown = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(Files::MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Diagnostic::error(Code::SourceFile, format!("cannot read `{shown}`: {cause}")))?;
    if bytes.len() as u64 > Files::MAX_BYTES {
        let message = format!("`{shown}` is larger than the limit of {} MiB", Files::MAX_BYTES >> 20);
        return Err(Diagnostic::error(Code::Limit, message));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        Diagnostic::error(Code::SourceFile, format!("`{shown}` is not UTF-8 text, from line {line}"))
            .help("save it with the UTF-8 encoding")
    })
}
