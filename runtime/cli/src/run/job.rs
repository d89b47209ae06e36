//! The processes that share a run: this one alone, or the ranks that `mpirun` started.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tungsten::data::Data;
use tungsten::ranks::{self, Peers};
use tungsten::{Error, Options, Result};

use crate::program::ProgramArgs;

/// A way to the other ranks.
pub struct Connection {
    pub peers: Arc<dyn Peers>,
    /// Waits for every rank. One that exits without this, as after a panic, makes the launcher end them all.
    pub close: Box<dyn FnOnce()>,
}

pub struct Job {
    connection: Option<Connection>,
    unsaved: Vec<(Data, PathBuf)>,
}

impl Job {
    pub fn join() -> Result<Job> {
        let connection = cfg_select! {
            feature = "mpi" => super::mpi::connect()?,
            _ => None,
        };
        Ok(Job { connection, unsaved: Vec::new() })
    }

    /// Serves rank 0 to the end of the job and returns true, unless this is rank 0.
    pub fn follow(&mut self, args: &ProgramArgs) -> bool {
        let Some(connection) = self.connection.take_if(|connection| connection.peers.rank() != 0) else {
            return false;
        };
        let compiled = args.design().and_then(|design| design.compile(&args.options()));
        let reason = |error: Error| {
            let first = error.diagnostics().iter().find(|diagnostic| diagnostic.is_error());
            first.map(|diagnostic| diagnostic.message.clone()).unwrap_or_default()
        };
        ranks::serve(&connection.peers, &compiled.map(|(program, _)| Arc::new(program)).map_err(reason));
        (connection.close)();
        true
    }

    pub fn apply(&self, options: Options) -> Options {
        self.connection.iter().map(|connection| Arc::clone(&connection.peers)).fold(options, Options::ranks)
    }

    /// Writes a file; or keeps it for [`end`](Self::end) while a rank could yet be lost, so that a job which
    /// fails leaves every file as it was.
    pub fn save(&mut self, data: Data, file: &Path) -> Result<()> {
        if self.connection.is_none() {
            return data.save(file);
        }
        self.unsaved.push((data, file.into()));
        Ok(())
    }

    /// Lets the other ranks go, with their PEs, and returns the files that are left to write.
    pub fn end(&mut self) -> Vec<(Data, PathBuf)> {
        if let Some(connection) = self.connection.take() {
            ranks::dismiss(&connection.peers);
            (connection.close)();
        }
        std::mem::take(&mut self.unsaved)
    }
}
