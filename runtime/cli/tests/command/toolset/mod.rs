//! The toolset, used from a shell as a Makefile would.
#![cfg(unix)]

mod elf;
mod export;
mod make;
mod stored;
mod tools;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A folder to work in, with the toolset set up beside it.
struct Shell(TempDir);

impl Shell {
    fn new(files: &[(&str, &str)]) -> Shell {
        let shell = Shell(tempfile::tempdir().unwrap());
        fs::create_dir(shell.0.path().join("work")).unwrap();
        files.iter().for_each(|(name, text)| shell.write(name, text));
        shell
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join("work").join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join("work").join(name)).unwrap()
    }

    fn run(&self, script: &str) -> (bool, String) {
        let output = Command::new("bash")
            .args(["-ec", &format!("exec 2>&1; eval \"$(\"$0\" toolset \"it's\")\"; cd work; {script}")])
            .arg(env!("CARGO_BIN_EXE_tungsten"))
            .current_dir(self.0.path())
            .env_remove("MAKEFLAGS")
            .env_remove("TEST")
            .env("NO_COLOR", "1")
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// What a script that succeeds prints.
    #[track_caller]
    fn ok(&self, script: &str) -> String {
        let (succeeded, output) = self.run(script);
        assert!(succeeded, "{script}\n{output}");
        output
    }

    /// Runs a script that must fail, and say `why`.
    #[track_caller]
    fn fails(&self, script: &str, why: &str) -> String {
        let (succeeded, output) = self.run(script);
        assert!(!succeeded && output.contains(why), "{script}\n{output}");
        output
    }
}
