//! What only git knows. Where it is missing or fails, nothing is tracked and nothing configured.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::{Walker, builtin, scope};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

pub(crate) struct Repository {
    root: PathBuf,
    /// Tracked paths that pass through a built-in name, sorted. No other is ever asked about.
    tracked: OnceLock<Vec<PathBuf>>,
}

impl Repository {
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        is_root(folder).then(|| Self { root: folder.to_owned(), tracked: OnceLock::new() })
    }

    /// Whether git tracks `path` or anything below it. The first call runs git.
    pub(crate) fn tracks(&self, path: &Path, walker: &Walker<'_>) -> bool {
        let Ok(path) = path.strip_prefix(&self.root) else { return false };
        let tracked = self.tracked.get_or_init(|| {
            let listing = run(&self.root, &["ls-files", "-z"], walker).unwrap_or_default();
            let is_at_risk =
                |path: &&Path| path.iter().any(|name| builtin::is_clutter(name) || builtin::is_skipped_folder(name));
            let mut tracked: Vec<_> =
                listing.split(|&byte| byte == 0).map(as_path).filter(is_at_risk).map(Path::to_owned).collect();
            tracked.sort();
            tracked
        });
        tracked.get(tracked.partition_point(|other| other.as_path() < path)).is_some_and(|next| next.starts_with(path))
    }

    /// `info/exclude`, which a linked work tree or a submodule keeps elsewhere.
    pub(crate) fn exclude_file(&self) -> PathBuf {
        let pointer = |file: PathBuf, prefix: &str| Some(scope::read(&file)?.strip_prefix(prefix)?.trim().to_owned());
        let own = self.root.join(pointer(self.root.join(".git"), "gitdir:").as_deref().unwrap_or(".git"));
        own.join(pointer(own.join("commondir"), "").unwrap_or_default()).join("info/exclude")
    }
}

pub(crate) fn is_root(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// `core.excludesFile` as it is in `folder`, or else git's default.
pub(crate) fn global_excludes(folder: &Path, walker: &Walker<'_>) -> Option<PathBuf> {
    if let Some(configured) = run(folder, &["config", "--path", "--get", "core.excludesFile"], walker) {
        return Some(folder.join(as_path(configured.trim_ascii_end())));
    }
    let variable = |name: &str| {
        walker.env.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| PathBuf::from(value))
    };
    Some(variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")))?.join("git/ignore"))
}

fn as_path(bytes: &[u8]) -> &Path {
    bytes.to_path().unwrap_or(Path::new(""))
}

fn run(folder: &Path, arguments: &[&str], walker: &Walker<'_>) -> Option<Vec<u8>> {
    // These are set inside a git hook, and would make git answer for another repository.
    let redirects = |name: &OsStr| ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().any(|other| name == *other);
    let mut child = Command::new("git")
        // A repository's config could otherwise name a program to run.
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(walker.env.iter().filter(|(name, _)| !redirects(name)).map(|(name, value)| (name, value)))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        sender.send(stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).map(|_| output).ok())
    });
    let started = Instant::now();
    let output = loop {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Err(RecvTimeoutError::Timeout) if started.elapsed() < TIME_LIMIT && !(walker.should_stop)() => {}
            result => break result.ok().flatten(),
        }
    };
    if output.is_none() {
        let _ = child.kill();
    }
    child.wait().ok().filter(std::process::ExitStatus::success).and(output)
}
