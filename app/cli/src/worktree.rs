//! `--worktree`: a checkout of its own, which is removed if nothing came of it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_files::Checkout;

use crate::args::{Global, Start};
use crate::{console, wiring, worktree_location};

pub(crate) struct Worktree {
    name: String,
    repository: PathBuf,
    path: PathBuf,
    /// The commit that its branch was made at, if that was now.
    base: Option<String>,
    /// Whether the user had a branch of its name before it was made. That branch is never deleted.
    has_users_branch: bool,
    /// Shared by all who work in it, so that only the last removes it.
    users: File,
}

impl Worktree {
    /// Returns the flags with which to work: as they are, or moved to the same folder in the worktree.
    pub(crate) fn enter(global: &Global, start: &Start) -> Result<(Global, Option<Self>), Failure> {
        let Some(name) = &start.worktree else { return Ok((global.clone(), None)) };
        let name = name.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()[..8].to_owned());
        let cwd = worktree::in_main_checkout(&wiring::launch(global, start)?.cwd);
        let top =
            git(&cwd, &["rev-parse", "--show-toplevel"]).and_then(|top| git(&cwd, &["rev-parse", "HEAD"]).map(|_| top));
        let repository = PathBuf::from(top.map_err(|it| it.hint("--worktree needs a git repository with a commit"))?);
        let failed = |error: std::io::Error| Failure::new(format!("cannot make the worktree {name}: {error}"));

        // Git must ignore `.crush` before it holds a checkout.
        wiring::prepare(&repository.join(".crush"), &repository)?;
        // The lock lies in the git directory, because `git clean` would remove it from under a running process.
        let checkout = Checkout::containing(&repository).ok_or_else(|| Failure::new("cannot read the repository"))?;
        let locks = checkout.our_folder().join("worktree-locks");
        crush_files::create_private_dir(&locks).map_err(failed)?;
        let users =
            File::options().create(true).append(true).open(locks.join(format!("{name}.lock"))).map_err(failed)?;
        users.lock_shared().map_err(failed)?;
        let path = worktree_location::prepare(&repository, &name).map_err(failed)?;
        let mut worktree = Self { path, name, repository, base: None, has_users_branch: false, users };
        worktree.check_out()?;
        if let Err(error) = worktree_location::link(&worktree.repository, &worktree.name, &worktree.path) {
            tracing::debug!(%error, "could not link to the worktree");
        }

        let inside = worktree.path.join(cwd.strip_prefix(&worktree.repository).unwrap_or("".as_ref()));
        let data_dir = global.data_dir.as_ref().map(|dir| cwd.join(dir));
        let cwd = if inside.is_dir() { inside } else { worktree.path.clone() };
        Ok((Global { cwd: Some(cwd), data_dir, ..global.clone() }, Some(worktree)))
    }

    fn branch(&self) -> String {
        format!("crush/{}", self.name)
    }

    fn check_out(&mut self) -> Result<(), Failure> {
        let path = &*self.path.to_string_lossy();
        let branch = self.branch();
        let in_main = |arguments: &[&str]| git(&self.repository, arguments);
        let listing = in_main(&["worktree", "list", "--porcelain"])?;
        let mut listed_paths = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
        let listed = listed_paths.find(|listed| worktree::name_of(listed) == Some(&self.name));
        if listed == Some(&self.path) && Checkout::containing(&self.path).is_some_and(|found| found.top == self.path) {
            return Ok(());
        }
        // A worktree stays behind when the project is renamed or moved, and its pointer to the repository goes stale.
        let is_left_behind = |old: &&Path| old.join(".git").is_file() && Checkout::containing(old).is_none();
        if let Some(old) = listed.filter(is_left_behind)
            && !self.path.exists()
        {
            std::fs::rename(old, &self.path).map_err(|error| {
                Failure::new(format!("cannot move the worktree {}: {error}", old.display()))
                    .hint(format!("move it to {path}"))
            })?;
        }
        if self.path.join(".git").is_file() && in_main(&["worktree", "repair", path]).is_ok() {
            return Ok(());
        }
        if let Some(old) = listed {
            let fate = if old.exists() { "belongs to another copy of the project" } else { "was removed" };
            console::note(&format!(
                "warning: {} {fate}, so it is made again without what was not committed in it",
                old.display()
            ));
        }
        let added = if in_main(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]).is_err() {
            let base = self.base.insert(in_main(&["rev-parse", "HEAD"])?);
            in_main(&["worktree", "add", "-b", &branch, path, base])
        } else if listed.is_some() {
            // Git still remembers the old one.
            in_main(&["worktree", "add", "--force", path, &branch])
        } else {
            self.has_users_branch = true;
            in_main(&["worktree", "add", path, &branch])
        };
        added.map(drop).map_err(|failure| failure.hint("choose another name for the worktree"))
    }

    /// Whether a file is marked so that `git status` does not report its changes.
    fn has_hidden_files(&self) -> Result<bool, Failure> {
        let listing = git(&self.path, &["ls-files", "-v", "-z"])?;
        let mut entries = listing.split('\0').filter_map(|entry| entry.split_once(' '));
        // A sparse checkout marks the files that it leaves out.
        Ok(entries.any(|(mark, file)| mark != "H" && self.path.join(file).exists()))
    }

    /// Whether a commit was left behind on a detached `HEAD`, so that only this worktree's reflog holds it.
    fn has_detached_commits(&self) -> Result<bool, Failure> {
        let reflog = git(&self.path, &["reflog", "--format=%gs"])?;
        let mut arguments = vec!["rev-list", "--max-count=1"];
        for entry in reflog.lines() {
            let left = entry.strip_prefix("checkout: moving from ").and_then(|rest| rest.split(' ').next());
            arguments.extend(left.filter(|left| left.len() >= 40 && left.bytes().all(|byte| byte.is_ascii_hexdigit())));
        }
        arguments.extend(["--not", "--branches", "--tags", "--remotes"]);
        Ok(!git(&self.path, &arguments)?.is_empty())
    }

    /// An ignored file counts as a change, since it may be work too.
    fn is_unchanged(&self) -> Result<bool, Failure> {
        let inside = |arguments: &[&str]| git(&self.path, arguments);
        // Looking into a nested repository would run what its config names.
        let status =
            inside(&["status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=dirty"])?;
        let head = inside(&["rev-parse", "HEAD"])?;
        let is_merged = || git(&self.repository, &["merge-base", "--is-ancestor", &head, "HEAD"]).is_ok();
        Ok(status.is_empty()
            && inside(&["branch", "--show-current"])? == self.branch()
            && (self.base.as_ref() == Some(&head) || is_merged())
            && !self.has_hidden_files()?
            && !self.has_detached_commits()?)
    }

    /// Once nothing of ours runs in it.
    pub(crate) fn leave(self) {
        let is_spare = self.users.try_lock().is_ok() && self.is_unchanged().unwrap_or(false);
        if is_spare && git(&self.repository, &["worktree", "remove", &self.path.to_string_lossy()]).is_ok() {
            worktree_location::clean_up(&self.repository, &self.name);
            if !self.has_users_branch {
                // A branch that stays holds nothing, and is used again.
                let _ = git(&self.repository, &["branch", "-D", &self.branch()]);
            }
            return;
        }
        let branch = git(&self.path, &["branch", "--show-current"]).ok().filter(|branch| !branch.is_empty());
        let branch = branch.map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
        console::note(&format!(
            "The work is in {}{branch}.\nGo on there with --worktree {}",
            self.path.display(),
            self.name
        ));
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder).stdin(Stdio::null());
    // These are set inside a git hook, and would make git act on another checkout.
    let output = command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE").output();
    let output = output.map_err(|error| Failure::new(format!("cannot run git: {error}")))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(Failure::new(format!("git: {}", text(&output.stderr))))
    }
}
