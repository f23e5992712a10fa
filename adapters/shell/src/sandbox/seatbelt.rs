//! macOS's sandbox, through `sandbox-exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crush_domain::permission::sandbox::SandboxPolicy;

/// The last rule that matches wins. Services are refused, since through them a command could have launchd or
/// another application act for it.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm system-socket)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|fd/[0-9]+|stdout|stderr|dtracehelper)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.bsd.dirhelper"))
"#;
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const NETWORK: &str = r#"(allow network*)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// Paths go in parameters, so that none is ever read as part of the profile.
fn arguments(policy: &SandboxPolicy, scratch: &Path) -> Vec<OsString> {
    let (mut profile, mut arguments) =
        ([BASE, if policy.has_network { NETWORK } else { LOOPBACK }].concat(), Vec::new());
    let mut rule = |action: &str, filter: &str, path: &Path| {
        let name = format!("P{}", arguments.len());
        profile += &format!("({action} ({filter} (param \"{name}\")))\n");
        arguments.push([format!("-D{name}=").as_ref(), path.as_os_str()].join("".as_ref()));
    };
    let spellings = |paths: &[PathBuf]| -> Vec<_> {
        paths
            .iter()
            .flat_map(|path| {
                [path.clone()].into_iter().chain(crush_files::resolve(path).ok().filter(|real| real != path))
            })
            .collect()
    };
    let is_inside = |path: &&Path| policy.writable.iter().any(|top| path.starts_with(top));
    let (guarded, mut hidden) = (spellings(&policy.guarded), spellings(&policy.hidden));
    hidden.retain(|path| policy.writable.iter().all(|top| !top.starts_with(path)));

    policy
        .writable
        .iter()
        .map(PathBuf::as_path)
        .chain([scratch])
        .for_each(|path| rule("allow file-write*", "subpath", path));
    guarded.iter().for_each(|path| rule("deny file-write*", "subpath", path));
    hidden.iter().for_each(|path| rule("deny file-read* file-write*", "subpath", path));
    // Renaming a folder would take what is in it out of a rule's reach.
    let above = guarded.iter().chain(&hidden).flat_map(|path| path.ancestors().skip(1).filter(is_inside));
    above
        .collect::<std::collections::BTreeSet<_>>()
        .iter()
        .for_each(|path| rule("deny file-write-unlink", "literal", path));
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

#[derive(Debug)]
pub(super) struct SandboxBackend {
    scratch: tempfile::TempDir,
    /// With links resolved, as the profile must name it.
    real_scratch: PathBuf,
}

#[cfg_attr(target_os = "linux", expect(dead_code, reason = "on Linux it is only compiled, for its test"))]
impl SandboxBackend {
    pub(super) fn build(policy: &SandboxPolicy, _: &crush_process::Shell) -> Result<Self, String> {
        if !cfg!(target_os = "macos") {
            return Err("only Linux and macOS have one".into());
        }
        let tried = || {
            let scratch = tempfile::tempdir()?;
            let backend = Self { real_scratch: scratch.path().canonicalize()?, scratch };
            backend.wrapper_command(policy).arg("/usr/bin/true").as_std_mut().output().map(|trial| (backend, trial))
        };
        match tried().map_err(|error| format!("cannot run sandbox-exec: {error}"))? {
            (backend, trial) if trial.status.success() => Ok(backend),
            (_, trial) => Err(String::from_utf8_lossy(&trial.stderr).trim().to_owned()),
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        self.scratch.path().is_dir()
    }

    pub(super) fn wrapper_command(&self, policy: &SandboxPolicy) -> tokio::process::Command {
        let mut command = tokio::process::Command::new("/usr/bin/sandbox-exec");
        command.args(arguments(policy, &self.real_scratch));
        command
    }

    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// There are no overlays.
    pub(super) fn shadows(&self, _: &Path) -> bool {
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
        let (allow, pin) = ("allow file-write*", "deny file-write-unlink");
        assert_eq!(actions, [allow, allow, "deny file-write*", "deny file-read* file-write*", pin, pin]);
        assert_eq!(arguments[3], "-DP3=/h/.ssh");
        assert!(!profile.contains("allow default"));
    }
}
