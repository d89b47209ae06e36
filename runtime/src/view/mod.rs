//! Seeing what a program does: route pictures, an interactive page, a profile and a Perfetto trace.
//!
//! ```
//! use tungsten::view::Watch;
//! use tungsten::{Design, Options};
//!
//! let kernel = "sp x[64]; forall i in [0..64] x[i] <- x[i] + 1.0;";
//! let design = Design::from_sources("code(tile() 'count [])", [("count.w", kernel)])?;
//! let mut sim = design.load_with(Options::default().watch(Watch::default().page().profile()))?;
//! let report = sim.run()?;
//! assert_eq!(sim.profile()?.spent.computing, report.cycles);
//! assert!(sim.page("count").starts_with("<!doctype html>"));
//! # Ok::<(), tungsten::Error>(())
//! ```

mod area;
mod escape;
mod lines;
mod page;
mod perfetto;
mod profile;
mod record;
mod routes;
mod watch;

use std::path::Path;

pub use profile::{CriticalPath, Leg, LineCost, LinkLoad, Profile, SourceLine, Spent};
pub use routes::Picture;
pub(crate) use routes::label;
use tungsten_ir::{Code, Diagnostic};
pub use watch::Watch;
pub(crate) use watch::{check, load, run};

use crate::{Error, Result, Sim, data};

impl Sim {
    /// A picture of the routes at load.
    pub fn picture(&self) -> Picture<'_> {
        Picture::of(self.program())
    }

    /// A self-contained HTML page that shows the layout and how every PE stands now. With
    /// [`Watch::page`] it also plays the run so far.
    pub fn page(&self, title: &str) -> String {
        page::html(self, title)
    }

    /// Writes the [`page`](Self::page), titled after its file.
    pub fn save_page(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let page = self.page(&path.file_stem().unwrap_or_default().to_string_lossy());
        data::replace_file(path, |file| file.write_all(page.as_bytes()))
    }

    /// Where the cycles so far went. It needs [`Watch::profile`].
    pub fn profile(&self) -> Result<Profile> {
        let simulator = self.simulator();
        let recorder = watch::recorder(simulator).filter(|recorder| recorder.paths.is_some());
        let profile = recorder.and_then(|recorder| {
            Some(Profile::new(simulator, recorder, &recorder.ledger.as_ref()?.closed(simulator)))
        });
        profile.ok_or_else(|| not_recorded("profile", "profile()"))
    }

    /// Writes the trace so far to the file that [`Watch::trace`] named, whole or not at all.
    pub fn save_trace(&mut self) -> Result<()> {
        let now = self.cycles();
        let timeline =
            watch::recorder_mut(self.simulator_mut()).and_then(|recorder| recorder.timeline.as_mut());
        timeline.ok_or_else(|| not_recorded("trace", "trace(path)"))?.save(now)
    }
}

fn not_recorded(what: &str, call: &str) -> Error {
    let help = format!("load the program with `Options::default().watch(Watch::default().{call})`");
    Diagnostic::error(Code::HostAccess, format!("no {what} was recorded")).help(help).into()
}
