//! Runs a machine's program in its own mount namespace, so that a test can mount file systems without privileges.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::Machine;

/// The process that keeps the namespace alive.
pub(crate) struct Mounts(Child);

impl Mounts {
    /// Runs the shell code `setup` in a new namespace. From then on the machine's program runs there too, in `dir`.
    pub(crate) fn enter(machine: &mut Machine, setup: &str, dir: &Path) -> Self {
        let mut unshare = Command::new("unshare");
        unshare
            .args(["-rm", "sh", "-ec", &format!("{setup}; echo ready; cat")])
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let first_line = BufReader::new(holder.stdout.as_mut().unwrap()).lines().next();
        assert!(first_line.is_some(), "this test needs user namespaces");
        let id = holder.id();
        let dir = dir.display();
        let program = machine.program.display();
        let script = format!("exec nsenter -t {id} -U -m --preserve-credentials env -C '{dir}' '{program}' \"$@\"");
        machine.install("entering", &script);
        machine.program = machine.home.join("bin/entering");
        Self(holder)
    }

    /// Returns the path by which a file in the namespace is reached from outside it.
    pub(crate) fn path(&self, inside: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.0.id(), inside.display()).into()
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}
