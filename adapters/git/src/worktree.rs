//! Creates or reopens a worktree on a branch of its own, and removes it afterwards if no work would be lost.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_files::Checkout;

use crate::command::git;
use crate::location;

/// Returns the top folder of the repository that holds `cwd`. It must have a commit for a worktree to start from.
pub fn find_repository(cwd: &Path) -> Result<PathBuf, Failure> {
    let add_hint = |failure: Failure| failure.hint("--worktree needs a git repository with a commit");
    let top = git(cwd, &["rev-parse", "--show-toplevel"]).map_err(add_hint)?;
    git(cwd, &["rev-parse", "HEAD"]).map_err(add_hint)?;
    Ok(PathBuf::from(top))
}

/// A worktree that this process works in.
pub struct Worktree {
    name: String,
    /// The top folder of the main checkout.
    repository: PathBuf,
    path: PathBuf,
    /// The commit at which the branch starts, if this process created the branch.
    base: Option<String>,
    /// Whether the branch was there before the worktree. It is then the user's own, and is never deleted.
    has_users_branch: bool,
    /// Every process in the worktree holds a shared lock on this file, so that only the last one removes the worktree.
    lock: File,
}

/// A worktree that was left in place because it holds work or is still in use.
pub struct KeptWorktree {
    pub name: String,
    pub path: PathBuf,
    /// The branch is `None` if `HEAD` is detached or cannot be read.
    pub branch: Option<String>,
}

impl Worktree {
    /// Opens the worktree `name`, and creates it if it is missing. Git must already ignore `.crush` in `repository`,
    /// since the worktree may be put there.
    pub fn open(repository: PathBuf, name: String, warn: impl FnOnce(String)) -> Result<Self, Failure> {
        let cannot_make = |error: io::Error| Failure::new(format!("cannot make the worktree {name}: {error}"));
        let checkout = Checkout::containing(&repository).ok_or_else(|| Failure::new("cannot read the repository"))?;
        let lock = lock_shared(&checkout, &name).map_err(cannot_make)?;
        let path = location::prepare(&repository, &name).map_err(cannot_make)?;
        let mut worktree = Self { name, repository, path, base: None, has_users_branch: false, lock };
        worktree.check_out(warn)?;
        if let Err(error) = location::link(&worktree.repository, &worktree.name, &worktree.path) {
            tracing::debug!(%error, "could not link to the worktree");
        }
        Ok(worktree)
    }

    /// The folder of the worktree that corresponds to `folder` of the main checkout, or its top if it has none.
    pub fn counterpart_of(&self, folder: &Path) -> PathBuf {
        let relative = folder.strip_prefix(&self.repository).unwrap_or(Path::new(""));
        let counterpart = self.path.join(relative);
        if counterpart.is_dir() { counterpart } else { self.path.clone() }
    }

    /// Removes the worktree if it is unchanged and no other process uses it. Otherwise it says where the work is.
    ///
    /// Call this only once all commands that ran in the worktree have ended.
    pub fn close(self) -> Option<KeptWorktree> {
        let is_last_user = self.lock.try_lock().is_ok();
        if is_last_user && self.is_unchanged().unwrap_or(false) && self.remove().is_ok() {
            return None;
        }
        let branch = git(&self.path, &["branch", "--show-current"]).ok().filter(|branch| !branch.is_empty());
        Some(KeptWorktree { name: self.name, path: self.path, branch })
    }

    fn branch(&self) -> String {
        format!("crush/{}", self.name)
    }

    /// Makes sure that a working checkout is at `self.path`, by reusing, repairing or adding one.
    fn check_out(&mut self, warn: impl FnOnce(String)) -> Result<(), Failure> {
        let listed = self.listed_path()?;
        if listed.as_ref() == Some(&self.path) && is_checkout_top(&self.path) {
            return Ok(());
        }
        if let Some(old) = &listed
            && is_left_behind(old)
            && !self.path.exists()
        {
            fs::rename(old, &self.path).map_err(|error| {
                Failure::new(format!("cannot move the worktree {}: {error}", old.display()))
                    .hint(format!("move it to {}", self.path.display()))
            })?;
        }
        if self.path.join(".git").is_file()
            && git(&self.repository, &["worktree", "repair", &self.path.to_string_lossy()]).is_ok()
        {
            return Ok(());
        }
        if let Some(old) = &listed {
            let fate = if old.exists() { "belongs to another copy of the project" } else { "was removed" };
            warn(format!("{} {fate}, so it is made again without what was not committed in it", old.display()));
        }
        self.add(listed.as_deref())
    }

    /// The path at which git believes the worktree to be, if it knows one of this name.
    fn listed_path(&self) -> Result<Option<PathBuf>, Failure> {
        let listing = git(&self.repository, &["worktree", "list", "--porcelain"])?;
        let mut paths = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
        Ok(paths.find(|path| worktree::name_of(path) == Some(&self.name)).map(Path::to_owned))
    }

    /// Runs `git worktree add`, and creates the branch if it does not exist.
    fn add(&mut self, listed_path: Option<&Path>) -> Result<(), Failure> {
        let path = self.path.to_string_lossy();
        let branch = self.branch();
        let has_branch = git(&self.repository, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]).is_ok();
        let added = if !has_branch {
            let base = self.base.insert(git(&self.repository, &["rev-parse", "HEAD"])?);
            git(&self.repository, &["worktree", "add", "-b", &branch, &path, base])
        } else if listed_path.is_some() {
            // Git still remembers the old worktree, and would refuse to check its branch out twice.
            git(&self.repository, &["worktree", "add", "--force", &path, &branch])
        } else {
            self.has_users_branch = true;
            git(&self.repository, &["worktree", "add", &path, &branch])
        };
        added.map_err(|failure| failure.hint("choose another name for the worktree"))?;
        Ok(())
    }

    fn remove(&self) -> Result<(), Failure> {
        git(&self.repository, &["worktree", "remove", &self.path.to_string_lossy()])?;
        location::clean_up(&self.repository, &self.name);
        if !self.has_users_branch {
            // If this fails, the branch holds no work and is used again next time.
            let _ = git(&self.repository, &["branch", "-D", &self.branch()]);
        }
        Ok(())
    }

    /// Whether removing the worktree would lose nothing. An ignored file counts as a change, since it may be work too.
    fn is_unchanged(&self) -> Result<bool, Failure> {
        // Submodules are not entered, since looking into a nested repository would run what its config names.
        let arguments = ["status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=dirty"];
        let status = git(&self.path, &arguments)?;
        let head = git(&self.path, &["rev-parse", "HEAD"])?;
        if !status.is_empty() || git(&self.path, &["branch", "--show-current"])? != self.branch() {
            return Ok(false);
        }
        if self.base.as_ref() != Some(&head) && !self.is_merged(&head) {
            return Ok(false);
        }
        Ok(!self.has_hidden_files()? && !self.has_detached_commits()?)
    }

    /// Whether the main checkout already contains `commit`.
    fn is_merged(&self, commit: &str) -> bool {
        git(&self.repository, &["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    /// Whether a file is marked so that `git status` does not report its changes.
    fn has_hidden_files(&self) -> Result<bool, Failure> {
        let listing = git(&self.path, &["ls-files", "-v", "-z"])?;
        let mut entries = listing.split('\0').filter_map(|entry| entry.split_once(' '));
        // A sparse checkout also marks the files that it leaves out, so only files that exist count.
        Ok(entries.any(|(mark, file)| mark != "H" && self.path.join(file).exists()))
    }

    /// Whether a commit was left behind on a detached `HEAD`, so that only this worktree's reflog holds it.
    fn has_detached_commits(&self) -> Result<bool, Failure> {
        let reflog = git(&self.path, &["reflog", "--format=%gs"])?;
        let mut arguments = vec!["rev-list", "--max-count=1"];
        arguments.extend(reflog.lines().filter_map(commit_left_by));
        arguments.extend(["--not", "--branches", "--tags", "--remotes"]);
        Ok(!git(&self.path, &arguments)?.is_empty())
    }
}

/// Takes the worktree's lock. It lies in the git directory, because `git clean` would remove it from a checkout.
fn lock_shared(checkout: &Checkout, name: &str) -> io::Result<File> {
    let folder = checkout.our_folder().join("worktree-locks");
    crush_files::create_private_dir(&folder)?;
    let lock = File::options().create(true).append(true).open(folder.join(format!("{name}.lock")))?;
    lock.lock_shared()?;
    Ok(lock)
}

fn is_checkout_top(path: &Path) -> bool {
    Checkout::containing(path).is_some_and(|checkout| checkout.top == path)
}

/// Whether `path` is a worktree whose pointer to the repository is stale, because the project was renamed or moved.
fn is_left_behind(path: &Path) -> bool {
    path.join(".git").is_file() && Checkout::containing(path).is_none()
}

/// The commit that a reflog entry moves away from, if `HEAD` was detached. Otherwise the entry names a branch.
fn commit_left_by(reflog_entry: &str) -> Option<&str> {
    let origin = reflog_entry.strip_prefix("checkout: moving from ")?.split(' ').next()?;
    let is_hash = origin.len() >= 40 && origin.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(origin)
}
