//! What only git knows. Where it is missing or fails, nothing is tracked and nothing configured.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::{Walker, scope};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// The first three are set inside a git hook, and would make git answer for another repository.
const DROPPED_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"];

pub(crate) struct Repository {
    root: PathBuf,
    tracked: OnceLock<TrackedPaths>,
}

/// The output of `git ls-files -z`, which is sorted by bytes.
struct TrackedPaths {
    listing: Vec<u8>,
    paths: Vec<Range<usize>>,
}

impl TrackedPaths {
    fn new(listing: Vec<u8>) -> Self {
        let mut paths = Vec::new();
        let mut start = 0;
        for end in listing.find_iter(b"\0") {
            paths.push(start..end);
            start = end + 1;
        }
        Self { listing, paths }
    }

    /// The first path that does not sort before `path`.
    fn first_from(&self, path: &[u8]) -> Option<&[u8]> {
        let position = self.paths.partition_point(|range| &self.listing[range.clone()] < path);
        Some(&self.listing[self.paths.get(position)?.clone()])
    }
}

impl Repository {
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        is_root(folder).then(|| Self { root: folder.to_owned(), tracked: OnceLock::new() })
    }

    /// Whether git tracks `path` or anything below it. The first call runs git.
    pub(crate) fn tracks(&self, path: &Path, walker: &Walker<'_>) -> bool {
        let Ok(relative) = path.strip_prefix(&self.root) else { return false };
        let list = || TrackedPaths::new(run(&self.root, &["ls-files", "-z"], walker).unwrap_or_default());
        let tracked = self.tracked.get_or_init(list);
        let mut name = git_path(relative);
        if tracked.first_from(&name) == Some(&name) {
            return true;
        }
        name.push(b'/');
        tracked.first_from(&name).is_some_and(|next| next.starts_with(&name))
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

/// A relative path as git writes it, with `/` between its parts on every system.
pub fn git_path(relative: &Path) -> Vec<u8> {
    let bytes = relative.as_os_str().as_encoded_bytes();
    if cfg!(windows) { bytes.replace(b"\\", b"/") } else { bytes.to_vec() }
}

fn run(folder: &Path, arguments: &[&str], walker: &Walker<'_>) -> Option<Vec<u8>> {
    Git { folder: folder.to_owned(), env: walker.env.clone() }.output(arguments, Vec::new(), walker.should_stop)
}

/// Runs git commands that only read, in such a way that a repository's config cannot make them start a program.
#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    pub env: Vec<(OsString, OsString)>,
}

impl Git {
    /// What git prints when it is given `input`. `None` if it is missing, fails or takes too long.
    pub fn output(&self, arguments: &[&str], input: Vec<u8>, should_stop: &dyn Fn() -> bool) -> Option<Vec<u8>> {
        let mut child = self.command().args(arguments).spawn().ok()?;
        let mut stdin = child.stdin.take()?;
        let stdout = child.stdout.take()?;
        if input.is_empty() {
            drop(stdin);
        } else {
            std::thread::spawn(move || stdin.write_all(&input));
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut output = Vec::new();
            sender.send(stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).map(|_| output).ok())
        });
        let started = Instant::now();
        let output = loop {
            match receiver.recv_timeout(Duration::from_millis(20)) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < TIMEOUT && !should_stop() => {}
                result => break result.ok().flatten(),
            }
        };
        if output.is_none() {
            let _ = child.kill();
        }
        if child.wait().ok()?.success() { output } else { None }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.args(["-c", "core.fsmonitor=false"]).current_dir(&self.folder).env_clear();
        for (name, value) in &self.env {
            if !DROPPED_VARIABLES.iter().any(|dropped| name == *dropped) {
                command.env(name, value);
            }
        }
        // A partial clone would fetch a missing object through whatever program its config names.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_REPLACE_OBJECTS", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }
}
