//! Asks git for the branch, the changed files and the latest commits.
//!
//! This happens before the user has approved anything, and a repository's config can name programs for git to run. So
//! every such setting that these commands could reach is turned off.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::context::git_status::{COMMITS, ChangedPath, GitStatus};
use crush_domain::settings::Settings;
use crush_ports::git::GitStatusSource;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::command::HOOK_VARIABLES;

/// The first request waits for git, so a repository that takes longer goes without its list of changes.
const TIMEOUT: Duration = Duration::from_millis(500);

/// Runs git on another thread, so that the program can go on starting meanwhile.
#[derive(Default)]
pub struct GitStatusReader {
    prefetched: Mutex<Option<JoinHandle<GitStatus>>>,
}

impl GitStatusReader {
    /// Starts to read the status now, for a client that is about to send its prompt.
    pub fn prefetch(&self, settings: Arc<Settings>) {
        *self.prefetched.lock() = Some(start_reading(settings));
    }
}

#[async_trait]
impl GitStatusSource for GitStatusReader {
    async fn git_status(&self, settings: Arc<Settings>) -> GitStatus {
        let prefetched = self.prefetched.lock().take();
        prefetched.unwrap_or_else(|| start_reading(settings)).await.unwrap_or_default()
    }
}

fn start_reading(settings: Arc<Settings>) -> JoinHandle<GitStatus> {
    tokio::task::spawn_blocking(move || {
        let Some(top) = &settings.git_root else { return GitStatus::default() };
        let git = Git { top, settings: &settings, deadline: Instant::now() + TIMEOUT };
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(git.read()),
            Err(_) => GitStatus::default(),
        }
    })
}

struct Git<'a> {
    top: &'a Path,
    settings: &'a Settings,
    deadline: Instant,
}

impl Git<'_> {
    async fn read(&self) -> GitStatus {
        let count = format!("-{COMMITS}");
        let log = ["log", &count, "--no-show-signature", "--no-notes", "--no-decorate", "--format=%h %s"];
        let (status, log) = tokio::join!(biased; self.status(), self.run(&[], &log));
        let commits = log.unwrap_or_default().lines().map(str::to_owned).collect();
        let Some(status) = status else { return GitStatus { branch: self.branch_in_head(), changes: None, commits } };

        let mut entries = status.split_terminator('\0');
        let branch = entries.next().and_then(|header| header.strip_prefix("## ")).map(str::to_owned);
        let mut changes = Vec::new();
        for (code, path) in entries.filter_map(|entry| entry.split_at_checked("XY ".len())) {
            changes
                .push(ChangedPath { code: code.strip_suffix(' ').unwrap_or(code).to_owned(), path: path.to_owned() });
        }
        GitStatus { branch, changes: Some(changes), commits }
    }

    /// To tell whether a file has changed, git passes it through the filters that the config names, so those are blanked.
    async fn status(&self) -> Option<String> {
        let keys = self.run(&[], &["config", "--list", "--name-only", "-z"]).await?;
        let mut blanked = Vec::new();
        for key in keys.split_terminator('\0').filter(|key| key.starts_with("filter.")) {
            // Git would take the rest of such a key for its value, and leave the real setting in force.
            if key.contains(['=', char::REPLACEMENT_CHARACTER]) {
                return None;
            }
            blanked.push(format!("{key}="));
        }
        // Git would run itself in each submodule, with that one's config.
        let status = ["status", "--porcelain", "-z", "--branch", "--no-renames", "--ignore-submodules=dirty"];
        self.run(&blanked, &status).await
    }

    fn branch_in_head(&self) -> Option<String> {
        let git_dir = crush_files::Checkout::containing(self.top)?.git_dir;
        let head = std::fs::read_to_string(git_dir.join("HEAD")).ok()?;
        // A repository that keeps its references in a table has a placeholder here.
        head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
    }

    /// Returns git's output, or `None` if it fails or runs past the deadline.
    async fn run(&self, config: &[String], arguments: &[&str]) -> Option<String> {
        let mut command = Command::new(self.program()?);
        command.args(["-c", "core.fsmonitor=false"]);
        for setting in config {
            command.args(["-c", setting]);
        }
        // The config could otherwise point the work tree at any folder, whose names would then be sent.
        command.arg("--work-tree").arg(self.top).args(arguments).current_dir(self.top);
        command.env_clear().envs(self.settings.env.iter());
        for name in HOOK_VARIABLES {
            command.env_remove(name);
        }
        // Writing the index would run a hook, and a partial clone would fetch through a program of its choice.
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        command.stdin(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        let output = timeout_at(self.deadline, command.output()).await.ok()?.ok()?;
        if output.status.success() { Some(String::from_utf8_lossy(&output.stdout).into_owned()) } else { None }
    }

    /// Finds git on the `PATH`, but never in the repository, where a relative entry could lead.
    fn program(&self) -> Option<PathBuf> {
        let found = crush_process::find_program("git", &self.settings.env.path("PATH")?, self.top)?;
        if found.starts_with(self.top) { None } else { Some(found) }
    }
}
