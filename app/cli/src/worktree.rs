//! `--worktree`: a checkout of its own, which is removed if nothing came of it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_files::Checkout;

use crate::args::{Global, Start};
use crate::{console, wiring};

pub(crate) struct Worktree {
    name: String,
    repository: PathBuf,
    path: PathBuf,
    /// The commit that its branch was made at, if that was now.
    base: Option<String>,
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
        let folder = worktree::folder(&repository);
        let failed = |error: std::io::Error| Failure::new(format!("cannot use {}: {error}", folder.display()));

        // Git must ignore it before it holds a checkout.
        wiring::prepare(&repository.join(".crush"), &repository)?;
        std::fs::create_dir_all(&folder).map_err(failed)?;
        // The lock lies in the git directory, because `git clean` would remove it from under a running process.
        let locks = Checkout::containing(&repository)
            .map_or(folder.clone(), |checkout| checkout.our_folder().join("worktree-locks"));
        crush_files::create_private_dir(&locks).map_err(failed)?;
        let users =
            File::options().create(true).append(true).open(locks.join(format!("{name}.lock"))).map_err(failed)?;
        users.lock_shared().map_err(failed)?;
        let mut worktree = Self { path: folder.join(&name), name, repository, base: None, users };
        worktree.check_out()?;

        let inside = worktree.path.join(cwd.strip_prefix(&worktree.repository).unwrap_or("".as_ref()));
        let data_dir = global.data_dir.as_ref().map(|dir| cwd.join(dir));
        let cwd = if inside.is_dir() { inside } else { worktree.path.clone() };
        Ok((Global { cwd: Some(cwd), data_dir, ..global.clone() }, Some(worktree)))
    }

    fn branch(&self) -> String {
        format!("crush/{}", self.name)
    }

    fn check_out(&mut self) -> Result<(), Failure> {
        let (path, branch, in_main) =
            (&*self.path.to_string_lossy(), self.branch(), |it: &[&str]| git(&self.repository, it));
        let is_listed = in_main(&["worktree", "list", "--porcelain"])?
            .lines()
            .any(|line| line.strip_prefix("worktree ") == Some(path));
        if is_listed && self.path.join(".git").is_file() {
            return Ok(());
        }
        // Git records absolute paths, which go stale when the project is moved.
        if self.path.join(".git").is_file() && in_main(&["worktree", "repair", path]).is_ok() {
            return Ok(());
        }
        if is_listed {
            console::note(&format!(
                "warning: {path} was removed, so it is made again without what was not committed in it"
            ));
        }
        let added = if in_main(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]).is_ok() {
            // Git remembers one whose folder was deleted by hand.
            let force = is_listed.then_some("--force");
            in_main(&["worktree", "add"].into_iter().chain(force).chain([path, &branch]).collect::<Vec<_>>())
        } else {
            let base = self.base.insert(in_main(&["rev-parse", "HEAD"])?);
            in_main(&["worktree", "add", "-b", &branch, path, base])
        };
        added.map(drop).map_err(|failure| failure.hint("choose another name for the worktree"))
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
            && (self.base.as_ref() == Some(&head) || is_merged()))
    }

    /// Once nothing of ours runs in it.
    pub(crate) fn leave(self) {
        let is_spare = self.users.try_lock().is_ok() && self.is_unchanged().unwrap_or(false);
        if is_spare && git(&self.repository, &["worktree", "remove", &self.path.to_string_lossy()]).is_ok() {
            // A branch that stays holds nothing, and is used again.
            let _ = git(&self.repository, &["branch", "-D", &self.branch()]);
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
