//! Asks git which files it tracks and which excludes are configured. If git is missing or fails, nothing counts as
//! tracked or configured.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::{Walker, text_file};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How often a wait for git checks whether it should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// The variables that are not passed on to git. The first three are set inside a git hook, and would make git answer
/// for another repository.
const DROPPED_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"];

/// A git repository that a walk has entered.
pub(crate) struct Repository {
    root: PathBuf,
    /// The tracked paths, which are listed only when they are first needed.
    tracked: OnceLock<TrackedPaths>,
}

/// The output of `git ls-files -z`, which is sorted by bytes.
struct TrackedPaths {
    listing: Vec<u8>,
    /// Where each path lies in `listing`.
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
    /// The repository whose root is `folder`, if there is one.
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        if !is_root(folder) {
            return None;
        }
        Some(Self { root: folder.to_owned(), tracked: OnceLock::new() })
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

    /// The path of the repository's `info/exclude`, which a linked worktree or a submodule keeps outside its own
    /// folder.
    pub(crate) fn exclude_file(&self) -> PathBuf {
        let dot_git = self.root.join(".git");
        let git_dir = match read_pointer(&dot_git, "gitdir:") {
            Some(target) => self.root.join(target),
            None => dot_git,
        };
        let common_dir = git_dir.join(read_pointer(&git_dir.join("commondir"), "").unwrap_or_default());
        common_dir.join("info/exclude")
    }
}

/// Reads the path that follows `prefix` in one of the files with which git points to another folder.
fn read_pointer(file: &Path, prefix: &str) -> Option<String> {
    let text = text_file::read(file)?;
    Some(text.strip_prefix(prefix)?.trim().to_owned())
}

/// Whether `folder` is the top of a repository's work tree.
pub(crate) fn is_root(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The path of git's global excludes file: `core.excludesFile` as it is set in `folder`, or else git's default.
pub(crate) fn global_excludes(folder: &Path, walker: &Walker<'_>) -> Option<PathBuf> {
    if let Some(configured) = run(folder, &["config", "--path", "--get", "core.excludesFile"], walker) {
        return Some(folder.join(as_path(configured.trim_ascii_end())));
    }
    let config_home = match path_variable("XDG_CONFIG_HOME", walker) {
        Some(config_home) => config_home,
        None => path_variable("HOME", walker)?.join(".config"),
    };
    Some(config_home.join("git/ignore"))
}

/// The path in one of the walker's environment variables, if it is set and not empty.
fn path_variable(name: &str, walker: &Walker<'_>) -> Option<PathBuf> {
    let (_, value) = walker.env.iter().find(|(key, value)| key == name && !value.is_empty())?;
    Some(PathBuf::from(value))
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
    /// The folder in which git runs.
    pub folder: PathBuf,
    /// The environment that git runs with, in place of our own.
    pub env: Vec<(OsString, OsString)>,
}

impl Git {
    /// Runs git with `input` on its stdin, and returns what it prints. The result is `None` if git is missing, fails,
    /// takes too long or is stopped.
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
        std::thread::spawn(move || sender.send(read_output(stdout)));
        let output = wait_for_output(&receiver, should_stop);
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

fn read_output(stdout: ChildStdout) -> Option<Vec<u8>> {
    let mut output = Vec::new();
    stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output).ok()?;
    Some(output)
}

/// Waits for the thread that reads git's output. It gives up after the timeout, or once `should_stop` returns true.
fn wait_for_output(receiver: &Receiver<Option<Vec<u8>>>, should_stop: &dyn Fn() -> bool) -> Option<Vec<u8>> {
    let started = Instant::now();
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(output) => return output,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {
                if started.elapsed() >= TIMEOUT || should_stop() {
                    return None;
                }
            }
        }
    }
}
