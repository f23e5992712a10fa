//! A mount namespace in which a machine's program runs, which needs no privilege.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::Machine;

pub(crate) struct Mounts(Child);

impl Mounts {
    /// Runs `setup` in a new namespace, and from then on the machine's program too, in `dir`.
    pub(crate) fn enter(machine: &mut Machine, setup: &str, dir: &Path) -> Self {
        let mut unshare = Command::new("unshare");
        unshare
            .args(["-rm", "sh", "-ec", &format!("{setup}; echo ready; cat")])
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let first_line = BufReader::new(holder.stdout.as_mut().unwrap()).lines().next();
        assert!(first_line.is_some(), "this test needs user namespaces");
        let (id, dir, program) = (holder.id(), dir.display(), machine.program.display());
        let script = format!("exec nsenter -t {id} -U -m --preserve-credentials env -C '{dir}' '{program}' \"$@\"");
        machine.install("entering", &script);
        machine.program = machine.home.join("bin/entering");
        Self(holder)
    }

    /// How a path in the namespace is reached from outside.
    pub(crate) fn path(&self, inside: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.0.id(), inside.display()).into()
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
