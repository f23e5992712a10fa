//! macOS's sandbox, Seatbelt. Each command is run by `sandbox-exec`, with a profile that is written from the policy.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::permission::sandbox::SandboxPolicy;

/// The start of every profile. The last rule that matches wins. System services are refused, since through them
/// a command could have launchd or another application act for it.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm system-socket)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|fd/[0-9]+|stdout|stderr|dtracehelper)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.bsd.dirhelper"))
"#;
/// The rules for a sandbox without the network.
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
/// The rules for a sandbox with the network, which also needs the services for certificates and DNS.
const NETWORK: &str = r#"(allow network*)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// Returns the arguments of `sandbox-exec` that come before the command to run.
fn arguments(policy: &SandboxPolicy, scratch: &Path) -> Vec<OsString> {
    let guarded = with_real_paths(&policy.guarded);
    let mut hidden = with_real_paths(&policy.hidden);
    // A folder that holds a writable one cannot be hidden.
    hidden.retain(|path| !policy.writable.iter().any(|top| top.starts_with(path)));

    let mut profile = Profile::new(policy);
    for path in &policy.writable {
        profile.add_rule("allow file-write*", "subpath", path);
    }
    profile.add_rule("allow file-write*", "subpath", scratch);
    for path in &guarded {
        profile.add_rule("deny file-write*", "subpath", path);
    }
    for path in &hidden {
        profile.add_rule("deny file-read* file-write*", "subpath", path);
    }
    // The folders above a protected path cannot be renamed, since that would take it out of its rule's reach.
    let ancestors: BTreeSet<_> = guarded.iter().chain(&hidden).flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in ancestors {
        if policy.writable.iter().any(|top| folder.starts_with(top)) {
            profile.add_rule("deny file-write-unlink", "literal", folder);
        }
    }
    profile.into_arguments()
}

/// Returns the paths, each followed by where its links lead if that is elsewhere.
fn with_real_paths(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut all = Vec::new();
    for path in paths {
        all.push(path.clone());
        if let Ok(real) = crush_files::resolve(path)
            && real != *path
        {
            all.push(real);
        }
    }
    all
}

/// A Seatbelt profile. Paths are passed as parameters, so that none is ever read as part of the profile's text.
struct Profile {
    text: String,
    parameters: Vec<OsString>,
}

impl Profile {
    fn new(policy: &SandboxPolicy) -> Self {
        let network = if policy.has_network { NETWORK } else { LOOPBACK };
        Self { text: [BASE, network].concat(), parameters: Vec::new() }
    }

    fn add_rule(&mut self, action: &str, filter: &str, path: &Path) {
        let name = format!("P{}", self.parameters.len());
        self.text += &format!("({action} ({filter} (param \"{name}\")))\n");
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        self.parameters.push(parameter);
    }

    fn into_arguments(self) -> Vec<OsString> {
        let mut arguments = self.parameters;
        arguments.extend(["-p".into(), self.text.into(), "--".into()]);
        arguments
    }
}

/// A sandbox on macOS. Its commands share only a folder for temporary files.
#[derive(Debug)]
pub(super) struct SandboxBackend {
    scratch: tempfile::TempDir,
    /// The path of `scratch` with its links resolved, which is how the profile must name it.
    real_scratch: PathBuf,
}

#[cfg_attr(target_os = "linux", expect(dead_code, reason = "on Linux it is only compiled, for its test"))]
impl SandboxBackend {
    /// Makes the sandbox and tries a command in it. The error is the reason why there is no sandbox.
    pub(super) fn build(policy: &SandboxPolicy, _: &crush_process::Shell) -> Result<Self, String> {
        if !cfg!(target_os = "macos") {
            return Err("only Linux and macOS have one".into());
        }
        let cannot_run = |error: io::Error| format!("cannot run sandbox-exec: {error}");
        let scratch = tempfile::tempdir().map_err(cannot_run)?;
        let real_scratch = scratch.path().canonicalize().map_err(cannot_run)?;
        let backend = Self { scratch, real_scratch };
        let trial = backend.wrapper_command(policy).arg("/usr/bin/true").as_std_mut().output().map_err(cannot_run)?;
        if !trial.status.success() {
            return Err(String::from_utf8_lossy(&trial.stderr).trim().to_owned());
        }
        Ok(backend)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.scratch.path().is_dir()
    }

    /// Returns a command that runs, inside the sandbox, the program and arguments that are appended to it.
    pub(super) fn wrapper_command(&self, policy: &SandboxPolicy) -> tokio::process::Command {
        let mut command = tokio::process::Command::new("/usr/bin/sandbox-exec");
        command.args(arguments(policy, &self.real_scratch));
        command
    }

    /// Returns the folder for commands' temporary files.
    pub(super) fn scratch_dir(&self) -> &Path {
        self.scratch.path()
    }

    /// No cache has an overlay, because macOS has no such mounts.
    pub(super) fn has_overlay(&self, _: &Path) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn denials_come_last_and_no_path_is_in_the_profile() {
        let odd = Path::new("/w\") (allow default) (\"");
        let policy = SandboxPolicy {
            writable: vec![odd.into()],
            guarded: vec![odd.join(".git/hooks")],
            hidden: vec!["/h/.ssh".into(), "/".into()],
            ..SandboxPolicy::default()
        };
        let arguments = arguments(&policy, "/scratch".as_ref());
        let profile = arguments[arguments.len() - 2].to_str().unwrap();
        let rules = profile.strip_prefix(&[BASE, LOOPBACK].concat()).unwrap().lines();
        let actions: Vec<_> = rules.map(|rule| rule[1..].split(" (").next().unwrap()).collect();
        let allow = "allow file-write*";
        let pin = "deny file-write-unlink";
        assert_eq!(actions, [allow, allow, "deny file-write*", "deny file-read* file-write*", pin, pin]);
        assert_eq!(arguments[3], "-DP3=/h/.ssh");
        assert!(!profile.contains("allow default"));
    }
}
